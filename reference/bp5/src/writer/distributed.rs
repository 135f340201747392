//! Writing from several processes, each to its own data file, with only metadata passed between.
//!
//! One process opens a [`Coordinator`]. After that, each rank joins as a [`Member`]. For each step,
//! every member sends its [`Part`] to the coordinator, by MPI or any other means.
//!
//! ```
//! use bp5::distributed::{Coordinator, Member, Part};
//! use bp5::{Placement, WriterOptions};
//!
//! # let directory = tempfile::tempdir().unwrap();
//! # let path = directory.path();
//! let options = WriterOptions::new().ranks(2);
//! let mut coordinator = Coordinator::open(path, &options)?;
//! let mut parts = Vec::new();
//! for rank in 0..2 {
//!     let mut member = Member::join(path, &options, rank)?;
//!     member.rank().put_array("x", &Placement::joined(0), &[rank as f64; 3])?;
//!     let message = member.finish_step()?.to_bytes();
//!     parts.push(Part::from_bytes(&message)?);
//!     member.close()?;
//! }
//! coordinator.commit(&parts)?;
//! coordinator.close()?;
//! # Ok::<(), bp5::Error>(())
//! ```

use std::path::Path;
use std::sync::Arc;

use super::commit::Committer;
use super::definitions::Definitions;
use super::growing_file::DataFile;
pub use super::part::Part;
use super::rank_state::RankState;
use crate::format::attributes::{AttributeLayout, GENERIC_LAYOUT};
use crate::format::bytes::Cursor;
use crate::format::layout::Layout;
use crate::format::variables::{Content, VariableLayout, VariableRecord};
use crate::store::{Directory, Files};
use crate::{ByteOrder, Error, FileName, Rank, Result, Rule, WriterOptions};

/// Holds the dataset's lock and commits its steps. After any failure it refuses further work.
pub struct Coordinator {
    committer: Committer,
    definitions: Definitions,
}

impl Coordinator {
    /// Creates the dataset, or prepares it for appending. Members may join once this has returned.
    pub fn open(path: impl AsRef<Path>, options: &WriterOptions) -> Result<Self> {
        require_a_file_each(options)?;
        let (committer, definitions) = Committer::open(&options.files(path.as_ref())?, options)?;
        Ok(Self { committer, definitions })
    }

    /// Commits a step from one part per rank, in the order of the ranks. Ranks that contradict
    /// each other or earlier steps about a type or a shape are refused.
    pub fn commit(&mut self, parts: &[Part]) -> Result<()> {
        let definitions = &mut self.definitions;
        self.committer.guarded(|committer| {
            let ranks = committer.map.file_of_rank.len();
            if !parts.iter().map(|part| part.rank).eq(0..ranks) {
                return Err(Error::invalid(
                    Rule::Commit,
                    format!("a step takes one part from each of {ranks} ranks, in order"),
                ));
            }
            for part in parts {
                admit(definitions, part)
                    .map_err(|error| error.within(format_args!("rank {}", part.rank)))?;
            }
            definitions.next_step();
            committer.commit(parts)
        })
    }

    /// Marks the dataset closed. What members have put since the last commit is not part of it.
    pub fn close(mut self) -> Result<()> {
        self.committer.guarded(|committer| {
            if !committer.has_steps() {
                let ranks = committer.map.file_of_rank.len();
                let empty =
                    |rank| RankState::default().finish_step(rank, ranks, 0, &self.definitions);
                committer.commit(&Vec::from_iter((0..ranks).map(empty)))?;
            }
            committer.close()
        })
    }

    /// As [`close`](Self::close) after a failure: a dataset without steps gains no empty one.
    pub fn abandon(mut self) -> Result<()> {
        self.committer.guarded(Committer::close)
    }
}

/// Checks and records what a part says, by reading it as a reader would.
fn admit(definitions: &mut Definitions, part: &Part) -> Result<()> {
    let cursor = |bytes, file| Cursor::new(bytes, file, 0, ByteOrder::Little, Rule::Commit);
    let layout = VariableLayout::decode(&Layout::decode(cursor(&part.layout, FileName::Layouts))?)?;
    let record = VariableRecord::decode(cursor(&part.variables, FileName::Metadata), &layout)?;
    for field in record.present(None) {
        let (dimensions, shape) = match record.content(field)?.0 {
            Content::Array(entry) => (entry.dimensions, entry.shape),
            Content::Value(_) => (0, Vec::new()),
        };
        let (name, signature) = (&field.declaration.name, field.declaration.signature(dimensions));
        definitions
            .check(name, signature, Some(&shape))
            .map_err(|error| error.within(format_args!("variable {name:?}")))?;
        definitions.record(name, signature, &shape);
    }
    if !part.attributes.is_empty() {
        let layout = Layout::decode(cursor(&GENERIC_LAYOUT.1, FileName::Layouts))?;
        let record = cursor(&part.attributes, FileName::Metadata);
        for (name, attribute) in AttributeLayout::decode(&layout)?.decode_record(record)? {
            definitions
                .admit_attribute(&name, &attribute)
                .map_err(|error| error.within(format_args!("attribute {name:?}")))?;
        }
    }
    Ok(())
}

/// One rank in a process of its own.
pub struct Member {
    number: usize,
    options: WriterOptions,
    state: RankState,
    file: DataFile,
    definitions: Definitions,
}

impl Member {
    /// Joins a dataset that a [`Coordinator`] has opened with the same options.
    pub fn join(path: impl AsRef<Path>, options: &WriterOptions, rank: usize) -> Result<Self> {
        require_a_file_each(options)?;
        options.require_rank(rank)?;
        let files = Files(Arc::new(Directory::create(Directory::open(path)?.path())?));
        let mut definitions = Definitions::default();
        let state =
            RankState::resume(&files, rank..rank + 1, options.ranks, &mut definitions)?.remove(0);
        Ok(Self {
            number: rank,
            options: *options,
            state,
            file: DataFile::open(&files, rank, 1)?,
            definitions,
        })
    }

    /// The rank, to put things into the current step.
    pub fn rank(&mut self) -> Rank<'_> {
        Rank {
            state: &mut self.state,
            file: &mut self.file,
            definitions: &mut self.definitions,
            options: &self.options,
        }
    }

    /// Writes out the rank's data, and returns what the coordinator needs to commit it.
    pub fn finish_step(&mut self) -> Result<Part> {
        self.file.finish_step(self.options.durable)?;
        self.definitions.next_step();
        let (ranks, file_end) = (self.options.ranks, self.file.end());
        Ok(self.state.finish_step(self.number, ranks, file_end, &self.definitions))
    }

    /// Closes the rank's data file, before the coordinator closes the dataset. An error means that
    /// its data may not have been stored; dropping the member would not tell.
    pub fn close(self) -> Result<()> {
        self.file.close()
    }
}

fn require_a_file_each(options: &WriterOptions) -> Result<()> {
    match options.file_count()? == options.ranks {
        true => Ok(()),
        false => Err(Error::invalid(
            Rule::WriterMap,
            "ranks in separate processes cannot share a data file",
        )),
    }
}
