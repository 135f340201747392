//! Generated scenarios: the reference equals the model on them, and failures shrink.

use arbitrary::{Arbitrary, Unstructured};
use bp5_conformance::generate::{ENOUGH_BYTES, traits_of};
use bp5_conformance::in_process::check;
use bp5_conformance::known::{Entry, Lists};
use bp5_conformance::report::Verdict;
use bp5_conformance::scenario::{Scenario, cases_of, written};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::Bench;

fn scenarios() -> impl Strategy<Value = Scenario> {
    let bytes = prop::collection::vec(any::<u8>(), 0..ENOUGH_BYTES);
    bytes.prop_map(|bytes| Scenario::arbitrary(&mut Unstructured::new(&bytes)).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_reference_equals_the_model(scenario in scenarios()) {
        prop_assert_eq!(check(&scenario), Ok(()), "\n{}", scenario.to_toml().unwrap());
    }

    #[test]
    fn a_scenario_reads_back_from_its_text(scenario in scenarios()) {
        let cases = cases_of("case", scenario.to_toml().unwrap().as_bytes()).unwrap();
        prop_assert_eq!(format!("{:?}", cases[0].scenario), format!("{scenario:?}"));
    }
}

#[test]
fn each_trigger_is_in_a_case_of_its_fault() {
    let (lists, cases) = (Lists::built_in().unwrap(), written().unwrap());
    let entries: Vec<_> = lists.entries().map(|(_, entry)| entry).collect();
    let has_no_case = |Entry { id, trigger, .. }: &&Entry| {
        let is_listed =
            |name: &str| entries.iter().any(|entry| entry.id == *id && entry.names(name));
        let listed = cases.iter().filter(|case| is_listed(&case.name));
        let mut traits = listed.filter_map(|case| traits_of(&case.scenario));
        !trigger.is_empty() && !traits.any(|traits| trigger.is_subset(&traits))
    };
    let ids: Vec<_> = entries.iter().filter(has_no_case).map(|entry| &entry.id).collect();
    assert!(ids.is_empty(), "{ids:?}");
}

#[test]
fn a_failure_is_shrunk_and_saved_as_a_file_that_replays() {
    let bench = Bench::new();
    let faulty = bench.faulty("dropped-step");
    let ran = bench.run(&format!("{faulty} --random 1 --seed 3"));
    let failed = ran.results.iter().find(|result| result.fails_the_run()).unwrap();
    let saved = bench.read(&format!("{}.toml", failed.scenario));
    insta::assert_snapshot!(saved);

    let again =
        bench.run(failed.replay.as_ref().unwrap().strip_prefix("bp5-conformance ").unwrap());
    assert_eq!(again.cell(&failed.case, "reference", "faulty").verdict, Verdict::WrongData);
}
