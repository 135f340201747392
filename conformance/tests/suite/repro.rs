//! Printing a case as a C++ program. `cpp.rs` compiles and runs some.

use crate::Bench;

#[test]
fn a_program_makes_the_calls_of_its_case_and_checks_the_answers() {
    let bench = Bench::new();
    let ran = bench.run("repro buffers/read-ghost-cells-1d");
    ran.assert(0, "int main()");
    assert_eq!(bench.read("out/repro.cpp"), ran.printed);
    insta::assert_snapshot!(ran.printed);
}

#[test]
fn a_dataset_that_no_program_writes_is_saved_beside_it() {
    for case in ["golden/fortran", "accidents/index-cut"] {
        let bench = Bench::new();
        bench.run(&format!("repro {case}")).assert(0, "It reads repro.bp");
        assert!(bench.path("out/repro.bp/md.idx").exists(), "{case}");
    }
}

#[test]
fn an_earlier_program_is_not_overwritten() {
    let bench = Bench::new();
    bench.write("out/repro.cpp", "edited");
    bench.run("repro arrays/one-element").assert(2, "repro.cpp exists already");
    assert_eq!(bench.read("out/repro.cpp"), "edited");
}

#[test]
fn what_cannot_be_shown_is_refused_with_the_reason() {
    let bench = Bench::new();
    bench.run("repro arrays/none").assert(2, "there is no case \"arrays/none\"");
    bench.run("repro buffers/write-strided").assert(2, "strides");
    bench.run("repro arrays/one-element --impl reference").assert(2, "no build of ADIOS2");
}
