//! What a call of another unit's function does: a target construct, or a library's work.

use super::{
    Finder,
    Operand::{self, Number, Product, Value},
};
use crate::{
    hook::Kind,
    libraries::{self, Buffer, Hints, Size},
    llvm::{Handle, opcode, type_kind},
};

impl Finder<'_> {
    fn construct(&mut self) {
        let own = self
            .captures
            .iter()
            .filter(|capture| capture.launch == self.instruction);
        let count = own.clone().count() as u64;
        let assigned = Vec::from_iter(
            own.filter_map(|capture| Some((capture.assignment?, capture.load, capture.entry))),
        );
        for (kind, load, entry) in assigned {
            self.access(
                kind,
                (self.llvm.operand)(load, 0),
                Number(self.size_of(load)),
                Number(entry),
            );
        }
        for (pointer, name) in self.names.clone() {
            // It is written as clang would.
            self.add(
                Kind::Name,
                Value(pointer),
                Number(0),
                Operand::Text(format!(";{name};.c;0;0;;")),
            );
        }
        self.add(Kind::Construct, Number(0), Number(count), Number(0));
    }

    /// `MPI_IN_PLACE` is an integer in C. In Fortran, it is in a common block of MPICH's or Open MPI's.
    fn may_be_in_place(&self, pointer: Handle) -> bool {
        let llvm = self.llvm;
        let variable = match (llvm.as_expression)(pointer).if_any() {
            Some(own) if (llvm.expression_opcode)(own) == opcode::INTEGER_TO_POINTER => {
                return true;
            }
            Some(own) => (llvm.operand)(own, 0),
            None => pointer,
        };
        ["mpipriv1_", "mpi_fortran_in_place_"].contains(&llvm.name(variable))
    }

    fn hints(&self, arguments: &[Handle]) -> Hints {
        let llvm = self.llvm;
        let first = arguments.first().copied();
        let last_pointer = arguments
            .iter()
            .rposition(|own| llvm.kind_of(*own) == type_kind::POINTER);
        Hints {
            is_in_place: first.is_some_and(|first| self.may_be_in_place(first)),
            last_pointer: last_pointer.unwrap_or(0) as u32,
            is_unformatted: first
                .and_then(|first| llvm.called(first))
                .is_some_and(|begin| llvm.name(begin).contains("Unformatted")),
        }
    }

    /// The call itself copies a struct that it passes on the stack.
    pub(super) fn pass_by_value(&mut self) {
        let (llvm, call) = (self.llvm, self.instruction);
        let by_value = llvm.named_attribute("byval");
        for index in 0..(llvm.count_arguments)(call) {
            if let Some(attribute) = (llvm.call_attribute)(call, index + 1, by_value).if_any() {
                let size = (llvm.store_size)(self.layout, (llvm.attribute_type)(attribute));
                self.access(Kind::Read, self.operand(index), Number(size), Number(0));
            }
        }
    }

    pub(super) fn call(&mut self, callee: Handle) {
        let llvm = self.llvm;
        let name = llvm.name(callee);
        if (llvm.is_declaration)(callee) == 0 {
            return;
        } else if name.starts_with("__tgt_target") {
            return self.construct();
        } else if libraries::synchronizes(name) {
            return self.synchronize();
        } else if libraries::starts_thread(name) {
            return self.event(Kind::StartThread);
        }
        let instruction = self.instruction;
        let count = (llvm.count_arguments)(instruction);
        let arguments = Vec::from_iter((0..count).map(|index| self.operand(index)));
        let argument = |index: u32| arguments.get(index as usize).copied();
        let is_pointer = |value: &Handle| llvm.kind_of(*value) == type_kind::POINTER;
        let word = |index| {
            let is_word =
                |value: &Handle| is_pointer(value) || llvm.kind_of(*value) == type_kind::INTEGER;
            argument(index).filter(is_word).map(Value)
        };
        let text = |index| {
            let variable = argument(index).and_then(|value| (llvm.as_variable)(value).if_any());
            variable.map_or(&[][..], |variable| llvm.contents(variable))
        };
        let mut buffers = libraries::buffers(name, self.hints(&arguments));
        buffers.extend(libraries::strings(name, count, text));
        let operands = |size| match size {
            Size::Implied => Some((Number(0), Number(0))),
            Size::Masked(mask) => Some(Number(0)).zip(word(mask)),
            Size::OneByte => Some((Number(1), Number(0))),
            Size::Bytes(size) => word(size).zip(Some(Number(0))),
            Size::Product(size, count) => word(size)
                .zip(word(count))
                .map(|both| (Product(Box::new(both.into())), Number(0))),
            Size::Typed(count, handle) => word(count).zip(word(handle)),
        };
        if let Some((size, word)) = libraries::allocated_size(name).and_then(operands) {
            self.add(Kind::Renew, Value(instruction), size, word);
            return self.postpone();
        }
        for buffer in &buffers {
            if let Some((pointer, (size, word))) = argument(buffer.argument)
                .filter(is_pointer)
                .zip(operands(buffer.size))
            {
                match buffer.size {
                    // A constant may describe a variable.
                    Size::Implied | Size::Masked(_) => {
                        self.add(buffer.kind, Value(pointer), size, word)
                    }
                    _ => self.access(buffer.kind, pointer, size, word),
                }
            }
        }
        if !libraries::keeps_to_buffers(name) {
            self.lend_arguments(Kind::Lend, &buffers);
        }
    }

    /// Only the running program can tell whether the callee is instrumented.
    pub(super) fn lend_arguments(&mut self, kind: Kind, buffers: &[Buffer]) {
        let (llvm, call) = (self.llvm, self.instruction);
        let callee = (llvm.callee)(call);
        if (llvm.as_assembly)(callee) != Handle::NONE {
            return;
        }
        let harmless =
            ["readnone", "byval", "dereferenceable"].map(|name| llvm.named_attribute(name));
        for index in 0..(llvm.count_arguments)(call) {
            let has = |kind: &u32| {
                let is_declared_so =
                    |function| (llvm.attribute)(function, index + 1, *kind) != Handle::NONE;
                (llvm.call_attribute)(call, index + 1, *kind) != Handle::NONE
                    || llvm.called(call).is_some_and(is_declared_so)
            };
            let pointer = self.operand(index);
            if llvm.kind_of(pointer) == type_kind::POINTER
                && buffers.iter().all(|buffer| buffer.argument != index)
                && !harmless.iter().any(has)
            {
                self.access(kind, pointer, Number(1), Value(callee));
            }
        }
    }
}
