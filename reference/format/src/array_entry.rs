//! The blocks that one rank wrote of one array in one step (`docs/spec/variables.md`).

use crate::bytes::Cursor;
use crate::layout::{Field, Layout, Struct};
use crate::record::{Record, RecordEncoder};
use crate::{ElementType, Error, Result, Rule, limits};

/// The extent that marks the axis along which a joined array's blocks are stacked.
pub const JOINED: u64 = u64::MAX - 1;

/// The members that every entry has: three numbers, then four pointers.
pub const FIXED_MEMBERS: [(&str, &str); 7] = [
    ("Dims", "integer"),
    ("BlockCount", "integer"),
    ("DBCount", "integer"),
    ("Shape", "integer[Dims]"),
    ("Count", "integer[DBCount]"),
    ("Offset", "integer[DBCount]"),
    ("DataBlockLocation", "integer[BlockCount]"),
];

/// Tuples are in the writer's array order. A list that the entry lacks is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ArrayEntry {
    pub dimensions: usize,
    pub shape: Vec<u64>,
    /// `dimensions` extents for each block.
    pub counts: Vec<u64>,
    /// `dimensions` starts for each block.
    pub starts: Vec<u64>,
    pub locations: Vec<u64>,
    /// With an operator, the bytes in each block's payload.
    pub payload_sizes: Vec<u64>,
    /// Each block's minimum and maximum, as elements in the writer's byte order.
    pub min_max: Vec<u8>,
}

/// An [`ArrayEntry`] whose lists are still where they lie in the record.
#[derive(Clone, Copy, Debug)]
pub struct StoredEntry<'a> {
    pub dimensions: usize,
    pub shape: Cursor<'a>,
    pub counts: Cursor<'a>,
    pub starts: Cursor<'a>,
    pub locations: Cursor<'a>,
    pub payload_sizes: Cursor<'a>,
    pub min_max: Cursor<'a>,
}

/// Where an entry's members lie in a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryLayout {
    fixed: [u64; FIXED_MEMBERS.len()],
    payload_sizes: Option<u64>,
    min_max: Option<u64>,
}

/// Which of the two optional members an entry has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Extras {
    pub operator: bool,
    pub statistics: bool,
}

impl Extras {
    pub fn member_count(self) -> usize {
        FIXED_MEMBERS.len() + usize::from(self.operator) + usize::from(self.statistics)
    }

    /// Decodes a struct name such as `MetaArrayOpMM8`.
    pub fn decode(struct_name: &[u8]) -> Option<Self> {
        let suffix = struct_name.strip_prefix(b"MetaArray")?;
        let after_operator = suffix.strip_prefix(b"Op");
        let statistics = after_operator.unwrap_or(suffix).starts_with(b"MM");
        Some(Self { operator: after_operator.is_some(), statistics })
    }

    /// The struct of an entry with these members, for elements of `size` bytes.
    pub fn encode(self, size: usize) -> Struct<'static> {
        let mut name = String::from("MetaArray");
        let mut fields = Vec::new();
        let mut add = |name: &str, type_text: &str, size| {
            fields.push(Field::new(name, type_text, size, 8 * fields.len() as u64));
        };
        FIXED_MEMBERS.iter().for_each(|(name, type_text)| add(name, type_text, 8));
        if self.operator {
            name += "Op";
            add("DataBlockSize", "integer[BlockCount]", 8);
        }
        if self.statistics {
            name += &format!("MM{size}");
            add("MinMax", &format!("char[{}][BlockCount]", 2 * size), 1);
        }
        Struct::new(name, 8 * fields.len() as u64, fields)
    }
}

impl EntryLayout {
    /// Members are known by position. Their offsets count from `base`.
    pub fn decode(
        layout: &Layout<'_>,
        members: &[Field<'_>],
        base: u64,
        extras: Extras,
    ) -> Result<Self> {
        if members.len() < extras.member_count() {
            let (found, needed) = (members.len(), extras.member_count());
            return Err(layout.error(format!("an array entry has {found} members, not {needed}")));
        }
        let integers = &members[..FIXED_MEMBERS.len() + usize::from(extras.operator)];
        for (number, member) in integers.iter().enumerate() {
            let found = member.decoded_type();
            if (found.base, member.size, found.is_pointer) != (b"integer", 8, number >= 3) {
                return Err(layout.field_error(member, "does not fit its place in an array entry"));
            }
        }
        Ok(Self::new(extras, |member| base + members[member].offset))
    }

    pub fn new(extras: Extras, offset_of: impl Fn(usize) -> u64) -> Self {
        Self {
            fixed: std::array::from_fn(&offset_of),
            payload_sizes: extras.operator.then(|| offset_of(FIXED_MEMBERS.len())),
            min_max: extras.statistics.then(|| offset_of(extras.member_count() - 1)),
        }
    }

    /// The counts of an entry's blocks, and their statistics if it has any.
    pub fn block_lists<'a>(
        &self,
        record: &Record<'a>,
        element_type: ElementType,
    ) -> Result<(Cursor<'a>, Option<Cursor<'a>>)> {
        let [_, blocks_at, extents_at, _, counts_at, ..] = self.fixed;
        let counts = record.array(
            counts_at,
            record.word(extents_at, "the extent count")?,
            8,
            "the list of counts",
        )?;
        let (blocks, size) =
            (record.word(blocks_at, "the block count")?, 2 * element_type.size() as u64);
        let statistics = self.min_max.filter(|_| element_type.is_ordered());
        Ok((
            counts,
            statistics
                .map_or(Ok(None), |at| record.nullable(at, blocks, size, "the statistics"))?,
        ))
    }

    pub fn extras(&self) -> Extras {
        Extras { operator: self.payload_sizes.is_some(), statistics: self.min_max.is_some() }
    }

    /// Where the entry starts in its record.
    pub fn offset(&self) -> u64 {
        self.fixed[0]
    }
}

impl<'a> StoredEntry<'a> {
    pub fn decode(
        record: &Record<'a>,
        layout: &EntryLayout,
        element_type: ElementType,
    ) -> Result<Self> {
        let [dims_at, blocks_at, extents_at, shape_at, counts_at, starts_at, locations_at] =
            layout.fixed;
        let dimensions = record.word(dims_at, "the dimension count")?;
        let blocks = record.word(blocks_at, "the block count")?;
        let extents = record.word(extents_at, "the extent count")?;

        let start = record.at(dims_at)?.citing(Rule::ArrayEntry);
        if dimensions.checked_mul(blocks) != Some(extents) {
            let message =
                format!("{blocks} blocks of {dimensions} dimensions claim {extents} extents");
            return Err(start.error(message));
        }
        if dimensions > limits::DIMENSIONS as u64 {
            let message = format!("{dimensions} dimensions are more than {}", limits::DIMENSIONS);
            return Err(start.place(Error::too_large(message)));
        }

        let none = { start }.take(0, "no list")?;
        let required = |at, count, what| record.array(at, count, 8, what);
        let optional = |at, count, what| Ok(record.nullable(at, count, 8, what)?.unwrap_or(none));
        // Other types may have the member too, but it holds nothing, or zeros.
        let min_max = match layout.min_max.filter(|_| element_type.is_ordered()) {
            Some(at) => {
                record.nullable(at, blocks, 2 * element_type.size() as u64, "the statistics")?
            }
            None => None,
        };
        Ok(Self {
            dimensions: dimensions as usize,
            shape: optional(shape_at, dimensions, "the shape")?,
            counts: required(counts_at, extents, "the list of counts")?,
            starts: optional(starts_at, extents, "the list of starts")?,
            locations: required(locations_at, blocks, "the list of locations")?,
            payload_sizes: match layout.payload_sizes {
                Some(at) => required(at, blocks, "the list of payload sizes")?,
                None => none,
            },
            min_max: min_max.unwrap_or(none),
        })
    }
}

impl From<StoredEntry<'_>> for ArrayEntry {
    fn from(stored: StoredEntry<'_>) -> Self {
        Self {
            dimensions: stored.dimensions,
            shape: stored.shape.words().collect(),
            counts: stored.counts.words().collect(),
            starts: stored.starts.words().collect(),
            locations: stored.locations.words().collect(),
            payload_sizes: stored.payload_sizes.words().collect(),
            min_max: stored.min_max.rest().into(),
        }
    }
}

impl ArrayEntry {
    pub fn block_count(&self) -> usize {
        self.locations.len()
    }

    /// Removes the shape and all blocks.
    pub fn clear(&mut self) {
        let Self { shape, counts, starts, locations, payload_sizes, min_max, .. } = self;
        [shape, counts, starts, locations, payload_sizes].into_iter().for_each(Vec::clear);
        min_max.clear();
    }

    pub fn encode(&self, record: &mut RecordEncoder, layout: &EntryLayout) {
        let [dims_at, blocks_at, extents_at, shape_at, counts_at, starts_at, locations_at] =
            layout.fixed;
        record.word(dims_at, self.dimensions as u64);
        record.word(blocks_at, self.block_count() as u64);
        record.word(extents_at, self.counts.len() as u64);
        record.words(shape_at, &self.shape);
        record.words(counts_at, &self.counts);
        record.words(starts_at, &self.starts);
        record.words(locations_at, &self.locations);
        if let Some(at) = layout.payload_sizes {
            record.words(at, &self.payload_sizes);
        }
        if let Some(at) = layout.min_max {
            record.bytes(at, &self.min_max);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FileName;
    use crate::layout_id::LayoutId;
    use crate::record::Framing;
    use crate::testing::{cursor, hex, refusals};

    #[test]
    fn an_entry_with_every_member() {
        let extras = Extras { operator: true, statistics: true };
        let members = extras.encode(1);
        assert_eq!(Extras::decode(&members.name), Some(extras));
        let description = Layout::encode(&members, &[]);
        let layout = Layout::decode(cursor(&description, FileName::Layouts)).unwrap();
        let places = EntryLayout::decode(&layout, &members.fields, 0, extras).unwrap();
        let entry = ArrayEntry {
            dimensions: 1,
            shape: vec![9],
            counts: vec![4, 5],
            starts: vec![0, 4],
            locations: vec![0, 32],
            payload_sizes: vec![30, 31],
            min_max: vec![1, 2, 3, 4],
        };
        let mut record = RecordEncoder::new(LayoutId([7; 12]), members.size);
        entry.encode(&mut record, &places);
        let bytes = record.finish();
        let decode = |bytes: &[u8]| {
            let record = Record::decode(cursor(bytes, FileName::Metadata), Framing::of(&layout))?;
            StoredEntry::decode(&record, &places, ElementType::U8).map(ArrayEntry::from)
        };
        assert_eq!(decode(&bytes).unwrap(), entry);
        let too_many_axes = crate::testing::words(&[33, 0, 0]);
        let patches = [(40, &[3][..]), (24, &too_many_axes), (56, &[0]), (72, &[0]), (80, &[0])];
        insta::assert_snapshot!(hex(&bytes) + &refusals(&bytes, &patches, decode));
    }
}
