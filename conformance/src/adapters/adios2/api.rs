//! ADIOS2's C API, loaded at run time. These declarations hold from 2.9 on.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;

use anyhow::Context;
use libloading::Library;

use crate::protocol::Type;

/// An ADIOS, an IO, an engine, a variable, an attribute or an operator.
pub type Handle = *mut c_void;
type Text = *const c_char;
type Tuple = *const usize;

pub const WRITE: c_int = 1;
pub const READ: c_int = 2;
pub const APPEND: c_int = 3;
pub const SYNC: c_int = 5;
pub const READ_RANDOM_ACCESS: c_int = 6;
pub const STEP_APPEND: c_int = 0;
pub const STEP_READ: c_int = 2;
pub const GLOBAL_VALUE: c_int = 0;
pub const LOCAL_ARRAY: c_int = 4;
pub const JOINED_DIM: usize = usize::MAX - 1;
pub const LOCAL_VALUE_DIM: usize = usize::MAX - 2;

/// The types, each at the position of its code.
pub const TYPES: [Type; 14] = {
    use Type::*;
    [String, F32, F64, C64, C128, I8, I16, I32, I64, U8, U16, U32, U64, LongDouble]
};

/// A union of all primitive types, on a host whose `long double` takes 16 bytes.
#[repr(C, align(16))]
pub struct Primitive(pub [u8; 16]);

/// Whether [`BlockInfo`] has the layout of this host.
pub const HAS_BLOCK_INFO: bool = cfg!(all(
    target_pointer_width = "64",
    not(any(target_env = "msvc", target_arch = "s390x")),
    not(all(target_vendor = "apple", target_arch = "aarch64"))
));

#[repr(C)]
pub struct BlockInfo {
    writer: c_int,
    number: usize,
    pub start: Tuple,
    pub count: Tuple,
    pub min: Primitive,
    pub max: Primitive,
    value: Primitive,
}

#[repr(C)]
pub struct VariableInfo {
    pub dimensions: c_int,
    pub shape: Tuple,
    is_value: c_int,
    is_reversed: c_int,
    pub block_count: usize,
    pub blocks: *const BlockInfo,
}

macro_rules! functions {
    ($(fn $name:ident($($argument:ty),*) -> $result:ty;)*) => {
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> $result,)*
            /// From 2.12. Without a buffer it gives the length.
            pub get_string:
                Option<unsafe extern "C" fn(Handle, Handle, *mut c_void, *mut usize) -> c_int>,
        }

        impl Api {
            fn from_library(library: &'static Library) -> Result<Self, libloading::Error> {
                // SAFETY: each function has the signature that ADIOS2's headers declare, and the
                // library is never unloaded.
                unsafe {
                    Ok(Self {
                        $($name: *library.get(concat!("adios2_", stringify!($name)))?,)*
                        get_string: library.get("adios2_get_string").ok().map(|symbol| *symbol),
                    })
                }
            }
        }
    };
}

functions! {
    fn init_serial() -> Handle;
    fn finalize(Handle) -> c_int;
    fn declare_io_order(Handle, Text, c_int) -> Handle;
    fn define_operator(Handle, Text, Text) -> Handle;
    fn set_engine(Handle, Text) -> c_int;
    fn set_parameter(Handle, Text, Text) -> c_int;
    fn open(Handle, Text, c_int) -> Handle;
    fn close(Handle) -> c_int;
    fn begin_step(Handle, c_int, f32, *mut c_int) -> c_int;
    fn end_step(Handle) -> c_int;
    fn steps(*mut usize, Handle) -> c_int;
    fn current_step(*mut usize, Handle) -> c_int;
    fn put(Handle, Handle, *const c_void, c_int) -> c_int;
    fn get(Handle, Handle, *mut c_void, c_int) -> c_int;
    fn perform_data_write(Handle) -> c_int;
    fn define_variable(Handle, Text, c_int, usize, Tuple, Tuple, Tuple, c_int) -> Handle;
    fn inquire_variable(Handle, Text) -> Handle;
    fn inquire_all_variables(*mut *const Handle, *mut usize, Handle) -> c_int;
    fn set_shape(Handle, usize, Tuple) -> c_int;
    fn set_selection(Handle, usize, Tuple, Tuple) -> c_int;
    fn set_memory_selection(Handle, usize, Tuple, Tuple) -> c_int;
    fn set_block_selection(Handle, usize) -> c_int;
    fn set_step_selection(Handle, usize, usize) -> c_int;
    fn add_operation(*mut usize, Handle, Handle, Text, Text) -> c_int;
    fn remove_operations(Handle) -> c_int;
    fn variable_name(*mut c_char, *mut usize, Handle) -> c_int;
    fn variable_type(*mut c_int, Handle) -> c_int;
    fn variable_shapeid(*mut c_int, Handle) -> c_int;
    fn variable_ndims(*mut usize, Handle) -> c_int;
    fn variable_shape(*mut usize, Handle) -> c_int;
    fn variable_count(*mut usize, Handle) -> c_int;
    fn variable_steps(*mut usize, Handle) -> c_int;
    fn variable_min(*mut c_void, Handle) -> c_int;
    fn variable_max(*mut c_void, Handle) -> c_int;
    fn inquire_blockinfo(Handle, Handle, usize) -> *mut VariableInfo;
    fn define_attribute(Handle, Text, c_int, *const c_void) -> Handle;
    fn define_attribute_array(Handle, Text, c_int, *const c_void, usize) -> Handle;
    fn remove_attribute(*mut c_int, Handle, Text) -> c_int;
    fn inquire_all_attributes(*mut *const Handle, *mut usize, Handle) -> c_int;
    fn attribute_name(*mut c_char, *mut usize, Handle) -> c_int;
    fn attribute_type(*mut c_int, Handle) -> c_int;
    fn attribute_is_value(*mut c_int, Handle) -> c_int;
    fn attribute_size(*mut usize, Handle) -> c_int;
    fn attribute_data(*mut c_void, *mut usize, Handle) -> c_int;
}

impl Api {
    pub fn load(path: &Path) -> anyhow::Result<&'static Self> {
        // SAFETY: the user named this library in order to have its code run, in a process of its own.
        let library = unsafe { Library::new(path) };
        let api = library.and_then(|library| Self::from_library(Box::leak(Box::new(library))));
        let api = api
            .with_context(|| format!("cannot load ADIOS2 2.9 or later from {}", path.display()))?;
        Ok(Box::leak(Box::new(api)))
    }
}

/// Why a request has no answer.
pub enum Error {
    /// ADIOS2 reported an error. It prints the reason, and the runner collects that.
    Refused(String),
    Unsupported(&'static str),
    Broken(&'static str),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a C function returns: a status, or a pointer that is null on failure.
pub trait Outcome: Copy {
    fn failed(self) -> bool;

    fn checked(self, function: &str) -> Result<Self> {
        if self.failed() {
            Err(Error::Refused(format!("adios2_{function} failed")))
        } else {
            Ok(self)
        }
    }
}

impl Outcome for c_int {
    fn failed(self) -> bool {
        self != 0
    }
}

impl<T> Outcome for *mut T {
    fn failed(self) -> bool {
        self.is_null()
    }
}

/// Calls a C function and turns its failure into an error.
macro_rules! call {
    ($api:expr, $function:ident($($argument:expr),*)) => {
        $crate::adapters::adios2::api::Outcome::checked(
            ($api.$function)($($argument),*),
            stringify!($function),
        )
    };
}

/// Calls a C function that gives its result through its first argument.
macro_rules! query {
    ($api:expr, $function:ident($handle:expr)) => {{
        let mut result = Default::default();
        call!($api, $function(&mut result, $handle)).map(|_| result)
    }};
}

pub(super) use {call, query};

pub fn text(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Unsupported("a C string cannot hold a zero byte"))
}

pub fn tuple(numbers: &[u64]) -> Result<Vec<usize>> {
    let convert =
        |&number| usize::try_from(number).map_err(|_| Error::Unsupported("beyond size_t"));
    numbers.iter().map(convert).collect()
}

pub fn type_code(element: Type) -> c_int {
    TYPES.iter().position(|&known| known == element).map_or(-1, |code| code as c_int)
}

/// The one readable type that has no code is `char`.
pub fn type_of(code: c_int) -> Type {
    usize::try_from(code).ok().and_then(|code| TYPES.get(code).copied()).unwrap_or(Type::I8)
}
