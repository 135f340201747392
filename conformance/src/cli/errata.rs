//! The errata page: one row for each fault of ADIOS2.

use anyhow::{Context, Result};
use semver::Version;

use crate::known::{Api, Development, Fault, Lists};
use crate::report::Level;
use crate::report::text::{code_span, line};
use crate::scenario::{self, Case};

const PREFACE: &str = "\
# Errata

Where releases of ADIOS2 depart from [the unofficial specification](spec/README.md).
`bp5-conformance errata` writes this page from [the known failures](known-failures.md).

`bp5-conformance repro CASE` prints a C++ program that shows a case with ADIOS2 alone. The releases
are those that [the suite installs](adapters.md#the-implementations-that-the-suite-installs), where
Python starts at 2.10.1. The last column is about the development branch at `ecf587ce8`. It is empty
where 2.12.1 lacks the fault too, or no build of that branch could run the case. Pages of ADIOS2's manual are those of 2.12.1.

One more involves another engine, and so has no case. In 2.12.1 the BP4 engine appends to a BP5 dataset
with no error, and neither engine reads the result. [`bp5 repair`](damage.md) restores the BP5 steps.
";

const SECTIONS: [(Level, &str); 3] = [
    (Level::Required, "Valid use"),
    (Level::Recommended, "Mistakes, damage and edge cases"),
    (Level::Open, "Not faults\n\nThese are documented or deliberate, and never fail a run."),
];

const HEAD: &str = "\
| Fault and case | What happens | Builds | Development |
| --- | --- | --- | --- |
";

const RELEASES: [&str; 7] = ["2.9.1", "2.9.2", "2.10.0", "2.10.1", "2.10.2", "2.11.0", "2.12.1"];
const APIS: [Api; 3] = [Api::C, Api::Cpp, Api::Python];

pub(super) fn page() -> Result<String> {
    let (lists, cases) = (Lists::built_in()?, scenario::written()?);
    let releases = RELEASES.iter().map(|text| text.parse()).collect::<Result<Vec<_>, _>>()?;
    let rows = lists.faults().iter().map(|fault| {
        let (level, case) = example(fault, &cases)?;
        Ok((level, row(fault, case, &releases)))
    });
    let rows = rows.collect::<Result<Vec<_>>>()?;
    let mut page = PREFACE.to_owned();
    for (section, title) in SECTIONS {
        page += &format!("\n## {title}\n\n{HEAD}");
        page.extend(rows.iter().filter(|(level, _)| *level == section).map(|(_, row)| &row[..]));
    }
    Ok(page)
}

/// The first case of the way of failing that binds most firmly, and its level.
fn example<'a>(fault: &Fault, cases: &'a [Case]) -> Result<(Level, &'a Case)> {
    let firsts = fault.entries().filter_map(|entry| {
        let case = cases.iter().find(|case| scenario::selects(&entry.cases[0], &case.name))?;
        Some((entry.level_within(case.level().into()), case))
    });
    let found = firsts.min_by_key(|(level, _)| *level);
    found.with_context(|| format!("the first case of {} does not exist", fault.id))
}

fn row(fault: &Fault, case: &Case, releases: &[Version]) -> String {
    let Fault { id, reason, note, .. } = fault;
    let file = format!("[{id}](../conformance/known-failures/adios2/{id}.toml)");
    let story = line(format!("{reason} {note}").trim_end()).replace('|', r"\|");
    let development = match fault.development {
        Some(Development::Present) => "has it",
        Some(Development::Fixed) => "fixed",
        None => "",
    };
    let (case, builds) = (code_span(&case.name), builds(fault, releases));
    format!("| {file}<br>{case} | {story} | {builds} | {development} |\n")
}

/// The span of releases, followed by the APIs and features unless any will do.
fn builds(fault: &Fault, releases: &[Version]) -> String {
    let affected: Vec<_> = releases
        .iter()
        .filter(|release| APIS.iter().any(|&api| fault.affects(release, api)))
        .collect();
    let span = match affected[..] {
        [] => "other releases".to_owned(),
        _ if affected.len() == releases.len() => "all".to_owned(),
        [only] => only.to_string(),
        [first, .., last] => format!("{first} to {last}"),
    };
    let is_affected = |api: &&Api| releases.iter().any(|release| fault.affects(release, **api));
    let apis: Vec<_> = APIS.iter().filter(is_affected).map(Api::to_string).collect();
    let apis = (1..APIS.len()).contains(&apis.len()).then(|| apis.join(" and "));
    let features = fault.features.iter().map(|feature| format!("with {feature}"));
    [span].into_iter().chain(apis).chain(features).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_page_is_fresh() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/errata.md");
        assert!(
            std::fs::read_to_string(path).unwrap().lines().eq(super::page().unwrap().lines()),
            "run: cargo run -p bp5-conformance errata > docs/errata.md"
        );
    }
}
