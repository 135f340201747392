//! Installing what a task needs. `ci/common.sh` does the same for scripts, in the same folder.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

/// The tools folder `name`, made by `fill` unless an earlier run finished it.
pub fn once(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = tools()?.join(name);
    let marker = folder.join(".complete");
    if !marker.exists() {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fill(&folder).with_context(|| format!("cannot install {name}"))?;
        fs::write(marker, "")?;
    }
    Ok(folder)
}

fn tools() -> Result<PathBuf> {
    let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = || folder("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let tools = folder("BP5_TOOLS").or_else(|| Some(cache()?.join("bp5-tools")));
    let tools = std::path::absolute(tools.context("there is no home folder; set BP5_TOOLS")?)?;
    fs::create_dir_all(&tools)?;
    Ok(tools)
}

/// An environment of conda-forge's packages.
pub fn conda(sh: &Shell, name: &str, packages: &[&str]) -> Result<PathBuf> {
    once(name, |prefix| {
        let options = ["--yes", "--quiet", "--override-channels", "--channel=conda-forge"];
        Ok(cmd!(sh, "micromamba create {options...} --prefix {prefix} {packages...}").run()?)
    })
}

/// A program from crates.io, unless it is on the path already.
pub fn cargo(sh: &Shell, name: &str, version: &str) -> Result<PathBuf> {
    let program = format!("{name}{}", env::consts::EXE_SUFFIX);
    if is_on_path(&program) {
        return Ok(program.into());
    }
    let root = once(&format!("{name}-{version}"), |root| {
        // It only starts other programs, so an unoptimized build, which is far quicker, will do.
        let install = cmd!(sh, "cargo install --locked --debug --root {root} {name}@{version}");
        Ok(install.env("CARGO_PROFILE_DEV_DEBUG", "false").run()?)
    })?;
    Ok(root.join("bin").join(program))
}

/// Installs Debian packages if this is root, and otherwise says how.
pub fn debian(sh: &Shell, packages: &[&str]) -> Result<()> {
    let is_root = cmd!(sh, "id -u").read().is_ok_and(|id| id == "0");
    ensure!(
        is_root && is_on_path("apt-get"),
        "tools are missing; on Debian or Ubuntu: sudo apt-get install {}",
        packages.join(" ")
    );
    cmd!(sh, "apt-get -qq update").run()?;
    let install = cmd!(sh, "apt-get -qq install --yes --no-install-recommends {packages...}");
    Ok(install.env("DEBIAN_FRONTEND", "noninteractive").ignore_stdout().run()?)
}

pub fn is_on_path(program: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|folder| folder.join(program).is_file())
}
