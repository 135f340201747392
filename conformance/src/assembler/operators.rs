//! Operator payloads (`docs/spec/operators.md`). What real compressors make of each of their
//! settings is left to the golden datasets.

use std::io::Read;

use anyhow::{Context, Result, bail};
use zfp_rs::{ZfpBitStream, ZfpConfig, ZfpField};

use super::elements::{code, in_order};
use super::form::Form;
use super::part::Part;
use crate::protocol::{OperatorName, Put, Type};

pub(super) fn payload(payload: &Part, form: &Form, put: &Put) -> Result<Vec<u8>> {
    let raw = payload.bytes("raw", in_order(payload, &put.buffer.array));
    let batches: Vec<_> = raw.chunks(form.batch.map_or(usize::MAX, usize::from)).collect();
    let with_length = |rest| [payload.number("raw length", 8, raw.len()), rest].concat();
    let (number, rest) = match put.operator.as_ref().map(|operator| operator.name) {
        Some(OperatorName::Blosc) => (0, with_length(blosc(payload, &batches))),
        Some(OperatorName::Bzip2) => (1, with_length(bzip2(payload, &batches)?)),
        Some(OperatorName::Png) => (4, png(payload, put, &raw)?),
        Some(OperatorName::Zfp) => (7, zfp(payload, put)?),
        None => (127, with_length(raw.clone())),
    };
    let [operator, version] = [("operator", number), ("version", 1)];
    let header = [operator, version].map(|(name, number)| payload.number(name, 1, number));
    Ok(payload.of([header.concat(), vec![0; 2], rest]))
}

fn bzip2(payload: &Part, batches: &[&[u8]]) -> Result<Vec<u8>> {
    let streams_at = 20 + 16 * batches.len();
    let (mut table, mut streams, mut raw_offset) = (Vec::new(), Vec::new(), 0);
    for (number, raw) in batches.iter().enumerate() {
        let batch = payload.at(format_args!("batch {number}"));
        let (input, mut stream) = (batch.bytes("input", raw), Vec::new());
        bzip2::read::BzEncoder::new(&input[..], bzip2::Compression::fast())
            .read_to_end(&mut stream)?;
        let stream = batch.bytes("stream", stream);
        table.extend([
            batch.number("raw offset", 4, raw_offset),
            batch.number("raw length", 4, raw.len()),
            batch.number("stored offset", 4, streams_at + streams.len()),
            batch.number("stored length", 4, stream.len()),
        ]);
        raw_offset += raw.len();
        streams.extend(stream);
    }
    Ok([payload.number("batches", 8, batches.len()), table.concat(), streams].concat())
}

/// Each chunk is one of Blosc 1 that holds its bytes as they are.
fn blosc(payload: &Part, batches: &[&[u8]]) -> Vec<u8> {
    const STORED: usize = 2;
    let chunk = |(number, raw): (usize, &&[u8])| {
        let chunk = payload.at(format_args!("chunk {number}")).in_order(false);
        let raw = chunk.bytes("input", raw);
        let header = chunk.at("header").of([
            chunk.number("version", 1, 2),
            chunk.number("codec version", 1, 1),
            chunk.number("flags", 1, STORED),
            chunk.number("element size", 1, 1),
            chunk.number("raw length", 4, raw.len()),
            chunk.number("block length", 4, raw.len()),
            chunk.number("stored length", 4, 16 + raw.len()),
        ]);
        chunk.of([header, raw])
    };
    let count = payload.at("count").of([vec![0; 4], payload.number("chunks", 4, batches.len())]);
    let chunks = batches.iter().enumerate().flat_map(chunk).collect();
    [payload.bytes("library", [1, 21, 0]), count, chunks].concat()
}

fn png(payload: &Part, put: &Put, raw: &[u8]) -> Result<Vec<u8>> {
    let (&[_, width], Type::U8) = (&put.count[..], put.buffer.array.element) else {
        bail!("the assembler's PNG images are two-dimensional blocks of u8");
    };
    let height = raw.len() as u64 / width.max(1);
    let mut image = Vec::new();
    png::Encoder::new(&mut image, width.try_into()?, height.try_into()?)
        .write_header()?
        .write_image_data(raw)?;
    let image = payload.bytes("image", image);
    let length = payload.number("length", 8, 15 + image.len());
    Ok([length, payload.bytes("library", [1, 6, 0]), image].concat())
}

fn zfp(payload: &Part, put: &Put) -> Result<Vec<u8>> {
    let (array, mut extents) = (&put.buffer.array, [0; 4]);
    if array.element != Type::F64 || array.shape.len() > 3 || array.shape.contains(&1) {
        bail!("the assembler's zfp blocks are of f64, with up to three extents of more than 1");
    }
    extents[..array.shape.len()].copy_from_slice(&array.shape);
    let values: Vec<_> = array.bytes.as_chunks().0.iter().map(|&x| f64::from_le_bytes(x)).collect();
    let accuracy = put.operator.as_ref().and_then(|zfp| zfp.accuracy).context("no tolerance")?;
    let mut stream = ZfpBitStream::new(4096 + 64 * array.bytes.len())?;
    let length =
        stream.compress(&ZfpConfig::fixed_accuracy(accuracy), &ZfpField::new(&values, extents)?)?;
    let words = stream.into_words().into_iter().take(length.div_ceil(8));

    let text = |name: &str, text: &str| {
        let text = payload.bytes(name, text);
        [payload.number(format_args!("{name} length"), 1, text.len()), text].concat()
    };
    let extent = |(axis, &extent)| payload.word(format_args!("extent {axis}"), extent);
    Ok([
        payload.number("dimensions", 8, put.count.len()),
        put.count.iter().enumerate().flat_map(extent).collect(),
        payload.number("type code", 4, code(array.element).into()),
        payload.bytes("library", [1, 0, 1]),
        payload.number("parameters", 1, 1),
        payload.at("parameter").of([text("key", "accuracy"), text("value", &accuracy.to_string())]),
        payload.at("stream").of(words.map(u64::to_le_bytes)),
    ]
    .concat())
}
