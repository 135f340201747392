use std::fs;
use std::path::Path;

use crate::{Target, dataset, index, layouts, payload, records, scenario};

const TARGETS: [Target; 6] = [
    index::TARGET,
    layouts::TARGET,
    records::TARGET,
    dataset::TARGET,
    scenario::TARGET,
    payload::TARGET,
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
fn every_target_has_seeds_and_passes_them() {
    for target in TARGETS {
        let seeds = target.all_seeds();
        assert!(seeds.len() >= 5, "{} has {} seeds", target.name, seeds.len());
        seeds.iter().for_each(|seed| (target.run)(seed));
    }
}
