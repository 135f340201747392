//! What one release made of some cases.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::{Result, ensure};
use serde::Deserialize;
use wildmatch::WildMatch;
use xshell::{Shell, cmd};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    /// As `--impl` takes it.
    pub name: String,
    pub sanitizer: bool,
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, if self.sanitizer { " with AddressSanitizer" } else { "" })
    }
}

/// The part of `report.json` in which the release took part, with its name left blank.
#[derive(Deserialize)]
pub struct Results {
    results: Vec<CaseResult>,
}

#[derive(Deserialize)]
struct CaseResult {
    case: String,
    writer: String,
    reader: String,
    verdict: String,
}

impl Results {
    pub fn of(sh: &Shell, release: &Release, globs: &BTreeSet<&str>) -> Result<Self> {
        let (name, folder) = (&release.name, sh.create_temp_dir()?);
        let (out, filters) = (folder.path(), globs.iter().map(|glob| format!("--filter={glob}")));
        eprintln!("Running {release}.");
        let mut suite =
            cmd!(sh, "cargo run --quiet --bin bp5-conformance -- --impl {name} --out {out}");
        if release.sanitizer {
            suite = suite.arg("--memory-limit=0").env("CXXFLAGS", "-fsanitize=address");
        }
        let ran = suite.args(filters).ignore_status().output()?;
        // Known failures play no part here, so a run that ends with 1 is as good as one with 0.
        let report = out.join("report.json");
        ensure!(report.exists(), "{name} did not run: {}", String::from_utf8_lossy(&ran.stderr));
        Self::parse(&sh.read_file(report)?, name)
    }

    fn parse(report: &str, name: &str) -> Result<Self> {
        let Self { mut results } = serde_json::from_str(report)?;
        results.retain(|result| result.writer == name || result.reader == name);
        let sides = results.iter_mut().flat_map(|result| [&mut result.writer, &mut result.reader]);
        sides.filter(|side| *side == name).for_each(String::clear);
        Ok(Self { results })
    }

    /// One of these cases that fails here, and passes in `later` with the same partner.
    pub fn mended_in(&self, later: &Self, globs: &[String]) -> Option<(&str, &str)> {
        let is_meant = |case: &str| {
            let patterns = globs.iter().flat_map(|glob| [glob.clone(), format!("{glob}/*")]);
            patterns.into_iter().any(|pattern| WildMatch::new(&pattern).matches(case))
        };
        let passes_later = |old: &CaseResult| {
            later.results.iter().any(|new| new.cell() == old.cell() && new.verdict == "pass")
        };
        let mended = |old: &&CaseResult| old.failed() && is_meant(&old.case) && passes_later(old);
        self.results.iter().find(mended).map(|old| (&old.case[..], &old.verdict[..]))
    }
}

impl CaseResult {
    fn cell(&self) -> [&str; 3] {
        [&self.case, &self.writer, &self.reader]
    }

    fn failed(&self) -> bool {
        !matches!(&self.verdict[..], "pass" | "unsupported" | "not-run")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_by(name: &str, writer: &str, verdict: &str) -> Results {
        let result = serde_json::json!(
            { "case": "a/b/type=u8", "writer": writer, "reader": name, "verdict": verdict }
        );
        Results::parse(&format!(r#"{{ "results": [{result}] }}"#), name).unwrap()
    }

    #[test]
    fn only_a_failure_that_turns_into_a_pass_for_the_same_pair_counts() {
        let caught = |before, writer, after, glob: &str| {
            let old = read_by("old", "reference", before);
            old.mended_in(&read_by("new", writer, after), &[glob.into()]).is_some()
        };
        assert!(caught("crash", "reference", "pass", "a/b"));
        assert!(!caught("crash", "reference", "pass", "a/c"));
        assert!(!caught("crash", "new", "pass", "a/b"));
        assert!(!caught("crash", "reference", "refused", "a/b"));
        assert!(!caught("unsupported", "reference", "pass", "a/b"));
        assert!(!caught("pass", "reference", "pass", "a/b"));
    }
}
