//! The bytes that a library is about to touch, from the arguments of a call in instrumented code.

use std::{cell::Cell, ffi::c_int};

use crate::{
    access, ending,
    hook::Kind,
    protocol::access::{FILL, WRITE},
    system::Next,
    watch,
};

thread_local! {
    /// Whether the next buffer is that of a broadcast's root.
    static IS_ROOT: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn read(address: u64, size: u64, element: u64, pc: u64) {
    if size > 0 {
        ending::suspect(address);
        access::read(address, size, element, Some(pc));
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

fn integer(is_fortran: bool, argument: u64) -> c_int {
    match is_fortran {
        // SAFETY: the program passes this pointer to MPI.
        true => unsafe { *(argument as *const c_int) },
        false => argument as c_int,
    }
}

pub(crate) fn begin_broadcast(kind: Kind, root: u64, communicator: u64) {
    static RANK: [Next; 2] = [
        Next::named(c"PMPI_Comm_rank"),
        Next::named(c"pmpi_comm_rank_"),
    ];
    static JOINS_GROUPS: [Next; 2] = [
        Next::named(c"PMPI_Comm_test_inter"),
        Next::named(c"pmpi_comm_test_inter_"),
    ];
    type Question = extern "C" fn(u64, &mut c_int, &mut c_int);
    let is_fortran = kind == Kind::FortranMpiRoot;
    let ask = |functions: &[Next; 2]| {
        let (mut answer, mut error) = (0, 0);
        // SAFETY: MPI gives them this signature, and the program passes it this communicator.
        let function = unsafe { functions[usize::from(is_fortran)].function::<Question>() }?;
        function(communicator, &mut answer, &mut error);
        Some(answer)
    };
    // Between two groups, the root's rank is one of the other group's.
    IS_ROOT.set(ask(&RANK) == Some(integer(is_fortran, root)) && ask(&JOINS_GROUPS) == Some(0));
}

pub(crate) fn pass_to_mpi(kind: Kind, address: u64, count: u64, handle: u64, pc: u64) {
    let is_fortran = matches!(kind, Kind::FortranMpiRead | Kind::FortranMpiWrite);
    let is_read = IS_ROOT.take() || matches!(kind, Kind::MpiRead | Kind::FortranMpiRead);
    let count = integer(is_fortran, count);
    if count <= 0 {
        return;
    }
    ending::suspect(address);
    // With `MPI_IN_PLACE`, the type need not be valid.
    if watch::flags(address) != 0 {
        match type_size(is_fortran, handle) {
            Some(size) if is_read => read(address, count as u64 * size, 0, pc),
            Some(size) => fill(address, count as u64 * size, pc),
            None => access::lend(address, pc),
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

/// The address of each of an array's elements, in order.
fn elements(descriptor: u64) -> Vec<u64> {
    let mut all = Vec::new();
    each_run(descriptor, |start, size, element| {
        all.extend((start..start + size).step_by(element.max(1) as usize))
    });
    all
}

pub(crate) fn pass_array(kind: Kind, descriptor: u64, mask: u64, pc: u64) {
    let mut is_lent = false;
    let mut pass = |start, size, element| match kind {
        Kind::ArrayUse => read(start, size, element, pc),
        Kind::ArrayRead => read(start, size, 0, pc),
        Kind::ArrayWrite => {
            ending::suspect(start);
            access::write(WRITE, start, size, pc);
        }
        _ if is_lent => {}
        _ => {
            if let Some(stale) = access::first_stale(start, size) {
                access::lend(stale, pc);
                is_lent = true;
            }
        }
    };
    if mask == 0 {
        return each_run(descriptor, pass);
    }
    pass_array(Kind::ArrayUse, mask, 0, pc);
    // A mask of one value stands for all elements.
    let mut choices = elements(mask).into_iter().cycle();
    each_run(descriptor, |start, size, element| {
        for (address, choice) in (start..start + size)
            .step_by(element.max(1) as usize)
            .zip(&mut choices)
        {
            // SAFETY: flang's runtime is about to read the mask too.
            if unsafe { *(choice as *const u8) } != 0 {
                pass(address, element, element);
            }
        }
    });
}

/// The start of flang's `NamelistGroup`. An item has a name and a descriptor.
#[repr(C)]
struct Namelist {
    name: u64,
    count: usize,
    items: *const [u64; 2],
}

pub(crate) fn print_namelist(address: u64, pc: u64) {
    // SAFETY: the program passes it to flang's runtime as a namelist.
    let items = unsafe {
        let Namelist { count, items, .. } = (address as *const Namelist).read();
        std::slice::from_raw_parts(items, count)
    };
    for [_, descriptor] in items {
        pass_array(Kind::ArrayUse, *descriptor, 0, pc);
    }
}

/// Calls `each` with the address and the size of each run of an array's adjoining elements, and with
/// the size of one.
fn each_run(descriptor: u64, mut each: impl FnMut(u64, u64, u64)) {
    fn visit(address: u64, size: u64, outer: &[Dimension], each: &mut impl FnMut(u64, u64)) {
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
    let (address, element, mut outer) = unsafe {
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
    let mut size = element;
    while let [first, rest @ ..] = outer
        && first.stride == size as i64
    {
        size *= first.extent.max(0) as u64;
        outer = rest;
    }
    visit(address, size, outer, &mut |start, size| {
        each(start, size, element)
    });
}
