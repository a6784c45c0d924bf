//! CUDA's driver API. Each process that connects gets a device of its own.
//!
//! Every call has finished when it returns, so streams and events have nothing to wait for.

mod connection;
mod device;
mod executable;
mod launch;
mod module;
mod transfer;

use std::{
    fs,
    io::{self, Write},
    os::{
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixListener, UnixStream},
    },
    sync::Arc,
    thread,
};

use anyhow::Context;
use rustc_hash::FxHashMap;
use rustix::{net::sockopt::socket_peercred, process::geteuid};

use crate::{
    image::Architecture,
    log::Log,
    machine::Device,
    report::{Check, Report},
    unified::Unified,
};
use connection::{Arguments, Connection};
use executable::Needs;
use module::Module;

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(crate) checks_all: bool,
    pub(crate) seed: Option<u64>,
    pub(crate) architecture: Option<Architecture>,
    pub(crate) is_quiet: bool,
}

/// The values of `CUresult` that offgpu returns.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Status {
    InvalidValue = 1,
    OutOfMemory = 2,
    InvalidDevice = 101,
    InvalidImage = 200,
    InvalidHandle = 400,
    NotFound = 500,
    LaunchFailed = 719,
    NotSupported = 801,
}

impl Status {
    fn text(code: u32) -> &'static str {
        let texts = [
            (Self::InvalidValue, "invalid argument"),
            (Self::OutOfMemory, "the simulated GPU is out of memory"),
            (Self::InvalidDevice, "there is one simulated GPU"),
            (Self::InvalidImage, "offgpu cannot load the image"),
            (Self::InvalidHandle, "invalid handle"),
            (Self::NotFound, "named symbol not found"),
            (Self::LaunchFailed, "offgpu stopped a kernel at a fault"),
            (Self::NotSupported, "offgpu does not support this"),
        ];
        texts
            .into_iter()
            .find(|own| own.0 as u32 == code)
            .map_or("unknown error", |own| own.1)
    }
}

enum Failure {
    /// An answer that callers expect, such as a name that is not there.
    Status(Status),
    Reported(Status, Box<Report>),
    Disconnected,
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self::Status(status)
    }
}

impl From<io::Error> for Failure {
    fn from(_: io::Error) -> Self {
        Self::Disconnected
    }
}

type Answer<T = ()> = Result<T, Failure>;

fn fail<T>(status: Status, check: Check, headline: String) -> Answer<T> {
    Err(Failure::Reported(
        status,
        Box::new(Report::new(check, headline)),
    ))
}

fn refuse<T>(what: &str) -> Answer<T> {
    fail(
        Status::NotSupported,
        Check::Unsupported,
        format!("offgpu does not simulate {what}"),
    )
}

/// The program, and where its reports go.
struct Client {
    connection: Connection,
    log: Arc<Log>,
    is_quiet: bool,
    shares_stderr: bool,
}

impl Client {
    /// Reports go to the program's own standard error. A test runner may be capturing that, and
    /// would hide it if the test passes, so they then go to offgpu's as well.
    fn report(&mut self, report: Report) {
        let text = report.to_string();
        self.log.lock().reports.push(report);
        if !self.is_quiet {
            let is_seen = self.connection.is_open()
                && self.connection.complain(&text).is_ok()
                && self.shares_stderr;
            if !is_seen {
                let _ = io::stderr().write_all(text.as_bytes());
            }
        }
    }

    fn give_int(&mut self, address: u64, value: u32) -> Answer {
        Ok(self.connection.write(address, &value.to_le_bytes())?)
    }

    fn give_word(&mut self, address: u64, value: u64) -> Answer {
        Ok(self.connection.write(address, &value.to_le_bytes())?)
    }
}

struct Driver {
    client: Client,
    device: Device,
    architecture: Architecture,
    needs_unified_memory: bool,
    /// `None` once it is unloaded.
    modules: Vec<Option<Module>>,
    /// The host address of each error's text.
    texts: FxHashMap<u32, u64>,
    /// As on hardware, nothing more runs or is copied after a fault.
    has_faulted: bool,
}

/// Starts to serve, and returns the socket's name.
pub(crate) fn listen(settings: Settings, log: Arc<Log>) -> anyhow::Result<String> {
    let name = format!(
        "offgpu-{:032x}",
        fastrand::u128(..) ^ u128::from(std::process::id())
    );
    let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)
        .context("cannot open a socket for libcuda.so")?;
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let log = log.clone();
            thread::spawn(move || serve(stream, settings, log));
        }
    });
    Ok(name)
}

fn serve(stream: UnixStream, settings: Settings, log: Arc<Log>) -> Option<()> {
    // An abstract socket has no permissions of its own.
    let peer = socket_peercred(&stream)
        .ok()
        .filter(|peer| peer.uid == geteuid() || geteuid().is_root())?;
    let process = format!("/proc/{}", peer.pid.as_raw_nonzero());
    let stderr_of = |process: &str| fs::read_link(format!("{process}/fd/2")).ok();
    let program = fs::read(format!("{process}/exe"));
    let needs = program.map(|bytes| Needs::of(&bytes)).unwrap_or_default();
    let mut driver = Driver {
        client: Client {
            connection: Connection::new(stream),
            log,
            is_quiet: settings.is_quiet,
            shares_stderr: stderr_of(&process) == stderr_of("/proc/self"),
        },
        device: Device::new(settings.checks_all, settings.seed),
        architecture: settings
            .architecture
            .or(needs.architecture)
            .unwrap_or(Architecture::DEFAULT),
        needs_unified_memory: needs.unified_shared_memory,
        modules: Vec::new(),
        texts: FxHashMap::default(),
        has_faulted: false,
    };
    if needs.unified_shared_memory {
        let memory = fs::File::options()
            .read(true)
            .write(true)
            .open(format!("{process}/mem"));
        driver.device.unified = memory.ok().map(Unified::new);
    }
    loop {
        let (name, arguments) = driver.client.connection.next_call().ok()?;
        let status = match driver.call(&name, arguments) {
            Ok(()) => 0,
            Err(Failure::Status(status)) => status as u32,
            Err(Failure::Reported(status, report)) => {
                driver.client.report(*report);
                status as u32
            }
            Err(Failure::Disconnected) => return None,
        };
        driver.client.connection.finish_call(status).ok()?;
    }
}

impl Driver {
    /// An `int` argument has leftovers in the upper half of its word.
    fn call(&mut self, name: &str, arguments: Arguments) -> Answer {
        let [a, b, c, d, ..] = arguments;
        match name.trim_end_matches("Async") {
            "cuLaunchKernel"
            | "cuMemcpyHtoD"
            | "cuMemcpyDtoH"
            | "cuMemcpyDtoD"
            | "cuStreamSynchronize"
            | "cuStreamQuery"
            | "cuCtxSynchronize"
                if self.has_faulted =>
            {
                Err(Status::LaunchFailed.into())
            }
            "cuInit"
            | "cuCtxSetCurrent"
            | "cuCtxSynchronize"
            | "cuDevicePrimaryCtxSetFlags"
            | "cuDevicePrimaryCtxRelease"
            | "cuStreamDestroy"
            | "cuStreamQuery"
            | "cuStreamSynchronize"
            | "cuStreamWaitEvent"
            | "cuEventDestroy"
            | "cuEventQuery"
            | "cuEventRecord"
            | "cuEventSynchronize"
            | "cuMemPrefetch" => Ok(()),
            "cuDevicePrimaryCtxRetain" | "cuStreamCreate" | "cuEventCreate" => {
                self.client.give_word(a, 1)
            }
            "cuGetErrorString" => self.error_text(a as u32, b),

            "cuModuleLoadDataEx" => self.load(a, b),
            "cuModuleUnload" => self.unload(a),
            "cuModuleGetFunction" => self.function(a, b, c),
            "cuModuleGetGlobal" => self.global(a, b, c, d),
            "cuFuncGetAttribute"
            | "cuFuncSetAttribute"
            | "cuFuncGetParamInfo"
            | "cuOccupancyMaxPotentialBlockSize" => self.describe_kernel(name, arguments),
            "cuLaunchKernel" => self.launch(arguments),

            "cuMemAlloc" => self.allocate(a, b),
            "cuMemAllocHost" | "cuMemAllocManaged" => self.allocate_mirrored(a, b),
            "cuMemFree" | "cuMemFreeHost" => self.free(a),
            "cuMemcpyHtoD" => self.copy_in(a, b, c),
            "cuMemcpyDtoH" => self.copy_out(a, b, c),
            "cuMemcpyDtoD" => self.copy_within(a, b, c),
            "cuMemsetD8" => self.set(a, &b.to_le_bytes()[..1], c),
            "cuMemsetD16" => self.set(a, &b.to_le_bytes()[..2], c),
            "cuMemsetD32" => self.set(a, &b.to_le_bytes()[..4], c),
            _ => self.describe_device(name, arguments),
        }
    }

    fn error_text(&mut self, code: u32, result: u64) -> Answer {
        if !self.texts.contains_key(&code) {
            let text = format!("{}\0", Status::text(code));
            let address = self.client.connection.allocate(text.len() as u64)?;
            self.client.connection.write(address, text.as_bytes())?;
            self.texts.insert(code, address);
        }
        self.client.give_word(result, self.texts[&code])
    }
}
