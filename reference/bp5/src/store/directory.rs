//! A dataset on disk.

use std::any::Any;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::BuildHasher;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use foldhash::fast::FixedState;

use super::{Store, identify, lock, platform};
use crate::{Error, FileName, Result, locked};

/// A dataset can have more data files than a process may hold open.
const OPEN_FILES: usize = 32;

/// A dataset in a directory.
#[derive(Debug)]
pub struct Directory {
    path: PathBuf,
    writable: bool,
    open: Mutex<OpenFiles>,
}

#[derive(Debug, Default)]
struct OpenFiles {
    handles: BTreeMap<FileName, Arc<File>>,
    /// Which `md.idx` a reader opened.
    index: Option<platform::Identity>,
    /// Once a written file has failed to close, what it holds is unknown and nothing may build on it.
    failure: Option<(io::ErrorKind, String)>,
}

impl Directory {
    /// Opens a dataset for reading, by its own path or that of one of its files.
    ///
    /// Anything else is [`ErrorKind::NotBp5`](crate::ErrorKind::NotBp5), with a message that says
    /// what is there.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(&identify::dataset(path.as_ref())?, false)
    }

    /// Opens a directory for reading and writing, creating it if need be. It changes no file.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let failed = |cause| Error::io(format_args!("create the directory {path:?}"), cause);
        fs::create_dir_all(path).map_err(failed)?;
        Self::new(path, true)
    }

    /// The directory's absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn new(path: &Path, writable: bool) -> Result<Self> {
        // Files are opened late, by when the process may have changed its working directory.
        let failed = |cause| Error::io(format_args!("resolve {path:?}"), cause);
        let path = std::path::absolute(path).map_err(failed)?;
        Ok(Self { path, writable, open: Mutex::default() })
    }

    fn path_of(&self, file: FileName) -> PathBuf {
        self.path.join(file.to_string())
    }

    fn handle(&self, file: FileName, create: bool) -> io::Result<Arc<File>> {
        let mut open = locked(&self.open);
        open.require_no_failure()?;
        if let Some(handle) = open.handles.get(&file) {
            return Ok(handle.clone());
        }
        if open.handles.len() >= OPEN_FILES {
            self.close_data_files(&mut open)?;
        }
        let opened = match self.open_file(file, create) {
            // The process may be allowed fewer files still.
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                self.close_data_files(&mut open).and_then(|()| self.open_file(file, create))
            }
            opened => opened,
        };
        if !self.writable {
            self.require_same_dataset(&open)?;
        }
        let handle = opened?;
        if file == FileName::Index {
            open.index = Some(platform::identity(&handle)?);
        }
        Ok(open.handles.entry(file).or_insert(Arc::new(handle)).clone())
    }

    fn open_file(&self, file: FileName, create: bool) -> io::Result<File> {
        let path = self.path_of(file);
        // Opening a named pipe would wait for ever.
        if fs::metadata(&path).is_ok_and(|found| !found.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        platform::options(self.writable).read(true).create(create).open(path)
    }

    /// A file that is opened late must not be that of a later run at the same path.
    fn require_same_dataset(&self, open: &OpenFiles) -> io::Result<()> {
        let Some(opened) = open.index else { return Ok(()) };
        match platform::identity_at(&self.path_of(FileName::Index)) {
            Ok(found) if found == opened => Ok(()),
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
            _ => Err(io::ErrorKind::StaleNetworkFileHandle.into()),
        }
    }

    fn close_data_files(&self, open: &mut OpenFiles) -> io::Result<()> {
        for (file, handle) in open.handles.split_off(&FileName::Data(0)) {
            let _kept_as_the_failure = self.close_handle(file, handle, open);
        }
        open.require_no_failure()
    }

    fn close_handle(
        &self,
        file: FileName,
        handle: Arc<File>,
        open: &mut OpenFiles,
    ) -> io::Result<()> {
        let written = Arc::into_inner(handle).filter(|_| self.writable);
        written.map_or(Ok(()), platform::close).inspect_err(|cause| {
            open.failure = Some((cause.kind(), format!("closing {file} failed: {cause}")));
        })
    }
}

impl OpenFiles {
    fn require_no_failure(&self) -> io::Result<()> {
        self.failure.clone().map_or(Ok(()), |(kind, message)| Err(io::Error::new(kind, message)))
    }
}

impl Store for Directory {
    fn names(&self) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(&self.path)?;
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn length(&self, file: FileName) -> io::Result<u64> {
        match platform::length_and_deleted(&*self.handle(file, false)?)? {
            // Writing on through the handle would succeed, and reach nobody.
            (_, true) if self.writable => Err(io::ErrorKind::NotFound.into()),
            (length, _) => Ok(length),
        }
    }

    fn read_at(&self, file: FileName, offset: u64, out: &mut [u8]) -> io::Result<()> {
        platform::read_at(&*self.handle(file, false)?, offset, out)
    }

    fn write_at(&self, file: FileName, offset: u64, bytes: &[u8]) -> io::Result<()> {
        platform::write_at(&*self.handle(file, false)?, offset, bytes)
    }

    #[cfg(target_os = "linux")]
    fn reserve(&self, file: FileName, offset: u64, length: u64) {
        use rustix::fs::{FallocateFlags, fallocate};
        if let Ok(handle) = self.handle(file, false) {
            // If the space is short, the write that follows says so.
            fallocate(&*handle, FallocateFlags::KEEP_SIZE, offset, length).ok();
        }
    }

    fn set_length(&self, file: FileName, length: u64) -> io::Result<()> {
        let handle = self.handle(file, true)?;
        // ext4 takes any cut to zero for a file being replaced, and flushes it on close.
        if handle.metadata()?.len() == length { Ok(()) } else { handle.set_len(length) }
    }

    fn remove(&self, file: FileName) -> io::Result<()> {
        locked(&self.open).handles.remove(&file);
        fs::remove_file(self.path_of(file))
    }

    fn sync(&self, file: FileName) -> io::Result<()> {
        self.handle(file, false)?.sync_data()?;
        // A file is lost with its name. The index is what makes the others count.
        if cfg!(unix) && file == FileName::Index {
            for directory in self.path.ancestors().take(2) {
                // Many network and parallel file systems cannot sync a directory.
                File::open(directory).and_then(|directory| directory.sync_all()).ok();
            }
        }
        Ok(())
    }

    fn close(&self, file: FileName) -> io::Result<()> {
        let mut open = locked(&self.open);
        open.handles
            .remove(&file)
            .map_or(Ok(()), |handle| self.close_handle(file, handle, &mut open))
    }

    fn revision(&self) -> io::Result<u64> {
        let index = self.handle(FileName::Index, false)?.metadata()?;
        Ok(FixedState::default().hash_one((index.len(), index.modified()?)))
    }

    fn lock(&self) -> io::Result<Box<dyn Any + Send + Sync>> {
        Ok(Box::new(lock::acquire(&self.path)?))
    }
}
