//! Decides whether one task's access happens before another's, whatever order this run took.
//!
//! It uses vector clocks. With a component for each task they would grow without end, so a component
//! is a *lane*: a chain of accesses of which each happens before the next. An access joins any lane
//! whose last access it knows of, and opens a new one only if there is none.
//!
//! Threads that the program starts itself synchronize in ways that nobody tells of. So each is the
//! root of a *family* of tasks, and only accesses of one family are compared.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use rustc_hash::FxHashMap;

use crate::model::{Dependence, Ordering, Queue};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Stamp {
    lane: u32,
    time: u64,
}

/// The last known time of each lane.
#[derive(Clone, Default)]
pub(super) struct Clock(Rc<BTreeMap<u32, u64>>);

impl Clock {
    pub(super) fn knows(&self, stamp: Stamp) -> bool {
        self.0
            .get(&stamp.lane)
            .is_some_and(|time| *time >= stamp.time)
    }

    fn stamps(&self) -> impl Iterator<Item = Stamp> {
        self.0.iter().map(|(&lane, &time)| Stamp { lane, time })
    }

    pub(super) fn knows_all(&self, other: &Self) -> bool {
        other.stamps().all(|stamp| self.knows(stamp))
    }

    pub(super) fn add(&mut self, stamp: Stamp) {
        if !self.knows(stamp) {
            Rc::make_mut(&mut self.0).insert(stamp.lane, stamp.time);
        }
    }

    fn learn(&mut self, other: &Self) {
        if self.0.is_empty() || Rc::ptr_eq(&self.0, &other.0) {
            return self.0.clone_from(&other.0);
        }
        other.stamps().for_each(|stamp| self.add(stamp));
    }
}

/// What some tasks have left for those that wait for them.
type Shared = Rc<RefCell<Clock>>;

#[derive(Default)]
struct Family {
    /// The time of each lane's last access. Times never repeat, so old clocks can be left as they are.
    lanes: Vec<u64>,
    time: u64,
    /// Its deferred tasks and its teams of several threads that have not ended.
    strands: u64,
    locks: FxHashMap<u64, Clock>,
    queues: FxHashMap<Queue, Clock>,
}

#[derive(Default)]
struct Region {
    start: Clock,
    /// A thread may reach the next barrier before another has left the last, so they alternate.
    barriers: [Shared; 2],
    is_strand: bool,
}

/// The siblings that last had a dependence on one address, and those before them.
struct Dependents {
    kind: Dependence,
    last: Shared,
    before: Shared,
}

#[derive(Default)]
struct Task {
    family: u64,
    parent: u64,
    clock: Clock,
    /// What it learns when it starts, and who learns of it when it ends.
    follows: Vec<Shared>,
    precedes: Vec<Shared>,
    is_deferred: bool,
    /// Whether it is an explicit task of the program's, or is within one.
    is_in_host_task: bool,
    barriers: [Shared; 2],
    children: Shared,
    groups: Vec<Shared>,
    dependents: FxHashMap<u64, Dependents>,
    all_memory: Shared,
}

#[derive(Default)]
pub(super) struct Order {
    tasks: FxHashMap<u64, Task>,
    regions: FxHashMap<u64, (u64, Region)>,
    families: FxHashMap<u64, Family>,
}

/// A task at one moment.
pub(super) struct Now {
    pub(super) family: u64,
    pub(super) clock: Clock,
    /// `None` if everything that comes later will know of it.
    pub(super) stamp: Option<Stamp>,
}

impl Order {
    /// One that nothing has created is the root of a family.
    fn task(&mut self, id: u64) -> (&mut Task, &mut Family) {
        let task = self.tasks.entry(id).or_insert_with(|| Task {
            family: id,
            ..Task::default()
        });
        for earlier in task.follows.drain(..) {
            task.clock.learn(&earlier.borrow());
        }
        let family = self.families.entry(task.family).or_default();
        (task, family)
    }

    pub(super) fn is_in_host_task(&mut self, task: u64) -> bool {
        self.task(task).0.is_in_host_task
    }

    /// The task makes an access, or puts one in a queue.
    pub(super) fn tick(&mut self, task: u64, queue: Option<Queue>) -> Now {
        let (task, family) = self.task(task);
        let clock = match queue {
            Some(queue) => {
                let clock = family.queues.entry(queue).or_default();
                clock.learn(&task.clock);
                clock
            }
            None => &mut task.clock,
        };
        let stamp = (family.strands > 0 || queue.is_some()).then(|| {
            let is_free =
                |(lane, time): &(&u32, &u64)| family.lanes.get(**lane as usize) == Some(time);
            let lane = clock
                .0
                .iter()
                .find(is_free)
                .map_or(family.lanes.len() as u32, |(lane, _)| *lane);
            family.time += 1;
            family
                .lanes
                .resize(family.lanes.len().max(lane as usize + 1), 0);
            family.lanes[lane as usize] = family.time;
            Rc::make_mut(&mut clock.0).insert(lane, family.time);
            Stamp {
                lane,
                time: family.time,
            }
        });
        Now {
            family: task.family,
            clock: clock.clone(),
            stamp,
        }
    }

    pub(super) fn family(&mut self, task: u64) -> u64 {
        self.task(task).0.family
    }

    pub(super) fn has_strands(&mut self, task: u64) -> bool {
        self.task(task).1.strands > 0
    }

    /// Whether the task would learn of an access by taking the lock.
    pub(super) fn gains_by(&mut self, task: u64, lock: u64) -> bool {
        let (task, family) = self.task(task);
        let mut stamps = family
            .locks
            .get(&lock)
            .into_iter()
            .flat_map(|clock| clock.0.iter());
        stamps.any(|(&lane, &time)| !task.clock.knows(Stamp { lane, time }))
    }

    /// The task's family, if the task now knows of all its accesses, and no other task is left.
    pub(super) fn settle(&mut self, task: u64) -> Option<u64> {
        let (task, family) = self.task(task);
        let knows_all = || {
            (0..)
                .zip(&family.lanes)
                .all(|(lane, &time)| task.clock.knows(Stamp { lane, time }))
        };
        if family.strands > 0 || family.lanes.is_empty() || !knows_all() {
            return None;
        }
        *family = Family {
            time: family.time,
            ..Family::default()
        };
        (task.clock, task.children) = Default::default();
        task.dependents.clear();
        Some(task.family)
    }

    pub(super) fn follow(&mut self, id: u64, ordering: Ordering) {
        match ordering {
            Ordering::Implicit { region, team_size } => {
                return self.begin_implicit(id, region, team_size);
            }
            Ordering::Depend(address, kind) => return self.depend(id, address, kind),
            // The runtime tells a worker late that its region has ended.
            Ordering::Complete | Ordering::LeaveBarrier if !self.tasks.contains_key(&id) => return,
            _ => {}
        }
        let (task, family) = self.task(id);
        match ordering {
            Ordering::Fork { region } => {
                let start = task.clock.clone();
                self.regions.insert(
                    region,
                    (
                        id,
                        Region {
                            start,
                            ..Region::default()
                        },
                    ),
                );
            }
            Ordering::Join { region } => {
                if let Some((_, region)) = self.regions.remove(&region) {
                    let (task, family) = self.task(id);
                    region
                        .barriers
                        .iter()
                        .for_each(|barrier| task.clock.learn(&barrier.borrow()));
                    family.strands -= u64::from(region.is_strand);
                }
            }
            Ordering::Create {
                child,
                is_deferred,
                is_target,
            } => {
                family.strands += u64::from(is_deferred);
                let waiters = [&task.children, &task.barriers[0]]
                    .into_iter()
                    .chain(task.groups.last());
                let new = Task {
                    family: task.family,
                    parent: id,
                    clock: task.clock.clone(),
                    precedes: waiters.cloned().collect(),
                    is_deferred,
                    is_in_host_task: task.is_in_host_task || !is_target,
                    barriers: task.barriers.clone(),
                    groups: task.groups.last().cloned().into_iter().collect(),
                    ..Task::default()
                };
                self.tasks.insert(child, new);
            }
            Ordering::Fulfil { detached } => {
                let clock = task.clock.clone();
                self.tasks
                    .entry(detached)
                    .and_modify(|task| task.clock.learn(&clock));
            }
            Ordering::Complete => {
                family.strands -= u64::from(task.is_deferred);
                task.precedes
                    .iter()
                    .for_each(|later| later.borrow_mut().learn(&task.clock));
                if let Some(task) = self.tasks.remove(&id).filter(|task| !task.is_deferred) {
                    self.tasks
                        .entry(task.parent)
                        .and_modify(|parent| parent.clock.learn(&task.clock));
                }
            }
            Ordering::EnterBarrier => task.barriers[0].borrow_mut().learn(&task.clock),
            Ordering::LeaveBarrier => {
                task.clock.learn(&task.barriers[0].borrow());
                task.barriers.reverse();
                task.dependents.clear();
            }
            Ordering::AwaitChildren => {
                task.clock.learn(&task.children.take());
                task.dependents.clear();
            }
            Ordering::BeginGroup => task.groups.push(Shared::default()),
            Ordering::EndGroup => task
                .groups
                .pop()
                .into_iter()
                .for_each(|group| task.clock.learn(&group.borrow())),
            Ordering::Acquire(lock) => family
                .locks
                .get(&lock)
                .into_iter()
                .for_each(|clock| task.clock.learn(clock)),
            Ordering::Release(lock) if family.strands > 0 => {
                family.locks.entry(lock).or_default().learn(&task.clock)
            }
            Ordering::Follow { earlier, later } => {
                let mut clock = family.queues.get(&earlier).cloned().unwrap_or_default();
                clock.learn(&task.clock);
                later
                    .map_or(&mut task.clock, |later| {
                        family.queues.entry(later).or_default()
                    })
                    .learn(&clock);
            }
            Ordering::Release(_) | Ordering::Implicit { .. } | Ordering::Depend(..) => {}
        }
    }

    fn begin_implicit(&mut self, id: u64, region: u64, team_size: u64) {
        let Some((parent, region)) = self.regions.get_mut(&region) else {
            return;
        };
        let is_new_strand = team_size > 1 && !std::mem::replace(&mut region.is_strand, true);
        let (parent, clock, barriers) = (*parent, region.start.clone(), region.barriers.clone());
        let (parent, family) = self.task(parent);
        family.strands += u64::from(is_new_strand);
        let task = Task {
            family: parent.family,
            clock,
            precedes: vec![barriers[0].clone()],
            is_in_host_task: parent.is_in_host_task,
            barriers,
            ..Task::default()
        };
        self.tasks.insert(id, task);
    }

    fn depend(&mut self, id: u64, address: u64, kind: Dependence) {
        let parent = self.tasks.get(&id).map_or(0, |task| task.parent);
        let [Some(task), Some(parent)] = self.tasks.get_disjoint_mut([&id, &parent]) else {
            return;
        };
        task.follows.push(parent.all_memory.clone());
        if kind == Dependence::AllMemory {
            task.follows.extend(
                parent
                    .dependents
                    .drain()
                    .map(|(_, dependents)| dependents.last),
            );
            parent.all_memory = Shared::default();
            return task.precedes.push(parent.all_memory.clone());
        }
        let dependents = parent
            .dependents
            .entry(address)
            .or_insert_with(|| Dependents {
                kind,
                last: Shared::default(),
                before: Shared::default(),
            });
        if kind != dependents.kind || kind == Dependence::Out {
            dependents.before = std::mem::take(&mut dependents.last);
            dependents.kind = kind;
        }
        task.follows.push(dependents.before.clone());
        // Those of such a set run in any order, but never together.
        task.follows
            .extend((kind == Dependence::MutexSet).then(|| dependents.last.clone()));
        task.precedes.push(dependents.last.clone());
    }
}
