//! The elements of a put that lists none.

use super::Element;
use crate::protocol::{OperatorName, Type};
use crate::scenario::Pattern;

/// A compressor stores what it cannot shorten as it is, so its blocks repeat after this many cells.
const PERIOD: usize = 13;

/// Element `index` of pattern number `seed`, in a block with this operator.
pub(crate) fn patterned(
    pattern: Pattern,
    element: Type,
    operator: Option<OperatorName>,
    seed: usize,
    index: usize,
) -> Element {
    if element == Type::String {
        return Element::string(&format!("text {seed}.{index}"));
    }
    match (pattern, operator) {
        (Pattern::Short, _) => short(element, seed, index),
        (Pattern::Counting, _) => counting(element, seed, index),
        (Pattern::Full, None) => any_finite(element, noise(seed, index)),
        (Pattern::Full, Some(OperatorName::Zfp)) => moderate(element, noise(seed, index)),
        (Pattern::Full, Some(_)) => any_finite(element, noise(seed, index % PERIOD)),
    }
}

/// Stored datasets hold these elements, so they never change.
fn short(element: Type, seed: usize, index: usize) -> Element {
    let position = (seed as u64) * 7919 + index as u64 + 1;
    let mixed = position.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let real = f64::from((mixed >> 48) as i16) / 8.0;
    Element::float(element, real, 0.5 - real)
        .unwrap_or_else(|| Element::of_bits(element, mixed.into()))
}

/// Each put starts 20 further on, so that small ones share no element.
fn counting(element: Type, seed: usize, index: usize) -> Element {
    let number = ((20 * seed as u64 + index as u64) % 127 + 1) as u8;
    Element::float(element, number.into(), -f64::from(number))
        .unwrap_or_else(|| Element::of_bits(element, number.into()))
}

/// Bits with no period, so that an element from the wrong place shows, however far away that is.
fn noise(seed: usize, index: usize) -> u128 {
    // The first numbers from neighbouring seeds have bits in common.
    let scattered = fastrand::Rng::with_seed((seed as u64) << 32 | index as u64).u64(..);
    fastrand::Rng::with_seed(scattered).u128(..)
}

/// Every bit varies. An exponent of all ones, which would make a NaN, loses its lowest.
fn any_finite(element: Type, mut bits: u128) -> Element {
    let (width, exponent): (usize, u128) = match element {
        Type::F32 | Type::C64 => (32, 0xff << 23),
        Type::F64 | Type::C128 | Type::LongDouble => (64, 0x7ff << 52),
        _ => return Element::of_bits(element, bits),
    };
    for exponent in [exponent, exponent << width] {
        if bits & exponent == exponent {
            bits ^= 1 << exponent.trailing_zeros();
        }
    }
    Element::of_bits(element, bits)
}

/// An absolute tolerance means something only for numbers of like size: here, below 4096.
fn moderate(element: Type, bits: u128) -> Element {
    let real = bits as i64 as f64 / (1u64 << 51) as f64;
    Element::float(element, real, -real).unwrap_or_else(|| Element::of_bits(element, bits))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Number, parts};

    #[test]
    fn every_bit_of_every_type_varies_and_floats_are_finite() {
        for element in Type::NUMBERS {
            let cell = |index| patterned(Pattern::Full, element, None, 0, index);
            let cells: Vec<_> = (0..10_000).map(cell).collect();
            for bit in 0..8 * cells[0].bytes().len() {
                let set = cells.iter().filter(|cell| cell.bytes()[bit / 8] >> (bit % 8) & 1 == 1);
                assert!((4500..5500).contains(&set.count()), "bit {bit} of {element}");
            }
            let mut numbers = cells.iter().flat_map(|cell| parts(element, cell.bytes()));
            assert!(
                !numbers.any(|number| matches!(number, Number::Real(real) if !real.is_finite()))
            );
            assert_ne!(cells[..16], cells[256..256 + 16], "{element} repeats");
        }
    }
}
