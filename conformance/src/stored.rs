//! Datasets that no adapter writes during a run: the golden ones, and the assembler's.

use std::path::Path;

use anyhow::{Context, Result};
use bp5_golden::Dataset;

use crate::assembler::assemble;
use crate::scenario::Case;
use crate::storage::{self, Piece};

/// A source of datasets. It makes a row that every reader reads, taken as it is, with any accident
/// already in it.
#[derive(Clone, Debug)]
pub struct Stored {
    /// The name of the row. The golden datasets of one producer on one platform share theirs, such
    /// as `golden:adios2-2.8.3/x86_64-linux`.
    pub writer: String,
    /// None for the assembler.
    golden: Option<&'static Dataset>,
}

impl Stored {
    pub(crate) fn all() -> Vec<Self> {
        let golden =
            |dataset| Self { writer: format!("golden:{}", origin(dataset)), golden: Some(dataset) };
        let assembler = Self { writer: "assembler".into(), golden: None };
        bp5_golden::all().iter().map(golden).chain([assembler]).collect()
    }

    /// The producer and platform of a golden dataset.
    pub(crate) fn origin(&self) -> Option<&'static str> {
        self.golden.map(origin)
    }

    /// A golden dataset names a case, or a scenario for all of its cases.
    pub(crate) fn supplies(&self, case: &Case) -> bool {
        let Some(dataset) = self.golden else { return case.scenario.is_assembled() };
        let names = [&case.name, &case.scenario_name];
        names.iter().any(|name| dataset.cases.contains(&name.as_str()))
    }

    /// Makes the case's dataset at `path`.
    pub(crate) fn unpack(&self, case: &Case, path: &Path) -> Result<()> {
        let whole = |file: &bp5_golden::File| Piece::whole(file.name, file.bytes.into());
        let pieces = match self.golden {
            Some(dataset) => dataset.files.iter().map(whole).collect(),
            None => assemble(case)?,
        };
        storage::save_pieces(path, &pieces)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

fn origin(dataset: &Dataset) -> &'static str {
    dataset.name.rsplit_once('/').map_or(dataset.name, |(origin, _content)| origin)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::scenario::{self, Author};

    #[test]
    fn every_dataset_has_cases_and_every_stored_case_a_dataset() {
        let (cases, all) = (scenario::written().unwrap(), Stored::all());
        for dataset in bp5_golden::all() {
            assert!(!dataset.cases.is_empty(), "{} names no case", dataset.name);
            for name in dataset.cases {
                let is_named = |case: &Case| case.name == *name || case.scenario_name == *name;
                assert!(cases.iter().any(is_named), "there is no case {name}");
            }
        }
        for case in &cases {
            let mut rows = BTreeSet::new();
            for stored in all.iter().filter(|stored| stored.supplies(case)) {
                assert!(rows.insert(&stored.writer), "two datasets share a row of {}", case.name);
            }
            let is_stored = case.scenario.runs.iter().any(|run| run.by == Author::Stored);
            assert!(!rows.is_empty() || !is_stored, "no dataset supplies {}", case.name);
        }
    }
}
