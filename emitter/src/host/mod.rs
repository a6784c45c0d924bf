//! The host module: its entries, and a launch or data operation at each site.

mod arrays;
mod data;
mod launch;
mod mapper;
mod maps;
mod trip_count;
mod writer;

use std::collections::{HashMap, HashSet};

use self::writer::{Symbols, Writer};
use crate::{
    abi::DynPtr,
    directive::{Kind, Side, marker},
    dyn_ptr,
    entries::{self, Manager, Mode, RegionKind},
    error::Result,
    ir::{Builder, Call, Instruction, Module, text},
    layer,
    unit::{SITE, Unit, source_name},
};

/// Builds the host module. With `mandatory`, regions have no host fallback.
pub(crate) fn build(unit: &Unit, mandatory: bool) -> Result<Module> {
    let mut module = unit.module.clone();
    let mut manager = Manager::new(unit.config(Mode::Host));
    manager.forms = unit.abi.forms;
    let references = register(unit, &mut manager, &mut module);
    let mut symbols = Symbols {
        references,
        region_ids: HashMap::new(),
    };
    let mut dropped = HashSet::new();
    for site in &unit.sites {
        let Some(region) = &site.region else { continue };
        if mandatory && site.kind == Kind::Region && site.never_holds() {
            let location = unit.program.constructs[site.construct].location();
            return Err(
                location.invalid("No offloading entry generated while offloading is mandatory.")
            );
        }
        if mandatory || site.kind != Kind::Region {
            dropped.insert(&region.function);
        }
    }
    module.functions.retain(|name, _| !dropped.contains(name));
    for (_, region) in unit.entries() {
        let id = entries::declare_region(&mut manager, &mut module, region.key.clone());
        symbols
            .region_ids
            .extend(id.map(|id| (region.function.clone(), text::global(&id))));
    }
    lower_sites(unit, &mut module, &symbols, mandatory);
    for (_, region) in unit.entries().filter(|_| unit.abi.dyn_ptr == DynPtr::Last) {
        if module.functions.contains_key(&region.function) {
            dyn_ptr::add(
                &mut module,
                &unit.debug_records,
                &region.function,
                DynPtr::Last,
            );
        }
    }
    mapper::define_all(unit, &mut module);
    drop_device_only(unit, &mut module, mandatory)?;
    unit.debug_records.restore(&mut module);
    layer::emit(unit, &manager, &mut module)?;
    Ok(module)
}

/// Registers the declare-target symbols, and returns the reference pointer of each that has one.
fn register(unit: &Unit, manager: &mut Manager, module: &mut Module) -> HashMap<String, String> {
    let references = layer::declare_symbols(unit, manager, module);
    let has_functions = unit
        .declared
        .keys()
        .any(|symbol| module.functions.contains_key(symbol));
    if has_functions || unit.sites.iter().any(|site| site.kind == Kind::Region) {
        manager.note_offload_code();
    }
    for initializer in unit
        .initializers
        .iter()
        .filter(|_| unit.abi.initializer_entries)
    {
        let declared = unit.declared.get(&initializer.variable);
        let Some(declared) = declared.filter(|declared| {
            declared.side == Side::Both && !references.contains_key(&initializer.variable)
        }) else {
            continue;
        };
        let kinds = [
            (RegionKind::Constructor, initializer.constructs),
            (RegionKind::Destructor, !initializer.destructors.is_empty()),
        ];
        for (kind, _) in kinds.into_iter().filter(|&(_, needed)| needed) {
            entries::declare_initializer(manager, module, &declared.origin, kind, |_, _| {});
        }
    }
    references
}

/// Replaces each outlined call and placeholder with its calls to the runtime.
fn lower_sites(unit: &Unit, module: &mut Module, symbols: &Symbols, mandatory: bool) {
    let regions = unit
        .sites
        .iter()
        .enumerate()
        .filter_map(|(index, site)| Some((site.region.as_ref()?.function.as_str(), index)));
    let regions: HashMap<_, _> = regions.collect();
    let site_on = |line: &str| {
        let call = Instruction::parse(Some(line).filter(|line| line.contains("__o"))?).call()?;
        let placeholder = matches!(&*call.callee, SITE | marker::END)
            .then(|| call.integer(0))
            .flatten();
        placeholder
            .map(|index| index as usize)
            .or(regions.get(&*call.callee).copied())
    };
    for index in 0..module.functions.len() {
        if !module.functions[index]
            .body
            .iter()
            .any(|line| site_on(line).is_some())
        {
            continue;
        }
        let mut function = std::mem::take(&mut module.functions[index]);
        let parameters = function.parameters.clone();
        let mut open_regions = HashMap::new();
        Builder::rewrite(&mut function, "offload", |out, line| {
            let Some(number) = site_on(&line) else {
                return out.keep(line);
            };
            let site = &unit.sites[number];
            out.locate_at(&line);
            let arguments = match site.kind {
                Kind::Mapper => parameters.clone(),
                _ => Instruction::parse(&line)
                    .call()
                    .into_iter()
                    .flat_map(|call| call.arguments)
                    .map(Into::into)
                    .collect(),
            };
            let mut writer = Writer {
                unit,
                symbols,
                module,
                out,
                site,
                arguments,
                has_whole_rows: false,
            };
            match site.kind {
                Kind::Region => writer.launch(line, mandatory),
                Kind::Mapper => writer.push_components(),
                Kind::Data if Call::to(marker::END, &line).is_some() => {
                    writer.end_data(open_regions.remove(&number).flatten())
                }
                _ => _ = open_regions.insert(number, writer.data_operation()),
            }
        });
        module.functions[index] = function;
    }
}

/// Removes the symbols that are `device_type(nohost)`.
fn drop_device_only(unit: &Unit, module: &mut Module, mandatory: bool) -> Result<()> {
    let is_absent = |name: &str| {
        unit.declared
            .get(name)
            .is_some_and(|declared| declared.side == Side::Device)
    };
    if !unit.declared.keys().any(|name| is_absent(name)) {
        return Ok(());
    }
    for initializer in unit
        .initializers
        .iter()
        .filter(|initializer| is_absent(&initializer.variable))
    {
        module.functions[&initializer.function].body = vec!["entry:".into(), "ret void".into()];
    }
    module
        .functions
        .iter_mut()
        .filter(|(name, _)| is_absent(name))
        .for_each(|(_, function)| function.make_declaration());
    module
        .globals
        .iter_mut()
        .filter(|(name, _)| is_absent(name))
        .for_each(|(_, global)| global.make_declaration());
    let used: HashSet<String> = module.used_symbols().map(String::from).collect();
    module
        .functions
        .retain(|name, _| !is_absent(name) || used.contains(name));
    module
        .globals
        .retain(|name, _| !is_absent(name) || used.contains(name));
    // With no fallbacks, the only callers left are functions that were outlined from them.
    match module
        .functions
        .keys()
        .find(|name| is_absent(name) && !mandatory)
    {
        Some(name) => Err(unit.declared[name].location.invalid(format_args!(
            "function '{}' with 'device_type(nohost)' is not available on host",
            source_name(name).1
        ))),
        None => Ok(()),
    }
}
