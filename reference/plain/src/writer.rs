//! From arrays to blocks, segments and records, and the commit that makes them a step.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;
use std::path::Path;

use bp5_format::array_entry::{ArrayEntry, Extras, JOINED};
use bp5_format::attributes::{self, GENERIC_LAYOUT};
use bp5_format::field_name::{Declaration, Signature};
use bp5_format::index::{ACTIVE_FLAG_OFFSET, Header, StepRecord, WriterMap};
use bp5_format::layout::Entry;
use bp5_format::layout_id::LayoutId;
use bp5_format::step::StepTable;
use bp5_format::variables::{Content, VariableEncoder};
use bp5_format::{
    ArrayOrder, Attribute, Element, ElementType, Error, FileName, Result, Rule, Value,
    VariableKind, limits,
};
use ndarray::ArrayViewD;

use crate::Statistics;
use crate::files::Files;

/// Turns the bytes of a block into a payload (`operators.md`), as `bp5::operators::encode_bzip2` does.
pub type Encode = fn(&[u8]) -> Result<Vec<u8>>;

/// How a dataset is to be written.
#[derive(Clone, Debug)]
pub struct Options {
    /// For each rank, the `N` of its `data.N`.
    pub file_of_rank: Vec<u64>,
    /// Which axis of the arrays that are put is stored as the fastest.
    pub array_order: ArrayOrder,
    /// Whether each block's least and greatest element are stored.
    pub statistics: bool,
    /// Whether readers are to show all steps as one.
    pub flatten_steps: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            file_of_rank: vec![0],
            array_order: ArrayOrder::RowMajor,
            statistics: true,
            flatten_steps: false,
        }
    }
}

/// Where a block goes in its array.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields are named as in the specification")]
pub enum Place<'a> {
    /// At a start within a shape.
    Global { shape: &'a [u64], start: &'a [u64] },
    /// Nowhere: it is read by its number.
    Local,
    /// After the blocks before it, along one axis.
    Joined { axis: usize },
}

/// Writes for all ranks, as a 64-bit little-endian host would. No other writer may use the path,
/// and an error from the file system ends this one's use.
#[derive(Debug)]
pub struct Writer {
    files: Files,
    options: Options,
    ranks: Vec<Rank>,
    attributes: BTreeMap<String, Attribute>,
    /// What `md.idx` gets before the next step record: a writer map, and perhaps the header.
    index_prefix: Vec<u8>,
    layouts_written: HashSet<LayoutId>,
    /// What each name has been so far, and so has to stay.
    pub(crate) signatures: HashMap<String, Signature>,
    pub(crate) attribute_types: HashMap<String, ElementType>,
}

/// What one rank has put.
#[derive(Debug, Default)]
struct Rank {
    /// Every variable that it has ever put keeps its place in the record, as ADIOS2 needs.
    fields: Vec<(Declaration, Extras)>,
    field_numbers: HashMap<String, usize>,
    /// Those of this step.
    contents: HashMap<String, Content>,
    /// The blocks since the last flush, and the bytes before them.
    buffer: Vec<u8>,
    flushed: u64,
    /// A position and a length for each flush.
    segments: Vec<u64>,
}

impl Rank {
    /// The extras of a variable's field, which is added as the last if it is new.
    fn field(&mut self, declaration: Declaration) -> &mut Extras {
        let number = self.field_numbers.entry(declaration.name.clone()).or_insert_with(|| {
            self.fields.push((declaration, Extras::default()));
            self.fields.len() - 1
        });
        &mut self.fields[*number].1
    }
}

impl Writer {
    /// `commit.md`, "The order of writes", item 1. Any dataset at `path` is replaced.
    pub fn create(path: impl AsRef<Path>, options: Options) -> Result<Self> {
        let header = Header::encode(options.array_order, options.flatten_steps);
        let writer = Self::new(path.as_ref(), options, header.into())?;
        writer.files.list()?.into_iter().try_for_each(|old| writer.files.remove(old))?;
        for file in [FileName::Layouts, FileName::Metadata, FileName::Index] {
            writer.files.cut(file, 0)?;
        }
        Ok(writer)
    }

    /// `index.md`, "Writer map". Nothing is written yet.
    pub(crate) fn new(path: &Path, options: Options, mut index_prefix: Vec<u8>) -> Result<Self> {
        let file_of_rank = options.file_of_rank.clone();
        let Some(data_files) = file_of_rank.iter().max().map(|last| last.saturating_add(1)) else {
            return Err(Error::invalid(Rule::WriterMap, "a writer needs at least one rank"));
        };
        let ranks = file_of_rank.iter().map(|_| Rank::default()).collect();
        WriterMap { aggregators: data_files, data_files, file_of_rank }.encode(&mut index_prefix);
        let (attributes, layouts_written, signatures, attribute_types) = Default::default();
        let files = Files(path.to_owned());
        Ok(Self {
            files,
            options,
            ranks,
            attributes,
            index_prefix,
            layouts_written,
            signatures,
            attribute_types,
        })
    }

    /// `attributes.md`. Setting a name again replaces its value, but never its type.
    pub fn put_attribute(&mut self, name: &str, attribute: Attribute) -> Result<()> {
        let element_type = attribute.element_type();
        require_storable(name, element_type, attribute.values())?;
        let known = *self.attribute_types.entry(name.to_owned()).or_insert(element_type);
        if known != element_type {
            let message = format!("the attribute {name:?} is of {known}, not of {element_type}");
            return Err(Error::invalid(Rule::AttributeValue, message));
        }
        self.attributes.insert(name.to_owned(), attribute);
        Ok(())
    }

    /// A global value: that of the lowest rank counts.
    pub fn put_value(&mut self, rank: usize, name: &str, value: Value) -> Result<()> {
        self.put_single(rank, name, VariableKind::GlobalValue, value)
    }

    /// A local value: each rank's is one cell of an array.
    pub fn put_local_value(&mut self, rank: usize, name: &str, value: Value) -> Result<()> {
        self.put_single(rank, name, VariableKind::LocalValue, value)
    }

    /// `variables.md`, "Field names". A single value lies in the rank's record itself.
    fn put_single(
        &mut self,
        rank: usize,
        name: &str,
        kind: VariableKind,
        value: Value,
    ) -> Result<()> {
        require_storable(name, value.element_type(), std::slice::from_ref(&value))?;
        let declaration = Declaration::new(name.to_owned(), kind, value.element_type());
        let rank = self.declare(rank, &declaration, 0)?;
        rank.field(declaration);
        rank.contents.insert(name.to_owned(), Content::Value(value));
        Ok(())
    }

    /// `variables.md`, "Array entry". The block goes to the rank's buffer, and is noted in its entry.
    pub fn put_block<T: Element>(
        &mut self,
        rank: usize,
        name: &str,
        place: Place<'_>,
        cells: ArrayViewD<'_, T>,
        operator: Option<Encode>,
    ) -> Result<()> {
        require_storable(name, T::TYPE, &[])?;
        let count: Vec<u64> = cells.shape().iter().map(|&extent| extent as u64).collect();
        let (kind, shape, start) = place.resolve(&count)?;
        let (raw, statistics) = pack(cells, self.options.array_order);
        let bytes = if let Some(encode) = operator { encode(&raw)? } else { raw };
        let extras = Extras { operator: operator.is_some(), statistics: self.options.statistics };

        let declaration = Declaration::new(name.to_owned(), kind, T::TYPE);
        let rank = self.declare(rank, &declaration, count.len())?;
        let is_first = !rank.contents.contains_key(name);
        let declared = rank.field(declaration);
        if is_first {
            *declared = extras;
        }
        let is_stored_alike = *declared == extras;
        let first = rank.contents.entry(name.to_owned()).or_insert_with(|| {
            let (dimensions, shape) = (count.len(), shape.clone());
            Content::Array(ArrayEntry { dimensions, shape, ..ArrayEntry::default() })
        });
        let entry = match first {
            Content::Array(entry) if entry.shape == shape && is_stored_alike => entry,
            _ => {
                let message =
                    format!("within a step, the blocks of {name:?} differ in shape or operator");
                return Err(Error::invalid(Rule::ArrayEntry, message));
            }
        };
        entry.counts.extend(count);
        entry.starts.extend(start);
        entry.locations.push(rank.flushed + rank.buffer.len() as u64);
        entry.payload_sizes.extend(extras.operator.then_some(bytes.len() as u64));
        if extras.statistics {
            statistics.encode(T::TYPE, &mut entry.min_max);
        }
        rank.buffer.extend(bytes);
        Ok(())
    }

    /// A variable keeps its kind, type and dimensions over ranks and steps.
    fn declare(
        &mut self,
        rank: usize,
        declaration: &Declaration,
        dimensions: usize,
    ) -> Result<&mut Rank> {
        let Some(rank) = self.ranks.get_mut(rank) else {
            return Err(Error::invalid(Rule::WriterMap, format!("there is no rank {rank}")));
        };
        let (name, signature) = (&declaration.name, declaration.signature(dimensions));
        let known = *self.signatures.entry(name.clone()).or_insert(signature);
        if !known.reads_like(signature) {
            return Err(Error::invalid(
                Rule::TypeChange,
                format!("{name:?} is {known}, not {signature}"),
            ));
        }
        Ok(rank)
    }

    /// `data.md`, "Segments". Each rank's buffer becomes one more segment of its data file.
    pub fn flush(&mut self) -> Result<()> {
        for (rank, &file) in self.ranks.iter_mut().zip(&self.options.file_of_rank) {
            let segment = self.files.append(FileName::Data(file), &mem::take(&mut rank.buffer))?;
            rank.segments.extend([segment.start, segment.end - segment.start]);
            rank.flushed += segment.end - segment.start;
        }
        Ok(())
    }

    /// `commit.md`, "The order of writes", items 2 to 5: data, layouts, metadata, and the index.
    pub fn end_step(&mut self) -> Result<()> {
        let flushes = self.ranks[0].segments.len() as u64 / 2;
        self.flush()?;

        let (mut layouts, mut records, mut segments) = (Vec::new(), Vec::new(), Vec::new());
        for rank in &mut self.ranks {
            let layout = VariableEncoder::new(rank.fields.iter().map(|(it, extras)| (it, *extras)));
            let contents = rank.fields.iter().map(|(it, _)| rank.contents.get(&it.name));
            records.push(layout.encode(rank.flushed, contents));
            layouts.push((layout.id, layout.description.to_vec()));
            // The last segment's length is not stored.
            segments.extend(&rank.segments[..rank.segments.len() - 1]);
            let Rank { fields, field_numbers, .. } = mem::take(rank);
            *rank = Rank { fields, field_numbers, ..Rank::default() };
        }
        if !self.attributes.is_empty() {
            records.push(attributes::encode(&mem::take(&mut self.attributes)));
            layouts.push(GENERIC_LAYOUT.clone());
        }
        layouts.iter().try_for_each(|(id, description)| self.add_layout(*id, description))?;

        // There are as many attribute slots as ranks (`metadata.md`, "Step").
        records.resize(2 * self.ranks.len(), Vec::new());
        let step = [StepTable::encode(&records), records.concat()].concat();
        let metadata = self.files.append(FileName::Metadata, &step)?;

        let mut commit = mem::take(&mut self.index_prefix);
        StepRecord { metadata, flushes, segments }.encode(&mut commit);
        self.files.append(FileName::Index, &commit).map(drop)
    }

    /// `layouts.md`, "Entries". An ID may repeat, so those of earlier runs need not be known.
    fn add_layout(&mut self, id: LayoutId, description: &[u8]) -> Result<()> {
        if self.layouts_written.insert(id) {
            let mut entry = Vec::new();
            Entry::encode(id, description, &mut entry);
            self.files.append(FileName::Layouts, &entry)?;
        }
        Ok(())
    }

    /// `commit.md`, "The order of writes", item 6. Variables put since the last step make one more,
    /// and a dataset with no step gets an empty one. Attributes alone make none, and are refused.
    pub fn close(mut self) -> Result<()> {
        let has_puts = self.ranks.iter().any(|rank| !rank.contents.is_empty());
        if has_puts || self.files.length(FileName::Index)? == 0 {
            self.end_step()?;
        }
        self.files.write(FileName::Index, ACTIVE_FLAG_OFFSET, &[0])?;
        self.attributes.keys().next().map_or(Ok(()), |name| {
            Err(Error::invalid(
                Rule::LateAttribute,
                format!("{name:?} was set after the last step"),
            ))
        })
    }
}

impl Place<'_> {
    /// `variables.md`, "What the kinds mean": the kind, `Shape` and `Offset` of a block of `count`.
    fn resolve(self, count: &[u64]) -> Result<(VariableKind, Vec<u64>, Vec<u64>)> {
        let has_axes = (1..=limits::DIMENSIONS).contains(&count.len());
        match self {
            // ADIOS2 gives the three greatest extents special meanings.
            Self::Global { shape, start }
                if has_axes
                    && [shape.len(), start.len()] == [count.len(); 2]
                    && shape.iter().all(|&extent| extent < JOINED - 1) =>
            {
                Ok((VariableKind::GlobalArray, shape.to_vec(), start.to_vec()))
            }
            Self::Local if has_axes => Ok((VariableKind::LocalArray, vec![], vec![])),
            Self::Joined { axis } if has_axes && axis < count.len() => {
                let mut shape = count.to_vec();
                shape[axis] = JOINED;
                Ok((VariableKind::JoinedArray, shape, vec![]))
            }
            _ => Err(Error::invalid(
                Rule::ArrayEntry,
                format!("a block of {count:?} cannot be {self:?}"),
            )),
        }
    }
}

/// `data.md`, "Block". An array of any strides is stored densely, in the dataset's array order.
fn pack<T: Element>(cells: ArrayViewD<'_, T>, order: ArrayOrder) -> (Vec<u8>, Statistics) {
    let cells = if order == ArrayOrder::ColumnMajor { cells.reversed_axes() } else { cells };
    let (mut raw, mut statistics) = (Vec::new(), Statistics::Nothing);
    for value in cells.iter().map(|&cell| cell.into()) {
        statistics = statistics.merge(Statistics::of_value(&value));
        value.encode(&mut raw);
    }
    (raw, statistics)
}

/// Texts are stored zero-terminated, and a long double is not portable (`platforms.md`).
fn require_storable(name: &str, element_type: ElementType, values: &[Value]) -> Result<()> {
    let is_string = element_type == ElementType::String;
    if name.contains('\0') || (is_string && values.iter().any(|text| text.as_bytes().contains(&0)))
    {
        return Err(Error::invalid(
            Rule::Strings,
            format!("{name:?} or its value has a zero byte"),
        ));
    }
    let is_uniform = values.iter().all(|value| value.element_type() == element_type.read_as());
    if !is_uniform || !(is_string || element_type.is_number()) {
        return Err(Error::invalid(
            Rule::ElementTypes,
            format!("{name:?} cannot be stored as {element_type}"),
        ));
    }
    Ok(())
}
