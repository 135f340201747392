//! Verifies many blocks at once: neighbours in one read, and reads on all cores.
//!
//! This only finds that blocks are fine. Any other goes to [`verify_at`], which says what is wrong.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::{iter, thread};

use crate::damage::verify::{Proof, STRIPE_BYTES, is_zero, range_of, stored_range, verify_at};
use crate::{Block, FileName, MinMax, Result, operators};

/// The bounds on one read. Each is a multiple of the size of every number.
const READ_BYTES: Range<u64> = 256 << 10..8 << 20;
/// Less work than this is not worth a thread.
const BYTES_PER_THREAD: u64 = 16 << 20;
/// Decoding a byte takes at least as long as comparing so many.
const COST_OF_DECODING: u64 = 16;
/// The threads together hold no more of decoded blocks, unless one alone is larger.
const MOST_DECODED: u64 = 1 << 30;

/// A block that lies inside its file.
#[derive(Clone)]
pub(super) struct Located<'a> {
    pub block: Block<'a>,
    pub file: FileName,
    pub bytes: Range<u64>,
}

/// One read, and the blocks or parts of blocks in it, by number.
struct Read {
    file: FileName,
    bytes: Range<u64>,
    pieces: Vec<(usize, Range<u64>)>,
}

#[derive(Clone)]
struct Summary {
    range: Option<MinMax>,
    is_zero: bool,
}

/// A verdict for each block. `progress` is told of bytes read.
pub(super) fn verify(blocks: &[Located<'_>], progress: &mut dyn FnMut(u64)) -> Vec<Result<Proof>> {
    let decoded =
        || blocks.iter().filter(|at| at.block.has_operator()).map(|at| at.block.byte_length());
    let stored = blocks.iter().map(|at| at.bytes.end - at.bytes.start).fold(0, u64::saturating_add);
    let cost =
        decoded().map(|n| n.saturating_mul(COST_OF_DECODING)).fold(stored, u64::saturating_add);
    let threads = (cost / BYTES_PER_THREAD).min(MOST_DECODED / decoded().max().unwrap_or(1).max(1));

    let reads =
        merge(blocks, (stored / 64).next_power_of_two().clamp(READ_BYTES.start, READ_BYTES.end));
    let (done, mut reported) = (AtomicU64::new(0), 0);
    let summarize = |read: &Read| {
        done.fetch_add(read.bytes.end - read.bytes.start, Ordering::Relaxed);
        read.summarize(blocks)
    };
    let found = in_parallel(&reads, threads, summarize, &mut || {
        let now = done.load(Ordering::Relaxed);
        progress(now - std::mem::replace(&mut reported, now));
    });

    let mut summaries = vec![Some(Summary { range: None, is_zero: true }); blocks.len()];
    for (read, found) in reads.iter().zip(found) {
        for (&(number, _), piece) in read.pieces.iter().zip(found) {
            summaries[number] = summaries[number].take().zip(piece).map(|(a, b)| Summary {
                range: MinMax::merge(a.range, b.range),
                is_zero: a.is_zero && b.is_zero,
            });
        }
    }
    let conclude = |(at, summary): &(&Located<'_>, Option<Summary>)| match (
        summary,
        stored_range(&at.block),
    ) {
        (Some(_), None) if at.block.has_operator() => Ok(Proof::Verified),
        (Some(Summary { is_zero, .. }), None) => Ok(Proof::Unverifiable { is_zero: *is_zero }),
        (Some(Summary { range, .. }), stored) if *range == stored => Ok(Proof::Verified),
        _ => verify_at(at.block, at.file, at.bytes.clone()),
    };
    in_parallel(&blocks.iter().zip(summaries).collect::<Vec<_>>(), threads, conclude, &mut || {})
}

/// Reads of about `most` bytes that cover the blocks, and the padding between them.
fn merge(blocks: &[Located<'_>], most: u64) -> Vec<Read> {
    let mut order: Vec<_> = (0..blocks.len()).collect();
    order.sort_unstable_by_key(|&number| (blocks[number].file, blocks[number].bytes.start));
    let mut reads = Vec::<Read>::new();
    for number in order {
        let Located { block, file, bytes } = &blocks[number];
        let stride = if block.has_operator() { u64::MAX } else { most };
        let starts = iter::successors(Some(bytes.start), |start| {
            start.checked_add(stride).filter(|&next| next < bytes.end)
        });
        for piece in starts.map(|start| start..bytes.end.min(start.saturating_add(stride))) {
            match reads.last_mut() {
                Some(last)
                    if last.file == *file
                        && (last.bytes.end..last.bytes.end + STRIPE_BYTES)
                            .contains(&piece.start)
                        && piece.end - last.bytes.start <= most =>
                {
                    last.bytes.end = piece.end;
                    last.pieces.push((number, piece));
                }
                _ => reads.push(Read {
                    file: *file,
                    bytes: piece.clone(),
                    pieces: vec![(number, piece)],
                }),
            }
        }
    }
    reads
}

impl Read {
    /// None for a piece that does not read or decode.
    fn summarize(&self, blocks: &[Located<'_>]) -> Vec<Option<Summary>> {
        let files = &blocks[self.pieces[0].0].block.variable.dataset().files;
        let mut buffer = files.read(self.file, self.bytes.clone()).ok();
        let summarize = |(number, piece): &(usize, Range<u64>)| {
            let (block, stored) = (&blocks[*number].block, stored_range(&blocks[*number].block));
            let within = |offset: u64| (offset - self.bytes.start) as usize;
            let bytes = &mut buffer.as_mut()?[within(piece.start)..within(piece.end)];
            let is_zero = stored.is_none() && is_zero(bytes);
            let range = if block.has_operator() {
                let mut elements = block.decode(self.file, piece.start, bytes).ok()?;
                let is_exact = stored.is_some() && !operators::is_lossy(*bytes.first()?);
                if is_exact { range_of(block, &mut elements) } else { stored }
            } else {
                stored.and_then(|_| range_of(block, bytes))
            };
            Some(Summary { range, is_zero })
        };
        self.pieces.iter().map(summarize).collect()
    }
}

/// The calling thread works too, and calls `tick` between items.
fn in_parallel<T: Sync, U: Send>(
    items: &[T],
    threads: u64,
    work: impl Fn(&T) -> U + Sync,
    tick: &mut dyn FnMut(),
) -> Vec<U> {
    let next = AtomicUsize::new(0);
    let share = || {
        iter::from_fn(|| {
            let number = next.fetch_add(1, Ordering::Relaxed);
            Some((number, work(items.get(number)?)))
        })
    };
    let cores = || thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    let mut results: Vec<_> = thread::scope(|scope| {
        // Where no thread is to be had, the others do its share.
        let spawn =
            |_| thread::Builder::new().spawn_scoped(scope, || share().collect::<Vec<_>>()).ok();
        let helpers: Vec<_> = (1..threads).take_while(|&n| n < cores()).filter_map(spawn).collect();
        let own: Vec<_> = share().inspect(|_| tick()).collect();
        let join = |helper: thread::ScopedJoinHandle<'_, _>| {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        helpers.into_iter().flat_map(join).chain(own).collect()
    });
    tick();
    results.sort_unstable_by_key(|&(number, _)| number);
    results.into_iter().map(|(_, result)| result).collect()
}
