//! The functions of sprig that kops templates use, and kops's own `indent`.

use gotmpl::{Template, TemplateError, Value};
use serde_json::{Value as Json, json};

use crate::catalog::scalar_text;

/// Stands for the result of a function that addonlint lacks. The rest reads it as a placeholder.
pub const UNKNOWN: &str = "${UNKNOWN}";

/// No function takes or gives more, so that a template cannot fill the memory by doubling a text.
const LARGEST_VALUE: usize = 1 << 20;

const NAMES: [&str; 42] = [
    "add",
    "add1",
    "cat",
    "coalesce",
    "contains",
    "default",
    "dict",
    "div",
    "empty",
    "fail",
    "first",
    "get",
    "has",
    "hasKey",
    "hasPrefix",
    "hasSuffix",
    "indent",
    "int",
    "join",
    "keys",
    "last",
    "list",
    "lower",
    "max",
    "min",
    "mod",
    "mul",
    "nindent",
    "quote",
    "replace",
    "splitList",
    "squote",
    "sub",
    "ternary",
    "toJson",
    "toString",
    "trim",
    "trimPrefix",
    "trimSuffix",
    "trunc",
    "until",
    "upper",
];
/// Go's own functions that make text, or that decide a branch.
const GUARDED_BUILTINS: [&str; 15] =
    ["print", "printf", "println", "html", "js", "urlquery", "eq", "ne", "lt", "le", "gt", "ge", "not", "len", "slice"];

pub fn add_all(mut template: Template) -> Template {
    for name in NAMES {
        template = template.func(name, move |arguments| {
            let arguments: Vec<Json> = arguments.iter().map(to_json).collect();
            if arguments.iter().any(|argument| text(argument).contains(UNKNOWN)) && name != "indent" {
                return Ok(Value::String(UNKNOWN.into()));
            }
            let result = call(name, &arguments).ok_or_else(|| match (name, arguments.first()) {
                ("fail", Some(message)) => TemplateError::Exec(text(message)),
                _ => TemplateError::Exec(format!("{name} cannot take these arguments")),
            })?;
            within_limit(from_json(&result))
        });
    }
    for name in GUARDED_BUILTINS {
        template = template.func(name, move |arguments| guarded_builtin(name, arguments));
    }
    template
}

/// Calls Go's own function, through a template that has no functions of ours.
fn guarded_builtin(name: &str, arguments: &[Value]) -> gotmpl::Result<Value> {
    if !name.starts_with("print")
        && arguments.iter().any(|argument| argument.as_str().is_some_and(|text| text.contains(UNKNOWN)))
    {
        return Err(TemplateError::Exec(format!("{name} was given an unknown value")));
    }
    let (sender, receiver) = std::sync::mpsc::channel();
    let keep = move |result: &[Value]| Ok(Value::Bool(sender.send(result.to_vec()).is_ok()));
    let operands: String = (0..arguments.len()).map(|index| format!(" (index . {index})")).collect();
    let template = Template::new(name).func("keep", keep).parse(&format!("{{{{ {name}{operands} | keep }}}}"))?;
    template.execute_to_string(&Value::List(arguments.into()))?;
    within_limit(receiver.try_iter().flatten().next().unwrap_or(Value::Nil))
}

fn within_limit(value: Value) -> gotmpl::Result<Value> {
    if to_json(&value).to_string().len() > LARGEST_VALUE {
        return Err(TemplateError::Exec(format!("a value grew to over {} MiB", LARGEST_VALUE >> 20)));
    }
    Ok(value)
}

/// `None` for arguments that the function does not take.
fn call(name: &str, arguments: &[Json]) -> Option<Json> {
    let numbers = || arguments.iter().map(number);
    Some(match (name, arguments) {
        ("add", _) => numbers().fold(0, i64::wrapping_add).into(),
        ("add1", [value]) => number(value).wrapping_add(1).into(),
        ("sub", [a, b]) => number(a).wrapping_sub(number(b)).into(),
        ("mul", _) => numbers().fold(1, i64::wrapping_mul).into(),
        ("div", [a, b]) => number(a).checked_div(number(b))?.into(),
        ("mod", [a, b]) => number(a).checked_rem(number(b))?.into(),
        ("max", _) => numbers().max()?.into(),
        ("min", _) => numbers().min()?.into(),
        ("int", [value]) => number(value).into(),
        ("until", [end]) => (0..number(end).min(LARGEST_VALUE as i64)).collect(),

        ("default", [fallback, given @ ..]) => given.iter().find(|value| !is_empty(value)).unwrap_or(fallback).clone(),
        ("coalesce", _) => arguments.iter().find(|value| !is_empty(value)).cloned().unwrap_or_default(),
        ("empty", [value]) => is_empty(value).into(),
        ("ternary", [if_true, if_false, condition]) => if condition.as_bool()? { if_true } else { if_false }.clone(),

        ("list", _) => arguments.into(),
        ("first", [list]) => list.as_array()?.first().cloned().unwrap_or_default(),
        ("last", [list]) => list.as_array()?.last().cloned().unwrap_or_default(),
        ("has", [item, list]) => list.as_array()?.contains(item).into(),
        ("dict", _) => {
            arguments.chunks(2).map(|pair| (text(&pair[0]), pair.get(1).cloned().unwrap_or(json!("")))).collect()
        }
        ("get", [map, key]) => map.get(text(key)).cloned().unwrap_or(json!("")),
        ("hasKey", [map, key]) => map.get(text(key)).is_some().into(),
        ("keys", [map]) => map.as_object()?.keys().cloned().collect(),
        _ => return call_on_text(name, &arguments.iter().map(text).collect::<Vec<_>>(), arguments),
    })
}

fn call_on_text(name: &str, texts: &[String], arguments: &[Json]) -> Option<Json> {
    let fits = |copies: usize, text: &str| copies.saturating_mul(text.len()) <= LARGEST_VALUE;
    let spaces = |width: &str, text: &str| {
        Some(" ".repeat(width.parse::<u8>().ok()?.into())).filter(|pad| fits(text.lines().count(), pad))
    };
    Some(match (name, texts) {
        ("cat", _) => texts.join(" ").into(),
        ("contains", [part, text]) => text.contains(part).into(),
        ("hasPrefix", [part, text]) => text.starts_with(part).into(),
        ("hasSuffix", [part, text]) => text.ends_with(part).into(),
        // Unlike sprig's, kops's leaves the first line and empty lines alone.
        ("indent", [width, text]) => {
            let padding = spaces(width, text)?;
            let indented = |(number, line): (usize, &str)| {
                if number == 0 || line.is_empty() { line.to_owned() } else { format!("{padding}{line}") }
            };
            text.split('\n').enumerate().map(indented).collect::<Vec<_>>().join("\n").into()
        }
        ("nindent", [width, text]) => format!("\n{text}").replace('\n', &format!("\n{}", spaces(width, text)?)).into(),
        ("join", [separator, _]) => {
            let items = arguments[1].as_array().filter(|items| fits(items.len(), separator))?;
            items.iter().map(text).collect::<Vec<_>>().join(separator).into()
        }
        ("lower", [text]) => text.to_lowercase().into(),
        ("upper", [text]) => text.to_uppercase().into(),
        ("quote", [text]) => json!(text).to_string().into(),
        ("squote", [text]) => format!("'{text}'").into(),
        ("replace", [old, new, text]) if fits(text.matches(old).count(), new) => text.replace(old, new).into(),
        ("splitList", [separator, text]) => text.split(separator).collect(),
        ("toJson", [_]) => arguments[0].to_string().into(),
        ("toString", [text]) => text.as_str().into(),
        ("trim", [text]) => text.trim().into(),
        ("trimPrefix", [part, text]) => text.strip_prefix(part).unwrap_or(text).into(),
        ("trimSuffix", [part, text]) => text.strip_suffix(part).unwrap_or(text).into(),
        ("trunc", [length, text]) => {
            let length: isize = length.parse().ok()?;
            let skipped = if length < 0 { text.chars().count().saturating_sub(length.unsigned_abs()) } else { 0 };
            text.chars().skip(skipped).take(length.unsigned_abs()).collect::<String>().into()
        }
        _ => return None,
    })
}

fn text(value: &Json) -> String {
    scalar_text(value).unwrap_or_else(|| if value.is_null() { String::new() } else { value.to_string() })
}

/// sprig takes what is no number as 0.
fn number(value: &Json) -> i64 {
    text(value).parse::<f64>().map_or(0, |number| number as i64)
}

fn is_empty(value: &Json) -> bool {
    !from_json(value).is_truthy()
}

pub fn from_json(value: &Json) -> Value {
    match value {
        Json::Null => Value::Nil,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(number) => {
            number.as_i64().map_or_else(|| Value::Float(number.as_f64().unwrap_or_default()), Value::Int)
        }
        Json::String(text) => Value::String(text.as_str().into()),
        Json::Array(items) => Value::List(items.iter().map(from_json).collect()),
        Json::Object(entries) => Value::Map(std::sync::Arc::new(
            entries.iter().map(|(key, entry)| (key.as_str().into(), from_json(entry))).collect(),
        )),
    }
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::Uint(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        Value::String(text) => (**text).into(),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(entries) => entries.iter().map(|(key, entry)| (key.to_string(), to_json(entry))).collect(),
        Value::Nil | Value::Function(_) => Json::Null,
    }
}
