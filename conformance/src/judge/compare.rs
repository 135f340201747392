//! Finds the first place where a reply departs from the model's.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use super::wording;
use crate::model::{Number, parts};
use crate::plan::Exchange;
use crate::protocol::{Array, Attribute, BlockEntry, Reply, VariableEntry};
use crate::report::Difference;
use crate::scenario::Refusal;

/// Both replies are of one kind.
pub(super) fn replies(expected: &Reply, actual: &Reply, exchange: &Exchange) -> Option<Difference> {
    if expected == actual {
        return None;
    }
    match (expected, actual) {
        (Reply::Array { array: expected }, Reply::Array { array }) => {
            arrays(expected, array, exchange.tolerance)
        }
        (Reply::Variables { variables: expected }, Reply::Variables { variables }) => {
            let name = |entry: &VariableEntry| entry.name.clone();
            by_name("variable", expected, variables, name, |expected, actual| {
                let steps = |entry: &VariableEntry| entry.steps.unwrap_or(0);
                expected.steps.and(values("the number of steps", &steps(expected), &steps(actual)))
            })
        }
        (Reply::Attributes { attributes: expected }, Reply::Attributes { attributes }) => {
            let name = |attribute: &Attribute| attribute.name.clone();
            by_name("attribute", expected, attributes, name, |a, b| {
                arrays(&a.value, &b.value, None)
            })
        }
        (Reply::Blocks { blocks: expected }, Reply::Blocks { blocks: actual }) => {
            blocks(expected, actual)
        }
        // Where the model has no statistics to insist on, "unknown" is right.
        (_, Reply::Statistics { bounds: None }) if exchange.refusal == Refusal::Allowed => None,
        // Minus zero and zero are the same minimum.
        (
            Reply::Statistics { bounds: Some(expected) },
            Reply::Statistics { bounds: Some(actual) },
        ) if arrays(expected, actual, Some(0.0)).is_none() => None,
        _ => Some(difference("the answer", wording::reply(expected), wording::reply(actual))),
    }
}

fn by_name<T>(
    noun: &str,
    expected: &[T],
    actual: &[T],
    name: impl Fn(&T) -> String,
    compare: impl Fn(&T, &T) -> Option<Difference>,
) -> Option<Difference> {
    let [wanted, given] = [expected, actual]
        .map(|list| list.iter().map(|entry| (name(entry), entry)).collect::<BTreeMap<_, _>>());
    let names: BTreeSet<_> = wanted.keys().chain(given.keys()).collect();
    let presence = |entry: Option<_>| if entry.is_some() { "listed" } else { "absent" };
    let found = names.into_iter().find_map(|name| {
        let subject = format!("{noun} {}", wording::name(name));
        match (wanted.get(name), given.get(name)) {
            (Some(wanted), Some(given)) => compare(wanted, given)
                .map(|inner| Difference { at: format!("{} of {subject}", inner.at), ..inner }),
            (wanted, given) => Some(difference(subject, presence(wanted), presence(given))),
        }
    });
    found.or_else(|| values("the length of the list", &expected.len(), &actual.len()))
}

fn blocks(expected: &[BlockEntry], actual: &[BlockEntry]) -> Option<Difference> {
    values("the number of blocks", &expected.len(), &actual.len()).or_else(|| {
        let number = expected.iter().zip(actual).position(|(a, b)| a != b)?;
        let [expected, actual] = [expected, actual].map(|blocks| wording::block(&blocks[number]));
        Some(difference(format!("block {number}"), expected, actual))
    })
}

fn arrays(expected: &Array, actual: &Array, tolerance: Option<f64>) -> Option<Difference> {
    let element = expected.element;
    if element != actual.element {
        return Some(difference("the type", element.to_string(), actual.element.to_string()));
    }
    let (wanted, given) = (expected.elements(), actual.elements());
    let agree = |a: &[u8], b: &[u8]| {
        a == b
            || tolerance.is_some_and(|limit| within(&parts(element, a), &parts(element, b), limit))
    };
    values("the shape", &expected.shape, &actual.shape)
        .or_else(|| values("the number of elements", &wanted.len(), &given.len()))
        .or_else(|| {
            let index = wanted.iter().zip(&given).position(|(a, b)| !agree(a, b))?;
            let [wanted, given] =
                [&wanted, &given].map(|all| wording::element(element, all[index]));
            Some(difference(wording::position(&expected.shape, index), wanted, given))
        })
}

fn within(expected: &[Number], actual: &[Number], limit: f64) -> bool {
    let close = |pair: (&Number, &Number)| match pair {
        (Number::Real(a), Number::Real(b)) => a == b || (a - b).abs() <= limit,
        (a, b) => a == b,
    };
    !expected.is_empty() && expected.len() == actual.len() && expected.iter().zip(actual).all(close)
}

fn values<T: Debug + PartialEq>(at: &str, expected: &T, actual: &T) -> Option<Difference> {
    (expected != actual).then(|| difference(at, format!("{expected:?}"), format!("{actual:?}")))
}

fn difference(
    at: impl Into<String>,
    expected: impl Into<String>,
    actual: impl Into<String>,
) -> Difference {
    Difference { at: at.into(), expected: expected.into(), actual: actual.into() }
}
