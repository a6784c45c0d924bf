//! Follows constants and addresses through memory, in the order of a function's text.
//!
//! Compilers fill a launch's arrays just before the call, so control flow can be ignored for
//! them. It cannot for the user's variables: an integer that is loaded counts as dynamic.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::ir::{self, Module, Type, Typed, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Base<'a> {
    Global(&'a str),
    /// A stack slot, or whatever an unknown pointer points at.
    Object(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Known<'a> {
    Number(i64),
    Address(Base<'a>, i64),
    Dynamic,
}

impl<'a> Known<'a> {
    pub(crate) fn number(self) -> Option<i64> {
        match self {
            Self::Number(number) => Some(number),
            _ => None,
        }
    }

    pub(crate) fn global(self) -> Option<&'a str> {
        match self {
            Self::Address(Base::Global(name), _) => Some(name),
            _ => None,
        }
    }

    pub(crate) fn offset(self, by: i64) -> Self {
        match self {
            Self::Number(number) => Self::Number(number.wrapping_add(by)),
            Self::Address(base, offset) => Self::Address(base, offset.wrapping_add(by)),
            Self::Dynamic => Self::Dynamic,
        }
    }
}

impl std::fmt::Display for Known<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            _ => out.write_str("dynamic"),
        }
    }
}

pub(crate) type Locals<'a> = FxHashMap<&'a str, Known<'a>>;

/// The value of a constant.
pub(crate) fn fold<'a>(module: &Module<'a>, value: &Value<'a>) -> Known<'a> {
    evaluate(module, &Locals::default(), value)
}

pub(crate) fn evaluate<'a>(
    module: &Module<'a>,
    locals: &Locals<'a>,
    value: &Value<'a>,
) -> Known<'a> {
    let expression = match value {
        Value::Integer(number) => {
            return i64::try_from(*number).map_or(Known::Dynamic, Known::Number);
        }
        Value::Zero => return Known::Number(0),
        Value::Global(name) => return Known::Address(Base::Global(name), 0),
        Value::Local(name) => return locals.get(name).copied().unwrap_or(Known::Dynamic),
        Value::Expression(expression) => expression,
        _ => return Known::Dynamic,
    };
    let Some((first, rest)) = expression.operands.split_first() else {
        return Known::Dynamic;
    };
    let left = evaluate(module, locals, &first.value);
    let mut rest = rest
        .iter()
        .map(|operand| evaluate(module, locals, &operand.value));
    let result = match (expression.opcode, &expression.ty, left) {
        ("getelementptr", Some(ty), _) => {
            element_offset(module, ty, rest).map(|offset| left.offset(offset))
        }
        ("zext", _, Known::Number(number)) => match first.ty {
            Type::Integer(bits @ ..63) => Some(Known::Number(number & ((1 << bits) - 1))),
            _ => Some(left),
        },
        ("trunc", Some(Type::Integer(bits @ 1..64)), Known::Number(number)) => {
            Some(Known::Number(number << (64 - bits) >> (64 - bits)))
        }
        (_, Some(_), _) => Some(left),
        (opcode, None, _) => rest
            .next()
            .and_then(|right| arithmetic(opcode, left, right)),
    };
    result.unwrap_or(Known::Dynamic)
}

/// The bytes that a `getelementptr` adds, if all its indices are constants.
pub(crate) fn constant_offset<'v, 'a: 'v>(
    module: &Module<'a>,
    ty: &Type<'a>,
    indices: impl Iterator<Item = &'v Value<'a>>,
) -> Option<i64> {
    element_offset(module, ty, indices.map(|index| fold(module, index)))
}

fn element_offset<'t, 'a>(
    module: &'t Module<'a>,
    mut ty: &'t Type<'a>,
    indices: impl Iterator<Item = Known<'a>>,
) -> Option<i64> {
    let mut total = 0_i64;
    for (position, index) in indices.enumerate() {
        let Known::Number(index) = index else {
            return None;
        };
        let offset;
        (offset, ty) = match position {
            0 => (
                i64::try_from(module.size_of(ty)?)
                    .ok()?
                    .checked_mul(index)?,
                ty,
            ),
            _ => module.element(ty, index)?,
        };
        total = total.checked_add(offset)?;
    }
    Some(total)
}

fn arithmetic<'a>(opcode: &str, left: Known<'a>, right: Known<'a>) -> Option<Known<'a>> {
    let (left, right) = match (left, right) {
        (Known::Number(left), Known::Number(right)) => (left, right),
        // The size of a struct's mapped part is spelt as the distance between two members.
        (Known::Address(first, left), Known::Address(second, right))
            if first == second && opcode == "sub" =>
        {
            (left, right)
        }
        _ => return None,
    };
    let number = match opcode {
        "add" => left.checked_add(right),
        "sub" => left.checked_sub(right),
        "mul" => left.checked_mul(right),
        "sdiv" => left.checked_div(right),
        "udiv" if left >= 0 && right > 0 => Some(left / right),
        "shl" => left.checked_shl(right.try_into().ok()?),
        "and" => Some(left & right),
        "or" => Some(left | right),
        "xor" => Some(left ^ right),
        _ => None,
    };
    number.map(Known::Number)
}

/// Each object's cells by offset: a size and a value. A cell of zeros may span several elements.
pub(crate) struct Memory<'m, 'a> {
    module: &'m Module<'a>,
    objects: FxHashMap<Base<'a>, BTreeMap<i64, (i64, Known<'a>)>>,
    allocated: usize,
}

impl<'m, 'a> Memory<'m, 'a> {
    pub(crate) fn new(module: &'m Module<'a>) -> Self {
        Self {
            module,
            objects: FxHashMap::default(),
            allocated: 0,
        }
    }

    pub(crate) fn allocate(&mut self) -> Known<'a> {
        self.allocated += 1;
        Known::Address(Base::Object(self.allocated), 0)
    }

    fn size(&self, ty: &Type<'_>) -> i64 {
        self.module
            .size_of(ty)
            .and_then(|size| size.try_into().ok())
            .unwrap_or(0)
    }

    /// Brings in a constant global's initializer when it is first needed.
    fn cells(&mut self, base: Base<'a>) -> ir::Result<&BTreeMap<i64, (i64, Known<'a>)>> {
        if let Base::Global(name) = base
            && !self.objects.contains_key(&base)
            && let Some(global) = self
                .module
                .global(name)
                .filter(|global| global.symbol.has("constant"))
            && let Some(value) = self.module.initializer(global)?
        {
            self.store(
                Known::Address(base, 0),
                &Typed {
                    ty: global.ty.clone(),
                    value,
                },
                &Locals::default(),
            );
        }
        Ok(self.objects.entry(base).or_default())
    }

    pub(crate) fn write(&mut self, address: Known<'a>, size: i64, value: Known<'a>) {
        let Known::Address(base, start) = address else {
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
            if old == Known::Number(0) {
                let old_end = at.saturating_add(length);
                cells.extend((at < start).then(|| (at, (start.saturating_sub(at), old))));
                cells.extend((old_end > end).then(|| (end, (old_end.saturating_sub(end), old))));
            }
        }
        cells.insert(start, (size.max(1), value));
    }

    /// Stores any operand. A local that holds an aggregate stands for an object with its content.
    pub(crate) fn assign(
        &mut self,
        address: Known<'a>,
        stored: &Typed<'a>,
        locals: &Locals<'a>,
    ) -> ir::Result<()> {
        if let (Value::Local(_), Type::Array(..) | Type::Struct { .. }) =
            (&stored.value, self.module.resolve(&stored.ty))
        {
            return self.copy(
                address,
                evaluate(self.module, locals, &stored.value),
                self.size(&stored.ty),
            );
        }
        self.store(address, stored, locals);
        Ok(())
    }

    fn store(&mut self, address: Known<'a>, stored: &Typed<'a>, locals: &Locals<'a>) {
        let Value::Aggregate(elements) = &stored.value else {
            return self.write(
                address,
                self.size(&stored.ty),
                evaluate(self.module, locals, &stored.value),
            );
        };
        for (index, element) in (0..).zip(elements) {
            if let Some((offset, _)) = self.module.element(&stored.ty, index) {
                self.store(address.offset(offset), element, locals);
            }
        }
    }

    /// `None` where nothing was stored.
    pub(crate) fn read(&mut self, address: Known<'a>) -> ir::Result<Option<Known<'a>>> {
        let Known::Address(base, offset) = address else {
            return Ok(None);
        };
        let cell = self
            .cells(base)?
            .range(..=offset)
            .next_back()
            .filter(|(at, cell)| at.saturating_add(cell.0) > offset);
        Ok(cell.map(|(&at, &(_, value))| {
            if at == offset || value == Known::Number(0) {
                value
            } else {
                Known::Dynamic
            }
        }))
    }

    /// Two loads from one place give one pointer, even if it is unknown.
    pub(crate) fn load_pointer(
        &mut self,
        address: Known<'a>,
        ty: &Type<'_>,
    ) -> ir::Result<Known<'a>> {
        if let Some(known @ Known::Address(..)) = self.read(address)? {
            return Ok(known);
        }
        let pointer = self.allocate();
        self.write(address, self.size(ty), pointer);
        Ok(pointer)
    }

    pub(crate) fn copy(
        &mut self,
        target: Known<'a>,
        source: Known<'a>,
        size: i64,
    ) -> ir::Result<()> {
        let mut copied = Vec::new();
        if let Known::Address(base, start) = source {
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
        self.write(target, size, Known::Dynamic);
        for (offset, length, value) in copied {
            self.write(target.offset(offset), length, value);
        }
        Ok(())
    }
}
