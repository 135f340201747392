use bp5::{Complex, Placement, WriterOptions};

use crate::*;

fn range_of_blocks<T: Element>(blocks: &[&[T]]) -> Option<String> {
    let reader = round_trip(|writer| {
        blocks.iter().try_for_each(|block| writer.put_array("v", &Placement::local(), block))
    });
    range_of(&variable(&reader, 0, "v"))
}

#[test]
fn empty_blocks_and_nan_take_no_part() {
    assert_eq!(range_of_blocks(&[&[], &[5, 6, 7]]).unwrap(), "5 to 7");
    assert_eq!(range_of_blocks(&[&[f64::NAN, 1.0, 2.0, 3.0]]).unwrap(), "1.0 to 3.0");
    assert_eq!(range_of_blocks(&[&[f32::NAN], &[2.0]]).unwrap(), "2.0 to 2.0");
    assert_eq!(range_of_blocks(&[&[f32::NAN], &[]]), None);
}

#[test]
fn infinities_and_signed_zeros_do() {
    assert_eq!(range_of_blocks(&[&[f64::INFINITY; 2]]).unwrap(), "inf to inf");
    assert_eq!(range_of_blocks(&[&[0.0, -0.0, 0.0]]).unwrap(), "-0.0 to 0.0");
    assert_eq!(
        range_of_blocks(&[&[u64::MAX], &[1 << 63]]).unwrap(),
        "9223372036854775808 to 18446744073709551615"
    );
}

#[test]
fn statistics_that_were_not_stored_are_unknown() {
    assert_eq!(range_of_blocks(&[&[Complex::new(1f32, 2.0)]]), None);
    let memory = written(WriterOptions::new().statistics(false), |writer| {
        writer.put_array("v", &Placement::whole(), &[1])
    });
    assert_eq!(range_of(&variable(&open(&memory), 0, "v")), None);
}
