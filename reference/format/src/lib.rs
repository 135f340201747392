//! The on-disk structures of BP5, in the order and with the names of `docs/spec/`.
//!
//! Each module holds one structure, its decoder beside its encoder. Bytes go in and values come out;
//! nothing here does I/O. Decoders take either byte order and either pointer size. Encoders emit
//! 64-bit little-endian, which every release of ADIOS2 reads.
//!
//! Programs use the crate `bp5`. Only what that crate documents is a stable API.
#![forbid(unsafe_code)]

// What every structure is made of.
pub mod bytes;
mod convert;
mod element;
mod error;
pub mod limits;
mod long_double;
mod rule;
#[cfg(test)]
mod testing;
mod value;

pub mod directory;

// md.idx
pub mod index;

// mmd.0
pub mod layout;
pub mod layout_id;
pub mod type_text;

// md.0
pub mod record;
pub mod step;

pub mod array_entry;
pub mod field_name;
pub mod struct_array;
pub mod variables;

pub mod attributes;

// data.N
pub mod payload;
pub mod segments;

pub use num_complex::Complex;

pub use bytes::ByteOrder;
pub use directory::FileName;
pub use element::{Element, ElementType};
pub use error::{Error, ErrorKind, Result};
pub use field_name::VariableKind;
pub use index::ArrayOrder;
pub use long_double::{LongDouble, LongDoubleFormat};
pub use rule::{Level, Rule};
pub use value::{Attribute, Value};
