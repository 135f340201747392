//! A cache that grows only as far as a program is seen to come back to things.
//!
//! It starts by holding just the newest thing, so one pass over a dataset takes no memory. Each time
//! that something which it dropped is wanted again, it makes room for some more, up to a ceiling.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::sync::Mutex;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::{Result, locked};

/// The most dropped things that are remembered.
const MOST_DROPPED: usize = 1 << 19;
/// A thing that is wanted again makes room for so many of its weight.
const GENEROSITY: usize = 8;

pub(crate) struct Cache<K, V>(Mutex<State<K, V>>);

/// Weights are in bytes.
struct State<K, V> {
    held: IndexMap<K, (V, usize), RandomState>,
    /// The weight of each thing dropped, by the hash of its key.
    dropped: HashMap<u64, usize>,
    weight: usize,
    allowance: usize,
    ceiling: usize,
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    /// It will hold at most `ceiling` bytes, besides the newest thing.
    pub fn new(ceiling: usize) -> Self {
        let (held, dropped) = Default::default();
        Self(Mutex::new(State { held, dropped, weight: 0, allowance: 0, ceiling }))
    }

    /// As [`new`](Self::new), for things that the program is already known to come back to.
    pub fn eager(ceiling: usize) -> Self {
        let cache = Self::new(ceiling);
        locked(&cache.0).allowance = ceiling;
        cache
    }

    /// What is held, without counting as a use.
    pub fn peek(&self, key: &K) -> Option<V> {
        locked(&self.0).held.get(key).map(|(value, _)| value.clone())
    }

    /// `make` also gives the thing's weight, or 0 if it is cheaper to make again than to keep.
    pub fn get_or_make<Q>(&self, key: &Q, make: impl FnOnce() -> Result<(V, usize)>) -> Result<V>
    where
        K: Borrow<Q>,
        Q: ToOwned<Owned = K> + Hash + Eq + ?Sized,
    {
        let mut state = locked(&self.0);
        if let Some((value, _)) = state.held.get(key) {
            return Ok(value.clone());
        }
        if !state.held.is_empty() || !state.dropped.is_empty() {
            let hash = state.held.hasher().hash_one(key);
            state.make_room_for(hash);
        }
        drop(state);

        let (value, weight) = make()?;
        if weight > 0 {
            let mut state = locked(&self.0);
            // Another thread may have made it too.
            let twin = state.held.insert(key.to_owned(), (value.clone(), weight));
            state.weight = state.weight + weight - twin.map_or(0, |(_, weight)| weight);
        }
        Ok(value)
    }

    pub fn clear(&self) {
        let mut state = locked(&self.0);
        state.held.clear();
        state.weight = 0;
    }
}

impl<K: Hash, V> State<K, V> {
    fn make_room_for(&mut self, mut hash: u64) {
        let wanted_again = self.dropped.remove(&hash).unwrap_or(0);
        let more = wanted_again.saturating_mul(GENEROSITY);
        self.allowance = self.allowance.saturating_add(more).min(self.ceiling);
        // Dropping at random serves a loop over more than fits, where dropping the oldest would
        // always drop what is wanted next.
        while self.weight > self.allowance
            && let Some((key, (_, weight))) =
                self.held.swap_remove_index(hash as usize % self.held.len())
        {
            if self.dropped.len() == MOST_DROPPED {
                self.dropped.clear();
            }
            hash = self.held.hasher().hash_one(key);
            self.dropped.insert(hash, weight);
            self.weight -= weight;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 100 things of weight 10 had to be made, and the weight held afterwards.
    fn pass(cache: &Cache<u32, u32>) -> (u32, usize) {
        let mut made = 0;
        for key in 0..100 {
            let make = || {
                made += 1;
                Ok((7 * key, 10))
            };
            assert_eq!(cache.get_or_make(&key, make).unwrap(), 7 * key);
        }
        (made, locked(&cache.0).weight)
    }

    #[test]
    fn one_pass_keeps_one_thing_and_a_second_keeps_all() {
        let cache = Cache::new(1000);
        assert_eq!([(); 3].map(|()| pass(&cache)), [(100, 10), (99, 1000), (0, 1000)]);
    }

    #[test]
    fn a_loop_over_more_than_fits_stays_under_the_ceiling_and_still_gains() {
        let cache = Cache::new(900);
        let [.., (made, weight)] = [(); 4].map(|()| pass(&cache));
        assert!(made < 70 && weight == 910, "{made} made, {weight} held");
    }
}
