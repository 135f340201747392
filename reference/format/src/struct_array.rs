//! The elements of a struct array, which have a layout of their own (`docs/spec/variables.md`).

use crate::field_name::decode_name;
use crate::layout::{Field, Layout};
use crate::{ElementType, Result, Rule};

/// One member of the elements of a struct array.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StructField {
    /// The member's name.
    pub name: String,
    /// The type of the member, or of its elements.
    pub element_type: ElementType,
    /// Where the member starts in the struct, in bytes.
    pub offset: u64,
    /// How many elements the member has, if it is an array.
    pub count: Option<u64>,
}

impl StructField {
    /// The members of elements of `struct_size` bytes.
    #[doc(hidden)]
    pub fn decode_all(layout: &Layout<'_>, struct_size: u64) -> Result<Vec<Self>> {
        let decode = |field: &Field<'_>| {
            let found = field.decoded_type();
            let element_type =
                found.element_type(field.size).filter(|_| !found.holds_pointers())?;
            let end = found
                .fixed_count
                .unwrap_or(1)
                .checked_mul(field.size)?
                .checked_add(field.offset)?;
            let name = decode_name(&field.name);
            (end <= struct_size).then_some(Self {
                name,
                element_type,
                offset: field.offset,
                count: found.fixed_count,
            })
        };
        let unfit = |field| {
            layout
                .field_error(field, "is no member of the array's elements")
                .citing(Rule::StructArray)
        };
        layout.top.fields.iter().map(|field| decode(field).ok_or_else(|| unfit(field))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FileName;
    use crate::layout::Struct;
    use crate::testing::cursor;

    #[test]
    fn members_are_numbers_inside_the_element() {
        let decode = |type_text, size| {
            let bytes =
                Layout::encode(&Struct::new("S", 24, vec![Field::new("b", type_text, 8, 8)]), &[]);
            StructField::decode_all(&Layout::decode(cursor(&bytes, FileName::Layouts))?, size)
        };
        let member = StructField {
            name: "b".into(),
            element_type: ElementType::F64,
            offset: 8,
            count: Some(2),
        };
        assert_eq!(decode("float[2]", 24).unwrap(), [member]);
        let refused = [decode("float[2]", 23), decode("string", 24), decode("float[n]", 24)];
        insta::assert_snapshot!(refused.map(|it| it.unwrap_err().to_string()).join("\n"));
    }
}
