//! The program's own process: the calls that it makes, its constructs and tasks, and its memory.

mod connection;
mod construct;
mod entries;
mod identity;
mod mappings;
mod memory;
mod notes;
mod program;
mod timeline;
mod touched;

use std::os::unix::net::UnixStream;

use rustix::{net::sockopt::socket_peercred, process::geteuid};

use crate::{
    model::{Fault, Identity, Omission, Profile, Runtime},
    nvidia::{Architecture, Caller, Driver, Settings},
    protocol::{self, header},
};
use connection::Connection;
use identity::Folder;
use program::Program;

pub(crate) struct Verdict {
    /// What to show, if anything.
    pub(crate) text: Option<String>,
    pub(crate) is_error: bool,
}

/// Keeps account of what one process does.
pub(crate) trait Recorder {
    /// It is an OpenMP program.
    fn begin_program(&mut self);
    fn record(&mut self, fault: &Fault) -> Verdict;
    /// Records the fault only if the user has said that it is to be ignored.
    fn excuses(&mut self, fault: &Fault) -> bool;
    fn omit(&mut self, omission: Omission);
    fn begin_launch(&mut self, runtime: Option<Runtime>, tools: Option<&str>);
    fn end_launch(&mut self);
    fn profile(&mut self, profile: &Profile);
}

/// Answers a process's calls until it ends.
pub(crate) fn serve<R: Recorder>(
    stream: UnixStream,
    architecture: Option<Architecture>,
    settings: Settings,
    recorder: impl FnOnce(Identity) -> R,
) {
    // An abstract socket has no permissions of its own.
    let peer = socket_peercred(&stream).ok();
    let Some(peer) = peer.filter(|peer| peer.uid == geteuid() || geteuid().is_root()) else {
        return;
    };
    let id = peer.pid.as_raw_nonzero().get() as u32;
    let folder = Folder::of(id);
    let settings = Settings {
        devices: folder.visible_devices(settings.devices),
        ..settings
    };
    let program = Program::new(
        Connection::new(stream),
        id,
        settings,
        recorder(folder.identity(id)),
    );
    let architecture = move || {
        architecture
            .or_else(|| folder.architecture())
            .unwrap_or_default()
    };
    let mut driver = Driver::new(program, architecture, settings);
    while answer(&mut driver).is_some() {}
    driver.process.hand_in_profile();
}

fn answer<R: Recorder>(driver: &mut Driver<Program<R>>) -> Option<()> {
    let call = driver.process.connection.next_call().ok()?;
    let (program, memory) = driver.process_and_memory();
    program.hear(memory, &call.notes).ok()?;
    program.act(call.words[header::TASK], call.words[header::STACK]);
    let caller = Caller {
        context: call.words[header::CONTEXT],
        is_runtime: call.words[header::IS_RUNTIMES] != 0,
    };
    let status = match &*call.name {
        protocol::DELIVER => program.has_error.into(),
        name => driver.call(name, *call.words.first_chunk()?, caller)?,
    };
    let is_idle = driver.is_idle_call(&call.name);
    driver.process.connection.finish_call(status, is_idle).ok()
}
