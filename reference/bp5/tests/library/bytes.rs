//! Bytes that ADIOS2 is known to write for the same content.

use bp5::format::attributes::GENERIC_LAYOUT;
use bp5::{FileName, WriterOptions};

use crate::written;

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn the_example_of_the_specification_is_written_exactly() {
    let files = written(WriterOptions::new(), |writer| writer.put_value("n", 42)).files();
    // The ID is a hash of the whole description.
    assert_eq!(
        hex(&files[&FileName::Layouts][..28]),
        "0c00000000000000d40000000000000002000035fef3bb0bcdd6ef21"
    );
    let metadata = [
        "5000000000000000",
        "4000000000000000",
        "0000000000000000",
        "02000035fef3bb0bcdd6ef21",
        "2800000000000000",
        "00000000",
        "0100000000000000",
        "2000000000000000",
        "0000000000000000",
        "2a00000000000000",
        "0100000000000000",
    ];
    assert_eq!(hex(&files[&FileName::Metadata]), metadata.concat());

    let record =
        |kind: u8, words: [u64; 5]| [&[kind], words.map(u64::to_le_bytes).as_flattened()].concat();
    let records = [record(b'w', [32, 1, 1, 1, 0]), record(b's', [32, 0, 88, 0, 0])];
    assert_eq!(files[&FileName::Index][36..42], [0, 5, 2, 0, b'n', 0]);
    assert_eq!(files[&FileName::Index][64..], records.concat());
}

#[test]
fn the_attribute_layout_has_the_id_that_adios2_gives_it() {
    assert_eq!(GENERIC_LAYOUT.0.to_string(), "0200008d72b6d67f54032261");
}
