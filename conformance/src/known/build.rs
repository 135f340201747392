//! What a build of ADIOS2 is, as far as its faults depend on it.

use std::collections::BTreeSet;
use std::fmt;

use semver::Version;
use serde::Deserialize;

use crate::protocol::Greeting;

/// The interface through which an adapter drives ADIOS2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Api {
    C,
    #[serde(rename = "c++")]
    Cpp,
    Python,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Build {
    pub release: Version,
    pub api: Api,
    /// Those of the greeting, and `mpi` if several ranks can write.
    pub features: BTreeSet<String>,
}

impl Build {
    /// An adapter of ADIOS2 greets as `adios2-VERSION`, with a suffix unless it uses the C API.
    pub fn of(greeting: &Greeting) -> Option<Self> {
        let name = greeting.name.strip_prefix("adios2-")?;
        let (numbers, api) = match name.split_once('-') {
            None => (name, Api::C),
            Some((numbers, "cpp")) => (numbers, Api::Cpp),
            Some((numbers, "python" | "mpi")) => (numbers, Api::Python),
            Some(_) => return None,
        };
        let named = release(numbers)?;
        let is_named =
            |stated: &Version| (stated.major, stated.minor) == (named.major, named.minor);
        let release = release(&greeting.version).filter(is_named).unwrap_or(named);

        let writing = greeting.writer.iter().flat_map(|writer| &writer.features);
        let reading = greeting.reader.iter().flat_map(|reader| &reader.features);
        let has_ranks = greeting.writer.as_ref().is_some_and(|writer| writer.max_ranks > 1);
        let features = writing.chain(reading).map(ToString::to_string);
        Some(Self {
            release,
            api,
            features: features.chain(has_ranks.then(|| "mpi".into())).collect(),
        })
    }

    /// The name that lists have for every build of its minor release.
    pub fn series(&self) -> String {
        format!("adios2-{}.{}", self.release.major, self.release.minor)
    }
}

/// ADIOS2's versions have two to four numbers, of which the fourth counts commits or uploads.
fn release(text: &str) -> Option<Version> {
    let mut numbers = text.split('.').map_while(|number| number.parse().ok());
    Some(Version::new(numbers.next()?, numbers.next()?, numbers.next().unwrap_or(0)))
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::C => "C",
            Self::Cpp => "C++",
            Self::Python => "Python",
        })
    }
}
