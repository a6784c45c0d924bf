//! Stands in front of libomptarget, to tell offgpu of images, constructs and their map entries.

use std::{cell::Cell, ffi::c_int, slice};

use crate::{
    access, notes, pace,
    protocol::{
        Note, construct,
        map::{LITERAL, PRIVATE, TO},
    },
    stack, survey,
    system::{Next, interpose},
    tasks,
};

thread_local! {
    static IS_IN_ONE: Cell<bool> = const { Cell::new(false) };
    pub(crate) static IS_IN_DATA_OPERATION: Cell<bool> = const { Cell::new(false) };
    /// Instrumented code sets this before each construct.
    pub(crate) static NEXT_INSIGHT: Cell<u64> = const { Cell::new(0) };
}

pub(crate) fn is_in_one() -> bool {
    IS_IN_ONE.get()
}

pub(crate) fn is_in_runtime() -> bool {
    IS_IN_ONE.get() || IS_IN_DATA_OPERATION.get()
}

/// The addresses of a construct's arrays. Only `names` may be null, unless there are no entries.
#[repr(C)]
#[derive(Clone, Copy)]
struct Entries {
    starts: u64,
    sizes: u64,
    flags: u64,
    names: u64,
}

/// The start of what `__tgt_target_kernel` gets, from release 15 on.
#[repr(C)]
struct KernelArguments {
    version: u32,
    count: u32,
    bases: u64,
    entries: Entries,
}

/// `ident_t`.
#[repr(C)]
struct Place {
    flags: [u32; 4],
    text: u64,
}

/// `__tgt_bin_desc`.
#[repr(C)]
struct Descriptor {
    images: [u64; 2],
    entries: u64,
    end: u64,
}

/// `sizes` has the teams and the threads that it asks for.
fn run(
    kind: u64,
    place: u64,
    count: u32,
    entries: Entries,
    sizes: [u64; 2],
    work: impl Fn() -> u64,
) -> u64 {
    if !notes::are_wanted() {
        return work();
    }
    let word = |array: u64, index: usize| match array {
        0 => 0,
        // SAFETY: the compiler has made each array with `count` words.
        _ => (unsafe { slice::from_raw_parts(array as *const u64, count as usize) })[index],
    };
    let entry = |index| Note::Entry {
        address: word(entries.starts, index),
        size: word(entries.sizes, index),
        flags: word(entries.flags, index),
        name: word(entries.names, index),
    };
    let [teams, threads] = sizes.map(|size| (size as i32).max(0) as u64);
    let stack = stack::current();
    if kind == construct::KERNEL && has_no_device() {
        notes::deliver(Note::FallBack { stack });
    }
    let insight = NEXT_INSIGHT.take();
    // The runtime copies a `firstprivate` array or struct from the host, even if it is mapped.
    for index in (0..count as usize).filter(|_| insight > 0) {
        if word(entries.flags, index) & (PRIVATE | TO | LITERAL) == PRIVATE | TO {
            access::read(
                word(entries.starts, index),
                word(entries.sizes, index),
                0,
                None,
            );
        }
    }
    let begin = Note::Construct {
        kind,
        stack,
        // SAFETY: the compiler has made the place, if there is one.
        place: unsafe { (place as *const Place).as_ref() }.map_or(0, |place| place.text),
        insight,
        teams,
        threads,
    };
    tasks::note_construct();
    survey::note_construct();
    // The locks and atomics of code that is not instrumented go unseen, and may order its threads.
    let may_be_ordered = insight == 0 && !tasks::is_in_target_task();
    if may_be_ordered {
        access::synchronize();
    }

    notes::add_for(
        tasks::current(),
        [begin].into_iter().chain((0..count as usize).map(entry)),
    );
    let was_in_one = IS_IN_ONE.replace(true);
    let result = work();
    IS_IN_ONE.set(was_in_one);
    notes::add(Note::EndConstruct {});
    if may_be_ordered {
        access::synchronize();
    }

    notes::deliver_if_full();
    result
}

fn has_no_device() -> bool {
    static COUNT: Next = Next::named(c"omp_get_num_devices");
    // SAFETY: that is its signature.
    unsafe { COUNT.function::<extern "C" fn() -> c_int>() }.is_some_and(|count| count() == 0)
}

interpose! {
    abort() |next| {
        if is_in_one() {
            notes::deliver_if_free([Note::Abort {}]);
        }
        next()
    }
}

interpose! {
    __tgt_register_lib(descriptor) |next| {
        notes::begin();

        // SAFETY: the linker has made the descriptor.
        let Descriptor { entries, end, .. } = unsafe { (descriptor as *const Descriptor).read() };
        notes::deliver(Note::Image { entries, end });
        next()
    }
}

interpose! {
    __tgt_target_kernel(place device teams threads region arguments) |next| {
        // SAFETY: the compiler has made the arguments.
        let KernelArguments { count, entries, .. } = unsafe { (arguments as *const KernelArguments).read() };
        run(construct::KERNEL, place, count, entries, [teams, threads], next)
    }
}

/// Defines an entry point that takes the arrays one by one, and then the named arguments.
macro_rules! data_construct {
    ($($name:ident($($more:ident)*): $kind:ident;)*) => {$(
        interpose! {
            $name(place device count bases starts sizes flags names mappers $($more)*) |next| {
                run(construct::$kind, place, count as u32, Entries { starts, sizes, flags, names }, [0; 2], next)
            }
        }
    )*};
}

data_construct! {
    __tgt_target_data_begin_mapper(): ENTER;
    __tgt_target_data_end_mapper(): EXIT;
    __tgt_target_data_update_mapper(): UPDATE;
    __tgt_target_data_begin_nowait_mapper(dependence_count dependences unaliased_count unaliased): ENTER;
    __tgt_target_data_end_nowait_mapper(dependence_count dependences unaliased_count unaliased): EXIT;
    __tgt_target_data_update_nowait_mapper(dependence_count dependences unaliased_count unaliased): UPDATE;
}

interpose! {
    __tgt_push_mapper_component(handle base address size flags name) |next| {
        notes::add(Note::Entry { address, size, flags, name });
        next()
    }
}

interpose! {
    __kmpc_omp_target_task_alloc(place thread flags size shared_size routine device) |next| {
        pace::allocate_target_task(next)
    }
}

interpose! {
    __kmpc_omp_task(place thread task) |next| pace::submit(task, next)
}

interpose! {
    __kmpc_omp_task_with_deps(place thread task count dependences unaliased_count unaliased) |next| {
        pace::submit(task, next)
    }
}
