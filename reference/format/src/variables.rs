//! The variable record: what one rank wrote in one step (`docs/spec/variables.md`).

use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use crate::array_entry::{ArrayEntry, EntryLayout, Extras, FIXED_MEMBERS, StoredEntry};
use crate::bytes::Cursor;
use crate::field_name::Declaration;
use crate::layout::{Field, Layout, Struct};
use crate::layout_id::LayoutId;
use crate::record::{Framing, Record, RecordEncoder};
use crate::type_text::TypeText;
use crate::{ByteOrder, ElementType, Result, Rule, Value};

pub const STRUCT_NAME: &str = "MetaData";
/// Where ADIOS2 and this crate put the count of a rank's data bytes.
pub const DATA_SIZE_OFFSET: u64 = 16;

/// What a record holds for a variable that is present.
#[derive(Clone, Debug, PartialEq)]
pub enum Content<Entry = ArrayEntry> {
    Value(Value),
    Array(Entry),
}

/// Where a variable lies in a record.
#[derive(Clone, Copy, Debug)]
pub enum Slot {
    Value(u64),
    Array(EntryLayout),
}

impl Slot {
    pub fn offset(&self) -> u64 {
        match self {
            Self::Value(at) => *at,
            Self::Array(entry) => entry.offset(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct VariableField {
    pub declaration: Declaration,
    pub slot: Slot,
}

/// The layout of variable records, understood.
#[derive(Clone, Debug)]
pub struct VariableLayout {
    framing: Framing,
    word_count_at: u64,
    bits_at: u64,
    data_size_at: u64,
    /// In the order of their bits.
    pub fields: Vec<VariableField>,
    /// The hash of each field's name with its number, in order.
    by_name: Vec<(u64, usize)>,
    hasher: RandomState,
}

impl VariableLayout {
    pub fn decode(layout: &Layout<'_>) -> Result<Self> {
        let (word_count, bits, data_size, mut rest) = match &layout.top.fields[..] {
            [word_count, bits, data_size, rest @ ..]
                if layout.top.name == STRUCT_NAME.as_bytes() && word_count.size == 8 =>
            {
                (word_count, bits, data_size, rest)
            }
            _ => return Err(layout.error("the layout is not that of a variable record")),
        };
        let framing = Framing::of(layout);
        let (mut fields, mut least_size) = (Vec::new(), 0);
        while let Some(first) = rest.first() {
            let (field, used) = VariableField::decode(layout, rest)?;
            let width = match field.slot {
                Slot::Value(_) => framing.width(field.declaration.element_type),
                Slot::Array(_) => 3 * 8 + 4 * framing.pointer_size(),
            };
            least_size += width;
            if least_size.max(first.offset + width) > layout.top.size {
                return Err(layout.field_error(first, "does not fit in its struct"));
            }
            fields.push(field);
            rest = &rest[used..];
        }
        let hasher = RandomState::new();
        let hashes = fields.iter().map(|field| hasher.hash_one(&field.declaration.name));
        let mut by_name: Vec<_> = hashes.zip(0..).collect();
        by_name.sort_unstable();
        Ok(Self {
            framing,
            word_count_at: word_count.offset,
            bits_at: bits.offset,
            data_size_at: data_size.offset,
            fields,
            by_name,
            hasher,
        })
    }

    /// The numbers of the fields with this name. A variable defined twice has two.
    pub fn named(&self, name: &str) -> impl Iterator<Item = usize> {
        let wanted = self.hasher.hash_one(name);
        let first = self.by_name.partition_point(|&(hash, _)| hash < wanted);
        let alike = self.by_name[first..].iter().take_while(move |&&(hash, _)| hash == wanted);
        alike.map(|&(_, number)| number).filter(move |&it| self.fields[it].declaration.name == name)
    }
}

impl VariableField {
    /// Decodes the variable that starts at the first of `fields`, and counts the fields it takes.
    fn decode(layout: &Layout<'_>, fields: &[Field<'_>]) -> Result<(Self, usize)> {
        let first = &fields[0];
        let unknown = || layout.field_error(first, "is no variable").citing(Rule::VariableField);

        if Declaration::kind_of(&first.name).ok_or_else(unknown)?.is_value() {
            let type_text = Some(first.decoded_type()).filter(|found| !found.is_pointer);
            let element_type = type_text.and_then(|found| found.element_type(first.size));
            let declaration =
                element_type.and_then(|found| Declaration::decode_value(&first.name, found));
            let declaration = declaration.ok_or_else(unknown)?;
            return Ok((Self { declaration, slot: Slot::Value(first.offset) }, 1));
        }
        if let Some(extras) = Extras::decode(&first.type_text) {
            let declaration = Declaration::decode_typed(&first.name).ok_or_else(unknown)?;
            let members = &layout.struct_of(first)?.fields;
            let entry = EntryLayout::decode(layout, members, first.offset, extras)?;
            return Ok((Self { declaration, slot: Slot::Array(entry) }, 1));
        }

        // ADIOS2 2.8 makes each member a field of its own, and names the array in the fifth.
        let name = fields.get(4).and_then(|count| count.name.strip_suffix(b"_Count"));
        let declaration = name.and_then(Declaration::decode_typed);
        let declaration = declaration.filter(|found| !found.kind.is_value()).ok_or_else(unknown)?;
        let is_member = |number: usize, suffix: &[u8]| {
            fields.get(number).is_some_and(|field| {
                field.decoded_type().is_pointer && field.name.ends_with(suffix)
            })
        };
        let operator = is_member(FIXED_MEMBERS.len(), b"_DataLengths");
        let statistics = is_member(FIXED_MEMBERS.len() + usize::from(operator), b"_MinMax");
        let extras = Extras { operator, statistics };
        let entry = EntryLayout::decode(layout, fields, 0, extras)?;
        Ok((Self { declaration, slot: Slot::Array(entry) }, extras.member_count()))
    }
}

/// A variable record, whose variables are decoded only when asked for.
#[derive(Debug)]
pub struct VariableRecord<'a> {
    record: Record<'a>,
    layout: &'a VariableLayout,
    bits: Cursor<'a>,
}

impl<'a> VariableRecord<'a> {
    pub fn decode(bytes: Cursor<'a>, layout: &'a VariableLayout) -> Result<Self> {
        let record = Record::decode(bytes, layout.framing)?;
        let word_count = record.word(layout.word_count_at, "the bit field's length")?;
        let bits = record.array(layout.bits_at, word_count, 8, "the bit field")?;
        Ok(Self { record, layout, bits })
    }

    fn is_present(&self, number: usize) -> bool {
        let word = self.bits.rest().get(number / 64 * 8..).and_then(|rest| rest.get(..8));
        word.is_some_and(|word| self.bits.order().unsigned(word) >> (number % 64) & 1 == 1)
    }

    /// The variables that the rank wrote in this step; only those called `name`, if one is given.
    pub fn present(&self, name: Option<&str>) -> impl Iterator<Item = &'a VariableField> {
        self.present_numbers(name).map(|number| &self.layout.fields[number])
    }

    /// As [`present`](Self::present), by their numbers in the layout.
    pub fn present_numbers(&self, name: Option<&str>) -> impl Iterator<Item = usize> {
        let bit_count = self.bits.rest().len().saturating_mul(8);
        let all = 0..if name.is_none() { self.layout.fields.len().min(bit_count) } else { 0 };
        let named = name.into_iter().flat_map(|name| self.layout.named(name));
        all.chain(named).filter(|&number| self.is_present(number))
    }

    /// Decodes a variable that is present, and says where in `md.0` it lies.
    pub fn content(&self, field: &VariableField) -> Result<(Content, u64)> {
        Ok(match self.stored_content(field)? {
            (Content::Value(value), offset) => (Content::Value(value), offset),
            (Content::Array(entry), offset) => (Content::Array(entry.into()), offset),
        })
    }

    /// As [`content`](Self::content), but copies none of an array's lists.
    pub fn stored_content(&self, field: &VariableField) -> Result<(Content<StoredEntry<'a>>, u64)> {
        let element_type = field.declaration.element_type;
        let (content, at) = match &field.slot {
            &Slot::Value(at) => (Content::Value(self.record.value(at, element_type)?), at),
            Slot::Array(entry) => (
                Content::Array(StoredEntry::decode(&self.record, entry, element_type)?),
                entry.offset(),
            ),
        };
        Ok((content, self.record.at(at)?.offset()))
    }
}

/// Where things lie, for a tool that accounts for a rank's data or takes something out of a record.
impl<'a> VariableRecord<'a> {
    /// All that follows the record's header.
    pub fn body(&self) -> Result<Cursor<'a>> {
        self.record.at(0)
    }

    /// The word that counts the rank's data bytes in all segments.
    pub fn data_size_field(&self) -> Result<Cursor<'a>> {
        self.record.at(self.layout.data_size_at)?.take(8, "the count of data bytes")
    }

    pub fn data_size(&self) -> Result<u64> {
        self.data_size_field()?.u64("the count of data bytes")
    }

    /// The offset in `md.0` and the mask of each bit that says that this variable is present.
    pub fn presence_bits(&self, name: &str) -> impl Iterator<Item = (u64, u8)> {
        self.present_numbers(Some(name)).map(|number| {
            let byte =
                if self.bits.order() == ByteOrder::Big { (number / 8) ^ 7 } else { number / 8 };
            (self.bits.offset() + byte as u64, 1 << (number % 8))
        })
    }

    /// The counts of an array's blocks, and their statistics if it has any.
    pub fn block_lists(
        &self,
        field: &VariableField,
    ) -> Result<Option<(Cursor<'a>, Option<Cursor<'a>>)>> {
        let Slot::Array(entry) = &field.slot else { return Ok(None) };
        entry.block_lists(&self.record, field.declaration.element_type).map(Some)
    }
}

/// The layout of the variable records that a rank is about to write.
#[derive(Debug)]
pub struct VariableEncoder {
    pub id: LayoutId,
    pub description: Arc<[u8]>,
    struct_size: u64,
    pub slots: Vec<Slot>,
}

impl VariableEncoder {
    pub fn new(variables: impl Iterator<Item = (impl Borrow<Declaration>, Extras)>) -> Self {
        Self::with_offsets(variables.map(|(declaration, extras)| (declaration, extras, 0)))
    }

    /// Each variable comes with the least offset that its field may have. Gaps hold zeros.
    pub fn with_offsets(
        variables: impl Iterator<Item = (impl Borrow<Declaration>, Extras, u64)>,
    ) -> Self {
        let mut fields = vec![
            Field::new("BitFieldCount", "integer", 8, 0),
            Field::new("BitField", "integer[BitFieldCount]", 8, 8),
            Field::new("DataBlockSize", "integer", 8, DATA_SIZE_OFFSET),
        ];
        let (mut nested, mut slots, mut end) = (HashMap::new(), Vec::new(), DATA_SIZE_OFFSET + 8);
        fields.reserve(variables.size_hint().0);
        slots.reserve(variables.size_hint().0);
        for (declaration, extras, least_offset) in variables {
            let declaration = declaration.borrow();
            let (is_value, element_type) = (declaration.kind.is_value(), declaration.element_type);
            let inner =
                nested.entry((is_value, element_type, extras)).or_insert_with(
                    || match element_type {
                        _ if !is_value => Some(extras.encode(element_type.size())),
                        ElementType::C64 | ElementType::C128 => Some(complex_struct(element_type)),
                        _ => None,
                    },
                );
            let (type_text, size) = match (inner, element_type) {
                (Some(inner), _) => (String::from_utf8_lossy(&inner.name), inner.size),
                (None, ElementType::String) => ("string".into(), 8),
                (None, _) => (TypeText::encode(element_type).into(), element_type.size() as u64),
            };
            let at = end.max(least_offset).next_multiple_of(size.min(8));
            end = at + size;
            fields.push(Field::new(declaration.encode(), type_text, size, at));
            slots.push(match is_value {
                true => Slot::Value(at),
                false => Slot::Array(EntryLayout::new(extras, |member| at + 8 * member as u64)),
            });
        }
        let mut nested: Vec<_> = nested.into_values().flatten().collect();
        nested.sort_by(|a, b| b.name.cmp(&a.name));
        nested.dedup();
        let description = Layout::encode(&Struct::new(STRUCT_NAME, end, fields), &nested);
        Self {
            id: LayoutId::of(&description),
            description: description.into(),
            struct_size: end,
            slots,
        }
    }

    /// `contents` has one item per variable of the layout: none for one that is absent.
    pub fn encode<'a>(
        &self,
        data_size: u64,
        contents: impl Iterator<Item = Option<&'a Content>> + Clone,
    ) -> Vec<u8> {
        let mut record = self.begin(data_size, contents.clone().map(|content| content.is_some()));
        for (number, content) in contents.enumerate() {
            content.into_iter().for_each(|content| self.put(&mut record, number, content));
        }
        record.finish()
    }

    /// A record into which each variable that is present has yet to be [`put`](Self::put).
    pub fn begin(&self, data_size: u64, presence: impl Iterator<Item = bool>) -> RecordEncoder {
        let mut bits = vec![0; self.slots.len().div_ceil(64)];
        for (number, is_present) in presence.enumerate() {
            bits[number / 64] |= u64::from(is_present) << (number % 64);
        }
        let mut record = RecordEncoder::new(self.id, self.struct_size);
        record.word(0, bits.len() as u64);
        record.words(8, &bits);
        record.word(DATA_SIZE_OFFSET, data_size);
        record
    }

    pub fn put(
        &self,
        record: &mut RecordEncoder,
        number: usize,
        content: &Content<impl Borrow<ArrayEntry>>,
    ) {
        match (&self.slots[number], content) {
            (&Slot::Value(at), Content::Value(value)) => record.value(at, value),
            (Slot::Array(layout), Content::Array(entry)) => entry.borrow().encode(record, layout),
            _ => {}
        }
    }
}

fn complex_struct(element_type: ElementType) -> Struct<'static> {
    let size = element_type.scalar_size() as u64;
    let parts = vec![Field::new("real", "float", size, 0), Field::new("imag", "float", size, size)];
    Struct::new(TypeText::encode(element_type), 2 * size, parts)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{cursor, hex};
    use crate::{FileName, VariableKind};

    /// Writes a value for each `Some`, and gives the record and what is read from it.
    fn round_trip(values: &[Option<Value>]) -> (Vec<u8>, Vec<(String, Content)>) {
        let declare = |(number, value): (usize, &Option<Value>)| {
            let element_type = value.as_ref().map_or(ElementType::U8, Value::element_type);
            Declaration::new(format!("v{number}"), VariableKind::GlobalValue, element_type)
        };
        let declarations: Vec<_> = values.iter().enumerate().map(declare).collect();
        let encoder = VariableEncoder::new(declarations.iter().map(|it| (it, Extras::default())));
        let contents: Vec<_> =
            values.iter().map(|value| value.clone().map(Content::Value)).collect();
        let bytes = encoder.encode(0, contents.iter().map(Option::as_ref));

        let layout = Layout::decode(cursor(&encoder.description, FileName::Layouts)).unwrap();
        let layout = VariableLayout::decode(&layout).unwrap();
        let record = VariableRecord::decode(cursor(&bytes, FileName::Metadata), &layout).unwrap();
        let read = |field: &VariableField| {
            (field.declaration.name.clone(), record.content(field).unwrap().0)
        };
        let found = record.present(None).map(read).collect();
        (bytes, found)
    }

    #[test]
    fn values_lie_in_the_record() {
        let (bytes, found) =
            round_trip(&[Some(7u8.into()), None, Some("hi".into()), Some(0.5.into())]);
        let lines: Vec<_> = found.iter().map(|found| format!("{found:?}")).collect();
        insta::assert_snapshot!(hex(&bytes) + &lines.join("\n"));
    }

    #[test]
    fn only_its_own_bit_makes_a_variable_present() {
        for present in [0, 63, 64, 129] {
            let values: Vec<_> = (0..130).map(|n| (n == present).then_some(Value::U8(n))).collect();
            assert_eq!(
                round_trip(&values).1,
                [(format!("v{present}"), Content::Value(present.into()))]
            );
        }
    }
}
