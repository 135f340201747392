//! One record: a header, a struct, and what its pointers lead to (`docs/spec/metadata.md`).

use std::cell::Cell;

use crate::bytes::{ByteOrder, Cursor, Encode};
use crate::layout::Layout;
use crate::layout_id::LayoutId;
use crate::{ElementType, Result, Rule, Value};

const HEADER_LENGTH: usize = 24;

/// What it takes to open a record of some layout.
#[derive(Clone, Copy, Debug)]
pub struct Framing {
    header: HeaderKind,
    byte_order: ByteOrder,
    pointer_size: u64,
    struct_size: u64,
}

/// What follows the layout ID.
#[derive(Clone, Copy, Debug)]
enum HeaderKind {
    /// A `u64` body length and four zeros.
    Long,
    /// A `u32` body length, under description version 1.
    Short,
    /// Four zeros: with no pointers, the body is just the struct.
    Fixed,
}

impl Framing {
    pub fn of(layout: &Layout<'_>) -> Self {
        let mut fields = layout.structs().flat_map(|each| &each.fields);
        let header = match fields.any(|field| field.decoded_type().holds_pointers()) {
            false => HeaderKind::Fixed,
            true if layout.version == 1 => HeaderKind::Short,
            true => HeaderKind::Long,
        };
        let (pointer_size, struct_size) = (layout.top.pointer_size, layout.top.size);
        Self { header, byte_order: layout.byte_order, pointer_size, struct_size }
    }

    pub fn pointer_size(&self) -> u64 {
        self.pointer_size
    }

    /// The bytes that one element takes in a record, where a string is a pointer.
    pub fn width(&self, element_type: ElementType) -> u64 {
        match element_type {
            ElementType::String => self.pointer_size,
            _ => element_type.size() as u64,
        }
    }
}

/// A record's body. Every `at` is an offset from its start, as pointers are.
#[derive(Debug)]
pub struct Record<'a> {
    body: Cursor<'a>,
    framing: Framing,
    /// The bytes that no pointer has led to yet. Targets are never shared, so what is decoded from
    /// a record is bounded by its size.
    unclaimed: Cell<u64>,
}

impl<'a> Record<'a> {
    pub fn decode(record: Cursor<'a>, framing: Framing) -> Result<Self> {
        let mut rest = record.citing(Rule::RecordHeader).in_order(framing.byte_order);
        LayoutId::decode(&mut rest)?;
        let (length, zeros) = match framing.header {
            HeaderKind::Long => (rest.u64("the body's length")?, 4),
            HeaderKind::Short => (rest.u32("the body's length")?.into(), 0),
            HeaderKind::Fixed => (framing.struct_size, 4),
        };
        let body = rest.skip(zeros, "the body")?.take(length, "the record's body")?;
        { body }.take(framing.struct_size, "the record's struct")?;
        let unclaimed = Cell::new(length - framing.struct_size);
        Ok(Self { body: body.citing(Rule::RecordPointer), framing, unclaimed })
    }

    pub fn framing(&self) -> Framing {
        self.framing
    }

    /// The body from `at` on.
    pub fn at(&self, at: u64) -> Result<Cursor<'a>> {
        self.body.skip(at, "a field")
    }

    pub fn word(&self, at: u64, what: &str) -> Result<u64> {
        self.at(at)?.u64(what)
    }

    /// A number at `at`, or the string that the pointer there leads to.
    pub fn value(&self, at: u64, element_type: ElementType) -> Result<Value> {
        let bytes = match element_type {
            ElementType::String => self.text(at, "a string")?,
            _ => self.at(at)?.take(element_type.size() as u64, "a value")?.rest(),
        };
        Ok(Value::decode(bytes, element_type, self.framing.byte_order))
    }

    /// The `count` items of `size` bytes that the pointer at `at` leads to; none if it is null.
    pub fn nullable(
        &self,
        at: u64,
        count: u64,
        size: u64,
        what: &str,
    ) -> Result<Option<Cursor<'a>>> {
        let Some(mut target) = self.follow(at, what)? else { return Ok(None) };
        let items = target.take_items(count, size, what)?;
        self.claim(items.len(), at, what)?;
        Ok(Some(items))
    }

    /// As [`nullable`](Self::nullable), where only an array with no items may be null.
    pub fn array(&self, at: u64, count: u64, size: u64, what: &str) -> Result<Cursor<'a>> {
        match self.nullable(at, count, size, what)? {
            Some(items) => Ok(items),
            None if count == 0 => self.at(at)?.take(0, what),
            None => Err(self.at(at)?.error(format!("{what} is null, but has {count} items"))),
        }
    }

    /// Where each item of an [`array`](Self::array) starts.
    pub fn items(
        &self,
        at: u64,
        count: u64,
        size: u64,
        what: &str,
    ) -> Result<impl Iterator<Item = u64> + use<>> {
        let size = size.max(1);
        let first = self.array(at, count, size, what)?.offset() - self.body.offset();
        Ok((0..count).map(move |item| first + item * size))
    }

    /// The text that the pointer at `at` leads to. A null pointer reads as empty.
    pub fn text(&self, at: u64, what: &str) -> Result<&'a [u8]> {
        let Some(mut target) = self.follow(at, what)? else { return Ok(b"") };
        let text = target.text(what)?;
        self.claim(text.len() as u64 + 1, at, what)?;
        Ok(text)
    }

    fn follow(&self, at: u64, what: &str) -> Result<Option<Cursor<'a>>> {
        let field = self.at(at)?;
        match { field }.unsigned(self.framing.pointer_size, what)? {
            0 => Ok(None),
            pointer if (self.framing.struct_size..=self.body.len()).contains(&pointer) => {
                self.at(pointer).map(Some)
            }
            pointer => Err(field.error(format!(
                "the pointer to {what} is {pointer}, but targets lie from {} to {}",
                self.framing.struct_size,
                self.body.len()
            ))),
        }
    }

    fn claim(&self, length: u64, at: u64, what: &str) -> Result<()> {
        let Some(left) = self.unclaimed.get().checked_sub(length) else {
            return Err(self.at(at)?.error(format!("{what} overlaps another part of the record")));
        };
        self.unclaimed.set(left);
        Ok(())
    }
}

/// Builds a record. Targets follow one another in the order they are added.
pub struct RecordEncoder {
    bytes: Vec<u8>,
    order: ByteOrder,
}

impl RecordEncoder {
    pub fn new(id: LayoutId, struct_size: u64) -> Self {
        let length = HEADER_LENGTH + (struct_size as usize).next_multiple_of(8);
        let mut bytes = Vec::with_capacity(2 * length);
        bytes.extend_from_slice(&id.0);
        bytes.resize(length, 0);
        Self { bytes, order: ByteOrder::Little }
    }

    /// For a layout taken from a dataset, which may be big-endian.
    pub fn in_order(self, order: ByteOrder) -> Self {
        Self { order, ..self }
    }

    pub fn word(&mut self, at: u64, word: u64) {
        self.set_word(HEADER_LENGTH + at as usize, word);
    }

    /// Stores a number at `at`, or a pointer to a string.
    pub fn value(&mut self, at: u64, value: &Value) {
        if value.element_type() == ElementType::String {
            return self.text(at, value.as_bytes());
        }
        let field = &mut self.bytes[HEADER_LENGTH + at as usize..][..value.as_bytes().len()];
        field.copy_from_slice(value.as_bytes());
        self.order.swap_with_native(field, value.element_type().scalar_size());
    }

    pub fn text(&mut self, at: u64, text: &[u8]) {
        self.word(at, self.body_length());
        self.bytes.put_text(text);
    }

    /// Points `at` to `length` new zeros and returns where they start. No bytes make a null pointer.
    pub fn array(&mut self, at: u64, length: usize) -> u64 {
        if length == 0 {
            return 0;
        }
        self.bytes.pad_to(8);
        let start = self.body_length();
        self.word(at, start);
        self.bytes.resize(self.bytes.len() + length, 0);
        start
    }

    pub fn bytes(&mut self, at: u64, bytes: &[u8]) {
        let start = HEADER_LENGTH + self.array(at, bytes.len()) as usize;
        self.bytes[start..][..bytes.len()].copy_from_slice(bytes);
    }

    pub fn words(&mut self, at: u64, words: &[u64]) {
        let start = HEADER_LENGTH + self.array(at, size_of_val(words)) as usize;
        let cells = self.bytes[start..].as_chunks_mut().0;
        cells.iter_mut().zip(words).for_each(|(cell, word)| *cell = word.to_le_bytes());
    }

    pub fn finish(mut self) -> Vec<u8> {
        let body_length = self.body_length();
        self.set_word(LayoutId::LENGTH as usize, body_length);
        self.bytes.pad_to(8);
        self.bytes
    }

    fn set_word(&mut self, at: usize, word: u64) {
        self.bytes.set_u64(at, if self.order == ByteOrder::Big { word.swap_bytes() } else { word });
    }

    fn body_length(&self) -> u64 {
        (self.bytes.len() - HEADER_LENGTH) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FileName;
    use crate::layout::{Field, Struct};
    use crate::testing::{assert_needs, cursor, hex, refusals};

    fn decode(bytes: &[u8]) -> Result<(Vec<u64>, Value)> {
        let fields =
            vec![Field::new("list", "integer[n]", 8, 0), Field::new("text", "string", 8, 8)];
        let layout = Layout::encode(&Struct::new("S", 16, fields), &[]);
        let framing = Framing::of(&Layout::decode(cursor(&layout, FileName::Layouts))?);
        let record = Record::decode(cursor(bytes, FileName::Metadata), framing)?;
        let list = record.array(0, 2, 8, "the list")?.words().collect();
        Ok((list, record.value(8, ElementType::String)?))
    }

    #[test]
    fn pointers_lead_to_targets_of_their_own() {
        let mut record = RecordEncoder::new(LayoutId([7; 12]), 16);
        record.words(0, &[0x6161_6161, 5]);
        record.text(8, b"hi");
        let bytes = record.finish();
        assert_eq!(decode(&bytes).unwrap(), (vec![0x6161_6161, 5], "hi".into()));
        assert_needs(&bytes, 24 + 16 + 16 + 3, decode);
        let patches = [
            (12, &[8][..]),
            (24, &[0]),
            (24, &[8]),
            (24, &[24]),
            (32, &[36]),
            (32, &[16]),
            (58, b"!"),
        ];
        insta::assert_snapshot!(hex(&bytes) + &refusals(&bytes, &patches, decode));
    }
}
