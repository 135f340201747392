//! Finds the dataset that a path means, or says what is there instead.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::{Error, ErrorKind, FileName, Result};

const BANNER: &[u8] = b"ADIOS-BP v";
const BP3_FOOTER_LENGTH: u64 = 56;
const SIGNATURES: [(&[u8], &str); 6] = [
    (b"\x89HDF\r\n\x1a\n", "an HDF5 file"),
    (b"CDF", "a NetCDF file"),
    (b"\x93NUMPY", "a NumPy file"),
    (b"\x1f\x8b", "a gzip archive"),
    (b"PK\x03\x04", "a zip archive"),
    (b"SQLite format 3", "an SQLite database, perhaps an ADIOS2 campaign"),
];

pub fn dataset(path: &Path) -> Result<PathBuf> {
    // Collecting the components drops a trailing slash, which a file's path cannot have.
    let path: PathBuf = path.components().collect();
    let not_bp5 = |what: &str| Error::new(ErrorKind::NotBp5, format!("{path:?} {what}"));
    let found = match fs::metadata(&path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            return Err(not_bp5("does not exist"));
        }
        found => found.map_err(|cause| Error::io(format_args!("open {path:?}"), cause))?,
    };
    if found.is_dir() {
        let other = other_directory(&path);
        return match other.map_err(|cause| Error::io(format_args!("list {path:?}"), cause))? {
            Some(other) => Err(not_bp5(&other)),
            None => Ok(path),
        };
    }
    // SCORPIO names a dataset by a link to its md.0. A link that lies in a dataset is of that one.
    let in_dataset = folder_of_member(&path).filter(|folder| has_index(folder));
    let by_link = || folder_of_member(&path.canonicalize().ok()?).map(Path::to_owned);
    let folder = match in_dataset.is_none() && path.is_symlink() {
        true => by_link(),
        false => folder_of_member(&path).map(Path::to_owned),
    };
    dataset(&folder.ok_or_else(|| not_bp5(&other_file(&path)))?)
}

/// The folder that a file lies in, if the file is named like one of a dataset.
fn folder_of_member(path: &Path) -> Option<&Path> {
    FileName::parse(path.file_name()?.to_str()?)?;
    Some(path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new(".")))
}

fn has_index(folder: &Path) -> bool {
    folder.join(FileName::Index.to_string()).exists()
}

fn instead(what: &str) -> String {
    format!("is {what}, not a BP5 dataset")
}

fn older_format(what: &str, engine: &str) -> String {
    format!(
        "{}; ADIOS2's `bpls` reads it, and `adios2_reorganize IN OUT {engine} \"\" BP5 \"\"` converts it",
        instead(what)
    )
}

/// What a directory is, unless it is a BP5 dataset or the remains of one.
fn other_directory(path: &Path) -> io::Result<Option<String>> {
    let file = |name: FileName| path.join(name.to_string());
    // In BP4, md.0 has a header too.
    if bytes_at(&file(FileName::Metadata), SeekFrom::Start(0)).starts_with(BANNER) {
        let leftover = file(FileName::Layouts).try_exists()?.then_some(
            "; but first move mmd.0 out of it: that is left over from a BP5 dataset at this path, \
             and makes ADIOS2 take the folder for BP5 and fail",
        );
        return Ok(Some(older_format("a BP4 dataset", "BP4") + leftover.unwrap_or_default()));
    }
    let members = [FileName::Index, FileName::Layouts, FileName::Metadata, FileName::Data(0)];
    for member in members {
        if file(member).try_exists()? {
            return Ok(None);
        }
    }
    let mut entries: Vec<_> = fs::read_dir(path)?.flatten().map(|entry| entry.path()).collect();
    entries.sort();
    let inner = entries.iter().find(|entry| has_index(entry));
    Ok(Some(match inner {
        Some(inner) => instead(&format!("a folder that holds the dataset {inner:?}")),
        None if entries.is_empty() => instead("an empty folder"),
        None if path.to_string_lossy().ends_with(".bp.dir") => {
            older_format("the data folder of a BP3 file", "BP3")
        }
        None => instead("a folder with no md.idx"),
    }))
}

fn other_file(path: &Path) -> String {
    let start = bytes_at(path, SeekFrom::Start(0));
    match SIGNATURES.iter().find(|(signature, _)| start.starts_with(signature)) {
        Some((_, what)) => instead(what),
        None if bytes_at(path, SeekFrom::End(-(BP3_FOOTER_LENGTH as i64))).starts_with(BANNER) => {
            older_format("a BP3 file", "BP3")
        }
        None => instead("a file of some other kind"),
    }
}

/// The few bytes at a position in a regular file; none if anything fails.
fn bytes_at(path: &Path, position: SeekFrom) -> Vec<u8> {
    let mut bytes = Vec::new();
    if path.is_file()
        && let Ok(mut file) = File::open(path)
        && file.seek(position).is_ok()
    {
        let _keep_what_was_read = file.take(BP3_FOOTER_LENGTH).read_to_end(&mut bytes);
    }
    bytes
}
