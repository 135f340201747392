//! The steps that a reader sees, indexed once for all of its questions.

use std::collections::BTreeMap;

use crate::model::{Dataset, Step, Variable};
use crate::protocol::{Array, Attribute};

pub(super) struct Contents<'a> {
    pub steps: &'a [Step],
    /// Each variable in the steps that have it.
    pub histories: BTreeMap<&'a str, Vec<&'a Variable>>,
    /// Each attribute's values, with the step that sets each.
    attributes: BTreeMap<&'a str, Vec<(usize, &'a Array)>>,
}

impl<'a> Contents<'a> {
    pub fn of(steps: &'a [Step]) -> Self {
        let mut attributes = BTreeMap::<_, Vec<_>>::new();
        for (number, step) in steps.iter().enumerate() {
            for (name, value) in &step.attributes {
                attributes.entry(&name[..]).or_default().push((number, value));
            }
        }
        Self { steps, histories: Dataset::histories(steps), attributes }
    }

    /// The attributes in force after this many steps.
    pub fn attributes(&self, steps: usize) -> Vec<Attribute> {
        let latest = |(&name, values): (&&str, &Vec<(usize, &Array)>)| {
            let (_, value) = values[..values.partition_point(|&(step, _)| step < steps)].last()?;
            Some(Attribute { name: name.to_owned(), value: (*value).clone() })
        };
        self.attributes.iter().filter_map(latest).collect()
    }
}
