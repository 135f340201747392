//! A store that records every change, and can fail at a chosen one.

use std::any::Any;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use bp5::FileName;
use bp5::store::{Memory, Store};

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Write(FileName, u64, Vec<u8>),
    SetLength(FileName, u64),
    Remove(FileName),
    Sync(FileName),
}

impl Change {
    pub fn apply(&self, to: &Memory) -> io::Result<()> {
        match *self {
            Self::Write(file, offset, ref bytes) => to.write_at(file, offset, bytes),
            Self::SetLength(file, length) => to.set_length(file, length),
            Self::Remove(file) => to.remove(file),
            Self::Sync(file) => to.sync(file),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    /// The number of the change that fails.
    pub at: usize,
    /// How many of a failing write's bytes reach the file.
    pub torn: fn(usize) -> usize,
    /// Whether all later changes fail too, as when the process is gone.
    pub is_fatal: bool,
}

impl Fault {
    /// Every kind of fault at one change.
    pub fn all_at(at: usize) -> [Self; 4] {
        let fault = |torn, is_fatal| Self { at, torn, is_fatal };
        let half = |length| length / 2;
        [fault(|_| 0, false), fault(half, false), fault(half, true), fault(|n| n - 1, true)]
    }
}

#[derive(Clone, Default)]
pub struct Faulty {
    pub memory: Memory,
    fault: Option<Fault>,
    forbidden: Option<FileName>,
    failing_read: Option<usize>,
    failing_close: Option<FileName>,
    reads: Arc<AtomicUsize>,
    bytes_read: Arc<AtomicUsize>,
    changes: Arc<Mutex<Vec<Change>>>,
}

impl Faulty {
    pub fn watching(memory: Memory) -> Self {
        Self { memory, ..Self::default() }
    }

    pub fn failing(fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::default() }
    }

    /// One file cannot be opened, as if it were another user's.
    pub fn forbidding(memory: Memory, file: FileName) -> Self {
        Self { memory, forbidden: Some(file), ..Self::default() }
    }

    /// The read of this number fails, as on a bad day of a network file system.
    pub fn failing_read(memory: Memory, read: usize) -> Self {
        Self { memory, failing_read: Some(read), ..Self::default() }
    }

    /// The quota is full, which NFS says only when a file is closed.
    pub fn failing_close(file: FileName) -> Self {
        Self { failing_close: Some(file), ..Self::default() }
    }

    pub fn reads(&self) -> usize {
        self.reads.load(Ordering::Relaxed)
    }

    pub fn bytes_read(&self) -> usize {
        self.bytes_read.load(Ordering::Relaxed)
    }

    /// The changes attempted so far.
    pub fn changes(&self) -> Vec<Change> {
        self.changes.lock().unwrap().clone()
    }

    fn attempt(&self, change: Change) -> io::Result<()> {
        let mut changes = self.changes.lock().unwrap();
        let number = changes.len();
        changes.push(change.clone());
        match (self.fault, change) {
            (Some(fault), Change::Write(file, offset, bytes)) if number == fault.at => {
                self.memory.write_at(file, offset, &bytes[..(fault.torn)(bytes.len())])?;
            }
            (Some(fault), _) if number == fault.at || (fault.is_fatal && number > fault.at) => {}
            (_, change) => return change.apply(&self.memory),
        }
        Err(io::ErrorKind::StorageFull.into())
    }
}

impl Store for Faulty {
    fn names(&self) -> io::Result<Vec<String>> {
        self.memory.names()
    }

    fn length(&self, file: FileName) -> io::Result<u64> {
        if self.forbidden == Some(file) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        self.memory.length(file)
    }

    fn read_at(&self, file: FileName, offset: u64, out: &mut [u8]) -> io::Result<()> {
        if self.failing_read == Some(self.reads.fetch_add(1, Ordering::Relaxed)) {
            return Err(io::Error::other("input/output error"));
        }
        self.bytes_read.fetch_add(out.len(), Ordering::Relaxed);
        self.memory.read_at(file, offset, out)
    }

    fn write_at(&self, file: FileName, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.attempt(Change::Write(file, offset, bytes.to_vec()))
    }

    fn set_length(&self, file: FileName, length: u64) -> io::Result<()> {
        self.attempt(Change::SetLength(file, length))
    }

    fn remove(&self, file: FileName) -> io::Result<()> {
        self.attempt(Change::Remove(file))
    }

    fn sync(&self, file: FileName) -> io::Result<()> {
        self.attempt(Change::Sync(file))
    }

    fn close(&self, file: FileName) -> io::Result<()> {
        if self.failing_close == Some(file) {
            Err(io::ErrorKind::QuotaExceeded.into())
        } else {
            Ok(())
        }
    }

    fn lock(&self) -> io::Result<Box<dyn Any + Send + Sync>> {
        self.memory.lock()
    }
}
