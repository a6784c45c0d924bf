//! One process, as its devices and its checks see it.

use std::{
    io::{self, Write},
    ops::Range,
    sync::Arc,
};

use nix::errno::Errno;
use rustc_hash::FxHashMap;

use super::{
    Recorder,
    connection::Connection,
    construct::{Foreword, OpenConstruct},
    identity::Folder,
    memory::ProgramMemory,
    timeline::Timeline,
};
use crate::{
    checks::{HostChecks, Selection},
    model::{
        Actor, Direction, Fault, HostBlock, HostEvent, HostStack, HostUpdate, Mappings, Memory,
        Omission, Operation, Owner, PAGE, Piece, Place, Problem, Process, Purpose, Role, Runtime,
        Scene, Step, page_of,
    },
    nvidia::Settings,
};

pub(super) struct Program<R> {
    pub(super) connection: Connection,
    pub(super) recorder: R,
    pub(super) settings: Settings,
    folder: Folder,
    pub(super) memory: ProgramMemory,
    pub(super) shares_all_memory: bool,
    /// Whether its library keeps a table of the blocks from `malloc`. `None` until it has an image.
    pub(super) tracks_blocks: Option<bool>,
    /// Whether those have gaps between them.
    pub(super) has_gaps: bool,
    /// Whether the OpenMP runtime tells of its tasks and mappings.
    pub(super) has_tool: bool,
    pub(super) has_libgomp: bool,
    /// Whether it has had a construct in code that is not instrumented.
    pub(super) has_unseen_offloader: bool,
    pub(super) has_fallen_back: bool,
    pub(super) has_used_device_address: bool,
    is_paced: bool,
    pub(super) has_error: bool,

    pub(super) stacks: Vec<HostStack>,
    pub(super) next_stack: Vec<u64>,
    /// By the stack's number, and the address of the compiler's string.
    pub(super) construct_stacks: FxHashMap<(u64, u64), HostStack>,
    /// For the task of a `nowait` construct, the number of the stack that created it.
    pub(super) creators: FxHashMap<u64, u64>,
    /// The names of map entries, by the address of the compiler's string.
    pub(super) names: FxHashMap<u64, Option<Arc<str>>>,
    /// The host's bytes of each `declare target` variable, by its symbol.
    pub(super) variables: FxHashMap<String, Range<u64>>,
    /// By task.
    pub(super) constructs: FxHashMap<u64, OpenConstruct>,
    pub(super) forewords: FxHashMap<u64, Foreword>,
    pub(super) actor: Actor,
    pub(super) mappings: Mappings,
    checks: HostChecks,
    pub(super) timeline: Option<Timeline>,
}

impl<R: Recorder> Program<R> {
    pub(super) fn new(connection: Connection, id: u32, settings: Settings, recorder: R) -> Self {
        Self {
            connection,
            recorder,
            settings,
            folder: Folder::of(id),
            memory: ProgramMemory::of(id),
            shares_all_memory: false,
            tracks_blocks: None,
            has_gaps: false,
            has_tool: false,
            has_libgomp: false,
            has_unseen_offloader: false,
            has_fallen_back: false,
            has_used_device_address: false,
            is_paced: true,
            has_error: false,
            stacks: Vec::new(),
            next_stack: Vec::new(),
            construct_stacks: FxHashMap::default(),
            creators: FxHashMap::default(),
            names: FxHashMap::default(),
            variables: FxHashMap::default(),
            constructs: FxHashMap::default(),
            forewords: FxHashMap::default(),
            actor: Actor::default(),
            mappings: Mappings::default(),
            checks: HostChecks::new(settings.jobs),
            timeline: settings
                .is_profiled
                .then(|| Timeline::new(settings.checks == Selection::All)),
        }
    }

    /// Whether it has mappings that the checks would take for plain allocations, or cannot be read.
    pub(super) fn is_blind(&self) -> bool {
        self.tracks_blocks.is_some() && !self.has_tool
            || self.has_libgomp
            || !self.memory.may_be_read
    }

    pub(super) fn announce(&mut self, memory: &Memory, event: &HostEvent<'_>) {
        let moves_data = matches!(
            event,
            HostEvent::Launched(..) | HostEvent::BeforeTransfer(..) | HostEvent::Transferred(..)
        );
        let is_checked = self.settings.checks == Selection::All && !(moves_data && self.is_blind());
        if is_checked
            && matches!(
                event,
                HostEvent::BeforeTransfer(..) | HostEvent::Launched(..) | HostEvent::Unmap(_)
            )
        {
            // The checks read the program's memory past the socket. The next call finds it if it is gone.
            let _ = self.connection.finish_writes();
        }
        let scene = Scene {
            actor: &self.actor,
            mappings: &self.mappings,
            memory,
            host: &self.memory,
        };
        if let Some(timeline) = &mut self.timeline {
            let asked = self
                .constructs
                .get(&self.actor.task)
                .map_or([0; 2], |construct| construct.asked);
            timeline.observe(scene, event, asked);
        }
        if is_checked {
            self.checks.announce(scene, event);
            let _ = self
                .connection
                .pass_on(self.checks.findings.requests.drain(..));
            for omission in self.checks.findings.omissions.drain(..) {
                self.recorder.omit(omission);
            }
            for fault in std::mem::take(&mut self.checks.findings.pending) {
                self.report_fault(&fault);
            }
        }
    }

    pub(super) fn hand_in_profile(&mut self) {
        if let Some(timeline) = self.timeline.take() {
            self.recorder.profile(&timeline.profile);
        }
    }

    /// Returns how many of the bytes the host has.
    pub(super) fn check_section(
        &mut self,
        address: u64,
        size: u64,
        direction: Direction,
        name: Option<Arc<str>>,
    ) -> io::Result<u64> {
        /// One value of any type has been checked by the compiler, and the runtime copies many pointers.
        const ONE_VALUE: u64 = 8;
        let blocks = match self.tracks_blocks == Some(true) && size > ONE_VALUE {
            true => self.connection.blocks(address..address.saturating_add(1))?,
            false => Vec::new(),
        };
        let block = blocks
            .iter()
            .find(|block| (block.address..block.address + block.size).contains(&address));
        let room = block.map_or_else(
            || self.readable(address, size),
            |block| block.address + block.size - address,
        );
        if room >= size {
            return Ok(size);
        }
        let place = Place::HostBlock {
            name,
            size: block.map(|block| block.size),
            room,
        };
        if self
            .checks
            .findings
            .admits(self.actor.stack.first().map_or(0, |frame| frame.address) ^ size << 32)
        {
            self.report_fault(&Fault::new(Problem::LongSection(direction, size)).at(place));
        }
        Ok(room)
    }

    pub(super) fn stop_waiting_once(&mut self) {
        if std::mem::take(&mut self.is_paced) {
            let _ = self.connection.let_go_on();
        }
    }

    /// Adds what only the host knows: the variable, and where the host mapped it and got here.
    fn in_context(&self, fault: &Fault) -> Fault {
        let mut fault = fault.clone();
        if let Some(Place::Allocation {
            base,
            owner: Owner::Host,
            offset,
            is_freed,
            ..
        }) = fault.place
            && let Some(mapping) = self
                .mappings
                .aimed_at(base.wrapping_add_signed(offset))
                .or(self.mappings.aimed_at(base))
        {
            fault.place = Some(Place::Mapped {
                offset: offset - (mapping.address - base) as i64,
                mapping: mapping.clone(),
                is_freed,
            });
        }
        let on_host = match &fault.place {
            Some(Place::Mapped { mapping, .. }) if mapping.name.is_none() => Some(mapping.holder),
            Some(Place::Host(address)) => Some(*address),
            Some(Place::Allocation {
                owner: Owner::Unified(host),
                offset,
                ..
            }) => Some(host.wrapping_add_signed(*offset)),
            _ => None,
        };
        fault.symbol = on_host.and_then(|address| self.memory.frame(address));
        if fault.kernel.is_some() {
            fault
                .steps
                .insert(0, Step::new(Role::Launch, &self.actor.stack));
        } else if fault.steps.is_empty() {
            fault.steps.push(Step::new(Role::Call, &self.actor.stack));
        }
        if let Some(Place::Mapped { mapping, .. }) = &fault.place {
            let role = match mapping.purpose {
                Purpose::Scalar => None,
                Purpose::Buffer => Some(Role::Allocate),
                _ => Some(Role::Map),
            };
            fault
                .steps
                .extend(role.map(|role| Step::new(role, &mapping.origin)));
        }
        fault
    }

    /// Reports go to the program's own standard error. A test runner may be capturing that, and
    /// would hide it if the test passes, so they then go to offgpu's as well.
    pub(super) fn report_fault(&mut self, fault: &Fault) {
        let verdict = self.recorder.record(&self.in_context(fault));
        self.has_error |= verdict.is_error;
        let Some(text) = verdict.text else {
            return;
        };
        let is_seen = self.connection.is_open()
            && self.connection.complain(&text).is_ok()
            && self.folder.shares_stderr();
        if !is_seen {
            let _ = io::stderr().write_all(text.as_bytes());
        }
    }

    /// How many of these bytes are in pages that the program has.
    pub(super) fn readable(&self, address: u64, size: u64) -> u64 {
        let is_missing = |at: u64| {
            self.memory
                .read(at, &mut [0])
                .is_err_and(|error| error.raw_os_error() == Some(Errno::EFAULT as i32))
        };
        if !is_missing(address.saturating_add(size - 1))
            && (size <= PAGE as u64 || !is_missing(address))
        {
            return size;
        }
        let mut pages = (page_of(address)..address.saturating_add(size)).step_by(PAGE);
        pages
            .find(|page| is_missing(*page))
            .map_or(0, |page| page.saturating_sub(address))
    }
}

impl<R: Recorder> Process for Program<R> {
    fn read(&mut self, address: u64, into: &mut [u8]) -> io::Result<()> {
        self.connection.read(address, into)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.connection.write(address, bytes)
    }

    fn string(&mut self, address: u64) -> io::Result<String> {
        self.connection.string(address)
    }

    fn allocate(&mut self, size: u64) -> io::Result<u64> {
        self.connection.allocate(size)
    }

    fn free(&mut self, address: u64) -> io::Result<()> {
        self.connection.free(address)
    }

    fn shares_all_memory(&self) -> bool {
        self.shares_all_memory
    }

    fn blocks(&mut self, addresses: Range<u64>) -> io::Result<Vec<HostBlock>> {
        match self.has_gaps && self.tracks_blocks == Some(true) {
            true => self.connection.blocks(addresses),
            false => Ok(Vec::new()),
        }
    }

    fn peek(&mut self, address: u64, into: &mut [u8]) -> io::Result<()> {
        self.connection.finish_writes()?;
        match self.memory.read(address, into)? == into.len() {
            true => Ok(()),
            false => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }

    fn poke(&mut self, address: u64, old: &[u8], new: &[u8]) -> io::Result<()> {
        self.connection.patch(address, old, new)
    }

    fn update(&mut self, address: u64, size: usize, update: HostUpdate) -> io::Result<u64> {
        self.connection.update(address, size, update)
    }

    fn print(&mut self, piece: &Piece) {
        // The next poll finds that the program is gone.
        let _ = self.connection.print(piece);
    }

    fn stop_waiting(&mut self) {
        self.stop_waiting_once();
    }

    fn extent(&mut self, address: u64, size: u64, direction: Direction) -> io::Result<u64> {
        let mapping = self
            .mappings
            .on_host(address..address.saturating_add(1))
            .next();
        let name = mapping.and_then(|mapping| mapping.name.clone());
        self.check_section(address, size, direction, name)
    }

    fn minds_reads(&mut self, memory: &Memory, addresses: Range<u64>) -> bool {
        let scene = Scene {
            actor: &self.actor,
            mappings: &self.mappings,
            memory,
            host: &self.memory,
        };
        self.timeline.is_some()
            || self.connection.finish_writes().is_err()
            || !self.is_blind() && self.checks.minds_reads(scene, addresses)
    }

    fn witness(&mut self, memory: &Memory, operation: Operation<'_>) {
        self.follow(memory, operation);
    }

    fn is_waiting(&mut self) -> bool {
        self.connection.is_open()
    }

    fn report(&mut self, fault: &Fault) {
        self.report_fault(fault);
    }

    fn excuses(&mut self, fault: &Fault) -> bool {
        self.recorder.excuses(&self.in_context(fault))
    }

    fn omit(&mut self, omission: Omission) {
        self.recorder.omit(omission);
    }

    fn begin_launch(&mut self, runtime: Option<Runtime>, tools: Option<&str>) {
        self.recorder.begin_launch(runtime, tools);
    }

    fn end_launch(&mut self) {
        self.recorder.end_launch();
    }
}
