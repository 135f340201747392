//! Valid scenarios drawn from bytes. One generator serves `--random`, proptest and the fuzzer.

mod reads;
mod runs;
mod shrink;

use std::collections::BTreeSet;

use arbitrary::{Arbitrary, Unstructured};

pub use shrink::shrink;

use crate::scenario::Scenario;

/// Enough bytes for the largest scenario. With fewer, the rest of it is as plain as can be.
pub const ENOUGH_BYTES: usize = 1024;

macro_rules! hazards {
    ($($(#[$doc:meta])* $name:ident $cases:tt)*) => {
        /// Valid use that some implementation gets wrong, or that not all can express.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Hazard {
            $($(#[$doc])* $name,)*
        }

        impl Hazard {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The written cases that show it. A run leaves it out if one of them is a known
            /// failure. With no cases, it is drawn only for the reference alone.
            pub fn cases(self) -> &'static [&'static str] {
                match self { $(Self::$name => &$cases,)* }
            }
        }
    };
}

hazards! {
    /// Cells that no block covers, or that several do.
    GapsAndOverlaps []
    /// Strides, operators and the like, which would leave most pairs with nothing to run.
    RareFeatures []
    OddNames ["names/parentheses"]
    SinglePrecisionComplex ["arrays/one-block/type=c64"]
    EmptyBlockStatistics ["statistics/empty-block/type=f64"]
    NanStatistics ["statistics/nan/type=f64/put-memory=host", "statistics/infinities"]
    WholeOfChangingShape ["selections/no-box-after-growth"]
    ComplexAttributes ["attributes/single/type=c128"]
    LocalStrings ["values/local/type=string"]
    LocalValuesOverRankCounts ["append/local-values-changing-ranks"]
    MoreDataFiles ["append/more-data-files"]
    RankThatPauses ["ranks/value-moves-to-another-rank", "append/array-moves-to-another-rank"]
    JoinedOverSteps ["joined/changing-length", "joined/then-an-empty-step"]
    JoinedColumnMajor ["column-major/joined"]
    BlockOverSteps ["selections/global-block-over-steps", "local/block-over-steps"]
    GhostCellsAroundBlock ["buffers/read-box-in-block-with-ghost-cells"]
    GhostCellsInOneDimension ["buffers/read-ghost-cells-1d"]
    GhostCellsColumnMajor ["column-major/write-ghost-cells", "column-major/read-ghost-cells"]
    StatisticsOverRankCounts ["append/statistics-then-fewer-ranks"]
    MixedStatistics ["append/statistics-switched-off", "append/statistics-switched-on"]
    Flattening ["flatten/step-by-step"]
}

pub type Hazards = BTreeSet<Hazard>;

/// The source of every choice. Once its bytes run out it takes the first option each time.
struct Choices<'a, 'b> {
    bytes: &'a mut Unstructured<'b>,
    hazards: &'a Hazards,
}

impl Choices<'_, '_> {
    /// From zero to `most`, which is below 256.
    fn up_to(&mut self, most: usize) -> usize {
        self.bytes.int_in_range(0..=most as u8).unwrap_or(0).into()
    }

    fn between(&mut self, least: u64, most: u64) -> u64 {
        least + self.up_to((most - least) as usize) as u64
    }

    fn one_in(&mut self, chances: usize) -> bool {
        self.up_to(chances - 1) == chances - 1
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.up_to(options.len() - 1)].clone()
    }

    fn may(&self, hazard: Hazard) -> bool {
        self.hazards.contains(&hazard)
    }
}

/// The scenario that these bytes stand for.
pub fn scenario(bytes: &mut Unstructured, hazards: &Hazards) -> Scenario {
    let mut choose = Choices { bytes, hazards };
    let mut scenario = Scenario {
        about: "A generated scenario: data comes back as written.".into(),
        rules: vec!["VAR-3".into()],
        runs: runs::draw(&mut choose),
        ..Scenario::default()
    };
    scenario.reads = reads::draw(&mut choose, &scenario);
    scenario
}

/// Scenario number `number` of a seed, the same on every host.
pub fn seeded(seed: u64, number: u64, hazards: &Hazards) -> Scenario {
    let mut random = fastrand::Rng::with_seed(fastrand::Rng::with_seed(seed).u64(..) ^ number);
    let bytes: Vec<_> = (0..ENOUGH_BYTES).map(|_| random.u8(..)).collect();
    scenario(&mut Unstructured::new(&bytes), hazards)
}

impl Arbitrary<'_> for Scenario {
    fn arbitrary(bytes: &mut Unstructured) -> arbitrary::Result<Self> {
        Ok(scenario(bytes, &Hazard::ALL.iter().copied().collect()))
    }
}
