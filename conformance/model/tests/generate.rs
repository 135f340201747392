//! What holds of every generated scenario, whoever runs it.

use std::collections::BTreeSet;

use bp5_model::generate::{Scope, Trait, Traits, avoids, seeded, shrink, traits_of};
use bp5_model::plan::Plan;
use bp5_model::protocol::{Feature, ReaderCapabilities, Reply, WriterCapabilities};
use bp5_model::scenario::{Approach, Read, Run, Scenario, Step};

fn draw(count: u64, scope: &Scope) -> impl Iterator<Item = Scenario> {
    (0..count).map(|number| seeded(1, number, scope).unwrap())
}

fn all_traits() -> Scope {
    Scope { traits: Trait::ALL.iter().copied().collect(), ..Scope::default() }
}

#[test]
fn each_access_reads_every_variable_that_it_sees() {
    for scenario in draw(300, &all_traits()) {
        let text = scenario.to_toml().unwrap();
        let plan = Plan::of(&scenario).unwrap_or_else(|mistake| panic!("{mistake}\n{text}"));
        let puts = scenario.runs.iter().flat_map(|run| &run.steps).flat_map(Step::puts);
        let written: BTreeSet<_> = puts.map(|put| &put.name).collect();
        assert_eq!(plan.readings.len(), 2, "{text}");
        for reading in &plan.readings {
            let has_data =
                |reply: &Reply| matches!(reply, Reply::Array { array } if !array.bytes.is_empty());
            let questions = reading.rounds.iter().flatten();
            let gets =
                questions.filter(|question| question.expected.as_ref().is_some_and(has_data));
            let read = gets.flat_map(|question| question.request.gets());
            assert_eq!(
                read.map(|get| &get.target.variable).collect::<BTreeSet<_>>(),
                written,
                "{text}"
            );
        }
    }
}

#[test]
fn each_trait_is_in_some_scenarios_and_missing_from_others() {
    let drawn: Vec<_> = draw(300, &all_traits()).map(|one| traits_of(&one).unwrap()).collect();
    for one in Trait::ALL.iter().filter(|one| !Trait::ACCESSES.contains(one)) {
        let count = drawn.iter().filter(|traits| traits.contains(one)).count();
        assert!((1..250).contains(&count), "{one:?} is in {count} scenarios");
    }
}

#[test]
fn traits_that_are_avoided_together_still_come_apart() {
    let pair = Traits::from([Trait::JoinedArrays, Trait::IdleRanks]);
    let scope = Scope { avoided: vec![pair.clone()], ..Scope::default() };
    let drawn: Vec<_> = draw(100, &scope).map(|one| traits_of(&one).unwrap()).collect();
    assert!(!drawn.iter().any(|traits| pair.is_subset(traits)));
    assert!(pair.iter().all(|one| drawn.iter().any(|traits| traits.contains(one))));
    assert_eq!(seeded(1, 0, &Scope { avoided: vec![Traits::new()], ..scope }), None);
}

#[test]
fn a_fault_of_one_access_leaves_the_other_to_be_tried() {
    let avoided = vec![Traits::from([Trait::Flatten, Trait::StepAccess])];
    let scope = Scope { avoided, ..Scope::default() };
    let flattened: Vec<_> = draw(200, &scope).filter(|one| one.runs[0].flatten).collect();
    assert!(!flattened.is_empty());
    for Scenario { reads, .. } in flattened {
        assert!(matches!(&reads[..], [Read { access: Approach::Random, .. }]));
    }
}

#[test]
fn a_scenario_needs_only_what_its_writer_and_reader_have() {
    let writer = WriterCapabilities { max_ranks: 1, features: [Feature::Attributes].into() };
    let features = [Feature::RandomAccess, Feature::Attributes, Feature::Statistics].into();
    let reader = ReaderCapabilities { features };
    for scenario in draw(50, &Scope::of(&writer, &reader)) {
        let Plan { writings, readings, .. } = Plan::of(&scenario).unwrap();
        assert!(
            writings.iter().all(|run| run.open.ranks == 1 && run.needs.is_subset(&writer.features))
        );
        assert!(readings.iter().all(|reading| reading.needs.is_subset(&reader.features)));
    }
}

#[test]
fn shrinking_keeps_what_fails_and_clear_of_what_is_avoided() {
    let avoided = [Traits::from([Trait::GapsAndOverlaps])];
    let wanted = Traits::from([Trait::GlobalArrays, Trait::SeveralRanks, Trait::Flush]);
    let fails = |scenario: &Scenario| {
        avoids(scenario, &avoided)
            && traits_of(scenario).is_some_and(|traits| wanted.is_subset(&traits))
            && Plan::of(scenario).is_ok()
    };
    let shrunk = shrink(draw(100, &all_traits()).find(fails).unwrap(), fails);
    let [Run { ranks: Some(2), steps, .. }] = &shrunk.runs[..] else { panic!("{shrunk:?}") };
    assert!(fails(&shrunk) && shrunk.reads.is_empty());
    assert_eq!(steps.iter().map(|step| step.operations.len()).collect::<Vec<_>>(), [1]);
}

#[test]
fn a_seed_gives_the_same_scenarios_each_time() {
    let text = |seed, number| seeded(seed, number, &all_traits()).unwrap().to_toml().unwrap();
    for number in 0..30 {
        assert_eq!(text(1, number), text(1, number));
        assert_ne!(text(1, number), text(2, number));
    }
}
