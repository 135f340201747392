//! Readers and writers on one dataset at the same time.

use std::fs;
use std::time::Duration;

use bp5::{ErrorKind, FileName, Mode, Placement, WriterOptions};
use insta::assert_snapshot;

use crate::*;

const AT_ONCE: Duration = Duration::ZERO;
const PATIENTLY: Duration = Duration::from_secs(120);

fn commit(writer: &mut Writer, step: u32) -> Result<()> {
    writer.put_array("v", &Placement::whole(), &[step; 100])?;
    writer.put_value(&format!("new in {step}"), step)?;
    writer.end_step()
}

#[test]
fn a_follower_sees_a_step_only_when_it_is_committed() {
    let directory = tempfile::tempdir().unwrap();
    let mut writer = Writer::create(directory.path()).unwrap();
    assert_eq!(Reader::follow(directory.path(), AT_ONCE).unwrap_err().kind(), ErrorKind::TimedOut);
    commit(&mut writer, 0).unwrap();

    let mut reader = Reader::follow(directory.path(), AT_ONCE).unwrap();
    writer.put_array("early", &Placement::whole(), &[1]).unwrap();
    writer.flush().unwrap();
    assert_snapshot!(
        reader.wait_for_step(1, AT_ONCE).unwrap_err(),
        @"step 1 was not committed within 0ns; the writer is slow, or was killed [COM-2]"
    );
    commit(&mut writer, 1).unwrap();
    writer.close().unwrap();
    assert_eq!(reader.wait_for_step(1, AT_ONCE).unwrap().unwrap().variables().unwrap().count(), 3);
    assert!(reader.wait_for_step(2, AT_ONCE).unwrap().is_none());
}

#[test]
fn a_follower_keeps_up_with_a_writer_in_another_thread() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("live.bp");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut writer = Writer::create(&path).unwrap();
            (0..200).for_each(|step| commit(&mut writer, step).unwrap());
        });
        let mut reader = Reader::follow(&path, PATIENTLY).unwrap();
        let mut seen = 0;
        while reader.wait_for_step(seen, PATIENTLY).unwrap().is_some() {
            assert_eq!(elements::<u32>(&reader, seen, "v"), [seen as u32; 100]);
            seen += 1;
        }
        assert_eq!(seen, 200);
    });
}

#[test]
fn half_an_index_record_is_not_a_step_yet() {
    use bp5::store::Store;
    let memory = Memory::default();
    let mut writer = WriterOptions::new().open_store(memory.clone()).unwrap();
    (0..2).for_each(|step| commit(&mut writer, step).unwrap());
    let index = memory.files().remove(&FileName::Index).unwrap();

    let last_record = index.len() - 41;
    memory.set_length(FileName::Index, last_record as u64).unwrap();
    let mut reader = Reader::from_store(memory.clone()).unwrap();
    for (offset, &byte) in index.iter().enumerate().skip(last_record) {
        assert_eq!(reader.wait_for_step(1, AT_ONCE).unwrap_err().kind(), ErrorKind::TimedOut);
        memory.write_at(FileName::Index, offset as u64, &[byte]).unwrap();
    }
    assert!(reader.wait_for_step(1, AT_ONCE).unwrap().is_some());
}

#[test]
fn a_follower_notices_that_the_dataset_was_written_anew() {
    let memory = written(WriterOptions::new(), |writer| commit(writer, 0));
    let mut reader = open(&memory);
    write_to(&memory, WriterOptions::new(), |writer| (0..9).try_for_each(|_| writer.end_step()))
        .unwrap();
    assert_eq!(reader.refresh().unwrap_err().kind(), ErrorKind::Conflict);
}

#[test]
fn a_second_writer_is_refused_before_it_changes_anything() {
    let directory = tempfile::tempdir().unwrap();
    let mut first = Writer::create(directory.path()).unwrap();
    commit(&mut first, 0).unwrap();
    for mode in [Mode::Create, Mode::Append, Mode::AppendAfter(0)] {
        let error = WriterOptions::new().mode(mode).ranks(2).open(directory.path()).unwrap_err();
        assert_eq!(
            error.to_string(),
            "another writer has this dataset open; nothing was changed [COM-3]"
        );
    }
    commit(&mut first, 1).unwrap();
    first.close().unwrap();
    assert_eq!(elements::<u32>(&Reader::open(directory.path()).unwrap(), 0, "v"), [0; 100]);
    Writer::create(directory.path()).unwrap();
}

#[test]
fn a_writer_stops_when_any_of_its_files_changes() {
    let cut: fn(&std::path::Path) = |path| fs::write(path, "x").unwrap();
    let delete: fn(&std::path::Path) = |path| fs::remove_file(path).unwrap();
    // On Windows, a writer's files cannot be deleted.
    let interferences: &[_] = if cfg!(windows) { &[cut] } else { &[cut, delete] };
    for name in ["md.idx", "mmd.0", "md.0", "data.0"] {
        for interfere in interferences {
            let directory = tempfile::tempdir().unwrap();
            let mut writer = Writer::create(directory.path()).unwrap();
            commit(&mut writer, 0).unwrap();
            interfere(&directory.path().join(name));
            let index = fs::read(directory.path().join("md.idx")).ok();

            let error = commit(&mut writer, 1).unwrap_err();
            assert_eq!((error.kind(), error.file()), (ErrorKind::Conflict, FileName::parse(name)));
            assert_eq!(writer.close().unwrap_err().kind(), ErrorKind::Conflict);
            assert_eq!(fs::read(directory.path().join("md.idx")).ok(), index);
        }
    }
}

#[test]
fn a_writer_stops_when_another_has_left_files_of_the_same_lengths() {
    use bp5::store::Store;
    let memory = Memory::default();
    let mut writer = WriterOptions::new().open_store(memory.clone()).unwrap();
    commit(&mut writer, 0).unwrap();
    memory.write_at(FileName::Index, 0, b"ADIOS-BP v2.<.1").unwrap();
    assert_snapshot!(
        commit(&mut writer, 1).unwrap_err(),
        @"md.idx at byte 146: the file changed under this writer: its header is another; is another program writing this path? [COM-3]"
    );
}

#[test]
fn a_writer_dropped_within_a_step_leaves_the_dataset_unclosed() {
    let memory = Memory::default();
    let mut writer = WriterOptions::new().open_store(memory.clone()).unwrap();
    commit(&mut writer, 0).unwrap();
    writer.put_value("lost", 1).unwrap();
    drop(writer);
    let reader = open(&memory);
    assert_eq!((reader.step_count(), reader.is_closed()), (1, false));
}
