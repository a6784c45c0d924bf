//! Conversions and comparisons, whose result has another type than their operands.

use super::{Decoded, Decoder, Opcode, Refusal, integer::connective, invalid, operand::elements};
use crate::nvidia::{
    operation::{
        BitOperation, Conversion, Float, Function, Operation, Relation,
        ieee::{self, Format, NEAREST},
    },
    program::{Compute, Connective, Op, Predicate, Source},
    ptx::{Kind, Operand, Type},
};

fn float_conversion(code: &mut Opcode<'_>, to: Type, from: Type) -> Decoded<Conversion> {
    let round = code.take_with(ieee::rounding).unwrap_or(NEAREST);
    let integral = code.take_with(|name| ieee::rounding(name.strip_suffix('i')?));
    if from.is_pair() {
        return Err(Refusal::Unsupported);
    } else if to.is_integer() && integral.is_none() {
        return invalid("it needs a rounding to an integer");
    }
    Ok(Conversion {
        from,
        to,
        round: integral.unwrap_or(round),
        is_integral: integral.is_some(),
        flushes: code.take("ftz"),
        saturates: code.take("sat"),
    })
}

/// The machine has few relations. Each of PTX's is one of them, or its opposite, of the operands in
/// one order or the other.
#[derive(Clone, Copy)]
struct Comparison {
    operation: Operation,
    swaps: bool,
    holds: bool,
}

fn comparison(name: &str, of: Type, flushes: bool) -> Decoded<Comparison> {
    let float = |relation| {
        Operation::Float(Float {
            flushes,
            ..Float::plain(Function::Compare(relation), Format::of(of))
        })
    };
    let (operation, swaps, holds) = match (name, of.is_integer()) {
        _ if of.kind == Kind::Predicate => return Err(Refusal::Unsupported),
        ("eq", true) => (Operation::Equal(of), false, true),
        ("ne", true) => (Operation::Equal(of), false, false),
        ("lt" | "lo", true) => (Operation::Less(of), false, true),
        ("le" | "ls", true) => (Operation::Less(of), true, false),
        ("gt" | "hi", true) => (Operation::Less(of), true, true),
        ("ge" | "hs", true) => (Operation::Less(of), false, false),
        ("eq" | "neu", false) => (float(Relation::Equal), false, name == "eq"),
        ("ne" | "equ", false) => (float(Relation::LessOrGreater), false, name == "ne"),
        ("lt" | "geu", false) => (float(Relation::Less), false, name == "lt"),
        ("le" | "gtu", false) => (float(Relation::LessOrEqual), false, name == "le"),
        ("gt" | "leu", false) => (float(Relation::Less), true, name == "gt"),
        ("ge" | "ltu", false) => (float(Relation::LessOrEqual), true, name == "ge"),
        ("nan" | "num", false) => (float(Relation::Unordered), false, name == "nan"),
        _ => return Err(Refusal::Unsupported),
    };
    Ok(Comparison {
        operation,
        swaps,
        holds,
    })
}

impl<'t> Decoder<'_, 't> {
    pub(super) fn convert(&mut self, code: &mut Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        let [to, from] = code.types()?;
        if to.kind == Kind::Predicate || from.kind == Kind::Predicate {
            return Err(Refusal::Unsupported);
        }
        let (target, sources) = self.operands(operands, if to.is_pair() { 2 } else { 1 }, from)?;
        if to.is_float() || from.is_float() {
            let conversion = float_conversion(code, to, from)?;
            let clamps = code.take("relu").then_some(to);
            self.compute_float(Operation::Convert(conversion), &sources, target, clamps);
        } else if code.take("sat") {
            let saturate = Operation::Bits(BitOperation::Saturate(to), from);
            self.compute(saturate, &sources, target);
        } else if to.bits <= from.bits {
            // A register that is wider than the result gets it extended.
            self.extract(target, sources[0], to, 0);
        } else if target.bits <= to.bits {
            self.extract(target, sources[0], from, 0);
        } else {
            let extended = self.derive(Operation::Extract(from, 0), &sources);
            self.extract(target, extended, to, 0);
        }
        Ok(())
    }

    /// `setp`, which gives one or two predicates, and `set`, which gives a number.
    pub(super) fn compare(&mut self, code: &mut Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        let (number, of) = match (code.name, &code.types[..]) {
            ("setp", &[of]) => (None, of),
            ("set", &[to, of]) if !of.is_pair() => (Some(to), of),
            _ => return Err(Refusal::Unsupported),
        };
        let (flushes, joined) = (code.take("ftz"), code.take_with(connective));
        let comparison = comparison(code.take_next()?, of, flushes)?;
        let (results, a, b, combined) = match (operands, joined) {
            ([results, a, b], None) => (elements(results)?, a, b, None),
            ([results, a, b, c], Some(connective)) => (
                elements(results)?,
                a,
                b,
                Some((connective, self.predicate(c)?)),
            ),
            _ => return invalid("it has the wrong number of operands"),
        };
        let mut sources = [self.source(a, of)?, self.source(b, of)?];
        if comparison.swaps {
            sources.reverse();
        }
        let test = |sources: &[Source], target, holds| {
            Op::Test(Compute::new(comparison.operation, sources, target), holds)
        };
        if let ([result], None, None) = (results, combined, number) {
            let target = self.predicate_target(*result)?;
            self.emit(test(&sources, target, comparison.holds));
            return Ok(());
        } else if !(1..=2).contains(&results.len()) {
            return invalid("it has one or two results");
        }

        // A result may replace a source that the other one still needs.
        let mut outcomes = Vec::new();
        for is_second in [false, true].into_iter().take(results.len()) {
            // The second predicate is the complement of the first, except for a pair of floats.
            let mut holds = comparison.holds;
            if is_second && of.is_pair() {
                let upper = Operation::Extract(Type::unsigned(16), 16);
                sources = sources.map(|source| self.derive(upper, &[source]));
            } else {
                holds ^= is_second;
            }
            let outcome = self.frame.temporary(1);
            self.emit(test(&sources, outcome, holds));
            if let Some((connective, other)) = combined {
                self.emit(Op::Logic(connective, [outcome.into(), other], outcome));
            }
            outcomes.push(Predicate::from(outcome));
        }
        for (result, outcome) in results.iter().zip(outcomes) {
            let op = match number {
                None => Op::Logic(
                    Connective::And,
                    [outcome; 2],
                    self.predicate_target(*result)?,
                ),
                Some(to) => {
                    let truth = match to.is_float() {
                        true => Format::of(to).narrow(1.0, NEAREST),
                        false => u64::MAX,
                    };
                    let choices = [Source::Constant(truth), Source::ZERO];
                    Op::Select(outcome, choices, self.register(*result)?)
                }
            };
            self.emit(op);
        }
        Ok(())
    }
}
