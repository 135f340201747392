//! What is timed. Each measurement includes opening and closing, and is verified afterwards.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::dataset::{self, Dataset, content, verify};
use crate::measure::{Clock, Measurement};
use crate::pattern::{Order, Pattern, Piece};

/// One way of doing the workloads. Every buffer is the caller's, and is already paged in.
pub trait Contender {
    fn write(&self, path: &Path, dataset: &Dataset, cells: &[f32]) -> Result<()>;
    /// Reads every variable and each new attribute, step by step.
    fn read_all(&self, path: &Path, dataset: &Dataset, cells: &mut [f32]) -> Result<()>;
    fn read_each(
        &self,
        path: &Path,
        dataset: &Dataset,
        pattern: Pattern,
        cells: &mut [f32],
    ) -> Result<()>;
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
    ReadEach(Pattern),
    ReadBox {
        start: &'static [usize],
        count: &'static [usize],
    },
    List,
    /// What a process costs that does no more than start.
    Nothing,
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
    use dataset::*;
    let row = |title, dataset, action, floor, raw_floor| Workload {
        title,
        dataset,
        action,
        floor,
        raw_floor,
    };
    let region = |start, count| ReadBox { start, count };
    let each = |piece| ReadEach(Pattern(piece, Order::Stored));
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
        row("Write two blocks of 24 MiB", TWO_LARGE, Write, 2.0, Some(0.8)),
        row(
            "Read the time series of each of 100 arrays over 7,000 steps",
            LONG_SERIES,
            each(Piece::Series),
            2.0,
            None,
        ),
        row("Read each of 5,000 variables in each of 2 steps", WIDE, each(Piece::Array), 2.0, None),
        row("Read 2,000 steps, each with a new attribute", ANNOTATED, ReadAll, 2.0, None),
        row("Read each of 10,000 blocks by its box", TILES, each(Piece::Box), 2.0, None),
        row("Read each of them by its number", TILES, each(Piece::Block), 2.0, None),
        row("Write as WarpX: 16 fields of 256 boxes", WARPX, Write, 2.0, None),
        row("Read those fields", WARPX, ReadAll, 2.0, None),
        row(
            "Write as openPMD: 200 groups of 8 arrays and 30 attributes",
            OPENPMD,
            Write,
            2.0,
            None,
        ),
        row("Read each array of those groups", OPENPMD, each(Piece::Array), 2.0, None),
        row(
            "Write as DOLFINx: 1,000 steps of 7 local arrays of 3 blocks",
            DOLFINX,
            Write,
            2.0,
            None,
        ),
        row("Read those steps", DOLFINX, ReadAll, 2.0, None),
    ]
}

impl Action {
    pub fn all() -> impl Iterator<Item = Self> {
        let of_workloads = side_by_side().into_iter().map(|workload| workload.action);
        of_workloads.chain(Pattern::all().map(Self::ReadEach)).chain([Self::Nothing])
    }

    /// The cells in the caller's buffer.
    pub fn buffer_cells(self, dataset: &Dataset) -> usize {
        match self {
            Self::ReadEach(Pattern(Piece::Attribute, _)) | Self::List | Self::Nothing => 0,
            Self::Write | Self::ReadAll | Self::ReadEach(_) => dataset.cells(),
            Self::ReadBox { count, .. } => dataset.steps * count.iter().product::<usize>(),
        }
    }

    pub fn run(
        self,
        contender: &dyn Contender,
        dataset: &Dataset,
        path: &Path,
    ) -> Result<Measurement> {
        let fill = if self == Self::Write { content } else { |_| f32::NAN };
        let mut cells: Vec<f32> = (0..self.buffer_cells(dataset)).map(fill).collect();
        let mut listed = Vec::new();

        let clock = Clock::start()?;
        match self {
            Self::Write => contender.write(path, dataset, &cells)?,
            Self::ReadAll => contender.read_all(path, dataset, &mut cells)?,
            Self::ReadEach(pattern) => contender.read_each(path, dataset, pattern, &mut cells)?,
            Self::ReadBox { start, count } => {
                contender.read_box(path, dataset.steps, start, count, &mut cells)?
            }
            Self::List => listed = contender.list(path)?,
            Self::Nothing => {}
        }
        let measurement = clock.stop()?;

        match self {
            Self::Write | Self::Nothing => {}
            Self::ReadEach(pattern) => verify(&cells, cells_of_pattern(dataset, pattern))?,
            Self::ReadAll => {
                verify(&cells, (0..dataset.cells()).map(|at| dataset.written_number(at)))?
            }
            Self::ReadBox { start, count } => verify(&cells, cells_of_box(dataset, start, count))?,
            Self::List => {
                ensure!(listed == vec![dataset.steps; dataset.variables], "the listing is wrong")
            }
        }
        Ok(measurement)
    }
}

pub fn verify_attribute(number: usize, found: Option<f32>) -> Result<()> {
    ensure!(found == Some(number as f32), "attribute {number} reads as {found:?}");
    Ok(())
}

fn cells_of_pattern(dataset: &Dataset, pattern: Pattern) -> impl Iterator<Item = usize> {
    pattern.gets(dataset).flat_map(move |get| {
        get.steps(dataset).flat_map(move |step| {
            let first = (step * dataset.variables + get.item) * dataset.array_cells();
            get.cells(dataset).map(move |cell| first + cell)
        })
    })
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
