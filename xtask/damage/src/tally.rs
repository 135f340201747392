//! What the trials come to.

use std::collections::BTreeMap;
use std::fmt;

use crate::accident::Kind;

/// The least share of the untouched steps that must come back, of those that can be placed.
const FLOOR: f64 = 0.99;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// A tool changed what it must not, or gave up a step that another saves.
    Destroyed,
    /// Appending was called safe, and was refused or left something that does not read.
    FalseSafe,
    /// Something sound was called damaged.
    FalseAlarm,
    /// A step was called whole or was kept, although the format shows that it has changed.
    Missed,
    /// What a tool left is not sound, or ADIOS2 does not read it as it was written.
    BadResult,
}

/// Of one trial, or of many.
#[derive(Default)]
pub struct Counts {
    pub trials: usize,
    pub untouched: usize,
    pub recovered: usize,
    /// The untouched steps whose positions can be known.
    pub placeable: usize,
    pub placeable_recovered: usize,
    /// Trials in which changed cells, or changed metadata, could not be told from true ones.
    pub unseen_cells: usize,
    pub unseen_metadata: usize,
}

#[derive(Default)]
pub struct Tally {
    kinds: BTreeMap<Kind, Counts>,
    total: Counts,
    faults: BTreeMap<Fault, usize>,
}

impl Tally {
    pub fn add(&mut self, kind: Kind, counts: &Counts, faults: impl Iterator<Item = Fault>) {
        for sum in [self.kinds.entry(kind).or_default(), &mut self.total] {
            sum.trials += counts.trials;
            sum.untouched += counts.untouched;
            sum.recovered += counts.recovered;
            sum.placeable += counts.placeable;
            sum.placeable_recovered += counts.placeable_recovered;
            sum.unseen_cells += counts.unseen_cells;
            sum.unseen_metadata += counts.unseen_metadata;
        }
        faults.for_each(|fault| *self.faults.entry(fault).or_default() += 1);
    }

    pub fn passes(&self) -> bool {
        self.faults.is_empty() && self.recovery() >= FLOOR
    }

    fn recovery(&self) -> f64 {
        match self.total.placeable {
            0 => 1.0,
            placeable => self.total.placeable_recovered as f64 / placeable as f64,
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{:18}{:^20}{:^20}{:^20}",
            "", "untouched steps", "placeable", "unseen damage"
        )?;
        let titles = ["trials", "in all", "recovered", "in all", "recovered", "cells", "metadata"];
        let mut row = |title: &str, cells: [String; 7]| {
            writeln!(f, "{title:8}{}", cells.map(|cell| format!("{cell:>10}")).concat())
        };
        row("accident", titles.map(String::from))?;
        let kinds = self.kinds.iter().map(|(kind, counts)| (format!("{kind:?}"), counts));
        for (title, it) in kinds.chain([("All".into(), &self.total)]) {
            let counts = [
                it.trials,
                it.untouched,
                it.recovered,
                it.placeable,
                it.placeable_recovered,
                it.unseen_cells,
                it.unseen_metadata,
            ];
            row(&title, counts.map(|count| count.to_string()))?;
        }
        let (recovery, floor) = (100.0 * self.recovery(), 100.0 * FLOOR);
        writeln!(f, "\nRecovered {recovery:.2}% of the placeable steps; the floor is {floor}%.")?;
        match self.faults.is_empty() {
            true => write!(f, "No fault."),
            false => write!(f, "Faults: {:?}", self.faults),
        }
    }
}
