//! How a command is told which steps, blocks, cells and names to take.

use std::ops::Range;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use wildmatch::WildMatch;

/// One of some things, counted from 0, or back from -1 for the last.
#[derive(Clone, Copy, Debug)]
pub struct Index(i128);

impl FromStr for Index {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse::<u64>()
            .map(i128::from)
            .or(text.parse::<i64>().map(i128::from))
            .map(Self)
            .context("expected a whole number")
    }
}

impl Index {
    /// The number from 0, which may be past the last of the `count` things.
    pub fn among(self, count: u64, noun: &str) -> Result<u64> {
        let number = if self.0 < 0 { self.0 + i128::from(count) } else { self.0 };
        number
            .try_into()
            .ok()
            .with_context(|| format!("there is no {noun} {} among {count}", self.0))
    }

    /// As an extent, of which -1 is all of the `rest` and -2 one less.
    pub fn of_rest(self, rest: u64) -> Result<u64> {
        let extent = if self.0 < 0 { self.0 + 1 + i128::from(rest) } else { self.0 };
        extent
            .try_into()
            .ok()
            .with_context(|| format!("a count of {} ends before the start", self.0))
    }
}

/// `N`, `FIRST-LAST` or `FIRST-`, as runs of steps are printed.
#[derive(Clone, Copy, Debug)]
pub struct Steps {
    first: Index,
    last: Option<Index>,
}

impl FromStr for Steps {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let dash = text.match_indices('-').map(|(at, _)| at).find(|&at| at > 0);
        let (first, last) = dash.map_or((text, text), |at| (&text[..at], &text[at + 1..]));
        match (first.parse(), (!last.is_empty()).then(|| last.parse()).transpose()) {
            (Ok(first), Ok(last)) => Ok(Self { first, last }),
            _ => Err("expected N, FIRST-LAST or FIRST-, where -1 is the last step"),
        }
    }
}

impl Steps {
    pub const ALL: Self = Self { first: Index(0), last: None };

    /// For a dataset that may be damaged, so that which step is its last is in doubt.
    pub fn from_the_start(text: &str) -> Result<Range<usize>, &'static str> {
        let steps = text.parse::<Self>().ok().and_then(|steps| steps.among(0).ok());
        steps.ok_or("expected N, FIRST-LAST or FIRST-")
    }

    /// The steps of a dataset that has `count`. Those named may be past its last, and a range that
    /// names no last step ends at `usize::MAX`.
    pub fn among(self, count: usize) -> Result<Range<usize>> {
        let number = |index: Index| {
            Ok::<_, anyhow::Error>(
                index.among(count as u64, "step")?.try_into().unwrap_or(usize::MAX - 1),
            )
        };
        let (first, last) = (number(self.first)?, self.last.map(number).transpose()?);
        let steps = first..last.map_or(usize::MAX, |last| last.saturating_add(1));
        ensure!(!steps.is_empty(), "the range ends before its first step, {first}");
        Ok(steps)
    }
}

/// A name in which `*` stands for any characters, slashes included, and `?` for one.
#[derive(Clone, Debug)]
pub struct Pattern(WildMatch);

impl From<&str> for Pattern {
    fn from(text: &str) -> Self {
        Self(WildMatch::new(text))
    }
}

/// The names that match one of `only`, if it has any, and none of `ignored`.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub only: &'a [Pattern],
    pub ignored: &'a [Pattern],
}

impl Names<'_> {
    pub fn contains(&self, name: &str) -> bool {
        let matches = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.0.matches(name));
        (self.only.is_empty() || matches(self.only)) && !matches(self.ignored)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_count_from_either_end() {
        let among_ten = |text: &str| text.parse::<Steps>().ok()?.among(10).ok();
        let ranges =
            [("3", 3..4), ("2-12", 2..13), ("-1", 9..10), ("1--2", 1..9), ("-3-", 7..usize::MAX)];
        ranges.into_iter().for_each(|(text, steps)| assert_eq!(among_ten(text), Some(steps)));
        for text in ["", "-", "4-3", "-11", "1:3", "1-2-3"] {
            assert_eq!(among_ten(text), None, "{text}");
        }
    }
}
