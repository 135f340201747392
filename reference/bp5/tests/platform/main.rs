//! What breaks on Windows, big-endian and 32-bit hosts. `cargo xtask cross` runs it on each.

mod large;
mod paths;
mod processes;

use std::path::Path;

use bp5::{Placement, Reader, Selection, Writer};
use ndarray::array;

/// Commits a step that holds `number`, in a data file and not only in the metadata.
fn commit(writer: &mut Writer, number: u32) {
    writer.put_array("v", &Placement::whole(), &array![number]).unwrap();
    writer.end_step().unwrap();
}

/// Writes and closes a dataset with a step for each number.
fn write(path: &Path, numbers: &[u32]) {
    let mut writer = Writer::create(path).unwrap();
    numbers.iter().for_each(|&number| commit(&mut writer, number));
    writer.close().unwrap();
}

/// What [`commit`] put in each step.
fn numbers(reader: &Reader) -> Vec<u32> {
    let arrays = reader.steps().map(|step| step?.variable("v")?.read::<u32>(&Selection::all()));
    arrays.flat_map(Result::unwrap).collect()
}
