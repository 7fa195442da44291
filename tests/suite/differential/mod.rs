//! Seeded random workloads, judged by addonlint and by a real control plane.

mod admission;
mod fit;
mod motion;
mod placement;
mod stage;
mod updates;
mod validation;

use fastrand::Rng;

use crate::control_plane::seeded;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// Draws YAML as text, since how a scalar is spelled is part of the case.
struct Draw(Rng);

impl Draw {
    fn new() -> Self {
        Self(seeded())
    }

    /// One of the `|`-separated choices.
    fn pick(&mut self, choices: &str) -> String {
        let choices: Vec<&str> = choices.split('|').collect();
        choices[self.0.usize(..choices.len())].to_owned()
    }

    fn mostly(&mut self, usual: &str, odd: &str) -> String {
        let choices = if self.0.usize(..5) == 0 { odd } else { usual };
        self.pick(choices)
    }

    fn some(&mut self, most: usize, item: impl Fn(&mut Self) -> String) -> String {
        (0..self.0.usize(1..=most)).map(|_| item(self)).collect::<Vec<_>>().join(", ")
    }
}

fn workload(kind: &str, name: &str, spec: &str, pod: &str, container: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: kube-system}}\n\
         spec: {{{spec} selector: {{matchLabels: {{app: {name}}}}}, template: {{metadata: {{labels: {{app: {name}}}}},\n  \
         spec: {{{pod} containers: [{{name: main, image: example, {container}}}]}}}}}}\n"
    )
}
