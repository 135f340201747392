//! What holds across steps: which steps have each variable, and each attribute's value so far.
//!
//! Each takes a pass over the metadata, so it is gathered on first use and extended from there.

use std::collections::BTreeMap;
use std::sync::Mutex;

use foldhash::HashMap;

use crate::fast::columns::Columns;
use crate::{Attribute, ElementType, Result, Step, VariableKind};

/// A variable across all steps.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VariableSummary {
    /// Its kind in its first step.
    pub kind: VariableKind,
    /// Its type in its first step.
    pub element_type: ElementType,
    /// The numbers of the steps in which it is present.
    pub steps: Vec<usize>,
}

#[derive(Default)]
pub(super) struct History {
    pub variables: Mutex<VariableHistory>,
    pub attributes: Mutex<AttributeHistory>,
    pub columns: Mutex<Columns>,
}

#[derive(Default)]
pub(super) struct VariableHistory {
    pub steps_seen: usize,
    pub variables: HashMap<String, VariableSummary>,
}

impl VariableHistory {
    /// Those of the steps seen so far that have the variable.
    pub fn steps_of(&self, name: &str) -> &[usize] {
        let steps = self.variables.get(name).map_or(&[][..], |known| &known.steps);
        // A step that turned out to be damaged may have been added in part.
        steps.strip_suffix(&[self.steps_seen]).unwrap_or(steps)
    }

    pub fn add(&mut self, step: &Step) -> Result<()> {
        step.declarations(|declaration| match self.variables.get_mut(&declaration.name) {
            Some(known) if known.steps.last() == Some(&step.number) => {}
            Some(known) => known.steps.push(step.number),
            None => {
                let (kind, element_type) = (declaration.kind, declaration.element_type);
                let summary = VariableSummary { kind, element_type, steps: vec![step.number] };
                self.variables.insert(declaration.name.clone(), summary);
            }
        })?;
        self.steps_seen += 1;
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct AttributeHistory {
    pub steps_seen: usize,
    /// Each value that an attribute has had, with the step that set it.
    changes: BTreeMap<String, Vec<(usize, Attribute)>>,
}

impl AttributeHistory {
    pub fn add(&mut self, step: &Step) -> Result<()> {
        for (name, attribute) in step.attribute_changes()? {
            self.changes.entry(name).or_default().push((step.number, attribute));
        }
        self.steps_seen += 1;
        Ok(())
    }

    pub fn get(&self, name: &str, step: usize) -> Option<&Attribute> {
        latest(self.changes.get(name)?, step)
    }

    pub fn at(&self, step: usize) -> impl Iterator<Item = (&String, &Attribute)> {
        self.changes.iter().filter_map(move |(name, changes)| Some((name, latest(changes, step)?)))
    }
}

fn latest(changes: &[(usize, Attribute)], step: usize) -> Option<&Attribute> {
    let so_far = &changes[..changes.partition_point(|&(set, _)| set <= step)];
    so_far.last().map(|(_, attribute)| attribute)
}
