//! Edits of a function's basic blocks.

use std::collections::{HashMap, HashSet};

use super::{Function, Instruction, label, text};

impl Function {
    pub(crate) fn drop_unreachable_blocks(&mut self) {
        let blocks: Vec<&[String]> = self
            .body
            .chunk_by(|_, line| label(line).is_none())
            .collect();
        let token = |block: &[String]| format!("%{}", label(&block[0]).unwrap_or_default());
        let by_token: HashMap<_, _> = blocks.iter().map(|&block| (token(block), block)).collect();
        let (mut reached, mut pending) = (HashSet::new(), vec![token(blocks[0])]);
        while let Some(block) = pending.pop() {
            let last = by_token.get(&block).and_then(|lines| lines.last());
            if let Some(last) = last.filter(|_| reached.insert(block)) {
                pending.extend(Instruction::parse(last).successors().map(String::from));
            }
        }
        let lines = blocks
            .into_iter()
            .filter(|block| reached.contains(&token(block)))
            .flatten();
        self.body = lines
            .map(|line| without_lost_edges(line, &reached))
            .collect();
    }
}

fn without_lost_edges(line: &str, reached: &HashSet<String>) -> String {
    let phi = Instruction::parse(line);
    let Some(first) = phi.rest.find("[ ").filter(|_| phi.opcode == "phi") else {
        return line.into();
    };
    let from_reached = |edge: &&str| {
        text::split_bracket(edge).is_some_and(|(pair, _)| {
            text::list(pair)
                .last()
                .is_some_and(|&block| reached.contains(block))
        })
    };
    let edges: Vec<_> = text::list(&phi.rest[first..])
        .into_iter()
        .filter(from_reached)
        .collect();
    line.replacen(&phi.rest[first..], &edges.join(", "), 1)
}
