//! A scenario as a person would have written it, one put or question to a line.

use anyhow::Result;
use toml::{Table, Value};

use super::Scenario;

/// The lists whose entries get a heading.
const SECTIONS: [&str; 3] = ["run", "step", "read"];

impl Scenario {
    /// The text of a scenario file.
    pub fn to_toml(&self) -> Result<String> {
        Ok(section(&Table::try_from(self)?, ""))
    }
}

fn section(table: &Table, prefix: &str) -> String {
    let (mut keys, mut sections) = (String::new(), String::new());
    for (key, value) in table {
        match value.as_array().filter(|list| list.first().is_some_and(Value::is_table)) {
            Some(list) if SECTIONS.contains(&&key[..]) => {
                for entry in list.iter().filter_map(Value::as_table) {
                    let body = section(entry, &format!("{prefix}{key}."));
                    sections += &format!("\n[[{prefix}{key}]]\n{body}");
                }
            }
            Some(list) => {
                let lines: String = list.iter().map(|entry| format!("  {entry},\n")).collect();
                keys += &format!("{key} = [\n{lines}]\n");
            }
            None => keys += &format!("{key} = {value}\n"),
        }
    }
    keys + &sections
}
