//! Turns the library's notes, and the driver's operations, into events for the checks.

use std::{
    collections::BTreeMap,
    hash::BuildHasher,
    io,
    ops::Range,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use rustc_hash::FxBuildHasher;

use super::{
    Recorder,
    construct::{self, Entry, OpenConstruct},
    program::Program,
    touched,
};
use crate::{
    checks::Selection,
    model::{
        Actor, ByteSet, Construct, Dependence, Fault, HostAccess, HostAction, HostEvent, HostStack,
        Kernel, Mapping, Memory, Omission, Operation, Ordering, PAGE, PageBits, Problem, Purpose,
        demangle, page_of,
    },
    protocol::{self, Note, access},
};

/// The unused bytes after each block of the host's, where kernels can reach those.
const GAP: u64 = 64;

/// Where an offload entry has its fields.
struct EntryLayout {
    bytes: usize,
    flags: usize,
    address: usize,
    data: usize,
}

/// From release 20 on, an entry begins with a word of zeros and then its version.
const NEW_ENTRY: EntryLayout = EntryLayout {
    bytes: 56,
    flags: 12,
    address: 16,
    data: 40,
};
const OLD_ENTRY: EntryLayout = EntryLayout {
    bytes: 32,
    flags: 24,
    address: 0,
    data: 28,
};
/// The flags of `declare target to` and `enter`.
const VARIABLE_FLAGS: [u8; 2] = [0, 2];
const REQUIRES_FLAG: u8 = 0x10;
const UNIFIED_SHARED_MEMORY: u8 = 0x8;

fn ordering(note: Note) -> Option<Ordering> {
    Some(match note {
        Note::Fork { region } => Ordering::Fork { region },
        Note::Implicit { region, team_size } => Ordering::Implicit { region, team_size },
        Note::Join { region } => Ordering::Join { region },
        Note::Create {
            child,
            is_deferred,
            stack,
        } => Ordering::Create {
            child,
            is_deferred: is_deferred != 0,
            is_target: stack != 0,
        },
        Note::Depend { address, kind } => {
            let kind = match kind {
                // For a construct without `nowait`, the runtime tells of `omp_all_memory` only so.
                _ if address == 0 || address == u64::MAX => Dependence::AllMemory,
                1 => Dependence::In,
                4 => Dependence::MutexSet,
                7 => Dependence::Set,
                34 | 35 => Dependence::AllMemory,
                _ => Dependence::Out,
            };
            Ordering::Depend(address, kind)
        }
        Note::Fulfil { detached } => Ordering::Fulfil { detached },
        Note::Complete {} => Ordering::Complete,
        Note::EnterBarrier {} => Ordering::EnterBarrier,
        Note::LeaveBarrier {} => Ordering::LeaveBarrier,
        Note::AwaitChildren {} => Ordering::AwaitChildren,
        Note::BeginGroup {} => Ordering::BeginGroup,
        Note::EndGroup {} => Ordering::EndGroup,
        Note::Acquire { lock } => Ordering::Acquire(lock),
        Note::Release { lock } => Ordering::Release(lock),
        _ => return None,
    })
}

fn accesses(notes: &[(u64, Note)]) -> Vec<HostAccess> {
    let mut all: BTreeMap<_, PageBits> = BTreeMap::new();
    for (_, note) in notes {
        let Note::Access {
            kind,
            pc,
            address,
            count,
            mask,
        } = *note
        else {
            continue;
        };
        let action = match kind {
            access::READ => HostAction::Read,
            access::WRITE => HostAction::Write,
            access::ATOMIC_WRITE => HostAction::AtomicWrite,
            access::RENEW => HostAction::Renew,
            access::LEND => HostAction::Lend,
            _ => continue,
        };
        let words = all
            .entry((action, page_of(address), pc))
            .or_insert([0; PAGE / 64]);
        let touched = words
            .iter_mut()
            .skip(address as usize % PAGE / 64)
            .take(count as usize);
        touched.for_each(|word| *word |= mask);
    }
    let access = |((action, page, pc), words)| HostAccess {
        action,
        pc,
        page,
        bytes: ByteSet::from(&words),
    };
    all.into_iter().map(access).collect()
}

impl<R: Recorder> Program<R> {
    pub(super) fn hear(&mut self, memory: &Memory, notes: &[(u64, Note)]) -> io::Result<()> {
        let is_access = |(_, note): &(u64, Note)| matches!(note, Note::Access { .. });
        for batch in
            notes.chunk_by(|one, next| one.0 == next.0 && is_access(one) && is_access(next))
        {
            let (task, note) = batch[0];
            self.act(task, 0);
            match note {
                Note::Create {
                    child,
                    stack: stack @ 1..,
                    ..
                } => self.creators.insert(child, stack),
                Note::Complete {} => self.creators.remove(&task),
                _ => None,
            };
            match (note, ordering(note)) {
                (Note::Access { .. }, _) => {
                    self.announce(memory, &HostEvent::Accesses(&accesses(batch)))
                }
                (_, Some(ordering)) => self.announce(memory, &HostEvent::Order(ordering)),
                _ => self.note(memory, task, note)?,
            }
        }
        Ok(())
    }

    fn stack(&self, number: u64) -> HostStack {
        self.stacks
            .get((number as usize).wrapping_sub(1))
            .cloned()
            .unwrap_or_default()
    }

    /// That of a construct, which the compiler describes in the string at `place`.
    fn stack_at(&mut self, number: u64, place: u64) -> io::Result<HostStack> {
        if let Some(known) = self.construct_stacks.get(&(number, place)) {
            return Ok(known.clone());
        }
        let mut frames = self.stack(number).to_vec();
        if let Some(first) = frames.first_mut().filter(|_| place != 0) {
            first.directive =
                construct::directive_in(&self.connection.string(place)?).map(Arc::new);
        }
        Ok(self
            .construct_stacks
            .entry((number, place))
            .or_insert(frames.into())
            .clone())
    }

    /// What comes next is this task's doing. Without a stack of its own, it has its construct's.
    pub(super) fn act(&mut self, task: u64, stack: u64) {
        self.actor = match self.constructs.get(&task).filter(|_| stack == 0) {
            Some(construct) => construct.actor.clone(),
            None => Actor {
                task,
                stack: self.stack(self.creators.get(&task).map_or(stack, |stack| *stack)),
                ..Actor::default()
            },
        };
    }

    fn note(&mut self, memory: &Memory, task: u64, note: Note) -> io::Result<()> {
        match note {
            Note::Start {} => self.recorder.begin_program(),
            Note::Image { entries, end } => self.register(memory, entries, end)?,
            Note::Tool {} => self.has_tool = true,
            Note::Frame { address } => self.next_stack.push(address),
            Note::Stack {} => self
                .stacks
                .push(self.memory.stack(&std::mem::take(&mut self.next_stack))),
            Note::Construct {
                kind,
                stack,
                place,
                insight,
                teams,
                threads,
            } => {
                let construct = match kind {
                    protocol::construct::KERNEL => Construct::Kernel,
                    protocol::construct::ENTER => Construct::Enter,
                    protocol::construct::EXIT => Construct::Exit,
                    protocol::construct::UPDATE => Construct::Update,
                    _ => return Ok(()),
                };
                let actor = Actor {
                    task,
                    stack: self.stack_at(
                        self.creators.get(&task).map_or(stack, |stack| *stack),
                        place,
                    )?,
                    construct: Some(construct),
                    is_instrumented: insight > 0,
                };
                let mut foreword = self.forewords.remove(&task).unwrap_or_default();
                if insight > 1 {
                    foreword.assigned.get_or_insert_default();
                }
                self.constructs
                    .insert(task, OpenConstruct::new(actor, [teams, threads], foreword));
            }
            Note::Entry {
                address,
                size,
                flags,
                name,
            } => {
                if let Some(construct) = self.constructs.get_mut(&task) {
                    construct.add(Entry {
                        address,
                        size,
                        flags,
                        name,
                    });
                    self.count(memory, [address]);
                }
            }
            Note::Assign {
                address,
                size,
                entry,
            } => {
                let assigned = &mut self.forewords.entry(task).or_default().assigned;
                assigned
                    .get_or_insert_default()
                    .push((entry, address..address + size));
            }
            Note::Name { address, name } => self
                .forewords
                .entry(task)
                .or_default()
                .names
                .push((address, name)),
            Note::EndConstruct {} => {
                if let Some(construct) = self.constructs.remove(&task) {
                    self.count(memory, construct.addresses());
                }
            }
            Note::Map { host, device, size } => self.map(memory, host, device, size)?,
            Note::Disassociate { device, .. } => self.unmap(memory, device..device + 1),
            Note::FallBack { stack } if !std::mem::replace(&mut self.has_fallen_back, true) => {
                self.act(task, stack);
                self.report_fault(&Fault::new(Problem::FallBack));
            }
            Note::Free {
                address,
                size,
                stack,
            } => {
                self.act(task, stack);
                self.announce(memory, &HostEvent::FreeOnHost(address..address + size));
            }
            Note::Ask { address } => self.announce(memory, &HostEvent::Ask(address)),
            Note::Hit {
                address,
                size,
                element,
                stack,
            } => {
                self.act(task, stack);
                self.announce(memory, &HostEvent::Hit(address..address + size, element));
            }
            Note::Pointer { value, stack }
                if memory.find(value).is_some() && !self.has_used_device_address =>
            {
                self.has_used_device_address = true;
                self.act(task, stack);
                self.report_fault(
                    &Fault::new(Problem::DeviceAddressOnHost).at(memory.describe(value)),
                );
            }
            Note::Exit {} => {
                self.announce(memory, &HostEvent::Exit);
                self.hand_in_profile();
            }
            _ => {}
        }
        Ok(())
    }

    fn register(&mut self, memory: &Memory, entries: u64, end: u64) -> io::Result<()> {
        self.recorder.begin_program();
        self.names.clear();
        self.memory.forget_files();
        let mut table = vec![0; end.saturating_sub(entries) as usize];
        self.connection.read(entries, &mut table)?;
        let layout = if table.starts_with(&[0, 0, 0, 0, 0, 0, 0, 0, 1, 0]) {
            NEW_ENTRY
        } else {
            OLD_ENTRY
        };
        let mut variables = Vec::new();
        for entry in table.chunks_exact(layout.bytes) {
            let [address, name, size] = [0, 1, 2]
                .map(|index| u64::from_le_bytes(entry[layout.address..].as_chunks().0[index]));
            if entry[layout.flags] & REQUIRES_FLAG != 0 {
                self.shares_all_memory |= entry[layout.data] & UNIFIED_SHARED_MEMORY != 0;
            } else if size > 0 && address != 0 && VARIABLE_FLAGS.contains(&entry[layout.flags]) {
                variables.push((self.connection.string(name)?, address..address + size));
            }
        }
        if self.tracks_blocks.is_none() {
            let gap = if self.shares_all_memory { GAP } else { 0 };
            self.tracks_blocks = Some(self.connection.track_blocks(gap)?);
            self.has_gaps = self.shares_all_memory;
        }
        if self.settings.checks < Selection::All {
            self.stop_waiting_once();
        }
        for (name, bytes) in variables {
            self.announce(
                memory,
                &HostEvent::Declare(bytes.clone(), self.settings.devices),
            );
            self.variables.insert(name, bytes);
        }
        Ok(())
    }

    fn count(&mut self, memory: &Memory, addresses: impl IntoIterator<Item = u64>) {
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

    fn map(&mut self, memory: &Memory, host: u64, address: u64, size: u64) -> io::Result<()> {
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

    fn unmap(&mut self, memory: &Memory, addresses: Range<u64>) {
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
                self.unmap(memory, base..base + size_of(base));
                self.announce(memory, &HostEvent::FreeOnDevice(base));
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
            .filter_map(|(index, bytes)| {
                let entry = construct
                    .entries
                    .get(*index as usize)
                    .filter(|entry| entry.is_unmapped_scalar())?;
                Some((construct.names(entry, bytes.start), bytes.clone()))
            });
        for (names, bytes) in Vec::from_iter(assigned) {
            let scalar = Arc::new(Mapping {
                name: self.first_name(names)?,
                ..self.mapping(memory, Purpose::Scalar, 0, bytes)
            });
            self.announce(memory, &HostEvent::Discard(&scalar, kernel));
        }
        Ok(())
    }

    /// What cannot be checked around the actor's launch.
    fn omissions(&self) -> Vec<Omission> {
        match self.settings.checks {
            Selection::Addresses => Vec::new(),
            Selection::Kernels => vec![Omission::Host],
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
