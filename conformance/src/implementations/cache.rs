//! The folder that keeps installed implementations between runs.

use std::env;
use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{self, Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use include_dir::Dir;

/// The longest that an installer may run, or that a run waits for another run's installer.
pub(super) const PATIENCE: Duration = Duration::from_secs(15 * 60);
pub(super) const POLL: Duration = Duration::from_millis(50);

const OVERRIDE: &str = "BP5_CONFORMANCE_CACHE";
const COMPLETE: &str = ".complete";

/// A part of an entry's name that changes with what the entry is made from.
pub(super) fn fingerprint(ingredients: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    ingredients.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

pub(super) struct Cache {
    root: PathBuf,
}

impl Cache {
    pub(super) fn of_user() -> Result<Self> {
        let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let shared = || {
            folder("XDG_CACHE_HOME")
                .or_else(|| folder("LOCALAPPDATA"))
                .or_else(|| Some(env::home_dir()?.join(".cache")))
        };
        let root = folder(OVERRIDE)
            .or_else(|| Some(shared()?.join("bp5-conformance")))
            .with_context(|| format!("there is no home folder to install into; set {OVERRIDE}"))?;
        Ok(Self { root: path::absolute(root)? })
    }

    /// The folder `name`, made by `fill` unless it is already complete.
    ///
    /// A conda environment cannot be moved once made, so an entry is built in place under a lock
    /// and counts only once its marker exists. What an interrupted run left is built again.
    pub(super) fn entry(
        &self,
        name: &str,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let folder = self.root.join(name);
        let marker = folder.join(COMPLETE);
        if marker.exists() {
            return Ok(folder);
        }
        let _lock = self.lock(name).with_context(|| {
            format!("cannot install into {} (set {OVERRIDE} to move it)", self.root.display())
        })?;
        if !marker.exists() {
            if folder.exists() {
                fs::remove_dir_all(&folder)?;
            }
            fill(&folder)?;
            File::create(marker)?;
        }
        Ok(folder)
    }

    /// A folder with the files that the program embeds.
    pub(super) fn unpacked(&self, name: &str, files: &Dir) -> Result<PathBuf> {
        let contents: Vec<_> = files.files().map(|file| (file.path(), file.contents())).collect();
        self.entry(&format!("{name}-{}", fingerprint(&contents)), |folder| {
            fs::create_dir(folder)?;
            contents.iter().try_for_each(|(name, bytes)| Ok(fs::write(folder.join(name), bytes)?))
        })
    }

    fn lock(&self, name: &str) -> Result<File> {
        fs::create_dir_all(&self.root)?;
        let file = File::create(self.root.join(format!("{name}.lock")))?;
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) if start.elapsed() < PATIENCE => sleep(POLL),
                Err(TryLockError::WouldBlock) => bail!("another run is still installing {name}"),
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::thread;

    use super::*;

    #[test]
    fn concurrent_runs_install_once_and_all_see_the_whole_entry() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache { root: root.path().to_owned() };
        let installs = AtomicUsize::new(0);
        let fill = |folder: &Path| {
            installs.fetch_add(1, Ordering::SeqCst);
            fs::create_dir(folder)?;
            sleep(2 * POLL);
            Ok(fs::write(folder.join("library"), "")?)
        };
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert!(cache.entry("a", fill).unwrap().join("library").exists()));
            }
        });
        assert_eq!(installs.into_inner(), 1);
    }

    #[test]
    fn a_failed_install_is_started_afresh() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache { root: root.path().to_owned() };
        let failed = cache.entry("a", |folder| {
            fs::create_dir_all(folder.join("half"))?;
            bail!("no network")
        });
        assert_eq!(failed.unwrap_err().to_string(), "no network");
        let folder = cache.entry("a", |folder| Ok(fs::create_dir(folder)?)).unwrap();
        assert!(!folder.join("half").exists());
    }
}
