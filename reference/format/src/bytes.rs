//! Checked access to bytes. Every decoder reads through a [`Cursor`], so none can overrun its
//! input and every error knows its file and offset.

use std::fmt;

use crate::{Error, FileName, Result, Rule};

/// The order of the bytes in a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// Least significant byte first.
    Little,
    /// Most significant byte first.
    Big,
}

impl fmt::Display for ByteOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Little { "little-endian" } else { "big-endian" })
    }
}

impl ByteOrder {
    #[doc(hidden)]
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };

    #[doc(hidden)]
    pub fn from_flag(flag: u8) -> Option<Self> {
        match flag {
            0 => Some(Self::Little),
            1 => Some(Self::Big),
            _ => None,
        }
    }

    /// The unsigned number in up to eight bytes.
    #[inline]
    #[doc(hidden)]
    pub fn unsigned(self, bytes: &[u8]) -> u64 {
        let shift_in = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        match (self, bytes.try_into()) {
            (Self::Little, Ok(word)) => u64::from_le_bytes(word),
            (Self::Little, _) => bytes.iter().rev().fold(0, shift_in),
            (Self::Big, _) => bytes.iter().fold(0, shift_in),
        }
    }

    /// Turns numbers of `width` bytes from this order into the host's, or back.
    #[doc(hidden)]
    pub fn swap_with_native(self, numbers: &mut [u8], width: usize) {
        if self != Self::NATIVE && width > 1 {
            numbers.chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
    }
}

/// The unread part of some bytes of a file.
#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a> {
    bytes: &'a [u8],
    file: FileName,
    offset: u64,
    order: ByteOrder,
    /// The rule that these bytes break if they are too few or make no sense.
    rule: Rule,
}

impl<'a> Cursor<'a> {
    /// A cursor over `bytes`, which lie at `offset` in `file`.
    pub fn new(bytes: &'a [u8], file: FileName, offset: u64, order: ByteOrder, rule: Rule) -> Self {
        Self { bytes, file, offset, order, rule }
    }

    pub fn citing(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }

    pub fn in_order(self, order: ByteOrder) -> Self {
        Self { order, ..self }
    }

    pub fn order(&self) -> ByteOrder {
        self.order
    }

    /// The offset in the file of the next byte.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn rest(&self) -> &'a [u8] {
        self.bytes
    }

    pub fn len(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Damage at the next byte.
    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.place(Error::damaged(self.rule, message))
    }

    /// Places another kind of error at the next byte.
    pub fn place(&self, error: Error) -> Error {
        error.at(self.file, self.offset)
    }

    /// Splits off the next `length` bytes, which hold `what`.
    #[inline]
    pub fn take(&mut self, length: u64, what: &str) -> Result<Self> {
        if length > self.len() {
            return Err(self.too_short(length, what));
        }
        let (taken, rest) = self.bytes.split_at(length as usize);
        let part = Self { bytes: taken, ..*self };
        (self.bytes, self.offset) = (rest, self.offset.saturating_add(length));
        Ok(part)
    }

    #[cold]
    fn too_short(&self, length: u64, what: &str) -> Error {
        self.error(format!("{what} needs {length} bytes, but only {} are left", self.len()))
    }

    /// Splits off `count` items of `size` bytes. Once this succeeds, `count` is safe to allocate by.
    #[inline]
    pub fn take_items(&mut self, count: u64, size: u64, what: &str) -> Result<Self> {
        self.take(count.saturating_mul(size), what)
    }

    /// The bytes from `offset` on, counted from the next byte.
    #[inline]
    pub fn skip(mut self, offset: u64, what: &str) -> Result<Self> {
        if offset > self.len() {
            let length = self.len();
            return Err(self.error(format!("{what} starts {offset} bytes into only {length}")));
        }
        self.take(offset, what)?;
        Ok(self)
    }

    /// An unsigned number of `size` bytes, at most eight.
    #[inline]
    pub fn unsigned(&mut self, size: u64, what: &str) -> Result<u64> {
        Ok(self.order.unsigned(self.take(size, what)?.bytes))
    }

    pub fn u8(&mut self, what: &str) -> Result<u8> {
        Ok(self.unsigned(1, what)? as u8)
    }

    pub fn u32(&mut self, what: &str) -> Result<u32> {
        Ok(self.unsigned(4, what)? as u32)
    }

    #[inline]
    pub fn u64(&mut self, what: &str) -> Result<u64> {
        self.unsigned(8, what)
    }

    /// Everything left, as 8-byte numbers.
    pub fn words(self) -> impl ExactSizeIterator<Item = u64> + Clone + 'a {
        self.bytes.chunks_exact(8).map(move |word| self.order.unsigned(word))
    }

    /// Zero-terminated text, without its terminator.
    pub fn text(&mut self, what: &str) -> Result<&'a [u8]> {
        let Some(length) = self.bytes.iter().position(|&byte| byte == 0) else {
            return Err(self.error(format!("{what} has no terminating zero")));
        };
        Ok(&self.take(length as u64 + 1, what)?.bytes[..length])
    }
}

/// What encoders do to their output, which is always little-endian.
pub trait Encode {
    fn put_u64(&mut self, number: u64);
    fn put_u32(&mut self, number: u32);
    fn put_text(&mut self, text: &[u8]);
    fn set_u64(&mut self, at: usize, number: u64);
    fn pad_to(&mut self, multiple: usize);
}

impl Encode for Vec<u8> {
    #[inline]
    fn put_u64(&mut self, number: u64) {
        self.extend_from_slice(&number.to_le_bytes());
    }

    fn put_u32(&mut self, number: u32) {
        self.extend_from_slice(&number.to_le_bytes());
    }

    fn put_text(&mut self, text: &[u8]) {
        self.extend_from_slice(text);
        self.push(0);
    }

    #[inline]
    fn set_u64(&mut self, at: usize, number: u64) {
        self[at..at + 8].copy_from_slice(&number.to_le_bytes());
    }

    #[inline]
    fn pad_to(&mut self, multiple: usize) {
        self.resize(self.len().next_multiple_of(multiple), 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::cursor;

    #[test]
    fn numbers_follow_the_byte_order() {
        let bytes = cursor(&[1, 2, 3, 4, 5, 6, 7, 8], FileName::Index);
        let big = bytes.in_order(ByteOrder::Big);
        assert_eq!({ bytes }.u32("").unwrap(), 0x0403_0201);
        assert_eq!({ big }.u32("").unwrap(), 0x0102_0304);
        assert_eq!({ bytes }.u64("").unwrap(), 0x0807_0605_0403_0201);
        assert_eq!(big.words().collect::<Vec<_>>(), [0x0102_0304_0506_0708]);
    }

    #[test]
    fn nothing_reads_past_the_end_and_errors_know_their_place() {
        let mut bytes = cursor(b"ab\0cd", FileName::Metadata);
        assert_eq!(bytes.text("a name").unwrap(), b"ab");
        let errors = [
            { bytes }.text("a name").map(drop),
            { bytes }.u32("a count").map(drop),
            { bytes }.take_items(u64::MAX, 8, "a list").map(drop),
            bytes.skip(3, "a field").map(drop),
        ];
        insta::assert_snapshot!(errors.map(|error| error.unwrap_err().to_string()).join("\n"));
    }
}
