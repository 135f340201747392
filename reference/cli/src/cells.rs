//! Boxes of cells and the numbers in each cell, for commands that handle arrays of any type.

use anyhow::{Result, bail};
use bp5::{ByteOrder, ElementType, LongDoubleFormat, Value, Variable};

/// How much of an array is held at a time.
pub const TILE_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub start: Vec<u64>,
    pub count: Vec<u64>,
}

impl Region {
    pub fn whole(shape: &[u64]) -> Self {
        Self { start: vec![0; shape.len()], count: shape.into() }
    }

    /// The number of cells, or as near as fits.
    pub fn volume(&self) -> u64 {
        volume(&self.count)
    }

    /// The position of the cell with this row-major number.
    pub fn position(&self, mut cell: u64) -> Vec<u64> {
        let mut position = self.start.clone();
        for (at, &extent) in position.iter_mut().zip(&self.count).rev() {
            (*at, cell) = (*at + cell % extent, cell / extent);
        }
        position
    }

    /// Boxes of at most so many cells, or one, that make up this one in row-major order.
    pub fn tiles(&self, most_cells: u64) -> impl Iterator<Item = Self> {
        let mut room = most_cells.max(1);
        let mut strides = self.count.clone();
        for stride in strides.iter_mut().rev() {
            *stride = (*stride).clamp(1, room);
            room /= *stride;
        }
        let steps =
            self.count.iter().zip(&strides).map(|(extent, &stride)| extent.div_ceil(stride));
        let grid = Self::whole(&steps.collect::<Vec<_>>());
        (0..grid.volume()).map(move |tile| {
            let (start, count) = (grid.position(tile).into_iter().enumerate())
                .map(|(axis, step)| {
                    let done = step * strides[axis];
                    (self.start[axis] + done, strides[axis].min(self.count[axis] - done))
                })
                .unzip();
            Self { start, count }
        })
    }
}

pub fn volume(count: &[u64]) -> u64 {
    count.iter().fold(1, |volume, &extent| volume.saturating_mul(extent))
}

/// What a 16-byte long double meant to the machine that wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum LongDouble {
    /// x86-64, except under MSVC
    X87,
    /// AArch64 and s390x Linux
    Binary128,
}

/// A long double as the nearest `f64`; any other value as it is.
pub fn narrowed(value: Value, format: Option<LongDouble>) -> Result<Value> {
    let Value::LongDouble(number) = value else { return Ok(value) };
    let format = match format {
        Some(LongDouble::X87) => Some(LongDoubleFormat::X87),
        Some(LongDouble::Binary128) => Some(LongDoubleFormat::Binary128),
        None if number.as_bytes().len() < 16 => None,
        None => bail!(
            "a dataset does not record what its long doubles mean; give --long-double x87 if \
             x86-64 wrote them, or binary128 if AArch64 or s390x did"
        ),
    };
    Ok(Value::F64(number.to_f64(format)?))
}

/// One field of a struct, or all of any other element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub name: Option<String>,
    pub element_type: ElementType,
    /// How many numbers it has, if it is an array.
    pub count: Option<u64>,
    offset: usize,
}

impl Member {
    pub fn all_of(variable: &Variable) -> Result<Vec<Self>> {
        let element_type = variable.element_type();
        if !matches!(element_type, ElementType::Struct(_)) {
            return Ok(vec![Self { name: None, element_type, count: None, offset: 0 }]);
        }
        let member = |field: bp5::StructField| Self {
            name: Some(field.name),
            element_type: field.element_type,
            count: field.count,
            offset: field.offset as usize,
        };
        Ok(variable.fields()?.into_iter().map(member).collect())
    }

    /// The field as if it were all of the element.
    pub fn unnamed(&self) -> Self {
        Self { name: None, ..self.clone() }
    }

    /// Its numbers in one cell, as [`Variable::read_bytes`] gives that.
    pub fn values(&self, cell: &[u8], order: ByteOrder) -> impl Iterator<Item = Value> {
        let numbers = cell[self.offset..].chunks_exact(self.element_type.size());
        let numbers = numbers.take(self.count.unwrap_or(1) as usize);
        numbers.map(move |bytes| Value::decode(bytes, self.element_type, order))
    }
}

/// The cells of a selection as they are stored.
pub fn read(variable: &Variable, selection: bp5::Selection, of: &Region) -> Result<Vec<u8>> {
    let cells = variable.read_bytes(&selection.region(&of.start, &of.count))?;
    Ok(cells.into_raw_vec_and_offset().0)
}

/// The cells of a variable of strings, or of one of its blocks. A rank that wrote none has "".
pub fn strings(variable: &Variable, block: Option<usize>) -> Result<Vec<Value>> {
    let single = block.map(|number| variable.block(number)).transpose()?.and_then(|of| of.value());
    if let Some(value) = single.or(variable.value()) {
        return Ok(vec![value.clone()]);
    }
    let mut strings = vec![Value::from(""); volume(variable.shape().unwrap_or_default()) as usize];
    for block in variable.blocks() {
        block.value().into_iter().for_each(|value| strings[block.rank()].clone_from(value));
    }
    Ok(strings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_visit_every_cell_once_in_order() {
        let region = Region { start: vec![1, 0, 2], count: vec![3, 4, 5] };
        let positions = |of: Region| (0..of.volume()).map(move |cell| of.position(cell));
        for cells in 1..70 {
            let tiles: Vec<_> = region.tiles(cells).collect();
            assert!(tiles.iter().all(|tile| tile.volume() <= cells));
            assert!(tiles.into_iter().flat_map(positions).eq(positions(region.clone())));
        }
        assert_eq!(Region::whole(&[]).tiles(8).count(), 1);
        assert_eq!(Region::whole(&[u64::MAX, 0]).tiles(8).count(), 0);
    }
}
