//! `md.idx`. The input is the file.

use bp5::format::bytes::Cursor;
use bp5::format::index::{HEADER_LENGTH, Header, Record, StepRecord};
use bp5::{ByteOrder, FileName, Rule};

use crate::input::cursor;
use crate::sample::Sample;
use crate::{Target, accepted};

/// Records encode back to their bytes, and no part of one is taken for a whole.
pub const TARGET: Target = Target {
    name: "index",
    run,
    seeds: || Sample::cut(|sample| vec![sample.file(FileName::Index).to_vec()]),
};

fn run(index: &[u8]) {
    let Some(Header { byte_order, .. }) = accepted(Header::decode(index)) else { return };
    let mut ranks = None;
    for (record, bytes) in records(index, byte_order) {
        let mut encoded = Vec::new();
        match &record {
            Record::WriterMap(map) => {
                map.encode(&mut encoded);
                ranks = Some(map.ranks());
            }
            Record::Step(step) => {
                step.encode(&mut encoded);
                assert_eq!(Some(step.ranks() as u64), ranks);
                assert_eq!(StepRecord::recognize(&mut { bytes }).as_ref(), Some(step));
                locate_blocks(step);
            }
        }
        assert_eq!(encoded[1..9], (bytes.len() - 9).to_le_bytes(), "the length was misread");
        let again =
            Record::decode(&mut cursor(&encoded, FileName::Index, ByteOrder::Little), ranks);
        assert_eq!(again.ok(), Some(record));
        if byte_order == ByteOrder::Little {
            assert_eq!(encoded[..9], bytes.rest()[..9], "a record is not as long as it says");
        }

        let mut cut = { bytes }.take(bytes.len() - 1, "").unwrap();
        let error = Record::decode(&mut cut, ranks).expect_err("a cut record was taken for whole");
        assert_eq!(error.rule(), Some(Rule::PartialIndexRecord));
    }
}

/// The records up to the first error, each with its bytes.
pub(crate) fn records(index: &[u8], order: ByteOrder) -> Vec<(Record, Cursor<'_>)> {
    let mut rest = cursor(index, FileName::Index, order).skip(HEADER_LENGTH, "").unwrap();
    let (mut records, mut ranks) = (Vec::new(), None);
    loop {
        let mut start = rest;
        let Some(record) = accepted(Record::decode(&mut rest, ranks)) else {
            // The search for a second writer tries this wherever decoding stops.
            StepRecord::recognize(&mut start);
            return records;
        };
        if let Record::WriterMap(map) = &record {
            ranks = Some(map.ranks());
        }
        records.push((record, start.take(start.len() - rest.len(), "").unwrap()));
    }
}

/// The step's place in `md.0` stands in for a block's location and length.
fn locate_blocks(step: &StepRecord) {
    let (location, length) = (step.metadata.start, step.metadata.end - step.metadata.start);
    for segments in (0..step.ranks()).map(|rank| step.segments(rank)) {
        if let Some(bytes) = segments.locate(location, length) {
            assert_eq!(bytes.end - bytes.start, length);
            assert!(segments.positions().any(|position| position <= bytes.start));
        }
    }
}
