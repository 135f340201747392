//! Stopping a run, and not stopping it.

use std::fs::File;
use std::process::{Child, Command, Stdio};

use bp5_conformance::report::{Report, Verdict};
use rustix::process::{Pid, Signal, kill_process};

use crate::{Bench, assert_all_gone, eventually, scenario};

/// Starts a run, and waits until its adapter hangs.
fn hanging(bench: &Bench, command: &mut Command) -> Child {
    let errors = File::create(bench.path("errors")).unwrap();
    let run = command.stdout(Stdio::null()).stderr(errors).spawn().unwrap();
    assert!(eventually(|| bench.read("notes").contains("child")));
    run
}

fn words(bench: &Bench, fault: &str) -> String {
    format!("{} --scenario cases --jobs 1 --timeout 1000", bench.faulty(fault))
}

fn stop(bench: &Bench, mut run: Child) {
    kill_process(Pid::from_child(&run), Signal::TERM).unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(143));
    assert_all_gone(bench);
}

#[test]
fn a_long_run_shows_its_progress_and_when_stopped_reports_what_was_judged() {
    let bench = Bench::new();
    bench.write("cases/first.toml", scenario("[[run]]\n[[run.step]]\nput = [{ name = 'v' }]"));
    let run = hanging(&bench, &mut bench.command(&words(&bench, "hang")));
    assert!(eventually(|| bench.read("errors").contains("1 of 3 cases judged")));
    stop(&bench, run);

    let report = Report::load(&bench.path("out")).unwrap();
    let results: Vec<_> = report.results.iter().map(|each| (&*each.case, each.verdict)).collect();
    assert_eq!(results, [("cases/first", Verdict::Pass); 2]);
    assert!(bench.read("out/summary.md").starts_with("## BP5 conformance: stopped"));
    assert!(Report::merge(vec![report]).unwrap().is_as_expected().is_err());
}

#[test]
fn an_adapter_that_has_not_greeted_is_killed_too() {
    let bench = Bench::new();
    stop(&bench, hanging(&bench, &mut bench.command(&words(&bench, "silent"))));
}

#[test]
fn a_run_under_nohup_outlives_a_hang_up() {
    let bench = Bench::new();
    let suite = bench.command(&words(&bench, "hang"));
    let mut nohup = Command::new("nohup");
    nohup.arg(suite.get_program()).args(suite.get_args()).current_dir(bench.path(""));
    let run = hanging(&bench, &mut nohup);
    // Had it been heard, this signal would give the exit status.
    kill_process(Pid::from_child(&run), Signal::HUP).unwrap();
    stop(&bench, run);
}
