//! Every cut and every changed byte of a small dataset's metadata.

use std::ops::{ControlFlow, Range};

use bp5::check::Check;
use bp5::store::Memory;
use bp5::{FileName, Reader, Rule, Selection};

use crate::run::{Run, readable, salvaged};
use crate::{METADATA_FILES, changed, check, findings, swept, whole_steps};

const RUN: Run = Run { ranks: 2, data_files: 1, cells: 1, flushes: false, attributes: true };

/// Every byte under `--release`. Otherwise every third, which still meets each place in a word.
fn places(bytes: Range<usize>) -> impl Iterator<Item = usize> {
    swept(bytes.step_by(if cfg!(debug_assertions) { 3 } else { 1 }))
}

fn blames_a_second_writer(report: &bp5::check::Report) -> bool {
    report.findings.iter().any(|found| found.problem.rule() == Some(Rule::SingleWriter))
}

#[test]
fn no_cut_goes_unnoticed_or_gives_wrong_values() {
    let sound = RUN.dataset(2);
    for (file, bytes) in sound.files() {
        for length in places(0..bytes.len()) {
            let dataset = changed(&sound, file, |bytes| bytes.truncate(length));
            let (report, context) = (check(&dataset), format!("{file} cut to {length}"));
            assert!(!report.is_sound() && !blames_a_second_writer(&report), "{context}");
            let whole: Vec<_> = whole_steps(&report).iter().map(|&step| step as u32).collect();
            assert!(readable(&dataset).starts_with(&whole), "{context}");
            let saved = salvaged(&dataset).map_or(vec![], |(copy, _)| readable(&copy));
            assert_eq!(
                saved,
                if file == FileName::Index { vec![0, 1] } else { whole },
                "{context}"
            );
        }
    }
}

/// A changed byte may well give other values, since nothing guards them. But whatever `check` calls
/// whole must read, and whatever is salvaged must be sound.
#[test]
fn no_changed_byte_causes_a_panic() {
    let sound = RUN.dataset(2);
    for file in METADATA_FILES {
        for at in places(0..sound.files()[&file].len()) {
            // Words are eight bytes long, so each place in a word meets each mask.
            let mask = [0xff, 0x01, 0x80, 0x08, 0x20][at % 5];
            let dataset = changed(&sound, file, |bytes| bytes[at] ^= mask);
            let Ok(report) = Check::new().data(true).run_store(dataset.clone()) else { continue };
            assert!(!blames_a_second_writer(&report), "{file} at {at}: {}", findings(&report));
            if report
                .findings
                .iter()
                .all(|found| found.problem.kind() != bp5::ErrorKind::Unsupported)
            {
                read_blocks(&dataset, &whole_steps(&report));
            }
            let _if_there_is_an_index = salvaged(&dataset);
            if at % 7 == 0 {
                bp5::explain::explain(dataset, None, &mut |_| ControlFlow::Continue(())).unwrap();
            }
        }
    }
}

fn read_blocks(dataset: &Memory, steps: &[usize]) {
    let Ok(reader) = Reader::from_store(dataset.clone()) else { return assert_eq!(steps, []) };
    for &step in steps.iter().filter(|_| !reader.is_flattened()) {
        for (_, variable) in reader.step(step).unwrap().variables().unwrap() {
            let variable = variable.unwrap();
            for block in variable.blocks().filter(|block| block.value().is_none()) {
                variable.read_bytes(&Selection::block(block.number())).unwrap();
            }
        }
    }
}

#[test]
fn a_corrupt_index_is_never_blamed_on_a_second_writer() {
    for run in [Run::SIMPLE, Run::RICH] {
        let sound = run.dataset(4);
        let length = sound.files()[&FileName::Index].len();
        for at in places(64..length) {
            let byte = sound.files()[&FileName::Index][at];
            let (more, less) = (byte.wrapping_add(8), byte.wrapping_sub(1));
            for (value, count) in [(more, 1), (less, 1), (b's', 1), (0xff, 8), (0, 50), (0, 130)] {
                let fill = |index: &mut Vec<u8>| index[at..length.min(at + count)].fill(value);
                let report = check(&changed(&sound, FileName::Index, fill));
                assert!(
                    !blames_a_second_writer(&report),
                    "{count} of {value} at {at}: {}",
                    findings(&report)
                );
            }
        }
    }
}

#[test]
fn a_changed_name_is_noticed_by_the_hash_of_its_layout() {
    let renamed = changed(&Run::SIMPLE.dataset(1), FileName::Layouts, |bytes| {
        let name = bytes.windows(5).position(|window| window == b"label").unwrap();
        bytes[name] = b'b';
    });
    let rules: Vec<_> = check(&renamed).findings.iter().map(|found| found.problem.rule()).collect();
    assert_eq!(rules, [Some(Rule::LayoutId)]);
}

#[test]
fn a_changed_extreme_shows_only_when_the_data_is_checked() {
    let dataset = changed(&Run::SIMPLE.dataset(3), FileName::Data(0), |data| data[32..40].fill(0));
    assert!(check(&dataset).is_sound());
    let report = Check::new().data(true).run_store(dataset).unwrap();
    assert_eq!(whole_steps(&report), [0, 2]);
    insta::assert_snapshot!(findings(&report));
}
