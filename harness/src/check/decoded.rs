//! A pair of modules, parsed, with their contract.

use std::{
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::Path,
};

use anyhow::{Context, Result};

use super::diff::Depth;
use crate::{
    audit::{Texts, Unit},
    contract::{Contract, Side},
    ir::{Accidents, FileIds, Locals, Module, Normalizer},
    model::FileId,
    toolchain::{Job, Pair, Workbench},
};

pub(crate) struct Decoded<'t> {
    /// By side.
    modules: [Option<Module<'t>>; 2],
    accidents: Accidents,
    pub(crate) contract: Contract,
}

impl<'t> Decoded<'t> {
    pub(crate) fn compiled(pair: &'t Pair, job: &Job, bench: &Workbench) -> Result<Self> {
        Self::for_diff(pair, job, bench, Depth::WholeModule)
    }

    /// With all that a diff of this depth compares.
    pub(super) fn for_diff(
        pair: &'t Pair,
        job: &Job,
        bench: &Workbench,
        depth: Depth,
    ) -> Result<Self> {
        let host = Module::parse(&pair.host).context("the host module is malformed")?;
        let device = pair
            .device
            .as_deref()
            .map(|text| Module::parse(text))
            .transpose()
            .context("the device module is malformed")?;
        // Rows hold the low 32 bits of each number.
        let source = job
            .directory
            .join(&job.source)
            .metadata()
            .ok()
            .map(|file| FileId {
                device: file.dev() as u32,
                file: file.ino() as u32,
            });
        Self::new(
            [Some(host), device],
            source,
            &[&job.directory, &bench.headers()],
            depth,
        )
    }

    /// One module from any producer, on the side that it says it is for.
    pub(crate) fn lone(text: &'t str) -> Result<Self> {
        let module = Module::parse(text)?;
        let folder = Path::new(module.source_filename)
            .parent()
            .unwrap_or(Path::new(""));
        Self::new(
            if Self::side_of(&module)? == Side::Device {
                [None, Some(module)]
            } else {
                [Some(module), None]
            },
            None,
            &[folder],
            Depth::WholeModule,
        )
    }

    pub(crate) fn side_of(module: &Module<'_>) -> Result<Side> {
        let flags = module.named_nodes("llvm.module.flags")?;
        let for_device = flags
            .iter()
            .flat_map(|flag| &flag.operands)
            .any(|operand| operand.string() == Some("openmp-device"))
            || crate::model::Device::is_gpu_triple(module.triple);
        Ok(if for_device { Side::Device } else { Side::Host })
    }

    /// Applies the audit's rules for one unit. `None` without a host module.
    pub(super) fn audit(&self, source: &dyn Texts) -> Result<Option<Unit>> {
        let [host, device] = &self.modules;
        let examine = |host| Unit::examine(host, device.as_ref(), source);
        Ok(host.as_ref().map(examine).transpose()?)
    }

    fn new(
        modules: [Option<Module<'t>>; 2],
        source: Option<FileId>,
        folders: &[&Path],
        depth: Depth,
    ) -> Result<Self> {
        let ids = FileIds::collect(source, &modules.iter().flatten().collect::<Vec<_>>())?;
        let accidents = Accidents::new(
            ids,
            folders.iter().map(|folder| folder.as_os_str().as_bytes()),
        );
        let [host, device] = modules.each_ref().map(Option::as_ref);
        let contract = Contract::decode(host, device, &accidents, depth == Depth::OffloadLayer)?;
        Ok(Self {
            modules,
            accidents,
            contract,
        })
    }

    pub(crate) fn normalizer(&self, side: Side, locals: Locals) -> Option<Normalizer<'_, 't>> {
        self.modules[side as usize]
            .as_ref()
            .map(|module| Normalizer::new(module, &self.accidents, locals))
    }

    /// The normalized IR as rules see it. Empty where there is no such module.
    pub(crate) fn text(&self, side: Side) -> Result<String> {
        Ok(self
            .normalizer(side, Locals::Named)
            .map(Normalizer::text)
            .transpose()?
            .unwrap_or_default())
    }

    /// Whether the host may offload from several threads or tasks.
    pub(super) fn is_concurrent(&self) -> bool {
        let starters = [
            "__kmpc_fork_call",
            "__kmpc_fork_teams",
            "__kmpc_omp_task",
            "__kmpc_omp_task_with_deps",
            "__kmpc_taskloop",
            "pthread_create",
        ];
        self.modules[0]
            .as_ref()
            .is_some_and(|host| starters.iter().any(|name| host.function(name).is_some()))
    }
}
