//! A writer in a process of its own, which is really killed or really runs out of room.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{env, io, thread};

use bp5::check::Check;
use bp5::{Mode, Reader};

use crate::run::{Run, verified};

const DATASET_OF_CHILD: &str = "BP5_TEST_DATASET";
const RUN: Run = Run { cells: 300, ..Run::RICH };

/// Runs the calling test again under a shell's `limits`. There this call turns into a writer, which
/// prints each label that it has committed and, at its first failure, the reason.
fn start_writer(path: &Path, limits: &str) -> Child {
    if let Some(path) = env::var_os(DATASET_OF_CHILD) {
        let first = Reader::open(&path).map_or(0, |reader| reader.step_count() as u32);
        let mut writer = RUN.options().mode(Mode::Append).open(&path).unwrap();
        let mut commit = |label| RUN.commit(&mut writer, label).map(|()| eprintln!("{label}"));
        let failure = (first..first + 10_000).try_for_each(&mut commit).unwrap_err();
        eprintln!("{:?}", failure.io_kind());
        std::process::exit(0);
    }
    Command::new("sh")
        .args(["-c", &format!("{limits} exec $BP5_TEST_RUNNER \"$@\""), "sh"])
        .arg(env::args_os().next().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .env(DATASET_OF_CHILD, path)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn lines(child: &mut Child) -> impl Iterator<Item = String> + use<> {
    BufReader::new(child.stderr.take().unwrap()).lines().map(io::Result::unwrap)
}

/// How many steps the dataset has, all of them right.
fn verified_steps(path: &Path) -> usize {
    let report = Check::new().data(true).run(path).unwrap();
    assert!(report.is_sound(), "{}", crate::findings(&report));
    let labels: Vec<_> =
        Reader::open(path).unwrap().steps().map(|step| verified(step).unwrap()).collect();
    assert!(labels.iter().copied().eq(0..labels.len() as u32), "{labels:?}");
    labels.len()
}

#[test]
fn a_writer_killed_again_and_again_loses_no_committed_step() {
    let folder = tempfile::tempdir().unwrap();
    for wanted in 1..6 {
        let mut child = start_writer(folder.path(), "");
        let mut replies = lines(&mut child);
        let committed: usize = replies.nth(wanted).unwrap().parse().unwrap();
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success());
        assert!(verified_steps(folder.path()) > committed);
        assert!(!Reader::open(&folder).unwrap().is_closed());
    }
}

#[test]
fn a_file_size_limit_is_an_error_after_which_appending_resumes() {
    let folder = tempfile::tempdir().unwrap();
    let mut before = 0;
    for blocks in [101, 203] {
        let mut child = start_writer(folder.path(), &format!("trap '' XFSZ; ulimit -f {blocks};"));
        let mut replies: Vec<_> = lines(&mut child).collect();
        assert!(child.wait().unwrap().success(), "{replies:?}");
        assert_eq!(replies.pop().unwrap(), "Some(FileTooLarge)");
        assert!(!replies.is_empty());
        before += replies.len();
        assert_eq!(verified_steps(folder.path()), before);
    }
}
