//! A scenario file.

use bp5_conformance::scenario::{cases_of, written};

use super::assert_names;
use crate::Target;

/// It is planned or refused by name, and means the same once it is saved again.
pub const TARGET: Target = Target { name: "scenario_file", run, seeds };

/// A valid scenario may take seconds to plan. The committed ones show that large ones work.
fn has_large_number(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_digit() && c != '_').any(|run| (3..10).contains(&run.len()))
}

fn run(input: &[u8]) {
    let cases = cases_of("mine", input).inspect_err(|error| assert_names("mine.toml", error));
    let Some(case) = cases.ok().and_then(|mut cases| cases.pop()) else { return };
    if has_large_number(&case.text) {
        return;
    }
    match case.plan() {
        Err(error) => assert_names("mine.toml", &error),
        Ok(_) => {
            let saved = case.scenario.to_toml().expect("a valid scenario can be saved");
            let again = cases_of("saved", saved.as_bytes()).expect("a saved scenario loads");
            assert_eq!(again[0].scenario.to_toml().ok(), Some(saved));
        }
    }
}

fn seeds() -> Vec<Vec<u8>> {
    written().expect("the suite's cases").iter().map(|case| case.text.as_bytes().into()).collect()
}
