//! The sound datasets: one small simulation by both writers, and the output of real codes.

use std::fs;

use anyhow::Result;
use bp5::store::Memory;
use bp5::{FileName, Placement, WriterOptions};
use serde_json::json;

use crate::adios2::Adios2;
use crate::files::{self, Files};

/// The ADIOS2 of conda-forge has no Blosc, so the series that needs it is left out.
const APPLICATIONS: [&str; 6] = [
    "warpx-26.10/x86_64-linux/file-based",
    "warpx-26.10/x86_64-linux/variable-based",
    "warpx-26.10/x86_64-linux/zfp",
    "openpmd-api-0.17.1/x86_64-linux/group-based",
    "dolfinx-0.11/x86_64-linux/checkpoint",
    "dolfinx-0.11/x86_64-linux/vtx",
];

#[derive(Clone, Copy)]
struct Run {
    ranks: usize,
    steps: usize,
    files: usize,
    /// How many blocks of the field each rank writes.
    blocks: usize,
    statistics: bool,
    /// Whether even steps flush in the middle.
    flushes: bool,
}

/// The datasets whose names contain `filter`, with at most so many ranks from ADIOS2.
pub fn all(
    filter: &str,
    most_adios2_ranks: usize,
    adios2: &Adios2,
) -> Result<Vec<(String, Files)>> {
    let (mut datasets, cache) = (Vec::new(), adios2.cache());
    for (ranks, steps, shared) in [(1, 30, 1), (4, 10, 2), (64, 4, 5)] {
        let usual =
            Run { ranks, steps, files: shared, blocks: 1, statistics: true, flushes: false };
        let mut runs = vec![
            usual,
            Run { statistics: false, files: ranks, ..usual },
            Run { flushes: true, files: 1, ..usual },
        ];
        runs.extend((ranks == 1).then_some(Run { steps: 3, blocks: 200, ..usual }));
        let named = |writer| runs.iter().map(move |&run| (run.name(writer), run));
        for (name, run) in named("reference").filter(|(name, _)| name.contains(filter)) {
            datasets.push((name, run.write()?));
        }

        let is_wanted =
            |(name, _): &(String, _)| name.contains(filter) && ranks <= most_adios2_ranks;
        let wanted: Vec<_> = named("adios2").filter(is_wanted).collect();
        if wanted.iter().any(|(name, _)| !cache.join(name).exists()) {
            let unfinished = |name: &str| cache.join(name).with_extension("bp");
            let request = |(name, run): &(String, Run)| {
                let Run { steps, files, blocks, statistics, flushes, .. } = run;
                json!({ "path": unfinished(name), "steps": steps, "files": files, "blocks": blocks,
                        "statistics": statistics, "flushes": flushes })
            };
            adios2.write(ranks, wanted.iter().map(request).collect())?;
            for (name, _) in wanted.iter().filter(|(name, _)| !cache.join(name).exists()) {
                fs::rename(unfinished(name), cache.join(name))?;
            }
        }
        for (name, _) in wanted {
            datasets.push((name.clone(), files::load(&cache.join(name))?));
        }
    }
    for golden in APPLICATIONS.map(|name| bp5_golden::named(name).expect("it is golden")) {
        let name = format!("applications/{}", golden.name.replace("/x86_64-linux/", "-"));
        let file = |it: &bp5_golden::File| Some((FileName::parse(it.name)?, it.bytes.to_vec()));
        if name.contains(filter) {
            datasets.push((name, golden.files.iter().filter_map(file).collect()));
        }
    }
    Ok(datasets)
}

impl Run {
    fn name(&self, writer: &str) -> String {
        let statistics = if self.statistics { "" } else { "-no-statistics" };
        let flushes = if self.flushes { "-flushes" } else { "" };
        let blocks = if self.blocks > 1 { "-many-blocks" } else { "" };
        format!("{writer}/{}-ranks-{}-files{statistics}{flushes}{blocks}", self.ranks, self.files)
    }

    /// The mask never changes, so its statistics cannot tell steps apart. The particles span zero,
    /// so theirs may not show zeros. ADIOS2 gets those of a field with a NaN wrong.
    fn write(&self) -> Result<Files> {
        let (dataset, ranks, blocks) = (Memory::default(), self.ranks as u64, self.blocks as u64);
        let options = WriterOptions::new().ranks(self.ranks).data_files(self.files);
        let mut writer = options.statistics(self.statistics).open_store(dataset.clone())?;
        for step in 0..self.steps {
            let wave = |rank: usize| {
                (0..40).map(move |at| (step as f64 + rank as f64 / 3.0 + at as f64 / 10.0).sin())
            };
            for (rank, at) in (0..self.ranks).zip(0..) {
                let mut field: Vec<_> = wave(rank).map(|cell| 300.0 + cell).collect();
                if step % 3 == 2 {
                    field[(7 * step + rank) % 40] = f64::NAN;
                }
                let mut rank = writer.rank(rank)?;
                rank.put_array("mask", &Placement::global(&[3 * ranks], &[3 * at]), &[1i32; 3])?;
                for block in at * blocks..(at + 1) * blocks {
                    let (shape, start) = ([40 * ranks * blocks], [40 * block]);
                    rank.put_array("field", &Placement::global(&shape, &start), &field)?;
                }
            }
            if self.flushes && step % 2 == 0 {
                writer.flush()?;
            }
            for rank in 0..self.ranks {
                let particles = wave(rank).take(1 + (step + rank) % 5 * 7).map(|cell| cell as f32);
                let particles: Vec<_> = particles.collect();
                writer.rank(rank)?.put_array("particles", &Placement::local(), &particles)?;
            }
            writer.put_value("time", step as f64 + 0.5)?;
            writer.put_attribute(&format!("note {step}"), "written")?;
            writer.end_step()?;
        }
        writer.close()?;
        Ok(dataset.files())
    }
}
