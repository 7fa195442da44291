use proptest::prelude::*;
use serde_json::json;

use super::conditional_ranges;
use crate::yaml::{Cause, Dialect, Document, FieldPath, Node, parse};

fn read(text: &str) -> Document {
    parse(text, Dialect::Template).unwrap()
}

fn at<'a>(document: &'a Document, path: &str) -> Node<'a> {
    document.root().find(&FieldPath::parse(path)).unwrap()
}

#[test]
fn a_placeholder_is_an_unknown_value_that_keeps_its_text() {
    let document = read("a: {{ x | default(\"y: z\") }}\nb: [${z[0]}, 1]\nc: %{C}%\nd: ${D:=2}\ne: \"{{ \"q\" }}\"\n");
    let expected =
        json!({"a": "{{ x | default(\"y: z\") }}", "b": ["${z[0]}", 1], "c": "%{C}%", "d": 2, "e": "{{ \"q\" }}"});
    assert_eq!(document.root().to_json(), expected);
    let unknown = ["a", "b[0]", "b[1]", "c", "d", "e"].map(|path| at(&document, path).is_unknown());
    assert_eq!(unknown, [true, true, false, true, false, true]);
    assert_eq!(document.logic, None);
}

#[test]
fn logic_inside_a_string_is_data() {
    let document = read("a: |\n  {{ if .x }}\n  $COMMAND\n  {{ end }}\nb: '{{ range .y }}{{ end }}'\n");
    assert_eq!(document.logic, None);
    assert_eq!(at(&document, "a").text(), "{{ if .x }}\n$COMMAND\n{{ end }}\n");
}

#[test]
fn a_conditional_key_is_left_out_and_remembered_in_each_language() {
    let languages = [
        ["{{- if .x }}", "{{- else }}", "{{- end }}"],
        ["{% if x %}", "{% else %}", "{% endif %}"],
        ["    %{ if x ~}", "%{ else ~}", "%{ endif ~}"],
    ];
    for [open, branch, close] in languages {
        for line_end in ["\n", "\r\n"] {
            let text = format!("a:\n  b: 1\n{open}\n  c: 1\n{branch}\n  c: 2\n{close}\nd: 1\n").replace('\n', line_end);
            let document = read(&text);
            assert_eq!(document.root().to_json(), json!({"a": {"b": 1}, "d": 1}), "{text}");
            assert!(at(&document, "a").may_gain("c") && !at(&document, "a").may_gain("e"), "{text}");
            assert!(!document.root().may_gain("c") && document.logic.is_some(), "{text}");
        }
    }
}

#[test]
fn a_loop_opens_its_list_or_is_the_value() {
    let document = read("a:\n- 1\n{{ range . }}\n- {{ . }}\n{{ end }}\nb:\n{{ range . }}\n- 2\n{{ end }}\nc:\n- 3\n");
    assert!(at(&document, "a").is_open() && at(&document, "b").is_unknown());
    assert!(!at(&document, "c").is_open() && !document.root().is_open());
}

#[test]
fn a_placeholder_on_a_line_of_its_own_reaches_no_further_than_its_neighbours_allow() {
    let document = read("a:\n  b:\n${body}\n  c:\n    d: 1\n${more}\n  e: 1\n");
    assert!(at(&document, "a.b").is_unknown() && at(&document, "a.c").is_open() && at(&document, "a").is_open());
    assert!(!document.root().is_open());
    assert!(!at(&read("a:\n  b:\n    ${body}\n  c: 1\n"), "a").is_open());
}

#[test]
fn a_condition_around_the_document_leaves_it_whole() {
    let text =
        "{{/* a\nnote */}}\n{{ $a := 1 }}\n{{ if .on }}\nkind: A\nb: {{ if .c }}1{{ else }}2{{ end }}\n{{ end }}\n";
    let document = read(text);
    assert!(at(&document, "kind").text() == "A" && at(&document, "b").is_unknown());
    let [range] = &conditional_ranges(text)[..] else { panic!() };
    assert!(range.contains(&text.find("kind").unwrap()));
}

#[test]
fn only_logic_excuses_a_syntax_error() {
    let cause = |text: &str| parse(text, Dialect::Template).unwrap_err().cause;
    assert!(matches!(cause("a: {{ x }}\n b: 1\n"), Cause::Invalid(_)));
    assert_eq!(cause("a: 1\n{{ if x }}\nb:\n{{ end }}\n  c: 1\n"), Cause::Template);
}

proptest! {
    #![proptest_config(crate::seeded(512))]

    #[test]
    fn any_mix_of_tags_keeps_its_spans(
        text in r"(\{\{ if a \}\}|\{\{ else \}\}|\{\{ end \}\}|\{\{|\}\}|\$\{é\}|\$\{A:=1\}|<b>|%\{|a: |- |\n|\r\n|  |\||'|é|\[|\]|&x |\*x){0,24}"
    ) {
        if let Ok(document) = parse(&text, Dialect::Template) {
            for node in document.root().subtree() {
                prop_assert!(text.get(node.span().range()).is_some());
            }
        }
    }
}
