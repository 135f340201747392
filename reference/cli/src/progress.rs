//! A bar on standard error, if that is a terminal and the work takes long enough to wonder.

use std::time::{Duration, Instant};

use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};

const PATIENCE: Duration = Duration::from_millis(400);
const INTERVAL: Duration = Duration::from_millis(100);

pub struct Progress {
    verb: &'static str,
    due: Instant,
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn new(verb: &'static str) -> Self {
        Self { verb, due: Instant::now() + PATIENCE, bar: None }
    }

    pub fn show(&mut self, steps_done: usize, steps: usize, bytes: u64) {
        if Instant::now() < self.due {
            return;
        }
        self.due = Instant::now() + INTERVAL;
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{prefix} {bar:30} {pos}/{len} steps  {msg}");
            ProgressBar::new(steps as u64)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_prefix(self.verb)
                .with_finish(ProgressFinish::AndClear)
        });
        bar.set_position(steps_done as u64);
        bar.set_message(if bytes > 0 { HumanBytes(bytes).to_string() } else { String::new() });
    }

    /// For a check or a salvage, which drops it and so clears the bar when it is done.
    pub fn callback(verb: &'static str) -> impl FnMut(bp5::check::Progress) {
        let mut progress = Self::new(verb);
        move |now| progress.show(now.steps_done, now.steps, now.bytes)
    }
}
