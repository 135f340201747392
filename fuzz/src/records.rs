//! One step of `md.0`. The parts are a byte order and a rank count, `mmd.0`, and the step.

use bp5::format::attributes::{self, AttributeLayout, GENERIC_LAYOUT};
use bp5::format::bytes::Cursor;
use bp5::format::field_name::Declaration;
use bp5::format::layout::Layout;
use bp5::format::layout_id::LayoutId;
use bp5::format::step::StepTable;
use bp5::format::variables::{Content, VariableLayout, VariableRecord};
use bp5::{Attribute, ByteOrder, ElementType, FileName, Value};

use crate::input::{byte_order, cursor, flag, join, parts};
use crate::layouts::entries;
use crate::sample::Sample;
use crate::{Target, accepted};

/// A record yields no more than its bytes can hold, lists that agree with their counts, and
/// attributes that survive being encoded again.
pub const TARGET: Target = Target { name: "records", run, seeds: || Sample::cut(seeds) };

fn run(input: &[u8]) {
    let [&[order, ranks], layouts, step] = parts(input) else { return };
    let (step, ranks) = (cursor(step, FileName::Metadata, byte_order(order)), usize::from(ranks));
    let Some(table) = accepted(StepTable::decode(step, step.len(), ranks)) else { return };
    for rank in 0..ranks {
        let record = table.variable_record(step, rank).expect("the table was accepted");
        assert_consistent(&variables(record, layouts), record.len());

        let record = table.attribute_record(step, rank).expect("the table was accepted");
        attributes(record, layouts).into_iter().for_each(assert_encodes_again);
    }
}

fn layout_of<'a>(mut record: Cursor<'_>, layouts: &'a [u8]) -> Option<Layout<'a>> {
    let id = accepted(LayoutId::decode(&mut record))?;
    let entry = entries(layouts, record.order()).find(|entry| entry.id == id)?;
    accepted(Layout::decode(entry.description))
}

fn attributes(record: Cursor<'_>, layouts: &[u8]) -> Option<Vec<(String, Attribute)>> {
    let layout = accepted(AttributeLayout::decode(&layout_of(record, layouts)?))?;
    accepted(layout.decode_record(record))
}

/// Those variables of a record that decode.
pub(crate) fn variables(record: Cursor<'_>, layouts: &[u8]) -> Vec<(Declaration, Content)> {
    let decode = || {
        let layout = accepted(VariableLayout::decode(&layout_of(record, layouts)?))?;
        let record = accepted(VariableRecord::decode(record, &layout))?;
        let variables = record.present(None).filter_map(|field| {
            let mut named = record.present(Some(&field.declaration.name));
            assert!(named.any(|found| std::ptr::eq(found, field)), "a name finds no variable");
            Some((field.declaration.clone(), accepted(record.content(field))?.0))
        });
        Some(variables.collect())
    };
    decode().unwrap_or_default()
}

fn assert_consistent(variables: &[(Declaration, Content)], record_length: u64) {
    let mut decoded_length = 0;
    for (declaration, content) in variables {
        let Content::Array(entry) = content else { continue };
        let blocks = entry.block_count();
        let lists = [
            (entry.shape.len(), entry.dimensions),
            (entry.starts.len(), entry.counts.len()),
            (entry.payload_sizes.len(), blocks),
            (entry.min_max.len(), blocks.saturating_mul(2 * declaration.element_type.size())),
        ];
        assert_eq!(entry.counts.len(), entry.dimensions * blocks);
        assert!(lists.iter().all(|&(found, due)| found == 0 || found == due), "{entry:?}");
        decoded_length += 8 * (entry.counts.len() + entry.starts.len() + blocks) as u64;
    }
    assert!(decoded_length <= record_length, "a record outgrew its bytes");
}

fn assert_encodes_again(mut before: Vec<(String, Attribute)>) {
    // The encoding does not keep the size of a long double, and puts strings after numbers.
    before.retain(|(_, each)| !matches!(each.element_type(), ElementType::LongDouble(_)));
    before.sort_by_key(|(_, each)| each.element_type() == ElementType::String);

    let record = attributes::encode(before.iter().map(|(name, each)| (name, each)));
    let little = |bytes, file| cursor(bytes, file, ByteOrder::Little);
    let layout = Layout::decode(little(&GENERIC_LAYOUT.1, FileName::Layouts)).unwrap();
    let layout = AttributeLayout::decode(&layout).unwrap();
    let after = layout.decode_record(little(&record, FileName::Metadata)).unwrap();
    assert_eq!(
        after.iter().map(bits).collect::<Vec<_>>(),
        before.iter().map(bits).collect::<Vec<_>>()
    );
}

/// An attribute in a form in which NaN equals itself.
fn bits((name, attribute): &(String, Attribute)) -> (&str, ElementType, bool, Vec<&[u8]>) {
    let values = attribute.values().iter().map(Value::as_bytes).collect();
    (name, attribute.element_type(), attribute.is_array(), values)
}

/// The first and last step, each with just the layouts that it names.
fn seeds(sample: &Sample) -> Vec<Vec<u8>> {
    let (file, order) = (sample.file(FileName::Layouts), sample.header.byte_order);
    let steps = sample.steps();
    let seeds = steps.first().into_iter().chain(steps.last()).map(|step| {
        let is_named = |id: LayoutId| step.metadata.windows(12).any(|bytes| bytes == id.0);
        let named = entries(file, order).filter(|entry| is_named(entry.id));
        let layouts: Vec<_> = named.flat_map(|entry| entry.bytes).copied().collect();
        join([&[flag(order), step.map.ranks() as u8][..], &layouts, step.metadata])
    });
    seeds.collect()
}
