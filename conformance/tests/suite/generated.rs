//! Generated scenarios: the reference equals the model on them, and failures shrink.

use arbitrary::{Arbitrary, Unstructured};
use bp5_conformance::generate::{self, ENOUGH_BYTES, Hazard, Hazards};
use bp5_conformance::in_process::check;
use bp5_conformance::plan::Plan;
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
fn a_seed_gives_the_same_valid_scenarios_each_time() {
    let text = |seed, number| {
        let scenario = generate::seeded(seed, number, &Hazards::new());
        assert!(Plan::of(&scenario).is_ok());
        scenario.to_toml().unwrap()
    };
    for number in 0..30 {
        assert_eq!(text(1, number), text(1, number));
        assert_ne!(text(1, number), text(2, number));
    }
}

#[test]
fn every_hazard_names_cases_that_exist() {
    let cases = written().unwrap();
    for name in Hazard::ALL.iter().flat_map(|hazard| hazard.cases()) {
        assert!(cases.iter().any(|case| case.name == *name), "no case {name}");
    }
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
