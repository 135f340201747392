//! What salvage keeps, what it says was lost, and what it refuses.

use std::fs;

use bp5::format::index::Record;
use bp5::salvage::Salvage;
use bp5::store::{Memory, Store};
use bp5::{ErrorKind, FileName, Mode, Reader, Selection};

use crate::faulty::{Fault, Faulty};
use crate::run::{Run, readable, salvaged};
use crate::{changed, check, findings, golden, shortened, swept};

/// Everything that a reader can learn of one step, the stored bytes of each block included.
fn contents(dataset: &Memory, step: usize) -> String {
    let reader = Reader::from_store(dataset.clone()).unwrap();
    let (orders, attributes) =
        ((reader.byte_order(), reader.array_order()), reader.attributes_at(step));
    let mut text = format!("{orders:?} {:?}", attributes.unwrap());
    for (_, variable) in reader.step(step).unwrap().variables().unwrap() {
        let variable = variable.unwrap();
        text += &format!("{variable:?} {:?}", variable.fields());
        for block in variable.blocks() {
            let bytes = variable.read_bytes(&Selection::block(block.number())).map(Vec::from_iter);
            let stored = (block.operator().ok(), block.min_max(), block.value(), bytes.ok());
            text += &format!("{block:?} {stored:?}");
        }
    }
    text
}

/// Where each record of the index starts, and whether it is a step.
fn index_records(dataset: &Memory) -> Vec<(usize, bool)> {
    let index = &dataset.files()[&FileName::Index];
    let order = Reader::from_store(dataset.clone()).unwrap().byte_order();
    let mut rest = bp5::format::bytes::Cursor::new(
        &index[64..],
        FileName::Index,
        64,
        order,
        bp5::Rule::StepRecord,
    );
    let (mut records, mut ranks) = (Vec::new(), None);
    while !rest.is_empty() {
        let (start, record) = (rest.offset() as usize, Record::decode(&mut rest, ranks).unwrap());
        records.push((start, matches!(record, Record::Step(_))));
        if let Record::WriterMap(map) = record {
            ranks = Some(map.ranks());
        }
    }
    records
}

fn without_record_of(dataset: &Memory, step: usize) -> Memory {
    let (start, _) =
        index_records(dataset).into_iter().filter(|record| record.1).nth(step).unwrap();
    changed(dataset, FileName::Index, |index| index[start] = b'?')
}

/// The step's attributes still read.
fn without_variables_of(dataset: &Memory, step: usize) -> Memory {
    let (start, _) =
        index_records(dataset).into_iter().filter(|record| record.1).nth(step).unwrap();
    let reader = Reader::from_store(dataset.clone()).unwrap();
    let position =
        reader.byte_order().unsigned(&dataset.files()[&FileName::Index][start + 9..][..8]);
    let first_layout_id = position as usize + 8 + 16 * reader.step(step).unwrap().ranks();
    changed(dataset, FileName::Metadata, |steps| steps[first_layout_id + 5] ^= 1)
}

fn lost_steps(report: &bp5::salvage::Report) -> Vec<usize> {
    report.lost.iter().map(|&(step, _)| step).collect()
}

#[test]
fn a_sound_dataset_of_any_origin_is_copied_as_stored() {
    let names = ["three-ranks", "rare-types", "column-major", "zfp-4d"]
        .map(|case| format!("adios2-2.12.1/x86_64-linux/{case}"));
    let older = [
        "adios2-2.8.3/x86_64-linux/operators",
        "adios2-2.10.1/x86_64-linux/zfp-4d",
        "adios2-2.10.2/s390x-linux/long-double",
    ];
    for name in names.iter().map(String::as_str).chain(older) {
        let source = golden(name);
        let (copy, report) = salvaged(&source).unwrap();
        assert!(report.lost.is_empty() && report.uncounted.is_none(), "{name}");
        assert_eq!(report.kept_steps(), check(&source).steps, "{name}");
        for step in 0..report.kept_steps() {
            assert!(contents(&copy, step) == contents(&source, step), "{name}, step {step}");
        }
        assert_eq!(copy.files()[&FileName::Index][..64], source.files()[&FileName::Index][..64]);
    }
}

#[test]
fn steps_after_a_damaged_one_are_kept_and_the_gap_is_closed() {
    let sound = Run::RICH.dataset(5);
    let source = changed(&sound, FileName::Data(1), |data| data[32..40].fill(0));
    let (copy, report) = salvaged(&source).unwrap();
    assert_eq!((readable(&copy), lost_steps(&report)), (vec![0, 2, 3, 4], vec![1]));
    assert_eq!(findings(&check(&copy)), "");
    assert_eq!(report.kept, [0..1, 2..5]);
}

#[test]
fn the_overlapping_segments_of_ranks_that_share_a_file_are_copied_once() {
    let source = Run { ranks: 8, data_files: 1, ..Run::RICH }.dataset(2);
    let data = |dataset: &Memory| dataset.files().remove(&FileName::Data(0));
    assert_eq!(data(&salvaged(&source).unwrap().0), data(&source));
}

#[test]
fn attributes_of_a_lost_step_move_to_the_next() {
    let (copy, report) = salvaged(&without_variables_of(&Run::RICH.dataset(4), 1)).unwrap();
    assert_eq!(report.moved_attributes, ["step 1"]);
    let (sound, copy) =
        (Reader::from_store(Run::RICH.dataset(4)).unwrap(), Reader::from_store(copy).unwrap());
    for (new, old) in [(0, 0), (1, 2), (2, 3)] {
        assert_eq!(copy.attributes_at(new).unwrap(), sound.attributes_at(old).unwrap());
    }
}

#[test]
fn attributes_that_cannot_be_read_are_owned_up_to() {
    let sound = Run::RICH.dataset(2);
    let (_, report) =
        salvaged(&changed(&sound, FileName::Metadata, |steps| steps[8] ^= 8)).unwrap();
    assert_eq!((lost_steps(&report), report.may_lack_attributes), (vec![0], true));
    assert!(!salvaged(&without_variables_of(&sound, 0)).unwrap().1.may_lack_attributes);
}

#[test]
fn attributes_move_within_a_big_endian_dataset() {
    let sound = golden("adios2-2.10.2/s390x-linux/ten-steps");
    let (copy, report) = salvaged(&without_variables_of(&sound, 0)).unwrap();
    assert_eq!((report.kept_steps(), report.moved_attributes.len()), (9, 5));
    assert!(contents(&copy, 0) == contents(&sound, 1));
    // ADIOS2 takes the values for big-endian whatever their layout says, so no other may be added.
    assert!(copy.files()[&FileName::Layouts].len() <= sound.files()[&FileName::Layouts].len());
}

#[test]
fn a_lost_last_step_adds_its_new_attributes_but_changes_none() {
    let (copy, report) =
        salvaged(&shortened(&Run::RICH.dataset(3), FileName::Data(0), 10)).unwrap();
    assert_eq!((lost_steps(&report), report.uncounted.is_none()), (vec![2], true));
    assert_eq!(
        (report.moved_attributes, report.stale_attributes),
        (vec!["step 2".into()], vec!["latest".into()])
    );
    let attributes = Reader::from_store(copy).unwrap().attributes().unwrap();
    assert_eq!((&attributes["latest"], attributes.len()), (&1u32.into(), 4));
}

#[test]
fn steps_cut_from_the_metadata_are_listed() {
    let sound = Run::SIMPLE.dataset(10);
    let half = sound.files()[&FileName::Metadata].len() / 2;
    let (_, report) = salvaged(&shortened(&sound, FileName::Metadata, half + 1)).unwrap();
    assert_eq!((lost_steps(&report), report.uncounted.is_none()), ((4..10).collect(), true));
}

#[test]
fn a_damaged_index_record_costs_at_most_its_own_step() {
    for run in [Run::SIMPLE, Run::RICH] {
        let sound = run.dataset(4);
        for (step, &(start, _)) in index_records(&sound)[1..].iter().enumerate() {
            let others: Vec<_> = (0..4).filter(|&other| other != step as u32).collect();
            // Its kind, its length, its position and length in md.0, and its flush count.
            for at in swept(start..start + 33) {
                let source = changed(&sound, FileName::Index, |index| index[at] ^= 0x18);
                let (copy, report) = salvaged(&source).unwrap();
                // No other step shows where this one flushes.
                let may_be_lost = run.flushes && lost_steps(&report) == [step];
                let expected = if may_be_lost { others.clone() } else { vec![0, 1, 2, 3] };
                assert_eq!(readable(&copy), expected, "byte {at} of {run:?}");
            }
        }
    }
}

/// With the wrong map, the appended steps would be looked for in the wrong files.
#[test]
fn a_lost_writer_map_is_found_by_the_statistics() {
    let source = Run::RICH.dataset(2);
    let other_files = Run { data_files: 3, ..Run::RICH };
    let mut writer = other_files.options().mode(Mode::Append).open_store(source.clone()).unwrap();
    (2..4).for_each(|label| other_files.commit(&mut writer, label).unwrap());
    writer.close().unwrap();

    let (second_map, _) = index_records(&source)[3];
    let without_map = changed(&source, FileName::Index, |index| index[second_map] = 0);
    for damaged in [without_record_of(&source, 1), without_record_of(&source, 2), without_map] {
        assert_eq!(readable(&salvaged(&damaged).unwrap().0), [0, 1, 2, 3]);
    }
}

fn salvaged_by(salvage: Salvage<'_>, source: &Memory) -> (Reader, bp5::salvage::Report) {
    let copy = Memory::default();
    let report = salvage.run_store(source.clone(), copy.clone()).unwrap();
    assert_eq!(findings(&bp5::check::Check::new().data(true).run_store(copy.clone()).unwrap()), "");
    (Reader::from_store(copy).unwrap(), report)
}

#[test]
fn steps_can_keep_their_numbers_and_be_chosen() {
    let source = without_variables_of(&Run::RICH.dataset(5), 2);
    let (copy, report) = salvaged_by(Salvage::new().keep_numbers(true).steps(1..4), &source);
    assert_eq!((&report.kept, &report.empty), (&vec![1..2, 3..4], &vec![0..1, 2..3]));
    assert_eq!(copy.variables().unwrap()["v"].steps, [1, 3]);
    assert!((0..4).all(|step| copy.attributes_at(step).unwrap()["latest"] == (step as u32).into()));

    let (copy, _) = salvaged_by(Salvage::new().steps(3..4), &source);
    assert_eq!((copy.step_count(), copy.attributes().unwrap().len()), (1, 5));
}

#[test]
fn a_partial_step_keeps_each_block_that_still_means_what_it_did() {
    let sound = Run { data_files: 3, ..Run::RICH }.dataset(1);
    let cells = |copy: &Reader, name| {
        Vec::from_iter(
            copy.step(0).unwrap().variable(name).unwrap().read::<f64>(&Selection::all()).unwrap(),
        )
    };
    let (copy, report) =
        salvaged_by(Salvage::new().partial(true), &shortened(&sound, FileName::Data(1), 24));
    assert_eq!(cells(&copy, "v"), [0.1, 1.1, 0.0, 0.0, 4.1, 5.1]);
    // The rows after a lost block of a joined array would move up.
    assert_eq!(cells(&copy, "w"), [-0.1, -1.1]);
    let missing: Vec<_> =
        report.missing.iter().map(|missing| format!("{:?}", missing.what)).collect();
    assert_eq!(missing, [r#"Blocks("v", [1..2])"#, r#"Blocks("w", [1..3])"#]);

    let (copy, report) =
        salvaged_by(Salvage::new().partial(true), &without_variables_of(&sound, 0));
    assert_eq!(cells(&copy, "v"), [0.0, 0.0, 2.1, 3.1, 4.1, 5.1]);
    assert_eq!(report.vanished, ["label", "w"]);
}

/// With a shorter record, ADIOS2 would look for the rank's arrays beyond its end.
#[test]
fn a_rank_that_is_lost_keeps_the_layout_that_it_had() {
    let sound = Run { ranks: 2, ..Run::SIMPLE }.dataset(2);
    let copy = Memory::default();
    Salvage::new().partial(true).run_store(without_variables_of(&sound, 1), copy.clone()).unwrap();
    let metadata = |of: &Memory| (of.files()[&FileName::Metadata].len(), check(of).is_sound());
    assert_eq!(metadata(&copy), metadata(&sound));
    assert_eq!(Reader::from_store(copy).unwrap().variables().unwrap()["label"].steps, [0]);
}

#[test]
fn a_flattened_dataset_stays_so_only_if_nothing_is_lost() {
    let sound = changed(&Run::SIMPLE.dataset(3), FileName::Index, |index| index[41] = 1);
    for (source, stays) in [(shortened(&sound, FileName::Data(0), 1), false), (sound, true)] {
        let (copy, report) = salvaged(&source).unwrap();
        assert_eq!(
            (Reader::from_store(copy).unwrap().is_flattened(), !report.unflattened),
            (stays, stays)
        );
    }
}

#[test]
fn a_failed_salvage_leaves_nothing_that_opens() {
    let (source, sound) = (Faulty::watching(Run::RICH.dataset(2)), Faulty::default());
    Salvage::new().run_store(source.clone(), sound.clone()).unwrap();
    // The last change is the sync after the header, by when the copy is complete.
    for fault in (0..sound.changes().len() - 1).flat_map(Fault::all_at) {
        let copy = Faulty::failing(fault);
        Salvage::new().run_store(source.clone(), copy.clone()).unwrap_err();
        assert!(fault.is_fatal || copy.names().unwrap().is_empty(), "{fault:?}");
        // A header that lacks only some of its closing zeros is whole, and so is the rest by then.
        assert!([vec![], vec![0, 1]].contains(&readable(&copy.memory)), "{fault:?}");
    }
    assert_eq!(source.changes(), []);
}

#[test]
fn a_destination_is_never_overwritten_nor_put_inside_the_source() {
    let folder = tempfile::tempdir().unwrap();
    let source = bp5_golden::named("adios2-2.12.1/x86_64-linux/three-ranks")
        .unwrap()
        .unpack(&folder)
        .unwrap();
    let files = fs::read_dir(&source).unwrap().count();
    fs::write(folder.path().join("file"), "precious").unwrap();
    fs::create_dir(folder.path().join("folder")).unwrap();
    let roundabout = folder.path().join("folder/..").join(source.strip_prefix(&folder).unwrap());
    for taken in [
        folder.path().join("file"),
        folder.path().join("folder"),
        source.clone(),
        roundabout.join("copy"),
    ] {
        let refusal = Salvage::new().run(&source, &taken).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::InvalidInput, "{refusal}");
    }
    assert_eq!(fs::read(folder.path().join("file")).unwrap(), b"precious");
    assert_eq!(fs::read_dir(&source).unwrap().count(), files);

    let (source, occupied) = (Run::SIMPLE.dataset(1), Run::SIMPLE.dataset(2));
    Salvage::new().run_store(source, occupied.clone()).unwrap_err();
    assert_eq!(readable(&occupied), [0, 1]);
}

fn without_page(dataset: &Memory, page: usize) -> Memory {
    changed(dataset, FileName::Metadata, |steps| steps[4096 * page..][..4096].fill(0))
}

#[test]
fn a_step_that_is_kept_without_its_attributes_says_so() {
    let source = without_page(&golden("warpx-26.10/x86_64-linux/file-based"), 3);
    let (_, report) = salvaged_by(Salvage::new().partial(true), &source);
    let missing: Vec<_> = report.missing.into_iter().map(|it| (it.step, it.what)).collect();
    assert_eq!(missing, [(0, bp5::salvage::What::Attributes)]);
}

#[test]
fn a_lost_step_of_an_openpmd_series_spoils_no_other_iteration() {
    let sound = golden("warpx-26.10/x86_64-linux/variable-based");
    let each = |copy: &Reader, name: &str| -> Vec<u64> {
        let of_step = |step| copy.attributes_at(step).unwrap()[name].values()[0].get().unwrap();
        (0..copy.step_count()).map(of_step).collect()
    };
    let (copy, report) = salvaged_by(Salvage::new(), &without_page(&sound, 6));
    assert_eq!(each(&copy, "/data/snapshot"), [0, 1, 6]);
    assert_eq!(report.stand_in_iterations, [(1, 1)]);

    let (copy, _) = salvaged_by(Salvage::new().keep_numbers(false), &without_page(&sound, 6));
    assert_eq!(each(&copy, "/data/snapshot"), [0, 6]);
    assert_eq!(each(&copy, "__openPMD_groups/data/fields"), [0, 1]);

    // The first page holds the table of step 0, and the fourth a part of its attributes.
    for (page, opens) in [(0, true), (3, false)] {
        let (copy, report) = salvaged_by(Salvage::new(), &without_page(&sound, page));
        assert_eq!(copy.attributes().unwrap().contains_key("/openPMD"), opens);
        assert_eq!(report.is_no_longer_openpmd, !opens);
    }
}
