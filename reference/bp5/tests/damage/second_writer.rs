//! Two programs that take no lock write one path. The early one commits some steps and waits; the
//! late one starts the dataset anew and finishes; the early one goes on at its old offsets.

use bp5::check::Report;
use bp5::store::Memory;
use bp5::{FileName, Reader, Rule};

use crate::faulty::{Change, Faulty};
use crate::run::{Run, readable, salvaged, verified};
use crate::{check, findings, golden, whole_steps};

const EARLY_LABELS: u32 = 100;

/// The writes of each of a run's commits.
fn commits(run: Run, steps: u32) -> Vec<Vec<Change>> {
    let store = Faulty::default();
    let mut writer = run.options().open_store(store.clone()).unwrap();
    let commit = |label| {
        let before = store.changes().len();
        run.commit(&mut writer, EARLY_LABELS + label).unwrap();
        store.changes().split_off(before)
    };
    (0..steps).map(commit).collect()
}

/// The late writer's dataset after these commits of the early one, and where in `md.idx` they begin.
fn collide(late: &Memory, stray: &[Vec<Change>]) -> (Memory, u64) {
    let (dataset, mut offsets): (Memory, _) = (late.files().into_iter().collect(), Vec::new());
    for change in stray.iter().flatten() {
        if let &Change::Write(FileName::Index, offset, _) = change {
            offsets.push(offset);
        }
        // A data file that the late writer does not have is of no concern to its steps.
        let _no_such_file = change.apply(&dataset);
    }
    (dataset, offsets[0])
}

/// Each way for two kinds of run to collide.
fn sweep(early: Run, late: Run, mut judge: impl FnMut(&Memory, u64, &str)) {
    let commits = commits(early, 7);
    for late_steps in [1, 4] {
        let finished = late.dataset(late_steps);
        for (before, after) in [(1, 1), (2, 1), (2, 3), (3, 2), (6, 1)] {
            let (dataset, offset) = collide(&finished, &commits[before..before + after]);
            let context =
                format!("{before} + {after} steps of {early:?}, {late_steps} of {late:?}");
            judge(&dataset, offset, &context);
        }
    }
}

#[track_caller]
fn require_right(dataset: &Memory, report: &Report, context: &str) {
    let reader = Reader::from_store(dataset.clone()).unwrap();
    for step in whole_steps(report) {
        verified(reader.step(step)).unwrap_or_else(|error| panic!("{context}: {error}"));
    }
}

fn run(ranks: usize, cells: usize, is_rich: bool) -> Run {
    let data_files = if is_rich { ranks } else { 1 };
    Run { ranks, data_files, cells, flushes: is_rich, attributes: false }
}

#[test]
fn the_windows_failure_is_explained() {
    let report = check(&golden("adios2-2.12.1/x86_64-linux/two-writers"));
    assert_eq!((whole_steps(&report), report.safe_to_append), (vec![0], false));
    insta::assert_snapshot!(findings(&report));
}

#[test]
fn a_writer_of_other_ranks_is_recognized_wherever_it_lands() {
    let (ranks, mut spared) = ([1, 2, 3, 5, 12], 0);
    let pairs = ranks.into_iter().flat_map(|a| ranks.map(|b| (a, b))).filter(|(a, b)| a != b);
    for (early_ranks, late_ranks) in pairs {
        for (early_cells, late_cells, is_rich) in [(1, 9, false), (9, 1, false), (2, 3, true)] {
            let (early, late) =
                (run(early_ranks, early_cells, is_rich), run(late_ranks, late_cells, is_rich));
            sweep(early, late, |dataset, offset, context| {
                let report = check(dataset);
                let (first, context) =
                    (&report.findings[0].problem, format!("{context}: {}", findings(&report)));
                assert_eq!(
                    (first.file(), first.rule()),
                    (Some(FileName::Index), Some(Rule::SingleWriter)),
                    "{context}"
                );
                let diagnosis = format!(
                    "from {offset} on look like a second writer's step record, from a {early_ranks}-rank run"
                );
                assert!(first.message().starts_with("record "), "{context}");
                assert!(
                    first.message().contains(&diagnosis) && !report.safe_to_append,
                    "{context}"
                );
                require_right(dataset, &report, &context);
                spared += whole_steps(&report).len();
            });
        }
    }
    assert!(spared > 0, "calling no step whole would be too easy");
}

/// Its records fall exactly on the late writer's, so only `md.0` can give it away.
#[test]
fn a_writer_of_the_same_ranks_is_recognized_by_its_other_metadata() {
    for ranks in [1, 2, 7] {
        let (plain, with_attributes) =
            (run(ranks, 3, false), Run { attributes: true, ..run(ranks, 3, false) });
        for (early, late) in [(plain, with_attributes), (with_attributes, plain)] {
            sweep(early, late, |dataset, _, context| {
                let report = check(dataset);
                let context = format!("{context}: {}", findings(&report));
                assert!(findings(&report).contains("a second writer's step"), "{context}");
                require_right(dataset, &report, &context);
            });
        }
    }
}

/// Nothing in the metadata is amiss if both write the same variables from the same ranks. Each step
/// is then wholly one writer's, or its data collides with another step's.
#[test]
fn a_twin_writer_is_caught_by_its_data_or_leaves_whole_steps() {
    for (early_cells, late_cells) in [(4, 4), (2, 5), (5, 2), (4, 40), (40, 4)] {
        sweep(run(2, early_cells, false), run(2, late_cells, false), |dataset, _, context| {
            let report = check(dataset);
            require_right(dataset, &report, context);
            let (copy, saved) = salvaged(dataset).unwrap();
            assert_eq!(readable(&copy).len(), saved.kept_steps(), "{context}");
        });
    }
}

#[test]
fn the_record_that_was_hit_is_named() {
    // A 12-rank record takes 129 bytes and a 1-rank record 41, so stray ones land deep inside.
    let (commits, late) = (commits(run(1, 1, false), 9), run(12, 1, false).dataset(3));
    for (commit, named) in [
        (1, "record 0, from byte 64"),
        (4, "record 1, from byte 193"),
        (7, "record 2, from byte 322"),
    ] {
        let (dataset, offset) = collide(&late, &commits[commit..=commit]);
        let damage = check(&dataset).findings.remove(0).problem;
        assert!(damage.message().starts_with(named), "{damage}");
        assert_eq!(damage.offset(), Some(offset));
    }
}
