//! Rust's standard library for another target: rustup's, or one built from source.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::provision;

/// Provides the library, and returns its sysroot if that is not the toolchain's own.
pub fn provide(sh: &Shell, triple: &str) -> Result<Option<PathBuf>> {
    if Path::new(&cmd!(sh, "rustc --print target-libdir --target {triple}").read()?).is_dir() {
        return Ok(None);
    }
    let banner = cmd!(sh, "rustc --version").read()?;
    let version = banner.split(' ').nth(1).context("rustc gave no version")?;
    // conda-forge goes first, since it answers promptly where rustup's servers are out of reach.
    let source = format!("rust-src={version}");
    let Ok(source) = provision::conda(sh, &format!("rust-src-{version}"), &[&source]) else {
        cmd!(sh, "rustup target add {triple}").run()?;
        return Ok(None);
    };
    let name = format!("std-{version}-{triple}");
    provision::once(&name, |sysroot| build(sh, &source, triple, sysroot)).map(Some)
}

/// Unlike `-Zbuild-std`, a sysroot is built once and admits no unstable feature to our own code.
fn build(sh: &Shell, source: &Path, triple: &str, sysroot: &Path) -> Result<()> {
    let manifest = source.join("lib/rustlib/src/rust/library/sysroot/Cargo.toml");
    let scratch = sh.create_temp_dir()?;
    cmd!(sh, "cargo build --quiet --locked --release --manifest-path {manifest} --target {triple}")
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_ENCODED_RUSTFLAGS", "-Zforce-unstable-if-unmarked\x1f--cap-lints=allow")
        .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1")
        .env("CARGO_TARGET_DIR", scratch.path())
        .run()?;
    let libraries = sysroot.join("lib/rustlib").join(triple).join("lib");
    fs::create_dir_all(&libraries)?;
    for file in sh.read_dir(scratch.path().join(triple).join("release/deps"))? {
        if file.extension().is_some_and(|extension| extension == "rlib" || extension == "rmeta") {
            sh.copy_file(file, &libraries)?;
        }
    }
    Ok(())
}
