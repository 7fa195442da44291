//! What an unquoted scalar means: YAML 1.1, in go-yaml's and in PyYAML's reading.

use std::borrow::Cow;

use super::{Dialect, Kind};

/// The type of `text`, and its value as JSON prints it.
pub fn resolve(text: &str, dialect: Dialect) -> (Kind, Cow<'_, str>) {
    let (kind, value) = match text {
        "" | "~" | "null" | "Null" | "NULL" => (Kind::Null, ""),
        "y" | "Y" | "n" | "N" if dialect == Dialect::Ansible => (Kind::String, text),
        "true" => (Kind::Bool, text),
        "false" => (Kind::Bool, text),
        "y" | "Y" | "yes" | "Yes" | "YES" | "True" | "TRUE" | "on" | "On" | "ON" => (Kind::Bool, "true"),
        "n" | "N" | "no" | "No" | "NO" | "False" | "FALSE" | "off" | "Off" | "OFF" => (Kind::Bool, "false"),
        _ if !matches!(text.as_bytes()[0], b'0'..=b'9' | b'+' | b'-' | b'.') => (Kind::String, text),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => (Kind::Float, ".inf"),
        "-.inf" | "-.Inf" | "-.INF" => (Kind::Float, "-.inf"),
        ".nan" | ".NaN" | ".NAN" => (Kind::Float, ".nan"),
        _ => {
            let number = if dialect == Dialect::Ansible { python_number(text) } else { go_number(text) };
            return number.map_or((Kind::String, text.into()), |(kind, value)| (kind, value.into()));
        }
    };
    (kind, value.into())
}

pub fn is_non_finite(value: &str) -> bool {
    matches!(value, ".inf" | "-.inf" | ".nan")
}

fn split_sign(text: &str) -> (i128, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn digits(text: &str, radix: u32) -> Option<i128> {
    if text.starts_with(['+', '-']) { None } else { i128::from_str_radix(text, radix).ok() }
}

fn finite_float(text: &str) -> Option<f64> {
    let is_numeric = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    text.parse().ok().filter(|value: &f64| is_numeric && value.is_finite())
}

/// Mirrors `resolve` in go-yaml v2.
fn go_number(text: &str) -> Option<(Kind, String)> {
    if text.starts_with('.') {
        let between_digits = |(at, _)| {
            [at - 1, at + 1].iter().all(|side: &usize| text.as_bytes().get(*side).is_some_and(u8::is_ascii_digit))
        };
        if !text.match_indices('_').all(between_digits) {
            return None;
        }
    }
    let plain = text.replace('_', "");
    let (sign, unsigned) = split_sign(&plain);
    let magnitude = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => digits(&unsigned[2..], 16),
        [b'0', b'o' | b'O', ..] => digits(&unsigned[2..], 8),
        [b'0', b'b' | b'B', ..] => digits(&unsigned[2..], 2),
        [b'0', ..] => digits(unsigned, 8),
        _ => digits(unsigned, 10),
    };
    let fits = |value: &i128| i64::try_from(*value).is_ok() || (plain == unsigned && u64::try_from(*value).is_ok());
    match magnitude.map(|magnitude| sign * magnitude).filter(fits) {
        Some(value) => Some((Kind::Int, value.to_string())),
        None => finite_float(&plain).map(|value| (Kind::Float, json_float(value))),
    }
}

/// Go's `encoding/json` switches to an exponent outside this range.
fn json_float(value: f64) -> String {
    if value == 0.0 || (1e-6..1e21).contains(&value.abs()) { format!("{value}") } else { format!("{value:e}") }
}

/// A float as a map key: Go's `%g` at single precision.
pub fn float_key(value: &str) -> String {
    let Ok(value) = value.parse::<f32>() else { return value.to_owned() };
    let scientific = format!("{value:e}");
    match scientific.split_once('e').and_then(|(mantissa, exponent)| Some((mantissa, exponent.parse::<i32>().ok()?))) {
        Some((mantissa, exponent)) if !(-4..6).contains(&exponent) => format!("{mantissa}e{exponent:+03}"),
        _ => format!("{value}"),
    }
}

/// Mirrors PyYAML's resolver: base 60 counts, and a float needs a dot and a signed exponent.
fn python_number(text: &str) -> Option<(Kind, String)> {
    let plain = text.replace('_', "");
    let (sign, unsigned) = split_sign(&plain);
    if split_sign(text).1.starts_with('_') {
        return None;
    }
    if unsigned.contains('.') {
        let exponent_is_signed =
            unsigned.split_once(['e', 'E']).is_none_or(|(_, exponent)| exponent.starts_with(['+', '-']));
        if !exponent_is_signed || (plain != unsigned && unsigned.starts_with('.')) {
            return None;
        }
        let value = finite_float(&plain)?;
        return Some((Kind::Float, format!("{value:?}")));
    }
    let magnitude = match unsigned.as_bytes() {
        [b'0', b'x', ..] => digits(&unsigned[2..], 16),
        [b'0', b'b', ..] => digits(&unsigned[2..], 2),
        [b'0', ..] => digits(unsigned, 8),
        _ => {
            let mut places = unsigned.split(':');
            let first = digits(places.next()?, 10)?;
            places.try_fold(first, |total, place| {
                total.checked_mul(60)?.checked_add(digits(place, 10).filter(|value| *value < 60 && place.len() <= 2)?)
            })
        }
    };
    Some((Kind::Int, (sign * magnitude?).to_string()))
}
