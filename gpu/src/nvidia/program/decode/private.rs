//! Where each variable on a function's stack starts and ends.
//!
//! LLVM keeps all of them in one array, the *depot*. It shows where one starts by taking its address.
//! Unoptimized code has scalars there too, and names their places just as it names an array's
//! elements. Debug information tells them apart. Without it, only a loop's counter can be told.

use std::{collections::BTreeSet, ops::Range};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Decoded, Decoder};
use crate::{
    model::address::stack,
    nvidia::{
        operation::Operation,
        program::{Private, Source},
        ptx::{self, Instruction, Operand, Statement, Type, Value},
    },
};

/// A function's indices in `Program::privates`.
#[derive(Default)]
pub(super) struct Privates {
    /// By the offset in the depot.
    variables: FxHashMap<u64, usize>,
    /// By the line that adds a counter to an array's address: the array, and its part before the counter.
    counted: FxHashMap<u32, [usize; 2]>,
}

/// LLVM writes this instruction only to take the address of a variable. This is the variable's offset.
pub(super) fn start_of(instruction: &Instruction<'_>) -> Option<u64> {
    match (instruction.opcode, &instruction.operands[..]) {
        (
            "add.u64",
            [
                _,
                Operand::Value(Value::Name("%SP" | "%SPL", 0)),
                Operand::Value(Value::Bits(start)),
            ],
        ) => Some(*start),
        _ => None,
    }
}

/// The offset in the depot that a load or a store names.
fn slot_of(instruction: &Instruction<'_>) -> Option<u64> {
    instruction
        .operands
        .iter()
        .find_map(|operand| match operand {
            Operand::Address(Value::Name("%SP", offset)) => u64::try_from(*offset).ok(),
            _ => None,
        })
}

/// The slots that a whole basic block does nothing but step, as `k++` does in the head of a `for`.
fn counters(body: &[Statement<'_>]) -> FxHashSet<u64> {
    let blocks =
        body.split(|statement| matches!(statement, Statement::Label(name) if name.contains("BB")));
    let counter = |block| {
        let [load, step, store, jump] = Vec::from_iter(ptx::instructions(block).take(5))[..] else {
            return None;
        };
        let mut steps = [load, step, store, jump]
            .into_iter()
            .zip(["ld", "add", "st", "bra"]);
        let is_step = steps.all(|(instruction, name)| instruction.opcode.starts_with(name));
        slot_of(load).filter(|slot| is_step && slot_of(store) == Some(*slot))
    };
    blocks.filter_map(counter).collect()
}

/// A counter that indexes an array is no part of it, so such an access must end before the counter.
/// Returns the line of each instruction that makes such an address, and the bytes that it may reach.
fn counted_addresses(body: &[Statement<'_>]) -> Vec<(u32, Range<u64>)> {
    let counters = counters(body);
    let mut found = Vec::new();
    let mut arrays = FxHashMap::default();
    // The registers that hold a multiple of a counter, each with its slot and that factor.
    let mut indices = FxHashMap::<&str, (u64, u64)>::default();
    for instruction in ptx::instructions(body).filter(|_| !counters.is_empty()) {
        let [Operand::Value(Value::Name(result, 0)), sources @ ..] = &instruction.operands[..]
        else {
            continue;
        };
        let names = || {
            sources.iter().filter_map(|source| match source {
                Operand::Value(Value::Name(name, 0)) => Some(name),
                _ => None,
            })
        };
        let array: Option<u64> = names().find_map(|name| arrays.get(name)).copied();
        let index = names().find_map(|name| indices.get(name)).copied();
        let factor = match (instruction.opcode.split('.').next(), sources.get(1)) {
            (Some("shl"), Some(Operand::Value(Value::Bits(shift)))) => Some(1 << (shift % 64)),
            (Some("mul" | "mad"), Some(Operand::Value(Value::Bits(factor)))) => Some(*factor),
            (Some("add" | "sub" | "cvt"), _) => Some(1),
            _ => None,
        };
        let index = match index.zip(factor) {
            Some(((slot, old), factor)) => Some((slot, old.saturating_mul(factor))),
            None => slot_of(instruction)
                .filter(|slot| counters.contains(slot))
                .map(|slot| (slot, 1)),
        };
        match (array, index) {
            // An array's first elements may well hold a count of the rest.
            (Some(start), Some((slot, stride))) if slot.saturating_sub(start) / 2 >= stride => {
                found.push((instruction.line, start..slot));
            }
            (None, Some(index)) => drop(indices.insert(result, index)),
            _ => arrays.extend(start_of(instruction).map(|start| (*result, start))),
        }
    }
    found
}

/// The name and end of the variable that starts these bytes, as far as debug information tells.
///
/// That also lists the variables whose address is never taken, so an array may end sooner. But the
/// names that one line binds to the parts of a struct are not variables of their own.
fn describe<'l>(locals: &[&'l ptx::Local], bytes: Range<u64>) -> (Option<&'l str>, u64) {
    let [first, last] =
        [bytes.start, bytes.end].map(|at| locals.partition_point(|local| local.offset < at));
    let [own, others @ ..] = &locals[first..last] else {
        return (None, bytes.end);
    };
    if own.offset != bytes.start || others.first().is_some_and(|next| next.offset == own.offset) {
        return (None, bytes.end);
    }
    let next = others
        .iter()
        .find(|next| own.is_array && next.line != own.line);
    (Some(&own.name), next.map_or(bytes.end, |next| next.offset))
}

/// Whether the unit keeps scalars on the stack, and has no debug information that says where. It
/// shows by those that lie before any variable whose address is taken, as parameters do.
pub(crate) fn hides_scalars(unit: &ptx::Unit<'_>) -> bool {
    let has_scalar = |body: &Vec<Statement<'_>>| {
        let first_start = ptx::instructions(body).filter_map(start_of).min();
        ptx::instructions(body)
            .filter_map(slot_of)
            .any(|slot| slot < first_start.unwrap_or(u64::MAX))
    };
    let mut bodies = unit.functions.iter().flat_map(|function| &function.body);
    unit.locals.is_empty() && bodies.any(has_scalar)
}

fn tag(private: usize) -> u64 {
    stack::tag(private).unwrap_or(0)
}

impl<'t> Decoder<'_, 't> {
    /// Adds the function's variables to the program. The depot is at `offset` in the frame.
    pub(super) fn find_privates(
        &mut self,
        body: &[Statement<'t>],
        depot: &ptx::Variable<'t>,
        offset: u64,
    ) {
        let starts = ptx::instructions(body).filter_map(start_of);
        let starts = BTreeSet::from_iter(starts.filter(|start| *start < depot.bytes));
        let ends = starts.iter().skip(1).chain([&depot.bytes]);
        let mut locals = Vec::from_iter(self.locals.get(depot.name).into_iter().flatten());
        locals.sort_by_key(|local| local.offset);
        let all = &mut self.program.privates;
        for (start, end) in starts.iter().zip(ends) {
            let (name, end) = describe(&locals, *start..*end);
            self.privates.variables.insert(*start, all.len());
            all.push(Private {
                function: self.program.functions.len() as u32,
                bytes: offset + start..offset + end,
                name: name.map(Into::into),
            });
        }
        for (line, bytes) in counted_addresses(body) {
            if let Some(&array) = self.privates.variables.get(&bytes.start)
                && offset + bytes.end < all[array].bytes.end
            {
                self.privates.counted.insert(line, [array, all.len()]);
                all.push(Private {
                    bytes: offset + bytes.start..offset + bytes.end,
                    ..all[array].clone()
                });
            }
        }
    }

    /// Decodes the instruction that takes a variable's address, so that the pointer names the variable.
    pub(super) fn address_of_private(&mut self, operands: &[Operand<'t>], start: u64) -> Decoded {
        let (target, sources) = self.operands(operands, 2, Type::WORD)?;
        let tag = self.privates.variables.get(&start).copied().map_or(0, tag);
        let offset = Source::Constant(start.wrapping_add(tag));
        self.compute(Operation::Add, &[sources[0], offset], target);
        Ok(())
    }

    /// Follows any other instruction. If that has added a counter to an array's address, the pointer
    /// names the part of the array before the counter.
    pub(super) fn narrow_private(&mut self, instruction: &Instruction<'t>) -> Decoded {
        if let Some([array, part]) = self.privates.counted.get(&instruction.line)
            && let Some(result) = instruction.operands.first()
        {
            let change = Source::Constant(tag(*part).wrapping_sub(tag(*array)));
            let pointer = self.target(result)?;
            self.compute(Operation::Add, &[pointer.into(), change], pointer);
        }
        Ok(())
    }
}
