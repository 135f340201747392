//! Turns a selection into reads: which blocks meet the box, and which of their bytes go where.

use ndarray::ArrayD;
use smallvec::SmallVec;

use super::Dataset;
use super::projection::Projection;
use super::shape::is_inside;
use crate::buffer::{Elements, Extents, volume};
use crate::fast::runs::{Runs, Span};
use crate::{
    Block, Destination, Element, ElementType, Error, FileName, Result, Rule, Selection, Variable,
    VariableKind, limits,
};

/// Elements converted at a time.
const CONVERTED_AT_ONCE: usize = 16 << 10;

/// A selection of one variable in one step, found to be valid.
pub(super) struct Plan<'a> {
    variable: &'a Variable,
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

    pub fn for_each(
        series: &'a [Variable],
        selection: &Selection,
        wanted: ElementType,
    ) -> Result<Vec<Self>> {
        series.iter().map(|variable| Self::new(variable, selection, Some(wanted))).collect()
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

    fn shape(&self) -> Extents {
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
    fn overlap(&self, block: Block<'a>) -> impl DoubleEndedIterator<Item = (Span, u64)> {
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

    /// How many cells of the box the blocks hold, having checked that their files hold the blocks.
    fn covered_cells(&self) -> Result<u64> {
        let mut covered = 0u64;
        for block in self.pieces() {
            if block.value().is_none() {
                let (file, bytes) = block.extent()?;
                self.variable.dataset().require(file, bytes)?;
            }
            covered =
                covered.saturating_add(self.overlap(block).map(|(span, _)| span.count).product());
        }
        Ok(covered)
    }

    /// Fills the destination, or its row `row` if it has a first axis for steps.
    fn execute(&self, row: Option<u64>, destination: &mut dyn Destination) -> Result<()> {
        for block in self.pieces() {
            let mut fill = |origin: Origin<'_>| self.fill(block, origin, row, destination);
            if let Some(value) = block.value() {
                let mut bytes = SmallVec::<[u8; 16]>::from(value.as_bytes());
                let size = value.element_type().scalar_size();
                self.projection.byte_order.swap_with_native(&mut bytes, size);
                fill(Origin::Memory(&bytes))?;
            } else if !block.has_operator() {
                let (file, bytes) = block.extent()?;
                fill(Origin::File(self.variable.dataset(), file, bytes.start))?;
            } else if self.overlap(block).all(|(span, _)| span.count == span.extent) {
                fill(Origin::Memory(&block.decode_payload()?))?;
            } else {
                fill(Origin::Memory(&block.decode_and_keep()?))?;
            }
        }
        Ok(())
    }

    fn fill(
        &self,
        block: Block<'a>,
        origin: Origin<'_>,
        row: Option<u64>,
        destination: &mut dyn Destination,
    ) -> Result<()> {
        let (mut start, mut count) = (Extents::new(), Extents::new());
        let cells = self.overlap(block).map(|(span, at)| (at, span.count));
        let last_axis = self.projection.last_axis.map(|extent| (0, extent));
        for (at, extent) in row.map(|row| (row, 1)).into_iter().chain(cells).chain(last_axis) {
            start.push(at);
            count.push(extent);
        }
        let spans = [self.projection.bytes]
            .into_iter()
            .chain(self.overlap(block).rev().map(|(span, _)| span));
        let offset = if let Origin::File(_, _, offset) = origin { offset } else { 0 };
        let piece = Piece { origin, runs: Runs::new(offset, spans), projection: &self.projection };
        destination.fill_box(&start, &count, &piece)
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

/// The shape that the plans fill together. With `by_step`, each is one row of a new first axis.
fn joint_shape(plans: &[Plan<'_>], by_step: bool) -> Result<Extents> {
    let shape = plans[0].shape();
    if let Some(other) = plans[1..].iter().find(|other| other.shape() != shape) {
        let message =
            format!("the selection is {:?} here, but {shape:?} in an earlier step", other.shape());
        return Err(other.variable.place(Error::invalid(Rule::StepSelection, message)));
    }
    Ok(by_step.then_some(plans.len() as u64).into_iter().chain(shape).collect())
}

pub(super) fn read_into(
    plans: &[Plan<'_>],
    by_step: bool,
    destination: &mut dyn Destination,
) -> Result<()> {
    let (shape, found) = (joint_shape(plans, by_step)?, destination.buffer_shape());
    if shape != found {
        let message =
            format!("the selection has the shape {shape:?}, but the buffer has {found:?}");
        return Err(plans[0].variable.place(Error::invalid(Rule::BufferMismatch, message)));
    }
    let filled = (0..).zip(plans).try_for_each(|(row, plan)| {
        plan.execute(by_step.then_some(row), destination)
            .map_err(|error| plan.variable.place(error))
    });
    plans[0].variable.dataset().confirmed(filled.and(destination.finish_filling()))
}

pub(super) fn read_new<T: Element>(plans: &[Plan<'_>], by_step: bool) -> Result<ArrayD<T>> {
    let shape = joint_shape(plans, by_step)?;
    let mut covered = 0u64;
    for plan in plans {
        let cells = plan.covered_cells().map_err(|error| plan.variable.place(error));
        let cells = cells.or_else(|error| plan.variable.dataset().confirmed(Err(error)))?;
        covered =
            covered.saturating_add(cells.saturating_mul(plan.projection.last_axis.unwrap_or(1)));
    }
    let mut array = zeros(&shape, covered).map_err(|error| plans[0].variable.place(error))?;
    read_into(plans, by_step, &mut array)?;
    Ok(array)
}

/// A new array, unless the shape is out of all proportion to the cells that the files hold.
fn zeros<T: Element>(shape: &[u64], covered: u64) -> Result<ArrayD<T>> {
    let refuse = |why| {
        Error::too_large(format!(
            "a new array of {shape:?} {why}; read a smaller box, or block by block"
        ))
    };
    let allowed = covered
        .saturating_mul(limits::SPARSENESS)
        .saturating_add(limits::UNCOVERED_BYTES / size_of::<T>() as u64);
    let cells = volume(shape).filter(|&cells| cells <= allowed);
    let cells = cells.ok_or_else(|| refuse(format!("would hold only {covered} stored cells")))?;
    let extents: Option<Vec<usize>> = shape.iter().map(|&extent| extent.try_into().ok()).collect();
    let cells = limits::zeros(cells, "the array")?;
    let array = extents.and_then(|extents| ArrayD::from_shape_vec(extents, cells).ok());
    array.ok_or_else(|| refuse("is more than this host can address".into()))
}
