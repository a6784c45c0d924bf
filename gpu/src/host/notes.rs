//! Turns the library's notes into events for the checks.

use std::{io, sync::Arc};

use super::{
    Recorder,
    construct::{self, Assignment, Entry, OpenConstruct},
    program::Program,
};
use crate::{
    model::{
        Actor, ByteSet, Construct, Dependence, Fault, HostAccess, HostAction, HostEvent, HostStack,
        Memory, Omission, Ordering, PAGE, Problem, Survey, page_of,
    },
    protocol::{self, Note, access, survey},
};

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

/// The notes of one instruction and page follow each other.
fn accesses(notes: &[(u64, Note)], has_unseen_offloader: bool) -> Vec<HostAccess> {
    let key = |(_, note): &(u64, Note)| match *note {
        Note::Access {
            kind, pc, address, ..
        } => Some((kind, pc, page_of(address))),
        _ => None,
    };
    let access = |notes: &[(u64, Note)]| {
        let (kind, pc, page) = key(&notes[0])?;
        let mut words = [0; PAGE / 64];
        for (_, note) in notes {
            if let Note::Access {
                address,
                count,
                mask,
                ..
            } = *note
            {
                let touched = words.iter_mut().skip(address as usize % PAGE / 64);
                touched.take(count as usize).for_each(|word| *word |= mask);
            }
        }
        Some(HostAccess {
            action: match kind & !access::SURVEYED {
                access::READ => HostAction::Read,
                access::WRITE => HostAction::Write,
                access::WRITE_WITHOUT_RACE => HostAction::WriteWithoutRace,
                access::RENEW => HostAction::Renew,
                access::LEND if has_unseen_offloader => HostAction::LendToOffloader,
                access::LEND => HostAction::Lend,
                access::FILL => HostAction::Fill,
                _ => return None,
            },
            pc,
            page,
            bytes: ByteSet::from(&words),
            is_surveyed: kind & access::SURVEYED != 0,
        })
    };
    let groups = notes.chunk_by(|one, next| key(one) == key(next));
    let mut all = Vec::from_iter(groups.filter_map(access));
    all.sort_by_key(|access| access.action);
    all
}

impl<R: Recorder> Program<R> {
    pub(super) fn hear(&mut self, memory: &Memory, notes: &[(u64, Note)]) -> io::Result<()> {
        self.has_unseen_offloader |= notes
            .iter()
            .any(|(_, note)| matches!(note, Note::Construct { insight: 0, .. }));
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
                    let accesses = accesses(batch, self.has_unseen_offloader);
                    self.announce(memory, &HostEvent::Accesses(&accesses))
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
            Note::Libgomp { is_packed } => {
                self.has_libgomp = true;
                self.recorder.begin_program();
                if is_packed != 0 {
                    self.recorder.omit(Omission::PackedMappings);
                }
            }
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
                is_used,
            } => {
                let assigned = &mut self.forewords.entry(task).or_default().assigned;
                assigned.get_or_insert_default().push(Assignment {
                    entry,
                    bytes: address..address + size,
                    is_used: is_used != 0,
                });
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
            Note::Survey { state } => {
                let survey = match state {
                    survey::ON => Survey::On,
                    survey::CUT_SHORT => Survey::CutShort,
                    survey::OFF => Survey::Off,
                    _ => return Ok(()),
                };
                self.announce(memory, &HostEvent::Survey(survey));
            }
            Note::StartThread {} => self.announce(memory, &HostEvent::StartThread),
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
            Note::Abort {} => self.explain_abort()?,
            Note::Exit {} => {
                self.announce(memory, &HostEvent::Exit);
                self.hand_in_profile();
            }
            _ => {}
        }
        Ok(())
    }
}
