//! `provenance.toml`, as far as regenerating needs it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use xshell::Shell;

#[derive(Deserialize)]
struct Provenance {
    dataset: Vec<Dataset>,
}

#[derive(Deserialize)]
pub struct Dataset {
    pub name: String,
    pub producer: String,
    pub version: String,
    pub platform: String,
    /// It is written from the first.
    pub cases: Vec<String>,
    pub writer: Option<Writer>,
}

/// What can write a dataset again.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Writer {
    /// An implementation of the suite's catalogue.
    Impl(String),
    /// The C library in this package of conda-forge's.
    Conda(String),
}

impl Dataset {
    pub fn is_by_reference(&self) -> bool {
        self.producer == "reference"
    }

    pub fn path_in(&self, root: &Path) -> PathBuf {
        root.join(format!("{}.bp", self.name))
    }
}

pub fn load(sh: &Shell) -> Result<Vec<Dataset>> {
    let path = Path::new(super::DATASETS).join("provenance.toml");
    let provenance: Provenance =
        toml::from_str(&sh.read_file(&path)?).with_context(|| path.display().to_string())?;
    Ok(provenance.dataset)
}
