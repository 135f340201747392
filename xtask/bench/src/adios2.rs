//! The workloads on ADIOS2, through its C API, with default settings. Puts and gets are deferred,
//! but for a loop that wants each piece before it asks for the next.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::{self, NonNull};

use anyhow::{Context, Result, ensure};
use libloading::Library;

use crate::dataset::{Dataset, attribute_name};
use crate::pattern::{Pattern, Piece};
use crate::workload::{Contender, verify_attribute};

/// An object of ADIOS2's; null if the call that was to make it failed.
type Handle = Option<NonNull<c_void>>;
type Sizes = *const usize;

const TYPE_FLOAT: c_int = 1;
const MODE_WRITE: c_int = 1;
const MODE_READ: c_int = 2;
const MODE_DEFERRED: c_int = 4;
const MODE_SYNC: c_int = 5;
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
    define_attribute(Handle, *const c_char, c_int, *const f32) -> Handle;
    inquire_attribute(Handle, *const c_char) -> Handle;
    attribute_data(*mut f32, *mut usize, Handle) -> c_int;
    inquire_all_variables(*mut *const Handle, *mut usize, Handle) -> c_int;
    variable_steps(*mut usize, Handle) -> c_int;
    set_selection(Handle, usize, Sizes, Sizes) -> c_int;
    set_block_selection(Handle, usize) -> c_int;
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
    fn read_attribute(&self, io: Handle, number: usize) -> Result<()> {
        let (name, mut value) = (CString::new(attribute_name(number))?, f32::NAN);
        // SAFETY: every attribute is one float.
        ok(unsafe {
            (self.attribute_data)(&mut value, &mut 1, (self.inquire_attribute)(io, name.as_ptr()))
        })?;
        verify_attribute(number, Some(value))
    }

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
        let (names, shape, count) = (c_names(dataset)?, dataset.shape(), dataset.block.as_ptr());
        let (mut start, mut arrays) = (vec![0; shape.len()], cells.chunks(dataset.array_cells()));
        let placed = |tuple: &[usize]| if dataset.is_local { ptr::null() } else { tuple.as_ptr() };
        // SAFETY: each tuple has one number per axis, and each block's cells outlive its step.
        self.with_engine(path, MODE_WRITE, |io, engine| unsafe {
            let mut variables = vec![None; names.len()];
            for step in 0..dataset.steps {
                ok((self.begin_step)(engine, STEP_APPEND, -1.0, &mut 0))?;
                for number in dataset.attributes_in(step) {
                    let name = CString::new(attribute_name(number))?;
                    (self.define_attribute)(io, name.as_ptr(), TYPE_FLOAT, &(number as f32));
                }
                for (number, array) in dataset.names_in(step).zip(&mut arrays) {
                    let (name, axes) = (names[number].as_ptr(), shape.len());
                    let variable = *variables[number].get_or_insert_with(|| {
                        (self.define_variable)(
                            io,
                            name,
                            TYPE_FLOAT,
                            axes,
                            placed(&shape),
                            placed(&start),
                            count,
                            0,
                        )
                    });
                    for (number, block) in array.chunks(dataset.block_cells()).enumerate() {
                        if dataset.blocks > 1 && !dataset.is_local {
                            dataset.set_to_start_of(number, &mut start);
                            ok((self.set_selection)(variable, axes, start.as_ptr(), count))?;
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
        let (names, mut arrays) = (c_names(dataset)?, cells.chunks_mut(dataset.array_cells()));
        let piece = if dataset.is_local { dataset.block_cells() } else { dataset.array_cells() };
        // SAFETY: each buffer has the cells of the array or block as written, and outlives its step.
        self.with_engine(path, MODE_READ, |io, engine| unsafe {
            for step in 0..dataset.steps {
                ok((self.begin_step)(engine, STEP_READ, 10.0, &mut 0))?;
                dataset.attributes_in(step).try_for_each(|new| self.read_attribute(io, new))?;
                for (name, array) in names[dataset.names_in(step)].iter().zip(&mut arrays) {
                    let variable = (self.inquire_variable)(io, name.as_ptr());
                    for (number, piece) in array.chunks_mut(piece).enumerate() {
                        if dataset.is_local {
                            ok((self.set_block_selection)(variable, number))?;
                        }
                        ok((self.get)(engine, variable, piece.as_mut_ptr(), MODE_DEFERRED))?;
                    }
                }
                ok((self.end_step)(engine))?;
            }
            Ok(())
        })
    }

    fn read_each(
        &self,
        path: &Path,
        dataset: &Dataset,
        pattern: Pattern,
        mut cells: &mut [f32],
    ) -> Result<()> {
        let (names, count) = (c_names(dataset)?, dataset.block);
        let mut start = vec![0; count.len()];
        // SAFETY: each tuple has one number per axis, and each buffer the cells of its selection.
        self.with_engine(path, MODE_RANDOM_ACCESS, |io, engine| unsafe {
            for get in pattern.gets(dataset) {
                if get.piece == Piece::Attribute {
                    self.read_attribute(io, dataset.attributes_in(get.step).start + get.item)?;
                    continue;
                }
                let name = &names[dataset.names_in(get.step)][get.item];
                let variable = (self.inquire_variable)(io, name.as_ptr());
                let own_step = if dataset.renames { 0 } else { get.step };
                ok((self.set_step_selection)(variable, own_step, get.steps(dataset).len()))?;
                match get.piece {
                    Piece::Block => ok((self.set_block_selection)(variable, get.block))?,
                    Piece::Box => {
                        dataset.set_to_start_of(get.block, &mut start);
                        ok((self.set_selection)(
                            variable,
                            count.len(),
                            start.as_ptr(),
                            count.as_ptr(),
                        ))?;
                    }
                    _ => {}
                }
                let buffer = get.take(dataset, &mut cells).as_mut_ptr();
                ok((self.get)(engine, variable, buffer, MODE_SYNC))?;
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
