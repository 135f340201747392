//! The adapters that are part of the suite's own program.

mod adios2;
pub(crate) mod cpp;
mod reference;

use std::io::{self, BufRead, Write};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;
use std::{process, thread};

use anyhow::{Context, Result};
use serde::Serialize;

pub(crate) use reference::Reference;
use reference::plain::Plain;

use crate::protocol::{Greeting, Reply, Request};
use crate::storage::Storage;

/// How long an adapter may go on working once its input has ended.
const GRACE: Duration = Duration::from_secs(10);

/// Speaks for the reference on standard input and output.
pub fn serve_reference() -> Result<()> {
    let mut reference = Reference::new(Storage::Disk);
    serve(io::stdout(), &Reference::greeting(), |request| reference.answer(request))
}

/// Speaks for the plain reference on standard input and output.
pub fn serve_plain() -> Result<()> {
    let mut plain = Plain::default();
    serve(io::stdout(), &Plain::greeting(), |request| plain.answer(request))
}

/// Speaks for the ADIOS2 whose C library is at this path. Reports show the remark with its version.
pub fn serve_adios2(library: &Path, remark: Option<&str>) -> Result<()> {
    let replies = claim_stdout()?;
    let mut adios2 = adios2::Adios2::load(library)?;
    serve(replies, &remarked(adios2.greeting(), remark), |request| adios2.answer(request))
}

/// Speaks for the ADIOS2 against which `program` was compiled from `adapters/cpp`.
#[cfg(unix)]
pub fn serve_cpp(program: &Path, mpiexec: Option<&Path>, remark: Option<&str>) -> Result<()> {
    let mut adapter = cpp::Adapter::new(program, mpiexec);
    serve(io::stdout(), &remarked(adapter.greeting()?, remark), |request| adapter.answer(request))
}

fn remarked(mut greeting: Greeting, remark: Option<&str>) -> Greeting {
    greeting.version.extend(remark.map(|remark| format!(" ({remark})")));
    greeting
}

fn serve(
    mut out: impl Write,
    greeting: &Greeting,
    mut answer: impl FnMut(&Request) -> Reply,
) -> Result<()> {
    say(&mut out, greeting)?;
    for line in input_lines() {
        let reply = match serde_json::from_str(&line) {
            Ok(request) => answer(&request),
            Err(error) => {
                Reply::Unsupported { message: format!("cannot read the request: {error}") }
            }
        };
        say(&mut out, &reply)?;
    }
    Ok(())
}

fn say(out: &mut impl Write, message: &impl Serialize) -> Result<()> {
    let line = serde_json::to_string(message)? + "\n";
    out.write_all(line.as_bytes()).and_then(|()| out.flush()).context("cannot reply")
}

/// Input is read on a thread of its own, which ends an adapter that hangs after its runner died.
fn input_lines() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::sync_channel(1);
    thread::spawn(move || {
        let _ =
            io::stdin().lock().lines().map_while(Result::ok).try_for_each(|line| sender.send(line));
        drop(sender);
        thread::sleep(GRACE);
        process::exit(1);
    });
    lines
}

/// Keeps standard output for replies, and sends what a library prints there to standard error.
#[cfg(unix)]
fn claim_stdout() -> io::Result<impl Write> {
    use std::os::fd::AsFd;
    let replies = std::fs::File::from(io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(replies)
}

#[cfg(not(unix))]
fn claim_stdout() -> io::Result<impl Write> {
    Ok(io::stdout())
}

/// Turns little-endian elements into the host's, or the host's into little-endian.
fn swap_with_native(element: crate::protocol::Type, bytes: &mut [u8]) {
    if let Some(size) = element.size().filter(|_| cfg!(target_endian = "big")) {
        let part = if element.is_complex() { size / 2 } else { size };
        bytes.chunks_mut(part).for_each(<[u8]>::reverse);
    }
}
