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
    let is_member = path.file_name().and_then(|name| FileName::parse(name.to_str()?)).is_some();
    let other = match path.parent() {
        _ if found.is_dir() => other_directory(&path),
        Some(parent) if is_member && parent.as_os_str().is_empty() => {
            return dataset(Path::new("."));
        }
        Some(parent) if is_member => return dataset(parent),
        _ => Ok(Some(other_file(&path).to_owned())),
    };
    match other.map_err(|cause| Error::io(format_args!("list {path:?}"), cause))? {
        Some(other) => Err(not_bp5(&format!("is {other}, not a BP5 dataset"))),
        None => Ok(path),
    }
}

/// What a directory is, unless it is a BP5 dataset or the remains of one.
fn other_directory(path: &Path) -> io::Result<Option<String>> {
    let file = |name: FileName| path.join(name.to_string());
    // In BP4, md.0 has a header too.
    if bytes_at(&file(FileName::Metadata), SeekFrom::Start(0)).starts_with(BANNER) {
        return Ok(Some("a BP4 dataset".into()));
    }
    let members = [FileName::Index, FileName::Layouts, FileName::Metadata, FileName::Data(0)];
    if members.into_iter().any(|member| file(member).exists()) {
        return Ok(None);
    }
    let mut entries: Vec<_> = fs::read_dir(path)?.flatten().map(|entry| entry.path()).collect();
    entries.sort();
    let inner = entries.iter().find(|entry| entry.join(FileName::Index.to_string()).exists());
    Ok(Some(match inner {
        Some(inner) => format!("a folder that holds the dataset {inner:?}"),
        None if entries.is_empty() => "an empty folder".into(),
        None if path.to_string_lossy().ends_with(".bp.dir") => {
            "the data folder of a BP3 file".into()
        }
        None => "a folder with no md.idx".into(),
    }))
}

fn other_file(path: &Path) -> &'static str {
    let start = bytes_at(path, SeekFrom::Start(0));
    match SIGNATURES.iter().find(|(signature, _)| start.starts_with(signature)) {
        Some((_, what)) => what,
        None if bytes_at(path, SeekFrom::End(-(BP3_FOOTER_LENGTH as i64))).starts_with(BANNER) => {
            "a BP3 file"
        }
        None => "a file of some other kind",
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
