//! One Helm release, from its chart and values to its objects.

mod chart;
mod download;
mod keys;
mod template;
mod unread_keys;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

pub use self::chart::Chart;
pub use self::keys::RenderedRelease;
use self::template::Template;
use super::copy::Repository;
use super::values::{Values, ValuesSource};
use super::{Context, Stop, generated};
use crate::base::text::Place;
use crate::catalog::{ADDONS, KUBERNETES};
use crate::kube::{self, Workload};
use crate::workspace::File;

/// Stands for random text. It is valid as a name, as a label and as base64.
const RANDOM: &str = "anyvalue";

/// What to give `helm template`, whichever tool declares it.
#[derive(Clone, Debug)]
pub struct Release {
    /// The line that declares it.
    pub place: Place,
    pub name: String,
    pub namespace: String,
    pub chart: ChartReference,
    /// The later one wins.
    pub values: Vec<ValuesSource>,
    /// The indices of the `values` that a release of another chart reads too. `fix` leaves those alone.
    pub shared_values: Vec<usize>,
    /// Those that the cluster serves besides Kubernetes's own.
    pub api_versions: Vec<String>,
    /// Each of its workloads is an addon, whatever its chart and namespace.
    pub is_addon: bool,
    /// Some of its values come from the cluster, or are filled in later.
    pub has_unknown_values: bool,
}

#[derive(Clone, Debug)]
pub enum ChartReference {
    /// A directory or an archive.
    Local(PathBuf),
    /// `repository` is a URL. An empty `version` means the newest.
    Remote { repository: String, name: String, version: String },
}

impl ChartReference {
    /// Takes `oci://HOST/PATH/NAME`.
    pub fn of_url(url: &str, version: &str) -> Self {
        let (repository, name) = url.trim_end_matches('/').rsplit_once('/').unwrap_or((url, ""));
        let (name, version) = name.split_once(':').unwrap_or((name, version));
        Self::Remote { repository: repository.to_owned(), name: name.to_owned(), version: version.to_owned() }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Local(path) => path.file_name().and_then(|name| name.to_str()).unwrap_or_default(),
            Self::Remote { name, .. } => name,
        }
    }
}

impl Release {
    pub fn new(place: Place, name: &str, namespace: Option<&str>, chart: ChartReference) -> Self {
        Self {
            place,
            name: name.to_owned(),
            namespace: namespace.unwrap_or("default").to_owned(),
            chart,
            values: Vec::new(),
            shared_values: Vec::new(),
            api_versions: Vec::new(),
            is_addon: false,
            has_unknown_values: false,
        }
    }

    /// A key such as `resources` means something to most charts, so an edit for one of them would
    /// change the others too.
    pub(super) fn mark_shared_values(mut releases: Vec<&mut Self>) {
        let mut charts_by_source: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for release in &releases {
            for source in release.values.iter().filter_map(ValuesSource::written_at) {
                charts_by_source.entry(source).or_default().insert(release.chart.name().to_owned());
            }
        }
        let is_shared = |source: &ValuesSource| source.written_at().is_some_and(|at| charts_by_source[&at].len() > 1);
        for release in &mut releases {
            release.shared_values =
                (0..release.values.len()).filter(|index| is_shared(&release.values[*index])).collect();
        }
    }

    pub fn local_chart(&self) -> Option<&Path> {
        if let ChartReference::Local(path) = &self.chart { Some(path) } else { None }
    }

    /// The file that declares it, its chart if that is local, and then its values files.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.place.file().into_iter().chain(self.local_chart()).chain(self.values.iter().filter_map(ValuesSource::file))
    }

    /// Adds the files of the user's that it read to `inputs`, even if the chart then refuses them.
    pub(super) fn render(
        &self,
        repository: &Repository<'_>,
        context: Context<'_>,
        inputs: &mut Vec<File>,
    ) -> Result<Arc<RenderedRelease>, Stop> {
        let values = Values::read(&self.values, &self.shared_values, repository)?;
        inputs.extend_from_slice(&values.files);
        let chart = Chart::load(&self.chart, repository, context.renderer, inputs)?;
        let mut template = Template {
            renderer: Arc::clone(context.renderer),
            chart,
            release: self.name.clone(),
            namespace: self.namespace.clone(),
            kubernetes: context.kubernetes.map_or(kube::VERSION.to_owned(), |version| version.to_string()),
            api_versions: KUBERNETES.served_kinds(context.kubernetes).chain(&self.api_versions).cloned().collect(),
        };
        let mut output = template.run(&values.merged);
        // A chart may refuse to render a ServiceMonitor or the like unless the cluster has its API.
        // No file shows whether it has, and whoever turned that on most likely installed it.
        if let Err(Stop::Refused(reason)) = &output
            && ADDONS.common_apis.iter().any(|api| api.split('/').next().is_some_and(|group| reason.contains(group)))
        {
            template.api_versions.extend_from_slice(&ADDONS.common_apis);
            output = template.run(&values.merged);
        }
        let mut objects = output?.to_vec();
        if context.is_compared {
            for (object, again) in objects.iter_mut().zip(template.run_again(&values.merged)?.iter()) {
                hide_random_text(object, again);
            }
        }
        let is_addon = self.is_addon || ADDONS.is_chart(&template.chart.name);
        for object in &mut objects {
            self.complete(object, is_addon);
        }
        Ok(Arc::new(RenderedRelease::new(self.place.clone(), template, values, objects)))
    }

    /// helm leaves the namespace to the client that applies the objects.
    fn complete(&self, object: &mut Value, is_addon: bool) {
        let kind = object["kind"].as_str().unwrap_or_default().to_owned();
        let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else { return };
        let lacks_namespace = metadata.get("namespace").and_then(Value::as_str).is_none_or(str::is_empty);
        if lacks_namespace && !KUBERNETES.cluster_scoped_kinds.contains(&kind) {
            metadata.insert("namespace".to_owned(), self.namespace.as_str().into());
        }
        if is_addon && Workload::is_kind(&kind) && !ADDONS.namespaces.contains(&self.namespace) {
            let label = serde_json::json!({&ADDONS.predicted_label: "true"});
            super::values::merge(metadata.entry("labels").or_insert(Value::Null), label);
        }
    }
}

impl RenderedRelease {
    pub fn file(self: &Arc<Self>) -> File {
        let release = Arc::clone(self);
        generated::file_of(&self.objects, &self.place, move |index, field| release.line_of(index, field))
    }
}

/// What differs between two renders of one input is a new certificate, or a checksum of one.
fn hide_random_text(value: &mut Value, again: &Value) {
    match value {
        Value::Object(entries) => entries.iter_mut().for_each(|(key, entry)| hide_random_text(entry, &again[key])),
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(index, item)| hide_random_text(item, &again[index]));
        }
        Value::String(text) if again.as_str().is_some_and(|other| other != text) => *text = RANDOM.to_owned(),
        _ => {}
    }
}
