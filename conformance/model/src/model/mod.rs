//! What a dataset holds, by meaning. Everything here is plain ndarray slicing in row-major
//! order; nothing knows how BP5 lays out a file.

mod buffer;
mod element;

use std::collections::BTreeMap;

use ndarray::{ArrayD, Slice};

pub(crate) use buffer::buffer;
pub(crate) use element::Element;
pub use element::{Number, parts};

use crate::protocol::{Array, Attribute, BlockEntry, Operator, Placement, Region, Type};

/// The most cells in one block or selection, so that a slip of the pen cannot exhaust memory.
const MAX_CELLS: u64 = 1 << 24;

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
}

impl Dataset {
    /// The variable in each step that has it.
    pub fn history(&self, name: &str) -> Vec<&Variable> {
        self.steps.iter().filter_map(|step| step.variables.get(name)).collect()
    }

    /// The attributes in force after this many steps.
    pub fn attributes(&self, steps: usize) -> Vec<Attribute> {
        let latest: BTreeMap<_, _> =
            self.steps.iter().take(steps).flat_map(|step| &step.attributes).collect();
        let attribute = |(name, value): (&String, &Array)| Attribute {
            name: name.clone(),
            value: value.clone(),
        };
        latest.into_iter().map(attribute).collect()
    }

    /// One step that holds the blocks of all.
    pub fn flattened(self) -> Self {
        let mut whole = Step::default();
        for step in self.steps {
            whole.attributes.extend(step.attributes);
            for (name, Variable { ranks, blocks }) in step.variables {
                let empty = Variable { ranks, blocks: Vec::new() };
                whole.variables.entry(name).or_insert(empty).blocks.extend(blocks);
            }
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
    pub fn member(&self, field: Option<&str>) -> Option<Self> {
        let blocks = self.blocks.iter().filter(|block| block.field.as_deref() == field);
        let blocks: Vec<_> = blocks.cloned().collect();
        (!blocks.is_empty()).then_some(Self { ranks: self.ranks, blocks })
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
    pub fn read(
        &self,
        block: Option<usize>,
        region: Option<&Region>,
        blank: &Element,
    ) -> Result<ArrayD<Element>, String> {
        if let Some(number) = block {
            let block = self.blocks.get(number).ok_or(format!("there is no block {number}"))?;
            let count = &self.layout()[number].count;
            let region = inside(region, count)?;
            let mut cells = ArrayD::from_elem(extents(&region.count)?, blank.clone());
            paste(&mut cells, &region.start, &block.shaped(count)?, &vec![0; count.len()]);
            return Ok(cells);
        }
        let region = inside(region, &self.shape().ok_or("a local array has only blocks")?)?;
        if *self.placement() == Placement::GlobalValue {
            return Ok(self.blocks[0].cells.clone());
        }
        let mut cells = ArrayD::from_elem(extents(&region.count)?, blank.clone());
        for (block, entry) in self.blocks.iter().zip(self.layout()) {
            let start = entry.start.unwrap_or_default();
            paste(&mut cells, &region.start, &block.shaped(&entry.count)?, &start);
        }
        Ok(cells)
    }
}

impl Block {
    pub fn count(&self) -> Vec<u64> {
        self.cells.shape().iter().map(|&extent| extent as u64).collect()
    }

    /// The cells as a reader sees them, to whom a local value has one axis.
    fn shaped(&self, count: &[u64]) -> Result<ArrayD<Element>, String> {
        Ok(self.cells.to_shape(extents(count)?).map_err(|error| error.to_string())?.into_owned())
    }
}

/// The least and the greatest element of these blocks, leaving out NaN.
pub(crate) fn bounds(element: Type, blocks: &[&Block]) -> Option<Array> {
    let cells = blocks.iter().flat_map(|block| &block.cells);
    let numbered = cells.filter_map(|cell| Some((cell.number(element)?, cell)));
    let numbered: Vec<_> = numbered.filter(|(number, _)| !number.is_nan()).collect();
    let (_, min) = numbered.iter().min_by(|a, b| a.0.compare(b.0))?;
    let (_, max) = numbered.iter().max_by(|a, b| a.0.compare(b.0))?;
    Some(Array { element, shape: vec![2], bytes: [min.bytes(), max.bytes()].concat() })
}

pub(crate) fn pack(element: Type, cells: &ArrayD<Element>) -> Array {
    let mut bytes = Vec::new();
    cells.iter().for_each(|cell| bytes.extend_from_slice(cell.bytes()));
    Array { element, shape: cells.shape().to_vec(), bytes }
}

/// `count` as the shape of an array in memory.
pub(crate) fn extents(count: &[u64]) -> Result<Vec<usize>, String> {
    let cells = count.iter().fold(1u64, |cells, &extent| cells.saturating_mul(extent.max(1)));
    if cells > MAX_CELLS {
        return Err(format!("{count:?} is more than the {MAX_CELLS} cells that the model holds"));
    }
    Ok(count.iter().map(|&extent| extent as usize).collect())
}

/// `region` if it lies inside `shape`, and all of `shape` if there is no region.
pub(crate) fn inside(region: Option<&Region>, shape: &[u64]) -> Result<Region, String> {
    let Some(region @ Region { start, count }) = region else {
        return Ok(Region { start: vec![0; shape.len()], count: shape.to_vec() });
    };
    let fits = start.len() == shape.len()
        && count.len() == shape.len()
        && (0..shape.len()).all(|axis| start[axis].saturating_add(count[axis]) <= shape[axis]);
    fits.then(|| region.clone())
        .ok_or_else(|| format!("the box of {count:?} at {start:?} is outside the shape {shape:?}"))
}

/// Copies the cells that two boxes share.
fn paste(to: &mut ArrayD<Element>, to_start: &[u64], from: &ArrayD<Element>, from_start: &[u64]) {
    let shared: Vec<_> = (0..to.ndim())
        .map(|axis| {
            let to_end = to_start[axis] + to.shape()[axis] as u64;
            let from_end = from_start[axis] + from.shape()[axis] as u64;
            to_start[axis].max(from_start[axis])..to_end.min(from_end)
        })
        .collect();
    if shared.iter().any(|range| range.is_empty()) {
        return;
    }
    let relative = |origin: &[u64], axis: usize| {
        let [start, end] = [shared[axis].start, shared[axis].end].map(|at| at - origin[axis]);
        Slice::from(start as usize..end as usize)
    };
    to.slice_each_axis_mut(|axis| relative(to_start, axis.axis.index()))
        .assign(&from.slice_each_axis(|axis| relative(from_start, axis.axis.index())));
}
