//! Against the C++ API of ADIOS2 2.12.1 with MPI. `.ci/run cpp` installs it and runs these.
#![cfg(target_os = "linux")]

use std::env;
use std::process::Command;

use bp5_conformance::report::Verdict;

use crate::{Bench, scenario};

fn prefix() -> String {
    env::var("BP5_TEST_ADIOS2").expect("BP5_TEST_ADIOS2 names the prefix of ADIOS2")
}

fn own_build() -> String {
    format!("--adios2 {}", shlex::try_quote(&prefix()).unwrap())
}

#[test]
#[ignore = "needs ADIOS2"]
fn a_stock_build_is_green_on_real_ranks() {
    let groups = ["ranks", "joined", "puts", "gets", "spans", "handles", "golden/fortran"];
    let filters = groups.map(|group| format!("--filter {group}")).join(" ");
    let ran = Bench::new().run(&format!("{} {filters}", own_build()));
    ran.assert(0, "As expected");
    for (case, writer, reader) in [
        ("ranks/one-shared-file/type=f64", "adios2-local", "reference"),
        ("spans/across-ranks", "adios2-local", "reference"),
        ("ranks/several-readers", "reference", "adios2-local"),
    ] {
        assert_eq!(ran.cell(case, writer, reader).verdict, Verdict::Pass, "{case}");
    }
}

#[test]
#[ignore = "needs ADIOS2"]
fn without_a_compiler_the_c_api_serves_and_the_report_says_so() {
    let bench = Bench::new();
    let mut command = bench.command(&format!("{} --filter arrays/one-element", own_build()));
    let ran = bench.finish(command.env("CXX", "no-such-compiler"));
    ran.assert(0, "As expected: 4 passed");
    let report = bench.read("out/report.json");
    let remark = r#"2.12.1 (C API only: there is no C++ compiler \"no-such-compiler\")"#;
    assert!(report.contains(remark), "{report}");
}

#[test]
#[ignore = "needs ADIOS2"]
fn a_build_is_not_blamed_for_a_launcher_that_starts_nothing() {
    let bench = Bench::new();
    let mut command = bench.command(&format!("{} --filter joined/across-ranks", own_build()));
    bench.finish(command.env("MPIEXEC", "false")).assert(2, "MPI cannot start two ranks");
}

#[test]
#[ignore = "needs ADIOS2"]
fn a_build_for_which_the_adapter_does_not_compile_cannot_run() {
    let bench = Bench::new();
    let mut command = bench.command(&format!("{} --filter arrays/one-element", own_build()));
    bench.finish(command.env("CXX", "false")).assert(2, "the C++ adapter does not compile");
}

#[test]
#[ignore = "needs ADIOS2"]
fn a_program_shows_its_failure_when_built_as_its_heading_says() {
    let bench = Bench::new();
    let ran = bench.run(&format!("repro column-major/joined {}", own_build()));
    ran.assert(0, "// With ADIOS2 2.12.1 it ended with exit status: 1");
    let commands = ran.printed.lines().skip_while(|line| !line.contains("$A,")).skip(1).take(2);
    let script = commands.map(|line| &line[2..]).collect::<Vec<_>>().join(" &&");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).env("A", prefix()).current_dir(bench.path("out"));
    bench.finish(&mut shell).assert(1, "FAILED: the type and shape of");
}

#[test]
#[ignore = "needs ADIOS2"]
fn a_program_passes_where_adios2_is_right_whatever_its_names_hold() {
    let bench = Bench::new();
    let put = r#"{ name = '"; exit(3); /* \', shape = [4], tile = [2], mode = 'deferred' }"#;
    bench.write("odd.toml", scenario(&format!("[[run]]\nranks = 2\n[[run.step]]\nput = [{put}]")));
    let ran = bench.run(&format!("repro odd --scenario odd.toml {}", own_build()));
    ran.assert(1, "The C++ program of odd passes with this build.");
}
