//! A reference reader and writer of BP5, the file format of ADIOS2. It links neither ADIOS2 nor FFS.
//!
//! ```
//! use bp5::{Placement, Reader, Selection, Writer};
//! use ndarray::array;
//!
//! # let directory = tempfile::tempdir().unwrap();
//! # let path = directory.path().join("run.bp");
//! let mut writer = Writer::create(&path)?;
//! writer.put_attribute("heat/units", "K")?;
//! writer.put_array("heat", &Placement::whole(), &array![[1.0, 2.0], [3.0, 4.0]])?;
//! writer.end_step()?;
//! writer.close()?;
//!
//! let heat = Reader::open(&path)?.step(0)?.variable("heat")?;
//! let column = heat.read::<f64>(&Selection::all().region(&[0, 1], &[2, 1]))?;
//! assert_eq!(column, array![[2.0], [4.0]].into_dyn());
//! # Ok::<(), bp5::Error>(())
//! ```
//!
//! No dataset, however damaged, causes a panic or an allocation that its bytes cannot justify. An
//! [`Error`] names the file, the byte offset and the [`Rule`] of the specification that is broken.
#![warn(missing_docs)]

mod buffer;
mod convert;
#[cfg(feature = "cuda")]
pub mod cuda;
mod damage;
mod fast;
#[doc(hidden)]
pub mod operators;
mod reader;
mod selection;
pub mod store;
mod writer;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use ndarray;
pub use num_complex::Complex;

#[doc(hidden)]
pub use bp5_format as format;
#[doc(inline)]
pub use bp5_format::{
    ArrayOrder, Attribute, ByteOrder, Element, ElementType, Error, ErrorKind, FileName, Level,
    LongDouble, LongDoubleFormat, Result, Rule, Value, VariableKind, limits, with_element,
};
pub use buffer::{Destination, Source};
#[doc(hidden)]
pub use damage::explain;
pub use damage::{check, repair, salvage};
pub use fast::statistics::MinMax;
pub use reader::{Block, Reader, Step, StructField, Variable, VariableSummary};
pub use selection::Selection;
pub use writer::{Mode, Operator, Placement, Rank, Writer, WriterOptions, distributed};

/// What this crate's mutexes guard is whole between any two statements, so a panic spoils nothing.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() }
}
