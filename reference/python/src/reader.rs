//! The library's reader, steps and variables.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use bp5::{ErrorKind, Selection, VariableKind};
use pyo3::prelude::*;

use crate::array::Array;
use crate::values::{Extremes, extremes, to_bytes};
use crate::{detached, raise};

/// A block's number, and a box as its start and count.
#[derive(FromPyObject)]
struct Wanted(Option<usize>, Option<(Vec<u64>, Vec<u64>)>);

impl Wanted {
    fn selection(&self) -> Selection {
        let whole = self.0.map_or_else(Selection::all, Selection::block);
        match &self.1 {
            Some((start, count)) => whole.region(start, count),
            None => whole,
        }
    }
}

/// An attribute's type, its values, and whether it is an array.
type Attribute = (String, Vec<Vec<u8>>, bool);
/// A block's rank, start, count and statistics.
type Block = (usize, Option<Vec<u64>>, Vec<u64>, Extremes);

#[pyclass(module = "bp5._native")]
pub struct Reader(bp5::Reader);

#[pymethods]
impl Reader {
    #[new]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        detached(py, || bp5::Reader::open(path)).map(Self)
    }

    fn step_count(&self) -> usize {
        self.0.step_count()
    }

    fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    fn damage(&self) -> Option<String> {
        self.0.damage().map(ToString::to_string)
    }

    fn step(&self, py: Python<'_>, number: usize) -> PyResult<Step> {
        detached(py, || self.0.step(number)).map(Step)
    }

    /// None if the writer closes the dataset first, or if the time runs out.
    fn wait_for_step(
        &mut self,
        py: Python<'_>,
        number: usize,
        seconds: f64,
    ) -> PyResult<Option<Step>> {
        let timeout = Duration::try_from_secs_f64(seconds).unwrap_or_default();
        detached(py, || match self.0.wait_for_step(number, timeout) {
            Err(error) if error.kind() == ErrorKind::TimedOut => Ok(None),
            step => Ok(step?.map(Step)),
        })
    }

    /// The steps in which each variable is present.
    fn variables(&self, py: Python<'_>) -> PyResult<BTreeMap<String, Vec<usize>>> {
        let variables = detached(py, || self.0.variables())?;
        Ok(variables.into_iter().map(|(name, summary)| (name, summary.steps)).collect())
    }

    fn attributes_at(&self, py: Python<'_>, step: usize) -> PyResult<BTreeMap<String, Attribute>> {
        let describe = |(name, attribute): (String, bp5::Attribute)| {
            let values = attribute.values().iter().map(to_bytes).collect();
            (name, (attribute.element_type().to_string(), values, attribute.is_array()))
        };
        Ok(detached(py, || self.0.attributes_at(step))?.into_iter().map(describe).collect())
    }

    /// `shape` is that of the selection, after a first axis that counts the steps.
    fn read_steps_into(
        &self,
        name: &str,
        first: usize,
        wanted: Wanted,
        shape: Vec<u64>,
        array: Bound<'_, Array>,
    ) -> PyResult<()> {
        let steps = first..first.saturating_add(shape.first().map_or(0, |&steps| steps as usize));
        array.get().as_destination(array.py(), &shape, |destination| {
            self.0.read_steps_into(name, steps, &wanted.selection(), destination)
        })
    }
}

#[pyclass(frozen, module = "bp5._native")]
pub struct Step(bp5::Step);

#[pymethods]
impl Step {
    fn variable(&self, name: &str) -> PyResult<Option<Variable>> {
        match self.0.variable(name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            variable => Ok(Some(Variable(variable.map_err(raise)?))),
        }
    }

    fn variables(&self, py: Python<'_>) -> PyResult<BTreeMap<String, Variable>> {
        let wrap =
            |(name, variable): (&str, bp5::Result<_>)| Ok((name.into(), Variable(variable?)));
        detached(py, || self.0.variables()?.map(wrap).collect())
    }
}

#[pyclass(frozen, module = "bp5._native")]
pub struct Variable(bp5::Variable);

#[pymethods]
impl Variable {
    #[getter]
    fn element_type(&self) -> String {
        self.0.element_type().to_string()
    }

    #[getter]
    fn element_size(&self) -> usize {
        self.0.element_type().size()
    }

    #[getter]
    fn is_global_value(&self) -> bool {
        self.0.kind() == VariableKind::GlobalValue
    }

    #[getter]
    fn shape(&self) -> Option<Vec<u64>> {
        self.0.shape().map(<[u64]>::to_vec)
    }

    fn min_max(&self, py: Python<'_>) -> PyResult<Extremes> {
        extremes(py, self.0.min_max())
    }

    fn blocks(&self, py: Python<'_>) -> PyResult<Vec<Block>> {
        let describe = |block: bp5::Block<'_>| {
            let (start, count) = (block.start().map(<[u64]>::to_vec), block.count().to_vec());
            Ok((block.rank(), start, count, extremes(py, block.min_max())?))
        };
        self.0.blocks().map(describe).collect()
    }

    /// The value of each block, if the variable is a global or local value.
    fn values(&self) -> Vec<Vec<u8>> {
        self.0.blocks().filter_map(|block| block.value()).map(to_bytes).collect()
    }

    fn selection_shape(&self, wanted: Wanted) -> PyResult<Vec<u64>> {
        self.0.selection_shape(&wanted.selection()).map_err(raise)
    }

    fn read_into(&self, py: Python<'_>, wanted: Wanted, array: &Array) -> PyResult<()> {
        let selection = wanted.selection();
        let shape = self.0.selection_shape(&selection).map_err(raise)?;
        array.as_destination(py, &shape, |destination| self.0.read_into(&selection, destination))
    }
}
