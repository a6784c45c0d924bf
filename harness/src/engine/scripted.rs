//! A toolchain and an executor that follow a script, for quick tests of the judging logic.

use std::{fs, sync::Arc, time::Duration};

use anyhow::{Result, bail};
use tempfile::TempDir;

use super::{Choice, Mode, Rerun, Selection, Settings, Suite};
use crate::{
    case::Inputs,
    model::{CompileFault, Device, Ending, Gpu, GpuKind, Run, Side},
    toolchain::{
        Builder, Checks, Compilation, Compiler, Event, Execution, Executor, Invocation, Job, Kind,
        Pair, Product, ProgramJob, Runnable, Runtime, Start, Target, Toolchain, Workbench,
        process::Output,
    },
};

pub(crate) const SEGFAULT: Ending = Ending::Signalled(11);
pub(crate) const HANG: Ending = Ending::TimedOut(Duration::from_secs(1));

/// What a scripted compiler does with every file.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Script {
    Works,
    /// Its device function has another linkage.
    Differs,
    /// Its modules have no offload code.
    IgnoresOpenmp,
    /// It crashes in this function.
    Crashes(&'static str),
    Rejects,
    LacksFeature,
    LacksRuntime,
    FindsDiskFull,
    DoesNotLink,
    /// Its program ends in this way.
    Ends(Ending),
}

impl Compiler for Script {
    fn compile(&self, _: Invocation<'_>, jobs: &[(Device, Job)]) -> Result<Vec<Compilation>> {
        let failed = |fault, stderr: String| Compilation::failed(Some(Side::Host), fault, stderr);
        let module = |linkage| Arc::new(format!("define {linkage} void @f() {{\n  ret void\n}}\n"));
        let modules = |device| Compilation {
            result: Ok(Pair {
                host: module(""),
                device,
            }),
            stderr: String::new(),
        };
        let compilation = match self {
            Self::FindsDiskFull => bail!("No space left on device"),
            Self::Crashes(function) => failed(
                CompileFault::Crashed(SEGFAULT),
                format!("Stack dump:\n #0 0x1 clang::{function}()"),
            ),
            Self::Rejects => failed(CompileFault::Rejected, "error: no".into()),
            Self::LacksFeature => {
                failed(CompileFault::Unimplemented("scope".into()), String::new())
            }
            Self::IgnoresOpenmp => modules(None),
            Self::Differs => modules(Some(module("weak"))),
            _ => modules(Some(module(""))),
        };
        Ok(vec![compilation; jobs.len()])
    }

    fn preprocess(&self, _: Invocation<'_>, _: &Job, _: Device, _: Side) -> Result<Product> {
        Ok(Product::new(Ok(Vec::new()), String::new()))
    }
}

impl Builder for Script {
    /// The "executable" is the serialized ending that `ScriptedDevice` will report.
    fn build(&self, _: Invocation<'_>, _: &ProgramJob) -> Result<Product> {
        let result = match self {
            Self::DoesNotLink => Err(CompileFault::Rejected),
            Self::Ends(ending) => Ok(serde_json::to_vec(ending)?),
            _ => Ok(serde_json::to_vec(&Ending::SUCCESS)?),
        };
        Ok(Product::new(
            result,
            "ld: undefined reference to `g'".into(),
        ))
    }
}

/// Each program launches one kernel and prints "done".
struct ScriptedDevice(Device);

impl Executor for ScriptedDevice {
    fn serves(&self, device: Device, gpu: GpuKind) -> bool {
        device == self.0 && (device != Device::Amdgcn || gpu == GpuKind::Real)
    }

    /// The scripted machine has an NVIDIA GPU, and none of AMD's.
    fn target(&self, _: &Workbench) -> Result<Result<Target, String>> {
        Ok(match self.0 {
            Device::Amdgcn => Err("none is listed".into()),
            _ => Ok(Target::Cpu),
        })
    }

    fn run(&self, program: &Runnable, _: &Workbench, _: Checks<'_>) -> Result<Execution> {
        let Start::File { bytes, .. } = &program.start else {
            bail!("no application is scripted")
        };
        let output = Output {
            ending: serde_json::from_slice(bytes)?,
            stdout: "done\n".into(),
            stderr: String::new(),
        };
        Ok(Execution {
            trace: vec![Event::Launch {
                kernel: Some("f".into()),
                geometry: None,
            }],
            launches: 1,
            gpu: self.0.architecture().map(|architecture| Gpu {
                kind: GpuKind::Simulated,
                architecture: architecture.into(),
                runtimes: [].into(),
            }),
            ..Execution::new(output)
        })
    }
}

/// A folder of cases, and a bench on which every toolchain is scripted.
pub(crate) struct Scripted {
    pub(crate) folder: TempDir,
    pub(crate) bench: Workbench,
    pub(crate) suite: Suite,
}

impl Scripted {
    /// Sets up `offcheck test` on the cases, with the default offemit against clang-22.
    pub(crate) fn new(cases: &[(&str, &str)], reference: Script, candidate: Script) -> Self {
        let folder = TempDir::new().unwrap();
        for (name, text) in cases {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let mut bench = Workbench::new(Duration::from_secs(1)).unwrap();
        bench.executors.clear();
        for device in Device::ALL
            .into_iter()
            .filter(|device| device.can_execute())
        {
            bench.executors.push(Box::new(ScriptedDevice(device)));
        }
        let suite = Suite {
            inputs: Inputs {
                paths: vec![folder.path().to_owned()],
                ..Inputs::default()
            },
            selection: Selection::default(),
            choice: Choice::default(),
            settings: Settings::new(Mode::TEST, Vec::new()),
            rerun: Rerun::default(),
            jobs: None,
            records_hashes: false,
        };
        let scripted = Self {
            folder,
            bench,
            suite,
        };
        scripted.add("clang-22", Kind::Clang, 22, reference);
        scripted.add("offemit", Kind::Offemit, 22, candidate);
        scripted
    }

    pub(crate) fn add(&self, name: &str, kind: Kind, release: u32, script: Script) {
        let mut toolchain = Toolchain::new(name, name.into(), kind, release).served_by(script);
        let releases = [16, 22, release]
            .into_iter()
            .filter(|_| !matches!(script, Script::LacksRuntime));
        toolchain.runtimes.extend(releases.map(|release| Runtime {
            release,
            ..Runtime::default()
        }));
        self.bench
            .toolchains
            .lock()
            .unwrap()
            .insert(name.to_owned(), toolchain);
    }

    pub(crate) fn run(&self) -> Run {
        self.suite.run(&self.bench).unwrap()
    }
}
