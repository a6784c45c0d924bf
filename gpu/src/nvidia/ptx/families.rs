//! Spells out the declarations that stand for several things, as only GCC writes them: vector
//! registers, and numbered parameters such as `.param .u64 %P<2>`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Operand, Space, Statement, Value, Variable, split_number};

/// A whole vector becomes the list of its elements, and each numbered parameter gets a declaration of
/// its own before its first use.
pub(super) fn spell_out(statements: Vec<Statement<'_>>) -> Vec<Statement<'_>> {
    let is_numbered_parameter =
        |own: &Variable<'_>| own.space == Space::Parameter && own.numbered.is_some();
    let is_family = |statement: &Statement<'_>| matches!(statement, Statement::Declaration(own) if own.length > 1 || is_numbered_parameter(own));
    if !statements.iter().any(is_family) {
        return statements;
    }
    let mut lengths = FxHashMap::default();
    let mut parameters = FxHashMap::default();
    let mut spelled = Vec::new();
    for mut statement in statements {
        match &mut statement {
            Statement::Declaration(family) if is_numbered_parameter(family) => {
                parameters.insert(family.name, (family.clone(), FxHashSet::default()));
                continue;
            }
            Statement::Declaration(own) if own.space == Space::Register => {
                lengths.insert(own.name, own.length);
            }
            Statement::Instruction(instruction) => {
                for operand in &mut instruction.operands {
                    spell_vector(operand, &lengths);
                    for name in operand.values().iter().filter_map(|value| value.name()) {
                        if let Some((prefix, number)) = split_number(name)
                            && let Some((family, declared)) = parameters.get_mut(prefix)
                            && family.numbered > Some(number.into())
                            && declared.insert(number)
                        {
                            spelled.push(Statement::Declaration(Variable {
                                name,
                                numbered: None,
                                ..family.clone()
                            }));
                        }
                    }
                }
            }
            _ => {}
        }
        spelled.push(statement);
    }
    spelled
}

fn spell_vector<'t>(operand: &mut Operand<'t>, lengths: &FxHashMap<&str, u32>) {
    let length_of = |name: &str| lengths.get(name).copied().filter(|length| *length > 1);
    let spell_element = |value: &mut Value<'t>| {
        if let Value::Name(word, 0) = *value
            && let Some((name, letter)) = word.split_once('.')
            && let Some(index) = ["x", "y", "z", "w"].iter().position(|own| *own == letter)
            && length_of(name) > Some(index as u32)
        {
            *value = Value::Element(name, index as u32);
        }
    };
    if let Operand::Value(Value::Name(name, 0)) = *operand
        && let Some(length) = length_of(name)
    {
        *operand = Operand::List(
            (0..length)
                .map(|index| Value::Element(name, index))
                .collect(),
        );
    }
    match operand {
        Operand::Value(value) | Operand::Address(value) => spell_element(value),
        Operand::List(values) => values.iter_mut().for_each(spell_element),
    }
}
