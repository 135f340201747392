//! The attribute record, as `GenericAttributes` (`docs/spec/attributes.md`).

use super::elements::{code, in_order};
use super::form::Form;
use super::layouts::{Field, Layout, Struct};
use super::metadata::Value;
use super::part::Part;
use crate::protocol::{Attribute, Type};

/// The layout and the content of a record that sets these attributes.
pub(super) fn record(part: &Part, form: &Form, attributes: &[&Attribute]) -> (Layout, Value) {
    let pointer_size = form.pointer_size();
    let item = |name, length: &str, element: &str, size| {
        let fields = vec![
            Field::new("name", "string", pointer_size),
            Field::new(length, "integer", 8),
            Field::new("Values", format!("{element}[{length}]"), size),
        ];
        Struct::fixed(name, fields, form)
    };
    let string = item("StrAttr", "ElementCount", "string", pointer_size);
    let number = item("PrimAttr", "TotalElementSize", "char", 1);
    let lists = vec![
        Field::new("PrimAttrCount", "integer", 8),
        Field::new("PrimAttrs", "PrimAttr[PrimAttrCount]", number.size),
        Field::new("StrAttrCount", "integer", 8),
        Field::new("StrAttrs", "StrAttr[StrAttrCount]", string.size),
    ];
    let top = Struct::fixed("GenericAttributes", lists, form);

    let (mut numbers, mut strings) = (Vec::new(), Vec::new());
    for Attribute { name, value } in attributes {
        let tag = code(value.element) + if value.shape.is_empty() { 0x30 } else { 0x42 };
        let name = Value::Text([&[tag], name.as_bytes(), &[0]].concat());
        if value.element == Type::String {
            let texts = value.elements();
            let count = Value::Word(texts.len() as u64);
            let texts = texts.into_iter().map(|text| Value::Text(text.into()));
            strings.push(Value::instance(&string, [name, count, Value::list(pointer_size, texts)]));
        } else {
            let size = Value::Word(value.bytes.len() as u64);
            let values = Value::packed(in_order(part, value));
            numbers.push(Value::instance(&number, [name, size, values]));
        }
    }
    let list = |size, items: Vec<_>| [Value::Word(items.len() as u64), Value::list(size, items)];
    let lists = [list(number.size, numbers), list(string.size, strings)];
    let content = Value::instance(&top, lists.into_iter().flatten());
    (Layout { top, nested: vec![string, number] }, content)
}
