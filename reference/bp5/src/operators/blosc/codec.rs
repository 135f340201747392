//! The compressors inside a Blosc chunk.

use crate::Result;

#[derive(Clone, Copy, Debug)]
pub(super) enum Codec {
    BloscLz,
    /// Also what `lz4hc` writes.
    Lz4,
    Snappy,
    Zlib,
    Zstd,
}

impl Codec {
    pub(super) fn from_number(number: u8) -> Result<Self> {
        let codecs = [Self::BloscLz, Self::Lz4, Self::Snappy, Self::Zlib, Self::Zstd];
        let codec = codecs.get(usize::from(number)).copied();
        codec.ok_or_else(|| super::unsupported(format!("compressor {number}")))
    }

    /// No stream inflates by more, so a greater claim is refused before it gets any memory.
    pub(super) fn greatest_ratio(self) -> usize {
        match self {
            Self::BloscLz | Self::Lz4 | Self::Snappy => 256,
            Self::Zlib => 1032,
            Self::Zstd => 32_768,
        }
    }

    /// How much of `raw` the stream filled; `None` if it is broken or holds more.
    pub(super) fn decode(self, stream: &[u8], raw: &mut [u8]) -> Option<usize> {
        match self {
            Self::BloscLz => blosclz(stream, raw),
            Self::Lz4 => lz4_flex::block::decompress_into(stream, raw).ok(),
            Self::Snappy => snap::raw::Decoder::new().decompress(stream, raw).ok(),
            Self::Zlib => {
                let stream = std::iter::once(stream);
                miniz_oxide::inflate::decompress_slice_iter_to_slice(raw, stream, true, false).ok()
            }
            Self::Zstd => {
                let mut decoder = ruzstd::decoding::FrameDecoder::new();
                // The decoder holds back a window of output, so this bounds its memory.
                decoder.set_max_window_size((2 * raw.len() as u64).max(1 << 20));
                decoder.decode_all(stream, raw).ok()
            }
        }
    }
}

/// Each control byte opens a run of literals, or, with one of its top three bits set, a match.
fn blosclz(mut stream: &[u8], raw: &mut [u8]) -> Option<usize> {
    const FAR: usize = 0x1fff;
    let byte = |stream: &mut &[u8]| stream.split_off_first().map(|&byte| usize::from(byte));
    let mut control = byte(&mut stream)? & 0x1f;
    let mut end = 0;
    loop {
        let mut length = control >> 5;
        if length == 0 {
            length = control + 1;
            raw.get_mut(end..end + length)?.copy_from_slice(stream.split_off(..length)?);
        } else {
            let mut is_longer = length == 7;
            while is_longer {
                let more = byte(&mut stream)?;
                (length, is_longer) = (length.checked_add(more)?, more == 255);
            }
            length = length.checked_add(2).filter(|&length| length <= raw.len() - end)?;
            let mut distance = (control & 0x1f) << 8 | byte(&mut stream)?;
            if distance == FAR {
                distance += byte(&mut stream)? << 8 | byte(&mut stream)?;
            }
            repeat(&mut raw[end.checked_sub(distance + 1)?..end + length], distance + 1);
        }
        end += length;
        match byte(&mut stream) {
            Some(next) => control = next,
            None => return Some(end),
        }
    }
}

/// Fills `bytes` with copies of its first `period` bytes.
fn repeat(bytes: &mut [u8], period: usize) {
    let mut filled = period;
    while filled < bytes.len() {
        let length = filled.min(bytes.len() - filled);
        bytes.copy_within(..length, filled);
        filled += length;
    }
}
