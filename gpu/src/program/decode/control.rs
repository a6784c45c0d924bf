//! Branches, calls, and the instructions that make threads wait for each other.

use super::{
    Decoded, Decoder, Opcode, Refusal,
    frame::Binding,
    invalid,
    operand::{PREDICATE, elements, exactly, scalar},
};
use crate::{
    program::{
        Barrier, Collective, Exchange, Op, RESULT_REGISTERS, Shuffle, Source, Special, Vote,
    },
    ptx::{Operand, Type, Value},
};

const U32: Type = Type::unsigned(32);

fn name<'t>(operand: &Operand<'t>) -> Decoded<&'t str> {
    match scalar(operand)? {
        Value::Name(name, 0) => Ok(name),
        _ => invalid("it needs a label"),
    }
}

impl<'t> Decoder<'_, 't> {
    fn jump(&mut self, label: &'t str) -> u32 {
        self.jumps.push((label, self.frame.scope, self.line));
        self.jumps.len() as u32 - 1
    }

    pub(super) fn control(&mut self, code: &mut Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        code.take("uni");
        let op = match (code.name, operands) {
            ("bra", [label]) => Op::Branch(self.jump(name(label)?)),
            ("brx", [index, table]) if code.take("idx") => {
                let Some(&labels) = self.tables.get(name(table)?) else {
                    return invalid("its list of targets is not declared");
                };
                Op::Switch(
                    self.source(index, U32)?,
                    labels.iter().map(|label| self.jump(label)).collect(),
                )
            }
            ("call", _) => self.call(operands)?,
            ("ret", []) => Op::Return,
            ("exit", []) => Op::Exit,
            ("trap", []) => Op::Trap,
            // PTX allows a sleep of no time at all.
            ("nanosleep", [_]) => return Ok(()),
            _ => return Err(Refusal::Unsupported),
        };
        self.emit(op);
        Ok(())
    }

    fn call(&mut self, operands: &[Operand<'t>]) -> Decoded<Op> {
        let mut passed = RESULT_REGISTERS;
        for operand in operands {
            let Operand::List(variables) = operand else {
                continue;
            };
            for variable in variables {
                let Value::Name(name, 0) = variable else {
                    return Err(Refusal::Unsupported);
                };
                let Some(Binding::Parameter(first, bytes)) = self.frame.find(name) else {
                    return Err(Refusal::Unsupported);
                };
                let Some(start) = first.checked_sub(self.frame.registers) else {
                    return Err(Refusal::Unsupported);
                };
                passed = passed.max(start + bytes.div_ceil(8) as u32);
            }
        }
        match operands
            .iter()
            .find(|operand| matches!(operand, Operand::Value(_)))
        {
            Some(callee) => Ok(Op::Call(self.source(callee, Type::WORD)?, passed)),
            None => invalid("it names no function"),
        }
    }

    pub(super) fn barrier(&mut self, code: &mut Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        code.take("cta");
        code.take("aligned");
        let (mode, mut operands, mut reduction) = (code.take_next()?, operands, None);
        match (mode, operands) {
            ("warp", [members]) if code.take("sync") => {
                return self.exchange(Exchange::Nothing, None, &[], members);
            }
            ("red", [result, rest @ .., predicate]) => {
                let vote = match code.take_next()? {
                    "and" => Vote::All,
                    "or" => Vote::Any,
                    "popc" => Vote::Count,
                    _ => return Err(Refusal::Unsupported),
                };
                reduction = Some((
                    vote,
                    self.source(predicate, PREDICATE)?,
                    self.target(result)?,
                ));
                operands = rest;
            }
            ("sync" | "arrive", _) => {}
            _ => return Err(Refusal::Unsupported),
        }
        let (number, threads) = match operands {
            [number] => (self.source(number, U32)?, None),
            [number, threads] => (self.source(number, U32)?, Some(self.source(threads, U32)?)),
            _ => return invalid("it has the wrong number of operands"),
        };
        self.emit(Op::Barrier(Barrier {
            number,
            threads,
            waits: mode != "arrive",
            reduction,
        }));
        Ok(())
    }

    pub(super) fn collective(
        &mut self,
        code: &mut Opcode<'t>,
        operands: &[Operand<'t>],
    ) -> Decoded {
        if code.name == "activemask" {
            let target = self.target(&exactly::<1>(operands)?[0])?;
            self.emit(Op::Special(Special::ActiveMask, target));
            return Ok(());
        }
        // The forms without `.sync` do not exist from sm_70 on.
        let (true, [result, sources @ .., members]) = (code.take("sync"), operands) else {
            return Err(Refusal::Unsupported);
        };
        let exchange = match (code.name, code.take_next()?, sources.len()) {
            ("shfl", "up", 3) => Exchange::Shuffle(Shuffle::Up),
            ("shfl", "down", 3) => Exchange::Shuffle(Shuffle::Down),
            ("shfl", "bfly", 3) => Exchange::Shuffle(Shuffle::Butterfly),
            ("shfl", "idx", 3) => Exchange::Shuffle(Shuffle::Index),
            ("vote", "all", 1) => Exchange::Vote(Vote::All),
            ("vote", "any", 1) => Exchange::Vote(Vote::Any),
            ("vote", "uni", 1) => Exchange::Vote(Vote::Uniform),
            ("vote", "ballot", 1) => Exchange::Vote(Vote::Ballot),
            ("match", "any", 1) => Exchange::MatchAny(code.types::<1>()?[0]),
            _ => return Err(Refusal::Unsupported),
        };
        self.exchange(exchange, Some(result), sources, members)
    }

    fn exchange(
        &mut self,
        exchange: Exchange,
        results: Option<&Operand<'t>>,
        operands: &[Operand<'t>],
        members: &Operand<'t>,
    ) -> Decoded {
        let (mut sources, mut targets) = ([Source::ZERO; 3], [self.frame.temporary(64); 2]);
        for (source, operand) in sources.iter_mut().zip(operands) {
            *source = self.source(operand, U32)?;
        }
        for (target, result) in targets
            .iter_mut()
            .zip(results.map(elements).transpose()?.unwrap_or_default())
        {
            *target = self.register(*result)?;
        }
        let members = self.source(members, U32)?;
        self.emit(Op::Collective(Collective {
            exchange,
            members,
            sources,
            targets,
        }));
        Ok(())
    }
}
