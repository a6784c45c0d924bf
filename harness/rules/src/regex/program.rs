//! Assembles the parts of one pattern into instructions. A program's buffers are reused.

use super::{ByteSet, Look, Node, Regex};

/// One step of a match. Targets are indices of instructions.
#[derive(Clone, Copy, Debug)]
pub(super) enum Instruction {
    /// These bytes of the program's text.
    Literal {
        start: usize,
        end: usize,
    },
    /// A greedy run of bytes from one set.
    Run {
        set: usize,
        min: u32,
        max: Option<u32>,
    },
    Look(Look),
    /// Records the position in a slot: `2n` and `2n + 1` for group `n`, or a later, private one.
    Save(usize),
    /// Matches a group's text again. With `since`, that text must be exactly what was matched since
    /// the position in that slot.
    BackReference {
        group: usize,
        since: Option<usize>,
    },
    /// Tries the next instruction first, and the target on backtracking.
    Fork(usize),
    Jump(usize),
    /// Repeats from `body`, unless the pass that began at `since` was empty. On backtracking it
    /// continues with the next instruction.
    Again {
        body: usize,
        since: Option<usize>,
    },
    /// Finds all ways to the matching `Yield`, then goes on from `next` with the longest first.
    Longest {
        next: usize,
    },
    Yield,
    Fail,
    Accept,
}

/// The instructions of one pattern, with its variables already substituted.
#[derive(Debug, Default)]
pub(crate) struct Program {
    pub(super) code: Vec<Instruction>,
    pub(super) text: Vec<u8>,
    pub(super) sets: Vec<ByteSet>,
    /// The literals that every match holds.
    pub(super) required: Vec<usize>,
    pub(super) slots: usize,
    referenced: u16,
    closed: u16,
    /// For the slots of groups that recur, the first instruction that can run after they are set.
    affected: [Option<usize>; 20],
    ignore_case: bool,
    impossible: bool,
    /// How many choices and repetitions enclose what is being added.
    depth: usize,
    /// Whether more text may join the last instruction: it is a literal that no jump passes.
    in_literal: bool,
}

impl Program {
    /// Starts a pattern with `groups` groups. `referenced` has a bit for each that has a
    /// back-reference.
    pub(crate) fn begin(&mut self, groups: usize, referenced: u16, ignore_case: bool) {
        self.code.clear();
        self.text.clear();
        self.sets.clear();
        self.required.clear();
        self.slots = 2 * (groups + 1);
        self.referenced = referenced;
        self.closed = 0;
        self.affected.fill(None);
        self.ignore_case = ignore_case;
        self.impossible = false;
        self.in_literal = false;
    }

    pub(crate) fn finish(&mut self) {
        if self.impossible {
            self.begin(0, 0, false);
            self.push(Instruction::Fail);
        }
        self.push(Instruction::Accept);
    }

    pub(crate) fn literal(&mut self, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        let start = self.text.len();
        self.text.extend_from_slice(bytes);
        if self.ignore_case {
            self.text[start..].make_ascii_lowercase();
        }
        match self.code.last_mut() {
            Some(Instruction::Literal { end, .. }) if self.in_literal => *end = self.text.len(),
            _ => {
                let at = self.push(Instruction::Literal {
                    start,
                    end: self.text.len(),
                });
                self.in_literal = true;
                if self.depth == 0 {
                    self.required.push(at);
                }
            }
        }
    }

    /// Makes the whole pattern match nowhere.
    pub(crate) fn fail(&mut self) {
        self.impossible = true;
    }

    pub(crate) fn look(&mut self, look: Look) {
        self.push(Instruction::Look(look));
    }

    pub(crate) fn spaces(&mut self) {
        self.run(ByteSet::of(b' '), 0, None);
    }

    pub(crate) fn open(&mut self, group: usize) {
        self.save(2 * group);
    }

    pub(crate) fn close(&mut self, group: usize) {
        self.save(2 * group + 1);
        if self.is_referenced(group) {
            self.closed |= 1 << group;
        }
    }

    /// Adds `regex`, whose groups follow `earlier` others in the pattern.
    pub(crate) fn regex(&mut self, regex: &Regex, earlier: usize) {
        self.node(&regex.root, Some(earlier));
    }

    /// Adds a back-reference to `group`. FileCheck also applies the anchors of its `definition` to
    /// it.
    pub(crate) fn back_reference(&mut self, group: usize, definition: Option<&Regex>) {
        // Groups are numbered across the rule, so a written `\1` may name one that is still open.
        if self.closed >> group & 1 == 0 {
            return self.fail();
        }
        let since = definition.filter(|regex| regex.has_look).map(|regex| {
            let since = self.mark();
            self.node(&regex.root, None);
            since
        });
        self.push(Instruction::BackReference { group, since });
    }

    pub(super) fn first_affected_by(&self, slot: usize) -> Option<usize> {
        *self.affected.get(slot)?
    }

    fn save(&mut self, slot: usize) {
        let at = self.push(Instruction::Save(slot));
        if self.is_referenced(slot / 2) {
            self.affected[slot].get_or_insert(if self.depth == 0 { at } else { 0 });
        }
    }

    fn is_referenced(&self, group: usize) -> bool {
        group < 16 && self.referenced >> group & 1 == 1
    }

    fn push(&mut self, instruction: Instruction) -> usize {
        self.in_literal = false;
        self.code.push(instruction);
        self.code.len() - 1
    }

    /// Points the instruction `at` to the next one that is added.
    fn land(&mut self, at: usize) {
        let here = self.code.len();
        self.in_literal = false;
        if let Instruction::Fork(next) | Instruction::Jump(next) | Instruction::Longest { next } =
            &mut self.code[at]
        {
            *next = here;
        }
    }

    fn mark(&mut self) -> usize {
        self.push(Instruction::Save(self.slots));
        self.slots += 1;
        self.slots - 1
    }

    fn run(&mut self, set: ByteSet, min: u32, max: Option<u32>) {
        self.push(Instruction::Run {
            set: self.sets.len(),
            min,
            max,
        });
        self.sets.push(set);
    }

    /// Without `earlier`, the node's groups capture nothing.
    fn node(&mut self, node: &Node, earlier: Option<usize>) {
        match node {
            Node::Byte(byte) => self.literal(&[*byte]),
            Node::Set(set) => self.run(*set, 1, Some(1)),
            Node::Look(look) => self.look(*look),
            Node::BackReference(group) => self.back_reference(*group, None),
            Node::Sequence(nodes) => nodes.iter().for_each(|node| self.node(node, earlier)),
            Node::Group(number, inner) => match earlier.map(|earlier| earlier + number) {
                Some(group) if self.is_referenced(group) => {
                    self.open(group);
                    self.node(inner, earlier);
                    self.close(group);
                }
                _ => self.node(inner, earlier),
            },
            Node::Choice(branches) => self.longest(|this| this.choice(branches, earlier)),
            Node::Repeat { node, min, max } => match node.as_set() {
                Some(set) => self.run(set, *min, *max),
                None => self.repeat(node, *min, *max, earlier),
            },
        }
    }

    /// POSIX gives each outermost alternation or repetition, from left to right, the longest text
    /// that the whole match allows. With back-references, FileCheck takes the first match instead.
    fn longest(&mut self, body: impl FnOnce(&mut Self)) {
        let wanted = self.depth == 0 && self.referenced == 0;
        let start = wanted.then(|| self.push(Instruction::Longest { next: 0 }));
        self.depth += 1;
        body(self);
        self.depth -= 1;
        if let Some(start) = start {
            self.push(Instruction::Yield);
            self.land(start);
        }
    }

    fn choice(&mut self, branches: &[Node], earlier: Option<usize>) {
        let mut exits = Vec::new();
        for (index, branch) in branches.iter().enumerate() {
            let fork = (index + 1 < branches.len()).then(|| self.push(Instruction::Fork(0)));
            self.node(branch, earlier);
            if let Some(fork) = fork {
                exits.push(self.push(Instruction::Jump(0)));
                self.land(fork);
            }
        }
        exits.into_iter().for_each(|exit| self.land(exit));
    }

    fn optional(&mut self, body: impl FnOnce(&mut Self)) {
        self.longest(|this| {
            let fork = this.push(Instruction::Fork(0));
            body(this);
            this.land(fork);
        });
    }

    fn repeat(&mut self, node: &Node, min: u32, max: Option<u32>, earlier: Option<usize>) {
        if min == 0 {
            return self.optional(|this| this.repeat(node, 1, max, earlier));
        }
        for _ in 1..min {
            self.node(node, earlier);
        }
        if let Some(max) = max {
            for _ in min..max {
                self.optional(|this| this.node(node, earlier));
            }
            return self.node(node, earlier);
        }
        self.longest(|this| {
            let body = this.code.len();
            this.in_literal = false;
            // Without back-references, the machine's record of visits already ends an empty pass.
            let since = (this.referenced != 0).then(|| this.mark());
            this.node(node, earlier);
            this.push(Instruction::Again { body, since });
        });
    }
}
