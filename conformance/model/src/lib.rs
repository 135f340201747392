//! What the BP5 conformance suite asks, and the answers that it expects.
//!
//! This crate knows no file format and depends on no implementation of one. It serves
//! `bp5-conformance`, and may change in any release.
//!
//! ```text
//! generate ──► scenario ──► plan ──► protocol: the requests for an adapter
//!                            │
//!                            └─────► model: the right reply to each
//! ```
#![doc(hidden)]

pub mod generate;
pub mod model;
pub mod plan;
pub mod protocol;
pub mod scenario;
pub mod toml_file;
