//! The fuzz targets, as plain functions of bytes (`docs/fuzzing.md`).
//!
//! A target panics when a property fails. `fuzz_targets/` hands each one to libFuzzer, and the
//! tests here replay the seeds and every fixed finding.

pub mod index;
pub mod layouts;
pub mod payload;
pub mod records;

pub mod dataset;

pub mod scenario;
pub mod text;

mod input;
pub mod mutate;
mod sample;

use std::path::Path;
use std::{env, fs};

use bp5::{Error, ErrorKind};

/// Makes a binary of a [`Target`], with or without [`mutate::change_a_word`].
#[macro_export]
macro_rules! fuzzer {
    ($target:path) => {
        libfuzzer_sys::fuzz_target!(init: $target.plant_seeds(), |input: &[u8]| ($target.run)(input));
    };
    ($target:path, changing words) => {
        $crate::fuzzer!($target);
        libfuzzer_sys::fuzz_mutator!(|input: &mut [u8], size: usize, most: usize, seed: u32| {
            match $crate::mutate::change_a_word(&mut input[..size], seed) {
                Some(()) if size <= most => size,
                _ => libfuzzer_sys::fuzzer_mutate(input, size, most),
            }
        });
    };
}

/// One fuzz target.
pub struct Target {
    /// The name of its binary, its corpus and its folder of regressions.
    pub name: &'static str,
    /// Tries one input.
    pub run: fn(&[u8]),
    /// Valid inputs to start from.
    seeds: fn() -> Vec<Vec<u8>>,
}

impl Target {
    /// Writes the seeds into the folder that `BP5_FUZZ_SEEDS` names, if it is set.
    ///
    /// The fuzzer does this itself as it starts, which saves building the library a second time.
    pub fn plant_seeds(&self) {
        let Some(folder) = env::var_os("BP5_FUZZ_SEEDS") else { return };
        for (number, seed) in self.all_seeds().iter().enumerate() {
            let path = Path::new(&folder).join(format!("seed-{number}"));
            fs::write(&path, seed).unwrap_or_else(|cause| panic!("cannot write {path:?}: {cause}"));
        }
    }

    fn all_seeds(&self) -> Vec<Vec<u8>> {
        let mut seeds = (self.seeds)();
        seeds.retain(|seed| seed.len() <= input::LONGEST);
        seeds.sort();
        seeds.dedup();
        seeds
    }
}

/// The value, once an error in its place has been found fit to show.
fn accepted<T>(result: Result<T, Error>) -> Option<T> {
    result.inspect_err(assert_presentable).ok()
}

/// No byte of a file reaches a terminal as a control code, and damage says where and what it is.
fn assert_presentable(error: &Error) {
    let text = error.to_string();
    assert!(!text.contains(char::is_control), "an error holds a control code: {text:?}");
    if error.kind() == ErrorKind::Damaged {
        assert!(error.rule().is_some(), "damage cites no rule: {text}");
        assert!(error.file().is_some() && error.offset().is_some(), "damage has no place: {text}");
    }
}

#[cfg(test)]
mod tests;
