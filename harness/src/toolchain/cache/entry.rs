//! An entry's layout: a line with the header's hash, the header in JSON, then the files that the
//! tool wrote.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    sync::Arc,
};

use rustix::process::Signal;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::files::Inputs;
use crate::{
    model::{CompileFault, Ending},
    toolchain::{Compilation, CompileFailure, Pair, Product},
};

/// A result that the cache can hold, as a summary and some files.
pub(in crate::toolchain) trait Cached: Sized {
    type Summary: Serialize + DeserializeOwned;

    /// Whether another run would get the same from the same files. `is_portable` tells whether a
    /// text is free of the names that change between runs.
    fn is_repeatable(&self, is_portable: &dyn Fn(&str) -> bool) -> bool;

    fn split(&self) -> (Self::Summary, Vec<&[u8]>);

    fn join(summary: Self::Summary, files: Vec<Vec<u8>>) -> Option<Self>;
}

#[derive(Serialize, Deserialize)]
struct Header<I, S> {
    inputs: I,
    summary: S,
    /// The length and hash of each file.
    files: Vec<(u64, [u8; 32])>,
}

pub(super) fn write(mut entry: &File, inputs: &Inputs, result: &impl Cached) -> io::Result<()> {
    let (summary, files) = result.split();
    let describe = |bytes: &&[u8]| (bytes.len() as u64, blake3::hash(bytes).into());
    let header = serde_json::to_string(&Header {
        inputs,
        summary,
        files: files.iter().map(describe).collect(),
    })?;
    entry.write_all(format!("{}\n{header}\n", blake3::hash(header.as_bytes())).as_bytes())?;
    files.iter().try_for_each(|bytes| entry.write_all(bytes))
}

/// `None` if the entry is damaged, or if its inputs are not `current`.
pub(super) fn read<T: Cached>(entry: File, current: impl FnOnce(&Inputs) -> bool) -> Option<T> {
    let mut reader = BufReader::new(entry);
    let mut lines = reader.by_ref().lines();
    let (hash, header) = (lines.next()?.ok()?, lines.next()?.ok()?);
    if blake3::hash(header.as_bytes()).to_string() != hash {
        return None;
    }
    let header: Header<Inputs, T::Summary> = serde_json::from_str(&header).ok()?;
    current(&header.inputs).then_some(())?;
    let mut files = Vec::new();
    for (length, hash) in header.files {
        let mut bytes = Vec::with_capacity(length.try_into().ok()?);
        reader.by_ref().take(length).read_to_end(&mut bytes).ok()?;
        (blake3::hash(&bytes) == hash).then_some(())?;
        files.push(bytes);
    }
    T::join(header.summary, files)
}

/// A kill, a timeout, an abort or a fatal error may be the machine's doing.
fn recurs(fault: &CompileFault, stderr: &str) -> bool {
    match fault {
        CompileFault::Crashed(ending) if *ending != Ending::Signalled(Signal::SEGV.as_raw()) => {
            false
        }
        CompileFault::TimedOut(_) => false,
        _ => !stderr.contains("fatal error: "),
    }
}

impl Cached for Vec<Compilation> {
    /// Each compile's modules, by their index among the files, and its standard error. Devices may
    /// share a host module.
    type Summary = Vec<(Result<(usize, Option<usize>), CompileFailure>, String)>;

    fn is_repeatable(&self, is_portable: &dyn Fn(&str) -> bool) -> bool {
        self.iter()
            .all(|Compilation { result, stderr }| match result {
                Ok(pair) => {
                    is_portable(stderr)
                        && pair
                            .device
                            .iter()
                            .chain([&pair.host])
                            .all(|text| is_portable(text))
                }
                // A stack dump repeats the command line, which no check reads.
                Err(CompileFailure { fault, .. }) => {
                    recurs(fault, stderr)
                        && (matches!(fault, CompileFault::Crashed(_)) || is_portable(stderr))
                }
            })
    }

    fn split<'s>(&'s self) -> (Self::Summary, Vec<&'s [u8]>) {
        let mut files: Vec<&[u8]> = Vec::new();
        let mut index = |text: &'s Arc<String>| {
            files
                .iter()
                .position(|other| std::ptr::eq(*other, text.as_bytes()))
                .unwrap_or_else(|| {
                    files.push(text.as_bytes());
                    files.len() - 1
                })
        };
        let summarize = |Compilation { result, stderr }: &'s Compilation| {
            let indices = result
                .as_ref()
                .map(|pair| (index(&pair.host), pair.device.as_ref().map(&mut index)));
            (indices.map_err(Clone::clone), stderr.clone())
        };
        (self.iter().map(summarize).collect(), files)
    }

    fn join(summary: Self::Summary, files: Vec<Vec<u8>>) -> Option<Self> {
        let modules = files
            .into_iter()
            .map(|bytes| String::from_utf8(bytes).ok().map(Arc::new));
        let modules: Vec<_> = modules.collect::<Option<_>>()?;
        // The header's checksum vouches for the indices.
        let pair = |(host, device): (usize, Option<usize>)| Pair {
            host: modules[host].clone(),
            device: device.map(|device| modules[device].clone()),
        };
        Some(
            summary
                .into_iter()
                .map(|(result, stderr)| Compilation {
                    result: result.map(pair),
                    stderr,
                })
                .collect(),
        )
    }
}

impl Cached for Product {
    type Summary = (Option<CompileFault>, String);

    fn is_repeatable(&self, _: &dyn Fn(&str) -> bool) -> bool {
        self.result
            .as_ref()
            .err()
            .is_none_or(|fault| recurs(fault, &self.stderr))
    }

    fn split(&self) -> (Self::Summary, Vec<&[u8]>) {
        let fault = self.result.as_ref().err().cloned();
        (
            (fault, self.stderr.clone()),
            self.libraries
                .iter()
                .chain(&self.result)
                .map(Vec::as_slice)
                .collect(),
        )
    }

    fn join((fault, stderr): Self::Summary, mut files: Vec<Vec<u8>>) -> Option<Self> {
        let result = match fault {
            Some(fault) => Err(fault),
            None => Ok(files.pop()?),
        };
        Some(Self {
            result,
            libraries: files,
            stderr,
        })
    }
}
