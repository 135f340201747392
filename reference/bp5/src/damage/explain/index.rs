//! `md.idx`, annotated.

use std::collections::BTreeMap;

use super::{Notes, until};
use crate::format::bytes::Cursor;
use crate::format::index::{Header, Record, STEP_KIND, StepRecord, WRITER_MAP_KIND};
use crate::{ByteOrder, FileName, Rule};

/// What the index tells about the other files.
pub(super) struct Found {
    pub byte_order: ByteOrder,
    /// Where steps start in `md.0`, with their numbers as long as those are certain.
    pub steps: BTreeMap<u64, Option<usize>>,
}

pub(super) fn explain(index: &[u8], notes: &mut Notes<'_>) -> Found {
    let byte_order = index.get(36).and_then(|&flag| ByteOrder::from_flag(flag));
    let byte_order = byte_order.unwrap_or(ByteOrder::Little);
    let mut rest = Cursor::new(index, FileName::Index, 0, byte_order, Rule::StepRecord);
    header(&mut rest, notes);

    let mut steps = BTreeMap::new();
    // The next record's and the next step's number, until damage makes both unknown.
    let (mut ranks, mut numbers) = (None, Some((0, 0)));
    while !rest.is_empty() && !notes.is_over {
        let title = numbers.map_or("a record".into(), |(record, _)| format!("record {record}"));
        let mut after = rest;
        let decoded = match numbers {
            Some(_) => Record::decode(&mut after, ranks).ok(),
            None => recognize(&mut after),
        };
        let Some(record) = decoded else {
            let in_itself = numbers.take().is_some() && recognize(&mut { rest }).is_some();
            if !in_itself {
                notes.heading(format_args!("{title}, which does not decode"));
                words(until(&mut rest, |mut at| recognize(&mut at).is_some()), None, notes);
            }
            continue;
        };
        let Ok(bytes) = rest.take(after.offset() - rest.offset(), "") else { break };
        match record {
            Record::WriterMap(map) => {
                notes.heading(format_args!("{title}: writer map"));
                words(bytes, Some(0), notes);
                ranks = Some(map.ranks());
                numbers = numbers.map(|(record, step)| (record + 1, step));
            }
            Record::Step(record) => {
                let number = numbers.map(|(_, step)| step);
                notes.heading(match number {
                    Some(step) => format!("{title}: step {step}"),
                    None => format!("{title}, out of sequence: a {}-rank step", record.ranks()),
                });
                words(bytes, Some(record.flushes), notes);
                steps.entry(record.metadata.start).or_insert(number);
                numbers = numbers.map(|(record, step)| (record + 1, step + 1));
            }
        }
    }
    Found { byte_order, steps }
}

/// Any record that is consistent in itself.
fn recognize(bytes: &mut Cursor<'_>) -> Option<Record> {
    match *bytes.rest().first()? {
        WRITER_MAP_KIND => Record::decode(bytes, None).ok(),
        _ => StepRecord::recognize(bytes).map(Record::Step),
    }
}

fn header(rest: &mut Cursor<'_>, notes: &mut Notes<'_>) {
    if rest.is_empty() {
        return;
    }
    let (bytes, header) = (rest.rest(), Header::decode(rest.rest()).ok());
    let decoded = |name: &str, show: fn(Header) -> String| match header {
        Some(header) => format!("{name}: {}", show(header)),
        None => name.to_owned(),
    };
    let banner = bytes.iter().take(32).take_while(|&&byte| byte != 0).copied().collect::<Vec<_>>();
    let version = |header: Header| {
        header.writer_version.map_or("none".into(), |(major, minor)| format!("{major}.{minor}"))
    };
    notes.heading("header");
    notes.next(rest, 32, format_args!("banner: \"{}\"", banner.escape_ascii()));
    notes.next(rest, 4, decoded("ADIOS2 version", version));
    notes.next(rest, 1, decoded("byte order", |header| header.byte_order.to_string()));
    notes.next(rest, 2, "format version");
    notes.next(rest, 1, decoded("open for writing", |header| header.active.to_string()));
    notes.next(rest, 1, decoded("array order", |header| header.array_order.to_string()));
    notes.next(rest, 1, decoded("flatten steps", |header| header.flatten_steps.to_string()));
    notes.next(rest, 22, "file id and reserved bytes");
}

/// Names each word of a record. Without a flush count to trust, only the first four have a name.
fn words(mut record: Cursor<'_>, flushes: Option<u64>, notes: &mut Notes<'_>) {
    let kind = record.rest().first().copied().unwrap_or(0);
    let names = match kind {
        WRITER_MAP_KIND => ["length", "ranks", "aggregators", "data files"],
        STEP_KIND => ["length", "position in md.0", "length in md.0", "flushes"],
        _ => return notes.bytes(record, "no record"),
    };
    notes.next(&mut record, 1, format_args!("kind: {}", char::from(kind)));
    names.iter().for_each(|name| notes.word(&mut record, name));
    let Some(flushes) = flushes else { return notes.bytes(record, "the rest") };
    for word in 0..record.len() / 8 {
        let (rank, within) = (word / (2 * flushes + 1), word % (2 * flushes + 1));
        let name = match within % 2 {
            _ if kind == WRITER_MAP_KIND => "data file".into(),
            0 => format!("position of segment {}", within / 2),
            _ => format!("length of segment {}", within / 2),
        };
        notes.word(&mut record, format_args!("rank {rank}, {name}"));
    }
}
