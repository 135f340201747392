//! The JSON Schema of the protocol, derived from its Rust types.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::protocol::{Greeting, Reply, Request, VERSION};

pub(super) fn protocol() -> Value {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let lines = [
        generator.subschema_for::<Greeting>(),
        generator.subschema_for::<Request>(),
        generator.subschema_for::<Reply>(),
    ];
    json!({
        "$schema": generator.settings().meta_schema,
        "title": format!("One line of the BP5 conformance protocol, version {VERSION}"),
        "anyOf": lines,
        "$defs": generator.definitions(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_committed_schema_is_fresh() {
        let committed = include_str!("../../adapters/protocol.schema.json");
        assert!(
            serde_json::from_str::<Value>(committed).is_ok_and(|schema| schema == protocol()),
            "run: bp5-conformance schema > conformance/adapters/protocol.schema.json"
        );
    }
}
