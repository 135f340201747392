//! What is timed. Each measurement includes opening and closing, and is verified afterwards.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::dataset::{self, Dataset, content, verify};

/// One way of doing the workloads. Every buffer is the caller's, and is already paged in.
pub trait Contender {
    fn write(&self, path: &Path, dataset: &Dataset, cells: &[f32]) -> Result<()>;
    /// Reads every variable, step by step.
    fn read_all(&self, path: &Path, dataset: &Dataset, cells: &mut [f32]) -> Result<()>;
    /// Reads a box of `v0` in its first `steps` steps, by random access.
    fn read_box(
        &self,
        path: &Path,
        steps: usize,
        start: &[usize],
        count: &[usize],
        cells: &mut [f32],
    ) -> Result<()>;
    /// The number of steps of each variable.
    fn list(&self, path: &Path) -> Result<Vec<usize>>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Write,
    ReadAll,
    ReadBox { start: &'static [usize], count: &'static [usize] },
    List,
}

#[derive(Clone, Copy, Debug)]
pub struct Workload {
    pub title: &'static str,
    pub dataset: Dataset,
    pub action: Action,
    /// How many times as fast as ADIOS2 the reference must be.
    pub floor: f64,
    /// What share of the speed of raw file I/O it must reach, where that is the limit.
    pub raw_floor: Option<f64>,
}

pub fn side_by_side() -> Vec<Workload> {
    use Action::*;
    use dataset::{BLOCKS, CUBE, SERIES};
    let row = |title, dataset, action, floor, raw_floor| Workload {
        title,
        dataset,
        action,
        floor,
        raw_floor,
    };
    let region = |start, count| ReadBox { start, count };
    vec![
        row("Write a 512³ f32 block", CUBE, Write, 2.0, Some(0.8)),
        row("Read it whole into a buffer", CUBE, ReadAll, 4.0, Some(0.8)),
        row("Read a 64³ box", CUBE, region(&[200, 200, 200], &[64, 64, 64]), 10.0, None),
        row(
            "Read a plane across the middle axis",
            CUBE,
            region(&[0, 256, 0], &[512, 1, 512]),
            20.0,
            None,
        ),
        row("Write 10,000 steps of 20 arrays of 64 values", SERIES, Write, 3.0, None),
        row("Open that and list its variables", SERIES, List, 5.0, None),
        row("Open it and read one variable's time series", SERIES, region(&[0], &[64]), 3.0, None),
        row("Read all of it step by step", SERIES, ReadAll, 3.0, None),
        row("Write 100,000 blocks of 64 values", BLOCKS, Write, 2.0, None),
        row("Read them", BLOCKS, ReadAll, 2.0, None),
    ]
}

impl Action {
    /// The cells in the caller's buffer.
    pub fn buffer_cells(self, dataset: &Dataset) -> usize {
        match self {
            Self::Write | Self::ReadAll => dataset.cells(),
            Self::ReadBox { count, .. } => dataset.steps * count.iter().product::<usize>(),
            Self::List => 0,
        }
    }

    pub fn run(
        self,
        contender: &dyn Contender,
        dataset: &Dataset,
        path: &Path,
    ) -> Result<Duration> {
        let fill = if self == Self::Write { content } else { |_| f32::NAN };
        let mut cells: Vec<f32> = (0..self.buffer_cells(dataset)).map(fill).collect();
        let mut listed = Vec::new();

        let started = Instant::now();
        match self {
            Self::Write => contender.write(path, dataset, &cells)?,
            Self::ReadAll => contender.read_all(path, dataset, &mut cells)?,
            Self::ReadBox { start, count } => {
                contender.read_box(path, dataset.steps, start, count, &mut cells)?
            }
            Self::List => listed = contender.list(path)?,
        }
        let elapsed = started.elapsed();

        match self {
            Self::Write => {}
            Self::ReadAll => verify(&cells, 0..dataset.cells())?,
            Self::ReadBox { start, count } => verify(&cells, cells_of_box(dataset, start, count))?,
            Self::List => {
                ensure!(listed == vec![dataset.steps; dataset.variables], "the listing is wrong")
            }
        }
        Ok(elapsed)
    }
}

fn cells_of_box(
    dataset: &Dataset,
    start: &[usize],
    count: &[usize],
) -> impl Iterator<Item = usize> {
    (0..dataset.steps).flat_map(move |step| {
        let shape = dataset.shape();
        ndarray::indices(count).into_iter().map(move |index| {
            let within = (0..shape.len())
                .fold(0, |cell, axis| cell * shape[axis] + start[axis] + index[axis]);
            step * dataset.variables * dataset.array_cells() + within
        })
    })
}
