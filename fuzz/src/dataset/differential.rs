//! The library against the plain reference, which reads only real files.

#[path = "../../../reference/bp5/tests/like_plain/agreement.rs"]
mod agreement;

use std::fs;

use super::{seeds, unpack};
use crate::Target;

/// Both give the same values, or both refuse.
pub const TARGET: Target = Target { name: "differential", run, seeds };

fn run(input: &[u8]) {
    let (mut choices, memory) = unpack(input);
    let folder = tempfile::tempdir().expect("a temporary folder");
    for (name, bytes) in memory.files() {
        fs::write(folder.path().join(name.to_string()), bytes).expect("room for the input");
    }
    agreement::assert_agreement(folder.path(), choices.arbitrary().unwrap_or_default());
}
