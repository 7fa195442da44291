//! Validates the entries of one config file. Every error names its line.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;

use ignore::gitignore::GitignoreBuilder;
use toml::{Spanned, Value};
use wildmatch::WildMatch;

use super::Exemption;
use super::file::{self};
use super::layer::Layer;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::absolute;
use crate::base::words::{code, did_you_mean, list};
use crate::catalog::{AddonEntry, Versions};
use crate::distro::{self, NamedSources};
use crate::finding::Level;
use crate::kube::usage::Usage;
use crate::kube::{Quantity, label};
use crate::load::ClusterConfig;
use crate::model::{AddonSelector, Override};
use crate::render::{Assignment, ChartReference, HelmEntry, Release, ValuesSource, spec_template};
use crate::rule::Registry;
use crate::rule::builtin::Policy;
use crate::workspace::Globs;

const RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

/// Many clusters may name the same files, which are then read once.
pub type UsageByFiles = BTreeMap<Vec<PathBuf>, Arc<Usage>>;

fn pattern(text: Option<impl AsRef<str>>) -> Option<WildMatch> {
    text.map(|text| WildMatch::new(text.as_ref()))
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl Layer<'_> {
    pub fn configure(&self, rules: &mut Registry, id: &Spanned<String>, value: &Spanned<Value>) -> Result<()> {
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

    pub fn globs(&self, patterns: &[Spanned<String>]) -> Result<Globs> {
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
        Ok(Globs(vec![(self.base.clone(), patterns)]))
    }

    pub fn cluster(
        &self,
        cluster: &file::Cluster,
        versions: Versions,
        usage_by_files: &mut UsageByFiles,
    ) -> Result<ClusterConfig> {
        if let Some(inventory) = &cluster.inventory
            && cluster.spec.is_some()
        {
            return Err(self.error(inventory.span(), "a cluster has a spec or an inventory, not both"));
        }
        let mut distribution = None;
        if let Some(name) = &cluster.distribution {
            let problem = format!("{} is no distribution; use {}", code(name.get_ref()), list(distro::names(), "or"));
            distribution = Some(distro::named(name.get_ref()).ok_or_else(|| self.error(name.span(), problem))?);
        }
        let usage_files: Result<Vec<PathBuf>> =
            cluster.usage.iter().filter_map(|path| self.existing(Some(path)).transpose()).collect();
        let usage = match usage_by_files.entry(usage_files?) {
            Entry::Occupied(known) => Arc::clone(known.get()),
            Entry::Vacant(new) => {
                let usage = Arc::new(Usage::read(new.key(), self.workspace)?);
                Arc::clone(new.insert(usage))
            }
        };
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
                config_directory: self.base.clone(),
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

    pub fn helm(&self, entry: &file::Helm) -> Result<HelmEntry> {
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

    fn selector(&self, table: &'static str, addon: &Spanned<String>) -> AddonSelector {
        let (place, addon) = (self.place(addon.span()), WildMatch::new(addon.get_ref()));
        AddonSelector { place, table, addon, namespace: None, cluster: None, container: None }
    }

    pub fn addon(&self, addon: &file::Addon) -> (AddonEntry, AddonSelector) {
        let name = addon.name.get_ref();
        let entry = AddonEntry {
            per_node: addon.per_node.then(|| name.clone()),
            names: vec![name.clone()],
            namespace: addon.namespace.clone(),
            ..AddonEntry::default()
        };
        (entry, AddonSelector { namespace: pattern(addon.namespace.as_ref()), ..self.selector("addon", &addon.name) })
    }

    pub fn policy(&self, policy: &file::Policy) -> Result<Policy> {
        let label = |(key, value): (&Spanned<String>, &String)| match label::label_problem(key.get_ref(), value) {
            Some(fault) => Err(self.error(key.span(), fault)),
            None => Ok((key.get_ref().clone(), value.clone())),
        };
        Ok(Policy {
            selector: AddonSelector {
                cluster: pattern(policy.cluster.as_ref()),
                container: pattern(policy.container.as_ref()),
                ..self.selector("policy", &policy.addon)
            },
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

    pub fn override_of(&self, written: &file::Override) -> Result<Override> {
        if written.requests.is_empty() {
            return Err(self
                .error(written.addon.span(), "this override has no requests")
                .help("give cpu, memory or both"));
        }
        Ok(Override {
            place: self.place(written.addon.span()),
            addon: WildMatch::new(written.addon.get_ref()),
            namespace: pattern(written.namespace.as_ref()),
            cluster: pattern(written.cluster.as_ref()),
            container: pattern(written.container.as_ref()),
            requests: self.quantities_as_written(&written.requests)?,
        })
    }

    pub fn exemption(&self, exempt: &file::Exempt, rules: &Registry) -> Result<Exemption> {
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
