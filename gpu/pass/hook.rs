//! How instrumented code reaches the stand-in `libcuda.so`. Both the pass and the library compile this.
//!
//! Each program or shared library has two pointers: to a filter, and to a hook. Its constructor lets
//! `__offgpu_attach` set them. Without offgpu they stay an empty filter and null, so the code needs
//! nothing to link or to run.
//!
//! The filter has a byte for each page, modulo its length, and then a mask for loads and one for
//! stores. An access calls the hook if its page's byte has a bit of its mask. The hook takes a `Kind`, an
//! address, a size, a word that the kind explains, and the caller's address.

/// The first argument of `__offgpu_attach`. Code of another version counts as not instrumented.
pub(crate) const VERSION: u64 = 4;
pub(crate) const FILTER_PAGES: usize = 1 << 20;
/// The filter is asked only about an access's first page. A longer one goes straight to the hook.
pub(crate) const WIDEST_FILTERED: u64 = 64;
/// The 16 bytes before an instrumented function.
pub(crate) const PREFIX: &[u8; 16] = b"offgpu function\0";

#[derive(Clone, Copy, PartialEq)]
#[repr(u64)]
#[allow(dead_code, reason = "the library makes none itself")]
pub(crate) enum Kind {
    /// The word is the size of its values, or 0 if they are only copied.
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
    /// A variable on the stack begins its life.
    Renew,
    /// A function that may be in another unit gets the address. The word is the function.
    Lend,
    /// The same through a function pointer, so that the pass has not seen the name.
    LendToUnknown,
    /// A library will read the bytes.
    BufferRead,
    /// It will fill them, or the first of them.
    BufferWrite,
    /// MPI will read or fill them. The size counts elements, and the word is their type.
    MpiRead,
    MpiWrite,
    /// The buffer that comes next is broadcast. The size is the root, and the word the communicator.
    MpiRoot,
    /// The same three, but the size and the word are passed by reference.
    FortranMpiRead,
    FortranMpiWrite,
    FortranMpiRoot,
    /// flang's runtime will compute with the array that this descriptor describes. The word is 0, or the
    /// descriptor of a mask that chooses the elements.
    ArrayUse,
    /// It will copy the array.
    ArrayRead,
    ArrayWrite,
    /// It will copy elements of which none need matter.
    ArrayLend,
    /// It will print the variables of this namelist.
    Namelist,
    /// The thread may have synchronized with another, or is about to.
    Synchronize,
    StartThread,
    /// A target construct comes next. The size is how many of its scalars have been looked at.
    Construct,
    /// Its region assigns to its own copy of this scalar. The word is the index of the scalar's entry.
    Assign,
    /// The same, and the region uses the scalar for more than computing its next value.
    AssignAndUse,
    /// It may map this variable. The word is the string with its name.
    Name,
}

/// Whether a function only frees its argument, as `fftw_free` and `cudaFreeHost` do, but not `free_energy`.
pub(crate) fn frees(name: &str) -> bool {
    let name = name.trim_end_matches('_').replace("Free", "free");
    let ends = ["free", "freeHost", "free_mem", "free_sized"];
    // In a mangled name, the type of the pointer follows.
    ends.iter().any(|end| name.ends_with(end))
        || ["freeP", "freeEP"].iter().any(|part| name.contains(part))
}
