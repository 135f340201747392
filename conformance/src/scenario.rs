//! Scenario files, built in or the user's own, as cases that cite rules of the specification.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use bp5::{Level, Rule};
use include_dir::{Dir, include_dir};
use wildmatch::WildMatch;

pub use bp5_model::scenario::*;

use crate::assembler::assemble;
use crate::plan::Plan;
use crate::toml_file::{Mistake, TomlFile};

static WRITTEN: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");

/// A scenario with one value chosen on each of its axes.
#[derive(Clone, Debug)]
pub struct Case {
    /// The scenario's name, followed by the values of its axes.
    pub name: String,
    /// The scenario's name: the path of its file, without the extension.
    pub scenario_name: String,
    /// The scenario's file.
    pub text: Arc<str>,
    /// The scenario, with its axes filled in.
    pub scenario: Scenario,
    /// Whether it is part of the suite, and not a file of the user's.
    pub is_built_in: bool,
}

impl Case {
    /// The rules that it tests.
    pub fn rules(&self) -> Vec<Rule> {
        self.scenario.rules.iter().filter_map(|id| Rule::from_id(id)).collect()
    }

    /// How firmly it binds, which its first rule says.
    pub fn level(&self) -> Level {
        self.rules().first().map_or(Level::Required, |rule| rule.level())
    }

    /// Works out the requests and the expected answers. A mistake is reported with its line.
    pub fn plan(&self) -> Result<Plan> {
        Plan::of(&self.scenario).or_else(|mistake| {
            let label = format!("{}.toml", self.scenario_name);
            Err(TomlFile::new(&label, self.text.as_bytes())?.locate(&mistake))
        })
    }
}

/// Every case that is built into the suite, by name.
pub fn written() -> Result<Vec<Case>> {
    let mut files: Vec<_> = WRITTEN.dirs().flat_map(Dir::files).collect();
    files.sort_by_key(|file| name_of(file.path()));
    let mut cases = Vec::new();
    for file in files {
        cases.extend(cases_of(&name_of(file.path()), file.contents())?);
    }
    cases.iter_mut().for_each(|case| case.is_built_in = true);
    Ok(cases)
}

/// The cases of one scenario file, or of every `.toml` file below a folder, checked in full.
pub fn load(path: &Path) -> Result<Vec<Case>> {
    let unreadable = || format!("cannot read {}", path.display());
    if !path.is_dir() {
        let cases = cases_of(&name_of(path), &fs::read(path).with_context(unreadable)?)?;
        cases.iter().try_for_each(|case| case.plan().map(drop))?;
        let mut assembled = cases.iter().filter(|case| case.scenario.is_assembled());
        assembled.try_for_each(|case| assemble(case).map(drop))?;
        return Ok(cases);
    }
    let entries = fs::read_dir(path).with_context(unreadable)?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.is_dir() || path.extension().is_some_and(|end| end == "toml"));
    // Among them are the `._a.toml` that macOS leaves beside a copied file.
    paths.retain(|path| !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"."));
    paths.sort();
    Ok(paths.iter().map(|path| load(path)).collect::<Result<Vec<_>>>()?.concat())
}

/// The cases of the scenario file with this name and content.
pub fn cases_of(name: &str, bytes: &[u8]) -> Result<Vec<Case>> {
    let label = format!("{name}.toml");
    let file = TomlFile::new(&label, bytes)?;
    let text = Arc::<str>::from(file.text.as_str());
    let case = |(suffix, scenario)| Case {
        name: format!("{name}{suffix}"),
        scenario_name: name.to_owned(),
        text: Arc::clone(&text),
        scenario,
        is_built_in: false,
    };
    let scenario: Scenario = file.parse()?;
    let mut cases = Vec::new();
    for (variation, scenario) in scenario.variations() {
        check_rules(&scenario.rules).map_err(|mistake| file.locate(&mistake))?;
        for (axes, scenario) in scenario.variants().map_err(|why| file.locate(&why.into()))? {
            cases.push(case((format!("{variation}{axes}"), scenario)));
        }
    }
    Ok(cases)
}

fn check_rules(ids: &[String]) -> Result<(), Mistake> {
    if ids.is_empty() {
        return Err("a scenario cites at least one rule".into());
    }
    ids.iter().position(|id| Rule::from_id(id).is_none()).map_or(Ok(()), |position| {
        let message = format!("the specification has no rule {:?}", ids[position]);
        Err(Mistake::within("rules", position)(message))
    })
}

/// Whether a glob matches a case's name, or the part of it before some slash.
pub fn selects(glob: &str, case: &str) -> bool {
    let glob = glob.trim_end_matches('/');
    let mut leading_parts = case.match_indices('/').map(|(end, _)| &case[..end]).chain([case]);
    if !glob.contains(['*', '?']) {
        return leading_parts.any(|part| part == glob);
    }
    let glob = WildMatch::new(glob);
    leading_parts.any(|part| glob.matches(part))
}

pub(crate) fn name_of(path: &Path) -> String {
    let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    path.strip_suffix(".toml").unwrap_or(&path).to_owned()
}
