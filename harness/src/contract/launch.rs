//! Finds the launches, data operations and host fallbacks, and whose they are.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Decoder, Numbering, Properties,
    call_site::{CallSite, RuntimeCall, Site},
    kernel,
    machine::{self, Base, Known, Locals, Memory},
    reach, yes_or_no,
};
use crate::ir::{self, Call, Function, Module, Operation, RowKind, Type};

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

/// Each of the user's functions with its calls, its helpers' included.
type CallsByFunction<'a> = Vec<(&'a str, Vec<RuntimeCall<'a>>)>;

/// Every launch and data operation of a host module.
pub(crate) fn runtime_calls<'a>(module: &Module<'a>) -> ir::Result<Vec<RuntimeCall<'a>>> {
    Ok(walk_all(module)?
        .0
        .into_iter()
        .flat_map(|(_, calls)| calls)
        .collect())
}

/// Also returns the functions that it went through.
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
            memory: Memory::new(module),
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
type Tasks<'m, 'a> = Vec<(Known<'a>, &'m Function<'a>)>;

impl<'m, 'a> Walk<'m, 'a> {
    fn function(
        &mut self,
        function: &'m Function<'a>,
        arguments: &[Known<'a>],
        depth: usize,
    ) -> ir::Result<()> {
        if !self.visited.insert(function.symbol.name) {
            return Ok(());
        }
        if depth > ir::MAX_NESTING {
            return Err(self.module.locate(ir::too_deep(), function.symbol.line));
        }
        let mut locals = Locals::default();
        for (index, parameter) in function.parameters.iter().enumerate() {
            let known = arguments
                .get(index)
                .copied()
                .filter(|known| *known != Known::Dynamic);
            locals.extend(
                parameter
                    .name
                    .map(|name| (name, known.unwrap_or_else(|| self.memory.allocate()))),
            );
        }
        let mut tasks = Tasks::new();
        for instruction in function.instructions() {
            let evaluate = |value| machine::evaluate(self.module, &locals, value);
            let result = match &self.module.operation(&instruction)? {
                Operation::Load {
                    ty: ty @ Type::Pointer(_),
                    address,
                } => self.memory.load_pointer(evaluate(address), ty)?,
                Operation::Store { stored, address } => {
                    self.memory.assign(evaluate(address), stored, &locals)?;
                    continue;
                }
                Operation::Insert {
                    aggregate,
                    element,
                    index,
                } => {
                    let object = self.memory.allocate();
                    self.memory.assign(object, aggregate, &locals)?;
                    if let Some((offset, _)) = self.module.element(&aggregate.ty, *index) {
                        self.memory
                            .assign(object.offset(offset), element, &locals)?;
                    }
                    object
                }
                Operation::Compute(value) => evaluate(value),
                Operation::Call(call) => self.call(call, &locals, &mut tasks, depth)?,
                _ => Known::Dynamic,
            };
            // An unknown value is at least equal to itself, which the distance between two of
            // its members needs.
            if let Some(name) = instruction.result {
                locals.insert(
                    name,
                    if result == Known::Dynamic {
                        self.memory.allocate()
                    } else {
                        result
                    },
                );
            }
        }
        tasks
            .into_iter()
            .try_for_each(|(task, entry)| self.function(entry, &[Known::Dynamic, task], depth + 1))
    }

    fn helper(&self, pointer: Known<'a>) -> Option<&'m Function<'a>> {
        let Known::Address(Base::Global(name), 0) = pointer else {
            return None;
        };
        self.module
            .function(name)
            .filter(|function| function.body.is_some() && reach::is_compilers(self.module, name))
    }

    fn call(
        &mut self,
        call: &Call<'a>,
        locals: &Locals<'a>,
        tasks: &mut Tasks<'m, 'a>,
        depth: usize,
    ) -> ir::Result<Known<'a>> {
        let callee = machine::evaluate(self.module, locals, &call.callee);
        let arguments: Vec<_> = call
            .arguments
            .iter()
            .map(|argument| machine::evaluate(self.module, locals, &argument.value))
            .collect();
        let result = self.memory.allocate();
        let name = if let Known::Address(Base::Global(name), _) = callee {
            name
        } else {
            ""
        };
        match arguments[..] {
            [target, source, Known::Number(size), ..]
                if name.starts_with("llvm.memcpy") || name.starts_with("llvm.memmove") =>
            {
                self.memory.copy(target, source, size)?;
            }
            [target, byte, Known::Number(size), ..] if name.starts_with("llvm.memset") => {
                self.memory.write(
                    target,
                    size,
                    if byte == Known::Number(0) {
                        byte
                    } else {
                        Known::Dynamic
                    },
                );
            }
            _ if name.starts_with(RUNTIME) => self.sites.push(
                CallSite {
                    module: self.module,
                    memory: &mut self.memory,
                }
                .decode(name, &arguments)?,
            ),
            _ => {
                // Inside a task, a helper that launches nothing may still unpack its arguments.
                if let Some(helper) = self.helper(callee).filter(|_| {
                    self.callers.contains(name)
                        || (depth > 0 && !name.starts_with("__omp_offloading"))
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
                        self.function(entry, &[Known::Dynamic, task], depth + 1)?;
                    }
                }
            }
        }
        Ok(result)
    }
}
