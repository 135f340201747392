//! The library's reader and its variables.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

use bp5::{ByteOrder, ErrorKind, Selection, VariableKind};
use pyo3::prelude::*;

use crate::array::Array;
use crate::values::{Extremes, extremes, to_bytes, to_pieces};
use crate::{detached, raise};

/// A block's number, and a box as its start and count.
#[derive(FromPyObject)]
struct Wanted(Option<usize>, Option<(Vec<u64>, Vec<u64>)>);

impl Wanted {
    /// As in ADIOS2, a local array gives its first block unless another is selected.
    fn selection(&self, variable: &bp5::Variable) -> Selection {
        let block = self.0.or(variable.shape().is_none().then_some(0));
        let whole = block.map_or_else(Selection::all, Selection::block);
        match &self.1 {
            Some((start, count)) => whole.region(start, count),
            None => whole,
        }
    }
}

/// An attribute's type, its values in pieces, their number, and whether it is an array.
type Attribute = (String, Vec<Vec<u8>>, usize, bool);
/// A block's rank, start, count and statistics.
type Block = (usize, Option<Vec<u64>>, Vec<u64>, Extremes);

/// Threads share it. None holds the lock while it waits for the GIL.
#[pyclass(frozen, module = "bp5._native")]
pub struct Reader(RwLock<bp5::Reader>);

#[pymethods]
impl Reader {
    /// Waits up to `seconds` for the dataset's first commit, and gives none if it does not come.
    #[staticmethod]
    fn follow(py: Python<'_>, path: PathBuf, seconds: f64) -> PyResult<Option<Self>> {
        let follow = || bp5::Reader::follow(path, duration(seconds));
        detached(py, || Ok(unless(ErrorKind::TimedOut, follow())?.map(RwLock::new).map(Self)))
    }

    #[new]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        detached(py, || bp5::Reader::open(path)).map(RwLock::new).map(Self)
    }

    fn step_count(&self) -> usize {
        self.get().step_count()
    }

    fn is_closed(&self) -> bool {
        self.get().is_closed()
    }

    fn is_big_endian(&self) -> bool {
        self.get().byte_order() == ByteOrder::Big
    }

    fn damage(&self) -> Option<String> {
        self.get().damage().map(ToString::to_string)
    }

    /// None if the writer closes the dataset first, or commits no such step in time.
    fn wait_for_step(&self, py: Python<'_>, number: usize, seconds: f64) -> PyResult<Option<Step>> {
        detached(py, || {
            let mut reader = self.0.write().unwrap_or_else(PoisonError::into_inner);
            match reader.wait_for_step(number, duration(seconds)) {
                Err(error) if error.kind() == ErrorKind::TimedOut && error.file().is_none() => {
                    Ok(None)
                }
                step => Ok(step?.map(Step)),
            }
        })
    }

    fn step(&self, py: Python<'_>, number: usize) -> PyResult<Step> {
        detached(py, || self.get().step(number)).map(Step)
    }

    /// The steps in which each variable is present.
    fn variables(&self, py: Python<'_>) -> PyResult<BTreeMap<String, Vec<usize>>> {
        let variables = detached(py, || self.get().variables())?;
        Ok(variables.into_iter().map(|(name, summary)| (name, summary.steps)).collect())
    }

    /// Reads `steps` of the steps that have a variable. `first` is the variable in the first.
    fn read_steps_into(
        &self,
        py: Python<'_>,
        first: &Variable,
        steps: (usize, usize),
        wanted: Wanted,
        array: &Array,
    ) -> PyResult<()> {
        let ((start, count), selection) = (steps, wanted.selection(&first.0));
        let mut shape = first.0.selection_shape(&selection).map_err(raise)?;
        shape.insert(0, count as u64);
        let (name, steps) = (first.0.name(), start..start.saturating_add(count));
        py.detach(|| {
            array.as_destination(&shape, |destination| {
                self.get().read_steps_into(name, steps, &selection, destination)
            })
        })
    }
}

impl Reader {
    fn get(&self) -> RwLockReadGuard<'_, bp5::Reader> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pyclass(frozen, module = "bp5._native")]
pub struct Step(bp5::Step);

#[pymethods]
impl Step {
    fn variable(&self, name: &str) -> PyResult<Option<Variable>> {
        Ok(unless(ErrorKind::NotFound, self.0.variable(name)).map_err(raise)?.map(Variable))
    }

    fn variables(&self, py: Python<'_>) -> PyResult<BTreeMap<String, Variable>> {
        let wrap =
            |(name, variable): (&str, bp5::Result<_>)| Ok((name.into(), Variable(variable?)));
        detached(py, || self.0.variables()?.map(wrap).collect())
    }

    /// The attributes that the step sets or changes, in order.
    fn attribute_changes(&self, py: Python<'_>) -> PyResult<Vec<(String, Attribute)>> {
        let describe = |(name, attribute): (String, bp5::Attribute)| {
            let (element_type, values) = (attribute.element_type(), attribute.values());
            let pieces = to_pieces(element_type, values);
            (name, (element_type.to_string(), pieces, values.len(), attribute.is_array()))
        };
        Ok(detached(py, || self.0.attribute_changes())?.into_iter().map(describe).collect())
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
    fn is_value(&self) -> bool {
        matches!(self.0.kind(), VariableKind::GlobalValue | VariableKind::LocalValue)
    }

    #[getter]
    fn shape(&self) -> Option<Vec<u64>> {
        self.0.shape().map(<[u64]>::to_vec)
    }

    /// That of the selected block, or else of the first.
    fn operator(&self, block: Option<usize>) -> PyResult<Option<String>> {
        self.0.block(block.unwrap_or(0)).and_then(|block| block.operator()).map_err(raise)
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

    /// The value of one block, if the variable is a global or local value.
    fn value(&self, block: usize) -> PyResult<Option<Vec<u8>>> {
        Ok(self.0.block(block).map_err(raise)?.value().map(to_bytes))
    }

    fn selection_shape(&self, wanted: Wanted) -> PyResult<Vec<u64>> {
        self.0.selection_shape(&wanted.selection(&self.0)).map_err(raise)
    }

    fn read_into(&self, py: Python<'_>, wanted: Wanted, array: &Array) -> PyResult<()> {
        let selection = wanted.selection(&self.0);
        let shape = self.0.selection_shape(&selection).map_err(raise)?;
        py.detach(|| array.as_destination(&shape, |cells| self.0.read_into(&selection, cells)))
    }

    /// The elements as they are stored, in the dataset's byte order.
    fn read_bytes(&self, py: Python<'_>, wanted: Wanted) -> PyResult<Vec<u8>> {
        let bytes = detached(py, || self.0.read_bytes(&wanted.selection(&self.0)))?;
        Ok(bytes.into_raw_vec_and_offset().0)
    }
}

/// Each variable of these steps as it is in the first that has it, and its statistics in each.
#[pyfunction]
pub fn listing(steps: &Bound<'_, PyAny>) -> PyResult<BTreeMap<String, (Variable, Vec<Extremes>)>> {
    let (py, mut listing) = (steps.py(), BTreeMap::<String, (Variable, Vec<Extremes>)>::new());
    for step in steps.try_iter()? {
        py.check_signals()?;
        let step = step?.cast_into::<Step>()?;
        let Step(step) = step.get();
        for (name, variable) in detached(py, || Ok(Vec::from_iter(step.variables()?)))? {
            let variable = Variable(variable.map_err(raise)?);
            let statistics = variable.min_max(py)?;
            match listing.get_mut(name) {
                Some((_, earlier)) => earlier.push(statistics),
                None => drop(listing.insert(name.into(), (variable, vec![statistics]))),
            }
        }
    }
    Ok(listing)
}

/// Nothing, in place of one kind of error.
fn unless<T>(kind: ErrorKind, result: bp5::Result<T>) -> bp5::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == kind => Ok(None),
        result => result.map(Some),
    }
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
