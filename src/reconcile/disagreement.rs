//! Collects disagreements, each once, though many nodes or workloads may show the same one.

use std::collections::BTreeMap;

use crate::base::text::Place;
use crate::model::{Difference, Disagreement, Witness};

#[derive(Default)]
pub struct Disagreements(BTreeMap<(Witness, String, Difference), Disagreement>);

impl Disagreements {
    pub fn add(
        &mut self,
        witness: Witness,
        subject: &str,
        difference: Difference,
        source_line: Option<&Place>,
        witness_line: &Place,
    ) -> &mut Disagreement {
        self.0.entry((witness, subject.to_owned(), difference.clone())).or_insert_with(|| Disagreement {
            subject: subject.to_owned(),
            difference,
            witness,
            source_line: source_line.cloned(),
            witness_line: witness_line.clone(),
            nodes: Vec::new(),
            object: None,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_list(self) -> Vec<Disagreement> {
        self.0.into_values().collect()
    }
}
