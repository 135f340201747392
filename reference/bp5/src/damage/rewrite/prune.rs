//! Takes what is damaged out of a step, so that the rest can be kept.

use std::collections::{BTreeMap, BTreeSet};

use crate::damage::add_to_runs;
use crate::damage::inspection::{Examined, Scope};
use crate::damage::verify::true_range;
use crate::format::bytes::Cursor;
use crate::format::variables::VariableRecord;
use crate::salvage::{Missing, What};
use crate::{Block, Error, MinMax, Result, Variable, VariableKind};

/// What a step loses. A lost block stays as an empty one, so that the others keep their numbers.
#[derive(Default)]
pub(crate) struct Losses<'a> {
    attributes: Option<&'a Error>,
    ranks: BTreeMap<usize, &'a Error>,
    variables: BTreeMap<&'a str, &'a Error>,
    blocks: Blocks<'a>,
    /// These blocks stay, with statistics that are worked out from their data.
    statistics: Blocks<'a>,
}

/// By their variables' names and their numbers, with the first reason.
type Blocks<'a> = BTreeMap<&'a str, (BTreeSet<usize>, &'a Error)>;

impl<'a> Losses<'a> {
    /// None if the step is damaged and has no variable left.
    pub fn of(step: &'a Examined) -> Option<Self> {
        let mut losses = Self::default();
        step.step.as_ref()?;
        for flaw in step.damage() {
            let problem = &flaw.problem;
            let add = |blocks: &mut Blocks<'a>, variable: usize, number| {
                let lost = blocks.entry(step.variables[variable].name());
                lost.or_insert((BTreeSet::new(), problem)).0.insert(number);
            };
            match &flaw.scope {
                Scope::Step => return None,
                Scope::Attributes => drop(losses.attributes.get_or_insert(problem)),
                &Scope::Rank(rank) => drop(losses.ranks.entry(rank).or_insert(problem)),
                Scope::Variable(name) => drop(losses.variables.entry(name).or_insert(problem)),
                &Scope::Block(variable, number) => add(&mut losses.blocks, variable, number),
                &Scope::Statistics(variable, number) => {
                    add(&mut losses.statistics, variable, number)
                }
            }
        }
        step.variables.iter().for_each(|variable| losses.spread(variable));
        let has_any = || step.variables.iter().any(|variable| losses.keeps_any_of(variable));
        (step.whole().is_ok() || has_any()).then_some(losses)
    }

    /// Adds what would change its meaning without what is lost.
    fn spread(&mut self, variable: &'a Variable) {
        let (name, kind) = (variable.name(), variable.kind());
        if let (VariableKind::JoinedArray | VariableKind::LocalValue, Some(&why)) =
            (kind, self.ranks.values().next())
        {
            self.variables.entry(name).or_insert(why);
        }
        if let (VariableKind::JoinedArray, Some((lost, _))) = (kind, self.blocks.get_mut(name)) {
            lost.extend(lost.first().map_or(0..0, |&first| first..variable.block_count()));
        }
        if let Some(&(_, why)) = self.blocks.get(name).filter(|_| !self.keeps_any_of(variable)) {
            self.variables.entry(name).or_insert(why);
            self.blocks.remove(name);
        }
    }

    pub fn keeps(&self, block: &Block<'_>) -> bool {
        let name = block.variable.name();
        !self.ranks.contains_key(&block.rank())
            && !self.variables.contains_key(name)
            && !self.blocks.get(name).is_some_and(|(lost, _)| lost.contains(&block.number()))
    }

    pub fn keeps_any_of(&self, variable: &Variable) -> bool {
        let is_touched = self.blocks.contains_key(variable.name());
        variable
            .blocks()
            .any(|block| self.keeps(&block) && (!is_touched || block.byte_length() > 0))
    }

    pub fn has_rank(&self, rank: usize) -> bool {
        !self.ranks.contains_key(&rank)
    }

    pub fn list(&self, step: usize) -> impl Iterator<Item = Missing> {
        let ranks = self.ranks.iter().map(|(&rank, &why)| (What::Rank(rank), why));
        let variables =
            self.variables.iter().map(|(&name, &why)| (What::Variable(name.into()), why));
        let of_blocks = |blocks: &Blocks<'a>, what: fn(_, _) -> What| {
            Vec::from_iter(blocks.iter().map(|(&name, (lost, why))| {
                let mut runs = Vec::new();
                lost.iter().for_each(|&number| add_to_runs(&mut runs, number));
                (what(name.to_owned(), runs), *why)
            }))
        };
        let blocks =
            [of_blocks(&self.blocks, What::Blocks), of_blocks(&self.statistics, What::Statistics)]
                .concat();
        let attributes = self.attributes.map(|why| (What::Attributes, why));
        ranks.chain(variables).chain(blocks).chain(attributes).map(move |(what, why)| Missing {
            step,
            what,
            reason: why.clone(),
        })
    }

    /// Changes `bytes`, a copy of a rank's record that starts at `start` in `md.0`.
    pub fn apply(
        &self,
        step: &Examined,
        rank: usize,
        record: &VariableRecord<'_>,
        start: u64,
        bytes: &mut [u8],
    ) -> Result<()> {
        if self.variables.is_empty() && self.blocks.is_empty() && self.statistics.is_empty() {
            return Ok(());
        }
        let within = |field: Cursor<'_>| {
            (field.offset() - start) as usize..(field.offset() + field.len() - start) as usize
        };
        // The blocks that are left no longer add up to it.
        bytes[within(record.data_size_field()?)].fill(0);
        for (offset, mask) in self.variables.keys().flat_map(|name| record.presence_bits(name)) {
            bytes[(offset - start) as usize] &= !mask;
        }
        for variable in step.variables.iter().filter(|variable| {
            self.blocks.contains_key(variable.name())
                || self.statistics.contains_key(variable.name())
        }) {
            let (element_type, zeroed) =
                (variable.element_type(), self.statistics.get(variable.name()));
            let parts = variable.parts.iter().filter(|part| part.rank == rank);
            for (part, field) in parts.zip(record.present(Some(variable.name()))) {
                let Some((counts, statistics)) = record.block_lists(field)? else { continue };
                for block in variable.blocks_of(part) {
                    let range = if !self.keeps(&block) {
                        let tuple = 8 * part.dimensions;
                        bytes[within(counts)][block.index * tuple..][..tuple].fill(0);
                        None
                    } else if zeroed.is_some_and(|(zeroed, _)| zeroed.contains(&block.number())) {
                        true_range(block)?
                    } else {
                        continue;
                    };
                    let range = range.or_else(|| MinMax::of_nothing(element_type));
                    if let Some((statistics, MinMax { min, max })) = statistics.zip(range) {
                        let mut pair = [min.as_bytes(), max.as_bytes()].concat();
                        variable.byte_order().swap_with_native(&mut pair, element_type.size());
                        bytes[within(statistics)][block.index * pair.len()..][..pair.len()]
                            .copy_from_slice(&pair);
                    }
                }
            }
        }
        Ok(())
    }
}
