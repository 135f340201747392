//! The record of a run, `report.json`, and the views derived from it.
//!
//! Names and messages come from files and adapters. Every view shows them as text.

mod baseline;
mod finding;
mod html;
mod junit;
mod markdown;
mod merge;
mod record;
mod result;
mod site;
mod tally;
mod terminal;
#[cfg(test)]
mod tests;
pub(crate) mod text;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

pub use baseline::Baseline;
pub use record::{Counts, Participant, Report, Shard};
pub use result::{Blame, CaseResult, Difference, Level, Verdict};
pub use site::{Aspect, Observation, Site};

const RECORD: &str = "report.json";

impl Report {
    /// Reads a `report.json`, or the one in a folder.
    pub fn load(path: &Path) -> Result<Self> {
        let path = if path.is_dir() { path.join(RECORD) } else { path.to_owned() };
        let read = || Self::parse(&fs::read_to_string(&path)?);
        read().with_context(|| format!("cannot read the report {}", path.display()))
    }

    fn parse(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let json = json.trim_start_matches('\u{feff}');
        let Head { format } = serde_json::from_str(json)?;
        ensure!(format == Self::FORMAT, "it has format {format}, not {}", Self::FORMAT);
        Ok(serde_json::from_str(json)?)
    }

    /// Writes `report.json`, `junit.xml`, `summary.md` and `report.html` into a folder.
    pub fn save(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let write = |name: &str, content: String| {
            let path = folder.join(name);
            fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))
        };
        write(RECORD, serde_json::to_string(self)? + "\n")?;
        write("junit.xml", junit::render(self)?)?;
        write("summary.md", markdown::render(self))?;
        write("report.html", html::render(self))
    }

    /// What a run prints at its end: the failures, the matrix and the totals.
    pub fn terminal(&self, colour: bool) -> String {
        terminal::render(self, colour)
    }
}
