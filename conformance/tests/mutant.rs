//! The only test that `cargo xtask mutants` runs: a suite that was built with no mutation judges
//! the plain reference of this build, as it would any other implementation.

use std::env;
use std::process::Command;

/// Most mutants fail in the first of these, and the rest then need not run.
const SHARDS: usize = 12;

#[test]
fn the_plain_reference_conforms() {
    let judge = env::var_os("BP5_JUDGE").expect("`cargo xtask mutants` names the judge");
    let adapter =
        shlex::try_join([env!("CARGO_BIN_EXE_bp5-conformance"), "adapter", "plain"]).unwrap();
    let passes = |arguments: &str| {
        let mut suite = Command::new(&judge);
        suite.args(["--adapter", &adapter, "--timeout", "4"]).args(arguments.split(' '));
        assert!(suite.status().unwrap().success());
    };
    for shard in 1..=SHARDS {
        passes(&format!("--impl reference --shard {shard}/{SHARDS}"));
    }
    // A layout has fields that only ADIOS2 reads.
    passes("--impl adios2-2.12 --filter values --filter arrays/one-block --filter attributes");
}
