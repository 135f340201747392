//! Covers the blocks of two arrays with small boxes, and the empty space around them with none.
//!
//! A box shrinks to the blocks in it, and is cut in two until it is small and mostly full. The work
//! thus follows the cells that were written, whatever the shape and however many the blocks.

use bp5::Variable;

use super::Pair;
use crate::cells::Region;

/// A box may be this many times as large as what is written in it.
const SLACK: u64 = 8;
/// So many blocks are enough to tell where the middle of a box is.
const SAMPLED_BLOCKS: usize = 1024;

/// The box around what some blocks hold of a region.
struct Tile<'a> {
    variables: Pair<&'a Variable>,
    region: Region,
    /// The numbers of the blocks that reach into the box, those of B counting on from those of A.
    blocks: Vec<usize>,
    /// Their cells in it.
    written: u64,
}

pub fn tiles(
    variables: Pair<&Variable>,
    shape: &[u64],
    most_cells: u64,
) -> impl Iterator<Item = Region> {
    let blocks = 0..variables[0].block_count() + variables[1].block_count();
    let mut pending = Vec::from(Tile::within([Region::whole(shape)], variables, blocks));
    std::iter::from_fn(move || {
        loop {
            let tile = pending.pop()?;
            if tile.written == 0 {
                continue;
            }
            if tile.region.volume() <= most_cells.min(tile.written.saturating_mul(SLACK)).max(1) {
                return Some(tile.region);
            }
            let (axis, at) = tile.cut();
            let (mut lower, mut upper) = (tile.region.clone(), tile.region);
            lower.count[axis] = at - lower.start[axis];
            upper.count[axis] -= lower.count[axis];
            upper.start[axis] = at;
            pending.extend(Tile::within([upper, lower], variables, tile.blocks));
        }
    })
}

/// A block's start and count.
type Extent<'a> = (&'a [u64], &'a [u64]);

fn extent<'a>([a, b]: Pair<&'a Variable>, number: usize) -> Extent<'a> {
    let block = number.checked_sub(a.block_count()).map_or_else(|| a.block(number), |n| b.block(n));
    let block = block.expect("the numbers are those of their blocks");
    (block.start().unwrap_or_default(), block.count())
}

/// Along each axis, where the part of a block that lies in a region starts and ends.
fn overlap(region: &Region, (start, count): Extent<'_>) -> impl Iterator<Item = (u64, u64)> {
    start.iter().zip(count).zip(region.start.iter().zip(&region.count)).map(
        |((&start, &count), (&from, &extent))| {
            (start.max(from), start.saturating_add(count).min(from + extent))
        },
    )
}

impl<'a> Tile<'a> {
    /// A tile for each region, in one pass over the blocks.
    fn within<const N: usize>(
        regions: [Region; N],
        variables: Pair<&'a Variable>,
        blocks: impl IntoIterator<Item = usize>,
    ) -> [Self; N] {
        let mut tiles = regions.map(|region| {
            let bounds = vec![(u64::MAX, 0); region.count.len()];
            (Self { variables, region, blocks: Vec::new(), written: 0 }, bounds)
        });
        for number in blocks {
            let block = extent(variables, number);
            for (tile, bounds) in &mut tiles {
                let lengths =
                    overlap(&tile.region, block).map(|(from, to)| to.saturating_sub(from));
                let cells @ 1.. = lengths.fold(1, u64::saturating_mul) else { continue };
                for ((least, most), (from, to)) in
                    bounds.iter_mut().zip(overlap(&tile.region, block))
                {
                    (*least, *most) = (from.min(*least), to.max(*most));
                }
                tile.blocks.push(number);
                tile.written = tile.written.saturating_add(cells);
            }
        }
        tiles.map(|(tile, bounds)| {
            let (start, count) =
                bounds.into_iter().map(|(from, to)| (from, to.saturating_sub(from))).unzip();
            Self { region: Region { start, count }, ..tile }
        })
    }

    /// Cuts between blocks where it can, so that a compressed one is decoded only once.
    fn cut(&self) -> (usize, u64) {
        let Region { start, count } = &self.region;
        let sample = self.blocks.iter().step_by(self.blocks.len().div_ceil(SAMPLED_BLOCKS));
        let between_blocks = (0..count.len()).find_map(|axis| {
            let spans = sample
                .clone()
                .filter_map(|&n| overlap(&self.region, extent(self.variables, n)).nth(axis));
            let is_inside = |&edge: &u64| start[axis] < edge && edge < start[axis] + count[axis];
            let mut edges: Vec<_> = spans.flat_map(<[u64; 2]>::from).filter(is_inside).collect();
            let middle = edges.len().checked_sub(1)? / 2;
            Some((axis, *edges.select_nth_unstable(middle).1))
        });
        between_blocks.unwrap_or_else(|| {
            let axis = count.iter().position(|&cells| cells > 1).unwrap_or(0);
            (axis, start[axis] + count[axis] / 2)
        })
    }
}

#[cfg(test)]
mod tests {
    use bp5::ndarray::{Array2, s};
    use bp5::store::Memory;
    use bp5::{Placement, Reader, Selection, WriterOptions};

    use super::*;

    #[test]
    fn each_written_cell_is_in_one_small_tile() {
        const SHAPE: [u64; 2] = [40, 30];
        let boxes = [([0, 0], [9, 30]), ([5, 3], [20, 2]), ([20, 0], [0, 9]), ([39, 29], [2, 2])];
        let dataset = Memory::default();
        let mut writer = WriterOptions::new().open_store(dataset.clone()).unwrap();
        for (name, (start, count)) in ["a", "b", "a", "b"].into_iter().zip(boxes) {
            let placement = Placement::global(&SHAPE, &start).may_overhang();
            writer.put_array(name, &placement, &Array2::<u8>::ones(count)).unwrap();
        }
        writer.close().unwrap();
        let step = Reader::from_store(dataset).unwrap().step(0).unwrap();
        let pair = ["a", "b"].map(|name| step.variable(name).unwrap());
        let [a, b] = pair.each_ref().map(|of| of.read::<u8>(&Selection::all()).unwrap());
        let written = a | b;

        for most_cells in [1, 7, 64, 2000] {
            let mut layers = Array2::<u8>::zeros((40, 30));
            for Region { start, count } in tiles(pair.each_ref(), &SHAPE, most_cells) {
                assert!(count[0] * count[1] <= most_cells);
                let [rows, columns] =
                    [0, 1].map(|axis| start[axis] as usize..(start[axis] + count[axis]) as usize);
                layers.slice_mut(s![rows, columns]).mapv_inplace(|layers| layers + 1);
            }
            assert_eq!(layers * &written, written, "in tiles of {most_cells}");
        }
    }
}
