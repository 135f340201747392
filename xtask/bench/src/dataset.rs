//! The datasets that are timed, and what each of their cells must hold.

use std::ops::Range;

use anyhow::{Result, ensure};

/// Arrays of f32, each cut into equal blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dataset {
    pub name: &'static str,
    pub steps: usize,
    pub variables: usize,
    pub ranks: usize,
    pub blocks: usize,
    /// How many of those lie side by side along each axis but the first.
    pub abreast: usize,
    /// The extents of one block.
    pub block: &'static [usize],
    pub is_local: bool,
    /// Whether each step has variables of its own, as in an openPMD series of groups.
    pub renames: bool,
    /// How many new attributes each step sets.
    pub attributes: usize,
}

const SMALL: Dataset = Dataset {
    name: "",
    steps: 1,
    variables: 1,
    ranks: 1,
    blocks: 1,
    abreast: 1,
    block: &[64],
    is_local: false,
    renames: false,
    attributes: 0,
};

pub const CUBE: Dataset = Dataset { name: "cube", block: &[512, 512, 512], ..SMALL };
pub const SERIES: Dataset = Dataset { name: "series", steps: 10_000, variables: 20, ..SMALL };
pub const BLOCKS: Dataset = Dataset { name: "blocks", blocks: 100_000, ..SMALL };
pub const LONG_SERIES: Dataset =
    Dataset { name: "long series", steps: 7_000, variables: 100, block: &[16], ..SMALL };
pub const WIDE: Dataset = Dataset { name: "wide", steps: 2, variables: 5_000, ..SMALL };
pub const ANNOTATED: Dataset = Dataset { name: "annotated", steps: 2_000, attributes: 1, ..SMALL };
pub const TILES: Dataset = Dataset { name: "tiles", blocks: 10_000, ..SMALL };
pub const TWO_LARGE: Dataset =
    Dataset { name: "two large", blocks: 2, block: &[6, 1024, 1024], ..SMALL };

/// A snapshot of fields on a grid of many boxes.
pub const WARPX: Dataset = Dataset {
    name: "WarpX",
    variables: 16,
    blocks: 256,
    abreast: 8,
    block: &[16, 16, 16],
    attributes: 150,
    ..SMALL
};
pub const OPENPMD: Dataset = Dataset {
    name: "openPMD",
    steps: 200,
    variables: 8,
    block: &[32, 32],
    renames: true,
    attributes: 30,
    ..SMALL
};
/// A mesh and its functions as one local block for each part.
pub const DOLFINX: Dataset = Dataset {
    name: "DOLFINx",
    steps: 1_000,
    variables: 7,
    blocks: 3,
    block: &[500, 3],
    is_local: true,
    ..SMALL
};

/// Every pattern of access is run on these. Each is named for what it has many of.
pub const SHAPES: [Dataset; 7] = [
    Dataset { name: "steps", steps: 10_000, variables: 10, ..SMALL },
    Dataset { name: "variables", steps: 2, variables: 20_000, ..SMALL },
    Dataset { name: "blocks", blocks: 10_000, block: &[8, 8], ..SMALL },
    Dataset { name: "local blocks", blocks: 10_000, is_local: true, ..SMALL },
    Dataset { name: "ranks", variables: 2, ranks: 1_000, blocks: 1_000, ..SMALL },
    Dataset { name: "steps with an attribute", steps: 10_000, attributes: 1, ..SMALL },
    Dataset { name: "steps with new names", steps: 1_000, variables: 4, renames: true, ..SMALL },
];

/// Far larger ones, for the commands.
pub const GROWTH: [Dataset; 5] = [
    Dataset { name: "100,000 steps", steps: 100_000, ..SERIES },
    Dataset { name: "1,000,000 blocks", blocks: 1_000_000, ..SMALL },
    Dataset { name: "100,000 variables", variables: 100_000, ..SMALL },
    Dataset { name: "10,000 ranks", ranks: 10_000, blocks: 10_000, ..SMALL },
    Dataset { name: "a 4.3 GiB block", block: &[1100, 1024, 1024], ..SMALL },
];

impl Dataset {
    /// The same with a tenth of what it has most of, or else with a tenth of its block.
    pub fn tenth(self) -> Self {
        match self.steps.max(self.variables).max(self.blocks) {
            1 => Self { block: [&[self.block[0] / 10], &self.block[1..]].concat().leak(), ..self },
            most if most == self.steps => Self { steps: most / 10, ..self },
            most if most == self.variables => Self { variables: most / 10, ..self },
            most => Self { blocks: most / 10, ranks: self.ranks.div_ceil(10), ..self },
        }
    }

    /// How many blocks lie along an axis.
    fn blocks_along(&self, axis: usize) -> usize {
        let in_a_layer = self.abreast.pow(self.block.len() as u32 - 1);
        if axis == 0 { self.blocks / in_a_layer } else { self.abreast }
    }

    pub fn shape(&self) -> Vec<usize> {
        (0..self.block.len()).map(|axis| self.block[axis] * self.blocks_along(axis)).collect()
    }

    pub fn set_to_start_of(&self, mut block: usize, start: &mut [usize]) {
        for axis in (1..start.len()).rev() {
            (start[axis], block) = (block % self.abreast * self.block[axis], block / self.abreast);
        }
        start[0] = block * self.block[0];
    }

    /// Cells are numbered block by block, as they are written. This takes a row-major number.
    pub fn written_number(&self, cell: usize) -> usize {
        if self.abreast == 1 {
            return cell;
        }
        let (mut rest, mut number, mut blocks, mut cells) = (cell, 0, self.block_cells(), 1);
        for (axis, &extent) in self.block.iter().enumerate().rev() {
            number += rest % extent * cells + rest / extent % self.blocks_along(axis) * blocks;
            rest /= extent * self.blocks_along(axis);
            (blocks, cells) = (blocks * self.blocks_along(axis), cells * extent);
        }
        number + rest * self.array_cells()
    }

    pub fn block_cells(&self) -> usize {
        self.block.iter().product()
    }

    pub fn array_cells(&self) -> usize {
        self.blocks * self.block_cells()
    }

    /// The names of all variables: those of step 0, then those of step 1 if they are others.
    pub fn names(&self) -> Vec<String> {
        let name = |number| match self.renames {
            true => {
                format!("/data/{}/meshes/v{}", number / self.variables, number % self.variables)
            }
            false => format!("v{number}"),
        };
        (0..self.names_in(self.steps - 1).end).map(name).collect()
    }

    /// Which of the [`names`](Self::names) a step has.
    pub fn names_in(&self, step: usize) -> Range<usize> {
        let first = if self.renames { step * self.variables } else { 0 };
        first..first + self.variables
    }

    /// The numbers of the attributes that a step sets. Each has its number as its value.
    pub fn attributes_in(&self, step: usize) -> Range<usize> {
        step * self.attributes..(step + 1) * self.attributes
    }

    /// All cells, by step, then by variable, then by block.
    pub fn cells(&self) -> usize {
        self.steps * self.variables * self.array_cells()
    }
}

pub fn attribute_name(number: usize) -> String {
    format!("attribute {number}")
}

/// The content of a cell, by its number. Neighbours differ, and every value is exact in f32.
pub fn content(cell: usize) -> f32 {
    (cell.wrapping_mul(7919) % 16_777_213) as f32 - 8e6
}

/// Fails unless `found` holds the cells with these numbers.
pub fn verify(found: &[f32], cells: impl Iterator<Item = usize>) -> Result<()> {
    ensure!(found.iter().copied().eq(cells.map(content)), "the values read are not those written");
    Ok(())
}
