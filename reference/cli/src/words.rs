//! Phrases that several commands share.

use std::collections::HashMap;
use std::fmt::Display;
use std::hash::Hash;
use std::mem::{Discriminant, discriminant};
use std::ops::Range;

use bp5::{ElementType, Error, FileName, Rule};

pub const ASK_CHECK: &str =
    "`bp5 check` tells which steps are whole, and whether `bp5 repair` or `bp5 salvage` saves more";

/// A count with its noun, such as `1 step` or `2 steps`.
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// Such as `0-2, 5`.
pub fn runs(runs: &[Range<usize>]) -> String {
    const SHOWN: usize = 8;
    let spell = |run: &Range<usize>| match run.len() {
        1 => run.start.to_string(),
        _ => format!("{}-{}", run.start, run.end - 1),
    };
    let mut spelled: Vec<_> = runs.iter().take(SHOWN).map(spell).collect();
    if let Some([skipped @ .., last]) = runs.get(SHOWN..) {
        spelled.extend((!skipped.is_empty()).then(|| "...".to_owned()));
        spelled.push(spell(last));
    }
    spelled.join(", ")
}

/// Such as `steps 0-2, 5` or `step 3`.
pub fn steps(of: &[Range<usize>]) -> String {
    numbered("step", of)
}

pub fn numbered(noun: &str, of: &[Range<usize>]) -> String {
    match of {
        [] => format!("no {noun}"),
        [run] if run.len() == 1 => format!("{noun} {}", run.start),
        _ => format!("{noun}s {}", runs(of)),
    }
}

/// Adds a step that is no earlier than those already there.
pub fn add_step(runs: &mut Vec<Range<usize>>, step: usize) {
    match runs.last_mut() {
        Some(run) if run.end >= step => run.end = run.end.max(step + 1),
        _ => runs.push(step..step + 1),
    }
}

pub fn shape(extents: &[u64]) -> String {
    match extents {
        [] => "scalar".into(),
        _ => extents.iter().map(u64::to_string).collect::<Vec<_>>().join(" x "),
    }
}

pub fn element_type(of: ElementType) -> String {
    match of {
        ElementType::LongDouble(size) | ElementType::Struct(size) => format!("{of} ({size} bytes)"),
        _ => of.to_string(),
    }
}

/// Problems are alike if they break one rule in one file. All data files count as one.
pub fn likeness(problem: &Error) -> (Option<Rule>, Option<Discriminant<FileName>>) {
    (problem.rule(), problem.file().as_ref().map(discriminant))
}

/// Lines in groups. The first few of each group are kept, and the rest only counted.
pub struct Folded<K> {
    numbers: HashMap<K, usize>,
    groups: Vec<Group>,
}

#[derive(Default)]
struct Group {
    lines: Vec<String>,
    more: usize,
    steps: Vec<Range<usize>>,
}

impl<K: Hash + Eq> Folded<K> {
    const SHOWN: usize = 3;

    pub fn new() -> Self {
        Self { numbers: HashMap::new(), groups: Vec::new() }
    }

    pub fn add(&mut self, key: K, step: Option<usize>, line: impl Display) {
        let number = *self.numbers.entry(key).or_insert(self.groups.len());
        self.groups.resize_with(self.numbers.len(), Group::default);
        let group = &mut self.groups[number];
        if group.lines.len() < Self::SHOWN {
            return group.lines.push(line.to_string());
        }
        group.more += 1;
        step.into_iter().for_each(|step| add_step(&mut group.steps, step));
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    pub fn lines(self) -> impl Iterator<Item = String> {
        self.groups.into_iter().flat_map(|Group { lines, more, steps: of }| {
            let place = if of.is_empty() { String::new() } else { format!(", in {}", steps(&of)) };
            lines
                .into_iter()
                .chain((more > 0).then(|| format!("  and {more} more like this{place}")))
        })
    }
}
