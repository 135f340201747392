//! The least and greatest element of a block (`STA-1`, `STA-2`).
//!
//! NaN takes no part, and -0 counts as less than +0, so the result does not depend on the order in
//! which elements are visited. That lets chunks, vector lanes and GPU threads all agree.

use std::cmp::Ordering;

use num_complex::Complex;

use crate::{Element, ElementType, Value, with_element};

/// The least and the greatest of some elements, NaN aside.
#[derive(Clone, Debug, PartialEq)]
pub struct MinMax {
    /// The least element.
    pub min: Value,
    /// The greatest element.
    pub max: Value,
}

impl MinMax {
    /// None if there is nothing to compare: no elements, only NaN, or complex numbers.
    pub(crate) fn of<T: Element>(elements: &[T]) -> Option<Self> {
        Self::of_bytes(bytemuck::cast_slice(elements), T::TYPE)
    }

    /// The statistics of the elements of both.
    #[doc(hidden)]
    pub fn merge(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        let (mut a, b) = match (a, b) {
            (Some(a), Some(b)) => (a, b),
            (a, b) => return a.or(b),
        };
        if b.min.compare(&a.min) == Some(Ordering::Less) {
            a.min = b.min;
        }
        if b.max.compare(&a.max) == Some(Ordering::Greater) {
            a.max = b.max;
        }
        Some(a)
    }

    /// What is stored for a block with nothing to compare: the type's limits, the wrong way round.
    pub(crate) fn of_nothing(element_type: ElementType) -> Option<Self> {
        element_type
            .read_as()
            .limits()
            .map(|[lowest, greatest]| Self { min: greatest, max: lowest })
    }

    /// The statistics of elements in the host's byte order, at any alignment.
    pub(crate) fn of_bytes(elements: &[u8], element_type: ElementType) -> Option<Self> {
        with_element!(element_type,
            T => match bytemuck::try_cast_slice(elements) {
                Ok(aligned) => T::extremes(aligned),
                Err(_) => T::extremes(&bytemuck::pod_collect_to_vec(elements)),
            },
            _ => None,
        )
    }
}

trait Extremes: Sized {
    fn extremes(_elements: &[Self]) -> Option<MinMax> {
        None
    }
}

impl Extremes for Complex<f32> {}
impl Extremes for Complex<f64> {}

macro_rules! extremes {
    ($($type:ty),* => |$elements:ident| $extremes:expr) => {$(
        impl Extremes for $type {
            fn extremes($elements: &[Self]) -> Option<MinMax> {
                let (min, max): (Self, Self) = $extremes;
                (min <= max).then(|| MinMax { min: min.into(), max: max.into() })
            }
        }
    )*};
}

extremes!(i8, i16, i32, i64, u8, u16, u32, u64 => |elements| {
    elements.iter().fold((Self::MAX, Self::MIN), |(min, max), &x| (min.min(x), max.max(x)))
});

extremes!(f32, f64 => |elements| {
    let (min, max) = in_lanes(elements, Self::INFINITY, Self::NEG_INFINITY);
    // Comparison cannot tell the zeros apart, so an extreme of zero needs a look at the bits.
    let holds = |zero: Self| elements.iter().fold(false, |seen, x| seen | (x.to_bits() == zero.to_bits()));
    let settle = |extreme: Self, outer_zero: Self| match extreme == 0.0 {
        true if holds(outer_zero) => outer_zero,
        true => -outer_zero,
        false => extreme,
    };
    (settle(min, -0.0), settle(max, 0.0))
});

const LANES: usize = 8;

fn in_lanes<T: Copy + PartialOrd>(elements: &[T], highest: T, lowest: T) -> (T, T) {
    let (rows, rest) = elements.as_chunks();
    let (mins, maxes) = of_each_lane(rows, [highest; LANES], [lowest; LANES]);
    let min = mins.iter().chain(rest).copied().fold(highest, lesser);
    (min, maxes.iter().chain(rest).copied().fold(lowest, greater))
}

/// Keeps several running extremes side by side, which compiles to vector instructions. Inlined,
/// it would be laid out to suit the folding of the lanes, and take three times as long.
#[inline(never)]
fn of_each_lane<T: Copy + PartialOrd>(
    rows: &[[T; LANES]],
    mut mins: [T; LANES],
    mut maxes: [T; LANES],
) -> ([T; LANES], [T; LANES]) {
    for row in rows {
        for lane in 0..LANES {
            mins[lane] = lesser(mins[lane], row[lane]);
            maxes[lane] = greater(maxes[lane], row[lane]);
        }
    }
    (mins, maxes)
}

/// A comparison with NaN is false, so neither of these takes a `new` that is NaN.
fn lesser<T: PartialOrd>(old: T, new: T) -> T {
    if new < old { new } else { old }
}

fn greater<T: PartialOrd>(old: T, new: T) -> T {
    if new > old { new } else { old }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn plain(elements: &[f32]) -> Option<(u32, u32)> {
        let numbers = elements.iter().copied().filter(|x| !x.is_nan());
        let min = numbers.clone().min_by(f32::total_cmp)?;
        Some((min.to_bits(), numbers.max_by(f32::total_cmp)?.to_bits()))
    }

    fn awkward_floats() -> impl Strategy<Value = Vec<f32>> {
        let pool =
            vec![f32::NAN, -f32::NAN, 0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, 1.0, -2.0];
        proptest::sample::subsequence(pool, 1..5)
            .prop_flat_map(|few| proptest::collection::vec(proptest::sample::select(few), 0..70))
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn lanes_and_chunks_equal_the_plain_scan(elements in awkward_floats(), cut in 0..70usize) {
            let (front, back) = elements.split_at(cut.min(elements.len()));
            let found = MinMax::merge(f32::extremes(front), f32::extremes(back));
            let bits = |value: Value| value.get::<f32>().unwrap().to_bits();
            prop_assert_eq!(found.map(|found| (bits(found.min), bits(found.max))), plain(&elements));
        }
    }
}
