use insta::assert_snapshot;

use super::*;

/// Markup, a terminal escape, a right-to-left override and characters that XML forbids.
const HOSTILE: &str = "</script><b>&amp;]]> ``` | [a](b) \x1b[2J\r\0\u{202e}\u{ffff}\n# FAIL";

fn result(case: &str, writer: &str, reader: &str, verdict: Verdict) -> CaseResult {
    CaseResult {
        case: case.to_owned(),
        scenario: case.to_owned(),
        writer: writer.to_owned(),
        reader: reader.to_owned(),
        verdict,
        rules: vec!["BUF-1".to_owned()],
        ..CaseResult::default()
    }
}

fn participant(name: &str) -> Participant {
    Participant { name: name.to_owned(), version: Some("1.0".to_owned()), not_run: None }
}

fn report(names: &[&str], results: Vec<CaseResult>) -> Report {
    let counts = Counts { scenarios: 5, cases: 6, generated: 0 };
    Report { results, ..Report::new(names.iter().copied().map(participant).collect(), counts) }
}

/// A result of every standing.
fn sample() -> Report {
    let some = |text: &str| Some(text.to_owned());
    let strided = |reader| CaseResult {
        blame: Some(Blame::Writer),
        difference: Some(Difference {
            at: "a[1]".into(),
            expected: "2".into(),
            actual: "1".into(),
        }),
        replay: some("bp5-conformance --impl other --filter strided"),
        ..result("strided", "other", reader, Verdict::WrongData)
    };
    let by_other = |case, verdict| result(case, "reference", "other", verdict);
    let results = vec![
        result("strided", "reference", "reference", Verdict::Pass),
        strided("reference"),
        strided("other"),
        result("strided", "reference", "absent", Verdict::NotRun),
        CaseResult { known: true, reason: some("It aborts."), ..by_other("names", Verdict::Crash) },
        CaseResult { stale: true, reason: some("It hangs."), ..by_other("cut", Verdict::Pass) },
        CaseResult { level: Level::Open, ..by_other("overlap", Verdict::WrongData) },
        CaseResult { message: some("needs zfp"), ..by_other("lossy", Verdict::Unsupported) },
    ];
    let mut report = report(&["reference", "other", "absent"], results);
    report.implementations[2].not_run = some("Python 3 is not on PATH");
    report
}

fn hostile() -> Report {
    let text = || HOSTILE.to_owned();
    let result = CaseResult {
        message: Some(text()),
        difference: Some(Difference { at: text(), expected: text(), actual: text() }),
        ..result(HOSTILE, HOSTILE, HOSTILE, Verdict::Refused)
    };
    report(&[HOSTILE], vec![result])
}

#[test]
fn each_view_shows_every_standing() {
    assert_snapshot!("terminal", sample().terminal(false));
    assert_snapshot!("markdown", markdown::render(&sample()));
    assert_snapshot!("junit", junit::render(&sample()).unwrap());
}

#[test]
fn a_stopped_run_is_an_error_in_junit() {
    let junit = junit::render(&Report { stopped: true, ..sample() }).unwrap();
    assert!(junit.contains(r#"failures="3" errors="1""#), "{junit}");
}

#[test]
fn hostile_text_stays_text() {
    let report = hostile();
    let views =
        [report.terminal(false), markdown::render(&report), junit::render(&report).unwrap()];
    for view in &views {
        assert!(!view.contains(['\x1b', '\r', '\0', '\u{202e}', '\u{ffff}']), "{view}");
        assert!(!view.contains("\n# FAIL"), "{view}");
    }
    assert_snapshot!("hostile_markdown", views[1]);
    assert!(!views[2].contains("<b>"));
    assert_eq!(html::render(&report).matches("</script>").count(), 2);
}

#[test]
fn a_wide_matrix_numbers_its_columns() {
    let names: Vec<_> = (1..=6).map(|n| format!("implementation-{n}")).collect();
    let results = names.iter().map(|name| result("a", &names[0], name, Verdict::Pass)).collect();
    assert_snapshot!("wide", report(&[], results).terminal(false));
}

#[test]
fn a_known_failure_is_printed_only_when_its_scenario_runs_alone() {
    let mut report = sample();
    assert!(!report.terminal(false).contains("KNOWN"));
    report.results.retain(|result| result.known);
    assert!(report.terminal(false).starts_with("KNOWN names: crash"));
}

#[test]
fn only_new_and_stale_failures_fail_the_run() {
    let failing = sample().results.into_iter().filter(CaseResult::fails_the_run);
    assert_eq!(
        failing.map(|result| result.case).collect::<Vec<_>>(),
        ["strided", "strided", "cut"]
    );
}

#[test]
fn a_run_in_which_nothing_ran_says_so() {
    let report = report(&["a"], vec![result("case", "a", "a", Verdict::NotRun)]);
    assert!(report.terminal(false).ends_with("Nothing ran: 0 passed, 1 not run.\n"));
}

#[test]
fn a_saved_report_loads_unless_its_format_is_newer() {
    let folder = tempfile::tempdir().unwrap();
    for report in [sample(), hostile()] {
        report.save(folder.path()).unwrap();
        assert_eq!(Report::load(folder.path()).unwrap(), report);
    }
    assert_eq!(
        Report::parse(r#"{"format": 2}"#).unwrap_err().to_string(),
        "it has format 2, not 1"
    );
}

fn shard(name: &str) -> Report {
    let results = vec![result(name, "a", "a", Verdict::Pass)];
    Report { shard: Some(name.parse().unwrap()), ..report(&["a"], results) }
}

#[test]
fn shards_merge_in_any_order() {
    let whole = Report::merge(["2/3", "3/3", "1/3"].map(shard).into()).unwrap();
    let results = ["1/3", "2/3", "3/3"].map(|case| result(case, "a", "a", Verdict::Pass));
    assert_eq!(whole, report(&["a"], results.into()));
}

#[test]
fn shards_that_are_not_one_whole_run_are_refused() {
    let refusal = |shards: &[Report]| format!("{:#}\n", Report::merge(shards.into()).unwrap_err());
    let changed = |change: fn(&mut Report)| {
        let mut second = shard("2/2");
        change(&mut second);
        refusal(&[shard("1/2"), second])
    };
    let refusals = [
        refusal(&[]),
        refusal(&["1/3", "3/3"].map(shard)),
        refusal(&["1/2", "2/2", "1/2"].map(shard)),
        refusal(&["1/2", "2/3"].map(shard)),
        changed(|second| second.shard = None),
        changed(|second| second.counts.cases += 1),
        changed(|second| second.implementations[0].name = "b".to_owned()),
        changed(|second| second.implementations[0].version = Some("2.0".to_owned())),
        changed(|second| second.results[0].case = "1/2".to_owned()),
    ];
    assert_snapshot!("refusals", refusals.concat());
}

#[test]
fn every_position_is_in_one_shard() {
    for position in 0..7 {
        assert_eq!((1..=3).filter(|&index| Shard { index, count: 3 }.holds(position)).count(), 1);
    }
    assert!(["0/2", "3/2", "1/0", "1", "a/b"].iter().all(|text| text.parse::<Shard>().is_err()));
}
