//! What a repair mends, what it refuses, and what undoing it does.

use std::fs;

use bp5::repair::{Repair, undo};
use bp5::store::{Memory, Store};
use bp5::{ErrorKind, FileName, Mode, Reader};

use crate::accidents::unclosed;
use crate::faulty::Faulty;
use crate::run::{Run, readable, repaired, salvaged};
use crate::{changed, check, golden, shortened};

fn without(dataset: &Memory, lost: FileName) -> Memory {
    dataset.files().into_iter().filter(|&(file, _)| file != lost).collect()
}

fn on_disk(dataset: &Memory) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (file, bytes) in dataset.files() {
        fs::write(folder.path().join(file.to_string()), bytes).unwrap();
    }
    folder
}

#[test]
fn a_sound_dataset_of_any_origin_is_left_as_it_is() {
    for dataset in bp5_golden::all()
        .iter()
        .filter(|dataset| !dataset.damaged && dataset.platform != "i686-linux")
    {
        let (report, _) = Repair::new().run_store(golden(dataset.name)).unwrap();
        assert_eq!((report.obstacle, report.changes), (None, vec![]), "{}", dataset.name);
    }
}

#[test]
fn a_deleted_index_is_rebuilt_as_adios2_wrote_it() {
    for name in
        ["adios2-2.12.1/x86_64-linux/growing-2-ranks", "adios2-2.10.2/s390x-linux/ten-steps"]
    {
        let sound = golden(name);
        let mended = repaired(&without(&sound, FileName::Index), Repair::new()).unwrap();
        assert_eq!(
            mended.files()[&FileName::Index][36..],
            sound.files()[&FileName::Index][36..],
            "{name}"
        );
    }
}

#[test]
fn a_deleted_index_is_rebuilt_however_ranks_share_files() {
    for (ranks, data_files) in [(1, 1), (4, 4), (4, 1), (7, 3)] {
        let sound = Run { ranks, data_files, ..Run::SIMPLE }.dataset(3);
        assert!(
            repaired(&without(&sound, FileName::Index), Repair::new()).unwrap().files()
                == sound.files()
        );
    }
}

#[test]
fn the_work_goes_with_the_metadata_and_not_with_the_data() {
    let bytes_read = |cells| {
        let sound = Run { ranks: 2, data_files: 2, cells, ..Run::SIMPLE }.dataset(3);
        let store = Faulty::watching(without(&sound, FileName::Index));
        let (report, _) = Repair::new().run_store(store.clone()).unwrap();
        assert_eq!((report.obstacle, report.steps.kept_steps()), (None, 3));
        store.bytes_read()
    };
    assert_eq!(bytes_read(4096), bytes_read(16384));
}

/// Its flushes put the ranks' blocks in an order that their sizes do not show.
#[test]
fn positions_that_are_not_certain_are_not_guessed() {
    for statistics in [true, false] {
        let dataset = Memory::default();
        let mut writer =
            Run::RICH.options().statistics(statistics).open_store(dataset.clone()).unwrap();
        Run::RICH.commit(&mut writer, 0).and_then(|()| writer.close()).unwrap();
        assert!(repaired(&without(&dataset, FileName::Index), Repair::new()).is_none());
    }
}

/// ADIOS2 appends after the uncommitted step, whole or torn, and leaves it in `md.0`.
#[test]
fn steps_appended_after_an_uncommitted_one_are_all_kept() {
    let record_of = |step: usize| 64 + 41 + 41 * step;
    let expected: Vec<_> = (0..54).filter(|&label| label != 3).collect();
    for torn_at in [0, 10, 36] {
        let dataset = changed(&Run::SIMPLE.dataset(54), FileName::Index, |index| {
            index.drain(record_of(3) + torn_at..record_of(4));
        });
        assert!(!check(&dataset).safe_to_append);
        assert_eq!(readable(&salvaged(&dataset).unwrap().0), expected, "{torn_at}");
        assert_eq!(readable(&repaired(&dataset, Repair::new()).unwrap()), expected, "{torn_at}");
    }
}

#[test]
fn so_are_those_appended_to_a_step_that_was_torn_in_the_metadata() {
    let (sound, record_of) = (Run::SIMPLE.dataset(6), |step: usize| 64 + 41 + 41 * step);
    let position_of = |step| record_of(step) + 9..record_of(step) + 17;
    let start = |step| {
        u64::from_ne_bytes(sound.files()[&FileName::Index][position_of(step)].try_into().unwrap())
    };
    for lost in [5, 48] {
        let end = start(4) as usize;
        let torn = changed(&sound, FileName::Metadata, |steps| drop(steps.drain(end - lost..end)));
        let dataset = changed(&torn, FileName::Index, |index| {
            for step in [4, 5] {
                let moved = start(step) - lost as u64;
                index[position_of(step)].copy_from_slice(&moved.to_ne_bytes());
            }
            index.drain(record_of(3)..record_of(4));
        });
        assert_eq!(readable(&salvaged(&dataset).unwrap().0), [0, 1, 2, 4, 5], "{lost}");
        assert_eq!(readable(&repaired(&dataset, Repair::new()).unwrap()), [0, 1, 2, 4, 5]);
    }
}

#[test]
fn a_step_before_whole_ones_is_given_up_only_when_asked() {
    let dataset = changed(&Run::RICH.dataset(4), FileName::Data(1), |data| data[32..40].fill(0));
    assert!(repaired(&dataset, Repair::new().data(true)).is_none());
    let mended = repaired(&dataset, Repair::new().data(true).drop_lost(true)).unwrap();
    assert_eq!(Reader::from_store(mended).unwrap().variables().unwrap()["v"].steps, [0, 2, 3]);
}

#[test]
fn lost_layouts_come_from_a_sibling() {
    let (sound, sibling) = (Run::RICH.dataset(3), on_disk(&Run::RICH.dataset(1)));
    let zeroed = changed(&sound, FileName::Layouts, |layouts| layouts[..200].fill(0));
    for dataset in
        [without(&sound, FileName::Layouts), shortened(&sound, FileName::Layouts, 900), zeroed]
    {
        assert!(repaired(&dataset, Repair::new()).is_none());
        assert_eq!(
            readable(&repaired(&dataset, Repair::new().layouts_from(sibling.path())).unwrap()),
            [0, 1, 2]
        );
    }
}

#[test]
fn a_writer_of_this_crate_keeps_a_repair_out() {
    let folder = on_disk(&unclosed(2));
    let writer = Run::SIMPLE.options().mode(Mode::Append).open(&folder).unwrap();
    for dry_run in [true, false] {
        assert_eq!(
            Repair::new().dry_run(dry_run).run(&folder).unwrap_err().kind(),
            ErrorKind::Conflict
        );
    }
    drop(writer);
}

#[test]
fn undo_restores_every_byte_unless_the_dataset_has_moved_on() {
    let dataset = shortened(&unclosed(3), FileName::Index, 41);
    let folder = on_disk(&dataset);
    let is_as_before = || {
        let names = bp5::store::Directory::open(&folder).unwrap().names().unwrap();
        let is_same = |(file, bytes): (FileName, _)| {
            fs::read(folder.path().join(file.to_string())).ok() == Some(bytes)
        };
        names.len() == 4 && dataset.files().into_iter().all(is_same)
    };
    assert_eq!(Repair::new().dry_run(true).run(&folder).unwrap().changes.len(), 2);
    assert!(is_as_before());
    assert!(Repair::new().run(&folder).unwrap().backup.unwrap().exists() && !is_as_before());
    undo(&folder).unwrap();
    assert!(is_as_before());
    assert_eq!(undo(&folder).unwrap_err().kind(), ErrorKind::NotFound);

    Repair::new().run(&folder).unwrap();
    let mut writer = Run::SIMPLE.options().mode(Mode::Append).open(&folder).unwrap();
    Run::SIMPLE.commit(&mut writer, 7).and_then(|()| writer.close()).unwrap();
    assert_eq!(undo(&folder).unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(Reader::open(&folder).unwrap().step_count(), 3);
}

#[test]
fn steps_beyond_a_hole_in_the_metadata_are_no_tail() {
    // Each step has 200 bytes of md.0. The last hole spares the table of its step.
    for hole in [500..900, 400..600, 624..700] {
        for sound in [Run::SIMPLE.dataset(8), unclosed(8)] {
            let dataset = shortened(&sound, FileName::Index, 6 * 41);
            let dataset = changed(&dataset, FileName::Metadata, |it| it[hole.clone()].fill(0));
            let report = check(&dataset);
            assert!(!report.repairable && !report.safe_to_append, "{hole:?}");
            assert!(repaired(&dataset, Repair::new()).is_none(), "{hole:?}");
            assert!(repaired(&dataset, Repair::new().drop_lost(true)).is_some(), "{hole:?}");
            Run::SIMPLE.options().mode(Mode::Append).open_store(dataset).unwrap_err();
        }
    }
}

#[test]
fn nothing_goes_by_the_files_of_an_interrupted_repair() {
    let dataset = changed(&Run::SIMPLE.dataset(5), FileName::Metadata, |it| it[400..500].fill(0));
    let (folder, elsewhere) = (on_disk(&dataset), tempfile::tempdir().unwrap());
    let journal = Repair::new().drop_lost(true).run(&folder).unwrap().backup.unwrap();
    // As a kill leaves it just before the new index is in place.
    fs::rename(journal, folder.path().join("repair.pending")).unwrap();
    let interim = &shortened(&unclosed(5), FileName::Index, 3 * 41).files()[&FileName::Index];
    fs::write(folder.path().join("md.idx"), interim).unwrap();

    let report = bp5::check::Check::new().run(&folder).unwrap();
    assert!(report.repair_interrupted && report.repairable);
    assert!(!report.is_sound() && !report.safe_to_append);
    let refusals = [
        bp5::salvage::Salvage::new().run(&folder, elsewhere.path().join("copy")).unwrap_err(),
        Run::SIMPLE.options().mode(Mode::AppendAfter(1)).open(&folder).unwrap_err(),
    ];
    assert!(refusals.iter().all(|refusal| refusal.message().contains("repair.pending")));
    for dry_run in [true, false] {
        let report = Repair::new().dry_run(dry_run).run(&folder).unwrap();
        assert!(report.was_interrupted && report.obstacle.is_none());
    }
    assert_eq!(Reader::open(&folder).unwrap().variables().unwrap()["v"].steps, [0, 1, 3, 4]);
}
