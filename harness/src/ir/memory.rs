//! Follows values through memory, in the order of a function's text.
//!
//! Compilers fill a launch's arrays just before the call, so control flow can be ignored for
//! them. That would be wrong for the user's variables, so an integer that is loaded is never
//! replaced with the one that was stored.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Base, Call, Instruction, Operation, Result, Traced, Tracer, Type, Typed, Value};

/// An object's contents by offset: a size and a value. A cell of zeros may span several elements.
type Contents<'a> = BTreeMap<i64, (i64, Traced<'a>)>;

/// A [`Tracer`] that also remembers what was stored.
pub(crate) struct Memory<'m, 'a> {
    pub(crate) tracer: Tracer<'m, 'a>,
    objects: FxHashMap<Base<'a>, Contents<'a>>,
}

impl<'m, 'a> Memory<'m, 'a> {
    pub(crate) fn new(tracer: Tracer<'m, 'a>) -> Self {
        Self {
            tracer,
            objects: FxHashMap::default(),
        }
    }

    /// Reads the next instruction, applies its effect on memory, and returns its result.
    pub(crate) fn step(
        &mut self,
        instruction: &Instruction<'a>,
        operation: &Operation<'a>,
    ) -> Result<Traced<'a>> {
        let result = self.tracer.step(instruction, operation);
        match operation {
            Operation::Load {
                ty: ty @ Type::Pointer(_),
                address,
            } => {
                let address = self.tracer.value(address);
                if let Some(stored @ Traced::Relative(..)) = self.read(address)? {
                    self.tracer.bind(instruction.result, stored);
                    return Ok(stored);
                }
                // The next load from this place gives the same pointer.
                self.write(address, self.size(ty), result);
            }
            Operation::Store { stored, address } => {
                let address = self.tracer.value(address);
                self.assign(address, stored)?;
            }
            Operation::Insert {
                aggregate,
                element,
                index,
            } => {
                self.assign(result, aggregate)?;
                if let Some((offset, _)) = self.tracer.module.element(&aggregate.ty, *index) {
                    self.assign(result.offset(offset), element)?;
                }
            }
            Operation::Call(call) => self.intrinsic(call)?,
            _ => {}
        }
        Ok(result)
    }

    /// Applies a `memcpy`, `memmove` or `memset` of constant size.
    fn intrinsic(&mut self, call: &Call<'a>) -> Result<()> {
        let name = call.callee.global();
        let (Some(name), [target, source, size, ..]) = (
            name.and_then(|name| name.strip_prefix("llvm.mem")),
            &call.arguments[..],
        ) else {
            return Ok(());
        };
        match [target, source, size].map(|argument| self.tracer.value(&argument.value)) {
            [target, byte, Traced::Number(size)] if name.starts_with("set") => {
                let zero = Some(byte).filter(|byte| *byte == Traced::Number(0));
                self.write(target, size, zero.unwrap_or(Traced::Unknown));
            }
            [target, source, Traced::Number(size)] => self.copy(target, source, size)?,
            _ => {}
        }
        Ok(())
    }

    fn size(&self, ty: &Type<'_>) -> i64 {
        self.tracer
            .module
            .size_of(ty)
            .and_then(|size| size.try_into().ok())
            .unwrap_or(0)
    }

    /// Brings in a constant global's initializer when it is first needed.
    fn cells(&mut self, base: Base<'a>) -> Result<&Contents<'a>> {
        if let Base::Global(name) = base
            && !self.objects.contains_key(&base)
            && let Some(global) = self
                .tracer
                .module
                .global(name)
                .filter(|global| global.symbol.has("constant"))
            && let Some(value) = self.tracer.module.initializer(global)?
        {
            self.store(
                Traced::Relative(base, 0),
                &Typed {
                    ty: global.ty.clone(),
                    value,
                },
            );
        }
        Ok(self.objects.entry(base).or_default())
    }

    fn write(&mut self, address: Traced<'a>, size: i64, value: Traced<'a>) {
        let Traced::Relative(base, start) = address else {
            return;
        };
        let end = start.saturating_add(size.max(1));
        let cells = self.objects.entry(base).or_default();
        while let Some((&at, &(length, old))) = cells
            .range(..end)
            .next_back()
            .filter(|(at, cell)| at.saturating_add(cell.0) > start)
        {
            cells.remove(&at);
            if old == Traced::Number(0) {
                let old_end = at.saturating_add(length);
                cells.extend((at < start).then(|| (at, (start.saturating_sub(at), old))));
                cells.extend((old_end > end).then(|| (end, (old_end.saturating_sub(end), old))));
            }
        }
        cells.insert(start, (size.max(1), value));
    }

    /// Stores any operand. A local that holds an aggregate stands for an object with its content.
    fn assign(&mut self, address: Traced<'a>, stored: &Typed<'a>) -> Result<()> {
        if let (Value::Local(name), Type::Array(..) | Type::Struct { .. }) =
            (&stored.value, self.tracer.module.resolve(&stored.ty))
        {
            return self.copy(address, self.tracer.local(name), self.size(&stored.ty));
        }
        self.store(address, stored);
        Ok(())
    }

    fn store(&mut self, address: Traced<'a>, stored: &Typed<'a>) {
        let Value::Aggregate(elements) = &stored.value else {
            let value = self.tracer.value(&stored.value);
            return self.write(address, self.size(&stored.ty), value);
        };
        for (index, element) in (0..).zip(elements) {
            if let Some((offset, _)) = self.tracer.module.element(&stored.ty, index) {
                self.store(address.offset(offset), element);
            }
        }
    }

    /// The value at an address, or `None` if nothing was stored there.
    pub(crate) fn read(&mut self, address: Traced<'a>) -> Result<Option<Traced<'a>>> {
        let Traced::Relative(base, offset) = address else {
            return Ok(None);
        };
        let cell = self
            .cells(base)?
            .range(..=offset)
            .next_back()
            .filter(|(at, cell)| at.saturating_add(cell.0) > offset);
        Ok(cell.map(|(&at, &(_, value))| {
            if at == offset || value == Traced::Number(0) {
                value
            } else {
                Traced::Unknown
            }
        }))
    }

    fn copy(&mut self, target: Traced<'a>, source: Traced<'a>, size: i64) -> Result<()> {
        let mut copied = Vec::new();
        if let Traced::Relative(base, start) = source {
            let end = start.saturating_add(size.max(0));
            let cells = self.cells(base)?.range(start..end);
            copied.extend(cells.map(|(&at, &(length, value))| {
                (
                    at.wrapping_sub(start),
                    length.min(end.saturating_sub(at)),
                    value,
                )
            }));
        }
        self.write(target, size, Traced::Unknown);
        for (offset, length, value) in copied {
            self.write(target.offset(offset), length, value);
        }
        Ok(())
    }
}
