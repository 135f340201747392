//! The two ways in which a dataset that may be damaged leads to writing.

use bp5::check::Report;
use bp5::salvage::Salvage;
use bp5::store::Memory;
use bp5::{Mode, Placement, Reader, WriterOptions};

use super::{check, read_step};
use crate::accepted;

/// The copy is sound and closed, and holds the intact steps as the source does.
pub(super) fn salvage(memory: &Memory, source: &Reader, before: &Report) {
    let copy = Memory::default();
    let salvaged = Salvage::new().run_store(memory.clone(), copy.clone());
    assert!(salvaged.is_ok() || before.intact_steps() == 0, "{salvaged:?}");
    let Some(salvaged) = accepted(salvaged).filter(|salvaged| salvaged.kept_steps() > 0) else {
        assert_eq!(before.intact_steps(), 0, "salvage lost intact steps");
        return assert!(copy.files().is_empty());
    };
    assert!(assert_sound(&copy, salvaged.kept_steps()).closed);
    assert!(salvaged.kept_steps() >= before.intact_steps(), "salvage lost intact steps");

    if !source.is_flattened() {
        let copy = Reader::from_store(copy).unwrap();
        let kept = salvaged.kept.into_iter().flatten().filter(|&step| step < source.step_count());
        for (new, old) in kept.enumerate() {
            assert_eq!(read_step(&copy, new).ok(), read_step(source, old).ok());
        }
    }
}

/// An append is refused and changes nothing, or adds one step to a sound dataset.
pub(super) fn append(memory: &Memory, reader: &Reader, before: &Report) {
    let files = memory.files();
    let options = WriterOptions::new().mode(Mode::Append).array_order(reader.array_order());
    let Some(mut writer) = accepted(options.open_store(memory.clone())) else {
        return assert!(memory.files() == files, "a refused append changed the dataset");
    };
    let put = writer.put_array("appended", &Placement::whole(), &ndarray::arr1(&[1u8, 2, 3]));
    if accepted(put.and_then(|()| writer.close())).is_some() && before.is_sound() {
        assert_sound(memory, before.steps + 1);
    }
}

fn assert_sound(memory: &Memory, steps: usize) -> Report {
    let report = check(memory).expect("what was written can be checked");
    assert!(report.is_sound() && report.intact_steps() == steps, "{report:?}");
    report
}
