//! A second witness beside the model: whether a writer's files are sound, and stored as asked.
//!
//! Readers cannot tell. A writer that ignores every operator and flush reads back perfectly.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use bp5::check::{Check, Finding, Severity};
use bp5::format::bytes::Cursor;
use bp5::format::index::{
    FLATTEN_FLAG_OFFSET, HEADER_LENGTH, Header, Record, StepRecord, WriterMap,
};
use bp5::{ArrayOrder, Block, FileName, Reader, Rule, Step};

use super::Failure;
use super::compare::{Mismatch, values};
use super::wording;
use crate::model::parts;
use crate::plan::Writing;
use crate::protocol::{OpenWriter, Order, Put, Type, WriteOperation};
use crate::report::Aspect;
use crate::storage::{self, Storage};

/// A block of fewer bytes may be stored without its operator. This is Blosc's default threshold.
const SMALL_BLOCK: usize = 128;
/// `check` only warns of these, since the dataset reads, but they are required of a writer.
const WRITERS_DUTIES: [Rule; 3] = [Rule::StepPacking, Rule::Statistics, Rule::LayoutDescription];

/// What is wrong with the dataset that a run has just closed.
pub(super) fn flaws(writing: &Writing, path: &Path) -> Vec<Failure> {
    let unsound = |problem: &bp5::Error| {
        let mut flaw = Failure::in_files(Aspect::Soundness, problem.to_string());
        flaw.site.rule = problem.rule().map(|rule| rule.id().to_owned()).or(flaw.site.rule);
        flaw
    };
    let is_flaw = |finding: &&Finding| {
        finding.severity == Severity::Error
            || finding.problem.rule().is_some_and(|rule| WRITERS_DUTIES.contains(&rule))
    };
    let inspect = || {
        let report = Check::new().data(true).run(path)?;
        let found = report.findings.iter().find(is_flaw);
        let mut flaws = Vec::from_iter(found.map(|finding| unsound(&finding.problem)));
        if report.is_sound() {
            flaws.extend(departures(writing, path)?);
        }
        Ok(flaws)
    };
    inspect().unwrap_or_else(|problem| vec![unsound(&problem)])
}

/// Where a sound dataset is not what the run asked for: the first place in each respect.
fn departures(writing: &Writing, path: &Path) -> bp5::Result<Vec<Failure>> {
    let (open, reader) = (&writing.open, Reader::open(path)?);
    let mut flaws = Vec::from_iter(of_header(open, &reader).map(Failure::stored));
    let stored = stored_steps(path)?;
    let Some(first) = stored.len().checked_sub(writing.steps.len()) else {
        let too_few = values(Aspect::Count, "the step count", writing.steps.len(), stored.len());
        return Ok(Vec::from_iter(too_few.map(Failure::stored)));
    };
    let reader = if reader.is_flattened() { unflattened(path)? } else { reader };
    for (request, number) in writing.steps.iter().zip(first..) {
        let (operations, (map, record)) = (request.write_operations(), &stored[number]);
        let mut found = Vec::from_iter(of_index(open, &operations, map, record));
        found.extend(of_blocks(open, &operations, &reader.step(number)?)?);
        for mismatch in found {
            if flaws.iter().all(|flaw| flaw.site.aspect != Some(mismatch.aspect)) {
                flaws.push(Failure::stored(mismatch).in_step(number));
            }
        }
    }
    Ok(flaws)
}

/// A copy without the mark for flattening, which shows the steps as they were written.
fn unflattened(path: &Path) -> bp5::Result<Reader> {
    let mut files = Storage::Disk.load(path).map_err(|cause| bp5::Error::io("copy it", cause))?;
    files.entry(FileName::Index.to_string()).and_modify(|it| it[FLATTEN_FLAG_OFFSET as usize] = 0);
    Reader::from_store(storage::in_memory(&files))
}

fn of_header(open: &OpenWriter, reader: &Reader) -> impl Iterator<Item = Mismatch> {
    let order = match open.order {
        Order::RowMajor => ArrayOrder::RowMajor,
        Order::ColumnMajor => ArrayOrder::ColumnMajor,
    };
    let (stored_order, flattened) = (reader.array_order(), reader.is_flattened());
    let unclosed = Mismatch::new(Aspect::Closed, "the dataset", "closed", "marked as open");
    // An append keeps the header that it finds.
    let is_new = !open.append;
    let found = [
        (!reader.is_closed()).then_some(unclosed),
        (is_new && stored_order != order)
            .then(|| Mismatch::new(Aspect::Order, "the array order", order, stored_order)),
        values(Aspect::Flatten, "the mark for flattening", open.flatten, flattened)
            .filter(|_| is_new && !has_parameter(open, "flatten")),
    ];
    found.into_iter().flatten()
}

fn of_index(
    open: &OpenWriter,
    operations: &[WriteOperation],
    map: &WriterMap,
    record: &StepRecord,
) -> impl Iterator<Item = Mismatch> {
    let files = BTreeSet::from_iter(&map.file_of_rank).len();
    // A flush with nothing to write need leave no trace, and a writer may add its own.
    let mut stretches = operations.split(|operation| *operation == WriteOperation::Flush);
    stretches.next_back();
    let flushes = stretches.filter(|stretch| array_puts(stretch).any(has_data)).count();
    let stored = flushes_with_data(record);
    let found = [
        values(Aspect::Ranks, "the number of ranks", open.ranks, map.file_of_rank.len()),
        data_files_due(open)
            .and_then(|asked| values(Aspect::DataFiles, "the number of data files", asked, files)),
        values(Aspect::Flushes, "the number of flushes", flushes, stored)
            .filter(|_| stored < flushes),
    ];
    found.into_iter().flatten()
}

/// Some of ADIOS2's parameters set the number of files in their own way, unless they are zero.
pub(crate) fn data_files_due(open: &OpenWriter) -> Option<usize> {
    let leaves_it = |(key, value): (&String, &String)| {
        let key = key.to_lowercase();
        value == "0" || !["aggregator", "subfiles", "rerouting"].iter().any(|it| key.contains(it))
    };
    open.data_files.filter(|_| open.parameters.iter().all(leaves_it))
}

fn flushes_with_data(record: &StepRecord) -> usize {
    let lengths = |rank| record.segments(rank).0.iter().skip(1).step_by(2).enumerate();
    let filled = (0..record.ranks()).flat_map(lengths).filter(|(_, length)| **length > 0);
    BTreeSet::from_iter(filled.map(|(flush, _)| flush)).len()
}

fn of_blocks(
    open: &OpenWriter,
    operations: &[WriteOperation],
    step: &Step,
) -> bp5::Result<Vec<Mismatch>> {
    let mut by_variable = BTreeMap::<_, Vec<_>>::new();
    array_puts(operations).for_each(|put| by_variable.entry(&put.variable).or_default().push(put));
    let mut found = Vec::new();
    for (name, variable) in step.variables()? {
        // Whether the right variables and blocks are there at all, readers can tell.
        let (Some(mut puts), variable) = (by_variable.remove(&name.to_owned()), variable?) else {
            continue;
        };
        puts.sort_by_key(|put| put.rank);
        if puts.len() != variable.block_count() {
            continue;
        }
        for (put, block) in puts.into_iter().zip(variable.blocks()) {
            let rank = values(Aspect::Ranks, "the rank", put.rank, block.rank());
            let wrong = [rank, operator(put, &block)?, statistics(open, put, &block)];
            found.extend(wrong.into_iter().flatten().map(|inner| Mismatch {
                at: format!("{} of {}, block {}", inner.at, wording::name(name), block.number()),
                name: Some(name.to_owned()),
                ..inner
            }));
        }
    }
    Ok(found)
}

fn operator(put: &Put, block: &Block) -> bp5::Result<Option<Mismatch>> {
    let asked = put.operator.as_ref().map(|operator| format!("{:?}", operator.name).to_lowercase());
    let stored = block.operator()?.filter(|name| name != "null");
    let is_right = stored == asked || (stored.is_none() && byte_length(put) < SMALL_BLOCK);
    let [asked, stored] = [asked, stored].map(|name| name.unwrap_or_else(|| "none".into()));
    Ok((!is_right).then(|| Mismatch::new(Aspect::Operator, "the operator", asked, stored)))
}

/// `check` has compared those that are stored with the data.
fn statistics(open: &OpenWriter, put: &Put, block: &Block) -> Option<Mismatch> {
    let (array, are_stored) = (&put.buffer.array, block.min_max().is_some());
    let has_nan = || {
        let mut numbers =
            array.elements().into_iter().flat_map(|bytes| parts(array.element, bytes));
        numbers.any(|number| number.is_nan())
    };
    let has_no_order = array.element.is_complex() || array.element == Type::LongDouble;
    let is_right = are_stored == open.statistics
        || has_parameter(open, "statslevel")
        || (!are_stored && (!has_data(put) || has_no_order || has_nan()));
    let [asked, stored] =
        [open.statistics, are_stored].map(|is| if is { "stored" } else { "absent" });
    (!is_right).then(|| Mismatch::new(Aspect::Statistics, "the range", asked, stored))
}

fn array_puts(operations: &[WriteOperation]) -> impl Iterator<Item = &Put> {
    operations.iter().filter_map(|operation| match operation {
        WriteOperation::Put { put, .. } if !put.count.is_empty() => Some(put),
        _ => None,
    })
}

fn byte_length(put: &Put) -> usize {
    put.count.iter().product::<u64>() as usize * put.buffer.array.element.size().unwrap_or(1)
}

fn has_data(put: &Put) -> bool {
    byte_length(put) > 0
}

/// Whether one of ADIOS2's own parameters, with this in its name, overrides the request.
fn has_parameter(open: &OpenWriter, part: &str) -> bool {
    open.parameters.keys().any(|key| key.to_lowercase().contains(part))
}

/// Each step's record, with the writer map that holds for it.
fn stored_steps(path: &Path) -> bp5::Result<Vec<(WriterMap, StepRecord)>> {
    let index = fs::read(path.join(FileName::Index.to_string())).unwrap_or_default();
    let order = Header::decode(&index)?.byte_order;
    let mut records = Cursor::new(&index, FileName::Index, 0, order, Rule::IndexRecordKind)
        .skip(HEADER_LENGTH, "the header")?;
    let (mut map, mut steps) = (None, Vec::new());
    while !records.is_empty() {
        match Record::decode(&mut records, map.as_ref().map(WriterMap::ranks))? {
            Record::WriterMap(next) => map = Some(next),
            Record::Step(record) => steps.extend(map.clone().map(|map| (map, record))),
        }
    }
    Ok(steps)
}
