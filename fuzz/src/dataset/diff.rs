//! `bp5 diff`, between a dataset and a copy in which the choices change one byte.

use arbitrary::{Result, Unstructured};
use bp5::store::Memory;
use bp5::{ElementType, Reader, Selection};
use bp5_cli::differences;

use super::{open, seeds, unpack, variables};
use crate::Target;

/// Nothing differs from itself, the order of the two does not matter, and no changed cell hides.
pub const TARGET: Target = Target { name: "diff", run, seeds };

const MOST_CELLS: u64 = 1 << 12;

fn run(input: &[u8]) {
    let (mut choices, memory) = unpack(input);
    let Ok(copy) = changed(&memory, &mut choices) else { return };
    let Some(mut readers) = open(&memory).and_then(|a| Some([a, open(&copy)?])) else { return };
    let Some(found) = differences(&readers) else { return };
    assert!(found.iter().all(|line| !line.contains(char::is_control)), "{found:?}");
    if found.is_empty() {
        assert!(bytes_of_integers(&readers[0]) == bytes_of_integers(&readers[1]));
    } else {
        assert!(copy.files() != memory.files(), "a dataset differs from itself: {found:?}");
        readers.reverse();
        assert_ne!(differences(&readers), Some(Vec::new()), "only one way: {found:?}");
    }
}

fn changed(memory: &Memory, choices: &mut Unstructured<'_>) -> Result<Memory> {
    let mut files = Vec::from_iter(memory.files());
    let file = choices.choose_index(files.len())?;
    let at = choices.choose_index(files[file].1.len())?;
    files[file].1[at] ^= choices.arbitrary::<u8>()?;
    Ok(files.into_iter().collect())
}

/// Of the small global arrays. Floats are left out, since equal ones may have other bytes.
fn bytes_of_integers(reader: &Reader) -> Vec<Option<Vec<u8>>> {
    use ElementType::{I16, I32, I64, U8, U16, U32, U64};
    let is_small =
        |shape: &[u64]| shape.iter().fold(1, |all: u64, &n| all.saturating_mul(n)) <= MOST_CELLS;
    let arrays = variables(reader).into_iter().filter(|variable| {
        matches!(variable.element_type(), U8 | U16 | U32 | U64 | I16 | I32 | I64)
            && variable.shape().is_some_and(is_small)
    });
    let read = arrays.map(|array| array.read_bytes(&Selection::all()).ok());
    read.map(|bytes| bytes.map(|bytes| bytes.into_iter().collect())).collect()
}
