//! Arbitrary questions to a dataset that may be damaged. Most are valid, and some are not.

use arbitrary::{Result, Unstructured};
use bp5::{Complex, LongDoubleFormat, Reader, Selection, Variable, VariableKind};
use ndarray::ArrayD;

use super::{open, seeds, unpack, variables};
use crate::{Target, accepted};

/// Any query gets an answer or an error, and a box agrees with the blocks in it.
pub const TARGET: Target = Target { name: "query", run, seeds };

const QUERIES: usize = 4;

/// A shape need not be backed by data, so the reader would rightly fill a great deal of memory.
const MOST_CELLS: u64 = 1 << 12;

fn run(input: &[u8]) {
    let (choices, memory) = &mut unpack(input);
    let Some(reader) = &open(memory) else { return };
    let variables = &variables(reader);
    accepted(reader.variables());
    for attribute in accepted(reader.attributes()).unwrap_or_default().values() {
        assert!(!attribute.to_string().contains(char::is_control));
    }
    for _ in 0..QUERIES {
        // Running out of choices only ends the questions.
        let _ = choices.choose(variables).and_then(|variable| query(reader, variable, choices));
    }
}

fn query(reader: &Reader, variable: &Variable, choices: &mut Unstructured<'_>) -> Result<()> {
    variable.min_max();
    let is_by_block = variable.shape().is_none() || choices.ratio(1, 4)?;
    let (whole, bounds) = match is_by_block {
        true => {
            let number = choices.int_in_range(0..=variable.block_count())?;
            (Selection::block(number), accepted(variable.block(number)).map(|block| block.count()))
        }
        false => (Selection::all(), variable.shape()),
    };
    let (start, count) = region(bounds.unwrap_or_default(), choices)?;
    let mut selection = whole.region(&start, &count);
    let is_small = super::byte_length(variable, &count) <= 16 * MOST_CELLS;
    if is_small
        && let Some(bytes) = accepted(variable.read_bytes(&selection))
        && !is_by_block
    {
        assert_later_block_wins(variable, &start, &count, &bytes);
    }

    let fields = accepted(variable.fields()).unwrap_or_default();
    if let Ok(field) = choices.choose(&fields) {
        selection = selection.field(&field.name);
    }
    let format = choices.choose(&[LongDoubleFormat::X87, LongDoubleFormat::Binary128])?;
    let selection = selection.converted().long_double(*format);
    if is_small {
        accepted(variable.read::<Complex<f64>>(&selection));
        accepted(variable.read::<i16>(&selection));
        let first = choices.int_in_range(0..=2)?;
        let steps = first..first + choices.int_in_range(0..=3)?;
        accepted(reader.read_steps::<f32>(variable.name(), steps, &selection));
    }
    Ok(())
}

/// A small box, nearly always inside `bounds`.
fn region(bounds: &[u64], choices: &mut Unstructured<'_>) -> Result<(Vec<u64>, Vec<u64>)> {
    let (mut start, mut count, mut room) = (Vec::new(), Vec::new(), MOST_CELLS);
    for &extent in bounds {
        let extent = if choices.ratio(31, 32)? { extent } else { u64::MAX };
        let from = choices.int_in_range(0..=extent)?;
        let cells = choices.int_in_range(0..=room.min(extent - from))?;
        room /= cells.max(1);
        start.push(from);
        count.push(cells);
    }
    Ok((start, count))
}

/// The box's last cell is that of the last block which holds it, or else zero.
fn assert_later_block_wins(variable: &Variable, start: &[u64], count: &[u64], bytes: &ArrayD<u8>) {
    if bytes.is_empty() || variable.kind() == VariableKind::GlobalValue {
        return;
    }
    let size = variable.element_type().size();
    let holder = variable.blocks().filter_map(|block| {
        let cell = start.iter().zip(count).map(|(start, count)| start + count - 1);
        let axes = cell.zip(block.start()?).zip(block.count());
        let inside =
            axes.map(|((at, from), extent)| at.checked_sub(*from).filter(|at| at < extent));
        Some(
            Selection::block(block.number())
                .region(&inside.collect::<Option<Vec<_>>>()?, &vec![1; start.len()]),
        )
    });
    let expected = match holder.last() {
        Some(cell) => variable.read_bytes(&cell).expect("the box read").into_iter().collect(),
        None => vec![0; size],
    };
    assert_eq!(bytes.as_slice().unwrap()[bytes.len() - size..], expected);
}
