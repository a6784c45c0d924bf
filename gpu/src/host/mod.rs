//! The program's own process: the calls that it makes, its memory, and its standard error.

mod connection;
mod executable;

use std::{
    fs::{self, File},
    io::{self, Write},
    ops::Range,
    os::unix::{fs::FileExt, net::UnixStream},
    path::PathBuf,
};

use rustix::{net::sockopt::socket_peercred, process::geteuid};

use crate::{
    model::{Fault, HostBlock, HostUpdate, Omission, Piece, Process, Runtime},
    nvidia::{Architecture, Driver, Settings},
};
use connection::Connection;

/// Keeps account of what all processes do.
pub(crate) trait Recorder {
    /// Returns the text to show, if any.
    fn record(&self, fault: &Fault) -> Option<String>;
    fn omit(&self, omission: Omission);
    fn begin_launch(&self, runtime: Option<Runtime>);
    fn end_launch(&self);
}

struct Program<R> {
    connection: Connection,
    recorder: R,
    /// Its folder in `/proc`.
    folder: PathBuf,
    /// Opened when a kernel first needs it.
    memory: Option<File>,
    shares_all_memory: bool,
    /// Whether its library keeps a table of the blocks from `malloc`.
    tracks_blocks: bool,
}

/// Answers a process's driver calls until it ends.
pub(crate) fn serve(
    stream: UnixStream,
    architecture: Option<Architecture>,
    settings: Settings,
    recorder: impl Recorder,
) -> Option<()> {
    // An abstract socket has no permissions of its own.
    let peer = socket_peercred(&stream)
        .ok()
        .filter(|peer| peer.uid == geteuid() || geteuid().is_root())?;
    let folder = PathBuf::from(format!("/proc/{}", peer.pid.as_raw_nonzero()));
    let architecture = architecture
        .or_else(|| executable::architecture(&folder))
        .unwrap_or(Architecture::DEFAULT);
    let program = Program {
        connection: Connection::new(stream),
        recorder,
        folder,
        memory: None,
        shares_all_memory: false,
        tracks_blocks: false,
    };
    let mut driver = Driver::new(program, architecture, settings);
    loop {
        let (name, arguments) = driver.process.connection.next_call().ok()?;
        if name == "cuInit" {
            driver.process.track_blocks().ok()?;
        }
        let status = driver.call(&name, arguments)?;
        let is_idle = driver.is_idle_call(&name);
        driver
            .process
            .connection
            .finish_call(status, is_idle)
            .ok()?;
    }
}

impl<R: Recorder> Program<R> {
    fn memory(&mut self) -> io::Result<&File> {
        let file = match self.memory.take() {
            Some(file) => file,
            None => File::open(self.folder.join("mem"))?,
        };
        Ok(self.memory.insert(file))
    }

    /// The OpenMP runtime starts the driver before `main`, so few blocks are older.
    fn track_blocks(&mut self) -> io::Result<()> {
        if self.shares_all_memory() {
            self.tracks_blocks = self.connection.track_blocks()?;
        }
        Ok(())
    }

    fn shares_stderr(&self) -> bool {
        fs::read_link(self.folder.join("fd/2")).ok() == fs::read_link("/proc/self/fd/2").ok()
    }
}

impl<R: Recorder> Process for Program<R> {
    fn read(&mut self, address: u64, into: &mut [u8]) -> io::Result<()> {
        self.connection.read(address, into)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.connection.write(address, bytes)
    }

    fn string(&mut self, address: u64) -> io::Result<String> {
        self.connection.string(address)
    }

    fn allocate(&mut self, size: u64) -> io::Result<u64> {
        self.connection.allocate(size)
    }

    fn free(&mut self, address: u64) -> io::Result<()> {
        self.connection.free(address)
    }

    fn shares_all_memory(&mut self) -> bool {
        self.shares_all_memory =
            self.shares_all_memory || executable::requires_unified_memory(&self.folder);
        self.shares_all_memory
    }

    fn blocks(&mut self, addresses: Range<u64>) -> io::Result<Vec<HostBlock>> {
        match self.tracks_blocks {
            true => self.connection.blocks(addresses),
            false => Ok(Vec::new()),
        }
    }

    fn peek(&mut self, address: u64, into: &mut [u8]) -> io::Result<()> {
        self.connection.finish_writes()?;
        self.memory()?.read_exact_at(into, address)
    }

    fn poke(&mut self, address: u64, old: &[u8], new: &[u8]) -> io::Result<()> {
        self.connection.patch(address, old, new)
    }

    fn update(&mut self, address: u64, size: usize, update: HostUpdate) -> io::Result<u64> {
        self.connection.update(address, size, update)
    }

    fn print(&mut self, piece: &Piece) {
        // The next poll finds that the program is gone.
        let _ = self.connection.print(piece);
    }

    fn is_waiting(&mut self) -> bool {
        self.connection.is_open()
    }

    /// Reports go to the program's own standard error. A test runner may be capturing that, and
    /// would hide it if the test passes, so they then go to offgpu's as well.
    fn report(&mut self, fault: &Fault) {
        let Some(text) = self.recorder.record(fault) else {
            return;
        };
        let is_seen = self.connection.is_open()
            && self.connection.complain(&text).is_ok()
            && self.shares_stderr();
        if !is_seen {
            let _ = io::stderr().write_all(text.as_bytes());
        }
    }

    fn omit(&mut self, omission: Omission) {
        self.recorder.omit(omission);
    }

    fn begin_launch(&mut self, runtime: Option<Runtime>) {
        self.recorder.begin_launch(runtime);
    }

    fn end_launch(&mut self) {
        self.recorder.end_launch();
    }
}
