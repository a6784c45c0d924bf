//! Numbers the thread's chain of calls.
//!
//! Unwinding takes longer than a small launch. So a thread remembers where on its stack it found
//! each return address, and a chain is the same as before if those words are.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    ffi::{c_int, c_void},
    sync::Mutex,
};

use crate::{notes, protocol::Note, system::lock};

const MOST_FRAMES: usize = 48;
/// For one depth of the stack.
const MOST_REMEMBERED: usize = 256;
const GO_ON: c_int = 0;
const STOP: c_int = 4;

type Visit = extern "C" fn(*mut c_void, &mut Vec<Frame>) -> c_int;

#[expect(improper_ctypes, reason = "the unwinder only passes the list on")]
unsafe extern "C" {
    safe fn _Unwind_Backtrace(visit: Visit, frames: &mut Vec<Frame>) -> c_int;
    fn _Unwind_GetIPInfo(context: *mut c_void, is_interrupted: &mut c_int) -> u64;
    fn _Unwind_GetCFA(context: *mut c_void) -> u64;
}

pub(crate) struct Frame {
    /// The address after the instruction, or within it.
    pub(crate) address: u64,
    /// Where the call has left that address. 0 after a signal.
    slot: u64,
}

impl Frame {
    fn is_there(&self) -> bool {
        // SAFETY: the slot is in this thread's stack, above a depth at which it stands again.
        self.slot != 0 && unsafe { (self.slot as *const u64).read_volatile() } == self.address
    }
}

pub(crate) fn frames() -> Vec<Frame> {
    extern "C" fn visit(context: *mut c_void, frames: &mut Vec<Frame>) -> c_int {
        let mut is_interrupted = 0;
        // SAFETY: the context is the unwinder's.
        let address = unsafe { _Unwind_GetIPInfo(context, &mut is_interrupted) };
        let top = unsafe { _Unwind_GetCFA(context) };
        if address == 0 || frames.len() == MOST_FRAMES {
            return STOP;
        }
        // A signal's handler is of no interest.
        if is_interrupted != 0 {
            frames.clear();
        }
        frames.push(Frame {
            address: address + is_interrupted as u64,
            slot: if is_interrupted == 0 { top - 8 } else { 0 },
        });
        GO_ON
    }
    let mut frames = Vec::new();
    _Unwind_Backtrace(visit, &mut frames);
    frames
}

/// Chains and their numbers, by the depth of the stack.
type Remembered = BTreeMap<u64, Vec<(Vec<Frame>, u64)>>;

/// 0 if no notes are wanted.
#[inline(never)]
pub(crate) fn current() -> u64 {
    thread_local! {
        static REMEMBERED: RefCell<Remembered> = const { RefCell::new(BTreeMap::new()) };
    }
    if !notes::are_wanted() {
        return 0;
    }
    let marker = 0_u8;
    let depth = &raw const marker as u64;
    let recall = |remembered: &RefCell<Remembered>| {
        let mut remembered = remembered.try_borrow_mut().ok()?;
        let chains = remembered.entry(depth).or_default();
        let known = chains
            .iter()
            .find(|(frames, _)| frames.iter().all(Frame::is_there));
        if let Some((_, number)) = known {
            return Some(*number);
        } else if chains.len() == MOST_REMEMBERED {
            chains.clear();
        }
        let mut frames = frames();
        frames.retain(|frame| frame.slot > depth || frame.slot == 0);
        let number = number_of(&frames);
        chains.push((frames, number));
        Some(number)
    };
    let recalled = REMEMBERED.try_with(recall).ok().flatten();
    recalled.unwrap_or_else(|| number_of(&frames()))
}

fn number_of(frames: &[Frame]) -> u64 {
    static NUMBERS: Mutex<BTreeMap<Vec<u64>, u64>> = Mutex::new(BTreeMap::new());
    let mut numbers = lock(&NUMBERS);
    let next = numbers.len() as u64 + 1;
    let addresses = Vec::from_iter(frames.iter().map(|frame| frame.address));
    *numbers.entry(addresses).or_insert_with_key(|addresses| {
        let frames = addresses.iter().map(|&address| Note::Frame { address });
        notes::append(0, frames.chain([Note::Stack {}]));
        next
    })
}
