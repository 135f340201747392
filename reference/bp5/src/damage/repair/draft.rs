//! The mended metadata, held as what differs from the files.

use super::journal::Journal;
use crate::damage::plan::{Plan, contents};
use crate::damage::rewrite::{Destination, HeaderBytes};
use crate::damage::view::Edit;
use crate::format::index::HEADER_LENGTH;
use crate::format::layout_id::LayoutId;
use crate::store::Files;
use crate::{FileName, Result};

pub(super) struct Draft {
    files: Files,
    index: Vec<u8>,
    /// How much of the index names only bytes that `md.0` has both before and after.
    shared_index: usize,
    layouts: Vec<u8>,
    own_layouts: Vec<LayoutId>,
    /// It may be large, and mostly stays as it is.
    metadata: Edit,
    old_length: u64,
}

impl Draft {
    pub fn new(plan: &Plan) -> Result<Self> {
        let files = plan.view.files();
        let layouts =
            plan.mended_layouts.clone().map_or_else(|| contents(&files, FileName::Layouts), Ok)?;
        let known = &plan.reader.dataset.layouts;
        let is_own =
            |id: &LayoutId| known.description(*id).is_ok_and(|(at, _)| at < layouts.len() as u64);
        Ok(Self {
            index: vec![0; HEADER_LENGTH as usize],
            shared_index: HEADER_LENGTH as usize,
            own_layouts: known.ids().into_iter().filter(is_own).collect(),
            layouts,
            metadata: Edit::whole(FileName::Metadata, Vec::new()),
            old_length: files.length_if_present(FileName::Metadata)?.unwrap_or(0),
            files,
        })
    }

    pub fn finish(mut self, header: &HeaderBytes) -> Result<Journal> {
        self.index[..header.len()].copy_from_slice(header);
        let old = contents(&self.files, FileName::Layouts)?;
        let kept = old.iter().zip(&self.layouts).take_while(|(old, new)| old == new).count();
        let layouts =
            Edit { file: FileName::Layouts, kept: kept as u64, tail: self.layouts.split_off(kept) };
        let edits = [layouts, self.metadata, Edit::whole(FileName::Index, self.index)];
        Journal::new(&self.files, edits, self.shared_index)
    }
}

impl Destination for Draft {
    fn layouts(&self) -> Vec<LayoutId> {
        self.own_layouts.clone()
    }

    fn append(&mut self, file: FileName, bytes: &[u8]) -> Result<()> {
        let Edit { kept, tail, .. } = &mut self.metadata;
        let end = *kept + bytes.len() as u64;
        match file {
            FileName::Layouts => self.layouts.extend_from_slice(bytes),
            FileName::Index => {
                self.index.extend_from_slice(bytes);
                self.shared_index =
                    if tail.is_empty() { self.index.len() } else { self.shared_index };
            }
            _ if tail.is_empty()
                && end <= self.old_length
                && self.files.read(file, *kept..end)? == bytes =>
            {
                *kept = end
            }
            _ => tail.extend_from_slice(bytes),
        }
        Ok(())
    }
}
