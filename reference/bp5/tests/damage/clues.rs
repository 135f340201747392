//! Damage that still decodes, and oddities that are no damage.

use bp5::check::{Check, Report};
use bp5::salvage::{Salvage, What};
use bp5::store::Memory;
use bp5::{FileName, Placement, Rule, WriterOptions};

use crate::{changed, findings};

const DATA: FileName = FileName::Data(0);

fn one_step(options: WriterOptions, blocks: &[&[f64]]) -> Memory {
    let dataset = Memory::default();
    let mut writer = options.open_store(dataset.clone()).unwrap();
    let (shape, mut start) = ([blocks.concat().len() as u64], 0);
    for block in blocks {
        writer.put_array("v", &Placement::global(&shape, &[start]), &block.to_vec()).unwrap();
        start += block.len() as u64;
    }
    writer.close().unwrap();
    dataset
}

fn with_data(dataset: Memory) -> Report {
    Check::new().data(true).run_store(dataset).unwrap()
}

fn bytes_of(numbers: &[f64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

#[test]
fn any_zeroed_page_of_a_step_with_2000_blocks_is_found() {
    let cells: Vec<_> = (1..=2000).map(f64::from).collect();
    for statistics in [true, false] {
        let sound =
            one_step(WriterOptions::new().statistics(statistics), &Vec::from_iter(cells.chunks(1)));
        assert_eq!(findings(&with_data(sound.clone())), "");
        for page in 0..sound.files()[&FileName::Metadata].len() / 4096 {
            let dataset =
                changed(&sound, FileName::Metadata, |bytes| bytes[4096 * page..][..4096].fill(0));
            assert!(!crate::check(&dataset).is_sound(), "page {page}");
        }
    }
}

#[test]
fn a_nan_excuses_only_the_statistics_that_it_explains() {
    let sound = one_step(WriterOptions::new(), &[&[9.0, 1.0, 3.0, f64::NAN, 4.0, 2.0]]);
    let storing = |range: [f64; 2]| {
        changed(&sound, FileName::Metadata, |bytes| {
            let at = bytes.windows(16).position(|pair| pair == bytes_of(&[1.0, 9.0])).unwrap();
            bytes[at..at + 16].copy_from_slice(&bytes_of(&range));
        })
    };
    // ADIOS2 forgets the 9 at the NaN.
    for (range, is_sound) in
        [([1.0, 9.0], true), ([1.0, 4.0], true), ([1.0, 3.0], false), ([f64::NAN, 4.0], false)]
    {
        assert_eq!(with_data(storing(range)).is_sound(), is_sound, "{range:?}");
    }
    for dataset in [storing([1.0, 4.0]), sound.clone()] {
        assert!(!with_data(changed(&dataset, DATA, |data| data[..16].fill(0))).is_sound());
    }
    let without_nan = one_step(WriterOptions::new(), &[&[1.0, 2.0, 3.0, 4.0]]);
    let garbage = changed(&without_nan, DATA, |data| {
        data[8..24].copy_from_slice(&bytes_of(&[f64::NAN, 1e200]))
    });
    assert_eq!(with_data(garbage).findings[0].problem.rule(), Some(Rule::Statistics));
}

#[test]
fn blocks_are_counted_as_verified_only_if_something_could_have_been_wrong() {
    for (statistics, verified) in [(true, 2), (false, 0)] {
        let report = with_data(one_step(
            WriterOptions::new().statistics(statistics),
            &[&[1.0], &[], &[2.0]],
        ));
        assert_eq!(
            (report.blocks, report.verified_blocks, findings(&report)),
            (2, verified, String::new())
        );
    }
}

#[test]
fn neighbours_are_read_together_and_large_blocks_in_pieces() {
    let (large, small) = (vec![0.5; 100_000], [[1.0, 2.0]; 500]);
    let blocks: Vec<_> = small.iter().map(|block| &block[..]).chain([&large[..]]).collect();
    let sound = one_step(WriterOptions::new(), &blocks);
    let reads = |data| {
        let store = crate::faulty::Faulty::watching(sound.clone());
        assert!(Check::new().data(data).run_store(store.clone()).unwrap().is_sound());
        store.reads()
    };
    assert_eq!(reads(true) - reads(false), 5);
    for (at, block) in [(16 * 321, "block 321:"), (790_000, "block 500:")] {
        assert!(
            findings(&with_data(changed(&sound, DATA, |data| data[at..at + 8].fill(0))))
                .contains(block)
        );
    }
}

#[test]
fn zeroed_statistics_are_blamed_on_the_metadata_and_cost_no_block() {
    let cells: Vec<_> = (1..=200).map(f64::from).collect();
    let sound = one_step(WriterOptions::new(), &Vec::from_iter(cells.chunks(1)));
    // Counts, starts and locations take 4,800 bytes.
    let dataset = changed(&sound, FileName::Metadata, |bytes| bytes[6144..6656].fill(0));
    for report in [crate::check(&dataset), with_data(dataset.clone())] {
        assert_eq!(report.findings[0].problem.file(), Some(FileName::Metadata));
    }
    let to_the_end = changed(&sound, FileName::Metadata, |bytes| {
        bytes.truncate(6144);
        bytes.resize(12288, 0);
    });
    for dataset in [dataset, to_the_end] {
        let copy = Memory::default();
        let report = Salvage::new().partial(true).run_store(dataset, copy.clone()).unwrap();
        assert!(matches!(&report.missing[..], [only] if matches!(only.what, What::Statistics(..))));
        assert_eq!(copy.files()[&DATA], sound.files()[&DATA]);
        assert_eq!(with_data(copy).verified_blocks, 200);
    }
}

#[test]
fn blocks_that_hold_only_zeros_are_sound_and_changes_to_them_are_in_the_data() {
    let sound = one_step(WriterOptions::new(), &[&[0.0][..]; 200]);
    assert_eq!(findings(&crate::check(&sound)), "");
    let report = with_data(changed(&sound, DATA, |data| data[512..1024].fill(0x55)));
    assert!(!report.is_sound() && report.findings.iter().all(|it| it.problem.file() == Some(DATA)));
}

#[cfg(feature = "bzip2")]
#[test]
fn garbage_that_opens_with_the_number_of_an_operator_is_damage() {
    let sound = Memory::default();
    let mut writer = WriterOptions::new().open_store(sound.clone()).unwrap();
    let compressed = Placement::whole().operator(bp5::Operator::Bzip2);
    writer.put_array("v", &compressed, &vec![1.0; 100]).unwrap();
    writer.close().unwrap();
    let with_header = |header: [u8; 4]| {
        with_data(changed(&sound, DATA, |data| data[..4].copy_from_slice(&header)))
    };
    const SZ: u8 = 6;
    assert!(with_header([SZ, 2, 0, 0]).is_sound());
    assert!(!with_header([SZ, 0x9c, 0x31, 0xe7]).is_sound());
}

#[test]
fn a_layout_in_which_zeros_begin_is_neither_trusted_nor_copied() {
    let sound = Memory::default();
    let mut writer = WriterOptions::new().open_store(sound.clone()).unwrap();
    let mut ends = Vec::new();
    for name in ["first", "second", "third"] {
        writer.put_array(name, &Placement::whole(), &vec![1.0]).unwrap();
        writer.end_step().unwrap();
        ends.push(sound.files()[&FileName::Layouts].len());
    }
    writer.close().unwrap();
    let second = sound.files()[&FileName::Layouts][..ends[1]].to_vec();
    let last_filled = second.iter().rposition(|&byte| byte != 0).unwrap();
    for into in 0..40 {
        let zero = |bytes: &mut Vec<u8>| bytes[last_filled - into..].fill(0);
        let dataset = changed(&sound, FileName::Layouts, zero);
        assert_eq!(crate::whole_steps(&crate::check(&dataset)), [0], "{into}");
        let copy = Memory::default();
        Salvage::new().run_store(dataset, copy.clone()).unwrap();
        assert_eq!(findings(&crate::check(&copy)), "", "{into}");
    }
}

#[test]
fn wide_padding_beside_many_absent_variables_is_no_damage() {
    let sound = Memory::default();
    let mut writer = WriterOptions::new().open_store(sound.clone()).unwrap();
    let mut last_step = 0;
    for number in 0..20 {
        last_step = sound.files().get(&FileName::Metadata).map_or(0, Vec::len);
        writer.put_array(&format!("v{number}"), &Placement::whole(), &vec![1.0]).unwrap();
        writer.end_step().unwrap();
    }
    writer.close().unwrap();
    // After the step's table, the record's header and the bit field.
    let data_size = last_step + 24 + 24 + 16;
    let claiming = |size: u64| {
        let claim =
            |bytes: &mut Vec<u8>| bytes[data_size..][..8].copy_from_slice(&size.to_ne_bytes());
        crate::check(&changed(&sound, FileName::Metadata, claim))
    };
    assert!(claiming(32).is_sound());
    assert!(!claiming(48).is_sound());
}
