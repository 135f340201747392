//! Every pattern of access over every shape of dataset, at one size and at ten times that.
//!
//! This looks for costs that are quadratic, and for any loop that ADIOS2 runs nearly as fast. Growth
//! goes by CPU time, and the ratios by the clock.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::dataset::SHAPES;
use crate::job::{Job, Side};
use crate::measure::{Measurement, metadata_bytes, remove, time};
use crate::pattern::Pattern;
use crate::workload::Action;

/// Time may grow this much faster than the metadata, for leaving the processor's caches. A
/// quadratic cost would grow ten times faster.
const MOST_EXCESS: f64 = 2.5;
const FLOOR: f64 = 2.0;

/// Prints the table, and returns the bounds that were missed.
pub fn run(library: &Path, scratch: &Path, rounds: usize, filter: &str) -> Result<Vec<String>> {
    let shapes: Vec<_> = SHAPES.iter().filter(|shape| shape.name.contains(filter)).collect();
    ensure!(!shapes.is_empty(), "no dataset's name contains {filter:?}");
    println!("| Many | Read | Time | Growth | Ratio, small | Ratio, large | Of CPU time, large |");
    println!("| --- | --- |{}", " ---: |".repeat(5));

    let mut misses = Vec::new();
    for shape in shapes {
        let sizes = [(shape.tenth(), scratch.join("small.bp")), (*shape, scratch.join("large.bp"))];
        let job = |size: usize, side, action| {
            Job::new(side, &sizes[size].0, action, &sizes[size].1, Some(library))
        };
        // ADIOS2 is loaded without MPI, so it writes for one rank only.
        let writer = if shape.ranks == 1 { Side::Adios2 } else { Side::Reference };
        (0..2).try_for_each(|size| job(size, writer, Action::Write).measure().map(drop))?;
        // ADIOS2 lists every earlier name in each layout, so new names make quadratic metadata.
        let more_metadata = metadata_bytes(&sizes[1].1)? / metadata_bytes(&sizes[0].1)?;
        let most_growth = MOST_EXCESS * more_metadata.max(10.0);

        let loops = Pattern::all().filter(|pattern| pattern.suits(shape));
        let loops = loops.map(|pattern| (pattern.to_string(), Action::ReadEach(pattern)));
        for (title, action) in [("step by step".into(), Action::ReadAll)].into_iter().chain(loops) {
            // The sides take turns, so that a slow spell of the machine meets both.
            let mut samples = [(); 2].map(|()| [Vec::new(), Vec::new()]);
            for size in [0, 1].repeat(rounds) {
                for (side, samples) in [Side::Reference, Side::Adios2].into_iter().zip(&mut samples)
                {
                    samples[size].push(job(size, side, action).measure()?);
                }
            }
            let [ours, theirs] = samples.map(|sizes| sizes.map(|of| Measurement::best(&of)));
            let [small, large] = [0, 1].map(|size| theirs[size].seconds / ours[size].seconds);
            let (name, growth) = (shape.name, ours[1].cpu / ours[0].cpu);
            println!(
                "| {name} | {title} | {} | {growth:.1}× | {small:.1}× | {large:.1}× | {:.1}× |",
                time(ours[1].seconds),
                theirs[1].cpu / ours[1].cpu
            );
            if growth > most_growth {
                misses.push(format!("{name}, {title}: grows more than {most_growth:.0} times"));
            }
            if small.min(large) < FLOOR {
                misses.push(format!("{name}, {title}: less than {FLOOR} times ADIOS2's speed"));
            }
        }
        sizes.iter().try_for_each(|(_, path)| remove(path))?;
    }
    Ok(misses)
}
