//! On any bytes, the library and the plain reader give the same values, or both refuse.
//!
//! The fuzz target `differential` uses this file too.

use std::path::Path;

use bp5::ndarray::ArrayD;
use bp5::{Attribute, Element, ElementType, Error, ErrorKind, MinMax, Reader, Result, Rule};
use bp5::{FileName, Selection, Value, VariableKind, with_element};
use bp5_plain::Statistics;

/// Larger blocks are not read, since a sound payload may stand for gigabytes.
const MOST_CELLS: u64 = 1 << 14;

/// The library weighs evidence of accidents, and so refuses some of what the plain reader takes at
/// its word. These are all the deliberate differences.
fn is_deliberate(refusal: &Error) -> bool {
    match refusal.rule() {
        // It finds a second writer's records among the first one's.
        Some(Rule::SingleWriter) => true,
        // It finds steps in md.0 that the index has lost.
        Some(Rule::StepExtent) => true,
        // It holds a block to its statistics where an append may have refilled a cut with zeros.
        Some(Rule::Statistics) => true,
        // It holds a layout to its hash where the next entry is damaged.
        Some(Rule::LayoutId) => true,
        // It knows a 32-bit release by the start of mmd.0, even if no step needs a layout.
        Some(Rule::PointerSize) => {
            (refusal.file(), refusal.offset()) == (Some(FileName::Layouts), Some(0))
        }
        // It takes a banner at the start of md.0 for that of BP4.
        _ => refusal.kind() == ErrorKind::NotBp5,
    }
}

/// One thing that a reader says of a dataset. Numbers are compared by their bits.
#[derive(Debug, PartialEq)]
pub enum Fact {
    Step,
    Attribute(String, ElementType, bool, Vec<Vec<u8>>),
    Variable(String, VariableKind, ElementType, Option<Vec<u64>>),
    Block {
        rank: usize,
        start: Option<Vec<u64>>,
        count: Vec<u64>,
        value: Option<Vec<u8>>,
    },
    Statistics(Option<[Vec<u8>; 2]>),
    /// The shape and the bytes of what was read; none for a refusal.
    Cells(Option<(Vec<usize>, Vec<u8>)>),
}

/// Returns what both say, unless the dataset is refused. `seed` picks a box of each array.
pub fn assert_agreement(path: &Path, seed: u64) -> Option<Vec<Fact>> {
    let plain = of_plain(path, seed).inspect_err(assert_is_placed);
    match (of_library(path, seed), plain) {
        (Err(refusal), _) if is_deliberate(&refusal) => None,
        (Err(_), Err(_)) => None,
        (Err(refusal), Ok(_)) => panic!("only the library refuses: {refusal}"),
        (Ok(_), Err(refusal)) => panic!("only the plain reader refuses: {refusal}"),
        (Ok(library), Ok(plain)) => {
            let same = library.iter().zip(&plain).take_while(|(a, b)| a == b).count();
            let variable = library[..same].iter().rfind(|fact| matches!(fact, Fact::Variable(..)));
            assert_eq!(library.get(same), plain.get(same), "library and plain, after {variable:?}");
            Some(library)
        }
    }
}

fn assert_is_placed(error: &Error) {
    let is_placed = error.file().is_some() && error.offset().is_some() && error.rule().is_some();
    assert!(is_placed || error.kind() != ErrorKind::Damaged, "no file, offset or rule: {error}");
}

fn of_library(path: &Path, seed: u64) -> Result<Vec<Fact>> {
    let reader = Reader::open(path)?;
    // Both give the steps before an incomplete record. The library also says that it is there.
    match reader.damage() {
        Some(cut) if cut.rule() == Some(Rule::PartialIndexRecord) && !reader.is_flattened() => {}
        Some(damage) => return Err(damage.clone()),
        None => {}
    }
    let bounds = |of: Option<MinMax>| Fact::Statistics(of.map(|of| [bits(&of.min), bits(&of.max)]));
    let mut facts = Vec::new();
    for number in 0..reader.step_count() {
        facts.push(Fact::Step);
        facts.extend(reader.attributes_at(number)?.into_iter().map(attribute));
        for (name, variable) in reader.step(number)?.variables()? {
            let variable = variable?;
            let (element_type, shape) = (variable.element_type(), variable.shape());
            facts.push(Fact::Variable(
                name.into(),
                variable.kind(),
                element_type,
                shape.map(Vec::from),
            ));
            facts.push(bounds(variable.min_max()));
            let read = |selection: Selection| {
                with_element!(read_as(element_type),
                    T => cells(variable.read::<T>(&selection)),
                    _ => Ok(Fact::Cells(None)),
                )
            };
            for block in variable.blocks() {
                let (start, count) = (block.start().map(Vec::from), block.count().to_vec());
                facts.push(Fact::Block {
                    rank: block.rank(),
                    start,
                    count,
                    value: block.value().map(bits),
                });
                facts.push(bounds(block.min_max()));
                if is_small(block.count()) {
                    facts.push(read(Selection::block(block.number()))?);
                }
            }
            let has_small_blocks = variable.blocks().all(|block| is_small(block.count()));
            if let Some((start, count)) =
                shape.filter(|_| has_small_blocks).map(|it| a_box(it, seed))
            {
                facts.push(read(Selection::all().region(&start, &count))?);
            }
        }
    }
    Ok(facts)
}

fn of_plain(path: &Path, seed: u64) -> Result<Vec<Fact>> {
    let reader = bp5_plain::Reader::open(path, bp5::operators::decode)?;
    let bounds = |of: &Statistics| match of {
        Statistics::Range(min, max) => Fact::Statistics(Some([bits(min), bits(max)])),
        _ => Fact::Statistics(None),
    };
    let read = |variable: &bp5_plain::Variable, start: &[u64], count: &[u64]| {
        with_element!(read_as(variable.element_type()),
            T => cells(reader.read::<T>(variable, start, count).inspect_err(assert_is_placed)),
            _ => Ok(Fact::Cells(None)),
        )
    };
    let mut facts = Vec::new();
    for number in 0..reader.step_count() {
        facts.push(Fact::Step);
        facts.extend(reader.attributes(number)?.into_iter().map(attribute));
        for (name, variable) in reader.variables(number)? {
            let (kind, shape) = (variable.declaration.kind, variable.shape.as_deref());
            facts.push(Fact::Variable(name, kind, variable.element_type(), variable.shape.clone()));
            facts.push(bounds(&variable.statistics()));
            for (number, block) in variable.blocks.iter().enumerate() {
                let (start, count) = (shape.map(|_| block.start.clone()), block.count.clone());
                facts.push(Fact::Block {
                    rank: block.rank,
                    start,
                    count,
                    value: block.value.as_ref().map(bits),
                });
                facts.push(bounds(&block.statistics));
                if is_small(&block.count) {
                    facts.push(read(
                        &variable.block(number)?,
                        &vec![0; block.count.len()],
                        &block.count,
                    )?);
                }
            }
            let has_small_blocks = variable.blocks.iter().all(|block| is_small(&block.count));
            if let Some((start, count)) =
                shape.filter(|_| has_small_blocks).map(|it| a_box(it, seed))
            {
                facts.push(read(&variable, &start, &count)?);
            }
        }
    }
    Ok(facts)
}

fn read_as(stored: ElementType) -> ElementType {
    if stored == ElementType::LongDouble(8) { ElementType::F64 } else { stored }
}

fn bits(value: &Value) -> Vec<u8> {
    value.as_bytes().to_vec()
}

fn attribute((name, it): (String, Attribute)) -> Fact {
    Fact::Attribute(name, it.element_type(), it.is_array(), it.values().iter().map(bits).collect())
}

fn cells<T: Element>(read: Result<ArrayD<T>>) -> Result<Fact> {
    match read {
        Err(refusal) if is_deliberate(&refusal) => Err(refusal),
        read => Ok(Fact::Cells(read.ok().map(|array| {
            (array.shape().to_vec(), array.iter().flat_map(|&cell| bits(&cell.into())).collect())
        }))),
    }
}

fn is_small(count: &[u64]) -> bool {
    count.iter().fold(1u64, |cells, &extent| cells.saturating_mul(extent.max(1))) <= MOST_CELLS
}

/// A small box inside the shape. The seed 0 gives as much as fits, from the first cell.
fn a_box(shape: &[u64], mut seed: u64) -> (Vec<u64>, Vec<u64>) {
    let mut room = MOST_CELLS;
    let along = |&extent: &u64| {
        let start = seed % extent.max(1);
        seed = seed.rotate_right(7);
        let longest = room.min(extent - start);
        let count = longest - seed % longest.max(1);
        room /= count.max(1);
        (start, count)
    };
    shape.iter().map(along).unzip()
}
