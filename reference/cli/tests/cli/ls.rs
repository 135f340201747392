//! The options of `bp5 ls`, and what it makes of damage.

use std::fs;
use std::path::Path;

use bp5::{Operator, Placement};
use insta::assert_snapshot;
use serde_json::json;

use crate::Desk;

fn desk() -> Desk {
    Desk::new().written("run.bp", 2, |writer| {
        (0..3u64).try_for_each(|step| {
            for rank in 0..2 {
                let (start, mut each) = ([2 * rank], writer.rank(rank as usize)?);
                each.put_array("mesh/x", &Placement::global(&[4], &start), &[step, 9 + rank])?;
            }
            writer.put_array(
                "mesh/packed",
                &Placement::local().operator(Operator::Bzip2),
                &[0.5; 99],
            )?;
            writer.put_value("t", step)?;
            writer.put_attribute("mesh/version", step / 2)?;
            writer.put_attribute("title", "a run")?;
            writer.end_step()
        })
    })
}

#[test]
fn options() {
    assert_snapshot!(desk().transcript(&[
        "ls run.bp mesh/*",
        "ls run.bp t* ?esh/x --no-attributes",
        "ls run.bp --steps -1 --blocks --no-attributes",
        "ls run.bp *version title --attributes-by-step",
        "ls run.bp *version --steps 0-1",
        "ls run.bp nothing",
        "ls run.bp --steps 3",
    ]));
}

#[test]
fn options_in_json() {
    let listed = desk().json("ls run.bp mesh/x mesh/v* --json --blocks --attributes-by-step");
    let block = &listed["blocks"][5];
    let fields = ["step", "block", "start", "count", "min", "max"].map(|field| &block[field]);
    assert_eq!(json!(fields), json!([2, 1, [2], [2], 2, 10]));
    let by_step = &listed["attributes"][0]["by_step"];
    assert_eq!(json!([by_step[1]["step"], by_step[1]["value"], by_step[2]]), json!([2, 1, null]));
}

#[test]
fn a_lossy_variable_is_named_so() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../bp5/tests/data/operators");
    for (dataset, is_lossy) in [("zfp-2.12.bp", true), ("lossless-2.12.bp", false)] {
        let desk = Desk::new();
        fs::create_dir(desk.path("run.bp")).unwrap();
        for file in data.join(dataset).read_dir().unwrap().flatten() {
            fs::copy(file.path(), desk.path("run.bp").join(file.file_name())).unwrap();
        }
        assert_eq!(desk.run("ls run.bp").stdout.contains("zfp (lossy)"), is_lossy);
        let listed = desk.json("ls run.bp --json");
        let mut variables = listed["variables"].as_array().unwrap().iter();
        assert_eq!(variables.any(|variable| variable["lossy"] == true), is_lossy);
    }
}

#[test]
fn a_copy_without_its_data_files_is_listed() {
    let desk = desk();
    (0..2).for_each(|file| fs::remove_file(desk.path(&format!("run.bp/data.{file}"))).unwrap());
    assert_snapshot!(desk.transcript(&["ls run.bp --no-attributes"]));
    let packed = &desk.json("ls run.bp --json")["variables"][0];
    assert_eq!(json!([packed["damaged_steps"], packed["lossy"]]), json!([[[0, 2]], null]));
}

#[test]
fn a_variable_whose_entry_is_damaged_keeps_its_name() {
    let desk = Desk::with_run(2);
    let counts = [1u64; 3].map(u64::to_le_bytes);
    desk.change("run.bp/md.0", |bytes| {
        let entry = bytes.windows(24).rposition(|window| window == counts.as_flattened()).unwrap();
        bytes[entry] = 3;
    });
    let listed = desk.json("ls run.bp --json");
    assert_eq!(listed["unreadable"], json!([{ "name": "v", "steps": [[1, 1]] }]));
    assert_eq!(listed["variables"][0]["steps"], json!([[0, 0]]));
}
