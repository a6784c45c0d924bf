//! Lays out a function's registers and stack, and looks up its names.
//!
//! Parameters live in registers, eight bytes in each, unless their address is taken.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Decoder;
use crate::nvidia::{
    program::{Access, Function, Op, Parameter, RESULT_REGISTERS, Source, Target},
    ptx::{self, MAX_NESTING, Operand, Space, Statement, Type, Value, Variable},
};

const MAX_REGISTERS: u64 = 1 << 17;
/// More than any one instruction needs.
const TEMPORARIES: u32 = 12;

#[derive(Clone, Copy)]
pub(super) enum Binding {
    Register(Target),
    /// The first register, and the size in bytes.
    Parameter(u32, u64),
    /// An offset from the register `Frame::stack`.
    Local(u64),
}

#[derive(Default)]
pub(super) struct Frame<'t> {
    /// By name and scope. For `%r<5>`, the first register and the count.
    names: FxHashMap<(&'t str, usize), (Binding, Option<u64>)>,
    /// The scope around each but the outermost, which is scope 0.
    parents: Vec<usize>,
    pub(super) scope: usize,
    /// By the index of the declaring statement.
    planned: FxHashMap<usize, Binding>,
    /// The registers that hold the stack frame's address and the carry flag. Temporaries follow.
    pub(super) stack: u32,
    pub(super) carry: u32,
    temporaries: u32,
    pub(super) registers: u32,
}

fn words(variable: &Variable<'_>) -> u64 {
    variable.bytes.div_ceil(8)
}

impl<'t> Frame<'t> {
    pub(super) fn open(&mut self) {
        self.parents.push(self.scope);
        self.scope = self.parents.len();
    }

    pub(super) fn close(&mut self) {
        let outer = self.enclosing(self.scope).nth(1);
        self.scope = outer.unwrap_or(0);
    }

    pub(super) fn enclosing(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |inner| {
            Some(self.parents[inner.checked_sub(1)?])
        })
    }

    pub(super) fn declare(&mut self, statement: usize, variable: &Variable<'t>) {
        if let Some(binding) = self.planned.get(&statement) {
            self.names
                .insert((variable.name, self.scope), (*binding, variable.numbered));
        }
    }

    pub(super) fn find(&self, name: &str) -> Option<Binding> {
        let (prefix, number) = ptx::split_number(name).unzip();
        let prefix = prefix.unwrap_or(name);
        self.enclosing(self.scope).find_map(|scope| {
            match (self.names.get(&(prefix, scope)), number) {
                (Some(&(Binding::Register(first), Some(count))), Some(number))
                    if u64::from(number) < count =>
                {
                    Some(Binding::Register(Target {
                        register: first.register + number,
                        ..first
                    }))
                }
                _ => self
                    .names
                    .get(&(name, scope))
                    .filter(|found| found.1.is_none())
                    .map(|found| found.0),
            }
        })
    }

    pub(super) fn temporary(&mut self, bits: u32) -> Target {
        self.temporaries += 1;
        Target {
            register: self.carry + 1 + self.temporaries % TEMPORARIES,
            bits,
        }
    }

    pub(super) fn free_temporaries(&mut self) {
        self.temporaries = 0;
    }

    /// Gives the variables of a call the callee's first registers. Returns how many those are.
    fn plan_call(
        &mut self,
        operands: &[Operand<'t>],
        declared: &FxHashMap<&str, (usize, &Variable<'t>)>,
    ) -> u64 {
        let mut next = 0;
        for operand in operands {
            let Operand::List(values) = operand else {
                // The callee's name stands between the result and the arguments.
                next = next.max(RESULT_REGISTERS.into());
                continue;
            };
            for value in values {
                if let Value::Name(name, _) = value
                    && let Some((statement, variable)) = declared.get(name)
                {
                    let register = self.registers + next.min(MAX_REGISTERS) as u32;
                    self.planned
                        .insert(*statement, Binding::Parameter(register, variable.bytes));
                    next += words(variable);
                }
            }
        }
        next
    }
}

/// The names that instructions use as values.
fn named_values<'t>(body: &[Statement<'t>]) -> FxHashSet<&'t str> {
    let operands = ptx::instructions(body).flat_map(|instruction| &instruction.operands);
    let name = |operand: &Operand<'t>| match operand {
        Operand::Value(Value::Name(name, _)) if !name.starts_with('%') => Some(*name),
        _ => None,
    };
    operands.filter_map(name).collect()
}

impl<'t> Decoder<'_, 't> {
    /// Plans the frame, adds the function to the program, and emits its prologue.
    pub(super) fn enter(
        &mut self,
        function: &ptx::Function<'t>,
        body: &[Statement<'t>],
    ) -> ptx::Result<()> {
        let (frame, addressed) = (&mut self.frame, named_values(body));
        let past = |line, limit: String| ptx::Error {
            line,
            message: format!("`{}` is past the limit of {limit}", function.name),
        };
        let mut registers = 0_u64;
        let mut take = |count: u64, line| {
            let first = registers as u32;
            registers = registers.saturating_add(count);
            (registers <= MAX_REGISTERS)
                .then_some(first)
                .ok_or_else(|| past(line, format!("{MAX_REGISTERS} registers")))
        };
        let (mut stack_bytes, mut stack_align) = (0_u64, 8);
        let mut place = |variable: &Variable<'_>| {
            let align = variable.align.max(8);
            let offset = stack_bytes.next_multiple_of(align);
            (stack_bytes, stack_align) = (offset + 8 * words(variable), align.max(stack_align));
            offset
        };

        let (mut parameters, mut spills, mut end) = (Vec::new(), Vec::new(), 0_u64);
        for result in &function.results {
            let binding = Binding::Parameter(take(words(result), result.line)?, result.bytes);
            frame.names.insert((result.name, 0), (binding, None));
        }
        let used = take(0, 0)?;
        take(RESULT_REGISTERS.saturating_sub(used).into(), 0)?;
        for parameter in &function.parameters {
            let first = take(words(parameter), parameter.line)?;
            let binding = if addressed.contains(parameter.name) {
                let offset = place(parameter);
                spills.extend(
                    (0..words(parameter)).map(|word| (first + word as u32, offset + 8 * word)),
                );
                Binding::Local(offset)
            } else {
                Binding::Parameter(first, parameter.bytes)
            };
            frame.names.insert((parameter.name, 0), (binding, None));
            let offset = end.next_multiple_of(parameter.align);
            end = offset + parameter.bytes;
            parameters.push(Parameter {
                offset,
                bytes: parameter.bytes,
            });
        }
        frame.stack = take(u64::from(2 + TEMPORARIES), 0)?;
        frame.carry = frame.stack + 1;

        let (mut depth, mut line) = (0, 0);
        let mut depot = None;

        for (index, statement) in body.iter().enumerate() {
            match statement {
                Statement::Open if depth == MAX_NESTING => {
                    return Err(past(line, format!("{MAX_NESTING} nested blocks")));
                }
                Statement::Open => depth += 1,
                Statement::Close => depth -= 1,
                Statement::Instruction(instruction) => line = instruction.line,
                Statement::Declaration(variable) if variable.space == Space::Register => {
                    let register = take(
                        variable.numbered.unwrap_or(variable.length.into()),
                        variable.line,
                    )?;
                    frame.planned.insert(
                        index,
                        Binding::Register(Target {
                            register,
                            bits: variable.element.bits,
                        }),
                    );
                }
                Statement::Declaration(variable) if variable.space == Space::Local => {
                    let offset = place(variable);
                    frame.planned.insert(index, Binding::Local(offset));
                    if variable.name.starts_with(ptx::DEPOT) {
                        depot = Some((variable, offset));
                    }
                }
                _ => {}
            }
        }
        frame.registers = take(0, 0)?;

        let (mut declared, mut window) = (FxHashMap::default(), 0);
        for (index, statement) in body.iter().enumerate() {
            match statement {
                Statement::Declaration(variable) if variable.space == Space::Parameter => {
                    declared.insert(variable.name, (index, variable));
                }
                Statement::Instruction(call) if call.opcode.starts_with("call") => {
                    window = frame.plan_call(&call.operands, &declared).max(window);
                    line = call.line;
                }
                _ => {}
            }
        }
        take(window, line)?;

        if let Some((depot, offset)) = depot {
            self.find_privates(body, depot, offset);
        }
        let frame = &self.frame;
        self.program.functions.push(Function {
            name: function.name.into(),
            linkage: function.linkage,
            is_kernel: function.is_kernel,
            hides_scalars: false,
            entry: self.program.code.len() as u32,
            parameters,
            passed: frame.stack,
            registers: frame.registers,
            extent: frame.registers + window as u32,
            stack_align,
            max_threads: function
                .max_threads
                .or(function.required_threads)
                .map(|sizes| sizes.into_iter().fold(1, u64::saturating_mul)),
            required_threads: function.required_threads,
            shared_bytes: 0,
            has_soft_stack: false,
        });
        let stack = Target {
            register: frame.stack,
            bits: 64,
        };
        if stack_bytes > 0 {
            self.emit(Op::Allocate(
                Source::Constant(stack_bytes),
                stack_align,
                stack,
            ));
        }
        for (register, offset) in spills {
            let access = Access::plain(stack.into(), offset, Type::WORD);
            self.emit(Op::Store(access, Source::Register(register)));
        }
        Ok(())
    }
}
