//! How the reference's time and memory grow when a dataset has ten times as much of one thing.

use std::mem;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::dataset::{Dataset, GROWTH};
use crate::job::{Job, Side};
use crate::measure::{MIB, Measurement, measure_command, metadata_bytes, remove, time};
use crate::workload::Action;

const OPERATIONS: [&str; 5] = ["write", "read", "check --data", "salvage", "diff"];
const MOST_GROWTH: f64 = 12.0;
/// The kernel tells user from system time by sampling, so short times are rough.
const LEAST_USER_SECONDS: f64 = 0.1;
/// The memory allowed beyond the caller's buffers and the metadata.
const WORKING_MEMORY: f64 = 64.0 * MIB;

/// Prints the table, and returns the bounds that were exceeded.
pub fn run(bp5: &Path, scratch: &Path, rounds: usize, filter: &str) -> Result<Vec<String>> {
    let datasets = GROWTH.into_iter().filter(|large| large.name.contains(filter));
    let pairs: Vec<_> = datasets.map(|large| [large.tenth(), large]).collect();
    ensure!(!pairs.is_empty(), "no dataset's name contains {filter:?}");
    println!(
        "| Dataset | Metadata | Operation | Time | User CPU time | Growth | Memory | Growth |"
    );
    println!("| --- | ---: | --- |{}", " ---: |".repeat(5));

    let mut misses = Vec::new();
    for pair in pairs {
        let (metadata, rows) = measure(&pair, bp5, scratch, rounds)?;
        let mut heading = format!("{} | {:.0} MiB", pair[1].name, metadata / MIB);
        for row @ Row { operation, large, work, memory, .. } in &rows {
            println!(
                "| {} | {operation} | {} | {} | {work:.1}× | {} | {memory:.1}× |",
                mem::replace(&mut heading, "|".into()),
                time(large.seconds),
                time(large.user),
                large.memory()
            );
            misses.extend(row.miss().map(|miss| format!("{}, {operation}: {miss}", pair[1].name)));
        }
    }
    Ok(misses)
}

/// One operation on the large dataset, and how many times as much that takes as on the small one.
struct Row {
    operation: &'static str,
    large: Measurement,
    work: f64,
    memory: f64,
    most_bytes: f64,
}

impl Row {
    fn new(operation: &'static str, [small, large]: [Measurement; 2], metadata: f64) -> Self {
        // Time in the kernel is left out: it leaps when write-back sets in, for raw writes too.
        let work = large.user.max(LEAST_USER_SECONDS) / small.user.max(LEAST_USER_SECONDS);
        let most_bytes = WORKING_MEMORY + metadata * if operation == "diff" { 2.0 } else { 1.0 };
        Self { operation, large, work, memory: large.bytes / small.bytes, most_bytes }
    }

    fn miss(&self) -> Option<String> {
        if self.large.bytes > self.most_bytes {
            return Some(format!("uses {}, not {:.0}", self.large.memory(), self.most_bytes / MIB));
        }
        let grows_too_much = self.work.max(self.memory) > MOST_GROWTH;
        grows_too_much.then(|| format!("grows more than {MOST_GROWTH} times"))
    }
}

/// The large dataset's bytes of metadata, and its best round beside the small one's median: a short
/// time can be sampled too low as well. A round follows another only while a bound is missed.
fn measure(
    pair: &[Dataset; 2],
    bp5: &Path,
    scratch: &Path,
    rounds: usize,
) -> Result<(f64, Vec<Row>)> {
    let mut samples = OPERATIONS.map(|_| [Vec::new(), Vec::new()]);
    loop {
        let mut metadata = 0.0;
        for (size, dataset) in pair.iter().enumerate() {
            let measurements;
            (measurements, metadata) = operations(dataset, bp5, scratch)?;
            samples.iter_mut().zip(measurements).for_each(|(samples, new)| samples[size].push(new));
        }
        let row = |(operation, [small, large]): (_, &[Vec<_>; 2])| {
            Row::new(operation, [Measurement::median(small), Measurement::best(large)], metadata)
        };
        let rows: Vec<_> = OPERATIONS.into_iter().zip(&samples).map(row).collect();
        if samples[0][0].len() == rounds || rows.iter().all(|row| row.miss().is_none()) {
            return Ok((metadata, rows));
        }
    }
}

/// Measures each of the `OPERATIONS` once. Also returns the bytes of metadata.
fn operations(dataset: &Dataset, bp5: &Path, scratch: &Path) -> Result<([Measurement; 5], f64)> {
    let (path, copy) = (scratch.join("dataset.bp"), scratch.join("copy.bp"));
    let library = |action| Job::new(Side::Reference, dataset, action, &path, None).measure();
    let tool = |words: &[&str], paths: &[&Path]| {
        measure_command(Command::new(bp5).args(words).args(paths)).map(|found| found.0)
    };
    let measurements = [
        library(Action::Write)?,
        library(Action::ReadAll)?,
        tool(&["check", "--data"], &[&path])?,
        tool(&["salvage"], &[&path, &copy])?,
        tool(&["diff"], &[&path, &copy])?,
    ];
    let metadata = metadata_bytes(&path)?;
    remove(&path)?;
    remove(&copy)?;
    Ok((measurements, metadata))
}
