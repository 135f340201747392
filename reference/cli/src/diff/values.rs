//! Whether two values are the same, and a summary of those that are not.

use anyhow::Result;
use bp5::{Complex, Value};

use super::Pair;
use crate::cells::{LongDouble, narrowed};

#[derive(Clone, Copy)]
pub struct Judge {
    pub absolute: f64,
    pub relative: f64,
    pub long_doubles: Pair<Option<LongDouble>>,
}

impl Judge {
    /// How far apart two values of one type are, if that is too far. NaN where there is no measure.
    fn excess(&self, [a, b]: &Pair<Value>) -> Option<f64> {
        let (distance, size) = match (number(a), number(b)) {
            (Number::Integer(a), Number::Integer(b)) => {
                (a.abs_diff(b) as f64, a.abs().max(b.abs()) as f64)
            }
            (Number::Complex(a), Number::Complex(b)) => {
                let apart =
                    |a: f64, b: f64| if a == b || (a.is_nan() && b.is_nan()) { 0.0 } else { a - b };
                let finite = |part: f64| if part.is_finite() { part } else { 0.0 };
                let size = |of: Complex<f64>| finite(of.re).hypot(finite(of.im));
                (apart(a.re, b.re).hypot(apart(a.im, b.im)), size(a).max(size(b)))
            }
            _ => return (a != b).then_some(f64::NAN),
        };
        let is_near = distance.is_finite() && distance <= self.absolute + self.relative * size;
        (distance != 0.0 && !is_near).then_some(distance)
    }

    /// Whether equal bytes are equal values.
    pub fn reads_both_alike(&self) -> bool {
        self.long_doubles[0] == self.long_doubles[1]
    }
}

enum Number {
    Integer(i128),
    Complex(Complex<f64>),
    Other,
}

fn number(value: &Value) -> Number {
    match *value {
        Value::I8(number) => Number::Integer(number.into()),
        Value::I16(number) => Number::Integer(number.into()),
        Value::I32(number) => Number::Integer(number.into()),
        Value::I64(number) => Number::Integer(number.into()),
        Value::U8(number) => Number::Integer(number.into()),
        Value::U16(number) => Number::Integer(number.into()),
        Value::U32(number) => Number::Integer(number.into()),
        Value::U64(number) => Number::Integer(number.into()),
        Value::F32(number) => Number::Complex(f64::from(number).into()),
        Value::F64(number) => Number::Complex(number.into()),
        Value::C64(Complex { re, im }) => Number::Complex(Complex::new(re.into(), im.into())),
        Value::C128(number) => Number::Complex(number),
        _ => Number::Other,
    }
}

/// The differing values of one array or attribute, which may come in any order.
pub struct Tally {
    judge: Judge,
    count: u64,
    greatest: f64,
    first: Option<(Vec<u64>, Option<String>, Pair<Value>)>,
}

impl Tally {
    pub fn new(judge: Judge) -> Self {
        Self { judge, count: 0, greatest: f64::NAN, first: None }
    }

    pub fn add(
        &mut self,
        [a, b]: Pair<Value>,
        field: Option<&String>,
        position: impl FnOnce() -> Vec<u64>,
    ) -> Result<()> {
        // Long doubles with the same bytes need no format to be the same.
        if a == b && self.judge.reads_both_alike() {
            return Ok(());
        }
        let [format_a, format_b] = self.judge.long_doubles;
        let values = [narrowed(a, format_a)?, narrowed(b, format_b)?];
        let Some(distance) = self.judge.excess(&values) else { return Ok(()) };
        self.count += 1;
        self.greatest = self.greatest.max(distance);
        let position = position();
        if self.first.as_ref().is_none_or(|(first, ..)| position < *first) {
            self.first = Some((position, field.cloned(), values));
        }
        Ok(())
    }

    pub fn describe(self) -> Option<String> {
        let (position, field, [a, b]) = self.first?;
        let field = field.map_or(String::new(), |field| format!(", field {field:?},"));
        let at =
            if position.is_empty() { String::new() } else { format!("at {position:?}{field} ") };
        let first = format!("{at}A has {a}, B has {b}");
        Some(match (self.count, self.greatest) {
            (1, _) => first,
            (count, greatest) if greatest.is_nan() => format!("{count} values differ; {first}"),
            (count, greatest) => format!("{count} values differ, by up to {greatest:?}; {first}"),
        })
    }
}
