//! Readers that a careless judge would pass, and right ones that it would fail.

use bp5_conformance::report::{Aspect, Blame, Verdict};

use crate::{Bench, run_built_in};

#[test]
fn a_reader_that_goes_wrong_with_use_is_flaky() {
    let ran = Bench::new().run_faulty("spoiled-by-use", "");
    ran.assert(1, "a fresh process did not repeat it");
    assert_eq!(ran.victim().verdict, Verdict::Pass);
    let second = ran.cell("cases/well", "reference", "faulty");
    assert_eq!((second.verdict, second.blame), (Verdict::Flaky, Some(Blame::Reader)));
}

#[test]
fn so_is_a_writer() {
    let ran = Bench::new().run_faulty("writer-spoiled-by-use", "");
    let second = ran.cell("cases/well", "faulty", "reference");
    assert_eq!(
        (ran.status, second.verdict, second.blame),
        (1, Verdict::Flaky, Some(Blame::Writer))
    );
}

#[test]
fn a_known_fault_spoils_no_later_case() {
    let bench = Bench::new();
    let entry = "id = 'a'\nreason = 'B.'\nrole = 'reader'\ncases = ['cases/victim']";
    let list = format!("version = 1\n[[failure]]\n{entry}\nverdicts = ['wrong-data']");
    bench.write("known/faulty.toml", list);
    bench.run_faulty("spoiled-by-victim", "--known-failures known").assert(0, "1 known failure");
}

#[test]
fn a_step_that_was_not_committed_may_not_appear() {
    for (case, verdict) in [
        ("accidents/uncommitted-step", Verdict::WrongData),
        ("accidents/index-cut", Verdict::AcceptedDamage),
    ] {
        let ran = run_built_in("shows-the-uncommitted-step", case);
        ran.assert(1, "the count is 4, not 3");
        assert_eq!(ran.cell(case, "reference", "faulty").verdict, verdict);
    }
}

#[test]
fn the_steps_before_a_cut_index_record_have_to_read() {
    for fault in ["refuses-to-open", "refuses-to-read"] {
        let ran = run_built_in(fault, "accidents/index-cut");
        assert_eq!(
            ran.cell("accidents/index-cut", "reference", "faulty").verdict,
            Verdict::Refused
        );
    }
}

#[test]
fn an_open_rule_excuses_no_crash() {
    run_built_in("crashes-on-any-get", "arrays/overlapping-blocks").assert(1, "crash");
}

#[test]
fn a_reader_may_not_change_the_dataset_and_the_next_does_not_suffer() {
    let bench = Bench::new();
    let ran = bench.run_faulty("empties-the-data", &bench.adapter("none"));
    ran.assert(1, "the reader changed data.0");
    assert_eq!(ran.victim().blame, Some(Blame::Reader));
    assert_eq!(ran.cell("cases/victim", "reference", "faulty#2").verdict, Verdict::Pass);
}

#[test]
fn a_minimum_above_the_maximum_means_unknown() {
    run_built_in("always-min-above-max", "statistics/unknown").assert(0, "2 passed");
    run_built_in("always-min-above-max", "statistics/by-step").assert(1, "is [1.0, -1.0], not");
    run_built_in("unknown-as-zeros", "statistics/unknown").assert(1, "is [0.0, 0.0], not");
}

#[test]
fn a_writers_entry_is_not_stale_because_one_reader_makes_up_for_its_fault() {
    let bench = Bench::new();
    let entry = "id = 'a'\nreason = 'B.'\nrole = 'writer'\ncases = ['cases/victim']";
    let list = format!("version = 1\n[[failure]]\n{entry}\nverdicts = ['wrong-data']");
    bench.write("known/faulty.toml", list);
    let undoing = format!("{} --known-failures known", bench.adapter("flipped-value"));
    bench.write(
        "known/faulty#2.toml",
        bench.read("known/faulty.toml").replace("'writer'", "'reader'"),
    );
    let ran = bench.run_faulty("flipped-put", &undoing);
    let undone = ran.cell("cases/victim", "faulty", "faulty#2");
    assert_eq!(
        (ran.status, undone.verdict, undone.stale),
        (0, Verdict::Pass, false),
        "{}",
        ran.printed
    );
}

#[test]
fn a_failure_says_in_fields_which_question_failed_and_how() {
    let ran = Bench::new().run_faulty("swapped-axes", "");
    let site = ran.victim().site.as_ref().unwrap();
    assert_eq!((&*site.request, site.variable.as_deref()), ("get", Some("victim")));
    assert_eq!((site.step, site.aspect), (Some(0), Some(Aspect::Shape)));
}
