//! The named parts of a dataset, and the edits that a scenario makes to them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Display;

use anyhow::{Result, bail};
use serde::Deserialize;
use wildmatch::WildMatch;

/// What a part holds instead of its own bytes.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "expected a number, a text, or a table with add, hex, append, cut or like")]
pub(super) enum Edit {
    /// A number of the part's width. -1 is all one bits.
    Number(i64),
    Text(String),
    Add {
        add: i64,
    },
    Bytes {
        #[serde(with = "const_hex::serde")]
        hex: Vec<u8>,
    },
    /// Is followed by these, among which a number is a word.
    Append {
        append: Vec<Edit>,
    },
    /// Loses this many bytes at its end.
    Cut {
        cut: usize,
    },
    /// The bytes of a part that was assembled before it.
    Like {
        like: String,
    },
}

/// A scenario's edits, by the paths that they apply to. `*` in a path stands for any text.
pub(super) struct Editor {
    edits: Vec<(WildMatch, Edit)>,
    assembled: RefCell<BTreeMap<String, Vec<u8>>>,
    missed: RefCell<Option<String>>,
}

impl Editor {
    pub fn new(edits: BTreeMap<String, Edit>) -> Self {
        let edits = edits.into_iter().map(|(path, edit)| (WildMatch::new(&path), edit)).collect();
        Self { edits, assembled: RefCell::default(), missed: RefCell::default() }
    }

    pub fn file(&self, name: &str, big_endian: bool) -> Part<'_> {
        Part { editor: self, path: name.to_owned(), big_endian }
    }

    /// An edit that met no part would leave a sound dataset, and a case that cannot fail.
    pub fn check_all_applied(&self) -> Result<()> {
        let assembled = self.assembled.borrow();
        let mut paths = self.edits.iter().map(|(path, _)| path);
        let idle = paths.find(|path| !assembled.keys().any(|part| path.matches(part)));
        if let Some(path) = idle.map(ToString::to_string).or(self.missed.take()) {
            let parts: Vec<_> = assembled.keys().map(String::as_str).collect();
            bail!("no part is called {path:?} in time; the parts are:\n{}", parts.join("\n"));
        }
        Ok(())
    }

    fn earlier(&self, path: &str) -> Vec<u8> {
        let (assembled, pattern) = (self.assembled.borrow(), WildMatch::new(path));
        let found = assembled.iter().find(|(part, _)| pattern.matches(part));
        found.map(|(_, bytes)| bytes.clone()).unwrap_or_else(|| {
            self.missed.replace(Some(path.to_owned()));
            Vec::new()
        })
    }
}

/// A file, a structure or a single field, known by a path such as `md.idx/step 1/flushes`.
#[derive(Clone)]
pub(super) struct Part<'a> {
    editor: &'a Editor,
    path: String,
    big_endian: bool,
}

impl Part<'_> {
    pub fn at(&self, name: impl Display) -> Self {
        Self { path: format!("{}/{name}", self.path), ..*self }
    }

    /// For what the specification marks **BE** or **LE**.
    pub fn in_order(&self, big_endian: bool) -> Self {
        Self { big_endian, ..self.clone() }
    }

    /// The part's bytes: these pieces, as edited. Whatever encloses it is measured afterwards, so
    /// an edit makes no length, pointer or hash wrong but the one that it names.
    pub fn of<B: AsRef<[u8]>>(&self, pieces: impl IntoIterator<Item = B>) -> Vec<u8> {
        let mut bytes = Vec::new();
        pieces.into_iter().for_each(|piece| bytes.extend_from_slice(piece.as_ref()));
        for (_, edit) in self.editor.edits.iter().filter(|(path, _)| path.matches(&self.path)) {
            bytes = self.edited(bytes, edit);
        }
        if !self.editor.edits.is_empty() {
            self.editor.assembled.borrow_mut().insert(self.path.clone(), bytes.clone());
        }
        bytes
    }

    pub fn bytes(&self, name: &str, bytes: impl AsRef<[u8]>) -> Vec<u8> {
        self.at(name).of([bytes])
    }

    pub fn number(&self, name: impl Display, width: usize, number: usize) -> Vec<u8> {
        self.at(name).holding(width, number as u64)
    }

    pub fn word(&self, name: impl Display, word: u64) -> Vec<u8> {
        self.at(name).holding(8, word)
    }

    pub fn holding(&self, width: usize, number: u64) -> Vec<u8> {
        self.of([self.encode(width, number.into())])
    }

    /// Turns little-endian numbers of this width into the part's order, or back.
    pub fn ordered(&self, width: usize, mut numbers: Vec<u8>) -> Vec<u8> {
        if self.big_endian {
            numbers.chunks_mut(width.max(1)).for_each(<[u8]>::reverse);
        }
        numbers
    }

    fn encode(&self, width: usize, number: i128) -> Vec<u8> {
        let bytes = (0..width).map(|byte| (number >> (8 * byte).min(127)) as u8);
        self.ordered(width, bytes.collect())
    }

    fn edited(&self, bytes: Vec<u8>, edit: &Edit) -> Vec<u8> {
        let width = bytes.len();
        match edit {
            &Edit::Number(number) => self.encode(width, number.into()),
            &Edit::Add { add } => {
                let bytes = self.ordered(width, bytes);
                let number = bytes.iter().rfold(0, |number, &byte| number << 8 | i128::from(byte));
                self.encode(width, number.wrapping_add(add.into()))
            }
            Edit::Text(text) => text.clone().into_bytes(),
            Edit::Bytes { hex } => hex.clone(),
            Edit::Append { append } => {
                let more = append.iter().flat_map(|piece| self.edited(vec![0; 8], piece));
                bytes.into_iter().chain(more).collect()
            }
            &Edit::Cut { cut } => bytes[..width.saturating_sub(cut)].to_vec(),
            Edit::Like { like } => self.editor.earlier(like),
        }
    }
}
