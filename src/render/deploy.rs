//! Renders all that one cluster gets, from its roots down.
//!
//! Output may deploy more: an overlay holds a HelmRelease, or a chart holds Applications. So the
//! work goes in rounds, and the renders of one round run in parallel.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::{Map, Value};

use super::copy::Repository;
use super::helm::{Release, RenderedRelease};
use super::kustomize::{self, Built, Overlay, Trace};
use super::readers::{Declared, Deployment, Reader};
use super::{Context, Root, Stop, generated};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::Place;
use crate::base::words::code;
use crate::model::{ChartValues, RefusedRender, Unread, UnreadCause, UnreadKey};
use crate::workspace::File;
use crate::yaml::{self, Located};

/// Real repositories need four. The limit ends a chart that deploys itself under ever new names.
const MOST_ROUNDS: usize = 10;

#[derive(Default)]
pub struct Rendered {
    pub files: Vec<RenderedFile>,
    /// The user's files that went into them.
    pub inputs: Vec<File>,
    /// The resources of a build that gave no output. They can still be checked unrendered.
    pub unbuilt: Vec<File>,
    pub unread: Vec<Unread>,
    pub refused: Vec<RefusedRender>,
    pub unread_keys: Vec<UnreadKey>,
    pub failures: Vec<Diagnostic>,
}

pub struct RenderedFile {
    pub file: File,
    pub charts: Vec<Arc<dyn ChartValues>>,
    /// A chart's output is complete, unless unknown values went into it.
    pub may_have_placeholders: bool,
    /// Such as "Flux".
    pub deployed_by: &'static str,
    trace: Option<Arc<Trace>>,
}

pub fn deploy(roots: &[Root], context: Context<'_>) -> Rendered {
    let mut rendered = Rendered::default();
    let mut waiting: Vec<(Repository<'_>, Deployment, &'static str)> = Vec::new();
    let cluster_directory = roots.first().map(|root| root.anchor().directory().to_owned()).unwrap_or_default();
    let sources = context.roots.sources_near(&cluster_directory);
    let mut declared: Vec<Declared> = Vec::new();
    for root in roots {
        let file = root.anchor();
        let repository = repository_of(&file.place, context);
        match root {
            Root::Configured(entry) => {
                let deployment = Deployment::Release(entry.release.clone(), Vec::new());
                waiting.push((repository_of(&entry.release.place, context), deployment, "a [[helm]]"));
            }
            Root::Kustomization(_) => {
                let overlay = Overlay::of(file.place.at(file.place.start), vec![file.directory().to_owned()]);
                // A base that its last overlay lets go of is still built, and a plan must show the difference.
                let (references, _) = kustomize::local_references(&file, context.workspace);
                let is_overlay = references.iter().any(|path| kustomize::file_in(path, context.workspace).is_some());
                let deployer = if is_overlay { "an overlay" } else { "a kustomization that no overlay uses" };
                waiting.push((repository, Deployment::Overlay(overlay, Map::new()), deployer));
            }
            Root::Helmfile(_) => {
                let mut reader = Reader::new(&repository, Vec::new(), &[]);
                reader.helmfile(&file);
                waiting.extend(
                    rendered
                        .take_from(reader)
                        .into_iter()
                        .map(|deployment| (repository.clone(), deployment, "a helmfile")),
                );
                rendered.inputs.push(file);
            }
            Root::Manifests(_) => declared.extend(objects_in(&file, None, context)),
        }
    }
    let mut followed = BTreeSet::new();
    for round in 0.. {
        let unfollowed =
            declared.iter().filter(|object| object.deploys() && followed.insert(object.root().to_json().to_string()));
        for object in unfollowed {
            if round >= MOST_ROUNDS {
                rendered.stop(&object.place(), "this object", Stop::not_rendered("it is nested too deeply"), false);
                continue;
            }
            let (repository, inputs) = (repository_of(&object.object.start, context), rendered.inputs.clone());
            let mut reader =
                Reader::new(&repository, declared.iter().chain(sources.iter().copied()).collect(), &inputs);
            reader.read(object);
            let tool = if object.kind() == "Application" { "Argo CD" } else { "Flux" };
            waiting.extend(
                rendered.take_from(reader).into_iter().map(|deployment| (repository.clone(), deployment, tool)),
            );
        }
        if waiting.is_empty() {
            break;
        }
        let releases = waiting.iter_mut().filter_map(|(_, deployment, _)| match deployment {
            Deployment::Release(release, _) => Some(release),
            Deployment::Overlay(..) | Deployment::Files(_) => None,
        });
        Release::mark_shared_values(releases.collect());
        (context.on_queued)(waiting.len());
        let render = |(repository, deployment, deployed_by)| {
            let mut part = Rendered::default();
            part.add_deployment(deployment, &repository, context);
            part.files.iter_mut().for_each(|file| file.deployed_by = deployed_by);
            (context.on_done)();
            part
        };
        for part in std::mem::take(&mut waiting).into_par_iter().with_max_len(1).map(render).collect::<Vec<_>>() {
            declared
                .extend(part.files.iter().flat_map(|output| objects_in(&output.file, output.trace.as_ref(), context)));
            rendered.append(part);
        }
    }
    rendered
}

fn repository_of<'a>(place: &Place, context: Context<'a>) -> Repository<'a> {
    Repository::around(place.directory().unwrap_or(Path::new("")), &context.roots.given, context.workspace)
}

/// The objects that deploy something, or that one of those may name.
fn objects_in(file: &File, trace: Option<&Arc<Trace>>, context: Context<'_>) -> Vec<Declared> {
    let Ok(contents) = context.workspace.contents(file) else { return Vec::new() };
    let is_from_chart = file.place.is_generated() && trace.is_none();
    if is_from_chart && !super::readers::may_declare(contents.as_str()) {
        return Vec::new();
    }
    Declared::all_in(file, contents.as_str(), trace)
}

impl Rendered {
    fn append(&mut self, other: Self) {
        self.files.extend(other.files);
        self.inputs.extend(other.inputs);
        self.unbuilt.extend(other.unbuilt);
        self.unread.extend(other.unread);
        self.refused.extend(other.refused);
        self.unread_keys.extend(other.unread_keys);
        self.failures.extend(other.failures);
    }

    fn take_from(&mut self, reader: Reader<'_>) -> Vec<Deployment> {
        for (place, subject, stop) in reader.stops {
            self.stop(&place, &subject, stop, false);
        }
        reader.deployments
    }

    pub(super) fn stop(&mut self, place: &Place, subject: &str, stop: Stop, has_unknown_values: bool) {
        match stop {
            Stop::NotRendered { reason, help } => {
                let cause = UnreadCause::NotRendered(format!("{subject} was not checked, as {reason}"));
                self.unread.push(Unread::new(place, cause, help));
            }
            Stop::Refused(reason) => {
                self.refused.push(RefusedRender {
                    place: place.clone(),
                    subject: subject.to_owned(),
                    reason,
                    has_unknown_values,
                });
            }
            Stop::Failed(error) => {
                let problem = format!("{subject} was not rendered: {error}");
                self.failures.push(Diagnostic { place: place.clone(), problem, ..error });
            }
        }
    }

    /// `None` if there is no output, which is then reported.
    pub(super) fn render(
        &mut self,
        release: &Release,
        repository: &Repository<'_>,
        context: Context<'_>,
    ) -> Option<Arc<RenderedRelease>> {
        let subject = format!("the release {}", code(&release.name));
        let output = release.render(repository, context, &mut self.inputs);
        let output =
            output.map_err(|stop| self.stop(&release.place, &subject, stop, release.has_unknown_values)).ok()?;
        self.unread_keys.extend(output.unread_keys());
        Some(output)
    }

    fn add_deployment(&mut self, deployment: Deployment, repository: &Repository<'_>, context: Context<'_>) {
        match deployment {
            Deployment::Files(paths) => self.files.extend(paths.iter().map(|path| RenderedFile {
                file: File::found(path),
                charts: Vec::new(),
                may_have_placeholders: true,
                deployed_by: "",
                trace: None,
            })),
            Deployment::Overlay(overlay, variables) => {
                if let Some(mut built) = kustomize::build(&overlay, repository, context, self) {
                    built.objects.iter_mut().for_each(|object| substitute(object, &variables));
                    self.add_built(built, &overlay.place, true);
                }
            }
            Deployment::Release(release, post_renderers) => {
                self.add_release(&release, &post_renderers, repository, context)
            }
        }
    }

    fn add_release(
        &mut self,
        release: &Release,
        post_renderers: &[Located],
        repository: &Repository<'_>,
        context: Context<'_>,
    ) {
        let Some(output) = self.render(release, repository, context) else { return };
        let may_have_placeholders = release.has_unknown_values;
        let Some((changes, further)) = post_renderers.split_first() else {
            self.files.push(RenderedFile {
                file: output.file(),
                charts: vec![output],
                may_have_placeholders,
                deployed_by: "",
                trace: None,
            });
            return;
        };
        for changes in further {
            self.stop(
                &changes.place(),
                "this post-renderer",
                Stop::not_rendered("addonlint applies only the first"),
                false,
            );
        }
        let overlay = Overlay {
            release: Some(output),
            changes: Some(changes.clone()),
            ..Overlay::of(changes.place(), Vec::new())
        };
        if let Some(built) = kustomize::build(&overlay, repository, context, self) {
            self.add_built(built, &release.place, may_have_placeholders);
        }
    }

    fn add_built(&mut self, Built { objects, trace, releases }: Built, place: &Place, may_have_placeholders: bool) {
        let origins = Arc::clone(&trace);
        self.files.push(RenderedFile {
            file: generated::file_of(&objects, place, move |index, field| origins.line_of(index, field)),
            charts: releases.into_iter().map(|release| release as _).collect(),
            may_have_placeholders,
            deployed_by: "",
            trace: Some(trace),
        });
    }
}

/// Fills in Flux's `${NAME}` and `${NAME:=default}`. One that has no value stays a placeholder.
fn substitute(object: &mut Value, variables: &Map<String, Value>) {
    if variables.is_empty() {
        return;
    }
    generated::for_each_scalar(object, &mut |scalar| {
        let Some(text) = scalar.as_str().filter(|text| text.contains("${")) else { return };
        let mut parts = text.split("${");
        let mut filled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let known = part.split_once('}').and_then(|(expression, rest)| {
                Some(format!("{}{rest}", variables.get(expression.split([':', '=']).next()?)?.as_str()?))
            });
            filled += &known.unwrap_or_else(|| format!("${{{part}"));
        }
        // Flux fills in the YAML text, so `replicas: ${COUNT}` becomes a number.
        let typed = Some(yaml::to_json(&filled)).filter(|typed| typed.is_number() || typed.is_boolean());
        *scalar = typed.unwrap_or(filled.into());
    });
}
