//! A pair of modules, parsed, with their contract.

use std::{
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::Path,
};

use anyhow::{Context, Result};

use crate::{
    audit::{Texts, Unit},
    contract::{Contract, HostCalls},
    ir::{Accidents, FileIds, Locals, Module, Normalizer},
    model::{Device, FileId, Offload, Side, kernel_name},
    toolchain::{Job, Kind, Pair, Toolchain, Workbench},
};

/// How much is compared besides the contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Depth {
    /// Only records, name strings, variables and signatures are compared, since offemit and clang
    /// each write the rest in their own way.
    OffloadLayer,
    WholeModule,
    Nothing,
}

impl Depth {
    pub(super) fn between(reference: &Toolchain, candidate: &Toolchain) -> Self {
        if (reference.kind == Kind::Offemit) == (candidate.kind == Kind::Offemit) {
            Self::WholeModule
        } else {
            Self::OffloadLayer
        }
    }
}

pub(super) struct Decoded<'t> {
    /// The host module, then the device module.
    modules: [Option<Module<'t>>; 2],
    accidents: Accidents,
    calls: HostCalls<'t>,
    pub(super) contract: Contract,
}

impl<'t> Decoded<'t> {
    /// Decodes everything that a diff of this depth compares.
    pub(super) fn new(pair: &'t Pair, job: &Job, bench: &Workbench, depth: Depth) -> Result<Self> {
        let host = Module::parse(&pair.host).context("the host module is malformed")?;
        let device = pair
            .device
            .as_deref()
            .map(|text| Module::parse(text))
            .transpose()
            .context("the device module is malformed")?;

        let source = job
            .directory
            .join(&job.source)
            .metadata()
            .ok()
            .map(|file| FileId::new(file.dev(), file.ino()));
        Self::decode(
            [Some(host), device],
            source,
            &[&job.directory, &bench.headers()],
            depth,
        )
    }

    /// Decodes modules from any producer. If there is only one, it says which side it is for.
    pub(super) fn given(pair: &'t Pair) -> Result<Self> {
        let first = Module::parse(&pair.host)?;
        let modules = match (&pair.device, Self::side_of(&first)?) {
            (Some(device), _) => [Some(first), Some(Module::parse(device)?)],
            (None, Side::Host) => [Some(first), None],
            (None, Side::Device) => [None, Some(first)],
        };
        let source = modules
            .iter()
            .flatten()
            .next()
            .map_or("", |module| module.source_filename);
        let folder = Path::new(source).parent().unwrap_or(Path::new(""));
        Self::decode(modules, None, &[folder], Depth::WholeModule)
    }

    pub(super) fn side_of(module: &Module<'_>) -> Result<Side> {
        let flags = module.named_nodes("llvm.module.flags")?;
        let for_device = flags
            .iter()
            .flat_map(|flag| &flag.operands)
            .any(|operand| operand.string() == Some("openmp-device"))
            || Device::is_gpu_triple(module.triple);
        Ok(if for_device { Side::Device } else { Side::Host })
    }

    /// Applies the audit's rules for one unit.
    pub(super) fn audit(&self, texts: &dyn Texts) -> Result<Unit> {
        let [host, device] = &self.modules;
        Ok(Unit::examine(
            host.as_ref().context("there is no host module")?,
            device.as_ref(),
            &self.calls.calls,
            texts,
        )?)
    }

    pub(super) fn offload(&self) -> Offload {
        Offload {
            kernels: self.contract.kernels(),
            has_code: self.contract.has_offload_code(),
            undecoded: self.contract.facts.undecoded().count(),
        }
    }

    fn decode(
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
        let mut calls = host.map(HostCalls::of).transpose()?.unwrap_or_default();
        let contract = Contract::decode(
            [host, device],
            &mut calls,
            &accidents,
            depth == Depth::OffloadLayer,
        )?;
        Ok(Self {
            modules,
            accidents,
            calls,
            contract,
        })
    }

    pub(super) fn normalizer(&self, side: Side, locals: Locals) -> Option<Normalizer<'_, 't>> {
        self.modules[side as usize]
            .as_ref()
            .map(|module| Normalizer::new(module, &self.accidents, locals))
    }

    /// The normalized IR as rules see it. Empty where there is no such module.
    pub(super) fn text(&self, side: Side) -> Result<String> {
        Ok(self
            .normalizer(side, Locals::Named)
            .map(Normalizer::text)
            .transpose()?
            .unwrap_or_default())
    }

    /// A compiler outlines a target region even if it has no device to offload it to.
    pub(super) fn has_outlined_region(&self) -> bool {
        let mut functions = self.modules[0].iter().flat_map(|host| &host.functions);
        functions.any(|function| function.symbol.name.starts_with(kernel_name::PREFIX))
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
