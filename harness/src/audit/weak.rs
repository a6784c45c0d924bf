//! The rule `weak-collision`: a weak offload symbol must mean the same in every unit.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{
    Fault, Modules,
    body::{Body, BodyReader},
    fault,
    mark::{self, Mark},
    region,
};
use crate::{
    contract::reach,
    ir::{self, Base, Operation, Symbol, Tracer, demangle},
    model::AuditRule,
};

/// How offemit places a local in a block of `__kmpc_alloc_shared`.
const MOVED_LOCAL: &str = "= getelementptr i8, ptr %shared.";

/// What a weak offload symbol stands for in one unit.
pub(super) enum WeakSymbol {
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

pub(super) fn symbols<'a>(
    modules: &Modules<'_, 'a>,
    reader: &mut BodyReader<'_, 'a>,
) -> ir::Result<BTreeMap<String, WeakSymbol>> {
    let (host, device) = (modules.host, modules.device);
    let mut symbols = BTreeMap::new();
    let written = written(modules)?;
    for (kernel, _) in modules.kernels() {
        let name = kernel.symbol.name;
        if modules.optimized {
            symbols.insert(name.to_owned(), WeakSymbol::OptimizedKernel);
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
        symbols.insert(name.to_owned(), symbol);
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
        symbols.insert(entry.name.to_owned(), meaning);
    }
    Ok(symbols)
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

/// Compares a unit's symbol with the one that a linker keeps, which is from the unit `other`.
pub(super) fn collision(
    name: &str,
    own: &WeakSymbol,
    kept: &WeakSymbol,
    other: &str,
) -> Option<Fault> {
    let Some((evidence, fix)) = conflict(own, kept, other) else {
        let title = "unchecked: whether two units give a kernel's name the same code";
        let evidence = format!(
            "{other} has it too, and the two are optimized, built with different flags or globalize different locals"
        );
        return (!own.is_comparable_with(kept))
            .then(|| Fault::unchecked(AuditRule::WeakCollision, name, title).evidence(evidence));
    };
    Some(
        Fault::new(AuditRule::WeakCollision, name, "two units give one weak offload symbol different meanings")
            .evidence(evidence)
            .effect("the linker keeps one of them, so one unit runs the other's code or uses the other's data")
            .fix(fix),
    )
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
