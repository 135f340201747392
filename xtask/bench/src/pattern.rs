//! Loops that read all of a dataset by random access, one call for each piece.

use std::fmt;
use std::ops::Range;

use crate::dataset::Dataset;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pattern(pub Piece, pub Order);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece {
    /// A variable in all steps.
    Series,
    /// A variable in one step.
    Array,
    /// A block, by its number.
    Block,
    /// A block, by its place in the array.
    Box,
    Attribute,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Stored,
    Reversed,
    ByVariable,
    Shuffled,
}

/// One call. Each fills the cells after those of the call before.
#[derive(Clone, Copy, Debug)]
pub struct Get {
    pub piece: Piece,
    /// The first step, counted in the dataset.
    pub step: usize,
    /// The variable's number in its step, or the attribute's.
    pub item: usize,
    pub block: usize,
}

impl Pattern {
    pub fn all() -> impl Iterator<Item = Self> {
        let pieces = [Piece::Series, Piece::Array, Piece::Block, Piece::Box, Piece::Attribute];
        let orders = [Order::Stored, Order::Reversed, Order::ByVariable, Order::Shuffled];
        pieces.into_iter().flat_map(move |piece| orders.map(|order| Self(piece, order)))
    }

    /// Whether the dataset has such pieces, and no other pattern makes the same calls.
    pub fn suits(self, dataset: &Dataset) -> bool {
        let has_pieces = match self.0 {
            Piece::Series => dataset.steps > 1 && !dataset.renames,
            Piece::Array => !dataset.is_local,
            Piece::Block => dataset.blocks > 1,
            Piece::Box => dataset.blocks > 1 && !dataset.is_local,
            Piece::Attribute => dataset.attributes > 0,
        };
        let [steps, items, blocks] = self.counts(dataset);
        has_pieces
            && match self.1 {
                Order::Stored => true,
                Order::ByVariable => steps > 1 && items > 1,
                Order::Reversed | Order::Shuffled => steps * items * blocks > 2,
            }
    }

    fn counts(self, dataset: &Dataset) -> [usize; 3] {
        match self.0 {
            Piece::Series => [1, dataset.variables, 1],
            Piece::Array => [dataset.steps, dataset.variables, 1],
            Piece::Block | Piece::Box => [dataset.steps, dataset.variables, dataset.blocks],
            Piece::Attribute => [dataset.steps, dataset.attributes, 1],
        }
    }

    pub fn gets(self, dataset: &Dataset) -> impl Iterator<Item = Get> + use<> {
        /// A prime greater than any count of pieces, so that its multiples visit them all.
        const STRIDE: u64 = 2_654_435_761;
        let [steps, items, blocks] = self.counts(dataset);
        let all = steps * items * blocks;
        (0..all).map(move |call| {
            let call = match self.1 {
                Order::Reversed => all - 1 - call,
                Order::Shuffled => (call as u64 * STRIDE % all as u64) as usize,
                Order::Stored | Order::ByVariable => call,
            };
            let (step, item) = match (self.1, call / blocks) {
                (Order::ByVariable, number) => (number % steps, number / steps),
                (_, number) => (number / items, number % items),
            };
            Get { piece: self.0, step, item, block: call % blocks }
        })
    }
}

impl Get {
    pub fn steps(&self, dataset: &Dataset) -> Range<usize> {
        self.step..if self.piece == Piece::Series { dataset.steps } else { self.step + 1 }
    }

    /// The cells that it reads in each of its steps, counted within the array.
    pub fn cells(&self, dataset: &Dataset) -> Range<usize> {
        match self.piece {
            Piece::Series | Piece::Array => 0..dataset.array_cells(),
            Piece::Block | Piece::Box => {
                self.block * dataset.block_cells()..(self.block + 1) * dataset.block_cells()
            }
            Piece::Attribute => 0..0,
        }
    }

    /// Splits off the cells that it fills.
    pub fn take<'a>(&self, dataset: &Dataset, cells: &mut &'a mut [f32]) -> &'a mut [f32] {
        let length = self.steps(dataset).len() * self.cells(dataset).len();
        cells.split_off_mut(..length).expect("the buffer has room for the whole dataset")
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let piece = match self.0 {
            Piece::Series => "each time series",
            Piece::Array => "each array",
            Piece::Block => "each block by number",
            Piece::Box => "each block by box",
            Piece::Attribute => "each attribute",
        };
        let order = match self.1 {
            Order::Stored => "",
            Order::Reversed => ", backwards",
            Order::ByVariable => ", variable by variable",
            Order::Shuffled => ", shuffled",
        };
        write!(f, "{piece}{order}")
    }
}
