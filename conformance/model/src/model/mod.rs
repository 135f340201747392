//! What a dataset holds, by meaning. Everything here is plain ndarray slicing in row-major
//! order; nothing knows how BP5 lays out a file.

mod buffer;
mod cells;
mod derived;
mod element;
mod pattern;

use std::borrow::Cow;
use std::collections::BTreeMap;

use ndarray::{ArrayD, ArrayViewD, Axis};

pub(crate) use buffer::buffer;
pub(crate) use cells::{bounds, extents, pack};
pub use element::{Element, Number, parts};
pub(crate) use pattern::patterned;

use crate::protocol::{self, Array, BlockEntry, Operator, Placement, Region, Sequence, Type};
use cells::{inside, paste};

#[derive(Clone, Debug, Default)]
pub(crate) struct Dataset {
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Step {
    pub variables: BTreeMap<String, Variable>,
    /// Only those set in this step.
    pub attributes: BTreeMap<String, Array>,
}

/// A variable in one step. It has at least one block.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    /// How many ranks wrote the step.
    ranks: usize,
    blocks: Vec<Block>,
}

/// One put. A single value is a block of no dimensions.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub rank: usize,
    pub element: Type,
    pub placement: Placement,
    pub cells: ArrayD<Element>,
    pub field: Option<String>,
    pub operator: Option<Operator>,
    pub has_statistics: bool,
    /// The elements of a block that is too large to have `cells`.
    pub sequence: Option<Sequence>,
    /// Whether it belongs to a derived variable whose data is not stored.
    pub is_computed_on_reading: bool,
}

impl Dataset {
    /// The variable in each step that has it, by name.
    pub fn histories(steps: &[Step]) -> BTreeMap<&str, Vec<&Variable>> {
        let mut histories = BTreeMap::<_, Vec<_>>::new();
        for (name, variable) in steps.iter().flat_map(|step| &step.variables) {
            histories.entry(&name[..]).or_default().push(variable);
        }
        histories
    }

    /// One step that holds the blocks of all. A global array has the shape that it had last.
    pub fn flattened(&self) -> Self {
        let mut whole = Step::default();
        whole.attributes.extend(self.steps.iter().flat_map(|step| step.attributes.clone()));
        for (name, history) in Self::histories(&self.steps) {
            let last_shape = history.last().and_then(|variable| variable.shape());
            let mut blocks: Vec<_> = history.iter().flat_map(|step| step.blocks.clone()).collect();
            for block in &mut blocks {
                if let (Placement::GlobalArray { shape, .. }, Some(last)) =
                    (&mut block.placement, &last_shape)
                {
                    shape.clone_from(last);
                }
            }
            let ranks = history.iter().map(|variable| variable.ranks).max().unwrap_or(1);
            whole.variables.insert(name.to_owned(), Variable { ranks, blocks });
        }
        Self { steps: vec![whole] }
    }
}

impl Step {
    /// Blocks are numbered by rank, and then in the order written.
    pub fn put(&mut self, name: &str, ranks: usize, block: Block) {
        let empty = Variable { ranks, blocks: Vec::new() };
        let blocks = &mut self.variables.entry(name.to_owned()).or_insert(empty).blocks;
        blocks.insert(blocks.partition_point(|other| other.rank <= block.rank), block);
    }
}

impl Variable {
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub fn ranks(&self) -> usize {
        self.ranks
    }

    pub fn element(&self) -> Type {
        self.blocks[0].element
    }

    pub fn placement(&self) -> &Placement {
        &self.blocks[0].placement
    }

    pub fn is_array(&self) -> bool {
        self.blocks[0].cells.ndim() > 0
    }

    /// The variable as one member of its struct shows it.
    pub fn member(&self, field: Option<&str>) -> Option<Cow<'_, Self>> {
        if field.is_none() && self.blocks[0].field.is_none() {
            return Some(Cow::Borrowed(self));
        }
        let blocks = self.blocks.iter().filter(|block| block.field.as_deref() == field);
        let blocks: Vec<_> = blocks.cloned().collect();
        (!blocks.is_empty()).then_some(Cow::Owned(Self { ranks: self.ranks, blocks }))
    }

    pub fn shape(&self) -> Option<Vec<u64>> {
        match self.placement() {
            Placement::GlobalValue => Some(Vec::new()),
            Placement::LocalValue => Some(vec![self.ranks as u64]),
            Placement::GlobalArray { shape, .. } => Some(shape.clone()),
            Placement::LocalArray => None,
            &Placement::JoinedArray { axis } => {
                let mut shape = self.blocks[0].count();
                shape[axis] = self.blocks.iter().map(|block| block.count()[axis]).sum();
                Some(shape)
            }
        }
    }

    /// Where each block lies.
    pub fn layout(&self) -> Vec<BlockEntry> {
        let mut stacked = 0;
        let entry = |block: &Block| {
            let count = block.count();
            let start = match &block.placement {
                Placement::GlobalValue => Some(Vec::new()),
                Placement::LocalValue => {
                    return BlockEntry { start: Some(vec![block.rank as u64]), count: vec![1] };
                }
                Placement::GlobalArray { start, .. } => Some(start.clone()),
                Placement::LocalArray => None,
                &Placement::JoinedArray { axis } => {
                    let mut start = vec![0; count.len()];
                    start[axis] = stacked;
                    stacked += count[axis];
                    Some(start)
                }
            };
            BlockEntry { start, count }
        };
        self.blocks.iter().map(entry).collect()
    }

    /// The selected cells. Those that no block covers hold `blank`; of two blocks, the later wins.
    /// What a block has beyond the shape shows only when that block is selected.
    pub fn read(
        &self,
        block: Option<usize>,
        region: Option<&Region>,
        blank: &Element,
    ) -> Result<ArrayD<Element>, String> {
        if let Some(number) = block {
            let block = self.blocks.get(number).ok_or(format!("there is no block {number}"))?;
            let source = block.as_read();
            let count: Vec<_> = source.shape().iter().map(|&extent| extent as u64).collect();
            let region = inside(region, &count)?;
            let mut cells = ArrayD::from_elem(extents(&region.count)?, blank.clone());
            paste(&mut cells, &region.start, source, &vec![0; count.len()]);
            return Ok(cells);
        }
        let region = inside(region, &self.shape().ok_or("a local array has only blocks")?)?;
        if *self.placement() == Placement::GlobalValue {
            return Ok(self.blocks[0].cells.clone());
        }
        let mut cells = ArrayD::from_elem(extents(&region.count)?, blank.clone());
        for (block, entry) in self.blocks.iter().zip(self.layout()) {
            let start = entry.start.unwrap_or_default();
            paste(&mut cells, &region.start, block.as_read(), &start);
        }
        Ok(cells)
    }

    /// Whether its blocks are sequences, which are read by their digest.
    pub fn is_large(&self) -> bool {
        self.blocks[0].sequence.is_some()
    }

    /// The digest of the selected cells, each of which must lie in exactly one sequence.
    pub fn digest(&self, block: Option<usize>, region: Option<&Region>) -> Result<String, String> {
        let blocks = self.blocks.iter().zip(self.layout());
        let mut pieces: Vec<_> =
            blocks.filter_map(|(block, entry)| Some((entry.start?[0], block.sequence?))).collect();
        if let Some(number) = block {
            let (_, sequence) = pieces.get(number).ok_or(format!("there is no block {number}"))?;
            return Ok(protocol::digest(sequence.elements()));
        }
        let region = inside(region, &self.shape().unwrap_or_default())?;
        let (mut next, end) = (region.start[0], region.start[0] + region.count[0]);
        pieces.retain(|&(start, sequence)| start < end && next < start + sequence.count);
        pieces.sort_by_key(|&(start, _)| start);
        let abut = pieces.windows(2).all(|two| two[0].0 + two[0].1.count == two[1].0);
        for (start, sequence) in &mut pieces {
            let Some(skipped) = next.checked_sub(*start).filter(|_| abut) else { break };
            sequence.first += skipped;
            sequence.count = (sequence.count - skipped).min(end - next);
            next += sequence.count;
        }
        if next < end {
            return Err("the blocks of a large array must cover what is read of it once".into());
        }
        Ok(protocol::digest(pieces.into_iter().flat_map(|(_, sequence)| sequence.elements())))
    }
}

impl Block {
    pub fn count(&self) -> Vec<u64> {
        match self.sequence {
            Some(sequence) => vec![sequence.count],
            None => self.cells.shape().iter().map(|&extent| extent as u64).collect(),
        }
    }

    /// Its elements, if they are integers or real.
    pub fn numbers(&self) -> impl Iterator<Item = Number> {
        self.cells.iter().filter_map(|cell| cell.number(self.element))
    }

    pub fn bytes_in_memory(&self) -> usize {
        self.cells.len() * size_of::<Element>()
    }

    /// The cells as a reader sees them, to whom a local value has one axis.
    fn as_read(&self) -> ArrayViewD<'_, Element> {
        match self.placement {
            Placement::LocalValue => self.cells.view().insert_axis(Axis(0)),
            _ => self.cells.view(),
        }
    }
}
