//! Hand-written TOML files, whose mistakes are reported with their line.

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toml::de::{DeTable, DeValue};

/// The `version` key of a file, which must be 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct Version;

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(number: u32) -> Result<Self, String> {
        (number == 1)
            .then_some(Self)
            .ok_or_else(|| format!("this build reads version 1, not version {number}"))
    }
}

impl From<Version> for u32 {
    fn from(_: Version) -> Self {
        1
    }
}

/// A mistake that shows only once a file has been parsed, and the table that holds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    message: String,
    /// From the innermost table outwards: the keys of some lists, and a position that counts
    /// through them.
    path: Vec<(Vec<&'static str>, usize)>,
}

impl<T: Into<String>> From<T> for Mistake {
    fn from(message: T) -> Self {
        Self { message: message.into(), path: Vec::new() }
    }
}

impl Mistake {
    /// Places a mistake in entry `position` of the list `key`.
    pub fn within<E: Into<Self>>(key: &'static str, position: usize) -> impl Fn(E) -> Self {
        move |mistake| Self::within_lists(&[key], position)(mistake)
    }

    /// Likewise, where several lists make one.
    pub(crate) fn within_lists<E: Into<Self>>(
        keys: &[&'static str],
        position: usize,
    ) -> impl Fn(E) -> Self {
        move |mistake| {
            let mut mistake = mistake.into();
            mistake.path.push((keys.to_vec(), position));
            mistake
        }
    }
}

impl std::fmt::Display for Mistake {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

/// The text of a file, and what to call it in errors.
pub struct TomlFile<'a> {
    label: &'a str,
    pub text: String,
}

impl<'a> TomlFile<'a> {
    /// Accepts the byte-order marks and line ends that Windows programs save.
    pub fn new(label: &'a str, bytes: &[u8]) -> Result<Self> {
        let text = match bytes {
            [0xff, 0xfe, rest @ ..] => {
                let units = rest.as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit));
                char::decode_utf16(units).collect::<Result<_, _>>().ok()
            }
            [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
        };
        let text: String = text.ok_or_else(|| anyhow!("{label}: the file is not UTF-8"))?;
        Ok(Self { label, text: text.replace("\r\n", "\n") })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text)
            .map_err(|error| self.error_at(error.span().unwrap_or_default().start, error.message()))
    }

    pub fn locate(&self, mistake: &Mistake) -> anyhow::Error {
        self.error_at(self.offset_of(&mistake.path).unwrap_or(0), &mistake.message)
    }

    fn offset_of(&self, path: &[(Vec<&str>, usize)]) -> Option<usize> {
        let root = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        let (mut value, mut offset) = (&root, 0);
        for (keys, position) in path.iter().rev() {
            let lists = keys.iter().filter_map(|key| value.get(key)?.get_ref().as_array());
            let entry = lists.flatten().nth(*position)?;
            (value, offset) = (entry.get_ref(), entry.span().start);
        }
        Some(offset)
    }

    fn error_at(&self, offset: usize, message: &str) -> anyhow::Error {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        anyhow!("{}, line {line}: {message}", self.label)
    }
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
