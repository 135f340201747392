//! Keeps a reader from mixing two runs when the dataset is written anew under it (`COM-3`).
//!
//! Nothing in the format names a run, and two runs of one program may have the very same index.
//! But every writer changes `md.idx` before anything else. So a call that has read something ends
//! by asking whether that file has changed, and if it has, whether the change can be an append.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Mutex;

use foldhash::fast::FixedState;

use crate::format::index::{ACTIVE_FLAG_OFFSET, HEADER_LENGTH};
use crate::store::Files;
use crate::{Error, ErrorKind, FileName, Result, Rule, locked};

const MOST_SAMPLED_METADATA: usize = 64 << 10;
const MOST_SAMPLED_DATA: usize = 4 << 10;

pub(super) struct SameRun(Mutex<State>);

struct State {
    index: IndexState,
    /// Of `md.idx`, of `md.0`, and of the data files.
    samples: [Samples; 3],
    has_changed: bool,
}

struct IndexState {
    /// The header, with the active flag cleared.
    header: Vec<u8>,
    is_closed: bool,
    length: u64,
    revision: u64,
}

/// An append leaves these as they are.
#[derive(Default)]
struct Samples {
    first: Option<Sample>,
    latest: Option<Sample>,
    /// From a read that is yet to be confirmed.
    unconfirmed: Option<Sample>,
}

/// Some committed bytes, as this reader saw them.
#[derive(Clone)]
struct Sample {
    file: FileName,
    bytes: Range<u64>,
    hash: u64,
}

impl SameRun {
    /// To be called before anything else is read.
    pub fn new(files: &Files) -> Result<Self> {
        let (index, samples) = (IndexState::of(files)?, Default::default());
        Ok(Self(Mutex::new(State { index, samples, has_changed: false })))
    }

    /// Is told of committed bytes that have just been read.
    pub fn note(&self, file: FileName, offset: u64, bytes: &[u8]) {
        let (kind, most) = match file {
            FileName::Index => (0, MOST_SAMPLED_METADATA),
            FileName::Data(_) => (2, MOST_SAMPLED_DATA),
            _ => (1, MOST_SAMPLED_METADATA),
        };
        locked(&self.0).samples[kind].unconfirmed.get_or_insert_with(|| {
            // The edges of an array are more often the same in two runs than its middle.
            let skipped = bytes.len().saturating_sub(most) / 2;
            let (start, sampled) =
                (offset + skipped as u64, &bytes[skipped..bytes.len() - skipped]);
            Sample { file, bytes: start..start + sampled.len() as u64, hash: hash(sampled) }
        });
    }

    /// Fails if what was read since the last call may be of another run. If nothing was, this asks
    /// the store only when told to.
    pub fn confirm(&self, files: &Files, always: bool) -> Result<()> {
        let mut state = locked(&self.0);
        if !state.has_changed && (always || state.samples.iter().any(|of| of.unconfirmed.is_some()))
        {
            state.has_changed = !state.is_same_run(files)?;
        }
        if state.has_changed {
            let message = "the dataset was cut back or written anew while open; open it again";
            return Err(Error::new(ErrorKind::Conflict, message).citing(Rule::SingleWriter));
        }
        for samples in &mut state.samples {
            if let Some(confirmed) = samples.unconfirmed.take() {
                let slot =
                    if samples.first.is_none() { &mut samples.first } else { &mut samples.latest };
                *slot = Some(confirmed);
            }
        }
        Ok(())
    }
}

impl State {
    fn is_same_run(&mut self, files: &Files) -> Result<bool> {
        if files.revision()? == self.index.revision {
            return Ok(true);
        }
        let (before, now) = (&self.index, IndexState::of(files)?);
        let has_not_grown = before.is_closed && now.is_closed && now.length <= before.length;
        if has_not_grown || !now.header.starts_with(&before.header) {
            return Ok(false);
        }
        for sample in self.samples.iter().flat_map(|of| [&of.first, &of.latest]).flatten() {
            if !sample.is_still_there(files)? {
                return Ok(false);
            }
        }
        self.index = now;
        Ok(true)
    }
}

impl IndexState {
    /// The revision comes last, so that a writer seen to have closed cannot change it again.
    fn of(files: &Files) -> Result<Self> {
        let header_length = files.length(FileName::Index)?.min(HEADER_LENGTH);
        let mut header = files.read(FileName::Index, 0..header_length)?;
        let is_closed = header.get_mut(ACTIVE_FLAG_OFFSET as usize).map(std::mem::take) == Some(0);
        Ok(Self {
            header,
            is_closed,
            length: files.length(FileName::Index)?,
            revision: files.revision()?,
        })
    }
}

impl Sample {
    fn is_still_there(&self, files: &Files) -> Result<bool> {
        // A writer may have put a new data file in the place of the one that is open.
        if matches!(self.file, FileName::Data(_)) {
            files.close(self.file)?;
        }
        match files.read(self.file, self.bytes.clone()) {
            Err(lost) if lost.kind() == ErrorKind::Damaged => Ok(false),
            found => Ok(hash(&found?) == self.hash),
        }
    }
}

fn hash(bytes: &[u8]) -> u64 {
    FixedState::default().hash_one(bytes)
}
