//! What can go wrong, as data. `reports` puts it in words.

use std::sync::Arc;

use super::{Direction, HostFrame, HostStack, Kernel, Mapping, Owner, Site, Space};

#[derive(Clone)]
pub(crate) struct Fault {
    pub(crate) problem: Problem,
    /// `None` for a fault of the host's.
    pub(crate) kernel: Option<Arc<Kernel>>,
    /// The problem says what each thread was doing there.
    pub(crate) sites: Vec<Site>,
    /// What else had a part in it.
    pub(crate) steps: Vec<Step>,
    pub(crate) place: Option<Place>,
    /// The host's static variable that the place is or stands for, if it has no other name.
    pub(crate) symbol: Option<HostFrame>,
    pub(crate) culprit: Culprit,
    /// The size of the device's heap, if `malloc` has found it full in this launch.
    pub(crate) exhausted_heap: Option<u64>,
}

impl Fault {
    pub(crate) fn new(problem: Problem) -> Self {
        Self {
            problem,
            kernel: None,
            sites: Vec::new(),
            steps: Vec::new(),
            place: None,
            symbol: None,
            culprit: Culprit::Program,
            exhausted_heap: None,
        }
    }

    pub(crate) fn in_kernel(problem: Problem, kernel: &Arc<Kernel>, sites: Vec<Site>) -> Self {
        Self {
            kernel: Some(kernel.clone()),
            sites,
            ..Self::new(problem)
        }
    }

    pub(crate) fn after(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    pub(crate) fn at(self, place: Place) -> Self {
        Self {
            place: Some(place),
            ..self
        }
    }
}

/// Something that the host did, or had a device do.
#[derive(Clone)]
pub(crate) struct Step {
    pub(crate) role: Role,
    pub(crate) stack: HostStack,
    /// The kernel that the host launched there, and its instruction if that is known.
    pub(crate) kernel: Option<(Arc<Kernel>, Option<u32>)>,
}

impl Step {
    pub(crate) fn new(role: Role, stack: &HostStack) -> Self {
        Self {
            role,
            stack: stack.clone(),
            kernel: None,
        }
    }

    pub(crate) fn kernel_write(kernel: &Arc<Kernel>, pc: Option<u32>, launch: &HostStack) -> Self {
        Self {
            kernel: Some((kernel.clone(), pc)),
            ..Self::new(Role::Kernel(Direction::Write), launch)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// The host's own code goes that way.
    Host(Direction),
    /// A kernel does, other than the fault's own.
    Kernel(Direction),
    /// A transfer does, in the memory that the fault is about.
    Transfer(Direction),
    /// That of the fault's own kernel.
    Launch,
    Map,
    Allocate,
    Unmap,
    Free,
    /// Any other call or construct.
    Call,
}

/// Whose mistake a fault most likely is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Culprit {
    Program,
    Compiler,
    Runtime,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Problem {
    /// A kernel's access of this many bytes.
    Access(Direction, u64, Flaw),
    /// The host's copy of this many bytes.
    Copy(Direction, u64, Flaw),
    FreeByHost,
    FreeByKernel,
    Call(BadCall),
    /// The number of calls that the thread is in.
    TooDeep(usize),
    /// The limit in bytes.
    StackTooLarge(u64),
    /// The stack that the host has allowed, in bytes.
    StackPastSetting(Growth, u64),
    Trap,
    /// The device runtime has ended the kernel, for this reason.
    Stopped(String),
    Assertion {
        condition: String,
        file: String,
        line: u32,
    },
    Barrier(BadBarrier),
    Launch(BadLaunch),
    /// Its sites are the later access and the earlier.
    Race(Race),
    /// Its sites are the taking of the lock, and its release by the last holder.
    UnfencedLock,
    /// Its sites are the use and the read.
    Uninitialized(Use),
    /// Its sites are the use, and the exchange that read a thread which took no part.
    AbsentLane(Use),
    /// Its site is the read, and its step the host's write if that is known.
    StaleDeviceCopy,
    /// Its steps are the host's read, and the device's write.
    StaleHostCopy,
    /// Its steps are the host's read if there is one, the call of the library, and the device's write.
    LentStaleCopy,
    /// Its steps are the host's read, and the transfer.
    UnwrittenCopy,
    /// Its last step is the device's write.
    UnreadResult(Loss, Intent),
    /// What the later did, and what the earlier. Its steps are the two, but for one that has a site.
    HostRace([Role; 2]),
    DeviceAddressOnHost,
    /// A transfer goes this way in this many bytes of the host's.
    DeviceAddressInCopy(Direction, u64),
    LongSection(Direction, u64),
    FreedWhileMapped,
    /// Its name.
    MissingKernel(String),
    /// Why the driver refuses it.
    InvalidImage(String),
    /// A region runs on the host, for want of a device.
    FallBack,
    NoLaunch,
    /// What it says.
    UnusedSuppression(String),
    Unfinished,
    /// The system's message.
    CannotReachHost(String),
    Unsupported(Lack),
    /// The size of the allocation that the simulator itself could not make.
    OutOfMemory(u64),
}

/// What keeps the linker from sizing a stack.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Growth {
    Recursion,
    Allocation,
}

/// How it shows that a kernel's results were not copied back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Loss {
    /// The host reads the old bytes after the mapping has ended.
    ReadByHost,
    /// It maps them again, and another kernel reads them.
    ReadByKernel,
    /// The kernel's own construct discards all that it wrote.
    Discarded,
    LeftAtExit,
    /// The host reads a scalar that the region got by value, or asks for its device copy.
    UnmappedScalar,
}

/// Whether a sound program would discard such results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Intent {
    /// They have served no purpose, and the old data is used in their place.
    Mistake,
    /// They may be scratch data.
    Unclear,
}

/// Why an address may not be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    Null,
    Host,
    Wild,
    Freed,
    OutsideAllocation,
    OutsideVariable,
    OutsideFrames,
    EndedThread,
    OtherThread,
    Misaligned,
    OtherSpace {
        /// The space that the instruction names.
        named: Space,
        actual: Space,
    },
    Constant,
    AtomicOnStack,
    OtherDevice,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum BadCall {
    HostFunction,
    NoFunction,
    TooFewArguments(Arc<str>),
    BranchIndex { index: u64, targets: usize },
}

/// For the last two, the sites are the places at which threads stand.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum BadBarrier {
    Operands,
    NotInMask,
    /// The number of threads at each place.
    Stuck(Vec<u64>),
    /// Likewise, for a barrier that all must reach through one instruction.
    Diverged(Vec<u64>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum BadLaunch {
    Threads {
        asked: u64,
        most: u64,
    },
    Blocks {
        asked: u64,
        most: u64,
    },
    Axis {
        is_grid: bool,
        axis: usize,
        asked: u32,
        most: u32,
    },
    Shape {
        asked: [u32; 3],
        required: [u64; 3],
    },
    SharedBytes {
        asked: u64,
        most: u64,
    },
    Arguments {
        passed: u64,
        needed: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Race {
    pub(crate) later: Direction,
    pub(crate) earlier: Direction,
    /// That of the later access, in bytes. `None` for an atomic one, of which only the bytes that it
    /// changes may count.
    pub(crate) size: Option<u64>,
    pub(crate) is_same_value: bool,
    /// Whether both threads were inside one of the device runtime's locks.
    pub(crate) is_locked: bool,
    /// Whether the threads are in different blocks, and one has synchronized only within its own.
    pub(crate) has_narrow_scope: bool,
}

/// What a value decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Branch,
    Address,
    Callee,
    Argument,
    Barrier,
    Members,
    Vote,
    AtomicUpdate,
    Output,
    Result,
}

/// What a run has not checked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Omission {
    /// All that does not stop a kernel.
    Values,
    /// All between the host and the device.
    Host,
    /// The same, since the OpenMP runtime does not tell of its mappings and tasks.
    Mappings,
    /// The same for GCC's runtime.
    GccMappings,
    /// The ends of the mappings that GCC's runtime has put in one allocation.
    PackedMappings,
    /// The ends of private variables, and races within a `simd` loop, in GCC's OpenMP kernels.
    SoftStacks,
    /// What code reads and writes that is not instrumented.
    HostAccesses,
    /// Whether an unknown library has read the stale data that it has overwritten.
    LibraryReads,
    /// Whether a kernel was meant to read another device's results, or its own replica of the data.
    OtherDevices,
    /// Stale copies of the `declare target` variables that have no offload entry.
    StaticVariables,
    /// Races that the program's own threads, locks or atomic variables may or may not rule out.
    OwnOrder,
    /// Races with what a long parallel region has done to memory that was not watched yet.
    LongRegions,
    /// Races with accesses to a page that so many others have followed that they are no longer told apart.
    OldAccesses,
    /// Which unmapped scalars a region assigns to.
    Scalars,
    /// The ends and the release of mapped blocks, if the program has an allocator of its own.
    HostHeap,
    /// Where a private array ends, and the scalars after it begin.
    PrivateBounds,
    /// Where the host's objects end, in the unified shared memory that is in no known block.
    HostBounds,
}

/// What offgpu cannot do.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Lack {
    DriverCall(String),
    DeviceAttribute(u32),
    FunctionAttribute(u32),
    LaunchOption(u64),
    /// Why the image cannot be loaded.
    Image(String),
    Conversion(String),
    CallIntoOtherImage,
    /// The condition that the stand-in device runtime needs.
    StandIn(String),
}

/// What lies at an address.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Place {
    Nowhere(u64),
    Stack {
        thread: usize,
        offset: i64,
    },
    /// A variable on a thread's stack. Only debug information has its name.
    Private {
        name: Option<Arc<str>>,
        size: u64,
        offset: i64,
    },
    Allocation {
        base: u64,
        owner: Owner,
        size: u64,
        offset: i64,
        is_freed: bool,
    },
    /// An allocation whose origin is known, or the host's side of one.
    Mapped {
        mapping: Arc<Mapping>,
        offset: i64,
        is_freed: bool,
    },
    /// The host's memory of a mapping with this name, which ends after `room` bytes. `size` is that of
    /// its block, if it is on the heap.
    HostBlock {
        name: Option<Arc<str>>,
        size: Option<u64>,
        room: u64,
    },
    Host(u64),
}

impl Place {
    pub(crate) fn on_host(mapping: &Arc<Mapping>, host: u64) -> Self {
        Self::Mapped {
            mapping: mapping.clone(),
            offset: host.wrapping_sub(mapping.host) as i64,
            is_freed: false,
        }
    }

    /// How far it is from the start of its allocation or variable.
    pub(crate) fn distance(&self) -> u64 {
        match self {
            Self::Nowhere(address) | Self::Host(address) => *address,
            Self::HostBlock { room, .. } => *room,
            Self::Stack { offset, .. }
            | Self::Private { offset, .. }
            | Self::Mapped { offset, .. }
            | Self::Allocation { offset, .. } => offset.unsigned_abs(),
        }
    }

    pub(crate) fn owner(&self) -> Option<&Owner> {
        match self {
            Self::Allocation { owner, .. } => Some(owner),
            Self::Mapped { .. } => Some(&Owner::Host),
            _ => None,
        }
    }
}
