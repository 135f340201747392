//! What the tests beside each codec share.

use std::fmt::Debug;

use crate::bytes::Cursor;
use crate::{ByteOrder, FileName, Result, Rule};

/// Little-endian bytes at the start of a file. The rule is one that no codec cites by itself.
pub fn cursor(bytes: &[u8], file: FileName) -> Cursor<'_> {
    Cursor::new(bytes, file, 0, ByteOrder::Little, Rule::Damage)
}

pub fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn patched(bytes: &[u8], at: usize, new: &[u8]) -> Vec<u8> {
    [&bytes[..at], new, &bytes[at + new.len()..]].concat()
}

/// Sixteen bytes to a line, after their offset and before their text.
pub fn hex(bytes: &[u8]) -> String {
    let line = |(number, bytes): (usize, &[u8])| {
        let digits: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        let letter = |&byte: &u8| if byte.is_ascii_graphic() { byte as char } else { '.' };
        let text: String = bytes.iter().map(letter).collect();
        format!("{:4}  {:47}  {text}\n", 16 * number, digits.join(" "))
    };
    bytes.chunks(16).enumerate().map(line).collect()
}

/// The error that each of these patches causes, one to a line.
pub fn refusals<T: Debug>(
    sound: &[u8],
    patches: &[(usize, &[u8])],
    decode: impl Fn(&[u8]) -> Result<T>,
) -> String {
    decode(sound).expect("the sound bytes decode");
    let refusal = |&(at, new): &(usize, &[u8])| {
        format!("{new:?} at {at}: {}\n", decode(&patched(sound, at, new)).unwrap_err())
    };
    patches.iter().map(refusal).collect()
}

/// No beginning of the first `needed` bytes passes for the whole.
pub fn assert_needs<T: Debug>(bytes: &[u8], needed: usize, decode: impl Fn(&[u8]) -> Result<T>) {
    decode(&bytes[..needed]).expect("so many bytes are enough");
    (0..needed).for_each(|length| drop(decode(&bytes[..length]).unwrap_err()));
}
