//! Values in one canonical form: a constant plus multiples of atoms, such as `x + 8*lo + 16`.
//!
//! Addresses and integers are alike, and widths are ignored. Equal terms are the same value.

use std::{hash::Hash, rc::Rc};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Condition, Conditions};

/// A term of more parts than this is unknown. That bounds the work on it, and its text.
const MAX_WEIGHT: u32 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Term {
    /// The number of its multiples of atoms. 0 stands for none.
    sum: u32,
    offset: i64,
}

impl Term {
    pub(crate) const ZERO: Self = Self::constant(0);

    pub(crate) const fn constant(offset: i64) -> Self {
        Self { sum: 0, offset }
    }

    pub(crate) fn number(self) -> Option<i64> {
        self.minus(Self::ZERO)
    }

    pub(crate) fn plus(self, bytes: i64) -> Self {
        let offset = self.offset.wrapping_add(bytes);
        Self { offset, ..self }
    }

    /// The distance from `other`, if it is constant.
    pub(crate) fn minus(self, other: Self) -> Option<i64> {
        (self.sum == other.sum).then(|| self.offset.wrapping_sub(other.offset))
    }

    pub(super) fn offset(self) -> i64 {
        self.offset
    }
}

pub(super) type AtomId = u32;
pub(super) type Multiples = [(AtomId, i64)];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Atom<'a> {
    /// The address of a function or a global variable.
    Global(&'a str),
    /// The address of a stack slot or a task. Only the user's variables have a name.
    Local {
        id: u32,
        name: Option<Rc<str>>,
    },
    /// A parameter, or a constant that is no integer.
    Named(Rc<str>, u32),
    /// What an address holds. The epoch changes whenever the user's memory may have.
    Load {
        address: Term,
        epoch: u32,
        /// Whether it is the first field or element of a variable, and not all of it.
        is_part: bool,
    },
    Product(Vec<AtomId>),
    /// Any other instruction, or a call. Each call has an id of its own.
    Operation {
        name: &'a str,
        operands: Vec<Term>,
        id: u32,
    },
    Choice(Condition, [Term; 2]),
    Unknown(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Test {
    IsZero(Term),
    IsNegative(Term),
    /// The unsigned `<`.
    Below(Term, Term),
    Throws,
}

/// A division that leaves no remainder, so that a multiplication undoes it.
pub(super) const EXACT_DIVISION: &str = "div-exact";

/// Numbers each distinct value, and keeps its weight.
pub(super) struct Table<T> {
    values: IndexSet<T, FxBuildHasher>,
    weights: Vec<u32>,
}

impl<T: Hash + Eq> Table<T> {
    fn new() -> Self {
        Self {
            values: IndexSet::default(),
            weights: Vec::new(),
        }
    }

    fn number(&mut self, value: T, weight: u32) -> u32 {
        let (index, is_new) = self.values.insert_full(value);
        self.weights.extend(is_new.then_some(weight));
        index as u32
    }

    pub(super) fn get(&self, number: u32) -> &T {
        &self.values[number as usize]
    }
}

pub(crate) struct Terms<'a> {
    pub(super) atoms: Table<Atom<'a>>,
    sums: Table<Rc<Multiples>>,
    pub(super) tests: Table<Test>,
    pub(crate) conditions: Conditions,
    ids: u32,
}

impl<'a> Terms<'a> {
    pub(super) fn new() -> Self {
        let (mut sums, mut tests) = (Table::new(), Table::new());
        // As the earliest test, it is the first to be left out of a long condition.
        tests.number(Test::Throws, 1);
        sums.number(Rc::from([]), 0);
        Self {
            atoms: Table::new(),
            sums,
            tests,
            conditions: Conditions::default(),
            ids: 0,
        }
    }

    pub(super) fn fresh_id(&mut self) -> u32 {
        self.ids += 1;
        self.ids
    }

    /// A value that equals no other.
    pub(crate) fn unknown(&mut self) -> Term {
        let id = self.fresh_id();
        self.atom(Atom::Unknown(id))
    }

    /// A value that is printed as `name`.
    pub(crate) fn named(&mut self, name: &str) -> Term {
        self.atom(Atom::Named(name.into(), 0))
    }

    /// The same for a value that equals no other of that name.
    pub(crate) fn fresh_name(&mut self, name: &str) -> Term {
        let id = self.fresh_id();
        self.atom(Atom::Named(name.into(), id))
    }

    pub(super) fn atom(&mut self, atom: Atom<'a>) -> Term {
        let id = self.atom_id(atom);
        self.sum(&[(id, 1)], 0)
    }

    fn atom_id(&mut self, atom: Atom<'a>) -> AtomId {
        let total = |terms: &[Term]| terms.iter().map(|term| self.weight(*term)).sum::<u32>();
        let weight = 1 + match &atom {
            Atom::Load { address, .. } => self.weight(*address),
            Atom::Product(ids) => ids.iter().map(|id| self.atoms.weights[*id as usize]).sum(),
            Atom::Operation { operands, .. } => total(operands),
            Atom::Choice(condition, arms) => {
                let (tests, _) = self.conditions.tests(*condition);
                let weights = tests.iter().map(|test| self.tests.weights[*test as usize]);
                total(arms) + weights.sum::<u32>()
            }
            _ => 0,
        };
        self.atoms.number(atom, weight)
    }

    fn weight(&self, term: Term) -> u32 {
        self.sums.weights[term.sum as usize]
    }

    pub(super) fn multiples(&self, term: Term) -> &Rc<Multiples> {
        self.sums.get(term.sum)
    }

    fn sum(&mut self, multiples: &Multiples, offset: i64) -> Term {
        let weight = |(id, _): &(AtomId, i64)| self.atoms.weights[*id as usize];
        let weight = multiples.iter().map(weight).sum();
        if weight > MAX_WEIGHT {
            return self.unknown();
        }
        let sum = self.sums.number(multiples.into(), weight);
        Term { sum, offset }
    }

    fn collect(&mut self, mut multiples: Vec<(AtomId, i64)>, offset: i64) -> Term {
        multiples.sort_unstable();
        multiples.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            kept.1 = kept.1.wrapping_add(if is_same { next.1 } else { 0 });
            is_same
        });
        multiples.retain(|(_, factor)| *factor != 0);
        self.sum(&multiples, offset)
    }

    /// The atom and its factor, if the term has only one.
    pub(super) fn only(&self, term: Term) -> Option<(&Atom<'a>, i64)> {
        match **self.multiples(term) {
            [(id, factor)] => Some((self.atoms.get(id), factor)),
            _ => None,
        }
    }

    /// The global that the term points into at a constant offset.
    pub(crate) fn global(&self, term: Term) -> Option<&'a str> {
        match self.only(term)? {
            (Atom::Global(name), 1) => Some(name),
            _ => None,
        }
    }

    /// The variable, stack slot or task that the term points into at any offset.
    pub(super) fn object(&self, term: Term) -> Option<AtomId> {
        let is_object = |id| matches!(self.atoms.get(id), Atom::Global(_) | Atom::Local { .. });
        let mut multiples = self.multiples(term).iter();
        multiples.find_map(|&(id, factor)| (factor == 1 && is_object(id)).then_some(id))
    }

    /// Whether two addresses are both known, and derive from no common pointer or object.
    pub(crate) fn are_unrelated(&self, one: Term, other: Term) -> bool {
        let [one, other] = [one, other].map(|term| self.multiples(term));
        let texts = |multiples: &Multiples| {
            Vec::from_iter(multiples.iter().map(|(id, _)| self.atom_text(*id)))
        };
        let is_plain = |(id, _): &(AtomId, i64)| {
            !matches!(
                self.atoms.get(*id),
                Atom::Unknown(_) | Atom::Choice(..) | Atom::Operation { .. }
            )
        };
        let (own, others) = (texts(one), texts(other));
        one.iter().chain(other.iter()).all(is_plain) && !own.iter().any(|own| others.contains(own))
    }

    pub(crate) fn add(&mut self, one: Term, other: Term) -> Term {
        match (one.number(), other.number()) {
            (Some(number), _) => other.plus(number),
            (_, Some(number)) => one.plus(number),
            _ => {
                let both = [&self.multiples(one)[..], self.multiples(other)].concat();
                self.collect(both, one.offset.wrapping_add(other.offset))
            }
        }
    }

    pub(crate) fn subtract(&mut self, one: Term, other: Term) -> Term {
        let negated = self.scale(other, -1);
        self.add(one, negated)
    }

    pub(super) fn scale(&mut self, term: Term, by: i64) -> Term {
        if let Some((Atom::Operation { name, operands, .. }, 1)) = self.only(term)
            && *name == EXACT_DIVISION
            && operands[1].number() == Some(by)
        {
            return operands[0].plus(term.offset.wrapping_mul(by));
        }
        let multiples = self.multiples(term).iter();
        let scaled = multiples.map(|(id, factor)| (*id, factor.wrapping_mul(by)));
        self.collect(scaled.collect(), term.offset.wrapping_mul(by))
    }

    pub(crate) fn multiply(&mut self, one: Term, other: Term) -> Term {
        match (one.number(), other.number()) {
            (Some(number), _) => return self.scale(other, number),
            (_, Some(number)) => return self.scale(one, number),
            _ => {}
        }
        let [left, right] = [one, other].map(|term| self.multiples(term).clone());
        if left.len() * right.len() > MAX_WEIGHT as usize {
            return self.unknown();
        }
        let mut all = Vec::new();
        for (own, by) in [(&left, other.offset), (&right, one.offset)] {
            all.extend(
                own.iter()
                    .map(|(id, factor)| (*id, factor.wrapping_mul(by))),
            );
        }
        for (first, second) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
            let factors = |id| match self.atoms.get(id) {
                Atom::Product(ids) => ids.clone(),
                _ => vec![id],
            };
            let mut ids = [factors(first.0), factors(second.0)].concat();
            ids.sort_unstable();
            let product = self.atom_id(Atom::Product(ids));
            all.push((product, first.1.wrapping_mul(second.1)));
        }
        self.collect(all, one.offset.wrapping_mul(other.offset))
    }

    /// The quotient, if `by` divides every part of the term.
    pub(super) fn divide(&mut self, term: Term, by: i64) -> Option<Term> {
        let part = |number: i64| (number.checked_rem(by)? == 0).then(|| number / by);
        let multiples = self.multiples(term).iter();
        let parts: Option<Vec<_>> = multiples
            .map(|(id, factor)| Some((*id, part(*factor)?)))
            .collect();
        Some(self.sum(&parts?, part(term.offset)?))
    }

    pub(super) fn operation(&mut self, name: &'a str, operands: Vec<Term>) -> Term {
        self.atom(Atom::Operation {
            name,
            operands,
            id: 0,
        })
    }

    pub(super) fn choice(&mut self, condition: Condition, then: Term, otherwise: Term) -> Term {
        match condition {
            Condition::NEVER => otherwise,
            _ if condition == Condition::ALWAYS || then == otherwise => then,
            _ => self.atom(Atom::Choice(condition, [then, otherwise])),
        }
    }

    /// 1 where the condition holds, and 0 elsewhere.
    pub(super) fn truth(&mut self, condition: Condition) -> Term {
        self.choice(condition, Term::constant(1), Term::ZERO)
    }

    pub(super) fn is_set(&mut self, term: Term) -> Condition {
        let is_zero = self.test(Test::IsZero(term));
        self.conditions.not(is_zero)
    }

    /// Gives the two ways to write a test, such as `a < b` and `!(b <= a)`, one number.
    pub(super) fn test(&mut self, test: Test) -> Condition {
        let known = |holds| [Condition::NEVER, Condition::ALWAYS][usize::from(holds)];
        let (term, again): (Term, fn(Term) -> Test) = match test {
            Test::IsZero(term) => (term, Test::IsZero),
            Test::IsNegative(term) => (term, Test::IsNegative),
            Test::Below(one, other) => match (one.number(), other.number()) {
                (Some(one), Some(other)) => return known((one as u64) < other as u64),
                (Some(0), _) => return self.is_set(other),
                _ => return self.numbered(test, self.weight(one) + self.weight(other)),
            },
            Test::Throws => return self.numbered(test, 1),
        };
        let is_equality = matches!(test, Test::IsZero(_));
        match (self.only(term), self.multiples(term).first()) {
            (_, None) => known(if is_equality {
                term.offset == 0
            } else {
                term.offset < 0
            }),
            (Some((Atom::Local { .. }, _)), _) if is_equality => Condition::NEVER,
            (Some((&Atom::Choice(condition, arms), factor)), _) => {
                let [then, otherwise] = arms.map(|arm| {
                    let arm = self.scale(arm, factor).plus(term.offset);
                    self.test(again(arm))
                });
                self.conditions.choose(condition, then, otherwise)
            }
            (_, Some(&(_, factor))) if factor < 0 && factor != i64::MIN => {
                let negated = self.scale(term, -1);
                if is_equality {
                    return self.test(again(negated));
                }
                let opposite = self.test(again(negated.plus(-1)));
                self.conditions.not(opposite)
            }
            _ => self.numbered(test, self.weight(term)),
        }
    }

    fn numbered(&mut self, test: Test, weight: u32) -> Condition {
        let number = self.tests.number(test, weight);
        self.conditions.test(number)
    }
}
