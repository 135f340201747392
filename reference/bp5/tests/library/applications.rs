//! The output of real applications, held to what ADIOS2 reads from it.

use bp5::{Complex, ElementType, Reader, Selection, Variable};
use ndarray::ArrayD;

/// Each golden dataset's steps, its blocks, and the digest of all their elements as the C++ API of
/// ADIOS2 2.10.1 gives them: by step, then by name, then by block.
const READ_BY_ADIOS2: [(&str, usize, usize, u64); 7] = [
    ("dolfinx-0.11/x86_64-linux/checkpoint", 6, 48, 0x60542b8c1c66cff5),
    ("dolfinx-0.11/x86_64-linux/vtx", 4, 53, 0x226fa6d528a4f20a),
    ("openpmd-api-0.17.1/x86_64-linux/blosc", 3, 45, 0xe14b3b4bda36ce0d),
    ("openpmd-api-0.17.1/x86_64-linux/group-based", 3, 45, 0xe14b3b4bda36ce0d),
    ("warpx-26.10/x86_64-linux/file-based", 1, 64, 0x20f811c6da6d0e81),
    ("warpx-26.10/x86_64-linux/variable-based", 3, 192, 0x8d49286d4743c7f4),
    ("warpx-26.10/x86_64-linux/zfp", 3, 108, 0x0c7290410ada61e3),
];

fn digest(digest: u64, part: f64) -> u64 {
    digest.wrapping_mul(31).wrapping_add(part.to_bits()).wrapping_add(1).rotate_left(7)
}

/// The digests round the particles' IDs, which the library's own conversion refuses to do.
fn as_complex(variable: &Variable, selection: Selection) -> bp5::Result<ArrayD<Complex<f64>>> {
    match variable.element_type() {
        ElementType::U64 => Ok(variable.read(&selection)?.mapv(|id: u64| (id as f64).into())),
        _ => variable.read(&selection.converted()),
    }
}

#[test]
fn every_element_is_the_one_that_adios2_reads() -> bp5::Result<()> {
    let folder = tempfile::tempdir().unwrap();
    for expected @ (name, ..) in READ_BY_ADIOS2 {
        let reader = Reader::open(bp5_golden::named(name).unwrap().unpack(&folder).unwrap())?;
        let (mut blocks, mut elements) = (0, 0);
        for step in reader.steps() {
            let step = step?;
            let mut names: Vec<_> = step.variables()?.map(|(name, _)| name.to_owned()).collect();
            names.sort();
            for name in names {
                let variable = step.variable(&name)?;
                let count = if variable.value().is_some() { 1 } else { variable.blocks().count() };
                for block in 0..count {
                    let cells = as_complex(&variable, Selection::block(block))?;
                    elements = cells.iter().flat_map(|z| [z.re, z.im]).fold(elements, digest);
                }
                blocks += count;
            }
        }
        assert_eq!((name, reader.step_count(), blocks, elements), expected);
    }
    Ok(())
}
