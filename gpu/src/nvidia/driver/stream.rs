//! Streams and events, for a program that uses them itself, as through `interop`.

use std::collections::{BTreeMap, BTreeSet};

use super::{Answer, Driver};
use crate::model::{Operation, Ordering, Process, Queue};

/// Handles below this all name the default stream.
const FIRST_HANDLE: u64 = 16;
const DEFAULT_STREAM: Queue = 0;
const NON_BLOCKING: u32 = 1;

#[derive(Default)]
pub(super) struct Streams {
    handles: u64,
    devices: BTreeMap<u64, u8>,
    /// The streams that the default stream waits for, and that wait for it.
    blocking: Vec<Queue>,
    /// Those that have had work.
    used: BTreeSet<Queue>,
}

impl Streams {
    pub(super) fn device_of(&self, stream: u64) -> Option<u8> {
        self.devices.get(&stream).copied()
    }
}

fn queue_of(stream: u64) -> Queue {
    if stream < FIRST_HANDLE {
        DEFAULT_STREAM
    } else {
        stream
    }
}

impl<P: Process> Driver<P> {
    fn new_handle(&mut self) -> u64 {
        self.streams.handles += 1;
        FIRST_HANDLE + self.streams.handles
    }

    pub(super) fn create_stream(&mut self, result: u64, flags: u32) -> Answer {
        let stream = self.new_handle();
        self.streams
            .devices
            .insert(stream, self.device.memory.device);
        self.streams
            .blocking
            .extend((flags & NON_BLOCKING == 0).then_some(stream));
        self.give_word(result, stream)
    }

    pub(super) fn create_event(&mut self, result: u64) -> Answer {
        let event = self.new_handle();
        self.give_word(result, event)
    }

    fn follow(&mut self, earlier: Queue, later: Option<Queue>) {
        self.tell(Operation::Order(Ordering::Follow { earlier, later }));
    }

    /// The queue for a call's work. `stream` is `None` if the call takes none.
    pub(super) fn enqueue(&mut self, stream: Option<u64>) -> Option<Queue> {
        if self.caller.is_runtime {
            return None;
        }
        let queue = queue_of(stream.unwrap_or(DEFAULT_STREAM));
        let Streams { blocking, used, .. } = &mut self.streams;
        used.insert(queue);
        let earlier = match queue {
            DEFAULT_STREAM => Vec::from_iter(
                blocking
                    .iter()
                    .copied()
                    .filter(|other| used.contains(other)),
            ),
            _ => Vec::from_iter(blocking.contains(&queue).then_some(DEFAULT_STREAM)),
        };
        earlier
            .into_iter()
            .for_each(|earlier| self.follow(earlier, Some(queue)));
        Some(queue)
    }

    pub(super) fn await_queue(&mut self, queue: Option<Queue>) {
        queue.into_iter().for_each(|queue| self.follow(queue, None));
    }

    pub(super) fn await_device(&mut self) {
        if !self.caller.is_runtime {
            let used = Vec::from_iter(self.streams.used.iter().copied());
            used.into_iter().for_each(|queue| self.follow(queue, None));
        }
    }

    /// A query that succeeds tells as much as a wait.
    pub(super) fn synchronize(&mut self, call: &str, first: u64, second: u64) {
        match call {
            _ if self.caller.is_runtime => {}
            "cuCtxSynchronize" => self.await_device(),
            "cuEventSynchronize" | "cuEventQuery" => self.follow(first, None),
            "cuStreamSynchronize" | "cuStreamQuery" => {
                let queue = self.enqueue(Some(first));
                self.await_queue(queue);
            }
            "cuEventRecord" => {
                let queue = self.enqueue(Some(second));
                queue
                    .into_iter()
                    .for_each(|queue| self.follow(queue, Some(first)));
            }
            "cuStreamWaitEvent" => {
                let queue = self.enqueue(Some(first));
                self.follow(second, queue);
            }
            _ => {}
        }
    }
}
