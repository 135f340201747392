//! The workloads on the reference, and on a plain file.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};
use bp5::{Placement, Reader, Selection, WriterOptions};
use ndarray::{ArrayViewD, ArrayViewMutD};

use crate::dataset::{Dataset, attribute_name};
use crate::pattern::{Pattern, Piece};
use crate::workload::{Contender, verify_attribute};

pub struct Reference;

/// The benchmarks run on 64-bit hosts.
fn wide(numbers: &[usize]) -> &[u64] {
    bytemuck::cast_slice(numbers)
}

fn read_attribute(reader: &Reader, step: usize, number: usize) -> Result<()> {
    let found = reader.attribute_at(&attribute_name(number), step)?;
    verify_attribute(number, found.and_then(|found| found.values().first()?.get()))
}

impl Contender for Reference {
    fn write(&self, path: &Path, dataset: &Dataset, cells: &[f32]) -> Result<()> {
        let mut writer = WriterOptions::new().ranks(dataset.ranks).open(path)?;
        let (names, shape) = (dataset.names(), dataset.shape());
        let mut start = vec![0; shape.len()];
        let mut arrays = cells.chunks(dataset.array_cells());
        for step in 0..dataset.steps {
            for number in dataset.attributes_in(step) {
                writer.put_attribute(&attribute_name(number), number as f32)?;
            }
            for (name, array) in names[dataset.names_in(step)].iter().zip(&mut arrays) {
                for (number, block) in array.chunks(dataset.block_cells()).enumerate() {
                    dataset.set_to_start_of(number, &mut start);
                    let block = ArrayViewD::from_shape(dataset.block, block)?;
                    let placement = if dataset.is_local {
                        Placement::local()
                    } else {
                        Placement::global(wide(&shape), wide(&start))
                    };
                    writer.rank(number % dataset.ranks)?.put_array(name, &placement, &block)?;
                }
            }
            writer.end_step()?;
        }
        Ok(writer.close()?)
    }

    fn read_all(&self, path: &Path, dataset: &Dataset, cells: &mut [f32]) -> Result<()> {
        let (reader, names, shape) = (Reader::open(path)?, dataset.names(), dataset.shape());
        let mut arrays = cells.chunks_mut(dataset.array_cells());
        for step in reader.steps() {
            let step = step?;
            let number = step.number();
            dataset
                .attributes_in(number)
                .try_for_each(|new| read_attribute(&reader, number, new))?;
            for (name, array) in names[dataset.names_in(number)].iter().zip(&mut arrays) {
                let variable = step.variable(name)?;
                if !dataset.is_local {
                    let mut array = ArrayViewMutD::from_shape(&shape[..], array)?;
                    variable.read_into(&Selection::all(), &mut array)?;
                    continue;
                }
                for (number, block) in array.chunks_mut(dataset.block_cells()).enumerate() {
                    let mut block = ArrayViewMutD::from_shape(dataset.block, block)?;
                    variable.read_into(&Selection::block(number), &mut block)?;
                }
            }
        }
        Ok(())
    }

    fn read_each(
        &self,
        path: &Path,
        dataset: &Dataset,
        pattern: Pattern,
        mut cells: &mut [f32],
    ) -> Result<()> {
        let (reader, names, count) = (Reader::open(path)?, dataset.names(), wide(dataset.block));
        let mut start = vec![0; count.len()];
        let shape = match pattern.0 {
            Piece::Series => [vec![dataset.steps], dataset.shape()].concat(),
            Piece::Array => dataset.shape(),
            _ => dataset.block.into(),
        };
        for get in pattern.gets(dataset) {
            let selection = match get.piece {
                Piece::Series | Piece::Array => Selection::all(),
                Piece::Block => Selection::block(get.block),
                Piece::Box => {
                    dataset.set_to_start_of(get.block, &mut start);
                    Selection::all().region(wide(&start), count)
                }
                Piece::Attribute => {
                    read_attribute(
                        &reader,
                        dataset.steps - 1,
                        dataset.attributes_in(get.step).start + get.item,
                    )?;
                    continue;
                }
            };
            let name = &names[dataset.names_in(get.step)][get.item];
            let mut buffer = ArrayViewMutD::from_shape(&shape[..], get.take(dataset, &mut cells))?;
            match get.piece {
                Piece::Series => {
                    reader.read_steps_into(name, get.steps(dataset), &selection, &mut buffer)
                }
                _ => reader.step(get.step)?.variable(name)?.read_into(&selection, &mut buffer),
            }?;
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
        let selection = Selection::all().region(wide(start), wide(count));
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

    fn read_each(&self, _: &Path, _: &Dataset, _: Pattern, _: &mut [f32]) -> Result<()> {
        bail!("a plain file has no pieces")
    }

    fn read_box(&self, _: &Path, _: usize, _: &[usize], _: &[usize], _: &mut [f32]) -> Result<()> {
        bail!("a plain file has no boxes")
    }

    fn list(&self, _: &Path) -> Result<Vec<usize>> {
        bail!("a plain file has no variables")
    }
}
