//! A few rows of settings in which every value of one meets every value of each other.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Scenario;
use crate::protocol::Transport;
use crate::toml_file::is_default;

/// The `[expand.pairwise]` table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Pairwise {
    /// For every run. An empty value leaves the parameter unset.
    #[serde(skip_serializing_if = "is_default")]
    pub parameters: BTreeMap<String, Vec<String>>,
    /// Likewise for every read.
    #[serde(skip_serializing_if = "is_default")]
    pub reader_parameters: BTreeMap<String, Vec<String>>,
    /// For every run and read.
    #[serde(skip_serializing_if = "is_default")]
    pub transport: Vec<Transport>,
    #[serde(skip_serializing_if = "is_default")]
    pub with_and_without: Vec<Part>,
}

/// Something in a scenario that a row may leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    /// Every run after the first.
    Append,
    Flush,
    Operator,
    /// Of the puts.
    Strides,
    /// Of the puts, which are then synchronous.
    Mode,
}

/// One value of one factor.
#[derive(Clone, Copy)]
enum Setting<'a> {
    Parameter(&'a str, &'a str),
    ReaderParameter(&'a str, &'a str),
    Transport(Transport),
    Without(Part),
    Unchanged,
}

impl Pairwise {
    /// How many values all its factors have together.
    pub(super) fn size(&self) -> usize {
        self.factors().iter().map(Vec::len).sum()
    }

    /// The scenario under each row's settings, which its `about` then names.
    pub(super) fn rows(&self, scenario: &Scenario) -> Vec<Scenario> {
        let factors = self.factors();
        let under = |row: Vec<usize>| {
            let mut scenario = scenario.clone();
            let settings = factors.iter().zip(row).map(|(values, choice)| values[choice]);
            let words: Vec<_> = settings.filter_map(|one| one.apply(&mut scenario)).collect();
            scenario.about += &format!(" Settings: {}.", words.join(", "));
            scenario
        };
        cover(&factors.iter().map(Vec::len).collect::<Vec<_>>()).into_iter().map(under).collect()
    }

    fn factors(&self) -> Vec<Vec<Setting<'_>>> {
        let mut factors = parameter_factors(&self.parameters, Setting::Parameter);
        factors.extend(parameter_factors(&self.reader_parameters, Setting::ReaderParameter));
        factors.push(self.transport.iter().copied().map(Setting::Transport).collect());
        let either_way = |&part| vec![Setting::Unchanged, Setting::Without(part)];
        factors.extend(self.with_and_without.iter().map(either_way));
        factors.retain(|values| !values.is_empty());
        factors
    }
}

fn parameter_factors<'a>(
    table: &'a BTreeMap<String, Vec<String>>,
    setting: fn(&'a str, &'a str) -> Setting<'a>,
) -> Vec<Vec<Setting<'a>>> {
    let factor = |(key, values): (&'a String, &'a Vec<String>)| {
        let set = |value: &'a String| match &value[..] {
            "" => Setting::Unchanged,
            value => setting(key, value),
        };
        values.iter().map(set).collect()
    };
    table.iter().map(factor).collect()
}

impl Setting<'_> {
    /// Changes the scenario, and says how.
    fn apply(self, scenario: &mut Scenario) -> Option<String> {
        let Scenario { runs, reads, .. } = scenario;
        match self {
            Self::Unchanged => None,
            Self::Parameter(key, value) => {
                runs.iter_mut()
                    .for_each(|run| drop(run.parameters.insert(key.into(), value.into())));
                Some(format!("{key}={value}"))
            }
            Self::ReaderParameter(key, value) => {
                reads
                    .iter_mut()
                    .for_each(|read| drop(read.parameters.insert(key.into(), value.into())));
                Some(format!("the reader's {key}={value}"))
            }
            Self::Transport(transport) => {
                runs.iter_mut().for_each(|run| run.transport = Some(transport));
                reads.iter_mut().for_each(|read| read.transport = Some(transport));
                Some(format!("transport {transport:?}").to_lowercase())
            }
            Self::Without(part) => {
                match part {
                    Part::Append => runs.truncate(1),
                    Part::Flush => scenario.puts_mut().for_each(|put| put.flush = false),
                    Part::Operator => {
                        scenario
                            .puts_mut()
                            .for_each(|put| (put.operator, put.tolerance) = (None, None));
                    }
                    Part::Strides => scenario.puts_mut().for_each(|put| put.strides = None),
                    Part::Mode => scenario.puts_mut().for_each(|put| put.mode = None),
                }
                Some(format!("no {part:?}").to_lowercase())
            }
        }
    }
}

/// Rows that hold a value for each factor, given how many each has. Each row starts from a pair
/// that is still missing, and gives every other factor the value that adds most such pairs.
fn cover(sizes: &[usize]) -> Vec<Vec<usize>> {
    let values = |factor: usize| (0..sizes[factor]).map(move |value| (factor, value));
    let all = || (0..sizes.len()).flat_map(values);
    // A value is paired with itself too, so that a lone factor is covered.
    let mut missing: BTreeSet<_> = all()
        .flat_map(|a| all().filter(move |&b| a.0 < b.0 || a == b).map(move |b| (a, b)))
        .collect();
    let mut rows = Vec::new();
    while let Some(&(first, second)) = missing.first() {
        let mut row = BTreeMap::from([first, second]);
        for (factor, size) in sizes.iter().enumerate() {
            let gain = |&new: &(usize, usize)| {
                let pairs = row.iter().map(|(&f, &v)| (new.min((f, v)), new.max((f, v))));
                // Among equals the values take turns.
                (pairs.filter(|pair| missing.contains(pair)).count(), (new.1 + rows.len()) % size)
            };
            let best = values(factor).max_by_key(gain).map_or(0, |(_, value)| value);
            row.entry(factor).or_insert(best);
        }
        missing.retain(|(a, b)| row[&a.0] != a.1 || row[&b.0] != b.1);
        rows.push(row.into_values().collect());
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::cover;

    #[test]
    fn few_rows_hold_every_pair() {
        let sizes = [4, 3, 3, 3, 2, 2, 2, 2, 2, 2, 2, 2, 1];
        let rows = cover(&sizes);
        for (a, b) in (0..sizes.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let mut pairs: Vec<_> = rows.iter().map(|row| (row[a], row[b])).collect();
            pairs.sort();
            pairs.dedup();
            assert_eq!(pairs.len(), sizes[a] * sizes[b], "factors {a} and {b}");
        }
        assert!(rows.len() <= 20, "{} rows", rows.len());
        assert_eq!(cover(&[2]), [[0], [1]]);
    }
}
