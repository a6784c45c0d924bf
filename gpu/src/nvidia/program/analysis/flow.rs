//! A function's basic blocks, and the order in which diverged lanes should run them.
//!
//! Lanes that are ahead wait for those behind, and so join them again as early as they can. For
//! that, a block must rank after all that lead to it, and a loop's exits after all of its body.
//! LLVM's own layout has neither property.

use std::{collections::BinaryHeap, ops::Range};

use crate::nvidia::program::{Instruction, Op};

/// Loops that are nested deeper than this get no better order. It bounds the time for them.
const DEEPEST: u32 = 32;

pub(super) struct Block {
    /// Counted from the function's entry.
    pub(super) code: Range<usize>,
    pub(super) successors: Vec<usize>,
    predecessors: Vec<usize>,
}

pub(super) struct Graph {
    pub(super) blocks: Vec<Block>,
    /// The blocks that can be reached, by rank.
    pub(super) order: Vec<usize>,
}

/// Where the instruction may jump, and whether it may go on to the next. `None` if it always does.
fn exits(instruction: &Instruction) -> Option<(&[u32], bool)> {
    let targets = match &instruction.op {
        Op::Branch([taken, _]) => std::slice::from_ref(taken),
        Op::Switch(_, targets) => targets,
        Op::Return | Op::Exit | Op::Trap => &[],
        _ => return None,
    };
    Some((targets, instruction.guard.is_some()))
}

impl Graph {
    pub(super) fn of(code: &[Instruction], entry: u32) -> Self {
        let mut starts = vec![0, code.len()];
        for (index, instruction) in code.iter().enumerate() {
            if let Some((targets, _)) = exits(instruction) {
                starts.push(index + 1);
                starts.extend(targets.iter().map(|target| (target - entry) as usize));
            }
        }
        starts.sort_unstable();
        starts.dedup();
        let block_at = |index: usize| starts.partition_point(|start| *start < index);
        let mut blocks = Vec::from_iter(starts.windows(2).map(|ends| {
            let (targets, goes_on) = exits(&code[ends[1] - 1]).unwrap_or((&[], true));
            let targets = targets.iter().map(|target| (target - entry) as usize);
            Block {
                code: ends[0]..ends[1],
                successors: targets
                    .chain(goes_on.then_some(ends[1]))
                    .map(block_at)
                    .collect(),
                predecessors: Vec::new(),
            }
        }));
        for index in 0..blocks.len() {
            for successor in blocks[index].successors.clone() {
                blocks[successor].predecessors.push(index);
            }
        }
        let order = sort(&blocks);
        Self { blocks, order }
    }

    pub(super) fn rank(&self, code: &mut [Instruction]) {
        let indices = self
            .order
            .iter()
            .flat_map(|block| self.blocks[*block].code.clone());
        for (rank, index) in (0..).zip(indices) {
            code[index].rank = rank;
        }
    }
}

/// For each block, when a search in depth entered it and when it left. Empty if it never did.
fn search(blocks: &[Block]) -> Vec<Range<usize>> {
    let mut visits = vec![0..0; blocks.len()];
    let mut stack = vec![(0, blocks[0].successors.iter())];
    let mut time = 1;
    visits[0].start = time;
    while let Some((block, successors)) = stack.last_mut() {
        time += 1;
        match successors.find(|next| visits[**next].start == 0) {
            Some(&next) => {
                visits[next].start = time;
                stack.push((next, blocks[next].successors.iter()));
            }
            None => {
                visits[*block].end = time;
                stack.pop();
            }
        }
    }
    visits
}

fn sort(blocks: &[Block]) -> Vec<usize> {
    let visits = search(blocks);
    let is_under = |block: usize, head: usize| visits[head].contains(&visits[block].start);

    let mut heads = Vec::from_iter(0..blocks.len());
    heads.sort_by_key(|head| visits[*head].start);
    let mut depths = vec![0; blocks.len()];
    let mut last_head = vec![usize::MAX; blocks.len()];
    for head in heads {
        let latches = blocks[head].predecessors.iter();
        let mut body = Vec::from_iter(latches.filter(|latch| is_under(**latch, head)).copied());
        if depths[head] >= DEEPEST {
            continue;
        }
        while let Some(block) = body.pop() {
            if is_under(block, head) && std::mem::replace(&mut last_head[block], head) != head {
                depths[block] += 1;
                body.extend(blocks[block].predecessors.iter().filter(|_| block != head));
            }
        }
    }

    let is_forward = |from: usize, to: usize| !visits[from].is_empty() && !is_under(from, to);
    let mut missing = Vec::from_iter(blocks.iter().enumerate().map(|(index, block)| {
        let predecessors = block.predecessors.iter();
        predecessors
            .filter(|from| is_forward(**from, index))
            .count()
    }));
    let mut ready = BinaryHeap::from([(0, 0, 0)]);
    let mut order = Vec::new();
    while let Some((_, _, block)) = ready.pop() {
        order.push(block);
        for &next in &blocks[block].successors {
            if is_forward(block, next) {
                missing[next] -= 1;
                ready.extend((missing[next] == 0).then_some((depths[next], order.len(), next)));
            }
        }
    }
    order
}

/// LLVM often follows a conditional branch with an unconditional one. The first can do both.
pub(super) fn skip_jumps(code: &mut [Instruction], entry: u32) {
    for index in 0..code.len() {
        if let Op::Branch([taken, _]) = code[index].op {
            let otherwise = match code.get(index + 1) {
                Some(Instruction {
                    op: Op::Branch([next, _]),
                    guard: None,
                    ..
                }) => *next,
                _ => entry + index as u32 + 1,
            };
            code[index].op = Op::Branch([taken, otherwise]);
        }
    }
}
