//! Finds the first place where a reply departs from the model's.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{Debug, Display};

use super::wording;
use crate::model::{Number, parts};
use crate::plan::Exchange;
use crate::protocol::{Array, Attribute, BlockEntry, Reply, VariableEntry};
use crate::report::Aspect;
use crate::scenario::Refusal;

/// A place at which an answer is wrong.
pub(super) struct Mismatch {
    pub aspect: Aspect,
    /// The variable or attribute, where the request names none.
    pub name: Option<String>,
    pub at: String,
    pub expected: String,
    pub actual: String,
}

impl Mismatch {
    pub fn new(
        aspect: Aspect,
        at: impl Display,
        expected: impl Display,
        actual: impl Display,
    ) -> Self {
        let (at, expected, actual) = (at.to_string(), expected.to_string(), actual.to_string());
        Self { aspect, name: None, at, expected, actual }
    }
}

/// Both replies are of one kind.
pub(super) fn replies(expected: &Reply, actual: &Reply, exchange: &Exchange) -> Option<Mismatch> {
    if expected == actual {
        return None;
    }
    let whole = |aspect| {
        Some(Mismatch::new(aspect, "the answer", wording::reply(expected), wording::reply(actual)))
    };
    match (expected, actual) {
        (Reply::Array { array: expected }, Reply::Array { array }) => {
            arrays(expected, array, exchange.tolerance)
        }
        (Reply::Arrays { arrays: expected }, Reply::Arrays { arrays: actual }) => {
            let gets = exchange.request.gets();
            values(Aspect::Count, "the number of arrays", expected.len(), actual.len()).or_else(
                || {
                    gets.iter().zip(expected).zip(actual).find_map(|((get, expected), actual)| {
                        let inner = arrays(expected, actual, exchange.tolerance)?;
                        let which =
                            (gets.len() > 1).then(|| format!("{}, ", wording::reading(get)));
                        let name = Some(get.target.variable.clone());
                        Some(Mismatch { name, at: which.unwrap_or_default() + &inner.at, ..inner })
                    })
                },
            )
        }
        (Reply::Variables { variables: expected }, Reply::Variables { variables }) => {
            let name = |entry: &VariableEntry| entry.name.clone();
            by_name("variable", expected, variables, name, |expected, actual| {
                let actual = actual.steps.unwrap_or(0);
                values(Aspect::Count, "the number of steps", expected.steps?, actual)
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
        (Reply::Statistics { bounds: expected }, Reply::Statistics { bounds: actual }) => {
            match (expected, actual) {
                // Where the model has no statistics to insist on, "unknown" is right.
                _ if exchange.refusal == Refusal::Allowed && is_unknown(actual.as_ref()) => None,
                // Minus zero and zero are the same minimum.
                (Some(a), Some(b)) if arrays(a, b, Some(0.0)).is_none() => None,
                _ => whole(Aspect::Statistics),
            }
        }
        (Reply::Description { element: a, .. }, Reply::Description { element: b, .. }) => {
            whole(if a == b { Aspect::Shape } else { Aspect::Type })
        }
        (Reply::Count { .. }, _) => whole(Aspect::Count),
        _ => whole(Aspect::Values),
    }
}

/// An interface that has to give two numbers says "unknown" with a minimum above the maximum.
fn is_unknown(bounds: Option<&Array>) -> bool {
    bounds.is_none_or(|bounds| {
        let numbers = bounds.elements().into_iter().flat_map(|bytes| parts(bounds.element, bytes));
        match numbers.collect::<Vec<_>>()[..] {
            [Number::Integer(min), Number::Integer(max)] => min > max,
            [Number::Real(min), Number::Real(max)] => min > max,
            _ => false,
        }
    })
}

fn by_name<T>(
    noun: &str,
    expected: &[T],
    actual: &[T],
    name: impl Fn(&T) -> String,
    compare: impl Fn(&T, &T) -> Option<Mismatch>,
) -> Option<Mismatch> {
    let [wanted, given] = [expected, actual]
        .map(|list| list.iter().map(|entry| (name(entry), entry)).collect::<BTreeMap<_, _>>());
    let names: BTreeSet<_> = wanted.keys().chain(given.keys()).collect();
    let presence = |entry: Option<_>| if entry.is_some() { "listed" } else { "absent" };
    let found = names.into_iter().find_map(|name| {
        let subject = format!("{noun} {}", wording::name(name));
        let mismatch = match (wanted.get(name), given.get(name)) {
            (Some(wanted), Some(given)) => {
                let inner = compare(wanted, given)?;
                Mismatch { at: format!("{} of {subject}", inner.at), ..inner }
            }
            (a, b) => Mismatch::new(Aspect::Presence, subject, presence(a), presence(b)),
        };
        Some(Mismatch { name: Some(name.clone()), ..mismatch })
    });
    found.or_else(|| values(Aspect::Count, "the length of the list", expected.len(), actual.len()))
}

fn blocks(expected: &[BlockEntry], actual: &[BlockEntry]) -> Option<Mismatch> {
    values(Aspect::Count, "the number of blocks", expected.len(), actual.len()).or_else(|| {
        let number = expected.iter().zip(actual).position(|(a, b)| a != b)?;
        let [expected, actual] = [expected, actual].map(|blocks| wording::block(&blocks[number]));
        Some(Mismatch::new(Aspect::Blocks, format!("block {number}"), expected, actual))
    })
}

fn arrays(expected: &Array, actual: &Array, tolerance: Option<f64>) -> Option<Mismatch> {
    let element = expected.element;
    if element != actual.element {
        return Some(Mismatch::new(Aspect::Type, "the type", element, actual.element));
    }
    let (wanted, given) = (expected.elements(), actual.elements());
    let agree = |a: &[u8], b: &[u8]| {
        a == b
            || tolerance.is_some_and(|limit| within(&parts(element, a), &parts(element, b), limit))
    };
    values(Aspect::Shape, "the shape", &expected.shape, &actual.shape)
        .or_else(|| values(Aspect::Shape, "the number of elements", wanted.len(), given.len()))
        .or_else(|| {
            let index = wanted.iter().zip(&given).position(|(a, b)| !agree(a, b))?;
            let [wanted, given] =
                [&wanted, &given].map(|all| wording::element(element, all[index]));
            let at = wording::position(&expected.shape, index);
            Some(Mismatch::new(Aspect::Values, at, wanted, given))
        })
}

fn within(expected: &[Number], actual: &[Number], limit: f64) -> bool {
    let close = |pair: (&Number, &Number)| match pair {
        (Number::Real(a), Number::Real(b)) => a == b || (a - b).abs() <= limit,
        (a, b) => a == b,
    };
    !expected.is_empty() && expected.len() == actual.len() && expected.iter().zip(actual).all(close)
}

pub(super) fn values<T: Debug + PartialEq>(
    aspect: Aspect,
    at: &str,
    expected: T,
    actual: T,
) -> Option<Mismatch> {
    (expected != actual)
        .then(|| Mismatch::new(aspect, at, format!("{expected:?}"), format!("{actual:?}")))
}
