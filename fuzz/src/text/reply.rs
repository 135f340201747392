//! An adapter's reply. The parts say which reply of which case it stands in for, and what it is.

use std::sync::LazyLock;

use bp5_conformance::in_process::judge_edited_replies;
use bp5_conformance::plan::Plan;
use bp5_conformance::scenario::cases_of;

use crate::Target;
use crate::input::{join, parts};

/// The judge gives a verdict on any line, and passes the true one.
pub const TARGET: Target = Target { name: "reply", run, seeds };

/// Small cases which between them ask for every kind of reply.
static PLANS: LazyLock<Vec<Plan>> = LazyLock::new(|| {
    let texts: [&[u8]; _] = [
        include_bytes!("../../../conformance/scenarios/attributes/modified.toml"),
        include_bytes!("../../../conformance/scenarios/live/follows-each-step.toml"),
        include_bytes!("../../../conformance/scenarios/local/blocks.toml"),
        include_bytes!("../../../conformance/scenarios/statistics/nan.toml"),
        include_bytes!("../../../conformance/scenarios/values/local.toml"),
    ];
    texts.map(|text| cases_of("case", text).unwrap()[0].plan().unwrap()).into()
});

fn run(input: &[u8]) {
    let [&[case, position], line] = parts(input) else { return };
    let Some(plan) = PLANS.get(usize::from(case)) else { return };
    let (mut positions, mut is_true) = (0.., true);
    let outcome = judge_edited_replies(plan, |own| {
        if positions.next() != Some(usize::from(position)) {
            return own;
        }
        is_true = own == line;
        line.to_vec()
    });
    if let Err(failure) = outcome.expect("the reference can do the case") {
        let text = failure.to_string();
        assert!(!is_true, "the true reply fails: {text}");
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (case, plan) in (0..).zip(&*PLANS) {
        let mut positions = 0..u8::MAX;
        judge_edited_replies(plan, |own| {
            seeds.extend(positions.next().map(|position| join([&[case, position][..], &own])));
            own
        });
    }
    seeds
}
