//! Loads, stores, atomics, fences and the stack.

use super::{
    Decoded, Decoder, Opcode, Refusal,
    frame::Binding,
    invalid,
    operand::{elements, exactly, scalar},
};
use crate::{
    model::{Scope, gccs_library},
    nvidia::{
        operation::{BitOperation, Float, Function, Operation, ieee::Format},
        program::{Access, Atomic, Compute, Op, Source, Target},
        ptx::{Operand, Space, Type, Value},
    },
};

const CACHE_HINTS: [&str; 9] = ["mmio", "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt"];

/// An ordering, as the fences before and after a relaxed access.
struct Ordering {
    scope: Scope,
    is_atomic: bool,
    releases: bool,
    acquires: bool,
}

impl Ordering {
    fn take(code: &mut Opcode<'_>) -> Self {
        let scope = match code.take_any(&["cta", "cluster", "gpu", "gl", "sys"]) {
            // Each cluster has one block.
            Some("cta" | "cluster") => Scope::Block,
            _ => Scope::Device,
        };
        let name = code
            .take_any(&[
                "weak", "volatile", "relaxed", "acquire", "release", "acq_rel",
            ])
            .unwrap_or("weak");
        Self {
            scope,
            is_atomic: name != "weak",
            releases: matches!(name, "release" | "acq_rel"),
            acquires: matches!(name, "acquire" | "acq_rel"),
        }
    }

    fn fence_if(&self, is_needed: bool, decoder: &mut Decoder<'_, '_>) {
        if is_needed {
            decoder.emit(Op::Fence(self.scope));
        }
    }
}

fn address<'t>(operand: &Operand<'t>) -> Decoded<Value<'t>> {
    match operand {
        Operand::Address(address) => Ok(*address),
        _ => invalid("it needs an address in brackets"),
    }
}

/// The operation in global and in shared memory.
fn updates(name: &str, of: Type) -> Decoded<[Operation; 2]> {
    let operation = match name {
        "add" if of.is_float() => {
            let format = Format::of(of);
            // Only in global memory does the hardware flush, and only in single precision.
            return Ok([format == Format::Single, false].map(|flushes| {
                Operation::Float(Float {
                    flushes,
                    is_pair: of.is_pair(),
                    ..Float::plain(Function::Add, format)
                })
            }));
        }
        _ if !of.is_integer() => return Err(Refusal::Unsupported),
        "add" => Operation::Add,
        "and" => Operation::And,
        "or" => Operation::Or,
        "xor" => Operation::Xor,
        "exch" => Operation::Insert(Type::WORD, 0),
        "cas" => Operation::CompareAndSwap(of),
        "inc" => Operation::Bits(BitOperation::Increment, of),
        "dec" => Operation::Bits(BitOperation::Decrement, of),
        "min" => Operation::Minimum(of),
        "max" => Operation::Maximum(of),
        _ => return Err(Refusal::Unsupported),
    };
    Ok([operation; 2])
}

impl<'t> Decoder<'_, 't> {
    fn access(
        &mut self,
        at: Value<'t>,
        space: Option<Space>,
        element: Type,
        scope: Option<Scope>,
    ) -> Decoded<Access> {
        let (base, offset) = self.displaced(at, Type::WORD)?;
        if space == Some(Space::Register) || element.bits < 8 {
            return Err(Refusal::Unsupported);
        }
        Ok(Access {
            // A parameter that is reached through a pointer has been copied to the stack.
            space: space.and_then(Space::in_memory),
            scope,
            ..Access::plain(base, offset, element)
        })
    }

    fn is_in_gccs_library(&self) -> bool {
        let file = |at: u32| &self.program.source.locations[at as usize].file;
        self.position
            .map(file)
            .is_some_and(|own| gccs_library(own).is_some())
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
        if let Value::Name(name, offset) = at
            && let Some(Binding::Parameter(register, bytes)) = self.frame.find(name)
        {
            let offsets = (0..).map(|index| (offset as u64).wrapping_add(index * element.bytes()));
            return values.iter().zip(offsets).try_for_each(|(value, offset)| {
                self.parameter(register, bytes, offset, element, *value, stores)
            });
        }
        // GCC's libraries release a lock with a fence, a move of zero, and a plain store.
        let unlocks = stores && self.ops_since_fence <= 1 && self.is_in_gccs_library();
        let is_atomic = ordering.is_atomic || unlocks;
        let scope = is_atomic.then_some(ordering.scope);
        let mut access = self.access(at, space, element, scope)?;
        access.align *= values.len() as u64;
        let replaces_base =
            matches!(at, Value::Name(name, _) if values.contains(&Value::Name(name, 0)));
        if !stores && values.len() > 1 && replaces_base {
            access.base = self.derive(Operation::Copy, &[access.base]);
        }
        ordering.fence_if(ordering.releases, self);
        for value in values {
            let op = match stores {
                _ if *value == Value::Name("_", 0) => None,
                true => Some(Op::Store(access.clone(), self.value(*value, element)?)),
                false => Some(Op::Load(access.clone(), self.register(*value)?)),
            };
            op.into_iter().for_each(|op| self.emit(op));
            access.offset = access.offset.wrapping_add(element.bytes());
            access.align = element.bytes();
        }
        ordering.fence_if(ordering.acquires, self);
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
            self.compute(
                Operation::Insert(element, shift),
                &[word.into(), source],
                word,
            );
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
        let updates = updates(name, element)?;
        let (at, operands) = match (operands, name == "cas") {
            ([at, a], false) => (at, [self.source(a, element)?, Source::ZERO]),
            ([at, a, b], true) => (at, [self.source(a, element)?, self.source(b, element)?]),
            _ => return invalid("it has the wrong number of operands"),
        };
        let access = self.access(address(at)?, space, element, Some(ordering.scope))?;
        ordering.fence_if(ordering.releases, self);
        self.emit(Op::Atomic(Box::new(Atomic {
            access,
            updates,
            operands,
            target,
            takes_lock: false,
            is_in_gccs_library: self.is_in_gccs_library(),
        })));
        ordering.fence_if(ordering.acquires, self);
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
                Op::Fence(Ordering::take(code).scope)
            }
            ("isspacep", [result, address]) => {
                let space = code.take_with(|name| Space::named(name)?.in_memory());
                let is_in = BitOperation::IsIn(space.ok_or(Refusal::Unsupported)?);
                let address = self.source(address, Type::WORD)?;
                let target = self.predicate_target(scalar(result)?)?;
                let test = Compute::new(Operation::Bits(is_in, Type::WORD), &[address], target);
                Op::Test(test, true)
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
