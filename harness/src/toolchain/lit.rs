//! Runs a test of LLVM's offload/test through the real lit, with one toolchain and one device.
//!
//! The suite's own configuration needs LLVM's build tree, so offcheck writes one that gives the same
//! substitutions and features. Its compilers are the scripts of a [`Redirection`].

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;

use super::{
    link::Driver, provenance::Ledger, redirection::Redirection, workbench::llvm_installations,
};
use crate::model::{Device, Language};

/// Each way to compile: its name within a substitution, the driver, and further flags.
pub(crate) const COMPILES: [(&str, Language, &str); 6] = [
    ("compile", Language::C, ""),
    ("compilexx", Language::Cxx, ""),
    ("compileopt", Language::C, "-O3"),
    ("compileoptxx", Language::Cxx, "-O3"),
    ("compilexxx-force-usm", Language::Cxx, "-fopenmp-force-usm"),
    ("compile-fortran", Language::Fortran, ""),
];
/// What the configuration gives flang.
pub(crate) const FLANG_FLAG: &str = "-fopenmp-version=52";
/// A command for another target does nothing, so that one test can serve several.
const OTHER_TARGETS: &str = r"%(libomptarget-[-a-z]+|clang|clangxx|flang|fcheck)-(aarch64|amdgcn|nvptx64|powerpc64(le)?|riscv64|s390x|spirv64|x86_64)-[-\w]+";

/// lit's verdict on a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum LitCode {
    Pass,
    Fail,
    Xfail,
    Xpass,
    Unsupported,
    Unresolved,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct LitResult {
    pub(crate) code: LitCode,
    /// The commands that it ran and what they printed, or why it ran none.
    pub(crate) output: String,
    /// Whether a program that the test built was started.
    #[serde(skip)]
    pub(crate) ran_program: bool,
}

/// A test with its compilers.
pub(crate) struct LitTest {
    _folder: TempDir,
    path: PathBuf,
    scripts: PathBuf,
    device: Device,
    has_flang: bool,
    /// Where lit, FileCheck and `not` are.
    tools: PathBuf,
}

impl LitTest {
    /// `path` is absolute.
    pub(super) fn prepare(path: &Path, driver: &Driver<'_>) -> Result<Self> {
        let folder = driver.bench.folder()?;
        let scripts = folder.path().join("bin");
        let ledger = Ledger::create(folder.path().join("ledger"))?;
        let languages = Redirection::install(driver, &driver.program.flags, &scripts, &ledger)?;
        let beside = driver.toolchain.path.canonicalize()?.with_file_name("");
        let has_tools = |folder: &PathBuf| {
            lit_in(folder).is_some()
                && ["FileCheck", "not"]
                    .iter()
                    .all(|tool| folder.join(tool).is_file())
        };
        let mut places = [beside]
            .into_iter()
            .chain(llvm_installations().map(|root| root.join("bin")));
        Ok(Self {
            _folder: folder,
            path: path.to_owned(),
            scripts,
            device: driver.program.target.device(),
            has_flang: languages.contains(&Language::Fortran),
            tools: places.find(has_tools).context(
                "the tests of offload/test need lit, FileCheck and not, beside the toolchain or from Debian's llvm-22-tools",
            )?,
        })
    }

    pub(super) fn lit(&self) -> PathBuf {
        lit_in(&self.tools).unwrap_or_default()
    }

    /// Writes a suite of this one test into `folder`, and returns lit's arguments. `program` is how a
    /// test's program is started.
    pub(super) fn configure(&self, folder: &Path, program: &Command) -> Result<Vec<PathBuf>> {
        let beside = self.path.parent().unwrap_or(&self.path);
        let root = beside
            .ancestors()
            .find(|folder| folder.join("lit.cfg").is_file())
            .unwrap_or(beside);
        let settings = json!({
            "name": "offload",
            "suffixes": self.path.extension().map(|end| [format!(".{}", end.display())]),
            "test_source_root": root,
            "test_exec_root": folder.join("out"),
            "available_features": self.features(),
            "substitutions": self.substitutions(root, folder, program),
        });
        fs::write(folder.join("settings.json"), settings.to_string())?;
        fs::write(
            folder.join("lit.site.cfg.py"),
            include_str!("lit.site.cfg.py.in"),
        )?;
        let options = ["--workers=1", "--order=lexical", "--output"].map(PathBuf::from);
        let paths = [
            folder.join("result.json"),
            folder.join(self.path.strip_prefix(root)?),
        ];
        Ok([&options[..], &paths].concat())
    }

    /// `loaded` is the loader's log of the run.
    pub(super) fn result(folder: &Path, loaded: &str, said: &str) -> Result<LitResult> {
        #[derive(Deserialize)]
        struct Stored {
            tests: [LitResult; 1],
        }
        let Ok(text) = fs::read_to_string(folder.join("result.json")) else {
            bail!("lit gave no result\n{}", said.trim_end());
        };
        let [result] = serde_json::from_str::<Stored>(&text)
            .context("cannot read lit's result")?
            .tests;
        let outputs = folder.join("out").display().to_string();
        Ok(LitResult {
            output: result.output.replace(&outputs, "."),
            ran_program: loaded.contains(&format!("transferring control: {outputs}")),
            ..result
        })
    }

    /// The names that releases have given to the device's target.
    fn targets(&self) -> Vec<&str> {
        match self.device {
            Device::X86_64 => vec![self.device.triple(), "x86_64-unknown-linux-gnu"],
            device => vec![device.triple()],
        }
    }

    /// There is no debug build of the runtime, no libc on the GPU, and no OMPT.
    fn features(&self) -> Vec<&str> {
        let mut features = self.targets();
        features.push("clang");
        features.extend(self.has_flang.then_some("flang"));
        features.extend(match self.device {
            Device::Amdgcn => &["gpu", "amdgpu"][..],
            Device::Nvptx64 => &["gpu", "nvidiagpu", "unified_shared_memory"],
            _ => &["host", "unified_shared_memory"],
        });
        features
    }

    /// lit applies these in order, each to the result of the one before.
    fn substitutions(
        &self,
        root: &Path,
        folder: &Path,
        program: &Command,
    ) -> Vec<(String, String)> {
        let tool = |name| quoted(self.tools.join(name).as_os_str());
        let script = |name| quoted(self.scripts.join(name).as_os_str());
        let target = format!(r"-(generic|{})(?![-\w])", self.targets().join("|"));
        let run = run_line(program);
        let mut list = vec![(
            "%libomptarget-compilexxx-generic-force-usm".to_owned(),
            "%libomptarget-compilexxx-force-usm-generic".to_owned(),
        )];
        let mut add =
            |name: &str, command: String| list.push((format!("%{name}{target}"), command));
        for (name, language, flags) in COMPILES {
            let driver = match language {
                Language::C => "%clang-generic",
                Language::Cxx => "%clangxx-generic",
                Language::Fortran => "%flang-generic",
            };
            let compile = format!("{driver} {flags} \"%s\" -o \"%t\"");
            add(
                &format!("libomptarget-{name}-run-and-check"),
                format!("{compile} && {run} | %fcheck-generic"),
            );
            add(
                &format!("libomptarget-{name}-and-run"),
                format!("{compile} && {run}"),
            );
            add(&format!("libomptarget-{name}"), compile);
        }
        add("libomptarget-run-fail", format!("%not --crash {run}"));
        add("libomptarget-run", run);
        add("clangxx", "%clangxx %openmp_flags %flags".to_owned());
        add("clang", "%clang %openmp_flags %flags".to_owned());
        add(
            "flang",
            "%flang %openmp_flags %flags %flags_flang".to_owned(),
        );
        add("fcheck-plain", tool("FileCheck"));
        add("fcheck", tool("FileCheck") + " \"%s\"");
        let plain = [
            (OTHER_TARGETS, "echo ignored-command".to_owned()),
            ("%clangxx", script("clang++")),
            ("%clang", script("clang")),
            ("%flang", script("flang")),
            ("%target_triple", self.device.triple().to_owned()),
            ("%openmp_flags", "-fopenmp -pthread".to_owned()),
            ("%flags_flang", FLANG_FLAG.to_owned()),
            ("%flags_clang|%cuda_flags", String::new()),
            ("%flags", format!("-I {}", quoted(root.as_os_str()))),
            // Older trees use the folder of `%t`, which lit has since dropped.
            ("%T", quoted(folder.join("out").as_os_str())),
            ("%not", tool("not")),
        ];
        list.extend(plain.map(|(name, command)| (name.to_owned(), command)));
        list
    }
}

fn lit_in(folder: &Path) -> Option<PathBuf> {
    ["lit", "llvm-lit"]
        .into_iter()
        .map(|name| folder.join(name))
        .find(|path| path.is_file())
}

/// A word for lit's shell. lit has a marker in the place of each `%%` while it substitutes.
fn quoted(word: &OsStr) -> String {
    let word = word.to_string_lossy();
    format!(
        "\"{}\"",
        word.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('%', "#_MARKER_#")
    )
}

/// The command as a part of a RUN line. Its last word is `%t`, which lit replaces.
fn run_line(program: &Command) -> String {
    let mut words = Vec::new();
    for (name, value) in program.get_envs() {
        if let Some(value) = value {
            words.extend(words.is_empty().then(|| "env".to_owned()));
            words.push(quoted(&[name, value].join("=".as_ref())));
        }
    }
    let mut start = Vec::from_iter(
        [program.get_program()]
            .into_iter()
            .chain(program.get_args()),
    );
    start.pop();
    for word in start {
        words.push(quoted(word));
    }
    words.push("\"%t\"".to_owned());
    words.join(" ")
}
