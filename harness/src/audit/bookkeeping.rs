//! Finds the values that the compiler added to a function for its own bookkeeping.
//!
//! They are the slots that schedule loops, choose cleanups or pack the arguments of `printf`, and
//! whatever is read from those slots or from the runtime. Each target has different ones.

use rustc_hash::FxHashSet;

use crate::ir::{self, Base, Instruction, Operation, Token, Traced, Tracer, Type, ValueOrigin};

#[derive(Default)]
pub(super) struct Bookkeeping<'a> {
    /// The slots and results from which such values derive.
    roots: FxHashSet<Base<'a>>,
    /// For each store, the roots of the value and of the address.
    copies: Vec<(Base<'a>, Base<'a>)>,
}

impl<'a> Bookkeeping<'a> {
    /// Takes in the instruction that `tracer` has just read, and whose value is `result`.
    pub(super) fn follow(
        &mut self,
        tracer: &mut Tracer<'_, 'a>,
        instruction: &Instruction<'a>,
        operation: &Operation<'a>,
        result: Traced<'a>,
    ) {
        let first = || operands(tracer, instruction).next();
        let found = match (instruction.opcode, operation) {
            (_, Operation::Alloca) => instruction
                .result
                .filter(|name| name.starts_with("cleanup.dest") || name.starts_with(".omp."))
                .and(Some(result)),
            // Without value names, any switch may be the one that chooses a cleanup.
            ("switch", _) => first().filter(|value| {
                matches!(tracer.root(*value), Some(Base::Node(root))
                    if matches!(tracer.origin(root), ValueOrigin::Stack(name) if name.parse::<u64>().is_ok()))
            }),
            // A test of the runtime's answer is bookkeeping too.
            ("icmp", _) => first()
                .filter(|value| matches!(value, Traced::Relative(base, 0) if self.roots.contains(base)))
                .and(Some(result)),
            (_, Operation::Call(call)) => {
                let callee = operation.callee().unwrap_or_default();
                let schedules = callee.starts_with("__kmpc_")
                    && (callee.contains("_static_init") || callee.contains("dispatch_next"));
                if schedules || callee.ends_with("vprintf") {
                    let pointers = call.arguments.iter();
                    for pointer in pointers.filter(|argument| matches!(argument.ty, Type::Pointer(_))) {
                        let slot = tracer.value(&pointer.value);
                        self.roots.extend(local_root(tracer, slot));
                    }
                }
                let asks_runtime = ["__kmpc_", "llvm.nvvm.", "llvm.amdgcn."]
                    .iter()
                    .any(|prefix| callee.starts_with(prefix));
                let allocates = callee.contains("alloc") || callee.contains("push_stack");
                (asks_runtime && !allocates).then_some(result)
            }
            (_, Operation::Store { stored, address }) => {
                let ends = [&stored.value, address].map(|value| tracer.value(value));
                let [from, to] = ends.map(|value| local_root(tracer, value));
                self.copies.extend(from.zip(to));
                None
            }
            _ => None,
        };
        self.roots
            .extend(found.and_then(|value| local_root(tracer, value)));
    }

    /// Once the whole function is read, gives the test for an instruction that uses such a value.
    pub(super) fn finish(mut self, tracer: &Tracer<'_, 'a>) -> impl Fn(&Instruction<'a>) -> bool {
        // The iteration variable starts as a copy of the lower bound.
        self.copies.retain(|(from, _)| self.roots.contains(from));
        self.roots.extend(self.copies.iter().map(|(_, to)| *to));
        move |instruction| {
            let mut roots = operands(tracer, instruction).filter_map(|value| tracer.root(value));
            !self.roots.is_empty() && roots.any(|root| self.roots.contains(&root))
        }
    }
}

/// Globals are never bookkeeping.
fn local_root<'a>(tracer: &Tracer<'_, 'a>, value: Traced<'a>) -> Option<Base<'a>> {
    tracer
        .root(value)
        .filter(|root| matches!(root, Base::Node(_)))
}

/// The values of the locals that an instruction names.
fn operands<'a>(
    tracer: &Tracer<'_, 'a>,
    instruction: &Instruction<'a>,
) -> impl Iterator<Item = Traced<'a>> {
    ir::tokens(instruction.operands).filter_map(|token| match token {
        Token::Local(name) => Some(tracer.local(name)),
        _ => None,
    })
}
