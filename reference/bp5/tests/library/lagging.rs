//! A follower on a file system where the other files can trail the index, as on NFS.

use std::time::Duration;

use bp5::store::Store;
use bp5::{ErrorKind, FileName, Placement};

use crate::*;

fn commit(writer: &mut Writer, step: u32) {
    writer.put_array(&format!("v{step}"), &Placement::whole(), &[step; 100]).unwrap();
    writer.end_step().unwrap();
}

#[test]
fn a_step_is_not_ready_until_every_file_holds_it() {
    for file in [FileName::Layouts, FileName::Metadata, FileName::Data(0)] {
        for (closes, missing) in [(false, 1), (false, u64::MAX), (true, 30)] {
            let memory = Memory::default();
            let mut writer = WriterOptions::new().open_store(memory.clone()).unwrap();
            commit(&mut writer, 0);
            let mut reader = Reader::from_store(memory.clone()).unwrap();
            let before = memory.length(file).unwrap();
            commit(&mut writer, 1);
            if closes {
                writer.close().unwrap();
            }
            let whole = memory.files().remove(&file).unwrap();
            memory
                .set_length(file, (whole.len() as u64).saturating_sub(missing).max(before))
                .unwrap();

            assert!(reader.wait_for_step(0, Duration::ZERO).unwrap().is_some());
            let error = reader.wait_for_step(1, Duration::ZERO).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::TimedOut, "{file}: {error}");
            assert!(error.file().is_some() && error.to_string().contains("lags"), "{error}");

            memory.write_at(file, 0, &whole).unwrap();
            assert!(reader.wait_for_step(1, Duration::ZERO).unwrap().is_some());
            assert_eq!(elements::<u32>(&reader, 1, "v1"), [1; 100]);
            assert!(reader.damage().is_none());
        }
    }
}

#[test]
fn a_dataset_that_was_closed_when_opened_is_not_waited_for() {
    let memory = written(WriterOptions::new(), |writer| writer.put_value("n", 1));
    memory.set_length(FileName::Metadata, 20).unwrap();
    let error = Reader::from_store(memory).unwrap().wait_for_step(0, Duration::MAX).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Damaged);
}

#[test]
fn an_active_index_that_appears_before_the_other_files_is_waited_on() {
    let memory = Memory::default();
    let mut writer = WriterOptions::new().open_store(memory.clone()).unwrap();
    commit(&mut writer, 0);
    let folder = tempfile::tempdir().unwrap();
    for (file, bytes) in memory.files().into_iter().take(3) {
        let error = Reader::follow(folder.path(), Duration::ZERO).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TimedOut, "{error}");
        std::fs::write(folder.path().join(file.to_string()), bytes).unwrap();
    }
    assert_eq!(Reader::follow(folder.path(), Duration::ZERO).unwrap().step_count(), 1);
}
