//! Makes do for a lost or damaged header of `md.idx`, and finds what is left of `mmd.0`.

use indexmap::IndexMap;

use crate::fast::layouts::is_spoiled;
use crate::format::bytes::Cursor;
use crate::format::index::{HEADER_LENGTH, Header};
use crate::format::layout::{Entry, Layout};
use crate::format::layout_id::LayoutId;
use crate::store::Files;
use crate::{ArrayOrder, ByteOrder, FileName, Result, Rule};

/// A whole file; nothing if it is missing.
pub(crate) fn contents(files: &Files, file: FileName) -> Result<Vec<u8>> {
    files.length_if_present(file)?.map_or(Ok(Vec::new()), |length| files.read(file, 0..length))
}

/// Gives the bytes of an index a header that decodes. Says whether its array order is `assumed`.
pub(super) fn mend_header(index: &mut Vec<u8>, files: &Files, assumed: ArrayOrder) -> Result<bool> {
    let mut header = Header::encode(assumed, false);
    index.resize(index.len().max(header.len()), 0);
    // The format's version is all that the BP4 engine changes when it appends.
    index[37..39].copy_from_slice(&header[37..39]);
    let has_banner = index.starts_with(b"ADIOS-BP");
    match Header::decode(index) {
        Ok(_) => return Ok(false),
        Err(_) if has_banner => header[..36].copy_from_slice(&index[..36]),
        Err(_) => {}
    }
    // A step's length is a small number only in the writer's byte order.
    if files.length_if_present(FileName::Metadata)? >= Some(8) {
        let word = files.read(FileName::Metadata, 0..8)?;
        header[36] = (ByteOrder::Big.unsigned(&word) < ByteOrder::Little.unsigned(&word)).into();
    }
    index[..HEADER_LENGTH as usize].copy_from_slice(&header);
    Ok(true)
}

/// The entries of a damaged `mmd.0` that still decode, and those that `other` can add or mend.
///
/// An ID is a hash of its description, so an entry is known wherever it lies, and one from
/// another dataset is the very same.
pub(super) fn mend_layouts(own: &[u8], other: &[u8], order: ByteOrder) -> (Vec<u8>, Vec<u8>) {
    let (own, other) = (entries(own, order), entries(other, order));
    let true_ones = own.iter().chain(&other).filter(|entry| entry.is_true);
    let true_ones: IndexMap<_, _> = true_ones.map(|entry| (entry.id, entry.bytes)).collect();
    let best = |entry: &Found<'_>| match entry.is_true {
        true => entry.bytes.to_vec(),
        false => true_ones.get(&entry.id).unwrap_or(&entry.bytes).to_vec(),
    };
    let borrowed =
        other.iter().filter(|entry| entry.is_true && own.iter().all(|own| own.id != entry.id));
    (own.iter().flat_map(best).collect(), borrowed.flat_map(|entry| entry.bytes).copied().collect())
}

struct Found<'a> {
    id: LayoutId,
    bytes: &'a [u8],
    /// Whether it hashes to its ID.
    is_true: bool,
}

fn entries(file: &[u8], order: ByteOrder) -> Vec<Found<'_>> {
    let cursor = |start: usize, end: usize| {
        Cursor::new(&file[start..end], FileName::Layouts, start as u64, order, Rule::LayoutEntry)
    };
    let entry_at = |start: usize| {
        cursor(start, file.len()).u64("").ok().filter(|&length| length == LayoutId::LENGTH)?;
        let Entry { id, description } =
            Entry::decode(&mut cursor(start, file.len()), file.len() as u64).ok()?;
        let description = cursor(description.start as usize, description.end as usize);
        let length = Layout::decode(description).ok()?.length as usize;
        let bytes = &file[start..(description.offset() + description.len()) as usize];
        let (hashed, next) =
            (&description.rest()[..length], cursor(start + bytes.len(), file.len()));
        (!is_spoiled(id, hashed, next)).then(|| Found { id, bytes, is_true: id.is_hash_of(hashed) })
    };
    let (mut found, mut start) = (Vec::new(), 0);
    while start < file.len() {
        let entry = entry_at(start);
        start += entry.as_ref().map_or(1, |entry| entry.bytes.len());
        found.extend(entry);
    }
    found
}
