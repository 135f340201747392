//! The writer's lock on a directory. It dies with its process and never stands in a reader's way.

use std::fs::File;
use std::io;
use std::path::Path;

/// An advisory lock on `mmd.0`, the first file of a dataset to exist.
#[cfg(unix)]
pub fn acquire(directory: &Path) -> io::Result<uninherited::Lock> {
    uninherited::Lock::new(|| {
        let path = directory.join(crate::FileName::Layouts.to_string());
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        match file.try_lock() {
            Err(std::fs::TryLockError::WouldBlock) => Err(io::ErrorKind::WouldBlock.into()),
            // Some parallel file systems have no locks. There, only the checks before each write guard.
            Ok(()) | Err(std::fs::TryLockError::Error(_)) => Ok(file),
        }
    })
}

/// Windows enforces locks against readers too, so the lock is a file of its own, shared with
/// nobody and deleted when closed.
#[cfg(windows)]
pub fn acquire(directory: &Path) -> io::Result<File> {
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
        opened => opened,
    }
}

/// A lock lasts while any process has its file open, so a forked worker that outlived a killed
/// writer would keep the restart out. Each child closes these files as it is born.
#[cfg(unix)]
mod uninherited {
    #![allow(unsafe_code, reason = "only the C library hears of a fork")]

    use std::cell::Cell;
    use std::fs::File;
    use std::io;
    use std::sync::{Arc, Mutex, MutexGuard, Once, Weak};

    use crate::locked;

    type Files = Vec<Arc<File>>;

    static HELD: Mutex<Files> = Mutex::new(Vec::new());

    thread_local! {
        /// Keeps other threads out of `HELD` while this one forks.
        static FORKING: Cell<Option<MutexGuard<'static, Files>>> = const { Cell::new(None) };
    }

    /// In a child, this points to nothing.
    pub struct Lock(Weak<File>);

    impl Lock {
        pub fn new(open: impl FnOnce() -> io::Result<File>) -> io::Result<Self> {
            static HANDLERS: Once = Once::new();
            // SAFETY: the handlers only take a mutex, close files and release it.
            HANDLERS.call_once(|| unsafe {
                nix::libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child));
            });
            let mut held = locked(&HELD);
            let file = Arc::new(open()?);
            let lock = Self(Arc::downgrade(&file));
            held.push(file);
            Ok(lock)
        }
    }

    impl Drop for Lock {
        /// Closing is not enough while a program is being spawned, which runs no handlers.
        fn drop(&mut self) {
            let mut held = locked(&HELD);
            if let Some(own) = held.iter().position(|file| Arc::as_ptr(file) == self.0.as_ptr()) {
                let _released_on_close_anyway = held.swap_remove(own).unlock();
            }
        }
    }

    extern "C" fn before_fork() {
        FORKING.set(Some(locked(&HELD)));
    }

    extern "C" fn in_parent() {
        FORKING.take();
    }

    extern "C" fn in_child() {
        if let Some(mut held) = FORKING.take() {
            held.clear();
        }
    }
}
