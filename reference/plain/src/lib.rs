//! The reference reader and writer of BP5, written to be read with `docs/spec/` at hand.
//!
//! Each function is a section of the specification, and names it. There is no cache, thread or
//! recovery: programs want the crate `bp5`, which is fast and is tested to agree with this one.
//!
//! | Read in this order | For |
//! | --- | --- |
//! | `reader.rs` | from the files to a step's variables and attributes |
//! | `variable.rs` | what the ranks' records mean together |
//! | `cells.rs` | from a box to the bytes of its blocks, and into an array |
//! | `writer.rs` | the same way back, and the commit |
//! | `append.rs` | taking over a dataset |
//! | `cuda.rs` | arrays on a GPU |
//!
//! The bytes of each structure are the business of `bp5-format`.
//!
//! ```
//! use bp5_plain::{Options, Place, Reader, Writer, no_operators};
//! use ndarray::array;
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("run.bp");
//! let mut writer = Writer::create(&path, Options { file_of_rank: vec![0, 0], ..Options::default() })?;
//! for (rank, row) in [array![[1.0, 2.0]], array![[3.0, 4.0]]].iter().enumerate() {
//!     let place = Place::Global { shape: &[2, 2], start: &[rank as u64, 0] };
//!     writer.put_block(rank, "heat", place, row.view().into_dyn(), None)?;
//! }
//! writer.end_step()?;
//! writer.close()?;
//!
//! let reader = Reader::open(&path, no_operators)?;
//! let heat = &reader.variables(0)?["heat"];
//! assert_eq!(reader.read::<f64>(heat, &[0, 1], &[2, 1])?, array![[2.0], [4.0]].into_dyn());
//! # Ok::<(), bp5_format::Error>(())
//! ```
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod append;
mod cells;
#[cfg(feature = "cuda")]
pub mod cuda;
mod files;
mod reader;
mod statistics;
mod variable;
mod writer;

pub use cells::{Decode, no_operators};
pub use reader::Reader;
pub use statistics::Statistics;
pub use variable::{Block, Variable};
pub use writer::{Encode, Options, Place, Writer};
