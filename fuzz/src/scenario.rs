//! A valid scenario of the conformance suite. The input makes each of its generator's choices.

use arbitrary::{Arbitrary, Unstructured};
use bp5::FileName;
use bp5_conformance::generate::ENOUGH_BYTES;
use bp5_conformance::in_process;
use bp5_conformance::scenario::Scenario;

use crate::Target;
use crate::sample::Sample;

/// What the reference writes and reads back is what the model says.
pub const TARGET: Target = Target { name: "scenario", run, seeds: || Sample::cut(seeds) };

fn run(input: &[u8]) {
    let scenario = Scenario::arbitrary(&mut Unstructured::new(input)).expect("any bytes will do");
    if let Err(difference) = in_process::check(&scenario) {
        panic!("{difference}\n\n{}", scenario.to_toml().unwrap_or_default());
    }
}

/// No dataset can be turned back into choices, so a sample only seeds some noise.
fn seeds(sample: &Sample) -> Vec<Vec<u8>> {
    let mut noise = fastrand::Rng::with_seed(sample.file(FileName::Metadata).len() as u64);
    vec![(0..ENOUGH_BYTES).map(|_| noise.u8(..)).collect()]
}
