//! The rules `host-only-symbol` and `weak-collision`: what linking several units would do.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Fault, Modules,
    body::{Body, BodyReader},
    entries, fault,
    mark::{self, Mark},
    modules::definition,
    region,
};
use crate::{
    contract::reach,
    ir::{self, Base, Module, Operation, Symbol, Tracer, demangle},
    model::{AuditRule, KernelName, Language},
};

/// How offemit places a local in a block of `__kmpc_alloc_shared`.
const MOVED_LOCAL: &str = "= getelementptr i8, ptr %shared.";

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

/// What a weak offload symbol stands for in one unit.
enum WeakSymbol {
    Kernel {
        body: Body,
        /// A variable that it changes and of which each unit has its own.
        state: Option<String>,
        /// Whether it was built with `-g`, and with `-O`. Both change code but not its meaning.
        style: [bool; 2],
        /// How many locals offemit globalized, which depends on what else the unit defines.
        moved_locals: usize,
    },
    /// A kernel whose code no longer mirrors its source, and so cannot be compared.
    OptimizedKernel,
    Variable {
        size: i128,
    },
    /// A reference pointer to a variable of which each unit has its own.
    OwnVariable,
}

impl WeakSymbol {
    /// Whether any difference between the two would show.
    fn is_comparable_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::OptimizedKernel, _) | (_, Self::OptimizedKernel) => false,
            (
                Self::Kernel {
                    body,
                    style,
                    moved_locals,
                    ..
                },
                Self::Kernel {
                    body: other,
                    moved_locals: other_locals,
                    style: other_style,
                    ..
                },
            ) => (style, moved_locals) == (other_style, other_locals) && body.has_options_of(other),
            _ => true,
        }
    }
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

        let written = written(modules)?;
        for (kernel, _) in modules.kernels() {
            let name = kernel.symbol.name;
            if modules.optimized {
                symbols
                    .weak
                    .insert(name.to_owned(), WeakSymbol::OptimizedKernel);
                continue;
            }
            let is_own = |name: &str| device.symbol(name).is_some_and(Symbol::is_local);
            let mut body = reader.region(name, is_own)?;
            let reached = reader.graph.walk(name, is_own);
            let variables: Vec<_> = reached
                .iter()
                .filter(|name| is_own(name) && reach::is_users(device, name))
                .filter_map(|name| device.global(name))
                .collect();
            let contents = variables.iter().filter_map(|variable| {
                Some(format!(
                    "{} = {}",
                    demangle(variable.symbol.name),
                    mark::content(variable.initializer?)
                ))
            });
            body.marks.extend(contents.map(Mark::Data));
            let state = variables
                .iter()
                .find(|variable| written.contains(variable.symbol.name))
                .map(|variable| demangle(variable.symbol.name));
            let style = [
                kernel.symbol.debug_node().is_some(),
                kernel
                    .body
                    .is_some_and(|body| body.contains("!tbaa") || body.contains("@llvm.lifetime")),
            ];
            let texts = reached
                .iter()
                .filter_map(|name| device.function(name)?.body);
            let moved_locals = texts.map(|text| text.matches(MOVED_LOCAL).count()).sum();
            let symbol = WeakSymbol::Kernel {
                body,
                state,
                style,
                moved_locals,
            };
            symbols.weak.insert(name.to_owned(), symbol);
        }
        for entry in modules
            .entries
            .iter()
            .filter(|entry| entry.size() != Some(0))
        {
            let pointee = host
                .global(entry.name)
                .filter(|_| fault::is_reference(entry.name))
                .and_then(|pointer| host.global(pointer.references().next()?));
            let meaning = match (pointee, entry.size()) {
                (Some(variable), _)
                    if variable.symbol.is_local() && !variable.symbol.has("constant") =>
                {
                    WeakSymbol::OwnVariable
                }
                (_, Some(size))
                    if host
                        .symbol(entry.name)
                        .is_some_and(|symbol| !symbol.is_local()) =>
                {
                    WeakSymbol::Variable { size }
                }
                _ => continue,
            };
            symbols.weak.insert(entry.name.to_owned(), meaning);
        }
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

/// The internal variables that device code stores to, or hands to a function.
fn written<'a>(modules: &Modules<'_, 'a>) -> ir::Result<FxHashSet<&'a str>> {
    let device = modules.device;
    let own = device
        .globals
        .iter()
        .map(|global| &global.symbol)
        .filter(|symbol| {
            symbol.is_local() && !symbol.has("constant") && reach::is_users(device, symbol.name)
        });
    let own: FxHashSet<_> = own.map(|symbol| symbol.name).collect();
    let mut written = FxHashSet::default();
    for function in device.functions.iter().filter(|_| !own.is_empty()) {
        let mut tracer = Tracer::within(device, function);
        for instruction in function.instructions() {
            let operation = device.operation(&instruction)?;
            tracer.step(&instruction, &operation);
            let target = match &operation {
                Operation::Call(call) => call.arguments.first().map(|first| &first.value),
                other => other.written(),
            };
            let target = target.map(|target| tracer.value(target));
            if let Some(Base::Global(name)) = target.and_then(|target| tracer.object(target)) {
                written.extend(own.get(name));
            }
        }
    }
    Ok(written)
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
            let kept = &self.units[first].weak[name];
            let Some((evidence, fix)) = conflict(own, kept, &other) else {
                let title = "unchecked: whether two units give a kernel's name the same code";
                let evidence = format!(
                    "{other} has it too, and the two are optimized, built with different flags or globalize different locals"
                );
                return (!own.is_comparable_with(kept)).then(|| {
                    Fault::unchecked(AuditRule::WeakCollision, name, title).evidence(evidence)
                });
            };
            Some(
                Fault::new(AuditRule::WeakCollision, name, "two units give one weak offload symbol different meanings")
                    .evidence(evidence)
                    .effect("the linker keeps one of them, so one unit runs the other's code or uses the other's data")
                    .fix(fix),
            )
        };
        self.units[unit].weak.iter().filter_map(check).collect()
    }
}

/// The evidence that two meanings differ, and the fix.
fn conflict(own: &WeakSymbol, first: &WeakSymbol, other: &str) -> Option<(String, &'static str)> {
    const RENAME: &str = "a kernel's name holds only the file, the function and the line: give the function another name in each unit, or make the region the same in all";
    const SHARE: &str =
        "make the variable external and define it in one unit, or give it another name in each";
    match (own, first) {
        (WeakSymbol::OptimizedKernel, _) | (_, WeakSymbol::OptimizedKernel) => None,
        (WeakSymbol::Kernel { body, state, .. }, WeakSymbol::Kernel { body: kept, .. }) => {
            let comparable = own.is_comparable_with(first);
            let contrast = region::contrast(
                ["this unit's kernel", &format!("that of {other}")],
                body,
                kept,
                comparable,
            );
            let reordered = || {
                (comparable && body.flow != kept.flow).then(|| {
                    format!("this unit's kernel and that of {other} compute different things")
                })
            };
            let shared = || {
                state.as_ref().map(|state| (format!("this unit and {other} each have their own {state}, and one kernel for both"), SHARE))
            };
            contrast
                .or_else(reordered)
                .map(|evidence| (evidence, RENAME))
                .or_else(shared)
        }
        (WeakSymbol::Variable { size }, WeakSymbol::Variable { size: kept }) => (size != kept)
            .then(|| {
                (
                    format!("it has {size} bytes in this unit, and {kept} in {other}"),
                    "give the variable one type in all units",
                )
            }),
        _ => Some((
            format!(
                "this unit and {other} each have their own variable, and one reference pointer for both"
            ),
            SHARE,
        )),
    }
}
