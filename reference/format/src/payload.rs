//! Operator payloads: the headers in front of a block that went through a compressor.
//!
//! The compressed streams themselves are left to the operators.

use crate::bytes::{Cursor, Encode};
use crate::{ByteOrder, ElementType, Error, Result, Rule};

pub const BLOSC: u8 = 0;
pub const BZIP2: u8 = 1;
pub const PNG: u8 = 4;
pub const ZFP: u8 = 7;
pub const NULL: u8 = 127;

const VERSION: u8 = 1;

/// The raw bytes in every bzip2 batch but the last. ADIOS2's reader assumes this number.
pub const BATCH_LENGTH: usize = 2_147_381_248;

/// What the metadata says about the block that a payload stands for.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    /// The type of its elements.
    pub element_type: ElementType,
    /// Its extents in the writer's own order, as stored.
    pub count: &'a [u64],
    /// The major and minor version in `md.idx`, if legible.
    pub writer_version: Option<(u8, u8)>,
}

impl Block<'_> {
    /// The bytes in its elements, unless this host cannot count them.
    pub fn raw_length(&self) -> Option<usize> {
        if self.count.contains(&0) {
            return Some(0);
        }
        let times = |length: usize, &extent: &u64| length.checked_mul(extent.try_into().ok()?);
        self.count.iter().try_fold(self.element_type.size(), times)
    }
}

/// A payload, taken apart as far as BP5 defines it.
#[derive(Clone, Debug)]
pub enum Payload<'a> {
    /// The block's own bytes: the null operator, or Blosc on a block that it left alone.
    Raw(Cursor<'a>),
    Bzip2(Vec<Batch<'a>>),
    /// Blosc chunks, each with its own header.
    Blosc(Vec<Cursor<'a>>),
    /// A PNG image.
    Png(Cursor<'a>),
    Zfp(Zfp<'a>),
    /// An operator whose payload the specification does not describe.
    Other(u8),
}

/// One complete bzip2 stream.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    pub raw_length: u32,
    pub stream: Cursor<'a>,
}

/// A zfp bit stream, and everything that a zfp header would say about it.
#[derive(Clone, Debug)]
pub struct Zfp<'a> {
    pub count: Vec<u64>,
    pub type_code: u32,
    pub library_version: [u8; 3],
    pub mode: ZfpMode,
    pub stream: Cursor<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ZfpMode {
    /// No parameter was given, so zfp kept every bit plane.
    Default,
    Accuracy(f64),
    Rate(f64),
    Precision(u32),
}

impl<'a> Payload<'a> {
    /// Decodes the payload of a block of `raw_length` bytes.
    pub fn decode(payload: Cursor<'a>, raw_length: u64) -> Result<Self> {
        let payload = payload.citing(Rule::Payload);
        let mut bytes = payload;
        let operator = bytes.u8("the operator number")?;
        if ![BLOSC, BZIP2, PNG, ZFP, NULL].contains(&operator) {
            return Ok(Self::Other(operator));
        }
        let version = bytes.u8("the payload version")?;
        if version != VERSION {
            let message = format!("the payload has version {version}, not {VERSION}");
            return Err(payload.place(Error::unsupported(Rule::UnknownOperator, message)));
        }
        bytes.take(2, "the payload header")?;
        match operator {
            PNG => decode_png(bytes, payload.len()),
            ZFP => decode_zfp(bytes),
            _ => {
                expect_raw_length(bytes, bytes.u64("the raw length")?, raw_length)?;
                match operator {
                    BZIP2 => decode_bzip2(bytes, payload, raw_length),
                    BLOSC => decode_blosc(bytes, raw_length),
                    _ => decode_raw(bytes, raw_length),
                }
            }
        }
    }
}

fn expect_raw_length(place: Cursor<'_>, claimed: u64, block: u64) -> Result<()> {
    if claimed == block {
        return Ok(());
    }
    Err(place.error(format!("the payload holds {claimed} raw bytes, but its block has {block}")))
}

fn decode_raw(bytes: Cursor<'_>, raw_length: u64) -> Result<Payload<'_>> {
    expect_raw_length(bytes, bytes.len(), raw_length)?;
    Ok(Payload::Raw(bytes))
}

fn decode_bzip2<'a>(
    mut bytes: Cursor<'a>,
    payload: Cursor<'a>,
    raw_length: u64,
) -> Result<Payload<'a>> {
    let count = bytes.u64("the batch count")?;
    let mut table = bytes.take_items(count, 16, "the batch table")?;
    let (mut batches, mut raw_end) = (Vec::new(), 0);
    while !table.is_empty() {
        let mut row = table.take(16, "a batch")?;
        let place = row;
        let mut word = || row.u32("a batch");
        let (raw_offset, raw_length, offset, length) = (word()?, word()?, word()?, word()?);
        if u64::from(raw_offset) != raw_end || u64::from(offset) != payload.len() - bytes.len() {
            return Err(place.error("a batch does not start where the one before it ends"));
        }
        batches.push(Batch { raw_length, stream: bytes.take(length.into(), "a bzip2 stream")? });
        raw_end += u64::from(raw_length);
    }
    expect_raw_length(payload, raw_end, raw_length)?;
    Ok(Payload::Bzip2(batches))
}

/// Joins bzip2 streams, each with the number of raw bytes in it, into a payload.
pub fn encode_bzip2(batches: &[(usize, Vec<u8>)]) -> Result<Vec<u8>> {
    let mut payload = vec![BZIP2, VERSION, 0, 0];
    payload.put_u64(batches.iter().map(|(raw_length, _)| *raw_length as u64).sum());
    payload.put_u64(batches.len() as u64);
    let (mut raw_offset, mut offset) = (0, payload.len() + 16 * batches.len());
    for (raw_length, stream) in batches {
        for number in [raw_offset, *raw_length, offset, stream.len()] {
            payload.put_u32(number.try_into().map_err(|_| {
                Error::too_large("the block is too large for the 32-bit offsets of a bzip2 payload")
            })?);
        }
        raw_offset += raw_length;
        offset += stream.len();
    }
    batches.iter().for_each(|(_, stream)| payload.extend_from_slice(stream));
    Ok(payload)
}

fn decode_blosc(mut bytes: Cursor<'_>, raw_length: u64) -> Result<Payload<'_>> {
    bytes.take(3, "the library version")?;
    // A chunk opens with its version, which is never zero: that tells the old form from the new.
    let is_bare_chunk = { bytes }.u32("the chunk count")? != 0;
    let mut count = 1;
    if !is_bare_chunk {
        bytes.take(4, "the chunk count")?;
        count = bytes.u32("the chunk count")?;
    }
    if count == 0 {
        return decode_raw(bytes, raw_length);
    }
    let (place, mut chunks, mut raw_end) = (bytes, Vec::new(), 0);
    for _ in 0..count {
        let header = { bytes }.take(16, "a chunk header")?.in_order(ByteOrder::Little);
        let word = |offset| header.skip(offset, "a chunk header")?.u32("a chunk header");
        if word(12)? < 16 {
            return Err(header.error("a chunk is shorter than its own header"));
        }
        raw_end += u64::from(word(4)?);
        chunks.push(bytes.take(word(12)?.into(), "a chunk")?.in_order(header.order()));
    }
    expect_raw_length(place, raw_end, raw_length)?;
    Ok(Payload::Blosc(chunks))
}

fn decode_png(mut bytes: Cursor<'_>, payload_length: u64) -> Result<Payload<'_>> {
    let place = bytes;
    let claimed = bytes.u64("the payload's length")?;
    if claimed != payload_length {
        return Err(place.error(format!("a payload of {payload_length} bytes claims {claimed}")));
    }
    Ok(Payload::Png(bytes.skip(3, "the image")?))
}

fn decode_zfp(mut bytes: Cursor<'_>) -> Result<Payload<'_>> {
    let dimensions = bytes.u64("the number of dimensions")?;
    let count = bytes.take_items(dimensions, 8, "the extents")?.words().collect();
    let type_code = bytes.u32("the type code")?;
    let mut version = || bytes.u8("the library version");
    let library_version = [version()?, version()?, version()?];
    let mut mode = ZfpMode::Default;
    for _ in 0..bytes.u8("the number of parameters")? {
        let (key, value) = (short_text(&mut bytes)?, short_text(&mut bytes)?);
        let given = match key.rest() {
            b"accuracy" => ZfpMode::Accuracy(number(value)?),
            b"rate" => ZfpMode::Rate(number(value)?),
            b"precision" => ZfpMode::Precision(number(value)?),
            _ => continue,
        };
        if mode != ZfpMode::Default {
            return Err(key.error("the payload names two zfp modes"));
        }
        mode = given;
    }
    Ok(Payload::Zfp(Zfp { count, type_code, library_version, mode, stream: bytes }))
}

fn short_text<'a>(bytes: &mut Cursor<'a>) -> Result<Cursor<'a>> {
    let length = bytes.u8("a parameter's length")?;
    bytes.take(length.into(), "a parameter")
}

/// A parameter is stored as the user spelled it, and the writer took the number that it starts
/// with: `8.0` is a precision of 8, and `1e-3f` an accuracy of 0.001.
fn number<T: std::str::FromStr>(value: Cursor<'_>) -> Result<T> {
    let text = String::from_utf8_lossy(value.rest());
    let text = text.trim_start();
    // The writer would have read hexadecimal in full, where the prefix is just "0".
    let is_decimal = !text.contains(['x', 'X']);
    let longest = (1..=text.len()).rev().find_map(|end| text.get(..end)?.parse().ok());
    longest
        .filter(|_| is_decimal)
        .ok_or_else(|| value.error(format!("the parameter {text:?} is not a decimal number")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FileName;
    use crate::testing::{assert_needs, cursor, hex, refusals, words};

    #[test]
    fn bzip2_batches_follow_one_another() {
        let bytes = encode_bzip2(&[(6, b"first".to_vec()), (4, b"last".to_vec())]).unwrap();
        let decode = |bytes: &[u8]| match Payload::decode(cursor(bytes, FileName::Data(0)), 10)? {
            Payload::Bzip2(batches) => {
                Ok(batches.iter().map(|it| (it.raw_length, it.stream.offset())).collect::<Vec<_>>())
            }
            other => panic!("{other:?}"),
        };
        assert_eq!(decode(&bytes).unwrap(), [(6, 52), (4, 57)]);
        assert_needs(&bytes, bytes.len(), decode);
        let patches =
            [(1, &[2][..]), (4, &[11]), (12, &[255; 8]), (36, &[7]), (40, &[5]), (44, &[58])];
        insta::assert_snapshot!(hex(&bytes) + &refusals(&bytes, &patches, decode));
    }

    #[test]
    fn blosc_with_no_chunks_and_the_null_operator_hold_raw_bytes() {
        for (operator, more) in [(NULL, &[][..]), (BLOSC, &[0; 11])] {
            let bytes = [&[operator, 1, 0, 0], &words(&[3])[..], more, b"raw"].concat();
            let found = Payload::decode(cursor(&bytes, FileName::Data(0)), 3).unwrap();
            assert!(matches!(found, Payload::Raw(raw) if raw.rest() == b"raw"));
            assert!(Payload::decode(cursor(&bytes, FileName::Data(0)), 4).is_err());
        }
    }

    #[test]
    fn a_zfp_parameter_is_the_number_that_its_text_starts_with() {
        let mode = |key: &str, value: &str| {
            let texts =
                [&[key.len() as u8], key.as_bytes(), &[value.len() as u8], value.as_bytes()];
            let head = [&[ZFP, 1, 0, 0], &words(&[1, 4])[..], &[10, 0, 0, 0, 1, 0, 1, 1]];
            match Payload::decode(
                cursor(&[head.concat(), texts.concat()].concat(), FileName::Data(0)),
                32,
            ) {
                Ok(Payload::Zfp(zfp)) => Some(zfp.mode),
                _ => None,
            }
        };
        assert_eq!(mode("accuracy", "1e-3f"), Some(ZfpMode::Accuracy(0.001)));
        assert_eq!(mode("precision", "8.0"), Some(ZfpMode::Precision(8)));
        assert_eq!(mode("backend", "serial"), Some(ZfpMode::Default));
        assert_eq!(mode("rate", "0x10"), None);
    }
}
