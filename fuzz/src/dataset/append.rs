//! An append to a dataset that may be damaged.

use bp5::{Mode, Placement, Reader, WriterOptions};

use super::{assert_sound, check, has_large_payload, seeds, unpack};
use crate::{Target, accepted};

/// An append is refused and changes nothing, or adds one step to a sound dataset.
pub const TARGET: Target = Target { name: "append", run, seeds };

fn run(input: &[u8]) {
    let (_, memory) = unpack(input);
    let reader = Reader::from_store(memory.clone()).ok();
    if reader.as_ref().is_some_and(has_large_payload) {
        return;
    }
    let order = reader.map(|reader| reader.array_order()).unwrap_or_default();
    let files = memory.files();
    let options = WriterOptions::new().mode(Mode::Append).array_order(order);
    let Some(mut writer) = accepted(options.open_store(memory.clone())) else {
        return assert!(memory.files() == files, "a refused append changed the dataset");
    };
    let put = writer.put_array("appended", &Placement::whole(), &ndarray::arr1(&[1u8, 2, 3]));
    if accepted(put.and_then(|()| writer.close())).is_some()
        && let Some(before) = check(&files.into_iter().collect()).filter(|it| it.is_sound())
    {
        assert_sound(&memory, before.steps + 1);
    }
}
