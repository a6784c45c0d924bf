//! Evaluates a function without running it, to learn what its calls are given and when they happen.
//!
//! ```llvm
//! %0 = load i32, ptr %lo.addr
//! %1 = load ptr, ptr %x.addr
//! %start = getelementptr double, ptr %1, i32 %0
//! ```
//!
//! Here `%start` is the [`Term`] `x + 8*lo`, as it would be after any other instructions that compute
//! the same. Each block is visited once, under the [`Condition`] that leads to it.

mod compute;
mod condition;
mod flow;
mod locals;
mod memory;
mod print;
mod term;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

pub(crate) use condition::{Condition, Conditions};
pub(crate) use term::{Term, Terms};

use super::{Call, Instruction, Module, Operation, REFERENCE_SUFFIX, Result, Type, Typed, Value};
use locals::Local;
use memory::{Cell, Content, History, Memory};
use term::{Atom, AtomId, Test};

/// How a value that cannot be decoded is printed.
pub(crate) const UNKNOWN: &str = "unknown";

const DEVICE: &str = "device";

/// The values of a function, by name.
type Values<'a> = FxHashMap<&'a str, Term>;

pub(crate) struct EvaluatedCall<'a> {
    /// Empty for a call through a pointer that is not known.
    pub(crate) callee: &'a str,
    pub(crate) arguments: Vec<Term>,
    /// See [`Instruction::position`].
    pub(crate) position: usize,
}

/// Gives calls their meaning. It may evaluate the callee.
pub(crate) trait CallHandler<'m, 'a> {
    /// Returns the call's result, or `None` if the callee is the user's and may do anything.
    fn call(
        &mut self,
        evaluator: &mut Evaluator<'m, 'a>,
        call: &EvaluatedCall<'a>,
    ) -> Result<Option<Term>>;
}

/// A variable, and a constant offset from its start.
pub(crate) struct Place<'a> {
    pub(crate) ty: Type<'a>,
    pub(crate) start: Term,
    pub(crate) offset: i64,
}

pub(crate) struct Evaluator<'m, 'a> {
    pub(crate) module: &'m Module<'a>,
    pub(crate) terms: Terms<'a>,
    /// When the current instruction is executed.
    pub(crate) condition: Condition,
    /// When the program ends, or an exception is thrown, in the code evaluated so far.
    pub(crate) stops: Condition,
    /// Whether a value that changes in a loop is taken as it is in the first iteration.
    pub(crate) stays_in_first_iteration: bool,
    memory: Memory,
    locals: FxHashMap<AtomId, Local<'a>>,
    epoch: u32,
}

impl<'m, 'a> Evaluator<'m, 'a> {
    pub(crate) fn new(module: &'m Module<'a>) -> Self {
        Self {
            module,
            terms: Terms::new(),
            condition: Condition::ALWAYS,
            stops: Condition::NEVER,
            stays_in_first_iteration: false,
            memory: Memory::default(),
            locals: FxHashMap::default(),
            epoch: 0,
        }
    }

    /// The address of a new object that belongs to the compiler, such as a task.
    pub(crate) fn temporary(&mut self) -> Term {
        self.allocate(Local::TEMPORARY)
    }

    /// The result of a call whose arguments are not shown.
    pub(crate) fn result_of(&mut self, name: &'a str) -> Term {
        self.call_term(name, Vec::new())
    }

    /// The address that the device has for a host address.
    pub(crate) fn on_device(&mut self, address: Term) -> Term {
        self.terms.operation(DEVICE, vec![address])
    }

    /// Whether the current instruction is reached only by an exception.
    pub(crate) fn is_unwinding(&mut self) -> bool {
        let throws = self.terms.test(Test::Throws);
        self.terms.conditions.implies(self.condition, throws)
    }

    fn call_term(&mut self, name: &'a str, operands: Vec<Term>) -> Term {
        let id = self.terms.fresh_id();
        self.terms.atom(Atom::Operation { name, operands, id })
    }

    fn allocate(&mut self, local: Local<'a>) -> Term {
        let (id, name) = (self.terms.fresh_id(), local.name.clone());
        let address = self.terms.atom(Atom::Local { id, name });
        self.locals
            .extend(self.terms.object(address).zip(Some(local)));
        address
    }

    fn local(&self, address: Term) -> Option<&Local<'a>> {
        self.locals.get(&self.terms.object(address)?)
    }

    /// The variable of known size that an address is at a constant distance from.
    pub(crate) fn place(&self, address: Term) -> Option<Place<'a>> {
        let ty = match self.terms.only(address)? {
            (Atom::Local { name: Some(_), .. }, 1) => self.local(address)?.ty.clone()?,
            (Atom::Global(name), 1) => {
                let global = self.module.global(name).filter(|own| own.is_defined());
                global?.ty.clone()
            }
            _ => return None,
        };
        let offset = address.offset();
        let start = address.plus(offset.wrapping_neg());
        Some(Place { ty, start, offset })
    }

    /// Evaluates an instruction that neither ends a block nor is a `phi`.
    fn step(
        &mut self,
        instruction: &Instruction<'a>,
        values: &Values<'a>,
        handler: &mut impl CallHandler<'m, 'a>,
    ) -> Result<Term> {
        Ok(match self.module.operation(instruction)? {
            Operation::Load { ty, address } => {
                let address = self.value(&address, values);
                if !self.is_aggregate(&ty) {
                    return Ok(self.load(address));
                }
                // An aggregate stands for an object that holds it.
                let copy = self.temporary();
                self.copy(copy, address, self.size(&ty))?;
                copy
            }
            Operation::Store { stored, address } => {
                let address = self.value(&address, values);
                self.store(address, &stored, values)?;
                Term::ZERO
            }
            Operation::Insert {
                aggregate,
                element,
                indices,
            } => {
                let copy = self.temporary();
                self.store(copy, &aggregate, values)?;
                let indices = Vec::from_iter([0].into_iter().chain(indices).map(Term::constant));
                let address = self.element(copy, &aggregate.ty, &indices);
                self.store(address, &element, values)?;
                copy
            }
            Operation::Update { address } => {
                let address = self.value(&address, values);
                self.clobber(address);
                self.result_of(instruction.opcode)
            }
            Operation::Call(call) => self.call(instruction, &call, values, handler)?,
            Operation::Compute(Value::Expression(expression)) => {
                let is_exact = instruction.operands.starts_with("exact ");
                self.expression(&expression, is_exact, values)
            }
            _ => self.other(instruction, values),
        })
    }

    fn call(
        &mut self,
        instruction: &Instruction<'a>,
        call: &Call<'a>,
        values: &Values<'a>,
        handler: &mut impl CallHandler<'m, 'a>,
    ) -> Result<Term> {
        let callee = self.value(&call.callee, values);
        let callee = self.terms.global(callee).unwrap_or_default();
        let arguments = call.arguments.iter();
        let arguments = Vec::from_iter(arguments.map(|own| self.value(&own.value, values)));
        match (callee.strip_prefix("llvm."), &arguments[..]) {
            (Some(name), &[target, source, size, ..]) if name.starts_with("mem") => {
                match (size.number(), name.starts_with("memset")) {
                    (Some(size), false) => self.copy(target, source, size)?,
                    (Some(size), true) if source == Term::ZERO => {
                        self.write(target, size, Content::Value(source));
                    }
                    _ => self.clobber(target),
                }
                return Ok(Term::ZERO);
            }
            (Some(name), &[same, ..])
                if name.starts_with("expect") || name.starts_with("threadlocal") =>
            {
                return Ok(same);
            }
            (Some(name), _) if name.starts_with("lifetime") => return Ok(Term::ZERO),
            (Some(name), _) => return Ok(self.terms.operation(name, arguments)),
            (None, _) => {}
        }
        let call = EvaluatedCall {
            callee,
            arguments,
            position: instruction.position(),
        };
        if let Some(result) = handler.call(self, &call)? {
            return Ok(result);
        }
        call.arguments.iter().for_each(|own| self.clobber(*own));
        self.epoch += 1;
        let name = if callee.is_empty() { "call" } else { callee };
        Ok(self.call_term(name, call.arguments))
    }

    fn is_aggregate(&self, ty: &Type<'a>) -> bool {
        matches!(
            self.module.resolve(ty),
            Type::Array(..) | Type::Struct { .. }
        )
    }

    pub(crate) fn size(&self, ty: &Type<'_>) -> i64 {
        let size = self.module.size_of(ty);
        size.and_then(|size| size.try_into().ok()).unwrap_or(0)
    }

    /// Forgets what the object at `address` holds.
    pub(crate) fn clobber(&mut self, address: Term) {
        if let Some(object) = self.terms.object(address) {
            self.memory.forget(object);
        }
        self.note_write(address);
    }

    fn note_write(&mut self, address: Term) {
        self.epoch += u32::from(!self.local(address).is_some_and(|own| own.is_transparent));
    }

    fn write(&mut self, address: Term, size: i64, content: Content) {
        let history = vec![(self.condition, content)];
        self.write_cell(address, Cell { size, history });
    }

    fn write_cell(&mut self, address: Term, cell: Cell) {
        match (self.terms.only(address), self.terms.object(address)) {
            (Some(_), Some(object)) => {
                self.memory.write(object, address.offset(), cell);
                self.note_write(address);
            }
            _ => self.clobber(address),
        }
    }

    /// Stores a value that is no aggregate.
    pub(crate) fn assign(&mut self, address: Term, ty: &Type<'_>, value: Term) {
        // Under `use_device_ptr`, a compiler declares the pointer anew, and each in its own way.
        if let Some((Atom::Operation { name: DEVICE, .. }, _)) = self.terms.only(value)
            && let Some(object) = self.terms.object(address)
            && let Some(local) = self.locals.get_mut(&object)
        {
            local.is_transparent = true;
        }
        self.write(address, self.size(ty), Content::Value(value));
    }

    fn store(&mut self, address: Term, stored: &Typed<'a>, values: &Values<'a>) -> Result<()> {
        match &stored.value {
            Value::Aggregate(elements) => {
                for (index, element) in (0..).zip(elements) {
                    if let Some((offset, _)) = self.module.element(&stored.ty, index) {
                        self.store(address.plus(offset), element, values)?;
                    }
                }
            }
            Value::Undefined => {}
            value => {
                let term = self.value(value, values);
                if matches!(value, Value::Local(_)) && self.is_aggregate(&stored.ty) {
                    self.copy(address, term, self.size(&stored.ty))?;
                } else {
                    self.assign(address, &stored.ty, term);
                }
            }
        }
        Ok(())
    }

    fn copy(&mut self, target: Term, source: Term, size: i64) -> Result<()> {
        // Nothing is read back from a variable, so its initializer need not be.
        let is_followed = self.local(target).is_some_and(|own| own.is_copied);
        let is_known = match self.local(source) {
            Some(local) => local.is_copied,
            None => is_followed && self.read_constant(source)?,
        };
        let cells = Vec::from_iter(
            is_known
                .then(|| self.cells(source, size))
                .into_iter()
                .flatten(),
        );
        // What was never stored in a temporary stays so in its copy.
        if self.local(source).is_none_or(|own| own.name.is_some()) {
            self.write(target, size, Content::CopyOf(source));
        }
        for (offset, mut cell) in cells {
            for (guard, _) in &mut cell.history {
                *guard = self.terms.conditions.and(*guard, self.condition);
            }
            self.write_cell(target.plus(offset), cell);
        }
        Ok(())
    }

    /// Whether the address is in a constant of the module. Its initializer is stored on first use.
    fn read_constant(&mut self, address: Term) -> Result<bool> {
        let global = self.terms.global(address);
        let Some(global) = global
            .and_then(|name| self.module.global(name))
            .filter(|global| global.symbol.has("constant"))
        else {
            return Ok(false);
        };
        let object = self.terms.object(address);
        if !object.is_some_and(|object| self.memory.has(object))
            && let Some(value) = self.module.initializer(global)?
        {
            let before = (self.condition, self.epoch);
            self.condition = Condition::ALWAYS;
            let (start, ty) = (address.offset().wrapping_neg(), global.ty.clone());
            self.store(
                address.plus(start),
                &Typed { ty, value },
                &Values::default(),
            )?;
            (self.condition, self.epoch) = before;
        }
        Ok(true)
    }

    fn cells(&self, address: Term, size: i64) -> Vec<(i64, Cell)> {
        let object = self.terms.only(address).and(self.terms.object(address));
        object.map_or(Vec::new(), |object| {
            self.memory.cells(object, address.offset(), size)
        })
    }

    fn history(&self, address: Term) -> History {
        let cell = self.cells(address, 1).pop();
        cell.map_or(Vec::new(), |(_, cell)| cell.history)
    }

    fn load(&mut self, address: Term) -> Term {
        // On the host, the reference pointer of a variable always points to it.
        let pointer = self
            .terms
            .global(address)
            .filter(|name| name.ends_with(REFERENCE_SUFFIX));
        if let Some(name) = pointer.and_then(|name| self.module.global(name)?.references().next()) {
            return self.terms.atom(Atom::Global(name));
        }
        let is_transparent = self.local(address).is_some_and(|own| own.is_transparent);
        let history = is_transparent.then(|| self.history(address));
        let known = history.and_then(|history| self.latest(&history));
        known.unwrap_or_else(|| self.content(Content::CopyOf(address)))
    }

    fn content(&mut self, content: Content) -> Term {
        let epoch = self.epoch;
        match content {
            Content::Value(value) => value,
            Content::CopyOf(address) => {
                let ty = match self.terms.global(address) {
                    Some(name) => self.module.global(name).map(|global| &global.ty),
                    None => self.local(address).and_then(|local| local.ty.as_ref()),
                };
                let is_part = address.offset() == 0
                    && self.terms.only(address).is_some()
                    && ty.is_some_and(|ty| self.is_aggregate(ty));
                self.terms.atom(Atom::Load {
                    address,
                    epoch,
                    is_part,
                })
            }
        }
    }

    /// What an address holds, or `None` if nothing was stored there.
    pub(crate) fn read(&mut self, address: Term) -> Result<Option<Term>> {
        self.read_constant(address)?;
        Ok(self.latest(&self.history(address)))
    }

    /// What an address held before the last store to it.
    pub(crate) fn replaced(&mut self, address: Term) -> Option<Term> {
        self.latest(self.history(address).split_last()?.1)
    }

    fn latest(&mut self, history: &[(Condition, Content)]) -> Option<Term> {
        let (&(guard, content), earlier) = history.split_last()?;
        if self.terms.conditions.implies(self.condition, guard) {
            return Some(self.content(content));
        }
        let both = self.terms.conditions.and(self.condition, guard);
        if both == Condition::NEVER {
            return self.latest(earlier);
        }
        let (value, before) = (self.content(content), self.condition);
        let unless = self.terms.conditions.not(guard);
        self.condition = self.terms.conditions.and(before, unless);
        let otherwise = self.latest(earlier).unwrap_or(value);
        self.condition = before;
        Some(self.choice(guard, value, otherwise))
    }

    /// The value that is `then` where `condition` holds, on the paths that lead here.
    fn choice(&mut self, condition: Condition, then: Term, otherwise: Term) -> Term {
        let condition = self.terms.conditions.given(condition, self.condition);
        self.terms.choice(condition, then, otherwise)
    }
}
