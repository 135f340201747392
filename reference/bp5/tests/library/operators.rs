//! Payloads that ADIOS2 wrote; `tests/data/operators/README.md` gives their values.

use std::fs;

use bp5::format::bytes::Cursor;
use bp5::operators::{self, Block};
use bp5::store::Memory;
use bp5::{ByteOrder, Complex, ElementType, ErrorKind, FileName, Reader, Result, Rule, Selection};

fn files(dataset: &str) -> [(FileName, Vec<u8>); 4] {
    let folder = format!("{}/tests/data/operators/{dataset}.bp", env!("CARGO_MANIFEST_DIR"));
    [FileName::Index, FileName::Layouts, FileName::Metadata, FileName::Data(0)]
        .map(|file| (file, fs::read(format!("{folder}/{file}")).unwrap()))
}

fn read(files: &[(FileName, Vec<u8>)], name: &str) -> Result<Vec<Complex<f64>>> {
    let reader = Reader::from_store(Memory::from_iter(files.to_vec()))?;
    let array = reader.step(0)?.variable(name)?.read(&Selection::all().converted())?;
    Ok(array.into_iter().collect())
}

fn assert_values(dataset: &str, variables: usize) {
    let files = files(dataset);
    let mut found =
        Reader::from_store(Memory::from_iter(files.clone())).unwrap().variables().unwrap();
    found.retain(|name, _| !name.starts_with("unfit"));
    assert_eq!(found.len(), variables);
    for name in found.keys() {
        for (i, value) in read(&files, name).unwrap().into_iter().enumerate() {
            let wave = 100.0 * (i as f64 / 50.0).sin();
            let (expected, tolerance) = match name.split('/').next().unwrap() {
                "ramp" => (((i / 16) as f64).into(), 0.0),
                "wave" if name.starts_with("wave/c") => (Complex::new(wave, -wave / 2.0), 0.01),
                "wave" => (wave.into(), 0.01),
                "zeros" => (0.0.into(), 0.0),
                "sevens" => (7.0.into(), 0.0),
                _ => ((((i % 9600 / 32).pow(3) % 251) as f64).into(), 0.0),
            };
            let error: Complex<f64> = value - expected;
            assert!(
                error.re.abs() <= tolerance && error.im.abs() <= tolerance,
                "{name}[{i}] is {value}"
            );
        }
    }
}

fn decode(payload: &[u8], element_type: ElementType, count: &[u64]) -> Result<Vec<u8>> {
    let payload = Cursor::new(payload, FileName::Data(0), 0, ByteOrder::Little, Rule::Payload);
    operators::decode(payload, &Block { element_type, count, writer_version: Some((2, 12)) })
}

/// The first Blosc chunk of a fixture, and the bytes of the 1003 `i32` that it holds.
fn blosc_chunk(dataset: &str) -> (Vec<u8>, Vec<u8>) {
    let [.., (_, data)] = files(dataset);
    let length = u32::from_le_bytes(*data[35..].first_chunk().unwrap()) as usize;
    (data[23..][..length].to_vec(), (0..1003).flat_map(|i: i32| (i / 16).to_le_bytes()).collect())
}

fn blosc_payload(raw_length: u64, chunks: Option<u32>, body: &[u8]) -> Vec<u8> {
    let count = chunks.map_or(vec![], |count| [[0; 4], count.to_le_bytes()].concat());
    [&[0, 1, 0, 0][..], &raw_length.to_le_bytes(), &[2, 15, 2], &count, body].concat()
}

#[test]
fn blosc_1_reads_with_every_codec_and_shuffle() {
    assert_values("blosc-2.8", 15);
}

#[test]
fn blosc_2_reads_with_every_codec_and_shuffle() {
    assert_values("blosc-2.10", 18);
}

#[test]
fn bzip2_null_and_every_png_pixel_read() {
    assert_values("lossless-2.12", 11);
}

#[test]
fn zfp_reads_in_every_mode_and_type() {
    assert_values("zfp-2.12", 10);
}

#[test]
fn zfp_of_four_dimensions_goes_by_the_writers_version() {
    assert_values("zfp-2.10", 2);
    for (dataset, minor, kind) in [
        ("zfp-2.10", b'0' + 12, ErrorKind::Damaged),
        ("zfp-2.12", b'0' + 10, ErrorKind::Damaged),
        ("zfp-2.12", 0, ErrorKind::Unsupported),
    ] {
        let mut files = files(dataset);
        files[0].1[33] = minor;
        assert_eq!(read(&files, "wave/4d").unwrap_err().kind(), kind);
    }
}

#[test]
fn a_png_image_that_lost_bytes_is_refused() {
    for name in ["unfit/grey4", "unfit/rgba8"] {
        let error = read(&files("lossless-2.12"), name).unwrap_err();
        assert!(error.message().contains("color_type and bit_depth"), "{error}");
    }
}

#[test]
fn blosc_reads_several_chunks_and_a_bare_one() {
    let ((first, raw), (second, _)) = (blosc_chunk("blosc-2.8"), blosc_chunk("blosc-2.10"));
    let bare = blosc_payload(4012, None, &first);
    assert_eq!(decode(&bare, ElementType::I32, &[1003]).unwrap(), raw);
    let both = blosc_payload(8024, Some(2), &[first, second].concat());
    assert_eq!(decode(&both, ElementType::I32, &[2, 1003]).unwrap(), raw.repeat(2));
}

#[test]
fn a_payload_of_another_size_than_its_block_is_refused() {
    let (mut chunk, raw) = blosc_chunk("blosc-2.10");
    let mut bzip2 = operators::encode_bzip2(&raw).unwrap();
    for claimed in [4008_u32, 4016, 1 << 30] {
        let refused = |payload: &[u8]| {
            let error = decode(payload, ElementType::U8, &[claimed.into()]).unwrap_err();
            assert_eq!((error.kind(), error.rule()), (ErrorKind::Damaged, Some(Rule::Payload)));
        };
        refused(&bzip2);
        // Now every header agrees with the block, and only the stream does not.
        for at in [4, 24] {
            bzip2[at..][..4].copy_from_slice(&claimed.to_le_bytes());
        }
        refused(&bzip2);
        chunk[4..8].copy_from_slice(&claimed.to_le_bytes());
        refused(&blosc_payload(claimed.into(), Some(1), &chunk));
    }
}

#[test]
fn another_operator_is_refused_by_name_and_spoils_no_other_variable() {
    let mut files = files("lossless-2.12");
    files[3].1[0] = 3;
    let error = read(&files, "ramp/bzip2").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.message().contains("mgard"), "{error}");
    assert_eq!(read(&files, "ramp/null").unwrap().len(), 40);
}
