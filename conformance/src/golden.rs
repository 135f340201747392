//! The golden datasets, as writers that only ever wrote once.

use bp5_golden::Dataset;

use crate::runner::Stored;

/// Each golden dataset, once for each case that describes it.
pub(crate) fn stored() -> Vec<Stored> {
    let for_each_case = |dataset: &'static Dataset| {
        dataset.cases.iter().map(|&case| Stored {
            writer: row(dataset),
            case: case.to_owned(),
            files: dataset.files.iter().map(|file| (file.name.into(), file.bytes.into())).collect(),
        })
    };
    bp5_golden::all().iter().flat_map(for_each_case).collect()
}

/// The datasets of one release on one platform share a row, such as `golden:adios2-2.8.3/x86_64-linux`.
fn row(dataset: &Dataset) -> String {
    let (origin, _content) = dataset.name.rsplit_once('/').unwrap_or((dataset.name, ""));
    format!("golden:{origin}")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::scenario::{self, Author};

    #[test]
    fn every_dataset_has_cases_and_every_stored_case_a_dataset() {
        let cases = scenario::written().unwrap();
        let mut seen = BTreeSet::new();
        assert!(bp5_golden::all().iter().all(|dataset| !dataset.cases.is_empty()));
        for Stored { writer, case, .. } in stored() {
            assert!(cases.iter().any(|other| other.name == case), "there is no case {case}");
            assert!(seen.insert((case, writer)), "two datasets share a row and a case");
        }
        for case in cases {
            let is_stored = case.scenario.runs.iter().any(|run| run.by == Author::Stored);
            let is_supplied = seen.iter().any(|(name, _)| *name == case.name);
            assert!(is_supplied || !is_stored, "no dataset supplies {}", case.name);
        }
    }
}
