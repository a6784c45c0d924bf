//! What `/proc` says about a process.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{
    model::Identity,
    nvidia::{Architecture, embedded_architecture},
};

const RANK_VARIABLES: [&str; 5] = [
    "OMPI_COMM_WORLD_RANK",
    "PMI_RANK",
    "PMIX_RANK",
    "MV2_COMM_WORLD_RANK",
    "SLURM_PROCID",
];
/// These pass their ranks' standard error on to their own.
const MPI_LAUNCHERS: [&str; 5] = ["mpirun", "mpiexec", "orterun", "prterun", "srun"];
/// These compare how a test ends with how it should.
const TEST_RUNNERS: [&str; 7] = [
    "ctest",
    "lit",
    "llvm-lit",
    "not",
    "pytest",
    "meson",
    "bats-exec-test",
];

#[derive(Clone)]
pub(super) struct Folder(PathBuf);

impl Folder {
    pub(super) fn of(id: u32) -> Self {
        Self(format!("/proc/{id}").into())
    }

    pub(super) fn file(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.join(name)).unwrap_or_default()
    }

    fn strings(&self, name: &str) -> Vec<String> {
        String::from_utf8_lossy(&self.file(name))
            .split_terminator('\0')
            .map(Into::into)
            .collect()
    }

    /// As it was when the program started.
    fn variable(&self, names: &[&str]) -> Option<String> {
        let variables = self.strings("environ");
        let value = |name: &&str| {
            variables
                .iter()
                .find_map(|own| own.strip_prefix(name)?.strip_prefix('='))
        };
        names.iter().find_map(value).map(Into::into)
    }

    fn parent(&self) -> Option<Self> {
        let status = String::from_utf8_lossy(&self.file("status")).into_owned();
        let id = status
            .lines()
            .find_map(|line| line.strip_prefix("PPid:"))?
            .trim()
            .parse()
            .ok()?;
        (id != 0 && id != std::process::id()).then(|| Self::of(id))
    }

    /// The name may follow that of an interpreter, as in `python3 -m pytest`.
    fn is_one_of(&self, programs: &[&str]) -> bool {
        let words = self.strings("cmdline");
        let stems = words
            .iter()
            .filter_map(|word| Path::new(word).file_name()?.to_str()?.split('.').next());
        let mut stems = stems.filter(|stem| !stem.starts_with("python") && !stem.starts_with('-'));
        stems.next().is_some_and(|stem| {
            programs
                .contains(&stem.trim_end_matches(|last: char| last.is_ascii_digit() || last == '-'))
        })
    }

    pub(super) fn identity(&self, id: u32) -> Identity {
        Identity {
            id,
            command: self.strings("cmdline"),
            rank: self
                .variable(&RANK_VARIABLES)
                .and_then(|rank| rank.parse().ok()),
            is_test: self
                .parent()
                .is_some_and(|parent| parent.is_one_of(&TEST_RUNNERS)),
        }
    }

    /// Whether what it writes there ends up in offgpu's own standard error.
    pub(super) fn shares_stderr(&self) -> bool {
        let own = fs::read_link("/proc/self/fd/2").ok();
        let shares = |process: &Self| fs::read_link(process.0.join("fd/2")).ok() == own;
        let mut ancestors = std::iter::successors(self.parent(), Self::parent);
        shares(self)
            || ancestors.any(|ancestor| ancestor.is_one_of(&MPI_LAUNCHERS) && shares(&ancestor))
    }

    /// That of the first image in the program's own file.
    pub(super) fn architecture(&self) -> Option<Architecture> {
        embedded_architecture(&self.file("exe"))
    }

    pub(super) fn visible_devices(&self, devices: u8) -> u8 {
        self.variable(&["CUDA_VISIBLE_DEVICES"])
            .map_or(devices, |list| count_visible(&list, devices))
    }
}

/// As with NVIDIA's driver, the list ends at its first item that names no device.
fn count_visible(list: &str, devices: u8) -> u8 {
    let is_device = |item: &&str| {
        item.starts_with("GPU-") || item.parse().is_ok_and(|index: u8| index < devices)
    };
    let items =
        std::collections::BTreeSet::from_iter(list.split(',').map(str::trim).take_while(is_device));
    items.len().min(devices.into()) as u8
}
