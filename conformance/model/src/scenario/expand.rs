//! One scenario becomes many cases, one for each combination of the values on its axes.

use serde::{Deserialize, Serialize};

use super::{Ask, Put, Scenario, Topic};
use crate::protocol::{Memory, Strides, Type};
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
}

/// A scenario with no axes left, and the suffix of its name.
type Variant = (String, Scenario);

impl Scenario {
    /// The scenario once for each combination of values, with the suffix that names those.
    pub fn variants(mut self) -> Vec<Variant> {
        let axes = std::mem::take(&mut self.expand);
        let mut all = vec![(String::new(), self)];
        multiply(&mut all, "type", &axes.element, Self::element_slots);
        multiply(&mut all, "put-memory", &axes.put_memory, |scenario| {
            scenario.array_puts().map(|put| &mut put.memory).collect()
        });
        multiply(&mut all, "put-strides", &axes.put_strides, |scenario| {
            scenario.array_puts().map(|put| &mut put.strides).collect()
        });
        multiply(&mut all, "get-memory", &axes.get_memory, |scenario| {
            scenario.gets().map(|ask| &mut ask.memory).collect()
        });
        multiply(&mut all, "get-strides", &axes.get_strides, |scenario| {
            scenario.gets().map(|ask| &mut ask.strides).collect()
        });
        all
    }

    fn element_slots(&mut self) -> Vec<&mut Option<Type>> {
        let mut slots = Vec::new();
        for run in &mut self.runs {
            slots.extend(run.late_attributes.iter_mut().map(|attribute| &mut attribute.element));
            for step in &mut run.steps {
                slots.extend(step.attributes.iter_mut().map(|attribute| &mut attribute.element));
                slots.extend(step.puts.iter_mut().map(|put| &mut put.element));
            }
        }
        slots
    }

    fn array_puts(&mut self) -> impl Iterator<Item = &mut Put> {
        let steps = self.runs.iter_mut().flat_map(|run| &mut run.steps);
        steps
            .flat_map(|step| &mut step.puts)
            .filter(|put| put.shape.is_some() || put.count.is_some())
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
) {
    if values.is_empty() {
        return;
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
}
