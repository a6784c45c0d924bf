//! The words for every fault: the check's name, the headline, and the roles of its sites and steps.

use crate::model::{
    BadBarrier, BadCall, BadLaunch, Direction, Flaw, Growth, Lack, Loss, Omission, Problem, Race,
    Role, Space, Use, demangle,
};

/// The checks that a user can skip or suppress.
pub(crate) const CHECKS: [&str; 23] = [
    "host-address",
    "invalid-address",
    "out-of-bounds",
    "use-after-free",
    "invalid-free",
    "misaligned",
    "foreign-stack",
    "wrong-space",
    "wrong-device",
    "trap",
    "stack-overflow",
    "invalid-call",
    "barrier",
    "invalid-launch",
    "data-race",
    "uninitialized",
    "stale-device-copy",
    "stale-host-copy",
    "unread-result",
    "device-address",
    "long-section",
    "freed-while-mapped",
    "unfinished",
];

pub(super) fn count(number: u64, noun: &str) -> String {
    match (number, noun.ends_with("ch")) {
        (1, _) => format!("1 {noun}"),
        (_, true) => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}

pub(super) fn bytes(number: u64) -> String {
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
            Flaw::OtherDevice => "wrong-device",
            Flaw::OtherSpace { .. } | Flaw::Constant | Flaw::AtomicOnStack => "wrong-space",
        },
        Problem::FreeByHost | Problem::FreeByKernel => "invalid-free",
        Problem::Call(BadCall::HostFunction) => "host-address",
        Problem::Call(_) => "invalid-call",
        Problem::TooDeep(_) | Problem::StackTooLarge(_) | Problem::StackPastSetting(..) => {
            "stack-overflow"
        }
        Problem::Trap | Problem::Stopped(_) | Problem::Assertion { .. } => "trap",
        Problem::Barrier(_) => "barrier",
        Problem::Launch(_) => "invalid-launch",
        Problem::Race(_) | Problem::UnfencedLock | Problem::HostRace(_) => "data-race",
        Problem::Uninitialized(_) | Problem::AbsentLane(_) | Problem::UnwrittenCopy => {
            "uninitialized"
        }
        Problem::StaleDeviceCopy => "stale-device-copy",
        Problem::StaleHostCopy | Problem::LentStaleCopy => "stale-host-copy",
        Problem::DeviceAddressOnHost | Problem::DeviceAddressInCopy(..) => "device-address",
        Problem::LongSection(..) => "long-section",
        Problem::FreedWhileMapped => "freed-while-mapped",
        Problem::MissingKernel(_) => "missing-kernel",
        Problem::InvalidImage(_) => "invalid-image",
        Problem::FallBack | Problem::NoLaunch => "no-launch",
        Problem::UnusedSuppression(_) => "unused-suppression",
        Problem::UnreadResult(..) => "unread-result",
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
        (Problem::UnreadResult(..) | Problem::StaleDeviceCopy, _) => "read",
        (Problem::HostRace([Role::Kernel(way), _]), _) => direction(*way),
        (Problem::Unfinished, _) => "stopped",
        _ => "thread",
    }
}

pub(super) fn step(role: Role) -> &'static str {
    match role {
        Role::Host(Direction::Read) => "host read",
        Role::Host(Direction::Write) => "host write",
        Role::Kernel(Direction::Read) => "kernel read",
        Role::Kernel(Direction::Write) => "kernel write",
        Role::Transfer(_) => "copied",
        Role::Launch => "launched",
        Role::Map => "mapped",
        Role::Allocate => "allocated",
        Role::Unmap => "unmapped",
        Role::Free => "freed",
        Role::Call => "host",
    }
}

fn deed(role: Role) -> String {
    match role {
        Role::Host(way) => format!("the host's {}", direction(way)),
        Role::Kernel(way) => format!("a kernel's {}", direction(way)),
        Role::Transfer(way) => format!("a transfer's {}", direction(way)),
        Role::Unmap => "the unmapping".into(),
        _ => "the freeing".into(),
    }
}

fn preposition(way: Direction) -> &'static str {
    match way {
        Direction::Read => "from",
        Direction::Write => "to",
    }
}

pub(super) fn headline(problem: &Problem, variable: Option<&str>) -> String {
    let subject = variable.map_or(String::new(), |name| format!(" of `{name}`"));
    let variable = variable.map_or("a variable".into(), |name| format!("`{name}`"));
    match problem {
        Problem::Access(way, size, flaw) => {
            format!("{} of {} {}", direction(*way), bytes(*size), access(*flaw))
        }
        Problem::Copy(way, length, flaw) => {
            let preposition = preposition(*way);
            let place = match flaw {
                Flaw::Freed => "freed memory",
                Flaw::OtherDevice => "the memory of another device than it names",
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
        Problem::StackPastSetting(growth, limit) => format!(
            "{} needs more than the {limit} bytes of stack that the driver allows for it",
            match growth {
                Growth::Recursion => "recursion",
                Growth::Allocation => "a variable of run-time size",
            }
        ),
        Problem::InvalidImage(why) => format!("the driver refuses a device image: {why}"),
        Problem::Trap => "the kernel executed a trap".into(),
        Problem::Stopped(reason) => reason.clone(),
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
        Problem::StaleDeviceCopy => {
            format!("a kernel reads the device's copy of {variable}, but the host's is newer")
        }
        Problem::StaleHostCopy => {
            format!("the host reads its copy of {variable}, but the device's is newer")
        }
        Problem::LentStaleCopy => format!(
            "the host uses its copy of {variable}, but the device's is newer, unless a library has just written the same values again"
        ),
        Problem::UnwrittenCopy => format!(
            "the host reads bytes of {variable} that were copied back, though nothing had written them"
        ),
        Problem::UnreadResult(Loss::ReadByHost, _) => format!(
            "the host reads {variable}, but a kernel's results in it were never copied back"
        ),
        Problem::UnreadResult(Loss::ReadByKernel, _) => format!(
            "a kernel reads {variable}, but an earlier kernel's results in it were never copied back"
        ),
        Problem::UnreadResult(Loss::UnmappedScalar, _) => format!(
            "the host uses {variable}, but a region has assigned only to its own copy of it"
        ),
        Problem::UnreadResult(Loss::Discarded, _) => {
            format!("a kernel's results in {variable} are freed without being copied back")
        }
        Problem::UnreadResult(Loss::LeftAtExit, _) => format!(
            "{variable} is still mapped at exit, and the last kernel's results in it were never copied back"
        ),
        Problem::HostRace([later, earlier]) => format!(
            "{}{subject} races with {}",
            deed(*later),
            deed(*earlier).replace(
                "a kernel",
                if matches!(later, Role::Kernel(_)) {
                    "another kernel"
                } else {
                    "a kernel"
                }
            )
        ),
        Problem::DeviceAddressOnHost => "the host uses a device address".into(),
        Problem::DeviceAddressInCopy(_, size) => format!(
            "a device address is given as the host side of a copy of {}",
            bytes(*size)
        ),
        Problem::LongSection(way, size) => format!(
            "{} are copied {} {variable}, which is more than the host has there",
            bytes(*size),
            preposition(*way)
        ),
        Problem::FreedWhileMapped => format!("the host frees {variable} while it is mapped"),
        Problem::MissingKernel(name) => format!("the device's image lacks the kernel {name}"),
        Problem::FallBack => "a target region finds no device".into(),
        Problem::NoLaunch => "an OpenMP program ran, but no kernel was launched".into(),
        Problem::UnusedSuppression(text) => format!("nothing matches the suppression {text}"),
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

fn state_space(space: Space) -> &'static str {
    match space {
        Space::Global => "global memory",
        Space::Constant => "constant memory",
        Space::Shared => "shared memory",
        Space::Local => "local memory (a thread's stack)",
    }
}

fn access(flaw: Flaw) -> String {
    String::from(match flaw {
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
        Flaw::OtherSpace { named, actual } => {
            let [named, actual] = [named, actual].map(state_space);
            return format!("in {actual}, by an instruction for {named}");
        }
        Flaw::Constant => "in constant memory",
        Flaw::OtherDevice => "in another device's memory",
        Flaw::AtomicOnStack => "by an atomic instruction, which cannot reach the stack",
    })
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
        BadLaunch::Axis {
            is_grid,
            axis,
            asked,
            most,
        } => format!(
            "the host asks for {asked} {} along {}, and a GPU allows {most}",
            if is_grid { "blocks" } else { "threads" },
            ["x", "y", "z"][axis]
        ),
        BadLaunch::Shape { asked, required } => {
            format!(
                "the host asks for blocks of {asked:?} threads, and the kernel requires {required:?}"
            )
        }
        BadLaunch::SharedBytes { asked, most } => {
            format!(
                "the host asks for {asked} bytes of dynamic shared memory, and the kernel may have {most}"
            )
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
        Lack::CallIntoOtherImage => "a call of a function in another device image".to_owned(),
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
        Omission::Values => "races, uninitialized memory and stale copies (--check addresses)",
        Omission::Host => "stale copies, and races with the host (--check kernels)",
        Omission::Mappings => {
            "stale copies, and races with the host (they need libomptarget 19 or later, no other OMPT tool, and the right to read the program's memory)"
        }
        Omission::GccMappings => {
            "stale copies, lost results, and races with the host or between kernels (GCC's runtime does not tell of its mappings)"
        }
        Omission::PackedMappings => {
            "the ends of mappings that GCC packs together, as for `nowait`, `depend` and overlapping items"
        }
        Omission::SoftStacks => {
            "the ends of private variables, races within `simd` loops, and reads that race with an atomic of 1, 2 or 16 bytes (GCC)"
        }
        Omission::HostAccesses => {
            "the host's reads and writes (compile with -g under offgpu run, with release 22 or later and without -flto)"
        }
        Omission::LibraryReads => "whether a library read stale data before it overwrote it",
        Omission::OtherDevices => {
            "whether a kernel needed the results that another device has not copied back"
        }
        Omission::StaticVariables => "stale copies of static `declare target` variables",
        Omission::OwnOrder => {
            "races that depend on the program's own threads, locks or atomic variables"
        }
        Omission::LongRegions => {
            "races with what a long parallel region did to memory before it was mapped"
        }
        Omission::OldAccesses => "races with the oldest of many unordered accesses to one page",
        Omission::Scalars => "stores to unmapped scalars (they show at -O0, without nowait)",
        Omission::HostHeap => "mapped blocks of the program's own allocator",
        Omission::PrivateBounds => "the exact ends of private arrays (compile with -g)",
        Omission::HostBounds => {
            "the ends of the host's variables, and of heap blocks that offgpu's malloc did not make"
        }
    }
}
