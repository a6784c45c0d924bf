//! Hashes what a function does: each effect in turn, with all that flows into it.
//!
//! Names, attributes and alignments depend on flags, so they are left out.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::fault;
use crate::{
    contract::reach,
    ir::{
        self, Base, Function, Instruction, Module, NodeId, Operation, Traced, Tracer, Value,
        ValueOrigin,
    },
};

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

pub(super) struct Flow<'m, 'a, F> {
    module: &'m Module<'a>,
    function: &'m Function<'a>,
    /// Gives the hash of a global's name.
    identity: F,
    /// The hash of each instruction's result.
    hashes: FxHashMap<NodeId, u64>,
    /// The stack slots that were stored to. A slot's hash is that of its first content.
    filled: FxHashSet<NodeId>,
    effects: u64,
}

impl<'m, 'a, F: Fn(&'a str) -> u64> Flow<'m, 'a, F> {
    pub(super) fn new(module: &'m Module<'a>, function: &'m Function<'a>, identity: F) -> Self {
        Self {
            module,
            function,
            identity,
            hashes: FxHashMap::default(),
            filled: FxHashSet::default(),
            effects: 0,
        }
    }

    /// Takes in the instruction that `tracer` has just read, and whose value is `result`.
    pub(super) fn follow(
        &mut self,
        tracer: &mut Tracer<'m, 'a>,
        instruction: &Instruction<'a>,
        operation: &Operation<'a>,
        result: Traced<'a>,
    ) -> ir::Result<()> {
        let mut of = |value: &Value<'a>| {
            let value = tracer.value(value);
            self.hash_of(tracer, value)
        };
        let (value, has_effect) = match operation {
            Operation::Alloca | Operation::Load { .. } | Operation::Compute(_) => {
                let Traced::Relative(base, _) = result else {
                    return Ok(());
                };
                (self.hash_of_base(tracer, base), false)
            }
            Operation::Store { stored, address } => {
                let content = hash((of(&stored.value), self.module.size_of(&stored.ty)));
                let effect = hash((content, of(address)));
                let [stored, address] = [&stored.value, address].map(|value| tracer.value(value));
                let mut saves_parameter = false;
                if let Some(slot) = node(address)
                    && matches!(tracer.origin(slot), ValueOrigin::Stack(_))
                    && self.filled.insert(slot)
                {
                    self.hashes.insert(slot, content);
                    saves_parameter = node(stored).is_some_and(|stored| {
                        matches!(tracer.origin(stored), ValueOrigin::Parameter(_))
                    });
                }
                (effect, !saves_parameter)
            }
            // Assembly without instructions only restrains the optimizer.
            Operation::Call(call) if matches!(call.callee, Value::Other(own) if own.starts_with(r#"asm sideeffect "","#)) =>
            {
                return Ok(());
            }
            Operation::Call(call) => {
                let arguments = call.arguments.iter();
                let arguments: Vec<_> = arguments.map(|argument| of(&argument.value)).collect();
                let value = hash((of(&call.callee), arguments));
                let is_users =
                    |name| reach::is_users(self.module, name) || name.starts_with("llvm.mem");
                (value, operation.callee().is_none_or(is_users))
            }
            _ => {
                let opcode = instruction.opcode;
                let values: Vec<_> = self.module.values(instruction)?.iter().map(of).collect();
                let keyword = instruction
                    .operands
                    .split_whitespace()
                    .next()
                    .filter(|_| matches!(opcode, "icmp" | "fcmp" | "atomicrmw"));
                let has_effect = matches!(opcode, "atomicrmw" | "cmpxchg" | "switch")
                    || opcode == "br" && !instruction.operands.trim_start().starts_with("label")
                    || opcode == "ret" && !values.is_empty();
                (hash((opcode, keyword, values)), has_effect)
            }
        };
        if let Traced::Relative(Base::Node(node), _) = result {
            self.hashes.insert(node, value);
        }
        if has_effect {
            self.effects = hash((self.effects, value));
        }
        Ok(())
    }

    /// The hash of all effects. It is zero for a function that only forwards its arguments.
    pub(super) fn finish(self) -> u64 {
        let cases = self.function.switch_cases();
        cases.fold(self.effects, |effects, case| hash((effects, case)))
    }

    fn hash_of(&self, tracer: &Tracer<'m, 'a>, value: Traced<'a>) -> u64 {
        match value {
            Traced::Number(number) => hash(("number", number)),
            Traced::Relative(base, offset) => hash((self.hash_of_base(tracer, base), offset)),
            Traced::Unknown => 0,
        }
    }

    /// This recurses only into constant expressions, since every earlier result has its hash.
    fn hash_of_base(&self, tracer: &Tracer<'m, 'a>, base: Base<'a>) -> u64 {
        let node = match base {
            Base::Global(name) => return (self.identity)(name),
            Base::Node(node) => node,
        };
        if let Some(known) = self.hashes.get(&node) {
            return *known;
        }
        match tracer.origin(node) {
            // Captures are counted from the last, since a kernel has `dyn_ptr` at one end.
            ValueOrigin::Parameter(position) => {
                let ([own, .., last] | [own @ last]) = &self.function.parameters[*position..]
                else {
                    return 0;
                };
                let later = self.function.parameters.len() - position;
                let [is_dyn_ptr, ends_in_dyn_ptr] =
                    [own, last].map(|parameter| parameter.name == Some("dyn_ptr"));
                hash((!is_dyn_ptr).then(|| later - usize::from(ends_in_dyn_ptr)))
            }
            ValueOrigin::Load { address, size } => match address.global() {
                // The device reaches a `link` variable through a pointer.
                Some(name) if fault::is_reference(name) => (self.identity)(name),
                _ => hash((self.hash_of(tracer, *address), size)),
            },
            ValueOrigin::Computed {
                opcode,
                size,
                operands,
            } => {
                let operands = tracer.operands(operands).iter();
                operands.fold(hash((opcode, size)), |all, operand| {
                    hash((all, self.hash_of(tracer, *operand)))
                })
            }
            ValueOrigin::Literal(text) => hash(text),
            ValueOrigin::Other(instruction) => hash(instruction.opcode),
            ValueOrigin::Stack(_) | ValueOrigin::Call(_) => hash("slot"),
        }
    }
}

/// The node that a value is, with nothing added.
fn node(value: Traced<'_>) -> Option<NodeId> {
    match value {
        Traced::Relative(Base::Node(node), 0) => Some(node),
        _ => None,
    }
}
