//! What linking several units would do with their symbols, and the rule `host-only-symbol`.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Fault, Modules,
    body::BodyReader,
    entries, fault,
    modules::definition,
    weak::{self, WeakSymbol},
};
use crate::{
    contract::reach,
    ir::{self, Module, Symbol, demangle},
    model::{AuditRule, KernelName, Language},
};

/// What a unit offers to, and needs from, the others.
#[derive(Default)]
pub(super) struct UnitSymbols {
    host: FxHashSet<String>,
    /// Host definitions that a program can have only once.
    strong: FxHashSet<String>,
    device: FxHashSet<String>,
    /// What device code uses and this unit does not define for it, each with one user.
    needed: BTreeMap<String, String>,
    /// Those of them that a task inside a region uses, and so should reach through the region's map.
    in_tasks: FxHashSet<String>,
    /// The variables that some construct maps.
    mapped: FxHashSet<String>,
    weak: BTreeMap<String, WeakSymbol>,
}

fn definitions<'m, 'a>(module: &'m Module<'a>) -> impl Iterator<Item = &'m Symbol<'a>> {
    let names = module
        .globals
        .iter()
        .map(|global| global.symbol.name)
        .chain(module.functions.iter().map(|function| function.symbol.name));
    names.filter_map(|name| definition(module, name))
}

fn uses<'a>(module: &Module<'a>, name: &str) -> Vec<&'a str> {
    let in_body = module
        .function(name)
        .into_iter()
        .flat_map(|function| function.references());
    in_body
        .chain(
            module
                .global(name)
                .into_iter()
                .flat_map(|global| global.references()),
        )
        .collect()
}

impl UnitSymbols {
    /// What to do about a symbol that device code needs.
    fn advice(&self, name: &str, language: Language) -> &'static str {
        match language {
            Language::Fortran => {
                "add `!$omp declare target` to the procedure's declarations, or `!$omp declare target(NAME)` after the variable's"
            }
            _ if self.in_tasks.contains(name) => {
                "the source is right, but the compiler does not pass the region's copy to a task; name the variable in a `shared` clause of each task around its use"
            }
            _ if self.mapped.contains(name) => {
                "a `map` serves only the region's own statements; pass the variable to the function or lambda that uses it, or declare it with `declare target link`"
            }
            _ => {
                "put its definition between `#pragma omp declare target` and `#pragma omp end declare target`"
            }
        }
    }

    pub(super) fn of_host(host: &Module<'_>) -> Self {
        let mut symbols = Self::default();
        for symbol in definitions(host).filter(|symbol| !symbol.is_local()) {
            symbols.host.insert(symbol.name.to_owned());
            symbols
                .strong
                .extend((symbol.linkage() == "external").then(|| symbol.name.to_owned()));
        }
        symbols
    }

    pub(super) fn collect<'a>(
        modules: &Modules<'_, 'a>,
        reader: &mut BodyReader<'_, 'a>,
    ) -> ir::Result<Self> {
        let (host, device) = (modules.host, modules.device);
        let mut symbols = Self::of_host(host);
        let exported: Vec<_> = definitions(device)
            .filter(|symbol| !symbol.is_local())
            .collect();
        symbols
            .device
            .extend(exported.iter().map(|symbol| symbol.name.to_owned()));

        // The linker drops an unused `linkonce` definition, so what it uses need not be defined.
        let mut pending: Vec<_> = exported
            .iter()
            .filter(|symbol| !symbol.linkage().starts_with("linkonce"))
            .map(|symbol| symbol.name)
            .collect();
        let mut seen: FxHashSet<_> = pending.iter().copied().collect();
        // The kernel or the user's function that each helper was outlined from.
        let mut owners: FxHashMap<&str, &str> = FxHashMap::default();
        let mut tasks = FxHashSet::default();
        while let Some(user) = pending.pop() {
            let is_task = user.contains("omp_task_entry") || tasks.contains(user);
            let owner = owners.get(user).copied().unwrap_or(user);
            for name in uses(device, user)
                .into_iter()
                .filter(|name| seen.insert(name))
            {
                let is_declared = device
                    .function(name)
                    .is_some_and(|function| function.body.is_none())
                    || device
                        .global(name)
                        .is_some_and(|global| !global.is_defined());
                if !is_declared {
                    pending.push(name);
                    tasks.extend((is_task && reach::is_compilers(device, name)).then_some(name));
                    owners.extend(reach::is_compilers(device, name).then_some((name, owner)));
                } else if reach::is_users(device, name)
                    && device
                        .symbol(name)
                        .is_some_and(|symbol| symbol.linkage() != "extern_weak")
                    && !is_runtimes(name)
                {
                    symbols.needed.insert(name.to_owned(), owner.to_owned());
                    let is_captured =
                        device.global(name).is_some() && KernelName::parse(owner).is_some();
                    symbols
                        .in_tasks
                        .extend((is_task && is_captured).then(|| name.to_owned()));
                    // No other unit can define what is internal on the host.
                    symbols
                        .host
                        .extend(definition(host, name).map(|_| name.to_owned()));
                }
            }
        }

        let slots = modules
            .calls
            .iter()
            .flat_map(|call| call.slots.iter().flatten());
        symbols.mapped = slots
            .filter_map(|slot| Some(slot.variable?.to_owned()))
            .collect();

        symbols.weak = weak::symbols(modules, reader)?;
        Ok(symbols)
    }
}

/// What the OpenMP, C++ and Fortran runtimes provide, beyond what the contract counts as theirs.
fn is_runtimes(name: &str) -> bool {
    [
        "omp_",
        "ompx_",
        "llvm_omp_",
        "_Fortran",
        "_ZTVN10__cxxabiv1",
        "vprintf",
        "__mul",
        "__div",
    ]
    .iter()
    .any(|prefix| name.starts_with(prefix))
}

/// Resolves symbols among the units that may be linked together. Two units that define the same
/// strong symbol, such as `main`, are taken to be in different programs.
pub(super) struct Linker<'u> {
    units: &'u [&'u UnitSymbols],
    host: Index<'u>,
    device: Index<'u>,
    weak: Index<'u>,
}

/// The units that have each name.
type Index<'u> = FxHashMap<&'u str, Vec<usize>>;

impl<'u> Linker<'u> {
    pub(super) fn new(units: &'u [&'u UnitSymbols]) -> Self {
        let mut indices: [Index<'u>; 3] = Default::default();
        for (unit, symbols) in units.iter().enumerate() {
            let names: [Box<dyn Iterator<Item = &String>>; 3] = [
                Box::new(symbols.host.iter()),
                Box::new(symbols.device.iter()),
                Box::new(symbols.weak.keys()),
            ];
            for (index, names) in indices.iter_mut().zip(names) {
                names.for_each(|name| index.entry(name).or_default().push(unit));
            }
        }
        let [host, device, weak] = indices;
        Self {
            units,
            host,
            device,
            weak,
        }
    }

    /// The units of `index` that have `name` and can share a program with `unit`.
    fn linked<'s>(
        &'s self,
        unit: usize,
        index: &'s Index<'u>,
        name: &str,
    ) -> impl Iterator<Item = usize> + use<'s, 'u> {
        let others = index.get(name).into_iter().flatten().copied();
        others.filter(move |other| {
            *other == unit
                || self.units[unit]
                    .strong
                    .is_disjoint(&self.units[*other].strong)
        })
    }

    /// Whether another unit defines the symbol that an entry of `unit` lacks.
    pub(super) fn supplies(&self, unit: usize, fault: &Fault) -> bool {
        entries::UNDEFINED.contains(&fault.title)
            && self
                .linked(unit, &self.device, &fault.symbol)
                .next()
                .is_some()
    }

    /// The unit that defines for the host what `unit` lacks on the device.
    pub(super) fn definer(&self, unit: usize, fault: &Fault) -> Option<usize> {
        let mut units = self.linked(unit, &self.host, &fault.symbol);
        units
            .next()
            .filter(|_| fault.rule == AuditRule::HostOnlySymbol)
    }

    pub(super) fn undefined(&self, unit: usize, language: Language) -> Vec<Fault> {
        let mut faults = Vec::new();
        let mut unchecked = BTreeSet::new();
        for (name, user) in &self.units[unit].needed {
            if self.linked(unit, &self.device, name).next().is_some() {
                continue;
            }
            if self.linked(unit, &self.host, name).next().is_none() {
                unchecked.insert(demangle(name));
                continue;
            }
            faults.push(
                Fault::new(
                    AuditRule::HostOnlySymbol,
                    name,
                    "device code uses something that is defined for the host only",
                )
                .evidence(format!(
                    "{} uses it, and no unit defines {name} for the device",
                    fault::describe_user(user)
                ))
                .effect("the device code fails to link, or its image fails to load")
                .fix(self.units[unit].advice(name, language)),
            );
        }
        faults.extend((!unchecked.is_empty()).then(|| {
            Fault::unchecked(
                AuditRule::HostOnlySymbol,
                "",
                "unchecked: device code uses what no audited unit defines",
            )
            .evidence(Vec::from_iter(unchecked).join(", "))
        }));
        faults
    }

    /// Compares each weak symbol of `unit` with the one that a linker would keep: the first.
    pub(super) fn collisions(&self, unit: usize, name_of: impl Fn(usize) -> String) -> Vec<Fault> {
        let check = |(name, own): (&String, &WeakSymbol)| {
            let first = self
                .linked(unit, &self.weak, name)
                .next()
                .filter(|first| *first < unit)?;
            let other = match name_of(first) {
                same if same == name_of(unit) => format!("the first build of {same}"),
                other => other,
            };
            weak::collision(name, own, &self.units[first].weak[name], &other)
        };
        self.units[unit].weak.iter().filter_map(check).collect()
    }
}
