//! How the format spells a type, and stores its elements (`docs/spec/variables.md`).

use super::part::Part;
use crate::model::{Element, parts};
use crate::protocol::{Array, Type};

pub(super) fn code(element: Type) -> u8 {
    use Type::*;
    let by_code = [I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, LongDouble, C64, C128, String];
    by_code.iter().take_while(|&&each| each != element).count() as u8 + 1
}

/// The type text of a single value that is not complex.
pub(super) fn type_text(element: Type) -> &'static str {
    match code(element) {
        1..=4 => "integer",
        5..=8 => "unsigned integer",
        14 => "string",
        _ => "float",
    }
}

/// The elements in the part's byte order. The two parts of a complex number swap separately.
pub(super) fn in_order(part: &Part, array: &Array) -> Vec<u8> {
    let size = array.element.size().unwrap_or(1);
    part.ordered(if array.element.is_complex() { size / 2 } else { size }, array.bytes.clone())
}

/// A block's statistics. Those of an empty block are the type's limits, the wrong way round.
pub(super) fn bounds(block: &Array) -> Option<Array> {
    let element = block.element;
    let [lowest, greatest] = Element::limits(element).filter(|_| !element.is_complex())?;
    let (mut min, mut max) = (greatest.bytes(), lowest.bytes());
    for cell in block.elements() {
        if parts(element, cell) < parts(element, min) {
            min = cell;
        }
        if parts(element, cell) > parts(element, max) {
            max = cell;
        }
    }
    Some(Array { element, shape: vec![2], bytes: [min, max].concat() })
}
