//! Finds the machine's own NVIDIA or AMD GPU, and runs programs on it.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    process::Command,
    sync::{OnceLock, PoisonError},
};

use anyhow::{Context, Result};

use super::{
    Checks, Execution, Executor, Runnable, Target, Workbench, executor,
    workbench::llvm_installations,
};
use crate::model::{Device, DeviceRuntime, Ending, Gpu, GpuKind};

pub(super) struct RealGpu {
    device: Device,
    /// LLVM's tool that prints the architecture of each GPU of this vendor.
    tool: &'static str,
    /// The first GPU's architecture, or what the tool said instead.
    architecture: OnceLock<Result<String, String>>,
}

impl RealGpu {
    pub(super) fn of_each_vendor() -> [Self; 2] {
        [
            (Device::Nvptx64, "nvptx-arch"),
            (Device::Amdgcn, "amdgpu-arch"),
        ]
        .map(|(device, tool)| Self {
            device,
            tool,
            architecture: OnceLock::new(),
        })
    }

    fn locate_tool(&self, bench: &Workbench) -> Option<PathBuf> {
        let toolchains = bench
            .toolchains
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let beside: BTreeSet<_> = toolchains
            .values()
            .filter_map(|toolchain| toolchain.path.canonicalize().ok())
            .map(|path| path.with_file_name(self.tool))
            .collect();
        // An old release's tool may not know a new GPU, so Debian's newest comes before the others.
        let installed = llvm_installations().map(|root| root.join("bin").join(self.tool));
        let mut paths = which::which(self.tool)
            .into_iter()
            .chain(installed)
            .chain(beside);
        paths.find(|path| path.is_file())
    }

    fn architecture(&self, bench: &Workbench) -> Result<Result<String, String>> {
        if let Some(known) = self.architecture.get() {
            return Ok(known.clone());
        }
        let tool = self.tool;
        let path = self.locate_tool(bench).with_context(|| {
            format!(
                "--gpu real needs LLVM's {tool}, which is neither beside a toolchain nor on PATH"
            )
        })?;
        let output = bench.ask(&mut Command::new(&path))?;
        let found = match output.stdout.split_whitespace().next() {
            Some(first) if output.ending == Ending::SUCCESS => Ok(first.to_owned()),
            _ => Err(format!("{} lists none\n{}", path.display(), output.stderr)
                .trim_end()
                .to_owned()),
        };
        Ok(self.architecture.get_or_init(|| found).clone())
    }
}

impl Executor for RealGpu {
    fn serves(&self, device: Device, gpu: GpuKind) -> bool {
        (device, gpu) == (self.device, GpuKind::Real)
    }

    fn target(&self, bench: &Workbench) -> Result<Result<Target, String>> {
        Ok(self
            .architecture(bench)?
            .map(|architecture| Target::RealGpu {
                device: self.device,
                architecture,
            }))
    }

    fn run(&self, program: &Runnable, bench: &Workbench, checks: Checks<'_>) -> Result<Execution> {
        let architecture = self.architecture(bench)?.map_err(anyhow::Error::msg)?;
        let mut execution = executor::run(program, bench, checks, |name| Command::new(name))?;
        execution.gpu = (execution.launches > 0
            || execution
                .lit
                .as_ref()
                .is_some_and(|result| result.ran_program))
        .then(|| Gpu {
            kind: GpuKind::Real,
            architecture,
            runtimes: [DeviceRuntime::Toolchain].into(),
        });
        Ok(execution)
    }
}
