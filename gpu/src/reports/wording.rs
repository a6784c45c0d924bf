//! The words for every fault: the check's name, the headline, the roles of its sites, and advice.

use crate::model::{
    BadBarrier, BadCall, BadLaunch, Culprit, Direction, Fault, Flaw, Lack, Omission, Owner, Place,
    Problem, Race, Space, Use,
    address::{self, POISON},
    demangle,
};

pub(super) fn count(number: u64, noun: &str) -> String {
    match (number, noun.ends_with("ch")) {
        (1, _) => format!("1 {noun}"),
        (_, true) => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}

fn bytes(number: u64) -> String {
    count(number, "byte")
}

pub(super) fn check(problem: &Problem) -> &'static str {
    match problem {
        Problem::Access(.., flaw) | Problem::Copy(.., flaw) => match flaw {
            Flaw::Null | Flaw::Wild => "invalid-address",
            Flaw::Host => "host-address",
            Flaw::Freed => "use-after-free",
            Flaw::OutsideAllocation | Flaw::OutsideVariable | Flaw::OutsideFrames => {
                "out-of-bounds"
            }
            Flaw::EndedThread | Flaw::OtherThread => "foreign-stack",
            Flaw::Misaligned => "misaligned",
            Flaw::OtherSpace | Flaw::Constant | Flaw::AtomicOnStack => "wrong-space",
        },
        Problem::FreeByHost | Problem::FreeByKernel => "invalid-free",
        Problem::Call(BadCall::HostFunction) => "host-address",
        Problem::Call(_) => "invalid-call",
        Problem::TooDeep(_) | Problem::StackTooLarge(_) => "stack-overflow",
        Problem::Trap | Problem::Assertion { .. } => "trap",
        Problem::Barrier(_) => "barrier",
        Problem::Launch(_) => "invalid-launch",
        Problem::Race(_) | Problem::UnfencedLock => "data-race",
        Problem::Uninitialized(_) | Problem::AbsentLane(_) => "uninitialized",
        Problem::UnreadResult(_) => "unread-result",
        Problem::Unfinished => "unfinished",
        Problem::CannotReachHost(_) | Problem::Unsupported(_) => "unsupported",
        Problem::OutOfMemory(_) => "out-of-memory",
    }
}

fn direction(direction: Direction) -> &'static str {
    match direction {
        Direction::Read => "read",
        Direction::Write => "write",
    }
}

/// What the thread of the site with this index was doing.
pub(super) fn role(problem: &Problem, site: usize) -> &'static str {
    match (problem, site) {
        (Problem::Access(way, ..), _) => direction(*way),
        (Problem::Race(race), 0) => direction(race.later),
        (Problem::Race(race), _) => direction(race.earlier),
        (Problem::UnfencedLock, 0) => "lock",
        (Problem::UnfencedLock, _) => "unlock",
        (Problem::Uninitialized(_) | Problem::AbsentLane(_), 0) => "use",
        (Problem::Uninitialized(_) | Problem::AbsentLane(_), _) => "read",
        (Problem::Barrier(BadBarrier::Stuck(_) | BadBarrier::Diverged(_)), _) => "waiting",
        (Problem::UnreadResult(_), _) => "write",
        (Problem::Unfinished, _) => "stopped",
        _ => "thread",
    }
}

pub(super) fn headline(problem: &Problem) -> String {
    match problem {
        Problem::Access(way, size, flaw) => {
            format!("{} of {} {}", direction(*way), bytes(*size), access(*flaw))
        }
        Problem::Copy(way, length, flaw) => {
            let preposition = match way {
                Direction::Read => "from",
                Direction::Write => "to",
            };
            let place = match flaw {
                Flaw::Freed => "freed memory",
                Flaw::OutsideAllocation => "an allocation that is too small for it",
                Flaw::Host => "a host address in place of a device address",
                _ => "an invalid address",
            };
            format!("the host copies {} {preposition} {place}", bytes(*length))
        }
        Problem::FreeByHost => {
            "the host frees a pointer that is not a live allocation of its own".into()
        }
        Problem::FreeByKernel => "free of a pointer that is not a live result of malloc".into(),
        Problem::Call(call) => bad_call(call),
        Problem::TooDeep(calls) => format!("the stack overflows after {calls} nested calls"),
        Problem::StackTooLarge(limit) => format!("the stack grows past its limit of {limit} bytes"),
        Problem::Trap => "the kernel executed a trap".into(),
        Problem::Assertion {
            condition,
            file,
            line,
        } => format!("the assertion `{condition}` failed at {file}:{line}"),
        Problem::Barrier(barrier) => bad_barrier(barrier),
        Problem::Launch(launch) => bad_launch(launch),
        Problem::Race(race) => format!(
            "{} races with another thread's {}{}",
            match race.size {
                Some(size) => format!("a {} of {}", direction(race.later), bytes(size)),
                None => format!("an atomic {}", direction(race.later)),
            },
            direction(race.earlier),
            match race {
                Race {
                    is_locked: true, ..
                } => ", because a lock has let both threads in",
                Race {
                    is_same_value: true,
                    ..
                } => " of the same value",
                _ => "",
            }
        ),
        Problem::UnfencedLock => {
            "a lock passes to another thread without fences, so that thread may see stale data"
                .into()
        }
        Problem::Uninitialized(how) => format!("{} depends on uninitialized memory", usage(*how)),
        Problem::AbsentLane(how) => format!(
            "{} depends on a shuffle from a thread that took no part in it",
            usage(*how)
        ),
        Problem::UnreadResult(size) => format!(
            "a kernel's results in {} are freed without being read or copied back",
            bytes(*size)
        ),
        Problem::Unfinished => "the program ended while a kernel was running".into(),
        Problem::CannotReachHost(error) => {
            format!("offgpu cannot reach the program's own memory for a kernel: {error}")
        }
        Problem::Unsupported(lack) => unsupported(lack),
        Problem::OutOfMemory(size) => format!(
            "offgpu has run out of this machine's memory, asking for {} more",
            bytes(*size)
        ),
    }
}

fn access(flaw: Flaw) -> &'static str {
    match flaw {
        Flaw::Null => "through a null pointer",
        Flaw::Host => "at a host address",
        Flaw::Wild => "at an invalid address",
        Flaw::Freed => "in freed memory",
        Flaw::OutsideAllocation => "outside its allocation",
        Flaw::OutsideVariable => "outside its private variable",
        Flaw::OutsideFrames => "outside the stack frames of the running functions",
        Flaw::EndedThread => "on the stack of a thread that has ended",
        Flaw::OtherThread => "on another thread's stack",
        Flaw::Misaligned => "at a misaligned address",
        Flaw::OtherSpace => "in another state space than the instruction names",
        Flaw::Constant => "in constant memory",
        Flaw::AtomicOnStack => "by an atomic instruction, which cannot reach the stack",
    }
}

fn bad_call(call: &BadCall) -> String {
    match call {
        BadCall::HostFunction | BadCall::NoFunction => {
            "call through a pointer that is no device function".into()
        }
        BadCall::TooFewArguments(callee) => {
            format!("a call passes too few arguments to {}", demangle(callee))
        }
        BadCall::BranchIndex { index, targets } => {
            format!("an indexed branch has {targets} targets, and its index is {index}")
        }
    }
}

fn bad_barrier(barrier: &BadBarrier) -> String {
    let list = |sizes: &[u64]| Vec::from_iter(sizes.iter().map(|size| count(*size, "thread")));
    match barrier {
        BadBarrier::Operands => {
            "a barrier needs a number below 16, and a count of whole warps".into()
        }
        BadBarrier::NotInMask => "a thread is not in the mask of its warp-wide instruction".into(),
        BadBarrier::Stuck(sizes) => match &list(sizes)[..] {
            [size] => format!("a barrier can never complete, with {size} stuck at it"),
            sizes => format!(
                "threads are stuck at different barriers: {}",
                sizes.join(", ")
            ),
        },
        BadBarrier::Diverged(sizes) => format!(
            "threads reach an aligned barrier through different instructions: {}",
            list(sizes).join(", ")
        ),
    }
}

fn bad_launch(launch: &BadLaunch) -> String {
    match *launch {
        BadLaunch::Threads { asked, most } => format!(
            "the host asks for {} in a block, and the kernel allows 1 to {most}",
            count(asked, "thread")
        ),
        BadLaunch::Blocks { asked, most } => format!(
            "the host asks for {}, and offgpu runs 1 to {most}",
            count(asked, "block")
        ),
        BadLaunch::SharedBytes { asked, most } => {
            format!("the host asks for {asked} bytes of shared memory, and a block has {most}")
        }
        BadLaunch::Arguments { passed, needed } => format!(
            "the host passes {} of arguments, and the kernel takes {needed}",
            bytes(passed)
        ),
    }
}

fn usage(usage: Use) -> &'static str {
    match usage {
        Use::Branch => "a branch",
        Use::Address => "an address",
        Use::Callee => "the target of a call",
        Use::Argument => "an argument",
        Use::Barrier => "a barrier",
        Use::Members => "the mask of a warp-wide instruction",
        Use::Vote => "a vote",
        Use::AtomicUpdate => "an atomic update",
        Use::Output => "what printf prints",
        Use::Result => "a stored result",
    }
}

fn unsupported(lack: &Lack) -> String {
    let what = match lack {
        Lack::DriverCall(name) => format!("the driver call `{name}`"),
        Lack::DeviceAttribute(number) => format!("the device attribute {number}"),
        Lack::FunctionAttribute(number) => format!("the function attribute {number}"),
        Lack::LaunchOption(key) => format!("the launch option {key}"),
        Lack::Image(why) => return format!("cannot load a device image: {why}"),
        Lack::Conversion(text) => return format!("a GPU's printf has no conversion `{text}`"),
        Lack::StandIn(condition) => {
            return format!("offgpu's stand-in device runtime needs `{condition}`");
        }
    };
    format!("offgpu does not simulate {what}")
}

pub(super) fn omission(omission: Omission) -> &'static str {
    match omission {
        Omission::Values => "races, uninitialized memory and unread results (--check addresses)",
        Omission::PrivateBounds => "the exact ends of private arrays (compile with -g)",
        Omission::HostBounds => {
            "the ends of the host's variables, and of heap blocks that offgpu's malloc did not make"
        }
    }
}

pub(super) fn advice(fault: &Fault) -> Option<&'static str> {
    let owner = fault.place.as_ref().and_then(Place::owner);
    Some(match (&fault.problem, fault.culprit) {
        (_, Culprit::Runtime) => return None,
        (_, Culprit::Compiler) => {
            "the compiler is the likely cause: it lets every thread of the team run code that lies outside any parallel region; try -mllvm -openmp-opt-disable-spmdization"
        }
        (Problem::Access(.., Flaw::Host), _) => {
            "map what the pointer points to; mapping a struct does not map what its members point to"
        }
        (Problem::Access(.., Flaw::OtherThread), _) => {
            "a GPU thread can reach only its own stack, so the compiler must move a shared local out of it; -fopenmp-cuda-mode turns that off"
        }
        (Problem::Barrier(BadBarrier::Stuck(_) | BadBarrier::Diverged(_)), _) => {
            "every thread of a team must reach the same barriers, in the same order"
        }
        (
            Problem::Race(Race {
                has_narrow_scope: true,
                ..
            }),
            _,
        ) => {
            "`critical`, a lock or a block's fence orders only the threads of one team; between teams, use a reduction or an atomic"
        }
        (Problem::Race(_), _) => {
            "make the variable private, or use a reduction, an atomic or a barrier"
        }
        (Problem::Uninitialized(_), _) if owner == Some(&Owner::Host) => {
            "`from` and `alloc` copy nothing to the device; map the variable with `to` or `tofrom`"
        }
        (Problem::UnreadResult(_), _) => {
            "if the host needs them, map the variable with `from` or `tofrom`"
        }
        (Problem::OutOfMemory(_), _) => {
            "use a smaller input, or `--check addresses -j1`, which needs little more than the program's own data"
        }
        _ => return None,
    })
}

pub(super) fn place(place: &Place) -> String {
    match *place {
        Place::Nowhere(address) => nowhere(address),
        Place::Stack { thread, offset } => format!("byte {offset} of the stack of thread {thread}"),
        Place::Private {
            ref name,
            size,
            offset,
        } => {
            let what = match name {
                Some(name) => format!("the private variable `{name}` of at most {}", bytes(size)),
                None => format!("a private variable of at most {}", bytes(size)),
            };
            relative(offset, size, &what)
        }
        Place::Allocation {
            owner: Owner::Unified(host),
            offset,
            ..
        } => format!(
            "{:#x}, in the host's memory",
            host.wrapping_add_signed(offset)
        ),
        Place::Allocation {
            base,
            ref owner,
            size,
            offset,
            is_freed,
        } => {
            let freed = if is_freed {
                ", which has been freed"
            } else {
                ""
            };
            relative(offset, size, &allocation(base, owner, size)) + freed
        }
    }
}

fn nowhere(address: u64) -> String {
    match address {
        0 => "a null pointer".into(),
        _ if address::is_null(address) => format!("{} past a null pointer", bytes(address)),
        _ if address::is_host(address) => format!("{address:#x}, which is not in device memory"),
        _ if address::is_code(address) => format!("{address:#x}, in the device's code"),
        _ if address >> 32 == POISON >> 32 => {
            format!("{address:#x}, which is what memory holds before it is written")
        }
        _ => format!("{address:#x}, which is in no allocation"),
    }
}

fn allocation(base: u64, owner: &Owner, size: u64) -> String {
    let size = bytes(size);
    match owner {
        Owner::Host => format!("an allocation of {size} that the host made"),
        Owner::Runtime => format!("{size} that the runtime keeps for a reduction"),
        Owner::Heap => format!("an allocation of {size} that a kernel made"),
        Owner::Team => format!("a local variable of {size} that a team shares"),
        Owner::HostBlock(_) => format!("a block of {size} from the host's heap"),
        Owner::Dynamic => format!("{size} of dynamic shared memory"),
        Owner::Pinned(_) | Owner::Unified(_) => format!("{size} of pinned or managed host memory"),
        Owner::Variable(name) => {
            let space = match Space::of(base) {
                Some(Space::Shared) => "shared",
                Some(Space::Constant) => "constant",
                _ => "global",
            };
            format!("the {space} variable `{}` of {size}", demangle(name))
        }
    }
}

fn relative(offset: i64, size: u64, what: &str) -> String {
    match u64::try_from(offset) {
        Err(_) => format!("{} before {what}", bytes(offset.unsigned_abs())),
        Ok(offset) if offset == size => format!("the first byte past the end of {what}"),
        Ok(offset) if offset > size => format!("{} past the end of {what}", bytes(offset - size)),
        Ok(offset) => format!("byte {offset} of {what}"),
    }
}
