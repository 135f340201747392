//! Valid scenarios drawn from bytes. One generator serves `--random`, proptest and the fuzzer.
//!
//! The first bytes choose which traits a scenario may have, and it has no others. Leaving most
//! out lets the rest meet often, which finds more faults than mixing everything does (Groce and
//! others, "Swarm Testing", 2012). Each scenario reads all that it writes, in each access that is
//! not known to fail on it.

mod puts;
mod reads;
mod runs;
mod shrink;
mod survey;
mod traits;

use arbitrary::{Arbitrary, Unstructured};

pub use shrink::shrink;
pub use survey::traits_of;
pub use traits::{Trait, Traits};

use crate::protocol::{Feature, Features, ReaderCapabilities, WriterCapabilities};
use crate::scenario::Scenario;

/// Enough bytes for the largest scenario. With fewer, the rest of it is as plain as can be.
pub const ENOUGH_BYTES: usize = 1024;
/// A scenario can come by a trait that it was not given, and is then drawn again.
const MOST_DRAWS: usize = 100;

/// What scenarios may be drawn from.
#[derive(Clone, Debug)]
pub struct Scope {
    pub traits: Traits,
    pub most_ranks: usize,
    /// No scenario has all the traits of one of these.
    pub avoided: Vec<Traits>,
}

impl Scope {
    /// All that one writer and one reader can do together.
    pub fn of(writer: &WriterCapabilities, reader: &ReaderCapabilities) -> Self {
        let has =
            |features: &Features, needs: &[_]| needs.iter().all(|need| features.contains(need));
        let is_possible = |one: &Trait| {
            let [to_write, to_read] = one.needs();
            has(&writer.features, to_write) && has(&reader.features, to_read)
        };
        Self {
            traits: Trait::ALL.iter().copied().filter(is_possible).collect(),
            most_ranks: writer.max_ranks,
            avoided: Vec::new(),
        }
    }
}

impl Default for Scope {
    /// Everything but the settings that only ADIOS2's engine has.
    fn default() -> Self {
        let settings = [Feature::Parameters, Feature::Transports, Feature::ReaderParameters];
        let is_common =
            |one: &Trait| !one.needs().into_iter().flatten().any(|need| settings.contains(need));
        Self {
            traits: Trait::ALL.iter().copied().filter(is_common).collect(),
            most_ranks: usize::MAX,
            avoided: Vec::new(),
        }
    }
}

/// The source of every choice. Once its bytes run out it takes the first option each time.
struct Choices<'a, 'b> {
    bytes: &'a mut Unstructured<'b>,
    /// Those that this scenario may have.
    traits: Traits,
}

impl Choices<'_, '_> {
    fn between(&mut self, least: u64, most: u64) -> u64 {
        self.bytes.int_in_range(least..=most).unwrap_or(least)
    }

    fn up_to(&mut self, most: usize) -> usize {
        self.between(0, most as u64) as usize
    }

    fn one_in(&mut self, chances: usize) -> bool {
        self.up_to(chances - 1) == chances - 1
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.up_to(options.len() - 1)].clone()
    }

    fn may(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    /// Whether to use a trait here, which is one time in `chances` if the scenario may have it.
    fn uses(&mut self, wanted: Trait, chances: usize) -> bool {
        self.may(wanted) && self.one_in(chances)
    }

    /// Takes about half of the scope's traits, and then one from each set that must be avoided.
    fn pick_traits(&mut self, scope: &Scope) {
        let bits: [u8; Trait::ALL.len().div_ceil(8)] = self.bytes.arbitrary().unwrap_or_default();
        let is_taken = |&one: &Trait| {
            bits[one as usize / 8] >> (one as usize % 8) & 1 == 1 || Trait::ACCESSES.contains(&one)
        };
        self.traits = scope.traits.iter().copied().filter(is_taken).collect();
        for trigger in scope.avoided.iter().filter(|trigger| !trigger.is_empty()) {
            if trigger.is_subset(&self.traits) {
                let spared = self.pick(&Vec::from_iter(trigger));
                self.traits.remove(spared);
            }
        }
    }
}

/// The scenario that these bytes stand for.
pub fn scenario(bytes: &mut Unstructured, scope: &Scope) -> Scenario {
    let mut choose = Choices { bytes, traits: Traits::new() };
    choose.pick_traits(scope);
    let mut scenario = Scenario {
        about: "A generated scenario: data comes back as written.".into(),
        rules: vec!["VAR-3".into()],
        runs: runs::draw(&mut choose, scope.most_ranks),
        ..Scenario::default()
    };
    scenario.reads = reads::draw(&mut choose, &scenario);
    scenario
}

/// Scenario number `number` of a seed, the same on every host. If the scope avoids all that it
/// has, there is none.
pub fn seeded(seed: u64, number: u64, scope: &Scope) -> Option<Scenario> {
    let mut random = fastrand::Rng::with_seed(fastrand::Rng::with_seed(seed).u64(..) ^ number);
    let draw = |_| {
        let bytes: Vec<_> = (0..ENOUGH_BYTES).map(|_| random.u8(..)).collect();
        scenario(&mut Unstructured::new(&bytes), scope)
    };
    (0..MOST_DRAWS).map(draw).find(|scenario| avoids(scenario, &scope.avoided))
}

/// Whether a scenario lacks some trait of each trigger.
pub fn avoids(scenario: &Scenario, triggers: &[Traits]) -> bool {
    let traits = traits_of(scenario).unwrap_or_default();
    !triggers.iter().any(|trigger| trigger.is_subset(&traits))
}

impl Arbitrary<'_> for Scenario {
    fn arbitrary(bytes: &mut Unstructured) -> arbitrary::Result<Self> {
        Ok(scenario(bytes, &Scope::default()))
    }
}
