//! Each workload on the reference, on ADIOS2 and on a plain file, in turns.

use std::io::{self, BufWriter, Read};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::job::{Job, Side};
use crate::measure::{MIB, Measurement, remove, time};
use crate::workload::{self, Action, Workload};

/// Prints the table, and returns the floors that were missed.
pub fn run(library: &Path, scratch: &Path, rounds: usize, filter: &str) -> Result<Vec<String>> {
    let workloads: Vec<_> =
        workload::side_by_side().into_iter().filter(|each| each.title.contains(filter)).collect();
    ensure!(!workloads.is_empty(), "no workload's title contains {filter:?}");
    println!(
        "| Workload | Reference | ADIOS2 | Ratio | Floor | Ratio of the best | Ratio of CPU time | Share of raw | Calls on files | Memory, MiB |"
    );
    println!("| --- |{}", " ---: |".repeat(9));

    let mut misses = Vec::new();
    for workload in workloads {
        let path = scratch.join("dataset.bp");
        let job = |side, action| Job::new(side, &workload.dataset, action, &path, Some(library));
        let samples = samples(&workload, job, rounds)?;
        let calls = |side| {
            let [all, idle] =
                [workload.action, Action::Nothing].map(|of| job(side, of).count_calls());
            anyhow::Ok(all?.zip(idle?).map_or("?".into(), |(all, idle)| (all - idle).to_string()))
        };
        let medians: Vec<_> = samples.iter().map(|side| Measurement::median(side)).collect();
        let best = |side: usize| Measurement::best(&samples[side]).seconds;
        let Workload { title, floor, raw_floor, .. } = workload;
        let (ours, theirs, raw) = (medians[0], medians[1], medians.get(2));
        let ratio = theirs.seconds / ours.seconds;
        let share = raw.map(|raw| raw.seconds / ours.seconds);
        println!(
            "| {title} | {} | {} | {ratio:.1}× | {floor}× | {:.1}× | {:.1}× | {} | {} : {} | {:.0} : {:.0} |",
            time(ours.seconds),
            time(theirs.seconds),
            best(1) / best(0),
            theirs.cpu / ours.cpu,
            share.map(|share| format!("{:.0}%", 100.0 * share)).unwrap_or_default(),
            calls(Side::Reference)?,
            calls(Side::Adios2)?,
            ours.bytes / MIB,
            theirs.bytes / MIB,
        );
        remove(&path)?;
        if ratio < floor {
            misses.push(format!("{title}: {ratio:.1} times ADIOS2's speed, not {floor}"));
        }
        if let Some((share, floor)) = share.zip(raw_floor).filter(|(share, floor)| share < floor) {
            misses.push(format!("{title}: {share:.2} of raw speed, not {floor}"));
        }
    }
    Ok(misses)
}

/// The reference's, ADIOS2's and, where it applies, the raw measurements.
fn samples(
    workload: &Workload,
    job: impl Fn(Side, Action) -> Job,
    rounds: usize,
) -> Result<Vec<Vec<Measurement>>> {
    let run = |side, action| job(side, action).measure();
    // Readers are timed on a dataset that ADIOS2 wrote. Each writer's is read back by the other.
    if workload.action == Action::Write {
        for (writer, reader) in [(Side::Reference, Side::Adios2), (Side::Adios2, Side::Reference)] {
            run(writer, Action::Write)?;
            run(reader, Action::ReadAll)?;
        }
    } else {
        run(Side::Adios2, Action::Write)?;
    }

    let sides = &[Side::Reference, Side::Adios2, Side::Raw]
        [..2 + usize::from(workload.raw_floor.is_some())];
    let mut samples = vec![Vec::new(); sides.len()];
    for round in 0..rounds {
        // Each round starts with another side, so that none always follows the same one.
        for turn in (round..round + sides.len()).map(|turn| turn % sides.len()) {
            if workload.raw_floor.is_some() {
                warm_free_memory(
                    size_of::<f32>() * workload.action.buffer_cells(&workload.dataset),
                )?;
            }
            samples[turn].push(run(sides[turn], workload.action)?);
        }
    }
    Ok(samples)
}

/// A virtual machine hands idle pages back to its host, and their next use costs several times as
/// much as the I/O. So enough for a buffer and its copies is used just before, and set free.
fn warm_free_memory(buffer: usize) -> io::Result<()> {
    let mut file = BufWriter::with_capacity(1 << 20, tempfile::tempfile()?);
    io::copy(&mut io::repeat(1).take(4 * buffer as u64), &mut file).map(drop)
}
