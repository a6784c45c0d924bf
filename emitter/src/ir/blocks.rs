//! Edits of a function's basic blocks.

use std::collections::{HashMap, HashSet};

use super::{Function, Instruction, label, text};

fn blocks(body: &[String]) -> impl Iterator<Item = &[String]> {
    body.chunk_by(|_, line| label(line).is_none())
}

fn token(block: &[String]) -> String {
    format!("%{}", label(&block[0]).unwrap_or_default())
}

/// The tokens of the blocks that can be reached without passing through the block named `avoided`.
pub(crate) fn reached_blocks(body: &[String], avoided: Option<&str>) -> HashSet<String> {
    let by_token: HashMap<_, _> = blocks(body).map(|block| (token(block), block)).collect();
    let (mut reached, mut pending) = (
        HashSet::new(),
        Vec::from_iter(blocks(body).next().map(token)),
    );
    while let Some(block) = pending.pop() {
        let last = by_token.get(&block).and_then(|lines| lines.last());
        if let Some(last) = last.filter(|_| Some(&block[1..]) != avoided && reached.insert(block)) {
            pending.extend(Instruction::parse(last).successors().map(String::from));
        }
    }
    reached
}

impl Function {
    pub(crate) fn drop_unreachable_blocks(&mut self) {
        let reached = reached_blocks(&self.body, None);
        let lines = blocks(&self.body)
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
