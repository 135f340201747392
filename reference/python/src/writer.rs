//! A writer, alone or as one rank of several, and the coordinator of those ranks.

use std::ffi::CString;
use std::path::PathBuf;
use std::{mem, process};

use bp5::distributed::{self, Member, Part};
use bp5::{Attribute, Mode, Operator, Placement, Rank, WriterOptions};
use pyo3::exceptions::{PyRuntimeWarning, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyList, PyTuple};

use crate::array::Array;
use crate::values::{from_bytes, from_pieces, named_type};
use crate::{detached, raise};

/// The extent by which ADIOS2 marks the axis of a joined array.
const JOINED: u64 = u64::MAX - 1;
/// That by which it marks a local value.
const LOCAL_VALUE: u64 = u64::MAX - 2;
/// How many frames above a put the user's own line is.
const CALLER: i32 = 4;

/// A shape, a start and a count, as the user passed them.
type GivenPlace<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>, Bound<'py, PyAny>);

/// How a dataset is to be written: `bp5._parameters.Options`.
#[derive(FromPyObject)]
struct Options {
    append: bool,
    kept_steps: Option<usize>,
    statistics: bool,
    flatten_steps: bool,
}

impl Options {
    fn for_ranks(&self, ranks: usize) -> WriterOptions {
        let append = self.kept_steps.map_or(Mode::Append, Mode::AppendAfter);
        let options = WriterOptions::new().mode(if self.append { append } else { Mode::Create });
        options.ranks(ranks).statistics(self.statistics).flatten_steps(self.flatten_steps)
    }
}

/// Its callers take turns, by a lock of their own.
#[pyclass(module = "bp5._native")]
pub struct Writer {
    role: Option<Role>,
    process: u32,
}

enum Role {
    Alone(Box<bp5::Writer>),
    Member(Box<Member>),
}

#[pymethods]
impl Writer {
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf, options: Options) -> PyResult<Self> {
        let writer = detached(py, || options.for_ranks(1).open(path))?;
        Ok(Self { role: Some(Role::Alone(writer.into())), process: process::id() })
    }

    #[staticmethod]
    fn join(
        py: Python<'_>,
        path: PathBuf,
        options: Options,
        ranks: usize,
        rank: usize,
    ) -> PyResult<Self> {
        let member = detached(py, || Member::join(path, &options.for_ranks(ranks), rank))?;
        Ok(Self { role: Some(Role::Member(member.into())), process: process::id() })
    }

    fn put_array(
        &mut self,
        py: Python<'_>,
        name: &str,
        array: &Array,
        place: [Vec<u64>; 3],
        compress: bool,
        statistics_only: bool,
    ) -> PyResult<()> {
        let [shape, start, count] = &place;
        let placement = match shape.iter().position(|&extent| extent == JOINED) {
            Some(axis) => Placement::joined(axis),
            None if shape.is_empty() => Placement::local(),
            None if overhangs(&place) => {
                let message = format!("a block of {name:?} reaches past the shape {shape:?}");
                let category = py.get_type::<PyRuntimeWarning>();
                PyErr::warn(py, &category, &CString::new(message)?, CALLER)?;
                Placement::global(shape, start).may_overhang()
            }
            None => Placement::global(shape, start),
        };
        let placement = if compress { placement.operator(Operator::Bzip2) } else { placement };
        let placement = if statistics_only { placement.statistics_only() } else { placement };
        self.put(py, name, array, placement, count)
    }

    /// The commonest put, in one call: a block of a NumPy array with a full place inside its shape,
    /// or only a count. Gives its type and place, or None and puts nothing if it is any other.
    fn put_usual_block(
        &mut self,
        name: &str,
        content: &Bound<'_, PyAny>,
        place: GivenPlace<'_>,
        known_type: &str,
        may_be_local: bool,
    ) -> PyResult<Option<(String, [Vec<u64>; 3])>> {
        let (Some(place), Ok(array)) = (usual_place(place), Array::from_buffer(content)) else {
            return Ok(None);
        };
        let ([shape, start, count], found) = (&place, array.element_type());
        let is_global = [shape.len(), start.len()] == [count.len(); 2]
            && shape.iter().all(|&extent| extent < LOCAL_VALUE)
            && !overhangs(&place);
        let is_local = may_be_local && shape.is_empty() && start.is_empty();
        let has_cells = !count.is_empty() && !count.contains(&0);
        if !(has_cells && (is_global || is_local) && ["", &found].contains(&known_type)) {
            return Ok(None);
        }
        let placement = if is_local { Placement::local() } else { Placement::global(shape, start) };
        self.put(content.py(), name, &array, placement, count)?;
        Ok(Some((found, place)))
    }

    /// As `put_value`, unless the place says anything new. Says whether it was put.
    fn put_usual_value(
        &mut self,
        name: &str,
        value: (PyBackedStr, PyBackedBytes),
        place: GivenPlace<'_>,
        local: bool,
    ) -> PyResult<bool> {
        let is_usual = usual_place(place).is_some_and(|[shape, start, count]| {
            (shape.is_empty() || local && shape == [LOCAL_VALUE]) && start.len() + count.len() == 0
        });
        if is_usual {
            self.put_value(name, &value.0, &value.1, local)?;
        }
        Ok(is_usual)
    }

    fn put_value(
        &mut self,
        name: &str,
        type_name: &str,
        bytes: &[u8],
        local: bool,
    ) -> PyResult<()> {
        let (value, mut rank) = (from_bytes(named_type(type_name)?, bytes)?, self.rank()?);
        if local { rank.put_local_value(name, value) } else { rank.put_value(name, value) }
            .map_err(raise)
    }

    fn put_attribute(
        &mut self,
        name: &str,
        attribute: (PyBackedStr, Vec<PyBackedBytes>, usize, bool),
    ) -> PyResult<()> {
        let (type_name, pieces, _, is_array) = attribute;
        let element_type = named_type(&type_name)?;
        let values = from_pieces(element_type, &pieces)?;
        let attribute = match &values[..] {
            [value] if !is_array => value.clone().into(),
            _ => Attribute::array(element_type, values),
        };
        self.rank()?.put_attribute(name, attribute).map_err(raise)
    }

    fn flush(&mut self, py: Python<'_>) -> PyResult<()> {
        let mut rank = self.rank()?;
        detached(py, || rank.flush())
    }

    /// Alone, this commits the step. A member gets the part that the coordinator needs for that.
    fn end_step(&mut self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let role = self.role.as_mut().ok_or_else(closed)?;
        detached(py, || match role {
            Role::Alone(writer) => writer.end_step().map(|()| Vec::new()),
            Role::Member(member) => member.finish_step().map(|part| part.to_bytes()),
        })
    }

    /// Whatever was put since the last step ended is left out.
    fn close(&mut self, py: Python<'_>) -> PyResult<()> {
        match self.role.take() {
            Some(Role::Alone(writer)) => detached(py, || writer.abandon()),
            Some(Role::Member(member)) => detached(py, || member.close()),
            None => Ok(()),
        }
    }
}

impl Writer {
    fn put<'a>(
        &mut self,
        py: Python<'_>,
        name: &str,
        array: &Array,
        placement: Placement<'a>,
        count: &'a [u64],
    ) -> PyResult<()> {
        let (mut rank, placement) = (self.rank()?, placement.count(count));
        py.detach(|| array.as_source(count, |source| rank.put_array(name, &placement, source)))
    }

    fn rank(&mut self) -> PyResult<Rank<'_>> {
        match self.role.as_mut().ok_or_else(closed)? {
            Role::Alone(writer) => writer.rank(0).map_err(raise),
            Role::Member(member) => Ok(member.rank()),
        }
    }
}

impl Drop for Writer {
    /// The library's writer would close the dataset even from a forked child, and would give it an
    /// empty step if it has none.
    fn drop(&mut self) {
        match self.role.take() {
            role if self.process != process::id() => mem::forget(role),
            Some(Role::Alone(writer)) => drop(writer.abandon()),
            _ => {}
        }
    }
}

#[pyclass(module = "bp5._native")]
pub struct Coordinator(Option<distributed::Coordinator>);

#[pymethods]
impl Coordinator {
    #[new]
    fn open(py: Python<'_>, path: PathBuf, options: Options, ranks: usize) -> PyResult<Self> {
        let open = || distributed::Coordinator::open(path, &options.for_ranks(ranks));
        Ok(Self(Some(detached(py, open)?)))
    }

    fn commit(&mut self, py: Python<'_>, parts: Vec<PyBackedBytes>) -> PyResult<()> {
        let coordinator = self.0.as_mut().ok_or_else(closed)?;
        let parts = parts.iter().map(|part| Part::from_bytes(part));
        detached(py, || coordinator.commit(&parts.collect::<Result<Vec<_>, _>>()?))
    }

    fn close(&mut self, py: Python<'_>) -> PyResult<()> {
        self.0.take().map_or(Ok(()), |coordinator| detached(py, || coordinator.abandon()))
    }
}

/// None unless it is given in sequences, which can be gone through twice. Python's own are quicker.
fn usual_place((shape, start, count): GivenPlace<'_>) -> Option<[Vec<u64>; 3]> {
    let number = |number: Bound<'_, PyAny>| number.extract::<u64>().ok();
    let numbers = |given: Bound<'_, PyAny>| match (given.cast::<PyList>(), given.cast::<PyTuple>())
    {
        (Ok(list), _) => list.iter().map(number).collect(),
        (_, Ok(tuple)) => tuple.iter().map(number).collect(),
        _ => given.extract::<Vec<u64>>().ok(),
    };
    Some([numbers(shape)?, numbers(start)?, numbers(count)?])
}

/// That is legal, but more often a mistake.
fn overhangs([shape, start, count]: &[Vec<u64>; 3]) -> bool {
    let ends = start.iter().zip(count).map(|(start, count)| start.saturating_add(*count));
    ends.zip(shape).any(|(end, &extent)| end > extent)
}

fn closed() -> PyErr {
    PyValueError::new_err("the stream is closed")
}
