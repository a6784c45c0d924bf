//! A function's basic blocks, and an order in which each comes after those that lead to it.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
};

use rustc_hash::FxHashMap;

use super::{
    Function, Instruction,
    instruction::instructions_in,
    lex::{self, Lexer, Token},
};

pub(crate) struct Block<'a> {
    pub(crate) instructions: Vec<Instruction<'a>>,
    /// The operands of the last instruction, with the lines that continue it.
    pub(super) ending: &'a str,
    /// The blocks that the last instruction names, in its order.
    pub(crate) successors: Vec<usize>,
}

pub(crate) struct Blocks<'a> {
    /// In the order of the text.
    pub(crate) all: Vec<Block<'a>>,
    labels: FxHashMap<&'a str, usize>,
}

impl<'a> Blocks<'a> {
    pub(crate) fn of(function: &Function<'a>) -> Self {
        let body = function.body.unwrap_or_default();
        let (mut starts, mut labels) = (vec![0], FxHashMap::default());
        let mut at = 0;
        for line in body.split_inclusive('\n') {
            let mut lexer = Lexer::new(line);
            if !line.starts_with(' ')
                && let Token::Word(label) | Token::Text(label) = lexer.advance()
                && lexer.eat(b':')
            {
                starts.extend((!body[..at].trim_ascii().is_empty()).then_some(at));
                labels.insert(label, starts.len() - 1);
            }
            at += line.len();
        }
        starts.push(body.len());
        let block = |bounds: &[usize]| {
            let text = &body[bounds[0]..bounds[1]];
            let instructions: Vec<_> = instructions_in(text).collect();
            let ending = instructions
                .last()
                .map_or("", |last| &text[last.position() - text.as_ptr() as usize..]);
            let mut previous = Token::End;
            let successors = lex::tokens(ending).filter_map(|token| {
                match (std::mem::replace(&mut previous, token), token) {
                    (Token::Word("label"), Token::Local(label)) => labels.get(label).copied(),
                    _ => None,
                }
            });
            Block {
                successors: successors.collect(),
                instructions,
                ending,
            }
        };
        Self {
            all: starts.windows(2).map(block).collect(),
            labels,
        }
    }

    /// Only the entry block can lack a label.
    pub(super) fn index(&self, label: &str) -> usize {
        self.labels.get(label).copied().unwrap_or(0)
    }

    /// Every block, after its predecessors apart from those that close a loop, and otherwise in the
    /// order of the text. What follows a loop comes after its body.
    pub(super) fn order(&self) -> Vec<usize> {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            Never,
            Open,
            Done,
        }
        let count = self.all.len();
        let mut visits = vec![Visit::Never; count];
        let (mut forward, mut waiting) = (vec![Vec::new(); count], vec![0; count]);
        let mut latches: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        let mut path = vec![(0, self.all[0].successors.iter())];
        visits[0] = Visit::Open;
        while let Some((block, successors)) = path.last_mut() {
            match successors.next() {
                Some(&next) if visits[next] == Visit::Open => {
                    latches.entry(next).or_default().push(*block);
                }
                Some(&next) => {
                    forward[*block].push(next);
                    waiting[next] += 1;
                    if visits[next] == Visit::Never {
                        visits[next] = Visit::Open;
                        path.push((next, self.all[next].successors.iter()));
                    }
                }
                None => {
                    visits[*block] = Visit::Done;
                    path.pop();
                }
            }
        }
        for (latch, exit) in loop_exits(&forward, &latches) {
            forward[latch].push(exit);
            waiting[exit] += 1;
        }
        let mut order = Vec::with_capacity(count);
        let mut ready = BinaryHeap::from([Reverse(0)]);
        while let Some(Reverse(block)) = ready.pop() {
            order.push(block);
            for &next in &forward[block] {
                waiting[next] -= 1;
                ready.extend((waiting[next] == 0).then_some(Reverse(next)));
            }
        }
        order.extend((0..count).filter(|own| visits[*own] == Visit::Never || waiting[*own] > 0));
        order
    }
}

/// Pairs each block that closes a loop with each block to which the loop's header leaves it.
fn loop_exits(
    forward: &[Vec<usize>],
    latches: &BTreeMap<usize, Vec<usize>>,
) -> Vec<(usize, usize)> {
    let mut backward = vec![Vec::new(); forward.len()];
    for (from, targets) in forward.iter().enumerate().filter(|_| !latches.is_empty()) {
        targets.iter().for_each(|to| backward[*to].push(from));
    }
    let (mut pairs, mut last_loop) = (Vec::new(), vec![None; forward.len()]);
    for (&header, own) in latches {
        last_loop[header] = Some(header);
        let mut pending = own.clone();
        while let Some(block) = pending.pop() {
            if last_loop[block].replace(header) != Some(header) {
                pending.extend(&backward[block]);
            }
        }
        let exits = forward[header]
            .iter()
            .filter(|to| last_loop[**to] != Some(header));
        pairs.extend(exits.flat_map(|exit| own.iter().map(move |latch| (*latch, *exit))));
    }
    pairs
}
