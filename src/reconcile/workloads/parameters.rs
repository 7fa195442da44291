//! Replicas, ports and other values that a template takes from the source, as a render must show them.

use serde_json::Value;

use super::Reconciler;
use crate::base::diagnostic::Result;
use crate::catalog::{Fact, scalar_text};
use crate::model::{Difference, Manifest, Switches, Template, Witness};
use crate::reconcile::template;
use crate::yaml::{self, FieldPath, emit};

impl Reconciler<'_> {
    pub(super) fn update_parameters(
        &mut self,
        render: Manifest,
        template: Template,
        source: &Switches<'_>,
    ) -> Result<Manifest> {
        if !template.entry.has_parameters() {
            return Ok(render);
        }
        let mut updated: Option<Value> = None;
        for fact in template.entry.facts().iter().filter(|fact| fact.releases.contains(template.release)) {
            for name in fact.parameters() {
                let lookup = source.settings.lookup(name, false);
                let Some(defined) = lookup.defined().filter(|_| source.meets(&fact.when) == Some(true)) else {
                    continue;
                };
                let Some(path) = path_in(&render, fact) else { continue };
                let Some(rendered) = render.object.root().find(&path) else { continue };
                let written = defined.value.node().text();
                // To kops, a zero is a field that is not set.
                let may_be_unset = written.is_empty() || written == "0";
                if may_be_unset || rendered.uncertain_part().is_some() || holds(&rendered.to_json(), written) {
                    continue;
                }
                let Some(value) = template::filled_in(&fact.value, source) else { continue };
                emit::set(updated.get_or_insert_with(|| render.object.root().to_json()), &path, value);

                let name = source.settings.spelling(name);
                let place = render.place_of(rendered.id(), None);
                let disagreement = self.disagreements.add(
                    Witness::Render,
                    &name,
                    Difference::OtherValue(None),
                    Some(&defined.value.place()),
                    &place,
                );
                disagreement.object.get_or_insert_with(|| render.object.id.clone());
            }
        }
        match updated {
            Some(updated) => self.objects.changed(render, &updated),
            None => Ok(render),
        }
    }
}

/// `None` for the facts that tell which object it is.
fn path_in(render: &Manifest, fact: &Fact) -> Option<FieldPath> {
    if let Some(field) = fact.pod_field() {
        return Some(render.object.pod()?.spec.path_from(render.object.root()).join(field));
    }
    let is_identity = matches!(fact.field.0[0].as_key(), Some("namespace" | "labels" | "selector"));
    if is_identity { None } else { Some(FieldPath::parse("spec").join(&fact.field.0)) }
}

/// Whether the written value appears anywhere in the rendered one. We search all of it, because the
/// release that made the render may structure the field differently.
fn holds(rendered: &Value, written: &str) -> bool {
    match rendered {
        Value::Array(items) => items.iter().any(|item| holds(item, written)),
        Value::Object(entries) => entries.values().any(|part| holds(part, written)),
        scalar => scalar_text(scalar) == scalar_text(&yaml::to_json(written)) || scalar == written,
    }
}
