//! Gives each process that connects a device, and records what happens on them.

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
    host::{self, Recorder},
    model::{Fault, Omission, Runtime},
    nvidia::{Architecture, Settings},
    reports::{Log, Report},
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
}

impl Recorder for Scribe {
    fn record(&self, fault: &Fault) -> Option<String> {
        let report = Report::from(fault);
        let text = (!self.is_quiet).then(|| report.to_string());
        self.log.add(report);
        text
    }

    fn omit(&self, omission: Omission) {
        self.log.omit(omission);
    }

    fn begin_launch(&self, runtime: Option<Runtime>) {
        self.log.begin_launch(runtime);
    }

    fn end_launch(&self) {
        self.log.end_launch();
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
            let scribe = Scribe {
                log: log.clone(),
                is_quiet: options.is_quiet,
            };
            thread::spawn(move || {
                host::serve(stream, options.architecture, options.settings, scribe)
            });
        }
    });
    Ok(name)
}
