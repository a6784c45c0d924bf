//! Finds the registers that a vector load fills and nothing reads. LLVM loads four elements at once
//! where it needs the first and the third, even if the array has only three.

use rustc_hash::FxHashSet;

use crate::ptx::{Operand, Statement, Value};

pub(super) fn elements_in<'t>(body: &[Statement<'t>]) -> FxHashSet<&'t str> {
    let name = |value: &Value<'t>| match *value {
        Value::Name(name, _) | Value::Not(name) => Some(name),
        _ => None,
    };
    let (mut loaded, mut others) = (FxHashSet::default(), Vec::new());
    for statement in body {
        let Statement::Instruction(instruction) = statement else {
            continue;
        };
        let mut operands = &instruction.operands[..];
        if let [Operand::List(elements), rest @ ..] = operands
            && instruction.opcode.starts_with("ld.")
        {
            loaded.extend(elements.iter().filter_map(name));
            operands = rest;
        }
        others.push(operands);
    }
    for operand in others.into_iter().flatten() {
        if loaded.is_empty() {
            break;
        }
        let values = match operand {
            Operand::Value(value) | Operand::Address(value) => std::slice::from_ref(value),
            Operand::List(values) => values,
        };
        for register in values.iter().filter_map(name) {
            loaded.remove(register);
        }
    }
    loaded
}
