//! A plan's runs and readings, each as the body of a C++ function.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow};

use super::body::Body;
use super::checks::Checks;
use super::statements::Printer;
use crate::adapters::cpp::{self, Calls};
use crate::judge::data_files_due;
use crate::plan::{Damage, Exchange, Reading, Writing};
use crate::protocol::{Access, Request, StepStatus, Type};
use crate::scenario::Approach;

/// A writer whose calls are being printed.
pub struct Writer<'a> {
    writing: &'a Writing,
    calls: cpp::Writing,
    pub printer: Printer,
}

impl<'a> Writer<'a> {
    /// Its function runs on so many ranks, which may be more than its own one.
    pub fn open(body: &mut Body, writing: &'a Writing, ranks: usize) -> Self {
        let (calls, opening) = cpp::Writing::open(&writing.open);
        let mut printer = Printer::new("writer", writing.open.ranks).among(ranks);
        opening.iter().for_each(|statement| printer.print(body, statement));
        Self { writing, calls, printer }
    }

    pub fn finish(&mut self, body: &mut Body) -> Result<()> {
        let Writing { steps, close, .. } = self.writing;
        steps.iter().chain([close]).try_for_each(|request| self.write(body, request))
    }

    /// Checks the one thing about a new dataset's files that shows without parsing them.
    pub fn count_data_files(&self, body: &mut Body) {
        if let Some(files) = data_files_due(&self.writing.open).filter(|&files| files > 1) {
            body.paragraph();
            self.printer.barrier(body);
            body.line(&format!("expect_data_files(path, {files});"));
        }
    }

    pub fn write(&mut self, body: &mut Body, request: &Request) -> Result<()> {
        if matches!(request, Request::WriteStep { .. } | Request::WriteOperations { .. }) {
            body.paragraph();
        }
        possible(self.calls.calls(request))?.iter().for_each(|call| self.printer.print(body, call));
        Ok(())
    }
}

/// A reader whose calls are being printed.
pub struct Reader<'a> {
    body: &'a mut Body,
    reading: &'a Reading,
    calls: cpp::Reading,
    printer: Printer,
    /// With the reading's number, each question first says on standard output that it is next.
    traced: Option<usize>,
}

impl<'a> Reader<'a> {
    pub fn open(
        body: &'a mut Body,
        reading: &'a Reading,
        mut printer: Printer,
        types: &BTreeMap<String, Type>,
        traced: Option<usize>,
    ) -> Self {
        let access =
            if reading.approach == Approach::Random { Access::Random } else { Access::Steps };
        let (calls, opening) =
            cpp::Reading::open(Path::new(""), access, reading.order, &reading.options);
        printer.types = types.clone();
        let mut reader = Self { body, reading, calls, printer, traced };
        reader.trace("");
        opening.iter().for_each(|statement| reader.printer.print(reader.body, statement));
        reader
    }

    /// Reads a dataset that nobody writes.
    pub fn read(mut self, damage: Option<Damage>) -> Result<()> {
        let (steps, intact) = (self.reading.rounds.len(), damage.map(|damage| damage.intact_steps));
        if self.reading.approach == Approach::Random {
            let mut counts = self.reading.by_step_count.keys();
            if let Some((least, all)) = counts.next().zip(counts.next_back()) {
                self.body.line(&format!(
                    "if (reader.Steps() >= {least} && reader.Steps() < {all}) return;"
                ));
            }
            self.ask_round(0)?;
        } else {
            for step in 0..steps {
                self.enter(step, StepStatus::Ready, intact.is_some_and(|intact| step >= intact))?;
                self.ask_round(step)?;
            }
            self.enter(steps, StepStatus::End, damage.is_some())?;
        }
        self.make(&Request::CloseReader)
    }

    /// Looks after each further step of a writer that has written its first.
    pub fn follow(mut self, mut writer: Writer) -> Result<()> {
        let Writing { steps, close, .. } = writer.writing;
        let (mut seen, mut committed) = (0, self.reading.rounds.len() - steps.len() + 1);
        for request in steps[1..].iter().chain([close]) {
            for step in seen..committed {
                self.enter(step, StepStatus::Ready, false)?;
                self.ask_round(step)?;
            }
            self.enter(committed, StepStatus::NotReady, false)?;
            self.printer.barrier(self.body);
            writer.write(self.body, request)?;
            self.printer.barrier(self.body);
            (seen, committed) = (committed, committed + 1);
        }
        self.enter(seen, StepStatus::End, false)?;
        self.make(&Request::CloseReader)
    }

    /// Asks for a step. One that damage `may_have_taken` need not be there.
    fn enter(&mut self, step: usize, expected: StepStatus, may_have_taken: bool) -> Result<()> {
        self.trace("");
        let poll = self.reading.approach != Approach::Steps;
        let mut calls = possible(self.calls.calls(&Request::NextStep { poll }))?;
        calls.pop();
        calls.iter().for_each(|end_step| self.printer.print(self.body, end_step));
        self.printer.forget_handles();
        if expected != StepStatus::Ready {
            self.calls.stay_outside();
        }
        let (condition, complaint) = match expected {
            StepStatus::Ready => ("!= adios2::StepStatus::OK", "is missing"),
            StepStatus::NotReady => ("!= adios2::StepStatus::NotReady", "should be yet to come"),
            StepStatus::End if may_have_taken => ("== adios2::StepStatus::OK", "should not exist"),
            StepStatus::End => ("!= adios2::StepStatus::EndOfStream", "should be past the end"),
        };
        self.body.paragraph();
        self.printer.enter(self.body, None);
        let arguments = if poll { "adios2::StepMode::Read, 0" } else { "" };
        self.body.line(&format!("if (reader.BeginStep({arguments}) {condition})"));
        self.body.line(&match expected {
            StepStatus::Ready if may_have_taken => "    return;".to_owned(),
            _ => format!("    fail(\"step {step} {complaint}\");"),
        });
        Ok(())
    }

    fn ask_round(&mut self, round: usize) -> Result<()> {
        for (position, exchange) in self.reading.rounds[round].iter().enumerate() {
            self.trace(&format!("{round} {position}"));
            self.ask(exchange)?;
        }
        Ok(())
    }

    fn ask(&mut self, exchange: &Exchange) -> Result<()> {
        let calls = possible(self.calls.calls(&exchange.request))?;
        Checks { body: self.body, printer: &mut self.printer, exchange }.print(&calls);
        // As in the suite, and in a program that communicates, no rank runs ahead.
        if self.reading.options.ranks.is_some() {
            self.printer.barrier(self.body);
        }
        Ok(())
    }

    fn make(&mut self, request: &Request) -> Result<()> {
        self.trace("");
        possible(self.calls.calls(request))?
            .iter()
            .for_each(|call| self.printer.print(self.body, call));
        Ok(())
    }

    fn trace(&mut self, question: &str) {
        if let Some(reading) = self.traced {
            self.printer.enter(self.body, Some(self.reading.options.ranks.unwrap_or(1) - 1));
            self.body.line(&format!("std::cout << \"{TRACE} {reading} {question}\" << std::endl;"));
        }
    }
}

/// Begins a line that gives a reading's number, and perhaps a round's and a question's.
pub const TRACE: &str = "now at";

fn possible(calls: Calls) -> Result<Vec<cpp::call::Statement>> {
    calls.map_err(|why| anyhow!("ADIOS2's C++ API cannot express this case: {why}"))
}
