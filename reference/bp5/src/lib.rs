//! A reference reader and writer of BP5, the file format of ADIOS2.
#![allow(dead_code)]

mod element;
mod error;
#[doc(hidden)]
pub mod format;
#[doc(hidden)]
pub mod operators;
mod rule;

pub use element::ElementType;
pub use error::{Error, ErrorKind, Result};
pub use format::bytes::ByteOrder;
pub use format::directory::FileName;
pub use rule::{Level, Rule};
