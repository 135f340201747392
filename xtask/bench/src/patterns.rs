//! Every pattern of access over every shape of dataset, at one size and at ten times that.
//!
//! This looks for costs that are quadratic, and for any loop that ADIOS2 runs nearly as fast. It
//! goes by CPU time, which a busy machine disturbs least.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::dataset::SHAPES;
use crate::job::{Job, Side};
use crate::measure::{Measurement, remove, time};
use crate::pattern::Pattern;
use crate::workload::Action;

/// A quadratic cost would grow a hundredfold. Leaving the processor's caches accounts for some.
const MOST_GROWTH: f64 = 25.0;
const FLOOR: f64 = 2.0;

/// Prints the table, and returns the bounds that were missed.
pub fn run(library: &Path, scratch: &Path, rounds: usize, filter: &str) -> Result<Vec<String>> {
    let shapes: Vec<_> = SHAPES.iter().filter(|shape| shape.name.contains(filter)).collect();
    ensure!(!shapes.is_empty(), "no dataset's name contains {filter:?}");
    println!("| Many | Read | CPU time | Growth | Ratio, small | Ratio, large |");
    println!("| --- | --- |{}", " ---: |".repeat(4));

    let mut misses = Vec::new();
    for shape in shapes {
        let sizes = [(shape.tenth(), scratch.join("small.bp")), (*shape, scratch.join("large.bp"))];
        let job = |size: usize, side, action| {
            Job::new(side, &sizes[size].0, action, &sizes[size].1, Some(library))
        };
        // ADIOS2 is loaded without MPI, so it writes for one rank only.
        let writer = if shape.ranks == 1 { Side::Adios2 } else { Side::Reference };
        (0..2).try_for_each(|size| job(size, writer, Action::Write).measure().map(drop))?;

        let loops = Pattern::all().filter(|pattern| pattern.suits(shape));
        let loops = loops.map(|pattern| (pattern.to_string(), Action::ReadEach(pattern)));
        for (title, action) in [("step by step".into(), Action::ReadAll)].into_iter().chain(loops) {
            let cpu = |size, side| {
                let samples: Result<Vec<_>> =
                    (0..rounds).map(|_| job(size, side, action).measure()).collect();
                samples.map(|samples| Measurement::best(&samples).cpu)
            };
            let ours = [cpu(0, Side::Reference)?, cpu(1, Side::Reference)?];
            let [small, large] = [cpu(0, Side::Adios2)? / ours[0], cpu(1, Side::Adios2)? / ours[1]];
            let (name, growth) = (shape.name, ours[1] / ours[0]);
            println!(
                "| {name} | {title} | {} | {growth:.1}× | {small:.1}× | {large:.1}× |",
                time(ours[1])
            );
            if growth > MOST_GROWTH {
                misses.push(format!("{name}, {title}: grows more than {MOST_GROWTH} times"));
            }
            if small.min(large) < FLOOR {
                misses.push(format!("{name}, {title}: less than {FLOOR} times ADIOS2's speed"));
            }
        }
        sizes.iter().try_for_each(|(_, path)| remove(path))?;
    }
    Ok(misses)
}
