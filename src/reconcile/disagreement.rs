//! The record of where a render is out of date.

use std::collections::BTreeMap;

use crate::base::diagnostic::Diagnostic;
use crate::base::text::Place;
use crate::base::words::list;
use crate::catalog::Catalog;
use crate::finding::{SourceFault, rule_id};
use crate::kube::ObjectId;

/// By subject and problem, as many nodes or workloads may show one disagreement.
#[derive(Default)]
pub struct Disagreements(BTreeMap<(String, String), Disagreement>);

pub struct Disagreement {
    source: Option<Place>,
    render: Place,
    pub nodes: Vec<String>,
    pub object: Option<ObjectId>,
    pub settings: Vec<String>,
}

impl Disagreements {
    /// `subject` is a setting, label or node: what a baseline knows the disagreement by.
    pub fn add(&mut self, subject: &str, problem: String, source: Option<&Place>, render: &Place) -> &mut Disagreement {
        self.0.entry((subject.to_owned(), problem)).or_insert_with(|| Disagreement {
            source: source.cloned(),
            render: render.clone(),
            nodes: Vec::new(),
            object: None,
            settings: Vec::new(),
        })
    }

    pub fn into_faults(self, catalog: &Catalog) -> Vec<SourceFault> {
        let mut faults = Vec::new();
        for ((subject, mut problem), disagreement) in self.0 {
            if !disagreement.nodes.is_empty() {
                problem += &format!(", on {}", list(&disagreement.nodes, "and"));
            }
            let diagnostic = Diagnostic::at(disagreement.source.as_ref().unwrap_or(&disagreement.render), problem)
                .effect(format!("the render is out of date, so addonlint judged what {} says", catalog.source))
                .help(&catalog.render_again);
            let mut fault = SourceFault::new(rule_id::STALE_RENDER, subject, diagnostic);
            if disagreement.source.is_some() {
                fault = fault.related(&disagreement.render, "the render");
            }
            fault.object = disagreement.object;
            fault.remedy.settings = disagreement.settings;
            fault.remedy.source = disagreement.source;
            faults.push(fault);
        }
        faults
    }
}
