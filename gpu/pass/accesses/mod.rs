//! Finds what a function reads and writes, as far as its source does too.

mod calls;

use std::{collections::HashMap, ffi::c_int};

use crate::{
    hook::Kind,
    llvm::{Handle, Llvm, list, opcode, type_kind},
    names,
    scalars::{self, Capture},
};

pub(crate) enum Operand {
    Number(u64),
    /// An integer or a pointer.
    Value(Handle),
    /// The address of this string.
    Text(String),
    Sum(Box<[Operand; 2]>),
    Product(Box<[Operand; 2]>),
}
use Operand::{Number, Product, Sum, Value};

/// LLVM calls this ordering `monotonic`. Without a fence, it orders no other access.
const RELAXED: c_int = 2;

/// A call of the hook.
pub(crate) struct Probe {
    pub(crate) kind: Kind,
    pub(crate) address: Operand,
    pub(crate) size: Operand,
    pub(crate) word: Operand,
    /// Whose source line it has.
    pub(crate) instruction: Handle,
    pub(crate) before: Handle,
}

struct Finder<'l> {
    llvm: &'l Llvm,
    layout: Handle,
    has_lines: bool,
    instruction: Handle,
    /// For each variable on the stack, whether anything outside the function can reach it.
    escapes: HashMap<Handle, bool>,
    captures: Vec<Capture>,
    names: Vec<(Handle, &'l str)>,
    probes: Vec<Probe>,
}

pub(crate) fn of_function(llvm: &Llvm, module: Handle, function: Handle) -> Vec<Probe> {
    let is_launch = |own| {
        llvm.called(own)
            .is_some_and(|callee| llvm.name(callee) == "__tgt_target_kernel")
    };
    let lacks_names = llvm.is_from_flang(module) && llvm.instructions(function).any(is_launch);
    let mut finder = Finder {
        llvm,
        layout: (llvm.layout)(module),
        names: if lacks_names {
            names::of_function(llvm, function)
        } else {
            Vec::new()
        },
        has_lines: (llvm.subprogram)(function) != Handle::NONE,
        instruction: Handle::NONE,
        escapes: HashMap::new(),
        captures: scalars::of_function(llvm, function),
        probes: Vec::new(),
    };
    for capture in finder
        .captures
        .iter()
        .filter(|capture| capture.assignment.is_some())
    {
        finder
            .escapes
            .insert(base_of(llvm, (llvm.operand)(capture.load, 0)), true);
    }
    for instruction in llvm.instructions(function) {
        finder.instruction = instruction;
        finder.visit();
    }
    finder.probes
}

impl Finder<'_> {
    fn operand(&self, index: u32) -> Handle {
        (self.llvm.operand)(self.instruction, index)
    }

    fn size_of(&self, value: Handle) -> u64 {
        (self.llvm.store_size)(self.layout, (self.llvm.type_of)(value))
    }

    fn add(&mut self, kind: Kind, address: Operand, size: Operand, word: Operand) {
        self.probes.push(Probe {
            kind,
            address,
            size,
            word,
            instruction: self.instruction,
            before: self.instruction,
        });
    }

    fn access(&mut self, kind: Kind, pointer: Handle, size: Operand, word: Operand) {
        if self.may_be_mapped(pointer) {
            self.add(kind, Value(pointer), size, word);
        }
    }

    fn event(&mut self, kind: Kind) {
        self.add(kind, Number(0), Number(0), Number(0));
    }

    /// Moves the last probe after the instruction.
    fn postpone(&mut self) {
        let next = (self.llvm.next_instruction)(self.instruction).if_any();
        let last = self.probes.pop();
        self.probes.extend(
            last.zip(next)
                .map(|(probe, before)| Probe { before, ..probe }),
        );
    }

    /// A release must be noted before it happens, and an acquire after.
    fn synchronize(&mut self) {
        self.event(Kind::Synchronize);
        self.event(Kind::Synchronize);
        self.postpone();
    }

    fn visit(&mut self) {
        let (llvm, instruction) = (self.llvm, self.instruction);
        let is_atomic = || (llvm.ordering)(instruction) != 0;
        let mut atomic = |kinds: &[Kind], pointer, value| {
            let (pointer, size) = ((llvm.operand)(instruction, pointer), self.size_of(value));
            for kind in kinds {
                self.access(*kind, pointer, Number(size), Number(0));
            }
            if (llvm.opcode)(instruction) == opcode::COMPARE_EXCHANGE
                || (llvm.ordering)(instruction) > RELAXED
            {
                self.synchronize();
            }
        };
        match (llvm.opcode)(instruction) {
            opcode::LOAD if is_atomic() => atomic(&[Kind::AtomicRead], 0, instruction),
            opcode::STORE if is_atomic() => {
                atomic(&[Kind::AtomicWrite], 1, (llvm.operand)(instruction, 0))
            }
            opcode::ATOMIC_UPDATE | opcode::COMPARE_EXCHANGE => {
                atomic(
                    &[Kind::AtomicRead, Kind::AtomicWrite],
                    0,
                    (llvm.operand)(instruction, 1),
                );
            }
            opcode::LOAD => self.load(),
            opcode::STORE => {
                let size = self.size_of(self.operand(0));
                self.access(Kind::Write, self.operand(1), Number(size), Number(0));
            }
            opcode::FENCE => self.synchronize(),
            opcode::ALLOCA => self.allocation(),
            opcode::CALL | opcode::INVOKE => {
                self.pass_by_value();
                match llvm.called(instruction) {
                    Some(callee) => self.call(callee),
                    None => self.lend_arguments(Kind::LendToUnknown, &[]),
                }
            }
            _ => {}
        }
    }

    fn load(&mut self) {
        let (llvm, load, pointer) = (self.llvm, self.instruction, self.operand(0));
        let are_all = |test: &dyn Fn(Handle) -> bool| llvm.users(load).all(test);
        // The optimizer drops the line of a load that it moves out of a loop.
        let may_be_a_guess =
            self.has_lines && (llvm.line)(load) == 0 || is_only_chosen(llvm, load, 4);
        let is_idle = self
            .captures
            .iter()
            .any(|capture| capture.load == load && !capture.is_input);
        if may_be_a_guess || is_idle || !self.may_be_mapped(pointer) {
            return;
        }
        let size = self.size_of(load);
        let kind = llvm.kind_of(load);
        let element = match kind {
            type_kind::VECTOR => {
                (llvm.store_size)(self.layout, (llvm.element_type)((llvm.type_of)(load)))
            }
            _ => size,
        };
        // What the optimizer makes of a `memcpy` may be all padding.
        let is_stored =
            |user| (llvm.opcode)(user) == opcode::STORE && (llvm.operand)(user, 0) == load;
        let is_copy = matches!(kind, type_kind::STRUCT | type_kind::ARRAY)
            || matches!(kind, type_kind::VECTOR) && are_all(&is_stored);
        let word = || Number(if is_copy { 0 } else { element });
        match self
            .used_lanes(size / element)
            .filter(|_| kind == type_kind::VECTOR)
        {
            None => self.add(Kind::Read, Value(pointer), Number(size), word()),
            Some(lanes) => {
                for lane in lanes {
                    let address = Sum([Value(pointer), Number(lane * element)].into());
                    self.add(Kind::Read, address, Number(element), word());
                }
            }
        }
    }

    /// A vector load may cover members of structs that the source does not read. `None` if it uses all.
    fn used_lanes(&self, count: u64) -> Option<Vec<u64>> {
        let (llvm, load) = (self.llvm, self.instruction);
        let mut lanes = Vec::new();
        for user in llvm.users(load) {
            match (llvm.opcode)(user) {
                opcode::EXTRACT_ELEMENT => lanes.push(llvm.integer((llvm.operand)(user, 1))?),
                opcode::SHUFFLE => {
                    let chosen =
                        (0..(llvm.count_mask)(user)).map(|index| (llvm.mask_value)(user, index));
                    let chosen = chosen.filter_map(|lane| u64::try_from(lane).ok());
                    let is_own = |lane: &u64| (llvm.operand)(user, (lane / count) as u32) == load;
                    lanes.extend(chosen.filter(is_own).map(|lane| lane % count));
                }
                _ => return None,
            }
        }
        lanes.sort_unstable();
        lanes.dedup();
        (lanes.len() < count as usize).then_some(lanes)
    }

    fn is_start_of_life(&self, instruction: Handle) -> bool {
        let callee = self.llvm.called(instruction);
        callee.is_some_and(|callee| self.llvm.name(callee).starts_with("llvm.lifetime.start"))
    }

    fn allocation(&mut self) {
        let (llvm, variable) = (self.llvm, self.instruction);
        if !self.may_be_mapped(variable) {
            return;
        }
        let mut starts = Vec::from_iter(
            llvm.users(variable)
                .filter(|user| self.is_start_of_life(*user)),
        );
        if starts.is_empty() {
            starts.push(variable);
        }
        for start in starts {
            let element = (llvm.allocation_size)(self.layout, (llvm.allocated_type)(variable));
            // A call among the allocations would make those after it dynamic.
            let mut later = list((llvm.next_instruction)(start), llvm.next_instruction);
            let before = later.find(|next| (llvm.opcode)(*next) != opcode::ALLOCA);
            self.probes.extend(before.map(|before| Probe {
                kind: Kind::Renew,
                address: Value(variable),
                size: Product([Value((llvm.operand)(variable, 0)), Number(element)].into()),
                word: Number(0),
                instruction: start,
                before,
            }));
        }
    }

    fn may_be_mapped(&mut self, pointer: Handle) -> bool {
        let llvm = self.llvm;
        if (llvm.address_space)((llvm.type_of)(pointer)) != 0 {
            return false;
        }
        let base = base_of(llvm, pointer);
        if (llvm.opcode)(base) == opcode::ALLOCA {
            return *self
                .escapes
                .entry(base)
                .or_insert_with(|| escapes(llvm, base));
        }
        let is_constant =
            (llvm.as_variable)(base) != Handle::NONE && (llvm.is_constant_variable)(base) != 0;
        !is_constant && (llvm.is_null)(base) == 0 && (llvm.as_function)(base) == Handle::NONE
    }
}

fn base_of(llvm: &Llvm, pointer: Handle) -> Handle {
    let inner = |own: &Handle| {
        ((llvm.opcode)(*own) == opcode::ELEMENT_POINTER).then(|| (llvm.operand)(*own, 0))
    };
    // Code that cannot be reached may have a cycle.
    std::iter::successors(Some(pointer), inner)
        .take(16)
        .last()
        .unwrap_or(pointer)
}

/// Whether a value matters only if a `select` chooses it, as when a branch has been flattened.
/// `depth` bounds the operations between the two.
fn is_only_chosen(llvm: &Llvm, value: Handle, depth: u32) -> bool {
    llvm.users(value).all(|user| match (llvm.opcode)(user) {
        opcode::SELECT if (llvm.operand)(user, 0) != value => true,
        code => opcode::is_arithmetic(code) && depth > 0 && is_only_chosen(llvm, user, depth - 1),
    })
}

fn escapes(llvm: &Llvm, pointer: Handle) -> bool {
    llvm.users(pointer).any(|user| match (llvm.opcode)(user) {
        opcode::LOAD => false,
        opcode::STORE => (llvm.operand)(user, 0) == pointer,
        opcode::ELEMENT_POINTER => escapes(llvm, user),
        _ => !llvm.called(user).is_some_and(|callee| {
            let name = llvm.name(callee);
            name.starts_with("llvm.lifetime.") || name.starts_with("llvm.mem")
        }),
    })
}
