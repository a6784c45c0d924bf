//! Which symbols are the user's, and which of them a function reaches.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{self, Base, Function, Module, Tracer, ValueOrigin};

/// How the names of functions and data that a compiler makes up begin.
const COMPILER_PREFIXES: [&str; 13] = [
    ".",
    "_$",
    "$",
    "__omp_",
    "_omp_",
    "__openmp_",
    "_openmp_",
    "_gomp_",
    "__offemit",
    "_GLOBAL__",
    "__cxx_global_",
    "__dtor_",
    "__const.",
];

/// How the names of intrinsics and of the OpenMP and C++ runtimes begin.
const RUNTIME_PREFIXES: [&str; 15] = [
    "llvm.",
    "__kmpc_",
    "__tgt_",
    "__cxa_",
    "__gxx_",
    "_Unwind_",
    "__clang_call_terminate",
    "_ZSt9terminatev",
    "__dso_handle",
    "__ockl_",
    "__ocml_",
    "__nv_",
    "__llvm_",
    "__atomic_",
    "__stack_chk",
];

pub(crate) fn is_runtime(module: &Module<'_>, name: &str) -> bool {
    let is_api = || {
        name.contains("$ompvariant")
            || module
                .function(name)
                .is_some_and(|function| function.body.is_none() || function.symbol.is_local())
    };
    RUNTIME_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix))
        || (name.starts_with("omp_") && is_api())
}

/// Outlined bodies, task entries, kernels, string constants and the like.
pub(crate) fn is_compilers(module: &Module<'_>, name: &str) -> bool {
    COMPILER_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix))
        || ["omp_outlined", ".omp_par", "omp.reduction", "omp$reduction"]
            .iter()
            .any(|part| name.contains(part))
        || name.starts_with("pl_cond")
        // A GPU's spelling of `.name.`, as in `_red_init$`.
        || name.starts_with('_') && !name.starts_with("_Z") && name.contains('$') && !name.contains("$ompvariant") && !name.contains("_$_")
        || name.ends_with("$ref")
        || module
            .symbol(name)
            .is_some_and(|symbol| symbol.linkage() == "private")
}

pub(crate) fn is_users(module: &Module<'_>, name: &str) -> bool {
    !is_runtime(module, name) && !is_compilers(module, name)
}

/// The name under which a reached symbol is listed, if it is the user's. Each GPU lowers `printf`
/// to another function, and all of those are listed as `printf`.
pub(crate) fn spelling<'a>(module: &Module<'_>, name: &'a str) -> Option<&'a str> {
    if crate::model::Device::is_gpu_triple(module.triple)
        && matches!(
            name,
            "vprintf" | "__llvm_omp_vprintf" | "__ockl_printf_begin"
        )
    {
        return Some("printf");
    }
    is_users(module, name).then_some(name)
}

/// The graph of references between a module's symbols.
pub(crate) struct Graph<'m, 'a> {
    module: &'m Module<'a>,
    edges: FxHashMap<&'a str, Vec<&'a str>>,
}

impl<'m, 'a> Graph<'m, 'a> {
    pub(crate) fn new(module: &'m Module<'a>) -> Self {
        Self {
            module,
            edges: FxHashMap::default(),
        }
    }

    /// `root` and all that it leads to, entering only the symbols that `enter` accepts.
    pub(crate) fn walk(&mut self, root: &'a str, enter: impl Fn(&str) -> bool) -> Vec<&'a str> {
        self.walk_from(vec![root], |name| name == root || enter(name))
    }

    fn walk_from(&mut self, mut found: Vec<&'a str>, enter: impl Fn(&str) -> bool) -> Vec<&'a str> {
        let module = self.module;
        let mut seen = FxHashSet::from_iter(found.iter().copied());
        let mut next = 0;
        while let Some(&name) = found.get(next) {
            next += 1;
            if enter(name) {
                let edges = self.edges.entry(name).or_insert_with(|| {
                    let mut edges = references(module, name);
                    let mut unique = FxHashSet::default();
                    edges.retain(|edge| unique.insert(*edge));
                    edges
                });
                found.extend(edges.iter().filter(|edge| seen.insert(edge)));
            }
        }
        found
    }

    /// The symbols that `root` and its helpers name, apart from those helpers, sorted.
    pub(super) fn named_by(&mut self, root: &'a str) -> Vec<&'a str> {
        let module = self.module;
        let mut names = self.walk(root, |name| is_compilers(module, name));
        names.retain(|name| *name != root && !is_compilers(module, name));
        names.sort_unstable();
        names
    }

    /// These symbols and all that they reach, up to and including the runtime's entry points.
    pub(super) fn reached_from(&mut self, names: Vec<&'a str>) -> Vec<&'a str> {
        let module = self.module;
        self.walk_from(names, |name| !is_runtime(module, name))
    }

    /// `root`, and the functions that the compiler split off it.
    pub(crate) fn with_helpers(&mut self, root: &'a str) -> Vec<&'m Function<'a>> {
        let module = self.module;
        let names = self.walk(root, |name| is_compilers(module, name));
        names
            .into_iter()
            .filter(|name| *name == root || is_compilers(module, name))
            .filter_map(|name| module.function(name))
            .collect()
    }
}

fn references<'a>(module: &Module<'a>, name: &str) -> Vec<&'a str> {
    match (module.function(name), module.global(name)) {
        (Some(function), _) => function.references().collect(),
        (_, Some(global)) => global.references().collect(),
        _ => Vec::new(),
    }
}

/// The user's symbols that `root` names, in order, with helpers expanded where they are named.
pub(crate) fn sequence<'a>(module: &Module<'a>, root: &'a str) -> Vec<&'a str> {
    let mut seen = FxHashSet::default();
    let mut found = Vec::new();
    let mut stack = vec![root];
    while let Some(name) = stack.pop() {
        if !is_compilers(module, name) {
            found.extend(spelling(module, name));
        } else if seen.insert(name) {
            stack.extend(references(module, name).into_iter().rev());
        }
    }
    found
}

/// Whether a function writes to memory other than its own locals.
pub(crate) fn writes_memory<'a>(module: &Module<'a>, function: &Function<'a>) -> ir::Result<bool> {
    let mut tracer = Tracer::within(module, function);
    // A loaded pointer never counts as a local's address, so loads need not be decoded.
    for instruction in function
        .instructions()
        .filter(|instruction| instruction.opcode != "load")
    {
        let operation = module.operation(&instruction)?;
        tracer.step(&instruction, &operation);
        let Some(target) = operation.written().map(|target| tracer.value(target)) else {
            continue;
        };
        let Some(Base::Node(object)) = tracer.object(target) else {
            return Ok(true);
        };
        // A GPU moves the locals that threads share off the stack.
        if !matches!(
            tracer.origin(object),
            ValueOrigin::Stack(_)
                | ValueOrigin::Call(Some(
                    "__kmpc_alloc_shared" | "__kmpc_data_sharing_push_stack"
                ))
        ) {
            return Ok(true);
        }
    }
    Ok(false)
}
