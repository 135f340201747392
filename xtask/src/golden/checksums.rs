//! `SHA256SUMS`, in the format of `sha256sum`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use super::provenance::Dataset;

const LIST: &str = "SHA256SUMS";
const MOST_BYTES: u64 = 3 << 20;

/// Each file's checksum, by its path with forward slashes.
#[derive(Default, PartialEq)]
pub struct Checksums(BTreeMap<String, String>);

impl Checksums {
    pub fn recorded(root: &Path) -> Result<Self> {
        let entry = |line: &str| {
            let (sum, path) = line.split_once("  ").with_context(|| format!("{LIST}: {line:?}"))?;
            Ok((path.to_owned(), sum.to_owned()))
        };
        fs::read_to_string(root.join(LIST))?.lines().map(entry).collect::<Result<_>>().map(Self)
    }

    pub fn save(&self, root: &Path) -> Result<()> {
        let lines: String = self.0.iter().map(|(path, sum)| format!("{sum}  {path}\n")).collect();
        Ok(fs::write(root.join(LIST), lines)?)
    }

    pub fn forget(&mut self, dataset: &Dataset) {
        self.0.retain(|path, _| !path.starts_with(&prefix(dataset)));
    }

    pub fn record_if_new(&mut self, root: &Path, dataset: &Dataset) -> Result<()> {
        if !self.holds(dataset) {
            self.add(&dataset.path_in(root), &prefix(dataset))?;
        }
        Ok(())
    }

    fn holds(&self, dataset: &Dataset) -> bool {
        self.0.keys().any(|path| path.starts_with(&prefix(dataset)))
    }

    /// Adds every file below `folder`, and returns their size.
    fn add(&mut self, folder: &Path, prefix: &str) -> Result<u64> {
        let mut size = 0;
        for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
            let entry = entry?;
            let path = format!("{prefix}{}", entry.file_name().display());
            if entry.file_type()?.is_dir() {
                size += self.add(&entry.path(), &format!("{path}/"))?;
            } else {
                let bytes = fs::read(entry.path())?;
                size += bytes.len() as u64;
                let sum = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
                self.0.insert(path, sum);
            }
        }
        Ok(size)
    }
}

fn prefix(dataset: &Dataset) -> String {
    format!("{}.bp/", dataset.name)
}

pub fn of_folder(folder: &Path) -> Result<Checksums> {
    let mut checksums = Checksums::default();
    checksums.add(folder, "")?;
    Ok(checksums)
}

/// Checks that the files, their checksums and their provenance all agree.
pub fn verify(root: &Path, datasets: &[Dataset]) -> Result<()> {
    let (recorded, mut found) = (Checksums::recorded(root)?, Checksums::default());
    let size = found.add(root, "")?;
    found.0.retain(|path, _| path.contains('/'));

    let mut problems = Vec::new();
    for path in recorded.0.keys().chain(found.0.keys()).collect::<BTreeSet<_>>() {
        let problem = match (recorded.0.get(path), found.0.get(path)) {
            (None, _) => "has no checksum",
            (_, None) => "is missing",
            (recorded, found) if recorded != found => "has changed",
            _ if datasets.iter().any(|dataset| path.starts_with(&prefix(dataset))) => continue,
            _ => "has no provenance",
        };
        problems.push(format!("{path} {problem}"));
    }
    let absent = datasets.iter().filter(|dataset| !recorded.holds(dataset));
    problems.extend(absent.map(|dataset| format!("{} is not in {LIST}", dataset.name)));
    ensure!(problems.is_empty(), "{}", problems.join("\n"));
    ensure!(size < MOST_BYTES, "the datasets take {size} bytes, and may take {MOST_BYTES}");
    println!("{} datasets in {} KiB match their checksums", datasets.len(), size >> 10);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_missing_and_stray_files_are_named() {
        let sh = xshell::Shell::new().unwrap();
        let folder = sh.create_temp_dir().unwrap();
        let root = folder.path();
        let dataset = |name: &str| {
            let keys = "producer = ''\nversion = ''\nplatform = ''\ncases = []";
            toml::from_str::<Dataset>(&format!("name = '{name}'\n{keys}")).unwrap()
        };
        for path in ["a.bp/md.0", "a.bp/md.idx", "b.bp/md.0"] {
            sh.write_file(root.join(path), "\n").unwrap();
        }
        of_folder(root).unwrap().save(root).unwrap();
        verify(root, &[dataset("a"), dataset("b")]).unwrap();

        sh.write_file(root.join("a.bp/md.0"), "\r\n").unwrap();
        sh.write_file(root.join("a.bp/stray"), "").unwrap();
        sh.remove_path(root.join("a.bp/md.idx")).unwrap();
        let problems = verify(root, &[dataset("a"), dataset("c")]).unwrap_err().to_string();
        let expected = [
            "a.bp/md.0 has changed",
            "a.bp/md.idx is missing",
            "a.bp/stray has no checksum",
            "b.bp/md.0 has no provenance",
            "c is not in SHA256SUMS",
        ];
        assert_eq!(problems.lines().collect::<Vec<_>>(), expected);
    }
}
