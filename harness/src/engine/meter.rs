//! Shows how far a long job is: as a bar on a terminal, and as a line now and then in a log.

use std::{
    io::{self, Write},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

const LOGGED_EVERY: Duration = Duration::from_secs(15);

pub(crate) struct Meter {
    bar: ProgressBar,
    /// What is counted, such as "programs checked".
    unit: &'static str,
    last_logged: Mutex<Instant>,
}

impl Meter {
    pub(crate) fn new(total: Option<u64>, unit: &'static str) -> Self {
        let (bar, template) = match total {
            Some(total) => (ProgressBar::new(total), "{bar:30} {pos}/{len} {wide_msg}"),
            None => (
                ProgressBar::no_length(),
                "{spinner} {pos} {prefix} {elapsed} {wide_msg}",
            ),
        };
        let style = ProgressStyle::with_template(template).expect("valid");
        Self {
            bar: bar.with_style(style).with_prefix(unit),
            unit,
            last_logged: Mutex::new(Instant::now()),
        }
    }

    /// Says what is being worked on. Only the bar shows it, since it may be the user's text.
    pub(crate) fn describe(&self, work: &str) {
        self.bar.set_message(work.escape_debug().to_string());
    }

    pub(crate) fn advance(&self, amount: u64) {
        self.bar.inc(amount);
        let mut last_logged = self
            .last_logged
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if self.bar.is_hidden() && last_logged.elapsed() >= LOGGED_EVERY {
            *last_logged = Instant::now();
            let total = self.bar.length().map(|total| format!(" of {total}"));
            let _ = writeln!(
                io::stderr(),
                "offcheck: {}{} {} after {:#}",
                self.bar.position(),
                total.unwrap_or_default(),
                self.unit,
                HumanDuration(self.bar.elapsed())
            );
        }
    }

    /// Takes the bar off the terminal while `print` writes to it.
    pub(crate) fn suspend(&self, print: impl FnOnce()) {
        self.bar.suspend(print);
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
