//! Moves the locals that other threads may reach off the stack, which on a GPU is private.

use std::collections::HashSet;

use super::{Context, call_runtime, forks, hardware_thread};
use crate::{
    ir::{Builder, Call, Definitions, Function, Global, Instruction, Layout, Linkage, Module, label, text},
    unit::is_structor,
};

const LAST_VALUES: &str = ".omp.lastprivate.then";

/// The locals of one function that other threads may reach.
pub(super) struct Shared {
    locals: HashSet<String>,
    /// Whether all threads of a team run the function, and must agree on where these are.
    is_run_by_all: bool,
}

/// Whether the front end made this stack slot for its own use. C names have no dot.
fn is_temporary(local: &str) -> bool {
    let name = text::decode(local);
    let name = name.trim_end_matches(|last: char| last.is_ascii_digit());
    let name = name.strip_suffix(".addr").unwrap_or(name);
    name.contains('.') || ["", "tmp", "retval", "saved_stack", "this", "coerce"].contains(&name)
}

impl Shared {
    /// `forking` has the functions that start a parallel region.
    pub(super) fn find(module: &Module, function: &Function, context: Context, forking: &HashSet<String>) -> Self {
        let is_run_by_all = context.is_spmd && context.is_team;
        let mut found = Self {
            locals: HashSet::new(),
            is_run_by_all,
        };
        if context.is_spmd && !context.is_team {
            return found;
        }
        let definitions = Definitions::of(&function.body);
        let local = |value| {
            let base = definitions.base_address(value);
            definitions.get(base).filter(|own| own.opcode == "alloca").map(|_| base)
        };
        let (mut captured, mut escaped, mut last_values) = (HashSet::new(), HashSet::new(), HashSet::new());
        let mut copies_out = false;
        for line in &function.body {
            if let Some(block) = label(line) {
                copies_out = block.starts_with(LAST_VALUES) || copies_out && !block.starts_with(".omp.lastprivate.done");
                continue;
            }
            let instruction = Instruction::parse(line);
            if copies_out {
                last_values.extend(text::names(instruction.rest, b'%').filter_map(|name| local(&instruction.rest[name])));
            }
            if let Some(call) = instruction.call() {
                let callee = &*call.callee;
                let locals = |skipped| call.arguments.iter().skip(skipped).filter_map(|own| local(own.value));
                if callee == forks::PARALLEL || callee.contains(".omp_outlined") && !callee.contains("_debug__") {
                    captured.extend(locals(2));
                } else if !callee.starts_with("llvm.") && !callee.starts_with("__kmpc_") {
                    escaped.extend(locals(usize::from(keeps_this_private(module, &call) && !forking.contains(callee))));
                }
            } else if let Some((stored, address)) = instruction.stored().zip(instruction.accessed()) {
                // A parallel region's reduction list is read by its own thread only.
                let is_listed = definitions.base_address(address).contains("red_list");
                escaped.extend(local(stored.value).filter(|_| context.is_team || !is_listed));
            } else if let Some(result) = instruction.result {
                let used = match instruction.opcode {
                    "getelementptr" if result.starts_with("%arraydecay") || result.starts_with("%arrayidx") => vec![result],
                    "ptrtoint" | "phi" | "select" => Vec::from_iter(text::names(instruction.rest, b'%').map(|name| &instruction.rest[name])),
                    _ => Vec::new(),
                };
                // The front end walks over an array with a phi, to copy or to construct it.
                let is_walk = result.starts_with("%omp.array") || result.starts_with("%array") && instruction.opcode == "phi";
                escaped.extend(used.into_iter().filter(|_| !is_walk).filter_map(local));
            }
        }
        let shared: Vec<_> = match is_run_by_all {
            true => captured.intersection(&last_values).copied().collect(),
            false => escaped.into_iter().filter(|own| !is_temporary(own)).chain(captured).collect(),
        };
        found.locals.extend(shared.into_iter().map(String::from));
        found
    }

    pub(super) fn place(self, module: &mut Module, name: &str, function: &mut Function) {
        if self.locals.is_empty() && !self.is_run_by_all {
            return;
        }
        let mut moved = Moved::default();
        Builder::rewrite(function, "shared", |out, line| {
            let instruction = Instruction::parse(&line);
            let lifetime = Call::to("llvm.lifetime.", &line).and_then(|call| call.arguments.last().copied());
            match instruction.result.filter(|own| self.locals.contains(*own)) {
                Some(local) if self.is_run_by_all => share_in_team(module, out, name, local, &line),
                Some(local) => moved.allocate(module, out, local, &instruction),
                None if lifetime.is_some_and(|own| self.locals.contains(own.value)) => {}
                None if instruction.opcode == "ret" => {
                    out.locate_at(&line);
                    moved.free(module, out);
                    out.keep(line);
                }
                None if self.is_run_by_all && line.contains(&format!(", label %{LAST_VALUES}")) => {
                    let (thread, parts) = (hardware_thread(module, out), instruction.parts());
                    let is_first = out.value(format_args!("icmp eq i32 {thread}, 0"));
                    let copies = out.value(format_args!("and {}, {is_first}", parts[0]));
                    out.run(format_args!("br i1 {copies}, {}", parts[1..].join(", ")));
                }
                None => out.keep(line),
            }
        });
    }
}

/// Whether the first argument is the object of a constructor, a destructor or a named method.
fn keeps_this_private(module: &Module, call: &Call) -> bool {
    let takes_this = |own: &Function| own.parameters.first().is_some_and(|first| first.name == "%this");
    let is_call_operator = call.callee.contains("clE");
    is_structor(&call.callee) || !is_call_operator && module.functions.get(&*call.callee).is_some_and(takes_this)
}

/// Gives the team one copy of a local, in its block's shared memory.
fn share_in_team(module: &mut Module, out: &mut Builder, function: &str, local: &str, line: &str) {
    let Some(ty) = Instruction::parse(line).fixed_allocation() else {
        return out.keep(line.into());
    };
    let variable = Global {
        address_space: 3,
        ..Global::variable(Linkage::Internal, ty, "poison").with("align 16")
    };
    let variable = module.add_global(&format!("{function}.omp_shared"), variable);
    out.keep(format!("{local} = addrspacecast ptr addrspace(3) {variable} to ptr"));
}

/// The memory that a function must give back when it returns.
#[derive(Default)]
struct Moved {
    /// The arguments that free each local of a constant size.
    fixed: Vec<[String; 2]>,
    /// The slot that holds the address of each variable-length array, or null.
    arrays: Vec<String>,
}

impl Moved {
    fn allocate(&mut self, module: &mut Module, out: &mut Builder, local: &str, alloca: &Instruction) {
        let (layout, parts) = (Layout::of(module), alloca.parts());
        let (size_type, bytes) = (layout.size_type(), layout.size(parts[0]));
        let address = if alloca.fixed_allocation().is_some() {
            let size = format!("{size_type} {bytes}");
            let address = call_runtime(module, out, "ptr", "__kmpc_alloc_shared", &[&size]);
            self.fixed.push([format!("ptr {address}"), size]);
            address
        } else {
            // The runtime's memory is a stack, and such arrays come and go in any order.
            let slot = out.alloca("array", "ptr");
            out.at_start(format!("store ptr null, ptr {slot}"));
            free_array(module, out, &slot);
            let size = out.value(format_args!("mul {}, {bytes}", parts[1]));
            let address = call_runtime(module, out, "ptr", "malloc", &[&format!("{size_type} {size}")]);
            out.store("ptr", &address, &slot);
            self.arrays.push(slot);
            address
        };
        out.keep(format!("{local} = getelementptr i8, ptr {address}, i32 0"));
    }

    fn free(&self, module: &mut Module, out: &mut Builder) {
        self.arrays.iter().for_each(|slot| free_array(module, out, slot));
        for [address, size] in self.fixed.iter().rev() {
            call_runtime(module, out, "void", "__kmpc_free_shared", &[address, size]);
        }
    }
}

fn free_array(module: &mut Module, out: &mut Builder, slot: &str) {
    let address = out.load("ptr", slot);
    call_runtime(module, out, "void", "free", &[&format!("ptr {address}")]);
}
