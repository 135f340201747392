//! A cap on the size of a plan, so that a slip of the pen cannot exhaust memory.

use std::cell::Cell;

use crate::protocol::Reply;

const MOST_BYTES: usize = 1 << 30;
/// About what a step, a block or a question takes, apart from its elements.
const BYTES_PER_ITEM: usize = 512;

/// The bytes that a plan has taken so far.
#[derive(Default)]
pub(super) struct Budget(Cell<usize>);

impl Budget {
    pub fn spend_on_items(&self, items: usize) -> Result<(), String> {
        self.spend(items.saturating_mul(BYTES_PER_ITEM))
    }

    pub fn spend_on_answer(&self, answer: Option<&Reply>) -> Result<(), String> {
        self.spend_on_items(1)?;
        self.spend(match answer {
            Some(Reply::Array { array }) => array.bytes.len(),
            Some(Reply::Blocks { blocks }) => size_of_val(&blocks[..]),
            Some(Reply::Variables { variables }) => size_of_val(&variables[..]),
            Some(Reply::Attributes { attributes }) => {
                attributes.iter().map(|one| size_of_val(one) + one.value.bytes.len()).sum()
            }
            _ => 0,
        })
    }

    pub fn spend(&self, bytes: usize) -> Result<(), String> {
        self.0.set(self.0.get().saturating_add(bytes));
        if self.0.get() > MOST_BYTES {
            return Err(format!(
                "the scenario is too large: its steps, blocks and answers need more than {} MiB",
                MOST_BYTES >> 20
            ));
        }
        Ok(())
    }
}
