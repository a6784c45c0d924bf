//! Puts a launch's footprint in the pages by which the host knows those bytes.

use std::ops::Range;

use crate::model::{
    ByteSet, Footprint, Mappings, Memory, Owner, PAGE, Purpose, Side, TouchedPage, Touches, page_of,
};

/// `is_held` says whether the kernel's construct maps some of these bytes of the host's.
pub(super) fn pages(
    footprint: &dyn Footprint,
    memory: &Memory,
    mappings: &Mappings,
    is_held: impl Fn(Range<u64>) -> bool,
) -> Vec<TouchedPage> {
    let mut all = Vec::new();
    for (address, touches) in footprint.pages() {
        let Some(allocation) = memory.find(address) else {
            continue;
        };
        let mut unmapped = ByteSet::FULL;
        for mapping in mappings.on_device(address..address + PAGE as u64) {
            let own = ByteSet::within(address, &(mapping.address..mapping.address + mapping.size));
            let place = (Side::Mapped(mapping.device), mapping.to_host(address));
            add(
                &mut all,
                place,
                address,
                is_held(mapping.on_host()),
                &touches,
                &own,
            );
            unmapped = &unmapped - &own;
        }
        let is_buffer = || {
            mappings
                .aimed_at(address)
                .is_some_and(|own| own.purpose == Purpose::Buffer)
        };
        let place = match allocation.owner.mirrored() {
            Some(host) => (Side::Host, host + (address - allocation.base)),
            None if allocation.owner == Owner::Host && is_buffer() => (Side::Device, address),
            None => continue,
        };
        add(&mut all, place, address, false, &touches, &unmapped);
    }
    all
}

/// The device's page at `address` begins at `start` on that side, and so may lie across two there.
fn add(
    all: &mut Vec<TouchedPage>,
    (side, start): (Side, u64),
    address: u64,
    is_held: bool,
    touches: &Touches,
    only: &ByteSet,
) {
    let distance = start - page_of(start);
    let [read, written, atomic] = [&touches.read, &touches.written, &touches.atomic]
        .map(|bytes| (bytes & only).shifted(distance as usize));
    for (((read, written), atomic), offset) in read
        .into_iter()
        .zip(written)
        .zip(atomic)
        .zip([0, PAGE as u64])
    {
        if read.is_empty() && written.is_empty() {
            continue;
        }
        let address = address - distance + offset;
        match all.last_mut().filter(|last| last.address == address) {
            Some(TouchedPage { touches: last, .. }) => {
                for (index, (own, new)) in [(&mut last.read, read), (&mut last.written, written)]
                    .into_iter()
                    .enumerate()
                {
                    let pc = &mut last.instructions[index];
                    if own.is_empty() {
                        *pc = touches.instructions[index];
                    } else if !new.is_empty() && *pc != touches.instructions[index] {
                        *pc = None;
                    }
                    *own = &*own | &new;
                }
                last.atomic = &last.atomic | &atomic;
            }
            None => all.push(TouchedPage {
                side,
                page: page_of(start) + offset,
                address,
                is_held,
                touches: Touches {
                    read,
                    written,
                    atomic,
                    instructions: touches.instructions,
                },
            }),
        }
    }
}
