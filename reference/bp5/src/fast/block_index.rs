//! Finds the blocks that meet a box without looking at all of them.
//!
//! The blocks are sorted by their starts and taken in groups, those in larger groups, and so on.
//! Each group has the box that bounds it, and a search enters only the groups that it meets.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The members of a group.
const FAN_OUT: usize = 16;
/// Building the tree costs about as much as this many plain searches.
const PLAIN_SEARCHES: usize = 2;

/// A start and a count.
pub(crate) type Extent<'a> = (&'a [u64], &'a [u64]);

#[derive(Default)]
pub(crate) struct BlockIndex {
    searches: AtomicUsize,
    tree: OnceLock<Box<Tree>>,
}

struct Tree {
    /// The numbers of the blocks, sorted by their starts.
    blocks: Vec<usize>,
    /// From the smallest groups up, for each group and each axis, where it starts and ends.
    levels: Vec<Vec<[u64; 2]>>,
}

impl BlockIndex {
    /// The numbers, in order, of some blocks among which are all that meet `wanted`. None if it is
    /// cheaper to look at every one.
    pub fn candidates<'a>(
        &self,
        blocks: usize,
        extent_of: impl Fn(usize) -> Extent<'a>,
        wanted: Extent<'_>,
    ) -> Option<Vec<usize>> {
        let axes = wanted.0.len();
        let is_early = || self.searches.fetch_add(1, Ordering::Relaxed) < PLAIN_SEARCHES;
        if blocks <= FAN_OUT || axes == 0 || is_early() {
            return None;
        }
        let tree = self.tree.get_or_init(|| Tree::new(blocks, axes, extent_of).into());
        let mut found = Vec::new();
        tree.search(tree.levels.len() - 1, 0, wanted, &mut found);
        found.sort_unstable();
        Some(found)
    }
}

impl Tree {
    fn new<'a>(blocks: usize, axes: usize, extent_of: impl Fn(usize) -> Extent<'a>) -> Self {
        let mut blocks: Vec<_> = (0..blocks).collect();
        blocks.sort_unstable_by_key(|&block| extent_of(block).0);
        let spans_of = |&block: &usize| spans(extent_of(block));
        let mut level = bounds(blocks.len(), axes, blocks.iter().flat_map(spans_of));
        let mut levels = Vec::new();
        while level.len() > axes {
            let above = bounds(level.len() / axes, axes, level.iter().copied());
            levels.push(std::mem::replace(&mut level, above));
        }
        levels.push(level);
        Self { blocks, levels }
    }

    fn search(&self, level: usize, group: usize, wanted: Extent<'_>, found: &mut Vec<usize>) {
        let Some(bounds) = self.levels[level].chunks(wanted.0.len()).nth(group) else { return };
        if bounds.iter().zip(spans(wanted)).any(|(a, b)| a[0].max(b[0]) >= a[1].min(b[1])) {
            return;
        }
        let members = group * FAN_OUT..(group + 1) * FAN_OUT;
        match level.checked_sub(1) {
            Some(below) => members.for_each(|member| self.search(below, member, wanted, found)),
            None => found.extend(members.filter_map(|member| self.blocks.get(member))),
        }
    }
}

fn spans((start, count): Extent<'_>) -> impl Iterator<Item = [u64; 2]> {
    start.iter().zip(count).map(|(&start, &count)| [start, start.saturating_add(count)])
}

/// The bounds of each group of `members`, whose own come axis by axis.
fn bounds(members: usize, axes: usize, spans: impl Iterator<Item = [u64; 2]>) -> Vec<[u64; 2]> {
    let mut bounds = vec![[u64::MAX, 0]; members.div_ceil(FAN_OUT) * axes];
    for (number, [start, end]) in spans.enumerate() {
        let bound = &mut bounds[number / (FAN_OUT * axes) * axes + number % axes];
        *bound = [bound[0].min(start), bound[1].max(end)];
    }
    bounds
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    type Owned = ([u64; 2], [u64; 2]);

    fn search(blocks: &[Owned], (start, count): &Owned) -> Vec<usize> {
        let index = BlockIndex { searches: PLAIN_SEARCHES.into(), tree: OnceLock::new() };
        let extent_of = |block: usize| (&blocks[block].0[..], &blocks[block].1[..]);
        index.candidates(blocks.len(), extent_of, (start, count)).unwrap()
    }

    #[test]
    fn a_cell_of_a_shuffled_grid_has_few_candidates() {
        let cell = |number: u64| ([number / 100, number % 100], [1, 1]);
        let blocks: Vec<_> = (0..10_000).map(|number| cell(number * 7919 % 10_000)).collect();
        assert!(search(&blocks, &cell(4321)).len() <= 3 * FAN_OUT);
    }

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn the_candidates_include_every_block_that_a_plain_search_finds(
            blocks in prop::collection::vec(([0..200u64, 0..200], [0..9u64, 0..30]), 17..600),
            wanted in ([0..200u64, 0..200], [1..40u64, 1..40]),
        ) {
            let meets = |&block: &usize| {
                let (start, count) = blocks[block];
                let end = |axis: usize| (start[axis] + count[axis]).min(wanted.0[axis] + wanted.1[axis]);
                (0..2).all(|axis| start[axis].max(wanted.0[axis]) < end(axis))
            };
            prop_assert!(search(&blocks, &wanted).into_iter().filter(meets).eq((0..blocks.len()).filter(meets)));
        }
    }
}
