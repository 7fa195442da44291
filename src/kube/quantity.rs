//! Resource quantities, parsed exactly. Mirrors `ParseQuantity` in apimachinery 0.34.

use std::iter::Sum;
use std::ops::{Add, Sub};

use crate::yaml::{Kind, Node};

const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// In thousandths, rounded away from zero as the API server does before it validates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(i128);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QuantityError;

impl Quantity {
    pub const ZERO: Self = Self(0);

    pub const fn from_millis(millis: i128) -> Self {
        Self(millis)
    }

    pub const fn from_units(units: i64) -> Self {
        Self(units as i128 * 1000)
    }

    pub fn millis(self) -> i128 {
        self.0
    }

    /// Rounded up, as the scheduler counts everything but cpu.
    pub fn units(self) -> i128 {
        self.0.saturating_add(999).div_euclid(1000)
    }

    pub fn is_whole(self) -> bool {
        self.0 % 1000 == 0
    }

    pub fn times(self, factor: i64) -> Self {
        Self(self.0.saturating_mul(factor.into()))
    }

    /// The number and the suffix of a quantity, either of which may be empty.
    pub fn split(text: &str) -> (&str, &str) {
        // The server trims the JSON text, in which a tab or line break is an escape, not a space.
        let text = text.trim_matches(|c: char| c.is_whitespace() && c >= ' ' && !matches!(c, '\u{2028}' | '\u{2029}'));
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let after_whole = unsigned.trim_start_matches(|c: char| c.is_ascii_digit());
        let suffix =
            after_whole.strip_prefix('.').unwrap_or(after_whole).trim_start_matches(|c: char| c.is_ascii_digit());
        text.split_at(text.len() - suffix.len())
    }

    pub fn parse(text: &str) -> Result<Self, QuantityError> {
        let (number, suffix) = Self::split(text);
        let (kibi_power, exponent) = scale_of(suffix).ok_or(QuantityError)?;
        let mut digits: Vec<u8> = number.bytes().filter(u8::is_ascii_digit).map(|digit| digit - b'0').collect();
        // A bare suffix means zero, except where Go leaves its fast path and wants a number.
        // The fast path ends above `Ti` (1024 to the fourth) and below `n` (ten to the minus
        // ninth).
        if digits.is_empty() && (number.len() + suffix.len() == 0 || kibi_power > 4 || exponent < -9) {
            return Err(QuantityError);
        }
        digits.reverse();
        for _ in 0..kibi_power {
            multiply(&mut digits, 1024);
        }
        let decimals = number.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i64);
        let mut millis = scaled(&digits, i64::from(exponent) + 3 - decimals);
        if kibi_power > 0 {
            millis = millis.min(Self::from_units(i64::MAX).0);
        }
        Ok(Self(if number.starts_with('-') { -millis } else { millis }))
    }

    pub fn of(node: Node<'_>) -> Result<Self, QuantityError> {
        match node.kind() {
            Kind::String | Kind::Int | Kind::Float => Self::parse(node.text()),
            _ => Err(QuantityError),
        }
    }

    /// The exact value, in the largest unit that divides it.
    pub fn exact(self) -> String {
        if !self.is_whole() {
            return format!("{}m", self.0);
        }
        let units = self.0 / 1000;
        let largest = |base: i128, suffixes: &[&str]| {
            let sizes = suffixes.iter().zip(1..).map(|(suffix, power)| (base.pow(power), suffix));
            sizes
                .filter(|(size, _)| units != 0 && units % size == 0)
                .last()
                .map(|(size, suffix)| format!("{}{suffix}", units / size))
        };
        // Kubernetes reads no more than this with a binary suffix.
        let binary = if units.abs() <= i64::MAX.into() { largest(1024, &BINARY_SUFFIXES) } else { None };
        let spellings = [binary, largest(1000, &DECIMAL_SUFFIXES[4..])];
        spellings.into_iter().flatten().min_by_key(String::len).unwrap_or_else(|| units.to_string())
    }

    /// For reading at a glance: cpu in millicores, memory to the nearest Mi.
    pub fn rounded(self, resource: &str) -> String {
        const MEBI: i128 = 1 << 20;
        match resource {
            "cpu" if self.0 != 0 => format!("{}m", self.0),
            "memory" if self.units() >= MEBI => format!("{}Mi", (self.units() + MEBI / 2) / MEBI),
            _ => self.exact(),
        }
    }
}

/// The power of 1024 and the power of ten that a suffix stands for.
fn scale_of(suffix: &str) -> Option<(usize, i32)> {
    if let Some(position) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((0, position as i32 * 3 - 9));
    }
    if let Some(position) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((position + 1, 0));
    }
    // Go, too, reads 64 bits and keeps 32.
    Some((0, suffix.strip_prefix(['e', 'E'])?.parse::<i64>().ok()? as i32))
}

/// Multiplies a decimal number that is stored least significant digit first.
fn multiply(digits: &mut Vec<u8>, factor: u32) {
    let mut carry = 0;
    for digit in digits.iter_mut() {
        carry += u32::from(*digit) * factor;
        (*digit, carry) = ((carry % 10) as u8, carry / 10);
    }
    while carry > 0 {
        digits.push((carry % 10) as u8);
        carry /= 10;
    }
}

/// The digits times ten to the `exponent`, rounded up and saturating.
fn scaled(digits: &[u8], exponent: i64) -> i128 {
    let (dropped, kept) = digits.split_at((-exponent).clamp(0, digits.len() as i64) as usize);
    let whole = kept.iter().rev().fold(0i128, |total, digit| total.saturating_mul(10).saturating_add((*digit).into()));
    let rounding = dropped.iter().any(|digit| *digit != 0);
    whole.saturating_mul(10i128.saturating_pow(exponent.clamp(0, 39) as u32)).saturating_add(rounding.into())
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(quantities: I) -> Self {
        quantities.fold(Self::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_what_the_api_server_reads() {
        let cases = [
            ("100m", 100),
            (".5", 500),
            ("5.", 5000),
            ("+1", 1000),
            (" 1k ", 1_000_000),
            ("900u", 1),
            ("1e-99", 1),
            ("0.1Gi", 107_374_182_400),
            ("010", 10_000),
            ("Mi", 0),
            (".", 0),
            ("e3", 0),
            ("-0.0001", -1),
            ("100Ei", i128::from(i64::MAX) * 1000),
            ("9007199254740993", 9_007_199_254_740_993_000),
        ];
        for (text, millis) in cases {
            assert_eq!(Quantity::parse(text), Ok(Quantity(millis)), "{text}");
        }
        for text in
            ["", " ", "70MB", "1K", "1e", "1e3Mi", "1e1.5", "70 Mi", "1\t", "Ei", "e-10", "0x10", "1.2.3", "1,5"]
        {
            assert_eq!(Quantity::parse(text), Err(QuantityError), "{text}");
        }
    }

    #[test]
    fn an_amount_beyond_64_bits_gets_no_binary_suffix() {
        assert_eq!(Quantity::parse("18446744073709551616").unwrap().exact(), "18446744073709551616");
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn exact_text_reads_back(millis: i64, shift in 0..40u32, whole: bool) {
            let quantity = Quantity((i128::from(millis >> 40) << shift) * if whole { 1000 } else { 1 });
            prop_assert_eq!(Quantity::parse(&quantity.exact()), Ok(quantity));
        }

        #[test]
        fn fractions_round_up_exactly(whole in 0..10_000i128, fraction in 0..1_000_000i128, power in 0..4usize) {
            let text = format!("{whole}.{fraction:06}{}", ["", "Ki", "Mi", "Gi"][power]);
            let micros = (whole * 1_000_000 + fraction) << (10 * power);
            prop_assert_eq!(Quantity::parse(&text), Ok(Quantity((micros + 999) / 1000)));
        }

        #[test]
        fn only_a_minus_sign_gives_a_negative(text in "[-+]?[0-9.]{0,50}([eE][-+]?[0-9]{1,9}|[a-zA-Z]{0,2})") {
            prop_assert!(Quantity::parse(&text).map_or(true, |quantity| quantity >= Quantity::ZERO || text.starts_with('-')));
        }
    }
}
