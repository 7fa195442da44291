use proptest::prelude::*;
use serde_json::{Value, json};

use super::edit::{self, Change, Refusal};
use super::*;

fn kubectl(text: &str) -> Value {
    parse(text, Dialect::Kubectl).unwrap().root().to_json()
}

fn cause(text: &str) -> Cause {
    parse(text, Dialect::Kubectl).unwrap_err().cause
}

#[test]
fn kubectl_reads_yaml_1_1_scalars() {
    assert_eq!(
        kubectl(
            "[yes, N, tRue, 010, 08, 0o17, 0B11, 1_000, 1e3, 1.0, 1e999, 12:30, 2024-01-01, ._5, ~, !!str on, ! 1]"
        ),
        json!([
            true,
            false,
            "tRue",
            8,
            8,
            15,
            3,
            1000,
            1000,
            1,
            "1e999",
            "12:30",
            "2024-01-01",
            "._5",
            null,
            "on",
            "1"
        ])
    );
}

#[test]
fn sections_that_are_left_out_move_no_line_and_break_no_alias() {
    let read = |text| parse_sections(text, Dialect::Kubectl, |key| key == "b").unwrap();
    let document = read("a:\n- x: |\n    b: 0\nb:\n- 1\nc: 2\n");
    assert_eq!((document.root().to_json(), document.source().as_str()), (json!({"b": [1]}), "\n\n\nb:\n- 1\n\n"));
    assert_eq!(read("a: &x 1\nb: *x\n").root().to_json()["b"], 1);
}

#[test]
fn ansible_reads_other_scalars() {
    let document = parse("[y, yes, 010, 08, 0o17, 1e3, 1.0e+3, 12:30, 1.10]", Dialect::Ansible).unwrap();
    assert_eq!(document.root().to_json(), json!(["y", true, 8, "08", "0o17", "1e3", 1000.0, 750, 1.1]));
}

#[test]
fn keys_are_rewritten() {
    assert_eq!(kubectl("{on: a, 010: b, 1.10: c, 1e6: d}"), json!({"true": "a", "8": "b", "1.1": "c", "1e+06": "d"}));
}

#[test]
fn merge_order_differs_between_kubectl_and_ansible() {
    let text = "a: &a {k: 1}\nb: &b {k: 2}\nfirst: {<<: [*a, *b]}\nafter: {k: 3, <<: *a}\nbefore: {<<: *a, k: 3}\n";
    let go = kubectl(text);
    assert_eq!([&go["first"]["k"], &go["after"]["k"], &go["before"]["k"]], [1, 1, 3]);
    assert_eq!(parse(text, Dialect::Ansible).unwrap().root().to_json()["after"]["k"], 3);
}

#[test]
fn what_go_yaml_refuses_is_invalid() {
    for text in [
        "a: \"\\/\"",
        "a: [b?c]",
        "a: 1\n\t\nb: 2",
        "~: a",
        "a: .inf",
        "a: !!int x",
        "<<: 1",
        "a: &a [{k: 1}]\nb: {<<: *a}",
        "a: &my.anchor 1",
        "a: &a [*a]",
        "a: 1 # \x1b",
    ] {
        assert!(matches!(cause(text), Cause::Invalid(_)), "{text:?}");
    }
}

#[test]
fn what_go_yaml_accepts_is_read() {
    for text in ["a: [\"b\"]# c", "a:\t[b]", "a: [\n  b\n]", "\u{feff}a: [b]", "a: .inf\na: [b]"] {
        assert_eq!(kubectl(text), json!({"a": ["b"]}), "{text:?}");
    }
}

#[test]
fn text_after_the_end_of_a_document_is_unread() {
    let unread = |text| parse(text, Dialect::Kubectl).unwrap().unread;
    assert_eq!(unread("a: 1\n...\nb: 2\n"), Some(9));
    assert_eq!(unread("  a: 1\nb: 2\n"), Some(7));
    for whole in ["a: 1\n... # end\n", "a:\n", "a:\n- \n", "a: |\n", "a: &x\n", "a: [1] # c\n", "a: |+\n  b\n\n"] {
        assert_eq!(unread(whole), None, "{whole:?}");
    }
}

#[test]
fn template_syntax_is_blamed_only_outside_strings() {
    assert_eq!(cause("a: {{ .Values.a }}\n"), Cause::Template);
    assert_eq!(cause("a: 1\n{% if b %}\nb: 2\n"), Cause::Template);
    assert!(matches!(cause("a: |\n  {{ $labels.pod }}\n b: 2\n"), Cause::Invalid(_)));
    assert!(matches!(cause("a: \"{{ x }}\"\n  b: 2\n"), Cause::Invalid(_)));
}

#[test]
fn files_are_split_as_kubectl_splits_them() {
    let split = |text: &'static str| -> Vec<_> {
        chunks(text).into_iter().map(|chunk| (&text[chunk.range], chunk.start.line, chunk.error.is_some())).collect()
    };
    assert_eq!(split("---\na: 1\n--- # c\nb: 2\n"), [("---\na: 1\n", 1, false), ("b: 2\n", 4, false)]);
    assert_eq!(split("{}\n{}{}"), [("{}", 1, false), ("{}", 2, false), ("{}", 2, false)]);
    assert_eq!(split("{}\n---\na: 1"), [("{}", 1, false), ("---\na: 1", 2, false)]);
    assert_eq!(split("a: 1\n----\n"), [("a: 1\n", 1, false), ("----\n", 2, true)]);
}

#[test]
fn edits_refuse_shared_values() {
    let set = Change::Set("x".into());
    for path in ["a.k", "b.k"] {
        assert_eq!(
            edit::apply("a: &a {k: 1}\nb: *a\n", Dialect::Kubectl, &FieldPath::parse(path), &set),
            Err(Refusal::Alias)
        );
    }
}

#[test]
fn edits_reach_into_a_string_of_yaml() {
    let change = Change::Within(FieldPath::parse("infra"), Box::new(Change::Set("true".into())));
    let edited =
        edit::apply("selector: \"infra: true\" # pin\n", Dialect::Ansible, &FieldPath::parse("selector"), &change);
    assert_eq!(edited.unwrap(), "selector: 'infra: \"true\"' # pin\n");
}

#[test]
fn a_list_does_not_start_within_a_line_separator() {
    let document = parse("a:\n- \u{85}  b\n", Dialect::Kubectl).unwrap();
    assert_eq!(document.root().get("a").unwrap().raw(), "\u{85}  b");
    let document = parse("a:\n- \u{85}b: c\n", Dialect::Kubectl).unwrap();
    assert_eq!(document.root().get("a").unwrap().raw(), "");
}

proptest! {
    #![proptest_config(crate::seeded(512))]

    #[test]
    fn emitted_strings_read_back(text in "[ -~é\n]{0,8}|[0-9._eyn:-]{1,6}") {
        for dialect in [Dialect::Kubectl, Dialect::Ansible] {
            let document = parse(&format!("[{}]", emit::string(&text)), dialect).unwrap();
            prop_assert_eq!(document.root().to_json(), json!([text]));
        }
    }

    #[test]
    fn any_text_gives_sound_spans_or_an_error(text in "(a|é|: |- |\n|\r|  |\t|\\[|\\]|\\{|\\}|,|&a |\\*a|<<|\"|'|#|\\||\\? |!!str |---|\u{2028}){0,24}") {
        for chunk in chunks(&text) {
            let source = &text[chunk.range];
            match parse(source, chunk.dialect) {
                Ok(document) => prop_assert!(document.root().subtree().all(|node| source.get(node.span().range()).is_some())),
                Err(error) => prop_assert!(source.is_char_boundary(error.offset)),
            }
        }
    }
}
