//! What device code asks of the runtime: its calls in order, its reductions and its shared memory.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Properties, list, reach, steps};
use crate::ir::{self, Blocks, Call, Function, Instruction, Module, Operation, Type, Value};

/// The address space of a GPU's shared memory.
const SHARED_SPACE: u32 = 3;
const SHARED_ALLOCATORS: [&str; 2] = ["__kmpc_alloc_shared", "__kmpc_data_sharing_push_stack"];

/// Calls that other facts state, or that only ask which thread this is.
const LEFT_OUT: [&str; 5] = [
    "__kmpc_global_thread_num",
    "__kmpc_target_",
    "__kmpc_free_shared",
    "__kmpc_data_sharing_pop_stack",
    "__kmpc_get_",
];

/// Parts of the names of the functions that combine two sets of partial results.
const COMBINERS: [&str; 3] = ["reduction_func", "reduction.func", "omp_combiner"];

enum Step<'a> {
    Call(String),
    Shared(String),
    /// A reduction's size, the helpers that its call names, and the operations that follow it.
    Reduction(String, Vec<&'a str>, Vec<String>),
    Helper(&'a str),
}

/// Reads each function of a module once.
pub(super) struct CodeReader<'m, 'a> {
    module: &'m Module<'a>,
    read: FxHashMap<&'a str, Rc<[Step<'a>]>>,
}

impl<'m, 'a> CodeReader<'m, 'a> {
    pub(super) fn new(module: &'m Module<'a>) -> Self {
        Self {
            module,
            read: FxHashMap::default(),
        }
    }

    /// The facts of `root`, with each outlined helper expanded where it is first named.
    pub(super) fn describe(
        &mut self,
        root: &'a str,
        graph: &mut reach::Graph<'m, 'a>,
    ) -> ir::Result<Properties> {
        let (mut calls, mut shared, mut reductions) = (Vec::new(), Vec::new(), Vec::new());
        let mut seen = FxHashSet::from_iter([root]);
        let mut open = vec![(self.steps(root)?, 0)];
        while let Some((own, next)) = open.pop() {
            let Some(step) = own.get(next) else { continue };
            open.push((own.clone(), next + 1));
            match step {
                Step::Call(text) => calls.push(text.clone()),
                Step::Shared(size) => shared.push(size.clone()),
                Step::Helper(name) if seen.insert(name) => open.push((self.steps(name)?, 0)),
                Step::Helper(_) => {}
                Step::Reduction(size, helpers, after) => {
                    let mut combiners: Vec<&Function<'_>> = Vec::new();
                    for function in helpers.iter().flat_map(|own| graph.with_helpers(own)) {
                        let name = function.symbol.name;
                        if COMBINERS.iter().any(|part| name.contains(part))
                            && !combiners.iter().any(|own| own.symbol.name == name)
                        {
                            combiners.push(function);
                        }
                    }
                    let instructions = combiners.iter().flat_map(|own| own.instructions());
                    let combined = list(instructions.filter_map(|own| self.operation(&own)));
                    let after = (!after.is_empty()).then(|| format!(", then {}", list(after)));
                    reductions.push(format!("{size}by {combined}{}", after.unwrap_or_default()));
                }
            }
        }
        // The order of allocations is the compiler's own affair.
        shared.sort();
        let facts = [
            ("calls", calls),
            ("reductions", reductions),
            ("shared-memory", shared),
        ];
        let stated = facts.into_iter().filter(|(_, items)| !items.is_empty());
        Ok(Vec::from_iter(
            stated.map(|(name, items)| (name.into(), steps(items))),
        ))
    }

    fn steps(&mut self, name: &'a str) -> ir::Result<Rc<[Step<'a>]>> {
        if let Some(known) = self.read.get(name) {
            return Ok(known.clone());
        }
        let module = self.module;
        let Some(function) = module.function(name) else {
            let size = module.global(name).and_then(|own| module.size_of(&own.ty));
            return Ok(Rc::from([Step::Shared(format!(
                "{} static",
                size.unwrap_or(0)
            ))]));
        };
        let is_part = |name: &&str| match (module.function(name), module.global(name)) {
            (Some(own), _) => own.body.is_some() && reach::is_compilers(module, name),
            (_, own) => {
                own.is_some_and(|own| own.address_space == SHARED_SPACE && own.symbol.is_local())
            }
        };
        let mut found = Vec::new();
        let body = function.body.unwrap_or_default();
        let lines = body.lines().filter(|line| line.contains('@'));
        for instruction in lines.flat_map(ir::instructions_in) {
            let helpers = Vec::from_iter(ir::globals_in(instruction.operands).filter(is_part));
            if instruction.operands.contains("@__kmpc_")
                && let Operation::Call(call) = module.operation(&instruction)?
                && let Some(callee) = call
                    .callee
                    .global()
                    .filter(|own| own.starts_with("__kmpc_"))
                && !LEFT_OUT.iter().any(|start| callee.starts_with(start))
            {
                let arguments = Vec::from_iter(
                    call.arguments
                        .iter()
                        .map(|own| constant(&own.value, &own.ty)),
                );
                found.push(match SHARED_ALLOCATORS.contains(&callee) {
                    true => Step::Shared(format!(
                        "{} allocated",
                        arguments.first().map_or("_", |own| own)
                    )),
                    false => Step::Call(format!("{callee}({})", arguments.join(", "))),
                });
                if callee.contains("_reduce") && !callee.contains("_end_") {
                    let after = self.after_reduction(function, &instruction);
                    found.push(Step::Reduction(
                        reduction_size(&call),
                        helpers.clone(),
                        after,
                    ));
                }
            }
            found.extend(helpers.into_iter().map(Step::Helper));
        }
        Ok(self.read.entry(name).or_insert(found.into()).clone())
    }

    /// The operations that add the result to the variable. They are in the blocks that the runtime's
    /// answer selects, before the one that it goes to otherwise.
    fn after_reduction(&self, function: &Function<'a>, call: &Instruction<'a>) -> Vec<String> {
        let blocks = Blocks::of(function).all;
        let holds_call = |block: &ir::Block<'_>| {
            let last = block.instructions.last();
            last.is_some_and(|last| last.position() >= call.position())
        };
        let selected = blocks
            .iter()
            .find(|block| holds_call(block))
            .and_then(|block| {
                let labels = block.successors.iter().copied();
                blocks.get(labels.clone().min()?..labels.max()?)
            });
        let instructions = selected
            .into_iter()
            .flatten()
            .flat_map(|own| &own.instructions);
        Vec::from_iter(instructions.filter_map(|own| self.operation(own)))
    }

    /// What an instruction computes, such as `fadd double`, unless it only moves data.
    fn operation(&self, instruction: &Instruction<'a>) -> Option<String> {
        let mut words = instruction.operands.split([' ', ',']);
        let is_type = |word: &&str| {
            matches!(*word, "half" | "float" | "double" | "x86_fp80" | "fp128")
                || word
                    .strip_prefix('i')
                    .is_some_and(|bits| bits.parse::<u32>().is_ok())
        };
        let opcode = instruction.opcode;
        match opcode {
            "add" | "sub" | "mul" | "and" | "or" | "xor" | "fadd" | "fsub" | "fmul" | "fdiv"
            | "sdiv" | "udiv" => Some(format!("{opcode} {}", words.find(is_type)?)),
            "icmp" | "fcmp" => {
                let predicate = words.clone().take_while(|own| !is_type(own)).last()?;
                // A comparison of pointers is that of a loop over an array.
                let ty = words
                    .take_while(|own| !own.starts_with('%'))
                    .find(is_type)?;
                Some(format!("{opcode} {predicate} {ty}"))
            }
            "atomicrmw" => Some(format!("atomic {} {}", words.next()?, words.find(is_type)?)),
            "call" | "invoke" => {
                let callee = ir::globals_in(instruction.operands).next()?;
                let computes = ["max", "min", "fmuladd"]
                    .iter()
                    .any(|own| callee.contains(own));
                (reach::is_users(self.module, callee) || callee.starts_with("llvm.") && computes)
                    .then(|| callee.to_owned())
            }
            _ => None,
        }
    }
}

fn constant(value: &Value<'_>, ty: &Type<'_>) -> String {
    match (value.integer(), ty) {
        (Some(0), Type::Pointer(_)) => "null".to_owned(),
        (Some(number), _) => number.to_string(),
        (None, _) => "_".to_owned(),
    }
}

/// The size is the call's last argument of 64 bits. Release 23 passes none across teams.
fn reduction_size(call: &Call<'_>) -> String {
    let size = call
        .arguments
        .iter()
        .rfind(|own| own.ty == Type::Integer(64));
    size.map_or(String::new(), |own| {
        format!("{} bytes ", constant(&own.value, &own.ty))
    })
}
