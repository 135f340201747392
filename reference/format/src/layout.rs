//! `mmd.0`: descriptions of the structs that records hold (`docs/spec/layouts.md`).

use std::borrow::Cow;
use std::ops::Range;

use crate::bytes::{ByteOrder, Cursor, Encode};
use crate::layout_id::LayoutId;
use crate::type_text::TypeText;
use crate::{Error, FileName, Result, Rule, limits};

const DESCRIPTION_HEADER_LENGTH: usize = 8;
const STRUCT_HEADER_LENGTH: usize = 28;
const FIELD_LENGTH: usize = 16;
const EMPTY_OPTION_TABLE: [u8; 12] = [0; 12];

/// The frame of one entry of `mmd.0`.
#[derive(Clone, Debug)]
pub struct Entry {
    pub id: LayoutId,
    /// Where the description lies in the file. The next entry starts at its end.
    pub description: Range<u64>,
}

impl Entry {
    /// Decodes the two lengths and the ID, in a file of `file_length` bytes.
    pub fn decode(file: &mut Cursor<'_>, file_length: u64) -> Result<Self> {
        let start = *file;
        match file.u64("an entry's ID length")? {
            LayoutId::LENGTH => {}
            // A 32-bit release of ADIOS2 puts both lengths where the first should be.
            both if start.offset() == 0 && start.order().unsigned(&start.rest()[..4]) == 12 => {
                let message = format!(
                    "the ID length is {both:#x}, as 32-bit releases of ADIOS2 up to 2.12 write \
                     it; this reader does not support their datasets"
                );
                return Err(start.place(Error::unsupported(Rule::PointerSize, message)));
            }
            other => return Err(start.error(format!("an entry's ID length is {other}, not 12"))),
        }
        let length = file.u64("an entry's length")?;
        let id = LayoutId::decode(file)?;
        let left = file_length.saturating_sub(file.offset());
        if length > left {
            return Err(
                start.error(format!("an entry needs {length} bytes, but only {left} are left"))
            );
        }
        Ok(Self { id, description: file.offset()..file.offset() + length })
    }

    pub fn encode(id: LayoutId, description: &[u8], out: &mut Vec<u8>) {
        out.put_u64(LayoutId::LENGTH);
        out.put_u64(description.len() as u64);
        out.extend_from_slice(&id.0);
        out.extend_from_slice(description);
    }
}

/// A decoded description: the struct that a record holds, and the structs that it uses.
#[derive(Clone, Debug)]
pub struct Layout<'a> {
    /// Where the description starts in `mmd.0`.
    pub offset: u64,
    /// Its own length, without the padding that its entry may add.
    pub length: u64,
    pub version: u8,
    pub byte_order: ByteOrder,
    pub top: Struct<'a>,
    pub nested: Vec<Struct<'a>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Struct<'a> {
    pub name: Cow<'a, [u8]>,
    pub size: u64,
    pub pointer_size: u64,
    pub fields: Vec<Field<'a>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    pub name: Cow<'a, [u8]>,
    pub type_text: Cow<'a, [u8]>,
    /// The size of one element, even where the field holds a pointer.
    pub size: u64,
    pub offset: u64,
}

impl<'a> Layout<'a> {
    pub fn decode(stored: Cursor<'a>) -> Result<Self> {
        let stored = stored.citing(Rule::LayoutDescription);
        let (mut body, header) = frame(stored, DESCRIPTION_HEADER_LENGTH, 6, "a description")?;
        let (byte_order, version) = match (ByteOrder::from_flag(header[2]), header[3]) {
            (Some(byte_order), version @ (1 | 2)) => (byte_order, version),
            _ => return Err(stored.error("a description has an unknown byte order or version")),
        };
        let length = body.len();
        body = body.in_order(byte_order).skip(header.len() as u64, "the first struct")?;
        let top = Struct::decode(&mut body)?;
        let nested = (0..header[4]).map(|_| Struct::decode(&mut body)).collect::<Result<_>>()?;

        let layout = Self { offset: stored.offset(), length, version, byte_order, top, nested };
        layout.check_nesting()?;
        Ok(layout)
    }

    pub fn encode(top: &Struct<'_>, nested: &[Struct<'_>]) -> Vec<u8> {
        let mut out = vec![0, 0, 0, 2, nested.len() as u8, 0, 0, 0];
        [top].into_iter().chain(nested).for_each(|each| each.encode(&mut out));
        set_split_length(&mut out, 6);
        out
    }

    pub fn structs(&self) -> impl Iterator<Item = &Struct<'a>> {
        [&self.top].into_iter().chain(&self.nested)
    }

    /// The nested struct that a field's elements are.
    pub fn struct_of(&self, field: &Field<'_>) -> Result<&Struct<'a>> {
        let name = field.decoded_type().base;
        let found = self.nested.iter().find(|nested| nested.name == name);
        found.ok_or_else(|| self.field_error(field, "names a struct that is not described"))
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::damaged(Rule::LayoutDescription, message).at(FileName::Layouts, self.offset)
    }

    pub fn field_error(&self, field: &Field<'_>, problem: &str) -> Error {
        let (name, type_text) = (field.name.escape_ascii(), field.type_text.escape_ascii());
        self.error(format!("the field \"{name}\" of type \"{type_text}\" {problem}"))
    }

    /// Walks down one level at a time. A struct that contains itself never runs out of levels.
    fn check_nesting(&self) -> Result<()> {
        let mut level = vec![&self.top];
        for _ in 0..limits::NESTING {
            let fields = level.iter().flat_map(|outer| &outer.fields);
            let mut used: Vec<_> = fields.map(|field| field.decoded_type().base).collect();
            used.dedup();
            level = self.structs().filter(|inner| used.contains(&&*inner.name)).collect();
            if level.is_empty() {
                return Ok(());
            }
        }
        Err(self
            .error(format!("structs contain themselves, or nest over {} deep", limits::NESTING)))
    }
}

impl<'a> Struct<'a> {
    /// A struct of a 64-bit writer.
    pub fn new(name: impl Into<String>, size: u64, fields: Vec<Field<'a>>) -> Self {
        Self { name: name.into().into_bytes().into(), size, pointer_size: 8, fields }
    }

    fn decode(description: &mut Cursor<'a>) -> Result<Self> {
        let (whole, _) = frame(*description, STRUCT_HEADER_LENGTH, 24, "a struct")?;
        description.take(whole.len(), "a struct")?;

        // Texts are never shared, so their total is bounded, however many fields there are.
        let mut unclaimed = whole.len();
        let mut text = |table: &mut Cursor<'_>, what| {
            let text = whole.skip(table.u32(what)?.into(), what)?.text(what)?;
            let left = unclaimed.checked_sub(text.len() as u64);
            unclaimed = left.ok_or_else(|| table.error("a struct's texts overlap"))?;
            Ok(Cow::Borrowed(text))
        };

        let mut header = whole.skip(4, "a struct's name")?;
        let name = text(&mut header, "a struct's name")?;
        let field_count = header.u32("the field count")?;
        let size = header.u32("a struct's size")?.into();
        let pointer_size = header.u8("the pointer size")?.into();
        if !matches!(pointer_size, 4 | 8) {
            return Err(whole.error(format!("a struct has pointers of {pointer_size} bytes")));
        }
        let mut table = whole
            .skip(header.u8("the field table")?.into(), "the field table")?
            .take_items(field_count.into(), FIELD_LENGTH as u64, "the field table")?;
        let mut field = || {
            Ok(Field {
                name: text(&mut table, "a field's name")?,
                type_text: text(&mut table, "a field's type")?,
                size: table.u32("a field's size")?.into(),
                offset: table.u32("a field's offset")?.into(),
            })
        };
        let fields = (0..field_count).map(|_| field()).collect::<Result<_>>()?;
        Ok(Self { name, size, pointer_size, fields })
    }

    fn encode(&self, out: &mut Vec<u8>) {
        let texts_at = STRUCT_HEADER_LENGTH + FIELD_LENGTH * self.fields.len();
        let of_fields = self.fields.iter().flat_map(|field| [&field.name, &field.type_text]);
        let texts = [&self.name].into_iter().chain(of_fields);
        let texts_length: usize = texts.clone().map(|text| text.len() + 1).sum();
        let texts_end = texts_at + texts_length.next_multiple_of(4);
        let options_at = (texts_end as u32).to_le_bytes();

        let start = out.len();
        out.reserve(texts_end + EMPTY_OPTION_TABLE.len());
        out.extend([0, 0, 2, 0]); // length (low half), version, little-endian
        out.put_u32(texts_at as u32);
        out.put_u32(self.fields.len() as u32);
        out.put_u32(self.size as u32);
        out.extend([8, STRUCT_HEADER_LENGTH as u8, 2, 0]); // pointers, table, IEEE little-endian
        out.extend([options_at[0], options_at[1], 0, 8]); // options (low half), 0, alignment
        out.extend([0, 0, options_at[2], options_at[3]]); // length and options (high halves)
        let mut text_at = texts_at + self.name.len() + 1;
        for field in &self.fields {
            for text in [&field.name, &field.type_text] {
                out.put_u32(text_at as u32);
                text_at += text.len() + 1;
            }
            out.put_u32(field.size as u32);
            out.put_u32(field.offset as u32);
        }
        texts.for_each(|text| out.put_text(text));
        out.resize(start + texts_end, 0);
        out.extend(EMPTY_OPTION_TABLE);
        set_split_length(&mut out[start..], 24);
    }
}

impl Field<'_> {
    pub fn new(
        name: impl Into<String>,
        type_text: impl Into<String>,
        size: u64,
        offset: u64,
    ) -> Self {
        let bytes = |text: String| text.into_bytes().into();
        Self { name: bytes(name.into()), type_text: bytes(type_text.into()), size, offset }
    }

    pub fn decoded_type(&self) -> TypeText<'_> {
        TypeText::decode(&self.type_text)
    }
}

/// A description or a struct, and its header. Their length is stored as two big-endian halves, the
/// low one first in the header and the high one at `high_half_at`.
fn frame<'a>(
    bytes: Cursor<'a>,
    header_length: usize,
    high_half_at: usize,
    what: &str,
) -> Result<(Cursor<'a>, &'a [u8])> {
    let header = { bytes }.take(header_length as u64, what)?.rest();
    let length = [header[high_half_at], header[high_half_at + 1], header[0], header[1]];
    Ok(({ bytes }.take(u32::from_be_bytes(length).into(), what)?, header))
}

fn set_split_length(framed: &mut [u8], high_half_at: usize) {
    let length = (framed.len() as u32).to_be_bytes();
    framed[high_half_at..][..2].copy_from_slice(&length[..2]);
    framed[..2].copy_from_slice(&length[2..]);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_needs, cursor, hex, refusals};

    fn decode(bytes: &[u8]) -> Result<u64> {
        Layout::decode(cursor(bytes, FileName::Layouts)).map(|layout| layout.length)
    }

    #[test]
    fn a_description() {
        let top = Struct::new("Outer", 8, vec![Field::new("a", "Inner", 8, 0)]);
        let nested = [Struct::new("Inner", 8, vec![Field::new("b", "float", 8, 0)])];
        let bytes = Layout::encode(&top, &nested);
        let layout = Layout::decode(cursor(&bytes, FileName::Layouts)).unwrap();
        assert_eq!(layout.struct_of(&top.fields[0]).unwrap(), &nested[0]);
        assert_eq!(layout.top, top);
        assert_needs(&bytes, bytes.len(), decode);
        let float = bytes.windows(5).position(|text| text == b"float").unwrap();
        let patches =
            [(3, &[3][..]), (4, &[2]), (12, &[200]), (16, &[9]), (24, &[2]), (float, b"Inner")];
        insta::assert_snapshot!(hex(&bytes) + &refusals(&bytes, &patches, decode));
    }

    #[test]
    fn lengths_beyond_64_kib_use_their_high_half() {
        let top = Struct::new("S", 8, vec![Field::new("a".repeat(70_000), "float", 8, 0)]);
        let bytes = Layout::encode(&top, &[]);
        assert_eq!(Layout::decode(cursor(&bytes, FileName::Layouts)).unwrap().top, top);
    }

    #[test]
    fn an_entry() {
        let mut bytes = Vec::new();
        Entry::encode(LayoutId([7; 12]), b"four", &mut bytes);
        let decode =
            |bytes: &[u8]| Entry::decode(&mut cursor(bytes, FileName::Layouts), bytes.len() as u64);
        let Entry { id, description } = decode(&bytes).unwrap();
        assert_eq!((id, description), (LayoutId([7; 12]), 28..32));
        assert_needs(&bytes, 32, decode);
        insta::assert_snapshot!(refusals(&bytes, &[(0, &[13]), (4, &[4]), (8, &[5])], decode));
    }
}
