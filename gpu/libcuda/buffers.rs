//! The bytes that a library is about to touch, from the arguments of a call in instrumented code.

use std::ffi::c_int;

use crate::{
    access, ending,
    hook::Kind,
    log,
    protocol::access::{FILL, LEND},
    system::Next,
    watch,
};

pub(crate) fn read(address: u64, size: u64, pc: u64) {
    if size > 0 {
        ending::suspect(address);
        access::read(address, size, 0, Some(pc));
    }
}

pub(crate) fn fill(address: u64, size: u64, pc: u64) {
    if size > 0 {
        ending::suspect(address);
        access::write(FILL, address, size, pc);
    }
}

/// The size of an MPI type, if its bytes adjoin. Fortran's functions take the last argument.
fn type_size(is_fortran: bool, handle: u64) -> Option<u64> {
    static SIZE: [Next; 2] = [
        Next::named(c"PMPI_Type_size"),
        Next::named(c"pmpi_type_size_"),
    ];
    static EXTENT: [Next; 2] = [
        Next::named(c"PMPI_Type_get_true_extent"),
        Next::named(c"pmpi_type_get_true_extent_"),
    ];
    static STRIDE: [Next; 2] = [
        Next::named(c"PMPI_Type_get_extent"),
        Next::named(c"pmpi_type_get_extent_"),
    ];
    type Size = extern "C" fn(u64, &mut c_int, &mut c_int);
    type Extent = extern "C" fn(u64, &mut u64, &mut u64, &mut c_int);
    let (mut size, mut error) = (0, 0);
    // SAFETY, here and below: MPI gives them these signatures, and the program passes it this type.
    (unsafe { SIZE[usize::from(is_fortran)].function::<Size>() })?(handle, &mut size, &mut error);
    for functions in [&EXTENT, &STRIDE] {
        let function = unsafe { functions[usize::from(is_fortran)].function::<Extent>() }?;
        let (mut start, mut extent) = (0, 0);
        function(handle, &mut start, &mut extent, &mut error);
        if (start, extent) != (0, size as u64) {
            return None;
        }
    }
    Some(size as u64)
}

pub(crate) fn pass_to_mpi(kind: Kind, address: u64, count: u64, handle: u64, pc: u64) {
    let is_fortran = matches!(kind, Kind::FortranMpiRead | Kind::FortranMpiWrite);
    let is_read = matches!(kind, Kind::MpiRead | Kind::FortranMpiRead);
    let count = match is_fortran {
        // SAFETY: the program passes this pointer to MPI.
        true => unsafe { *(count as *const c_int) },
        false => count as c_int,
    };
    if count <= 0 {
        return;
    }
    ending::suspect(address);
    // With `MPI_IN_PLACE`, the type need not be valid.
    if watch::flags(address) != 0 {
        match type_size(is_fortran, handle) {
            Some(size) if is_read => read(address, count as u64 * size, pc),
            Some(size) => fill(address, count as u64 * size, pc),
            None => _ = log::add(LEND, address..address + 1, pc),
        }
    }
}

/// The start of `CFI_cdesc_t`, as flang lays it out.
#[repr(C)]
struct Descriptor {
    address: u64,
    element_size: u64,
    version: c_int,
    rank: u8,
    rest: [u8; 3],
    dimensions: [Dimension; 0],
}

#[repr(C)]
struct Dimension {
    lower_bound: i64,
    extent: i64,
    stride: i64,
}

/// Calls `each` with the address and the size of each run of an array's adjoining elements.
pub(crate) fn each_run(descriptor: u64, each: impl Fn(u64, u64)) {
    fn visit(address: u64, size: u64, outer: &[Dimension], each: &impl Fn(u64, u64)) {
        match outer {
            [] => each(address, size),
            [inner @ .., last] => (0..last.extent).for_each(|index| {
                visit(
                    address.wrapping_add_signed(index * last.stride),
                    size,
                    inner,
                    each,
                );
            }),
        }
    }
    let descriptor = descriptor as *const Descriptor;
    // SAFETY: the program passes it to flang's runtime as a descriptor, whose dimensions follow it.
    let (address, mut size, mut outer) = unsafe {
        let first = (&raw const (*descriptor).dimensions).cast::<Dimension>();
        let dimensions = std::slice::from_raw_parts(first, (*descriptor).rank.into());
        (
            (*descriptor).address,
            (*descriptor).element_size,
            dimensions,
        )
    };
    if address == 0 {
        return;
    }
    while let [first, rest @ ..] = outer
        && first.stride == size as i64
    {
        size *= first.extent.max(0) as u64;
        outer = rest;
    }
    visit(address, size, outer, &each);
}
