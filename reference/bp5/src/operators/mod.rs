//! Operators: from a payload to the elements of its block.
//!
//! [`Payload`] checks every length that a payload claims against its block. The decoders here
//! then never write past that length, and take memory only as a stream earns it.

#[cfg(feature = "blosc")]
mod blosc;
#[cfg(feature = "bzip2")]
mod bzip2;
#[cfg(feature = "png")]
mod png;
#[cfg(feature = "zfp")]
mod zfp;

use std::borrow::Cow;

use crate::format::bytes::Cursor;
pub use crate::format::payload::Block;
use crate::format::payload::{self, Payload};
use crate::{Error, Result, Rule};

/// Exactly the block's elements. Both `payload` and the result are in the writer's byte order.
pub fn decode(payload: Cursor<'_>, block: &Block<'_>) -> Result<Vec<u8>> {
    let raw_length = block.raw_length().ok_or_else(|| payload.place(out_of_memory()))?;
    if raw_length == 0 {
        return Ok(Vec::new());
    }
    let raw = match Payload::decode(payload, raw_length as u64)? {
        Payload::Raw(bytes) => copy(bytes.rest()),
        #[cfg(feature = "blosc")]
        Payload::Blosc(chunks) => blosc::decode(&chunks),
        #[cfg(feature = "bzip2")]
        Payload::Bzip2(batches) => bzip2::decode(&batches),
        #[cfg(feature = "png")]
        Payload::Png(image) => png::decode(image, block, raw_length),
        #[cfg(feature = "zfp")]
        Payload::Zfp(zfp) => zfp::decode(&zfp, block),
        _ => Err(missing({ payload }.u8("the operator number")?)),
    };
    raw.map_err(|error| payload.place(error))
}

/// A whole bzip2 payload for `raw`.
#[cfg_attr(not(feature = "bzip2"), expect(unused_variables))]
pub fn encode_bzip2(raw: &[u8]) -> Result<Vec<u8>> {
    #[cfg(feature = "bzip2")]
    return bzip2::encode(raw, payload::BATCH_LENGTH);
    #[cfg(not(feature = "bzip2"))]
    Err(missing(payload::BZIP2))
}

/// The name of the operator whose number is a payload's first byte.
pub fn name(operator_number: u8) -> Cow<'static, str> {
    Cow::Borrowed(match operator_number {
        payload::BLOSC => "blosc",
        payload::BZIP2 => "bzip2",
        2 => "libpressio",
        3 => "mgard",
        payload::PNG => "png",
        5 => "sirius",
        6 => "sz",
        payload::ZFP => "zfp",
        8 => "mgardplus",
        9 => "bigwhoop",
        10 => "mgard_complex",
        11 => "sz3",
        41 => "mdr",
        42 => "prodm",
        45 => "caesar",
        53 => "plugin",
        payload::NULL => "null",
        _ => return format!("number {operator_number}").into(),
    })
}

/// Whether the operator may change values. One that is not known to be exact may.
pub fn is_lossy(operator_number: u8) -> bool {
    ![payload::BLOSC, payload::BZIP2, payload::PNG, payload::NULL].contains(&operator_number)
}

fn missing(operator_number: u8) -> Error {
    let name = name(operator_number);
    let message = match operator_number {
        payload::BLOSC | payload::BZIP2 | payload::PNG | payload::ZFP => {
            format!("the operator {name} needs a build with the cargo feature \"{name}\"")
        }
        _ => format!("the operator {name} is not supported"),
    };
    Error::unsupported(Rule::UnknownOperator, message)
}

fn out_of_memory() -> Error {
    Error::too_large("the decoded block does not fit in memory")
}

fn copy(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut raw = Vec::new();
    grow(&mut raw, bytes.len())?.copy_from_slice(bytes);
    Ok(raw)
}

/// Appends `length` zeros and returns them, or fails where `resize` would abort.
fn grow<T: Copy + Default>(items: &mut Vec<T>, length: usize) -> Result<&mut [T]> {
    let start = items.len();
    // Doubling may ask for more than there is, although the block itself would fit.
    let reserved = items.try_reserve(length).or_else(|_| items.try_reserve_exact(length));
    reserved.map_err(|_| out_of_memory())?;
    items.resize(start + length, T::default());
    Ok(&mut items[start..])
}
