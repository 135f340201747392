//! Turns a selection into reads: which blocks meet the box, and which of their bytes go where.

use std::mem;
use std::ops::Range;

use smallvec::SmallVec;

use super::dataset::Dataset;
use super::projection::Projection;
use crate::buffer::{Elements, Extents, Patch, is_inside};
use crate::fast::runs::{Runs, Span};
use crate::fast::stack::{Share, Stack};
use crate::{
    Block, Destination, ElementType, Error, FileName, Result, Rule, Selection, Variable,
    VariableKind,
};

/// Elements converted at a time.
const CONVERTED_AT_ONCE: usize = 16 << 10;
/// So many plain blocks are handed to the destination together, for it to share among threads.
const MOST_PENDING: usize = 512;

/// A selection of one variable in one step, found to be valid.
pub(super) struct Plan<'a> {
    pub variable: &'a Variable,
    /// If a block was selected, the box counts from that block's corner.
    block: Option<Block<'a>>,
    start: Extents,
    count: Extents,
    /// The numbers of the blocks that may meet the box, if not all may.
    candidates: Option<Vec<usize>>,
    projection: Projection,
}

impl<'a> Plan<'a> {
    /// `wanted` is the destination's type, or none for raw bytes.
    pub fn new(
        variable: &'a Variable,
        selection: &Selection,
        wanted: Option<ElementType>,
    ) -> Result<Self> {
        let plan = Self::in_own_type(variable, selection)?;
        let projection = match wanted {
            Some(wanted) => plan.projection.to(wanted, selection),
            None => plan.projection.raw(),
        };
        let projection = projection.map_err(|error| variable.place(error))?;
        let candidates = match plan.block {
            Some(_) => Some(Vec::new()),
            None => variable.candidates((&plan.start, &plan.count)),
        };
        Ok(Self { projection, candidates, ..plan })
    }

    pub fn shape_of(variable: &'a Variable, selection: &Selection) -> Result<Extents> {
        Ok(Self::in_own_type(variable, selection)?.shape())
    }

    fn in_own_type(variable: &'a Variable, selection: &Selection) -> Result<Self> {
        let refuse = |message| Err(variable.place(Error::invalid(Rule::SelectionBounds, message)));
        let block = selection.block.map(|number| variable.block(number)).transpose()?;
        let Some(bounds) = block.map(|block| block.count()).or(variable.shape()) else {
            return refuse(format!(
                "a local array has no shape; select one of its {} blocks",
                variable.block_count()
            ));
        };
        let (start, count) = match &selection.region {
            None => (Extents::from_elem(0, bounds.len()), bounds.into()),
            Some((start, count)) if is_inside(start, count, bounds) => {
                (start.clone(), count.clone())
            }
            Some((start, count)) => {
                return refuse(format!(
                    "the box of {count:?} at {start:?} does not lie inside {bounds:?}"
                ));
            }
        };
        let projection =
            Projection::new(variable, selection).map_err(|error| variable.place(error))?;
        Ok(Self { variable, block, start, count, candidates: None, projection })
    }

    pub fn shape(&self) -> Extents {
        self.count.iter().copied().chain(self.projection.last_axis).collect()
    }

    /// The blocks that hold some of the box, in the order in which they are laid down.
    fn pieces(&self) -> impl Iterator<Item = Block<'a>> {
        let counted = match self.variable.kind() {
            _ if self.candidates.is_some() => 0,
            VariableKind::GlobalValue => 1,
            _ => usize::MAX,
        };
        let candidates = self.candidates.iter().flatten().map(|&n| self.variable.nth_block(n));
        let blocks =
            self.block.into_iter().chain(candidates).chain(self.variable.blocks().take(counted));
        blocks.filter(|&block| {
            self.projection.bytes.count > 0 && self.overlap(block).all(|(span, _)| span.count > 0)
        })
    }

    /// For each axis, the part of a block that the box holds, and where in the box that starts.
    fn overlap(&self, block: Block<'a>) -> impl Iterator<Item = (Span, u64)> {
        let corner = block.start().filter(|_| self.block.is_none());
        block.count().iter().enumerate().map(move |(axis, &extent)| {
            let corner = corner.map_or(0, |corner| corner[axis]);
            let from = corner.max(self.start[axis]);
            let to = corner.saturating_add(extent).min(self.start[axis] + self.count[axis]);
            (
                Span { extent, start: from - corner, count: to.saturating_sub(from) },
                from - self.start[axis],
            )
        })
    }

    /// How many cells of its shape the blocks hold, having checked that their files hold the blocks.
    pub fn covered_cells(&self) -> Result<u64> {
        let mut covered = 0u64;
        for block in self.pieces() {
            if block.value().is_none() {
                let (file, bytes) = block.extent()?;
                self.variable.dataset().require(file, bytes)?;
            }
            covered =
                covered.saturating_add(self.overlap(block).map(|(span, _)| span.count).product());
        }
        Ok(covered.saturating_mul(self.projection.last_axis.unwrap_or(1)))
    }

    /// Fills the destination, or its row `row` if it has a first axis for steps.
    pub fn execute(&self, row: Option<u64>, destination: &mut dyn Destination) -> Result<()> {
        self.execute_with(Block::extent, row, destination)
    }

    /// As [`execute`](Self::execute), with the elements of each plain block where `extent` says.
    pub fn execute_with(
        &self,
        extent: impl Fn(&Block<'a>) -> Result<(FileName, Range<u64>)>,
        row: Option<u64>,
        destination: &mut dyn Destination,
    ) -> Result<()> {
        let mut pending = SmallVec::<[Stack; 1]>::new();
        for block in self.pieces() {
            let share: Share = self.overlap(block).collect();
            let is_plain = block.value().is_none() && !block.has_operator();
            if !is_plain || pending.len() == MOST_PENDING {
                self.fill_from_files(&mem::take(&mut pending), row, destination)?;
            }
            let mut fill = |origin: Origin<'_>| self.fill(&share, origin, row, destination);
            if is_plain {
                let (file, bytes) = extent(&block)?;
                let next = Stack { file, bytes, share };
                if !pending.last_mut().is_some_and(|stack| stack.absorb(&next)) {
                    pending.push(next);
                }
            } else if let Some(value) = block.value() {
                let mut bytes = SmallVec::<[u8; 16]>::from(value.as_bytes());
                let size = value.element_type().scalar_size();
                self.projection.byte_order.swap_with_native(&mut bytes, size);
                fill(Origin::Memory(&bytes))?;
            } else if share.iter().all(|(span, _)| span.count == span.extent) {
                fill(Origin::Memory(&block.decode_payload()?))?;
            } else {
                fill(Origin::Memory(&block.decode_and_keep()?))?;
            }
        }
        self.fill_from_files(&pending, row, destination)
    }

    fn fill_from_files(
        &self,
        stacks: &[Stack],
        row: Option<u64>,
        destination: &mut dyn Destination,
    ) -> Result<()> {
        let origin = |it: &Stack| Origin::File(self.variable.dataset(), it.file, it.bytes.start);
        if let [only] = stacks {
            return self.fill(&only.share, origin(only), row, destination);
        }
        let pieces: Vec<_> = stacks.iter().map(|it| self.piece(&it.share, origin(it))).collect();
        let patches =
            stacks.iter().zip(&pieces).map(|(it, piece)| self.patch(&it.share, row, piece));
        destination.fill_boxes(&patches.collect::<Vec<_>>())
    }

    fn fill(
        &self,
        share: &Share,
        origin: Origin<'_>,
        row: Option<u64>,
        destination: &mut dyn Destination,
    ) -> Result<()> {
        let piece = self.piece(share, origin);
        let patch = self.patch(share, row, &piece);
        destination.fill_box(&patch.start, &patch.count, patch.elements)
    }

    fn piece<'p>(&'p self, share: &Share, origin: Origin<'p>) -> Piece<'p> {
        let spans = [self.projection.bytes].into_iter().chain(share.iter().rev().map(|it| it.0));
        let offset = if let Origin::File(_, _, offset) = origin { offset } else { 0 };
        Piece { origin, runs: Runs::new(offset, spans), projection: &self.projection }
    }

    /// Where in the destination a block's share of the box goes.
    fn patch<'p>(&self, share: &Share, row: Option<u64>, elements: &'p dyn Elements) -> Patch<'p> {
        let (mut start, mut count) = (Extents::new(), Extents::new());
        let cells = share.iter().map(|&(span, at)| (at, span.count));
        let last_axis = self.projection.last_axis.map(|extent| (0, extent));
        for (at, extent) in row.map(|row| (row, 1)).into_iter().chain(cells).chain(last_axis) {
            start.push(at);
            count.push(extent);
        }
        Patch { start, count, elements }
    }
}

/// Where a block's elements are, from the first on.
enum Origin<'a> {
    File(&'a Dataset, FileName, u64),
    Memory(&'a [u8]),
}

/// The part of one block that a box holds.
struct Piece<'a> {
    origin: Origin<'a>,
    runs: Runs,
    projection: &'a Projection,
}

impl Piece<'_> {
    fn read_unconverted(&self, first: u64, out: &mut [u8]) -> Result<()> {
        let Projection { stored, byte_order, .. } = self.projection;
        let from = first * stored.size() as u64;
        match self.origin {
            Origin::File(dataset, file, _) => dataset.read(file, &self.runs, from, out)?,
            Origin::Memory(block) => self.runs.copy(block, from, out),
        }
        byte_order.swap_with_native(out, stored.scalar_size());
        Ok(())
    }
}

impl Elements for Piece<'_> {
    fn read(&self, first: u64, out: &mut [u8]) -> Result<()> {
        let Some(conversion) = self.projection.conversion else {
            return self.read_unconverted(first, out);
        };
        let mut stored = Vec::new();
        let chunks = out.chunks_mut(CONVERTED_AT_ONCE * conversion.to.size());
        for (first, out) in (first..).step_by(CONVERTED_AT_ONCE).zip(chunks) {
            stored.resize(out.len() / conversion.to.size() * conversion.from.size(), 0);
            self.read_unconverted(first, &mut stored)?;
            conversion.apply(&stored, out)?;
        }
        Ok(())
    }
}
