//! PNG. The image's rows, with no conversion at all, are the block's bytes.

use std::io;

use png::{Decoder, DecodingError, Limits};

use super::{Block, grow};
use crate::Result;
use crate::format::bytes::Cursor;

/// Deflate spends at least two bits on 258 bytes.
const GREATEST_RATIO: u64 = 1032;

pub(super) fn decode(image: Cursor<'_>, block: &Block<'_>, raw_length: usize) -> Result<Vec<u8>> {
    if raw_length as u64 / GREATEST_RATIO > image.len() {
        let stored = image.len();
        return Err(image.error(format!("a PNG image of {stored} bytes cannot hold {raw_length}")));
    }
    let broken = |cause: DecodingError| {
        image.error(format!("the PNG image is broken: {}", cause.to_string().escape_debug()))
    };
    let limits = Limits { bytes: raw_length.saturating_mul(2).saturating_add(1 << 20) };
    let mut decoder = Decoder::new_with_limits(io::Cursor::new(image.rest()), limits);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let header = decoder.read_header_info().map_err(broken)?;
    let found = [header.height.into(), header.width.into(), header.bits_per_pixel() as u64];
    if Some(found) != image_of(block) {
        let ([height, width, bits], Block { element_type, count, .. }) = (found, block);
        return Err(image.error(format!(
            "a PNG image of {height} by {width} pixels of {bits} bits does not hold a block of \
             {count:?} {element_type}; the writer's color_type and bit_depth must suit its data"
        )));
    }

    let mut reader = decoder.read_info().map_err(broken)?;
    let mut raw = Vec::new();
    let frame = reader.next_frame(grow(&mut raw, raw_length)?).map_err(broken)?;
    if frame.buffer_size() != raw_length {
        return Err(image.error("the PNG image's first frame is smaller than the image"));
    }
    Ok(raw)
}

/// The height, width and bits per pixel of the one image that holds every byte of `block`.
fn image_of(block: &Block<'_>) -> Option<[u64; 3]> {
    match (block.count, block.element_type.size() as u64) {
        (&[height, width], bytes) | (&[height, width, bytes], 1) => {
            Some([height, width, bytes.checked_mul(8)?])
        }
        _ => None,
    }
}
