//! Goes through the steps that an index names, and finds all that is wrong with each.

mod claim;
mod examined;
pub(crate) mod outline;
mod statistics;
mod sweep;
mod zeros;

use std::collections::HashMap;
use std::ops::Range;

use claim::Claim;
pub(crate) use examined::{Examined, Flaw, Proofs, Scope};
use sweep::Located;

use super::verify::Proof;
use super::view::View;
use crate::check::{Progress, Severity};
use crate::format::field_name::Signature;
use crate::store::cut_short;
use crate::{
    Block, ElementType, Error, ErrorKind, FileName, Reader, Result, Rule, Variable, VariableKind,
};

/// The data of small steps is verified together, until it or their metadata comes to this much.
const BATCH_DATA_BYTES: u64 = 1 << 30;
const BATCH_METADATA_BYTES: u64 = 1 << 20;
/// The most blocks that are verified together. Each takes some hundred bytes meanwhile.
const SWEPT_BLOCKS: usize = 8 << 10;
/// No array reaches this far, but most garbage does.
const FARTHEST_START: u64 = 1 << 56;

/// Tells a caller how far the work has come.
#[derive(Default)]
pub(crate) struct Meter<'a> {
    now: Progress,
    pub report: Option<Box<dyn FnMut(Progress) + 'a>>,
}

impl Meter<'_> {
    pub fn advance(&mut self, steps: usize, bytes: u64) {
        self.now.steps_done += steps;
        self.now.bytes = self.now.bytes.saturating_add(bytes);
        self.report.iter_mut().for_each(|report| report(self.now));
    }
}

/// How closely to look.
#[derive(Clone, Copy)]
pub(crate) struct Depth<'a> {
    /// Whether to read a step's data.
    pub data: &'a dyn Fn(usize) -> bool,
    /// Whether to go on past a rank's damaged record.
    pub by_rank: bool,
}

impl Depth<'_> {
    pub const METADATA: Self = Self { data: &|_| false, by_rank: false };
}

pub(crate) type Visit<'a> = dyn FnMut(Examined, &mut Meter<'_>) -> Result<()> + 'a;

pub(crate) struct Inspection<'a> {
    reader: &'a Reader,
    view: &'a View,
    depth: Depth<'a>,
    data_lengths: HashMap<FileName, Result<u64>>,
    /// The part of each data file that a block claims although later steps have begun there.
    contested: HashMap<FileName, Range<u64>>,
    signatures: HashMap<String, Signature>,
    attribute_types: HashMap<String, ElementType>,
}

/// A step, and those of its blocks whose data is still to be read.
type Pending = (Examined, Vec<Claim>);

impl<'a> Inspection<'a> {
    /// `reader` reads through `view`.
    pub fn new(reader: &'a Reader, view: &'a View, depth: Depth<'a>) -> Self {
        let (data_lengths, contested, signatures, attribute_types) = Default::default();
        Self { reader, view, depth, data_lengths, contested, signatures, attribute_types }
    }

    /// Shows `visit` the first so many steps. `lost` says why a step's data cannot be found.
    pub fn run(
        mut self,
        steps: usize,
        lost: &dyn Fn(usize) -> Option<Error>,
        meter: &mut Meter<'_>,
        visit: &mut Visit<'_>,
    ) -> Result<()> {
        meter.now = Progress { steps, steps_done: 0, ..meter.now };
        let (mut batch, mut data, mut metadata) = (Vec::new(), 0u64, 0);
        for number in 0..steps {
            let mut examined = Examined::decode(self.reader, number, self.depth.by_rank);
            let unread = match lost(number) {
                Some(problem) => {
                    examined
                        .flaws
                        .insert(0, Flaw { scope: Scope::Step, severity: Severity::Error, problem });
                    Vec::new()
                }
                None => self.examine(&mut examined, &mut data),
            };
            metadata += examined.stored().map_or(0, |stored| stored.cursor().len());
            batch.push((examined, unread));
            if !(1..BATCH_DATA_BYTES).contains(&data)
                || metadata >= BATCH_METADATA_BYTES
                || number + 1 == steps
            {
                read_data(&mut batch, meter);
                self.view.require_read()?;
                for (examined, _) in batch.drain(..) {
                    let is_trouble = |flaw: &&Flaw| flaw.problem.kind() == ErrorKind::Conflict;
                    examined
                        .damage()
                        .find(is_trouble)
                        .map_or(Ok(()), |flaw| Err(flaw.problem.clone()))?;
                    visit(examined, meter)?;
                    meter.advance(1, 0);
                }
                (data, metadata) = (0, 0);
            }
        }
        self.view.require_read()
    }

    /// Does all that needs no data. Returns the blocks to read, and adds their bytes to `data`.
    fn examine(&mut self, examined: &mut Examined, data: &mut u64) -> Vec<Claim> {
        self.packing(examined);
        self.retyping(examined);

        let (mut flaws, mut warnings) = (Vec::new(), Vec::new());
        let mut claims =
            Vec::with_capacity(examined.variables.iter().map(Variable::block_count).sum());
        for (place, variable) in examined.variables.iter().enumerate() {
            for block in
                variable.blocks().filter(|block| block.value().is_none() && block.byte_length() > 0)
            {
                let scope = Scope::Block(place, block.number());
                match self.locate(place, block) {
                    Ok(claim) => claims.push(claim),
                    Err(problem) => flaws.push((scope.clone(), variable.place(problem))),
                }
                if let Some((problem, is_garbage)) = overhang(block) {
                    if is_garbage { &mut flaws } else { &mut warnings }.push((scope, problem));
                }
            }
        }
        claims.sort_unstable();
        flaws.extend(zeros::find(examined, &claims));
        for (claim, offset) in claim::take_disputed(&mut claims) {
            let problem = Error::damaged(Rule::BlockExtent, "another block claims these bytes too");
            let problem = in_block(examined.block(claim.block), problem.at(claim.file(), offset));
            flaws.push((Scope::Block(claim.block.0, claim.block.1), problem));
        }

        if !(self.depth.data)(examined.number) {
            let doubted = statistics::doubted(examined);
            claims.retain(|claim| self.is_contested(claim) || doubted.contains(&claim.block));
        }
        let lengths = claims.iter().map(|claim| examined.block(claim.block).byte_length());
        *data = lengths.fold(*data, u64::saturating_add);
        warnings.into_iter().for_each(|(scope, problem)| examined.warn(scope, problem));
        flaws.into_iter().for_each(|(scope, problem)| examined.add(scope, problem));
        claims
    }

    /// This reader follows the index and the table. ADIOS2 assumes more, and misreads if it is wrong.
    fn packing(&self, examined: &mut Examined) {
        let Some(step) = examined.stored() else { return };
        let start = step.indexed.record.metadata.start;
        let previous = step.number.checked_sub(1).map(|n| &self.reader.index.steps[n].record);
        let problem = match start.saturating_sub(previous.map_or(0, |record| record.metadata.end)) {
            0 if step.table.is_padded() => return,
            0 => "has a record that is not padded to 8 bytes".into(),
            gap => format!("follows a gap of {gap} bytes, as a second writer's step might"),
        };
        let message = format!("step {} {problem}; ADIOS2 may misread it", step.number);
        examined.warn(
            Scope::Step,
            Error::damaged(Rule::StepPacking, message).at(FileName::Metadata, start),
        );
    }

    fn retyping(&mut self, examined: &mut Examined) {
        let mut found = Vec::new();
        let is_last = examined.number + 1 == self.reader.index.steps.len();
        for variable in &examined.variables {
            let now = variable.signature();
            let Some(before) = self.signatures.get_mut(variable.name()) else {
                self.signatures.extend((!is_last).then(|| (variable.name().to_owned(), now)));
                continue;
            };
            let before = std::mem::replace(before, now);
            // The blocks of a local array have nothing to do with each other.
            let dimensions =
                if now.kind == VariableKind::LocalArray { now } else { before }.dimensions;
            if !(Signature { dimensions, ..before }).reads_like(now) {
                let message = format!("it was {before} and is now {now}, so ADIOS2 may misread it");
                let problem = variable.place(variable.parts[0].error(Rule::TypeChange, message));
                found.push((Scope::Variable(variable.name().to_owned()), problem));
            }
        }
        let (number, start) =
            (examined.number, examined.stored().map_or(0, |step| step.cursor().offset()));
        for (name, attribute) in &examined.attributes {
            let now = attribute.element_type();
            if let Some(before) =
                self.attribute_types.insert(name.clone(), now).filter(|&was| was != now)
            {
                let message = format!(
                    "step {number}: the attribute {name:?} was {before} and is now {now}, so ADIOS2 \
                     cannot open the dataset"
                );
                let problem = Error::damaged(Rule::AttributeTypeChange, message);
                found.push((Scope::Attributes, problem.at(FileName::Metadata, start)));
            }
        }
        found.into_iter().for_each(|(scope, problem)| examined.warn(scope, problem));
    }

    fn locate(&mut self, place: usize, block: Block<'_>) -> Result<Claim> {
        let (file, bytes) = block.extent().inspect_err(|problem| {
            if problem.rule() == Some(Rule::DataOrder) {
                self.contest(block);
            }
        })?;
        let files = &self.reader.dataset.files;
        match self.data_lengths.entry(file).or_insert_with(|| files.length(file)).clone()? {
            length if length < bytes.end => Err(cut_short(file, length, bytes)),
            _ => {
                let file_number = block.part.step.indexed.map.file_of_rank[block.rank()];
                let Range { start, end } = bytes;
                Ok(Claim { file_number, start, end, block: (place, block.number()) })
            }
        }
    }

    fn contest(&mut self, block: Block<'_>) {
        let (step, rank) = (&block.part.step, block.rank());
        if let Some(bytes) = step.claimed(rank, block.location(), block.stored_length()) {
            let range = self.contested.entry(step.data_file(rank)).or_insert(bytes.clone());
            *range = range.start.min(bytes.start)..range.end.max(bytes.end);
        }
    }

    /// Nothing says who wrote contested bytes last, so the later step has to prove its claim.
    fn is_contested(&self, claim: &Claim) -> bool {
        let contested = self.contested.get(&claim.file());
        contested.is_some_and(|range| range.start < claim.end && claim.start < range.end)
    }
}

fn read_data(batch: &mut [Pending], meter: &mut Meter<'_>) {
    let (mut proofs, mut problems) = (vec![Proofs::default(); batch.len()], Vec::new());
    let claims = batch.iter().enumerate();
    let mut claims = claims.flat_map(|(at, (_, unread))| unread.iter().map(move |it| (at, it)));
    while let swept = Vec::from_iter(claims.by_ref().take(SWEPT_BLOCKS))
        && !swept.is_empty()
    {
        let locate = |&(at, claim): &(usize, &Claim)| Located {
            block: batch[at].0.block(claim.block),
            file: claim.file(),
            bytes: claim.bytes(),
        };
        let located: Vec<_> = swept.iter().map(locate).collect();
        let verdicts = sweep::verify(&located, &mut |bytes| meter.advance(0, bytes));
        for (((at, claim), located), verdict) in swept.into_iter().zip(&located).zip(verdicts) {
            match verdict {
                Ok(Proof::Verified) => proofs[at].verified += 1,
                Ok(Proof::Unverifiable { is_zero }) => proofs[at].only_zeros += u64::from(is_zero),
                Err(problem) => problems.push((at, claim.block, in_block(located.block, problem))),
            }
        }
    }
    problems.sort_by_key(|&(at, block, _)| (at, block));
    for (at, (place, number), problem) in problems {
        batch[at].0.add(Scope::Block(place, number), problem);
    }
    for ((examined, unread), proofs) in batch.iter_mut().zip(proofs) {
        (*unread, examined.proofs) = (Vec::new(), proofs);
        statistics::reassign(examined);
    }
}

fn in_block(block: Block<'_>, problem: Error) -> Error {
    block.variable.place(problem.within(format_args!("block {}", block.number())))
}

/// If a block reaches past its shape: that, and whether it lies too far out to be meant.
fn overhang(block: Block<'_>) -> Option<(Error, bool)> {
    let (start, count, shape) = (block.start()?, block.count(), block.variable.shape()?);
    block.overhangs().then(|| {
        let message = format!("its {count:?} cells at {start:?} reach past the shape {shape:?}");
        let is_garbage =
            start.iter().zip(shape).any(|(&at, &extent)| at > extent.max(FARTHEST_START));
        (in_block(block, block.part.error(Rule::GlobalArray, message)), is_garbage)
    })
}
