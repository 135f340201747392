//! `md.idx` (`docs/spec/index.md`).

use std::ops::Range;

use super::data::Segment;
use super::form::Form;
use super::part::Part;
use crate::protocol::{OpenWriter, Order};

pub(super) fn header(header: &Part, form: &Form, open: &OpenWriter) -> Vec<u8> {
    let mut banner = b"ADIOS-BP assembler Index Table".to_vec();
    banner.resize(36, 0);
    header.of([
        header.bytes("banner", banner),
        header.number("byte order", 1, form.big_endian.into()),
        header.number("major version", 1, 5),
        header.number("minor version", 1, 2),
        header.number("active", 1, 0),
        header.bytes("array order", if open.order == Order::RowMajor { "n" } else { "y" }),
        header.number("flatten", 1, open.flatten.into()),
        header.number("file id", 4, 0),
        header.bytes("reserved", [0; 18]),
    ])
}

pub(super) fn writer_map(map: &Part, file_of_rank: &[u64]) -> Vec<u8> {
    let files = file_of_rank.iter().max().map_or(0, |last| last + 1);
    let mut words = vec![
        map.word("ranks", file_of_rank.len() as u64),
        map.word("aggregators", files.min(file_of_rank.len() as u64)),
        map.word("data files", files),
    ];
    let file = |(rank, &file)| map.word(format_args!("rank {rank}"), file);
    words.extend(file_of_rank.iter().enumerate().map(file));
    record(map, "w", &words)
}

pub(super) fn step(step: &Part, metadata: Range<u64>, segments: &[Vec<Segment>]) -> Vec<u8> {
    let flushes = segments[0].len() - 1;
    let mut words = vec![
        step.word("metadata position", metadata.start),
        step.word("metadata length", metadata.end - metadata.start),
        step.word("flushes", flushes as u64),
    ];
    for (rank, segments) in segments.iter().enumerate() {
        for (number, &Segment { position, length }) in segments.iter().enumerate() {
            let segment = step.at(format_args!("rank {rank}/segment {number}"));
            words.push(segment.word("position", position));
            words.extend((number < flushes).then(|| segment.word("length", length)));
        }
    }
    record(step, "s", &words)
}

fn record(record: &Part, kind: &str, words: &[Vec<u8>]) -> Vec<u8> {
    let body = record.at("body").of(words);
    record.of([record.bytes("kind", kind), record.number("length", 8, body.len()), body])
}
