//! The adapter for ADIOS2's C++ API.
//!
//! ```text
//! request ──► writing, reading ──► calls ─┬─► ranks (adapters/cpp) ──► answers ──► reply
//!                                         └─► repro ──► a C++ program
//! ```
//!
//! Which calls a request stands for depends on the requests before it, and never on an answer. So
//! the program that `repro` prints makes the very calls that were judged.
#![cfg_attr(not(unix), allow(dead_code, reason = "only `repro` needs no Unix sockets"))]

#[cfg(unix)]
mod adapter;
mod answer;
pub mod call;
mod configuration;
mod greeting;
#[cfg(unix)]
mod ranks;
mod reading;
mod writing;

use std::path::Path;

#[cfg(unix)]
pub(super) use adapter::Adapter;
use call::{BufferCall, Call, OpenMode, Sent, Statement, VariableCall};
pub use greeting::greeting;
pub use reading::Reading;
pub use writing::Writing;

use super::adios2::usage::{self, Parameters};
use crate::protocol::{Buffer, Configuration, Definition, Memory, Order, Region, Transport};

/// The calls for one request, or why the API has none.
pub type Calls = Result<Vec<Statement>, &'static str>;

/// The calls to one IO, as they are drawn up.
struct Script {
    order: Order,
    statements: Vec<Statement>,
    buffers: usize,
}

impl Script {
    fn open(
        path: &Path,
        mode: OpenMode,
        order: Order,
        parameters: Parameters,
        transport: Option<Transport>,
        configuration: Option<Configuration>,
    ) -> Self {
        let mut script = Self { order, statements: Vec::new(), buffers: 0 };
        let library = transport.map(usage::library);
        if let Some(language) = configuration {
            let (name, text) = configuration::file(language, &parameters, library.as_deref());
            let file = path.with_file_name(name);
            script.on_rank(0, Call::WriteFile { path: file.clone(), text });
            script.together(Call::DeclareIO { order, configuration: Some(file) });
        } else {
            script.together(Call::DeclareIO { order, configuration: None });
            if !parameters.is_empty() {
                script.together(Call::SetParameters { parameters });
            }
            if let Some(library) = library {
                script.together(Call::AddTransport { library });
            }
        }
        script.together(Call::Open { path: path.to_owned(), mode });
        script
    }

    /// Defines a global array on every rank, and gives its selection.
    fn define(&mut self, Definition { variable, element, shape }: &Definition) -> Region {
        let whole = Region { start: vec![0; shape.len()], count: shape.clone() };
        let (name, element, shape) = (variable.clone(), Sent(*element), shape.clone());
        self.together(Call::DefineVariable { name, element, shape, selection: whole.clone() });
        whole
    }

    fn together(&mut self, call: Call) {
        self.statements.push(Statement { rank: None, call });
    }

    fn on_rank(&mut self, rank: usize, call: Call) {
        self.statements.push(Statement { rank: Some(rank), call });
    }

    fn on_variable(&mut self, rank: usize, name: &str, call: VariableCall) {
        self.on_rank(rank, Call::Variable { name: name.to_owned(), call });
    }

    fn on_buffer(&mut self, rank: usize, number: usize, call: BufferCall) {
        self.on_rank(rank, Call::Buffer { number, call });
    }

    fn new_buffer(&mut self) -> usize {
        self.buffers += 1;
        self.buffers
    }

    /// Makes a buffer for a variable, and gives its number.
    fn fill(&mut self, rank: usize, name: &str, buffer: &Buffer) -> usize {
        let (number, on_device) = (self.new_buffer(), buffer.memory == Memory::Cuda);
        self.on_buffer(
            rank,
            number,
            BufferCall::Fill { array: Sent(buffer.array.clone()), on_device },
        );
        // Unless it is told the order, ADIOS2 takes a device's memory to be column-major.
        if on_device {
            self.on_variable(rank, name, VariableCall::SetArrayLayout { order: self.order });
        }
        number
    }

    fn memory_selection(&self, buffer: Option<&Buffer>) -> Result<Option<Region>, &'static str> {
        buffer.map_or(Ok(None), |buffer| usage::memory_selection(buffer, self.order))
    }

    /// Sets a handle's memory selection, or takes back the one that it `has`.
    fn select_memory(&mut self, rank: usize, name: &str, has: &mut bool, wanted: Option<Region>) {
        if std::mem::replace(has, wanted.is_some()) || wanted.is_some() {
            let selection = wanted.unwrap_or(Region { start: Vec::new(), count: Vec::new() });
            self.on_variable(rank, name, VariableCall::SetMemorySelection { selection });
        }
    }

    fn take(&mut self) -> Vec<Statement> {
        std::mem::take(&mut self.statements)
    }
}
