//! `bp5 diff`

use bp5::ndarray::{Array2, s};
use bp5::{Attribute, Operator, Placement, Writer};
use insta::assert_snapshot;

use crate::{BIG_ENDIAN, Desk, RARE_TYPES};

/// Writes `grid` as blocks of at most so many rows and columns.
fn put_in_blocks(writer: &mut Writer, grid: &Array2<f64>, size: (usize, usize)) -> bp5::Result<()> {
    let (rows, columns) = grid.dim();
    for row in (0..rows).step_by(size.0) {
        for column in (0..columns).step_by(size.1) {
            let block =
                grid.slice(s![row..rows.min(row + size.0), column..columns.min(column + size.1)]);
            let (shape, start) = ([rows as u64, columns as u64], [row as u64, column as u64]);
            writer.put_array("grid", &Placement::global(&shape, &start), &block)?;
        }
    }
    Ok(())
}

#[test]
fn how_things_are_stored_does_not_matter() {
    let mut grid = Array2::from_shape_fn((7, 9), |(i, j)| (10 * i + j) as f64);
    grid[(3, 3)] = f64::NAN;
    let desk = Desk::new()
        .golden("s390x.bp", BIG_ENDIAN)
        .golden("mingw.bp", "adios2-2.12.1/x86_64-mingw/ten-steps")
        .golden("rare.bp", RARE_TYPES)
        .written("a.bp", 1, |writer| {
            put_in_blocks(writer, &grid, (2, 9))?;
            writer.put_array("row", &Placement::whole().operator(Operator::Bzip2), &[1, 2, 0, 0])
        })
        .written("b.bp", 3, |writer| {
            // Later blocks hide this one, and the other has NaN of another sign.
            writer.put_array("grid", &Placement::whole(), &Array2::from_elem((7, 9), -1.0))?;
            put_in_blocks(writer, &grid.mapv(|x| if x.is_nan() { -x } else { x }), (3, 4))?;
            writer.rank(2)?.put_array("row", &Placement::global(&[4], &[0]), &[1, 2])
        });
    for pair in ["a.bp b.bp", "b.bp a.bp", "s390x.bp mingw.bp", "rare.bp rare.bp"] {
        assert_eq!(
            desk.transcript(&[&format!("diff {pair}")]),
            format!("$ bp5 diff {pair}\n[0]\n\n")
        );
    }
}

#[test]
fn each_kind_of_difference() {
    let write = |is_b: bool| {
        move |writer: &mut Writer| {
            let (b, whole) = (u8::from(is_b), Placement::whole());
            let mut grid = Array2::zeros((4, 4));
            (grid[(3, 0)], grid[(1, 3)]) = (f64::from(b) * 2.0, f64::from(b));
            put_in_blocks(writer, &grid, (4, 2))?;
            writer.put_array("grown", &whole, &vec![1u8; 2 + usize::from(b)])?;
            writer.put_array("big", &whole, &[u64::MAX - u64::from(b)])?;
            writer.put_array("nan", &whole, &[if is_b { f32::NAN } else { 1.0 }])?;
            writer.put_array("kind", &if is_b { Placement::local() } else { whole }, &[1])?;
            writer.put_value("type", if is_b { bp5::Value::F32(1.0) } else { 1.0.into() })?;
            writer.put_value(if is_b { "new" } else { "old" }, 1)?;
            writer.rank(1)?.put_local_value("who", if is_b { "you" } else { "me" })?;
            writer.put_array("later block", &Placement::local(), &[1, 2])?;
            writer.rank(1)?.put_array(
                "later block",
                &Placement::local(),
                &[3, 4 + i32::from(b)],
            )?;
            (0..=b).try_for_each(|_| writer.put_array("blocks", &Placement::local(), &[1]))?;
            writer.put_attribute("one", if is_b { Attribute::from(&[1][..]) } else { 1.into() })?;
            writer.put_attribute("ids", &[1, 2, 3 + b][..])?;
            writer.put_attribute("changed", 0)?;
            for step in 0..6 + b {
                writer.put_value("drift", step * b)?;
                if step == 2 && is_b {
                    writer.put_attribute("changed", 1)?;
                }
                writer.end_step()?;
            }
            Ok(())
        }
    };
    let desk = Desk::new().written("a.bp", 2, write(false)).written("b.bp", 2, write(true));
    assert_snapshot!(desk.transcript(&["diff a.bp b.bp"]));
}

#[test]
fn tolerances() {
    let put = |values: [f64; 2]| {
        move |writer: &mut Writer| writer.put_array("v", &Placement::whole(), &values)
    };
    let desk = Desk::new()
        .written("a.bp", 1, put([100.0, 0.0]))
        .written("b.bp", 1, put([101.0, 0.25]))
        .written("c.bp", 1, put([f64::INFINITY, 0.0]));
    for (arguments, status) in [
        ("b.bp --atol 1", 0),
        ("b.bp --atol 0.9", 1),
        ("b.bp --rtol 0.01", 1),
        ("b.bp --rtol 0.01 --atol 0.25", 0),
        ("c.bp --rtol 10 --atol inf", 1),
        ("b.bp --atol NaN", 2),
    ] {
        assert_eq!(desk.run(&format!("diff a.bp {arguments}")).status, status, "{arguments}");
    }
}

#[test]
fn long_doubles_of_two_platforms_need_their_formats() {
    let desk = Desk::new()
        .golden("s390x.bp", "adios2-2.10.2/s390x-linux/long-double")
        .golden("arm.bp", "adios2-2.10.2/aarch64-linux/long-double")
        .golden("mingw.bp", "adios2-2.12.1/x86_64-mingw/long-double");
    assert_snapshot!(desk.transcript(&[
        "diff s390x.bp arm.bp",
        "diff s390x.bp mingw.bp",
        "diff s390x.bp mingw.bp --long-double binary128,x87",
    ]));
}

#[test]
fn a_struct_differs_by_its_fields_and_not_by_its_padding() {
    let desk = Desk::new().golden("a.bp", RARE_TYPES).golden("b.bp", RARE_TYPES);
    let field =
        |data: &[u8]| data.windows(8).position(|bytes| bytes == 5f64.to_le_bytes()).unwrap();
    desk.change("b.bp/data.0", |data| {
        let padding = field(data) - 1;
        data[padding] ^= 0xff;
    });
    assert_eq!(desk.run("diff a.bp b.bp").status, 0);
    desk.change("b.bp/data.0", |data| {
        let sign = field(data) + 7;
        data[sign] ^= 0x80;
    });
    assert_snapshot!(desk.transcript(&["diff a.bp b.bp"]));
}

#[test]
fn only_what_was_written_of_a_huge_shape_is_visited() {
    let scatter = |blocks: u64| {
        move |writer: &mut Writer| {
            (0..blocks).try_for_each(|block| {
                let start = [block << 40, (block * 7919 % 1000) << 30];
                writer.put_array(
                    "v",
                    &Placement::global(&[1 << 60, 1 << 60], &start),
                    &Array2::from_elem((1, 2), 1u8),
                )
            })
        }
    };
    let desk = Desk::new().written("a.bp", 1, scatter(300)).written("b.bp", 1, scatter(299));
    assert_snapshot!(desk.transcript(&["diff a.bp b.bp"]));
}

#[test]
fn names_can_be_ignored_or_chosen() {
    let run = |number: i32| {
        move |writer: &mut bp5::Writer| {
            writer.put_attribute("/date", number)?;
            writer.put_value("/timers/total", number)?;
            writer.put_value("/E/x", 1.5)
        }
    };
    let desk = Desk::new().written("a.bp", 1, run(1)).written("b.bp", 1, run(2));
    for (options, status, lines) in [
        ("--ignore /date", 1, 1),
        ("--ignore /date --ignore /tim*", 0, 0),
        ("--only /E/? --only /date", 1, 1),
        ("--only /* --ignore *t*", 0, 0),
        ("--only /B/*", 2, 0),
    ] {
        let outcome = desk.run(&format!("diff a.bp b.bp {options}"));
        assert_eq!((outcome.status, outcome.stdout.lines().count()), (status, lines), "{options}");
    }
}
