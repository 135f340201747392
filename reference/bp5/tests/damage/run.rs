//! A simulation whose every step can be verified on its own: all its values follow from its label.

use bp5::repair::Repair;
use bp5::salvage::{self, Salvage};
use bp5::store::{Memory, Store};
use bp5::{Attribute, Placement, Reader, Result, Selection, Step, Writer, WriterOptions};

#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub ranks: usize,
    pub data_files: usize,
    /// The cells that each rank writes of each array.
    pub cells: usize,
    /// Whether even steps flush in the middle.
    pub flushes: bool,
    /// Whether each step sets the attributes `latest` and `step LABEL`.
    pub attributes: bool,
}

impl Run {
    pub const SIMPLE: Self =
        Self { ranks: 1, data_files: 1, cells: 4, flushes: false, attributes: false };
    pub const RICH: Self =
        Self { ranks: 3, data_files: 2, cells: 2, flushes: true, attributes: true };

    pub fn options(&self) -> WriterOptions {
        WriterOptions::new().ranks(self.ranks).data_files(self.data_files)
    }

    pub fn commit(&self, writer: &mut Writer, label: u32) -> Result<()> {
        let shape = [(self.ranks * self.cells) as u64];
        for rank in 0..self.ranks {
            let (start, cells) = ([(rank * self.cells) as u64], self.cells_of(label, rank));
            writer.rank(rank)?.put_array("v", &Placement::global(&shape, &start), &cells)?;
        }
        if self.flushes && label.is_multiple_of(2) {
            writer.flush()?;
        }
        for rank in (0..self.ranks).filter(|_| self.flushes) {
            let negated: Vec<_> = self.cells_of(label, rank).iter().map(|cell| -cell).collect();
            writer.rank(rank)?.put_array("w", &Placement::joined(0), &negated)?;
        }
        writer.put_value("label", label)?;
        if self.attributes {
            writer.put_attribute("latest", label)?;
            writer.put_attribute(&format!("step {label}"), Attribute::from(&["a", "b"][..]))?;
        }
        writer.end_step()
    }

    /// A closed dataset whose steps are labelled from 0.
    pub fn dataset(&self, steps: u32) -> Memory {
        let dataset = Memory::default();
        let mut writer = self.options().open_store(dataset.clone()).unwrap();
        (0..steps).for_each(|label| self.commit(&mut writer, label).unwrap());
        writer.close().unwrap();
        dataset
    }

    fn cells_of(&self, label: u32, rank: usize) -> Vec<f64> {
        (rank * self.cells..).take(self.cells).map(|at| cell(label, at)).collect()
    }
}

fn cell(label: u32, at: usize) -> f64 {
    f64::from(label) * 1e6 + at as f64 + 0.1
}

/// A step's label if all of it reads. Panics if it reads with a wrong value.
#[track_caller]
pub fn verified(step: Result<Step>) -> Result<u32> {
    let step = step?;
    let label = step.variable("label")?.value().and_then(|value| value.get()).unwrap();
    for (name, variable) in step.variables()?.filter(|&(name, _)| name != "label") {
        let cells = variable?.read::<f64>(&Selection::all())?;
        let sign = if name == "w" { -1.0 } else { 1.0 };
        let expected: Vec<_> = (0..cells.len()).map(|at| sign * cell(label, at)).collect();
        assert_eq!(cells.as_slice().unwrap(), expected, "{name} in step {}", step.number());
    }
    step.variable("v").map(|_| label)
}

/// The labels of the steps that read. Panics if any reads with a wrong value.
#[track_caller]
pub fn readable(dataset: &(impl Store + Clone + 'static)) -> Vec<u32> {
    let Ok(reader) = Reader::from_store(dataset.clone()) else { return Vec::new() };
    reader.steps().filter_map(|step| verified(step).ok()).collect()
}

/// Salvages a dataset, and requires the copy to be closed and sound, or not there at all.
#[track_caller]
pub fn salvaged(dataset: &Memory) -> Result<(Memory, salvage::Report)> {
    let copy = Memory::default();
    let report = Salvage::new().run_store(dataset.clone(), copy.clone());
    match &report {
        Ok(report) if report.kept_steps() > 0 => {
            let found = bp5::check::Check::new().data(true).run_store(copy.clone()).unwrap();
            assert!(found.is_sound() && found.closed, "{}", crate::findings(&found));
            assert_eq!(found.steps, report.kept_steps());
        }
        _ => assert!(copy.files().is_empty()),
    }
    Ok((copy, report?))
}

/// A repaired copy of a dataset; none if it cannot be mended. Requires that its data is unchanged,
/// that nothing is wrong with it, and that undoing the repair restores every byte.
#[track_caller]
pub fn repaired(dataset: &Memory, repair: Repair<'_>) -> Option<Memory> {
    let (before, copy) = (dataset.files(), dataset.files().into_iter().collect::<Memory>());
    let (report, undo) = repair.run_store(copy.clone()).unwrap();
    let after = copy.files();
    assert!(
        before
            .iter()
            .all(|(file, bytes)| crate::METADATA_FILES.contains(file) || after[file] == *bytes)
    );
    undo().unwrap();
    assert!(copy.files() == before && (report.obstacle.is_none() || after == before));

    let mended: Memory = report.obstacle.is_none().then(|| after.into_iter().collect())?;
    assert_eq!(crate::findings(&crate::check(&mended)), "");
    Some(mended)
}
