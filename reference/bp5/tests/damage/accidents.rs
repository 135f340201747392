//! The ordinary accidents, each to a dataset of four steps.

use std::fs;

use bp5::check::Check;
use bp5::repair::Repair;
use bp5::salvage::Salvage;
use bp5::store::{Directory, Memory};
use bp5::{ErrorKind, FileName, Mode, Reader, Selection};

use crate::faulty::Faulty;
use crate::run::{Run, readable, repaired, salvaged};
use crate::{changed, check, findings, fixture, shortened, swept, whole_steps};

const DATA: FileName = FileName::Data(0);

#[derive(Clone, Copy, PartialEq)]
enum Append {
    Safe,
    /// This crate cuts off what was never committed. ADIOS2 would leave it in the way.
    OnlyOurs,
    Refused,
}

/// Reader and check agree on the `whole` steps, and salvage and repair on those `saved`. Returns
/// the findings.
#[track_caller]
fn survivors(dataset: &Memory, whole: &[u32], saved: &[u32], append: Append) -> String {
    let report = check(dataset);
    assert_eq!(readable(dataset), whole);
    assert!(whole_steps(&report).into_iter().eq(whole.iter().map(|&step| step as usize)));
    assert!(
        report
            .recoverable_steps
            .iter()
            .cloned()
            .flatten()
            .eq(saved.iter().map(|&step| step as usize))
    );
    assert_eq!(salvaged(dataset).map_or(vec![], |(copy, _)| readable(&copy)), saved);
    assert_eq!(repaired(dataset, Repair::new()).map_or(vec![], |mended| readable(&mended)), saved);

    assert_eq!(report.safe_to_append, append == Append::Safe);
    let copy: Memory = dataset.files().into_iter().collect();
    let appending = Run::SIMPLE.options().mode(Mode::Append).open_store(copy.clone());
    assert_eq!(appending.is_err(), append == Append::Refused);
    if let Err(refusal) = appending {
        assert!(copy.files() == dataset.files(), "{refusal}");
    }
    findings(&report)
}

pub fn unclosed(steps: u32) -> Memory {
    changed(&Run::SIMPLE.dataset(steps), FileName::Index, |index| index[39] = 1)
}

#[test]
fn the_writer_was_killed_between_steps() {
    insta::assert_snapshot!(survivors(&unclosed(4), &[0, 1, 2, 3], &[0, 1, 2, 3], Append::Safe));
}

#[test]
fn the_writer_was_killed_within_a_commit() {
    let torn = shortened(&unclosed(4), FileName::Index, 10);
    insta::assert_snapshot!(survivors(&torn, &[0, 1, 2], &[0, 1, 2], Append::OnlyOurs));
}

#[test]
fn the_writer_was_killed_in_its_first_step() {
    let dataset = changed(&unclosed(1), FileName::Index, Vec::clear);
    let dataset = shortened(&dataset, FileName::Metadata, 1);
    insta::assert_snapshot!(survivors(&dataset, &[], &[], Append::Refused));
    let open = |mode| Run::SIMPLE.options().mode(mode).open_store(dataset.clone());
    assert!(open(Mode::Append).unwrap_err().message().contains("create it anew"));
    assert!(
        check(&dataset).stepless
            && !check(&changed(&unclosed(1), FileName::Index, Vec::clear)).stepless
    );
    open(Mode::Create).unwrap();
}

#[test]
fn only_a_dataset_without_data_is_begun_anew_by_an_append() {
    let emptied = |dataset, file| changed(&dataset, file, Vec::clear);
    for header in [0, 64] {
        let dataset = changed(&unclosed(3), FileName::Index, |index| index.truncate(header));
        survivors(&emptied(dataset, FileName::Metadata), &[], &[], Append::Refused);
    }
    let unbegun =
        [FileName::Index, FileName::Metadata, DATA].into_iter().fold(unclosed(1), emptied);
    survivors(&unbegun, &[], &[], Append::Safe);

    let abandoned = Memory::default();
    let mut writer = Run::SIMPLE.options().open_store(abandoned.clone()).unwrap();
    writer.put_array("v", &bp5::Placement::whole(), &[1.0]).unwrap();
    writer.flush().and_then(|()| writer.abandon()).unwrap();
    survivors(&abandoned, &[], &[], Append::Safe);
}

#[test]
fn the_index_of_a_longer_run_is_empty() {
    let dataset = changed(&Run::SIMPLE.dataset(4), FileName::Index, Vec::clear);
    insta::assert_snapshot!(survivors(&dataset, &[], &[0, 1, 2, 3], Append::Refused));
}

#[test]
fn the_writer_was_killed_before_it_wrote_a_record() {
    survivors(
        &shortened(&unclosed(4), FileName::Index, 41),
        &[0, 1, 2],
        &[0, 1, 2],
        Append::OnlyOurs,
    );
}

#[test]
fn the_index_lags_by_200_steps() {
    let dataset = shortened(&unclosed(300), FileName::Index, 200 * 41);
    let all: Vec<_> = (0..300).collect();
    assert!(survivors(&dataset, &all[..100], &all, Append::Refused).contains("lacks 200"));
    let refusal = Run::SIMPLE.options().mode(Mode::Append).open_store(dataset).unwrap_err();
    assert!(refusal.message().contains("`bp5 repair`"), "{refusal}");
}

#[test]
fn the_index_of_a_checkpoint_is_empty() {
    let dataset = changed(&Run::SIMPLE.dataset(1), FileName::Index, Vec::clear);
    survivors(&dataset, &[], &[0], Append::Refused);
}

#[test]
fn the_last_page_of_the_index_is_zero_from_inside_a_record() {
    let sound = Run::SIMPLE.dataset(1000);
    let dataset = changed(&sound, FileName::Index, |index| index[40960..].fill(0));
    let all: Vec<_> = (0..1000).collect();
    survivors(&dataset, &all[..996], &all, Append::Refused);
}

#[test]
fn a_refused_open_leaves_the_folder_as_it_was() {
    let cases = [
        (Mode::Create, ["md.0", "data.1"], ErrorKind::NotBp5),
        (Mode::Append, ["md.idx", "md.0"], ErrorKind::Damaged),
    ];
    for (mode, names, kind) in cases {
        let (folder, sound) = (tempfile::tempdir().unwrap(), Run::SIMPLE.dataset(2).files());
        let content = |name| match mode {
            Mode::Create => b"my notes".to_vec(),
            _ => sound[&FileName::parse(name).unwrap()].clone(),
        };
        names.iter().for_each(|name| fs::write(folder.path().join(name), content(name)).unwrap());
        assert_eq!(Run::SIMPLE.options().mode(mode).open(&folder).unwrap_err().kind(), kind);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
        assert!(
            names.iter().all(|name| fs::read(folder.path().join(name)).unwrap() == content(name))
        );
    }
}

#[test]
fn a_read_that_fails_is_never_taken_for_damage() {
    let sound = Run { attributes: true, ..Run::SIMPLE }.dataset(2);
    let tools: [fn(Faulty) -> bp5::Result<()>; 4] = [
        |store| Check::new().data(true).run_store(store).map(drop),
        |store| Salvage::new().run_store(store, Memory::default()).map(drop),
        |store| Repair::new().run_store(store).map(drop),
        |store| Run::SIMPLE.options().mode(Mode::AppendAfter(1)).open_store(store)?.close(),
    ];
    for dataset in [shortened(&sound, FileName::Index, 10), sound] {
        for (number, tool) in tools.into_iter().enumerate() {
            let attempt = |read| {
                let store = Faulty::failing_read(dataset.files().into_iter().collect(), read);
                (tool(store.clone()), store)
            };
            for read in swept(0..attempt(usize::MAX).1.reads()) {
                let failure = attempt(read).0.err().map(|error| error.kind());
                assert_eq!(failure, Some(ErrorKind::Io), "tool {number}, read {read}");
            }
        }
    }
}

#[test]
fn a_file_that_fails_to_close_is_a_failed_write() {
    for file in crate::METADATA_FILES.into_iter().chain([DATA]) {
        let mut writer = Run::SIMPLE.options().open_store(Faulty::failing_close(file)).unwrap();
        let written = Run::SIMPLE.commit(&mut writer, 0).and_then(|()| writer.close());
        let copied = Salvage::new().run_store(Run::SIMPLE.dataset(1), Faulty::failing_close(file));
        for error in [written.unwrap_err(), copied.unwrap_err()] {
            assert_eq!(error.io_kind(), Some(std::io::ErrorKind::QuotaExceeded), "{error}");
        }
    }
}

#[test]
fn the_data_file_is_cut_short() {
    let dataset = shortened(&Run::SIMPLE.dataset(4), DATA, 10);
    insta::assert_snapshot!(survivors(&dataset, &[0, 1, 2], &[0, 1, 2], Append::Refused));
}

#[test]
fn the_data_file_is_missing() {
    let dataset = Run::SIMPLE.dataset(2).files().into_iter().filter(|(file, _)| *file != DATA);
    insta::assert_snapshot!(survivors(&dataset.collect(), &[], &[], Append::Refused));
}

#[test]
fn a_metadata_file_is_missing_so_appending_would_delete_the_data() {
    let both = [FileName::Index, FileName::Metadata];
    for (lost, saved) in [(&both[..1], &[0][..]), (&both, &[]), (&[FileName::Layouts], &[])] {
        let files = Run::SIMPLE.dataset(1).files().into_iter();
        let dataset = files.filter(|(file, _)| !lost.contains(file)).collect();
        assert!(survivors(&dataset, &[], saved, Append::Refused).contains("the file is missing"));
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
    insta::assert_snapshot!(survivors(&dataset, &[0, 1, 2], &[0, 1, 2, 3], Append::Refused));
}

#[test]
fn the_metadata_is_fifty_bytes_short() {
    let dataset = shortened(&Run::SIMPLE.dataset(4), FileName::Metadata, 50);
    insta::assert_snapshot!(survivors(&dataset, &[0, 1, 2], &[0, 1, 2], Append::Refused));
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
