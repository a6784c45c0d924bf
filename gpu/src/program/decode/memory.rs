//! Loads, stores, atomics, fences and the stack.

use super::{
    Decoded, Decoder, Opcode, Refusal,
    float::{Scalar, over_pairs},
    frame::Binding,
    invalid,
    operand::{elements, exactly},
};
use crate::{
    address,
    lanes::lanewise,
    program::{
        Access, Atomic, Atomicity, Flow, Op, Source, Target,
        ieee::{Arithmetic, Format, NEAREST},
    },
    ptx::{Operand, Space, Type, Value},
};

const SCOPES: [&str; 5] = ["cta", "cluster", "gpu", "gl", "sys"];
const CACHE_HINTS: [&str; 8] = ["nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt"];

/// An ordering, as the fences before and after a relaxed access.
struct Ordering {
    is_atomic: bool,
    releases: bool,
    acquires: bool,
}

impl Ordering {
    fn take(code: &mut Opcode<'_>) -> Self {
        code.take_any(&SCOPES);
        let name = code
            .take_any(&[
                "weak", "volatile", "relaxed", "acquire", "release", "acq_rel",
            ])
            .unwrap_or("weak");
        Self {
            is_atomic: name != "weak",
            releases: matches!(name, "release" | "acq_rel"),
            acquires: matches!(name, "acquire" | "acq_rel"),
        }
    }
}

fn address<'t>(operand: &Operand<'t>) -> Decoded<Value<'t>> {
    match operand {
        Operand::Address(address) => Ok(*address),
        _ => invalid("it needs an address in brackets"),
    }
}

fn update(name: &str, of: Type, space: Option<Space>) -> Decoded<Scalar> {
    let mask = of.mask();
    Ok(match name {
        "add" if of.is_float() => {
            let format = Format::of(of);
            // Only in global memory does the hardware flush, and only in single precision.
            let flushes = format == Format::Single && space != Some(Space::Shared);
            let flush = move |bits| if flushes { format.flush(bits) } else { bits };
            over_pairs(
                of,
                Box::new(move |old, a, _| {
                    flush(format.compute(Arithmetic::Add, NEAREST, [flush(old), flush(a), 0]))
                }),
            )
        }
        _ if !of.is_integer() => return Err(Refusal::Unsupported),
        "add" => Box::new(|old, a, _| old.wrapping_add(a)),
        "and" => Box::new(|old, a, _| old & a),
        "or" => Box::new(|old, a, _| old | a),
        "xor" => Box::new(|old, a, _| old ^ a),
        "exch" => Box::new(|_, a, _| a),
        "cas" => Box::new(move |old, a, b| if (old ^ a) & mask == 0 { b } else { old }),
        "inc" => Box::new(move |old, a, _| {
            if old & mask >= a & mask {
                0
            } else {
                old.wrapping_add(1)
            }
        }),
        "dec" => Box::new(move |old, a, _| {
            if old & mask == 0 || old & mask > a & mask {
                a
            } else {
                old - 1
            }
        }),
        "min" => Box::new(move |old, a, _| of.widen(old).min(of.widen(a)) as u64),
        "max" => Box::new(move |old, a, _| of.widen(old).max(of.widen(a)) as u64),
        _ => return Err(Refusal::Unsupported),
    })
}

impl<'t> Decoder<'_, 't> {
    fn access(
        &mut self,
        at: Value<'t>,
        space: Option<Space>,
        element: Type,
        atomicity: Atomicity,
    ) -> Decoded<Access> {
        let (base, offset) = self.displaced(at, Type::WORD)?;
        // A parameter that is reached through a pointer has been copied to the stack.
        let space = space.filter(|space| *space != Space::Parameter);
        if space == Some(Space::Register) || element.bits < 8 {
            return Err(Refusal::Unsupported);
        }
        Ok(Access {
            space,
            base,
            offset,
            element,
            align: element.bytes(),
            atomicity,
            may_overhang: false,
        })
    }

    fn fence_if(&mut self, is_needed: bool) {
        if is_needed {
            self.emit(Op::Fence);
        }
    }

    pub(super) fn load_or_store(
        &mut self,
        code: &mut Opcode<'t>,
        operands: &[Operand<'t>],
    ) -> Decoded {
        let ([element], [first, second], stores) =
            (code.types()?, exactly(operands)?, code.name == "st");
        let (at, values) = if stores {
            (address(first)?, elements(second)?)
        } else {
            (address(second)?, elements(first)?)
        };
        let (space, ordering) = (code.take_with(Space::named), Ordering::take(code));
        while code.take_any(&CACHE_HINTS).is_some() {}
        let length = code.take_with(|name| {
            [("v2", 2), ("v4", 4), ("v8", 8)]
                .into_iter()
                .find(|own| own.0 == name)
        });
        if values.len() != length.map_or(1, |length| length.1) {
            return invalid("it has the wrong number of elements");
        }
        let mut atomicity = if ordering.is_atomic {
            Atomicity::Atomic
        } else {
            Atomicity::Plain
        };
        if let Value::Name(name, offset) = at {
            if let Some(Binding::Parameter(register, bytes)) = self.frame.find(name) {
                let offsets =
                    (0..).map(|index| (offset as u64).wrapping_add(index * element.bytes()));
                return values.iter().zip(offsets).try_for_each(|(value, offset)| {
                    self.parameter(register, bytes, offset, element, *value, stores)
                });
            } else if !stores && self.swapped.contains((name, offset)) {
                atomicity = Atomicity::Update;
            }
        }
        let mut access = self.access(at, space, element, atomicity)?;
        access.align *= values.len() as u64;
        let loads_vector = !stores && values.len() > 1;
        access.may_overhang = loads_vector;
        if loads_vector
            && matches!(at, Value::Name(name, _) if values.contains(&Value::Name(name, 0)))
        {
            access.base = self.derive(64, &[access.base], Flow::Moves(1), lanewise(|a, _, _| a));
        }
        self.fence_if(ordering.releases);
        for (index, value) in values.iter().enumerate() {
            let op = match stores {
                true => Op::Store(access, self.value(*value, element)?),
                false => Op::Load(access, self.register(*value)?),
            };
            let is_unused =
                matches!(value, Value::Name(name, _) if self.unused_elements.contains(name));
            // The first element checks the alignment of the whole vector.
            if index == 0 || !is_unused {
                self.emit(op);
            }
            access.offset = access.offset.wrapping_add(element.bytes());
            access.align = element.bytes();
        }
        self.fence_if(ordering.acquires);
        Ok(())
    }

    /// Accesses a parameter that takes up `bytes` in the registers from `first` on.
    fn parameter(
        &mut self,
        first: u32,
        bytes: u64,
        offset: u64,
        element: Type,
        value: Value<'t>,
        stores: bool,
    ) -> Decoded {
        if offset >= bytes || offset % 8 + element.bytes() > 8 {
            return invalid("it is misaligned, or outside its parameter");
        }
        let (word, shift) = (
            Target {
                register: first + (offset / 8) as u32,
                bits: 64,
            },
            8 * (offset % 8) as u32,
        );
        if !stores {
            let target = self.register(value)?;
            self.extract(target, word.into(), element, shift);
            return Ok(());
        }
        let source = self.value(value, element)?;
        if element.bytes() >= bytes.min(8) {
            self.assign(word, source);
        } else {
            self.insert(word, [word.into(), source], element, shift);
        }
        Ok(())
    }

    pub(super) fn atomic(&mut self, code: &mut Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        let [element] = code.types()?;
        let (space, ordering) = (code.take_with(Space::named), Ordering::take(code));
        code.take("noftz");
        let name = code.take_next()?;
        let (target, operands) = match operands.split_first() {
            Some((result, rest)) if code.name == "atom" => (self.target(result)?, rest),
            _ => (self.frame.temporary(64), operands),
        };
        let update = update(name, element, space)?;
        let (at, operands) = match (operands, name == "cas") {
            ([at, a], false) => (at, [self.source(a, element)?, Source::ZERO]),
            ([at, a, b], true) => (at, [self.source(a, element)?, self.source(b, element)?]),
            _ => return invalid("it has the wrong number of operands"),
        };
        let access = self.access(address(at)?, space, element, Atomicity::Update)?;
        self.fence_if(ordering.releases);
        self.emit(Op::Atomic(Atomic {
            access,
            update,
            operands,
            is_exchange: name == "exch",
            target,
        }));
        self.fence_if(ordering.acquires);
        Ok(())
    }

    pub(super) fn other_memory(
        &mut self,
        code: &mut Opcode<'t>,
        operands: &[Operand<'t>],
    ) -> Decoded {
        let op = match (code.name, operands) {
            ("fence" | "membar", []) => {
                code.take("sc");
                Ordering::take(code);
                Op::Fence
            }
            ("isspacep", _) => {
                let space = code.take_with(Space::named).ok_or(Refusal::Unsupported)?;
                let (target, sources) = self.operands(operands, 1, Type::WORD)?;
                Op::compute(
                    target,
                    &sources,
                    Flow::Everything,
                    lanewise(move |a, _, _| (address::space(a) == Some(space)).into()),
                )
            }
            ("alloca", [result, size, align @ ..]) => {
                let align = match align {
                    [] => 8,
                    [Operand::Value(Value::Bits(align))]
                        if *align == 0 || align.is_power_of_two() =>
                    {
                        *align
                    }
                    _ => return invalid("its alignment is not a power of two"),
                };
                Op::Allocate(
                    self.source(size, Type::WORD)?,
                    align.max(8),
                    self.target(result)?,
                )
            }
            ("stacksave", [result]) => Op::SaveStack(self.target(result)?),
            ("stackrestore", [saved]) => Op::RestoreStack(self.source(saved, Type::WORD)?),
            _ => return Err(Refusal::Unsupported),
        };
        self.emit(op);
        Ok(())
    }
}
