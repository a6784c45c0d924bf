//! A GPU has no exceptions: an `invoke` is a call, and a `throw` traps.

use std::collections::{HashMap, HashSet};

use crate::ir::{Builder, Function, Instruction, label, text};

pub(super) fn remove(function: &mut Function) {
    let Some(personality) = function.properties.find("personality ") else {
        return;
    };
    let (_, after) = text::split_word(
        text::split_word(text::split_word(&function.properties[personality..]).1).1,
    );
    function.properties = format!("{}{after}", &function.properties[..personality])
        .trim_end()
        .into();
    Builder::rewrite(function, "call", |out, line| {
        let instruction = Instruction::parse(&line);
        let Some(normal) = instruction
            .successors()
            .next()
            .filter(|_| instruction.opcode == "invoke")
        else {
            return out.keep(line);
        };
        out.locate_at(&line);
        out.run(
            line.lines()
                .next()
                .unwrap_or_default()
                .replacen("invoke ", "call ", 1),
        );
        out.run(format_args!("br label {normal}"));
    });
    drop_unreachable_blocks(function);
}

fn drop_unreachable_blocks(function: &mut Function) {
    let blocks: Vec<&[String]> = function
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
    function.body = lines
        .map(|line| without_lost_edges(line, &reached))
        .collect();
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
