//! Against real ADIOS2, which the suite installs with pip. Its wheels exist only for this platform.
//! `.ci/run adios2` runs these.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use bp5_conformance::report::Verdict;

use crate::Bench;

#[test]
#[ignore = "installs ADIOS2"]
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
#[ignore = "installs ADIOS2"]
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

#[test]
#[ignore = "installs ADIOS2"]
fn adios2_writes_for_an_adapter_without_failing_its_run() {
    let bench = Bench::new();
    // With an empty list, the attribute that ADIOS2 drops is news.
    bench.write("known/adios2-2.12.toml", "version = 1");
    let filters = "--filter arrays/one-element --filter attributes/after-the-last-step";
    let ran = bench.run(&format!("{} {filters} --known-failures known", bench.adapter("none")));
    ran.assert(0, "As expected");
    assert_eq!(ran.cell("arrays/one-element", "adios2-2.12", "faulty").verdict, Verdict::Pass);
    let dropped = ran.cell("attributes/after-the-last-step", "adios2-2.12", "faulty");
    assert_eq!(dropped.verdict, Verdict::NotRun);
    assert!(ran.results.iter().all(|result| result.reader != "adios2-2.12"));

    let ran = bench.run(&format!("{} --scenario cases", bench.adapter("flipped-value")));
    assert!(ran.cell("cases/victim", "adios2-2.12", "faulty").fails_the_run());
}
