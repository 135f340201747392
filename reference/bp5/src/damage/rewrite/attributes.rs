//! What attributes the steps that are kept must set, so that each has those that it had.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use super::openpmd::{self, Series};
use crate::damage::inspection::Examined;
use crate::format::attributes::GENERIC_LAYOUT;
use crate::format::bytes::Cursor;
use crate::format::layout::Layout;
use crate::format::layout_id::LayoutId;
use crate::{Attribute, ByteOrder, ElementType, FileName, Reader, Rule};

pub(super) type Attributes = BTreeMap<String, Attribute>;

#[derive(Default)]
pub(super) struct Ledger<'a> {
    keeps_numbers: bool,
    /// How many steps have been kept.
    kept: usize,
    pub series: Option<Series<'a>>,
    /// What each step since the last kept one has set.
    pending: Vec<Attributes>,
    is_pending_incomplete: bool,
    /// What the new dataset's attributes are so far.
    current: Attributes,
    /// The type that each attribute had first, which ADIOS2 holds it to.
    types: BTreeMap<String, ElementType>,
    pub moved: BTreeSet<String>,
    pub renamed: BTreeSet<(String, String)>,
    /// Whether a kept step is or follows one whose attributes do not read.
    pub is_incomplete: bool,
}

impl<'a> Ledger<'a> {
    pub fn new(keeps_numbers: bool, series: Option<Series<'a>>) -> Self {
        Self { keeps_numbers, series, ..Self::default() }
    }

    /// Takes in a step that is not kept.
    pub fn skip(&mut self, step: &Examined) {
        let (set, _) = self.read(step, self.keeps_numbers.then_some(step.number));
        self.pending.push(set);
    }

    /// Takes in a step that is kept. Returns what each step skipped before it is to set, if those
    /// stay as empty steps; and all that it is to set itself, unless its own records will do.
    pub fn keep(&mut self, step: &Examined) -> (Vec<Attributes>, Attributes, bool) {
        let skipped = if self.keeps_numbers { mem::take(&mut self.pending) } else { Vec::new() };
        self.current
            .extend(skipped.iter().flatten().map(|(name, set)| (name.clone(), set.clone())));
        let place = if self.keeps_numbers { step.number } else { self.kept };
        let (own, is_as_stored) = self.read(step, Some(place));
        self.kept += 1;
        self.is_incomplete |= self.is_pending_incomplete;

        let mut adopted = self.take_changes();
        adopted.retain(|name, _| !own.contains_key(name));
        self.moved.extend(adopted.keys().cloned());
        let is_as_stored = is_as_stored && adopted.is_empty();
        adopted.extend(own);
        self.current.extend(adopted.clone());
        (skipped, adopted, is_as_stored)
    }

    /// After the last kept step: the new attributes, if that step is to set them, and the names of
    /// the rest. It cannot set a changed one without giving itself a value that it never had.
    pub fn finish(&mut self) -> (Attributes, Vec<String>) {
        let changes = self.take_changes().into_iter();
        let (new, lost): (Attributes, Attributes) =
            changes.partition(|(name, _)| !self.keeps_numbers && !self.current.contains_key(name));
        self.moved.extend(new.keys().cloned());
        (new, lost.into_keys().collect())
    }

    /// Whether this was an openPMD series, and has lost the attributes that make it one.
    pub fn has_lost_series(&self) -> bool {
        self.series.is_some() && self.is_incomplete && !self.current.contains_key(openpmd::VERSION)
    }

    /// What a step is to set at its `place` in the new dataset, and whether its records say just that.
    fn read(&mut self, step: &Examined, place: Option<usize>) -> (Attributes, bool) {
        let mut is_as_stored = step.has_all_attributes();
        self.is_pending_incomplete |= !is_as_stored;
        let mut set = Attributes::new();
        for (name, attribute) in &step.attributes {
            let (mut free_name, element_type) = (name.clone(), attribute.element_type());
            while *self.types.entry(free_name.clone()).or_insert(element_type) != element_type {
                free_name = format!("{free_name}.{element_type}");
            }
            if free_name != *name {
                is_as_stored = false;
                self.renamed.insert((name.clone(), free_name.clone()));
            }
            set.insert(free_name, attribute.clone());
        }
        let is_adapted = self.series.as_mut().is_some_and(|it| it.adapt(step, place, &mut set));
        (set, is_as_stored && !is_adapted)
    }

    fn take_changes(&mut self) -> Attributes {
        let mut changes: Attributes = self.pending.drain(..).flatten().collect();
        changes.retain(|name, attribute| self.current.get(name) != Some(attribute));
        changes
    }
}

/// The layout in which to write moved attributes. ADIOS2 swaps their values by the byte order of
/// the dataset, so a big-endian one lends its own form of the generic layout.
pub(super) fn layout_for(reader: &Reader) -> (LayoutId, ByteOrder) {
    let (id, description) = &*GENERIC_LAYOUT;
    let is_generic = |found: &Layout<'_>| {
        let rule = Rule::LayoutDescription;
        let ours = Cursor::new(description, FileName::Layouts, 0, ByteOrder::Little, rule);
        let ours = Layout::decode(ours)?;
        Ok((found.byte_order, found.version) == (ByteOrder::Big, ours.version)
            && found.structs().eq(ours.structs()))
    };
    let layouts = &reader.dataset.layouts;
    let lent = layouts.ids().into_iter().find(|&id| layouts.with(id, is_generic).unwrap_or(false));
    lent.map_or((*id, ByteOrder::Little), |lent| (lent, ByteOrder::Big))
}
