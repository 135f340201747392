//! `bp5 diff`

mod arrays;
mod tiling;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use bp5::{Attribute, ElementType, Reader, Step};

use arrays::Arrays;
use values::{Judge, Tally};

use crate::Status;
use crate::cells::LongDouble;
use crate::choice::{Names, Pattern};
use crate::progress::Progress;
use crate::terminal::Terminal;
use crate::words::{self, Folded, counted};

#[derive(clap::Args)]
pub struct Diff {
    /// The first dataset
    a: PathBuf,
    /// The second dataset
    b: PathBuf,
    /// Numbers are equal if |a - b| <= atol + rtol * max(|a|, |b|)
    #[arg(long, value_name = "X", default_value_t = 0.0, value_parser = tolerance)]
    atol: f64,
    /// See --atol
    #[arg(long, value_name = "X", default_value_t = 0.0, value_parser = tolerance)]
    rtol: f64,
    /// The format of 16-byte long doubles: one for both datasets, or one for each
    #[arg(long, value_name = "FORMAT[,FORMAT]", value_delimiter = ',')]
    long_double: Vec<LongDouble>,
    /// Leave out the variables and attributes that match; * is any text, and ? one character
    #[arg(long, value_name = "GLOB")]
    ignore: Vec<Pattern>,
    /// Compare only the variables and attributes that match
    #[arg(long, value_name = "GLOB")]
    only: Vec<Pattern>,
}

fn tolerance(text: &str) -> Result<f64> {
    let tolerance = text.parse::<f64>()?;
    ensure!(tolerance >= 0.0, "a tolerance is a number from 0 up");
    Ok(tolerance)
}

impl Diff {
    pub fn run(&self, out: &mut Terminal) -> Result<Status> {
        let long_doubles = match self.long_double[..] {
            [] => [None; 2],
            [both] => [Some(both); 2],
            [a, b] => [Some(a), Some(b)],
            _ => bail!("--long-double takes one format, or two"),
        };
        let readers = [Reader::open(&self.a).context("A")?, Reader::open(&self.b).context("B")?];
        let judge = Judge { absolute: self.atol, relative: self.rtol, long_doubles };
        let names = Names { only: &self.only, ignored: &self.ignore };
        let Comparison { differences, troubles, compared, .. } =
            Comparison::of(&readers, judge, names);

        let status = Status::flawed_if(!differences.is_empty());
        differences.lines().for_each(|line| out.line(line));
        if !troubles.is_empty() {
            troubles.lines().for_each(|line| out.complain(line));
            bail!("not everything could be compared");
        }
        ensure!(
            compared > 0 || self.only.is_empty(),
            "--only leaves no variable or attribute to compare"
        );
        Ok(status)
    }
}

/// What `bp5 diff` finds with no options, if it can compare everything.
pub fn differences(readers: &Pair<Reader>) -> Option<Vec<String>> {
    let judge = Judge { absolute: 0.0, relative: 0.0, long_doubles: [None; 2] };
    let found = Comparison::of(readers, judge, Names { only: &[], ignored: &[] });
    found.troubles.is_empty().then(|| found.differences.lines().collect())
}

/// Something of A, and the same thing of B.
type Pair<T> = [T; 2];

/// Says of an error which dataset it comes from.
fn both<T, E: Into<anyhow::Error>>([a, b]: Pair<Result<T, E>>) -> Result<Pair<T>> {
    Ok([
        a.map_err(|error| error.into().context("A"))?,
        b.map_err(|error| error.into().context("B"))?,
    ])
}

fn unlike(what: &str, [a, b]: Pair<impl std::fmt::Display>) -> Option<String> {
    Some(format!("{what} is {a} in A, {b} in B"))
}

/// A `char` is an `i8`, and a long double is one whatever its size.
fn is_same_type(types: Pair<ElementType>) -> bool {
    let [a, b] = types.map(|of| match of {
        ElementType::Char => ElementType::I8,
        ElementType::LongDouble(_) => ElementType::LongDouble(0),
        ElementType::Struct(_) => ElementType::Struct(0),
        other => other,
    });
    a == b
}

struct Comparison<'a> {
    judge: Judge,
    names: Names<'a>,
    /// How many times a variable or an attribute was among the names.
    compared: usize,
    attributes: Pair<BTreeMap<String, Attribute>>,
    /// Folded by what they are about.
    differences: Folded<String>,
    troubles: Folded<()>,
}

impl<'a> Comparison<'a> {
    fn of(readers: &Pair<Reader>, judge: Judge, names: Names<'a>) -> Self {
        let (differences, troubles) = (Folded::new(), Folded::new());
        let mut comparison = Self {
            judge,
            names,
            compared: 0,
            attributes: Default::default(),
            differences,
            troubles,
        };
        let counts = readers.each_ref().map(Reader::step_count);
        match both(readers.each_ref().map(|reader| reader.damage().cloned().map_or(Ok(()), Err))) {
            Err(damage) => comparison.troubles.add((), None, format_args!("{damage:#}")),
            Ok(_) if counts[0] == counts[1] => {}
            Ok(_) => {
                let line = format!("A has {}, B has {}", counted(counts[0], "step"), counts[1]);
                comparison.differences.add(String::new(), None, line);
            }
        }

        let (shared, mut progress, mut done) =
            (counts[0].min(counts[1]), Progress::new("comparing"), 0);
        for number in 0..shared {
            let mut advance = |bytes| {
                done += bytes;
                progress.show(number, shared, done);
            };
            advance(0);
            let orders = readers.each_ref().map(Reader::byte_order);
            let mut arrays = Arrays { judge, orders, advance: &mut advance };
            let steps = both(readers.each_ref().map(|reader| reader.step(number)));
            if let Err(trouble) = steps.and_then(|steps| comparison.step(&steps, &mut arrays)) {
                comparison.troubles.add((), Some(number), format_args!("{trouble:#}"));
            }
        }
        comparison
    }

    fn step(&mut self, steps: &Pair<Step>, arrays: &mut Arrays<'_>) -> Result<()> {
        let mut sides = both(steps.each_ref().map(Step::variables))?.map(Iterator::peekable);
        while let Some(name) = sides.iter_mut().filter_map(|side| Some(side.peek()?.0)).min() {
            let taken = sides.each_mut().map(|side| side.next_if(|(next, _)| *next == name));
            if !self.names.contains(name) {
                continue;
            }
            let found = both(taken.map(|taken| taken.map(|(_, variable)| variable).transpose()));
            let difference = found.and_then(|found| present(found, |pair| arrays.compare(&pair)));
            self.record(steps[0].number(), format!("variable {name:?}"), difference);
        }

        let mut changed = BTreeSet::new();
        let changes = both(steps.each_ref().map(Step::attribute_changes))?;
        for (current, changes) in self.attributes.iter_mut().zip(changes) {
            changed.extend(
                changes
                    .iter()
                    .map(|(name, _)| name.clone())
                    .filter(|name| self.names.contains(name)),
            );
            current.extend(changes);
        }
        for name in changed {
            let found = self.attributes.each_ref().map(|all| all.get(&name));
            let difference = present(found, |pair| self.attribute(pair));
            self.record(steps[0].number(), format!("attribute {name:?}"), difference);
        }
        Ok(())
    }

    fn attribute(&self, pair: Pair<&Attribute>) -> Result<Option<String>> {
        let types = pair.map(Attribute::element_type);
        let shapes =
            pair.map(|of| Vec::from_iter(of.is_array().then_some(of.values().len() as u64)));
        if !is_same_type(types) {
            return Ok(unlike("the type", types));
        }
        if shapes[0] != shapes[1] {
            return Ok(unlike("the shape", shapes.map(|shape| words::shape(&shape))));
        }
        let mut tally = Tally::new(self.judge);
        for (at, (a, b)) in (0..).zip(pair[0].values().iter().zip(pair[1].values())) {
            tally.add([a.clone(), b.clone()], None, || vec![at; shapes[0].len()])?;
        }
        Ok(tally.describe())
    }

    fn record(&mut self, step: usize, subject: String, difference: Result<Option<String>>) {
        self.compared += 1;
        match difference {
            Ok(None) => {}
            Ok(Some(how)) => {
                let line = format!("step {step}, {subject}: {how}");
                self.differences.add(subject, Some(step), line);
            }
            Err(trouble) => {
                self.troubles.add(
                    (),
                    Some(step),
                    format_args!("cannot compare {subject}: {trouble:#}"),
                );
            }
        }
    }
}

fn present<T>(
    found: Pair<Option<T>>,
    compare: impl FnOnce(Pair<T>) -> Result<Option<String>>,
) -> Result<Option<String>> {
    match found {
        [Some(a), Some(b)] => compare([a, b]),
        [Some(_), None] => Ok(Some("only in A".into())),
        [None, _] => Ok(Some("only in B".into())),
    }
}
