//! A number of pods, or a share of them, as strategies and budgets give it.

use crate::yaml::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodCount {
    Pods(i64),
    Percent(i64),
}

impl PodCount {
    /// `None` for any text that is no percentage.
    pub fn of(node: Node<'_>) -> Option<Self> {
        let Some(text) = node.as_str() else { return node.as_int().map(Self::Pods) };
        let digits = text.strip_suffix('%').filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
        digits.parse().ok().map(Self::Percent)
    }

    pub fn is_zero(self) -> bool {
        matches!(self, Self::Pods(0) | Self::Percent(0))
    }

    pub fn rounded_down(self, all: u32) -> i64 {
        match self {
            Self::Pods(pods) => pods,
            Self::Percent(percent) => percent.saturating_mul(all.into()) / 100,
        }
    }

    pub fn rounded_up(self, all: u32) -> i64 {
        match self {
            Self::Pods(pods) => pods,
            Self::Percent(percent) => percent.saturating_mul(all.into()).saturating_add(99) / 100,
        }
    }
}

impl std::fmt::Display for PodCount {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pods(pods) => write!(f, "{pods}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}
