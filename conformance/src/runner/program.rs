//! Running a program that is no adapter, under the same limits.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{io, thread};

use super::Limits;
use super::log::Log;
use super::process_tree::ProcessTree;

const PAUSE: Duration = Duration::from_millis(20);
const LAST_WORDS: Duration = Duration::from_secs(2);

/// A program that did not exit with 0.
pub(crate) struct Ending {
    /// How it ended, and the last of its standard error.
    pub story: String,
    /// The last line of standard output that had the marker, without it.
    pub last_mark: Option<String>,
}

/// Runs a program to its end, or to the time-out. None means that it succeeded.
pub(crate) fn run_program(
    mut command: Command,
    limits: Limits,
    marker: &'static str,
) -> io::Result<Option<Ending>> {
    let (mut log, stderr) = Log::new()?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr);
    let (mut tree, _, stdout) = ProcessTree::spawn(&mut command, limits.memory_mib)?;
    let (sender, last_mark) = mpsc::channel();
    thread::spawn(move || {
        let lines = BufReader::new(stdout).split(b'\n').map_while(Result::ok);
        let mark = |line: Vec<u8>| {
            Some(String::from_utf8_lossy(line.strip_prefix(marker.as_bytes())?).into_owned())
        };
        sender.send(lines.filter_map(mark).last())
    });
    let start = Instant::now();
    let how = loop {
        match tree.exit_status() {
            Some(status) if status.success() => return Ok(None),
            Some(status) => break format!("it ended with {status}"),
            None if start.elapsed() > limits.timeout => {
                break format!("it still ran after {:?}", limits.timeout);
            }
            None => thread::sleep(PAUSE),
        }
    };
    tree.kill();
    let story = format!("{how}\n{}", log.take(LAST_WORDS)).trim_end().to_owned();
    Ok(Some(Ending { story, last_mark: last_mark.recv_timeout(LAST_WORDS).ok().flatten() }))
}
