//! The least and greatest element (`variables.md`, "Statistics").

use std::cmp::Ordering;

use bp5_format::{ByteOrder, ElementType, Value};

/// What is known of the extremes of some elements.
#[derive(Clone, Debug, PartialEq)]
pub enum Statistics {
    /// The least and the greatest.
    Range(Value, Value),
    /// There are no elements, or only NaN.
    Nothing,
    /// They were not stored, cannot be trusted, or have no order.
    Unknown,
}

impl Statistics {
    pub(crate) fn of_value(value: &Value) -> Self {
        match value.compare(value) {
            Some(_) => Self::Range(value.clone(), value.clone()),
            None if is_float(value.element_type()) => Self::Nothing,
            None => Self::Unknown,
        }
    }

    /// `pair` is the block's share of `MinMax`, if the entry has that.
    pub(crate) fn of_block(
        pair: Option<&[u8]>,
        count: &[u64],
        element_type: ElementType,
        order: ByteOrder,
    ) -> Self {
        if count.contains(&0) && element_type.is_ordered() {
            return Self::Nothing;
        }
        let Some((min, max)) = pair.map(|pair| pair.split_at(element_type.size())) else {
            return Self::Unknown;
        };
        let [min, max] = [min, max].map(|bytes| Value::decode(bytes, element_type, order));
        match min.compare(&max) {
            Some(Ordering::Less | Ordering::Equal) => Self::Range(min, max),
            // +0 and -0, from a writer that cannot tell them apart.
            Some(Ordering::Greater) if min == max => Self::Range(max, min),
            Some(Ordering::Greater) if is_float(element_type) => Self::Nothing,
            _ => Self::Unknown,
        }
    }

    /// The statistics of the elements of both.
    pub fn merge(self, other: Self) -> Self {
        match (self, other) {
            (Self::Range(min, max), Self::Range(other_min, other_max)) => Self::Range(
                if other_min.compare(&min) == Some(Ordering::Less) { other_min } else { min },
                if other_max.compare(&max) == Some(Ordering::Greater) { other_max } else { max },
            ),
            (Self::Nothing, either) | (either, Self::Nothing) => either,
            _ => Self::Unknown,
        }
    }

    /// A block's share of `MinMax`. With nothing to compare, the limits are the wrong way round.
    pub(crate) fn encode(self, element_type: ElementType, out: &mut Vec<u8>) {
        let pair = match self {
            Self::Range(min, max) => Some([min, max]),
            _ => element_type.limits().map(|[lowest, greatest]| [greatest, lowest]),
        };
        pair.iter().flatten().for_each(|extreme| extreme.encode(out));
    }
}

fn is_float(element_type: ElementType) -> bool {
    matches!(element_type, ElementType::F32 | ElementType::F64)
}
