//! Keeps a process's launches and transfers for a profile, and marks the transfers that it could spare.

use std::{collections::BTreeMap, ops::Range, time::Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{
    Activity, End, HostEvent, Launched, Meaning, Memory, PAGE, Profile, Route, Scene, Transfer,
    Waste, Work, pages,
};

pub(super) struct Timeline {
    pub(super) profile: Profile,
    /// Without footprints, no transfer is known to be unused.
    knows_reads: bool,
    start: Instant,
    /// By route, device, host address and contents.
    sent: FxHashSet<(bool, u8, u64, blake3::Hash)>,
    /// The last transfer of each host address and device: whether it went to the device, and its contents.
    last: FxHashMap<(u8, u64), (bool, blake3::Hash)>,
    /// The transfers to the device that nothing has read yet: their ends and indices, by their starts.
    unread: BTreeMap<u64, (u64, usize)>,
}

fn digest(memory: &Memory, address: u64, size: u64) -> blake3::Hash {
    let (mut hasher, mut bytes) = (blake3::Hasher::new(), [0; PAGE]);
    for (page, offsets) in pages(address..address + size) {
        memory
            .find(address)
            .map(|allocation| allocation.read_page(page, &mut bytes));
        hasher.update(&bytes[offsets]);
    }
    hasher.finalize()
}

impl Timeline {
    pub(super) fn new(knows_reads: bool) -> Self {
        Self {
            profile: Profile::default(),
            knows_reads,
            start: Instant::now(),
            sent: FxHashSet::default(),
            last: FxHashMap::default(),
            unread: BTreeMap::new(),
        }
    }

    /// `asked` has the teams and the threads of the actor's construct.
    pub(super) fn observe(&mut self, scene: Scene<'_>, event: &HostEvent<'_>, asked: [u64; 2]) {
        match event {
            HostEvent::BeforeLaunch | HostEvent::BeforeTransfer(..) => self.start = Instant::now(),
            HostEvent::Launched(launched, _) => self.launch(scene, launched, asked),
            HostEvent::Transferred(transfer, meaning) => self.transfer(scene, *transfer, *meaning),
            HostEvent::FreeOnDevice(bytes) => self.discard(bytes.clone()),
            HostEvent::Exit => self.discard(0..u64::MAX),
            _ => {}
        }
    }

    fn add(&mut self, scene: Scene<'_>, work: Work) {
        self.profile.activities.push(Activity {
            work,
            device: scene.memory.device,
            stack: scene.actor.stack.clone(),
            start: self.start,
            end: Instant::now(),
        });
    }

    /// Removes the unread transfers that have any of these bytes.
    fn take_unread(&mut self, bytes: &Range<u64>) -> Vec<(Range<u64>, usize)> {
        let earlier = self
            .unread
            .range(..bytes.end)
            .rev()
            .take_while(|(_, (end, _))| *end > bytes.start && !bytes.is_empty());
        let found = Vec::from_iter(earlier.map(|(start, (end, index))| (*start..*end, *index)));
        for (own, _) in &found {
            self.unread.remove(&own.start);
        }
        found
    }

    fn discard(&mut self, bytes: Range<u64>) {
        for (own, index) in self.take_unread(&bytes) {
            if let Work::Transfer { waste, .. } = &mut self.profile.activities[index].work
                && bytes.start <= own.start
                && own.end <= bytes.end
            {
                *waste = Some(Waste::Unused);
            }
        }
    }

    fn launch(&mut self, scene: Scene<'_>, launched: &Launched<'_>, asked: [u64; 2]) {
        let work = Work::Launch {
            kernel: launched.kernel.clone(),
            asked,
            instructions: launched.instructions,
        };
        self.add(scene, work);
        let mut written = FxHashMap::default();
        let mut overwritten = Vec::new();
        for (page, touches) in launched.footprint.pages() {
            let read = touches.read.hull(page);
            self.take_unread(&read);
            // What it has overwritten in a whole allocation can be of no use later.
            let allocation = scene
                .memory
                .find(page)
                .map_or(0..0, |own| own.base..own.base + own.size as u64);
            let count = written.entry(allocation.start).or_insert(0);
            *count += touches.written.count() as u64;
            if allocation.start + *count == allocation.end {
                overwritten.push(allocation);
            }
        }
        overwritten
            .into_iter()
            .for_each(|allocation| self.discard(allocation));
    }

    fn transfer(&mut self, scene: Scene<'_>, transfer: Transfer, meaning: Meaning) {
        let Transfer { from, to, size, .. } = transfer;
        let (route, address, host) = match (from, to) {
            (End::Host(host), End::Device(address)) => (Route::ToDevice, address, Some(host)),
            (End::Device(address), End::Host(host)) => (Route::ToHost, address, Some(host)),
            (_, End::Device(address)) => (Route::WithinDevices, address, None),
            _ => return,
        };
        let mapping = scene.mappings.aimed_at(address);
        // The runtime's own transfers are none that the user could spare.
        let is_users = meaning != Meaning::Attachment
            && (meaning != Meaning::Plain || scene.actor.construct.is_none());
        if !is_users || mapping.is_none() {
            return;
        }
        let waste = host.and_then(|host| {
            let (device, is_to_device) = (scene.memory.device, route == Route::ToDevice);
            let contents = digest(scene.memory, address, size);
            let is_new = self.sent.insert((is_to_device, device, host, contents));
            match self.last.insert((device, host), (is_to_device, contents)) {
                Some(last) if last == (!is_to_device, contents) => Some(Waste::RoundTrip),
                _ => (!is_new).then_some(Waste::Duplicate),
            }
        });
        if let End::Device(source) = from {
            self.take_unread(&(source..source + size));
        }
        if let End::Device(target) = to {
            self.discard(target..target + size);
        }
        if route == Route::ToDevice && self.knows_reads {
            self.unread
                .insert(address, (address + size, self.profile.activities.len()));
        }
        let variable = mapping.and_then(|mapping| mapping.name.clone());
        self.add(
            scene,
            Work::Transfer {
                route,
                size,
                variable,
                waste,
            },
        );
    }
}
