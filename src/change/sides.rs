//! One thing, before a change and after it.

/// `None` on the side that lacks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sides<T> {
    pub before: Option<T>,
    pub after: Option<T>,
}

impl<T> Default for Sides<T> {
    fn default() -> Self {
        Self { before: None, after: None }
    }
}

impl<T> Sides<T> {
    pub fn map<U>(self, convert: impl Fn(T) -> U) -> Sides<U> {
        Sides { before: self.before.map(&convert), after: self.after.map(&convert) }
    }

    pub fn change(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        }
    }
}
