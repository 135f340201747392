//! A file that appears whole or not at all, even if the command is interrupted.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use bp5::FileName;
use signal_hook::consts::TERM_SIGNALS;

/// Fills a new file beside `path`, which then takes its name. A pipe or device is written directly.
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let failed = || format!("cannot write {path:?}");
    let signal = Arc::new(AtomicUsize::new(0));
    let fill = |file: File| {
        let mut out = Interruptible { file: BufWriter::new(file), signal: &signal };
        let close = |out: Interruptible| bp5::store::close(out.file.into_inner()?);
        match fill(&mut out).and_then(|()| Ok(close(out)?)) {
            Err(error) if error.is::<io::Error>() => Err(error.context(failed())),
            filled => filled,
        }
    };
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return fill(File::create(path).with_context(failed)?);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path)).with_context(failed)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    ensure!(FileName::parse(&name).is_none(), "{name} is the name of a dataset's own file");
    let folder = path.parent().filter(|folder| folder.is_dir());
    let folder = folder.context("its folder does not exist").with_context(failed)?;

    for &number in TERM_SIGNALS {
        signal_hook::flag::register_usize(number, signal.clone(), number as usize)?;
    }
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let partial = builder.prefix(".bp5-dump-").tempfile_in(folder).with_context(failed)?;
    let (file, partial) = partial.into_parts();
    let written = fill(file).map(|()| partial);
    if let number @ 1.. = signal.load(Ordering::SeqCst) {
        drop(written);
        // The shell must see that the signal ended the command, or a loop would go on.
        return Ok(signal_hook::low_level::emulate_default_handler(number as i32)?);
    }
    written?.persist(&path).map_err(|failure| failure.error).with_context(failed)
}

struct Interruptible<'a> {
    file: BufWriter<File>,
    /// The signal that has come, or 0.
    signal: &'a AtomicUsize,
}

impl Write for Interruptible<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.signal.load(Ordering::Relaxed) {
            0 => self.file.write(bytes),
            _ => Err(io::Error::other("interrupted")),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
