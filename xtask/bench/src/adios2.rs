//! The workloads on ADIOS2, through its C API, with deferred puts and gets and default settings.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::{self, NonNull};

use anyhow::{Context, Result, ensure};
use libloading::Library;

use crate::dataset::Dataset;
use crate::workload::Contender;

/// An object of ADIOS2's; null if the call that was to make it failed.
type Handle = Option<NonNull<c_void>>;
type Sizes = *const usize;

const TYPE_FLOAT: c_int = 1;
const MODE_WRITE: c_int = 1;
const MODE_READ: c_int = 2;
const MODE_DEFERRED: c_int = 4;
const MODE_RANDOM_ACCESS: c_int = 6;
const STEP_APPEND: c_int = 0;
const STEP_READ: c_int = 2;

macro_rules! functions {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {
        pub struct Adios2 {
            $($name: unsafe extern "C" fn($($argument),*) -> $result,)*
            _library: Library,
        }

        impl Adios2 {
            pub fn load(path: &Path) -> Result<Self> {
                // SAFETY: the path names libadios2_c, whose headers give these signatures.
                unsafe {
                    let library = Library::new(path)?;
                    Ok(Self {
                        $($name: *library.get(concat!("adios2_", stringify!($name)).as_bytes())?,)*
                        _library: library,
                    })
                }
            }
        }
    };
}

functions! {
    init_serial() -> Handle;
    declare_io(Handle, *const c_char) -> Handle;
    open(Handle, *const c_char, c_int) -> Handle;
    define_variable(Handle, *const c_char, c_int, usize, Sizes, Sizes, Sizes, c_int) -> Handle;
    inquire_variable(Handle, *const c_char) -> Handle;
    inquire_all_variables(*mut *const Handle, *mut usize, Handle) -> c_int;
    variable_steps(*mut usize, Handle) -> c_int;
    set_selection(Handle, usize, Sizes, Sizes) -> c_int;
    set_step_selection(Handle, usize, usize) -> c_int;
    begin_step(Handle, c_int, f32, *mut c_int) -> c_int;
    put(Handle, Handle, *const f32, c_int) -> c_int;
    get(Handle, Handle, *mut f32, c_int) -> c_int;
    perform_gets(Handle) -> c_int;
    end_step(Handle) -> c_int;
    close(Handle) -> c_int;
}

fn ok(status: c_int) -> Result<()> {
    ensure!(status == 0, "ADIOS2 returned the error {status}");
    Ok(())
}

fn c_names(dataset: &Dataset) -> Result<Vec<CString>> {
    Ok(dataset.names().into_iter().map(CString::new).collect::<Result<_, _>>()?)
}

impl Adios2 {
    /// Lends `work` an IO and an open engine, then closes the engine.
    fn with_engine<T>(
        &self,
        path: &Path,
        mode: c_int,
        work: impl FnOnce(Handle, Handle) -> Result<T>,
    ) -> Result<T> {
        let path = CString::new(path.as_os_str().as_encoded_bytes())?;
        // SAFETY: the texts outlive the calls, and ADIOS2 checks each handle for null.
        unsafe {
            let io = (self.declare_io)((self.init_serial)(), c"bench".as_ptr());
            let engine = Some(
                (self.open)(io, path.as_ptr(), mode).context("ADIOS2 cannot open the dataset")?,
            );
            let result = work(io, engine)?;
            ok((self.close)(engine)).map(|()| result)
        }
    }
}

impl Contender for Adios2 {
    fn write(&self, path: &Path, dataset: &Dataset, cells: &[f32]) -> Result<()> {
        let (shape, mut start, count) =
            (dataset.shape(), dataset.block_start(0), dataset.block.as_ptr());
        // SAFETY: each tuple has one number per axis, and each block's cells outlive its step.
        self.with_engine(path, MODE_WRITE, |io, engine| unsafe {
            let define = |name: &CString| {
                (self.define_variable)(
                    io,
                    name.as_ptr(),
                    TYPE_FLOAT,
                    shape.len(),
                    shape.as_ptr(),
                    start.as_ptr(),
                    count,
                    0,
                )
            };
            let variables: Vec<_> = c_names(dataset)?.iter().map(define).collect();
            for step in cells.chunks(dataset.variables * dataset.array_cells()) {
                ok((self.begin_step)(engine, STEP_APPEND, -1.0, &mut 0))?;
                for (&variable, array) in variables.iter().zip(step.chunks(dataset.array_cells())) {
                    for (number, block) in array.chunks(dataset.block_cells()).enumerate() {
                        if dataset.blocks > 1 {
                            start[0] = number * dataset.block[0];
                            ok((self.set_selection)(variable, shape.len(), start.as_ptr(), count))?;
                        }
                        ok((self.put)(engine, variable, block.as_ptr(), MODE_DEFERRED))?;
                    }
                }
                ok((self.end_step)(engine))?;
            }
            Ok(())
        })
    }

    fn read_all(&self, path: &Path, dataset: &Dataset, cells: &mut [f32]) -> Result<()> {
        let names = c_names(dataset)?;
        // SAFETY: each buffer has the cells of the array as written, and outlives its step.
        self.with_engine(path, MODE_READ, |io, engine| unsafe {
            for step in cells.chunks_mut(dataset.variables * dataset.array_cells()) {
                ok((self.begin_step)(engine, STEP_READ, 10.0, &mut 0))?;
                for (name, array) in names.iter().zip(step.chunks_mut(dataset.array_cells())) {
                    let variable = (self.inquire_variable)(io, name.as_ptr());
                    ok((self.get)(engine, variable, array.as_mut_ptr(), MODE_DEFERRED))?;
                }
                ok((self.end_step)(engine))?;
            }
            Ok(())
        })
    }

    fn read_box(
        &self,
        path: &Path,
        steps: usize,
        start: &[usize],
        count: &[usize],
        cells: &mut [f32],
    ) -> Result<()> {
        ensure!(
            start.len() == count.len() && cells.len() == steps * count.iter().product::<usize>()
        );
        // SAFETY: the buffer has the cells of the selection, as just checked.
        self.with_engine(path, MODE_RANDOM_ACCESS, |io, engine| unsafe {
            let variable = (self.inquire_variable)(io, c"v0".as_ptr());
            ok((self.set_selection)(variable, start.len(), start.as_ptr(), count.as_ptr()))?;
            ok((self.set_step_selection)(variable, 0, steps))?;
            ok((self.get)(engine, variable, cells.as_mut_ptr(), MODE_DEFERRED))?;
            ok((self.perform_gets)(engine))
        })
    }

    fn list(&self, path: &Path) -> Result<Vec<usize>> {
        // SAFETY: ADIOS2 returns an array of `count` handles.
        self.with_engine(path, MODE_RANDOM_ACCESS, |io, _| unsafe {
            let (mut variables, mut count) = (ptr::null(), 0);
            ok((self.inquire_all_variables)(&mut variables, &mut count, io))?;
            let steps_of = |number| {
                let mut steps = 0;
                ok((self.variable_steps)(&mut steps, *variables.add(number))).map(|()| steps)
            };
            (0..count).map(steps_of).collect()
        })
    }
}
