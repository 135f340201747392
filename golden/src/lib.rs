//! Small BP5 datasets that real implementations wrote, embedded with their provenance.
//!
//! ```
//! let dataset = bp5_golden::named("adios2-2.10.2/s390x-linux/ten-steps").unwrap();
//! let is_big_endian = dataset.file("md.idx").unwrap()[36] == 1;
//! assert!(is_big_endian);
//!
//! let folder = tempfile::tempdir()?;
//! let path = dataset.unpack(folder.path())?;
//! assert!(path.join("data.0").exists());
//! # std::io::Result::Ok(())
//! ```
#![warn(missing_docs)]

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

static DATASETS: &[Dataset] = include!(concat!(env!("OUT_DIR"), "/datasets.rs"));

/// Every dataset.
pub fn all() -> &'static [Dataset] {
    DATASETS
}

/// The dataset with this [`name`](Dataset::name).
pub fn named(name: &str) -> Option<&'static Dataset> {
    DATASETS.iter().find(|dataset| dataset.name == name)
}

/// The files of one dataset, and where they come from.
#[derive(Debug)]
#[non_exhaustive]
pub struct Dataset {
    /// Its writer, platform and content, such as `adios2-2.10.2/s390x-linux/ten-steps`.
    pub name: &'static str,
    /// What wrote it: `adios2`, `reference`, or an application such as `warpx`.
    pub producer: &'static str,
    /// The producer's version.
    pub version: &'static str,
    /// Where the producer ran, such as `s390x-linux`; `any` if the bytes do not depend on it.
    pub platform: &'static str,
    /// The cases or scenarios of `bp5-conformance` that say what it holds.
    pub cases: &'static [&'static str],
    /// How it was made, in a sentence or two.
    pub made: &'static str,
    /// Whether it breaks the format, so that readers need not open it.
    pub damaged: bool,
    /// Its files, by name.
    pub files: &'static [File],
}

impl Dataset {
    /// The content of the file with this name, such as `md.idx`.
    pub fn file(&self, name: &str) -> Option<&'static [u8]> {
        self.files.iter().find(|file| file.name == name).map(|file| file.bytes)
    }

    /// Writes the dataset to `NAME.bp` below `folder`, and returns that path.
    ///
    /// It replaces nothing: a path that exists is [`io::ErrorKind::AlreadyExists`].
    pub fn unpack(&self, folder: impl AsRef<Path>) -> io::Result<PathBuf> {
        let mut path = folder.as_ref().to_owned();
        for part in format!("{}.bp", self.name).split('/') {
            fs::create_dir_all(&path)?;
            path.push(part);
        }
        fs::create_dir(&path)?;
        self.files.iter().try_for_each(|file| fs::write(path.join(file.name), file.bytes))?;
        Ok(path)
    }
}

/// One file of a dataset.
#[non_exhaustive]
pub struct File {
    /// Its name in the dataset's directory.
    pub name: &'static str,
    /// The SHA-256 recorded when it was made, in hexadecimal.
    pub sha256: &'static str,
    /// Its content.
    pub bytes: &'static [u8],
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} bytes)", self.name, self.bytes.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_dataset_unpacks_to_a_path_of_its_own() {
        let folder = tempfile::tempdir().unwrap();
        for dataset in all() {
            let path = dataset.unpack(folder.path()).unwrap();
            for name in ["md.idx", "mmd.0", "md.0", "data.0"] {
                assert_eq!(fs::read(path.join(name)).ok().as_deref(), dataset.file(name));
                assert!(dataset.file(name).is_some(), "{} has no {name}", dataset.name);
            }
        }
    }

    #[test]
    fn unpacking_replaces_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let index = all()[0].unpack(folder.path()).unwrap().join("md.idx");
        fs::write(&index, "mine").unwrap();
        let error = all()[0].unpack(folder.path()).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::AlreadyExists);
        assert_eq!(fs::read(index).unwrap(), b"mine");
    }

    /// The claim of `docs/windows-failure.md`.
    #[test]
    fn the_windows_failure_is_one_commit_of_one_run_on_top_of_the_other() {
        let [one_rank, two_ranks, failure] =
            ["growing-1-rank", "growing-2-ranks", "windows-failure"]
                .map(|name| named(&format!("adios2-2.12.1/x86_64-linux/{name}")).unwrap());
        let commit =
            [("md.idx", 187..228), ("md.0", 512..768), ("data.0", 8192..8216), ("mmd.0", 0..0)];
        for (name, range) in commit {
            let mut expected = two_ranks.file(name).unwrap().to_vec();
            expected[range.clone()].copy_from_slice(&one_rank.file(name).unwrap()[range]);
            assert!(failure.file(name).unwrap() == expected, "{name} differs");
        }
    }
}
