//! What a step holds, and how that differs from what it held.

use std::collections::BTreeMap;

use bp5::{Block, ElementType, Reader, Result, Selection, Variable};

pub struct Content(BTreeMap<String, Vec<Piece>>);

/// A block that is not empty.
struct Piece {
    /// Its start and its array's shape.
    place: [Option<Vec<u64>>; 2],
    count: Vec<u64>,
    bytes: Vec<u8>,
    is_value: bool,
    /// The extremes of its cells, if stored statistics vouch for them.
    extremes: Option<(f64, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    None,
    /// Cells have changed, and their block has no statistics or still keeps to them.
    Cells,
    /// A single value, a start or a shape has changed into another that is valid.
    Metadata,
    /// The format can show it.
    Visible,
}

impl Content {
    pub fn of(reader: &Reader, step: usize) -> Result<Self> {
        let mut content = BTreeMap::new();
        for (name, variable) in reader.step(step)?.variables()? {
            let variable = variable?;
            let filled = variable.blocks().filter(|block| !block.count().contains(&0));
            let pieces = filled.map(|block| Piece::of(&variable, block)).collect::<Result<_>>()?;
            content.insert(name.to_owned(), pieces);
        }
        Ok(Self(content))
    }

    pub fn has_statistics(&self) -> bool {
        self.0.values().flatten().any(|piece| piece.extremes.is_some())
    }

    pub fn has(&self, variable: &str) -> bool {
        self.0.contains_key(variable)
    }

    /// How all of it differs from the truth.
    pub fn against(&self, truth: &Self) -> Difference {
        let outline = |of: &Self| Vec::from_iter(of.0.iter().map(|(k, v)| (k.clone(), v.len())));
        if outline(self) != outline(truth) {
            return Difference::Visible;
        }
        let pairs = self.0.values().flatten().zip(truth.0.values().flatten());
        pairs.map(|(piece, truth)| piece.against(truth)).max().unwrap_or(Difference::None)
    }

    /// How it differs from the truth, given that any of its blocks may have been left out.
    pub fn within(&self, truth: &Self) -> Difference {
        let nearest = |name: &String, piece: &Piece| {
            let differences = truth.0.get(name).into_iter().flatten().map(|it| piece.against(it));
            differences.min().unwrap_or(Difference::Visible)
        };
        let pieces = self.0.iter().flat_map(|(name, all)| all.iter().map(|it| nearest(name, it)));
        pieces.max().unwrap_or(Difference::None)
    }
}

impl Piece {
    fn of(variable: &Variable, block: Block<'_>) -> Result<Self> {
        let bytes = match block.value() {
            Some(value) => value.as_bytes().to_vec(),
            None => Vec::from_iter(variable.read_bytes(&Selection::block(block.number()))?),
        };
        let is_value = block.value().is_some();
        let is_vouched_for = !is_value && block.min_max().is_some() && !block.is_lossy()?;
        Ok(Self {
            place: [block.start(), variable.shape()].map(|extents| extents.map(Vec::from)),
            count: block.count().into(),
            extremes: is_vouched_for.then(|| extremes(&bytes, variable.element_type())),
            is_value,
            bytes,
        })
    }

    fn against(&self, truth: &Self) -> Difference {
        let is_within_statistics = truth.extremes.is_none() || self.extremes == truth.extremes;
        match (self.bytes == truth.bytes, self.place == truth.place) {
            _ if self.count != truth.count => Difference::Visible,
            (true, true) => Difference::None,
            (true, false) => Difference::Metadata,
            (false, _) if self.is_value => Difference::Metadata,
            (false, _) if is_within_statistics => Difference::Cells,
            (false, _) => Difference::Visible,
        }
    }
}

/// Worked out here, so that the library's statistics are not their own judge.
fn extremes(bytes: &[u8], element_type: ElementType) -> (f64, f64) {
    let number = |bytes: &[u8]| {
        let (mut word, unused) = ([0; 8], 64 - 8 * bytes.len());
        word[..bytes.len()].copy_from_slice(bytes);
        let word = u64::from_le_bytes(word);
        match element_type {
            ElementType::F64 => f64::from_bits(word),
            ElementType::F32 => f32::from_bits(word as u32).into(),
            ElementType::U8 | ElementType::U16 | ElementType::U32 | ElementType::U64 => word as f64,
            _ => ((word << unused) as i64 >> unused) as f64,
        }
    };
    let numbers = bytes.chunks(element_type.size()).map(number);
    numbers.fold((f64::INFINITY, f64::NEG_INFINITY), |(min, max), x| (min.min(x), max.max(x)))
}
