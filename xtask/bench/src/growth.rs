//! How the reference's time and memory grow when a dataset has ten times as much of one thing.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::dataset::{Dataset, GROWTH};
use crate::job::{Job, Side};
use crate::measure::{MIB, Measurement, measure_command, remove, time};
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
        let (mut samples, mut metadata) = ([(); 2].map(|()| OPERATIONS.map(|_| Vec::new())), 0.0);
        for _ in 0..rounds {
            for (dataset, samples) in pair.iter().zip(&mut samples) {
                let measurements;
                (measurements, metadata) = operations(dataset, bp5, scratch)?;
                samples.iter_mut().zip(measurements).for_each(|(samples, new)| samples.push(new));
            }
        }
        let name = pair[1].name;
        for (number, operation) in OPERATIONS.into_iter().enumerate() {
            let [small, large] =
                samples.each_ref().map(|samples| Measurement::best(&samples[number]));
            // Time in the kernel is left out: it leaps when write-back sets in, for raw writes too.
            let work = large.user.max(LEAST_USER_SECONDS) / small.user.max(LEAST_USER_SECONDS);
            let memory = large.bytes / small.bytes;
            let heading = if number == 0 {
                format!("{name} | {:.0} MiB", metadata / MIB)
            } else {
                "|".into()
            };
            println!(
                "| {heading} | {operation} | {} | {} | {work:.1}× | {} | {memory:.1}× |",
                time(large.seconds),
                time(large.user),
                large.memory()
            );

            let datasets = if operation == "diff" { 2.0 } else { 1.0 };
            if work.max(memory) > MOST_GROWTH {
                misses.push(format!("{name}, {operation}: grows more than {MOST_GROWTH} times"));
            }
            if large.bytes > WORKING_MEMORY + datasets * metadata {
                misses.push(format!("{name}, {operation}: uses {}", large.memory()));
            }
        }
    }
    Ok(misses)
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
    let mut metadata = 0;
    for name in ["md.idx", "mmd.0", "md.0"] {
        metadata += fs::metadata(path.join(name))?.len();
    }
    remove(&path)?;
    remove(&copy)?;
    Ok((measurements, metadata as f64))
}
