//! Tiny files that claim a lot, and large ones that are sound, in 256 MiB of address space or less.
//! An emulator needs more than that for itself, so these run only natively.

use std::process::Command;

use bp5::format::layout::{Entry, Field, Layout, Struct};
use bp5::format::layout_id::LayoutId;
use bp5::{Operator, Placement};

use crate::{Desk, Outcome};

const HUGE: u64 = 1 << 40;

fn capped(desk: &Desk, mebibytes: u64, arguments: &str) -> Outcome {
    limited(desk, &format!("-v {}", mebibytes << 10), arguments)
}

fn limited(desk: &Desk, limit: &str, arguments: &str) -> Outcome {
    let script = format!("ulimit {limit}; exec \"$0\" {arguments}");
    let mut command = Command::new("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_bp5")]).current_dir(&desk.0);
    Outcome::of(command)
}

/// Every command ends by itself, and `check` gives this reason.
#[track_caller]
fn require_refused(desk: &Desk, reason: &str) {
    let check = capped(desk, 256, "check run.bp --data");
    assert!(check.status == 1 && check.stdout.contains(reason), "{}{}", check.stdout, check.stderr);
    for arguments in ["dump run.bp v", "diff run.bp run.bp"] {
        assert!(matches!(capped(desk, 256, arguments).status, 1 | 2), "{arguments}");
    }
    for arguments in ["ls run.bp", "explain run.bp", "salvage run.bp copy.bp"] {
        assert!(capped(desk, 256, arguments).status <= 1, "{arguments}");
    }
}

fn set_word(bytes: &mut [u8], at: usize, word: u64) {
    bytes[at..at + 8].copy_from_slice(&word.to_le_bytes());
}

/// Replaces the first run of these words, at any offset.
fn replace(desk: &Desk, file: &str, old: &[u64], new: &[u64]) {
    let bytes_of =
        |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let (old, new) = (bytes_of(old), bytes_of(new));
    desk.change(file, |bytes| {
        let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
        bytes[at..at + new.len()].copy_from_slice(&new);
    });
}

/// One step, in which `v` is 777 zeros.
fn one_block(placement: Placement<'_>) -> Desk {
    Desk::new().written("run.bp", 1, |writer| writer.put_array("v", &placement, &[0.0; 777]))
}

#[test]
fn huge_counts_in_the_index() {
    let ranks = [(65, 8 * (3 + HUGE)), (73, HUGE)];
    let flushes = [(106, 8 * (4 + 2 * HUGE)), (130, HUGE)];
    for (words, reason) in [
        (&ranks[..], "list of data files needs"),
        (&flushes, "list of data positions needs"),
        (&[(122, HUGE)], "cut short"),
    ] {
        let desk = one_block(Placement::whole());
        desk.change("run.bp/md.idx", |index| {
            words.iter().for_each(|&(at, word)| set_word(index, at, word))
        });
        require_refused(&desk, reason);
    }
}

#[test]
fn huge_counts_in_a_layout() {
    for (at, reason) in [(8, "an entry needs"), (44, "the field table needs")] {
        let desk = one_block(Placement::whole());
        desk.change("run.bp/mmd.0", |layouts| layouts[at..at + 4].fill(0x7f));
        require_refused(&desk, reason);
    }
}

#[test]
fn huge_counts_in_a_record() {
    for (counts, reason) in
        [([1, HUGE, HUGE], "but only"), ([HUGE, 1, HUGE], "dimensions are more than 32")]
    {
        let desk = one_block(Placement::whole());
        replace(&desk, "run.bp/md.0", &[1, 1, 1], &counts);
        require_refused(&desk, reason);
    }
}

#[test]
fn a_huge_block() {
    let desk = one_block(Placement::whole());
    replace(&desk, "run.bp/md.0", &[777, 777], &[HUGE, HUGE]);
    require_refused(&desk, "cut short");
}

#[test]
fn a_huge_shape_around_a_small_block() {
    let desk = one_block(Placement::global(&[HUGE], &[0]));
    assert_eq!(capped(&desk, 256, "dump run.bp v --npy v.npy").status, 2);
    for arguments in [
        "check run.bp --data",
        "diff run.bp run.bp",
        "salvage run.bp copy.bp",
        "dump run.bp v --block 0",
    ] {
        assert_eq!(capped(&desk, 256, arguments).status, 0, "{arguments}");
    }
}

#[test]
fn a_layout_that_contains_itself() {
    let desk = one_block(Placement::whole());
    let ring =
        |name: &str, inner: &str| Struct::new(name, 8, vec![Field::new("next", inner, 8, 0)]);
    let description = Layout::encode(&ring("MetaData", "A"), &[ring("A", "B"), ring("B", "A")]);
    desk.change("run.bp/mmd.0", |layouts| {
        let id = LayoutId(layouts[16..28].try_into().unwrap());
        layouts.clear();
        Entry::encode(id, &description, layouts);
    });
    require_refused(&desk, "contain themselves");
}

#[test]
fn a_payload_that_inflates_past_its_block() {
    let compressed = Placement::local().operator(Operator::Bzip2);
    let cells = 1 << 20;
    let desk = Desk::new()
        .written("run.bp", 1, |writer| writer.put_array("v", &compressed, &vec![0u8; cells]));
    replace(&desk, "run.bp/md.0", &[cells as u64], &[8]);
    desk.change("run.bp/data.0", |payload| {
        set_word(payload, 4, 8);
        payload[24..28].copy_from_slice(&8u32.to_le_bytes());
    });
    require_refused(&desk, "[OP-1]");
}

#[test]
fn a_payload_that_claims_a_huge_block() {
    let desk = one_block(Placement::local().operator(Operator::Bzip2));
    replace(&desk, "run.bp/md.0", &[777], &[1 << 27]);
    desk.change("run.bp/data.0", |payload| {
        set_word(payload, 4, 1 << 30);
        payload[24..28].copy_from_slice(&(1u32 << 30).to_le_bytes());
    });
    require_refused(&desk, "[OP-1]");
}

#[test]
fn an_array_larger_than_the_memory_allowed_is_streamed() {
    let half = vec![0.5f64; 5 << 20];
    let desk = Desk::new().written("run.bp", 1, |writer| {
        (0..2).try_for_each(|_| writer.put_array("v", &Placement::joined(0), &half))
    });
    for arguments in ["salvage run.bp copy.bp", "diff run.bp copy.bp", "dump run.bp v --npy v.npy"]
    {
        let outcome = capped(&desk, 64, arguments);
        assert_eq!(outcome.status, 0, "{arguments}: {}", outcome.stderr);
    }
    assert_eq!(desk.path("v.npy").metadata().unwrap().len(), 128 + (80 << 20));

    desk.change("copy.bp/data.0", |data| set_word(data, 8 * 7_000_001, 0));
    let difference = capped(&desk, 64, "diff run.bp copy.bp").stdout;
    assert_eq!(difference, "step 0, variable \"v\": at [7000001] A has 0.5, B has 0.0\n");
}

#[test]
fn more_data_files_than_may_be_open() {
    let desk = Desk::new().written("run.bp", 300, |writer| {
        (0..300).try_for_each(|rank| {
            writer.rank(rank)?.put_array("v", &Placement::global(&[300], &[rank as u64]), &[1.5])
        })
    });
    assert!(desk.path("run.bp/data.299").exists());
    for arguments in ["check run.bp --data", "salvage run.bp copy.bp", "diff run.bp copy.bp"] {
        let outcome = limited(&desk, "-n 100", arguments);
        assert_eq!(outcome.status, 0, "{arguments}: {}", outcome.stderr);
    }
}
