//! The terms of operands, and of the instructions that have no side effects.

use super::{
    Condition, Evaluator, Term, Values,
    term::{Atom, EXACT_DIVISION, Test},
};
use crate::ir::{
    Instruction, Result, Type, Value,
    lex::{Lexer, Token},
    value::{Expression, fold_integers, is_cast},
};

impl<'a> Evaluator<'_, 'a> {
    pub(super) fn value(&mut self, value: &Value<'a>, values: &Values<'a>) -> Term {
        let known = match value {
            Value::Integer(number) => i64::try_from(*number).ok().map(Term::constant),
            Value::Zero => Some(Term::ZERO),
            Value::Local(name) => values.get(name).copied(),
            Value::Global(name) => Some(self.terms.atom(Atom::Global(name))),
            Value::Expression(expression) => Some(self.expression(expression, false, values)),
            Value::Other(text) => Some(self.terms.named(&spelling(text))),
            Value::Bytes(text) => Some(self.terms.named(&format!("\"{text:.40}\""))),
            Value::Undefined | Value::Aggregate(_) => None,
        };
        known.unwrap_or_else(|| self.terms.unknown())
    }

    pub(super) fn expression(
        &mut self,
        expression: &Expression<'a>,
        is_exact: bool,
        values: &Values<'a>,
    ) -> Term {
        let operands = expression.operands.iter();
        let operands = Vec::from_iter(operands.map(|own| self.value(&own.value, values)));
        let numbers: Option<Vec<_>> = operands.iter().map(|own| own.number()).collect();
        if let Some(number) = numbers.and_then(|numbers| fold_integers(expression, &numbers)) {
            return Term::constant(number);
        }
        match (expression.opcode, &expression.ty, &operands[..]) {
            ("getelementptr", Some(ty), [start, indices @ ..]) => self.element(*start, ty, indices),
            // Releases read a `bool` with this or with a comparison.
            ("trunc", Some(Type::Integer(1)), &[flag]) => {
                let condition = self.terms.is_set(flag);
                self.terms.truth(condition)
            }
            (opcode, _, &[same]) if is_cast(opcode) => same,
            ("add", _, &[one, other]) => self.terms.add(one, other),
            ("sub", _, &[one, other]) => self.terms.subtract(one, other),
            ("mul", _, &[one, other]) => self.terms.multiply(one, other),
            (opcode, _, &[one, other]) if expression.operands[0].ty == Type::Integer(1) => {
                let [one, other] = [one, other].map(|term| self.terms.is_set(term));
                let conditions = &mut self.terms.conditions;
                let [then, otherwise] = match opcode {
                    "and" => [other, Condition::NEVER],
                    "or" => [Condition::ALWAYS, other],
                    _ => [conditions.not(other), other],
                };
                let result = conditions.choose(one, then, otherwise);
                self.terms.truth(result)
            }
            (opcode, _, &[one, other]) => {
                let linear = match (opcode, other.number()) {
                    ("shl", Some(bits @ 0..63)) => Some(self.terms.scale(one, 1 << bits)),
                    ("sdiv" | "udiv", Some(by)) => self.terms.divide(one, by),
                    _ => None,
                };
                let name = if is_exact { EXACT_DIVISION } else { opcode };
                linear.unwrap_or_else(|| self.terms.operation(name, operands))
            }
            _ => self.terms.unknown(),
        }
    }

    /// The address that a `getelementptr` computes.
    pub(super) fn element(&mut self, start: Term, ty: &Type<'a>, indices: &[Term]) -> Term {
        let module = self.module;
        let (mut address, mut ty) = (start, ty);
        for (depth, index) in indices.iter().enumerate() {
            let element = match module.resolve(ty) {
                _ if depth == 0 => Some(ty),
                Type::Array(_, element) | Type::Vector(_, element) => Some(&**element),
                _ => None,
            };
            if let Some(element) = element {
                let offset = self.terms.scale(*index, self.size(element));
                (address, ty) = (self.terms.add(address, offset), element);
            } else if let Some((offset, field)) =
                index.number().and_then(|at| module.element(ty, at))
            {
                (address, ty) = (address.plus(offset), field);
            } else {
                return self.terms.unknown();
            }
        }
        address
    }

    /// Comparisons, `select`, and whatever else is only named with its operands.
    pub(super) fn other(&mut self, instruction: &Instruction<'a>, values: &Values<'a>) -> Term {
        let Ok((predicate, operands)) = operands(instruction) else {
            return self.terms.unknown();
        };
        let operands = Vec::from_iter(operands.iter().map(|own| self.value(own, values)));
        match (instruction.opcode, &operands[..]) {
            ("icmp", &[one, other]) => {
                let condition = self.compare(predicate, one, other);
                self.terms.truth(condition)
            }
            ("select", &[flag, then, otherwise]) => {
                let condition = self.terms.is_set(flag);
                self.choice(condition, then, otherwise)
            }
            ("freeze" | "fpext" | "fptrunc" | "sitofp" | "uitofp", &[same]) => same,
            ("fcmp", _) => self.terms.operation(predicate, operands),
            (opcode, _) => self.terms.operation(opcode, operands),
        }
    }

    pub(super) fn compare(&mut self, predicate: &str, one: Term, other: Term) -> Condition {
        let order = predicate.get(1..).unwrap_or_default();
        let (one, other) = match order {
            "gt" | "le" => (other, one),
            _ => (one, other),
        };
        let difference = self.terms.subtract(one, other);
        let condition = self.terms.test(match predicate {
            "eq" | "ne" => Test::IsZero(difference),
            _ if predicate.starts_with('u') => Test::Below(one, other),
            _ => Test::IsNegative(difference),
        });
        match order {
            "e" | "ge" | "le" => self.terms.conditions.not(condition),
            _ => condition,
        }
    }
}

/// Releases write the same floating-point number in different ways.
fn spelling(text: &str) -> String {
    crate::ir::float_value(text).map_or_else(|| text.to_owned(), |value| format!("{value:?}"))
}

/// The last word before the first type, and the operands. Only the first must have a type.
fn operands<'a>(instruction: &Instruction<'a>) -> Result<(&'a str, Vec<Value<'a>>)> {
    let mut lexer = Lexer::new(instruction.operands);
    let mut predicate = "";
    while let (false, Token::Word(word)) = (lexer.at_type(), lexer.peek()) {
        predicate = word;
        lexer.advance();
    }
    let mut operands = vec![lexer.typed()?.value];
    while lexer.eat(b',') && !matches!(lexer.peek(), Token::Metadata(_)) {
        operands.push(match instruction.opcode {
            "select" => lexer.typed()?.value,
            _ => lexer.value()?,
        });
    }
    Ok((predicate, operands))
}
