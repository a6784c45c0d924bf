//! Reads the program's memory without its help, and says which file an instruction is in.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    io::{self, IoSliceMut},
    ops::Range,
    os::unix::ffi::OsStrExt,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use nix::{
    errno::Errno,
    sys::uio::{RemoteIoVec, process_vm_readv},
    unistd::Pid,
};

use super::identity::Folder;
use crate::model::{HostFrame, HostMemory, HostStack};

/// Where a part of a file is.
#[derive(Clone)]
struct Segment {
    end: u64,
    /// What the loader has added to the file's addresses.
    bias: u64,
    file: Arc<Path>,
}

pub(super) struct ProgramMemory {
    id: u32,
    /// A sandbox may forbid it.
    pub(super) may_be_read: bool,
    /// By their start.
    segments: Mutex<BTreeMap<u64, Segment>>,
}

impl ProgramMemory {
    pub(super) fn of(id: u32) -> Self {
        let memory = Self {
            id,
            may_be_read: true,
            segments: Mutex::default(),
        };
        let error = memory
            .read(0, &mut [0])
            .err()
            .and_then(|error| error.raw_os_error());
        Self {
            may_be_read: error == Some(Errno::EFAULT as i32),
            ..memory
        }
    }

    /// Returns how many of the bytes are there.
    pub(super) fn read(&self, address: u64, into: &mut [u8]) -> io::Result<usize> {
        let remote = RemoteIoVec {
            base: address as usize,
            len: into.len(),
        };
        self.read_vectors(&[remote], into)
    }

    fn read_vectors(&self, remote: &[RemoteIoVec], into: &mut [u8]) -> io::Result<usize> {
        Ok(process_vm_readv(
            Pid::from_raw(self.id as i32),
            &mut [IoSliceMut::new(into)],
            remote,
        )?)
    }

    /// A library may have been closed, and another opened in its place.
    pub(super) fn forget_files(&self) {
        self.segments().clear();
    }

    fn segments(&self) -> MutexGuard<'_, BTreeMap<u64, Segment>> {
        self.segments.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find_segments(&self) -> BTreeMap<u64, Segment> {
        /// The type of an ELF file that is loaded at its own addresses, and where the header has it.
        const EXECUTABLE: (u8, usize) = (2, 16);
        let maps = Folder::of(self.id).file("maps");
        let mut last: Option<Segment> = None;
        let segment = |line: &[u8]| {
            let mut fields = line.splitn(6, |byte| *byte == b' ');
            let [range, _, offset] = [(); 3].map(|()| str::from_utf8(fields.next()?).ok());
            let path = fields.nth(2)?.trim_ascii_start();
            let (start, end) = range?.split_once('-')?;
            let [start, end, offset] =
                [start, end, offset?].map(|number| u64::from_str_radix(number, 16).ok());
            let mut header = [0; EXECUTABLE.1 + 1];
            last = match last.take() {
                _ if path.starts_with(b"/") && offset? == 0 => {
                    self.read(start?, &mut header).ok().map(|_| Segment {
                        end: 0,
                        bias: if header[EXECUTABLE.1] == EXECUTABLE.0 {
                            0
                        } else {
                            start.unwrap_or(0)
                        },
                        file: Path::new(OsStr::from_bytes(path)).into(),
                    })
                }
                // Variables that start as zeros follow their file, with no name.
                last => last.filter(|last| {
                    path.starts_with(b"/") || path.is_empty() && Some(last.end) == start
                }),
            };
            last.as_mut()?.end = end?;
            Some((start?, last.clone()?))
        };
        maps.split(|byte| *byte == b'\n')
            .filter_map(segment)
            .collect()
    }

    pub(super) fn frame(&self, address: u64) -> Option<HostFrame> {
        let find = || {
            let segments = self.segments();
            let (_, segment) = segments.range(..=address).next_back()?;
            (address < segment.end).then(|| HostFrame {
                file: segment.file.clone(),
                address: address.wrapping_sub(segment.bias),
                directive: None,
            })
        };
        find().or_else(|| {
            *self.segments() = self.find_segments();
            find()
        })
    }

    /// The innermost frames that are not in offgpu's library or the OpenMP runtime.
    pub(super) fn stack(&self, return_addresses: &[u64]) -> HostStack {
        let frames = return_addresses
            .iter()
            .filter_map(|address| self.frame(address.checked_sub(1)?));
        let is_runtimes = |frame: &HostFrame| {
            let name = frame.file.file_name().unwrap_or_default().as_bytes();
            ["libcuda.so", "libomp", "libiomp", "libtracer.so"]
                .iter()
                .any(|own| name.starts_with(own.as_bytes()))
        };
        frames.filter(|frame| !is_runtimes(frame)).collect()
    }
}

impl HostMemory for ProgramMemory {
    fn gather(&self, ranges: &[Range<u64>], into: &mut [u8]) -> usize {
        // The kernel pins the pages of each vector in one go.
        let runs = ranges.chunk_by(|range, next| range.end == next.start);
        let remote = Vec::from_iter(runs.map(|run| RemoteIoVec {
            base: run[0].start as usize,
            len: (run[run.len() - 1].end - run[0].start) as usize,
        }));
        self.read_vectors(&remote, into).unwrap_or(0)
    }

    fn stack_of(&self, pc: u64) -> HostStack {
        self.stack(&[pc])
    }
}
