//! The fixed list of ordinary accidents, and what a reader owes after each.

use serde::{Deserialize, Serialize};

/// Something that happens to datasets in ordinary use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Accident {
    /// The writer was killed between two steps.
    NeverClosed,
    /// The writer was killed just before it committed its last step.
    UncommittedStep,
    /// The writer was killed in its first step, with `md.idx` still empty.
    EmptyIndex,
    /// `md.idx` ends in the middle of its header.
    IndexHeaderCut,
    /// `md.idx` is 10 bytes short.
    IndexCut,
    /// A power cut left 41 zeros after the last index record.
    IndexZeroTail,
    /// `md.idx` was not copied.
    IndexMissing,
    /// `md.0` is 50 bytes short.
    MetadataCut,
    /// `md.0` was not copied.
    MetadataMissing,
    /// `mmd.0` is 50 bytes short.
    LayoutsCut,
    /// `mmd.0` was not copied.
    LayoutsMissing,
    /// `data.0` is 24 bytes short.
    DataCut,
    /// `data.0` was not copied.
    DataMissing,
    /// This run had the path open all along, and its last commit lands on the files of the run
    /// before it.
    SecondWriter,
}

impl Accident {
    /// Whether what was committed is all there, so that a reader has no cause for an error.
    pub fn leaves_it_sound(self) -> bool {
        matches!(self, Self::NeverClosed | Self::UncommittedStep)
    }

    /// How many of the `steps` that were written still have a whole index record, and so exist.
    pub(crate) fn committed_steps(self, steps: usize) -> usize {
        match self {
            Self::UncommittedStep | Self::IndexCut => steps.saturating_sub(1),
            Self::EmptyIndex | Self::IndexHeaderCut | Self::IndexMissing => 0,
            _ => steps,
        }
    }

    pub(crate) fn undoes_a_step(self) -> bool {
        self.committed_steps(1) == 0
    }

    /// How many of the committed `steps` a reader may not pass over in silence.
    pub(crate) fn intact_steps(self, steps: usize) -> usize {
        match self {
            Self::NeverClosed | Self::UncommittedStep | Self::IndexCut | Self::IndexZeroTail => {
                steps
            }
            Self::MetadataCut | Self::DataCut => steps.saturating_sub(1),
            _ => 0,
        }
    }
}
