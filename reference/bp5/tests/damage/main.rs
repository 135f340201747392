//! What becomes of a dataset when writes fail, files are cut, bytes change or writers collide.

mod accidents;
mod clues;
mod corruption;
mod crash;
mod faulty;
mod lost_index;
#[cfg(unix)]
mod processes;
mod repair;
mod run;
mod salvage;
mod second_writer;

use std::path::{Path, PathBuf};

use bp5::FileName;
use bp5::check::{Check, Report};
use bp5::store::Memory;

const METADATA_FILES: [FileName; 3] = [FileName::Index, FileName::Layouts, FileName::Metadata];

/// All the cases of a sweep, or a sample under an emulator, which is many times slower.
fn swept<T>(cases: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    cases.step_by(if std::env::var_os("BP5_TEST_RUNNER").is_some() { 23 } else { 1 })
}

/// A copy of a dataset in which one file is changed.
fn changed(dataset: &Memory, file: FileName, change: impl FnOnce(&mut Vec<u8>)) -> Memory {
    let mut files = dataset.files();
    change(files.get_mut(&file).unwrap());
    files.into_iter().collect()
}

fn shortened(dataset: &Memory, file: FileName, by: usize) -> Memory {
    changed(dataset, file, |bytes| bytes.truncate(bytes.len() - by))
}

fn check(dataset: &Memory) -> Report {
    Check::new().run_store(dataset.clone()).unwrap()
}

fn whole_steps(report: &Report) -> Vec<usize> {
    report.whole_steps.iter().cloned().flatten().collect()
}

/// All findings, one to a line.
fn findings(report: &Report) -> String {
    report.findings.iter().map(|found| format!("{}: {}\n", found.severity, found.problem)).collect()
}

fn golden(name: &str) -> Memory {
    let files = bp5_golden::named(name).unwrap().files.iter();
    files.filter_map(|file| Some((FileName::parse(file.name)?, file.bytes.to_vec()))).collect()
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/accidents").join(name)
}
