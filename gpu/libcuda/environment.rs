//! Puts offgpu's variables back into the environment of each child, since test runners clear it.
//!
//! These functions may run after `vfork`, so they allocate nothing.

use std::{
    env,
    ffi::{CStr, CString, c_char, c_int},
    ptr, slice,
    sync::OnceLock,
};

use crate::{protocol::NEEDED_VARIABLE, system::Next};

type Text = *const c_char;
type List = *const Text;

/// A larger environment is passed on as it is.
const MOST_VARIABLES: usize = 2048;
const MOST_BYTES: usize = 16 << 10;

unsafe extern "C" {
    static environ: List;
}

struct Needed {
    /// `NAME=VALUE`.
    whole: CString,
    name_length: usize,
    is_list: bool,
}

static NEEDED: OnceLock<Vec<Needed>> = OnceLock::new();
static EXECVE: Next = Next::named(c"execve");
static EXECVPE: Next = Next::named(c"execvpe");
static SPAWN: Next = Next::named(c"posix_spawn");
static SPAWNP: Next = Next::named(c"posix_spawnp");

pub(crate) fn remember() {
    let Some(text) = env::var_os(NEEDED_VARIABLE) else {
        return;
    };
    let own = [NEEDED_VARIABLE.as_bytes(), b"=", text.as_encoded_bytes()].concat();
    let lines = text.as_encoded_bytes().split(|byte| *byte == b'\n');
    let needed = lines.chain([&own[..]]).filter_map(|line| {
        let name_length = line.iter().position(|byte| b"=+".contains(byte))?;
        let whole = [&line[..name_length], b"=", &line[name_length + 1..]].concat();
        Some(Needed {
            whole: CString::new(whole).ok()?,
            name_length,
            is_list: line[name_length] == b'+',
        })
    });
    NEEDED.get_or_init(|| needed.collect());
    for function in [&EXECVE, &EXECVPE, &SPAWN, &SPAWNP] {
        function.address();
    }
}

fn items(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|byte| *byte == b':')
}

/// Calls `start` with the environment and what it lacks.
///
/// # Safety
///
/// `given` must be null, or a list of strings that ends with null.
#[allow(
    clippy::explicit_counter_loop,
    reason = "only what is missing is counted"
)]
unsafe fn with_needed(given: List, start: impl FnOnce(List) -> c_int) -> c_int {
    let is_end = |index: &usize| given.is_null() || unsafe { (*given.add(*index)).is_null() };
    let mut count = (0..).find(is_end).unwrap_or_default();
    let needed = NEEDED.get().map_or(&[][..], |needed| needed);
    if count + needed.len() >= MOST_VARIABLES {
        return start(given);
    }
    let mut variables = [ptr::null(); MOST_VARIABLES];
    if count > 0 {
        variables[..count].copy_from_slice(unsafe { slice::from_raw_parts(given, count) });
    }
    let mut buffer = [0_u8; MOST_BYTES];
    let mut room = &mut buffer[..];
    for needed in needed {
        let (name, value) = needed.whole.as_bytes().split_at(needed.name_length + 1);
        let found = variables[..count].iter_mut().find_map(|variable| {
            let value = unsafe { CStr::from_ptr(*variable) }
                .to_bytes()
                .strip_prefix(name)?;
            Some((variable, value))
        });
        let Some((variable, given)) = found else {
            variables[count] = needed.whole.as_ptr();
            count += 1;
            continue;
        };
        let first = items(value).next().unwrap_or_default();
        let parts = [
            name,
            first,
            if given.is_empty() { b"" } else { b":" },
            given,
            b"\0",
        ];
        let length = parts.iter().map(|part| part.len()).sum();
        if needed.is_list && !items(given).any(|item| item == first) && length <= room.len() {
            let (text, rest) = room.split_at_mut(length);
            text.iter_mut()
                .zip(parts.into_iter().flatten())
                .for_each(|(to, from)| *to = *from);
            *variable = text.as_ptr().cast();
            room = rest;
        }
    }
    start(variables.as_ptr())
}

unsafe fn execute(function: &Next, path: Text, arguments: List, given: List) -> c_int {
    // SAFETY, here and below: the C library has the function, and the caller keeps its rules.
    unsafe {
        let function = function.function::<extern "C" fn(Text, List, List) -> c_int>();
        with_needed(given, |all| {
            function.map_or(-1, |start| start(path, arguments, all))
        })
    }
}

unsafe fn spawn(
    function: &Next,
    [id, path, actions, attributes, arguments]: [u64; 5],
    given: List,
) -> c_int {
    unsafe {
        let function = function.function::<extern "C" fn(u64, u64, u64, u64, u64, List) -> c_int>();
        with_needed(given, |all| {
            function.map_or(-1, |start| {
                start(id, path, actions, attributes, arguments, all)
            })
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execve(path: Text, arguments: List, given: List) -> c_int {
    unsafe { execute(&EXECVE, path, arguments, given) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execv(path: Text, arguments: List) -> c_int {
    unsafe { execute(&EXECVE, path, arguments, environ) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execvpe(name: Text, arguments: List, given: List) -> c_int {
    unsafe { execute(&EXECVPE, name, arguments, given) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execvp(name: Text, arguments: List) -> c_int {
    unsafe { execute(&EXECVPE, name, arguments, environ) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn posix_spawn(
    id: u64,
    path: u64,
    actions: u64,
    attributes: u64,
    arguments: u64,
    given: List,
) -> c_int {
    unsafe { spawn(&SPAWN, [id, path, actions, attributes, arguments], given) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn posix_spawnp(
    id: u64,
    name: u64,
    actions: u64,
    attributes: u64,
    arguments: u64,
    given: List,
) -> c_int {
    unsafe { spawn(&SPAWNP, [id, name, actions, attributes, arguments], given) }
}
