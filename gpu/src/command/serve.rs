//! Gives each process that connects its devices, and records what happens on them.

use std::{
    os::{
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixListener},
    },
    sync::Arc,
    thread,
};

use anyhow::{Context, Result};

use crate::{
    host::{self, Recorder, Verdict},
    model::{Fault, Identity, Omission, Profile, Runtime},
    nvidia::{Architecture, Settings},
    reports::{Log, Report, Symbols},
};

#[derive(Clone, Copy)]
pub(super) struct Options {
    pub(super) settings: Settings,
    pub(super) architecture: Option<Architecture>,
    pub(super) is_quiet: bool,
}

struct Scribe {
    log: Arc<Log>,
    is_quiet: bool,
    process: Identity,
    symbols: Symbols,
}

impl Scribe {
    fn report(&mut self, fault: &Fault) -> Report {
        Report::new(fault, Some(&self.process), &mut self.symbols)
    }
}

impl Recorder for Scribe {
    fn begin_program(&mut self) {
        self.log.lock().begin_program();
    }

    fn record(&mut self, fault: &Fault) -> Verdict {
        let report = self.report(fault);
        let mut record = self.log.lock();
        let is_wanted = !record.excuses(&report);
        Verdict {
            is_error: is_wanted && report.is_error(),
            text: is_wanted
                .then(|| record.add(report))
                .filter(|_| !self.is_quiet),
        }
    }

    fn excuses(&mut self, fault: &Fault) -> bool {
        let report = self.report(fault);
        self.log.lock().excuses(&report)
    }

    fn omit(&mut self, omission: Omission) {
        self.log.lock().omit(omission);
    }

    fn begin_launch(&mut self, runtime: Option<Runtime>, tools: Option<&str>) {
        self.log.lock().add_launch(&self.process, runtime, tools);
        self.log.begin_work();
    }

    fn end_launch(&mut self) {
        self.log.end_work();
    }

    fn profile(&mut self, profile: &Profile) {
        self.log
            .lock()
            .add_profile(&self.process, profile, &mut self.symbols);
    }
}

/// Starts to serve, and returns the socket's name.
pub(super) fn listen(options: Options, log: Arc<Log>) -> Result<String> {
    let name = format!(
        "offgpu-{:032x}",
        fastrand::u128(..) ^ u128::from(std::process::id())
    );
    let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)
        .context("cannot open a socket for libcuda.so")?;
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let log = log.clone();
            thread::spawn(move || {
                // A process that crashes hands in its profile only when its connection ends.
                options.settings.is_profiled.then(|| log.begin_work());
                host::serve(stream, options.architecture, options.settings, |process| {
                    Scribe {
                        log: log.clone(),
                        is_quiet: options.is_quiet,
                        process,
                        symbols: Symbols::default(),
                    }
                });
                options.settings.is_profiled.then(|| log.end_work());
            });
        }
    });
    Ok(name)
}
