//! A known failure still runs, and has to fail as listed.

use bp5_conformance::known::{Entry, Lists};
use bp5_conformance::protocol::Access;
use bp5_conformance::report::Level;
use bp5_conformance::scenario::{selects, written};

use crate::{Bench, Ran};

const LIST: &str = "version = 1

[[failure]]
id = 'flip'
reason = 'It flips a bit.'
role = 'reader'
cases = ['cases/victim']
verdicts = ['wrong-data']
symptom = 'element 5'
";
const FOLDER: &str = "--known-failures known";
const UPDATE: &str = "--known-failures known --update-known-failures";

fn run_with(list: &str, fault: &str) -> Ran {
    let bench = Bench::new();
    bench.write("known/faulty.toml", list);
    bench.run_faulty(fault, FOLDER)
}

#[test]
fn a_failure_as_listed_is_expected() {
    let ran = run_with(&format!("\u{feff}{}", LIST.replace('\n', "\r\n")), "flipped-value");
    assert_eq!((ran.status, ran.victim().known), (0, true));
    assert_eq!(ran.victim().reason.as_deref(), Some("It flips a bit."));
}

#[test]
fn a_listed_case_that_passes_is_stale_unless_intermittent() {
    let ran = run_with(LIST, "none");
    assert_eq!((ran.status, ran.victim().stale), (1, true));
    assert_eq!(run_with(&format!("{LIST}intermittent = true"), "none").status, 0);
}

#[test]
fn another_verdict_symptom_or_partner_is_a_new_failure() {
    let elsewhere = format!("{LIST}with = ['adios2-*']");
    for (list, fault) in [(LIST, "refusal"), (LIST, "swapped-axes"), (&elsewhere, "flipped-value")]
    {
        let ran = run_with(list, fault);
        assert_eq!((ran.status, ran.victim().known), (1, false), "{fault}");
    }
}

#[test]
fn a_listed_case_still_catches_another_fault() {
    let with = |fields: &str| run_with(&format!("{LIST}{fields}"), "flipped-value");
    let exact = "questions = ['get']\naspects = ['values']\nvariables = ['vic*']\n";
    assert_eq!(with(exact).status, 0);
    for (right, wrong) in [("get", "blocks"), ("values", "shape"), ("vic*", "other")] {
        assert_eq!(with(&exact.replace(right, wrong)).status, 1, "{wrong}");
    }
    // The failure in random access comes first, and is listed.
    let ran = with(&format!("{exact}access = 'random'"));
    assert_eq!((ran.status, ran.victim().known), (1, false));
    assert_eq!(ran.victim().site.as_ref().unwrap().access, Some(Access::Steps));
}

#[test]
fn a_stored_entry_that_names_no_question_excuses_the_rest_of_its_case() {
    let ran = run_with(&LIST.replace("element 5", "its step 0"), "flipped-value");
    assert_eq!((ran.status, ran.victim().known), (0, true));
    assert!(ran.victim().other_failures.iter().any(|other| other.message.contains("its step 1")));
}

#[test]
fn a_documented_limit_is_open_and_never_stale() {
    let list = format!("{LIST}level = 'open'");
    assert_eq!(run_with(&list, "flipped-value").victim().level, Level::Open);
    assert_eq!(run_with(&list, "none").status, 0);
    assert_eq!(run_with(&list, "swapped-axes").status, 1);
}

#[test]
fn a_mistake_in_a_list_is_refused_with_its_line() {
    run_with(&LIST.replace("symptom", "symtom"), "none")
        .assert(2, "line 9: unknown field `symtom`");
    run_with(&LIST.replace("wrong-data", "pass"), "none")
        .assert(2, "line 3: `verdicts` holds only");
}

#[test]
fn the_reference_has_no_list() {
    let bench = Bench::new();
    bench.write("known/reference.toml", LIST);
    bench.run(FOLDER).assert(2, "a fault of the reference is fixed, never listed");
}

#[test]
fn the_lists_can_be_rewritten_to_match_a_run() {
    let bench = Bench::new();
    bench.run_faulty("flipped-put", UPDATE).assert(1, "Rewrote");
    insta::assert_snapshot!(bench.read("known/faulty.toml"));
    assert_eq!(bench.run_faulty("flipped-put", FOLDER).status, 0);

    bench.write("known/faulty.toml", LIST);
    bench.run_faulty("none", &format!("{UPDATE} --filter cases/well"));
    assert_eq!(bench.read("known/faulty.toml"), LIST, "what did not run is left alone");
    bench.run_faulty("none", UPDATE);
    assert_eq!(bench.read("known/faulty.toml"), "version = 1\n");
}

#[test]
fn an_open_rule_never_fails_the_run() {
    let bench = Bench::new();
    bench.write("cases/victim.toml", bench.read("cases/victim.toml").replace("VAR-3", "VAR-17"));
    let ran = bench.run_faulty("flipped-value", "");
    assert!(ran.status == 0 && ran.victim().verdict.is_failure());
}

#[test]
fn every_built_in_entry_is_explained_and_names_cases_that_exist() {
    let cases = written().unwrap();
    for (list, entry) in Lists::built_in().unwrap().entries() {
        assert_ne!(entry.reason, Entry::UNEXPLAINED, "{list}: {}", entry.id);
        for glob in &entry.cases {
            assert!(cases.iter().any(|case| selects(glob, &case.name)), "{list}: no case {glob}");
        }
    }
}

#[test]
fn a_stale_entry_is_still_stale_when_replayed() {
    let bench = Bench::new();
    bench.write("known/faulty.toml", LIST);
    let replay = bench.run_faulty("none", FOLDER).victim().replay.clone().unwrap();
    assert!(bench.run(replay.strip_prefix("bp5-conformance ").unwrap()).victim().stale);
}

#[test]
fn an_entry_that_names_no_case_gets_a_warning() {
    let bench = Bench::new();
    bench.write("known/faulty.toml", LIST);
    let ran = bench.run(&format!("--impl reference --filter empty/dataset {FOLDER}"));
    ran.assert(0, r#""cases/victim" in the known failures of "faulty" matches no case"#);
}
