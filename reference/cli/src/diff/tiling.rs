//! Covers the blocks of two arrays with small boxes, and the empty space around them with none.
//!
//! A box shrinks to the blocks in it, and is cut in two until it is small and mostly full. The work
//! thus follows the cells that were written, whatever the shape and however many the blocks.

use bp5::Block;

use super::Pair;
use crate::cells::Region;

/// A box may be this many times as large as what is written in it.
const SLACK: u64 = 8;

pub struct Tile<'a> {
    pub region: Region,
    /// The blocks that reach into the box, in their order.
    pub blocks: Pair<Vec<Block<'a>>>,
}

pub fn tiles<'a>(whole: Tile<'a>, most_cells: u64) -> impl Iterator<Item = Tile<'a>> {
    let mut pending = vec![whole];
    std::iter::from_fn(move || {
        loop {
            let mut tile = pending.pop()?;
            let (written, volume) = (tile.shrink(), tile.region.volume());
            if written == 0 {
                continue;
            }
            if volume <= most_cells.min(written.saturating_mul(SLACK)).max(1) {
                return Some(tile);
            }
            let (axis, at) = tile.cut();
            let mut upper = Tile { region: tile.region.clone(), blocks: tile.blocks.clone() };
            tile.region.count[axis] = at - tile.region.start[axis];
            upper.region.count[axis] -= tile.region.count[axis];
            upper.region.start[axis] = at;
            pending.extend([upper, tile]);
        }
    })
}

/// Along each axis, where the part of a block that lies in a region starts and ends.
pub fn overlap(region: &Region, block: Block<'_>) -> impl Iterator<Item = (u64, u64)> {
    let extents = block.start().unwrap_or_default().iter().zip(block.count());
    extents.zip(region.start.iter().zip(&region.count)).map(
        |((&start, &count), (&from, &extent))| {
            (start.max(from), start.saturating_add(count).min(from + extent))
        },
    )
}

impl Tile<'_> {
    /// Drops the blocks outside the box and the space around the rest. Returns their cells.
    fn shrink(&mut self) -> u64 {
        let mut bounds = vec![(u64::MAX, 0); self.region.count.len()];
        let mut written = 0u64;
        for blocks in &mut self.blocks {
            blocks.retain(|&block| overlap(&self.region, block).all(|(start, end)| start < end));
            blocks.shrink_to_fit();
            for &block in &*blocks {
                let mut cells = 1u64;
                for ((least, most), (start, end)) in
                    bounds.iter_mut().zip(overlap(&self.region, block))
                {
                    (*least, *most) = (start.min(*least), end.max(*most));
                    cells = cells.saturating_mul(end - start);
                }
                written = written.saturating_add(cells);
            }
        }
        (self.region.start, self.region.count) =
            bounds.into_iter().map(|(start, end)| (start, end.saturating_sub(start))).unzip();
        written
    }

    /// Cuts between blocks where it can, so that a compressed one is decoded only once.
    fn cut(&self) -> (usize, u64) {
        let Region { start, count } = &self.region;
        let between_blocks = (0..count.len()).find_map(|axis| {
            let spans =
                self.blocks.iter().flatten().filter_map(|&b| overlap(&self.region, b).nth(axis));
            let is_inside = |&edge: &u64| start[axis] < edge && edge < start[axis] + count[axis];
            let mut edges: Vec<_> = spans.flat_map(<[u64; 2]>::from).filter(is_inside).collect();
            let middle = edges.len().checked_sub(1)? / 2;
            Some((axis, *edges.select_nth_unstable(middle).1))
        });
        between_blocks.unwrap_or_else(|| {
            let axis = count.iter().position(|&extent| extent > 1).unwrap_or(0);
            (axis, start[axis] + count[axis] / 2)
        })
    }
}

#[cfg(test)]
mod tests {
    use bp5::ndarray::{Array2, s};
    use bp5::store::Memory;
    use bp5::{Placement, Reader, WriterOptions};

    use super::*;

    #[test]
    fn each_written_cell_is_in_one_small_tile_that_knows_its_blocks() {
        const SHAPE: [u64; 2] = [40, 30];
        let boxes = [([0, 0], [9, 30]), ([5, 3], [20, 2]), ([39, 29], [1, 1]), ([20, 0], [0, 9])];
        let dataset = Memory::default();
        let mut writer = WriterOptions::new().open_store(dataset.clone()).unwrap();
        for (start, count) in boxes {
            let cells = Array2::<u8>::zeros(count);
            writer.put_array("v", &Placement::global(&SHAPE, &start), &cells).unwrap();
        }
        writer.close().unwrap();
        let variable = Reader::from_store(dataset).unwrap().step(0).unwrap().variable("v").unwrap();

        let cover = |layers: &mut Array2<u8>, spans: Vec<(u64, u64)>| {
            let [rows, columns] = [0, 1].map(|axis| spans[axis].0 as usize..spans[axis].1 as usize);
            layers.slice_mut(s![rows, columns]).mapv_inplace(|layers| layers + 1);
        };
        let (whole, mut expected) = (Region::whole(&SHAPE), Array2::zeros((40, 30)));
        variable.blocks().for_each(|block| cover(&mut expected, overlap(&whole, block).collect()));
        for most_cells in [1, 7, 64, 2000] {
            let (a, b) = variable.blocks().partition(|block| block.number() % 2 == 0);
            let mut found = Array2::zeros((40, 30));
            for tile in tiles(Tile { region: whole.clone(), blocks: [a, b] }, most_cells) {
                assert!(tile.region.volume() <= most_cells);
                for &block in tile.blocks.iter().flatten() {
                    cover(&mut found, overlap(&tile.region, block).collect());
                }
            }
            assert_eq!(found, expected, "in tiles of {most_cells}");
        }
    }
}
