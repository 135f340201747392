//! A dataset as plain bytes, which are easy to damage and to compare.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use bp5::FileName;
use bp5::store::Memory;

pub type Files = BTreeMap<FileName, Vec<u8>>;

/// A copy that the library can work on.
pub fn store(files: &Files) -> Memory {
    files.clone().into_iter().collect()
}

pub fn load(folder: &Path) -> Result<Files> {
    let mut files = Files::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Some(file) = entry.file_name().to_str().and_then(FileName::parse) {
            files.insert(file, fs::read(entry.path())?);
        }
    }
    Ok(files)
}

pub fn save(files: &Files, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    files.iter().try_for_each(|(file, bytes)| Ok(fs::write(folder.join(file.to_string()), bytes)?))
}
