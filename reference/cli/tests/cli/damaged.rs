//! What each command says about a damaged dataset.

use std::fs;

use insta::assert_snapshot;

use crate::Desk;

#[test]
fn a_data_file_is_cut_short() {
    let desk = Desk::with_run(4);
    desk.change("run.bp/data.0", |data| data.truncate(40));
    assert_snapshot!(desk.transcript(&[
        "ls run.bp",
        "check run.bp",
        "check run.bp --json",
        "dump run.bp v",
        "dump run.bp v --step 1",
        "dump run.bp v --npy v.npy",
        "salvage run.bp saved.bp",
        "check saved.bp --data --strict",
        "diff run.bp saved.bp",
    ]));
    assert_eq!(fs::read_dir(&desk.0).unwrap().count(), 2, "a failed dump left a file");
}

#[test]
fn like_findings_are_folded_in_text_but_not_in_json() {
    let desk = Desk::with_run(1000);
    fs::remove_file(desk.path("run.bp/data.0")).unwrap();
    assert_snapshot!(desk.transcript(&["check run.bp", "ls run.bp", "salvage run.bp saved.bp"]));
    assert_eq!(desk.json("check run.bp --json")["findings"].as_array().unwrap().len(), 1000);
    assert!(!desk.path("saved.bp").exists());
}

#[test]
fn the_writer_was_killed() {
    let desk = Desk::with_run(2);
    desk.change("run.bp/md.idx", |index| index[39] = 1);
    assert_snapshot!(desk.transcript(&["ls run.bp", "check run.bp", "salvage run.bp saved.bp"]));
    assert_eq!(desk.run("check run.bp --strict").status, 1);
    assert_eq!(desk.run("check saved.bp --strict").status, 0);
}

#[test]
fn the_index_is_empty() {
    let desk = Desk::with_run(2);
    desk.change("run.bp/md.idx", Vec::clear);
    assert_snapshot!(desk.transcript(&[
        "ls run.bp",
        "check run.bp",
        "dump run.bp v",
        "salvage run.bp saved.bp"
    ]));
    assert_eq!(desk.json("ls run.bp --json")["damage"]["file"], "md.idx");
    let explained = desk.run("explain run.bp");
    assert!(explained.status == 1 && explained.stdout.contains("attribute record 0: last = 1"));
}

#[test]
fn an_index_record_is_corrupt() {
    let desk = Desk::with_run(4);
    desk.change("run.bp/md.idx", |index| index[64 + 2 * 41] = 0);
    assert_snapshot!(desk.transcript(&[
        "check run.bp",
        "salvage run.bp saved.bp",
        "dump saved.bp v"
    ]));
}

#[test]
fn two_programs_wrote_one_path() {
    let desk = Desk::new().golden("run.bp", "adios2-2.12.1/x86_64-linux/two-writers");
    assert_snapshot!(desk.transcript(&[
        "check run.bp",
        "dump run.bp v",
        "salvage run.bp saved.bp",
        "explain run.bp"
    ]));
}

#[test]
fn explain_goes_on_past_a_broken_layout() {
    let desk = Desk::with_run(1);
    desk.change("run.bp/mmd.0", |layouts| layouts[0] = 13);
    let explained = desk.run("explain run.bp");
    assert_eq!(explained.status, 1);
    let is_outline = |line: &&str| line.starts_with(['-', '=']) || line.contains("^^^");
    assert_snapshot!(explained.stdout.lines().filter(is_outline).collect::<Vec<_>>().join("\n"));
}
