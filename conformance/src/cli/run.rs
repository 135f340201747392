//! A run, from its flags to its exit status.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Parser};

use super::print;
use crate::implementations::Implementation;
use crate::known::Lists;
use crate::report::text::{counted, line, lines, note};
use crate::report::{Baseline, CaseResult, Counts, Report, Shard, Verdict};
use crate::runner::{Limits, Participant, Role, Runner};
use crate::scenario::{self, Case, selects};

/// Judged beside the reference when no implementation is named, and a writer for an `--adapter`.
const DEFAULT_PEER: &str = "adios2-2.12";
/// `cargo xtask` sets this, so that replay commands begin as the user's own did.
const COMMAND_VARIABLE: &str = "BP5_CONFORMANCE_COMMAND";

#[derive(Args)]
pub(super) struct Run {
    /// Judge this implementation, installing it if need be. The reference always takes part
    #[arg(long = "impl", value_name = "NAME", help_heading = "Implementations")]
    implementations: Vec<String>,
    /// Judge every implementation that the suite can install, apart from conda-forge's single
    /// releases
    #[arg(long, help_heading = "Implementations")]
    all: bool,
    /// Judge the ADIOS2 that is installed or built here
    #[arg(long, value_name = "PREFIX", help_heading = "Implementations")]
    adios2: Vec<PathBuf>,
    /// Judge a program that speaks the adapter protocol
    #[arg(long, value_name = "CMD", help_heading = "Implementations")]
    adapter: Vec<String>,

    /// Only the cases whose name, or a leading part of it, matches
    #[arg(long, value_name = "GLOB", help_heading = "Cases")]
    filter: Vec<String>,
    /// Run this scenario file, or those below this folder, instead of the built-in ones
    #[arg(long, value_name = "PATH", help_heading = "Cases")]
    scenario: Vec<PathBuf>,
    /// Run this many generated scenarios instead, and shrink and save those that fail
    #[arg(long, value_name = "N", conflicts_with_all = ["scenario", "update_known_failures"], help_heading = "Cases")]
    random: Option<usize>,
    /// Which scenarios to generate
    #[arg(
        long,
        value_name = "S",
        default_value_t = 0,
        requires = "random",
        help_heading = "Cases"
    )]
    seed: u64,
    /// Only part I of N of the cases
    #[arg(long, value_name = "I/N", help_heading = "Cases")]
    shard: Option<Shard>,
    /// Also the cases that take minutes or gigabytes, which otherwise run only by their full name
    #[arg(long, conflicts_with = "random", help_heading = "Cases")]
    long: bool,
    /// List the cases and run none
    #[arg(long, conflicts_with = "random", help_heading = "Cases")]
    list: bool,

    /// Write report.json, junit.xml, summary.md and report.html here
    #[arg(long, value_name = "DIR", help_heading = "Results")]
    out: Option<PathBuf>,
    /// Read known failures from NAME.toml here, in place of the built-in list of that name
    #[arg(long, value_name = "DIR", help_heading = "Results")]
    known_failures: Option<PathBuf>,
    /// Rewrite the lists in that folder to match this run
    #[arg(long, requires = "known_failures", help_heading = "Results")]
    update_known_failures: bool,
    /// Fail only on what this earlier report passed, and list what is fixed
    #[arg(
        long,
        value_name = "REPORT",
        conflicts_with = "update_known_failures",
        help_heading = "Results"
    )]
    baseline: Option<PathBuf>,
    /// Copy here each dataset on which a pair fails
    #[arg(long, value_name = "DIR", help_heading = "Results")]
    keep: Option<PathBuf>,
    /// Print each request and reply to standard error, running one case at a time
    #[arg(long, help_heading = "Results")]
    trace: bool,

    /// Run this many cases at once [default: twice the cores]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    jobs: Option<NonZeroUsize>,
    /// How long one request may take [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Limits")]
    timeout: Option<Duration>,
    /// The memory of one adapter process; 0 for no limit
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().memory_mib, help_heading = "Limits")]
    memory_limit: u64,
}

impl Run {
    /// A run of these implementations, with every other flag at its default.
    pub fn of(implementations: &[&str], filter: &[String]) -> Self {
        let defaults = super::Arguments::parse_from(["bp5-conformance"]).run;
        let implementations = implementations.iter().map(|&name| name.to_owned()).collect();
        Self { implementations, filter: filter.to_owned(), ..defaults }
    }

    /// Says whether all went as expected.
    pub fn run(&self) -> Result<bool> {
        let written = match (&self.scenario[..], self.random) {
            (_, Some(_)) => Vec::new(),
            ([], None) => scenario::written()?,
            (paths, None) => {
                paths.iter().map(|path| scenario::load(path)).collect::<Result<Vec<_>>>()?.concat()
            }
        };
        let chosen = self.random.is_none().then(|| self.choose(written.clone())).transpose()?;
        if let Some((cases, counts)) = chosen.as_ref().filter(|_| self.list) {
            return list(cases, *counts).map(|()| true);
        }
        let earlier = self.baseline.as_deref().map(Report::load).transpose()?;
        for folder in self.out.iter().chain(&self.keep) {
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot make {}", folder.display()))?;
        }
        let mut runner = self.runner()?;
        if self.scenario.is_empty() && self.random.is_none() {
            warn_of_unknown_cases(&runner.known, &written);
        }
        let folder = self.out.clone().unwrap_or_default().join("generated");
        let draw = || self.choose(runner.draw(self.random.unwrap_or(0), self.seed, &folder)?);
        let (mut cases, counts) = chosen.map_or_else(draw, Ok)?;

        let baseline = earlier.map(|earlier| baseline(earlier, &runner, &cases)).transpose();
        runner.baseline = baseline.context("the baseline does not fit this run")?;

        let participants = runner.participants().iter().map(Participant::record).collect();
        let mut report = Report::new(participants, counts);
        report.shard = self.shard;
        report.selection = self.selection();
        report.scenarios = texts(&cases);
        let (mut partial, out) = (Report { stopped: true, ..report.clone() }, self.out.clone());
        runner.when_stopped(move |results| {
            partial.results = results;
            publish(&partial, out.as_deref())
                .unwrap_or_else(|why| note(&format!("error: {why:#}")));
        })?;
        if self.random.is_some() {
            report.results = runner.run_drawn(&mut cases)?;
            report.scenarios = texts(&cases);
        } else {
            report.results = runner.run(&cases)?;
        }
        print(&quoted_refusals(&cases, &report.results))?;
        publish(&report, self.out.as_deref())?;
        self.update_lists(&runner, &report, &written)?;
        let as_expected = report.is_as_expected()?;
        // One shard may hold nothing for an implementation that the others judge.
        if as_expected && self.shard.is_none() {
            ensure_named_ones_ran(&runner, &report)?;
        }
        Ok(as_expected)
    }

    /// The cases of this shard, and the size of the whole run.
    pub fn choose(&self, mut cases: Vec<Case>) -> Result<(Vec<Case>, Counts)> {
        for glob in &self.filter {
            if !cases.iter().any(|case| selects(glob, &case.name)) {
                let hint =
                    nearest(glob, &cases).map(|name| format!("the nearest is {name:?}, and "));
                bail!("no case matches {glob:?}; {}--list names them", hint.unwrap_or_default());
            }
        }
        cases.retain(|case| {
            self.filter.is_empty() || self.filter.iter().any(|glob| selects(glob, &case.name))
        });
        ensure!(!cases.is_empty(), "there is no case to run");
        let is_wanted =
            |case: &Case| self.long || !case.is_built_in || self.filter.contains(&case.name);
        cases.retain(|case| !case.scenario.long || is_wanted(case));
        ensure!(!cases.is_empty(), "these cases take long, and run only with --long");
        let scenarios = cases.iter().map(|case| &case.scenario_name).collect::<BTreeSet<_>>().len();
        let counts = match self.random {
            Some(_) => Counts { generated: cases.len(), ..Counts::default() },
            None => Counts { scenarios, cases: cases.len(), generated: 0 },
        };
        let ours = |position: &usize| self.shard.is_none_or(|shard| shard.holds(*position));
        let cases = cases.into_iter().enumerate().filter(|(position, _)| ours(position));
        Ok((cases.map(|(_, case)| case).collect(), counts))
    }

    pub fn runner(&self) -> Result<Runner> {
        let mut known = Lists::built_in()?;
        let folder = self
            .known_failures
            .iter()
            .filter(|folder| folder.exists() || !self.update_known_failures);
        folder.into_iter().try_for_each(|folder| known.read_folder(folder))?;

        let defaults = Limits::default();
        let limits = Limits {
            timeout: self.timeout.unwrap_or(defaults.timeout),
            memory_mib: self.memory_limit,
            jobs: if self.trace { 1 } else { self.jobs.map_or(defaults.jobs, NonZeroUsize::get) },
        };
        let wanted = self.wanted()?;
        let mut runner = Runner::new(limits)?;
        runner.known = known;
        for (implementation, role) in wanted {
            runner.add(implementation, role)?;
        }
        let is_reading_adapter =
            |each: &Participant| each.implementation.is_command() && each.reads();
        let has_reading_adapter = runner.participants().iter().any(is_reading_adapter);
        let is_open_choice = self.implementations.is_empty() && self.adios2.is_empty();
        if has_reading_adapter && is_open_choice && runner.participant(DEFAULT_PEER).is_none() {
            runner.add(Implementation::named(DEFAULT_PEER)?, Role::Supplier)?;
        }
        (runner.keep, runner.trace) = (self.keep.clone(), self.trace);
        runner.command = env::var(COMMAND_VARIABLE).unwrap_or(runner.command);
        runner.settings = self.settings();
        Ok(runner)
    }

    /// The flags that a replay needs besides the pair and the case.
    fn settings(&self) -> Vec<String> {
        let memory = Some(self.memory_limit).filter(|&mib| mib != Limits::default().memory_mib);
        let flags = [
            self.known_failures.as_ref().map(|at| format!("--known-failures={}", at.display())),
            self.timeout.map(|timeout| format!("--timeout={}", timeout.as_secs_f64())),
            memory.map(|mib| format!("--memory-limit={mib}")),
        ];
        flags.into_iter().flatten().collect()
    }

    /// The flags that choose the cases, which all shards of a run share.
    fn selection(&self) -> Vec<String> {
        let seed = self.random.map(|_| format!("--seed={}", self.seed));
        let long = self.long.then(|| "--long".to_owned());
        self.filter.iter().map(|glob| format!("--filter={glob}")).chain(seed).chain(long).collect()
    }

    /// The implementations to judge beside the reference.
    fn wanted(&self) -> Result<Vec<(Implementation, Role)>> {
        let named = (self.implementations.iter().map(|name| Implementation::named(name)))
            .chain(self.adios2.iter().map(|prefix| Ok(Implementation::from_prefix(prefix))))
            .chain(self.adapter.iter().map(|command| Implementation::from_command(command)))
            .collect::<Result<Vec<_>>>()?;
        let implied = match &named[..] {
            _ if self.all => Implementation::catalogue(),
            [] => vec![Implementation::named(DEFAULT_PEER)?],
            _ => Vec::new(),
        };
        let role = |each| if named.contains(each) { Role::Named } else { Role::Implied };
        Ok(implied.iter().chain(&named).map(|each| (each.clone(), role(each))).collect())
    }

    fn update_lists(&self, runner: &Runner, report: &Report, cases: &[Case]) -> Result<()> {
        let Some(folder) = self.known_failures.as_ref().filter(|_| self.update_known_failures)
        else {
            return Ok(());
        };
        let changed = runner.known.update(&report.results, cases, folder)?;
        changed.iter().try_for_each(|path| print(&format!("Rewrote {}.\n", path.display())))
    }
}

/// The name of a case, or the leading part of one, that a filter is a slip of the pen away from.
fn nearest<'a>(glob: &str, cases: &'a [Case]) -> Option<&'a str> {
    let parts = cases.iter().flat_map(|Case { name, .. }| {
        name.match_indices('/').map(|(end, _)| &name[..end]).chain([name.as_str()])
    });
    let (distance, part) = parts.map(|part| (strsim::osa_distance(glob, part), part)).min()?;
    (distance <= 2).then_some(part)
}

fn texts(cases: &[Case]) -> BTreeMap<String, String> {
    cases.iter().map(|case| (case.scenario_name.clone(), case.text.to_string())).collect()
}

/// Saves a report and prints it. Either is done even if the other fails.
fn publish(report: &Report, out: Option<&Path>) -> Result<()> {
    let saved = out.map_or(Ok(()), |out| report.save(out));
    print(&report.terminal(console::colors_enabled())).and(saved)
}

fn baseline(earlier: Report, runner: &Runner, cases: &[Case]) -> Result<Baseline> {
    let names: Vec<_> = runner.participants().iter().map(|each| each.name.as_str()).collect();
    let cases: Vec<_> = cases.iter().map(|case| case.name.as_str()).collect();
    let mut baseline = Baseline::new(earlier, &names, &cases)?;
    for named in runner.participants().iter().filter(|each| each.role == Role::Named) {
        let greets_as = named.greeting().map_or("", |greeting| &greeting.name);
        baseline.find_counterpart(&named.name, greets_as)?;
    }
    Ok(baseline)
}

/// That the reference passes says nothing about the implementations that the user came to judge.
fn ensure_named_ones_ran(runner: &Runner, report: &Report) -> Result<()> {
    let ran = |each: &&Participant| {
        let mut judged = report.results.iter().filter(|result| result.verdict.is_judged());
        judged.any(|result| [&result.writer, &result.reader].contains(&&each.name))
    };
    let named = runner.participants()[1..].iter().filter(|each| each.role == Role::Named);
    let (busy, idle): (Vec<_>, Vec<_>) = named.partition(ran);
    match idle.iter().find(|each| busy.is_empty() || each.implementation.is_users_own()) {
        Some(each) => bail!("nothing ran for {}: it supports none of these cases", each.name),
        None => Ok(()),
    }
}

/// This is no error, since a list may also speak of the user's own scenarios.
fn warn_of_unknown_cases(known: &Lists, cases: &[Case]) {
    for (list, entry) in known.entries() {
        for glob in &entry.cases {
            if !cases.iter().any(|case| selects(glob, &case.name)) {
                eprintln!("warning: {glob:?} in the known failures of {list:?} matches no case");
            }
        }
    }
}

fn list(cases: &[Case], counts: Counts) -> Result<()> {
    print(&cases.iter().map(|case| line(&case.name) + "\n").collect::<String>())?;
    eprintln!("{} from {}", counted(counts.cases, "case"), counted(counts.scenarios, "scenario"));
    Ok(())
}

/// The words in which each reader refuses the first writer's dataset, for scenarios that ask.
fn quoted_refusals(cases: &[Case], results: &[CaseResult]) -> String {
    let mut text = String::new();
    for case in cases.iter().filter(|case| case.scenario.quote_refusals) {
        let mut quoted = BTreeSet::new();
        for result in results
            .iter()
            .filter(|result| result.case == case.name && result.verdict == Verdict::Pass)
        {
            if let Some(message) = result.message.as_ref().filter(|_| quoted.insert(&result.reader))
            {
                let (case, reader) = (line(&case.name), line(&result.reader));
                text +=
                    &format!("{case}: {reader} rightly refuses\n  {}\n\n", lines(message, "  "));
            }
        }
    }
    text
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a positive number of seconds")
}
