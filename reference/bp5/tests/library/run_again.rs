//! A reader that stays open while its job is run again.

use std::fs::{self, File};
use std::path::Path;
use std::time::SystemTime;

use bp5::{ErrorKind, Mode, Placement};

use crate::*;

/// Too large to be read ahead.
const CELLS: usize = 3000;

/// With no statistics and no values, runs of one length differ only in their data.
fn run(path: &Path, mode: Mode, steps: usize, content: u32) {
    let mut writer = WriterOptions::new().mode(mode).ranks(2).statistics(false).open(path).unwrap();
    for _ in 0..steps {
        for rank in 0..2 {
            let mut rank = writer.rank(rank).unwrap();
            rank.put_array("v", &Placement::local(), &[content; CELLS]).unwrap();
        }
        writer.end_step().unwrap();
    }
    writer.close().unwrap();
}

/// A reader that has read from the first data file of a run that ended long ago.
fn reader_of_first_run(path: &Path) -> Reader {
    run(path, Mode::Create, 2, 1);
    let index = File::options().write(true).open(path.join("md.idx")).unwrap();
    index.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let reader = Reader::open(path).unwrap();
    assert_eq!(content(&reader, 0, 0).unwrap(), 1);
    reader
}

fn content(reader: &Reader, step: usize, block: usize) -> Result<u32> {
    Ok(reader.step(step)?.variable("v")?.read(&Selection::block(block))?[0])
}

#[test]
fn it_gives_an_error_or_the_first_run() {
    let as_this_crate: fn(&Path, usize) = |path, steps| run(path, Mode::Create, steps, 2);
    let in_place_as_adios2 = |path: &Path, steps| {
        run(&path.with_extension("new"), Mode::Create, steps, 2);
        for file in path.with_extension("new").read_dir().unwrap().flatten() {
            fs::write(path.join(file.file_name()), fs::read(file.path()).unwrap()).unwrap();
        }
    };
    let after_deleting = |path: &Path, steps| {
        fs::remove_dir_all(path).unwrap();
        run(path, Mode::Create, steps, 2);
    };
    let after_moving = |path: &Path, steps| {
        fs::rename(path, path.with_extension("old")).unwrap();
        run(path, Mode::Create, steps, 2);
    };
    let ways = [in_place_as_adios2, as_this_crate, after_deleting, after_moving];
    // Windows keeps the names of open files.
    for (way, run_again) in ways[..if cfg!(windows) { 1 } else { 4 }].iter().enumerate() {
        for steps in 1..4 {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("run.bp");
            let reader = reader_of_first_run(&path);
            run_again(&path, steps);
            for (step, block) in [(0, 1), (1, 0), (1, 1)] {
                let found = content(&reader, step, block).map_err(|error| error.kind());
                assert!(
                    matches!(found, Ok(1) | Err(ErrorKind::Conflict)),
                    "{way}, {steps}: {found:?}"
                );
            }
        }
    }
}

#[test]
fn an_append_is_the_same_run() {
    let folder = tempfile::tempdir().unwrap();
    let mut reader = reader_of_first_run(folder.path());
    run(folder.path(), Mode::Append, 1, 2);
    assert_eq!(content(&reader, 1, 1).unwrap(), 1);
    reader.refresh().unwrap();
    assert_eq!(content(&reader, 2, 0).unwrap(), 2);
}
