//! From one source file to its host and device modules.

use std::fs;

use super::{
    clang,
    options::{Options, Source},
    pass::{EMIT_IR, Pass},
};
use crate::{
    device::{self, Origin},
    directive::Program,
    error::{Error, Result},
    host,
    ir::Module,
    source_text,
    target::Device,
    unit::Unit,
};

/// One run of the front end serves the host and every device that sees the same source.
pub(super) struct Compilation<'a> {
    pass: Pass<'a>,
    /// None where the flags turn offloading off.
    host: Option<Unit>,
}

impl<'a> Compilation<'a> {
    pub(super) fn of(options: &'a Options, source: &'a Source) -> Result<Self> {
        // Clang names the encoding only if there is a byte order mark. It reports a missing file.
        let bytes = source.path.is_file().then(|| fs::read(&source.path).ok());
        if let Some(why) =
            source_text::wide_encoding(&source.path, &bytes.flatten().unwrap_or_default())
        {
            return Err(Error::Source(format!("offemit: error: {why}")));
        }
        // With `--host-ir` there is no host pass, so only the device's flags apply.
        let side_flags = if options.host_ir.is_some() {
            &options.device_flags
        } else {
            &options.host_flags
        };
        let pass = Pass {
            options,
            source,
            side_flags: side_flags.clone(),
            // The host can do without them, and then shares its run with a GPU that must.
            has_aliases: options
                .devices
                .iter()
                .any(|device| device.gpu.is_none_or(|gpu| gpu.has_aliases)),
        };
        let host = options
            .openmp
            .then(|| pass.checked(|noisy| pass.unit(pass.program(true, noisy)?, None, noisy)))
            .transpose()?;
        Ok(Self { pass, host })
    }

    pub(super) fn host(&self) -> Result<Module> {
        match &self.host {
            Some(unit) => host::build(unit, self.pass.options.mandatory),
            None => self.pass.parse(&clang::succeed(
                self.pass
                    .on_source()
                    .args(EMIT_IR)
                    .args(self.pass.dependency_flags()),
                b"",
            )?),
        }
    }

    pub(super) fn device(&self, device: &Device, host: &Module) -> Result<Module> {
        let Pass {
            options, source, ..
        } = self.pass;
        let Some(shared) = &self.host else {
            let (triple, data_layout) = device
                .gpu
                .as_ref()
                .map_or((&*host.triple, &*host.data_layout), |gpu| {
                    (gpu.triple, gpu.data_layout)
                });
            return Ok(Module {
                triple: triple.into(),
                data_layout: data_layout.into(),
                ..Module::default()
            });
        };
        let macros = device
            .gpu
            .iter()
            .flat_map(|gpu| gpu.macros)
            .map(|definition| {
                (
                    definition.split('=').next().unwrap_or(definition),
                    definition,
                )
            });
        let mut side_flags = options.device_flags.clone();
        let same_flags = side_flags == self.pass.side_flags;
        let uses_macros = self.mentions(
            &shared.program,
            macros.clone().map(|(name, _)| name).collect(),
        );
        side_flags.extend(macros.flat_map(|(name, definition)| {
            [format!("-U{name}").into(), format!("-D{definition}").into()]
        }));

        let lacks_aliases = device.gpu.is_some_and(|gpu| !gpu.has_aliases);
        let pass = Pass {
            options,
            source,
            side_flags,
            has_aliases: !lacks_aliases,
        };
        let math = || pass.library(device::MATH_SOURCE);
        let differs = !same_flags || shared.program.has_variants_for(device);
        if !differs
            && (!uses_macros
                || pass
                    .checked(|noisy| pass.program(false, noisy))?
                    .reads_as(&shared.program))
        {
            let module =
                device::build(shared, Origin::Shared, device, options.scheme, host, &math)?;
            if pass.has_aliases == self.pass.has_aliases || !device::shows_aliases(&module) {
                return Ok(module);
            }
        }
        let own =
            pass.checked(|noisy| pass.unit(pass.program(false, noisy)?, Some(device), noisy))?;
        let origin = Origin::OwnRun(options.host_ir.is_none().then_some(shared));
        device::build(&own, origin, device, options.scheme, host, &math)
    }

    /// Whether any of the names occurs in a flag, or in a file that the preprocessor read.
    fn mentions(&self, program: &Program, names: Vec<&str>) -> bool {
        let has_name = |text: &[u8]| {
            names
                .iter()
                .any(|name| memchr::memmem::find(text, name.as_bytes()).is_some())
        };
        let mut texts = program
            .files()
            .into_iter()
            .filter(|path| path.is_file())
            .filter_map(|path| fs::read(path).ok());
        let mut flags = self.pass.options.flags().chain(&self.pass.side_flags);
        !names.is_empty()
            && (flags.any(|flag| has_name(flag.as_encoded_bytes()))
                || texts.any(|text| has_name(&text)))
    }
}
