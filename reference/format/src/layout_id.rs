//! The 12 bytes by which a record names its layout (`docs/spec/layouts.md`).

use std::fmt;

use crate::Result;
use crate::bytes::Cursor;

/// To a reader, an opaque key. A writer derives it as ADIOS2 does, so that the IDs stay distinct
/// when ADIOS2 appends to the dataset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LayoutId(pub [u8; 12]);

impl LayoutId {
    pub const LENGTH: u64 = 12;

    pub fn decode(bytes: &mut Cursor<'_>) -> Result<Self> {
        let mut id = [0; 12];
        id.copy_from_slice(bytes.take(Self::LENGTH, "a layout ID")?.rest());
        Ok(Self(id))
    }

    /// Parses the 24 hexadecimal digits by which a struct array names its layout.
    pub fn from_hex(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok().filter(|text| text.len() == 24)?;
        u128::from_str_radix(text, 16).ok()?.to_be_bytes().last_chunk().copied().map(Self)
    }

    pub fn of(description: &[u8]) -> Self {
        let (first, second) = lookup3(description);
        let version_and_length = 2 << 24 | (description.len() as u32 / 4) & 0xff_ffff;
        Self(bytemuck::cast([version_and_length, first, second].map(u32::to_be_bytes)))
    }

    /// The length in an ID is left aside, since releases of ADIOS2 differ about it.
    pub fn is_hash_of(self, description: &[u8]) -> bool {
        self.0[4..] == Self::of(description).0[4..]
    }
}

impl fmt::Display for LayoutId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// Bob Jenkins's `hashlittle2` with both seeds zero. Each round of its two mixing functions does
/// the same thing to the three words in rotation.
fn lookup3(bytes: &[u8]) -> (u32, u32) {
    let mut state = [0xdead_beef_u32.wrapping_add(bytes.len() as u32); 3];
    let mut chunks = bytes.chunks(12).peekable();
    while let Some(chunk) = chunks.next() {
        let mut words = [[0; 4]; 3];
        words.as_flattened_mut()[..chunk.len()].copy_from_slice(chunk);
        state = [0, 1, 2].map(|i| state[i].wrapping_add(u32::from_le_bytes(words[i])));

        if chunks.peek().is_some() {
            for (round, bits) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
                let [a, b, c] = [0, 1, 2].map(|i| (round + i) % 3);
                state[a] = state[a].wrapping_sub(state[c]) ^ state[c].rotate_left(bits);
                state[c] = state[c].wrapping_add(state[b]);
            }
        } else {
            for (round, bits) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
                let [b, c] = [1, 2].map(|i| (round + i) % 3);
                state[c] = (state[c] ^ state[b]).wrapping_sub(state[b].rotate_left(bits));
            }
        }
    }
    (state[2], state[1])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lookup3_gives_its_published_answers() {
        assert_eq!(lookup3(b""), (0xdead_beef, 0xdead_beef));
        assert_eq!(lookup3(b"Four score and seven years ago"), (0x1777_0551, 0xce72_26e6));
    }

    #[test]
    fn an_id_is_the_one_that_adios2_gives() {
        let (id, description) = &*crate::attributes::GENERIC_LAYOUT;
        assert_eq!(id.to_string(), "0200008d72b6d67f54032261");
        assert_eq!(LayoutId::from_hex(b"0200008d72b6d67f54032261"), Some(*id));
        assert_eq!(LayoutId::from_hex(b"0200008d"), None);
        assert!(id.is_hash_of(description) && !id.is_hash_of(&description[1..]));
    }
}
