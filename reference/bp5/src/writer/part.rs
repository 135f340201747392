//! One rank's finished share of a step, on its way to being committed.

use std::sync::Arc;

use crate::format::bytes::{Cursor, Encode};
use crate::format::layout_id::LayoutId;
use crate::{ByteOrder, Error, FileName, Result, Rule};

/// The metadata of one rank's share of a step. Its data is already in the rank's data file.
#[derive(Clone, Debug)]
pub struct Part {
    pub(super) rank: usize,
    pub(super) layout_id: LayoutId,
    pub(super) layout: Arc<[u8]>,
    pub(super) variables: Vec<u8>,
    /// Empty if the rank set no attribute.
    pub(super) attributes: Vec<u8>,
    /// A position and a length for each flush, then the last position.
    pub(super) segments: Vec<u64>,
}

impl Part {
    /// A message for a process that runs the same version of this crate. It is not for storage.
    pub fn to_bytes(&self) -> Vec<u8> {
        let segments: Vec<u8> = self.segments.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut message = Vec::new();
        message.put_u64(self.rank as u64);
        for piece in [&self.layout[..], &self.variables, &self.attributes, &segments] {
            message.put_u64(piece.len() as u64);
            message.extend_from_slice(piece);
        }
        message
    }

    /// The part that [`to_bytes`](Self::to_bytes) made this message from.
    pub fn from_bytes(message: &[u8]) -> Result<Self> {
        Self::decode(Cursor::new(message, FileName::Metadata, 0, ByteOrder::Little, Rule::Commit))
            .ok_or_else(|| {
                Error::invalid(Rule::Commit, "the message is not a rank's part of a step")
            })
    }

    fn decode(mut message: Cursor<'_>) -> Option<Self> {
        let rank = message.u64("").ok()?.try_into().ok()?;
        let mut piece = || message.u64("").and_then(|length| message.take(length, "")).ok();
        let [layout, variables, attributes, segments] = [piece()?, piece()?, piece()?, piece()?];
        (message.is_empty() && segments.len() % 16 == 8).then(|| Self {
            rank,
            layout_id: LayoutId::of(layout.rest()),
            layout: layout.rest().into(),
            variables: variables.rest().to_vec(),
            attributes: attributes.rest().to_vec(),
            segments: segments.words().collect(),
        })
    }
}
