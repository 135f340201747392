//! File sharing and the writer's lock, with the writer in a process of its own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::{env, fs, io, thread};

use bp5::check::Check;
use bp5::{ErrorKind, Mode, Reader, Writer, WriterOptions};

use crate::{commit, numbers, write};

const DATASET_OF_CHILD: &str = "BP5_TEST_DATASET";

/// A writer in another process, which commits a step for each number that it is sent.
struct OtherWriter {
    process: Child,
    replies: BufReader<ChildStderr>,
}

impl OtherWriter {
    /// Runs the calling test again in a child process, where this call turns into the writer.
    fn start() -> (Self, tempfile::TempDir) {
        if let Some(path) = env::var_os(DATASET_OF_CHILD) {
            Self::serve(path.as_ref());
        }
        let folder = tempfile::tempdir().unwrap();
        let runner = env::var("BP5_TEST_RUNNER").unwrap_or_default();
        let mut words: Vec<_> = runner.split_whitespace().map(OsString::from).collect();
        words.push(env::args_os().next().unwrap());
        let mut process = Command::new(&words[0])
            .args(&words[1..])
            .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
            .env(DATASET_OF_CHILD, folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stderr.take().unwrap());
        (Self { process, replies }, folder)
    }

    fn serve(path: &Path) -> ! {
        let mut writer = Writer::create(path).unwrap();
        for line in io::stdin().lines() {
            commit(&mut writer, line.unwrap().parse().unwrap());
            eprintln!("committed");
        }
        writer.close().unwrap();
        std::process::exit(0)
    }

    fn commit(&mut self, number: u32) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{number}").unwrap();
        let mut reply = String::new();
        self.replies.read_line(&mut reply).unwrap();
        assert_eq!(reply.trim(), "committed");
    }

    fn close(mut self) {
        assert!(self.process.wait().unwrap().success());
    }

    fn kill(mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

/// Reads the files as a copying tool would, which a lock must allow.
fn contents(path: &Path) -> BTreeMap<&'static str, Vec<u8>> {
    let names = ["data.0", "md.0", "md.idx", "mmd.0"];
    names.map(|name| (name, fs::read(path.join(name)).unwrap())).into()
}

#[test]
fn a_live_writer_and_a_reader_do_not_hinder_each_other() {
    let (mut writer, folder) = OtherWriter::start();
    writer.commit(1);
    let mut reader = Reader::open(&folder).unwrap();
    assert_eq!((numbers(&reader), reader.is_closed()), (vec![1], false));
    assert_eq!(Check::new().run(&folder).unwrap().intact_steps(), 1);

    writer.commit(2);
    writer.close();
    reader.refresh().unwrap();
    assert_eq!((numbers(&reader), reader.is_closed()), (vec![1, 2], true));
}

#[test]
fn a_writer_in_another_process_is_refused_and_changes_nothing() {
    let (mut writer, folder) = OtherWriter::start();
    writer.commit(1);
    let before = contents(folder.path());
    for mode in [Mode::Create, Mode::Append, Mode::AppendAfter(0)] {
        let refusal = WriterOptions::new().mode(mode).open(&folder).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Conflict, "{refusal}");
    }
    assert_eq!(contents(folder.path()), before);

    writer.commit(2);
    writer.close();
    assert_eq!(numbers(&Reader::open(&folder).unwrap()), [1, 2]);
}

#[test]
fn the_lock_dies_with_its_process() {
    let (mut writer, folder) = OtherWriter::start();
    writer.commit(1);
    writer.kill();

    let mut heir = WriterOptions::new().mode(Mode::Append).open(&folder).unwrap();
    commit(&mut heir, 2);
    heir.close().unwrap();
    assert_eq!(numbers(&Reader::open(&folder).unwrap()), [1, 2]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), contents(folder.path()).len());
}

#[cfg(windows)]
#[test]
fn a_live_writers_files_cannot_be_deleted() {
    let (mut writer, folder) = OtherWriter::start();
    writer.commit(1);
    for name in contents(folder.path()).into_keys() {
        fs::remove_file(folder.path().join(name)).unwrap_err();
    }
    writer.close();
    assert_eq!(numbers(&Reader::open(&folder).unwrap()), [1]);
}

#[test]
fn a_dataset_can_be_replaced_while_a_reader_has_it_open() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), &[1, 2]);
    let reader = Reader::open(&folder).unwrap();
    assert_eq!(numbers(&reader), [1, 2]);

    write(folder.path(), &[3]);
    assert_eq!(numbers(&Reader::open(&folder).unwrap()), [3]);
}
