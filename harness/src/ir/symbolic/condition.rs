//! Boolean functions of numbered tests, as a binary decision diagram. Equal functions are the same
//! value, so the two arms of an `if` join to the condition before it.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

/// Past either limit, no condition of the function is decoded any more.
const MAX_STEPS: usize = 1 << 22;
const MAX_DEPTH: usize = 2000;
/// How many tests a printed condition has at most. Their truth table fits a `u64`.
const SHOWN: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Condition(u32);

impl Condition {
    pub(crate) const NEVER: Self = Self(0);
    pub(crate) const ALWAYS: Self = Self(1);
}

/// A later test is nearer to the root, so that adding one to a long path takes one step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    test: u32,
    /// What is left if the test fails, and if it holds.
    arms: [Condition; 2],
}

#[derive(Default)]
pub(crate) struct Conditions {
    nodes: Vec<Node>,
    unique: FxHashMap<Node, Condition>,
    chosen: FxHashMap<[Condition; 3], Condition>,
    simplified: FxHashMap<[Condition; 2], Condition>,
    pub(super) is_exhausted: bool,
}

/// A condition as alternatives, each of which lists tests and the outcomes that it needs.
pub(super) struct Alternatives {
    pub(super) all: Vec<Vec<(u32, bool)>>,
    /// Whether it also depends on earlier tests, which are left out.
    pub(super) is_cut: bool,
}

impl Conditions {
    pub(super) fn test(&mut self, test: u32) -> Condition {
        self.node(test, [Condition::NEVER, Condition::ALWAYS])
    }

    pub(crate) fn not(&mut self, condition: Condition) -> Condition {
        self.choose(condition, Condition::NEVER, Condition::ALWAYS)
    }

    pub(crate) fn and(&mut self, one: Condition, other: Condition) -> Condition {
        self.choose(one, other, Condition::NEVER)
    }

    pub(crate) fn or(&mut self, one: Condition, other: Condition) -> Condition {
        self.choose(one, Condition::ALWAYS, other)
    }

    pub(crate) fn implies(&mut self, one: Condition, other: Condition) -> bool {
        self.choose(one, other, Condition::ALWAYS) == Condition::ALWAYS
    }

    /// `if condition { then } else { otherwise }`.
    pub(super) fn choose(
        &mut self,
        condition: Condition,
        then: Condition,
        otherwise: Condition,
    ) -> Condition {
        self.choose_at([condition, then, otherwise], 0)
    }

    fn choose_at(&mut self, mut parts: [Condition; 3], depth: usize) -> Condition {
        for (arm, known) in [(1, Condition::ALWAYS), (2, Condition::NEVER)] {
            if parts[arm] == parts[0] {
                parts[arm] = known;
            }
        }
        match parts {
            [Condition::ALWAYS, only, _] | [Condition::NEVER, _, only] => return only,
            [only, Condition::ALWAYS, Condition::NEVER] => return only,
            [_, then, otherwise] if then == otherwise => return then,
            _ => {}
        }
        if let Some(known) = self.chosen.get(&parts) {
            return *known;
        }
        let Some(test) = self.latest(&parts, depth) else {
            return Condition::ALWAYS;
        };
        let arms = [0, 1].map(|arm| {
            let rest = parts.map(|part| self.arms(part, test)[arm]);
            self.choose_at(rest, depth + 1)
        });
        let result = self.node(test, arms);
        self.chosen.insert(parts, result);
        result
    }

    /// A simpler condition that equals `condition` wherever `known` holds.
    pub(crate) fn given(&mut self, condition: Condition, known: Condition) -> Condition {
        self.given_at([condition, known], 0)
    }

    fn given_at(&mut self, parts: [Condition; 2], depth: usize) -> Condition {
        let [condition, known] = parts;
        if self.get(condition).is_none() || self.get(known).is_none() {
            return condition;
        }
        if condition == known {
            return Condition::ALWAYS;
        }
        if let Some(result) = self.simplified.get(&parts) {
            return *result;
        }
        let Some(test) = self.latest(&parts, depth) else {
            return condition;
        };
        let result = match (self.arms(condition, test), self.arms(known, test)) {
            ([_, own], [Condition::NEVER, rest]) | ([own, _], [rest, Condition::NEVER]) => {
                self.given_at([own, rest], depth + 1)
            }
            ([no, yes], [one, other]) if no == yes => {
                let either = self.choose_at([one, Condition::ALWAYS, other], depth);
                self.given_at([condition, either], depth + 1)
            }
            (own, rest) => {
                let arms = [0, 1].map(|arm| self.given_at([own[arm], rest[arm]], depth + 1));
                self.node(test, arms)
            }
        };
        self.simplified.insert(parts, result);
        result
    }

    /// The latest test that any part depends on, unless a limit is reached.
    fn latest(&mut self, parts: &[Condition], depth: usize) -> Option<u32> {
        self.is_exhausted |=
            depth > MAX_DEPTH || self.chosen.len() + self.simplified.len() > MAX_STEPS;
        let tests = parts.iter().filter_map(|part| Some(self.get(*part)?.test));
        tests.max().filter(|_| !self.is_exhausted)
    }

    fn get(&self, condition: Condition) -> Option<Node> {
        Some(self.nodes[(condition.0 as usize).checked_sub(2)?])
    }

    fn arms(&self, condition: Condition, test: u32) -> [Condition; 2] {
        let node = self.get(condition).filter(|node| node.test == test);
        node.map_or([condition; 2], |node| node.arms)
    }

    fn node(&mut self, test: u32, arms: [Condition; 2]) -> Condition {
        if arms[0] == arms[1] {
            return arms[0];
        }
        let node = Node { test, arms };
        *self.unique.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Condition(self.nodes.len() as u32 + 1)
        })
    }

    /// The latest tests of a condition, at most [`SHOWN`], and whether it has earlier ones.
    pub(super) fn tests(&self, condition: Condition) -> (Vec<u32>, bool) {
        let place = |condition: Condition| Some((self.get(condition)?.test, condition.0));
        let mut pending = BTreeSet::from_iter(place(condition));
        let mut tests = Vec::new();
        while let Some((test, index)) = pending.pop_last() {
            if tests.last() != Some(&test) {
                if tests.len() == SHOWN {
                    return (tests, true);
                }
                tests.push(test);
            }
            let arms = self.arms(Condition(index), test);
            pending.extend(arms.into_iter().filter_map(place));
        }
        (tests, false)
    }

    /// All the prime implicants, since that form does not depend on how the tests are numbered.
    pub(super) fn alternatives(&self, condition: Condition) -> Alternatives {
        let (tests, is_cut) = self.tests(condition);
        let rows = 0..1_usize << tests.len();
        let fails = |row: &usize| {
            let outcomes = tests.iter().enumerate();
            let rest = outcomes.fold(condition, |rest, (bit, test)| {
                self.arms(rest, *test)[row >> bit & 1]
            });
            rest == Condition::NEVER
        };
        let failing: Vec<_> = rows.clone().filter(fails).collect();
        let suffices =
            |used: usize, outcomes: usize| failing.iter().all(|row| (row ^ outcomes) & used != 0);
        let mut all = Vec::new();
        for used in rows.clone() {
            let bits = || (0..tests.len()).filter(move |bit| used >> bit & 1 == 1);
            for outcomes in rows.clone().filter(|outcomes| outcomes & !used == 0) {
                if suffices(used, outcomes)
                    && !bits().any(|bit| suffices(used & !(1 << bit), outcomes))
                {
                    let needs = bits().map(|bit| (tests[bit], outcomes >> bit & 1 == 1));
                    all.push(needs.collect());
                }
            }
        }
        Alternatives { all, is_cut }
    }
}
