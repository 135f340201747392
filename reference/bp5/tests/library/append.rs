use bp5::{ArrayOrder, ErrorKind, FileName, Mode, Placement, Rule, WriterOptions};
use insta::assert_snapshot;

use crate::*;

fn appending() -> WriterOptions {
    WriterOptions::new().mode(Mode::Append)
}

/// Each step holds `v` = [step], as f32.
fn put_steps(steps: std::ops::Range<u8>) -> impl FnOnce(&mut Writer) -> Result<()> {
    |writer| {
        for step in steps {
            writer.put_array("v", &Placement::whole(), &[f32::from(step)])?;
            writer.end_step()?;
        }
        Ok(())
    }
}

fn series(memory: &Memory) -> Vec<f32> {
    let reader = open(memory);
    (0..reader.step_count()).flat_map(|step| elements(&reader, step, "v")).collect()
}

#[test]
fn appending_gives_the_files_of_one_run() {
    let memory = written(appending(), put_steps(0..2));
    write_to(&memory, appending(), |_| Ok(())).unwrap();
    write_to(&memory, appending(), put_steps(2..4)).unwrap();
    assert_eq!(memory.files(), written(WriterOptions::new(), put_steps(0..4)).files());
}

#[test]
fn appending_after_a_step_discards_the_rest() {
    let memory = written(WriterOptions::new(), put_steps(0..5));
    write_to(&memory, WriterOptions::new().mode(Mode::AppendAfter(2)), put_steps(2..3)).unwrap();
    assert_eq!(memory.files(), written(WriterOptions::new(), put_steps(0..3)).files());

    let beyond = write_to(&memory, WriterOptions::new().mode(Mode::AppendAfter(4)), |_| Ok(()));
    assert_snapshot!(beyond.unwrap_err(), @"cannot keep 4 steps of only 3 [COM-5]");
    assert_eq!(series(&memory), [0.0, 1.0, 2.0]);
}

#[test]
fn the_rank_count_and_statistics_may_change() {
    let memory = written(WriterOptions::new().ranks(3), put_steps(0..1));
    write_to(&memory, appending().ranks(2).statistics(false), put_steps(1..2)).unwrap();
    let reader = open(&memory);
    assert_eq!(series(&memory), [0.0, 1.0]);
    assert_eq!([0, 1].map(|step| reader.step(step).unwrap().ranks()), [3, 2]);
    assert_eq!(
        [0, 1].map(|step| range_of(&variable(&reader, step, "v"))),
        [Some("0.0 to 0.0".into()), None]
    );
}

#[cfg(feature = "bzip2")]
#[test]
fn compression_may_be_switched_on_and_off() {
    let memory = written(WriterOptions::new(), put_steps(0..1));
    let compressed = Placement::whole().operator(bp5::Operator::Bzip2);
    write_to(&memory, appending(), |writer| {
        writer.put_array("v", &compressed, &[1f32])?;
        assert_eq!(
            writer.put_array("v", &Placement::whole(), &[9f32]).unwrap_err().rule(),
            Some(Rule::OperatorChange)
        );
        writer.end_step()?;
        put_steps(2..3)(writer)
    })
    .unwrap();
    let reader = open(&memory);
    let operator = |step| variable(&reader, step, "v").block(0).unwrap().operator().unwrap();
    assert_eq!([0, 1, 2].map(operator), [None, Some("bzip2".into()), None]);
    assert_eq!(series(&memory), [0.0, 1.0, 2.0]);
}

#[test]
fn a_change_of_type_or_array_order_is_refused() {
    let memory = written(WriterOptions::new(), put_steps(0..1));
    let before = memory.files();
    let doubles = write_to(&memory, appending(), |writer| {
        writer.put_array("v", &Placement::whole(), &[3f64, 4.0])
    });
    assert_eq!(doubles.unwrap_err().kind(), ErrorKind::WrongType);
    let turned = write_to(&memory, appending().array_order(ArrayOrder::ColumnMajor), |_| Ok(()));
    assert_snapshot!(turned.unwrap_err(), @"cannot append column-major steps to a row-major dataset [COM-4]");
    assert_eq!(memory.files(), before);
}

#[test]
fn a_damaged_dataset_is_refused_unchanged_but_can_be_rolled_back() {
    for cut in [FileName::Data(0), FileName::Metadata, FileName::Index] {
        let mut files = written(WriterOptions::new(), put_steps(0..3)).files();
        files.get_mut(&cut).unwrap().pop();
        let memory: Memory = files.clone().into_iter().collect();

        let error = write_to(&memory, appending(), put_steps(3..4)).unwrap_err();
        assert_eq!((error.rule(), error.file()), (Some(Rule::AppendToDamage), Some(cut)));
        assert_eq!(memory.files(), files);

        write_to(&memory, WriterOptions::new().mode(Mode::AppendAfter(2)), put_steps(7..8))
            .unwrap();
        assert_eq!(series(&memory), [0.0, 1.0, 7.0]);
    }
}

#[test]
fn something_that_is_not_bp5_is_not_appended_to() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("notes.txt"), "mine").unwrap();
    assert_eq!(appending().open(directory.path()).unwrap_err().kind(), ErrorKind::NotBp5);
    assert_eq!(directory.path().read_dir().unwrap().count(), 1);
}

#[test]
fn files_that_merely_have_the_names_of_data_files_are_not_deleted() {
    let directory = tempfile::tempdir().unwrap();
    for name in ["data.0", "data.2024"] {
        std::fs::write(directory.path().join(name), "mine").unwrap();
    }
    for options in [WriterOptions::new(), appending()] {
        assert_eq!(options.open(directory.path()).unwrap_err().kind(), ErrorKind::NotBp5);
        assert_eq!(directory.path().read_dir().unwrap().count(), 2);
        assert_eq!(std::fs::read(directory.path().join("data.0")).unwrap(), b"mine");
    }
}
