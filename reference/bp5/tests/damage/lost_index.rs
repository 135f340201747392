//! Where the steps of a dataset lie that has lost its index, and more.

use bp5::check::Check;
use bp5::repair::Repair;
use bp5::salvage::Salvage;
use bp5::store::Memory;
use bp5::{FileName, Placement, Reader, Selection, WriterOptions};

use crate::run::{Run, readable, repaired, salvaged};
use crate::{changed, check, golden, shortened};

const DATA: FileName = FileName::Data(0);

fn unindexed(dataset: &Memory) -> Memory {
    dataset.files().into_iter().filter(|&(file, _)| file != FileName::Index).collect()
}

/// The bytes of every variable of every step that a salvage saves.
fn saved(dataset: &Memory) -> Vec<Vec<Vec<u8>>> {
    let copy = Memory::default();
    Salvage::new().keep_numbers(false).run_store(dataset.clone(), copy.clone()).unwrap();
    let reader = Reader::from_store(copy).unwrap();
    let bytes = |(_, variable): (&str, bp5::Result<bp5::Variable>)| {
        Vec::from_iter(variable.unwrap().read_bytes(&Selection::all()).unwrap())
    };
    reader.steps().map(|step| step.unwrap().variables().unwrap().map(bytes).collect()).collect()
}

#[test]
fn damaged_data_costs_only_its_own_steps() {
    // The larger blocks are at first read only at their ends.
    for cells in [4, 2100] {
        let sound = unindexed(&Run { cells, ..Run::SIMPLE }.dataset(5));
        for (lost, kept) in [(0..1, &[1, 2, 3, 4][..]), (1..3, &[0, 3, 4])] {
            let bytes = 8 * cells * lost.start..8 * cells * lost.end;
            let dataset = changed(&sound, DATA, |data| data[bytes].fill(0));
            assert_eq!(readable(&salvaged(&dataset).unwrap().0), kept, "{cells}");
            assert!(!check(&dataset).repairable);
        }
    }
}

/// A killed run left the first 16 bytes, so each step would match at the place of the one before.
#[test]
fn steps_that_look_alike_are_no_foothold() {
    let dataset = Memory::default();
    let mut writer = WriterOptions::new().open_store(dataset.clone()).unwrap();
    for _ in 0..4 {
        writer.put_array("v", &Placement::whole(), &[1.0, 2.0]).unwrap();
        writer.end_step().unwrap();
    }
    writer.close().unwrap();
    let dataset = changed(&unindexed(&dataset), DATA, |data| drop(data.splice(..0, [0x55; 16])));
    assert_eq!(check(&dataset).recoverable_steps, []);
}

#[test]
fn without_statistics_a_cut_in_the_last_step_costs_only_that() {
    let sound = golden("openpmd-api-0.17.1/x86_64-linux/group-based");
    let all = saved(&sound);
    assert!(saved(&shortened(&unindexed(&sound), DATA, 8)) == all[..all.len() - 1]);
}

#[test]
fn the_flushes_of_warpx_are_found_by_the_statistics() {
    for name in ["file-based", "variable-based"] {
        let sound = golden(&format!("warpx-26.10/x86_64-linux/{name}"));
        assert!(saved(&unindexed(&sound)) == saved(&sound), "{name}");
    }
}

/// The fields of step 0 are all zeros, so it does not show just where among them the others flush.
#[test]
fn a_flush_is_not_taken_over_from_a_step_that_cannot_show_it() {
    let sound = unindexed(&golden("warpx-26.10/x86_64-linux/variable-based"));
    let dataset = changed(&sound, DATA, |data| data[57344..61440].fill(0));
    let mended = repaired(&dataset, Repair::new().drop_lost(true)).unwrap();
    assert!(Check::new().data(true).run_store(mended).unwrap().is_sound());
    let all = saved(&sound);
    assert!(saved(&dataset) == [all[0].clone(), all[2].clone()]);
}
