//! Blosc 1 and 2 chunks, as far as ADIOS2's parameters reach.
//!
//! A chunk is cut into blocks. Each block is shuffled, and then compressed as one stream or as one
//! stream for each byte of an element. The container is decoded here because the Blosc crates
//! either need a C toolchain for each target or are experimental.

mod codec;
mod shuffle;

use self::codec::Codec;
use self::shuffle::Shuffle;
use super::grow;
use crate::format::bytes::Cursor;
use crate::{Error, Result, Rule};

const BYTE_SHUFFLE: u8 = 0x01;
const STORED: u8 = 0x02;
const BIT_SHUFFLE: u8 = 0x04;
const DELTA: u8 = 0x08;
const UNSPLIT: u8 = 0x10;

/// Blosc 2's own flags for a chunk of nothing but zeros, and for a big-endian writer.
const ZEROS: u8 = 0x10;
const BIG_ENDIAN: u8 = 0x02;

/// The chunk version of Blosc 1, and the latest of Blosc 2 with this layout.
const BLOSC_1: u8 = 2;
const BLOSC_2: u8 = 5;

struct Header {
    version: u8,
    flags: u8,
    element_size: usize,
    raw_length: usize,
    block_length: usize,
    shuffle: Shuffle,
    is_zeros: bool,
}

pub(super) fn decode(chunks: &[Cursor<'_>]) -> Result<Vec<u8>> {
    let mut raw = Vec::new();
    chunks.iter().try_for_each(|&chunk| decode_chunk(chunk, &mut raw))?;
    Ok(raw)
}

fn decode_chunk(chunk: Cursor<'_>, raw: &mut Vec<u8>) -> Result<()> {
    let mut bytes = chunk;
    let header = Header::decode(&mut bytes)?;
    if header.is_zeros {
        return grow(raw, header.raw_length).map(drop);
    }
    if header.flags & STORED != 0 {
        let stored = bytes.take(header.raw_length as u64, "a stored Blosc chunk")?;
        grow(raw, header.raw_length)?.copy_from_slice(stored.rest());
        return Ok(());
    }

    let codec = Codec::from_number(header.flags >> 5)?;
    let count = header.raw_length.div_ceil(header.block_length);
    let mut starts = bytes.take_items(count as u64, 4, "the table of Blosc blocks")?;
    let mut shuffled = Vec::new();
    for done in (0..header.raw_length).step_by(header.block_length) {
        let mut block = chunk.skip(starts.u32("a block's start")?.into(), "a Blosc block")?;
        let length = header.block_length.min(header.raw_length - done);
        let streams = header.streams_in(length);
        if length % streams != 0 {
            return Err(chunk.error("a Blosc block does not split into equal streams"));
        }
        shuffled.clear();
        for _ in 0..streams {
            decode_stream(&mut block, codec, length / streams, &mut shuffled)?;
        }
        header.shuffle.undo(&shuffled, header.element_size, grow(raw, length)?);
    }
    Ok(())
}

fn decode_stream(
    block: &mut Cursor<'_>,
    codec: Codec,
    raw_length: usize,
    raw: &mut Vec<u8>,
) -> Result<()> {
    let place = *block;
    let length = block.u32("a Blosc stream's length")? as i32;
    match length {
        // A run of one byte, which is the negated length. All but zero are followed by a marker.
        -255..=0 => {
            if length != 0 && block.u8("a run's marker")? & 1 == 0 {
                return Err(place.error("a Blosc stream has a negative length but is no run"));
            }
            grow(raw, raw_length)?.fill(-length as u8);
        }
        _ => {
            let stream = block.take((length as u32).into(), "a Blosc stream")?.rest();
            if stream.len() == raw_length {
                grow(raw, raw_length)?.copy_from_slice(stream);
            } else if raw_length / codec.greatest_ratio() > stream.len()
                || codec.decode(stream, grow(raw, raw_length)?) != Some(raw_length)
            {
                let message =
                    format!("a Blosc stream ({codec:?}) does not hold {raw_length} bytes");
                return Err(place.error(message));
            }
        }
    }
    Ok(())
}

impl Header {
    fn decode(bytes: &mut Cursor<'_>) -> Result<Self> {
        const WHAT: &str = "a Blosc header";
        let place = *bytes;
        let [version, _, flags, element_size] = bytes.u32(WHAT)?.to_le_bytes();
        let (raw_length, block_length) = (bytes.u32(WHAT)? as usize, bytes.u32(WHAT)? as usize);
        bytes.take(4, WHAT)?;
        if version > BLOSC_2 {
            return Err(unsupported(format!("chunks of version {version}")));
        }
        if element_size == 0 || block_length == 0 {
            return Err(place.error("a Blosc chunk has elements or blocks of no bytes"));
        }
        let (filter, is_zeros) = match flags & (BYTE_SHUFFLE | BIT_SHUFFLE | DELTA) {
            0 => (0, false),
            BYTE_SHUFFLE => (1, false),
            BIT_SHUFFLE => (2, false),
            both if both & DELTA == 0 => decode_extension(bytes.take(16, WHAT)?.rest())?,
            _ => return Err(unsupported("the delta filter")),
        };
        let shuffle = match filter {
            0 => Shuffle::None,
            1 => Shuffle::Bytes,
            2 if version <= BLOSC_1 => Shuffle::BitsIfAligned,
            2 => Shuffle::Bits,
            _ => return Err(unsupported(format!("filter {filter}"))),
        };
        let element_size = element_size.into();
        Ok(Self { version, flags, element_size, raw_length, block_length, shuffle, is_zeros })
    }

    fn streams_in(&self, length: usize) -> usize {
        // Early Blosc 1 had no flag, and left blocks of wide or few elements in one piece.
        let is_too_fine = self.element_size > 16 || length / self.element_size < 128;
        let is_whole = self.flags & UNSPLIT != 0
            || length < self.block_length
            || self.version <= BLOSC_1 && is_too_fine;
        if is_whole { 1 } else { self.element_size }
    }
}

/// Blosc 2 sets both shuffle flags to announce 16 more bytes of header. These give the filter, and
/// say whether the chunk is all zeros.
fn decode_extension(extension: &[u8]) -> Result<(u8, bool)> {
    match *extension {
        [0, 0, 0, 0, 0, filter, _, _, 0, 0, 0, 0, 0, 0, 0, flags]
            if flags & !(ZEROS | BIG_ENDIAN) == 0 =>
        {
            Ok((filter, flags & ZEROS != 0))
        }
        _ => Err(unsupported("dictionaries, special values or chains of filters")),
    }
}

fn unsupported(feature: impl std::fmt::Display) -> Error {
    let message = format!("the operator blosc is not supported with {feature}");
    Error::unsupported(Rule::UnknownOperator, message)
}
