//! Where Python shows through Ansible: INI values are Python literals, and templates print
//! values as Python does.

use serde_json::Value;

use crate::yaml::{Kind, Node};

const DEEPEST_LITERAL: usize = 32;

/// What `{{ value }}` renders.
pub fn printed(value: Node<'_>) -> String {
    match value.kind() {
        Kind::Null => String::new(),
        _ => str(value),
    }
}

/// Python's `str`.
pub fn str(value: Node<'_>) -> String {
    value.as_str().map_or_else(|| repr(value), str::to_owned)
}

fn repr(value: Node<'_>) -> String {
    match value.kind() {
        Kind::Null => "None".to_owned(),
        Kind::Bool => if value.text() == "true" { "True" } else { "False" }.to_owned(),
        Kind::Int | Kind::Float => value.text().to_owned(),
        Kind::String if value.text().contains('\'') => format!("{:?}", value.text()),
        Kind::String => format!("'{}'", value.text().replace('\\', "\\\\").replace('\n', "\\n")),
        Kind::List => format!("[{}]", value.items().map(repr).collect::<Vec<_>>().join(", ")),
        Kind::Map => {
            let entries: Vec<String> =
                value.entries().map(|(key, value)| format!("{}: {}", repr(key), repr(value))).collect();
            format!("{{{}}}", entries.join(", "))
        }
    }
}

/// Python's `ast.literal_eval`, for the literals that JSON can hold.
pub fn literal(text: &str) -> Option<Value> {
    let mut reader = Reader(text);
    let mut values = vec![reader.value(0)?];
    let mut is_tuple = false;
    while reader.eat(',') {
        is_tuple = true;
        if !reader.at_end() {
            values.push(reader.value(0)?);
        }
    }
    if !reader.at_end() {
        return None;
    }
    if is_tuple { Some(values.into()) } else { values.pop() }
}

struct Reader<'a>(&'a str);

impl Reader<'_> {
    fn at_end(&self) -> bool {
        self.0.trim_start().chars().next().is_none_or(|c| c == '#')
    }

    fn eat(&mut self, c: char) -> bool {
        self.0.trim_start().strip_prefix(c).map(|rest| self.0 = rest).is_some()
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        if depth >= DEEPEST_LITERAL {
            return None;
        }
        if self.eat('[') {
            self.until(']', |reader| reader.value(depth + 1)).map(Value::Array)
        } else if self.eat('(') {
            self.until(')', |reader| reader.value(depth + 1)).map(Value::Array)
        } else if self.eat('{') {
            let entry = |reader: &mut Self| {
                let key = reader.value(depth + 1)?;
                if !reader.eat(':') {
                    return None;
                }
                Some((key.as_str().map_or_else(|| key.to_string(), str::to_owned), reader.value(depth + 1)?))
            };
            self.until('}', entry).map(|entries| entries.into_iter().collect())
        } else if let Some(quote) = ['\'', '"'].into_iter().find(|quote| self.eat(*quote)) {
            self.string(quote).map(Value::String)
        } else {
            self.word()
        }
    }

    fn until<T>(&mut self, close: char, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(',') {
                return if self.eat(close) { Some(items) } else { None };
            }
        }
        Some(items)
    }

    fn string(&mut self, quote: char) -> Option<String> {
        let (mut chars, mut text) = (self.0.chars(), String::new());
        loop {
            match chars.next()? {
                c if c == quote => break,
                '\\' => match chars.next()? {
                    'n' => text.push('\n'),
                    't' => text.push('\t'),
                    c @ ('\\' | '\'' | '"') => text.push(c),
                    c => text.extend(['\\', c]),
                },
                c => text.push(c),
            }
        }
        self.0 = chars.as_str();
        Some(text)
    }

    fn word(&mut self) -> Option<Value> {
        let text = self.0.trim_start();
        let word;
        (word, self.0) =
            text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && !"+-._".contains(c)).unwrap_or(text.len()));
        let digits = word.trim_start_matches(['+', '-']);
        match word {
            "True" => Some(true.into()),
            "False" => Some(false.into()),
            "None" => Some(Value::Null),
            _ if !digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') => None,
            _ if word.starts_with("0x") => i64::from_str_radix(&word[2..], 16).ok().map(Value::from),
            _ if word.contains(['.', 'e', 'E']) => word.parse::<f64>().ok().map(Value::from),
            // Python 3 refuses a leading zero.
            _ if digits.starts_with('0') && digits.contains(|c| c != '0') => None,
            _ => word.replace('_', "").parse::<i64>().ok().map(Value::from),
        }
    }
}
