//! A list of known failures.

use std::collections::BTreeMap;

use bp5_conformance::known::{Entry, Lists};

use super::assert_names;
use crate::Target;

/// It is taken or refused by name, its globs can be matched, and it survives being saved again.
pub const TARGET: Target = Target { name: "known_failures", run, seeds };

fn run(input: &[u8]) {
    let entries = load(input);
    for entry in &entries {
        entry.names("arrays/every-type/f64");
    }
    assert_eq!(load(&save(&entries)), entries);
}

fn load(bytes: &[u8]) -> Vec<Entry> {
    let mut lists = Lists::default();
    lists
        .add("mine.toml".as_ref(), bytes)
        .unwrap_or_else(|error| assert_names("mine.toml", &error));
    lists.entries().map(|(_, entry)| entry).collect()
}

fn save(entries: &[Entry]) -> Vec<u8> {
    let tables =
        toml::to_string(&BTreeMap::from([("failure", entries)])).expect("entries are TOML");
    format!("version = 1\n{tables}").into_bytes()
}

fn seeds() -> Vec<Vec<u8>> {
    let lists = Lists::built_in().expect("the suite's lists");
    lists.entries().map(|(_, entry)| save(&[entry])).collect()
}
