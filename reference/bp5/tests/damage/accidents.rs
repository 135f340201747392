//! The ordinary accidents, each to a dataset of four steps.

use std::fs;

use bp5::check::Check;
use bp5::store::{Directory, Memory};
use bp5::{ErrorKind, FileName, Mode, Reader, Selection};

use crate::faulty::Faulty;
use crate::run::{Run, readable, salvaged};
use crate::{changed, check, findings, fixture, shortened, whole_steps};

const DATA: FileName = FileName::Data(0);

/// Reader, check and salvage agree on the whole steps. Returns the findings.
#[track_caller]
fn survivors(dataset: &Memory, whole: &[u32], is_appendable: bool) -> String {
    let report = check(dataset);
    assert_eq!(readable(dataset), whole);
    assert!(whole_steps(&report).into_iter().eq(whole.iter().map(|&step| step as usize)));
    assert_eq!(salvaged(dataset).map_or(vec![], |(copy, _)| readable(&copy)), whole);

    assert_eq!(report.safe_to_append, is_appendable);
    let copy: Memory = dataset.files().into_iter().collect();
    let appending = Run::SIMPLE.options().mode(Mode::Append).open_store(copy.clone());
    assert_eq!(appending.is_ok(), is_appendable);
    assert!(is_appendable || copy.files() == dataset.files());
    findings(&report)
}

fn unclosed(steps: u32) -> Memory {
    changed(&Run::SIMPLE.dataset(steps), FileName::Index, |index| index[39] = 1)
}

#[test]
fn the_writer_was_killed_between_steps() {
    insta::assert_snapshot!(survivors(&unclosed(4), &[0, 1, 2, 3], true));
}

#[test]
fn the_writer_was_killed_within_a_commit() {
    let torn = shortened(&unclosed(4), FileName::Index, 10);
    insta::assert_snapshot!(survivors(&torn, &[0, 1, 2], true));
}

#[test]
fn the_writer_was_killed_in_its_first_step() {
    let dataset = changed(&unclosed(1), FileName::Index, Vec::clear);
    insta::assert_snapshot!(survivors(&dataset, &[], true));
}

#[test]
fn the_index_of_a_longer_run_is_empty() {
    let dataset = changed(&Run::SIMPLE.dataset(4), FileName::Index, Vec::clear);
    insta::assert_snapshot!(survivors(&dataset, &[], false));
}

#[test]
fn the_data_file_is_cut_short() {
    let dataset = shortened(&Run::SIMPLE.dataset(4), DATA, 10);
    insta::assert_snapshot!(survivors(&dataset, &[0, 1, 2], false));
}

#[test]
fn the_data_file_is_missing() {
    let dataset = Run::SIMPLE.dataset(2).files().into_iter().filter(|(file, _)| *file != DATA);
    insta::assert_snapshot!(survivors(&dataset.collect(), &[], false));
}

#[test]
fn a_metadata_file_is_missing_so_appending_would_delete_the_data() {
    for lost in [&[FileName::Index][..], &[FileName::Index, FileName::Metadata]] {
        let files = Run::SIMPLE.dataset(1).files().into_iter();
        let dataset = files.filter(|(file, _)| !lost.contains(file)).collect();
        assert!(survivors(&dataset, &[], false).contains("the file is missing"));
    }
}

#[test]
fn a_file_that_may_not_be_read_is_not_called_damaged() {
    let error = Check::new().run_store(Faulty::forbidding(Run::SIMPLE.dataset(2), DATA));
    let error = error.unwrap_err();
    assert_eq!((error.kind(), error.file()), (ErrorKind::Io, Some(DATA)));
}

#[test]
fn the_index_is_ten_bytes_short() {
    let dataset = shortened(&Run::SIMPLE.dataset(4), FileName::Index, 10);
    insta::assert_snapshot!(survivors(&dataset, &[0, 1, 2], false));
}

#[test]
fn the_metadata_is_fifty_bytes_short() {
    let dataset = shortened(&Run::SIMPLE.dataset(4), FileName::Metadata, 50);
    insta::assert_snapshot!(survivors(&dataset, &[0, 1, 2], false));
}

#[test]
fn adios2_appended_to_a_data_file_that_was_cut_short() {
    let cases =
        [("cut-then-refilled.bp", &[0, 1, 2, 4][..]), ("cut-then-appended-over.bp", &[0, 1, 4])];
    for (name, whole) in cases {
        let report = Check::new().run(fixture(name)).unwrap();
        assert_eq!(whole_steps(&report), whole, "{name}");
        assert!(findings(&report).lines().all(|line| line.contains("cut short and then appended")));

        let reader = Reader::open(fixture(name)).unwrap();
        for step in 0..5 {
            let read =
                reader.step(step).and_then(|step| step.variable("v")?.read(&Selection::all()));
            let expected = (0..8).map(|at| (10_000 * step + at) as f64).collect::<Vec<_>>();
            let read = read.ok().map(|cells| cells.into_iter().collect::<Vec<f64>>());
            assert_eq!(read, whole.contains(&step).then_some(expected), "{name}, step {step}");
        }
    }
}

/// ADIOS2 repeats a layout only if the appending run has the same variables.
#[test]
fn with_no_layout_repeated_a_refilled_block_is_found_by_checking_the_data() {
    let read = |file: FileName| {
        (file, fs::read(fixture("cut-then-refilled.bp").join(file.to_string())).unwrap())
    };
    let dataset = crate::METADATA_FILES.into_iter().chain([DATA]).map(read).collect();
    let dataset = changed(&dataset, FileName::Layouts, |twice| twice.truncate(twice.len() / 2));
    let report = Check::new().data(true).run_store(dataset).unwrap();
    assert_eq!(whole_steps(&report), [0, 1, 2, 4]);
}

#[test]
fn other_things_are_called_by_their_names() {
    let folder = tempfile::tempdir().unwrap();
    let made = |name: &str| folder.path().join(name);
    fs::write(made("run.h5"), b"\x89HDF\r\n\x1a\n\0\0\0\0").unwrap();
    fs::write(made("notes.bp"), b"to do").unwrap();
    fs::create_dir(made("empty.bp")).unwrap();
    for (path, what) in [
        (fixture("bp3.bp"), "is a BP3 file"),
        (fixture("bp4.bp"), "is a BP4 dataset"),
        (fixture("bp4.bp/md.idx"), "is a BP4 dataset"),
        (fixture(""), "is a folder that holds the dataset"),
        (made("run.h5"), "is an HDF5 file"),
        (made("notes.bp"), "is a file of some other kind"),
        (made("empty.bp"), "is an empty folder"),
        (made("absent.bp"), "does not exist"),
    ] {
        let error = Directory::open(&path).unwrap_err();
        assert!(error.kind() == ErrorKind::NotBp5 && error.message().contains(what), "{error}");
    }
}
