//! A dataset on disk.

use std::any::Any;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::{Store, identify, lock};
use crate::{Error, FileName, Result, locked};

/// A dataset can have more data files than a process may hold open.
const OPEN_FILES: usize = 32;

/// A dataset in a directory.
#[derive(Debug)]
pub struct Directory {
    path: PathBuf,
    writable: bool,
    open: Mutex<BTreeMap<FileName, Arc<File>>>,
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
        if let Some(handle) = open.get(&file) {
            return Ok(handle.clone());
        }
        let path = self.path_of(file);
        // Opening a named pipe would wait for ever.
        if fs::metadata(&path).is_ok_and(|found| !found.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        let handle = platform::options(self.writable).read(true).create(create).open(path)?;
        if open.len() == OPEN_FILES {
            open.retain(|file, _| !matches!(file, FileName::Data(_)));
        }
        Ok(open.entry(file).or_insert(Arc::new(handle)).clone())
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
        locked(&self.open).remove(&file);
        fs::remove_file(self.path_of(file))
    }

    fn sync(&self, file: FileName) -> io::Result<()> {
        self.handle(file, false)?.sync_data()?;
        // A file is lost with its name. The index is what makes the others count.
        if cfg!(unix) && file == FileName::Index {
            for directory in self.path.ancestors().take(2) {
                File::open(directory).map_or(Ok(()), |directory| directory.sync_all())?;
            }
        }
        Ok(())
    }

    fn lock(&self) -> io::Result<Box<dyn Any + Send + Sync>> {
        Ok(Box::new(lock::acquire(&self.path)?))
    }
}

#[cfg(unix)]
mod platform {
    use std::os::unix::fs::{FileExt, MetadataExt};

    use super::*;

    pub fn options(writable: bool) -> fs::OpenOptions {
        File::options().write(writable).clone()
    }

    pub fn length_and_deleted(file: &File) -> io::Result<(u64, bool)> {
        // Once asked for a file's times, Linux must journal new ones at the very next write.
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{AtFlags, StatxFlags, statx};
            let wanted = StatxFlags::SIZE | StatxFlags::NLINK;
            if let Ok(found) = statx(file, c"", AtFlags::EMPTY_PATH, wanted) {
                return Ok((found.stx_size, found.stx_nlink == 0));
            }
        }
        file.metadata().map(|found| (found.len(), found.nlink() == 0))
    }

    pub fn read_at(file: &File, offset: u64, out: &mut [u8]) -> io::Result<()> {
        file.read_exact_at(out, offset)
    }

    pub fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }
}

#[cfg(windows)]
mod platform {
    use std::os::windows::fs::{FileExt, OpenOptionsExt};

    use super::*;

    /// A deleted file may keep its name until it is closed, so a writer could not tell that its
    /// steps are doomed. It forbids deletion instead.
    pub fn options(writable: bool) -> fs::OpenOptions {
        const FILE_SHARE_READ_AND_WRITE: u32 = 0b11;
        let mut options = File::options();
        if writable {
            options.write(true).share_mode(FILE_SHARE_READ_AND_WRITE);
        }
        options
    }

    pub fn length_and_deleted(file: &File) -> io::Result<(u64, bool)> {
        Ok((file.metadata()?.len(), false))
    }

    pub fn read_at(file: &File, offset: u64, out: &mut [u8]) -> io::Result<()> {
        transfer(out.len(), io::ErrorKind::UnexpectedEof, |done| {
            file.seek_read(&mut out[done..], offset + done as u64)
        })
    }

    pub fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        transfer(bytes.len(), io::ErrorKind::WriteZero, |done| {
            file.seek_write(&bytes[done..], offset + done as u64)
        })
    }

    fn transfer(
        length: usize,
        stalled: io::ErrorKind,
        mut next: impl FnMut(usize) -> io::Result<usize>,
    ) -> io::Result<()> {
        let mut done = 0;
        while done < length {
            match next(done)? {
                0 => return Err(stalled.into()),
                moved => done += moved,
            }
        }
        Ok(())
    }
}
