//! What the functions of well-known libraries do with their arguments, which are numbered from 0.

use crate::hook::{Kind, frees};

#[derive(Clone, Copy)]
pub(crate) enum Size {
    Bytes(u32),
    /// At least that much of a string is read.
    OneByte,
    Product(u32, u32),
    /// A count, and an MPI type.
    Typed(u32, u32),
    /// The argument is a descriptor.
    Implied,
    /// The same, and this argument is null or that of a mask.
    Masked(u32),
}

pub(crate) struct Buffer {
    pub(crate) kind: Kind,
    pub(crate) argument: u32,
    pub(crate) size: Size,
}

/// What a call's arguments show.
#[derive(Clone, Copy)]
pub(crate) struct Hints {
    /// The first may be `MPI_IN_PLACE`.
    pub(crate) is_in_place: bool,
    /// The number of the last pointer, which is a reduction's mask.
    pub(crate) last_pointer: u32,
    /// The first stands for an unformatted `write` statement.
    pub(crate) is_unformatted: bool,
}

fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// The reads come first.
pub(crate) fn buffers(name: &str, hints: Hints) -> Vec<Buffer> {
    use {Kind::*, Size::*};
    let of_runtime;
    let buffers: &[_] = match name {
        _ if starts_with_any(name, &["llvm.memcpy", "llvm.memmove"]) => {
            &[(Read, 1, Bytes(2)), (Write, 0, Bytes(2))]
        }
        _ if name.starts_with("llvm.memset") => &[(Write, 0, Bytes(2))],
        "memcpy" | "memmove" | "__memcpy_chk" | "__memmove_chk" => {
            &[(Read, 1, Bytes(2)), (Write, 0, Bytes(2))]
        }
        "memset" | "__memset_chk" => &[(Write, 0, Bytes(2))],
        "memcmp" | "bcmp" => &[(Read, 0, Bytes(2)), (Read, 1, Bytes(2))],
        "fwrite" | "fwrite_unlocked" | "qsort" => &[(BufferRead, 0, Product(1, 2))],
        "fread" | "fread_unlocked" => &[(BufferWrite, 0, Product(1, 2))],
        "read" | "pread" | "pread64" => &[(BufferWrite, 1, Bytes(2))],
        // The last is `std::ostream::write`.
        "write" | "pwrite" | "pwrite64" | "_ZNSo5writeEPKcl" => &[(BufferRead, 1, Bytes(2))],
        _ => {
            of_runtime = match name.strip_prefix("_FortranA") {
                Some(name) => of_flang(name, hints),
                None => of_mpi(name, hints.is_in_place).unwrap_or_default(),
            };
            &of_runtime
        }
    };
    Vec::from_iter(buffers.iter().map(|&(kind, argument, size)| Buffer {
        kind,
        argument,
        size,
    }))
}

/// The arguments that are strings, if they are pointers. `text` gives those that are constants.
pub(crate) fn strings<'t>(name: &str, count: u32, text: impl Fn(u32) -> &'t [u8]) -> Vec<Buffer> {
    let after_format = |format| {
        let has = |conversion: &[u8]| text(format).windows(2).any(|pair| pair == conversion);
        match has(b"%s") && !has(b"%p") && !has(b"%n") {
            true => format + 1..count,
            false => 0..0,
        }
    };
    let arguments = match name {
        "puts" | "fputs" | "strlen" => 0..1,
        "strcmp" => 0..2,
        "printf" => after_format(0),
        "fprintf" => after_format(1),
        _ => 0..0,
    };
    Vec::from_iter(arguments.map(|argument| Buffer {
        kind: Kind::Read,
        argument,
        size: Size::OneByte,
    }))
}

fn of_flang(name: &str, hints: Hints) -> Vec<(Kind, u32, Size)> {
    use {Kind::*, Size::*};
    const MASKED_TOTALS: [&str; 10] = [
        "Sum", "Product", "Maxval", "Minval", "Maxloc", "Minloc", "Findloc", "IAll", "IAny",
        "IParity",
    ];
    const TOTALS: [&str; 5] = ["Norm2", "All", "Any", "Count", "Parity"];
    const COPIES: [&str; 9] = [
        "Transpose",
        "Reshape",
        "Cshift",
        "Eoshift",
        "Spread",
        "Transfer",
        "AllocatableAllocateSource",
        "PointerAllocateSource",
        "PushArrayConstructorValue",
    ];
    let total = name.strip_prefix("Cpp").unwrap_or(name);
    let returns_through_first = total != name
        || name.contains("loc")
        || name.ends_with("Dim")
        || name.ends_with("Character");
    let first = u32::from(returns_through_first);
    let arrays: &[_] = match name {
        "ioOutputDescriptor" | "ioOutputDerivedType" if hints.is_unformatted => {
            &[(ArrayRead, 1, Implied)]
        }
        "ioOutputDescriptor" | "ioOutputDerivedType" => &[(ArrayUse, 1, Implied)],
        "ioInputDescriptor" | "ioInputDerivedType" => &[(ArrayWrite, 1, Implied)],
        "ioOutputNamelist" => &[(Namelist, 1, Implied)],
        "RandomNumber" => &[(ArrayWrite, 0, Implied)],
        "Pack" => &[(ArrayRead, 1, Masked(2))],
        // An argument is copied in even if the procedure only writes it.
        _ if starts_with_any(name, &["CopyInAssign", "ShallowCopy", "Unpack"]) => {
            &[(ArrayLend, 1, Implied)]
        }
        _ if name.starts_with("Assign") => &[(ArrayRead, 1, Implied), (ArrayWrite, 0, Implied)],
        _ if name.starts_with("Matmul") => &[(ArrayUse, 1, Implied), (ArrayUse, 2, Implied)],
        _ if starts_with_any(name, &COPIES) => &[(ArrayRead, 1, Implied)],
        _ if name.starts_with("Allocatable") => &[],
        _ if total.starts_with("DotProduct") => {
            &[(ArrayUse, first, Implied), (ArrayUse, first + 1, Implied)]
        }
        _ if starts_with_any(total, &MASKED_TOTALS) => {
            &[(ArrayUse, first, Masked(hints.last_pointer))]
        }
        _ if starts_with_any(total, &TOTALS) => &[(ArrayUse, first, Implied)],
        _ => &[],
    };
    arrays.to_vec()
}

fn of_mpi(name: &str, is_in_place: bool) -> Option<Vec<(Kind, u32, Size)>> {
    let ([read, write, root], operation) = match name.strip_prefix("MPI_") {
        Some(operation) => ([Kind::MpiRead, Kind::MpiWrite, Kind::MpiRoot], operation),
        None => (
            [
                Kind::FortranMpiRead,
                Kind::FortranMpiWrite,
                Kind::FortranMpiRoot,
            ],
            name.strip_prefix("mpi_")?.strip_suffix('_')?,
        ),
    };
    let operation = operation.to_ascii_lowercase();
    // Each with its argument, and that of its count. The type follows that.
    let buffers: &[_] = match operation.strip_prefix('i').unwrap_or(&operation) {
        "send" | "ssend" | "bsend" | "rsend" | "gather" | "gatherv" | "allgather"
        | "allgatherv" | "alltoall" | "put" | "accumulate" => &[(read, 0, 1)],
        "recv" | "get" => &[(write, 0, 1)],
        "bcast" => &[(root, 0, 3), (write, 0, 1)],
        "sendrecv" => &[(read, 0, 1), (write, 5, 6)],
        "scatter" => &[(write, 3, 4)],
        "reduce" | "allreduce" | "scan" | "exscan" => {
            &[(read, is_in_place.into(), 2), (write, 1, 2)]
        }
        _ => return None,
    };
    let buffer = |&(kind, argument, count)| (kind, argument, Size::Typed(count, count + 1));
    Some(buffers.iter().map(buffer).collect())
}

/// Whether it writes no mapped memory but that of its `buffers`.
pub(crate) fn keeps_to_buffers(name: &str) -> bool {
    const PREFIXES: [&str; 10] = [
        "llvm.",
        "__kmpc_",
        "__tgt_",
        "omp_",
        "_FortranA",
        "__cxa_",
        "__asan_",
        "__ubsan_",
        "_Zdl",
        "_Zda",
    ];
    starts_with_any(name, &PREFIXES)
        || [
            "printf", "fprintf", "puts", "fputs", "strlen", "strcmp", "munmap", "realloc",
        ]
        .contains(&name)
        || frees(name)
}

/// Whether it may order one thread after another, unknown to the OpenMP runtime's tool.
pub(crate) fn synchronizes(name: &str) -> bool {
    const PREFIXES: [&str; 12] = [
        "pthread_mutex_",
        "pthread_rwlock_",
        "pthread_spin_",
        "pthread_cond_",
        "pthread_barrier_",
        "sem_",
        "mtx_",
        "cnd_",
        "__atomic_",
        "__kmpc_flush",
        "__cxa_guard_",
        "_ZNSt18condition_variable",
    ];
    starts_with_any(name, &PREFIXES)
}

/// The last is `std::thread`'s.
pub(crate) fn starts_thread(name: &str) -> bool {
    starts_with_any(
        name,
        &[
            "pthread_create",
            "thrd_create",
            "_ZNSt6thread15_M_start_thread",
        ],
    )
}

/// The argument with the size, if it is an allocator that keeps a pool apart from `malloc`'s.
pub(crate) fn allocated_size(name: &str) -> Option<Size> {
    match name {
        "omp_alloc" => Some(Size::Bytes(0)),
        "omp_aligned_alloc" | "__kmpc_alloc" => Some(Size::Bytes(1)),
        "__kmpc_aligned_alloc" => Some(Size::Bytes(2)),
        "omp_calloc" => Some(Size::Product(0, 1)),
        "omp_aligned_calloc" => Some(Size::Product(1, 2)),
        _ => None,
    }
}
