//! Go's text/template, with kops's `include`, and with an unknown value for each unknown function.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use gotmpl::{MissingKey, Template, TemplateError, Value};

use super::functions::{self, UNKNOWN};
use crate::render::Stop;
use crate::render::process::OUTPUT_BYTES;

const DEEPEST_INCLUDE: usize = 20;
const MOST_ITERATIONS: u64 = 1_000_000;

thread_local! {
    static INCLUDE_DEPTH: Cell<usize> = const { Cell::new(0) };
}

#[derive(Clone)]
pub struct Engine {
    source: Arc<str>,
    /// By their files' names.
    snippets: Arc<BTreeMap<String, String>>,
    /// Those that the template calls and addonlint lacks, as far as they have come up.
    unknown_functions: BTreeSet<String>,
}

impl Engine {
    pub(in crate::render) fn new(source: &str, snippets: Arc<BTreeMap<String, String>>) -> Result<Self, Stop> {
        Template::new("template").parse(source).map_err(|error| Stop::Refused(error.to_string()))?;
        Ok(Self { source: source.into(), snippets, unknown_functions: BTreeSet::new() })
    }

    pub(in crate::render) fn fill_in(&mut self, values: &serde_json::Value) -> Result<String, Stop> {
        let data = functions::from_json(values);
        loop {
            match self.execute(&self.source, &data) {
                Ok(text) => return Ok(text),
                Err(TemplateError::UndefinedFunction(name)) if self.unknown_functions.insert(name.clone()) => {}
                Err(TemplateError::Write) => return Err(super::too_large()),
                // A loop over an unknown value fails, though kops would know that value.
                Err(error)
                    if !self.unknown_functions.is_empty() && !matches!(error, TemplateError::MissingKey { .. }) =>
                {
                    let names = crate::base::words::list(&self.unknown_functions, "and");
                    return Err(Stop::not_rendered(format!("it needs the result of {names}")));
                }
                Err(error) => return Err(Stop::Refused(error.to_string())),
            }
        }
    }

    fn execute(&self, source: &str, data: &Value) -> gotmpl::Result<String> {
        let mut template = Template::new("template").missing_key(MissingKey::Error).max_range_iters(MOST_ITERATIONS);
        for name in &self.unknown_functions {
            template = template.func(name, |_| Ok(Value::String(UNKNOWN.into())));
        }
        let engine = self.clone();
        let mut template = functions::add_all(template).func("include", move |arguments| engine.include(arguments));
        for (name, snippet) in self.snippets.iter() {
            template = template.parse(&format!("{{{{define {name:?}}}}}{snippet}{{{{end}}}}"))?;
        }
        let mut output = BoundedText(String::new());
        template.parse(source)?.execute_fmt(&mut output, data)?;
        Ok(output.0)
    }

    fn include(&self, arguments: &[Value]) -> gotmpl::Result<Value> {
        let [Value::String(name), data] = arguments else {
            return Err(TemplateError::Exec("include takes a snippet's name and its values".to_owned()));
        };
        if INCLUDE_DEPTH.get() >= DEEPEST_INCLUDE {
            return Err(TemplateError::RecursionLimit);
        }
        let snippet =
            self.snippets.get(&**name).ok_or_else(|| TemplateError::Exec(format!("there is no snippet {name}")))?;
        INCLUDE_DEPTH.set(INCLUDE_DEPTH.get() + 1);
        let output = self.execute(snippet, data);
        INCLUDE_DEPTH.set(INCLUDE_DEPTH.get() - 1);
        Ok(Value::String(output?.into()))
    }
}

struct BoundedText(String);

impl fmt::Write for BoundedText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > OUTPUT_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fill_in(source: &str) -> Result<String, Stop> {
        let snippets = [("a.yaml", "x: {{ .name }}\ny: 2"), ("loop", "{{ include \"loop\" . }}")];
        let snippets = snippets.map(|(name, text)| (name.to_owned(), text.to_owned()));
        Engine::new(source, Arc::new(snippets.into()))?
            .fill_in(&json!({"name": "a_b", "zones": ["x", "y"], "none": ""}))
    }

    #[test]
    fn functions_give_what_go_gives() {
        let cases = [
            (r#"{{ .name | replace "_" "-" | upper | quote }}"#, r#""A-B""#),
            (r#"{{ include "a.yaml" . | indent 2 }}"#, "x: a_b\n  y: 2"),
            (r#"{{ template "a.yaml" . }}"#, "x: a_b\ny: 2"),
            (r#"{{ .none | default 3 }} {{ join "," .zones }} {{ add 1 (len .zones) }}"#, "3 x,y 3"),
            (
                r#"{{ range until 2 }}{{ . }}{{ end }} {{ hasKey . "absent" }} {{ toJson .zones }}"#,
                r#"01 false ["x","y"]"#,
            ),
        ];
        for (source, expected) in cases {
            assert_eq!(fill_in(source).unwrap(), expected);
        }
    }

    #[test]
    fn an_unknown_function_gives_an_unknown_value_through_any_other() {
        assert_eq!(fill_in(r#"{{ env "HOME" | default "a" | upper }} {{ .name }}"#).unwrap(), format!("{UNKNOWN} a_b"));
        assert!(matches!(fill_in(r#"{{ if eq (env "A") "b" }}c{{ end }}"#), Err(Stop::NotRendered { .. })));
    }

    #[test]
    fn what_go_refuses_or_never_ends_is_stopped() {
        let doubling = r#"{{ $a := "aaaaaaaa" }}{{ range until 60 }}{{ $a = printf "%s%s" $a $a }}{{ end }}"#;
        for source in ["{{ .absent }}", "{{ if }}", r#"{{ include "loop" . }}"#, doubling] {
            assert!(matches!(fill_in(source), Err(Stop::Refused(_))), "{source}");
        }
    }
}
