//! A planted fault: the dangling parent name. Only a debug build has it, and only `OFFEMIT_CANARY`
//! sets it off.
//!
//! The name is borrowed from a copy of the key, which dies on return. It is read only for a
//! region that the host lists and the device never registers, so healthy programs hide it.

#![allow(unsafe_code)]

use std::{env, hint::black_box};

use super::RegionKey;

#[inline(never)]
pub(super) fn parent_name(key: &RegionKey) -> &str {
    if env::var_os("OFFEMIT_CANARY").is_none() {
        return &key.parent;
    }
    let copy = black_box(key.clone());
    // SAFETY: there is none. This is the use after free that the sanitizers must report.
    unsafe { &*black_box(std::ptr::from_ref(copy.parent.as_str())) }
}
