//! Field names, which carry a variable's kind, type and name (`docs/spec/variables.md`).

use std::fmt::{self, Write};

use crate::ElementType;
use crate::layout_id::LayoutId;
use crate::type_text::decimal;

/// How a variable's blocks, from all ranks, make up a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum VariableKind {
    /// One value per step.
    GlobalValue,
    /// One value per rank, which reads as a one-dimensional array.
    LocalValue,
    /// Blocks placed within a shape.
    GlobalArray,
    /// Blocks with no shape or place, read one by one.
    LocalArray,
    /// Blocks stacked along one axis.
    JoinedArray,
}

const PREFIXES: [(VariableKind, &str); 5] = [
    (VariableKind::GlobalValue, "BPg"),
    (VariableKind::LocalValue, "BPl"),
    (VariableKind::GlobalArray, "BPG"),
    (VariableKind::LocalArray, "BPL"),
    (VariableKind::JoinedArray, "BPJ"),
];

impl VariableKind {
    /// Whether the variable holds single values, not arrays.
    pub fn is_value(self) -> bool {
        matches!(self, Self::GlobalValue | Self::LocalValue)
    }
}

impl fmt::Display for VariableKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::GlobalValue => "global value",
            Self::LocalValue => "local value",
            Self::GlobalArray => "global array",
            Self::LocalArray => "local array",
            Self::JoinedArray => "joined array",
        })
    }
}

/// The types by their code, from 1. Two of them take their size from elsewhere.
const fn types(size: usize) -> [ElementType; 16] {
    use ElementType::*;
    [
        I8,
        I16,
        I32,
        I64,
        U8,
        U16,
        U32,
        U64,
        F32,
        F64,
        LongDouble(size),
        C64,
        C128,
        String,
        Char,
        Struct(size),
    ]
}

/// The type with this code. `size` counts only for a long double or a struct.
pub fn type_of_code(code: u64, size: u64) -> Option<ElementType> {
    let size = i32::try_from(size).ok()? as usize;
    match *types(size).get(usize::try_from(code).ok()?.checked_sub(1)?)? {
        ElementType::LongDouble(size) if !matches!(size, 8 | 12 | 16) => None,
        ElementType::Struct(0) => None,
        element_type => Some(element_type),
    }
}

pub fn code_of_type(element_type: ElementType) -> u8 {
    let before = types(element_type.size()).into_iter().take_while(|&each| each != element_type);
    before.count() as u8 + 1
}

/// What a field says about its variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declaration {
    pub name: String,
    pub kind: VariableKind,
    pub element_type: ElementType,
    /// For a struct array, the layout of its elements.
    pub struct_layout: Option<LayoutId>,
    /// Whether the field carries an expression by which to compute the values.
    pub is_derived: bool,
}

impl Declaration {
    pub fn new(name: String, kind: VariableKind, element_type: ElementType) -> Self {
        Self { name, kind, element_type, struct_layout: None, is_derived: false }
    }

    /// `dimensions` is that of the variable's blocks.
    pub fn signature(&self, dimensions: usize) -> Signature {
        let dimensions = if self.kind.is_value() { 0 } else { dimensions };
        Signature { kind: self.kind, element_type: self.element_type, dimensions }
    }

    /// The kind that a field's name starts with.
    pub fn kind_of(field_name: &[u8]) -> Option<VariableKind> {
        let found = PREFIXES.iter().find(|(_, prefix)| field_name.starts_with(prefix.as_bytes()));
        found.map(|&(kind, _)| kind)
    }

    /// Decodes `BPg_<name>`. A value's type is in its type text.
    pub fn decode_value(field_name: &[u8], element_type: ElementType) -> Option<Self> {
        let name = field_name.get(3..)?.strip_prefix(b"_")?;
        Some(Self::new(decode_name(name), Self::kind_of(field_name)?, element_type))
    }

    /// Decodes `BPG_<size>_<code>_<name>` and its variants.
    pub fn decode_typed(field_name: &[u8]) -> Option<Self> {
        let kind = Self::kind_of(field_name)?;
        let (&separator, mut rest) = field_name[3..].split_first()?;
        let is_derived = separator == b'-';
        if is_derived {
            let expression_length = decimal(take_until(&mut rest, b'-')?)?;
            rest = rest.get(usize::try_from(expression_length).ok()?..)?.strip_prefix(b"-")?;
        }
        let size = decimal(take_until(&mut rest, b'_')?)?;
        // ADIOS2 2.8 follows the code with suffixes such as `+5Obzip2+MM`.
        let code = decimal(take_until(&mut rest, b'_')?.split(|&byte| byte == b'+').next()?)?;
        let element_type = type_of_code(code, size)?;
        let struct_layout = match element_type {
            ElementType::Struct(_) => Some(LayoutId::from_hex(take_until(&mut rest, b'_')?)?),
            ElementType::String if kind.is_value() => None,
            _ if element_type.size() as u64 == size && size > 0 => None,
            _ => return None,
        };
        Some(Self { name: decode_name(rest), kind, element_type, struct_layout, is_derived })
    }

    pub fn encode(&self) -> String {
        let Self { name, kind, element_type, .. } = self;
        let prefix = PREFIXES.iter().find(|(each, _)| each == kind).map_or("", |found| found.1);
        if kind.is_value() {
            format!("{prefix}_{name}")
        } else {
            format!("{prefix}_{}_{}_{name}", element_type.size(), code_of_type(*element_type))
        }
    }
}

/// What a variable is, apart from its name and shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    pub kind: VariableKind,
    pub element_type: ElementType,
    /// 0 for a value.
    pub dimensions: usize,
}

impl Signature {
    /// Whether the two are the same to a reader, to whom `char` is `i8`.
    pub fn reads_like(self, other: Self) -> bool {
        let read = |of: Self| Self { element_type: of.element_type.read_as(), ..of };
        read(self) == read(other)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, element_type, dimensions } = self;
        match kind.is_value() {
            true => write!(f, "a {kind} of {element_type}"),
            false => write!(f, "a {dimensions}-D {kind} of {element_type}"),
        }
    }
}

/// Names have no declared encoding. Bytes that are not UTF-8 are spelled `\xNN`, which keeps names
/// apart that differ only in such bytes.
pub fn decode_name(bytes: &[u8]) -> String {
    let mut name = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        name.push_str(chunk.valid());
        if !chunk.invalid().is_empty() {
            let _infallible = write!(name, "{}", chunk.invalid().escape_ascii());
        }
    }
    name
}

fn take_until<'a>(text: &mut &'a [u8], separator: u8) -> Option<&'a [u8]> {
    let (taken, rest) = text.split_at(text.iter().position(|&byte| byte == separator)?);
    *text = &rest[1..];
    Some(taken)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_field_name() {
        let names = [
            "BPG_8_10_a_b",
            "BPL_1_15_rho (kg/m3)",
            "BPJ_16_11_wide",
            "BPG_24_16_0200008d72b6d67f54032261_particles",
            "BPG-4-YS1i-4_9_derived",
            "BPG_8_10+5Obzip2+MM_old",
            "BPG_4_10_size-at-odds-with-type",
            "BPG_8_17_no-such-type",
            "BPG_8_14_array-of-strings",
            "BPX_8_10_no-such-kind",
        ];
        let meaning = |name: &str| match Declaration::decode_typed(name.as_bytes()) {
            Some(it) => {
                format!("{name}: {:?} is {}, derived: {}", it.name, it.signature(1), it.is_derived)
            }
            None => format!("{name}: refused"),
        };
        insta::assert_snapshot!(names.map(meaning).join("\n"));
    }

    #[test]
    fn declarations_come_back() {
        let array = Declaration::new("_a_1".into(), VariableKind::LocalArray, ElementType::C64);
        assert_eq!(array.encode(), "BPL_8_12__a_1");
        assert_eq!(Declaration::decode_typed(array.encode().as_bytes()), Some(array));
        let value = Declaration::new("8_10_t".into(), VariableKind::LocalValue, ElementType::I8);
        assert_eq!(
            Declaration::decode_value(value.encode().as_bytes(), ElementType::I8),
            Some(value)
        );
        assert_eq!(decode_name(b"caf\xe9 \xc3\xa9"), "caf\\xe9 é");
    }
}
