//! Datasets that real ADIOS2 wrote, against the formulas that their programs followed.

use bp5::{
    Complex, ElementType, ErrorKind, FileName, LongDoubleFormat, Placement, Selection, Value,
};
use insta::assert_snapshot;
use ndarray::{Array, array};

use crate::*;

fn golden_files(name: &str) -> Memory {
    let files = bp5_golden::named(&format!("adios2-{name}")).unwrap().files;
    files
        .iter()
        .filter_map(|file| Some((FileName::parse(file.name)?, file.bytes.to_vec())))
        .collect()
}

fn golden(name: &str) -> Reader {
    open(&golden_files(name))
}

#[test]
fn every_platform_gives_the_same_values_and_statistics() {
    for platform in ["2.10.2/s390x-linux", "2.10.2/aarch64-linux", "2.12.1/x86_64-mingw"] {
        let reader = golden(&format!("{platform}/ten-steps"));
        assert_eq!(reader.step_count(), 10);
        for step in 0..10 {
            let grid = Array::from_shape_fn((2 + step, 3 + step % 3), |(i, j)| {
                (100 * step + 10 * i + j) as f64 + 0.5
            });
            let stored = variable(&reader, step, "grid");
            assert_eq!(
                range_of(&stored).unwrap(),
                format!("{} to {}", grid[[0, 0]], grid.last().unwrap())
            );
            assert_eq!(stored.read::<f64>(&Selection::all()).unwrap(), grid.into_dyn());

            let values: [(_, Value); 7] = [
                ("i8", (-(step as i8)).into()),
                ("u16", (256 + step as u16).into()),
                ("i32", (-100_000 * step as i32).into()),
                ("i64", ((1 << 40) + step as i64).into()),
                ("f32", (step as f32 + 0.25).into()),
                ("c128", Complex::new(step as f64, -0.5 * step as f64).into()),
                ("str", format!("step {step}").into()),
            ];
            for (name, value) in values {
                assert_eq!(variable(&reader, step, name).value(), Some(&value));
            }
        }
        let attributes = r#"dt = 0.25; grid/units = "m"; ids = [1, -2, 3]; names = ["x", "yy"]; title = "platform probe""#;
        assert_eq!(listed(reader.attributes()).join("; "), attributes);
    }
}

#[test]
fn a_dataset_with_4_byte_pointers_reads() {
    let reader = golden("2.12.0-300/i686-linux/32-bit");
    assert_eq!(elements::<f64>(&reader, 1, "grid"), [100.5, 101.5, 102.5, 110.5, 111.5, 112.5]);
    assert_eq!(range_of(&variable(&reader, 1, "grid")).unwrap(), "100.5 to 112.5");
    assert_eq!(variable(&reader, 1, "text").value(), Some(&"step 1".into()));
    assert_eq!(listed(reader.attributes()), ["ids = [1, -2, 3]", r#"names = ["x", "yy"]"#]);
}

#[test]
fn the_dataset_of_a_32_bit_release_is_refused_as_that() {
    let error = bp5::Reader::from_store(golden_files("2.12.1/i686-linux/32-bit")).unwrap_err();
    assert_eq!(
        (error.kind(), error.rule()),
        (ErrorKind::Unsupported, Some(bp5::Rule::PointerSize))
    );
}

#[test]
fn a_long_double_reads_once_its_format_is_named() {
    for (platform, format) in [
        ("2.10.2/s390x-linux", LongDoubleFormat::Binary128),
        ("2.10.2/aarch64-linux", LongDoubleFormat::Binary128),
        ("2.12.1/x86_64-mingw", LongDoubleFormat::X87),
    ] {
        let reader = golden(&format!("{platform}/long-double"));
        let read = |name, selection| variable(&reader, 3, name).read::<f64>(&selection);
        assert_eq!(read("ld_array", Selection::all()).unwrap_err().kind(), ErrorKind::Unsupported);
        let named = || Selection::all().long_double(format);
        assert_eq!(read("ld_array", named()).unwrap(), array![4.5, -2.25, 1.0 / 3.0].into_dyn());
        assert_eq!(read("ld", named()).unwrap().first(), Some(&4.5));
    }
}

#[test]
fn three_ranks_with_flushes_and_a_modified_attribute() {
    let reader = golden("2.12.1/x86_64-linux/three-ranks");
    for (step, s) in (0..3).zip(0..) {
        assert!(
            elements::<f64>(&reader, step, "g")
                .into_iter()
                .eq((0..9).map(|i| f64::from(100 * s + i)))
        );
        assert!(elements::<i32>(&reader, step, "k").into_iter().eq(s..s + 9));
        assert_eq!(
            elements::<i32>(&reader, step, "j"),
            [0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2].map(|r| r + 10 * s)
        );
        assert_eq!(elements::<i32>(&reader, step, "lv"), [s, 5 + s, 10 + s]);
        assert_eq!(elements::<i32>(&reader, step, "gv"), [1]);
        let strings = variable(&reader, step, "ls");
        assert!(
            strings
                .blocks()
                .map(|block| block.value().cloned())
                .eq(["r0", "r1", "r2"].map(|text| Some(text.into())))
        );
        assert_eq!(reader.attributes_at(step).unwrap()["mod"].to_string(), (s / 2).to_string());
    }
    assert_eq!(elements::<i8>(&reader, 2, "h"), [0, 1, 2, 0, 0, 0, 6, 7, 8]);
    assert_eq!(listed(reader.attributes()), ["mod = 1", "r2 = 2", "same = 1"]);
}

#[test]
fn chars_and_structs() {
    let reader = golden("2.12.1/x86_64-linux/rare-types");
    assert_eq!(variable(&reader, 0, "ch").element_type(), ElementType::Char);
    assert_eq!(elements::<i8>(&reader, 0, "ch"), [97, 98, 200u8 as i8]);
    assert_eq!(elements::<i8>(&reader, 0, "chs"), [97]);
    assert_eq!(range_of(&variable(&reader, 0, "nan")), None, "ADIOS2 stored NaN as the minimum");

    let structs = variable(&reader, 0, "sv");
    assert_eq!(structs.read::<i8>(&Selection::all().field("a")).unwrap(), array![1, 4].into_dyn());
    assert_eq!(
        structs.read::<f64>(&Selection::all().field("b")).unwrap(),
        array![[2.0, 3.0], [5.0, 6.0]].into_dyn()
    );
    let second = structs.read_bytes(&Selection::all().region(&[1], &[1])).unwrap();
    assert_eq!((second.shape(), second[[0, 0]]), (&[1, 24][..], 4));
    assert_snapshot!(
        structs.read::<i8>(&Selection::all().field("c")).unwrap_err(),
        @r#"step 0, variable "sv": there is no field "c" among ["a", "b"] [VAR-14]"#
    );
}

#[test]
fn column_major_arrays_read_transposed() {
    let reader = golden("2.12.1/x86_64-linux/column-major");
    let read = |name| variable(&reader, 0, name).read::<i32>(&Selection::all()).unwrap();
    assert_eq!(read("m"), array![[0, 0], [0, 1], [2, 3], [4, 5], [0, 0]].into_dyn());
    assert_eq!(read("j"), array![[0, 1], [2, 3], [4, 5]].into_dyn());
}

#[cfg(feature = "operators")]
#[test]
fn compressed_arrays_read_within_their_tolerance() {
    let assert_close = |reader: &Reader, name, cells, tolerance, formula: fn(f64) -> f64| {
        let found = variable(reader, 0, name).read::<f64>(&Selection::all().converted()).unwrap();
        assert_eq!(found.len(), cells);
        assert!(
            found.iter().zip(0..).all(|(x, i)| (x - formula(f64::from(i))).abs() <= tolerance),
            "{name}"
        );
    };
    for version in ["2.8.3", "2.10.1"] {
        let reader = golden(&format!("{version}/x86_64-linux/operators"));
        for (name, cells, tolerance) in [
            ("bz", 512, 0.0),
            ("bl", 512, 0.0),
            ("png", 512, 0.0),
            ("blsmall", 8, 0.0),
            ("zfp", 512, 0.001),
        ] {
            assert_close(&reader, name, cells, tolerance, |i| (i / 4.0).floor());
        }
    }
    for version in ["2.10.1", "2.12.1"] {
        assert_close(&golden(&format!("{version}/x86_64-linux/zfp-4d")), "z", 4096, 0.001, |i| {
            (i / 50.0).sin()
        });
    }
}

#[test]
fn data_in_an_object_store_is_refused_by_name_and_values_still_read() {
    let directory = tempfile::tempdir().unwrap();
    let path = bp5_golden::named("adios2-2.10.2/aarch64-linux/ten-steps")
        .unwrap()
        .unpack(directory.path())
        .unwrap();
    std::fs::rename(path.join("data.0"), path.join("s3.json")).unwrap();
    let reader = Reader::open(path).unwrap();
    assert_snapshot!(
        variable(&reader, 0, "grid").read::<f64>(&Selection::all()).unwrap_err(),
        @r#"data.0 at byte 0: step 0, variable "grid": s3.json says that the data is in an object store, which this reader cannot reach [DAT-4]"#
    );
    assert_eq!(elements::<u16>(&reader, 1, "u16"), [257]);
}

#[test]
fn a_big_endian_dataset_is_not_appended_to() {
    let options = WriterOptions::new().mode(bp5::Mode::Append);
    let error = options.open_store(golden_files("2.10.2/s390x-linux/ten-steps")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}

/// No installable ADIOS2 is built with derived variables, so this one is made by editing bytes.
#[test]
fn a_derived_variable_has_statistics_but_refuses_its_values() {
    let mut files = written(WriterOptions::new(), |writer| {
        writer.put_array("plain", &Placement::whole(), &[1u8; 0x1230])?;
        writer.put_array("_______sum", &Placement::whole(), &[2.0, 4.0])
    })
    .files();
    let mut replace = |file, old: &[u8], new: &[u8]| {
        let bytes = files.get_mut(&file).unwrap();
        let at = bytes.windows(old.len()).rposition(|window| window == old).unwrap();
        bytes[at..][..old.len()].copy_from_slice(new);
    };
    replace(FileName::Layouts, b"BPG_8_10________sum", b"BPG-4-eAA=-8_10_sum");
    replace(FileName::Metadata, &0x1230u64.to_le_bytes(), &[0xff; 8]);

    let reader = open(&files.into_iter().collect());
    let derived = variable(&reader, 0, "sum");
    assert_eq!(range_of(&derived).unwrap(), "2.0 to 4.0");
    let error = derived.read::<f64>(&Selection::all()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert_snapshot!(error.message(), @r#"step 0, variable "sum": it is a derived variable whose values were not stored"#);
    assert_eq!(elements::<u8>(&reader, 0, "plain"), [1; 0x1230]);
}
