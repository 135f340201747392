//! Finds the variables that a dataset has, and that no step of its rewritten form does.

use std::collections::BTreeSet;
use std::ops::Range;

use super::prune::Losses;
use crate::damage::add_to_runs;
use crate::damage::inspection::{Examined, Scope};
use crate::format::variables::VariableLayout;
use crate::{Reader, Result};

#[derive(Default)]
pub(super) struct Vanishing {
    /// Their names are looked up only if something is left out.
    whole_steps: Vec<Range<usize>>,
    /// Of the other steps.
    kept: BTreeSet<String>,
    left_out: BTreeSet<String>,
    has_unread_step: bool,
}

impl Vanishing {
    /// A step that is left out has no `losses`.
    pub fn note(&mut self, step: &Examined, losses: Option<&Losses<'_>>) {
        if losses.is_some() && step.flaws.is_empty() {
            return add_to_runs(&mut self.whole_steps, step.number);
        }
        for variable in &step.variables {
            let is_kept = losses.is_some_and(|losses| losses.keeps_any_of(variable));
            if is_kept { &mut self.kept } else { &mut self.left_out }
                .insert(variable.name().to_owned());
        }
        self.left_out
            .extend(step.damage().filter_map(|flaw| step.name_in(&flaw.scope)).map(str::to_owned));
        self.has_unread_step |=
            step.step.is_none() || step.damage().any(|flaw| matches!(flaw.scope, Scope::Rank(_)));
    }

    pub fn names(mut self, reader: &Reader) -> Result<Vec<String>> {
        // The layouts still name the variables of a step that does not read.
        let layouts = &reader.dataset.layouts;
        for id in layouts.ids().into_iter().filter(|_| self.has_unread_step) {
            let fields =
                layouts.with(id, VariableLayout::decode).map_or(Vec::new(), |layout| layout.fields);
            self.left_out.extend(fields.into_iter().map(|field| field.declaration.name));
        }
        let mut vanished = &self.left_out - &self.kept;
        for number in self.whole_steps.into_iter().flatten() {
            if vanished.is_empty() {
                break;
            }
            let step = reader.step_from(number, number..number + 1)?;
            step.declarations(|kept| _ = vanished.remove(&kept.name))?;
        }
        Ok(vanished.into_iter().collect())
    }
}
