//! `docs/spec/` agrees with the library, and with everything that cites it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use bp5::format::layout_id::LayoutId;
use bp5::store::Memory;
use bp5::{FileName, Reader, Rule, Selection, Value};

const TEXT_EXTENSIONS: [&str; 12] =
    ["rs", "py", "pyi", "c", "md", "toml", "json", "snap", "html", "js", "sh", "yml"];

/// What tests cite to see an unknown rule refused.
const NO_SUCH_RULE: &str = "VAR-99";

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The text files under `folder`, leaving out what builds and virtual environments put there.
fn texts(folder: &Path) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let path = entry.path();
        let is_foreign = ["target", "shared", ".git"].iter().any(|name| path.ends_with(name))
            || ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"]
                .iter()
                .any(|mark| path.join(mark).exists());
        if entry.file_type().unwrap().is_dir() && !is_foreign {
            found.extend(texts(&path));
        } else if TEXT_EXTENSIONS.iter().any(|&known| path.extension() == Some(known.as_ref())) {
            let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
            found.push((path, text));
        }
    }
    found
}

/// The id and level in each row of a table of rules.
fn definitions() -> Vec<(String, String)> {
    let pages = texts(&repository().join("docs/spec"));
    let rows = pages.iter().flat_map(|(_, text)| text.lines()).filter_map(|line| {
        let (id, rest) = line.strip_prefix("| **")?.split_once("** | ")?;
        Some((id.to_owned(), rest.split_once(" |")?.0.to_owned()))
    });
    rows.collect()
}

/// Everything in `text` that has the form of an id and the prefix of a known one.
fn citations(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('-').filter_map(|(dash, _)| {
        let start = text[..dash].trim_end_matches(|c: char| c.is_ascii_alphanumeric()).len();
        let digits = text[dash + 1..].bytes().take_while(u8::is_ascii_digit).count();
        let is_known = || Rule::ALL.iter().any(|rule| rule.id().starts_with(&text[start..=dash]));
        (digits > 0 && is_known()).then(|| &text[start..=dash + digits])
    })
}

#[test]
fn each_rule_is_defined_once_at_the_librarys_level() {
    let mut library: Vec<_> =
        Rule::ALL.iter().map(|rule| (rule.to_string(), rule.level().to_string())).collect();
    let mut specification = definitions();
    library.sort();
    specification.sort();
    assert_eq!(specification, library);
}

#[test]
fn every_cited_rule_is_defined() {
    let defined: BTreeSet<_> = definitions().into_iter().map(|(id, _)| id).collect();
    let (mut cited, mut undefined) = (BTreeSet::new(), Vec::new());
    for (path, text) in texts(&repository()) {
        for id in citations(&text).filter(|&id| id != NO_SUCH_RULE) {
            cited.insert(id.to_owned());
            if !defined.contains(id) {
                undefined.push(format!("{} cites {id}", path.display()));
            }
        }
    }
    assert!(undefined.is_empty(), "{undefined:#?}");
    assert_eq!(cited, defined, "the search misses citations");
}

/// The bytes of a listing in the notation that `example.md` explains.
fn assemble(listing: &str) -> Vec<u8> {
    let hexadecimal = |digits| u64::from_str_radix(digits, 16).unwrap();
    let mut bytes = Vec::new();
    for line in listing.lines() {
        let mut words = line.split_whitespace().take_while(|&word| word != "#");
        let Some(offset) = words.next() else { continue };
        assert_eq!(hexadecimal(offset), bytes.len() as u64, "{line}");
        for word in words {
            if let Some(count) = word.strip_prefix("00*") {
                bytes.resize(bytes.len() + count.parse::<usize>().unwrap(), 0);
            } else if let Some((number, size)) = word.split_once(':') {
                bytes.extend(&hexadecimal(number).to_le_bytes()[..size.parse().unwrap()]);
            } else if let Ok(byte) = u8::from_str_radix(word, 16) {
                bytes.push(byte);
            } else {
                bytes.extend(word.trim_matches('"').bytes());
                bytes.push(if word.ends_with('"') { 0 } else { b' ' });
            }
        }
    }
    bytes
}

#[test]
fn the_worked_example_reads_as_it_says() {
    let page = fs::read_to_string(repository().join("docs/spec/example.md")).unwrap();
    let listings = page.split("## `").skip(1).map(|section| {
        let name = FileName::parse(section.split('`').next().unwrap()).unwrap();
        (name, assemble(section.split("```").nth(1).unwrap()))
    });
    let memory = Memory::from_iter(listings);
    let layouts = &memory.files()[&FileName::Layouts];
    assert_eq!(LayoutId::of(&layouts[28..]).0, layouts[16..28]);

    let step = Reader::from_store(memory).unwrap().step(0).unwrap();
    assert_eq!(step.variable("n").unwrap().value(), Some(&Value::I32(42)));
    let v = step.variable("v").unwrap().read::<i16>(&Selection::all()).unwrap();
    assert_eq!(v.as_slice().unwrap(), [0, 7, 8, 9, 0]);
}
