//! Compares one variable of two datasets in one step, a few megabytes at a time.

use anyhow::Result;
use bp5::{ByteOrder, ElementType, Selection, Variable};

use super::tiling;
use super::values::{Judge, Tally};
use super::{Pair, both, is_same_type, unlike};
use crate::cells::{self, Member, Region, TILE_BYTES};
use crate::words;

pub struct Arrays<'a> {
    pub judge: Judge,
    pub orders: Pair<ByteOrder>,
    /// Is told of the bytes compared.
    pub advance: &'a mut dyn FnMut(u64),
}

/// How the cells of the two variables are made up.
struct Cells {
    members: Pair<Vec<Member>>,
    sizes: Pair<usize>,
}

impl Arrays<'_> {
    /// How the two differ, if they do.
    pub fn compare(&mut self, pair: &Pair<Variable>) -> Result<Option<String>> {
        let (variables, types) = (pair.each_ref(), pair.each_ref().map(Variable::element_type));
        if !is_same_type(types) {
            return Ok(unlike("the type", types));
        }
        let cells = Cells {
            members: both(variables.map(Member::all_of))?,
            sizes: types.map(ElementType::size),
        };
        if !cells.have_same_fields() {
            return Ok(Some("the structs have different fields".into()));
        }
        match variables.map(Variable::shape) {
            [Some(a), Some(b)] if a != b => Ok(unlike("the shape", [a, b].map(words::shape))),
            [Some(_), Some(_)] if types[0] == ElementType::String => self.strings(variables),
            [Some(shape), Some(_)] => self.shaped(variables, shape, &cells),
            [None, None] => self.block_by_block(variables, &cells),
            _ => Ok(unlike("the kind", variables.map(Variable::kind))),
        }
    }

    fn strings(&self, variables: Pair<&Variable>) -> Result<Option<String>> {
        let shape = Region::whole(variables[0].shape().unwrap_or_default());
        let [a, b] = both(variables.map(|variable| cells::strings(variable, None)))?;
        let mut tally = Tally::new(self.judge);
        for (cell, pair) in (0..).zip(a.into_iter().zip(b)) {
            tally.add(pair.into(), None, || shape.position(cell))?;
        }
        Ok(tally.describe())
    }

    fn shaped(
        &mut self,
        variables: Pair<&Variable>,
        shape: &[u64],
        cells: &Cells,
    ) -> Result<Option<String>> {
        let mut tally = Tally::new(self.judge);
        for region in tiling::tiles(variables, shape, cells.per_tile()) {
            let read = both(variables.map(|of| cells::read(of, Selection::all(), &region)))?;
            self.tally(&read, &region, cells, &mut tally)?;
        }
        Ok(tally.describe())
    }

    fn block_by_block(
        &mut self,
        variables: Pair<&Variable>,
        cells: &Cells,
    ) -> Result<Option<String>> {
        let counts = variables.map(Variable::block_count);
        if counts[0] != counts[1] {
            return Ok(unlike("the number of blocks", counts));
        }
        let (mut first, mut differing) = (None, 0);
        for (a, b) in variables[0].blocks().zip(variables[1].blocks()) {
            let difference = if a.count() == b.count() {
                let mut tally = Tally::new(self.judge);
                for region in Region::whole(a.count()).tiles(cells.per_tile()) {
                    let read =
                        variables.map(|of| cells::read(of, Selection::block(a.number()), &region));
                    self.tally(&both(read)?, &region, cells, &mut tally)?;
                }
                tally.describe()
            } else {
                unlike("the shape", [a, b].map(|block| words::shape(block.count())))
            };
            differing += usize::from(difference.is_some());
            first = first.or_else(|| Some(format!("block {}: {}", a.number(), difference?)));
        }
        Ok(first.map(|first| {
            if differing > 1 { format!("{differing} blocks differ; {first}") } else { first }
        }))
    }

    fn tally(
        &mut self,
        [a, b]: &Pair<Vec<u8>>,
        region: &Region,
        cells: &Cells,
        tally: &mut Tally,
    ) -> Result<()> {
        (self.advance)(a.len() as u64);
        let Cells { members: [members_a, members_b], sizes } = cells;
        let is_stored_alike = self.orders[0] == self.orders[1]
            && members_a == members_b
            && sizes[0] == sizes[1]
            && self.judge.reads_both_alike();
        if is_stored_alike && a == b {
            return Ok(());
        }
        for (cell, (a, b)) in (0..).zip(a.chunks_exact(sizes[0]).zip(b.chunks_exact(sizes[1]))) {
            for (of_a, of_b) in members_a.iter().zip(members_b) {
                for pair in of_a.values(a, self.orders[0]).zip(of_b.values(b, self.orders[1])) {
                    tally.add(pair.into(), of_a.name.as_ref(), || region.position(cell))?;
                }
            }
        }
        Ok(())
    }
}

impl Cells {
    fn have_same_fields(&self) -> bool {
        let [a, b] = &self.members;
        let is_same = |(a, b): (&Member, &Member)| {
            (&a.name, a.count) == (&b.name, b.count)
                && is_same_type([a.element_type, b.element_type])
        };
        a.len() == b.len() && a.iter().zip(b).all(is_same)
    }

    fn per_tile(&self) -> u64 {
        TILE_BYTES / self.sizes[0].max(self.sizes[1]).max(1) as u64
    }
}
