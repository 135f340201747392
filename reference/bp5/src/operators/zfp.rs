//! zfp. The stream has no header, so a reader must repeat each choice that the writer made.

use bytemuck::Pod;
use zfp_rs::{
    ZfpBitStreamRef, ZfpConfig, ZfpDimensionality, ZfpFieldMut, ZfpScalar, ZfpScalarType,
    ZfpStreamAlignment,
};

use super::{Block, copy, grow};
use crate::format::bytes::Cursor;
use crate::format::payload::{Zfp, ZfpMode};
use crate::{ByteOrder, ElementType, Error, Result, Rule};

pub(super) fn decode(zfp: &Zfp<'_>, block: &Block<'_>) -> Result<Vec<u8>> {
    if zfp.stream.order() == ByteOrder::Big {
        let message = "a big-endian zfp stream depends on a word size that is not recorded";
        return Err(Error::unsupported(Rule::UnknownOperator, message));
    }
    let Block { element_type, count, .. } = *block;
    let mismatch = || {
        let message = format!("the zfp payload is not that of a block of {count:?} {element_type}");
        Error::damaged(Rule::Payload, message)
    };
    let decode_as = match (element_type, zfp.type_code) {
        _ if zfp.count != count => return Err(mismatch()),
        (ElementType::I32, 3) => decode_scalars::<i32>,
        (ElementType::I64, 4) => decode_scalars::<i64>,
        (ElementType::F32, 9) | (ElementType::C64, 12) => decode_scalars::<f32>,
        (ElementType::F64, 10) | (ElementType::C128, 13) => decode_scalars::<f64>,
        _ => return Err(mismatch()),
    };
    decode_as(zfp, &extents(zfp, block)?)
}

/// The extents that the writer gave to zfp, the fastest first.
fn extents(zfp: &Zfp<'_>, block: &Block<'_>) -> Result<Vec<usize>> {
    let mut extents: Vec<_> =
        block.count.iter().filter(|&&n| n != 1).map(|&n| n as usize).collect();
    if extents.is_empty() {
        extents.push(1);
    }
    if extents.len() > 3 {
        let Some(writer) = block.writer_version else {
            let message = "a zfp block of four or more dimensions means different things to \
                           different ADIOS2 releases, and md.idx does not say which one wrote it";
            return Err(Error::unsupported(Rule::LossyPayload, message));
        };
        let kept = if writer >= (2, 11) && zfp.library_version >= [0, 5, 4] { 4 } else { 3 };
        let merged = extents.drain(..=extents.len() - kept).product();
        extents.insert(0, merged);
    }
    if let Some(last) = extents.last_mut() {
        *last *= block.element_type.size() / block.element_type.scalar_size();
    }
    Ok(extents)
}

fn decode_scalars<T: ZfpScalar + Pod + Default>(
    zfp: &Zfp<'_>,
    extents: &[usize],
) -> Result<Vec<u8>> {
    let stream = zfp.stream;
    let config = config(zfp, T::SCALAR_TYPE, extents.len())?;
    let cells: u64 = extents.iter().map(|extent| extent.div_ceil(4) as u64).product();
    if cells.saturating_mul(config.min_bits().max(1).into()) > stream.len() * 8 {
        return Err(stream.error("the zfp stream is too short for its block"));
    }

    let (words, mut scalars) = (words(stream)?, Vec::<T>::new());
    let mut bits = ZfpBitStreamRef::from_words(&words);
    let mut dimensions = [0; 4];
    dimensions[..extents.len()].copy_from_slice(extents);
    let mut field = ZfpFieldMut::new(grow(&mut scalars, extents.iter().product())?, dimensions)
        .map_err(|cause| broken(stream, cause))?;
    bits.decompress(&config, &mut field).map_err(|cause| broken(stream, cause))?;
    // zfp decodes any bits at all. That the stream ends with its last value is the only evidence
    // that it was whole, and was read as it was meant.
    if bits.read_pos().div_ceil(64) != words.len() as u64 {
        return Err(stream.error("the zfp stream does not end where its block does"));
    }

    let mut raw = copy(bytemuck::cast_slice(&scalars))?;
    stream.order().swap_with_native(&mut raw, size_of::<T>());
    Ok(raw)
}

fn config(zfp: &Zfp<'_>, scalar: ZfpScalarType, dimensions: usize) -> Result<ZfpConfig> {
    Ok(match zfp.mode {
        ZfpMode::Default => ZfpConfig::new(),
        ZfpMode::Accuracy(tolerance) => ZfpConfig::fixed_accuracy(tolerance),
        ZfpMode::Precision(bits) => ZfpConfig::fixed_precision(bits),
        ZfpMode::Rate(rate) => {
            let dimensions = ZfpDimensionality::try_from(dimensions as u32)
                .map_err(|cause| broken(zfp.stream, cause))?;
            ZfpConfig::fixed_rate(rate, scalar, dimensions, ZfpStreamAlignment::Unaligned)
                .map_err(|cause| broken(zfp.stream, cause))?
        }
    })
}

/// A zfp built with 8-bit words writes the same bits, but may stop short of a whole 64-bit word.
fn words(stream: Cursor<'_>) -> Result<Vec<u64>> {
    let (bytes, mut words) = (stream.rest().chunks(8), Vec::new());
    for (word, bytes) in grow(&mut words, bytes.len())?.iter_mut().zip(bytes) {
        *word = ByteOrder::Little.unsigned(bytes);
    }
    Ok(words)
}

fn broken(stream: Cursor<'_>, cause: impl std::fmt::Display) -> Error {
    stream.error(format!("the zfp stream is broken: {cause}"))
}
