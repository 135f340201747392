//! Writes the table of rules that ends each page of the specification.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bp5_format::Rule;
use xshell::Shell;

const HEADING: &str = "## Rules\n";

/// Each page, with the prefixes of its rules.
const PAGES: [(&str, &[&str]); 11] = [
    ("directory", &["DIR"]),
    ("index", &["IDX"]),
    ("layouts", &["LAY"]),
    ("metadata", &["MD"]),
    ("variables", &["VAR", "STA"]),
    ("attributes", &["ATT"]),
    ("data", &["DAT"]),
    ("operators", &["OP"]),
    ("commit", &["COM"]),
    ("reading", &["SEL", "BUF", "LIM"]),
    ("programs", &["USE"]),
];

/// Write the tables of rules in docs/spec from reference/format/src/rule.rs.
#[derive(clap::Args)]
pub struct Spec {}

impl Spec {
    pub fn run(self, sh: &Shell) -> Result<()> {
        fresh_pages(sh)?.iter().try_for_each(|(path, text)| Ok(sh.write_file(path, text)?))
    }
}

fn fresh_pages(sh: &Shell) -> Result<Vec<(PathBuf, String)>> {
    let fresh = |&(name, prefixes): &(&str, &[&str])| {
        let path = Path::new("docs/spec").join(name).with_extension("md");
        let page = sh.read_file(&path)?;
        let (prose, _) =
            page.split_once(HEADING).with_context(|| format!("{name} has no rules"))?;
        Ok((path, format!("{prose}{HEADING}\n{}", table(prefixes)?)))
    };
    PAGES.iter().map(fresh).collect()
}

fn table(prefixes: &[&str]) -> Result<String> {
    let mut table = String::from("| Id | Level | Rule | Ground |\n| --- | --- | --- | --- |\n");
    let rules_of = |prefix| Rule::ALL.iter().filter(move |rule| rule.id().starts_with(prefix));
    for rule in prefixes.iter().copied().flat_map(rules_of) {
        let (level, text, ground) = (rule.level(), rule.summary(), rule.ground().unwrap_or("-"));
        writeln!(table, "| **{rule}** | {level} | {text} | {ground} |")?;
    }
    Ok(table)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_are_fresh() {
        let sh = Shell::new().unwrap();
        sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
        for (path, text) in fresh_pages(&sh).unwrap() {
            assert!(sh.read_file(&path).unwrap() == text, "{path:?}: run `cargo xtask spec`");
        }
    }
}
