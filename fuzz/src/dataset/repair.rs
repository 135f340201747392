//! `bp5 repair`

use bp5::check::Check;
use bp5::repair::Repair;
use bp5::{FileName, Reader};

use super::{read_step, seeds, unpack};
use crate::{Target, accepted};

/// A repair changes no data file. It is refused and changes nothing, or leaves a sound dataset in
/// which each step that it keeps reads as before. Undoing it restores every byte.
pub const TARGET: Target = Target { name: "repair", run, seeds };

fn run(input: &[u8]) {
    let (mut choices, memory) = unpack(input);
    let before = memory.files();
    let repair = Repair::new().drop_lost(choices.arbitrary().unwrap_or(false));
    let (report, undo) = match accepted(repair.run_store(memory.clone())) {
        Some((report, undo)) if !report.changes.is_empty() => (report, undo),
        _ => return assert!(memory.files() == before, "an unreported change"),
    };

    let after = memory.files();
    let is_data = |(file, _): &(&FileName, _)| matches!(file, FileName::Data(_));
    assert!(after.iter().filter(is_data).eq(before.iter().filter(is_data)), "data has changed");
    let found = Check::new().run_store(memory.clone()).expect("what was written can be checked");
    assert!(found.is_sound() && found.closed, "{found:?}");
    assert_eq!(Some(found.steps), report.steps.kept.last().map(|run| run.end));

    let source = super::open(&before.clone().into_iter().collect());
    if let Some(source) = source.filter(|it| !it.is_flattened() && report.steps.rebuilt.is_empty())
    {
        let repaired = Reader::from_store(memory.clone()).unwrap();
        for step in report.steps.kept.into_iter().flatten() {
            if let Ok(content) = read_step(&source, step) {
                assert_eq!(read_step(&repaired, step).ok(), Some(content));
            }
        }
    }

    undo().unwrap();
    assert!(memory.files() == before, "undoing it left a difference");
}
