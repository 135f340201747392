//! The cases as plain datasets with expected values, for readers that have no adapter.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Deserialize;
use serde_json::{Value, json};

use super::run::Run;
use crate::judge::wording;
use crate::plan::{Exchange, Plan, Reading, Writing};
use crate::protocol::{Array, Feature, Features, Type};
use crate::report::text::counted;
use crate::scenario::{self, Author, Case, Refusal};

const WRITER: &str = "reference";
const DATASET: &str = "dataset.bp";

#[derive(Args)]
pub(super) struct Export {
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Only the cases whose name, or a leading part of it, matches
    #[arg(long, value_name = "GLOB")]
    filter: Vec<String>,
}

impl Export {
    pub fn run(&self) -> Result<()> {
        let is_empty = fs::read_dir(&self.folder).map_or(true, |mut files| files.next().is_none());
        ensure!(is_empty, "{} is not empty", self.folder.display());
        let run = Run::of(&[WRITER], &self.filter);
        let (runner, (cases, _)) = (run.runner()?, run.choose(scenario::written()?)?);
        let writer =
            runner.participants()[0].greeting().and_then(|greeting| greeting.writer.as_ref());
        let features = &writer.context("the reference does not write")?.features;
        let mut exported = 0;
        for case in &cases {
            let plan = case.plan()?;
            let folder = self.folder.join(&case.name);
            let stored: Vec<_> = runner.stored.iter().filter(|each| each.supplies(case)).collect();
            match obstacle(&plan, features) {
                None => {
                    describe(case, &plan, WRITER, &folder)?;
                    runner.write_dataset(WRITER, case, &folder.join(DATASET))?;
                }
                Some(why) if stored.is_empty() => {
                    eprintln!("{} is left out: {why}", case.name);
                    continue;
                }
                Some(_) => {}
            }
            for stored in stored {
                let folder = folder.join(stored.origin().unwrap_or_default());
                describe(case, &plan, &stored.writer, &folder)?;
                stored.unpack(case, &folder.join(DATASET))?;
            }
            exported += 1;
        }
        super::print(&format!("Exported {}.\n", counted(exported, "case")))
    }
}

fn obstacle(plan: &Plan, features: &Features) -> Option<&'static str> {
    let any = |test: &dyn Fn(&Writing) -> bool| plan.writings.iter().any(test);
    if plan.is_live() {
        Some("it needs a live writer")
    } else if any(&|writing| {
        writing.refusal != Refusal::Forbidden && writing.by != Author::Reference
    }) {
        Some("it tests whether a writer refuses")
    } else if any(&|writing| writing.needs.contains(&Feature::Cuda)) {
        Some("it differs from another only in the writer's memory")
    } else if any(&|writing| writing.by == Author::Stored || !writing.needs.is_subset(features)) {
        Some("the reference cannot write it")
    } else {
        None
    }
}

fn describe(case: &Case, plan: &Plan, writer: &str, folder: &Path) -> Result<()> {
    let scenario = &case.scenario;
    let mut expected = json!({
        "format": 1,
        "case": case.name,
        "writer": writer,
        "about": scenario.about,
        "rules": scenario.rules,
        "level": case.level().to_string(),
        "accident": plan.writings.iter().find_map(|writing| writing.accident),
        "breaks": scenario.breaks,
        "intact_steps": plan.damage.map(|damage| damage.intact_steps),
        "readings": plan.readings.iter().map(reading).collect::<Vec<_>>(),
    });
    spell_out_arrays(&mut expected);
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(folder.join("scenario.toml"), &*case.text))
        .and_then(|()| fs::write(folder.join("expected.json"), format!("{expected}\n")))
        .with_context(|| format!("cannot write into {}", folder.display()))
}

fn reading(reading: &Reading) -> Value {
    let question = |exchange: &Exchange| {
        json!({
            "request": exchange.request,
            "expected": exchange.expected,
            "refusal": exchange.refusal,
            "tolerance": exchange.tolerance,
            "needs": exchange.needs,
        })
    };
    let rounds: Vec<Vec<_>> =
        reading.rounds.iter().map(|round| round.iter().map(question).collect()).collect();
    json!({
        "access": reading.approach,
        "order": reading.order,
        "may_give_up": reading.may_give_up,
        "rounds": rounds,
    })
}

/// Adds `values` beside each `hex`. They are text, since JSON loses NaN and large integers.
fn spell_out_arrays(value: &mut Value) {
    if let Some(array) = value.get("hex").and_then(|_| Array::deserialize(&*value).ok()) {
        let spell = |bytes: &[u8]| match (array.element, bytes) {
            (Type::String, [text @ .., 0]) => String::from_utf8_lossy(text).into_owned(),
            _ => wording::element(array.element, bytes),
        };
        value["values"] = array.elements().into_iter().map(spell).collect();
    } else if let Value::Array(items) = value {
        items.iter_mut().for_each(spell_out_arrays);
    } else if let Value::Object(fields) = value {
        fields.values_mut().for_each(spell_out_arrays);
    }
}
