//! `mmd.0`. The input is a byte that gives the byte order, then the file.

use bp5::format::attributes::AttributeLayout;
use bp5::format::bytes::Cursor;
use bp5::format::layout::{Entry, Layout};
use bp5::format::layout_id::LayoutId;
use bp5::format::variables::VariableLayout;
use bp5::{ByteOrder, FileName};

use crate::input::{byte_order, cursor, flag};
use crate::sample::Sample;
use crate::{Target, accepted};

/// A description holds no more than its bytes can, and means the same once encoded again.
pub const TARGET: Target = Target { name: "layouts", run, seeds: || Sample::cut(seeds) };

fn run(input: &[u8]) {
    let Some((&order, file)) = input.split_first() else { return };
    for entry in entries(file, byte_order(order)) {
        let Some(layout) = accepted(Layout::decode(entry.description)) else { continue };
        let fields = layout.structs().flat_map(|each| &each.fields);
        let texts: usize = fields.map(|field| field.name.len() + field.type_text.len()).sum();
        assert!(texts as u64 <= entry.description.len(), "a description outgrew its bytes");

        let encoded = Layout::encode(&layout.top, &layout.nested);
        let again = Layout::decode(cursor(&encoded, FileName::Layouts, ByteOrder::Little)).unwrap();
        assert_eq!(again.nested.len(), layout.nested.len());
        for (old, new) in layout.structs().zip(again.structs()) {
            assert_eq!((&old.name, old.size, &old.fields), (&new.name, new.size, &new.fields));
        }

        accepted(AttributeLayout::decode(&layout));
        let Some(variables) = accepted(VariableLayout::decode(&layout)) else { continue };
        for (number, field) in variables.fields.iter().enumerate() {
            assert!(variables.named(&field.declaration.name).any(|found| found == number));
        }
    }
}

pub(crate) struct StoredEntry<'a> {
    pub id: LayoutId,
    pub description: Cursor<'a>,
    /// The whole entry, framing included.
    pub bytes: &'a [u8],
}

/// The entries up to the first error.
pub(crate) fn entries(file: &[u8], order: ByteOrder) -> impl Iterator<Item = StoredEntry<'_>> {
    let mut rest = cursor(file, FileName::Layouts, order);
    std::iter::from_fn(move || {
        let start = rest.offset() as usize;
        let Entry { id, description } = accepted(Entry::decode(&mut rest, file.len() as u64))?;
        let bytes = &file[start..description.end as usize];
        let description = rest.take(description.end - description.start, "").unwrap();
        Some(StoredEntry { id, description, bytes })
    })
}

fn seeds(sample: &Sample) -> Vec<Vec<u8>> {
    let (file, order) = (sample.file(FileName::Layouts), sample.header.byte_order);
    entries(file, order).map(|entry| [&[flag(order)], entry.bytes].concat()).collect()
}
