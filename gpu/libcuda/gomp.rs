//! Stands in front of GCC's runtime, so that each mapping gets an allocation of its own.
//!
//! libgomp packs all the new mappings of a construct into one allocation, and adds room for aligning it.
//! An overrun would then go unseen. But `target data map(x)` around a construct that maps `x` changes
//! nothing in its meaning, so each plain item is first mapped alone.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    ffi::c_int,
    slice,
    sync::Mutex,
};

use crate::{
    notes,
    protocol::{ARGUMENTS, Note, construct},
    stack,
    system::{Next, interpose, lock},
    tasks,
};

/// The low byte of an item's kind. The high byte is the logarithm of its alignment.
const DIRECTIONS: u8 = 3;
const ALWAYS: u8 = 0x10;
const IMPLICIT: u8 = 0x60;
const FIRSTPRIVATE: u8 = 0x0c;
/// These are followed by as many members as their size says.
const STRUCTS: [u8; 2] = [0x1c, 0x3c];
/// The descriptor of a Fortran array, which the program cannot overrun.
const DESCRIPTOR: u8 = 5;

const NOWAIT: u64 = 1;
const DEFAULT_DEVICE: c_int = -1;
/// OpenACC's flag for a false `if` clause, which the compiler passes inverted.
const ON_HOST: u64 = 1;

#[derive(Clone, Copy)]
struct Item {
    address: u64,
    size: u64,
    kind: u16,
}

impl Item {
    fn maps_data(self) -> bool {
        let plain = [0, ALWAYS, IMPLICIT].contains(&(self.kind as u8 & !DIRECTIONS));
        plain && self.size > 0 && self.address != 0
    }

    fn overlaps(self, other: Self) -> bool {
        self.address < other.address.saturating_add(other.size)
            && other.address < self.address.saturating_add(self.size)
    }

    /// The size that libgomp asks for if the item is alone.
    fn padded_size(self) -> u64 {
        self.size + 1_u64.unbounded_shl((self.kind >> 8).into()).max(8) - 1
    }
}

/// The arrays of a construct, after their length.
type List = [u64; 4];

fn items([count, addresses, sizes, kinds]: List) -> Vec<Item> {
    let count = count as usize;
    // SAFETY: the compiler has made each array with `count` elements.
    let item = |index: usize| unsafe {
        Item {
            address: slice::from_raw_parts(addresses as *const u64, count)[index],
            size: slice::from_raw_parts(sizes as *const u64, count)[index],
            kind: slice::from_raw_parts(kinds as *const u16, count)[index],
        }
    };
    (0..count).map(item).collect()
}

/// The items that can be mapped alone, and whether others with data are left.
fn separable(items: &[Item]) -> (Vec<Item>, bool) {
    let (mut alone, mut is_packed, mut members) = (Vec::new(), false, 0_u64);
    for (index, item) in items.iter().enumerate() {
        let is_entangled = |(other, own): (usize, &Item)| {
            other != index
                && (own.maps_data() || own.kind as u8 == DESCRIPTOR)
                && own.overlaps(*item)
        };
        if item.maps_data() && members == 0 && !items.iter().enumerate().any(is_entangled) {
            alone.push(*item);
        } else {
            is_packed |= item.maps_data() || item.kind as u8 == FIRSTPRIVATE && item.size > 8;
        }
        members = match STRUCTS.contains(&(item.kind as u8)) {
            true => item.size,
            false => members.saturating_sub(1),
        };
    }
    (alone, is_packed)
}

thread_local! {
    /// The items of which the next allocation may hold exactly one, and the one that it does.
    static CANDIDATES: Cell<*const [Item]> = const { Cell::new(&[]) };
    static ALLOCATED: Cell<Option<Item>> = const { Cell::new(None) };
    static LAUNCHES: Cell<u64> = const { Cell::new(0) };
    /// How many regions were put around each open data region.
    static OPENED: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

pub(crate) fn before_driver_call(name: &str, arguments: &mut [u64; ARGUMENTS]) {
    match name {
        "cuLaunchKernel" => LAUNCHES.set(LAUNCHES.get() + 1),
        "cuMemAlloc" => {
            // SAFETY: `allocating` is still running, or the list is empty.
            let candidates = unsafe { &*CANDIDATES.get() };
            let asked = arguments[1];
            let fitting =
                Vec::from_iter(candidates.iter().filter(|item| item.padded_size() == asked));
            arguments[1] = fitting.iter().map(|item| item.size).max().unwrap_or(asked);
            ALLOCATED.set(
                fitting
                    .first()
                    .map(|item| **item)
                    .filter(|_| fitting.len() == 1),
            );
        }
        _ => {}
    }
}

pub(crate) fn after_allocation(device: u64) {
    if let Some(Item { address, size, .. }) = ALLOCATED.take() {
        let begin = Note::Construct {
            kind: construct::ENTER,
            stack: stack::current(),
            place: 0,
            insight: 0,
            teams: 0,
            threads: 0,
        };
        let entry = Note::Entry {
            address,
            size,
            flags: 0,
            name: 0,
        };
        let map = Note::Map {
            host: address,
            device,
            size,
        };
        notes::add_for(tasks::current(), [begin, entry, map, Note::EndConstruct {}]);
    }
}

/// Runs `work`, in which libgomp allocates for these items one by one.
fn allocating<T>(items: &[Item], work: impl FnOnce() -> T) -> T {
    let outer = CANDIDATES.replace(items);
    let result = work();
    CANDIDATES.set(outer);
    result
}

/// How OpenMP or OpenACC starts and ends a data region.
struct Regions {
    start: Next,
    end: Next,
}

static OPENMP: Regions = Regions {
    start: Next::named(c"GOMP_target_data_ext"),
    end: Next::named(c"GOMP_target_end_data"),
};
static OPENACC: Regions = Regions {
    start: Next::named(c"GOACC_data_start"),
    end: Next::named(c"GOACC_data_end"),
};

impl Regions {
    /// Opens a region for each item that can have one, and returns their number. Work that may start
    /// later must find the data as it is then, so it gets none.
    fn open(&self, device: u64, list: List, is_deferred: bool) -> usize {
        let (mut alone, mut is_packed) = separable(&items(list));
        if is_deferred {
            is_packed |= !std::mem::take(&mut alone).is_empty();
        }
        announce(is_packed);
        // SAFETY: that is its signature.
        let start = unsafe {
            self.start
                .function::<extern "C" fn(u64, usize, &mut u64, &u64, &u16)>()
        };
        let Some(start) = start else {
            return 0;
        };
        for &item @ Item {
            mut address,
            size,
            kind,
        } in &alone
        {
            allocating(&[item], || start(device, 1, &mut address, &size, &kind));
        }
        alone.len()
    }

    fn close(&self, count: usize) {
        // SAFETY: that is its signature.
        if let Some(end) = unsafe { self.end.function::<extern "C" fn()>() } {
            (0..count).for_each(|_| end());
        }
    }

    fn begin_data(&self, device: u64, list: List, next: impl FnOnce() -> u64) -> u64 {
        let count = self.open(device, list, false);
        OPENED.with_borrow_mut(|opened| opened.push(count));
        next()
    }

    fn end_data(&self, next: impl FnOnce() -> u64) -> u64 {
        next();
        self.close(OPENED.with_borrow_mut(Vec::pop).unwrap_or_default());
        0
    }
}

fn announce(is_packed: bool) {
    notes::begin();
    notes::add(Note::Libgomp {
        is_packed: is_packed.into(),
    });
}

/// libgomp runs a region on the host without a word if it finds no device, or no code for it.
fn expecting_launch(is_expected: bool, work: impl FnOnce() -> u64) -> u64 {
    let before = LAUNCHES.get();
    let result = work();
    if is_expected && LAUNCHES.get() == before {
        notes::deliver(Note::FallBack {
            stack: stack::current(),
        });
    }
    result
}

fn ask(function: &Next) -> c_int {
    // SAFETY: the callers name functions with that signature.
    unsafe { function.function::<extern "C" fn() -> c_int>() }.map_or(0, |function| function())
}

/// The host's function of each region that some image has.
static REGIONS_WITH_CODE: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());

interpose! {
    GOMP_offload_register_ver(version table device image) |next| {
        // SAFETY: the linker has made the table, which starts with the bounds of a list of functions.
        let functions = unsafe {
            let [start, end] = (table as *const [u64; 2]).read();
            slice::from_raw_parts(start as *const u64, (end - start) as usize / size_of::<u64>())
        };
        lock(&REGIONS_WITH_CODE).extend(functions);
        next()
    }
}

interpose! {
    GOMP_target_ext(device function count addresses sizes kinds flags dependences arguments) |next| {
        static COUNT: Next = Next::named(c"omp_get_num_devices");
        static DEFAULT: Next = Next::named(c"omp_get_default_device");
        // A region without device code runs on the host, whose results a data region would overwrite.
        let mapped = match lock(&REGIONS_WITH_CODE).contains(&function) {
            true => count,
            false => 0,
        };
        let opened = OPENMP.open(device, [mapped, addresses, sizes, kinds], flags & NOWAIT != 0 || dependences != 0);
        let is_default = device as c_int == DEFAULT_DEVICE;
        let number = if is_default { ask(&DEFAULT) } else { device as c_int };
        let is_expected = match ask(&COUNT) {
            0 => is_default || number >= 0,
            devices => flags & NOWAIT == 0 && (0..devices).contains(&number),
        };
        expecting_launch(is_expected, next);
        OPENMP.close(opened);
        0
    }
}

interpose! {
    GOMP_target_data_ext(device count addresses sizes kinds) |next| {
        OPENMP.begin_data(device, [count, addresses, sizes, kinds], next)
    }
}

interpose! {
    GOMP_target_end_data() |next| OPENMP.end_data(next)
}

// Here libgomp itself maps the items one by one.
interpose! {
    GOMP_target_enter_exit_data(device count addresses sizes kinds flags dependences) |next| {
        announce(false);
        allocating(&separable(&items([count, addresses, sizes, kinds])).0, next)
    }
}

// The list of options at its end has at most three sizes, `async`, and what it waits for.
interpose! {
    GOACC_parallel_keyed(flags function count addresses sizes kinds a b c d e f g h i j k l m n o p q r s t u v w x) |next| {
        static TYPE: Next = Next::named(c"acc_get_device_type");
        const HOST_TYPE: c_int = 2;
        let is_ordered = is_ordered([a, b, c, d, e, f, g, h]);
        let opened = OPENACC.open(flags, [count, addresses, sizes, kinds], is_ordered);
        let is_host_chosen = std::env::var_os("ACC_DEVICE_TYPE").is_some() && ask(&TYPE) == HOST_TYPE;
        expecting_launch(!flags & ON_HOST == 0 && !is_host_chosen, next);
        OPENACC.close(opened);
        0
    }
}

/// Whether these options of an OpenACC launch have `async` or `wait`. Each starts with a word whose top
/// four bits say what it is, and the sizes come first.
fn is_ordered(options: [u64; 8]) -> bool {
    const SIZES: u32 = 1;
    let first = options[0] as u32;
    let skipped = if first >> 28 == SIZES {
        1 + (first & 7).count_ones()
    } else {
        0
    };
    options[skipped as usize] as u32 != 0
}

interpose! {
    GOACC_data_start(flags count addresses sizes kinds) |next| {
        OPENACC.begin_data(flags, [count, addresses, sizes, kinds], next)
    }
}

interpose! {
    GOACC_data_end() |next| OPENACC.end_data(next)
}

interpose! {
    GOACC_enter_data(flags count addresses sizes kinds queue wait_count a b c d e f g h i j k l m n o p) |next| {
        announce(false);
        allocating(&separable(&items([count, addresses, sizes, kinds])).0, next)
    }
}
