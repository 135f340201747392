use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{Target, dataset, index, layouts, mutate, payload, records, scenario, text};

const TARGETS: &[Target] = &[
    index::TARGET,
    layouts::TARGET,
    records::TARGET,
    payload::TARGET,
    dataset::TARGET,
    dataset::query::TARGET,
    dataset::explain::TARGET,
    dataset::append::TARGET,
    dataset::repair::TARGET,
    dataset::salvage::TARGET,
    dataset::diff::TARGET,
    dataset::differential::TARGET,
    scenario::TARGET,
    text::scenario_file::TARGET,
    text::known_failures::TARGET,
    text::reply::TARGET,
];

#[test]
fn fixed_findings_stay_fixed() {
    let regressions = Path::new(env!("CARGO_MANIFEST_DIR")).join("regressions");
    for folder in fs::read_dir(regressions).unwrap().map(Result::unwrap) {
        let target = TARGETS.iter().find(|target| folder.file_name() == target.name);
        let target = target.unwrap_or_else(|| panic!("{:?} is named for no target", folder.path()));
        for finding in fs::read_dir(folder.path()).unwrap().map(Result::unwrap) {
            println!("{}", finding.path().display());
            (target.run)(&fs::read(finding.path()).unwrap());
        }
    }
}

#[test]
fn every_target_has_seeds_and_passes_a_sample_of_them() {
    for target in TARGETS {
        let seeds = target.all_seeds();
        assert!(seeds.len() >= 5, "{} has {} seeds", target.name, seeds.len());
        seeds.iter().step_by(seeds.len().div_ceil(25)).for_each(|seed| (target.run)(seed));
    }
}

/// The gate's short run. So few inputs gain nothing from libFuzzer, which takes minutes to build.
#[test]
#[ignore = "needs tar and xz"]
fn the_corpus_and_seeded_changes_of_it_find_nothing() {
    for target in TARGETS {
        let folder = tempfile::tempdir().unwrap();
        let archive = format!("{}/corpus/{}.tar.xz", env!("CARGO_MANIFEST_DIR"), target.name);
        let tar = Command::new("tar").args(["-xf", &archive, "-C"]).arg(folder.path()).status();
        assert!(tar.unwrap().success());
        let files = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path());
        let files = BTreeSet::from_iter(files);
        for (seed, file) in (0..).zip(files.iter().step_by(files.len().div_ceil(200))) {
            println!("{}: {}, with seed {seed}", target.name, file.file_name().unwrap().display());
            let mut input = fs::read(file).unwrap();
            (target.run)(&input);
            if mutate::change_a_word(&mut input, seed).is_some() {
                (target.run)(&input);
            }
        }
    }
}

#[test]
fn every_fuzzer_is_listed() {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz_targets")).unwrap();
    let found = folder.map(|file| file.unwrap().file_name().into_string().unwrap());
    let listed = TARGETS.iter().map(|target| format!("{}.rs", target.name));
    assert_eq!(BTreeSet::from_iter(found), listed.collect());
}
