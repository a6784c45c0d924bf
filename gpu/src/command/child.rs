//! Waits for the command, and ends as it does.

use std::{
    io,
    process::{Child, ExitStatus},
    sync::{Arc, Mutex, OnceLock},
    thread,
};

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, setrlimit};
use signal_hook::iterator::Signals;

use crate::model::ON_OUT_OF_MEMORY;

/// Ends the command if offgpu runs out of memory, and keeps back enough to write the reports.
pub(super) struct Shortage {
    reserve: Mutex<Vec<u8>>,
    size: OnceLock<u64>,
}

impl Shortage {
    const RESERVE: usize = 16 << 20;

    pub(super) fn watch(command: Pid) -> Arc<Self> {
        let shortage = Arc::new(Self {
            reserve: Mutex::new(Vec::with_capacity(Self::RESERVE)),
            size: OnceLock::new(),
        });
        let watched = shortage.clone();
        let _ = ON_OUT_OF_MEMORY.set(Box::new(move |size| {
            if watched.size.set(size as u64).is_ok() {
                *watched.reserve.lock().unwrap() = Vec::new();
                let _ = kill_process(command, Signal::KILL);
            }
        }));
        shortage
    }

    /// That of the allocation which failed.
    pub(super) fn size(&self) -> Option<u64> {
        self.size.get().copied()
    }
}

/// Passes signals on to the command meanwhile.
pub(super) fn wait(mut child: Child, mut signals: Signals) -> io::Result<ExitStatus> {
    let (pid, handle) = (Pid::from_child(&child), signals.handle());
    thread::spawn(move || {
        for signal in signals.forever().filter_map(Signal::from_named_raw) {
            let _ = kill_process(pid, signal);
        }
    });
    let status = child.wait();
    handle.close();
    status
}

/// Ends as the command did, but leaves no second core dump.
pub(super) fn die_of(signal: i32) -> u8 {
    let _ = setrlimit(
        Resource::Core,
        Rlimit {
            current: Some(0),
            maximum: Some(0),
        },
    );
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    128 + signal as u8
}
