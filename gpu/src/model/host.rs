//! What the program's own process does, as the checks between host and device hear it.

use std::{ops::Range, path::Path, sync::Arc};

use super::{ByteSet, Coverage, Direction, Kernel, Mapping, Mappings, Memory, Site};

/// An instruction of the host's, or a static variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct HostFrame {
    pub(crate) file: Arc<Path>,
    /// As the file's debug information has it.
    pub(crate) address: u64,
    /// The construct that it begins. Debug information often gives that call a neighbour's line.
    pub(crate) directive: Option<Arc<Directive>>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Directive {
    /// As the compiler was given it. flang does not say.
    pub(crate) file: String,
    pub(crate) line: u64,
    pub(crate) column: u64,
}

/// The innermost first. It is empty if unknown.
pub(crate) type HostStack = Arc<[HostFrame]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Construct {
    Kernel,
    /// The start of `target data`, or `target enter data`.
    Enter,
    Exit,
    Update,
}

/// Who does something, and from where.
#[derive(Clone, Default)]
pub(crate) struct Actor {
    pub(crate) task: u64,
    pub(crate) stack: HostStack,
    pub(crate) construct: Option<Construct>,
    /// Whether the construct's code tells of its reads and writes.
    pub(crate) is_instrumented: bool,
}

/// What a check may ask of the program.
pub(crate) trait HostMemory: Sync {
    /// Puts the ranges' bytes one after another. Returns how many it could read before the first failure.
    fn gather(&self, ranges: &[Range<u64>], into: &mut [u8]) -> usize;
    fn stack_of(&self, pc: u64) -> HostStack;
}

#[derive(Clone, Copy)]
pub(crate) struct Scene<'s> {
    pub(crate) actor: &'s Actor,
    pub(crate) mappings: &'s Mappings,
    pub(crate) memory: &'s Memory,
    pub(crate) host: &'s dyn HostMemory,
}

/// A stream, or an event: something that passes order from one point to another.
pub(crate) type Queue = u64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Host(u64),
    Device(u64),
    /// The source of a `memset`.
    Pattern,
}

#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub(crate) from: End,
    pub(crate) to: End,
    pub(crate) size: u64,
    /// `None` if the task waits for it.
    pub(crate) queue: Option<Queue>,
}

/// What a transfer means for a mapping.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// It copies a mapping that begins or ends, and would not happen while another holds that.
    Implied,
    /// It makes both sides of a mapping the same, as `target update` and `always` do.
    Update,
    /// The runtime gives a mapped pointer its device address.
    Attachment,
    /// It is not between the two sides of a mapping.
    Plain,
}

/// What a launch has done to some bytes of the device's allocations.
pub(crate) trait Footprint {
    /// The first thread that went that way at an address.
    fn site(&self, address: u64, direction: Direction) -> Option<Site>;
    /// A thread that certainly read the address before any wrote it, and the size of its read.
    fn first_read(&self, address: u64) -> Option<(Site, usize)>;
    /// Each page of the device that it touched, in the order of their addresses.
    fn pages(&self) -> Vec<(u64, Touches)>;
}

/// What a launch has done in one page.
#[derive(Clone, Default)]
pub(crate) struct Touches {
    pub(crate) read: ByteSet,
    pub(crate) written: ByteSet,
    /// Those of both that it touched only atomically.
    pub(crate) atomic: ByteSet,
    /// An instruction that has read, and one that has written, if all that did are on its line.
    pub(crate) instructions: [Option<u32>; 2],
}

/// Whose bytes they are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    Host,
    /// This device's copy of the host's bytes, by their host address.
    Mapped(u8),
    /// Device memory that is no mapping.
    Device,
}

/// A launch's touches, in the page by which the checks know those bytes.
pub(crate) struct TouchedPage {
    pub(crate) side: Side,
    pub(crate) page: u64,
    /// The device address of the page's first byte, which need not exist.
    pub(crate) address: u64,
    /// Whether the kernel's construct maps the bytes itself, and so keeps them mapped while it runs.
    pub(crate) is_held: bool,
    pub(crate) touches: Touches,
}

pub(crate) struct Launched<'l> {
    pub(crate) kernel: &'l Arc<Kernel>,
    pub(crate) queue: Option<Queue>,
    pub(crate) footprint: &'l dyn Footprint,
    /// Counted only for a profile.
    pub(crate) instructions: u64,
}

pub(crate) struct Discarded<'d> {
    pub(crate) scalar: Arc<Mapping>,
    pub(crate) kernel: &'d Arc<Kernel>,
    /// Whether the region does anything with the scalar's value, other than to compute the next.
    pub(crate) is_used: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum HostAction {
    /// The bytes become a new variable.
    Renew,
    /// A library is about to fill them, or the first of them.
    Fill,
    Read,
    Write,
    WriteWithoutRace,
    /// A library gets these addresses, and may read or write anything after them.
    Lend,
    /// The same, but it may also just use them in constructs of its own.
    LendToOffloader,
}

/// What one of the host's instructions has done in one page.
pub(crate) struct HostAccess {
    pub(crate) action: HostAction,
    pub(crate) pc: u64,
    pub(crate) page: u64,
    pub(crate) bytes: ByteSet,
    /// It can be judged only while the survey lasts.
    pub(crate) is_surveyed: bool,
}

/// During a survey, the program tells of all its accesses, and not only of those to watched pages.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Survey {
    /// There is no parallel region.
    #[default]
    Off,
    On,
    /// The parallel region has gone on for too long.
    CutShort,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dependence {
    In,
    Out,
    MutexSet,
    Set,
    AllMemory,
}

/// How a task is ordered with others.
#[derive(Clone, Copy)]
pub(crate) enum Ordering {
    Fork {
        region: u64,
    },
    /// The task is one of the region's threads.
    Implicit {
        region: u64,
        team_size: u64,
    },
    Join {
        region: u64,
    },
    Create {
        child: u64,
        is_deferred: bool,
        is_target: bool,
    },
    Depend(u64, Dependence),
    Fulfil {
        detached: u64,
    },
    Complete,
    EnterBarrier,
    LeaveBarrier,
    AwaitChildren,
    BeginGroup,
    EndGroup,
    Acquire(u64),
    Release(u64),
    /// What is put in the second queue from now on follows what the first has. `None` is the task.
    Follow {
        earlier: Queue,
        later: Option<Queue>,
    },
}

/// What the driver does for the program.
pub(crate) enum Operation<'o> {
    Allocate(u64),
    /// Only for a profile.
    Load(&'o Arc<Coverage>),
    /// The allocation is still there.
    Free(u64),
    /// The program asks for a device variable's address.
    Variable(&'o str, u64),
    BeforeTransfer(Transfer),
    Transferred(Transfer),
    BeforeLaunch,
    Launched(Launched<'o>),
    Order(Ordering),
}

pub(crate) enum HostEvent<'e> {
    /// A `declare target` variable has its first value, which each of this many devices will have too.
    Declare(Range<u64>, u8),
    Map(&'e Arc<Mapping>),
    /// `Mappings` has forgotten it, and the device has not.
    Unmap(&'e Arc<Mapping>),
    /// A data construct names a byte of this mapping, and so takes its turn with the others that do.
    Count(&'e Arc<Mapping>),
    /// The host frees device memory, which may be that of a mapping.
    FreeOnDevice(Range<u64>),
    BeforeTransfer(Transfer, Meaning),
    Transferred(Transfer, Meaning),
    BeforeLaunch,
    Launched(&'e Launched<'e>, &'e [TouchedPage]),
    /// The kernel that has just run assigns to its own copy of a scalar.
    Discard(&'e Discarded<'e>),
    Order(Ordering),
    Survey(Survey),
    /// The program starts a thread itself.
    StartThread,
    /// In the order of their actions.
    Accesses(&'e [HostAccess]),
    FreeOnHost(Range<u64>),
    /// The host is about to read a page that is `Interest::Stale`.
    Ask(u64),
    /// It reads marked bytes of one page, as values of this size or, with 0, only to copy them.
    Hit(Range<u64>, u64),
    Exit,
}

/// Why a check wants to hear of the host's accesses to some pages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Interest {
    /// Reads and writes may race with what another task is yet to do.
    Mapped,
    /// A write makes a device's copy stale.
    Copied,
    /// Reads and writes may race.
    Racy,
    /// Some bytes may not be read.
    Stale,
}

pub(crate) enum Request {
    Watch(Range<u64>, Interest),
    /// For all the bytes of the pages that have these.
    Unwatch(Range<u64>, Interest),
    Mark {
        page: u64,
        stale: ByteSet,
        undefined: ByteSet,
    },
}
