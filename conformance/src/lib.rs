//! A conformance suite for readers and writers of BP5, the file format of ADIOS2.

pub mod accident;
pub mod implementations;
mod model;
pub mod plan;
pub mod protocol;
pub mod report;
pub mod scenario;
pub mod toml_file;
