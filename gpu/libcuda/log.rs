//! A thread's accesses since its last other note: a bit for each byte, by instruction and page.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    ops::Range,
};

use crate::{
    notes,
    protocol::Note,
    system::keeping_errno,
    tasks,
    watch::{self, PAGE},
};

const RECENT: usize = 1024;
/// A log with this many pages is handed in.
const MOST_PAGES: usize = 2048;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    pc: u64,
    /// The page's address, plus the kind of access.
    page_and_kind: u64,
}

struct Log {
    pages: Vec<(Key, [u64; PAGE as usize / 64])>,
    indices: BTreeMap<Key, u16>,
    /// By a hash of the key, the index that it may have.
    recent: [u16; RECENT],
}

thread_local! {
    static LOG: RefCell<Log> = const {
        RefCell::new(Log {
            pages: Vec::new(),
            indices: BTreeMap::new(),
            recent: [0; RECENT],
        })
    };
    static HAS_LOG: Cell<bool> = const { Cell::new(false) };
}

impl Log {
    /// Returns whether the instruction is new to the page.
    #[inline]
    fn add(&mut self, key: Key, bytes: Range<u64>) -> bool {
        let hash = (key.pc ^ key.page_and_kind).wrapping_mul(0x9e37_79b9_7f4a_7c15)
            >> (64 - RECENT.ilog2());
        let guess = usize::from(self.recent[hash as usize]);
        let count = self.pages.len();
        let index = match self.pages.get(guess) {
            Some((known, _)) if *known == key => guess,
            _ => self.find(key, hash as usize),
        };
        let words = &mut self.pages[index].1;
        watch::words(bytes).for_each(|(index, mask)| words[index] |= mask);
        index == count
    }

    #[cold]
    fn find(&mut self, key: Key, hash: usize) -> usize {
        HAS_LOG.set(true);
        self.recent[hash] = keeping_errno(|| {
            *self.indices.entry(key).or_insert_with(|| {
                self.pages.push((key, [0; _]));
                self.pages.len() as u16 - 1
            })
        });
        self.recent[hash].into()
    }

    fn hand_in(&mut self) {
        let mut notes = Vec::new();
        for (Key { pc, page_and_kind }, words) in &self.pages {
            let (mut address, kind) = (page_and_kind - page_and_kind % PAGE, page_and_kind % PAGE);
            for same in words.chunk_by(|word, next| word == next) {
                let (count, mask) = (same.len() as u64, same[0]);
                notes.extend((mask != 0).then_some(Note::Access {
                    kind,
                    pc: *pc,
                    address,
                    count,
                    mask,
                }));
                address += 64 * count;
            }
        }
        notes::append(tasks::current(), notes);
        self.pages.clear();
        self.indices.clear();
        HAS_LOG.set(false);
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if notes::are_wanted() {
            self.hand_in();
        }
    }
}

pub(crate) fn hand_in() {
    if HAS_LOG.get() {
        let _ = LOG.try_with(|log| log.try_borrow_mut().map(|mut log| log.hand_in()));
    }
}

/// The bytes are in one page. Returns whether the instruction is new to that, since the last note.
#[inline]
pub(crate) fn add(kind: u64, bytes: Range<u64>, pc: u64) -> bool {
    let page_and_kind = bytes.start - bytes.start % PAGE + kind;
    let add = |log: &RefCell<Log>| {
        let mut log = log.try_borrow_mut().ok()?;
        log.add(Key { pc, page_and_kind }, bytes.clone())
            .then_some(log.pages.len())
    };
    match LOG.try_with(add) {
        Ok(None) => return false,
        Ok(Some(..MOST_PAGES)) => {}
        Ok(Some(_)) => keeping_errno(|| {
            hand_in();
            notes::deliver_if_full();
        }),
        // The thread's variables are gone by the time that static objects are destroyed.
        Err(_) => add_without_log(kind, bytes, pc),
    }
    true
}

#[cold]
fn add_without_log(kind: u64, bytes: Range<u64>, pc: u64) {
    let page = bytes.start - bytes.start % PAGE;
    let note = |(index, mask)| Note::Access {
        kind,
        pc,
        address: page + 64 * index as u64,
        count: 1,
        mask,
    };
    keeping_errno(|| notes::append(tasks::current(), watch::words(bytes).map(note)));
}
