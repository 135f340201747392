//! The datasets that are timed, and what each of their cells must hold.

use anyhow::{Result, ensure};

/// Global f32 arrays `v0`, `v1` and so on, each cut into equal blocks along its first axis.
#[derive(Clone, Copy, Debug)]
pub struct Dataset {
    pub name: &'static str,
    pub steps: usize,
    pub variables: usize,
    pub ranks: usize,
    pub blocks: usize,
    /// The extents of one block.
    pub block: &'static [usize],
}

const SMALL: Dataset =
    Dataset { name: "", steps: 1, variables: 1, ranks: 1, blocks: 1, block: &[64] };

pub const CUBE: Dataset = Dataset { name: "cube", block: &[512, 512, 512], ..SMALL };
pub const SERIES: Dataset = Dataset { name: "series", steps: 10_000, variables: 20, ..SMALL };
pub const BLOCKS: Dataset = Dataset { name: "blocks", blocks: 100_000, ..SMALL };

/// Pairs in which the second has ten times as much of one thing.
pub const GROWTH: [[Dataset; 2]; 5] = [
    [
        Dataset { name: "10,000 steps", ..SERIES },
        Dataset { name: "100,000 steps", steps: 100_000, ..SERIES },
    ],
    [
        Dataset { name: "100,000 blocks", ..BLOCKS },
        Dataset { name: "1,000,000 blocks", blocks: 1_000_000, ..BLOCKS },
    ],
    [
        Dataset { name: "10,000 variables", variables: 10_000, ..SMALL },
        Dataset { name: "100,000 variables", variables: 100_000, ..SMALL },
    ],
    [
        Dataset { name: "1,000 ranks", ranks: 1_000, blocks: 1_000, ..SMALL },
        Dataset { name: "10,000 ranks", ranks: 10_000, blocks: 10_000, ..SMALL },
    ],
    [
        Dataset { name: "a 0.43 GiB block", block: &[110, 1024, 1024], ..SMALL },
        Dataset { name: "a 4.3 GiB block", block: &[1100, 1024, 1024], ..SMALL },
    ],
];

impl Dataset {
    pub fn shape(&self) -> Vec<usize> {
        let mut shape = self.block.to_vec();
        shape[0] *= self.blocks;
        shape
    }

    pub fn block_start(&self, block: usize) -> Vec<usize> {
        let mut start = vec![0; self.block.len()];
        start[0] = block * self.block[0];
        start
    }

    pub fn block_cells(&self) -> usize {
        self.block.iter().product()
    }

    pub fn array_cells(&self) -> usize {
        self.blocks * self.block_cells()
    }

    pub fn names(&self) -> Vec<String> {
        (0..self.variables).map(|number| format!("v{number}")).collect()
    }

    /// All cells, by step, then by variable, then row-major.
    pub fn cells(&self) -> usize {
        self.steps * self.variables * self.array_cells()
    }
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
