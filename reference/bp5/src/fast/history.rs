//! What holds across steps: which steps have each variable, and each attribute's value so far.
//!
//! Each takes a pass over the metadata, so it is gathered on first use and extended from there.

use std::collections::BTreeMap;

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
pub(crate) struct VariableHistory {
    pub steps_seen: usize,
    pub variables: BTreeMap<String, VariableSummary>,
}

impl VariableHistory {
    pub fn add(&mut self, step: &Step) -> Result<()> {
        step.declarations(None, |declaration| match self.variables.get_mut(&declaration.name) {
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

/// The steps that have one variable, for a caller that wants none of the others.
#[derive(Default)]
pub(crate) struct Presence {
    pub steps_seen: usize,
    pub steps: Vec<usize>,
}

impl Presence {
    /// Says whether the step has the variable.
    pub fn add(&mut self, step: &Step, name: &str) -> Result<bool> {
        let mut is_present = false;
        step.declarations(Some(name), |_| is_present = true)?;
        self.steps.extend(is_present.then_some(step.number));
        self.steps_seen += 1;
        Ok(is_present)
    }
}

#[derive(Default)]
pub(crate) struct AttributeHistory {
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

    pub fn at(&self, step: usize) -> BTreeMap<String, Attribute> {
        let latest = |(name, changes): (&String, &Vec<(usize, Attribute)>)| {
            let (_, attribute) =
                changes[..changes.partition_point(|&(set, _)| set <= step)].last()?;
            Some((name.clone(), attribute.clone()))
        };
        self.changes.iter().filter_map(latest).collect()
    }
}
