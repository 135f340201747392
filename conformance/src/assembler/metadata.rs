//! `md.0` (`docs/spec/metadata.md`).

use super::form::{Form, Sequence};
use super::layouts::Struct;
use super::part::Part;

/// What a record holds, before it is laid out.
pub(super) enum Value {
    Word(u64),
    /// Elements, in the dataset's byte order.
    Bytes(Vec<u8>),
    /// A struct or a list: its size, and each member with its label and offset.
    Members(usize, Vec<(String, usize, Value)>),
    /// A pointer to the value, or a null one if that is empty.
    Array(Box<Value>),
    /// A pointer to these bytes, which end in a zero.
    Text(Vec<u8>),
}

impl Value {
    pub fn instance(of: &Struct, values: impl IntoIterator<Item = Self>) -> Self {
        let fields = of.fields.iter().zip(values);
        let members = fields.map(|(field, value)| (field.label.clone(), field.offset, value));
        Self::Members(of.size, members.collect())
    }

    /// A pointer to items of this size.
    pub fn list(size: usize, items: impl IntoIterator<Item = Self>) -> Self {
        let item = |(number, item): (usize, _)| (number.to_string(), number * size, item);
        let items: Vec<_> = items.into_iter().enumerate().map(item).collect();
        Self::Array(Box::new(Self::Members(size * items.len(), items)))
    }

    pub fn words(words: impl IntoIterator<Item = u64>) -> Self {
        Self::list(8, words.into_iter().map(Self::Word))
    }

    pub fn packed(bytes: Vec<u8>) -> Self {
        Self::Array(Box::new(Self::Members(
            bytes.len(),
            vec![("bytes".into(), 0, Self::Bytes(bytes))],
        )))
    }

    fn size(&self) -> usize {
        if let Self::Members(size, _) = self { *size } else { 0 }
    }
}

/// A step: its table, then each rank's variable record, then each attribute slot.
pub(super) fn step(step: &Part, records: &[(Part, Vec<u8>)]) -> Vec<u8> {
    let lengths = records.iter().map(|(part, record)| part.number("length", 8, record.len()));
    let rest: Vec<_> = lengths.chain(records.iter().map(|(_, record)| record.clone())).collect();
    let rest = rest.concat();
    step.of([step.number("length", 8, rest.len()), rest])
}

pub(super) fn record(record: &Part, form: &Form, id: &[u8], top: &Value) -> Vec<u8> {
    let mut body = Body { form, bytes: vec![form.filler; top.size().next_multiple_of(8)] };
    body.store(record, 0, top);
    let body = record.bytes("body", body.bytes);
    let length = record.number("body length", 8, body.len());
    let padding = vec![form.filler; body.len().next_multiple_of(8) - body.len()];
    record.of([record.bytes("ID", id), length, vec![0; 4], body, record.bytes("padding", padding)])
}

struct Body<'a> {
    form: &'a Form,
    bytes: Vec<u8>,
}

impl Body<'_> {
    /// Stores a value at `at`, and the targets of its pointers at the end, depth first.
    fn store(&mut self, part: &Part, at: usize, value: &Value) {
        let pointer = |to: usize| part.holding(self.form.pointer_size(), to as u64);
        let bytes = match value {
            &Value::Word(word) => part.holding(8, word),
            Value::Bytes(bytes) => part.of([bytes]),
            Value::Members(_, members) => {
                for (label, offset, member) in self.form.arrange(Sequence::Targets, members) {
                    self.store(&part.at(label), at + offset, member);
                }
                return;
            }
            Value::Array(target) if target.size() == 0 => pointer(0),
            Value::Array(target) => {
                let start = self.bytes.len().next_multiple_of(8);
                let pointer = pointer(start);
                self.bytes.resize(start + target.size(), self.form.filler);
                self.store(part, start, target);
                pointer
            }
            Value::Text(text) => {
                let pointer = pointer(self.bytes.len());
                self.bytes.extend(part.bytes("text", text));
                pointer
            }
        };
        // What an edit has made longer runs over its neighbours.
        self.bytes[at..].iter_mut().zip(bytes).for_each(|(cell, byte)| *cell = byte);
    }
}
