//! `repair` and `salvage` on what real writers and real accidents leave.

use std::fs;
use std::path::Path;

use insta::assert_snapshot;

use crate::Desk;

fn fixture(name: &str) -> Desk {
    let (desk, folder) = (Desk::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data"));
    fs::create_dir(desk.path("run.bp")).unwrap();
    for file in fs::read_dir(folder.join(name)).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), desk.path("run.bp").join(file.file_name())).unwrap();
    }
    desk
}

#[test]
fn a_kill_between_the_metadata_and_the_index_is_repaired_and_undone() {
    let desk = Desk::with_run(4);
    desk.change("run.bp/md.idx", |index| {
        index.truncate(index.len() - 41);
        index[39] = 1;
    });
    assert_snapshot!(desk.transcript(&[
        "check run.bp",
        "repair run.bp --dry-run",
        "repair run.bp",
        "check run.bp --strict",
        "repair run.bp",
        "repair run.bp --undo",
        "repair run.bp --undo",
    ]));
}

#[test]
fn lost_layouts_are_asked_for() {
    let desk = Desk::with_run(2);
    desk.run("salvage run.bp sibling.bp --steps 0");
    fs::remove_file(desk.path("run.bp/mmd.0")).unwrap();
    assert_snapshot!(desk.transcript(&[
        "repair run.bp",
        "check sibling.bp run.bp",
        "repair run.bp --layouts-from sibling.bp",
        "dump run.bp v",
    ]));
}

#[test]
fn oddities_of_adios2_are_no_damage() {
    let commands = ["check run.bp --data", "salvage run.bp saved.bp", "diff run.bp saved.bp"];
    let names = ["block-past-the-shape.bp", "unset-statistics.bp", "retyped-attribute.bp"];
    let overhang = fixture(names[0]).transcript(&["dump run.bp p --step 0"]);
    assert_snapshot!(overhang + &names.map(|name| fixture(name).transcript(&commands)).concat());
}

#[test]
fn the_bp4_engine_is_named_as_the_cause() {
    let names = ["bp4-appended-to-bp5.bp", "bp4-with-leftover-mmd.bp"];
    let commands = ["check run.bp", "salvage run.bp saved.bp"];
    assert_snapshot!(names.map(|name| fixture(name).transcript(&commands)).concat());
}

#[test]
fn zeros_without_statistics_are_not_vouched_for() {
    let desk = Desk::new().golden("run.bp", "openpmd-api-0.17.1/x86_64-linux/group-based");
    desk.change("run.bp/data.0", |data| data.fill(0));
    assert_snapshot!(desk.transcript(&["check run.bp --data"]));
}

#[test]
fn a_mesh_that_only_a_lost_step_had_is_named_or_kept_in_part() {
    let desk = Desk::new().golden("run.bp", "dolfinx-0.11/x86_64-linux/vtx");
    desk.change("run.bp/data.0", |data| data[..512].fill(0x55));
    assert_snapshot!(desk.transcript(&[
        "salvage run.bp saved.bp --dry-run",
        "salvage run.bp saved.bp --partial",
        "check saved.bp --data --strict",
    ]));
}
