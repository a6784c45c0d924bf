//! How the stand-in `libcuda.so` talks to offgpu. Both sides compile this file.
//!
//! The library sends a call: its name, padded with zeros, and its arguments as raw words. offgpu
//! then sends requests of three words each, until `RETURN` ends the call.

/// The environment variable that names offgpu's abstract socket.
pub(crate) const SOCKET_VARIABLE: &str = "OFFGPU_SOCKET";
pub(crate) const NAME_BYTES: usize = 64;
/// `cuLaunchKernel` has the most arguments.
pub(crate) const ARGUMENTS: usize = 11;

/// The call's status, and 1 if the library may skip this function until another call fails.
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
/// The library starts a table of the blocks from `malloc`, and answers with 1 if it can.
pub(crate) const TRACK_BLOCKS: u64 = 12;
/// An address and a length. The library answers with the number of blocks there, and then with four
/// words for each: where the gap before it starts, its address, its size, and where the next gap ends.
pub(crate) const LIST_BLOCKS: u64 = 13;
/// An address and a length, followed by that many old bytes and as many new ones. The library stores
/// those that differ.
pub(crate) const PATCH: u64 = 14;
/// The library only answers.
pub(crate) const ANSWER: u64 = 15;

/// Waits a moment for the other side without sleeping. It usually answers sooner than a sleeping
/// thread would wake, and a launch takes several answers.
pub(crate) fn linger_until(mut has_come: impl FnMut() -> bool) {
    let end = std::time::Instant::now() + std::time::Duration::from_micros(60);
    while !has_come() && std::time::Instant::now() < end {
        std::thread::yield_now();
    }
}
