//! What the functions of well-known libraries do with their arguments, which are numbered from 0.

use crate::hook::Kind;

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
}

pub(crate) struct Buffer {
    pub(crate) kind: Kind,
    pub(crate) argument: u32,
    pub(crate) size: Size,
}

fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// The reads come first. `is_in_place` says whether the first argument may be `MPI_IN_PLACE`.
pub(crate) fn buffers(name: &str, is_in_place: bool) -> Vec<Buffer> {
    use {Kind::*, Size::*};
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
        "fwrite" | "fwrite_unlocked" => &[(BufferRead, 0, Product(1, 2))],
        "fread" | "fread_unlocked" => &[(BufferWrite, 0, Product(1, 2))],
        "read" | "pread" | "pread64" => &[(BufferWrite, 1, Bytes(2))],
        // The last is `std::ostream::write`.
        "write" | "pwrite" | "pwrite64" | "_ZNSo5writeEPKcl" => &[(BufferRead, 1, Bytes(2))],
        _ => match name.strip_prefix("_FortranA") {
            Some(name) => of_flang(name),
            None => return of_mpi(name, is_in_place).unwrap_or_default(),
        },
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

fn of_flang(name: &str) -> &'static [(Kind, u32, Size)] {
    use {Kind::*, Size::*};
    const TOTALS: [&str; 7] = [
        "Sum",
        "Product",
        "Maxval",
        "Minval",
        "Norm2",
        "CppSum",
        "CppProduct",
    ];
    match name {
        "ioOutputDescriptor" => &[(ArrayRead, 1, Implied)],
        "ioInputDescriptor" => &[(ArrayWrite, 1, Implied)],
        "Assign" | "AssignTemporary" => &[(ArrayRead, 1, Implied), (ArrayWrite, 0, Implied)],
        "RandomNumber" => &[(ArrayWrite, 0, Implied)],
        "All" | "Any" | "Count" => &[(ArrayRead, 0, Implied)],
        // These return their result through the first argument.
        _ if name.starts_with("Matmul") || name.starts_with("CppDotProduct") => {
            &[(ArrayRead, 1, Implied), (ArrayRead, 2, Implied)]
        }
        _ if name.starts_with("DotProduct") => &[(ArrayRead, 0, Implied), (ArrayRead, 1, Implied)],
        _ if starts_with_any(name, &TOTALS) => {
            let is_through_argument =
                name.starts_with("Cpp") || name.ends_with("Dim") || name.ends_with("Character");
            match is_through_argument {
                true => &[(ArrayRead, 1, Implied)],
                false => &[(ArrayRead, 0, Implied)],
            }
        }
        _ => &[],
    }
}

fn of_mpi(name: &str, is_in_place: bool) -> Option<Vec<Buffer>> {
    let ([read, write], operation) = match name.strip_prefix("MPI_") {
        Some(operation) => ([Kind::MpiRead, Kind::MpiWrite], operation),
        None => (
            [Kind::FortranMpiRead, Kind::FortranMpiWrite],
            name.strip_prefix("mpi_")?.strip_suffix('_')?,
        ),
    };
    let operation = operation.to_ascii_lowercase();
    // Each with its argument, and that of its count. The type follows that.
    let buffers: &[_] = match operation.strip_prefix('i').unwrap_or(&operation) {
        "send" | "ssend" | "bsend" | "rsend" | "gather" | "gatherv" | "allgather"
        | "allgatherv" | "alltoall" | "put" | "accumulate" => &[(read, 0, 1)],
        "recv" | "get" => &[(write, 0, 1)],
        "sendrecv" => &[(read, 0, 1), (write, 5, 6)],
        "scatter" => &[(write, 3, 4)],
        "reduce" | "allreduce" | "scan" | "exscan" => {
            &[(read, is_in_place.into(), 2), (write, 1, 2)]
        }
        _ => return None,
    };
    let buffer = |&(kind, argument, count)| Buffer {
        kind,
        argument,
        size: Size::Typed(count, count + 1),
    };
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
        || name.to_ascii_lowercase().contains("free")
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
