//! The library is held equal to the plain reference, in values and in what is refused.
#![cfg(feature = "bzip2")]

mod agreement;
mod program;

use std::fs;
use std::path::Path;

use agreement::{Fact, assert_agreement};
use bp5::check::Check;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

const FILES: [&str; 4] = ["md.idx", "mmd.0", "md.0", "data.0"];

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() }
}

#[derive(Clone, Debug)]
enum Harm {
    Cut,
    Set(u8),
    Add(i8),
}

fn harm(path: &Path, at: Index, harm: &Harm) {
    let mut bytes = fs::read(path).unwrap_or_default();
    let at = at.index(bytes.len() + 1);
    match (harm, bytes.get_mut(at)) {
        (&Harm::Set(new), Some(byte)) => *byte = new,
        (&Harm::Add(more), Some(byte)) => *byte = byte.wrapping_add_signed(more),
        _ => bytes.truncate(at),
    }
    fs::write(path, bytes).unwrap();
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn both_readers_read_the_same_from_both_writers(program in program::programs(), seed: u64) {
        let (library, plain) = (tempfile::tempdir()?, tempfile::tempdir()?);
        program.write(library.path(), plain.path());
        let read = [&library, &plain].map(|folder| assert_agreement(folder.path(), seed).unwrap());
        prop_assert!(!read[0].contains(&Fact::Cells(None)) || read[0].iter().any(is_of_strings));
        prop_assert_eq!(&read[0], &read[1]);
        let report = Check::new().data(true).run(&plain)?;
        prop_assert!(report.is_sound() && report.closed, "{report:?}");
    }

    #[test]
    fn both_readers_refuse_the_same_damage(
        program in program::programs(),
        harms in proptest::collection::vec(
            (0..FILES.len(), any::<Index>(), prop_oneof![
                1 => Just(Harm::Cut),
                2 => any::<u8>().prop_map(Harm::Set),
                4 => (-8..=8i8).prop_map(Harm::Add),
            ]),
            8,
        ),
    ) {
        let (library, plain) = (tempfile::tempdir()?, tempfile::tempdir()?);
        program.write(library.path(), plain.path());
        for (file, at, how) in harms {
            let path = library.path().join(FILES[file]);
            let sound = fs::read(&path).unwrap_or_default();
            harm(&path, at, &how);
            assert_agreement(library.path(), 0);
            fs::write(path, sound)?;
        }
    }
}

fn is_of_strings(fact: &Fact) -> bool {
    matches!(fact, Fact::Variable(_, _, bp5::ElementType::String, _))
}

#[test]
fn both_readers_read_the_same_from_every_release_and_platform() {
    let mut read = 0;
    for dataset in bp5_golden::all() {
        let folder = tempfile::tempdir().unwrap();
        for file in dataset.files {
            fs::write(folder.path().join(file.name), file.bytes).unwrap();
        }
        println!("{}", dataset.name);
        read += usize::from(assert_agreement(folder.path(), 0).is_some());
    }
    assert!(read >= 30, "only {read} datasets were read");
}
