//! What differs between Unix and Windows in the use of a file.

use std::fs::{self, File};
use std::io;
use std::path::Path;

pub use system::*;

pub type Identity = [u64; 2];

#[cfg(unix)]
mod system {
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

    /// Closes a file and, unlike dropping it, tells if its bytes could not be stored.
    pub fn close(file: File) -> io::Result<()> {
        Ok(nix::unistd::close(file)?)
    }

    /// What tells a file from another that takes its name.
    pub fn identity(file: &File) -> io::Result<Identity> {
        file.metadata().map(|found| [found.dev(), found.ino()])
    }

    /// It opens nothing, since the process may have no file left to open.
    pub fn identity_at(path: &Path) -> io::Result<Identity> {
        fs::metadata(path).map(|found| [found.dev(), found.ino()])
    }

    pub fn read_at(file: &File, offset: u64, out: &mut [u8]) -> io::Result<()> {
        file.read_exact_at(out, offset)
    }

    pub fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }
}

#[cfg(windows)]
mod system {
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

    /// Windows tells of no failed write when it closes a file.
    pub fn close(_file: File) -> io::Result<()> {
        Ok(())
    }

    pub fn identity(file: &File) -> io::Result<Identity> {
        let found = winapi_util::file::information(file)?;
        Ok([found.volume_serial_number(), found.file_index()])
    }

    pub fn identity_at(path: &Path) -> io::Result<Identity> {
        identity(&File::open(path)?)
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
