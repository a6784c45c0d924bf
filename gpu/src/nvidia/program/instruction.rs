//! The machine's few instructions. One of PTX becomes one or more of them.

use std::ops::Range;

use crate::{
    model::{Scope, Space},
    nvidia::{lanes::Mask, operation::Operation, ptx::Type},
};

pub(crate) struct Instruction {
    pub(crate) op: Op,
    /// Only the lanes in which it holds execute the instruction.
    pub(crate) guard: Option<Predicate>,
    /// Of two paths in one function, the one at the lower rank runs first.
    pub(crate) rank: u32,
    /// Whether its result is sure to be used, whichever way the thread goes.
    pub(crate) is_needed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Predicate {
    pub(crate) register: u32,
    pub(crate) is_negated: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    /// Counted from the start of the frame, or from `SCRATCH`.
    Register(u32),
    Constant(u64),
}

impl Source {
    pub(crate) const ZERO: Self = Self::Constant(0);

    pub(crate) fn register(self) -> Option<u32> {
        match self {
            Self::Register(register) => Some(register),
            Self::Constant(_) => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub(crate) register: u32,
    /// The register's declared width, which is 1 for a predicate.
    pub(crate) bits: u32,
}

impl From<Target> for Source {
    fn from(target: Target) -> Self {
        Self::Register(target.register)
    }
}

impl From<Target> for Predicate {
    fn from(target: Target) -> Self {
        Self {
            register: target.register,
            is_negated: false,
        }
    }
}

// A tag of its own is quicker to dispatch on.
#[repr(u8)]
pub(crate) enum Op {
    Compute(Compute),
    /// Sets a predicate to whether the lowest bit of the result is this.
    Test(Compute, bool),
    Logic(Connective, [Predicate; 2], Target),
    /// The first source where the predicate holds, and the second elsewhere.
    Select(Predicate, [Source; 2], Target),
    Load(Access, Target),
    Store(Access, Source),
    CopyWords(Box<WordCopy>),
    Atomic(Box<Atomic>),
    Fence(Scope),
    Special(Special, Target),
    /// Takes that many bytes, with that alignment, from the thread's stack.
    Allocate(Source, u64, Target),
    SaveStack(Target),
    RestoreStack(Source),
    /// Where to go if the guard holds, and where if not.
    Branch([u32; 2]),
    Switch(Source, Box<[u32]>),
    Call(Call),
    Return,
    Exit,
    Trap,
    Barrier(Barrier),
    Collective(Box<Collective>),
    Service(Service),
}

pub(crate) struct Compute {
    pub(crate) operation: Operation,
    pub(crate) sources: [Source; 3],
    pub(crate) target: Target,
}

impl Compute {
    /// The operands after these are zero.
    pub(crate) fn new(operation: Operation, sources: &[Source], target: Target) -> Self {
        Self {
            operation,
            sources: std::array::from_fn(|index| *sources.get(index).unwrap_or(&Source::ZERO)),
            target,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Connective {
    And,
    Or,
    Xor,
}

impl Connective {
    #[inline(always)]
    pub(crate) fn apply(self, one: Mask, other: Mask) -> Mask {
        match self {
            Self::And => one & other,
            Self::Or => one | other,
            Self::Xor => one ^ other,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Access {
    /// `None` for a generic address.
    pub(crate) space: Option<Space>,
    pub(crate) base: Source,
    pub(crate) offset: u64,
    pub(crate) element: Type,
    /// The first element of a vector is aligned to the whole vector.
    pub(crate) align: u64,
    /// `None` unless it is atomic or volatile.
    pub(crate) scope: Option<Scope>,
    /// The bytes of the element that anything may use. LLVM widens loads.
    pub(crate) used: Range<u8>,
    /// For the load that starts a compare-and-swap loop. Its value may be stale, since the swap checks it.
    pub(crate) is_guess: bool,
    /// For a store with no neighbour through the same pointer, which so is no part of a struct's copy.
    pub(crate) is_lone: bool,
}

impl Access {
    pub(crate) fn plain(base: Source, offset: u64, element: Type) -> Self {
        Self {
            space: None,
            base,
            offset,
            element,
            align: element.bytes(),
            scope: None,
            used: 0..element.bytes() as u8,
            is_guess: false,
            is_lone: false,
        }
    }

    pub(crate) fn moved(&self, distance: u64) -> Self {
        Self {
            offset: self.offset.wrapping_add(distance),
            ..self.clone()
        }
    }
}

/// Stands at the head of a loop that copies a byte in each round, which is what LLVM makes of a
/// `memcpy`. It does most of the rounds that are left by whole words, if it can.
pub(crate) struct WordCopy {
    /// The loop adds its index to the base of each.
    pub(crate) from: Access,
    pub(crate) to: Access,
    pub(crate) index: Target,
    pub(crate) length: Source,
    /// The type in which the loop compares those two.
    pub(crate) counter: Type,
    pub(crate) temporary: Target,
}

pub(crate) struct Atomic {
    pub(crate) access: Access,
    /// From the old value and the operands to the new value, in global and in shared memory.
    pub(crate) updates: [Operation; 2],
    pub(crate) operands: [Source; 2],
    pub(crate) target: Target,
    /// For the swap in the lock of LLVM's device runtime.
    pub(crate) takes_lock: bool,
    pub(crate) is_in_gccs_library: bool,
}

impl Atomic {
    /// Whether the new value is independent of the old one.
    pub(crate) fn is_exchange(&self) -> bool {
        matches!(self.updates[0], Operation::Insert(..))
    }

    /// LLVM updates a `char` or a `short` through the whole word around it, with these operations.
    /// GCC's libraries do so with a word of 64 bits.
    pub(crate) fn may_be_widened(&self) -> bool {
        use Operation::{And, CompareAndSwap, Or, Xor};
        (self.access.element.bits == 32 || self.is_in_gccs_library)
            && matches!(self.updates[0], And | Or | Xor | CompareAndSwap(_))
    }
}

pub(crate) struct Call {
    /// The function's address.
    pub(crate) callee: Source,
    /// The callee's first register, in the caller's frame.
    pub(crate) base: u32,
    /// How many of its registers the caller passes.
    pub(crate) passed: u32,
}

/// The special registers. The number is the dimension.
#[derive(Clone, Copy)]
pub(crate) enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Lane,
    Warp,
    ActiveMask,
    Clock,
    DynamicSharedBytes,
}

pub(crate) struct Barrier {
    pub(crate) number: Source,
    /// Without a count, all of the block's threads take part.
    pub(crate) threads: Option<Source>,
    /// False for `bar.arrive`.
    pub(crate) waits: bool,
    /// Whether the threads must all reach it through the same instruction.
    pub(crate) is_aligned: bool,
    pub(crate) reduction: Option<(Vote, Predicate, Target)>,
}

/// What a group of threads makes of its predicates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vote {
    All,
    Any,
    Uniform,
    Count,
    Ballot,
}

/// An instruction that waits for the lanes in `members`, and may exchange values between them.
pub(crate) struct Collective {
    pub(crate) exchange: Exchange,
    pub(crate) members: Source,
    /// A vote is on the lowest bit of the first.
    pub(crate) sources: [Source; 3],
    pub(crate) result: Option<Target>,
    /// Set by a shuffle where its source is in range.
    pub(crate) in_range: Option<Target>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exchange {
    /// Only this one orders the lanes' accesses to memory.
    Nothing,
    Vote(Vote),
    Shuffle(Shuffle),
    /// The lanes whose value, of this type, equals the lane's own.
    MatchAny(Type),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

/// The functions that NVIDIA's driver provides. Each is the whole body of its function.
#[derive(Clone, Copy)]
pub(crate) enum Service {
    Malloc,
    /// The same in the block's shared memory, for a local that a team shares.
    MallocForTeam,
    Free,
    Printf,
    AssertFail,
}
