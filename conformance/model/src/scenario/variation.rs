//! One scenario becomes many cases, one for each of its `[case.NAME]` tables.

use serde::{Deserialize, Serialize};
use toml::Table;

use super::{Ask, Author, Read, Scenario};
use crate::toml_file::is_default;

/// What one case changes in its scenario. Its `form` and `edit` add to the scenario's, and any
/// other key takes the place of the scenario's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Variation {
    pub about: String,
    pub rules: Option<Vec<String>>,
    pub breaks: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub form: Table,
    #[serde(default, skip_serializing_if = "is_default")]
    pub edit: Table,
    pub ask: Option<Vec<Ask>>,
    pub read: Option<Vec<Read>>,
}

impl Scenario {
    /// Whether the suite's assembler makes the dataset, and no writer.
    pub fn is_assembled(&self) -> bool {
        !self.form.is_empty() || !self.edit.is_empty()
    }

    /// Each variation with the suffix of its name, or the scenario itself if it has none.
    pub fn variations(mut self) -> Vec<(String, Self)> {
        let cases = std::mem::take(&mut self.cases);
        if cases.is_empty() {
            return vec![(String::new(), self.settled())];
        }
        let vary = |(name, variation)| (format!("/{name}"), self.clone().with(variation).settled());
        cases.into_iter().map(vary).collect()
    }

    fn with(mut self, variation: Variation) -> Self {
        self.form.extend(variation.form);
        self.edit.extend(variation.edit);
        Self {
            about: variation.about,
            rules: variation.rules.unwrap_or(self.rules),
            breaks: variation.breaks.or(self.breaks),
            asks: variation.ask.unwrap_or(self.asks),
            reads: variation.read.unwrap_or(self.reads),
            ..self
        }
    }

    fn settled(mut self) -> Self {
        self.rules.extend(self.breaks.clone().filter(|rule| !self.rules.contains(rule)));
        for read in self.reads.iter_mut().filter(|read| read.asks.is_empty()) {
            read.asks.clone_from(&self.asks);
        }
        if self.is_assembled() {
            self.runs.iter_mut().for_each(|run| run.by = Author::Stored);
        }
        self
    }
}
