//! The workloads on the reference, and on a plain file.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};
use bp5::{Placement, Reader, Selection, WriterOptions};
use ndarray::{ArrayViewD, ArrayViewMutD};

use crate::dataset::Dataset;
use crate::workload::Contender;

pub struct Reference;

fn wide(numbers: &[usize]) -> Vec<u64> {
    numbers.iter().map(|&number| number as u64).collect()
}

impl Contender for Reference {
    fn write(&self, path: &Path, dataset: &Dataset, cells: &[f32]) -> Result<()> {
        let mut writer = WriterOptions::new().ranks(dataset.ranks).open(path)?;
        let (names, shape) = (dataset.names(), wide(&dataset.shape()));
        let mut start = vec![0; shape.len()];
        for step in cells.chunks(dataset.variables * dataset.array_cells()) {
            for (name, array) in names.iter().zip(step.chunks(dataset.array_cells())) {
                for (number, block) in array.chunks(dataset.block_cells()).enumerate() {
                    start[0] = (number * dataset.block[0]) as u64;
                    let block = ArrayViewD::from_shape(dataset.block, block)?;
                    writer.rank(number % dataset.ranks)?.put_array(
                        name,
                        &Placement::global(&shape, &start),
                        &block,
                    )?;
                }
            }
            writer.end_step()?;
        }
        Ok(writer.close()?)
    }

    fn read_all(&self, path: &Path, dataset: &Dataset, cells: &mut [f32]) -> Result<()> {
        let (names, shape) = (dataset.names(), dataset.shape());
        let mut arrays = cells.chunks_mut(dataset.array_cells());
        for step in Reader::open(path)?.steps() {
            let step = step?;
            for (name, array) in names.iter().zip(&mut arrays) {
                let mut array = ArrayViewMutD::from_shape(&shape[..], array)?;
                step.variable(name)?.read_into(&Selection::all(), &mut array)?;
            }
        }
        Ok(())
    }

    fn read_box(
        &self,
        path: &Path,
        steps: usize,
        start: &[usize],
        count: &[usize],
        cells: &mut [f32],
    ) -> Result<()> {
        let selection = Selection::all().region(&wide(start), &wide(count));
        let mut array = ArrayViewMutD::from_shape([&[steps], count].concat(), cells)?;
        Ok(Reader::open(path)?.read_steps_into("v0", 0..steps, &selection, &mut array)?)
    }

    fn list(&self, path: &Path) -> Result<Vec<usize>> {
        Ok(Reader::open(path)?.variables()?.values().map(|variable| variable.steps.len()).collect())
    }
}

/// One call to `write` or `read`, on the data file alone.
pub struct Raw;

impl Contender for Raw {
    fn write(&self, path: &Path, _: &Dataset, cells: &[f32]) -> Result<()> {
        fs::create_dir(path)?;
        Ok(fs::write(path.join("data.0"), bytemuck::cast_slice(cells))?)
    }

    fn read_all(&self, path: &Path, _: &Dataset, cells: &mut [f32]) -> Result<()> {
        Ok(File::open(path.join("data.0"))?.read_exact(bytemuck::cast_slice_mut(cells))?)
    }

    fn read_box(&self, _: &Path, _: usize, _: &[usize], _: &[usize], _: &mut [f32]) -> Result<()> {
        bail!("a plain file has no boxes")
    }

    fn list(&self, _: &Path) -> Result<Vec<usize>> {
        bail!("a plain file has no variables")
    }
}
