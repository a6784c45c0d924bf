//! The libraries that offcheck embeds, and preloads into programs.

use std::{
    fs::File,
    io::{self, Write},
    os::fd::AsRawFd,
    process,
    sync::OnceLock,
};

use anyhow::{Result, anyhow};
use rustix::fs::{MemfdFlags, memfd_create};

pub(super) static TRACER: Preloaded = Preloaded::new(
    "tracer",
    include_bytes!(concat!(env!("OUT_DIR"), "/libtracer.so")),
);
pub(super) static JUMPING_CLOCK: Preloaded = Preloaded::new(
    "clock",
    include_bytes!(concat!(env!("OUT_DIR"), "/libclock.so")),
);

pub(super) struct Preloaded {
    name: &'static str,
    bytes: &'static [u8],
    file: OnceLock<io::Result<File>>,
}

impl Preloaded {
    const fn new(name: &'static str, bytes: &'static [u8]) -> Self {
        Self {
            name,
            bytes,
            file: OnceLock::new(),
        }
    }

    /// It is a file in memory, since `LD_PRELOAD` cannot name a folder with a blank in it.
    pub(super) fn path(&self) -> Result<String> {
        let create = || -> io::Result<File> {
            let mut file = File::from(memfd_create(self.name, MemfdFlags::CLOEXEC)?);
            file.write_all(self.bytes)?;
            Ok(file)
        };
        let file = self.file.get_or_init(create).as_ref();
        let file = file.map_err(|error| anyhow!("cannot set up the {}: {error}", self.name))?;
        Ok(format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd()))
    }
}
