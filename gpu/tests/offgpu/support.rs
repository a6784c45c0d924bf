//! A folder in which to build and run programs under offgpu.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use tempfile::TempDir;

pub(crate) const OFFGPU: &str = env!("CARGO_BIN_EXE_offgpu");
/// Most of a link's time would go into checking libomptarget's own references to libLLVM.
const QUICK_LINK: &str = "-Wl,--allow-shlib-undefined";
pub(crate) const OFFLOAD: &str = "-fopenmp --offload-arch=sm_70";
pub(crate) const STAND_IN: &str = "offgpu's stand-in device runtime";

pub(crate) const VALUES: &str = "races, uninitialized memory and stale copies (--check addresses)";
pub(crate) const HOST: &str = "stale copies, and races with the host (--check kernels)";
pub(crate) const SCALARS: &str = "stores to unmapped scalars (they show at -O0, without nowait)";
pub(crate) const OWN_ORDER: &str =
    "races that depend on the program's own threads, locks or atomic variables";
pub(crate) const LONG_REGIONS: &str =
    "races with what a long parallel region did to memory before it was mapped";
pub(crate) const OLD_ACCESSES: &str =
    "races with the oldest of many unordered accesses to one page";
pub(crate) const LIBRARY_READS: &str = "whether a library read stale data before it overwrote it";
pub(crate) const OTHER_DEVICES: &str =
    "whether a kernel needed the results that another device has not copied back";
pub(crate) const STATIC_VARIABLES: &str = "stale copies of static `declare target` variables";
pub(crate) const HOST_HEAP: &str = "mapped blocks of the program's own allocator";
pub(crate) const HOST_ACCESSES: &str = "the host's reads and writes (compile with -g under offgpu run, with release 22 or later and without -flto)";
pub(crate) const PRIVATE_ENDS: &str = "the exact ends of private arrays (compile with -g)";
pub(crate) const HOST_ENDS: &str =
    "the ends of the host's variables, and of heap blocks that offgpu's malloc did not make";

pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With a copy of this file of `programs/`.
    pub(crate) fn with(name: &str) -> Self {
        let (folder, programs) = (
            Self::new(),
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/offgpu/programs"),
        );
        let copy = folder.path(name);
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(Path::new(programs).join(name), copy).unwrap();
        folder
    }

    /// With that file built as `./x`.
    pub(crate) fn built(name: &str, flags: &str) -> Self {
        let folder = Self::with(name);
        folder.build(name, flags);
        folder
    }

    /// With `./x`, which launches the kernels of kernels.ptx.
    pub(crate) fn with_ptx() -> Self {
        let folder = Self::with("run_kernel.c");
        folder.write("kernels.ptx", include_str!("programs/kernels.ptx"));
        folder.run("clang-22 -w run_kernel.c -o x").exits(0);
        folder
    }

    pub(crate) fn build(&self, name: &str, flags: &str) {
        self.try_to_build(name, flags).exits(0).is_silent();
    }

    pub(crate) fn try_to_build(&self, name: &str, flags: &str) -> Ran {
        let compiler = match name.rsplit('.').next() {
            Some("cpp") => "clang++-22",
            Some("f90") => "flang-22",
            _ => "clang-22",
        };
        let offload = match flags.contains("--offload-arch") {
            true => "-fopenmp",
            false => OFFLOAD,
        };
        self.run(&format!(
            "-- {compiler} {offload} {flags} {name} -o x -lm {QUICK_LINK}"
        ))
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// offgpu, with arguments that are separated by blanks.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.command_of(OFFGPU);
        command.args(arguments.split_whitespace());
        command
    }

    pub(crate) fn command_of(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .env("XDG_DATA_HOME", self.0.path())
            .env("OFFGPU_CUDA", "none")
            .env_remove("OMP_TARGET_OFFLOAD")
            .env_remove("GITHUB_ACTIONS")
            .env_remove("GITHUB_WORKSPACE");
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(&format!("run {arguments}")))
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Ran {
    /// `None` after a signal.
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        // Only the number of a process differs from run to run.
        let without_number = |part: &str| {
            part.trim_start_matches(|digit: char| digit.is_ascii_digit())
                .to_owned()
        };
        let mut parts = stderr.split("pid ");
        let start = parts.next().map(str::to_owned);
        Self {
            status: output.status.code(),
            stdout,
            stderr: Vec::from_iter(start.into_iter().chain(parts.map(without_number)))
                .join("pid N"),
        }
    }
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    fn require(&self, holds: bool, what: &str) -> &Self {
        let Self {
            status,
            stdout,
            stderr,
        } = self;
        assert!(
            holds,
            "expected {what}, but the status is {status:?} after:\n{stdout}{stderr}"
        );
        self
    }

    #[track_caller]
    pub(crate) fn exits(&self, status: i32) -> &Self {
        self.require(self.status == Some(status), &format!("the status {status}"))
    }

    #[track_caller]
    pub(crate) fn fails(&self) -> &Self {
        self.require(self.status != Some(0), "a failure")
    }

    #[track_caller]
    pub(crate) fn prints(&self, text: &str) -> &Self {
        self.require(self.stdout == text, &format!("the output `{text}`"))
    }

    #[track_caller]
    pub(crate) fn says(&self, text: &str) -> &Self {
        self.require(self.stderr.contains(text), &format!("`{text}`"))
    }

    #[track_caller]
    pub(crate) fn is_silent(&self) -> &Self {
        self.require(self.stderr.is_empty(), "no message")
    }

    /// It launched a kernel, every check ran, and none had anything to say.
    #[track_caller]
    pub(crate) fn is_clean(&self) -> &Self {
        self.is_clean_without(&[])
    }

    /// The same, except that the summary names exactly these as not checked.
    #[track_caller]
    pub(crate) fn is_clean_without(&self, omissions: &[&str]) -> &Self {
        let ending = [&[": no errors"], omissions]
            .concat()
            .join("; not checked: ")
            + "\n";
        let is_summary = self.stderr.lines().count() == 1 && self.stderr.ends_with(&ending);
        self.exits(0).require(
            is_summary,
            &format!("only a summary that ends with `{ending}`"),
        )
    }
}
