//! Types and single values as they cross to Python: a type by its name, a value by its bytes.

use bp5::{ElementType, MinMax, Value, with_element};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

/// How NumPy and the buffer protocol mark the host's byte order.
pub const NATIVE_ORDER: char = if cfg!(target_endian = "little") { '<' } else { '>' };

/// The type of a kind and size, such as `'f'` and 32.
pub fn number_type(kind: char, bits: usize) -> Option<ElementType> {
    Some(match (kind, bits) {
        ('i', 8) => ElementType::I8,
        ('i', 16) => ElementType::I16,
        ('i', 32) => ElementType::I32,
        ('i', 64) => ElementType::I64,
        ('u', 8) => ElementType::U8,
        ('u', 16) => ElementType::U16,
        ('u', 32) => ElementType::U32,
        ('u', 64) => ElementType::U64,
        ('f', 32) => ElementType::F32,
        ('f', 64) => ElementType::F64,
        ('c', 64) => ElementType::C64,
        ('c', 128) => ElementType::C128,
        _ => return None,
    })
}

pub fn named_type(name: &str) -> PyResult<ElementType> {
    let number = || number_type(name.chars().next()?, name.get(1..)?.parse().ok()?);
    let found = if name == "string" { Some(ElementType::String) } else { number() };
    found.ok_or_else(|| PyTypeError::new_err(format!("BP5 has no type {name:?}")))
}

pub fn from_bytes(element_type: ElementType, bytes: &[u8]) -> PyResult<Value> {
    with_element!(element_type,
        T => bytemuck::try_pod_read_unaligned::<T>(bytes)
            .map(Value::from)
            .map_err(|_| PyTypeError::new_err(format!("{} bytes are no {element_type}", bytes.len()))),
        _ => Ok(Value::RawString(bytes.to_vec())),
    )
}

/// Each string is a piece, and all numbers together are one.
pub fn from_pieces(element_type: ElementType, pieces: &[PyBackedBytes]) -> PyResult<Vec<Value>> {
    let value = |bytes: &[u8]| from_bytes(element_type, bytes);
    match element_type {
        ElementType::String => pieces.iter().map(|piece| value(piece)).collect(),
        _ => pieces.iter().flat_map(|piece| piece.chunks(element_type.size())).map(value).collect(),
    }
}

pub fn to_pieces(element_type: ElementType, values: &[Value]) -> Vec<Vec<u8>> {
    match element_type {
        ElementType::String => values.iter().map(to_bytes).collect(),
        _ => vec![values.iter().flat_map(to_bytes).collect()],
    }
}

/// A long double becomes a double if its format is certain.
pub fn to_bytes(value: &Value) -> Vec<u8> {
    if let Value::LongDouble(number) = value
        && let Ok(double) = number.to_f64(None)
    {
        return double.to_ne_bytes().to_vec();
    }
    value.as_bytes().to_vec()
}

pub type Extremes = Option<(Py<PyAny>, Py<PyAny>)>;

/// Statistics as Python's own numbers, which hold them exactly.
pub fn extremes(py: Python<'_>, min_max: Option<MinMax>) -> PyResult<Extremes> {
    let number = |value: Value| match (&value, value.convert(ElementType::I64)) {
        (&Value::F32(float), _) => float.into_py_any(py),
        (&Value::F64(float), _) => float.into_py_any(py),
        (_, Ok(Value::I64(integer))) => integer.into_py_any(py),
        _ => value.get::<u64>().into_py_any(py),
    };
    min_max.map(|MinMax { min, max }| Ok((number(min)?, number(max)?))).transpose()
}
