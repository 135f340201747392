//! One adapter in a child process. Whatever it does, the runner gets an answer in time.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::log::Log;
use super::process_tree::ProcessTree;
use crate::judge::NoReply;
use crate::protocol::{self, Greeting, Reply, Request};
use crate::report::text;

/// The longest line that an adapter may print.
const LONGEST_LINE: u64 = 64 << 20;
/// Time is counted in ticks that the runner itself saw pass, so a machine that stalls as a whole
/// runs no clock against the adapter.
const TICK: Duration = Duration::from_millis(50);
/// How long an adapter has to exit, and its last words to arrive.
const GRACE: Duration = Duration::from_secs(2);

/// Dropping it ends the adapter and everything that the adapter started.
pub(super) struct Process {
    tree: ProcessTree,
    requests: Option<Sender<String>>,
    lines: Receiver<Vec<u8>>,
    log: Log,
}

impl Process {
    pub fn start(
        mut command: Command,
        memory_mib: u64,
        patience: Duration,
    ) -> Result<(Self, Greeting), NoReply> {
        #[derive(Deserialize)]
        struct Head {
            protocol: u32,
        }
        let program = command.get_program().to_owned();
        let cannot_start = |error| NoReply::Broken(format!("cannot start {program:?}: {error}"));
        let (log, stderr) = Log::new().map_err(cannot_start)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr);
        let (tree, stdin, stdout) =
            ProcessTree::spawn(&mut command, memory_mib).map_err(cannot_start)?;
        let (requests, outbox) = mpsc::channel();
        let (inbox, lines) = mpsc::channel();
        thread::spawn(move || relay(stdin, stdout, &outbox, &inbox));

        let mut process = Self { tree, requests: Some(requests), lines, log };
        let no_greeting = |mut why: NoReply| {
            why.message().insert_str(0, "the adapter gave no greeting: ");
            why
        };
        let line = process.next_line(patience).map_err(no_greeting)?;
        let (Head { protocol }, ours) = (parse(&line).map_err(no_greeting)?, protocol::VERSION);
        if protocol != ours {
            let why = format!("the adapter speaks protocol {protocol}, not {ours}");
            return Err(NoReply::Broken(why));
        }
        // What it printed while starting explains no later reply.
        process.log.take(GRACE);
        Ok((process, parse(&line).map_err(no_greeting)?))
    }

    /// With `trace`, both lines are printed after that name.
    pub fn ask(
        &mut self,
        request: &Request,
        patience: Duration,
        trace: Option<&str>,
    ) -> Result<Reply, NoReply> {
        let show = |arrow: char, line: &[u8]| {
            let Some(name) = trace else { return };
            let line = String::from_utf8_lossy(line);
            text::note(&format!("{name} {arrow} {}", line.trim_end()));
        };
        let line =
            serde_json::to_string(request).map_err(|error| NoReply::NotSent(error.to_string()))?;
        show('<', line.as_bytes());
        self.log.clear();
        // If the conversation is over, waiting for the reply says how it ended.
        let _ = self.requests.as_ref().map(|requests| requests.send(line + "\n"));
        let line = self.next_line(patience)?;
        show('>', &line);
        let mut reply = parse(&line)?;
        if let Reply::Refused { message } | Reply::Broken { message } = &mut reply {
            *message = self.with_log(message);
        }
        Ok(reply)
    }

    /// Ends the adapter's input, which asks it to exit.
    pub fn close_input(&mut self) {
        self.requests = None;
    }

    /// Gives the adapter a moment to exit.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        const PAUSE: Duration = Duration::from_millis(2);
        (0..ticks(GRACE, PAUSE)).find_map(|_| {
            self.tree.exit_status().or_else(|| {
                thread::sleep(PAUSE);
                None
            })
        })
    }

    fn next_line(&mut self, patience: Duration) -> Result<Vec<u8>, NoReply> {
        for _ in 0..ticks(patience, TICK) {
            let line = match self.lines.recv_timeout(TICK) {
                Err(RecvTimeoutError::Timeout) if self.tree.exit_status().is_none() => continue,
                // A child of the adapter may hold its output open.
                Err(RecvTimeoutError::Timeout) => {
                    self.tree.kill();
                    self.lines.recv_timeout(GRACE).unwrap_or_default()
                }
                received => received.unwrap_or_default(),
            };
            return if line.ends_with(b"\n") { Ok(line) } else { Err(self.broke_off(line.len())) };
        }
        Err(NoReply::Late(self.with_log(&format!("no reply within {patience:?}"))))
    }

    fn broke_off(&mut self, length: usize) -> NoReply {
        let story = if length as u64 == LONGEST_LINE {
            format!("the adapter printed {} MiB with no end of line", LONGEST_LINE >> 20)
        } else {
            let ended = |status| format!("the adapter ended with {status}");
            self.exit_status().map_or("the adapter closed its output".into(), ended)
        };
        NoReply::Broken(self.with_log(&story))
    }

    fn with_log(&mut self, message: &str) -> String {
        format!("{}\n{}", shortened(message, 2000), self.log.take(GRACE)).trim_end().to_owned()
    }
}

/// Passes on one line, then one request, and so on. Either can block for good.
fn relay(
    mut stdin: ChildStdin,
    stdout: ChildStdout,
    outbox: &Receiver<String>,
    inbox: &Sender<Vec<u8>>,
) -> io::Result<()> {
    let mut stdout = BufReader::new(stdout);
    loop {
        let mut line = Vec::new();
        stdout.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)?;
        let Some(request) = inbox.send(line).ok().and_then(|()| outbox.recv().ok()) else {
            return Ok(());
        };
        stdin.write_all(request.as_bytes())?;
    }
}

pub(crate) fn parse<T: DeserializeOwned>(line: &[u8]) -> Result<T, NoReply> {
    serde_json::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)).map_err(
        |error| {
            let beginning = String::from_utf8_lossy(&line[..line.len().min(100)]);
            let error = shortened(&error.to_string(), 1000);
            NoReply::Broken(format!(
                "the adapter broke the protocol with {:?}: {error}",
                beginning.trim_end()
            ))
        },
    )
}

fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or(text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}

fn ticks(whole: Duration, tick: Duration) -> u128 {
    whole.as_millis().div_ceil(tick.as_millis())
}
