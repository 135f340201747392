//! Bounds on memory. The allocator counts for the whole process, so this is one test on its own.

use bp5::check::Check;
use bp5::format::array_entry::Extras;
use bp5::format::field_name::Declaration;
use bp5::format::index::{Header, StepRecord, WriterMap};
use bp5::format::layout::Entry;
use bp5::format::step::StepTable;
use bp5::format::variables::{Content, VariableEncoder};
use bp5::{ArrayOrder, ElementType, Placement, Reader, Selection, Value, VariableKind, Writer};
use ndarray::{Array2, aview1};
use std::path::Path;

#[global_allocator]
static ALLOCATOR: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

const MIB: usize = 1 << 20;

fn peak_of(work: impl FnOnce()) -> usize {
    ALLOCATOR.reset_peak_usage();
    let before = ALLOCATOR.current_usage();
    work();
    ALLOCATOR.peak_usage() - before
}

fn size_of_files(path: &Path) -> usize {
    path.read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len() as usize).sum()
}

#[test]
fn memory_is_bounded() {
    let directory = tempfile::tempdir().unwrap();
    a_large_array_passes_through_in_pieces(&directory.path().join("large"));
    a_check_holds_little_for_each_block(&directory.path().join("blocks"));
    #[cfg(feature = "bzip2")]
    a_range_of_steps_holds_one_decoded_block(&directory.path().join("compressed"));
    a_new_name_in_each_step_costs_the_reader_little(&directory.path().join("as ADIOS2 writes it"));
    a_new_name_in_each_step_keeps_the_files_small(
        &directory.path().join("as this crate writes it"),
    );
}

fn a_large_array_passes_through_in_pieces(path: &Path) {
    let mut transposed = Array2::<f64>::zeros((1024, 1024)).reversed_axes();
    let peak = peak_of(|| {
        let mut writer = Writer::create(path).unwrap();
        writer
            .put_array(
                "v",
                &Placement::whole(),
                &aview1(&[0.5; 1024]).broadcast((1024, 1024)).unwrap(),
            )
            .unwrap();
        writer.close().unwrap();
        assert!(Check::new().data(true).run(path).unwrap().is_sound());
        let stored = Reader::open(path).unwrap().step(0).unwrap().variable("v").unwrap();
        stored.read_into(&Selection::all(), &mut transposed).unwrap();
    });
    assert_eq!(transposed[[1023, 7]], 0.5);
    assert!(peak < 5 * MIB, "{peak} bytes for an array of 8 MiB");
}

fn a_check_holds_little_for_each_block(path: &Path) {
    const BLOCKS: usize = 100_000;
    let mut writer = Writer::create(path).unwrap();
    (0..BLOCKS).for_each(|_| writer.put_array("v", &Placement::local(), &[1u8]).unwrap());
    writer.close().unwrap();
    let check = || Check::new().data(true).run(path).unwrap().verified_blocks;
    let peak = peak_of(|| assert_eq!(check(), BLOCKS as u64));
    assert!(peak < 120 * BLOCKS, "{peak} bytes for {BLOCKS} blocks");
}

#[cfg(feature = "bzip2")]
fn a_range_of_steps_holds_one_decoded_block(path: &Path) {
    const STEPS: usize = 6;
    let (mut writer, block) = (Writer::create(path).unwrap(), vec![7u8; MIB / 4]);
    for _ in 0..STEPS {
        let compressed = Placement::whole().operator(bp5::Operator::Bzip2);
        writer.put_array("v", &compressed, &aview1(&block)).unwrap();
        writer.end_step().unwrap();
    }
    let (reader, cell) = (Reader::open(path).unwrap(), Selection::all().region(&[9], &[1]));
    let [one, all] = [1, STEPS]
        .map(|steps| peak_of(|| drop(reader.read_steps::<u8>("v", 0..steps, &cell).unwrap())));
    assert!(all < one + block.len(), "{all} bytes for all steps, {one} for one");
}

/// ADIOS2 keeps every variable in every later layout, so the metadata grows quadratically.
fn a_new_name_in_each_step_costs_the_reader_little(path: &Path) {
    const STEPS: usize = 500;
    let (mut layouts, mut metadata) = (Vec::new(), Vec::new());
    let mut index = Header::encode(ArrayOrder::RowMajor, false).to_vec();
    WriterMap { aggregators: 1, data_files: 1, file_of_rank: vec![0] }.encode(&mut index);
    let name = |step| format!("a variable with a long name that first appears in step {step}");
    let declare = |step| Declaration::new(name(step), VariableKind::GlobalValue, ElementType::F64);
    let declarations: Vec<_> = (0..STEPS).map(declare).collect();
    for step in 0..STEPS {
        let encoder = VariableEncoder::new(
            declarations[..=step].iter().map(|each| (each, Extras::default())),
        );
        Entry::encode(encoder.id, &encoder.description, &mut layouts);
        let value = Content::Value(Value::F64(step as f64));
        let record = encoder.encode(0, (0..=step).map(|number| (number == step).then_some(&value)));
        let start = metadata.len() as u64;
        metadata.extend(StepTable::encode(&[&record[..], &[]]));
        metadata.extend(record);
        StepRecord { metadata: start..metadata.len() as u64, flushes: 0, segments: vec![0] }
            .encode(&mut index);
    }
    std::fs::create_dir(path).unwrap();
    for (name, bytes) in [("md.idx", index), ("mmd.0", layouts), ("md.0", metadata)] {
        std::fs::write(path.join(name), bytes).unwrap();
    }

    let peak =
        peak_of(|| assert_eq!(Reader::open(path).unwrap().variables().unwrap().len(), STEPS));
    assert!(peak < size_of_files(path), "{peak} bytes for {} of metadata", size_of_files(path));
}

fn a_new_name_in_each_step_keeps_the_files_small(path: &Path) {
    let mut writer = Writer::create(path).unwrap();
    for step in 0..1000 {
        writer.put_array(&format!("v{step}"), &Placement::whole(), &[step]).unwrap();
        writer.end_step().unwrap();
    }
    writer.close().unwrap();
    assert_eq!(Reader::open(path).unwrap().variables().unwrap()["v999"].steps, [999]);
    assert!(size_of_files(path) < 6 * MIB, "{} bytes", size_of_files(path));
}
