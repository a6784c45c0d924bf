//! Turns a function's PTX into the machine's operations. An instruction or a modifier that no
//! decoder takes is refused by name.

mod control;
mod convert;
mod copy_loop;
mod float;
mod frame;
mod integer;
mod memory;
mod opcode;
mod operand;
mod private;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{
    Compute, Op, Predicate, Program, Source, Target,
    link::{Symbol, Symbols},
};
use crate::{
    model::Location,
    nvidia::{
        operation::Operation,
        ptx::{self, Operand, Position, Statement, Unit},
    },
};
use frame::Frame;
use opcode::Opcode;
use private::Privates;
pub(super) use private::hides_scalars;

enum Refusal {
    Unsupported,
    Invalid(String),
}

type Decoded<T = ()> = Result<T, Refusal>;

fn invalid<T>(message: impl Into<String>) -> Decoded<T> {
    Err(Refusal::Invalid(message.into()))
}

type Files = FxHashMap<u64, Arc<str>>;

pub(super) struct Decoder<'d, 't> {
    program: &'d mut Program,
    symbols: &'d Symbols<'t>,
    files: &'d Files,
    locals: &'d ptx::Locals<'t>,
    used: Vec<Symbol<'t>>,
    frame: Frame<'t>,
    privates: Privates,
    /// The labels that branches name. A branch holds an index into this until all are placed.
    jumps: Vec<(&'t str, usize, u32)>,
    /// Each label's index in `places`, by the scope that holds it. Inline assembly repeats its labels.
    labels: FxHashMap<(&'t str, usize), usize>,
    places: Vec<u32>,
    tables: FxHashMap<&'t str, &'d [&'t str]>,
    locations: FxHashMap<Position, u32>,
    callers: FxHashMap<&'t str, Option<u32>>,
    ops_since_fence: u32,
    /// These describe the instruction at hand.
    line: u32,
    position: Option<u32>,
    guard: Option<Predicate>,
}

impl<'d, 't> Decoder<'d, 't> {
    pub(super) fn files(unit: &Unit<'_>) -> Files {
        unit.files
            .iter()
            .map(|(number, path)| (*number, path.as_str().into()))
            .collect()
    }

    pub(super) fn new(
        program: &'d mut Program,
        symbols: &'d Symbols<'t>,
        files: &'d Files,
        locals: &'d ptx::Locals<'t>,
    ) -> Self {
        Self {
            program,
            symbols,
            files,
            locals,
            used: Vec::new(),
            frame: Frame::default(),
            privates: Privates::default(),
            jumps: Vec::new(),
            labels: FxHashMap::default(),
            places: Vec::new(),
            tables: FxHashMap::default(),
            locations: FxHashMap::default(),
            callers: FxHashMap::default(),
            line: 0,
            position: None,
            guard: None,
            ops_since_fence: u32::MAX,
        }
    }

    /// Adds the function to the program, and returns the symbols that it uses.
    pub(super) fn function(
        mut self,
        function: &'d ptx::Function<'t>,
    ) -> ptx::Result<Vec<Symbol<'t>>> {
        let body = function.body.as_deref().unwrap_or_default();
        let entry = self.program.code.len();
        for statement in body {
            if let Statement::Targets(name, labels) = statement {
                self.tables.insert(name, labels);
            }
        }
        self.enter(function, body)?;
        for (index, statement) in body.iter().enumerate() {
            match statement {
                Statement::Open => self.frame.open(),
                Statement::Close => self.frame.close(),
                Statement::Declaration(variable) => self.frame.declare(index, variable),
                Statement::Label(name) => {
                    self.labels
                        .insert((name, self.frame.scope), self.places.len());
                    self.places.push(self.program.code.len() as u32);
                }
                Statement::Targets(..) | Statement::Prototype(_) => {}
                Statement::Position(position, inlined_at, callers) => {
                    self.locate(*position, *inlined_at, callers)
                }
                Statement::Instruction(instruction) => self.instruction(instruction)?,
            }
        }
        self.guard = None;
        self.emit(Op::Return);
        self.place_labels(entry)?;
        Ok(self.used)
    }

    fn locate_callers(&mut self, callers: &'t str) -> Option<u32> {
        const MOST: usize = 64;
        if let Some(known) = self.callers.get(callers) {
            return *known;
        }
        let mut outer = None;
        let inner_first = Vec::from_iter(
            callers
                .trim_end_matches([' ', ']'])
                .split(ptx::CALLER)
                .take(MOST),
        );
        for caller in inner_first.into_iter().rev() {
            let (rest, last) = caller.rsplit_once(':')?;
            let with_column = rest
                .rsplit_once(':')
                .and_then(|(name, line)| Some((name, line.parse().ok()?)));
            let ((name, line), column) = match with_column {
                Some(start) => (start, last.parse().ok()?),
                None => ((rest, last.parse().ok()?), 0),
            };
            let is_named = |file: &&Arc<str>| {
                file.strip_suffix(name)
                    .is_some_and(|start| start.is_empty() || start.ends_with('/'))
            };
            let file = self
                .files
                .values()
                .filter(is_named)
                .min_by_key(|file| (file.len(), *file));
            let locations = &mut self.program.source.locations;
            locations.push(Location {
                file: file.cloned().unwrap_or_else(|| name.into()),
                line,
                column,
                inlined_at: outer,
            });
            outer = Some(locations.len() as u32 - 1);
        }
        self.callers.insert(callers, outer);
        outer
    }

    fn locate(
        &mut self,
        position @ [file, line, column]: Position,
        inlined_at: Option<Position>,
        callers: &'t str,
    ) {
        let commented = self.locate_callers(callers);
        self.position = self.files.get(&file).map(|file| {
            let inlined_at = inlined_at
                .and_then(|outer| self.locations.get(&outer).copied())
                .or(commented);
            self.program.source.locations.push(Location {
                file: file.clone(),
                line,
                column,
                inlined_at,
            });
            let index = self.program.source.locations.len() as u32 - 1;
            self.locations.insert(position, index);
            index
        });
    }

    fn place_labels(&mut self, entry: usize) -> ptx::Result<()> {
        for instruction in &mut self.program.code[entry..] {
            let targets = match &mut instruction.op {
                Op::Branch([target, _]) => std::slice::from_mut(target),
                Op::Switch(_, targets) => targets,
                _ => continue,
            };
            for target in targets {
                let (name, scope, line) = self.jumps[*target as usize];
                let place = self
                    .frame
                    .enclosing(scope)
                    .find_map(|scope| self.labels.get(&(name, scope)));
                *target = self.places[*place.ok_or_else(|| ptx::Error {
                    line,
                    message: format!("there is no label `{name}`"),
                })?];
            }
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: &ptx::Instruction<'t>) -> ptx::Result<()> {
        let ptx::Instruction { line, opcode, .. } = *instruction;
        self.line = line;
        self.dispatch(instruction).map_err(|refusal| match refusal {
            Refusal::Unsupported => ptx::Error::unsimulated(line, opcode),
            Refusal::Invalid(why) => ptx::Error::invalid(line, opcode, &why),
        })
    }

    fn dispatch(&mut self, instruction: &ptx::Instruction<'t>) -> Decoded {
        self.frame.free_temporaries();
        self.guard = None;
        self.guard = instruction
            .guard
            .map(|guard| self.predicate(&Operand::Value(guard)))
            .transpose()?;
        if let Some(start) = private::start_of(instruction) {
            return self.address_of_private(&instruction.operands, start);
        }
        let (code, operands) = (
            &mut Opcode::new(instruction.opcode),
            &instruction.operands[..],
        );
        match code.name {
            "mov" | "cvta" => self.copy(code, operands),
            "selp" => self.choose(code, operands),
            "cvt" => self.convert(code, operands),
            "setp" | "set" => self.compare(code, operands),
            "ld" | "ldu" | "st" => self.load_or_store(code, operands),
            "atom" | "red" => self.atomic(code, operands),
            "fence" | "membar" | "isspacep" | "alloca" | "stacksave" | "stackrestore" => {
                self.other_memory(code, operands)
            }
            "bar" | "barrier" => self.barrier(code, operands),
            "shfl" | "vote" | "match" | "activemask" => self.collective(code, operands),
            "bra" | "brx" | "call" | "ret" | "exit" | "trap" | "brkpt" | "nanosleep" => {
                self.control(code, operands)
            }
            "vadd" | "vsub" => self.accumulate(code, operands),
            _ if code
                .types
                .last()
                .is_some_and(|last| last.half().unwrap_or(*last).is_float()) =>
            {
                self.float(code, operands)
            }
            _ => self.integer(code, operands),
        }?;
        self.narrow_private(instruction)?;
        code.finish()
    }

    fn emit(&mut self, op: Op) {
        self.ops_since_fence = match op {
            Op::Fence(_) => 0,
            _ => self.ops_since_fence.saturating_add(1),
        };
        self.program.push(self.guard, op, self.position);
    }

    fn compute(&mut self, operation: Operation, sources: &[Source], target: Target) {
        self.emit(Op::Compute(Compute::new(operation, sources, target)));
    }

    /// Applies `scalar` to the sources, or to each half of them if their type is a pair.
    fn compute_by_halves(
        &mut self,
        of: ptx::Type,
        sources: &[Source],
        target: Target,
        scalar: impl Fn(&mut Self, &[Source], Target),
    ) {
        let Some(half) = of.half() else {
            return scalar(self, sources, target);
        };
        let field = ptx::Type::unsigned(half.bits);
        let results = [0, half.bits].map(|shift| {
            let extract =
                |source: &Source| self.derive(Operation::Extract(field, shift), &[*source]);
            let halves = Vec::from_iter(sources.iter().map(extract));
            let result = self.frame.temporary(half.bits);
            scalar(self, &halves, result);
            Source::from(result)
        });
        self.compute(Operation::Insert(field, half.bits), &results, target);
    }

    /// Computes into a temporary register.
    fn derive(&mut self, operation: Operation, sources: &[Source]) -> Source {
        let target = self.frame.temporary(64);
        self.compute(operation, sources, target);
        target.into()
    }
}
