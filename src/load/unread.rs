//! Files and objects that stand for something which addonlint cannot see, such as the pods of a chart.

use std::collections::BTreeSet;

use crate::base::text::Place;
use crate::base::text::opaque::{ANSIBLE_VAULT, Opaque, SOPS};
use crate::base::words::nearest;
use crate::catalog::{ADDONS, chart_name};
use crate::distro;
use crate::kube::Object;
use crate::model::{Unread, UnreadCause};
use crate::workspace::File;
use crate::yaml::{FieldPath, Node};

/// `None` if nothing suggests that the file defines a cluster or an addon. Its content cannot tell,
/// so its name must, or the keys that sops leaves readable.
pub fn opaque(file: &File, opaque: Opaque, text: &str) -> Option<Unread> {
    let hints = &ADDONS.opaque_files;
    let directory = file.directory().file_name().unwrap_or_default().to_string_lossy();
    let has_word = |name: &str, words: &[String]| {
        name.to_lowercase()
            .split(|c: char| !c.is_ascii_alphabetic())
            .any(|word| words.iter().any(|known| known == word))
    };
    let is_data = !file.name().contains('.') || has_word(file.name(), &hints.extensions);
    let is_secret = has_word(file.name(), &hints.secret_words) || has_word(&directory, &hints.secret_words);
    let is_likely = match opaque {
        Opaque::Encrypted(SOPS) if text.contains("kind") => hints.keys.iter().any(|key| text.contains(key)),
        // These two are mostly used for secrets, whatever the file is called.
        Opaque::Encrypted(SOPS | ANSIBLE_VAULT) => is_data && !is_secret && has_word(file.name(), &hints.cluster_words),
        _ => {
            !is_secret
                && (has_word(file.name(), &hints.extensions)
                    || (is_data && has_word(file.name(), &hints.cluster_words)))
        }
    };
    let is_wanted = is_likely || file.is_named || distro::renderer_of(file.name()).is_some();
    is_wanted.then(|| Unread::new(&file.place, UnreadCause::Opaque(opaque), opaque.how_to_read()))
}

pub fn behind(object: &Object, start: &Place) -> Vec<Unread> {
    let unread = |(node, cause, help): (Node<'_>, UnreadCause, String)| {
        let field = node.path_from(object.root()).to_string();
        let unread = Unread::new(&object.locate(start, node.mark()), cause, help);
        Unread { object: Some((object.id.clone(), field)), ..unread }
    };
    causes_in(object).map(unread).collect()
}

pub fn is_behind(object: &Object) -> bool {
    causes_in(object).next().is_some()
}

/// Each comes with the node that shows it, and with what would let addonlint read it.
fn causes_in(object: &Object) -> impl Iterator<Item = (Node<'_>, UnreadCause, String)> {
    misspelt_kind(object).into_iter().chain(addon_charts(object)).chain(operator_pods(object))
}

fn operator_pods(object: &Object) -> Option<(Node<'_>, UnreadCause, String)> {
    let operator = ADDONS.operator.iter().find(|operator| object.is(&operator.group, &operator.kind))?;
    let help = "check a dump of them, from `kubectl get daemonsets,deployments -A -o yaml`";
    Some((object.root().get("kind")?, UnreadCause::OperatorPods(&operator.makes), help.to_owned()))
}

fn misspelt_kind(object: &Object) -> Option<(Node<'_>, UnreadCause, String)> {
    let mut catalogs = distro::ALL.iter().map(|distribution| distribution.catalog());
    let (catalog, kinds) =
        catalogs.find_map(|catalog| Some((catalog, catalog.source_kinds.get(object.api_group())?)))?;
    let kind = &object.id.kind;
    if kinds.contains(kind) {
        return None;
    }
    let meant = nearest(kind, kinds.iter().map(String::as_str))?;
    let cause = UnreadCause::UnknownKind { distribution: &catalog.name, kind: kind.clone() };
    Some((object.root().get("kind")?, cause, format!("write `{meant}`")))
}

fn addon_charts(object: &Object) -> Vec<(Node<'_>, UnreadCause, String)> {
    let Some(release) = ADDONS.release.iter().find(|release| object.is(&release.group, &release.kind)) else {
        return Vec::new();
    };
    let parameters = release.parameters.as_ref().and_then(|path| object.root().find(&FieldPath::parse(path)));
    let written = release.charts.iter().flat_map(|path| values_at(object.root(), path));
    let charts = written.flat_map(|chart| values_of_parameter(chart, parameters).unwrap_or_else(|| vec![chart]));
    // A chart's name and the URL of its repository often end in the same word.
    let mut seen = BTreeSet::new();
    charts
        .filter(|chart| ADDONS.is_chart(chart.text()) && seen.insert(chart_name(chart.text())))
        .map(|chart| (chart, UnreadCause::Chart(chart.text().to_owned()), release.help.clone()))
        .collect()
}

/// `None` unless `reference` is a whole parameter, such as `{{ .chart }}`.
fn values_of_parameter<'a>(reference: Node<'a>, parameters: Option<Node<'a>>) -> Option<Vec<Node<'a>>> {
    let path = reference.raw().trim_matches(['"', '\'']).strip_prefix("{{")?.strip_suffix("}}")?;
    let name = path.trim().rsplit('.').next()?;
    Some(parameters?.subtree().filter(|node| node.is_key() && node.text() == name).map(Node::value).collect())
}

/// The path `a[].b` selects the field `b` in each item of the list `a`.
fn values_at<'a>(root: Node<'a>, path: &str) -> Vec<Node<'a>> {
    let Some((list, below)) = path.split_once("[].") else {
        return root.find(&FieldPath::parse(path)).into_iter().collect();
    };
    let items = root.find(&FieldPath::parse(list)).into_iter().flat_map(Node::items);
    items.filter_map(|item| item.get(below)).collect()
}
