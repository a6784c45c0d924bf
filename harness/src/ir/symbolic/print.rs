//! Writes terms and conditions as C would. Parts are sorted by their text, so that the order in
//! which a compiler computed them does not show.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Condition, Term, Terms, UNKNOWN,
    term::{Atom, AtomId, EXACT_DIVISION, Test},
};
use crate::ir::stem;

/// A longer condition is unknown.
const MAX_TEXT: usize = 2000;

#[rustfmt::skip]
const OPERATORS: [(&str, &str); 16] = [
    ("sdiv", "/"), ("udiv", "/"), (EXACT_DIVISION, "/"), ("srem", "%"), ("urem", "%"),
    ("and", "&"), ("or", "|"), ("xor", "^"), ("shl", "<<"), ("lshr", ">>"), ("ashr", ">>"),
    ("fadd", "+"), ("fsub", "-"), ("fmul", "*"), ("fdiv", "/"), ("frem", "%"),
];

/// A term's multiples, by the text of each atom.
type Parts = BTreeMap<String, i64>;

impl Terms<'_> {
    pub(crate) fn text(&self, term: Term) -> String {
        match self.only(term) {
            Some((atom @ (Atom::Choice(..) | Atom::Operation { .. }), 1)) if term.offset() == 0 => {
                self.bare(atom).0
            }
            _ => sum(&self.parts(term), term.offset()),
        }
    }

    /// `None` stands for a place to which nothing was stored.
    pub(crate) fn text_of(&self, term: Option<Term>) -> String {
        term.map_or(UNKNOWN.to_owned(), |term| self.text(term))
    }

    pub(crate) fn condition_text(&self, condition: Condition) -> String {
        let alternatives = self.conditions.alternatives(condition);
        let all = alternatives.all.iter().map(|needs| {
            let tests = needs
                .iter()
                .map(|&(test, holds)| self.test_text(test, holds));
            Vec::from_iter(BTreeSet::from_iter(tests)).join(" && ")
        });
        let all = Vec::from_iter(BTreeSet::from_iter(all));
        let text = all.join(" || ");
        match (&*text, alternatives.is_cut) {
            _ if self.conditions.is_exhausted || text.len() > MAX_TEXT => UNKNOWN.to_owned(),
            _ if all.is_empty() => "never".to_owned(),
            ("", false) => "always".to_owned(),
            ("", true) => "...".to_owned(),
            (_, false) => text,
            (_, true) if all.len() == 1 => format!("... && {text}"),
            (_, true) => format!("... && ({text})"),
        }
    }

    /// Whether the condition can hold while no variable changes between two tests of it.
    pub(crate) fn is_plainly_possible(&self, condition: Condition) -> bool {
        self.conditions
            .alternatives(condition)
            .all
            .iter()
            .any(|needs| {
                let texts = |flip| {
                    needs
                        .iter()
                        .map(move |&(test, holds)| self.test_text(test, holds ^ flip))
                };
                texts(false).all(|own| texts(true).all(|opposite| own != opposite))
            })
    }

    fn parts(&self, term: Term) -> Parts {
        let mut parts = Parts::new();
        for &(id, factor) in self.multiples(term).iter() {
            let own = parts.entry(self.atom_text(id)).or_default();
            *own = own.wrapping_add(factor);
        }
        // Two unknown values do not cancel.
        parts.retain(|text, factor| *factor != 0 || text.contains(UNKNOWN));
        parts
    }

    /// A term as the operand of an operator.
    fn operand(&self, term: Term) -> String {
        let (parts, offset) = (self.parts(term), term.offset());
        let text = sum(&parts, offset);
        match Vec::from_iter(parts.into_values())[..] {
            [] => text,
            [1] if offset == 0 => text,
            _ => format!("({text})"),
        }
    }

    pub(super) fn atom_text(&self, id: AtomId) -> String {
        match self.bare(self.atoms.get(id)) {
            (text, true) => format!("({text})"),
            (text, false) => text,
        }
    }

    /// An atom's text, and whether it needs parentheses as an operand.
    fn bare(&self, atom: &Atom<'_>) -> (String, bool) {
        let text = match atom {
            Atom::Global(name) => format!("&{}", stem(name)),
            Atom::Local { name, .. } => format!("&{}", name.as_deref().unwrap_or("temporary")),
            Atom::Named(name, _) => name.to_string(),
            Atom::Load {
                address,
                is_part: true,
                ..
            } => format!("*({} + 0)", self.text(*address)),
            Atom::Load { address, .. } => {
                let address = self.operand(*address);
                let variable = address.strip_prefix('&');
                variable.map_or_else(|| format!("*{address}"), str::to_owned)
            }
            Atom::Product(ids) => {
                let mut factors = Vec::from_iter(ids.iter().map(|id| factor(self.atom_text(*id))));
                factors.sort();
                factors.join("*")
            }
            Atom::Operation { name, operands, id } => {
                let operator = OPERATORS.iter().find(|(own, _)| own == name && *id == 0);
                if let (Some((_, operator)), &[left, right]) = (operator, &operands[..]) {
                    let [left, right] = [left, right].map(|term| self.operand(term));
                    return (format!("{left} {operator} {right}"), true);
                }
                let operands = Vec::from_iter(operands.iter().map(|term| self.text(*term)));
                format!("{name}({})", operands.join(", "))
            }
            Atom::Choice(condition, arms) => {
                let condition = self.condition_text(*condition);
                if *arms == [Term::constant(1), Term::ZERO] {
                    return (condition, true);
                }
                let [then, otherwise] = arms.map(|arm| self.text(arm));
                return (format!("{condition} ? {then} : {otherwise}"), true);
            }
            Atom::Unknown(_) => UNKNOWN.to_owned(),
        };
        (text, false)
    }

    fn test_text(&self, test: u32, mut holds: bool) -> String {
        let (term, operators) = match *self.tests.get(test) {
            Test::IsZero(term) => (term, ["!=", "=="]),
            Test::IsNegative(term) => (term, [">=", "<"]),
            Test::Below(one, other) => {
                let operator = if holds { "<" } else { ">=" };
                return format!("{} {operator} {}", self.operand(one), self.operand(other));
            }
            Test::Throws => return if holds { "throws" } else { "!throws" }.to_owned(),
        };
        let (mut parts, mut offset) = (self.parts(term), term.offset());
        let is_order = operators[1] == "<";
        if parts.values().next().is_some_and(|factor| *factor < 0) {
            parts.values_mut().for_each(|own| *own = own.wrapping_neg());
            offset = offset.wrapping_neg().wrapping_sub(is_order.into());
            holds ^= is_order;
        }
        let (left, mut right): (Parts, Parts) = parts.into_iter().partition(|part| part.1 >= 0);
        right.values_mut().for_each(|own| *own = own.wrapping_neg());
        let (operator, offset) = match (offset, holds) {
            (-1, true) if is_order => ("<=", 0),
            (-1, false) if is_order => (">", 0),
            _ => (operators[usize::from(holds)], offset.wrapping_neg()),
        };
        format!("{} {operator} {}", sum(&left, 0), sum(&right, offset))
    }
}

/// Keeps `8*(*p)` from reading as a power.
fn factor(text: String) -> String {
    if text.starts_with('*') {
        format!("({text})")
    } else {
        text
    }
}

/// What is added once, as a pointer is, comes first, and the constant last.
fn sum(parts: &Parts, offset: i64) -> String {
    let mut parts = Vec::from_iter(parts.iter().map(|(text, by)| (text.clone(), *by)));
    parts.sort_by_key(|(_, by)| (*by < 0, *by != 1));
    parts.extend((offset != 0 || parts.is_empty()).then(|| (String::new(), offset)));
    let mut out = String::new();
    for (text, by) in parts {
        out += match (out.is_empty(), by < 0) {
            (true, true) => "-",
            (true, false) => "",
            (false, true) => " - ",
            (false, false) => " + ",
        };
        out += &match by.unsigned_abs() {
            number if text.is_empty() => number.to_string(),
            1 => text,
            number => format!("{number}*{}", factor(text)),
        };
    }
    out
}
