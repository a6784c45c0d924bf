//! Finds the locals whose address may reach another thread.
//!
//! The rule is as wide as the one that clang applies to the source: when the address of an expression
//! is taken, as in `&p[i]` or when an array decays, each variable in that expression counts.

use std::collections::{HashMap, HashSet};

use super::forks;
use crate::{
    ir::{Call, Definitions, Function, Instruction, Module, label, text},
    unit::is_structor,
};

/// The block that copies `lastprivate` values back.
pub(super) const LAST_VALUES: &str = ".omp.lastprivate.then";

/// How the stack slots of one function are used.
pub(super) struct Uses<'f> {
    definitions: Definitions<'f>,
    /// Those that a `teams` or `parallel` region shares.
    pub(super) captured: HashSet<&'f str>,
    /// Those whose address a function of the user's gets.
    pub(super) lent: HashSet<&'f str>,
    /// Those in an expression whose address is taken.
    pub(super) escaped: HashSet<&'f str>,
    /// A team's own copies of its reduction variables.
    pub(super) reduced: HashSet<&'f str>,
    pub(super) last_values: HashSet<&'f str>,
    /// For a stack slot that holds the address of another, as a reference does, that other.
    referents: HashMap<&'f str, &'f str>,
    /// The values that were searched for `escaped`.
    searched: HashSet<&'f str>,
}

fn stem(local: &str) -> String {
    text::decode(local)
        .trim_end_matches(|last: char| last.is_ascii_digit())
        .into()
}

/// Whether the front end made this stack slot for its own use. C names have no dot.
pub(super) fn is_temporary(local: &str) -> bool {
    let name = stem(local);
    let name = name.strip_suffix(".addr").unwrap_or(&name);
    name.contains('.')
        || ["", "tmp", "_tmp", "saved_stack", "this", "coerce", "vla"].contains(&name)
}

/// Whether it is a region's own copy of a variable that the region captures by its address.
pub(super) fn is_private_copy(function: &Function, local: &str) -> bool {
    let mut captures = function.parameters.iter().filter(|own| own.ty == "ptr");
    captures.any(|own| {
        let number = local.strip_prefix(&own.name);
        own.attributes.contains("dereferenceable")
            && number.is_some_and(|own| own.parse::<u32>().is_ok())
    })
}

fn operands(instruction: Instruction<'_>) -> impl Iterator<Item = &str> {
    text::names(instruction.rest, b'%').map(move |name| &instruction.rest[name])
}

impl<'f> Uses<'f> {
    pub(super) fn of(module: &Module, function: &'f Function, is_team: bool) -> Self {
        let (captured, lent, escaped, reduced, last_values, referents, searched) =
            Default::default();
        let mut uses = Self {
            definitions: Definitions::of(&function.body),
            captured,
            lent,
            escaped,
            reduced,
            last_values,
            referents,
            searched,
        };
        let mut copies_out = false;
        for line in &function.body {
            if let Some(block) = label(line) {
                copies_out = block.starts_with(LAST_VALUES)
                    || copies_out && !block.starts_with(".omp.lastprivate.done");
                continue;
            }
            let instruction = Instruction::parse(line);
            for value in operands(instruction).filter(|_| copies_out) {
                uses.last_values.extend(uses.local(value));
            }
            if let Some(call) = instruction.call() {
                uses.read_call(module, &call);
            } else if let Some((stored, address)) = instruction.stored().zip(instruction.accessed())
            {
                if !uses.definitions.base_address(address).contains("red_list") {
                    uses.take_address(stored.value);
                    uses.referents
                        .extend(uses.local(stored.value).map(|own| (address, own)));
                } else if is_team {
                    uses.reduced.extend(uses.local(stored.value));
                }
            } else if let Some(result) = instruction.result {
                uses.read_value(result, instruction);
            }
        }
        uses
    }

    /// The stack slot that an address is in.
    fn local(&self, address: &'f str) -> Option<&'f str> {
        let base = self.definitions.base_address(address);
        match self.definitions.get(base)? {
            own if own.opcode == "alloca" => Some(base),
            own if own.opcode == "load" => self.referents.get(own.accessed()?).copied(),
            _ => None,
        }
    }

    fn read_call(&mut self, module: &Module, call: &Call<'f>) {
        let callee = &*call.callee;
        let is_region = callee.contains(".omp_outlined");
        if [forks::PARALLEL, forks::TEAMS].contains(&callee) || is_region {
            for capture in call.arguments.iter().skip(2) {
                self.captured.extend(self.local(capture.value));
            }
        } else if !callee.starts_with("llvm.") && !callee.starts_with("__kmpc_") {
            let is_method = module.functions.get(callee).is_some_and(|own| {
                own.parameters
                    .first()
                    .is_some_and(|first| first.name == "%this")
            });
            // In the source, the object of an operator is an argument, and that of a method is not.
            let has_object = is_structor(callee) || is_method && !callee.contains("clE");
            for (index, argument) in call.arguments.iter().enumerate() {
                self.lent.extend(self.local(argument.value));
                if index > 0 || !has_object {
                    self.take_address(argument.value);
                }
            }
        }
    }

    fn read_value(&mut self, result: &'f str, instruction: Instruction<'f>) {
        match (instruction.opcode, self.definitions.element_address(result)) {
            ("getelementptr", Some((ty, base, _))) => {
                let is_subscript = result.starts_with("%arrayidx")
                    && (ty.starts_with('[') || self.local(base) == Some(base));
                if is_subscript || result.starts_with("%arraydecay") {
                    self.search(base);
                }
            }
            // The front end walks over an array with a phi, to copy or to construct it.
            ("phi", _) if result.starts_with("%omp.array") || result.starts_with("%array") => {}
            ("ptrtoint" | "phi" | "select", _) => {
                operands(instruction).for_each(|own| self.take_address(own))
            }
            _ => {}
        }
    }

    /// Notes that a pointer is used as a value. A sum or a loaded pointer takes no address.
    fn take_address(&mut self, value: &'f str) {
        let is_place = self
            .definitions
            .get(value)
            .is_some_and(|own| match own.opcode {
                "getelementptr" => {
                    !value.starts_with("%add.ptr") && !value.starts_with("%incdec.ptr")
                }
                opcode => opcode == "alloca",
            });
        if is_place {
            self.search(value);
        }
    }

    /// Adds each variable in the expression that computes `value`, apart from references.
    fn search(&mut self, value: &'f str) {
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            match self
                .definitions
                .get(value)
                .filter(|_| self.searched.insert(value))
            {
                Some(own) if own.opcode == "alloca" => drop(self.escaped.insert(value)),
                Some(own) if !own.loads_reference() => pending.extend(operands(own)),
                _ => {}
            }
        }
    }
}
