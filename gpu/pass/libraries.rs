//! What the functions of well-known libraries do with their arguments, which are numbered from 0.

use crate::hook::Kind;

#[derive(Clone, Copy)]
pub(crate) enum Size {
    Bytes(u32),
    Product(u32, u32),
    /// A count, and an MPI type.
    Typed(u32, u32),
    /// The argument is a descriptor, or the size does not matter.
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

/// The reads come first.
pub(crate) fn buffers(name: &str) -> Vec<Buffer> {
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
        "fread" | "fread_unlocked" | "MPI_Recv" | "MPI_Irecv" | "MPI_Bcast" | "mpi_recv_"
        | "mpi_irecv_" | "mpi_bcast_" => &[(BufferWrite, 0, Implied)],
        "read" | "pread" | "pread64" => &[(BufferWrite, 1, Implied)],
        // The last is `std::ostream::write`.
        "write" | "pwrite" | "pwrite64" | "_ZNSo5writeEPKcl" => &[(BufferRead, 1, Bytes(2))],
        _ => match name.strip_prefix("_FortranA") {
            Some(name) => of_flang(name),
            None => return of_mpi(name).into_iter().collect(),
        },
    };
    Vec::from_iter(buffers.iter().map(|&(kind, argument, size)| Buffer {
        kind,
        argument,
        size,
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

fn of_mpi(name: &str) -> Option<Buffer> {
    let (kind, operation) = match name.strip_prefix("MPI_") {
        Some(operation) => (Kind::MpiRead, operation),
        None => (
            Kind::FortranMpiRead,
            name.strip_prefix("mpi_")?.strip_suffix('_')?,
        ),
    };
    let operation = operation.to_ascii_lowercase();
    let size = match operation.strip_prefix('i').unwrap_or(&operation) {
        "send" | "ssend" | "bsend" | "rsend" | "sendrecv" | "gather" | "gatherv" | "allgather"
        | "allgatherv" | "alltoall" | "put" | "accumulate" => Size::Typed(1, 2),
        "reduce" | "allreduce" | "scan" | "exscan" => Size::Typed(2, 3),
        _ => return None,
    };
    Some(Buffer {
        kind,
        argument: 0,
        size,
    })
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
            "printf", "fprintf", "puts", "fputs", "free", "strlen", "strcmp",
        ]
        .contains(&name)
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
