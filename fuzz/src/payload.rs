//! Operator payloads. The parts are what the metadata would say about a block, and its payload.

use bp5::format::field_name::{code_of_type, type_of_code};
use bp5::format::payload::Payload;
use bp5::format::step::StepTable;
use bp5::format::variables::Content;
use bp5::operators::{self, Block};
use bp5::{ByteOrder, ElementType, FileName};

use crate::input::{byte_order, cursor, flag, join, parts};
use crate::sample::{Sample, SampleStep};
use crate::{Target, accepted, records};

/// A payload decodes to exactly its block, or is refused.
pub const TARGET: Target = Target { name: "payload", run, seeds: || Sample::cut(seeds) };

/// A few bytes may truly stand for gigabytes of zeros. Above this, only headers are decoded.
pub(crate) const LARGEST_BLOCK: u64 = 1 << 20;

fn run(input: &[u8]) {
    let [&[order, code, minor, ref extents @ ..], payload] = parts(input) else { return };
    let Some(element_type) = type_of_code(code.into(), 16) else { return };
    let count: Vec<_> = cursor(extents, FileName::Metadata, ByteOrder::Little).words().collect();
    let block =
        Block { element_type, count: &count, writer_version: (minor > 0).then_some((2, minor)) };
    let payload = cursor(payload, FileName::Data(0), byte_order(order));

    let length =
        count.iter().fold(element_type.size() as u64, |length, &n| length.saturating_mul(n));
    if length > LARGEST_BLOCK {
        accepted(Payload::decode(payload, length));
    } else if let Some(raw) = accepted(operators::decode(payload, &block)) {
        assert_eq!(raw.len() as u64, length);
        if order == 0xfe && length <= 4096 {
            assert_survives_bzip2(&raw);
        }
    }
}

/// Only some inputs ask for this, since compressing takes longer than everything else.
fn assert_survives_bzip2(raw: &[u8]) {
    let count = [raw.len() as u64];
    let block = Block { element_type: ElementType::U8, count: &count, writer_version: None };
    let payload = operators::encode_bzip2(raw).unwrap();
    let payload = cursor(&payload, FileName::Data(0), ByteOrder::Little);
    assert_eq!(operators::decode(payload, &block).unwrap(), raw);
}

fn seeds(sample: &Sample) -> Vec<Vec<u8>> {
    let steps = sample.steps();
    steps.first().and_then(|step| payloads_of_first_rank(sample, step)).unwrap_or_default()
}

fn payloads_of_first_rank(sample: &Sample, step: &SampleStep<'_>) -> Option<Vec<Vec<u8>>> {
    let order = sample.header.byte_order;
    let minor = sample.header.writer_version.map_or(0, |(_, minor)| minor);
    let metadata = cursor(step.metadata, FileName::Metadata, order);
    let table = StepTable::decode(metadata, metadata.len(), step.record.ranks()).ok()?;
    let record = table.variable_record(metadata, 0).ok()?;
    let data = sample.file(FileName::Data(step.map.file_of_rank[0]));

    let variables = records::variables(record, sample.file(FileName::Layouts));
    let seeds = variables.iter().filter_map(|(declaration, content)| {
        let Content::Array(entry) = content else { return None };
        let length = *entry.payload_sizes.first()?;
        let extent = step.record.segments(0).locate(entry.locations[0], length)?;
        let mut block = vec![flag(order), code_of_type(declaration.element_type), minor];
        block.extend(
            entry.counts[..entry.dimensions].iter().flat_map(|extent| extent.to_le_bytes()),
        );
        Some(join([&block[..], data.get(extent.start as usize..extent.end as usize)?]))
    });
    Some(seeds.collect())
}
