//! The variables and attributes that `ls` gathers from the steps, as tables and as JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use bp5::check::Inspected;
use bp5::{Attribute, ErrorKind, Step};
use serde_json::{Value as Json, json};

use super::Ls;
use super::row::{Row, TITLES};
use crate::choice::Names;
use crate::terminal::Terminal;
use crate::{json, words};

pub struct Listing<'a> {
    options: &'a Ls,
    names: Names<'a>,
    steps: Range<usize>,
    variables: BTreeMap<String, Listed>,
    /// The last value or all of them, each with the step that set it.
    attributes: BTreeMap<String, Vec<(usize, Attribute)>>,
}

#[derive(Default)]
struct Listed {
    /// One for each kind and type that the variable takes.
    rows: Vec<Row>,
    /// The steps in which nothing of it reads but its name.
    unreadable: Vec<Range<usize>>,
    is_damaged: bool,
}

impl<'a> Listing<'a> {
    pub fn new(options: &'a Ls, names: Names<'a>, steps: Range<usize>) -> Self {
        Self { options, names, steps, variables: BTreeMap::new(), attributes: BTreeMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.variables.is_empty() && self.attributes.is_empty()
    }

    /// Takes in a stored step, which a reader shows as the step `number`.
    pub fn add(&mut self, number: usize, inspected: Inspected) -> bp5::Result<()> {
        let Inspected { whole, step, damaged, attributes, .. } = inspected;
        if number < self.steps.end && !self.options.no_attributes {
            attributes
                .into_iter()
                .for_each(|(name, value)| self.add_attribute(number, name, value));
        }
        let Some(step) = step.filter(|_| self.steps.contains(&number)) else { return Ok(()) };
        // Damage that is no one variable's, nor the attributes', is that of all.
        let is_all_damaged =
            whole.is_err() && damaged.is_empty() && step.attribute_changes().is_ok();
        let damaged = BTreeSet::from_iter(damaged);
        self.add_variables(number, &step, |name| is_all_damaged || damaged.contains(name))
    }

    /// Puts the one step of a flattened dataset in the place of its parts.
    pub fn show_as_one(&mut self, step: &Step) -> bp5::Result<()> {
        let parts = std::mem::take(&mut self.variables);
        self.add_variables(0, step, |name| parts.get(name).is_some_and(|found| found.is_damaged))
    }

    fn add_variables(
        &mut self,
        number: usize,
        step: &Step,
        is_damaged: impl Fn(&str) -> bool,
    ) -> bp5::Result<()> {
        // The survey reports what keeps a step's records from being read.
        let variables = step.variables().into_iter().flatten();
        for (name, variable) in variables.filter(|(name, _)| self.names.contains(name)) {
            let listed = match self.variables.get_mut(name) {
                Some(listed) => listed,
                None => self.variables.entry(name.to_owned()).or_default(),
            };
            listed.is_damaged |= is_damaged(name);
            match variable {
                Ok(variable) => {
                    let known = listed.rows.iter().position(|row| row.is_for(&variable));
                    listed.rows.extend(known.is_none().then(|| Row::new(&variable)));
                    let row = known.unwrap_or(listed.rows.len() - 1);
                    listed.rows[row].add(number, &variable, is_damaged(name))?;
                }
                Err(failure) if failure.kind() == ErrorKind::Io => return Err(failure),
                Err(_) => words::add_step(&mut listed.unreadable, number),
            }
        }
        Ok(())
    }

    fn add_attribute(&mut self, step: usize, name: String, attribute: Attribute) {
        if !self.names.contains(&name) {
            return;
        }
        let values = self.attributes.entry(name).or_default();
        // Of the steps before the first that is listed, only the value that lasts into it counts.
        let is_replaced = |&mut (set, _): &mut _| {
            !self.options.attributes_by_step || set == step || step <= self.steps.start
        };
        values.pop_if(is_replaced);
        // An append and the older encoding both repeat attributes that have not changed.
        let text = |of: &Attribute| (of.element_type(), of.to_string());
        if values.last().is_none_or(|(_, last)| text(last) != text(&attribute)) {
            values.push((step, attribute));
        }
    }

    pub fn print(&self, out: &mut Terminal) {
        let mut rows = vec![TITLES.map(String::from)];
        for (name, listed) in &self.variables {
            rows.extend(listed.rows.iter().map(|row| row.cells(name)));
            let steps = words::runs(&listed.unreadable);
            let unreadable = [name, "?", "?", "?", &steps, "", "", &steps].map(String::from);
            rows.extend((!steps.is_empty()).then_some(unreadable));
        }
        if rows.len() > 1 {
            out.line("");
            out.table(&rows, &["operator", "damaged"]);
        }

        let mut rows = vec![["attribute", "type", "from step", "value"].map(String::from)];
        for (name, values) in &self.attributes {
            rows.extend(values.iter().map(|(step, attribute)| {
                let step =
                    if self.options.attributes_by_step { step.to_string() } else { String::new() };
                [
                    name.clone(),
                    words::element_type(attribute.element_type()),
                    step,
                    attribute.to_string(),
                ]
            }));
        }
        if rows.len() > 1 {
            out.line("");
            out.table(&rows, &["from step"]);
        }
    }

    pub fn variables_json(&self) -> Json {
        let rows = self.variables.iter();
        rows.flat_map(|(name, listed)| listed.rows.iter().map(|row| row.json(name))).collect()
    }

    pub fn unreadable_json(&self) -> Json {
        let unreadable = self.variables.iter().filter(|(_, listed)| !listed.unreadable.is_empty());
        unreadable
            .map(|(name, listed)| json!({ "name": name, "steps": json::runs(&listed.unreadable) }))
            .collect()
    }

    pub fn attributes_json(&self) -> Json {
        let described = |key: &str, label: Json, attribute: &Attribute| {
            let mut values = attribute.values().iter().map(json::value);
            let value = if attribute.is_array() { Some(values.collect()) } else { values.next() };
            let element_type = attribute.element_type().to_string();
            json!({ key: label, "type": element_type, "is_array": attribute.is_array(), "value": value })
        };
        let attribute = |(name, values): (&String, &Vec<(usize, Attribute)>)| {
            let mut last = described("name", json!(name), &values.last()?.1);
            if self.options.attributes_by_step {
                last["by_step"] =
                    values.iter().map(|(step, of)| described("step", json!(step), of)).collect();
            }
            Some(last)
        };
        self.attributes.iter().filter_map(attribute).collect()
    }
}
