//! Hashes what a function does: each effect in turn, with all that flows into it.
//!
//! Names, attributes and alignments depend on flags, so they are left out.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::fault;
use crate::{
    contract::{self, reach},
    ir::{self, Function, Instruction, Module, Operation, Type, Value},
};

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The hash of what a value is computed from, and the bytes added to that. Keeping them apart
/// makes a constant address equal to the instructions that compute it.
type Term = (u64, i64);

pub(super) struct Flow<'m, 'a, F> {
    module: &'m Module<'a>,
    /// The hash of a global's name.
    identity: F,
    terms: FxHashMap<&'a str, Term>,
    parameters: FxHashSet<&'a str>,
    /// Stack slots that nothing was stored in yet. A slot is known by its first content.
    fresh: FxHashSet<&'a str>,
    effects: u64,
}

impl<'m, 'a, F: Fn(&'a str) -> u64> Flow<'m, 'a, F> {
    pub(super) fn new(module: &'m Module<'a>, function: &Function<'a>, identity: F) -> Self {
        // Counted from the last capture, since a kernel has `dyn_ptr` at one end.
        let captures = function
            .parameters
            .iter()
            .rev()
            .filter(|parameter| parameter.name != Some("dyn_ptr"));
        let terms = captures.enumerate().filter_map(|(index, parameter)| {
            Some((parameter.name?, (hash(("parameter", index)), 0)))
        });
        Self {
            module,
            identity,
            terms: terms.collect(),
            parameters: function
                .parameters
                .iter()
                .filter_map(|parameter| parameter.name)
                .collect(),
            fresh: FxHashSet::default(),
            effects: 0,
        }
    }

    pub(super) fn follow(
        &mut self,
        instruction: &Instruction<'a>,
        operation: &Operation<'a>,
    ) -> ir::Result<()> {
        let opaque = |value: u64| (value, 0);
        let (term, has_effect) = match operation {
            Operation::Alloca => {
                self.fresh.extend(instruction.result);
                (opaque(hash("slot")), false)
            }
            Operation::Store { stored, address } => {
                let content = hash((self.term(&stored.value), self.module.size_of(&stored.ty)));
                let effect = opaque(hash((content, self.term(address))));
                match address {
                    Value::Local(slot) if self.fresh.remove(slot) => {
                        self.terms.insert(slot, opaque(content));
                        (
                            effect,
                            !matches!(stored.value, Value::Local(name) if self.parameters.contains(name)),
                        )
                    }
                    _ => (effect, true),
                }
            }
            // The device reaches a `link` variable through a pointer.
            Operation::Load {
                address: address @ Value::Global(name),
                ..
            } if fault::is_reference(name) => (self.term(address), false),
            Operation::Load { ty, address } => (
                opaque(hash((self.term(address), self.module.size_of(ty)))),
                false,
            ),
            Operation::Compute(value) => (self.term(value), false),
            Operation::Call(call) => {
                let arguments: Vec<_> = call
                    .arguments
                    .iter()
                    .map(|argument| self.term(&argument.value))
                    .collect();
                let is_users =
                    |name| reach::is_users(self.module, name) || name.starts_with("llvm.mem");
                (
                    opaque(hash((self.term(&call.callee), arguments))),
                    call.callee.global().is_none_or(is_users),
                )
            }
            _ => {
                let opcode = instruction.opcode;
                let values = self.module.values(instruction)?;
                let terms: Vec<_> = values.iter().map(|value| self.term(value)).collect();
                let keyword = instruction
                    .operands
                    .split_whitespace()
                    .next()
                    .filter(|_| matches!(opcode, "icmp" | "fcmp" | "atomicrmw"));
                let has_effect = matches!(opcode, "atomicrmw" | "cmpxchg" | "switch" | "br")
                    || opcode == "ret" && !values.is_empty();
                (opaque(hash((opcode, keyword, terms))), has_effect)
            }
        };
        self.terms
            .extend(instruction.result.map(|name| (name, term)));
        if has_effect {
            self.effects = hash((self.effects, term));
        }
        Ok(())
    }

    /// Zero for a function that only forwards its arguments.
    pub(super) fn finish(self, function: &Function<'a>) -> u64 {
        function
            .switch_cases()
            .fold(self.effects, |effects, case| hash((effects, case)))
    }

    fn term(&self, value: &Value<'a>) -> Term {
        let whole = match value {
            Value::Local(name) => return self.terms.get(name).copied().unwrap_or_default(),
            Value::Global(name) => (self.identity)(name),
            Value::Integer(_) | Value::Zero => hash(value.integer()),
            Value::Bytes(text) | Value::Other(text) => hash(text),
            Value::Undefined => 0,
            Value::Aggregate(elements) => hash(Vec::from_iter(
                elements.iter().map(|element| self.term(&element.value)),
            )),
            Value::Expression(expression) => {
                let terms: Vec<_> = expression
                    .operands
                    .iter()
                    .map(|operand| self.term(&operand.value))
                    .collect();
                let first = terms.first().copied().unwrap_or_default();
                match (expression.opcode, &expression.ty) {
                    ("bitcast" | "addrspacecast", Some(Type::Pointer(_))) => return first,
                    ("getelementptr", Some(ty)) => {
                        let indices = expression.operands.iter().skip(1).map(|index| &index.value);
                        match contract::constant_offset(self.module, ty, indices) {
                            Some(offset) => return (first.0, first.1.wrapping_add(offset)),
                            None => hash((terms, self.module.size_of(ty))),
                        }
                    }
                    (opcode, ty) => hash((
                        opcode,
                        terms,
                        ty.as_ref().and_then(|ty| self.module.size_of(ty)),
                    )),
                }
            }
        };
        (whole, 0)
    }
}
