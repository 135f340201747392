//! A mutation that knows one thing about BP5: its counts, lengths and offsets are 8-byte words.
//!
//! Most of libFuzzer's own mutations shift bytes, which spoils every offset after them, so the
//! input is refused early. This one leaves the structure whole and makes a number in it extreme.

use crate::input::{self, split};

const EXTREMES: [u64; 9] = [0, 1, 64, 1 << 31, 1 << 32, 1 << 61, 1 << 63, u64::MAX - 1, u64::MAX];
const STEPS: [i64; 6] = [-16, -8, -1, 1, 8, 16];

/// Changes one word of one part, as `seed` decides. For a third of all seeds it declines.
pub fn change_a_word(input: &mut [u8], seed: u32) -> Option<()> {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let mut below = |bound: usize| random.choice(0..bound);
    if below(3)? == 0 {
        return None;
    }
    let lengths: Vec<_> = split(input).map(<[u8]>::len).collect();
    let number = below(lengths.len())?;
    let start: usize = lengths[..number].iter().map(|length| length + input::MARKER.len()).sum();
    let part = &mut input[start..][..lengths[number]];

    // Words are aligned only in records. Elsewhere, a small one shows by its zeros.
    let from = below(part.len())?;
    let is_small = |word: &[u8]| word[0] != 0 && word[2..] == [0; 6];
    let at = match below(2)? {
        0 => from - from % 8,
        _ => from + part[from..].windows(8).take(256).position(is_small)?,
    };
    let word: &mut [u8; 8] = part[at..].first_chunk_mut()?;
    let is_big_endian = word[0] == 0 && word[7] != 0;
    let swap = |number: u64| if is_big_endian { number.swap_bytes() } else { number };
    let changed = match below(2)? {
        0 => EXTREMES[below(EXTREMES.len())?],
        _ => swap(u64::from_le_bytes(*word)).wrapping_add_signed(STEPS[below(STEPS.len())?]),
    };
    *word = swap(changed).to_le_bytes();
    Some(())
}
