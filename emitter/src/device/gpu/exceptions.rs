//! A GPU has no exceptions: an `invoke` is a call, and a `throw` traps.

use crate::ir::{Builder, Function, Instruction, text};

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
    function.drop_unreachable_blocks();
}
