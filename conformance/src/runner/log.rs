//! The end of what an adapter has printed to standard error.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::locked;

const KEPT_BYTES: usize = 2000;
/// The runner sends this down the adapter's own pipe. Once it arrives, so has all before it.
const MARK: u8 = 0;

pub(super) struct Log {
    tail: Arc<Mutex<Vec<u8>>>,
    pipe: PipeWriter,
    marks: Receiver<()>,
}

impl Log {
    /// The log, and the pipe to give the adapter.
    pub fn new() -> io::Result<(Self, PipeWriter)> {
        let (source, pipe) = io::pipe()?;
        let (announce, marks) = mpsc::sync_channel(1);
        let log = Self { tail: Arc::default(), pipe: pipe.try_clone()?, marks };
        let tail = Arc::clone(&log.tail);
        thread::spawn(move || collect(source, &tail, &announce));
        Ok((log, pipe))
    }

    pub fn clear(&self) {
        locked(&self.tail).clear();
    }

    /// What was printed up to now, without colours.
    pub fn take(&mut self, patience: Duration) -> String {
        let _ = self.marks.try_recv();
        if self.pipe.write_all(&[MARK]).is_ok() {
            let _ = self.marks.recv_timeout(patience);
        }
        let tail = std::mem::take(&mut *locked(&self.tail));
        let text = console::strip_ansi_codes(&String::from_utf8_lossy(&tail)).replace('\0', "");
        text.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n")
    }
}

fn collect(mut source: PipeReader, tail: &Mutex<Vec<u8>>, announce: &SyncSender<()>) {
    let mut chunk = [0; 1 << 14];
    while let Ok(length @ 1..) = source.read(&mut chunk) {
        let mut tail = locked(tail);
        tail.extend_from_slice(&chunk[..length]);
        let excess = tail.len().saturating_sub(KEPT_BYTES);
        tail.drain(..excess);
        if chunk[..length].contains(&MARK) {
            let _ = announce.try_send(());
        }
    }
}
