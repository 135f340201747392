//! Where datasets are kept: on disk for adapters in other processes, or in memory for this one.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bp5::FileName;
use bp5::store::Memory;

use crate::accident::Files;

#[derive(Clone, Debug)]
pub(crate) enum Storage {
    Disk,
    /// Clones share their datasets.
    Memory(Rc<RefCell<BTreeMap<PathBuf, Memory>>>),
}

impl Storage {
    /// The store for a path, unless that is on disk.
    pub fn in_memory(&self, path: &Path) -> Option<Memory> {
        let Self::Memory(datasets) = self else { return None };
        Some(datasets.borrow_mut().entry(path.to_owned()).or_default().clone())
    }

    pub fn load(&self, path: &Path) -> io::Result<Files> {
        if let Some(memory) = self.in_memory(path) {
            let files = memory.files().into_iter();
            return Ok(files.map(|(name, bytes)| (name.to_string(), bytes)).collect());
        }
        let read = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            Ok((entry.file_name().to_string_lossy().into_owned(), fs::read(entry.path())?))
        };
        fs::read_dir(path)?.map(read).collect()
    }

    /// Makes `files` the whole content of the dataset.
    pub fn save(&self, path: &Path, files: &Files) -> io::Result<()> {
        if let Self::Memory(datasets) = self {
            datasets.borrow_mut().insert(path.to_owned(), in_memory(files));
            return Ok(());
        }
        self.remove(path)?;
        fs::create_dir_all(path)?;
        files.iter().try_for_each(|(name, bytes)| fs::write(path.join(name), bytes))
    }

    pub fn remove(&self, path: &Path) -> io::Result<()> {
        match self {
            Self::Disk if path.exists() => fs::remove_dir_all(path)?,
            Self::Disk => {}
            Self::Memory(datasets) => drop(datasets.borrow_mut().remove(path)),
        }
        Ok(())
    }
}

pub(crate) fn in_memory(files: &Files) -> Memory {
    files.iter().filter_map(|(name, bytes)| Some((FileName::parse(name)?, bytes.clone()))).collect()
}

/// Some bytes of a file. What no piece covers is a hole, which takes no room on most file systems.
#[derive(Debug, PartialEq)]
pub(crate) struct Piece {
    pub file: String,
    pub position: u64,
    pub bytes: Vec<u8>,
}

impl Piece {
    pub fn whole(file: &str, bytes: Vec<u8>) -> Self {
        Self { file: file.to_owned(), position: 0, bytes }
    }
}

/// Makes `pieces` the whole content of a dataset on disk.
pub(crate) fn save_pieces(path: &Path, pieces: &[Piece]) -> io::Result<()> {
    Storage::Disk.save(path, &Files::new())?;
    pieces.iter().try_for_each(|Piece { file, position, bytes }| {
        let mut file =
            File::options().write(true).create(true).truncate(false).open(path.join(file))?;
        file.seek(SeekFrom::Start(*position))?;
        file.write_all(bytes)
    })
}

/// `fs::copy` would fill in a hole of gigabytes.
pub(crate) fn copy_with_holes(from: &Path, to: &Path) -> io::Result<()> {
    let (mut from, mut to) = (File::open(from)?, File::create(to)?);
    let (mut buffer, zeros) = (vec![0; 1 << 20], vec![0; 1 << 20]);
    loop {
        match from.read(&mut buffer)? {
            0 => return to.set_len(from.stream_position()?),
            length if buffer[..length] == zeros[..length] => to.seek_relative(length as i64)?,
            length => to.write_all(&buffer[..length])?,
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn a_copy_has_the_same_bytes_and_keeps_its_holes() {
        let folder = tempfile::tempdir().unwrap();
        let [from, to] = ["from", "to"].map(|name| folder.path().join(name));
        let mut bytes = vec![0; 24 << 20];
        bytes[9 << 20] = 7;
        fs::write(&from, &bytes).unwrap();
        copy_with_holes(&from, &to).unwrap();
        assert!(fs::read(&to).unwrap() == bytes);
        assert!(512 * fs::metadata(&to).unwrap().blocks() < 20 << 20);
    }
}
