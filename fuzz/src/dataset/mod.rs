//! A whole dataset in memory. The parts are the target's choices, `md.idx`, `mmd.0`, `md.0`, and
//! then each data file in turn. Each module here tries one thing on it.

pub mod append;
pub mod diff;
pub mod differential;
pub mod explain;
pub mod query;
pub mod repair;
pub mod salvage;

use arbitrary::Unstructured;
use bp5::check::{Check, Report, Severity};
use bp5::store::Memory;
use bp5::{ElementType, ErrorKind, FileName, Reader, Result, Selection, Variable};

use crate::input::{join, split};
use crate::payload::LARGEST_BLOCK;
use crate::sample::Sample;
use crate::{Target, accepted, assert_presentable};

/// What `check` calls whole reads.
pub const TARGET: Target = Target { name: "dataset", run, seeds };

/// What a reader can tell of a block: its variable's name, its start, its count and its bytes.
type BlockContent = (String, Option<Vec<u64>>, Vec<u64>, Vec<u8>);

fn run(input: &[u8]) {
    let (_, memory) = unpack(input);
    match accepted(Reader::from_store(memory.clone())) {
        None => assert!(!check(&memory).is_some_and(|report| report.is_sound())),
        Some(reader) if has_large_payload(&reader) => {
            drop(accepted(Check::new().run_store(memory)))
        }
        Some(reader) => check(&memory).iter().for_each(|it| assert_whole_steps_read(&reader, it)),
    }
}

fn file_names() -> impl Iterator<Item = FileName> {
    [FileName::Index, FileName::Layouts, FileName::Metadata]
        .into_iter()
        .chain((0..).map(FileName::Data))
}

fn unpack(input: &[u8]) -> (Unstructured<'_>, Memory) {
    let mut parts = split(input);
    let choices = Unstructured::new(parts.next().unwrap_or_default());
    (choices, file_names().zip(parts.map(<[u8]>::to_vec)).collect())
}

/// A reader of the dataset, if it opens and all its blocks can be afforded.
fn open(memory: &Memory) -> Option<Reader> {
    accepted(Reader::from_store(memory.clone())).filter(|reader| !has_large_payload(reader))
}

fn check(memory: &Memory) -> Option<Report> {
    let report = accepted(Check::new().data(true).run_store(memory.clone()))?;
    report.findings.iter().for_each(|finding| assert_presentable(&finding.problem));
    Some(report)
}

fn assert_sound(memory: &Memory, steps: usize) -> Report {
    let report = check(memory).expect("what was written can be checked");
    assert!(report.is_sound() && report.intact_steps() == steps, "{report:?}");
    report
}

/// Zeros count against a record that is odd already only where they fill a sector, and leaving out
/// other bytes of `md.0` can move them onto one.
fn has_only_moved_zeros(report: &Report) -> bool {
    let mut errors = report.findings.iter().filter(|it| it.severity == Severity::Error);
    !report.is_sound() && errors.all(|it| it.problem.to_string().contains("holds a run of zeros"))
}

fn variables(reader: &Reader) -> Vec<Variable> {
    let mut found = Vec::new();
    for step in reader.steps().filter_map(accepted) {
        let variables = accepted(step.variables()).into_iter().flatten();
        found.extend(variables.filter_map(|(_, variable)| accepted(variable)));
    }
    found
}

fn byte_length(variable: &Variable, count: &[u64]) -> u64 {
    count.iter().fold(variable.element_type().size() as u64, |length, &n| length.saturating_mul(n))
}

/// Such a block may be sound, and decoding it would then look like a runaway allocation.
fn has_large_payload(reader: &Reader) -> bool {
    variables(reader).iter().any(|variable| {
        let mut large =
            variable.blocks().filter(|block| byte_length(variable, block.count()) > LARGEST_BLOCK);
        large.any(|block| matches!(block.operator(), Ok(Some(_))))
    })
}

fn assert_whole_steps_read(reader: &Reader, report: &Report) {
    let is_whole = |step| match reader.is_flattened() {
        true => report.is_sound(),
        false => report.whole_steps.iter().any(|run| run.contains(&step)),
    };
    let warned_of = |kind| report.findings.iter().any(|finding| finding.problem.kind() == kind);
    for step in (0..reader.step_count()).filter(|&step| is_whole(step)) {
        if let Err(error) = read_step(reader, step) {
            let is_excused = error.kind() == ErrorKind::Unsupported && warned_of(error.kind());
            assert!(is_excused, "check calls step {step} whole, but: {error}");
        }
    }
    if report.findings.is_empty() {
        assert_eq!(report.intact_steps(), report.steps);
        reader.variables().expect("check found nothing");
        reader.attributes().expect("check found nothing");
    }
}

fn read_step(reader: &Reader, step: usize) -> Result<Vec<BlockContent>> {
    let mut contents = Vec::new();
    for (name, variable) in reader.step(step)?.variables()? {
        let variable = variable?;
        variable.fields()?;
        for block in variable.blocks() {
            block.operator()?;
            let bytes = match variable.element_type() {
                ElementType::String => {
                    block.value().expect("a string is a value").as_bytes().to_vec()
                }
                // An empty block may have other extents that no array can.
                _ if block.count().contains(&0) => Vec::new(),
                _ => {
                    let bytes = variable.read_bytes(&Selection::block(block.number()))?;
                    assert_eq!(bytes.len() as u64, byte_length(&variable, block.count()));
                    bytes.into_raw_vec_and_offset().0
                }
            };
            contents.push((name.into(), block.start().map(Vec::from), block.count().into(), bytes));
        }
    }
    Ok(contents)
}

/// Each sample, and shorter ones cut from it.
fn seeds() -> Vec<Vec<u8>> {
    Sample::cut(|sample| {
        let choices: Vec<u8> = (0..64).map(|n: u8| n.wrapping_mul(37)).collect();
        let datasets = [Some(sample.files.clone()), sample.beginning(1), sample.beginning(2)];
        let seeds = datasets.iter().flatten().map(|files| {
            let files = file_names().map_while(|name| files.get(&name)).map(Vec::as_slice);
            join([&choices[..]].into_iter().chain(files))
        });
        seeds.collect()
    })
}
