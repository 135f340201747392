//! Datasets that the project does not hold, from the folder that `BP5_EXTRA_DATASETS` names.
//!
//! Each one at any depth must pass the fullest check, or fail it if it lies under `damaged`.
//! Those named like ADIOS2's archived outputs, such as `Common.s390x.bp5`, must also hold the same
//! as the others of their set.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bp5::check::Check;
use bp5::{Complex, Selection};

use crate::*;

fn datasets_under(folder: &Path) -> Vec<PathBuf> {
    if folder.join("md.idx").exists() {
        return vec![folder.to_owned()];
    }
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|entry| entry.is_dir()).flat_map(|entry| datasets_under(&entry)).collect()
}

/// Every value and statistic, as text.
fn contents(reader: &Reader) -> Vec<String> {
    let mut lines = listed(reader.attributes());
    for step in reader.steps() {
        for (name, variable) in step.unwrap().variables().unwrap() {
            let variable = variable.unwrap();
            lines.push(format!(
                "{name} {} {:?} {:?}",
                variable.element_type(),
                variable.shape(),
                range_of(&variable)
            ));
            lines.extend(variable.blocks().map(|block| match block.value() {
                Some(value) => value.to_string(),
                None => {
                    let numbers = variable
                        .read::<Complex<f64>>(&Selection::block(block.number()).converted());
                    format!("{:?} {:?}", block.start(), numbers.unwrap().as_slice())
                }
            }));
        }
    }
    lines
}

#[test]
#[ignore = "needs BP5_EXTRA_DATASETS"]
fn extra_datasets_read_whole() {
    let folder = std::env::var_os("BP5_EXTRA_DATASETS").expect("BP5_EXTRA_DATASETS names a folder");
    let datasets = datasets_under(Path::new(&folder));
    assert!(!datasets.is_empty(), "{folder:?} holds no dataset");

    let mut sets = BTreeMap::new();
    for path in datasets {
        let report = Check::new().data(true).run(&path).unwrap();
        let is_damaged = path.strip_prefix(&folder).unwrap().iter().any(|part| part == "damaged");
        assert_eq!(report.is_sound(), !is_damaged, "{path:?}: {:#?}", report.findings);

        let name = path.file_name().unwrap().to_string_lossy();
        if let Some((set @ ("Common" | "Attribute"), _)) = name.split_once('.') {
            let reader = Reader::open(&path).unwrap();
            if set == "Common" {
                assert_eq!((reader.step_count(), reader.step(0).unwrap().ranks()), (10, 4));
            } else {
                assert_eq!(reader.attributes().unwrap().len(), 4);
                assert!(
                    elements::<f32>(&reader, 0, "bpFloats")
                        .into_iter()
                        .eq((0..40u8).map(f32::from))
                );
            }
            let found = contents(&reader);
            assert_eq!(
                sets.entry(set.to_owned()).or_insert_with(|| found.clone()),
                &found,
                "{path:?}"
            );
        }
    }
}
