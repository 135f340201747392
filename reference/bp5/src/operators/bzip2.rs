//! bzip2, in batches that each hold one complete stream.

use std::io::Read;

use bzip2::Compression;
use bzip2::bufread::{BzDecoder, BzEncoder};

use super::grow;
use crate::format::payload::{self, Batch};
use crate::{Error, Result};

/// How much memory a stream gets before it has to show that it can fill it.
const PIECE: usize = 1 << 20;

pub(super) fn decode(batches: &[Batch<'_>]) -> Result<Vec<u8>> {
    let mut raw = Vec::new();
    for &Batch { raw_length, stream } in batches {
        let broken =
            |cause| stream.error(format!("a bzip2 stream of {raw_length} raw bytes: {cause}"));
        let mut decoder = BzDecoder::new(stream.rest());
        let mut left = raw_length as usize;
        while left > 0 {
            let piece = grow(&mut raw, left.min(PIECE))?;
            decoder.read_exact(piece).map_err(broken)?;
            left -= piece.len();
        }
        // Reading on to the end also verifies the stream's checksum.
        if decoder.read(&mut [0]).map_err(broken)? != 0 {
            return Err(stream.error(format!("a bzip2 stream inflates past {raw_length} bytes")));
        }
    }
    Ok(raw)
}

pub(super) fn encode(raw: &[u8], batch_length: usize) -> Result<Vec<u8>> {
    // ADIOS2 takes the last batch to hold the remainder, even a remainder of nothing.
    let whole = raw.chunks_exact(batch_length);
    let batches = whole.clone().chain([whole.remainder()]).map(|batch| {
        let mut stream = Vec::new();
        BzEncoder::new(batch, Compression::fast())
            .read_to_end(&mut stream)
            .map_err(|cause| Error::io("compress with bzip2", cause))?;
        Ok((batch.len(), stream))
    });
    payload::encode_bzip2(&batches.collect::<Result<Vec<_>>>()?)
}

#[cfg(test)]
mod tests {
    use crate::format::bytes::Cursor;
    use crate::operators::{Block, decode};
    use crate::{ByteOrder, ElementType, FileName, Rule};

    #[test]
    fn several_batches_decode_in_order() {
        let raw: Vec<u8> = (0..=255).collect();
        let block = Block { element_type: ElementType::U8, count: &[256], writer_version: None };
        for (batch_length, batches) in [(100, 3), (128, 3), (257, 1)] {
            let payload = super::encode(&raw, batch_length).unwrap();
            assert_eq!(payload[12], batches);
            let bytes =
                Cursor::new(&payload, FileName::Data(0), 0, ByteOrder::Little, Rule::Payload);
            assert_eq!(decode(bytes, &block).unwrap(), raw);
        }
    }
}
