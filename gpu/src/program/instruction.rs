//! The machine's few operations. A PTX instruction becomes one or more of them.

use crate::{
    lanes::Lanewise,
    ptx::{Space, Type},
};

pub(crate) struct Instruction {
    pub(crate) guard: Option<Guard>,
    pub(crate) op: Op,
}

/// Only the lanes whose predicate is `expected` execute the instruction.
#[derive(Clone, Copy)]
pub(crate) struct Guard {
    pub(crate) predicate: Source,
    pub(crate) expected: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    /// Counted from the start of the frame.
    Register(u32),
    Constant(u32),
}

impl Source {
    pub(crate) const ZERO: Self = Self::Constant(0);
}

#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub(crate) register: u32,
    /// The register's declared width.
    pub(crate) bits: u32,
}

impl From<Target> for Source {
    fn from(target: Target) -> Self {
        Self::Register(target.register)
    }
}

// A tag of its own is quicker to dispatch on.
#[repr(u8)]
pub(crate) enum Op {
    Compute(Compute),
    Load(Access, Target),
    Store(Access, Source),
    Atomic(Atomic),
    Fence,
    Special(Special, Target),
    /// Takes that many bytes, with that alignment, from the thread's stack.
    Allocate(Source, u64, Target),
    SaveStack(Target),
    RestoreStack(Source),
    Branch(u32),
    Switch(Source, Box<[u32]>),
    /// The function's address, and how many of its registers the caller passes.
    Call(Source, u32),
    Return,
    Exit,
    Trap,
    Barrier(Barrier),
    Collective(Collective),
    Service(Service),
}

impl Op {
    pub(crate) fn access(&self) -> Option<&Access> {
        match self {
            Self::Load(access, _)
            | Self::Store(access, _)
            | Self::Atomic(Atomic { access, .. }) => Some(access),
            _ => None,
        }
    }
}

pub(crate) struct Compute {
    pub(crate) operation: Lanewise,
    pub(crate) sources: [Source; 3],
    pub(crate) target: Target,
    pub(crate) flow: Flow,
}

/// Which bits of an operation's result depend on which bits of its operands.
#[derive(Clone, Copy)]
pub(crate) enum Flow {
    /// It only moves the bits of this many leading operands, as the other operands direct.
    Moves(usize),
    And,
    Or,
    /// A bit depends on the same bit of each operand.
    Bitwise,
    /// A bit depends on the bits at and below it, as in a sum.
    Carries,
    /// These two compare integers of this type.
    Equality(Type),
    Order(Type),
    Everything,
}

#[derive(Clone, Copy)]
pub(crate) struct Access {
    /// `None` for a generic address.
    pub(crate) space: Option<Space>,
    pub(crate) base: Source,
    pub(crate) offset: u64,
    pub(crate) element: Type,
    /// The first element of a vector is aligned to the whole vector.
    pub(crate) align: u64,
    pub(crate) atomicity: Atomicity,
    /// An element of a vector load. LLVM loads an array of five `short`s as words, and uses half of the third.
    pub(crate) may_overhang: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Atomicity {
    Plain,
    /// Atomic or volatile.
    Atomic,
    /// An atomic update, or the plain load that starts a compare-and-swap loop. LLVM updates a
    /// `char` or a `short` through the whole word around it, so this may touch its neighbours.
    Update,
}

pub(crate) struct Atomic {
    pub(crate) access: Access,
    /// From the old value and the operands to the new value.
    pub(crate) update: Box<dyn Fn(u64, u64, u64) -> u64>,
    pub(crate) operands: [Source; 2],
    /// Whether the new value is independent of the old one.
    pub(crate) is_exchange: bool,
    pub(crate) target: Target,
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
    pub(crate) reduction: Option<(Vote, Source, Target)>,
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
    pub(crate) sources: [Source; 3],
    /// The result, and a predicate that some exchanges set.
    pub(crate) targets: [Target; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exchange {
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
    Free,
    Printf,
    AssertFail,
}
