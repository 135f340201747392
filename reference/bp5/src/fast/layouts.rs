//! The layouts of `mmd.0`, each decoded when a record first needs it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::cache::Cache;
use crate::format::attributes::AttributeLayout;
use crate::format::bytes::Cursor;
use crate::format::layout::{Entry, Layout};
use crate::format::layout_id::LayoutId;
use crate::format::variables::VariableLayout;
use crate::store::Files;
use crate::{ByteOrder, Error, ErrorKind, FileName, Result, Rule, locked};

/// Of descriptions, the most whose decoded layouts are kept. A run that adds a variable in every
/// step has a layout for each, and each lists all variables so far.
const CACHED_BYTES: usize = 32 << 20;
/// An entry's two lengths and its ID.
const FRAME_LENGTH: u64 = 28;

pub(crate) struct Layouts {
    files: Files,
    byte_order: ByteOrder,
    state: Mutex<State>,
    has_repeats: AtomicBool,
    of_variables: Cache<LayoutId, Arc<VariableLayout>>,
    of_attributes: Cache<LayoutId, Arc<AttributeLayout>>,
}

#[derive(Default)]
struct State {
    descriptions: HashMap<LayoutId, Range<u64>>,
    /// Where the last whole entry ends.
    end: u64,
    /// Why the bytes after `end` are no entry. They may be one that is still being written.
    tail: Option<Error>,
}

impl Layouts {
    pub fn new(files: Files, byte_order: ByteOrder) -> Self {
        Self {
            files,
            byte_order,
            state: Mutex::default(),
            has_repeats: false.into(),
            of_variables: Cache::new(CACHED_BYTES),
            of_attributes: Cache::new(CACHED_BYTES),
        }
    }

    /// Finds the entries added since the last call. Returns where the whole ones end and, if more
    /// bytes follow, what is wrong with those.
    pub fn refresh(&self) -> Result<(u64, Option<Error>)> {
        let length = self.files.length(FileName::Layouts)?;
        let mut state = locked(&self.state);
        state.tail = None;
        while state.end < length && state.tail.is_none() {
            let frame = self
                .files
                .read(FileName::Layouts, state.end..length.min(state.end + FRAME_LENGTH))?;
            match Entry::decode(&mut self.cursor(&frame, state.end), length) {
                Ok(Entry { id, description }) => {
                    state.end = description.end;
                    let first = state.descriptions.entry(id).or_insert(description.clone());
                    self.has_repeats.fetch_or(*first != description, Ordering::Relaxed);
                }
                Err(error) if error.kind() == ErrorKind::Damaged => state.tail = Some(error),
                Err(error) => return Err(error),
            }
        }
        if state.tail.is_some() {
            self.retract_spoiled(&mut state)?;
        }
        Ok((state.end, state.tail.clone()))
    }

    fn retract_spoiled(&self, state: &mut State) -> Result<()> {
        let last = state.descriptions.iter().find(|(_, range)| range.end == state.end);
        let Some((&id, range)) = last else { return Ok(()) };
        let (start, bytes) = (range.start, self.files.read(FileName::Layouts, range.clone())?);
        let Ok(layout) = Layout::decode(self.cursor(&bytes, start)) else { return Ok(()) };
        let next = self.files.read(FileName::Layouts, state.end..state.end + 8).unwrap_or_default();
        if is_spoiled(id, &bytes[..layout.length as usize], self.cursor(&next, state.end)) {
            state.descriptions.remove(&id);
            state.end = start - FRAME_LENGTH;
            let message = "damage begins inside this layout, which does not hash to its ID";
            state.tail = Some(Error::damaged(Rule::LayoutId, message).at(FileName::Layouts, start));
        }
        Ok(())
    }

    /// Whether a layout is there twice, which is the trace that ADIOS2 leaves when it appends.
    pub fn has_repeats(&self) -> bool {
        self.has_repeats.load(Ordering::Relaxed)
    }

    /// Every layout's ID, in the order of the file.
    pub fn ids(&self) -> Vec<LayoutId> {
        let state = locked(&self.state);
        let mut ids: Vec<_> = state.descriptions.keys().copied().collect();
        ids.sort_by_key(|id| state.descriptions[id].start);
        ids
    }

    /// The layout of a variable record.
    pub fn of_variables(&self, record: Cursor<'_>) -> Result<Arc<VariableLayout>> {
        self.of_record(record, &self.of_variables, VariableLayout::decode)
    }

    /// The layout of an attribute record.
    pub fn of_attributes(&self, record: Cursor<'_>) -> Result<Arc<AttributeLayout>> {
        self.of_record(record, &self.of_attributes, AttributeLayout::decode)
    }

    fn of_record<T>(
        &self,
        record: Cursor<'_>,
        cache: &Cache<LayoutId, Arc<T>>,
        understand: fn(&Layout<'_>) -> Result<T>,
    ) -> Result<Arc<T>> {
        let id = LayoutId::decode(&mut { record })?;
        let weighed =
            |layout: &Layout<'_>| Ok((understand(layout)?.into(), layout.length as usize));
        cache.get_or_make(&id, || self.with(id, weighed)).map_err(|error| record.place(error))
    }

    /// Decodes a layout and lends it to `understand`.
    pub fn with<T>(
        &self,
        id: LayoutId,
        understand: impl FnOnce(&Layout<'_>) -> Result<T>,
    ) -> Result<T> {
        let (offset, bytes) = self.description(id)?;
        understand(&Layout::decode(self.cursor(&bytes, offset))?)
    }

    /// Where a layout's description lies, and its bytes.
    pub fn description(&self, id: LayoutId) -> Result<(u64, Vec<u8>)> {
        let range = {
            let state = locked(&self.state);
            state.descriptions.get(&id).cloned().ok_or_else(|| match &state.tail {
                Some(tail) => tail.clone().within(format_args!("the layout {id} is out of reach")),
                None => {
                    Error::damaged(Rule::RecordHeader, format!("the layout {id} is not in mmd.0"))
                }
            })?
        };
        Ok((range.start, self.files.read(FileName::Layouts, range)?))
    }

    fn cursor<'a>(&self, bytes: &'a [u8], offset: u64) -> Cursor<'a> {
        Cursor::new(bytes, FileName::Layouts, offset, self.byte_order, Rule::LayoutEntry)
    }
}

/// Damage that begins inside an entry may leave one that decodes, and shows only in the `next`.
pub(crate) fn is_spoiled(id: LayoutId, description: &[u8], mut next: Cursor<'_>) -> bool {
    next.u64("").is_ok_and(|length| length != LayoutId::LENGTH) && !id.is_hash_of(description)
}
