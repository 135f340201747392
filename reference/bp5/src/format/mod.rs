//! The on-disk structures, in the order and with the names of `docs/spec/`.
//!
//! Each file holds one structure, its decoder beside its encoder. Bytes go in and values come out;
//! nothing here does I/O. Decoders take either byte order and either pointer size. Encoders emit
//! 64-bit little-endian, which every release of ADIOS2 reads.
//!
//! The module is public for the project's fuzzers and tools, and is no part of the stable API.

pub mod bytes;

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
pub mod variables;

pub mod attributes;

// data.N
pub mod payload;
pub mod segments;
