//! A writer's settings as one of ADIOS2's configuration files.

use quick_xml::escape::escape;
use serde_json::json;

use super::Parameters;
use crate::protocol::Configuration;

/// The name and the text of a file for the IO `writer`. `library` is that of its transport.
pub fn file(
    language: Configuration,
    parameters: &Parameters,
    library: Option<&str>,
) -> (&'static str, String) {
    match language {
        Configuration::Xml => ("adios2.xml", xml(parameters, library)),
        Configuration::Yaml => ("adios2.yaml", yaml(parameters, library)),
    }
}

fn xml(parameters: &Parameters, library: Option<&str>) -> String {
    let parameter = |key: &str, value: &str| {
        format!("<parameter key='{}' value='{}'/>", escape(key), escape(value))
    };
    let parameters: String = parameters.iter().map(|(key, value)| parameter(key, value)).collect();
    let transport = library.map_or_else(String::new, |library| {
        format!("<transport type='File'>{}</transport>", parameter("Library", library))
    });
    let engine = format!("<engine type='BP5'>{parameters}</engine>");
    format!("<adios-config><io name='writer'>{engine}{transport}</io></adios-config>")
}

/// JSON is YAML too.
fn yaml(parameters: &Parameters, library: Option<&str>) -> String {
    let mut io = json!({ "IO": "writer", "Engine": parameters });
    io["Engine"]["Type"] = "BP5".into();
    if let Some(library) = library {
        io["Transports"] = json!([{ "Type": "File", "Library": library }]);
    }
    json!([io]).to_string()
}
