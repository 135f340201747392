//! `mmd.0` (`docs/spec/layouts.md`).

use bp5::format::layout_id::LayoutId;

use super::form::{Form, Sequence};
use super::part::Part;

#[derive(Clone, PartialEq)]
pub(super) struct Layout {
    pub top: Struct,
    pub nested: Vec<Struct>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Struct {
    pub name: String,
    pub size: usize,
    pub fields: Vec<Field>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Field {
    /// What paths call it.
    pub label: String,
    pub name: String,
    pub type_text: String,
    /// Of one element, even where the field holds a pointer.
    pub size: usize,
    pub offset: usize,
}

impl Field {
    pub fn new(name: &str, type_text: impl Into<String>, size: usize) -> Self {
        Self { label: name.into(), name: name.into(), type_text: type_text.into(), size, offset: 0 }
    }
}

impl Struct {
    /// Gives each field the next place that is naturally aligned. Only the first `fixed` fields
    /// have to lie in their own order.
    pub fn new(name: impl Into<String>, mut fields: Vec<Field>, fixed: usize, form: &Form) -> Self {
        let (first, rest) = fields.split_at_mut(fixed);
        let mut size = 0usize;
        for field in first.iter_mut().chain(form.arrange(Sequence::Fields, rest)) {
            let is_pointer = field.type_text.ends_with([']', ')']) || field.type_text == "string";
            let width = if is_pointer { form.pointer_size() } else { field.size };
            field.offset = size.next_multiple_of(width.min(form.pointer_size()));
            size = field.offset + width;
        }
        Self { name: name.into(), size, fields }
    }

    /// A struct whose members readers know by position.
    pub fn fixed(name: impl Into<String>, fields: Vec<Field>, form: &Form) -> Self {
        let fixed = fields.len();
        Self::new(name, fields, fixed, form)
    }
}

/// A layout's ID, and its entry.
pub(super) fn entry(entry: &Part, form: &Form, layout: &Layout) -> (Vec<u8>, Vec<u8>) {
    let description = description(&entry.at("description"), form, layout);
    let id = entry.bytes("ID", LayoutId::of(&description).0);
    let stored = [description, entry.bytes("padding", [])].concat();
    let lengths =
        [entry.number("ID length", 8, id.len()), entry.number("stored length", 8, stored.len())];
    let bytes = entry.of([&lengths.concat(), &id, &stored]);
    (id, bytes)
}

fn description(description: &Part, form: &Form, layout: &Layout) -> Vec<u8> {
    let structs = [&layout.top].into_iter().chain(form.arrange(Sequence::Structs, &layout.nested));
    let describe = |each: &Struct| describe_struct(&description.at(&each.name), form, each);
    let structs: Vec<_> = structs.flat_map(describe).collect();
    let [high, low] = split_length(description, 8 + structs.len());
    description.of([
        low,
        description.number("byte order", 1, form.big_endian.into()),
        description.number("version", 1, 2),
        description.number("nested structs", 1, layout.nested.len()),
        vec![0],
        high,
        structs,
    ])
}

fn describe_struct(part: &Part, form: &Form, described: &Struct) -> Vec<u8> {
    const HEADER: usize = 28;
    let texts_at = HEADER + 16 * described.fields.len();
    let mut texts = Vec::new();
    let mut text = |owner: &Part, name: &str, text: &str| {
        let offset = owner.number(format_args!("{name} offset"), 4, texts_at + texts.len());
        texts.extend(owner.bytes(name, text).into_iter().chain([0]));
        offset
    };
    let name = text(part, "name", &described.name);
    let mut table = Vec::new();
    for field in &described.fields {
        let row = part.at(format_args!("field {}", field.label));
        table.extend(row.of([
            text(&row, "name", &field.name),
            text(&row, "type", &field.type_text),
            row.number("size", 4, field.size),
            row.number("offset", 4, field.offset),
        ]));
    }
    texts.resize(texts.len().next_multiple_of(4), 0);
    let options_at = texts_at + texts.len();
    let [high, low] = split_length(part, options_at + 12);
    part.of([
        low,
        part.number("version", 1, 2),
        part.number("byte order", 1, form.big_endian.into()),
        name,
        part.number("fields", 4, described.fields.len()),
        part.number("size", 4, described.size),
        part.number("pointer size", 1, form.pointer_size()),
        part.number("field table offset", 1, HEADER),
        part.number("float format", 2, if form.big_endian { 1 } else { 2 }),
        part.number("option table offset, low half", 2, options_at),
        vec![0],
        part.number("alignment", 1, form.pointer_size()),
        high,
        part.number("option table offset, high half", 2, options_at >> 16),
        part.bytes("field table", table),
        texts,
        vec![0; 12],
    ])
}

/// The high half and the low half of a length.
fn split_length(part: &Part, length: usize) -> [Vec<u8>; 2] {
    let mut high = part.in_order(true).number("length", 4, length);
    let low = high.split_off(high.len() / 2);
    [high, low]
}
