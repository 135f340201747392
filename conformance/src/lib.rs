//! A conformance suite for readers and writers of BP5, the file format of ADIOS2.

pub mod implementations;
pub mod protocol;
pub mod report;
