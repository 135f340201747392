//! Finding ADIOS2's libraries and headers in an installation or a build directory.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// Where CMake, Debian, Windows and the wheels put libraries.
const FOLDERS: &[&str] =
    &["", "lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "bin", "adios2"];

pub(super) fn c_library(prefix: &Path) -> Result<PathBuf> {
    ensure!(prefix.exists(), "{} does not exist", prefix.display());
    let prefix = path::absolute(prefix)?;
    if prefix.is_file() {
        return Ok(prefix);
    }
    library(&prefix, &["adios2_c", "adios2_serial_c"]).with_context(|| {
        format!("{} holds no shared library of ADIOS2's C API (libadios2_c)", prefix.display())
    })
}

/// A shared library that goes by one of these names.
pub(super) fn library(prefix: &Path, stems: &[&str]) -> Option<PathBuf> {
    let is_wanted = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut parts = name.trim_start_matches("lib").split('.');
        parts.next().is_some_and(|stem| stems.contains(&stem))
            && parts.any(|part| ["so", "dylib", "dll"].contains(&part))
    };
    FOLDERS
        .iter()
        .filter_map(|folder| prefix.join(folder).read_dir().ok())
        // The least name is the unversioned one, where there is one.
        .find_map(|files| files.flatten().map(|file| file.path()).filter(is_wanted).min())
}

/// The folders that may hold the headers of the C++ API.
pub(super) fn header_folders(prefix: &Path) -> Vec<PathBuf> {
    let installed = ["include", "adios2/include", "include/adios2/build/serial", "source"];
    let mut folders = installed.map(|folder| prefix.join(folder)).to_vec();
    if let Some(sources) = cmake_setting(prefix, "ADIOS2_SOURCE_DIR") {
        folders.extend(["source", "bindings/CXX", "bindings/CXX11"].map(|f| sources.join(f)));
    }
    folders.retain(|folder| folder.is_dir());
    folders
}

/// A path that CMake has recorded in a build directory.
pub(super) fn cmake_setting(prefix: &Path, name: &str) -> Option<PathBuf> {
    let cache = fs::read_to_string(prefix.join("CMakeCache.txt")).ok()?;
    let line = cache.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(PathBuf::from(line.split_once('=')?.1)).filter(|path| path.exists())
}

#[cfg(test)]
mod tests {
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
