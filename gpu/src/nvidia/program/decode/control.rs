//! Branches, calls, and the instructions that make threads wait for each other.

use super::{
    Decoded, Decoder, Opcode, Refusal, copy_loop,
    frame::Binding,
    invalid,
    operand::{elements, exactly, scalar},
};
use crate::nvidia::{
    program::{
        Barrier, Call, Collective, Exchange, Op, RESULT_REGISTERS, Shuffle, Source, Special,
        Target, Vote,
    },
    ptx::{Operand, Type, U32, Value},
};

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
            ("bra", [label]) => {
                self.branch(name(label)?);
                return Ok(());
            }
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
            // Without a debugger, a breakpoint ends the kernel too.
            ("trap" | "brkpt", []) => Op::Trap,
            // PTX allows a sleep of no time at all.
            ("nanosleep", [_]) => return Ok(()),
            _ => return Err(Refusal::Unsupported),
        };
        self.emit(op);
        Ok(())
    }

    fn branch(&mut self, label: &'t str) {
        let jump = self.jump(label);
        self.emit(Op::Branch([jump; 2]));
        let Some(&number) = self.labels.get(&(label, self.frame.scope)) else {
            return;
        };
        let head = self.places[number] as usize;
        let temporary = self.frame.temporary(64);
        if let Some(copy) = copy_loop::word_copy(&self.program.code[head..], temporary) {
            let position = self.program.source.positions[head + 1];
            self.program
                .push(None, Op::CopyWords(Box::new(copy)), position);
            self.program.code[head..].rotate_right(1);
            self.program.source.positions[head..].rotate_right(1);
            for place in &mut self.places[number..] {
                *place += u32::from(*place as usize > head);
            }
        }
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
            Some(callee) => Ok(Op::Call(Call {
                callee: self.source(callee, Type::WORD)?,
                base: self.frame.registers,
                passed,
            })),
            None => invalid("it names no function"),
        }
    }

    pub(super) fn barrier(&mut self, code: &mut Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        code.take("cta");
        let is_aligned = code.take("aligned") || code.name == "bar";
        let (mode, mut operands, mut reduction) = (code.take_next()?, operands, None);
        match (mode, operands) {
            ("warp", [members]) if code.take("sync") => {
                let members = self.source(members, U32)?;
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
                    self.predicate(predicate)?,
                    self.vote_target(vote, scalar(result)?)?,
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
            is_aligned,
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
        let (result, sources, members) = match (code.take("sync"), operands) {
            (true, [result, sources @ .., members]) => {
                (result, sources, self.source(members, U32)?)
            }
            // Before sm_70, the lanes that are at the instruction take part.
            (false, [result, sources @ ..]) => {
                let active = self.frame.temporary(32);
                self.emit(Op::Special(Special::ActiveMask, active));
                (result, sources, active.into())
            }
            _ => return invalid("it has the wrong number of operands"),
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
        members: Source,
    ) -> Decoded {
        let mut sources = [Source::ZERO; 3];
        for (source, operand) in sources.iter_mut().zip(operands) {
            *source = match exchange {
                Exchange::Vote(_) => {
                    let predicate = self.predicate(operand)?;
                    let number = self.frame.temporary(32);
                    self.emit(Op::Select(predicate, [1, 0].map(Source::Constant), number));
                    number.into()
                }
                _ => self.source(operand, U32)?,
            };
        }
        let results = results.map(elements).transpose()?.unwrap_or_default();
        let result = results.first().map(|result| match exchange {
            Exchange::Vote(vote) => self.vote_target(vote, *result),
            _ => self.register(*result),
        });
        let in_range = results.get(1).map(|result| self.predicate_target(*result));
        let collective = Collective {
            exchange,
            members,
            sources,
            result: result.transpose()?,
            in_range: in_range.transpose()?,
        };
        self.emit(Op::Collective(Box::new(collective)));
        Ok(())
    }

    fn vote_target(&mut self, vote: Vote, result: Value<'t>) -> Decoded<Target> {
        match vote {
            Vote::Count | Vote::Ballot => self.register(result),
            Vote::All | Vote::Any | Vote::Uniform => self.predicate_target(result),
        }
    }
}
