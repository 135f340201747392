//! Device buffers against host buffers, which are their specification. `ci/gpu.sh` runs the tests
//! that need a GPU, one at a time; elsewhere they show as ignored.
#![allow(unsafe_code, reason = "cudarc uploads only some types safely")]

mod contract;
mod resources;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use bp5::cuda::cudarc::driver::CudaStream;
use bp5::{ErrorKind, Placement, Reader, Source, Variable, WriterOptions};
use tempfile::TempDir;

fn stream() -> Arc<CudaStream> {
    bp5::cuda::context(0).unwrap().new_stream().unwrap()
}

/// A dataset with one block of the variable "a".
fn written(options: WriterOptions, placement: Placement<'_>, source: &dyn Source) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = options.open(&folder).unwrap();
    writer.put_array("a", &placement, source).unwrap();
    writer.close().unwrap();
    folder
}

fn whole(source: &dyn Source) -> TempDir {
    written(WriterOptions::new(), Placement::whole(), source)
}

fn variable(folder: impl AsRef<Path>) -> Variable {
    Reader::open(folder).unwrap().step(0).unwrap().variable("a").unwrap()
}

fn files(folder: &TempDir) -> BTreeMap<String, Vec<u8>> {
    let read = |name: &str| (name.to_owned(), fs::read(folder.path().join(name)).unwrap());
    ["md.idx", "md.0", "mmd.0", "data.0"].map(read).into()
}

#[test]
fn a_missing_gpu_is_an_error_that_says_so() {
    let error = bp5::cuda::context(9999).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Device);
    assert!(error.to_string().contains("GPU"), "{error}");
}
