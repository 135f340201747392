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
    for shard in 1..=SHARDS {
        let mut suite = Command::new(&judge);
        suite.args(["--impl", "reference", "--adapter", &adapter, "--timeout", "4"]);
        let status = suite.args(["--shard", &format!("{shard}/{SHARDS}")]).status().unwrap();
        assert!(status.success());
    }
}
