//! A whole dataset in memory. The parts are the queries, `md.idx`, `mmd.0`, `md.0`, and then each
//! data file in turn.

mod query;
mod rewrite;

use std::ops::ControlFlow;

use arbitrary::Unstructured;
use bp5::check::{Check, Report};
use bp5::explain::{Note, explain};
use bp5::store::Memory;
use bp5::{ElementType, ErrorKind, FileName, Reader, Result, Selection, Variable};

use crate::input::{join, split};
use crate::payload::LARGEST_BLOCK;
use crate::sample::Sample;
use crate::{Target, accepted, assert_presentable};

/// What `check` calls whole reads, any query gets an answer or an error, and what `salvage` writes
/// or an append leaves is sound.
pub const TARGET: Target = Target { name: "dataset", run, seeds };

/// What a reader can tell of a block: its variable's name, its start, its count and its bytes.
type BlockContent = (String, Option<Vec<u64>>, Vec<u64>, Vec<u8>);

fn file_names() -> impl Iterator<Item = FileName> {
    [FileName::Index, FileName::Layouts, FileName::Metadata]
        .into_iter()
        .chain((0..).map(FileName::Data))
}

fn run(input: &[u8]) {
    let mut parts = split(input);
    let mut choices = Unstructured::new(parts.next().unwrap_or_default());
    let memory: Memory = file_names().zip(parts.map(<[u8]>::to_vec)).collect();
    let Some(reader) = accepted(Reader::from_store(memory.clone())) else {
        assert!(!check(&memory).is_some_and(|report| report.is_sound()));
        return assert_explanation_is_true(&memory);
    };
    let variables = variables(&reader);
    if variables.iter().any(has_large_payload) {
        accepted(Check::new().run_store(memory));
        return;
    }
    let Some(report) = check(&memory) else { return };
    assert_whole_steps_read(&reader, &report);
    match choices.int_in_range(0..=3) {
        Ok(1) => query::ask(&reader, &variables, &mut choices),
        Ok(2) => rewrite::append(&memory, &reader, &report),
        Ok(3) => assert_explanation_is_true(&memory),
        _ => rewrite::salvage(&memory, &reader, &report),
    }
}

fn check(memory: &Memory) -> Option<Report> {
    let report = accepted(Check::new().data(true).run_store(memory.clone()))?;
    report.findings.iter().for_each(|finding| assert_presentable(&finding.problem));
    Some(report)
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
fn has_large_payload(variable: &Variable) -> bool {
    let mut large =
        variable.blocks().filter(|block| byte_length(variable, block.count()) > LARGEST_BLOCK);
    large.any(|block| matches!(block.operator(), Ok(Some(_))))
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

/// Whatever `explain` shows at an offset is what the file holds there.
fn assert_explanation_is_true(memory: &Memory) {
    let (files, mut file) = (memory.files(), &[][..]);
    accepted(explain(memory.clone(), None, &mut |note| {
        match note {
            Note::File(name, _) => file = files.get(&name).map_or(&[], Vec::as_slice),
            Note::Bytes(offset, bytes, _) => assert!(file[offset as usize..].starts_with(bytes)),
            Note::Heading(_) | Note::Finding(_) => {}
        }
        ControlFlow::Continue(())
    }));
}

/// The dataset, and shorter ones cut from it, each with every kind of choice.
fn seeds(sample: &Sample) -> Vec<Vec<u8>> {
    let datasets = [Some(sample.files.clone()), sample.beginning(1), sample.beginning(2)];
    let seeds = datasets.iter().flatten().flat_map(|files| {
        [0, 1, 2, 3].map(|first| {
            let choices: Vec<u8> =
                (0..64).map(|n: u8| n.wrapping_mul(37).wrapping_add(first)).collect();
            let files = file_names().map_while(|name| files.get(&name)).map(Vec::as_slice);
            join([&choices[..]].into_iter().chain(files))
        })
    });
    seeds.collect()
}
