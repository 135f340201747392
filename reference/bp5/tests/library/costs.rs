//! How often the library calls on its store, and what it says when one of those calls fails.

use bp5::{ErrorKind, FileName, Placement};

use crate::spy::{Call, Spy};
use crate::*;

const DATA: FileName = FileName::Data(0);

/// In step `s`, the array `v<n>` is `[s, n]`, and the attribute `a` is `s`.
fn write_series(writer: &mut Writer, steps: u32, arrays: u32) -> Result<()> {
    (0..steps).try_for_each(|step| {
        for array in 0..arrays {
            writer.put_array(&format!("v{array}"), &Placement::whole(), &[step, array])?;
        }
        writer.put_attribute("a", step)?;
        writer.end_step()
    })
}

fn spied(write: impl FnOnce(&mut Writer) -> Result<()>) -> (Spy, Reader) {
    let spy = Spy::on(&written(WriterOptions::new(), write), None);
    (spy.clone(), Reader::from_store(spy).unwrap())
}

#[test]
fn steps_to_which_a_program_comes_back_are_not_read_again() {
    let (spy, reader) = spied(|writer| write_series(writer, 30, 100));
    let read_series = |array: u32| {
        let series = reader.read_steps::<u32>(&format!("v{array}"), 0..30, &Selection::all());
        assert!(series.unwrap().into_iter().eq((0..30).flat_map(|step| [step, array])));
        spy.count(Call::Read(FileName::Metadata))
    };
    let [_, second, third] = [5, 99, 0].map(read_series);
    assert_eq!(second, third);
}

#[test]
fn small_steps_and_their_arrays_are_read_many_at_a_time() {
    let (spy, reader) = spied(|writer| write_series(writer, 500, 2));
    for step in 0..500 {
        assert_eq!(elements::<u32>(&reader, step, "v1"), [step as u32, 1]);
        assert_eq!(reader.attribute_at("a", step).unwrap(), Some((step as u32).into()));
    }
    assert_eq!(reader.attribute_at("b", 7).unwrap(), None);
    assert!(spy.calls().len() < 50, "{:?}", spy.calls());
}

#[test]
fn a_file_for_each_rank_is_not_read_for_each_tiny_block() {
    let memory = written(WriterOptions::new().ranks(100), |writer| {
        let mut puts = (0..100u32).flat_map(|rank| (0..10).map(move |array| (rank, array)));
        puts.try_for_each(|(rank, array)| {
            writer.rank(rank as usize)?.put_array(
                &format!("v{array}"),
                &Placement::joined(0),
                &[rank, array],
            )
        })
    });
    let spy = Spy::on(&memory, None);
    let reader = Reader::from_store(spy.clone()).unwrap();
    for array in 0..10 {
        let found = elements::<u32>(&reader, 0, &format!("v{array}"));
        assert!(found.into_iter().eq((0..100).flat_map(|rank| [rank, array])));
    }
    assert_eq!(spy.count(Call::Read(FileName::Data(50))), 1);
}

#[test]
fn each_of_many_blocks_reads_by_its_box_in_any_order() {
    let cell = |number: u64| [number / 20, number % 20];
    let shuffled = |factor| (0..400).map(move |number: u64| number * factor % 400);
    let reader = open(&written(WriterOptions::new().ranks(3), |writer| {
        shuffled(7).try_for_each(|number| {
            let start = cell(number);
            let placement = Placement::global(&[20, 20], &start);
            writer.rank(number as usize % 3)?.put_array("v", &placement, &ndarray::array![[number]])
        })
    }));
    for number in shuffled(13).filter(|number| number % 20 < 19) {
        let pair = Selection::all().region(&cell(number), &[1, 2]);
        let found = variable(&reader, 0, "v").read::<u64>(&pair).unwrap();
        assert!(found.into_iter().eq([number, number + 1]));
    }
}

#[cfg(feature = "bzip2")]
#[test]
fn compressed_blocks_that_are_read_in_parts_are_not_decoded_for_each() {
    // Too noisy to shrink to where reading ahead would hide a second read.
    let noise = |cell: u64| cell.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    let (spy, reader) = spied(|writer| {
        let compressed = Placement::joined(0).operator(bp5::Operator::Bzip2);
        let cells: Vec<_> = (0..4000).map(noise).collect();
        cells.chunks(2000).try_for_each(|block| writer.put_array("v", &compressed, &block))
    });
    for cell in (0..50).flat_map(|cell| [cell, 2000 + cell]) {
        let found = variable(&reader, 0, "v").read::<u64>(&Selection::all().region(&[cell], &[1]));
        assert_eq!(found.unwrap()[0], noise(cell));
    }
    assert!(spy.count(Call::Read(DATA)) <= 4);
}

#[test]
#[cfg_attr(target_endian = "big", ignore = "such a host converts a block piece by piece")]
fn a_large_block_takes_one_write_and_one_look_at_its_file() {
    let spy = Spy::default();
    let mut writer = WriterOptions::new().statistics(false).open_store(spy.clone()).unwrap();
    let (opened, block) = (spy.calls().len(), vec![1u8; 24 << 20]);
    for _ in 0..2 {
        writer.put_array("v", &Placement::local(), &block).unwrap();
    }
    assert_eq!(spy.calls()[opened..], [Call::Length(DATA), Call::Write(DATA)].repeat(2));
}

#[test]
fn a_failed_call_gives_a_reader_the_right_result_or_an_io_error() {
    let memory = written(WriterOptions::new(), |writer| write_series(writer, 3, 2));
    let read = |spy: Spy| {
        let mut reader = Reader::from_store(spy)?;
        reader.refresh()?;
        reader.damage().cloned().map_or(Ok(()), Err)?;
        let series = reader.read_steps::<u32>("v1", 0..3, &Selection::all())?;
        Ok::<_, bp5::Error>((series, reader.attributes()?))
    };
    let sound = Spy::on(&memory, None);
    let expected = read(sound.clone()).unwrap();
    for (number, call) in sound.calls().into_iter().enumerate() {
        match read(Spy::on(&memory, Some(number))) {
            Ok(found) => assert_eq!(found, expected),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Io, "{call:?}: {error}"),
        }
    }
}

#[test]
fn a_file_that_fails_to_close_is_a_failed_write() {
    let write = |spy: &Spy| {
        let mut writer = WriterOptions::new().ranks(2).open_store(spy.clone())?;
        write_series(&mut writer, 1, 1).and_then(|()| writer.close())
    };
    let sound = Spy::default();
    write(&sound).unwrap();
    for file in sound.memory.files().into_keys() {
        let closing = sound.calls().iter().rposition(|&call| call == Call::Close(file));
        let failing = Spy::on(&Memory::default(), closing);
        let error = write(&failing).unwrap_err();
        assert_eq!(error.to_string(), format!("cannot close {file}: the disk failed"));
        assert_eq!(
            Reader::from_store(failing.memory).unwrap().is_closed(),
            file == FileName::Index
        );
    }
}

#[test]
fn short_series_in_any_order_look_at_no_other_steps() {
    let (spy, reader) = spied(|writer| write_series(writer, 60, 200));
    let read_end = |array: u32| {
        reader.read_steps::<u32>(&format!("v{array}"), 58..60, &Selection::all()).unwrap();
        spy.count(Call::Read(FileName::Metadata))
    };
    let counts: Vec<_> = (0..200).rev().map(read_end).collect();
    assert_eq!(counts[3], counts[199]);
}
