//! The writer's lock on a directory. It dies with its process and never stands in a reader's way.

use std::fs::File;
use std::io;
use std::path::Path;

pub struct Lock(File);

/// An advisory lock on `mmd.0`, the first file of a dataset to exist.
#[cfg(unix)]
pub fn acquire(directory: &Path) -> io::Result<Lock> {
    let path = directory.join(crate::FileName::Layouts.to_string());
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    match file.try_lock() {
        Err(std::fs::TryLockError::WouldBlock) => Err(io::ErrorKind::WouldBlock.into()),
        // Some parallel file systems have no locks. There, only the checks before each write guard.
        Ok(()) | Err(std::fs::TryLockError::Error(_)) => Ok(Lock(file)),
    }
}

/// Windows enforces locks against readers too, so the lock is a file of its own, shared with
/// nobody and deleted when closed.
#[cfg(windows)]
pub fn acquire(directory: &Path) -> io::Result<Lock> {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;
    const ERROR_SHARING_VIOLATION: i32 = 32;

    let mut options = File::options();
    options.write(true).create(true).truncate(false);
    options.share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    match options.open(directory.join("writer.lock")) {
        Err(cause) if cause.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => {
            Err(io::ErrorKind::WouldBlock.into())
        }
        opened => opened.map(Lock),
    }
}

impl Drop for Lock {
    /// Closing would not release the lock while a child process, just forked, shares the file.
    fn drop(&mut self) {
        let _released_on_close_anyway = self.0.unlock();
    }
}
