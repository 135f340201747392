//! The processes that make the calls: one alone, or the ranks of an MPI job.

use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::call::Statement;
use crate::implementations::mpi::launcher;

/// How long the other ranks get to leave a collective call in which one has failed.
const GRACE: Duration = Duration::from_secs(1);

/// What came of a call on one rank.
#[derive(Deserialize)]
pub(super) enum Outcome {
    Done(Vec<u8>),
    /// ADIOS2 threw an exception with this message.
    Refused(Vec<u8>),
    Broke(String),
}

pub(super) struct Ranks {
    launcher: Option<Child>,
    links: Vec<UnixStream>,
    /// Each with its rank. An error means that the rank has died.
    messages: Receiver<(usize, io::Result<Vec<u8>>)>,
    /// Whether they have disagreed about a collective call, and would wait for each other in
    /// the next.
    pub are_out_of_step: bool,
}

impl Ranks {
    pub fn start(program: &Path, mpiexec: Option<&Path>, size: usize) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let address = folder.path().join("ranks");
        let listener = UnixListener::bind(&address)?;
        listener.set_nonblocking(true)?;
        let mut command = launcher(program, mpiexec, size);
        command.arg(address).args((size > 1).then_some("mpi"));
        let launcher = command.stdin(Stdio::null()).stdout(io::stderr()).spawn();
        let mut launcher = launcher.with_context(|| format!("cannot start {command:?}"))?;

        let links: Vec<_> =
            (0..size).map(|_| accept(&listener, &mut launcher)).collect::<Result<_>>()?;
        let mut numbered = Vec::new();
        for mut link in links {
            numbered.push((postcard::from_bytes::<usize>(&receive(&mut link)?)?, link));
        }
        numbered.sort_by_key(|(rank, _)| *rank);
        ensure!(
            numbered.iter().map(|(rank, _)| *rank).eq(0..size),
            "the ranks do not see each other: this mpiexec is not that of ADIOS2's MPI"
        );

        let (sender, messages) = mpsc::channel();
        for (rank, link) in &numbered {
            let (rank, mut link, sender) = (*rank, link.try_clone()?, sender.clone());
            thread::spawn(move || {
                loop {
                    let message = receive(&mut link);
                    let is_last = message.is_err();
                    if sender.send((rank, message)).is_err() || is_last {
                        return;
                    }
                }
            });
        }
        let links = numbered.into_iter().map(|(_, link)| link).collect();
        Ok(Self { launcher: Some(launcher), links, messages, are_out_of_step: false })
    }

    pub fn size(&self) -> usize {
        self.links.len()
    }

    /// Gives the outcome on the lowest rank that failed, or else on the last.
    pub fn run(&mut self, statement: &Statement) -> Result<Outcome> {
        let message = postcard::to_allocvec(&statement.call)?;
        let chosen = statement.rank.map_or(0..self.size(), |rank| rank..rank + 1);
        for mut link in self.links.get(chosen.clone()).context("there is no such rank")? {
            // A rank that has died is noticed below.
            let _ = link.write_all(&[&(message.len() as u64).to_ne_bytes(), &message[..]].concat());
        }
        let (mut done, mut failed) = (Vec::new(), Vec::new());
        for _ in chosen.clone() {
            let patience = if failed.is_empty() { Duration::MAX } else { GRACE };
            let Ok((rank, message)) = self.messages.recv_timeout(patience) else { break };
            let Ok(message) = message else { return self.death() };
            match postcard::from_bytes(&message)? {
                outcome @ Outcome::Done(_) => done.push((rank, outcome)),
                outcome => failed.push((rank, outcome)),
            }
        }
        self.are_out_of_step |= (1..chosen.len()).contains(&failed.len());
        let first_failure = failed.into_iter().min_by_key(|(rank, _)| *rank);
        let telling = first_failure.or(done.into_iter().max_by_key(|(rank, _)| *rank));
        Ok(telling.context("no rank answered")?.1)
    }

    fn death(&mut self) -> Result<Outcome> {
        self.are_out_of_step = true;
        self.hang_up();
        let status = self.launcher.take().context("the ranks have ended")?.wait()?;
        Ok(Outcome::Broke(format!("the program ended with {status}")))
    }

    /// Each rank then exits, whatever it is doing.
    fn hang_up(&self) {
        self.links.iter().for_each(|link| drop(link.shutdown(Shutdown::Both)));
    }
}

impl Drop for Ranks {
    fn drop(&mut self) {
        self.hang_up();
        if let Some(mut launcher) = self.launcher.take() {
            thread::spawn(move || launcher.wait());
        }
    }
}

fn accept(listener: &UnixListener, launcher: &mut Child) -> Result<UnixStream> {
    loop {
        match listener.accept() {
            Ok((link, _)) => return Ok(link.set_nonblocking(false).map(|()| link)?),
            Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error.into()),
            Err(_) => match launcher.try_wait()? {
                Some(status) => bail!("the ranks ended with {status} before their first call"),
                None => thread::sleep(Duration::from_millis(2)),
            },
        }
    }
}

fn receive(link: &mut UnixStream) -> io::Result<Vec<u8>> {
    let mut length = [0; 8];
    link.read_exact(&mut length)?;
    let mut message = vec![0; u64::from_ne_bytes(length) as usize];
    link.read_exact(&mut message).map(|()| message)
}
