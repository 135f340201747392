//! Valid scenarios drawn from bytes. One generator serves `--random`, proptest and the fuzzer.
//!
//! The first bytes choose which traits a scenario may have, and it has no others. Leaving most
//! out lets the rest meet often, which finds more faults than mixing everything does (Groce and
//! others, "Swarm Testing", 2012). Each scenario reads all that it writes, in each access.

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
use crate::scenario::{Approach, Scenario};

/// Enough bytes for the largest scenario. With fewer, the rest of it is as plain as can be.
pub const ENOUGH_BYTES: usize = 1024;
/// A scenario can come by a trait that it was not given, and is then drawn again.
const MOST_DRAWS: usize = 100;

/// What scenarios may be drawn from.
#[derive(Clone, Debug)]
pub struct Scope {
    pub traits: Traits,
    pub most_ranks: usize,
    pub accesses: Vec<Approach>,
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
        let accesses =
            [(Feature::StepAccess, Approach::Steps), (Feature::RandomAccess, Approach::Random)];
        let accesses =
            accesses.into_iter().filter(|(feature, _)| reader.features.contains(feature));
        Self {
            traits: Trait::ALL.iter().copied().filter(is_possible).collect(),
            most_ranks: writer.max_ranks,
            accesses: accesses.map(|(_, access)| access).collect(),
            avoided: Vec::new(),
        }
    }
}

impl Default for Scope {
    /// Everything but the settings that only ADIOS2's engine has.
    fn default() -> Self {
        let settings = [Trait::Parameters, Trait::Transports, Trait::SelectSteps, Trait::Threads];
        Self {
            traits: Trait::ALL.iter().copied().filter(|one| !settings.contains(one)).collect(),
            most_ranks: usize::MAX,
            accesses: vec![Approach::Steps, Approach::Random],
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

    fn may(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    /// Whether to use a trait here, which is one time in `chances` if the scenario may have it.
    fn uses(&mut self, wanted: Trait, chances: usize) -> bool {
        self.may(wanted) && self.one_in(chances)
    }

    /// Takes about half of the scope's traits, and then one from each set that must be avoided.
    fn pick_traits(&mut self, scope: &Scope) {
        const { assert!(Trait::ALL.len() <= 64) };
        let bits = self.bytes.arbitrary::<u64>().unwrap_or(0);
        self.traits =
            scope.traits.iter().copied().filter(|&one| bits >> one as u8 & 1 == 1).collect();
        for trigger in scope.avoided.iter().filter(|trigger| !trigger.is_empty()) {
            if trigger.is_subset(&self.traits) {
                let spared = self.pick(&Vec::from_iter(trigger));
                self.traits.remove(spared);
            }
        }
    }
}

/// The scenario that these bytes stand for.
fn scenario(bytes: &mut Unstructured, scope: &Scope) -> Scenario {
    let mut choose = Choices { bytes, traits: Traits::new() };
    choose.pick_traits(scope);
    let mut scenario = Scenario {
        about: "A generated scenario: data comes back as written.".into(),
        rules: vec!["VAR-3".into()],
        runs: runs::draw(&mut choose, scope.most_ranks),
        ..Scenario::default()
    };
    scenario.reads = reads::draw(&mut choose, &scenario, &scope.accesses);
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
    (0..MOST_DRAWS).map(draw).find(|scenario| {
        let traits = traits_of(scenario).unwrap_or_default();
        !scope.avoided.iter().any(|trigger| trigger.is_subset(&traits))
    })
}

impl Arbitrary<'_> for Scenario {
    fn arbitrary(bytes: &mut Unstructured) -> arbitrary::Result<Self> {
        Ok(scenario(bytes, &Scope::default()))
    }
}
