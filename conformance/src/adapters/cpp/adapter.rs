//! Passing each request's calls to the ranks of the writer or the reader.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::call::{Call, Statement};
use super::ranks::{Outcome, Ranks};
use super::{Calls, Reading, Writing, answer, greeting};
use crate::protocol::{Greeting, Reply, Request, StepStatus};

/// Starting ranks takes longer than most cases, so jobs up to this size serve many.
const MAX_IDLE_RANKS: usize = 4;

pub struct Adapter {
    program: PathBuf,
    mpiexec: Option<PathBuf>,
    idle: Vec<Ranks>,
    writer: Option<(Writing, Ranks)>,
    reader: Option<(Reading, Ranks)>,
}

impl Adapter {
    pub fn new(program: &Path, mpiexec: Option<&Path>) -> Self {
        let (program, mpiexec) = (program.to_owned(), mpiexec.map(Path::to_owned));
        Self { program, mpiexec, idle: Vec::new(), writer: None, reader: None }
    }

    pub fn greeting(&mut self) -> Result<Greeting> {
        let mut ranks = self.ranks(1)?;
        let answer = match ranks.run(&Statement { rank: None, call: Call::Version })? {
            Outcome::Done(answer) => answer,
            _ => bail!("the program gives no version"),
        };
        self.idle.push(ranks);
        let (version, of_build): (String, Vec<String>) = postcard::from_bytes(&answer)?;
        let feature = |name: String| serde_json::from_value(name.into());
        let of_build = of_build.into_iter().map(feature).collect::<Result<_, _>>()?;
        Ok(greeting(&version, of_build, self.mpiexec.is_some()))
    }

    pub fn answer(&mut self, request: &Request) -> Reply {
        self.carry_out(request)
            .unwrap_or_else(|error| Reply::Broken { message: format!("{error:#}") })
    }

    fn carry_out(&mut self, request: &Request) -> Result<Reply> {
        match request {
            Request::OpenWriter(open) => {
                let (writing, calls) = Writing::open(open);
                let (reply, ranks) = self.open(open.ranks, request, calls)?;
                self.writer = ranks.map(|ranks| (writing, ranks));
                Ok(reply)
            }
            Request::OpenReader { path, access, order, options } => {
                let (reading, calls) = Reading::open(path, *access, *order, options);
                let (reply, ranks) = self.open(options.ranks.unwrap_or(1), request, calls)?;
                self.reader = ranks.map(|ranks| (reading, ranks));
                Ok(reply)
            }
            Request::CloseWriter { .. } => match self.writer.take() {
                Some((mut writing, ranks)) => self.close(ranks, request, writing.calls(request)),
                None => Ok(Reply::Done),
            },
            Request::CloseReader => match self.reader.take() {
                Some((mut reading, ranks)) => self.close(ranks, request, reading.calls(request)),
                None => Ok(Reply::Done),
            },
            Request::WriteStep { .. } | Request::WriteOperations { .. } => {
                let (writing, ranks) = self.writer.as_mut().context("no writer is open")?;
                run(ranks, request, writing.calls(request))
            }
            _ => {
                let (reading, ranks) = self.reader.as_mut().context("no reader is open")?;
                let reply = run(ranks, request, reading.calls(request))?;
                let is_next_step = matches!(request, Request::NextStep { .. });
                if is_next_step && reply != (Reply::Step { status: StepStatus::Ready }) {
                    reading.stay_outside();
                }
                Ok(reply)
            }
        }
    }

    fn ranks(&mut self, size: usize) -> Result<Ranks> {
        match self.idle.iter().position(|ranks| ranks.size() == size) {
            Some(position) => Ok(self.idle.swap_remove(position)),
            None => Ranks::start(&self.program, self.mpiexec.as_deref(), size),
        }
    }

    /// Gives the ranks too, if they have opened the dataset.
    fn open(
        &mut self,
        size: usize,
        request: &Request,
        calls: Vec<Statement>,
    ) -> Result<(Reply, Option<Ranks>)> {
        let mut ranks = self.ranks(size)?;
        let reply = run(&mut ranks, request, Ok(calls))?;
        let is_open = reply == Reply::Done;
        Ok((reply, is_open.then_some(ranks)))
    }

    fn close(&mut self, mut ranks: Ranks, request: &Request, mut calls: Calls) -> Result<Reply> {
        if ranks.are_out_of_step {
            return Ok(Reply::Done);
        }
        calls
            .iter_mut()
            .for_each(|calls| calls.push(Statement { rank: None, call: Call::Finalize }));
        let reply = run(&mut ranks, request, calls)?;
        if reply == Reply::Done && ranks.size() <= MAX_IDLE_RANKS {
            self.idle.push(ranks);
        }
        Ok(reply)
    }
}

/// Makes the calls, up to the first that fails.
fn run(ranks: &mut Ranks, request: &Request, calls: Calls) -> Result<Reply> {
    let calls = match calls {
        Ok(calls) => calls,
        Err(why) => return Ok(Reply::Unsupported { message: why.to_owned() }),
    };
    let mut answers = Vec::new();
    for statement in &calls {
        match ranks.run(statement)? {
            Outcome::Done(answer) => answers.push((&statement.call, answer)),
            Outcome::Refused(message) => {
                let message = String::from_utf8_lossy(&message);
                return Ok(Reply::Refused {
                    message: console::strip_ansi_codes(&message).trim().to_owned(),
                });
            }
            Outcome::Broke(message) => return Ok(Reply::Broken { message }),
        }
    }
    answer::reply(request, answers)
}
