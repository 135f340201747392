//! Against an earlier report, a run fails only on what passed then.

use bp5_conformance::report::Verdict;

use crate::{Bench, Ran};

/// Judges an adapter with one fault, against the report of one with another.
fn compare(before: &str, after: &str, edit: fn(String) -> String) -> Ran {
    let bench = Bench::new();
    bench.run_faulty(before, "");
    bench.write("before.json", edit(bench.read("out/report.json")));
    bench.run_faulty(after, "--baseline before.json")
}

#[test]
fn what_passed_before_has_to_pass() {
    let ran = compare("none", "flipped-value", |report| report);
    ran.assert(1, "FAIL cases/victim: wrong-data, and pass in the baseline");
}

#[test]
fn what_failed_before_may_fail_in_any_way() {
    let ran = compare("flipped-value", "refusal", |report| report);
    ran.assert(0, "As expected: 3 passed, 1 old failure.");
    assert_eq!(ran.victim().baseline, Some(Verdict::WrongData));
}

#[test]
fn a_new_difference_under_an_open_rule_is_shown_and_fails_nothing() {
    let bench = Bench::new();
    let open = bench.read("cases/victim.toml").replace("VAR-3", "LIM-1");
    bench.write("cases/victim.toml", open);
    bench.run_faulty("none", "");
    bench.write("before.json", bench.read("out/report.json"));
    let ran = bench.run_faulty("refusal", "--baseline before.json");
    ran.assert(0, "OPEN cases/victim: refused, and pass in the baseline");
}

#[test]
fn what_was_fixed_is_good_news() {
    let ran = compare("flipped-value", "none", |report| report);
    ran.assert(0, "FIXED cases/victim: pass, and wrong-data in the baseline");
}

#[test]
fn an_implementation_is_compared_with_the_one_whose_place_it_takes() {
    compare("none", "flipped-value", |report| report.replace("faulty", "older")).assert(1, "FAIL");
}

#[test]
fn a_baseline_that_could_fail_nothing_is_refused() {
    let ran = compare("none", "flipped-value", |report| report.replace("cases/", "other/"));
    ran.assert(2, "it passed none of these cases");
    let ran = compare("none", "flipped-value", |report| report.replace("faulty", "reference"));
    ran.assert(2, "it has no results of faulty");
}
