//! `bp5 ls --blocks`. There may be millions, so they are printed as they are found.

use std::ops::Range;

use anyhow::Result;
use bp5::{Block, ErrorKind, MinMax, Reader, Variable};
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::row::{describe_operator, operator_of};
use crate::choice::Names;
use crate::terminal::Terminal;
use crate::{json, words};

pub struct Blocks<'a> {
    pub reader: &'a Reader,
    pub names: Names<'a>,
    pub steps: Range<usize>,
}

impl Blocks<'_> {
    /// Passes over damage, which the listing has marked.
    fn visit(&self, mut visit: impl FnMut(usize, &Variable) -> Result<()>) -> Result<()> {
        for number in self.steps.start..self.steps.end.min(self.reader.step_count()) {
            let Some(step) = unless_damaged(self.reader.step(number))? else { continue };
            let variables = unless_damaged(step.variables())?.into_iter().flatten();
            for (_, variable) in variables.filter(|(name, _)| self.names.contains(name)) {
                unless_damaged(variable)?.map_or(Ok(()), |variable| visit(number, &variable))?;
            }
        }
        Ok(())
    }

    pub fn print(&self, out: &mut Terminal) -> Result<()> {
        self.visit(|step, variable| {
            out.line("");
            out.line(format_args!("step {step}, variable {:?}", variable.name()));
            for block in variable.blocks() {
                if out.is_open() {
                    out.line(format_args!("  block {}: {}", block.number(), describe(block)?));
                }
            }
            Ok(())
        })
    }
}

fn unless_damaged<T>(outcome: bp5::Result<T>) -> bp5::Result<Option<T>> {
    match outcome {
        Err(failure) if matches!(failure.kind(), ErrorKind::Io | ErrorKind::Conflict) => {
            Err(failure)
        }
        outcome => Ok(outcome.ok()),
    }
}

fn describe(block: Block<'_>) -> Result<String> {
    let mut facts = vec![format!("rank {}", block.rank())];
    match block.value() {
        Some(value) => facts.push(value.to_string()),
        None => {
            let at = block.start().map_or(String::new(), |start| format!(" at {start:?}"));
            facts.push(words::shape(block.count()) + &at);
            facts.extend(block.min_max().map(|MinMax { min, max }| format!("{min} to {max}")));
        }
    }
    facts.extend(operator_of(block)?.map(|(name, is_lossy)| describe_operator(&name, is_lossy)));
    Ok(facts.join(", "))
}

impl Serialize for Blocks<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        let listed = self.visit(|step, variable| {
            variable.blocks().try_for_each(|block| {
                let (min_max, operator) = (block.min_max(), operator_of(block)?);
                let entry = json!({
                    "variable": variable.name(),
                    "step": step,
                    "block": block.number(),
                    "rank": block.rank(),
                    "start": block.start().map(json::extents),
                    "count": json::extents(block.count()),
                    "min": min_max.as_ref().map(|known| json::value(&known.min)),
                    "max": min_max.as_ref().map(|known| json::value(&known.max)),
                    "value": block.value().map(json::value),
                    "lossy": operator.as_ref().map_or(Some(false), |&(_, is_lossy)| is_lossy),
                    "operator": operator.map(|(name, _)| name),
                });
                list.serialize_element(&entry).map_err(|error| anyhow::anyhow!("{error}"))
            })
        });
        listed.map_err(S::Error::custom).and_then(|()| list.end())
    }
}
