//! How the stand-in `libcuda.so` talks to offgpu. Both sides compile this file.
//!
//! The library sends a call: its name, padded with zeros, a `Header`, and the notes that it has made
//! since the last. offgpu then sends requests of three words each, until `RETURN` ends the call.

/// The environment variable that names offgpu's abstract socket.
pub(crate) const SOCKET_VARIABLE: &str = "OFFGPU_SOCKET";
/// Has a line `NAME=VALUE` for each variable that every process needs. `NAME+VALUE` is a list, whose
/// first item it needs.
pub(crate) const NEEDED_VARIABLE: &str = "OFFGPU_NEEDED";
pub(crate) const NAME_BYTES: usize = 64;
/// `cuLaunchKernel` has the most arguments.
pub(crate) const ARGUMENTS: usize = 11;
/// The call that only delivers notes. Its status is 1 if the process has had an error.
pub(crate) const DELIVER: &str = "deliver";

/// The words of a call after its arguments.
pub(crate) mod header {
    pub(crate) const TASK: usize = super::ARGUMENTS;
    /// The thread's current context.
    pub(crate) const CONTEXT: usize = TASK + 1;
    /// The number of the thread's stack, or 0.
    pub(crate) const STACK: usize = TASK + 2;
    /// 1 if the OpenMP runtime makes the call, and waits for its effect.
    pub(crate) const IS_RUNTIMES: usize = TASK + 3;
    /// How many words of notes follow.
    pub(crate) const NOTES: usize = TASK + 4;
    pub(crate) const END: usize = TASK + 5;
}

/// The call's status, and 1 if the library may skip the runtime's calls of this function until another
/// call fails.
pub(crate) const RETURN: u64 = 0;
/// An address and a length. The library answers with those bytes.
pub(crate) const READ: u64 = 1;
/// An address and a length, followed by the bytes to store there.
pub(crate) const WRITE: u64 = 2;
/// The address of a string. The library answers with its length.
pub(crate) const MEASURE: u64 = 3;
/// A size. The library answers with the address of that much host memory.
pub(crate) const ALLOCATE: u64 = 4;
/// An address from `ALLOCATE`.
pub(crate) const FREE: u64 = 5;
/// An integer and a length, followed by a `printf` format that takes at most that integer.
pub(crate) const PRINT_INTEGER: u64 = 6;
/// The same, for the bits of a double.
pub(crate) const PRINT_DOUBLE: u64 = 7;
/// Nothing and a length, followed by text for the program's standard error.
pub(crate) const COMPLAIN: u64 = 8;
/// An address and a size, followed by two words. The library makes an atomic update there, and
/// answers with the old value. These two add the first word.
pub(crate) const ADD: u64 = 9;
pub(crate) const ADD_FLOAT: u64 = 10;
/// This one stores the second word, if the old value is the first.
pub(crate) const SWAP: u64 = 11;
/// The unused bytes to put after each block. The library starts a table of the blocks from `malloc`,
/// and answers with 1 if it can.
pub(crate) const TRACK_BLOCKS: u64 = 12;
/// An address and a length. The library answers with the number of blocks there, and then with four
/// words for each: where the gap before it starts, its address, its size, and where the next gap ends.
pub(crate) const LIST_BLOCKS: u64 = 13;
/// An address and a length, followed by that many old bytes and as many new ones. The library stores
/// those that differ.
pub(crate) const PATCH: u64 = 14;
/// The library only answers.
pub(crate) const ANSWER: u64 = 15;
/// Nothing and a length, followed by changes to what is watched. Each has four words: a `change`, an
/// address, a length, and `watch` flags.
pub(crate) const WATCH: u64 = 16;
/// A kernel may be waiting for the program, so no thread should wait for the kernel.
pub(crate) const GO_ON: u64 = 17;
/// The library is to survey parallel regions.
pub(crate) const SURVEY: u64 = 18;

pub(crate) mod change {
    /// These set or clear the flags on the pages that have those bytes.
    pub(crate) const SET: u64 = 0;
    pub(crate) const CLEAR: u64 = 1;
    /// The length counts the words that follow: a bit for each of the page's bytes that is stale, and
    /// then one for each that is undefined. With the length 0, no byte is either.
    pub(crate) const MARK: u64 = 2;
}

/// What offgpu wants to hear about a page of the program's memory.
pub(crate) mod watch {
    /// Reads and writes, while tasks may run at the same time.
    pub(crate) const MAPPED: u8 = 1;
    /// Reads and writes.
    pub(crate) const RACY: u8 = 2;
    /// The library asks for the page's marks before it is read.
    pub(crate) const STALE: u8 = 4;
    /// Writes.
    pub(crate) const COPIED: u8 = 8;
}

/// The values of `Note::Access::kind`.
pub(crate) mod access {
    pub(crate) const READ: u64 = 0;
    pub(crate) const WRITE: u64 = 1;
    /// An atomic one, or one around which locks and atomics go unnoted.
    pub(crate) const WRITE_WITHOUT_RACE: u64 = 2;
    /// The bytes become a new variable.
    pub(crate) const RENEW: u64 = 3;
    /// Code that is not instrumented gets the address.
    pub(crate) const LEND: u64 = 4;
    /// It is about to fill the bytes, or the first of them.
    pub(crate) const FILL: u64 = 5;
    /// It is added to `READ` or `WRITE` if only a survey is watching the page for races.
    pub(crate) const SURVEYED: u64 = 8;
}

/// The values of `Note::Survey::state`.
pub(crate) mod survey {
    pub(crate) const OFF: u64 = 0;
    pub(crate) const ON: u64 = 1;
    pub(crate) const CUT_SHORT: u64 = 2;
}

/// The values of `Note::Construct::kind`.
pub(crate) mod construct {
    pub(crate) const KERNEL: u64 = 0;
    pub(crate) const ENTER: u64 = 1;
    pub(crate) const EXIT: u64 = 2;
    pub(crate) const UPDATE: u64 = 3;
}

/// The bits of `Note::Entry::flags`, which are libomptarget's.
#[allow(dead_code, reason = "the library looks at only a few")]
pub(crate) mod map {
    pub(crate) const TO: u64 = 0x1;
    pub(crate) const FROM: u64 = 0x2;
    pub(crate) const ALWAYS: u64 = 0x4;
    pub(crate) const PRIVATE: u64 = 0x80;
    pub(crate) const LITERAL: u64 = 0x100;
    pub(crate) const IMPLICIT: u64 = 0x200;
    pub(crate) const MEMBER_SHIFT: u32 = 48;
}

macro_rules! notes {
    ($($(#[$doc:meta])* $name:ident { $($field:ident),* })*) => {
        /// Something that a task has done.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(crate) enum Note {
            $($(#[$doc])* $name { $($field: u64),* }),*
        }

        enum Tag {
            $($name),*
        }

        #[allow(dead_code, reason = "each side goes one way")]
        impl Note {
            pub(crate) fn encode(self, task: u64, words: &mut Vec<u64>) {
                match self {
                    $(Self::$name { $($field),* } => {
                        words.extend([task << 8 | Tag::$name as u64, $($field),*]);
                    })*
                }
            }

            pub(crate) fn decode(words: &mut impl Iterator<Item = u64>) -> Option<(u64, Self)> {
                let first = words.next()?;
                $(if first % 256 == Tag::$name as u64 {
                    return Some((first >> 8, Self::$name { $($field: words.next()?),* }));
                })*
                None
            }
        }
    };
}

notes! {
    /// The process has LLVM's OpenMP runtime.
    Start {}
    /// It registers an image, with this table of offload entries.
    Image { entries, end }
    /// It uses GCC's runtime. `is_packed` is 1 if that puts several mappings in one allocation.
    Libgomp { is_packed }
    /// The runtime will tell of tasks and of mappings.
    Tool {}
    /// The next return address of the next stack, from the innermost.
    Frame { address }
    /// That stack is complete. Stacks are numbered from 1.
    Stack {}

    /// A target construct begins. `place` is the address of the compiler's string for it, or 0, and
    /// `teams` and `threads` are what it asks for, or 0. `insight` is 1 if its code is instrumented,
    /// and 2 if it is also known which scalars its region assigns to.
    Construct { kind, stack, place, insight, teams, threads }
    /// One of its map entries, or of a mapper's. `name` is the address of a string, or 0.
    Entry { address, size, flags, name }
    /// The next construct's region assigns to its copy of the scalar that has this entry.
    Assign { address, size, entry, is_used }
    /// It may map this variable without giving its name.
    Name { address, name }
    EndConstruct {}
    /// The runtime has allocated or associated device memory for host memory.
    Map { host, device, size }
    Disassociate { host, device }
    /// A region runs on the host for want of a device.
    FallBack { stack }

    Fork { region }
    /// The task is one of the region's implicit tasks.
    Implicit { region, team_size }
    Join { region }
    /// Only the task of a `nowait` construct has a stack.
    Create { child, is_deferred, stack }
    /// `kind` is OMPT's.
    Depend { address, kind }
    Fulfil { detached }
    Complete {}
    EnterBarrier {}
    LeaveBarrier {}
    AwaitChildren {}
    BeginGroup {}
    EndGroup {}
    Acquire { lock }
    Release { lock }
    /// Whether all accesses, locks and frees are noted from now on, as `survey.rs` explains.
    Survey { state }
    /// The program starts a thread itself.
    StartThread {}

    /// In each of `count` runs of 64 bytes, which are all in one page, it has touched those of the mask.
    Access { kind, pc, address, count, mask }
    /// A block with watched bytes is freed.
    Free { address, size, stack }
    /// The library needs the marks of this address's page.
    Ask { address }
    /// A read has met marked bytes. `element` is the size of its values, or 0 if it only copies.
    Hit { address, size, element, stack }
    /// What was in a register at a crash, or is passed as a buffer, and is no host address.
    Pointer { value, stack }
    /// The runtime gives up within a construct.
    Abort {}
    Exit {}
}

/// Waits a moment for the other side without sleeping. It usually answers sooner than a sleeping
/// thread would wake, and a launch takes several answers.
pub(crate) fn linger_until(mut has_come: impl FnMut() -> bool) {
    let end = std::time::Instant::now() + std::time::Duration::from_micros(250);
    while !has_come() && std::time::Instant::now() < end {
        std::thread::yield_now();
    }
}
