//! What a device needs from the program that uses it.

use std::{io, ops::Range};

use super::{Direction, Fault, Memory, Omission, Operation, Runtime};

/// A `printf` format that takes at most one value, and that value.
#[derive(Debug, PartialEq)]
pub(crate) struct Piece {
    pub(crate) format: Vec<u8>,
    pub(crate) value: u64,
    pub(crate) is_double: bool,
}

/// An atomic update that the program makes of its own memory, for a kernel.
#[derive(Clone, Copy)]
pub(crate) enum HostUpdate {
    Add(u64),
    AddFloat(u64),
    CompareAndSwap { expected: u64, new: u64 },
}

#[derive(Clone)]
pub(crate) struct HostBlock {
    pub(crate) address: u64,
    pub(crate) size: u64,
    /// The block and the gaps around it, in which no other object is.
    pub(crate) surroundings: Range<u64>,
}

/// Which process it is.
#[derive(Clone)]
pub(crate) struct Identity {
    pub(crate) id: u32,
    pub(crate) command: Vec<String>,
    pub(crate) rank: Option<u32>,
    /// Whether a test runner has started it, and so decides whether a crash is a failure.
    pub(crate) is_test: bool,
}

/// The program. Unless a method says otherwise, an error means that it is gone.
pub(crate) trait Process {
    /// Reads memory that the program has passed to a driver call.
    fn read(&mut self, address: u64, into: &mut [u8]) -> io::Result<()>;
    fn write(&mut self, address: u64, bytes: &[u8]) -> io::Result<()>;
    fn string(&mut self, address: u64) -> io::Result<String>;
    /// Gives 0 if the program has no room.
    fn allocate(&mut self, size: u64) -> io::Result<u64>;
    fn free(&mut self, address: u64) -> io::Result<()>;

    /// Whether the program `requires unified_shared_memory`.
    fn shares_all_memory(&self) -> bool;
    /// The blocks from its `malloc` that concern these addresses.
    fn blocks(&mut self, addresses: Range<u64>) -> io::Result<Vec<HostBlock>>;
    /// Reads memory for a kernel. The program may have none there.
    fn peek(&mut self, address: u64, into: &mut [u8]) -> io::Result<()>;
    /// Writes the bytes that a kernel has changed, where `peek` has found memory.
    fn poke(&mut self, address: u64, old: &[u8], new: &[u8]) -> io::Result<()>;
    /// Returns the old value, which has `size` bytes.
    fn update(&mut self, address: u64, size: usize, update: HostUpdate) -> io::Result<u64>;
    fn print(&mut self, piece: &Piece);

    /// It may be waiting for a kernel that is about to wait for it.
    fn stop_waiting(&mut self);
    /// How many of these bytes a transfer may touch. It reports the rest.
    fn extent(&mut self, address: u64, size: u64, direction: Direction) -> io::Result<u64>;
    /// The kernel has read some of an allocation, and written none. Returns whether it matters which.
    fn minds_reads(&mut self, memory: &Memory, addresses: Range<u64>) -> bool;
    fn witness(&mut self, memory: &Memory, operation: Operation<'_>);

    /// Whether it still waits for the driver call.
    fn is_waiting(&mut self) -> bool;
    fn report(&mut self, fault: &Fault);
    /// Whether the user has said that the fault is to be ignored.
    fn excuses(&mut self, fault: &Fault) -> bool;
    fn omit(&mut self, omission: Omission);
    /// `tools` names those of the vendor's own that the kernel was built with.
    fn begin_launch(&mut self, runtime: Option<Runtime>, tools: Option<&str>);
    fn end_launch(&mut self);
}
