//! The calls that requests to write stand for.

use std::collections::BTreeMap;

use super::call::{
    BufferCall, Call, JOINED_DIM, LOCAL_VALUE_DIM, OpenMode, Sent, Statement, VariableCall,
};
use super::{Calls, Script, usage};
use crate::protocol::{Mode, OpenWriter, Operator, Overload, Placement, Put, PutSequence, Region};
use crate::protocol::{Request, Sequence, SetAttribute, Store, Type, WriteOperation};

/// One writer, from opening to closing.
pub struct Writing {
    script: Script,
    ranks: usize,
    /// By rank and name.
    handles: BTreeMap<(usize, String), Handle>,
    /// The rank, the buffer and the mode of each put that is not complete.
    in_flight: Vec<(usize, usize, Mode)>,
    /// Whether buffers are overwritten as soon as they are free, as `write-operations` asks.
    reuses_buffers: bool,
}

/// What is set on a variable's handle.
#[derive(Clone)]
struct Handle {
    element: Type,
    shape: Vec<u64>,
    selection: Region,
    operator: Option<Operator>,
    has_memory_selection: bool,
}

impl Handle {
    fn new(element: Type, shape: Vec<u64>, selection: Region) -> Self {
        Self { element, shape, selection, operator: None, has_memory_selection: false }
    }
}

impl Writing {
    pub fn open(open: &OpenWriter) -> (Self, Vec<Statement>) {
        let mode = if open.append { OpenMode::Append } else { OpenMode::Write };
        let parameters = usage::writer_parameters(open);
        let mut script = Script::open(
            &open.path,
            mode,
            open.order,
            parameters,
            open.transport,
            open.configuration,
        );
        let (opening, handles, in_flight) = (script.take(), BTreeMap::new(), Vec::new());
        (Self { script, ranks: open.ranks, handles, in_flight, reuses_buffers: false }, opening)
    }

    pub fn calls(&mut self, request: &Request) -> Calls {
        let drawn_up = self.draw_up(request);
        let statements = self.script.take();
        drawn_up.map(|()| statements)
    }

    fn draw_up(&mut self, request: &Request) -> Result<(), &'static str> {
        if let Request::CloseWriter { attributes } = request {
            attributes.iter().for_each(|attribute| self.attribute(attribute));
            self.script.together(Call::Close);
            return Ok(());
        }
        self.reuses_buffers = matches!(request, Request::WriteOperations { .. });
        self.script.together(Call::BeginStep { poll: false });
        for operation in request.write_operations() {
            match operation {
                WriteOperation::Attribute(attribute) => self.attribute(&attribute),
                WriteOperation::Put { put, mode, overload } => self.put(&put, mode, overload)?,
                WriteOperation::PutSequence(put) => self.put_sequence(&put),
                WriteOperation::PerformPuts => self.complete(Call::PerformPuts),
                WriteOperation::Flush => self.complete(Call::PerformDataWrite),
                WriteOperation::EnsureStep => self.script.together(Call::BeginStepUnlessInOne),
                WriteOperation::Define(it) => {
                    let handle = Handle::new(it.element, it.shape.clone(), self.script.define(&it));
                    let on_rank = |rank| ((rank, it.variable.clone()), handle.clone());
                    self.handles.extend((0..self.ranks).map(on_rank));
                }
                WriteOperation::Remove { variable: Some(name) } => {
                    self.handles.retain(|(_, known), _| *known != name);
                    self.script.together(Call::RemoveVariable { name });
                }
                WriteOperation::Remove { variable: None } => {
                    self.handles.clear();
                    self.script.together(Call::RemoveAllVariables);
                }
                WriteOperation::Derive { variable: name, expression, store } => {
                    let store_data = store == Store::Data;
                    self.script.together(Call::DefineDerivedVariable {
                        name,
                        expression,
                        store_data,
                    });
                }
            }
        }
        self.complete(Call::EndStep);
        Ok(())
    }

    fn attribute(&mut self, set: &SetAttribute) {
        let (name, value) = (set.attribute.name.clone(), Sent(set.attribute.value.clone()));
        self.script
            .on_rank(set.rank, Call::DefineAttribute { name, value, modifiable: set.modifiable });
    }

    fn put(&mut self, put: &Put, mode: Mode, overload: Overload) -> Result<(), &'static str> {
        let (shape, selection) = dimensions(put);
        let wanted = Handle {
            operator: put.operator,
            ..Handle::new(put.buffer.array.element, shape, selection)
        };
        self.aim(put.rank, &put.variable, wanted, self.script.memory_selection(Some(&put.buffer))?);
        let buffer = self.script.fill(put.rank, &put.variable, &put.buffer);
        self.launch(put.rank, &put.variable, buffer, mode, overload);
        Ok(())
    }

    fn put_sequence(&mut self, put: &PutSequence) {
        let Sequence { element, first, count } = put.sequence;
        let selection = Region { start: vec![put.start], count: vec![count] };
        self.aim(put.rank, &put.variable, Handle::new(element, vec![put.shape], selection), None);
        let (buffer, element) = (self.script.new_buffer(), Sent(element));
        self.script.on_buffer(
            put.rank,
            buffer,
            BufferCall::FillWithSequence { element, count, first },
        );
        self.launch(put.rank, &put.variable, buffer, put.mode, Overload::Pointer);
    }

    /// Defines the variable at its first put, and changes on its handle what differs at later ones.
    fn aim(&mut self, rank: usize, name: &str, wanted: Handle, memory: Option<Region>) {
        let (key, Handle { element, shape, selection, operator, .. }) =
            ((rank, name.to_owned()), wanted.clone());
        // A variable of another type is defined anew, for ADIOS2 to refuse.
        let current = self.handles.remove(&key).filter(|handle| handle.element == element);
        let current = current.unwrap_or_else(|| {
            let (name, shape, selection) = (name.to_owned(), shape.clone(), selection.clone());
            self.script.on_rank(
                rank,
                Call::DefineVariable { name, element: Sent(element), shape, selection },
            );
            Handle { operator: None, ..wanted.clone() }
        });
        let mut set = |call| self.script.on_variable(rank, name, call);
        // Only a global array has a start, and a shape of its own.
        if current.shape != shape && !selection.start.is_empty() {
            set(VariableCall::SetShape { shape });
        }
        if current.selection != selection {
            set(VariableCall::SetSelection { selection });
        }
        if current.operator != operator {
            if current.operator.is_some() {
                set(VariableCall::RemoveOperations);
            }
            if let Some((name, setting)) = operator.map(usage::operator) {
                set(VariableCall::AddOperation { name, parameters: setting.into_iter().collect() });
            }
        }
        let mut has_memory_selection = current.has_memory_selection;
        self.script.select_memory(rank, name, &mut has_memory_selection, memory);
        self.handles.insert(key, Handle { has_memory_selection, ..wanted });
    }

    fn launch(&mut self, rank: usize, name: &str, buffer: usize, mode: Mode, overload: Overload) {
        let deferred = mode == Mode::Deferred;
        let (call, is_complete) = match mode {
            Mode::Span => (VariableCall::PutSpan { buffer }, false),
            Mode::FilledSpan => (VariableCall::PutFilledSpan { buffer }, true),
            _ if overload == Overload::Value => (VariableCall::PutValue { buffer, deferred }, true),
            _ => (VariableCall::Put { buffer, deferred }, !deferred),
        };
        self.script.on_variable(rank, name, call);
        if !is_complete {
            self.in_flight.push((rank, buffer, mode));
        } else if self.reuses_buffers {
            self.script.on_buffer(rank, buffer, BufferCall::Scribble);
        }
    }

    /// Makes a call that completes the puts in flight.
    fn complete(&mut self, call: Call) {
        let (spans, deferred): (Vec<_>, _) =
            self.in_flight.drain(..).partition(|&(.., mode)| mode == Mode::Span);
        for (rank, buffer, _) in spans {
            self.script.on_buffer(rank, buffer, BufferCall::CopyToSpan);
        }
        self.script.together(call);
        for (rank, buffer, _) in deferred {
            self.script.on_buffer(rank, buffer, BufferCall::Scribble);
        }
    }
}

/// The shape and the selection by which ADIOS2 tells the kinds of variable apart.
fn dimensions(put: &Put) -> (Vec<u64>, Region) {
    let (shape, start) = match &put.placement {
        Placement::GlobalValue | Placement::LocalArray => (Vec::new(), Vec::new()),
        Placement::LocalValue => (vec![LOCAL_VALUE_DIM], Vec::new()),
        Placement::GlobalArray { shape, start } => (shape.clone(), start.clone()),
        &Placement::JoinedArray { axis } => {
            let extent = |(k, &extent)| if k == axis { JOINED_DIM } else { extent };
            (put.count.iter().enumerate().map(extent).collect(), Vec::new())
        }
    };
    (shape, Region { start, count: put.count.clone() })
}
