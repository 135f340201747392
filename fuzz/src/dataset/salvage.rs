//! `bp5 salvage`

use bp5::Reader;
use bp5::salvage::Salvage;
use bp5::store::Memory;

use super::{assert_sound, check, has_only_moved_zeros, open, read_step, seeds, unpack};
use crate::{Target, accepted};

/// The copy is sound and closed, and holds the intact steps as the source does.
pub const TARGET: Target = Target { name: "salvage", run, seeds };

fn run(input: &[u8]) {
    let (_, memory) = unpack(input);
    let Some(source) = &open(&memory) else { return };
    let Some(before) = check(&memory) else { return };
    let copy = Memory::default();
    let salvaged = Salvage::new().run_store(memory.clone(), copy.clone());
    assert!(salvaged.is_ok() || before.intact_steps() == 0, "{salvaged:?}");
    let Some(salvaged) = accepted(salvaged).filter(|salvaged| salvaged.kept_steps() > 0) else {
        assert_eq!(before.intact_steps(), 0, "salvage lost intact steps");
        return assert!(copy.files().is_empty());
    };
    if !salvaged.lost.is_empty() && check(&copy).is_some_and(|it| has_only_moved_zeros(&it)) {
        return;
    }
    assert!(assert_sound(&copy, salvaged.kept_steps()).closed);
    assert!(salvaged.kept_steps() >= before.intact_steps(), "salvage lost intact steps");

    if !source.is_flattened() {
        let copy = Reader::from_store(copy).unwrap();
        let kept = salvaged.kept.into_iter().flatten().filter(|&step| step < source.step_count());
        for (new, old) in kept.enumerate() {
            // Salvage also finds layouts behind a damaged one, and mends a spoiled index record.
            let is_as_indexed = !salvaged.rebuilt.iter().any(|steps| steps.contains(&old));
            if is_as_indexed && let Ok(content) = read_step(source, old) {
                assert_eq!(read_step(&copy, new).unwrap(), content);
            }
        }
    }
}
