//! `md.idx`: a header, then writer maps and step records (`docs/spec/index.md`).

use std::fmt;
use std::ops::Range;

use crate::bytes::{ByteOrder, Cursor, Encode};
use crate::segments::Segments;
use crate::{Error, ErrorKind, FileName, Result, Rule};

pub const HEADER_LENGTH: u64 = 64;
pub const ACTIVE_FLAG_OFFSET: u64 = 39;
pub const FLATTEN_FLAG_OFFSET: u64 = 41;
pub const WRITER_MAP_KIND: u8 = b'w';
pub const STEP_KIND: u8 = b's';
/// A step record's kind, length, position and length in `md.0`, and flush count.
pub const STEP_PREFIX_LENGTH: u64 = 33;

const BANNER: &[u8] = b"ADIOS-BP reference Index Table";
const FORMAT_VERSION: [u8; 2] = [5, 2];

/// Which axis of an array varies fastest in memory and on disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ArrayOrder {
    /// The last, as in C, NumPy and ndarray.
    #[default]
    RowMajor,
    /// The first, as in Fortran and Julia.
    ColumnMajor,
}

impl fmt::Display for ArrayOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::RowMajor { "row-major" } else { "column-major" })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The major and minor version of the ADIOS2 that created the dataset, if legible.
    pub writer_version: Option<(u8, u8)>,
    pub byte_order: ByteOrder,
    /// Set from when a writer opens the dataset until it closes it.
    pub active: bool,
    pub array_order: ArrayOrder,
    pub flatten_steps: bool,
}

impl Header {
    pub fn decode(index: &[u8]) -> Result<Self> {
        let place = |offset, error: Error| error.at(FileName::Index, offset);
        let damaged = |offset, message| place(offset, Error::damaged(Rule::IndexHeader, message));

        let Some(header) = index.first_chunk::<{ HEADER_LENGTH as usize }>() else {
            let message = format!(
                "the index holds {} bytes, less than its header: the writer never finished its \
                 first step, or the file was cut",
                index.len()
            );
            return Err(damaged(0, message));
        };
        match [header[37], header[38]] {
            FORMAT_VERSION => {}
            // Every release writes 5.2. BP4 has its active flag here.
            [5, flag @ (0 | 1)] if header.starts_with(b"ADIOS-BP") => {
                let message = format!(
                    "the format is 5.{flag}, not 5.2, as the BP4 engine leaves it when it appends to \
                     a BP5 dataset; neither engine reads the result"
                );
                return Err(damaged(38, message));
            }
            [5, minor] if header.starts_with(b"ADIOS-BP") => {
                let message = format!("format 5.{minor} is not the 5.2 that this reader knows");
                return Err(place(38, Error::unsupported(Rule::IndexHeader, message)));
            }
            [4, _] if header.starts_with(b"ADIOS-BP") => {
                return Err(place(37, Error::new(ErrorKind::NotBp5, "this is a BP4 dataset")));
            }
            [major, minor] => {
                return Err(damaged(37, format!("the format is {major}.{minor}, not 5.2")));
            }
        }
        let byte_order = ByteOrder::from_flag(header[36])
            .ok_or_else(|| damaged(36, format!("the byte order is {}, not 0 or 1", header[36])))?;
        let array_order = match header[40] {
            b'n' => ArrayOrder::RowMajor,
            b'y' => ArrayOrder::ColumnMajor,
            other => return Err(damaged(40, format!("the array order is {other}, not n or y"))),
        };
        let digit = |character: u8| character.checked_sub(b'0');
        Ok(Self {
            writer_version: digit(header[32])
                .zip(digit(header[33]))
                .filter(|&(major, _)| major == 2),
            byte_order,
            active: header[ACTIVE_FLAG_OFFSET as usize] != 0,
            array_order,
            flatten_steps: header[FLATTEN_FLAG_OFFSET as usize] != 0,
        })
    }

    /// The header of a new, active dataset. It names no ADIOS2 version, since none wrote it.
    pub fn encode(array_order: ArrayOrder, flatten_steps: bool) -> [u8; HEADER_LENGTH as usize] {
        let mut header = [0; HEADER_LENGTH as usize];
        header[..BANNER.len()].copy_from_slice(BANNER);
        header[37..39].copy_from_slice(&FORMAT_VERSION);
        header[ACTIVE_FLAG_OFFSET as usize] = 1;
        header[40] = if array_order == ArrayOrder::RowMajor { b'n' } else { b'y' };
        header[FLATTEN_FLAG_OFFSET as usize] = flatten_steps.into();
        header
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    WriterMap(WriterMap),
    Step(StepRecord),
}

impl Record {
    /// Decodes the next record. `ranks` is the rank count of the last writer map, if any.
    pub fn decode(index: &mut Cursor<'_>, ranks: Option<u64>) -> Result<Self> {
        let start = *index;
        *index = index.citing(Rule::PartialIndexRecord);
        match (index.u8("a record's kind")?, ranks) {
            (WRITER_MAP_KIND, _) => WriterMap::decode(index).map(Self::WriterMap),
            (STEP_KIND, Some(ranks)) => StepRecord::decode(index, ranks).map(Self::Step),
            (STEP_KIND, None) => {
                Err(start.citing(Rule::WriterMap).error("a step comes before any writer map"))
            }
            (kind, _) => Err(start
                .citing(Rule::IndexRecordKind)
                .error(format!("its kind is {kind:#04x}, neither a writer map nor a step"))),
        }
    }
}

/// Which data file each rank writes to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WriterMap {
    pub aggregators: u64,
    pub data_files: u64,
    pub file_of_rank: Vec<u64>,
}

impl WriterMap {
    pub fn ranks(&self) -> u64 {
        self.file_of_rank.len() as u64
    }

    fn decode(index: &mut Cursor<'_>) -> Result<Self> {
        let length = index.u64("the record's length")?;
        let at_ranks = index.citing(Rule::WriterMap);
        let ranks = index.u64("the rank count")?;
        if ranks == 0 || u128::from(length) != 8 * (3 + u128::from(ranks)) {
            return Err(
                at_ranks.error(format!("a writer map of {length} bytes claims {ranks} ranks"))
            );
        }
        Ok(Self {
            aggregators: index.u64("the aggregator count")?,
            data_files: index.u64("the data file count")?,
            file_of_rank: index.take_items(ranks, 8, "the list of data files")?.words().collect(),
        })
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.push(WRITER_MAP_KIND);
        let counts = [8 * (3 + self.ranks()), self.ranks(), self.aggregators, self.data_files];
        counts.iter().chain(&self.file_of_rank).for_each(|&word| out.put_u64(word));
    }
}

/// Where one step's metadata and each rank's data lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StepRecord {
    /// The step's bytes in `md.0`.
    pub metadata: Range<u64>,
    pub flushes: u64,
    /// For each rank in turn, the `2 * flushes + 1` words of its [`Segments`].
    pub segments: Vec<u64>,
}

impl StepRecord {
    pub fn ranks(&self) -> usize {
        self.segments.len() / self.words_per_rank()
    }

    pub fn segments(&self, rank: usize) -> Segments<'_> {
        Segments(&self.segments[rank * self.words_per_rank()..][..self.words_per_rank()])
    }

    fn words_per_rank(&self) -> usize {
        2 * self.flushes as usize + 1
    }

    fn decode(index: &mut Cursor<'_>, ranks: u64) -> Result<Self> {
        let length = index.u64("the record's length")?;
        let position = index.u64("the step's position")?;
        let metadata = position..position.saturating_add(index.u64("the step's length")?);
        let at_flushes = index.citing(Rule::StepRecord);
        let flushes = index.u64("the flush count")?;

        let words = (2 * u128::from(flushes) + 1).saturating_mul(ranks.into());
        let needed = words.saturating_add(3).saturating_mul(8);
        if u128::from(length) != needed {
            return Err(at_flushes.error(format!(
                "its length is {length}, but a rank count of {ranks} and a flush count of \
                 {flushes} need {needed}"
            )));
        }
        let segments = index.take_items(words as u64, 8, "the list of data positions")?;
        Ok(Self { metadata, flushes, segments: segments.words().collect() })
    }

    /// Decodes a step record with no writer map to go by, if the bytes make one for any rank count.
    pub fn recognize(index: &mut Cursor<'_>) -> Option<Self> {
        if index.u8("").ok()? != STEP_KIND {
            return None;
        }
        let mut words = index.words();
        let (length, flushes) = (words.next()?, words.nth(2)?);
        let ranks = (length / 8).checked_sub(3)? / flushes.checked_mul(2)?.checked_add(1)?;
        (ranks > 0).then(|| Self::decode(index, ranks).ok())?
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.push(STEP_KIND);
        let length = 8 * (3 + self.segments.len() as u64);
        let Range { start, end } = self.metadata;
        let prefix = [length, start, end - start, self.flushes];
        prefix.iter().chain(&self.segments).for_each(|&word| out.put_u64(word));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_needs, cursor, hex, patched, refusals};

    fn records() -> (WriterMap, StepRecord, Vec<u8>) {
        let map = WriterMap { aggregators: 1, data_files: 2, file_of_rank: vec![1, 0] };
        let step = StepRecord { metadata: 8..72, flushes: 1, segments: vec![0, 16, 32, 5, 0, 6] };
        let mut bytes = Vec::new();
        map.encode(&mut bytes);
        step.encode(&mut bytes);
        (map, step, bytes)
    }

    fn decode(bytes: &[u8]) -> Result<[Record; 2]> {
        let mut rest = cursor(bytes, FileName::Index);
        Ok([Record::decode(&mut rest, None)?, Record::decode(&mut rest, Some(2))?])
    }

    #[test]
    fn the_header() {
        let bytes = Header::encode(ArrayOrder::ColumnMajor, true);
        let header = Header::decode(&patched(&bytes, 32, b"2<1\0\x01")).unwrap();
        let (array_order, byte_order) = (ArrayOrder::ColumnMajor, ByteOrder::Big);
        let writer_version = Some((2, 12));
        assert_eq!(
            header,
            Header { writer_version, byte_order, active: true, array_order, flatten_steps: true }
        );
        assert_needs(&bytes, 64, Header::decode);
        let patches = [(36, &[2][..]), (37, &[4]), (37, &[6]), (38, &[3]), (40, b"x")];
        insta::assert_snapshot!(hex(&bytes) + &refusals(&bytes, &patches, Header::decode));
    }

    #[test]
    fn a_writer_map_and_a_step() {
        let (map, step, bytes) = records();
        assert_eq!(step.segments(1).0, [5, 0, 6]);
        assert_eq!(
            StepRecord::recognize(&mut cursor(&bytes[49..], FileName::Index)).as_ref(),
            Some(&step)
        );
        assert_eq!(decode(&bytes).unwrap(), [Record::WriterMap(map), Record::Step(step)]);
        assert_needs(&bytes, bytes.len(), decode);
        let patches =
            [(0, &b"s"[..]), (0, b"x"), (9, &[0]), (9, &[3]), (50, &[80]), (74, &[255; 8])];
        insta::assert_snapshot!(hex(&bytes) + &refusals(&bytes, &patches, decode));
    }
}
