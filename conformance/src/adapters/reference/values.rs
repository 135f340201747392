//! The protocol's elements as the library's, and back.

use bp5::{Attribute, Element, ElementType, Value, with_element};

use super::{Result, unsupported};
use crate::adapters::swap_with_native;
use crate::protocol::{Array, Type};

const TYPES: [(Type, ElementType); 14] = [
    (Type::I8, ElementType::I8),
    (Type::I8, ElementType::Char),
    (Type::I16, ElementType::I16),
    (Type::I32, ElementType::I32),
    (Type::I64, ElementType::I64),
    (Type::U8, ElementType::U8),
    (Type::U16, ElementType::U16),
    (Type::U32, ElementType::U32),
    (Type::U64, ElementType::U64),
    (Type::F32, ElementType::F32),
    (Type::F64, ElementType::F64),
    (Type::C64, ElementType::C64),
    (Type::C128, ElementType::C128),
    (Type::String, ElementType::String),
];

/// A long double travels, and is read, as `f64`.
pub(super) fn library_type(element: Type) -> ElementType {
    TYPES.iter().find(|(ours, _)| *ours == element).map_or(ElementType::F64, |(_, theirs)| *theirs)
}

pub(super) fn protocol_type(element: ElementType) -> Result<Type> {
    let found = TYPES.iter().find(|(_, theirs)| *theirs == element).map(|(ours, _)| *ours);
    let long_double = matches!(element, ElementType::LongDouble(_)).then_some(Type::LongDouble);
    found.or(long_double).ok_or_else(|| unsupported(format!("the protocol has no type {element}")))
}

pub(super) fn numbers<T: Element>(array: &Array) -> Vec<T> {
    let mut numbers = bytemuck::pod_collect_to_vec(&array.bytes);
    swap_with_native(array.element, bytemuck::cast_slice_mut(&mut numbers));
    numbers
}

pub(super) fn array_of_numbers<T: Element>(element: Type, shape: &[usize], numbers: &[T]) -> Array {
    let mut bytes = bytemuck::cast_slice(numbers).to_vec();
    swap_with_native(element, &mut bytes);
    Array { element, shape: shape.to_vec(), bytes }
}

pub(super) fn values(array: &Array) -> Vec<Value> {
    let string = |bytes: &[u8]| {
        let bytes = bytes.strip_suffix(&[0]).unwrap_or(bytes).to_vec();
        String::from_utf8(bytes)
            .map_or_else(|raw| Value::RawString(raw.into_bytes()), Value::String)
    };
    with_element!(library_type(array.element),
        T => numbers::<T>(array).into_iter().map(Value::from).collect(),
        _ => array.elements().into_iter().map(string).collect(),
    )
}

pub(super) fn single_value(array: &Array) -> Result<Value> {
    values(array).pop().ok_or_else(|| unsupported("a single value with no element"))
}

pub(super) fn array_of_values(
    element: ElementType,
    shape: Vec<usize>,
    values: &[Value],
) -> Result<Array> {
    let element = protocol_type(element)?;
    let mut bytes = Vec::new();
    for value in values {
        match value {
            Value::LongDouble(number) => bytes.extend(number.to_f64(None)?.to_ne_bytes()),
            _ => bytes.extend(value.as_bytes()),
        }
        bytes.extend((element == Type::String).then_some(0));
    }
    swap_with_native(element, &mut bytes);
    Ok(Array { element, shape, bytes })
}

pub(super) fn attribute(array: &Array) -> Result<Attribute> {
    if array.shape.is_empty() {
        return single_value(array).map(Attribute::from);
    }
    Ok(Attribute::array(library_type(array.element), values(array)))
}

pub(super) fn array_of_attribute(attribute: &Attribute) -> Result<Array> {
    let shape = attribute.is_array().then_some(attribute.values().len()).into_iter().collect();
    array_of_values(attribute.element_type(), shape, attribute.values())
}
