//! Each deliberate fault of an adapter gets the right verdict, and costs one case.

use bp5_conformance::report::{Blame, Verdict};

use crate::{Bench, Ran, assert_all_gone, run_built_in};

#[track_caller]
fn judged(fault: &str, more: &str, verdict: Verdict, words: &str) -> Ran {
    let bench = Bench::new();
    let ran = bench.run_faulty(fault, more);
    ran.assert(1, words);
    assert_eq!((ran.victim().verdict, ran.victim().blame), (verdict, Some(Blame::Reader)));
    assert_eq!(ran.cell("cases/well", "reference", "faulty").verdict, Verdict::Pass);
    assert!(bench.read("notes").matches("adapter").count() >= 2, "not tried in a fresh process");
    assert_all_gone(&bench);
    ran
}

#[test]
fn a_flipped_value_is_wrong_data_and_shows_where() {
    let ran = judged("flipped-value", "", Verdict::WrongData, "element 5 of [2, 3]");
    let difference = ran.victim().difference.as_ref().unwrap();
    assert_eq!([&difference.expected, &difference.actual], ["6", "7"]);
}

#[test]
fn swapped_axes_are_wrong_data() {
    judged("swapped-axes", "", Verdict::WrongData, "the shape is [3, 2], not [2, 3]");
}

#[test]
fn a_dropped_step_is_wrong_data() {
    let ran = Bench::new().run_faulty("dropped-step", "");
    ran.assert(1, "counting the steps: the answer is 1, not 2");
    assert_eq!(ran.victim().verdict, Verdict::WrongData);
}

#[test]
fn a_crash_is_reported_with_its_last_words() {
    judged("crash", "", Verdict::Crash, "last words");
}

#[test]
fn a_hang_is_a_timeout() {
    judged("hang", "--timeout 4", Verdict::Timeout, "no reply within 4s");
}

#[test]
fn endless_output_is_cut_off() {
    judged("endless-output", "--timeout 100", Verdict::Crash, "64 MiB with no end of line");
    let ran = judged("endless-errors", "--timeout 4", Verdict::Timeout, "xxxx");
    assert!(ran.victim().message.as_ref().unwrap().len() < 5000);
}

#[test]
fn breaking_the_protocol_is_a_crash() {
    judged("chatter", "", Verdict::Crash, "broke the protocol with \"Reading...\"");
    judged("wrong-reply", "", Verdict::Crash, "another kind of request");
}

#[test]
#[cfg(target_os = "linux")]
fn memory_is_capped() {
    judged("greedy", "--memory-limit 512", Verdict::Crash, "MemoryError");
}

#[test]
fn a_refusal_carries_what_the_adapter_printed() {
    let ran = judged("refusal", "", Verdict::Refused, "the reason");
    assert!(ran.victim().message.as_ref().unwrap().ends_with(": no\nthe reason"));
}

#[test]
fn unsupported_counts_only_if_it_was_declared() {
    judged("false-unsupported", "", Verdict::Refused, "not today");
    let bench = Bench::new();
    let ran = bench.run(&format!(
        "{} --filter strings/empty --filter arrays/one-element",
        bench.faulty("modest")
    ));
    assert_eq!(ran.cell("strings/empty", "reference", "faulty").verdict, Verdict::Unsupported);
    assert_eq!(ran.cell("arrays/one-element", "reference", "faulty").verdict, Verdict::Pass);
}

#[test]
fn data_made_up_for_a_damaged_dataset_is_accepted_damage() {
    let bench = Bench::new();
    let ran = bench.run(&format!("{} --filter accidents/data-cut", bench.faulty("made-up-data")));
    assert_eq!(
        ran.cell("accidents/data-cut", "reference", "faulty").verdict,
        Verdict::AcceptedDamage
    );
}

#[test]
fn a_wrong_dataset_is_blamed_on_its_writer() {
    let ran = Bench::new().run_faulty("flipped-put", "");
    assert_eq!(ran.victim().verdict, Verdict::Pass);
    for reader in ["reference", "faulty"] {
        let cell = ran.cell("cases/victim", "faulty", reader);
        assert_eq!((cell.verdict, cell.blame), (Verdict::WrongData, Some(Blame::Writer)));
    }
}

#[test]
fn a_failure_that_a_fresh_process_does_not_repeat_is_flaky() {
    let ran = judged("wrong-once", "", Verdict::Flaky, "element 5 of [2, 3]");
    assert_eq!(ran.victim().difference.as_ref().unwrap().actual, "7");
    judged("crash-once", "", Verdict::Flaky, "last words");
}

#[test]
fn a_slow_answer_is_no_timeout() {
    Bench::new().run_faulty("slow", "").assert(0, "4 passed");
}

#[test]
fn a_hang_that_a_fresh_process_does_not_repeat_is_told_of() {
    let ran = Bench::new().run_faulty("hang-once", "");
    ran.assert(0, "passed only in a fresh process");
    assert!(ran.victim().late);
}

#[test]
fn the_replay_command_runs_the_failed_case_alone() {
    let bench = Bench::new();
    let replay = bench.run_faulty("flipped-value", "").victim().replay.clone().unwrap();
    let again = bench.run(replay.strip_prefix("bp5-conformance ").unwrap());
    assert_eq!((again.results.len(), again.victim().verdict), (2, Verdict::WrongData));
}

#[test]
fn an_adapter_that_cannot_greet_cannot_run() {
    let bench = Bench::new();
    bench.run_faulty("newer", "").assert(2, "speaks protocol 2, not 1");
    bench.run("--adapter no-such-program").assert(2, "cannot start \"no-such-program\"");
}

#[test]
fn an_adapter_that_can_be_asked_nothing_cannot_run() {
    Bench::new().run_faulty("no-role", "").assert(2, "neither a reader nor a writer");
    Bench::new().run_faulty("no-access", "").assert(2, "neither step-access nor random-access");
    run_built_in("modest", "strings/empty").assert(2, "nothing ran for faulty");
}
