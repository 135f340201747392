//! The files of a dataset (`docs/spec/directory.md`).

use std::fmt;

/// One file of a dataset. It displays as its name on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FileName {
    /// `md.idx`: the header and one record per step.
    Index,
    /// `mmd.0`: the layouts of the records in `md.0`.
    Layouts,
    /// `md.0`: each step's variables and attributes.
    Metadata,
    /// `data.N`: array elements.
    Data(u64),
}

impl FileName {
    /// The file with this name on disk, if the name belongs to the format.
    pub fn parse(name: &str) -> Option<Self> {
        match name {
            "md.idx" => Some(Self::Index),
            "mmd.0" => Some(Self::Layouts),
            "md.0" => Some(Self::Metadata),
            _ => {
                let file = Self::Data(name.strip_prefix("data.")?.parse().ok()?);
                (file.to_string() == name).then_some(file)
            }
        }
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index => f.write_str("md.idx"),
            Self::Layouts => f.write_str("mmd.0"),
            Self::Metadata => f.write_str("md.0"),
            Self::Data(number) => write!(f, "data.{number}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_exact_names_belong_to_the_format() {
        for file in [FileName::Index, FileName::Layouts, FileName::Metadata, FileName::Data(10)] {
            assert_eq!(FileName::parse(&file.to_string()), Some(file));
        }
        for name in ["data.01", "data.+1", "data.", "data.1.bak", "md.1", "profiling.json"] {
            assert_eq!(FileName::parse(name), None, "{name}");
        }
    }
}
