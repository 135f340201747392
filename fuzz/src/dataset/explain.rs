//! `bp5 explain`

use std::ops::ControlFlow;

use bp5::explain::{Note, explain};

use super::{seeds, unpack};
use crate::{Target, accepted};

/// Whatever `explain` shows at an offset is what the file holds there.
pub const TARGET: Target = Target { name: "explain", run, seeds };

fn run(input: &[u8]) {
    let (_, memory) = unpack(input);
    let (files, mut file) = (memory.files(), &[][..]);
    accepted(explain(memory.clone(), None, &mut |note| {
        match note {
            Note::File(name, _) => file = files.get(&name).map_or(&[], Vec::as_slice),
            Note::Bytes(offset, bytes, _) => assert!(file[offset as usize..].starts_with(bytes)),
            Note::Heading(_) | Note::Finding(_) => {}
        }
        ControlFlow::Continue(())
    }));
}
