//! A conformance suite for readers and writers of BP5, the file format of ADIOS2.
//!
//! The product is the `bp5-conformance` program, with its flags, protocol and file formats. This
//! library serves the project's own tests, fuzzers and tasks, and may change in any release.
//!
//! ```text
//! scenario ──► plan, model ───────────────► expected answers ─┐
//!     │                                                       ├─► judge ─► report
//!     └──────► writer adapter ─► files ─► reader adapter ─────┘
//! ```
#![doc(hidden)]

pub mod accident;
mod adapters;
mod assembler;
pub mod cli;
pub mod implementations;
pub mod in_process;
pub mod judge;
pub mod known;
pub mod report;
mod repro;
pub mod runner;
pub mod scenario;
mod storage;
mod stored;

use bp5_model::model;
pub use bp5_model::{generate, plan, protocol, toml_file};
