//! Fails the first write of a run, then the second, and so on; and cuts the power after each.

use std::io;

use bp5::store::Memory;
use bp5::{FileName, Mode, Result};

use crate::faulty::{Change, Fault, Faulty};
use crate::run::{Run, readable};
use crate::{check, findings, swept};

const RESUMED: u32 = 99;

/// Creates, appends with other ranks, rolls back and goes on, and finally starts anew. `expect` is
/// told, before each call, what the dataset holds if the call does nothing, and if it does all.
fn campaign(store: &Faulty, durable: bool, expect: &mut dyn FnMut(&[u32], &[u32])) -> Result<()> {
    let two_ranks = Run { ranks: 2, ..Run::RICH };
    let sessions = [
        (Run::RICH, Mode::Create, 0, 0..2),
        (two_ranks, Mode::Append, 2, 2..4),
        (Run::SIMPLE, Mode::AppendAfter(1), 1, 10..12),
        (two_ranks, Mode::Create, 0, 20..21),
    ];
    let mut held = Vec::new();
    for (run, mode, kept, labels) in sessions {
        expect(&held, &held[..kept]);
        let mut writer = run.options().mode(mode).durable(durable).open_store(store.clone())?;
        held.truncate(kept);
        for label in labels {
            held.push(label);
            expect(&held[..held.len() - 1], &held);
            run.commit(&mut writer, label).inspect_err(|_| {
                assert!(writer.end_step().is_err(), "a failed step was committed after all");
            })?;
        }
        expect(&held, &held);
        writer.close()?;
    }
    Ok(())
}

/// The dataset holds one of the two lists of steps, `check` agrees, and a new writer can go on.
#[track_caller]
fn require_resumable(dataset: &Memory, allowed: &[Vec<u32>; 2], context: &str) {
    let (mut steps, report) = (readable(dataset), check(dataset));
    assert!(allowed.contains(&steps), "{context}: {steps:?} is not among {allowed:?}");
    assert_eq!(report.intact_steps(), steps.len(), "{context}");

    // An index that lacks its only step, or several, may have lost them: the writer must be told.
    let open = |mode| Run::RICH.options().mode(mode).open_store(dataset.clone());
    let writer = open(Mode::Append).or_else(|refusal| {
        let is_rolling_back = allowed[0].len() > allowed[1].len();
        assert!(
            !report.safe_to_append && (steps.is_empty() || is_rolling_back),
            "{context}: {refusal}"
        );
        open(Mode::AppendAfter(steps.len()))
    });
    let mut writer = writer.unwrap_or_else(|error| panic!("{context}: {error}"));
    Run::RICH.commit(&mut writer, RESUMED).unwrap();
    writer.close().unwrap();
    steps.push(RESUMED);
    assert_eq!((readable(dataset), findings(&check(dataset))), (steps, String::new()), "{context}");
}

#[test]
fn any_failed_or_torn_write_is_reported_and_loses_no_committed_step() {
    for durable in [false, true] {
        let sound = Faulty::default();
        campaign(&sound, durable, &mut |_, _| {}).unwrap();
        for (at, change) in swept(sound.changes().iter().enumerate()) {
            // A sync cannot tear, and durable mode adds nothing else.
            let kinds = if durable && !matches!(change, Change::Sync(_)) { 1 } else { 4 };
            for fault in Fault::all_at(at).into_iter().take(kinds) {
                let (store, mut allowed) = (Faulty::failing(fault), [vec![], vec![]]);
                let mut expect =
                    |before: &[u32], after: &[u32]| allowed = [before.into(), after.into()];
                let error = campaign(&store, durable, &mut expect).unwrap_err();
                assert_eq!(error.io_kind(), Some(io::ErrorKind::StorageFull), "{error}");
                require_resumable(&store.memory, &allowed, &format!("change {at}, {error}"));
            }
        }
    }
}

/// Each file keeps either all that was written to it, or only what was synced.
#[test]
fn in_durable_mode_a_power_cut_loses_no_committed_step() {
    let (store, mut expectations) = (Faulty::default(), Vec::new());
    let mut expect = |before: &[u32], after: &[u32]| {
        expectations.push((store.changes().len(), [before.to_vec(), after.to_vec()]));
    };
    campaign(&store, true, &mut expect).unwrap();

    let (written, mut synced) = (Memory::default(), Memory::default().files());
    for (number, change) in store.changes().into_iter().enumerate() {
        change.apply(&written).unwrap();
        let written = written.files();
        if let Change::Sync(file) = change {
            synced.insert(file, written[&file].clone());
        }
        let mut unsynced: Vec<FileName> = written.keys().chain(synced.keys()).copied().collect();
        unsynced.sort();
        unsynced.dedup();
        unsynced.retain(|file| written.get(file) != synced.get(file));

        let (_, allowed) = expectations.iter().rfind(|(from, _)| *from <= number).unwrap();
        for survivors in swept(0..1 << unsynced.len()) {
            let mut files = synced.clone();
            for (_, file) in
                unsynced.iter().enumerate().filter(|(bit, _)| survivors >> bit & 1 == 1)
            {
                files.remove(file);
                files.extend(written.get(file).map(|bytes| (*file, bytes.clone())));
            }
            let context = format!("after change {number}, {survivors:#b} of {unsynced:?}");
            require_resumable(&files.into_iter().collect(), allowed, &context);
        }
    }
}

#[test]
fn a_durable_commit_syncs_everything_else_before_it_writes_the_index() {
    let store = Faulty::default();
    let mut writer = Run::SIMPLE.options().durable(true).open_store(store.clone()).unwrap();
    let opened = store.changes().len();
    Run::SIMPLE.commit(&mut writer, 0).unwrap();
    let describe = |change: &Change| match change {
        Change::Write(file, ..) => format!("write {file}"),
        Change::Sync(file) => format!("sync {file}"),
        other => format!("{other:?}"),
    };
    let order: Vec<_> = store.changes()[opened..].iter().map(describe).collect();
    assert_eq!(
        order.join(", "),
        "write data.0, sync data.0, write mmd.0, sync mmd.0, write md.0, sync md.0, \
         write md.idx, sync md.idx"
    );
}
