//! Turns the provenance and the checksums into a table, so that the crate has no dependencies.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use toml::{Table, Value};

const TEXT_KEYS: [&str; 5] = ["name", "producer", "version", "platform", "made"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=datasets");
    let provenance: Table = fs::read_to_string("datasets/provenance.toml")?.parse()?;
    let checksums = fs::read_to_string("datasets/SHA256SUMS")?;
    let datasets = provenance.get("dataset").and_then(Value::as_array);

    let mut code = String::from("&[");
    for dataset in datasets.ok_or("provenance.toml lists no dataset")? {
        let text = |key| {
            dataset.get(key).and_then(Value::as_str).ok_or(format!("a dataset has no `{key}`"))
        };
        code.push_str("Dataset {");
        for key in TEXT_KEYS {
            write!(code, "{key}: {:?},", text(key)?)?;
        }
        let cases =
            dataset.get("cases").and_then(Value::as_array).ok_or("a dataset has no `cases`")?;
        write!(code, "cases: &{:?},", cases.iter().filter_map(Value::as_str).collect::<Vec<_>>())?;
        let damaged = dataset.get("damaged").and_then(Value::as_bool).unwrap_or(false);
        writeln!(code, "damaged: {damaged}, files: &[{}] }},", files(text("name")?, &checksums))?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("datasets.rs"), code + "]")?)
}

fn files(dataset: &str, checksums: &str) -> String {
    let file = |line: &str| {
        let (sha256, path) = line.split_once("  ")?;
        let name = path.strip_prefix(dataset)?.strip_prefix(".bp/")?;
        let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/datasets/", {path:?})"#);
        Some(format!(
            "File {{ name: {name:?}, sha256: {sha256:?}, bytes: include_bytes!({path}) }},"
        ))
    };
    checksums.lines().filter_map(file).collect()
}
