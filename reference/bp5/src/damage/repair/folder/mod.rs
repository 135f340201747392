//! Takes a directory from one side of a [`Journal`] to the other, so that a kill does no harm.
//!
//! All that needs space is written and synced under other names first. Then a few renames put it
//! in place. Between those the dataset reads as before, as after, or with the steps that both have,
//! and the journal's name says that the work is not finished.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::journal::{Journal, State};
use crate::damage::view::Edit;
use crate::store::{Directory, Files};
use crate::{Error, ErrorKind, FileName, Result};

/// The journal's name while the files are between its two sides.
pub(super) const PENDING: &str = "repair.pending";
const STAGED: &str = "repair.staged.";

#[derive(Clone, Debug)]
enum Action {
    /// Writes what a file is to become under another name.
    Stage(String, Edit),
    Rename(String, String),
    Cut(FileName, u64),
    Remove(String),
}

pub(super) struct Folder(PathBuf);

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self(Directory::open(path)?.path().to_owned()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn files(&self) -> Result<Files> {
        Ok(Files(Arc::new(Directory::open(&self.0)?)))
    }

    pub fn interrupted(&self) -> Result<Option<Journal>> {
        self.names()?.iter().any(|name| name == PENDING).then(|| self.journal(PENDING)).transpose()
    }

    /// The journal of the last repair, with its name.
    pub fn latest(&self) -> Result<Option<(String, Journal)>> {
        match (self.interrupted()?, self.repairs()?) {
            (Some(journal), _) => Ok(Some((PENDING.into(), journal))),
            (None, 0) => Ok(None),
            (None, last) => Ok(Some((backup(last), self.journal(&backup(last))?))),
        }
    }

    /// Returns where the journal stays.
    pub fn apply(&self, journal: &Journal) -> Result<PathBuf> {
        let name = backup(self.repairs()?.saturating_add(1));
        self.perform(forward(journal, &name)).map(|()| self.0.join(name))
    }

    /// Finishes an interrupted repair. If the dataset has moved on, only its journal is kept.
    pub fn resume(&self, journal: &Journal, state: State) -> Result<()> {
        match state {
            State::Between => self.apply(journal).map(drop),
            _ => self.perform(vec![Action::Rename(
                PENDING.into(),
                backup(self.repairs()?.saturating_add(1)),
            )]),
        }
    }

    pub fn revert(&self, journal: &Journal, name: &str) -> Result<()> {
        self.perform(backward(journal, name))
    }

    fn perform(&self, actions: Vec<Action>) -> Result<()> {
        let performed = actions
            .iter()
            .try_for_each(|action| self.act(action).map_err(|cause| Error::io(action, cause)));
        for name in self.names().unwrap_or_default().iter().filter(|name| name.starts_with(STAGED))
        {
            let _harmless_if_it_stays = fs::remove_file(self.0.join(name));
        }
        performed
    }

    fn act(&self, action: &Action) -> io::Result<()> {
        match action {
            Action::Stage(name, Edit { file, kept, tail }) => {
                let (old, mut new) =
                    (self.0.join(file.to_string()), File::create(self.0.join(name))?);
                if *kept > 0 && io::copy(&mut File::open(&old)?.take(*kept), &mut new)? < *kept {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                new.write_all(tail)?;
                if let Ok(old) = old.metadata() {
                    new.set_permissions(old.permissions())?;
                }
                // This is also where NFS reports a full quota.
                return new.sync_all();
            }
            Action::Cut(file, length) => {
                let file = File::options().write(true).open(self.0.join(file.to_string()))?;
                file.set_len(*length).and_then(|()| file.sync_all())?;
            }
            Action::Rename(from, to) => fs::rename(self.0.join(from), self.0.join(to))?,
            Action::Remove(name) => match fs::remove_file(self.0.join(name)) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                removed => removed?,
            },
        }
        let _not_every_folder_can_be_synced =
            File::open(&self.0).and_then(|folder| folder.sync_all());
        Ok(())
    }

    /// The number of the last repair that can be undone; 0 if there is none.
    fn repairs(&self) -> Result<u64> {
        let number =
            |name: &String| name.strip_prefix("repair.")?.strip_suffix(".undo")?.parse().ok();
        Ok(self.names()?.iter().filter_map(number).max().unwrap_or(0))
    }

    fn names(&self) -> Result<Vec<String>> {
        self.files()?.0.names().map_err(|cause| Error::io("list the dataset", cause))
    }

    fn journal(&self, name: &str) -> Result<Journal> {
        let stored = fs::read(self.0.join(name))
            .map_err(|cause| Error::io(format_args!("read {name}"), cause))?;
        let unreadable = || {
            Error::new(ErrorKind::InvalidInput, format!("{name} is not what a repair left there"))
        };
        Journal::decode(&stored).ok_or_else(unreadable)
    }
}

fn backup(number: u64) -> String {
    format!("repair.{number}.undo")
}

fn forward(journal: &Journal, backup: &str) -> Vec<Action> {
    let ([layouts, metadata, index], mut script) = (&journal.files, Script::default());
    script.install(PENDING, Edit::whole(FileName::Index, journal.encode()));
    // The new layouts serve the old steps too.
    if layouts.differ() {
        script.replace(layouts.new.file, Some(&layouts.new));
    }
    if metadata.differ() {
        script.replace(FileName::Index, Some(&journal.interim_index()));
        script.replace(FileName::Metadata, Some(&metadata.new));
    }
    script.replace(FileName::Index, Some(&index.new));
    script.end_with(Action::Rename(PENDING.into(), backup.into()))
}

fn backward(journal: &Journal, name: &str) -> Vec<Action> {
    let ([layouts, metadata, index], mut script) = (&journal.files, Script::default());
    script.commit.extend((name != PENDING).then(|| Action::Rename(name.into(), PENDING.into())));
    if metadata.differ() {
        script.replace(FileName::Index, Some(&journal.interim_index()));
        script.replace(FileName::Metadata, metadata.old.as_ref());
    }
    script.replace(FileName::Index, index.old.as_ref());
    if layouts.differ() {
        script.replace(FileName::Layouts, layouts.old.as_ref());
    }
    script.end_with(Action::Remove(PENDING.into()))
}

#[derive(Default)]
struct Script {
    stage: Vec<Action>,
    commit: Vec<Action>,
}

impl Script {
    fn replace(&mut self, file: FileName, with: Option<&Edit>) {
        match with {
            None => self.commit.push(Action::Remove(file.to_string())),
            Some(edit) if edit.tail.is_empty() && edit.kept > 0 => {
                self.commit.push(Action::Cut(file, edit.kept))
            }
            Some(edit) => self.install(&file.to_string(), edit.clone()),
        }
    }

    fn install(&mut self, name: &str, content: Edit) {
        let staged = format!("{STAGED}{}", self.stage.len());
        self.stage.push(Action::Stage(staged.clone(), content));
        self.commit.push(Action::Rename(staged, name.into()));
    }

    fn end_with(self, last: Action) -> Vec<Action> {
        self.stage.into_iter().chain(self.commit).chain([last]).collect()
    }
}

impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Stage(name, _) => write!(f, "write {name}"),
            Self::Rename(from, to) => write!(f, "rename {from} to {to}"),
            Self::Cut(file, _) => write!(f, "cut {file}"),
            Self::Remove(name) => write!(f, "remove {name}"),
        }
    }
}

#[cfg(test)]
mod tests;
