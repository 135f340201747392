//! The calls that requests to read stand for.

use std::collections::BTreeMap;
use std::path::Path;

use super::call::{BufferCall, Call, Extents, OpenMode, Selection, Statement, VariableCall};
use super::{Calls, Script, usage};
use crate::protocol::{Access, Get, Mode, Order, Overload, ReadOperation, ReaderOptions};
use crate::protocol::{Region, Request, Target};

/// One reader, from opening to closing.
pub struct Reading {
    script: Script,
    access: Access,
    /// The rank that answers questions.
    last_rank: usize,
    in_step: bool,
    /// By rank and name. Each step has variables of its own.
    handles: BTreeMap<(usize, String), Handle>,
    /// The rank and the buffer of each deferred get that is not complete.
    in_flight: Vec<(usize, usize)>,
}

/// What stays on a variable's handle after a get.
#[derive(Default)]
struct Handle {
    has_selection: bool,
    has_memory_selection: bool,
}

impl Reading {
    pub fn open(
        path: &Path,
        access: Access,
        order: Order,
        options: &ReaderOptions,
    ) -> (Self, Vec<Statement>) {
        let mode =
            if access == Access::Random { OpenMode::ReadRandomAccess } else { OpenMode::Read };
        let parameters = usage::reader_parameters(options);
        let mut script = Script::open(path, mode, order, parameters, options.transport, None);
        let (opening, last_rank) = (script.take(), options.ranks.unwrap_or(1).saturating_sub(1));
        let (handles, in_flight) = (BTreeMap::new(), Vec::new());
        (Self { script, access, last_rank, in_step: false, handles, in_flight }, opening)
    }

    pub fn calls(&mut self, request: &Request) -> Calls {
        let drawn_up = self.draw_up(request);
        let statements = self.script.take();
        drawn_up.map(|()| statements)
    }

    /// `next-step` found no step, so there is none to end.
    pub fn stay_outside(&mut self) {
        self.in_step = false;
    }

    fn draw_up(&mut self, request: &Request) -> Result<(), &'static str> {
        let rank = self.last_rank;
        match request {
            &Request::NextStep { poll } => {
                self.leave_step();
                self.script.together(Call::BeginStep { poll });
                self.in_step = true;
            }
            Request::CountSteps => self.script.on_rank(rank, Call::Steps),
            Request::Variables => {
                let with_steps = self.access == Access::Random;
                self.script.on_rank(rank, Call::AvailableVariables { with_steps });
            }
            Request::Attributes => self.script.on_rank(rank, Call::AvailableAttributes),
            Request::Describe(target) => {
                self.ask(target, VariableCall::Shape { step: target.step })
            }
            Request::Blocks(target) => {
                self.ask(target, VariableCall::BlocksInfo { step: target.step })
            }
            Request::Statistics { target, block: None } => self.ask(target, VariableCall::MinMax),
            &Request::Statistics { ref target, block: Some(block) } => {
                self.ask(target, VariableCall::BlockMinMax { step: target.step, block });
            }
            Request::Get(get) => {
                let buffer = self.get(rank, get, false, Overload::Pointer)?;
                self.script.on_buffer(rank, buffer, BufferCall::Content);
            }
            Request::Digest(get) => {
                let buffer = self.get(rank, get, false, Overload::Pointer)?;
                self.script.on_buffer(rank, buffer, BufferCall::Digest);
            }
            Request::ReadOperations { operations } => {
                operations.iter().try_for_each(|operation| self.operate(operation))?;
            }
            Request::CloseReader => {
                self.leave_step();
                self.script.together(Call::Close);
            }
            _ => return Err("not a request for a reader"),
        }
        Ok(())
    }

    fn leave_step(&mut self) {
        if std::mem::take(&mut self.in_step) {
            self.complete(Call::EndStep);
            self.handles.clear();
        }
    }

    /// Makes a call that completes the gets in flight.
    fn complete(&mut self, call: Call) {
        self.script.together(call);
        for (rank, buffer) in self.in_flight.drain(..) {
            self.script.on_buffer(rank, buffer, BufferCall::Content);
        }
    }

    fn operate(&mut self, operation: &ReadOperation) -> Result<(), &'static str> {
        match operation {
            &ReadOperation::Get { ref get, rank, mode, overload } => {
                let deferred = mode == Mode::Deferred;
                let buffer = self.get(rank, get, deferred, overload)?;
                if deferred {
                    self.in_flight.push((rank, buffer));
                } else {
                    self.script.on_buffer(rank, buffer, BufferCall::Content);
                }
            }
            ReadOperation::Define(definition) => drop(self.script.define(definition)),
            ReadOperation::PerformGets => self.complete(Call::PerformGets),
            ReadOperation::EndStep => self.leave_step(),
        }
        Ok(())
    }

    fn ask(&mut self, target: &Target, call: VariableCall) {
        self.script.on_variable(self.last_rank, &target.variable, call);
    }

    /// Makes a get, and gives its buffer.
    fn get(
        &mut self,
        rank: usize,
        get: &Get,
        deferred: bool,
        overload: Overload,
    ) -> Result<usize, &'static str> {
        let memory = self.script.memory_selection(get.into.as_ref())?;
        let (step, block) = (get.target.step, get.block);
        let extents = if overload == Overload::Selection {
            block.map_or(Extents::Shape { step }, |block| Extents::Block { step, block })
        } else {
            self.aim(rank, get, memory.clone());
            Extents::Selected
        };
        let buffer = self.room(rank, get, extents);
        let call = match overload {
            Overload::Pointer => VariableCall::Get { buffer, deferred },
            Overload::Value => VariableCall::GetValue { buffer, deferred },
            Overload::Vector => VariableCall::GetVector { buffer, deferred },
            Overload::Selection => {
                let steps = step.map(|first| (first, get.steps.unwrap_or(1)));
                let selection = Selection { region: get.region.clone(), block, steps, memory };
                VariableCall::GetSelection { buffer, deferred, selection }
            }
        };
        self.script.on_variable(rank, &get.target.variable, call);
        Ok(buffer)
    }

    /// Sets a get's selections on the variable's handle.
    fn aim(&mut self, rank: usize, get: &Get, memory: Option<Region>) {
        let (script, name) = (&mut self.script, &get.target.variable);
        let handle = self.handles.entry((rank, name.clone())).or_default();
        let mut set = |call| script.on_variable(rank, name, call);
        if let Some(first) = get.target.step {
            set(VariableCall::SetStepSelection { first, count: get.steps.unwrap_or(1) });
        }
        if let Some(block) = get.block {
            set(VariableCall::SetBlockSelection { block });
        }
        match get.region.clone() {
            Some(selection) => set(VariableCall::SetSelection { selection }),
            // A selection cannot be taken back, so "no box" has to be spelled out after one.
            None if get.block.is_none() && handle.has_selection => {
                set(VariableCall::SelectWholeShape)
            }
            None => {}
        }
        handle.has_selection |= get.region.is_some() || get.block.is_some();
        script.select_memory(rank, name, &mut handle.has_memory_selection, memory);
    }

    /// The caller's buffer, or a new one of the box's extents, or else of these.
    fn room(&mut self, rank: usize, get: &Get, extents: Extents) -> usize {
        let (script, name) = (&mut self.script, &get.target.variable);
        if let Some(buffer) = &get.into {
            return script.fill(rank, name, buffer);
        }
        let extents =
            get.region.clone().map_or(extents, |region| Extents::Given { count: region.count });
        let (buffer, order) = (script.new_buffer(), script.order);
        script.on_variable(
            rank,
            name,
            VariableCall::Allocate { buffer, extents, steps: get.steps, order },
        );
        buffer
    }
}
