//! Tells when two sizes that are computed at run time are the same, as a variable-length array's
//! bound and a section's length often are.

use std::{cell::OnceCell, collections::HashMap};

use crate::ir::{Definitions, Instruction, text};

/// A constant times values of the function, which are sorted.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Product<'a>(i64, Vec<&'a str>);

impl From<i64> for Product<'_> {
    fn from(constant: i64) -> Self {
        Self(constant, Vec::new())
    }
}

impl Product<'_> {
    pub(super) fn times(mut self, other: Self) -> Self {
        self.1.extend(other.1);
        self.1.sort_unstable();
        Self(self.0.wrapping_mul(other.0), self.1)
    }
}

/// How many instructions deep a product is followed.
const MOST_DEPTH: usize = 8;

pub(super) struct Factors<'a> {
    body: &'a [String],
    /// How often each value is used, other than as the address of a load.
    uses: OnceCell<HashMap<&'a str, usize>>,
}

impl<'a> Factors<'a> {
    pub(super) fn of(body: &'a [String]) -> Self {
        Self {
            body,
            uses: OnceCell::new(),
        }
    }

    pub(super) fn product(&self, definitions: &Definitions<'a>, value: &'a str) -> Product<'a> {
        self.within(definitions, value, MOST_DEPTH)
    }

    fn within(&self, definitions: &Definitions<'a>, value: &'a str, depth: usize) -> Product<'a> {
        let whole = || {
            value
                .parse::<i64>()
                .map_or(Product(1, vec![value]), Product::from)
        };
        let Some(instruction) = definitions.get(value).filter(|_| depth > 0) else {
            return whole();
        };
        let inner = |operand| self.within(definitions, operand, depth - 1);
        let words = Vec::from_iter(text::words(instruction.rest));
        match (instruction.opcode, &words[..], instruction.accessed()) {
            ("sext" | "zext", [.., operand, "to", _], _) => inner(operand),
            ("mul", [.., left, right], _) => inner(left.trim_end_matches(',')).times(inner(right)),
            ("load", _, Some(slot)) if self.is_stored_once(definitions, slot) => {
                Product(1, vec![slot])
            }
            _ => whole(),
        }
    }

    fn is_stored_once(&self, definitions: &Definitions, slot: &str) -> bool {
        let uses = self.uses.get_or_init(|| {
            let mut uses = HashMap::new();
            let lines = self
                .body
                .iter()
                .filter(|own| !own.contains("@llvm.lifetime."));
            let others = lines.map(|own| Instruction::parse(own));
            for own in others.filter(|own| own.opcode != "load") {
                // Any use but a store could lead to many.
                let weight = if own.opcode == "store" { 1 } else { 2 };
                for name in text::names(own.rest, b'%') {
                    *uses.entry(&own.rest[name]).or_default() += weight;
                }
            }
            uses
        });
        let is_local = definitions
            .get(slot)
            .is_some_and(|own| own.opcode == "alloca");
        is_local && uses.get(slot) == Some(&1)
    }
}
