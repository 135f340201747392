//! Against real ADIOS2, which the suite installs. Its wheels exist only for this platform.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use crate::Bench;

#[test]
fn two_writers_bring_back_the_message_of_the_windows_failure() {
    let ran = Bench::new().run("--impl adios2-2.12 --filter accidents/two-writers");
    ran.assert(
        0,
        "Record 2 (id = 115) has invalid length 40. We parsed 265864 bytes for this record",
    );
    let ours =
        ran.cell("accidents/two-writers", "reference", "reference").message.as_ref().unwrap();
    assert!(ours.contains("md.idx at byte 187") && ours.contains("second writer"), "{ours}");
}

#[test]
fn generated_scenarios_go_both_ways() {
    let ran = Bench::new().run("--impl adios2-2.12 --random 30 --seed 1");
    ran.assert(0, "30 generated");
    for pair in [["reference", "adios2-2.12"], ["adios2-2.12", "reference"]] {
        let passed = ran
            .results
            .iter()
            .filter(|cell| [&cell.writer, &cell.reader] == pair && cell.verdict.name() == "pass");
        assert!(passed.count() >= 10, "{pair:?}");
    }
}
