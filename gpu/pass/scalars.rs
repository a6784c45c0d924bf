//! Finds the scalars that a region gets by value, and whether it assigns to them.
//!
//! The host's copy of the region stands in for the kernel. Only code that is not optimized still has
//! such an assignment, and the steps by which the value gets to the runtime: it is loaded, stored in
//! a word of its own, loaded from there, and stored in the array of the construct's entries.

use std::collections::HashSet;

use crate::{
    hook::Kind,
    llvm::{Handle, Llvm, opcode},
};

pub(crate) struct Capture {
    /// The call that launches the kernel, and the index of the scalar's entry.
    pub(crate) launch: Handle,
    pub(crate) entry: u64,
    /// The host's load of the scalar.
    pub(crate) load: Handle,
    /// `Assign` or `AssignAndUse`, if the region assigns to it.
    pub(crate) assignment: Option<Kind>,
    /// Whether the region surely needs the host's value. It may only use the name for a variable of its own.
    pub(crate) is_input: bool,
}

pub(crate) fn of_function(llvm: &Llvm, function: Handle) -> Vec<Capture> {
    let (mut captures, mut entries, mut launch) = (Vec::new(), Vec::new(), None);
    for instruction in llvm.instructions(function) {
        entries.extend(entry_by_value(llvm, instruction));
        match llvm.called(instruction) {
            Some(callee) if llvm.name(callee) == "__tgt_target_kernel" => {
                launch = Some(instruction)
            }
            Some(callee) if llvm.is_part_of_region(callee) => {
                // The runtime gets each entry in two arrays.
                entries.dedup();
                let found = std::mem::take(&mut entries)
                    .into_iter()
                    .zip(std::iter::repeat(launch.take()));
                captures.extend(found.filter_map(|((entry, word, load), launch)| {
                    // clang passes the word to the region, and flang the scalar's address.
                    let forms = [Form::Value(word), Form::Address((llvm.operand)(load, 0))];
                    let mut search = Search {
                        llvm,
                        seen: HashSet::new(),
                        is_assigned: false,
                        is_used: false,
                        is_lent: false,
                    };
                    for form in forms {
                        search.follow_into(instruction, form);
                    }
                    let kind = if search.is_used {
                        Kind::AssignAndUse
                    } else {
                        Kind::Assign
                    };
                    Some(Capture {
                        launch: launch?,
                        entry,
                        load,
                        assignment: search.is_assigned.then_some(kind),
                        is_input: search.is_used && !search.is_assigned && !search.is_lent,
                    })
                }));
            }
            _ => {}
        }
    }
    captures
}

/// For the last of those steps: the entry's index, the word, and the first load.
fn entry_by_value(llvm: &Llvm, store: Handle) -> Option<(u64, Handle, Handle)> {
    let is = |value, code| ((llvm.opcode)(value) == code).then_some(value);
    let word = is((llvm.operand)(is(store, opcode::STORE)?, 0), opcode::LOAD)?;
    let (_, entry) = field(llvm, (llvm.operand)(store, 1))?;
    let own =
        is((llvm.operand)(word, 0), opcode::ALLOCA).filter(|own| llvm.users(*own).count() == 2)?;
    let mut value = (llvm.operand)(llvm.users(own).find_map(|user| is(user, opcode::STORE))?, 0);
    while opcode::is_cast((llvm.opcode)(value)) {
        value = (llvm.operand)(value, 0);
    }
    Some((entry, word, is(value, opcode::LOAD)?))
}

/// The struct or array, and the index, if the pointer is to a member.
fn field(llvm: &Llvm, pointer: Handle) -> Option<(Handle, u64)> {
    let is_member =
        (llvm.opcode)(pointer) == opcode::ELEMENT_POINTER && (llvm.count_operands)(pointer) == 3;
    is_member.then(|| {
        Some((
            (llvm.operand)(pointer, 0),
            llvm.integer((llvm.operand)(pointer, 2))?,
        ))
    })?
}

/// How a value stands for the scalar.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    Value(Handle),
    Address(Handle),
    /// It points to the scalar's address.
    Slot(Handle),
    /// It points to a struct that has the address in this member.
    Member(Handle, u64),
}

impl Form {
    fn carrier(self) -> Handle {
        let (Self::Value(carrier)
        | Self::Address(carrier)
        | Self::Slot(carrier)
        | Self::Member(carrier, _)) = self;
        carrier
    }

    fn carried_by(self, carrier: Handle) -> Self {
        match self {
            Self::Value(_) => Self::Value(carrier),
            Self::Address(_) => Self::Address(carrier),
            Self::Slot(_) => Self::Slot(carrier),
            Self::Member(_, index) => Self::Member(carrier, index),
        }
    }
}

/// Follows the scalar through the functions that a region is split into.
struct Search<'l> {
    llvm: &'l Llvm,
    seen: HashSet<Form>,
    is_assigned: bool,
    /// Whether its value goes anywhere but into its next one.
    is_used: bool,
    /// Whether its address goes where it is not followed.
    is_lent: bool,
}

impl Search<'_> {
    /// The region's function that a call runs, and how much greater its arguments' numbers are there.
    fn part(&self, call: Handle) -> Option<(Handle, u32)> {
        let llvm = self.llvm;
        let (part, shift) = match llvm.called(call)? {
            fork if llvm.name(fork).starts_with("__kmpc_fork_") => ((llvm.operand)(call, 2), 1),
            direct => (direct, 0),
        };
        llvm.is_part_of_region(part).then_some((part, shift))
    }

    /// Returns whether the call is that of a part.
    fn follow_into(&mut self, call: Handle, form: Form) -> bool {
        let llvm = self.llvm;
        let Some((part, shift)) = self.part(call) else {
            return false;
        };
        let indices = (shift..(llvm.count_arguments)(call))
            .filter(|index| (llvm.operand)(call, *index) == form.carrier());
        indices
            .map(|index| index - shift)
            .filter(|number| *number < (llvm.count_parameters)(part))
            .for_each(|number| self.follow(form.carried_by((llvm.parameter)(part, number))));
        true
    }

    fn follow(&mut self, form: Form) {
        if self.seen.insert(form) {
            for user in self.llvm.users(form.carrier()) {
                self.follow_use(form, user);
            }
        }
    }

    fn is_parameter(&self, mut value: Handle) -> bool {
        while opcode::is_cast((self.llvm.opcode)(value)) {
            value = (self.llvm.operand)(value, 0);
        }
        (self.llvm.as_parameter)(value) != Handle::NONE
    }

    /// Whether all that an instruction does with the scalar's value is to compute its next one.
    fn only_updates(&self, user: Handle) -> bool {
        let llvm = self.llvm;
        let code = (llvm.opcode)(user);
        if code == opcode::STORE {
            return self.seen.contains(&Form::Address((llvm.operand)(user, 1)));
        }
        let is_fused = || {
            llvm.called(user)
                .is_some_and(|callee| llvm.name(callee).starts_with("llvm.fmuladd"))
        };
        (opcode::is_arithmetic(code) || is_fused())
            && llvm.users(user).all(|next| self.only_updates(next))
    }

    /// Follows a variable that only passes the value on. Any other is the user's, and has a copy.
    fn follow_copy(&mut self, store: Handle) -> bool {
        let llvm = self.llvm;
        let variable = (llvm.operand)(store, 1);
        let users = Vec::from_iter(llvm.users(variable).filter(|other| *other != store));
        (llvm.opcode)(variable) == opcode::ALLOCA
            && matches!(users[..], [load] if llvm.users(load).any(|call| self.follow_into(call, Form::Value(load))))
    }

    fn follow_use(&mut self, form: Form, user: Handle) {
        let llvm = self.llvm;
        let operand = |index| (llvm.operand)(user, index);
        match ((llvm.opcode)(user), form) {
            (opcode::ATOMIC_UPDATE | opcode::COMPARE_EXCHANGE, Form::Address(_)) => {
                self.is_assigned = true;
                self.is_used |= llvm.users(user).next().is_some();
            }
            (opcode::STORE, Form::Address(own)) if operand(1) == own => {
                self.is_assigned |= !self.is_parameter(operand(0))
            }
            (opcode::STORE, Form::Address(_)) => self.follow(match field(llvm, operand(1)) {
                Some((holder, index)) => Form::Member(holder, index),
                None => Form::Slot(operand(1)),
            }),
            (opcode::STORE, Form::Value(own)) if self.is_parameter(own) => {
                self.follow(Form::Address(operand(1)))
            }
            (opcode::STORE, Form::Value(_)) => self.is_used |= !self.follow_copy(user),
            (opcode::LOAD, Form::Address(_)) => self.follow(Form::Value(user)),
            (opcode::LOAD, Form::Slot(_) | Form::Member(_, 0)) => self.follow(Form::Address(user)),
            (opcode::ELEMENT_POINTER, Form::Member(holder, index)) => {
                if field(llvm, user) == Some((holder, index)) {
                    self.follow(Form::Slot(user));
                }
            }
            (code, Form::Value(_)) if opcode::is_cast(code) => self.follow(Form::Value(user)),
            (_, Form::Slot(_) | Form::Member(..)) => _ = self.follow_into(user, form),
            _ if self.follow_into(user, form) || self.only_updates(user) => {}
            _ => {
                self.is_used = true;
                self.is_lent |= matches!(form, Form::Address(_));
            }
        }
    }
}
