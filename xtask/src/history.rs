//! Measures the suite against the bugs that ADIOS2 has fixed.

mod results;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use xshell::Shell;

use results::{Release, Results};

const FIXES: &str = include_str!("history/fixes.toml");
/// The share of the fixes that the suite must catch, of those that releases can show, in percent.
const FLOOR: usize = 75;

/// Shows which of ADIOS2's past bugs the suite catches, by running the releases around each fix.
#[derive(clap::Args)]
pub struct History {
    /// Only the fixes with these commits, and no floor.
    commits: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Log {
    /// Those that the suite can install, the oldest first.
    releases: Vec<String>,
    #[serde(rename = "fix")]
    fixes: Vec<Fix>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Fix {
    commit: String,
    bug: String,
    /// The first release that has the fix, if any does.
    fixed_in: Option<String>,
    #[serde(default)]
    api: Api,
    /// Whether it shows only with AddressSanitizer in the adapter.
    #[serde(default)]
    sanitizer: bool,
    #[serde(flatten)]
    test: Test,
}

/// The interface through which a bug shows.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Api {
    C,
    #[default]
    Cpp,
    Python,
}

impl Api {
    /// The suite's name for a release with this interface. C is that of its minor release's wheel.
    fn implementation(&self, release: &str) -> String {
        match self {
            Self::C => format!("adios2-{}", release.rsplit_once('.').map_or(release, |it| it.0)),
            Self::Cpp => format!("adios2-{release}"),
            Self::Python => format!("adios2-{release}-python"),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Test {
    /// Globs of the cases that should show it.
    Cases(Vec<String>),
    /// What a case would need, and the suite lacks.
    Needs(String),
    /// Why no two installable releases differ in it.
    Unavailable(String),
}

enum Finding<'a> {
    Caught(String),
    Missed(String),
    Unavailable(&'a str),
}

impl History {
    pub fn run(&self, sh: &Shell) -> Result<()> {
        let mut log: Log = toml::from_str(FIXES)?;
        for commit in &self.commits {
            ensure!(log.fixes.iter().any(|fix| fix.commit == *commit), "{commit} is not listed");
        }
        log.fixes.retain(|fix| self.commits.is_empty() || self.commits.contains(&fix.commit));
        let results = log.run_releases(sh)?;

        let (mut caught, mut missed) = (0_usize, 0);
        for fix in &log.fixes {
            let (word, detail) = match log.finding(fix, &results)? {
                Finding::Caught(how) => {
                    caught += 1;
                    ("caught", how)
                }
                Finding::Missed(why) => {
                    missed += 1;
                    ("MISSED", why)
                }
                Finding::Unavailable(why) => {
                    ("-", format!("no installable release shows it: {why}"))
                }
            };
            println!("{word:<8}{}  {}\n{:19}{detail}", fix.commit, fix.bug, "");
        }
        let (all, shown) = (log.fixes.len(), caught + missed);
        let percent = (100 * caught).checked_div(shown).unwrap_or(0);
        println!("\nOf {all} fixes, installable releases show {shown}.");
        println!("The suite catches {caught} of those, or {percent}%. The floor is {FLOOR}%.");
        ensure!(percent >= FLOOR || !self.commits.is_empty(), "the share is below its floor");
        Ok(())
    }
}

impl Log {
    /// Runs each release once, on the cases of the fixes just before and after it.
    fn run_releases(&self, sh: &Shell) -> Result<BTreeMap<Release, Results>> {
        let mut wanted = BTreeMap::<_, BTreeSet<_>>::new();
        for fix in &self.fixes {
            if let Test::Cases(globs) = &fix.test {
                for release in self.around(fix)? {
                    wanted.entry(release).or_default().extend(globs.iter().map(String::as_str));
                }
            }
        }
        let run = |(release, globs)| Results::of(sh, &release, &globs).map(|all| (release, all));
        wanted.into_iter().map(run).collect()
    }

    /// The last installable release without a fix, and the first with it.
    fn around(&self, fix: &Fix) -> Result<[Release; 2]> {
        let numbers = |release: &str| -> Vec<u32> {
            release.split('.').filter_map(|number| number.parse().ok()).collect()
        };
        let fixed_in = numbers(fix.fixed_in.as_deref().unwrap_or_default());
        let spans =
            |pair: &&[String]| numbers(&pair[0]) < fixed_in && fixed_in <= numbers(&pair[1]);
        let pair = self.releases.windows(2).find(spans);
        let pair = pair.with_context(|| format!("no releases lie around {}", fix.commit))?;
        let names = [0, 1].map(|which| fix.api.implementation(&pair[which]));
        Ok(names.map(|name| Release { name, sanitizer: fix.sanitizer }))
    }

    fn finding<'a>(
        &self,
        fix: &'a Fix,
        results: &BTreeMap<Release, Results>,
    ) -> Result<Finding<'a>> {
        let globs = match &fix.test {
            Test::Cases(globs) => globs,
            Test::Needs(what) => return Ok(Finding::Missed(format!("it needs {what}"))),
            Test::Unavailable(why) => return Ok(Finding::Unavailable(why)),
        };
        let [before, after] = self.around(fix)?;
        Ok(match results[&before].mended_in(&results[&after], globs) {
            Some((case, verdict)) => {
                Finding::Caught(format!("{case}: {verdict} on {before}, pass on {after}"))
            }
            None => Finding::Missed(format!(
                "nothing in {} fails on {before} and passes on {after}",
                globs.join(", ")
            )),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fix_is_listed_once_and_lies_between_releases_unless_it_says_why_not() {
        let log: Log = toml::from_str(FIXES).unwrap();
        let commits: BTreeSet<_> = log.fixes.iter().map(|fix| &fix.commit).collect();
        assert_eq!(commits.len(), log.fixes.len());
        for fix in log.fixes.iter().filter(|fix| !matches!(fix.test, Test::Unavailable(_))) {
            log.around(fix).unwrap();
        }
        let in_2_12_0 = log.fixes.iter().find(|fix| fix.commit == "2aeb9cbae").unwrap();
        let names = log.around(in_2_12_0).unwrap().map(|release| release.name);
        assert_eq!(names, ["adios2-2.11.0", "adios2-2.12.1"]);
    }
}
