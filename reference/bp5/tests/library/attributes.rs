use bp5::{Attribute, Complex, ElementType, ErrorKind, WriterOptions};
use insta::assert_snapshot;

use crate::*;

#[test]
fn an_attribute_keeps_its_type_and_whether_it_is_an_array() {
    let attributes: [(_, Attribute); 8] = [
        ("single", 1u16.into()),
        ("array of one", [1u16][..].into()),
        ("empty", Attribute::array(ElementType::F32, vec![])),
        ("complex", [Complex::new(1.0, 2.0); 2][..].into()),
        ("char", Attribute::array(ElementType::Char, vec![97i8.into()])),
        ("text", "".into()),
        ("texts", ["a", "", "ccc"][..].into()),
        ("no texts", Attribute::array(ElementType::String, vec![])),
    ];
    let reader = round_trip(|writer| {
        attributes.iter().try_for_each(|(name, value)| writer.put_attribute(name, value.clone()))
    });
    assert_eq!(
        reader.attributes().unwrap(),
        attributes.map(|(name, value)| (name.to_owned(), value)).into()
    );
}

#[test]
fn each_step_sees_the_value_so_far() {
    let reader = round_trip(|writer| {
        writer.put_attribute("phase", "ramp")?;
        writer.end_step()?;
        writer.end_step()?;
        writer.put_attribute("phase", "hold")?;
        writer.put_attribute("late", 1)?;
        writer.end_step()
    });
    assert_eq!(listed(reader.attributes()), ["late = 1", "phase = \"hold\""]);
    assert_eq!(listed(reader.attributes_at(1)), ["phase = \"ramp\""]);
}

#[test]
fn an_attribute_after_the_last_step_is_an_error_at_close() {
    let memory = Memory::default();
    let closing = write_to(&memory, WriterOptions::new(), |writer| {
        writer.end_step()?;
        writer.put_attribute("status", "done")
    });
    assert_snapshot!(
        closing.unwrap_err(),
        @r#"the attributes ["status"] were set after the last step and are not stored; set them before a step ends [ATT-4]"#
    );
    assert!(open(&memory).is_closed());
}

#[test]
fn an_array_of_mixed_types_is_refused() {
    let mixed = Attribute::array(ElementType::I32, vec![1.into(), 0.5.into()]);
    assert_eq!(
        scratch_writer().put_attribute("a", mixed).unwrap_err().kind(),
        ErrorKind::WrongType
    );
}

#[test]
fn a_dataset_with_no_step_has_no_attributes() {
    let mut files = written(WriterOptions::new(), |_| Ok(())).files();
    files.get_mut(&bp5::FileName::Index).unwrap().truncate(64);
    files.insert(bp5::FileName::Metadata, Vec::new());
    let reader = open(&files.into_iter().collect());
    assert!(reader.attributes().unwrap().is_empty());
    assert_snapshot!(reader.attributes_at(7).unwrap_err().message(), @"there is no step 7 among the dataset's 0");
}

#[test]
fn an_attribute_keeps_its_type_across_ranks_steps_and_appends() {
    let memory = written(WriterOptions::new().ranks(2), |writer| {
        writer.put_attribute("a", 1)?;
        assert!(writer.rank(1)?.put_attribute("a", "one").is_err());
        writer.end_step()?;
        assert!(writer.put_attribute("a", 1u32).is_err());
        writer.put_attribute("a", 2)?;
        writer.end_step()
    });
    let appended = write_to(&memory, WriterOptions::new().mode(bp5::Mode::Append), |writer| {
        writer.put_attribute("a", 0.5)
    });
    assert_eq!(
        appended.unwrap_err().to_string(),
        r#"attribute "a": it holds i32, and cannot change to f64 [ATT-1]"#
    );
    assert_eq!(listed(open(&memory).attributes()), ["a = 2"]);
}
