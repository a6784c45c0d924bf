//! Keeps the mappings, and turns the driver's operations on them into events for the checks.

use std::{
    hash::BuildHasher,
    io,
    ops::Range,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use rustc_hash::FxBuildHasher;

use super::{
    Recorder,
    construct::{self, Assignment, Entry},
    program::Program,
    touched,
};
use crate::{
    checks::Selection,
    model::{
        Construct, Direction, Discarded, HostEvent, HostStack, Kernel, Mapping, Memory, Omission,
        Operation, Purpose, demangle,
    },
};

impl<R: Recorder> Program<R> {
    pub(super) fn count(&mut self, memory: &Memory, addresses: impl IntoIterator<Item = u64>) {
        if let Some(Construct::Enter | Construct::Exit) = self.actor.construct {
            for address in addresses {
                for mapping in Vec::from_iter(
                    self.mappings
                        .on_host(address..address.saturating_add(1))
                        .cloned(),
                ) {
                    self.announce(memory, &HostEvent::Count(&mapping));
                }
            }
        }
    }

    /// The runtime refuses a section that runs into another mapping, before it copies anything.
    pub(super) fn explain_abort(&mut self) -> io::Result<()> {
        let Some(construct) = self.constructs.get(&self.actor.task) else {
            return Ok(());
        };
        let unmapped = construct.entries.iter().filter(|entry| {
            entry.copied().is_some_and(|bytes| {
                !self
                    .mappings
                    .on_host(bytes.clone())
                    .any(|own| own.host <= bytes.start && bytes.end <= own.host + own.size)
            })
        });
        let named = unmapped.map(|entry| (*entry, construct.names(entry, entry.address)));
        for (entry, names) in Vec::from_iter(named) {
            let name = self.first_name(names)?;
            self.check_section(entry.address, entry.size, Direction::Read, name)?;
        }
        Ok(())
    }

    fn first_name(&mut self, strings: Vec<u64>) -> io::Result<Option<Arc<str>>> {
        for string in strings {
            if !self.names.contains_key(&string) {
                let text = self.connection.string(string)?;
                self.names
                    .insert(string, construct::name_in(&text).map(Into::into));
            }
            if let Some(name) = &self.names[&string] {
                return Ok(Some(name.clone()));
            }
        }
        Ok(None)
    }

    /// One with no name, which the actor makes now.
    fn mapping(
        &self,
        memory: &Memory,
        purpose: Purpose,
        address: u64,
        host: Range<u64>,
    ) -> Mapping {
        Mapping {
            purpose,
            host: host.start,
            size: host.end - host.start,
            device: memory
                .find(address)
                .map_or(0, |allocation| allocation.device),
            address,
            name: None,
            holder: host.start,
            origin: self.actor.stack.clone(),
            is_instrumented: self.actor.is_instrumented,
        }
    }

    fn add_mapping(&mut self, memory: &Memory, mapping: Mapping) {
        if let Some(allocation) = memory.find(mapping.address) {
            allocation
                .label
                .store(FxBuildHasher.hash_one(&mapping.name), Relaxed);
        }
        let mapping = Arc::new(mapping);
        self.mappings.add(&mapping);
        self.announce(memory, &HostEvent::Map(&mapping));
    }

    pub(super) fn map(
        &mut self,
        memory: &Memory,
        host: u64,
        address: u64,
        size: u64,
    ) -> io::Result<()> {
        if memory.find(address).is_none() || size == 0 {
            return Ok(());
        }
        let Some(construct) = self.constructs.get(&self.actor.task) else {
            self.add_mapping(
                memory,
                self.mapping(memory, Purpose::Data, address, host..host + size),
            );
            return Ok(());
        };
        // Anything else is the runtime's own buffer.
        let Some(entry) = construct.allocated(host, size) else {
            return Ok(());
        };
        let parent = construct.parent(&entry);
        let name = self.first_name(construct.names(&entry, host))?;
        let purpose = match self.actor.construct {
            _ if entry.is_private() => Purpose::Private,
            Some(Construct::Kernel) => Purpose::Region,
            _ => Purpose::Data,
        };
        let mapping = Mapping {
            name,
            holder: parent.map_or(host, |parent| parent.address),
            ..self.mapping(
                memory,
                purpose,
                address + (size - entry.size),
                host..host + entry.size,
            )
        };
        self.add_mapping(memory, mapping);
        Ok(())
    }

    pub(super) fn unmap(&mut self, memory: &Memory, addresses: Range<u64>) {
        for mapping in Vec::from_iter(self.mappings.on_device(addresses).cloned()) {
            self.mappings.remove(&mapping);
            self.announce(memory, &HostEvent::Unmap(&mapping));
        }
    }

    pub(super) fn follow(&mut self, memory: &Memory, operation: Operation<'_>) {
        let construct = self.constructs.get(&self.actor.task);
        let size_of = |base| {
            memory
                .find(base)
                .map_or(0, |allocation| allocation.size as u64)
        };
        let meaning = |transfer| construct::meaning(transfer, construct, &self.mappings);
        match operation {
            Operation::Allocate(base) => self.add_mapping(
                memory,
                self.mapping(memory, Purpose::Buffer, base, 0..size_of(base)),
            ),
            Operation::Load(coverage) => self
                .timeline
                .iter_mut()
                .for_each(|own| own.profile.images.push(coverage.clone())),
            Operation::Variable(name, address) => {
                if let Some(bytes) = self
                    .variables
                    .get(name)
                    .filter(|bytes| bytes.end - bytes.start == size_of(address))
                {
                    let mapping = Mapping {
                        name: Some(demangle(name).into()),
                        origin: HostStack::default(),
                        is_instrumented: false,
                        ..self.mapping(memory, Purpose::Variable, address, bytes.clone())
                    };
                    self.add_mapping(memory, mapping);
                }
            }
            Operation::Free(base) => {
                let bytes = base..base + size_of(base);
                self.unmap(memory, bytes.clone());
                self.announce(memory, &HostEvent::FreeOnDevice(bytes));
            }
            Operation::BeforeTransfer(transfer) => self.announce(
                memory,
                &HostEvent::BeforeTransfer(transfer, meaning(transfer)),
            ),
            Operation::Transferred(transfer) => {
                self.announce(memory, &HostEvent::Transferred(transfer, meaning(transfer)))
            }
            Operation::BeforeLaunch => {
                self.omissions()
                    .into_iter()
                    .for_each(|omission| self.recorder.omit(omission));
                self.announce(memory, &HostEvent::BeforeLaunch);
            }
            Operation::Launched(launched) => {
                let is_held = |bytes| construct.is_some_and(|construct| construct.maps(bytes));
                let pages = touched::pages(launched.footprint, memory, &self.mappings, is_held);
                self.announce(memory, &HostEvent::Launched(&launched, &pages));
                // The next call finds it if the program is gone.
                let _ = self.discard_scalars(memory, launched.kernel);
            }
            Operation::Order(ordering) => self.announce(memory, &HostEvent::Order(ordering)),
        }
    }

    fn discard_scalars(&mut self, memory: &Memory, kernel: &Arc<Kernel>) -> io::Result<()> {
        let Some(construct) = self.constructs.get(&self.actor.task) else {
            return Ok(());
        };
        let assigned = construct
            .foreword
            .assigned
            .iter()
            .flatten()
            .filter_map(|assignment| {
                let entry = construct
                    .entries
                    .get(assignment.entry as usize)
                    .filter(|entry| entry.is_unmapped_scalar())?;
                Some((
                    construct.names(entry, assignment.bytes.start),
                    assignment.clone(),
                ))
            });
        for (names, Assignment { bytes, is_used, .. }) in Vec::from_iter(assigned) {
            let scalar = Arc::new(Mapping {
                name: self.first_name(names)?,
                ..self.mapping(memory, Purpose::Scalar, 0, bytes)
            });
            let discarded = Discarded {
                scalar,
                kernel,
                is_used,
            };
            self.announce(memory, &HostEvent::Discard(&discarded));
        }
        Ok(())
    }

    /// What cannot be checked around the actor's launch.
    fn omissions(&self) -> Vec<Omission> {
        match self.settings.checks {
            Selection::Addresses => Vec::new(),
            Selection::Kernels => vec![Omission::Host],
            Selection::All if self.has_libgomp => vec![Omission::GccMappings],
            Selection::All if self.is_blind() => vec![Omission::Mappings],
            Selection::All => {
                let is_unseen = self.actor.construct.is_some() && !self.actor.is_instrumented;
                let accesses = is_unseen.then_some(Omission::HostAccesses);
                let construct = self
                    .constructs
                    .get(&self.actor.task)
                    .filter(|own| own.foreword.assigned.is_none() && !is_unseen);
                let scalars = construct
                    .filter(|own| own.entries.iter().any(Entry::is_unmapped_scalar))
                    .map(|_| Omission::Scalars);
                let heap = (self.tracks_blocks == Some(false)).then_some(Omission::HostHeap);
                accesses.into_iter().chain(scalars).chain(heap).collect()
            }
        }
    }
}
