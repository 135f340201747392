//! Blosc's shuffles, which bring like bytes or bits of a block's elements together.

#[derive(Clone, Copy, Debug)]
pub(super) enum Shuffle {
    None,
    /// The first byte of every element, then the second of every element, and so on.
    Bytes,
    /// The same for bits, lowest first, over as many elements as make up whole bytes.
    Bits,
    /// Blosc 1 shuffles bits only in a block whose elements number a multiple of 8.
    BitsIfAligned,
}

impl Shuffle {
    pub(super) fn undo(self, shuffled: &[u8], element_size: usize, raw: &mut [u8]) {
        let elements = shuffled.len() / element_size;
        let moved = element_size
            * match self {
                Self::Bytes => elements,
                Self::Bits => elements - elements % 8,
                Self::BitsIfAligned if elements.is_multiple_of(8) => elements,
                Self::BitsIfAligned | Self::None => 0,
            };
        raw[moved..].copy_from_slice(&shuffled[moved..]);
        if moved == 0 {
            return;
        }
        // Each plane holds one byte of every element.
        for (position, plane) in shuffled[..moved].chunks(moved / element_size).enumerate() {
            let targets = raw[position..moved].iter_mut().step_by(element_size);
            match self {
                Self::Bytes => targets.zip(plane).for_each(|(target, byte)| *target = *byte),
                _ => targets.zip(gather_bits(plane)).for_each(|(target, byte)| *target = byte),
            }
        }
    }
}

/// The bytes of a plane that is stored as eight rows, one for each bit.
fn gather_bits(plane: &[u8]) -> impl Iterator<Item = u8> {
    let row = plane.len() / 8;
    (0..plane.len()).map(move |i| {
        (0..8).fold(0, |byte, bit| byte | (plane[bit * row + i / 8] >> (i % 8) & 1) << bit)
    })
}
