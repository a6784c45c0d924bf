//! Finds the launches, data operations and host fallbacks, and the functions they belong to.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Decoder, Numbering, Properties,
    call_site::{CallSite, RuntimeCall, Site},
    kernel, reach, yes_or_no,
};
use crate::{
    ir::{self, Base, Call, Function, Memory, Module, Operation, RowKind, Traced, Tracer},
    model::kernel_name,
};

const RUNTIME: &str = "__tgt_target";

impl<'a> Decoder<'_, 'a> {
    pub(super) fn launches(&mut self) -> ir::Result<()> {
        let module = self.module;
        let ids: FxHashMap<_, _> = self
            .records
            .iter()
            .filter_map(|record| Some((record.address?, record.name)))
            .collect();
        let mut launches: BTreeMap<&str, Vec<Properties>> = BTreeMap::new();
        let (by_function, visited) = walk_all(module)?;
        for (root, calls) in by_function {
            let mut numbering = Numbering::default();
            for RuntimeCall {
                site, properties, ..
            } in calls
            {
                match site {
                    Site::Launch(id) => {
                        let id = id.unwrap_or("unknown");
                        let name = ids.get(id).copied().unwrap_or_else(|| {
                            id.trim_start_matches('.').trim_end_matches(".region_id")
                        });
                        launches.entry(name).or_default().push(properties);
                    }
                    Site::Data(operation) => {
                        let name = format!(
                            "{}/{operation}/{}",
                            ir::stem(root),
                            numbering.count(operation)
                        );
                        self.state("data", &name, properties);
                    }
                }
            }
        }
        self.contract.launched_regions = launches.len();
        for (name, mut sites) in launches {
            sites.sort();
            let mut numbering = Numbering::default();
            for properties in sites {
                self.state("launch", &numbering.next(name), properties);
            }
        }
        self.fallbacks(&visited)
    }

    fn fallbacks(&mut self, launchers: &FxHashSet<&'a str>) -> ir::Result<()> {
        let module = self.module;
        let called: FxHashSet<_> = launchers
            .iter()
            .filter_map(|name| module.function(name))
            .flat_map(Function::references)
            .collect();
        let regions = self
            .rows
            .iter()
            .filter(|row| matches!(row.kind, RowKind::Region { .. }));
        let names: FxHashSet<_> = regions
            .map(ir::Row::name)
            .chain(self.records.iter().map(|record| record.name.to_owned()))
            .collect();
        for function in names.iter().filter_map(|name| module.function(name)) {
            let mut properties = vec![
                ("linkage", function.symbol.linkage().to_owned()),
                ("parameters", kernel::parameter_types(function)),
                ("called", yes_or_no(called.contains(function.symbol.name))),
            ];
            properties.extend(self.subprogram(function)?);
            self.state("fallback", function.symbol.name, properties);
            self.signature(function);
        }
        Ok(())
    }
}

/// The runtime calls of each of the user's functions, including those in its outlined helpers.
type CallsByFunction<'a> = Vec<(&'a str, Vec<RuntimeCall<'a>>)>;

/// Every launch and data operation of a host module.
pub(crate) fn runtime_calls<'a>(module: &Module<'a>) -> ir::Result<Vec<RuntimeCall<'a>>> {
    Ok(walk_all(module)?
        .0
        .into_iter()
        .flat_map(|(_, calls)| calls)
        .collect())
}

/// Finds the runtime calls of every function, and also returns the functions that it visited.
fn walk_all<'a>(module: &Module<'a>) -> ir::Result<(CallsByFunction<'a>, FxHashSet<&'a str>)> {
    let callers = callers_of_runtime(module);
    let mut found = Vec::new();
    let mut visited = FxHashSet::default();
    // The user's functions go first, so that they claim the helpers that they reach.
    let (helpers, users): (Vec<_>, Vec<_>) = module
        .functions
        .iter()
        .partition(|function| reach::is_compilers(module, function.symbol.name));
    for root in users.into_iter().chain(helpers) {
        if !callers.contains(root.symbol.name) || visited.contains(root.symbol.name) {
            continue;
        }
        let mut walk = Walk {
            module,
            callers: &callers,
            memory: Memory::new(Tracer::new(module)),
            visited: FxHashSet::default(),
            sites: Vec::new(),
        };
        walk.function(root, &[], 0)?;
        visited.extend(walk.visited);
        found.push((root.symbol.name, walk.sites));
    }
    Ok((found, visited))
}

/// The functions that launch or move data, themselves or through the compiler's helpers.
fn callers_of_runtime<'a>(module: &Module<'a>) -> FxHashSet<&'a str> {
    let mut users_of: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    let mut pending = Vec::new();
    for function in &module.functions {
        for name in function.references() {
            if name.starts_with(RUNTIME) {
                pending.push(function.symbol.name);
            } else if module
                .function(name)
                .is_some_and(|callee| callee.body.is_some())
            {
                users_of.entry(name).or_default().push(function.symbol.name);
            }
        }
    }
    let mut callers = FxHashSet::default();
    while let Some(name) = pending.pop() {
        if callers.insert(name) && reach::is_compilers(module, name) {
            pending.extend(users_of.remove(name).unwrap_or_default());
        }
    }
    callers
}

/// A pass over one of the user's functions and, once each, the helpers that it reaches.
struct Walk<'m, 'a> {
    module: &'m Module<'a>,
    callers: &'m FxHashSet<&'a str>,
    memory: Memory<'m, 'a>,
    visited: FxHashSet<&'a str>,
    sites: Vec<RuntimeCall<'a>>,
}

/// Tasks that are allocated and not yet started: each task's address and entry function.
type Tasks<'m, 'a> = Vec<(Traced<'a>, &'m Function<'a>)>;

impl<'m, 'a> Walk<'m, 'a> {
    fn function(
        &mut self,
        function: &'m Function<'a>,
        arguments: &[Traced<'a>],
        depth: usize,
    ) -> ir::Result<()> {
        if !self.visited.insert(function.symbol.name) {
            return Ok(());
        }
        if depth > ir::MAX_NESTING {
            return Err(self.module.locate(ir::too_deep(), function.symbol.line));
        }
        let caller = self.memory.tracer.enter(function, arguments);
        let mut tasks = Tasks::new();
        for instruction in function.instructions() {
            let operation = self.module.operation(&instruction)?;
            let result = self.memory.step(&instruction, &operation)?;
            if let Operation::Call(call) = &operation {
                self.call(call, result, &mut tasks, depth)?;
            }
        }
        self.memory.tracer.resume(caller);
        tasks
            .into_iter()
            .try_for_each(|(task, entry)| self.function(entry, &[Traced::Unknown, task], depth + 1))
    }

    fn helper(&self, pointer: Traced<'a>) -> Option<&'m Function<'a>> {
        let Traced::Relative(Base::Global(name), 0) = pointer else {
            return None;
        };
        self.module
            .function(name)
            .filter(|function| function.body.is_some() && reach::is_compilers(self.module, name))
    }

    fn call(
        &mut self,
        call: &Call<'a>,
        result: Traced<'a>,
        tasks: &mut Tasks<'m, 'a>,
        depth: usize,
    ) -> ir::Result<()> {
        let tracer = &mut self.memory.tracer;
        let callee = tracer.value(&call.callee);
        let arguments = call.arguments.iter();
        let arguments: Vec<_> = arguments
            .map(|argument| tracer.value(&argument.value))
            .collect();
        let name = callee.global().unwrap_or_default();
        if name.starts_with(RUNTIME) {
            let mut site = CallSite {
                module: self.module,
                memory: &mut self.memory,
            };
            self.sites.push(site.decode(name, &arguments)?);
            return Ok(());
        }
        // Inside a task, a helper that launches nothing may still unpack its arguments.
        if let Some(helper) = self.helper(callee).filter(|_| {
            self.callers.contains(name) || (depth > 0 && !name.starts_with(kernel_name::PREFIX))
        }) {
            self.function(helper, &arguments, depth + 1)?;
        }
        for &argument in &arguments {
            if let Some(helper) = self
                .helper(argument)
                .filter(|helper| self.callers.contains(helper.symbol.name))
            {
                if name.ends_with("task_alloc") {
                    tasks.push((result, helper));
                } else {
                    self.function(helper, &[], depth + 1)?;
                }
            } else if name.starts_with("__kmpc_")
                && let Some(index) = tasks.iter().position(|(task, _)| *task == argument)
            {
                let (task, entry) = tasks.remove(index);
                self.function(entry, &[Traced::Unknown, task], depth + 1)?;
            }
        }
        Ok(())
    }
}
