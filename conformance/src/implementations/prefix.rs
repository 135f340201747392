//! Finding ADIOS2's C library in an installation.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// Where CMake, Debian, Windows and the wheels put libraries.
const FOLDERS: &[&str] =
    &["", "lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "bin", "adios2"];
const STEMS: &[&str] = &["adios2_c", "adios2_serial_c"];

pub(super) fn c_library(prefix: &Path) -> Result<PathBuf> {
    ensure!(prefix.exists(), "{} does not exist", prefix.display());
    let prefix = path::absolute(prefix)?;
    if prefix.is_file() {
        return Ok(prefix);
    }
    FOLDERS
        .iter()
        .filter_map(|folder| prefix.join(folder).read_dir().ok())
        // The least name is the unversioned one, where there is one.
        .find_map(|files| files.flatten().map(|file| file.path()).filter(|p| is_c_library(p)).min())
        .with_context(|| {
            format!("{} holds no shared library of ADIOS2's C API (libadios2_c)", prefix.display())
        })
}

fn is_c_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut parts = name.trim_start_matches("lib").split('.');
    parts.next().is_some_and(|stem| STEMS.contains(&stem))
        && parts.any(|part| ["so", "dylib", "dll"].contains(&part))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_shared_c_library_is_told_from_its_neighbours() {
        let prefix = tempfile::tempdir().unwrap();
        let folder = prefix.path().join("lib64");
        fs::create_dir(&folder).unwrap();
        for name in ["libadios2_c.a", "libadios2_c_mpi.so", "libadios2_core.so"] {
            fs::write(folder.join(name), "").unwrap();
        }
        assert!(c_library(prefix.path()).unwrap_err().to_string().contains("libadios2_c"));

        let library = folder.join("libadios2_c.so.2.12");
        fs::write(&library, "").unwrap();
        assert_eq!(c_library(prefix.path()).unwrap(), library);
        assert_eq!(c_library(&library).unwrap(), library);
    }
}
