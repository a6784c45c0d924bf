//! Moves the locals that other threads may reach off the stack, which on a GPU is private.

use std::collections::HashSet;

use super::{
    Context, broadcast, call_runtime,
    escape::{LAST_VALUES, Uses, is_private_copy, is_temporary},
    hardware_thread,
};
use crate::{
    ir::{Builder, Call, Function, Global, Instruction, Layout, Linkage, Module},
    unit::{Passing, Value},
};

/// The alignment of what `__kmpc_alloc_shared` returns.
const SHARED_ALIGNMENT: u64 = 16;

/// The locals of one function that other threads may reach.
pub(super) struct Shared {
    locals: HashSet<String>,
    /// Whether all threads of a team run the function, and must agree on where these are.
    is_run_by_all: bool,
}

impl Shared {
    /// `routines_fork` says that a function outside all regions may start a parallel region.
    pub(super) fn find(
        module: &Module,
        function: &Function,
        context: Context,
        routines_fork: bool,
    ) -> Self {
        let is_run_by_all = context.is_spmd && context.is_team;
        let published = broadcast::addresses(function);
        let mut locals = HashSet::from_iter(published.iter().copied().map(String::from));
        if !context.is_spmd || context.is_team || !published.is_empty() {
            let uses = Uses::of(module, function, context.is_team);
            let shared: Vec<_> = match is_run_by_all {
                true => uses
                    .captured
                    .intersection(&uses.last_values)
                    .copied()
                    .collect(),
                false => {
                    // Another thread may follow a pointer to a temporary or a private copy too.
                    let has_others =
                        routines_fork || !uses.captured.is_empty() || !published.is_empty();
                    let is_reached = |own: &&str| {
                        has_others || !is_temporary(own) && !is_private_copy(function, own)
                    };
                    let lent = uses.lent.into_iter().filter(|_| routines_fork);
                    uses.escaped
                        .into_iter()
                        .filter(is_reached)
                        .chain(lent)
                        .chain(uses.reduced)
                        .chain(uses.captured)
                        .collect()
                }
            };
            locals.extend(shared.into_iter().map(String::from));
        }
        Self {
            locals,
            is_run_by_all,
        }
    }

    pub(super) fn has(&self, local: &str) -> bool {
        self.locals.contains(local)
    }

    pub(super) fn place(
        self,
        module: &mut Module,
        name: &str,
        function: &mut Function,
        context: Context,
    ) {
        if self.locals.is_empty() && !self.is_run_by_all {
            return;
        }
        let mut moved = Moved::default();
        // A scalar is captured in an integer as wide as a pointer, and needs only its own bytes.
        let width = Layout::of(module).pointer_size() as i64;
        let narrow_capture = |slot: &str| {
            let name = slot.strip_prefix('%')?.strip_suffix(".addr")?;
            let capture = context.captures.iter().find(|own| own.name == name);
            match capture.map(|own| (own.passing, own.size)) {
                Some((Passing::Integer, Value::Constant(bytes))) if bytes < width => {
                    Some(bytes as u64)
                }
                _ => None,
            }
        };
        Builder::rewrite(function, "shared", |out, line| {
            let instruction = Instruction::parse(&line);
            let lifetime =
                Call::to("llvm.lifetime.", &line).and_then(|call| call.arguments.last().copied());
            match instruction.result.filter(|own| self.locals.contains(*own)) {
                Some(local) if self.is_run_by_all => share_in_team(module, out, name, local, &line),
                Some(local) => {
                    moved.allocate(module, out, local, &instruction, narrow_capture(local))
                }
                None if let Some((stored, slot)) =
                    instruction.stored().zip(instruction.accessed())
                    && let Some(bytes) =
                        narrow_capture(slot).filter(|_| self.locals.contains(slot))
                    && Some(stored.value) == slot.strip_suffix(".addr") =>
                {
                    let ty = format!("i{}", 8 * bytes);
                    let value =
                        out.value(format_args!("trunc {} {} to {ty}", stored.ty, stored.value));
                    out.store(&ty, value, slot);
                }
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
    out.keep(format!(
        "{local} = addrspacecast ptr addrspace(3) {variable} to ptr"
    ));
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
    fn allocate(
        &mut self,
        module: &mut Module,
        out: &mut Builder,
        local: &str,
        alloca: &Instruction,
        narrowed: Option<u64>,
    ) {
        let (layout, parts) = (Layout::of(module), alloca.parts());
        let (size_type, bytes) = (
            layout.size_type(),
            narrowed.unwrap_or_else(|| layout.size(parts[0])),
        );
        let address = if alloca.fixed_allocation().is_some() {
            let wanted = parts
                .iter()
                .find_map(|own| own.strip_prefix("align ")?.parse::<u64>().ok());
            let slack = wanted.filter(|own| *own > SHARED_ALIGNMENT).unwrap_or(0);
            let size = format!("{size_type} {}", bytes + slack);
            // OpenMPOpt gives this alignment to whatever it puts in the call's place.
            let result = format!("align {SHARED_ALIGNMENT} ptr");
            let address = call_runtime(module, out, &result, "__kmpc_alloc_shared", &[&size]);
            self.fixed.push([format!("ptr {address}"), size]);
            if slack == 0 {
                address
            } else {
                let number = out.value(format_args!("ptrtoint ptr {address} to {size_type}"));
                let negated = out.value(format_args!("sub {size_type} 0, {number}"));
                let gap = out.value(format_args!("and {size_type} {negated}, {}", slack - 1));
                out.value(format_args!(
                    "getelementptr i8, ptr {address}, {size_type} {gap}"
                ))
            }
        } else {
            // The runtime's memory is a stack, and such arrays come and go in any order.
            let slot = out.alloca("array", "ptr");
            out.at_start(format!("store ptr null, ptr {slot}"));
            free_array(module, out, &slot);
            let size = out.value(format_args!("mul {}, {bytes}", parts[1]));
            let address = call_runtime(
                module,
                out,
                "ptr",
                "malloc",
                &[&format!("{size_type} {size}")],
            );
            out.store("ptr", &address, &slot);
            self.arrays.push(slot);
            address
        };
        out.keep(format!("{local} = getelementptr i8, ptr {address}, i32 0"));
    }

    fn free(&self, module: &mut Module, out: &mut Builder) {
        self.arrays
            .iter()
            .for_each(|slot| free_array(module, out, slot));
        for [address, size] in self.fixed.iter().rev() {
            call_runtime(module, out, "void", "__kmpc_free_shared", &[address, size]);
        }
    }
}

fn free_array(module: &mut Module, out: &mut Builder, slot: &str) {
    let address = out.load("ptr", slot);
    call_runtime(module, out, "void", "free", &[&format!("ptr {address}")]);
}
