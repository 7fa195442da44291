//! Objects that stand for something which addonlint cannot see, such as the pods of a chart.

use crate::base::text::Place;
use crate::base::words::nearest;
use crate::catalog::ADDONS;
use crate::distro;
use crate::kube::Object;
use crate::model::{Unread, UnreadCause};
use crate::yaml::{FieldPath, Node};

/// A misspelt kind makes a cluster or a group vanish, so it is looked for before anything else.
pub fn behind(object: &Object, start: &Place) -> Option<Unread> {
    let (node, cause, help) = misspelt_kind(object).or_else(|| addon_chart(object))?;
    let field = node.path_from(object.root()).to_string();
    Some(Unread { place: object.locate(start, node.mark()), cause, help, object: Some((object.id.clone(), field)) })
}

pub fn is_behind(object: &Object) -> bool {
    misspelt_kind(object).is_some() || addon_chart(object).is_some()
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

fn addon_chart(object: &Object) -> Option<(Node<'_>, UnreadCause, String)> {
    let release = ADDONS.release.iter().find(|release| object.is(&release.group, &release.kind))?;
    let mut charts = release.charts.iter().flat_map(|path| values_at(object.root(), path));
    let chart = charts.find(|chart| ADDONS.is_chart(chart.text()))?;
    let help = format!("pipe the output of `{}` to `addonlint check -`", release.render);
    Some((chart, UnreadCause::Chart(chart.text().to_owned()), help))
}

/// The path `a[].b` selects the field `b` in each item of the list `a`.
fn values_at<'a>(root: Node<'a>, path: &str) -> Vec<Node<'a>> {
    let Some((list, below)) = path.split_once("[].") else {
        return root.find(&FieldPath::parse(path)).into_iter().collect();
    };
    let items = root.find(&FieldPath::parse(list)).into_iter().flat_map(Node::items);
    items.filter_map(|item| item.get(below)).collect()
}
