//! Keeps true what an openPMD series says about its steps.
//!
//! It says so in attributes, which hold until they are set again. One that a lost step leaves
//! stale, or that names a step by its old number, spoils an iteration that is intact.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::attributes::Attributes;
use crate::damage::inspection::Examined;
use crate::{Attribute, Reader};

/// openPMD-api opens nothing without this.
pub(super) const VERSION: &str = "/openPMD";
/// The iterations that a step holds.
const SNAPSHOT: &str = "/data/snapshot";
/// With a group's path: the last step that has the group.
const GROUP_TABLE: &str = "__openPMD_groups/";

pub(super) struct Series<'a> {
    reader: &'a Reader,
    /// Whether all iterations use the same names, so that only the step tells them apart.
    is_variable_based: bool,
    last_iteration: Option<u64>,
    iterations: OnceCell<BTreeSet<u64>>,
    /// The new number of each step that has one.
    places: BTreeMap<u64, u64>,
    pub stand_ins: Vec<(usize, u64)>,
}

impl<'a> Series<'a> {
    /// None if the dataset is something else, by its first steps whose attributes all read.
    pub fn of(reader: &'a Reader) -> Option<Self> {
        let is_its_own = |(name, _): &(String, _)| {
            name == VERSION || name.starts_with("__openPMD_") || name.ends_with("/timeUnitSI")
        };
        let mut first =
            steps(reader).filter(|it| it.has_all_attributes() || !it.attributes.is_empty()).take(2);
        first.any(|step| step.attributes.iter().any(is_its_own)).then(|| Self {
            reader,
            is_variable_based: false,
            last_iteration: None,
            iterations: OnceCell::new(),
            places: BTreeMap::new(),
            stand_ins: Vec::new(),
        })
    }

    /// Fits what a step sets to its `place` in the new dataset, if it has one. Says if that changed it.
    pub fn adapt(&mut self, step: &Examined, place: Option<usize>, set: &mut Attributes) -> bool {
        let before = set.clone();
        self.places.extend(place.map(|place| (step.number as u64, place as u64)));
        set.retain(|name, attribute| {
            let last_step = numbers(attribute).next().filter(|_| name.starts_with(GROUP_TABLE));
            let Some(old) = last_step.filter(|&old| old <= step.number as u64) else { return true };
            self.places.get(&old).map(|&new| *attribute = new.into()).is_some()
        });

        self.is_variable_based |= set.get("/iterationEncoding") == Some(&"variableBased".into());
        // Of several steps that claim an iteration, openPMD-api reads the last or the first,
        // by its access mode. It fails on one that claims none.
        if self.is_variable_based
            && place.is_some()
            && !step.has_all_attributes()
            && !set.contains_key(SNAPSHOT)
            && let Some(iteration) = self.unused_iteration()
        {
            set.insert(SNAPSHOT.into(), Attribute::from(&[iteration][..]));
            self.stand_ins.push((step.number, iteration));
        }
        self.last_iteration =
            set.get(SNAPSHOT).and_then(|it| numbers(it).last()).or(self.last_iteration);
        *set != before
    }

    fn unused_iteration(&self) -> Option<u64> {
        let used = self.iterations.get_or_init(|| {
            let all = steps(self.reader).flat_map(|step| step.attributes);
            let snapshots = all.filter(|(name, _)| name == SNAPSHOT);
            snapshots.flat_map(|(_, snapshot)| Vec::from_iter(numbers(&snapshot))).collect()
        });
        let is_free = |number: &u64| {
            !used.contains(number) && self.stand_ins.iter().all(|(_, taken)| taken != number)
        };
        (self.last_iteration?.checked_add(1)?..u64::MAX).find(is_free)
    }
}

fn steps(reader: &Reader) -> impl Iterator<Item = Examined> {
    (0..reader.index.steps.len()).map(|number| Examined::decode(reader, number, false))
}

fn numbers(attribute: &Attribute) -> impl Iterator<Item = u64> {
    attribute.values().iter().filter_map(|value| value.get())
}
