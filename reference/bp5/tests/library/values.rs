use bp5::{Complex, ElementType, ErrorKind, Placement, Value, WriterOptions};
use insta::assert_snapshot;

use crate::*;

#[test]
fn every_type_of_value_comes_back() {
    let values: [Value; 15] = [
        i8::MIN.into(),
        i16::MIN.into(),
        i32::MIN.into(),
        i64::MIN.into(),
        u8::MAX.into(),
        u16::MAX.into(),
        u32::MAX.into(),
        u64::MAX.into(),
        f32::MIN_POSITIVE.into(),
        f64::MAX.into(),
        Complex::new(1f32, -2.0).into(),
        Complex::new(0.1f64, 0.2).into(),
        "".into(),
        "naïve ☃".into(),
        Value::RawString(b"caf\xe9".to_vec()),
    ];
    let reader = round_trip(|writer| {
        values
            .iter()
            .enumerate()
            .try_for_each(|(name, value)| writer.put_value(&name.to_string(), value.clone()))
    });
    for (name, value) in values.iter().enumerate() {
        assert_eq!(variable(&reader, 0, &name.to_string()).value(), Some(value));
    }
}

#[test]
fn names_may_hold_anything_but_a_zero() {
    let names = ["rho (kg/m3)", "a_1_b", "x[0]", "8_10_", "", " ", "Δt\n"];
    let reader = round_trip(|writer| {
        for name in names {
            writer.put_array(name, &Placement::whole(), &[name.len() as u8])?;
        }
        let error = writer.put_value("a\0b", 1).unwrap_err();
        assert_snapshot!(error, @r#"variable "a\0b": a name has a zero byte at 1, which cannot be stored [VAR-10]"#);
        assert_eq!(writer.put_value("s", "a\0b").unwrap_err().kind(), ErrorKind::InvalidInput);
        Ok(())
    });
    assert_eq!(reader.variables().unwrap().len(), names.len());
    for name in names {
        assert_eq!(elements::<u8>(&reader, 0, name), [name.len() as u8]);
    }
}

#[test]
fn the_lowest_rank_gives_a_global_value_and_each_rank_a_local_one() {
    let memory = written(WriterOptions::new().ranks(3), |writer| {
        for rank in [2, 1] {
            writer.rank(rank)?.put_value("g", rank as i32)?;
            writer.rank(rank)?.put_local_value("l", 10 * rank as i32)?;
        }
        Ok(())
    });
    let reader = open(&memory);
    assert_eq!(variable(&reader, 0, "g").value(), Some(&Value::I32(1)));
    assert_eq!(elements::<i32>(&reader, 0, "g"), [1]);
    assert_eq!(elements::<i32>(&reader, 0, "l"), [0, 10, 20]);
}

#[test]
fn a_variable_cannot_change_its_type_or_kind() {
    let mut writer = scratch_writer();
    writer.put_value("t", 0i64).unwrap();
    writer.end_step().unwrap();
    assert_snapshot!(
        writer.put_value("t", 0.5).unwrap_err(),
        @r#"variable "t": it is a global value of i64, and cannot become a global value of f64 [VAR-15]"#
    );
    assert_eq!(
        writer.put_array("t", &Placement::whole(), &[1i64]).unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
}

#[test]
fn presence_bits_go_past_one_word() {
    let is_written = |number: u32, step| step == 0 || number.is_multiple_of(3);
    let reader = round_trip(|writer| {
        for step in 0..2 {
            for number in (0..200).filter(|&number| is_written(number, step)) {
                writer.put_value(&format!("v{number}"), number)?;
            }
            writer.end_step()?;
        }
        Ok(())
    });
    for number in 0..200 {
        let found = reader.step(1).unwrap().variable(&format!("v{number}")).ok();
        assert_eq!(
            found.and_then(|found| found.value()?.get::<u32>()),
            is_written(number, 1).then_some(number)
        );
    }
}

#[test]
fn only_a_value_that_fits_converts() {
    use ElementType::*;
    let converted = |value: Value, to| value.convert(to).ok().map(|found| found.to_string());
    assert_eq!(converted(255i32.into(), U8).unwrap(), "255");
    assert_eq!(converted(0.1f64.into(), F32).unwrap(), "0.1");
    assert_eq!(converted(f64::INFINITY.into(), F32).unwrap(), "inf");
    assert_eq!(converted(2u8.into(), C64).unwrap(), "(2.0, 0.0)");
    let misfits: [(Value, _); 9] = [
        (256i32.into(), U8),
        ((-1i8).into(), U64),
        (f64::NAN.into(), I32),
        (1e19.into(), I64),
        (1e300.into(), F32),
        (u64::MAX.into(), F64),
        (((1 << 24) + 1).into(), F32),
        (Complex::new(1.0, 1.0).into(), F64),
        ("1".into(), I32),
    ];
    for (value, to) in misfits {
        assert_eq!(converted(value, to), None);
    }
}

/// Step by step, ADIOS2 takes each rank's record to have every field that it once had.
#[test]
fn with_several_ranks_a_layout_never_loses_a_variable() {
    let memory = written(WriterOptions::new().ranks(2), |writer| {
        (0..100).try_for_each(|step| {
            writer.put_value(&format!("v{step}"), step)?;
            writer.end_step()
        })
    });
    let layouts = memory.files().remove(&bp5::FileName::Layouts).unwrap();
    assert_eq!(layouts.windows(7).filter(|&name| name == b"BPg_v0\0").count(), 100);
}
