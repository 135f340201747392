//! Values as a NumPy file, in the host's byte order.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use bp5::{ByteOrder, ElementType, Reader, Value, Variable};

use super::{Dump, Piece, whole_file};
use crate::cells::Member;
use crate::progress::Progress;
use crate::words;

const IS_BIG_ENDIAN: bool = cfg!(target_endian = "big");
const ORDER: char = if IS_BIG_ENDIAN { '>' } else { '<' };

pub fn save(dump: &Dump, reader: &Reader, steps: Range<usize>, path: &Path) -> Result<()> {
    let array = Array::survey(dump, reader, steps.clone())?;
    whole_file::write(path, |file| {
        let (mut progress, mut done) = (Progress::new("saving"), 0);
        file.write_all(&array.header()?)?;
        for (step, variable) in dump.occurrences(reader, steps) {
            let variable = variable?;
            array.write(&only_piece(dump, &variable, reader)?, file, &mut |bytes| {
                done += bytes as u64;
                progress.show(step, reader.step_count(), done);
            })?;
        }
        Ok(())
    })
}

fn only_piece<'a>(dump: &Dump, variable: &'a Variable, reader: &Reader) -> Result<Piece<'a>> {
    let mut pieces = dump.pieces(variable, reader.byte_order());
    match (pieces.next(), pieces.next()) {
        (Some(piece), None) => piece,
        _ => bail!(
            "{:?} is a local array of {}; choose one with --block",
            variable.name(),
            words::counted(variable.block_count(), "block")
        ),
    }
}

/// What the header must say before any value is written.
struct Array {
    steps: u64,
    shape: Vec<u64>,
    members: Vec<Member>,
    /// The bytes in the longest string, and whether all strings are UTF-8.
    longest: usize,
    is_unicode: bool,
}

impl Array {
    fn survey(dump: &Dump, reader: &Reader, steps: Range<usize>) -> Result<Self> {
        let mut surveyed = None;
        for (step, variable) in dump.occurrences(reader, steps.clone()) {
            let variable = variable?;
            let piece = only_piece(dump, &variable, reader)?;
            let array = surveyed.get_or_insert_with(|| {
                let (shape, members) = (piece.region.count.clone(), piece.members.clone());
                Self { steps: 0, shape, members, longest: 1, is_unicode: true }
            });
            ensure!(
                (&array.shape, &array.members) == (&piece.region.count, &piece.members),
                "{:?} has another shape or type in step {step}; choose one with --step",
                variable.name()
            );
            array.steps += 1;
            for string in piece.strings()?.unwrap_or_default() {
                array.longest = array.longest.max(string.as_bytes().len());
                array.is_unicode &= matches!(string, Value::String(_));
            }
        }
        surveyed.ok_or_else(|| dump.not_found(reader, steps))
    }

    fn header(&self) -> Result<Vec<u8>> {
        let field = |member: &Member| {
            // Python reads these escapes, and they keep the header ASCII.
            let name = member.name.iter().flat_map(|name| name.chars()).map(|c| match c {
                'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => c.to_string(),
                _ => format!("\\U{:08x}", u32::from(c)),
            });
            let count = member.count.map_or(String::new(), |count| format!(", ({count},)"));
            format!("('{}', {}{count}), ", name.collect::<String>(), self.type_code(member))
        };
        let (descr, last_axis) = match &self.members[..] {
            [only] if only.name.is_none() => (self.type_code(only), only.count),
            fields => (format!("[{}]", fields.iter().map(field).collect::<String>()), None),
        };
        let first_axis = Some(self.steps).filter(|&steps| steps > 1);
        let shape = first_axis.iter().chain(&self.shape).chain(&last_axis);
        let shape: String = shape.map(|extent| format!("{extent},")).collect();
        let dictionary =
            format!("{{'descr': {descr}, 'fortran_order': False, 'shape': ({shape})}}");

        // Version 2 differs from version 1 only in giving the length four bytes.
        let (version, width) = if dictionary.len() < 65_000 { (1, 2) } else { (2, 4) };
        let length = (8 + width + dictionary.len() + 1).next_multiple_of(64) - 8 - width;
        let length_bytes = u32::try_from(length)?.to_le_bytes();
        let padding = " ".repeat(length - dictionary.len() - 1) + "\n";
        let text = dictionary + &padding;
        Ok([b"\x93NUMPY", &[version, 0][..], &length_bytes[..width], text.as_bytes()].concat())
    }

    fn type_code(&self, member: &Member) -> String {
        use ElementType::*;
        let size = member.element_type.size();
        let (kind, size) = match member.element_type {
            I8 | I16 | I32 | I64 | Char => ('i', size),
            U8 | U16 | U32 | U64 => ('u', size),
            F32 | F64 => ('f', size),
            C64 | C128 => ('c', size),
            LongDouble(_) => ('f', 8),
            String => (if self.is_unicode { 'U' } else { 'S' }, self.longest),
            _ => ('V', size),
        };
        format!("'{ORDER}{kind}{size}'")
    }

    fn write(
        &self,
        piece: &Piece,
        out: &mut dyn Write,
        advance: &mut dyn FnMut(usize),
    ) -> Result<()> {
        if let Some(strings) = piece.strings()? {
            return strings.iter().try_for_each(|string| Ok(out.write_all(&self.padded(string))?));
        }
        let stored = piece.variable.element_type();
        let is_as_stored = (piece.order == ByteOrder::Big) == IS_BIG_ENDIAN
            && !matches!(stored, ElementType::Struct(_) | ElementType::LongDouble(_));
        for tile in piece.tiles() {
            let tile = tile?;
            advance(tile.len());
            if is_as_stored {
                out.write_all(&tile)?;
                continue;
            }
            for cell in tile.chunks_exact(piece.cell_size()) {
                for value in piece.members.iter().flat_map(|member| piece.values(member, cell)) {
                    out.write_all(value?.as_bytes())?;
                }
            }
        }
        Ok(())
    }

    fn padded(&self, string: &Value) -> Vec<u8> {
        let mut bytes = match string {
            Value::String(text) if self.is_unicode => {
                text.chars().flat_map(|c| u32::from(c).to_ne_bytes()).collect()
            }
            _ => string.as_bytes().to_vec(),
        };
        bytes.resize(self.longest * if self.is_unicode { 4 } else { 1 }, 0);
        bytes
    }
}
