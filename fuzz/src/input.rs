//! An input is several parts with a marker between them. Unlike length prefixes, markers let a
//! mutation grow or shrink one part and leave the others as they are.

use std::io::BufRead;

use bp5::format::bytes::Cursor;
use bp5::{ByteOrder, FileName, Rule};

/// Longer seeds would slow every run for the sake of a few.
pub const LONGEST: usize = 32 << 10;

pub const MARKER: &[u8] = b"\xa7--part\n";

pub fn join<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    parts.into_iter().collect::<Vec<_>>().join(MARKER)
}

pub fn split(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(input);
    std::iter::from_fn(move || {
        let bytes = rest.take()?;
        // `skip_until` comes precompiled, so the fuzzer does not trace a comparison for each byte.
        let mut unread = bytes;
        while unread.skip_until(MARKER[0]).ok()? > 0 {
            if let Some(after) = unread.strip_prefix(&MARKER[1..]) {
                rest = Some(after);
                return Some(&bytes[..bytes.len() - after.len() - MARKER.len()]);
            }
        }
        Some(bytes)
    })
}

/// The first `N` parts, empty where there are fewer.
pub fn parts<const N: usize>(input: &[u8]) -> [&[u8]; N] {
    let mut parts = split(input);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

pub fn byte_order(flag: u8) -> ByteOrder {
    if flag & 1 == 0 { ByteOrder::Little } else { ByteOrder::Big }
}

pub fn flag(order: ByteOrder) -> u8 {
    (order == ByteOrder::Big).into()
}

pub fn cursor(bytes: &[u8], file: FileName, order: ByteOrder) -> Cursor<'_> {
    let rule = match file {
        FileName::Index => Rule::StepRecord,
        FileName::Layouts => Rule::LayoutEntry,
        FileName::Metadata => Rule::StepTable,
        _ => Rule::Payload,
    };
    Cursor::new(bytes, file, 0, order, rule)
}
