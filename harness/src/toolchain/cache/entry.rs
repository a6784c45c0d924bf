//! An entry's layout: a line with the header's hash, the header in JSON, then the modules.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    os::unix::ffi::OsStrExt,
    sync::Arc,
};

use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use super::files::Inputs;
use crate::{
    contract::Side,
    toolchain::{Compilation, Failure, Fault, Pair, Workbench, process::Ending},
};

pub(super) struct Entry {
    pub(super) inputs: Inputs,
    pub(super) compilations: Vec<Compilation>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    inputs: Inputs,
    /// Each with its standard error.
    results: Vec<(Stored, String)>,
    /// The length and hash of each module.
    modules: Vec<(u64, [u8; 32])>,
}

#[derive(Serialize, Deserialize)]
enum Stored {
    /// Indices of modules; devices may share a host.
    Pair(usize, Option<usize>),
    Failure {
        on_device: Option<bool>,
        fault: StoredFault,
    },
}

#[derive(Serialize, Deserialize)]
enum StoredFault {
    Rejected,
    Refused(String),
    BrokenModule,
    SegmentationFault,
}

const SEGMENTATION_FAULT: Ending = Ending::Signalled(Signal::SEGV.as_raw());

impl StoredFault {
    /// `None` for one that may be the machine's, such as a kill, or an abort for lack of memory.
    fn of(fault: &Fault) -> Option<Self> {
        match fault {
            Fault::Rejected => Some(Self::Rejected),
            Fault::Refused(name) => Some(Self::Refused(name.clone())),
            Fault::BrokenModule => Some(Self::BrokenModule),
            Fault::Crashed(SEGMENTATION_FAULT) => Some(Self::SegmentationFault),
            Fault::Crashed(_) | Fault::TimedOut => None,
        }
    }

    fn restore(self) -> Fault {
        match self {
            Self::Rejected => Fault::Rejected,
            Self::Refused(name) => Fault::Refused(name),
            Self::BrokenModule => Fault::BrokenModule,
            Self::SegmentationFault => Fault::Crashed(SEGMENTATION_FAULT),
        }
    }
}

impl Entry {
    /// Whether another run would get the same, given the same files.
    pub(super) fn can_hold(compilations: &[Compilation], bench: &Workbench) -> bool {
        // The folder has another name in each run.
        let headers = bench.headers();
        let headers = memchr::memmem::Finder::new(headers.as_os_str().as_bytes());
        let is_portable = |text: &str| headers.find(text.as_bytes()).is_none();
        compilations.iter().all(|Compilation { result, stderr }| {
            // A stack dump repeats the command line, which no check reads.
            let crashed = matches!(
                result,
                Err(Failure {
                    fault: Fault::Crashed(_),
                    ..
                })
            );
            (crashed || is_portable(stderr))
                && match result {
                    Ok(pair) => pair
                        .device
                        .iter()
                        .chain([&pair.host])
                        .all(|text| is_portable(text)),
                    // A fatal error is about a file, or the machine.
                    Err(failure) => {
                        StoredFault::of(&failure.fault).is_some()
                            && !stderr.contains("fatal error: ")
                    }
                }
        })
    }

    pub(super) fn write(&self, mut file: &File) -> io::Result<()> {
        let mut modules: Vec<Arc<String>> = Vec::new();
        let mut index = |text: &Arc<String>| {
            modules
                .iter()
                .position(|other| Arc::ptr_eq(other, text))
                .unwrap_or_else(|| {
                    modules.push(text.clone());
                    modules.len() - 1
                })
        };
        let mut results = Vec::new();
        for Compilation { result, stderr } in &self.compilations {
            let stored = match result {
                Ok(pair) => Stored::Pair(index(&pair.host), pair.device.as_ref().map(&mut index)),
                Err(Failure { side, fault }) => Stored::Failure {
                    on_device: side.map(|side| side == Side::Device),
                    fault: StoredFault::of(fault).ok_or(io::ErrorKind::InvalidInput)?,
                },
            };
            results.push((stored, stderr.clone()));
        }
        let describe =
            |text: &Arc<String>| (text.len() as u64, blake3::hash(text.as_bytes()).into());
        let header = serde_json::to_string(&Header {
            inputs: self.inputs.clone(),
            results,
            modules: modules.iter().map(describe).collect(),
        })?;
        file.write_all(format!("{}\n{header}\n", blake3::hash(header.as_bytes())).as_bytes())?;
        modules
            .iter()
            .try_for_each(|text| file.write_all(text.as_bytes()))
    }

    /// `None` if it is damaged.
    pub(super) fn read(file: File) -> Option<Self> {
        let mut reader = BufReader::new(file);
        let mut lines = reader.by_ref().lines();
        let (hash, header) = (lines.next()?.ok()?, lines.next()?.ok()?);
        if blake3::hash(header.as_bytes()).to_string() != hash {
            return None;
        }
        let header: Header = serde_json::from_str(&header).ok()?;
        let mut modules = Vec::new();
        for (length, hash) in header.modules {
            let mut text = String::with_capacity(length.try_into().ok()?);
            reader
                .by_ref()
                .take(length)
                .read_to_string(&mut text)
                .ok()?;
            if blake3::hash(text.as_bytes()) != hash {
                return None;
            }
            modules.push(Arc::new(text));
        }
        let mut compilations = Vec::new();
        for (stored, stderr) in header.results {
            let result = match stored {
                Stored::Pair(host, device) => Ok(Pair {
                    host: modules.get(host)?.clone(),
                    device: match device {
                        Some(device) => Some(modules.get(device)?.clone()),
                        None => None,
                    },
                }),
                Stored::Failure { on_device, fault } => Err(Failure {
                    side: on_device.map(|device| if device { Side::Device } else { Side::Host }),
                    fault: fault.restore(),
                }),
            };
            compilations.push(Compilation { result, stderr });
        }
        Some(Self {
            inputs: header.inputs,
            compilations,
        })
    }
}
