//! The library as a program uses it. Expected values are written out, or come from plain ndarray.

mod append;
#[cfg(feature = "operators")]
mod applications;
mod arrays;
mod attributes;
mod buffers;
mod bytes;
mod costs;
mod distributed;
mod extra_datasets;
mod lagging;
mod live;
mod offsets;
#[cfg(feature = "operators")]
mod operators;
mod other_writers;
mod run_again;
mod specification;
mod spy;
mod statistics;
mod values;

use bp5::store::Memory;
use bp5::{Element, Reader, Result, Selection, Variable, Writer, WriterOptions};

/// A closed dataset in memory, on which `write` has worked.
fn written(options: WriterOptions, write: impl FnOnce(&mut Writer) -> Result<()>) -> Memory {
    let memory = Memory::default();
    write_to(&memory, options, write).unwrap();
    memory
}

fn write_to(
    memory: &Memory,
    options: WriterOptions,
    write: impl FnOnce(&mut Writer) -> Result<()>,
) -> Result<()> {
    let mut writer = options.open_store(memory.clone())?;
    write(&mut writer)?;
    writer.close()
}

/// Opens a dataset, which must pass the fullest check.
fn open(memory: &Memory) -> Reader {
    let report = bp5::check::Check::new().data(true).run_store(memory.clone()).unwrap();
    assert!(report.is_sound(), "{:#?}", report.findings);
    Reader::from_store(memory.clone()).unwrap()
}

fn round_trip(write: impl FnOnce(&mut Writer) -> Result<()>) -> Reader {
    open(&written(WriterOptions::new(), write))
}

fn scratch_writer() -> Writer {
    WriterOptions::new().open_store(Memory::default()).unwrap()
}

fn variable(reader: &Reader, step: usize, name: &str) -> Variable {
    reader.step(step).unwrap().variable(name).unwrap()
}

/// All of a variable in one step, flattened in row-major order.
fn elements<T: Element>(reader: &Reader, step: usize, name: &str) -> Vec<T> {
    variable(reader, step, name).read(&Selection::all()).unwrap().into_iter().collect()
}

/// Each attribute as `name = value`.
fn listed(attributes: Result<std::collections::BTreeMap<String, bp5::Attribute>>) -> Vec<String> {
    attributes.unwrap().iter().map(|(name, value)| format!("{name} = {value}")).collect()
}

fn range_of(variable: &Variable) -> Option<String> {
    variable.min_max().map(|found| format!("{} to {}", found.min, found.max))
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() }
}
