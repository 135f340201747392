//! Why a pair is not judged on a case.

use super::Failure;
use crate::plan::{Plan, Writing};
use crate::protocol::{Feature, Features, Greeting};
use crate::report::{CaseResult, Verdict};

/// `unsupported` or `not-run`, and why.
#[derive(Clone, Debug)]
pub(crate) struct Skip {
    pub verdict: Verdict,
    pub why: String,
}

impl Skip {
    /// Why the implementation of this name cannot carry out a run. One that is absent has no greeting.
    pub fn of_writer(name: &str, greeting: Option<&Greeting>, writing: &Writing) -> Option<Self> {
        let Some(greeting) = greeting else { return Some(Self::absent(name)) };
        let Some(writer) = &greeting.writer else {
            return Some(Self::unsupported(format!("{name} does not write")));
        };
        let ranks = writing.open.ranks;
        Self::lacking(name, "writer", &writing.needs, &writer.features).or_else(|| {
            (ranks > writer.max_ranks)
                .then(|| Self::unsupported(format!("{name} cannot write with {ranks} ranks")))
        })
    }

    /// Why it cannot read a case.
    pub fn of_reader(name: &str, greeting: Option<&Greeting>, plan: &Plan) -> Option<Self> {
        let Some(greeting) = greeting else { return Some(Self::absent(name)) };
        let Some(reader) = &greeting.reader else {
            return Some(Self::unsupported(format!("{name} does not read")));
        };
        let mut skips = (plan.readings.iter())
            .map(|reading| Self::lacking(name, "reader", &reading.needs, &reader.features));
        if plan.any_reading_suffices {
            return skips.collect::<Option<Vec<_>>>()?.into_iter().next();
        }
        skips.find_map(|skip| skip)
    }

    /// A writer that is there only to supply datasets has supplied one that proves nothing.
    pub fn of_bad_supply(name: &str, failure: &Failure) -> Self {
        Self::not_run(format!("{name} supplied no dataset to judge a reader by: {failure}"))
    }

    /// Fills in a result.
    pub fn record(&self, result: CaseResult) -> CaseResult {
        CaseResult { verdict: self.verdict, message: Some(self.why.clone()), ..result }
    }

    fn lacking(name: &str, role: &str, needs: &Features, has: &Features) -> Option<Self> {
        let missing: Vec<_> = needs.difference(has).collect();
        if missing.contains(&&Feature::Cuda) {
            return Some(Self::not_run(format!("{name} has no CUDA device")));
        }
        let names: Vec<_> = missing.iter().map(ToString::to_string).collect();
        let why = format!("as a {role}, {name} lacks {}", names.join(", "));
        (!missing.is_empty()).then(|| Self::unsupported(why))
    }

    fn absent(name: &str) -> Self {
        Self::not_run(format!("{name} could not be started"))
    }

    fn unsupported(why: String) -> Self {
        Self { verdict: Verdict::Unsupported, why }
    }

    fn not_run(why: String) -> Self {
        Self { verdict: Verdict::NotRun, why }
    }
}
