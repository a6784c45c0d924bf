//! Copies symbols from the unit to a device module, with all that they refer to.

use std::collections::{HashMap, HashSet};

use super::{Kernel, gpu, initializers, mapped_globals::MappedGlobals};
use crate::{
    directive::{Side, marker},
    entries::{self, Manager},
    error::{Location, Result},
    ir::{Builder, Call, Function, Global, Instruction, Linkage, Module, substitute, text},
    target::Device,
    unit::{self, Initializer, Unit},
};

/// The suffix for the copy of a region that device code calls directly. The kernel has the plain
/// name.
const CALLED: &str = ".called";

pub(super) struct Copier<'a> {
    unit: &'a Unit,
    device: &'a Device,
    is_parallel: bool,
    module: Module,
    /// The token of the reference pointer of each variable that has one.
    references: HashMap<&'a str, String>,
    regions: HashSet<&'a str>,
    initializers: HashMap<&'a str, &'a Initializer>,
    aliases: HashMap<String, Vec<&'a String>>,
    seen: HashSet<String>,
    pending: Vec<String>,
    /// The directive whose symbols are being copied. Errors are reported there.
    cause: Location,
    compile_math: &'a dyn Fn() -> Result<Module>,
    math: Option<gpu::MathSupplement>,
    mapped: MappedGlobals<'a>,
}

impl<'a> Copier<'a> {
    pub(super) fn new(
        unit: &'a Unit,
        device: &'a Device,
        is_parallel: bool,
        manager: &Manager,
        compile_math: &'a dyn Fn() -> Result<Module>,
    ) -> Self {
        let source = &unit.module;
        let module = Module {
            source_filename: source.source_filename.clone(),
            data_layout: source.data_layout.clone(),
            triple: source.triple.clone(),
            types: source.types.clone(),
            comdats: source.comdats.clone(),
            attributes: source.attributes.clone(),
            named_metadata: source.named_metadata.clone(),
            metadata: source.metadata.clone(),
            ..Module::default()
        };
        let shared = unit
            .declared
            .iter()
            .filter(|(_, declared)| declared.side == Side::Both);
        let references = shared.filter_map(|(symbol, declared)| {
            let pointer = entries::reference_pointer(
                manager,
                symbol,
                source.globals.get(symbol)?,
                declared.kind(),
                unit.pointer_file(declared),
            )?;
            Some((symbol.as_str(), text::global(&pointer)))
        });
        let mut aliases = HashMap::<_, Vec<_>>::new();
        for (name, alias) in &source.aliases {
            text::symbols(&alias.definition)
                .for_each(|target| aliases.entry(target.into()).or_default().push(name));
        }
        Self {
            unit,
            device,
            is_parallel,
            module,
            references: references.collect(),
            regions: unit
                .sites
                .iter()
                .filter_map(|site| Some(site.region.as_ref()?.function.as_str()))
                .collect(),
            initializers: unit
                .initializers
                .iter()
                .map(|initializer| (initializer.variable.as_str(), initializer))
                .collect(),
            aliases,
            seen: HashSet::new(),
            pending: Vec::new(),
            cause: unit.program.location(),
            compile_math,
            math: None,
            mapped: MappedGlobals::of(unit),
        }
    }

    pub(super) fn copy_kernel(&mut self, kernel: &Kernel) -> Result<()> {
        self.cause = self.unit.program.constructs[kernel.site.construct]
            .location()
            .clone();
        let mut paths = kernel.site.maps.iter().map(|map| &map.path);
        if self.device.gpu.is_some()
            && !self.unit.program.unified_shared_memory
            && let Some(path) = paths.find(|path| path.enters_virtual_base())
        {
            return Err(self.cause.unsupported(format!(
                "'{}' on a GPU, since only the host's vtable locates a virtual base",
                path.name(path.steps.len() - 1)
            )));
        }
        self.add_function(
            &kernel.name,
            self.unit.module.functions[&kernel.region.function].clone(),
        )?;
        self.drain()
    }

    pub(super) fn copy_declared(&mut self, symbol: &str) -> Result<()> {
        self.cause = self.unit.declared[symbol].location.clone();
        if let Some(global) = self
            .unit
            .module
            .globals
            .get(symbol)
            .filter(|_| self.references.contains_key(symbol))
        {
            // The entry layer must see the variable to register it. It is removed afterwards.
            self.module.globals.insert(
                symbol.into(),
                Global {
                    initializer: None,
                    ..global.clone()
                },
            );
            return Ok(());
        }
        self.copy(symbol)
    }

    pub(super) fn copy(&mut self, symbol: &str) -> Result<()> {
        self.need(symbol);
        self.drain()
    }

    /// The module, with its symbols in the unit's order.
    pub(super) fn finish(self) -> Module {
        let (mut module, source) = (self.module, &self.unit.module);
        module
            .globals
            .sort_by_cached_key(|name, _| source.globals.get_index_of(name));
        module.functions.sort_by_cached_key(|name, _| {
            source.functions.get_index_of(name).unwrap_or(usize::MAX)
        });
        module
    }

    fn need(&mut self, symbol: &str) {
        if !self.seen.contains(symbol) {
            self.seen.insert(symbol.into());
            self.pending.push(symbol.into());
        }
    }

    fn need_all(&mut self, text: &str) {
        text::symbols(text).for_each(|symbol| self.need(&symbol));
    }

    fn drain(&mut self) -> Result<()> {
        let source = &self.unit.module;
        while let Some(symbol) = self.pending.pop() {
            let host_only = self
                .unit
                .declared
                .get(&symbol)
                .is_some_and(|declared| declared.side == Side::Host);
            if let Some(region) = symbol
                .strip_suffix(CALLED)
                .and_then(|region| source.functions.get(region))
            {
                self.add_function(&symbol, without_debug_info(region))?;
            } else if let Some(function) = self.math_function(&symbol)? {
                self.add_function(&symbol, function)?;
            } else if let Some(function) = source.functions.get(&symbol) {
                if host_only {
                    let name = unit::source_name(&symbol).1;
                    return Err(self.cause.invalid(format_args!(
                        "function '{name}' with 'device_type(host)' is not available on device"
                    )));
                }
                // Other units may know a constructor or destructor by another of its names.
                let aliases = self
                    .aliases
                    .get(&symbol)
                    .filter(|_| self.unit.declared.contains_key(&symbol));
                let aliases = aliases.cloned().unwrap_or_default();
                aliases.into_iter().for_each(|alias| self.need(alias));
                self.add_function(&symbol, function.clone())?;
            } else if let Some(alias) = source.aliases.get(&symbol) {
                self.need_all(&alias.definition);
                self.module.aliases.insert(symbol, alias.clone());
            } else if source.globals.contains_key(&symbol) && !symbol.ends_with("_decl_tgt_ref_ptr")
            {
                self.add_variable(symbol, host_only)?;
            }
        }
        Ok(())
    }

    /// The function from offemit's own math library, if a GPU needs it from there.
    fn math_function(&mut self, symbol: &str) -> Result<Option<Function>> {
        let own = self.unit.module.functions.get(symbol);
        let is_defined = own.is_some_and(|own| !own.body.is_empty());
        let Some(gpu) = self.device.gpu.filter(|_| !is_defined) else {
            return Ok(None);
        };
        if self.math.is_none() && gpu::is_in_math_source(symbol) {
            self.math = Some(gpu::MathSupplement::new(&gpu, (self.compile_math)()?));
        }
        Ok(self.math.as_ref().and_then(|math| math.function(symbol)))
    }

    fn add_variable(&mut self, symbol: String, host_only: bool) -> Result<()> {
        if self.references.contains_key(symbol.as_str()) {
            let name = unit::source_name(&symbol).1;
            return Err(self.cause.unsupported(format!("the address of '{name}', which the device reaches through a pointer, in a constant initializer")));
        }
        let mut global = self.unit.module.globals[&symbol].clone();
        let initializer = self.initializers.get(symbol.as_str()).copied();
        // If the ABI makes initializers entries, only a variable that the host lists can have one.
        let unlisted = self.unit.abi.initializer_entries
            && self
                .unit
                .declared
                .get(&symbol)
                .is_none_or(|declared| declared.side != Side::Both);
        if host_only || (unlisted && initializer.is_some()) {
            global.make_declaration();
        } else if let Some(initializer) = initializer {
            for (name, function) in initializers::functions(&self.unit.module, initializer) {
                self.add_function(&name, function)?;
            }
        }
        // A GPU has no run-time type information.
        if let Some(vtable) = global
            .initializer
            .as_mut()
            .filter(|_| self.device.gpu.is_some() && symbol.starts_with("_ZT"))
        {
            text::replace_names(vtable, b'@', |used| {
                used.contains("_ZTI").then(|| "null".into())
            });
        }
        global
            .initializer
            .iter()
            .for_each(|value| self.need_all(value));
        self.module.globals.insert(symbol, global);
        Ok(())
    }

    fn add_function(&mut self, name: &str, mut function: Function) -> Result<()> {
        // In device code, a nested region is a plain call and a data operation does nothing.
        function
            .body
            .retain(|line| Call::to(marker::PREFIX, line).is_none());
        if let Some(variable) = self.mapped.bypassed_by(name, &function) {
            return Err(self.cause.unsupported(format!(
                "'{variable}', which is not declare target, both in a region and in a function or lambda on the device"
            )));
        }
        let mut pointers = HashMap::new();
        Builder::rewrite(&mut function, "link", |out, mut line| {
            text::replace_names(&mut line, b'@', |token| {
                let symbol = text::decode(token);
                self.regions
                    .contains(&*symbol)
                    .then(|| text::global(&format!("{symbol}{CALLED}")))
            });
            let linked =
                text::symbols(&line).filter_map(|symbol| self.references.get_key_value(&*symbol));
            for (symbol, reference) in linked.collect::<Vec<_>>() {
                let address = pointers.entry(symbol).or_insert_with(|| {
                    out.early_value("", format_args!("load ptr, ptr {reference}"))
                });
                substitute(&mut line, &text::global(symbol), address, &mut |constant| {
                    out.early_value("", constant)
                });
            }
            out.keep(line);
        });
        if let Some(gpu) = &self.device.gpu {
            let lowered = gpu::lower(
                self.unit,
                gpu,
                self.is_parallel,
                &mut self.module,
                &mut function,
            );
            lowered.map_err(|what| self.cause.unsupported(format!("{what} in code for a GPU")))?;
        }
        function.texts().for_each(|text| self.need_all(text));
        self.module.functions.insert(name.into(), function);
        Ok(())
    }
}

/// Copies a function without its debug info, since two functions cannot share a `DISubprogram`.
fn without_debug_info(function: &Function) -> Function {
    let body = function
        .body
        .iter()
        .map(|line| line.replace(Instruction::parse(line).location(), ""))
        .collect();
    let properties = function
        .properties
        .split("!dbg")
        .next()
        .unwrap_or_default()
        .trim_end()
        .into();
    Function {
        linkage: Linkage::Internal,
        body,
        properties,
        ..function.clone()
    }
}
