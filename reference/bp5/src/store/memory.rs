//! A dataset in memory.

use std::any::Any;
use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use super::Store;
use crate::{FileName, locked};

/// A dataset in memory. Clones share their files.
///
/// ```
/// use bp5::{Reader, WriterOptions, store::Memory};
///
/// let memory = Memory::default();
/// let mut writer = WriterOptions::new().open_store(memory.clone())?;
/// writer.put_value("n", 42)?;
/// writer.close()?;
/// assert_eq!(Reader::from_store(memory)?.step_count(), 1);
/// # Ok::<(), bp5::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Memory {
    files: Arc<Mutex<BTreeMap<FileName, Vec<u8>>>>,
    lock: Arc<Mutex<Weak<()>>>,
    revision: Arc<AtomicUsize>,
}

impl Memory {
    /// A copy of every file.
    pub fn files(&self) -> BTreeMap<FileName, Vec<u8>> {
        locked(&self.files).clone()
    }

    fn note_change(&self, file: FileName) {
        self.revision.fetch_add((file == FileName::Index).into(), Ordering::SeqCst);
    }

    fn with<T>(
        &self,
        file: FileName,
        act: impl FnOnce(&mut Vec<u8>) -> io::Result<T>,
    ) -> io::Result<T> {
        act(locked(&self.files).get_mut(&file).ok_or(io::ErrorKind::NotFound)?)
    }
}

impl FromIterator<(FileName, Vec<u8>)> for Memory {
    fn from_iter<I: IntoIterator<Item = (FileName, Vec<u8>)>>(files: I) -> Self {
        Self { files: Arc::new(Mutex::new(files.into_iter().collect())), ..Self::default() }
    }
}

impl Store for Memory {
    fn names(&self) -> io::Result<Vec<String>> {
        Ok(locked(&self.files).keys().map(FileName::to_string).collect())
    }

    fn length(&self, file: FileName) -> io::Result<u64> {
        self.with(file, |held| Ok(held.len() as u64))
    }

    fn read_at(&self, file: FileName, offset: u64, out: &mut [u8]) -> io::Result<()> {
        self.with(file, |held| {
            let rest = usize::try_from(offset).ok().and_then(|offset| held.get(offset..));
            io::Read::read_exact(&mut rest.unwrap_or_default(), out)
        })
    }

    fn write_at(&self, file: FileName, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.with(file, |held| {
            self.note_change(file);
            resize(held, offset.saturating_add(bytes.len() as u64).max(held.len() as u64))?;
            held[offset as usize..][..bytes.len()].copy_from_slice(bytes);
            Ok(())
        })
    }

    fn set_length(&self, file: FileName, length: u64) -> io::Result<()> {
        let mut files = locked(&self.files);
        self.note_change(file);
        resize(files.entry(file).or_default(), length)
    }

    fn remove(&self, file: FileName) -> io::Result<()> {
        locked(&self.files).remove(&file).map(drop).ok_or(io::ErrorKind::NotFound.into())
    }

    fn sync(&self, file: FileName) -> io::Result<()> {
        self.with(file, |_| Ok(()))
    }

    fn revision(&self) -> io::Result<u64> {
        Ok(self.revision.load(Ordering::SeqCst) as u64)
    }

    fn lock(&self) -> io::Result<Box<dyn Any + Send + Sync>> {
        let mut holder = locked(&self.lock);
        if holder.strong_count() > 0 {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        let guard = Arc::new(());
        *holder = Arc::downgrade(&guard);
        Ok(Box::new(guard))
    }
}

fn resize(held: &mut Vec<u8>, length: u64) -> io::Result<()> {
    let length = usize::try_from(length).map_err(|_| io::ErrorKind::FileTooLarge)?;
    held.try_reserve(length.saturating_sub(held.len()))?;
    held.resize(length, 0);
    Ok(())
}
