//! Finds the addresses on which a function has a compare-and-swap, since LLVM starts such a loop with
//! a plain load.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ptx::{Operand, Statement, Value};

/// A register or a variable, and an offset from it.
type Address<'t> = (&'t str, i64);

/// Bounds the search in a file whose registers define each other.
const LONGEST_CHAIN: usize = 8;

#[derive(Default)]
pub(super) struct Swapped<'t> {
    /// What each register holds, if its one definition is another address plus a constant.
    sums: FxHashMap<&'t str, Option<Address<'t>>>,
    addresses: FxHashSet<Address<'t>>,
}

impl<'t> Swapped<'t> {
    pub(super) fn of(body: &[Statement<'t>]) -> Self {
        let instructions = || {
            body.iter().filter_map(|statement| match statement {
                Statement::Instruction(own) => Some((own.opcode, &own.operands[..])),
                _ => None,
            })
        };
        let mut swapped = Self::default();
        let addresses = Vec::from_iter(instructions().filter_map(|own| match own {
            (opcode, [_, Operand::Address(Value::Name(name, offset)), ..])
                if opcode.contains(".cas") =>
            {
                Some((*name, *offset))
            }
            _ => None,
        }));
        for (opcode, operands) in instructions().filter(|_| !addresses.is_empty()) {
            let [Operand::Value(Value::Name(register, _)), sources @ ..] = operands else {
                continue;
            };
            let sum = match (opcode, sources) {
                (_, [Operand::Value(Value::Name(base, offset))])
                    if opcode.starts_with("mov.") || opcode.starts_with("cvta.") =>
                {
                    Some((*base, *offset))
                }
                (
                    "add.s64",
                    [
                        Operand::Value(Value::Name(base, 0)),
                        Operand::Value(Value::Bits(bits)),
                    ],
                ) => Some((*base, bits.cast_signed())),
                _ => None,
            };
            let entry = swapped.sums.entry(register);
            entry.and_modify(|own| *own = None).or_insert(sum);
        }
        swapped.addresses =
            FxHashSet::from_iter(addresses.into_iter().map(|own| swapped.root(own)));
        swapped
    }

    pub(super) fn contains(&self, address: Address<'t>) -> bool {
        self.addresses.contains(&self.root(address))
    }

    /// The back end may fold an offset into the load, and not into the compare-and-swap.
    fn root(&self, address: Address<'t>) -> Address<'t> {
        (0..LONGEST_CHAIN).fold(address, |(name, offset), _| match self.sums.get(name) {
            Some(&Some((base, more))) => (base, offset.wrapping_add(more)),
            _ => (name, offset),
        })
    }
}
