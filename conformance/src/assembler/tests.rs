use super::assemble;
use crate::adapters::Reference;
use crate::judge::{self, Adapters, Written};
use crate::scenario::{self, Case};
use crate::storage::{Storage, save_pieces};

fn assembled() -> impl Iterator<Item = Case> {
    scenario::written().unwrap().into_iter().filter(|case| case.scenario.is_assembled())
}

/// The words in which the reference rightly refuses, if it does.
fn refusal_of_reference(case: &Case) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("dataset.bp");
    save_pieces(&path, &assemble(case).unwrap()).unwrap();
    let features = Reference::greeting().reader.unwrap().features;
    let [writer, reader, reference] = &mut [(); 3].map(|()| Reference::new(Storage::Disk));
    let adapters = &mut Adapters { writer, reader, reference, storage: Storage::Disk };
    let written = Written::Dataset { flaws: Vec::new() };
    let outcome = judge::read(&case.plan().unwrap(), &written, adapters, &path, &features);
    outcome.unwrap_or_else(|failure| panic!("{}: {failure}", case.name)).refusal
}

#[test]
fn the_reference_passes_every_assembled_case() {
    let refused = assembled().filter(|case| refusal_of_reference(case).is_some()).count();
    assert!(refused >= 100, "only {refused} datasets were refused");
}

/// So it is the edit alone that makes a dataset invalid.
#[test]
fn each_edit_changes_a_dataset_that_is_sound_without_it() {
    for edited in assembled().filter(|case| case.scenario.breaks.is_some()) {
        let mut sound = edited.clone();
        sound.scenario.edit.clear();
        sound.scenario.asks.clear();
        sound.scenario.breaks = None;
        assert_eq!(refusal_of_reference(&sound), None, "{}", sound.name);
        assert!(assemble(&sound).unwrap() != assemble(&edited).unwrap(), "{}", sound.name);
    }
}

#[test]
fn an_edit_of_no_part_is_refused_with_the_parts_that_there_are() {
    for edit in ["'md.idx/header/minor' = 3", "'md.idx/header/active'.like = 'md.idx/header/minor'"]
    {
        let text = format!("version = 1\nabout = ''\nrules = ['IDX-1']\nedit.{edit}\n[[run]]");
        let case = &scenario::cases_of("mine", text.as_bytes()).unwrap()[0];
        let error = format!("{:#}", assemble(case).unwrap_err());
        assert!(error.contains("cannot assemble mine: no part is called \"md.idx/header/minor\""));
        assert!(error.contains("\nmd.idx/header/minor version\n"), "{error}");
    }
}

#[test]
fn a_gap_that_no_file_could_hold_is_refused() {
    for key in ["segment-gap", "block-gap"] {
        let form = format!("form.{key} = {}", i64::MAX);
        let text =
            format!("version = 1\nabout = ''\nrules = ['DAT-1']\n{form}\n[[run]]\n[[run.step]]");
        let case = &scenario::cases_of("mine", text.as_bytes()).unwrap()[0];
        assert!(format!("{:#}", assemble(case).unwrap_err()).contains("a gap is at most"));
    }
}
