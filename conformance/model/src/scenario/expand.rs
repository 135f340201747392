//! One scenario becomes many cases, one for each combination of the values on its axes.

use serde::{Deserialize, Serialize};

use super::{Ask, Operation, Pairwise, Put, Scenario, Topic};
use crate::protocol::{Memory, Mode, Overload, Strides, Transport, Type};
use crate::toml_file::is_default;

/// The `[expand]` table. Each axis fills in its key wherever the scenario leaves that out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Axes {
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub element: Vec<Type>,
    #[serde(skip_serializing_if = "is_default")]
    pub put_memory: Vec<Memory>,
    #[serde(skip_serializing_if = "is_default")]
    pub put_strides: Vec<Strides>,
    #[serde(skip_serializing_if = "is_default")]
    pub get_memory: Vec<Memory>,
    #[serde(skip_serializing_if = "is_default")]
    pub get_strides: Vec<Strides>,
    #[serde(skip_serializing_if = "is_default")]
    pub put_mode: Vec<Mode>,
    #[serde(skip_serializing_if = "is_default")]
    pub get_mode: Vec<Mode>,
    #[serde(skip_serializing_if = "is_default")]
    pub get_overload: Vec<Overload>,
    #[serde(skip_serializing_if = "is_default")]
    pub transport: Vec<Transport>,
    #[serde(skip_serializing_if = "is_default")]
    pub pairwise: Pairwise,
}

const MOST_CASES: usize = 4096;
const MOST_PAIRWISE_VALUES: usize = 256;

/// A scenario with no axes left, and the suffix of its name.
type Variant = (String, Scenario);

impl Scenario {
    /// The scenario once for each combination of values, with the suffix that names those.
    pub fn variants(mut self) -> Result<Vec<Variant>, String> {
        let axes = std::mem::take(&mut self.expand);
        let mut all = match axes.pairwise.size() {
            0 => vec![(String::new(), self)],
            1..=MOST_PAIRWISE_VALUES => {
                (1..).map(|row| format!("/row={row}")).zip(axes.pairwise.rows(&self)).collect()
            }
            _ => return Err(too_large(MOST_PAIRWISE_VALUES, "values to pair")),
        };
        multiply(&mut all, "type", &axes.element, Self::element_slots)?;
        multiply(&mut all, "put-memory", &axes.put_memory, |scenario| {
            scenario.array_puts().map(|put| &mut put.memory).collect()
        })?;
        multiply(&mut all, "put-strides", &axes.put_strides, |scenario| {
            scenario.array_puts().map(|put| &mut put.strides).collect()
        })?;
        multiply(&mut all, "get-memory", &axes.get_memory, |scenario| {
            scenario.gets().map(|ask| &mut ask.memory).collect()
        })?;
        multiply(&mut all, "get-strides", &axes.get_strides, |scenario| {
            scenario.gets().map(|ask| &mut ask.strides).collect()
        })?;
        multiply(&mut all, "put-mode", &axes.put_mode, |scenario| {
            scenario.array_puts().map(|put| &mut put.mode).collect()
        })?;
        multiply(&mut all, "get-mode", &axes.get_mode, |scenario| {
            scenario.gets().map(|ask| &mut ask.mode).collect()
        })?;
        multiply(&mut all, "get-overload", &axes.get_overload, |scenario| {
            scenario.gets().map(|ask| &mut ask.overload).collect()
        })?;
        multiply(&mut all, "transport", &axes.transport, |Self { runs, reads, .. }| {
            let of_reads = reads.iter_mut().map(|read| &mut read.transport);
            runs.iter_mut().map(|run| &mut run.transport).chain(of_reads).collect()
        })?;
        Ok(all)
    }

    fn element_slots(&mut self) -> Vec<&mut Option<Type>> {
        let mut slots = Vec::new();
        for run in &mut self.runs {
            slots.extend(run.late_attributes.iter_mut().map(|attribute| &mut attribute.element));
            for operation in run.steps.iter_mut().flat_map(|step| &mut step.operations) {
                match operation {
                    Operation::Put(put) => slots.push(&mut put.element),
                    Operation::Attribute(attribute) => slots.push(&mut attribute.element),
                    Operation::Define { element, .. } => slots.push(element),
                    _ => {}
                }
            }
        }
        slots
    }

    fn array_puts(&mut self) -> impl Iterator<Item = &mut Put> {
        self.puts_mut().filter(|put| put.shape.is_some() || put.count.is_some())
    }

    fn gets(&mut self) -> impl Iterator<Item = &mut Ask> {
        self.reads.iter_mut().flat_map(|read| &mut read.asks).filter(|ask| ask.topic == Topic::Data)
    }
}

fn multiply<T: Copy + Serialize>(
    variants: &mut Vec<Variant>,
    axis: &str,
    values: &[T],
    slots: impl Fn(&mut Scenario) -> Vec<&mut Option<T>>,
) -> Result<(), String> {
    if values.is_empty() {
        return Ok(());
    }
    if variants.len().saturating_mul(values.len()) > MOST_CASES {
        return Err(too_large(MOST_CASES, "cases"));
    }
    for (suffix, scenario) in std::mem::take(variants) {
        for &value in values {
            let mut scenario = scenario.clone();
            for slot in slots(&mut scenario) {
                slot.get_or_insert(value);
            }
            let spelling = serde_json::to_string(&value).unwrap_or_default().replace('"', "");
            variants.push((format!("{suffix}/{axis}={spelling}"), scenario));
        }
    }
    Ok(())
}

fn too_large(most: usize, what: &str) -> String {
    format!("the scenario is too large: `expand` gives more than {most} {what}")
}
