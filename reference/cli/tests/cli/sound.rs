//! `ls`, `check` and `explain` on datasets with nothing wrong, and on what is no dataset.

use std::fs;

use bp5::{Attribute, Complex, Placement};
use insta::assert_snapshot;
use serde_json::json;

use crate::{BIG_ENDIAN, Desk, RARE_TYPES, THREE_RANKS};

#[test]
fn listings() {
    let desk = Desk::new()
        .golden("ranks.bp", THREE_RANKS)
        .golden("rare.bp", RARE_TYPES)
        .golden("s390x.bp", BIG_ENDIAN);
    assert_snapshot!(desk.transcript(&["ls ranks.bp", "ls rare.bp/", "ls s390x.bp/md.idx"]));
}

#[test]
fn every_command_on_a_small_run() {
    assert_snapshot!(Desk::with_run(2).transcript(&[
        "ls run.bp --json",
        "check run.bp",
        "check run.bp --data --strict --json",
        "explain run.bp --step 1",
        "salvage run.bp copy.bp",
        "diff run.bp copy.bp",
    ]));
}

#[test]
fn a_flattened_dataset_is_listed_as_one_step() {
    let desk = Desk::with_run(3);
    desk.change("run.bp/md.idx", |index| index[41] = 1);
    let listing = desk.json("ls run.bp --json");
    assert_eq!(
        (&listing["steps"], &listing["variables"][0]["most_blocks"]),
        (&json!(1), &json!(3))
    );
}

#[test]
fn json_keeps_what_a_double_cannot_hold() {
    let desk = Desk::new().written("a.bp", 1, |writer| {
        writer.put_attribute("floats", &[f64::NAN, f64::NEG_INFINITY, 0.1][..])?;
        writer.put_attribute("signed", &[i64::MIN, (1 << 53) - 1, (1 << 53) + 1][..])?;
        writer.put_attribute("z", Complex::new(1.5f32, f32::INFINITY))?;
        writer.put_array("v", &Placement::whole(), &[7, u64::MAX])
    });
    let listing = desk.json("ls a.bp --json");
    let value = |number: usize| &listing["attributes"][number]["value"];
    assert_eq!(value(0), &json!(["NaN", "-inf", 0.1]));
    assert_eq!(value(1), &json!(["-9223372036854775808", 9007199254740991u64, "9007199254740993"]));
    assert_eq!(value(2), &json!([1.5, "inf"]));
    let variable = &listing["variables"][0];
    assert_eq!((&variable["min"], &variable["max"]), (&json!(7), &json!("18446744073709551615")));
}

#[test]
fn names_never_reach_the_terminal_as_control_codes() {
    const NAME: &str = "é\u{1b}[2J\u{9b}\u{7f}\u{202e}\u{2066}\r\n!";
    let desk = Desk::new().written("b.bp", 1, |_| Ok(())).written("a.bp", 1, |writer| {
        writer.put_array(NAME, &Placement::whole(), &[1u8])?;
        writer.put_value("text", NAME)?;
        writer.put_attribute(NAME, Attribute::from(NAME))
    });
    assert_eq!(desk.json("ls a.bp --json")["variables"][1]["name"], NAME);
    let mut all = desk.transcript(&[
        "ls a.bp",
        "ls a.bp --json",
        "explain a.bp",
        "dump a.bp text",
        "diff a.bp b.bp",
    ]);
    desk.change("a.bp/data.0", Vec::clear);
    all += &desk.transcript(&["check a.bp", "check a.bp --json", "salvage a.bp c.bp"]);
    assert!(all.chars().all(|c| matches!(c, ' '..='~' | '\n' | 'é')), "{all:?}");
    assert!(!all.contains("\n!\"") && all.contains(r"é\u{1b}[2J\u{9b}\u{7f}\u{202e}\u{2066}\r\n!"));
}

#[test]
fn what_is_no_dataset() {
    let desk = Desk::with_run(1);
    fs::create_dir(desk.path("empty.bp")).unwrap();
    fs::write(desk.path("run.h5"), b"\x89HDF\r\n\x1a\n").unwrap();
    assert_snapshot!(desk.transcript(&[
        "ls empty.bp",
        "check run.h5 --json",
        "explain absent.bp",
        "dump run.h5 v",
        "diff run.bp empty.bp",
        "salvage run.h5 copy.bp",
        "salvage run.bp empty.bp",
        "ls",
    ]));
    assert!(!desk.path("copy.bp").exists());
}
