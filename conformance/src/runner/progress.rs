//! Running cases side by side, and showing how far that has come.

use std::io::{IsTerminal, stderr};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::{Runner, locked};
use crate::report::CaseResult;
use crate::report::text::{counted, line, note};
use crate::scenario::Case;

/// How often a line is printed where a bar cannot be drawn.
const PERIOD: Duration = Duration::from_secs(5);

impl Runner {
    /// The results of each case, in the order of the cases.
    pub(super) fn run_each(&self, cases: &[Case]) -> Result<Vec<Vec<CaseResult>>> {
        let (next, (sender, finished)) = (AtomicUsize::new(0), mpsc::channel());
        let mut progress = Progress::new(cases.len(), self.trace)?;
        let mut all = vec![Vec::new(); cases.len()];
        thread::scope(|scope| {
            for _ in 0..self.limits.jobs.min(cases.len()) {
                let (sender, next, bar) = (sender.clone(), &next, progress.bar.clone());
                scope.spawn(move || {
                    while let position = next.fetch_add(1, Ordering::Relaxed)
                        && let Some(case) = cases.get(position)
                    {
                        bar.set_message(line(&case.name));
                        // Nobody listens after an error.
                        let Ok(()) = sender.send((position, self.run_case(case))) else { break };
                    }
                });
            }
            let (finished, ()) = (finished, drop(sender));
            loop {
                match finished.recv_timeout(Duration::from_secs(1)) {
                    Ok((position, results)) => {
                        all[position] = results?;
                        locked(&self.judged).extend_from_slice(&all[position]);
                        progress.count(&all[position]);
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return Ok(all),
                }
                progress.print_when_due();
            }
        })
    }
}

struct Progress {
    bar: ProgressBar,
    cases: usize,
    unexpected: usize,
    next_line: Instant,
}

impl Progress {
    fn new(cases: usize, is_traced: bool) -> Result<Self> {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?;
        let has_bar = stderr().is_terminal() && !is_traced;
        let bar = if has_bar { ProgressBar::new(cases as u64) } else { ProgressBar::hidden() };
        let next_line = Instant::now() + PERIOD;
        Ok(Self { bar: bar.with_style(style), cases, unexpected: 0, next_line })
    }

    fn count(&mut self, results: &[CaseResult]) {
        self.unexpected += results.iter().filter(|result| result.fails_the_run()).count();
        self.bar.inc(1);
    }

    fn print_when_due(&mut self) {
        if self.bar.is_hidden() && Instant::now() >= self.next_line {
            self.next_line = Instant::now() + PERIOD;
            let (done, seconds) = (self.bar.position(), self.bar.elapsed().as_secs());
            let (cases, unexpected) =
                (counted(self.cases, "case"), counted(self.unexpected, "unexpected result"));
            note(&format!("{done} of {cases} judged in {seconds} s, with {unexpected}"));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
