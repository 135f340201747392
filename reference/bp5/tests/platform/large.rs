//! Offsets and extents that do not fit in 32 bits. The files are sparse.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;
use std::process::Command;

use bp5::{Mode, Placement, Reader, Selection, Writer, WriterOptions};
use ndarray::{Array1, array};

use crate::{commit, numbers, write};

const FOUR_GIB: u64 = 1 << 32;

/// Leaves a hole in a file, up to `offset`, and puts `tail` there.
fn extend(path: &Path, offset: u64, tail: &[u8]) {
    if cfg!(windows) {
        let mut fsutil = Command::new("fsutil");
        let _only_slower_if_it_fails = fsutil.args(["sparse", "setflag"]).arg(path).output();
    }
    let mut file = File::options().write(true).open(path).unwrap();
    file.seek(SeekFrom::Start(offset)).unwrap();
    file.write_all(tail).unwrap();
}

#[test]
fn a_step_may_start_past_4_gib() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), &[1]);
    let data = folder.path().join("data.0");
    extend(&data, FOUR_GIB - 1, &[0]);

    // An offset cut to 32 bits would land on the first step.
    let mut writer = WriterOptions::new().mode(Mode::Append).open(&folder).unwrap();
    commit(&mut writer, 2);
    writer.close().unwrap();
    assert_eq!(fs::metadata(data).unwrap().len(), FOUR_GIB + 4);
    assert_eq!(numbers(&Reader::open(&folder).unwrap()), [1, 2]);
}

#[test]
fn a_shape_may_exceed_32_bits() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::create(&folder).unwrap();
    let shape = [FOUR_GIB + 2, FOUR_GIB / 4];
    writer.put_array("v", &Placement::global(&shape, &[0, 0]), &array![[1u8], [2]]).unwrap();
    writer.put_array("v", &Placement::global(&shape, &[FOUR_GIB, 0]), &array![[3u8], [4]]).unwrap();
    writer.close().unwrap();

    let v = Reader::open(&folder).unwrap().step(0).unwrap().variable("v").unwrap();
    assert_eq!(v.shape(), Some(&shape[..]));
    let corner = v.read::<u8>(&Selection::all().region(&[FOUR_GIB - 1, 0], &[3, 1])).unwrap();
    assert_eq!(corner, array![[0], [3], [4]].into_dyn());
    assert_eq!(v.read::<u8>(&Selection::all()).unwrap_err().kind(), bp5::ErrorKind::TooLarge);
}

#[test]
fn a_block_may_exceed_4_gib() {
    // Writing so much would take long, so a small block is stretched where it is stored.
    const SMALL: u64 = 777;
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::create(&folder).unwrap();
    writer.put_array("v", &Placement::whole(), &Array1::<u8>::ones(SMALL as usize)).unwrap();
    writer.close().unwrap();
    let mut metadata = fs::read(folder.path().join("md.0")).unwrap();
    for word in metadata.chunks_exact_mut(8).filter(|word| *word == SMALL.to_le_bytes()) {
        word.copy_from_slice(&(FOUR_GIB + 2).to_le_bytes());
    }
    fs::write(folder.path().join("md.0"), metadata).unwrap();
    extend(&folder.path().join("data.0"), FOUR_GIB - 1, &[7, 8, 9]);

    let v = Reader::open(&folder).unwrap().step(0).unwrap().variable("v").unwrap();
    let tail = v.read::<u8>(&Selection::all().region(&[FOUR_GIB - 2], &[4])).unwrap();
    assert_eq!(tail, array![0, 7, 8, 9].into_dyn());
    if usize::BITS == 32 {
        assert_eq!(v.read::<u8>(&Selection::all()).unwrap_err().kind(), bp5::ErrorKind::TooLarge);
    }
}
