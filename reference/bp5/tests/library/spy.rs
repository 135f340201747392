//! A store that counts the calls made to it, and can fail one.

use std::any::Any;
use std::io;
use std::sync::{Arc, Mutex};

use bp5::FileName;
use bp5::store::{Memory, Store};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Length(FileName),
    Read(FileName),
    Write(FileName),
    Close(FileName),
    Revision,
}

#[derive(Clone, Default)]
pub struct Spy {
    pub memory: Memory,
    calls: Arc<Mutex<Vec<Call>>>,
    /// The number of the call that fails.
    failing: Option<usize>,
}

impl Spy {
    pub fn on(memory: &Memory, failing: Option<usize>) -> Self {
        Self { memory: memory.clone(), calls: Arc::default(), failing }
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }

    pub fn count(&self, call: Call) -> usize {
        self.calls().into_iter().filter(|&made| made == call).count()
    }

    fn note(&self, call: Call) -> io::Result<&Memory> {
        let mut calls = self.calls.lock().unwrap();
        calls.push(call);
        match self.failing == Some(calls.len() - 1) {
            true => Err(io::Error::other("the disk failed")),
            false => Ok(&self.memory),
        }
    }
}

impl Store for Spy {
    fn names(&self) -> io::Result<Vec<String>> {
        self.memory.names()
    }

    fn length(&self, file: FileName) -> io::Result<u64> {
        self.note(Call::Length(file))?.length(file)
    }

    fn read_at(&self, file: FileName, offset: u64, out: &mut [u8]) -> io::Result<()> {
        self.note(Call::Read(file))?.read_at(file, offset, out)
    }

    fn write_at(&self, file: FileName, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.note(Call::Write(file))?.write_at(file, offset, bytes)
    }

    fn set_length(&self, file: FileName, length: u64) -> io::Result<()> {
        self.memory.set_length(file, length)
    }

    fn remove(&self, file: FileName) -> io::Result<()> {
        self.memory.remove(file)
    }

    fn sync(&self, file: FileName) -> io::Result<()> {
        self.memory.sync(file)
    }

    fn close(&self, file: FileName) -> io::Result<()> {
        self.note(Call::Close(file)).map(drop)
    }

    fn revision(&self) -> io::Result<u64> {
        self.note(Call::Revision)?.revision()
    }

    fn lock(&self) -> io::Result<Box<dyn Any + Send + Sync>> {
        self.memory.lock()
    }
}
