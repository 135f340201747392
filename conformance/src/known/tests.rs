use serde_json::json;

use super::*;
use crate::report::{CaseResult, Observation, Site, Verdict};

const FAULT: &str = "reason = 'It crashes.'
role = 'reader'
releases = '>=2.10.1, <2.12'
apis = ['c++', 'python']
features = ['zfp', 'mpi']

[[failure]]
cases = ['empty/dataset', 'empty/block']
verdicts = ['crash']
questions = ['open-reader']
";

fn with_fault(text: &str) -> Result<Lists> {
    let fault = Fault::parse("crash".into(), &TomlFile::new("crash.toml", text.as_bytes())?)?;
    Ok(Lists { faults: vec![fault], ..Lists::default() })
}

fn greeting(name: &str, version: &str, ranks: usize, feature: &str) -> Greeting {
    let writer = json!({ "max_ranks": ranks, "features": [feature] });
    let fields = json!({ "protocol": 1, "name": name, "version": version, "writer": writer });
    serde_json::from_value(fields).unwrap()
}

fn enrol_local_build(lists: &mut Lists) -> Vec<Entry> {
    lists.enrol("adios2-local", &greeting("adios2-2.11-cpp", "2.11.0", 4, "zfp"), true);
    lists.of("adios2-local").to_vec()
}

#[test]
fn a_fault_goes_by_release_api_and_features_whatever_the_build_is_called() {
    for (name, version, ranks, feature, has_it) in [
        ("adios2-2.10-cpp", "2.10.1", 4, "zfp", true),
        ("adios2-2.11-mpi", "2.11.0.1014 (a remark)", 4, "zfp", true),
        ("adios2-2.11-python", "unknown", 4, "zfp", true),
        ("adios2-2.10-cpp", "2.10.0", 4, "zfp", false),
        ("adios2-2.12-cpp", "2.12.0", 4, "zfp", false),
        ("adios2-2.11", "2.11.0", 4, "zfp", false),
        ("adios2-2.11-cpp", "2.11.0", 1, "zfp", false),
        ("adios2-2.11-cpp", "2.11.0", 4, "png", false),
        ("other-2.11-cpp", "2.11.0", 4, "zfp", false),
    ] {
        let mut lists = with_fault(FAULT).unwrap();
        lists.enrol("mine", &greeting(name, version, ranks, feature), false);
        assert_eq!(!lists.of("mine").is_empty(), has_it, "{name} {version} {ranks} {feature}");
    }
}

#[test]
fn a_stored_list_of_its_release_replaces_the_faults_of_a_local_build() {
    let stored = "version = 1
        [[failure]]
        id = 'mine'
        reason = 'It hangs.'
        role = 'writer'
        cases = ['empty']
        verdicts = ['timeout']
        symptom = 'closing'
        with = ['adios2-*']
        without = ['adios2-2.9']
        intermittent = true";
    let mut lists = with_fault(FAULT).unwrap();
    lists.add(Path::new("adios2-2.11.toml"), stored.as_bytes()).unwrap();
    assert_eq!(enrol_local_build(&mut lists).iter().map(|e| &e.id).collect::<Vec<_>>(), ["mine"]);
    let speaks_of = |reader| lists.about("empty/block", "adios2-local", reader).len();
    assert_eq!(["adios2-local", "adios2-2.9", "reference"].map(speaks_of), [1, 0, 0]);
}

#[test]
fn an_update_of_built_in_faults_stores_only_what_differs() {
    let (mut lists, folder) = (with_fault(FAULT).unwrap(), tempfile::tempdir().unwrap());
    lists.faults.extend(with_fault(&FAULT.replace("empty/", "flush/")).unwrap().faults);
    lists.faults[1].id = "untouched".into();
    enrol_local_build(&mut lists);
    let fixed = CaseResult {
        case: "empty/block".into(),
        writer: "reference".into(),
        reader: "adios2-local".into(),
        verdict: Verdict::Pass,
        stale: true,
        ..CaseResult::default()
    };
    let written = lists.update(&[fixed], &crate::scenario::written().unwrap(), folder.path());
    assert!(!fs::read_to_string(&written.unwrap()[0]).unwrap().contains("untouched"));

    lists.read_folder(folder.path()).unwrap();
    let cases: Vec<_> =
        enrol_local_build(&mut lists).into_iter().map(|e| e.cases.join(" ")).collect();
    assert_eq!(cases, ["flush/dataset flush/block", "empty/dataset"]);
}

#[test]
fn a_fault_names_its_questions_and_grounds_a_milder_level() {
    for (right, wrong, error) in [
        ("questions = ['open-reader']", "", "line 7: a failure names its `questions`"),
        ("open-reader", "open", "\"open\" is none of open-writer, "),
        ("role =", "level = 'open'\nrole =", "needs a `note`"),
        (">=2.10.1", "from 2.10", "line 3: "),
    ] {
        let message = with_fault(&FAULT.replace(right, wrong)).unwrap_err().to_string();
        assert!(message.contains(error), "{message}");
    }
}

#[test]
fn a_readers_stray_memory_excuses_whatever_it_answers_but_nothing_of_the_writer() {
    let usual = "verdicts = ['crash']\nquestions = ['open-reader']";
    let mut lists = with_fault(&FAULT.replace(usual, "stray-memory = true")).unwrap();
    let entry = &enrol_local_build(&mut lists)[0];
    let excuses = |(verdict, request): (Verdict, &str)| {
        let site = Site { request: request.into(), ..Site::default() };
        entry.matches(&Observation { verdict, site, message: String::new() })
    };
    assert!(entry.may_pass());
    assert!([(Verdict::Flaky, "get"), (Verdict::Timeout, "close-reader")].into_iter().all(excuses));
    let of_writer = [(Verdict::Crash, "write-step"), (Verdict::WrongData, Site::INSPECTION)];
    assert!(!of_writer.into_iter().any(excuses));
}

#[test]
fn each_glob_of_a_built_in_fault_names_a_case() {
    let (lists, cases) = (Lists::built_in().unwrap(), crate::scenario::written().unwrap());
    let globs = lists.faults().iter().flat_map(Fault::entries).flat_map(|it| it.cases.clone());
    let is_idle = |glob: &String| !cases.iter().any(|it| crate::scenario::selects(glob, &it.name));
    assert_eq!(globs.filter(is_idle).collect::<Vec<_>>(), [""; 0]);
}
