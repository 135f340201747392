//! The ways in which writers lay out a step's data, given how much each rank has of it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::Block;
use crate::damage::inspection::{Examined, Scope};
use crate::damage::verify::{PADDING_BYTES, STRIPE_BYTES};
use crate::format::index::{StepRecord, WriterMap};
use crate::reader::indexed_step::IndexedStep;

/// For each data file, by number, a position in it.
pub(super) type Positions = BTreeMap<u64, u64>;

/// What one rank wrote in one step, by `md.0` alone.
pub(super) struct Load<'a> {
    /// In the order in which they lie.
    pub blocks: Vec<Block<'a>>,
    /// The bytes in all its segments.
    size: u64,
}

impl<'a> Load<'a> {
    /// One for each rank; none if some of the step's metadata is damaged.
    pub fn all_of(examined: &'a Examined) -> Option<Vec<Self>> {
        let stored = examined
            .stored()
            .filter(|_| examined.damage().all(|flaw| flaw.scope == Scope::Attributes))?;
        let mut loads: Vec<_> =
            examined.blocks_by_rank().into_iter().map(|blocks| Self { blocks, size: 0 }).collect();
        for record in stored.variable_records() {
            let (rank, record) = record.ok()?;
            // ADIOS2 2.8 puts something else there, which is never the larger.
            let load = &mut loads[rank];
            load.size = load
                .blocks
                .last()
                .map_or(0, |last| end_of(last).max(record.data_size().unwrap_or(0)));
        }
        Some(loads)
    }

    pub fn bytes(&self) -> u64 {
        self.blocks.iter().map(Block::stored_length).fold(0, u64::saturating_add)
    }
}

fn end_of(block: &Block<'_>) -> u64 {
    block.location().saturating_add(block.stored_length())
}

/// The file and the bytes of each block, rank by rank.
pub(super) type Extents = Vec<Vec<(u64, Range<u64>)>>;

/// Where a record puts the blocks; none if one overruns its segment.
pub(super) fn extents(loads: &[Load<'_>], step: &IndexedStep) -> Option<Extents> {
    let of_rank = |(rank, load): (usize, &Load<'_>)| {
        let (file, segments) = (step.map.file_of_rank[rank], step.record.segments(rank));
        let extent = |block: &Block<'_>| {
            Some((file, segments.locate(block.location(), block.stored_length())?))
        };
        load.blocks.iter().map(extent).collect()
    };
    loads.iter().enumerate().map(of_rank).collect()
}

/// Whether blocks lie between `floors` and `limits`, and clear of each other.
pub(super) fn fit(extents: &Extents, floors: &Positions, limits: &Positions) -> bool {
    let (mut extents, mut free) = (extents.concat(), floors.clone());
    extents.sort_by_key(|(file, bytes)| (*file, bytes.start));
    extents.into_iter().all(|(file, bytes)| {
        free.insert(file, bytes.end) <= Some(bytes.start) && Some(&bytes.end) <= limits.get(&file)
    })
}

/// For each flush in the middle of a step, how many blocks each rank has written by then.
pub(super) type Flushes = Vec<Vec<usize>>;

pub(super) fn flushes_of(loads: &[Load<'_>], record: &StepRecord) -> Flushes {
    let mut flushes = vec![Vec::new(); record.flushes as usize];
    for (rank, load) in loads.iter().enumerate() {
        for (flush, end) in flushes.iter_mut().zip(record.segments(rank).ends()) {
            flush.push(load.blocks.partition_point(|block| block.location() < end));
        }
    }
    let all: Vec<_> = loads.iter().map(|load| load.blocks.len()).collect();
    flushes.retain(|written| *written != all && written.iter().any(|&blocks| blocks > 0));
    flushes.dedup();
    flushes
}

/// Which data file a rank writes to.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Grouping {
    /// As in a step nearby.
    Like(Arc<WriterMap>),
    /// Runs of neighbours share each of so many files, the longer runs first, as in ADIOS2.
    Runs(u64),
    /// The same with the longer runs spread out, as in this crate.
    Spread(u64),
    /// In turn, as when a batch system deals ranks out to nodes.
    Dealt(u64),
}

impl Grouping {
    pub fn all(data_files: u64, nearby: impl Iterator<Item = Arc<WriterMap>>) -> Vec<Self> {
        let mut all: Vec<_> = nearby.map(Self::Like).collect();
        if data_files > 1 {
            all.extend(
                [Self::Runs, Self::Spread, Self::Dealt].map(|grouping| grouping(data_files)),
            );
        }
        // Other data files may be left over from an earlier run.
        all.push(Self::Runs(1));
        all.dedup();
        all
    }

    pub fn map(&self, ranks: usize) -> Option<Arc<WriterMap>> {
        let ranks = ranks as u64;
        let (files, file_of): (_, fn(u64, u64, u64) -> u64) = match self {
            Self::Like(map) => return (map.ranks() == ranks).then(|| map.clone()),
            Self::Runs(files) => (files, |rank, ranks, files| {
                let (short, longer) = (ranks / files, ranks % files);
                (rank / (short + 1)).max(rank.saturating_sub(longer) / short)
            }),
            Self::Spread(files) => (files, |rank, ranks, files| rank * files / ranks),
            Self::Dealt(files) => (files, |rank, _, files| rank % files),
        };
        let files = ranks.min(*files);
        let file_of_rank = (0..ranks).map(|rank| file_of(rank, ranks, files)).collect();
        Some(Arc::new(WriterMap { aggregators: files, data_files: files, file_of_rank }))
    }

    /// Whether this is no guess: it was seen, or there is one file in all or for each rank.
    pub fn is_evident(&self, map: &WriterMap) -> bool {
        matches!(self, Self::Like(_)) || map.data_files == 1 || map.data_files == map.ranks()
    }
}

/// Where in its file a segment starts.
#[derive(Clone, Copy, Debug)]
pub(super) enum Spacing {
    /// ADIOS2 starts at a multiple of its stripe size: with each rank, or with a file's first.
    Striped { stripe: u64, each_rank: bool },
    /// This crate aligns only to elements, and the blocks of ranks that share a file may alternate.
    Packed,
}

impl Spacing {
    pub const USUAL: [Self; 2] =
        [Self::Packed, Self::Striped { stripe: STRIPE_BYTES, each_rank: false }];

    pub fn all() -> impl Iterator<Item = Self> {
        let stripes = (0..=14).map(|doublings| STRIPE_BYTES << doublings).chain([PADDING_BYTES]);
        let striped = |stripe| [false, true].map(|each_rank| Self::Striped { stripe, each_rank });
        [Self::Packed].into_iter().chain(stripes.flat_map(striped))
    }

    /// Whether this writer, having written up to `end`, would go on at `next`.
    pub fn leads(self, end: u64, next: u64) -> bool {
        let units: &[u64] = match self {
            Self::Striped { stripe, .. } => &[1, PADDING_BYTES, stripe],
            Self::Packed => &[1, 2, 4, 8],
        };
        units.iter().any(|&unit| end.checked_next_multiple_of(unit) == Some(next))
    }
}

/// One way to lay out every step.
#[derive(Clone, Debug)]
pub(super) struct Habit {
    pub grouping: Grouping,
    pub spacing: Spacing,
    pub flushes: Arc<Flushes>,
}

/// A step as a habit lays it out.
pub(super) struct Laid {
    pub step: IndexedStep,
    /// The bytes that the writer skipped, by file.
    pub padding: Vec<(u64, Range<u64>)>,
}

impl Habit {
    /// Lays out a step in files that so far end at `ends`, and moves those.
    pub fn lay(
        &self,
        loads: &[Load<'_>],
        metadata: Range<u64>,
        ends: &mut Positions,
    ) -> Option<Laid> {
        let map = self.grouping.map(loads.len())?;
        let (mut segments, mut padding) = (vec![Vec::new(); loads.len()], Vec::new());
        for round in 0..=self.flushes.len() {
            // Where the next rank of each file would start.
            let mut next = Positions::new();
            for (rank, (load, &file)) in loads.iter().zip(&map.file_of_rank).enumerate() {
                let written = |round: usize| {
                    self.flushes
                        .get(round)
                        .map_or(Some(load.blocks.len()), |flush| flush.get(rank).copied())
                };
                let (first, last) =
                    (round.checked_sub(1).map_or(Some(0), written)?, written(round)?);
                let blocks = load.blocks.get(first..last)?;
                let location =
                    |block: usize| load.blocks.get(block).map_or(load.size, Block::location);
                let base = if first == 0 { 0 } else { location(first) };
                let length = if blocks.is_empty() { 0 } else { location(last) - base };

                let end = ends.entry(file).or_default();
                let from = next.get(&file).copied();
                let (start, own) = match self.spacing {
                    Spacing::Striped { stripe, each_rank } => {
                        let unit = if each_rank || from.is_none() { stripe } else { 1 };
                        (from.unwrap_or(*end).checked_next_multiple_of(unit)?, length)
                    }
                    Spacing::Packed => packed(blocks, base, from.unwrap_or(*end))?,
                };
                next.insert(file, start.checked_add(own)?);
                if length > 0 {
                    padding.extend((start > *end).then_some((file, *end..start)));
                    *end = start.checked_add(length)?.max(*end);
                }
                segments[rank].extend([start, length]);
            }
        }
        let flushes = self.flushes.len() as u64;
        let segments =
            segments.iter().flat_map(|words| &words[..words.len() - 1]).copied().collect();
        let record = StepRecord { metadata, flushes, segments };
        Some(Laid { step: IndexedStep { record, map, record_number: 0, extent: 0..0 }, padding })
    }
}

/// Where a packed segment starts, and how far it goes until another rank's blocks come between.
fn packed(blocks: &[Block<'_>], base: u64, free: u64) -> Option<(u64, u64)> {
    let alignment = |block: &Block<'_>| block.variable.element_type().scalar_size() as u64;
    let start = free.checked_next_multiple_of(blocks.first().map_or(1, alignment))?;
    let mut own = 0;
    for block in blocks {
        let offset = block.location() - base;
        let position =
            start.checked_add(offset).filter(|at| at.is_multiple_of(alignment(block)))?;
        if position == (start + own).checked_next_multiple_of(alignment(block))? {
            own = offset
                .checked_add(block.stored_length())
                .filter(|&n| start.checked_add(n).is_some())?;
        }
    }
    Some((start, own))
}
