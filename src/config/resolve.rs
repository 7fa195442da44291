//! Finds, parses and validates the config. Every error names its line.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::GitignoreBuilder;
use serde::Deserialize;
use toml::de::DeTable;
use toml::{Spanned, Value};
use wildmatch::WildMatch;

use super::file::{self, FORMAT, File};
use super::{BaseConfig, Config, Exemption, FILE_NAME, Facts, Flags, Former, LoweredRule, versions};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::{Place, Text, absolute};
use crate::base::words::{code, did_you_mean, list};
use crate::catalog::{ADDONS, AddonEntry, Recognizer, Versions};
use crate::distro::{self, NamedSources};
use crate::finding::Level;
use crate::kube::usage::Usage;
use crate::kube::{Quantity, label};
use crate::load::ClusterConfig;
use crate::model::Override;
use crate::render::{Assignment, ChartReference, HelmEntry, Release, ValuesSource, spec_template};
use crate::rule::Registry;
use crate::rule::builtin::Policy;
use crate::workspace::{Globs, Workspace};

const RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

pub fn load(flags: &Flags, workspace: &Arc<Workspace>) -> Result<Config> {
    resolve(flags, workspace, |resolver| {
        let (file, versions) = resolver.parse()?;
        resolver.config(file, versions, flags)
    })
}

/// Where the base's own config cannot be read, today's serves.
pub fn load_for_base(flags: &Flags, today: &Arc<Workspace>, base: &Arc<Workspace>) -> Result<BaseConfig> {
    let mut config = load(flags, today)?;
    let text_today = resolve(flags, today, |resolver| Ok(resolver.text.as_str().to_owned()))?;
    let of_base = resolve(flags, base, |resolver| {
        let (file, versions) = resolver.parse()?;
        let has_changed = resolver.text.as_str() != text_today;
        let former = has_changed.then(|| resolver.former(&file, flags, &config, today)).transpose()?;
        Ok((resolver.facts(&file, &versions, flags), former))
    });
    let (facts, former) = of_base.map_or((None, None), |(facts, former)| (facts.ok(), former));
    config.facts = facts.unwrap_or(config.facts);
    // An inventory that the change adds has no part in the base.
    config.named.inventories.retain(|inventory| base.exists(inventory));
    if let Some(former) = &former {
        former.restore_levels(&mut config.rules);
    }
    Ok(BaseConfig { config, former })
}

pub fn load_with_former_rules(flags: &Flags, today: &Arc<Workspace>, former: &Former) -> Result<Config> {
    let mut config = load(flags, today)?;
    former.restore_levels(&mut config.rules);
    Ok(config)
}

fn find(flags: &Flags, workspace: &Workspace) -> Option<PathBuf> {
    if flags.config.is_some() || flags.isolated {
        return flags.config.clone();
    }
    absolute(Path::new("")).ancestors().map(|directory| directory.join(FILE_NAME)).find(|path| workspace.exists(path))
}

fn resolve<T>(flags: &Flags, workspace: &Arc<Workspace>, read: impl Fn(&Resolver<'_>) -> Result<T>) -> Result<T> {
    let path = find(flags, workspace);
    let text = match &path {
        Some(path) => workspace.read(path)?.text,
        None => Arc::new(Text::new("")),
    };
    let path = absolute(&path.unwrap_or_else(|| FILE_NAME.into()));
    read(&Resolver { base: path.parent().unwrap_or(&path), file: Place::of_file(&path), text: &text, workspace })
}

struct Resolver<'a> {
    file: Place,
    base: &'a Path,
    text: &'a Text,
    workspace: &'a Arc<Workspace>,
}

fn pattern(text: Option<impl AsRef<str>>) -> Option<WildMatch> {
    text.map(|text| WildMatch::new(text.as_ref()))
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl Resolver<'_> {
    fn place(&self, span: Range<usize>) -> Place {
        self.file.at(self.text.position(self.file.start, span.start.min(self.text.as_str().len())))
    }

    fn error(&self, span: Range<usize>, cause: impl Display) -> Diagnostic {
        Diagnostic::at(&self.place(span), cause)
    }

    fn parse(&self) -> Result<(File, versions::Written)> {
        // A later format may have keys that this one lacks, so its version is the better error.
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<Spanned<u32>>,
        }
        if let Ok(Versioned { version: Some(version) }) = toml::from_str(self.text.as_str())
            && *version.get_ref() != FORMAT
        {
            return Err(self
                .error(version.span(), format!("this addonlint reads format {FORMAT} only"))
                .help("upgrade addonlint"));
        }
        let text = self.text.as_str();
        let mut table = DeTable::parse(text).map_err(|error| self.refusal(&error))?;
        let versions = versions::take(table.get_mut(), text).map_err(|error| self.error(error.span, error.cause))?;
        let file = File::deserialize(toml::de::Deserializer::from(table)).map_err(|error| self.refusal(&error))?;
        Ok((file, versions))
    }

    fn refusal(&self, error: &toml::de::Error) -> Diagnostic {
        let quoted: Vec<&str> = error.message().split('`').skip(1).step_by(2).collect();
        let cause = match &quoted[..] {
            [name, known @ ..] if error.message().starts_with("unknown field") => {
                let version_keys = versions::keys();
                let others = known.iter().copied().chain(version_keys.iter().map(String::as_str));
                let mut advice = did_you_mean(name, others.filter(|other| other != name));
                if advice.is_empty() {
                    advice = format!("; the keys here are {}", known.join(", "));
                }
                format!("unknown key {}{advice}", code(name))
            }
            _ => error.message().trim().to_owned(),
        };
        self.error(error.span().unwrap_or_default(), cause)
    }

    /// This is the base's config, and `today` the one that judges both sides.
    fn former(&self, file: &File, flags: &Flags, today: &Config, workspace: &Arc<Workspace>) -> Result<Former> {
        let mut rules = Registry::load(&today.rule_directories, Vec::new(), workspace)?;
        for (id, value) in &file.rules {
            // The rule may be a script that is gone, or have had other options.
            _ = self.configure(&mut rules, id, value);
        }
        let levels = rules
            .all()
            .iter()
            .zip(today.rules.all())
            .filter(|(then, now)| flags.only.is_empty() && now.level < then.level);
        Ok(Former {
            file: self.file.clone(),
            lowered: levels
                .map(|(then, now)| LoweredRule { id: Arc::clone(&now.id), from: then.level, to: now.level })
                .collect(),
            exemptions: file.exempt.iter().filter_map(|exempt| self.exemption(exempt, &rules).ok()).collect(),
            exclude: self.globs(&file.exclude)?,
        })
    }

    fn config(&self, file: File, versions: versions::Written, flags: &Flags) -> Result<Config> {
        let mut rule_directories: Vec<PathBuf> = file
            .rule_dirs
            .iter()
            .map(|directory| self.base.join(directory))
            .chain(flags.rule_directories.clone())
            .collect();
        let mut seen = BTreeSet::new();
        rule_directories.retain(|directory| seen.insert(absolute(directory)));
        let policies: Vec<Policy> = file.policy.iter().map(|policy| self.policy(policy)).collect::<Result<_>>()?;
        let mut rules = Registry::load(&rule_directories, policies.clone(), self.workspace)?;
        for (id, value) in &file.rules {
            self.configure(&mut rules, id, value)?;
        }
        rules.turn_on(&flags.also)?;
        if !flags.only.is_empty() {
            rules.keep_only(&flags.only)?;
        }
        let addon = |addon: file::Addon| AddonEntry {
            per_node: if addon.per_node { Some(addon.name.clone()) } else { None },
            names: vec![addon.name],
            namespace: addon.namespace,
            ..AddonEntry::default()
        };
        Ok(Config {
            facts: self.facts(&file, &versions, flags)?,
            recognizer: Recognizer::new(
                file.addon.into_iter().map(addon).collect(),
                flags.all_workloads,
                distro::installs,
            ),
            exclude: self.globs(&file.exclude)?,
            exemptions: file.exempt.iter().map(|exempt| self.exemption(exempt, &rules)).collect::<Result<_>>()?,
            baseline: file.baseline.map(|path| self.base.join(path)),
            named: flags.named.clone(),
            extra_variables: flags.extra_variables.clone(),
            renderer: flags.renderer.clone(),
            rules,
            rule_directories,
            policies,
        })
    }

    fn facts(&self, file: &File, versions: &versions::Written, flags: &Flags) -> Result<Facts> {
        let usage = Arc::new(Usage::read(&flags.usage, self.workspace)?);
        let mut clusters = Vec::new();
        for (cluster, own) in file.cluster.iter().zip(&versions.clusters) {
            clusters.push(self.cluster(cluster, flags.versions.clone().or(own).or(&versions.top))?);
        }
        let runtime_labels = ADDONS.runtime_labels.iter().chain(&file.runtime_labels);
        Ok(Facts {
            clusters,
            helm: file.helm.iter().map(|entry| self.helm(entry)).collect::<Result<_>>()?,
            runtime_labels: runtime_labels.map(|label| WildMatch::new(label)).collect(),
            overrides: file.overrides.iter().map(|own| self.override_of(own)).collect::<Result<_>>()?,
            versions: flags.versions.clone().or(&versions.top),
            usage,
        })
    }

    fn configure(&self, rules: &mut Registry, id: &Spanned<String>, value: &Spanned<Value>) -> Result<()> {
        let rule = rules.get_mut(id.get_ref()).map_err(|cause| self.error(id.span(), cause))?;
        let mut table = value
            .get_ref()
            .as_table()
            .cloned()
            .unwrap_or_else(|| toml::Table::from_iter([("level".to_owned(), value.get_ref().clone())]));
        // A table's span may be only its header, so look for the key from there on.
        let refuse = |key: &str, cause: String| {
            let from = id.span().end;
            let start = match self.text.as_str()[from..].find(key) {
                Some(distance) if value.get_ref().is_table() => from + distance,
                _ => value.span().start,
            };
            self.error(start..start, cause)
        };
        if let Some(level) = table.remove("level").as_ref().map(plain) {
            let cause = || format!("{} is no level; use error, warning, note or off", code(&level));
            rule.level = Level::parse(&level).ok_or_else(|| refuse("level", cause()))?;
        }
        let mut options = (*rule.options).clone();
        for (name, value) in table {
            let known = || options.keys().map(String::as_str).chain(["level"]);
            let default = options.get(&name).ok_or_else(|| {
                refuse(&name, format!("{} has no option {}{}", rule.id, code(&name), did_you_mean(&name, known())))
            })?;
            let value = serde_json::to_value(value).map_err(|cause| refuse(&name, cause.to_string()))?;
            let shape = |value: &serde_json::Value| (value.is_boolean(), value.is_array(), value.is_object());
            if !default.is_null() && shape(default) != shape(&value) {
                return Err(refuse(&name, format!("the option {} takes a value like {default}", code(&name))));
            }
            options.insert(name, value);
        }
        rule.options = options.into();
        Ok(())
    }

    fn globs(&self, patterns: &[Spanned<String>]) -> Result<Globs> {
        let mut builder = GitignoreBuilder::new("");
        for pattern in patterns {
            let text = pattern.get_ref().trim_end_matches('/');
            // `./a` is the `a` beside the config, and no pattern is a comment or an exception.
            let line = match text.strip_prefix("./") {
                Some(below) => format!("/{below}"),
                None if text.starts_with(['#', '!']) => format!("\\{text}"),
                None => text.to_owned(),
            };
            builder
                .allow_unclosed_class(false)
                .add_line(None, &line)
                .map_err(|cause| self.error(pattern.span(), cause))?;
        }
        let patterns = builder.build().map_err(|cause| Diagnostic::at(&self.file, cause))?;
        Ok(Globs { base: self.base.to_owned(), patterns })
    }

    fn existing(&self, path: Option<&Spanned<String>>) -> Result<Option<PathBuf>> {
        let Some(written) = path else { return Ok(None) };
        let path = absolute(&self.base.join(written.get_ref()));
        if !self.workspace.exists(&path) {
            return Err(self.error(written.span(), format!("{} does not exist", code(written.get_ref()))));
        }
        Ok(Some(path))
    }

    fn cluster(&self, cluster: &file::Cluster, versions: Versions) -> Result<ClusterConfig> {
        if let (Some(inventory), Some(_)) = (&cluster.inventory, &cluster.spec) {
            return Err(self.error(inventory.span(), "a cluster has a spec or an inventory, not both"));
        }
        let mut distribution = None;
        if let Some(name) = &cluster.distribution {
            let problem = format!("{} is no distribution; use {}", code(name.get_ref()), list(distro::names(), "or"));
            distribution = Some(distro::named(name.get_ref()).ok_or_else(|| self.error(name.span(), problem))?);
        }
        let usage_files: Result<Vec<PathBuf>> =
            cluster.usage.iter().filter_map(|path| self.existing(Some(path)).transpose()).collect();
        let usage = Arc::new(Usage::read(&usage_files?, self.workspace)?);
        Ok(ClusterConfig {
            versions,
            usage,
            name: cluster.name.clone(),
            // These may not be rendered yet.
            manifests: cluster.manifests.iter().map(|path| absolute(&self.base.join(path.get_ref()))).collect(),
            spec: self.existing(cluster.spec.as_ref())?,
            template_inputs: spec_template::Inputs {
                values: self.values(&cluster.values, &cluster.set)?,
                snippets: cluster.snippets.iter().map(|path| absolute(&self.base.join(path.get_ref()))).collect(),
                config_directory: self.base.to_owned(),
            },
            named: NamedSources {
                inventories: self.existing(cluster.inventory.as_ref())?.into_iter().collect(),
                nodes: self.existing(cluster.nodes.as_ref())?,
            },
            distribution,
        })
    }

    /// A file that is missing is reported by the render, since a step before that may generate it.
    fn values(&self, files: &[Spanned<String>], assignments: &[Spanned<String>]) -> Result<Vec<ValuesSource>> {
        let mut sources: Vec<_> =
            files.iter().map(|path| ValuesSource::File(absolute(&self.base.join(path.get_ref())))).collect();
        for text in assignments {
            let parsed = Assignment::parse_all(text.get_ref(), &self.place(text.span()));
            sources.extend(
                parsed.ok_or_else(|| self.error(text.span(), "write KEY=VALUE"))?.into_iter().map(ValuesSource::Set),
            );
        }
        Ok(sources)
    }

    fn helm(&self, entry: &file::Helm) -> Result<HelmEntry> {
        let (name, version) = (entry.chart.get_ref(), entry.version.clone().unwrap_or_default());
        let chart = match entry.repo.clone() {
            Some(repository) => ChartReference::Remote { repository, name: name.clone(), version },
            None if name.starts_with("oci://") => ChartReference::of_url(name, &version),
            None => {
                let path = self
                    .existing(Some(&entry.chart))
                    .map_err(|error| error.help("for a remote chart, give its `repo`"))?;
                ChartReference::Local(path.unwrap_or_default())
            }
        };
        let release = Release {
            values: self.values(&entry.values, &entry.set)?,
            api_versions: entry.api_versions.clone(),
            is_addon: true,
            ..Release::new(self.place(entry.name.span()), entry.name.get_ref(), entry.namespace.as_deref(), chart)
        };
        Ok(HelmEntry { release, cluster: pattern(entry.cluster.as_ref()) })
    }

    fn resource(&self, name: &Spanned<String>) -> Result<String> {
        if !RESOURCES.contains(&name.get_ref().as_str()) {
            let problem = format!("{} is no resource; use {}", code(name.get_ref()), list(RESOURCES, "or"));
            return Err(self.error(name.span(), problem));
        }
        Ok(name.get_ref().clone())
    }

    fn quantities(&self, table: &BTreeMap<Spanned<String>, Spanned<Value>>) -> Result<BTreeMap<String, Quantity>> {
        let mut quantities = BTreeMap::new();
        for (name, value) in table {
            let text = plain(value.get_ref());
            let resource = self.resource(name)?;
            let Some(amount) = Quantity::parse(&text).ok().filter(|amount| *amount > Quantity::ZERO) else {
                let problem = format!("{} is not a positive quantity, such as 100m or 70Mi", code(&text));
                return Err(self.error(value.span(), problem));
            };
            quantities.insert(resource, amount);
        }
        Ok(quantities)
    }

    fn policy(&self, policy: &file::Policy) -> Result<Policy> {
        let label = |(key, value): (&Spanned<String>, &String)| match label::label_problem(key.get_ref(), value) {
            Some(fault) => Err(self.error(key.span(), fault)),
            None => Ok((key.get_ref().clone(), value.clone())),
        };
        Ok(Policy {
            addon: WildMatch::new(&policy.addon),
            cluster: pattern(policy.cluster.as_ref()),
            container: pattern(policy.container.as_ref()),
            node_selector: policy.node_selector.iter().map(label).collect::<Result<_>>()?,
            min_requests: self.quantities(&policy.min_requests)?,
            max_requests: self.quantities(&policy.max_requests)?,
            require_limits: policy.require_limits.iter().map(|name| self.resource(name)).collect::<Result<_>>()?,
            requests: self.quantities_as_written(&policy.fix_requests)?,
        })
    }

    fn quantities_as_written(
        &self,
        table: &BTreeMap<Spanned<String>, Spanned<Value>>,
    ) -> Result<BTreeMap<String, String>> {
        self.quantities(table)?;
        Ok(table.iter().map(|(name, value)| (name.get_ref().clone(), plain(value.get_ref()))).collect())
    }

    fn override_of(&self, own: &file::Override) -> Result<Override> {
        if own.requests.is_empty() {
            return Err(self.error(own.addon.span(), "this override has no requests").help("give cpu, memory or both"));
        }
        Ok(Override {
            place: self.place(own.addon.span()),
            addon: WildMatch::new(own.addon.get_ref()),
            namespace: pattern(own.namespace.as_ref()),
            cluster: pattern(own.cluster.as_ref()),
            container: pattern(own.container.as_ref()),
            requests: self.quantities_as_written(&own.requests)?,
        })
    }

    fn exemption(&self, exempt: &file::Exempt, rules: &Registry) -> Result<Exemption> {
        if exempt.reason.get_ref().trim().is_empty() {
            return Err(self.error(exempt.reason.span(), "an exemption needs a reason"));
        }
        if [&exempt.cluster, &exempt.workload, &exempt.container].iter().all(|key| key.is_none())
            && exempt.rule.is_none()
            && exempt.path.is_none()
        {
            return Err(self
                .error(exempt.reason.span(), "this would exempt everything")
                .help("give a rule, cluster, workload, container or path"));
        }
        if let Some(id) = exempt.rule.as_ref().filter(|id| !id.get_ref().contains(['*', '?'])) {
            rules.index_of(id.get_ref()).map_err(|cause| self.error(id.span(), cause))?;
        }
        let date = |date: &Spanned<Value>| {
            plain(date.get_ref()).parse().map_err(|_| self.error(date.span(), "write the date as YYYY-MM-DD"))
        };
        Ok(Exemption {
            place: self.place(exempt.reason.span()),
            rule: pattern(exempt.rule.as_ref().map(Spanned::get_ref)),
            cluster: pattern(exempt.cluster.as_ref()),
            workload: pattern(exempt.workload.as_ref()),
            container: pattern(exempt.container.as_ref()),
            path: exempt.path.as_ref().map(|path| self.globs(std::slice::from_ref(path))).transpose()?,
            expires: exempt.expires.as_ref().map(date).transpose()?,
            words: literal_words(exempt),
        })
    }
}

fn literal_words(exempt: &file::Exempt) -> Vec<String> {
    let rule = exempt.rule.as_ref().map(Spanned::get_ref);
    let names = [rule, exempt.cluster.as_ref(), exempt.workload.as_ref(), exempt.container.as_ref()];
    let mut words: Vec<&str> = names.into_iter().flatten().flat_map(|pattern| pattern.split(['*', '?'])).collect();
    if let Some(path) = &exempt.path {
        let before_choices = path.get_ref().split(['[', '{', '\\']).next().unwrap_or_default();
        words.extend(before_choices.split(['*', '?', '/']).map(str::trim).filter(|word| *word != "."));
    }
    words.into_iter().filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
