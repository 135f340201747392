//! `data.N` (`docs/spec/data.md`).

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::elements::in_order;
use super::form::{Form, Sequence};
use super::operators;
use super::part::Part;
use crate::protocol::{Put, Type};
use crate::storage::Piece;

const WIDEST_GAP: u64 = 1 << 36;

/// A put, and where its elements went. A single value takes no room.
pub(super) struct Block<'a> {
    pub put: &'a Put,
    pub is_payload: bool,
    pub location: u64,
    pub length: u64,
    segment: usize,
    bytes: Vec<u8>,
}

#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub position: u64,
    pub length: u64,
}

/// The data files so far. One in which no block lies is never made.
#[derive(Default)]
pub(super) struct DataFiles {
    pub pieces: Vec<Piece>,
    /// Where each file's next segment starts.
    next: BTreeMap<u64, u64>,
}

impl DataFiles {
    /// Stores a step's puts, and gives its blocks and each rank's segments.
    pub fn store<'a>(
        &mut self,
        step: &Part,
        form: &Form,
        file_of_rank: &[u64],
        puts: &'a [Put],
    ) -> Result<(Vec<Block<'a>>, Vec<Vec<Segment>>)> {
        let gap = form.segment_gap.max(form.block_gap);
        ensure!(gap <= WIDEST_GAP, "a gap is at most {WIDEST_GAP} bytes, not {gap}");
        let mut blocks = blocks(step, form, puts)?;
        let mut segments = vec![Vec::<Segment>::new(); file_of_rank.len()];
        for segment in 0..=puts.iter().filter(|put| put.flush).count() {
            for (rank, &file) in form.arrange(Sequence::Segments, file_of_rank.iter().enumerate()) {
                let flushed: u64 = segments[rank].iter().map(|segment| segment.length).sum();
                let position = self.next.get(&file).copied().unwrap_or(0);
                let own = blocks.iter_mut().filter(|block| {
                    (block.put.rank, block.segment) == (rank, segment)
                        && !block.put.count.is_empty()
                });
                let mut length = 0;
                for (number, block) in form.arrange(Sequence::Blocks, own).into_iter().enumerate() {
                    length += if number > 0 { form.block_gap } else { 0 };
                    block.location = flushed + length;
                    let (file, bytes) = (format!("data.{file}"), std::mem::take(&mut block.bytes));
                    self.pieces.push(Piece { file, position: position + length, bytes });
                    length += block.length;
                }
                self.next.insert(file, position + length + form.segment_gap);
                segments[rank].push(Segment { position, length });
            }
        }
        Ok((blocks, segments))
    }
}

fn blocks<'a>(step: &Part, form: &Form, puts: &'a [Put]) -> Result<Vec<Block<'a>>> {
    let (mut blocks, mut segment, mut numbers) = (Vec::new(), 0, BTreeMap::new());
    for put in puts {
        let array = &put.buffer.array;
        ensure!(put.buffer.view.is_none(), "the assembler takes no strides");
        ensure!(array.element != Type::LongDouble, "the assembler has no long double");
        let number = numbers.entry(&put.variable).and_modify(|last| *last += 1).or_insert(0);
        let part = step.at(format_args!("{}/block {number}", put.variable));
        let is_payload = put.operator.is_some() || form.null_operator.contains(&put.variable);
        let bytes = match is_payload {
            _ if put.count.is_empty() => Vec::new(),
            true => operators::payload(&part, form, put)?,
            false => part.of([in_order(&part, array)]),
        };
        let length = bytes.len() as u64;
        blocks.push(Block { put, is_payload, location: 0, length, segment, bytes });
        segment += usize::from(put.flush);
    }
    Ok(blocks)
}
