//! Runs `helm template` on a copy of a chart.

use std::sync::Arc;

use serde_json::Value;

use super::Chart;
use crate::render::process::Sandbox;
use crate::render::{Renderer, Stop, generated, memo};

/// All the input of a run but its values.
pub struct Template {
    pub renderer: Arc<Renderer>,
    pub chart: Arc<Chart>,
    pub release: String,
    pub namespace: String,
    pub kubernetes: String,
    pub api_versions: Vec<String>,
}

impl Template {
    pub(in crate::render) fn run(&self, values: &Value) -> Result<Arc<[Value]>, Stop> {
        self.run_once_for(values, "first")
    }

    /// A second run on the same input, which shows what is random.
    pub(in crate::render) fn run_again(&self, values: &Value) -> Result<Arc<[Value]>, Stop> {
        self.run_once_for(values, "second")
    }

    fn run_once_for(&self, values: &Value, attempt: &str) -> Result<Arc<[Value]>, Stop> {
        let (arguments, values) = (self.arguments(), values.to_string());
        let texts = arguments.iter().map(String::as_str).chain([values.as_str(), attempt]);
        let key = memo::key_of(texts.map(str::as_bytes).chain([self.chart.digest.as_slice()]));
        self.renderer.outputs.get_or_run(key, || {
            let sandbox = Sandbox::new(self.renderer.time_limit)?;
            self.chart.files.write_to(&sandbox.path().join("chart"))?;
            std::fs::write(sandbox.path().join("values.json"), &values)?;
            generated::objects_in(&sandbox.run("helm", &arguments)?)
        })
    }

    /// The repository's text follows an `=` or the `--`, so that helm cannot take it for a flag.
    fn arguments(&self) -> Vec<String> {
        let mut arguments = ["template", "--no-hooks", "--values=values.json"].map(str::to_owned).to_vec();
        arguments.push(format!("--namespace={}", self.namespace));
        arguments.push(format!("--kube-version={}", self.kubernetes));
        arguments.extend(self.api_versions.iter().map(|api| format!("--api-versions={api}")));
        if self.chart.has_schema_that_fetches() {
            arguments.push("--skip-schema-validation".to_owned());
        }
        arguments.extend(["--", &self.release, "./chart"].map(str::to_owned));
        arguments
    }
}
