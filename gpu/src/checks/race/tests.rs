//! Each test announces what a machine would, and counts the races.

use std::sync::Arc;

use super::Races;
use crate::{
    checks::Selection,
    model::{
        Access, Action, BlockOrder, BlockState, CallTree, Culprit, Direction, Event, Findings,
        Geometry, Kernel, Memory, Observer, Offsets, Owner, Point, Problem, Repeat, Scope,
        SourceMap, Space, Threads, Update, View,
    },
};
use Step::{Atomic, Barrier, Fence, Lock, Next, Read, RunAhead, Same, Write, WriteEach};

const THREADS: u32 = 64;
const WHOLE: u64 = 0b11;
const FLAG: u64 = 1024;

/// An access has a thread, and the offset of its four bytes.
#[derive(Clone, Copy, Debug)]
enum Step {
    Read(u32, u64),
    Write(u32, u64),
    /// A write that leaves memory as it was.
    Same(u32, u64),
    Atomic(u32, u64, Scope),
    /// Takes a lock of the runtime's. An atomic releases it.
    Lock(u32, u64),
    /// By all threads, from this offset on and with this stride.
    WriteEach(u64, u64),
    Fence(u32, Scope),
    /// Of these groups of 32 threads.
    Barrier(u64),
    /// The next block starts.
    Next,
    RunAhead,
}

fn one(thread: u32) -> Threads {
    Threads {
        first: thread / 32 * 32,
        lanes: 1 << (thread % 32),
    }
}

fn kernel(steps: usize) -> Arc<Kernel> {
    // Each step has a function of its own, so that no two count as one line.
    let functions = (0..steps as u32).map(|pc| (pc, format!("step{pc}").into()));
    Arc::new(Kernel {
        is_group_one_thread: false,
        name: "kernel".into(),
        geometry: Geometry {
            grid: [4, 1, 1],
            block: [THREADS, 1, 1],
        },
        order: BlockOrder::NATURAL,
        group_size: 32,
        source: Arc::new(SourceMap {
            functions: functions.collect(),
            positions: vec![None; steps],
            locations: Vec::new(),
        }),
        runtime: None,
        levels: None,
        mode: None,
    })
}

fn run(steps: &[Step]) -> Findings {
    let kernel = kernel(steps.len());
    let [mut global, mut shared] = [(); 2].map(|()| Memory::new(vec![1 << 20], false));
    let base = global.allocate(Space::Global, 4096, Owner::Host).unwrap();
    let (mut races, mut findings) = (Races::new(Selection::All), Findings::default());
    let (mut calls, mut pc) = (CallTree::default(), 0);
    for (position, steps) in (0..).zip(steps.split(|step| matches!(step, Next))) {
        let block = BlockState {
            kernel: &kernel,
            position,
            shared: &mut shared,
            calls: &mut calls,
        };
        let view = View {
            block: &block,
            global: &global,
        };
        let mut announce = |event: &Event<'_>| races.observe(event, &mut findings);
        announce(&Event::StartBlock(view));
        for step in steps {
            pc += 1;
            let (threads, start, stride) = match *step {
                Read(thread, at)
                | Write(thread, at)
                | Same(thread, at)
                | Atomic(thread, at, _)
                | Lock(thread, at) => (one(thread), at, 0),
                WriteEach(at, stride) => (
                    Threads {
                        first: 0,
                        lanes: u64::MAX.into(),
                    },
                    at,
                    stride,
                ),
                Fence(thread, scope) => {
                    announce(&Event::Fence(one(thread), scope));
                    continue;
                }
                Barrier(groups) => {
                    announce(&Event::Barrier { groups });
                    continue;
                }
                RunAhead | Next => {
                    announce(&Event::RunAhead);
                    continue;
                }
            };
            let atomic = match step {
                Atomic(.., scope) => Some(*scope),
                Lock(..) => Some(Scope::Device),
                _ => None,
            };
            let direction = match step {
                Read(..) => Direction::Read,
                _ => Direction::Write,
            };
            let access = Access {
                allocation: global.find(base).unwrap(),
                point: Point {
                    pc: pc - 1,
                    ..Point::default()
                },
                threads,
                action: Action {
                    direction,
                    atomic,
                    size: 4,
                },
                update: atomic.map(|_| match step {
                    Lock(..) => Update::Lock,
                    _ => Update::Other,
                }),
                offsets: Offsets::Strided { start, stride },
                hull: start..start + stride * u64::from(THREADS - 1) + 4,
                unchanged: if matches!(step, Same(..)) {
                    threads.lanes
                } else {
                    0
                },
            };
            announce(&Event::Access(view, &access));
        }
        announce(&Event::EndBlock);
        announce(&Event::Commit(view));
    }
    findings
}

/// Leaves out the mild ones, of two writes of the same value.
#[track_caller]
fn expect(races: usize, steps: &[Step]) {
    let found = run(steps).pending;
    let is_grave =
        |problem: &Problem| matches!(problem, Problem::Race(race) if !race.is_same_value);
    let count = found
        .iter()
        .filter(|fault| is_grave(&fault.problem))
        .count();
    assert_eq!(count, races, "{steps:?}");
}

#[test]
fn a_race_takes_two_threads_one_word_and_a_write() {
    expect(1, &[Write(0, 0), Read(1, 0)]);
    expect(1, &[Read(0, 0), Write(40, 0)]);
    expect(1, &[Write(0, 0), Next, Write(0, 0)]);
    expect(1, &[Read(0, 0), Next, Write(0, 0)]);
    expect(0, &[Write(0, 0), Read(0, 0)]);
    expect(0, &[Read(0, 0), Read(1, 0), Next, Read(2, 0)]);
    expect(0, &[Write(0, 0), Write(1, 4), Next, Write(0, 8)]);
}

#[test]
fn the_shortcut_for_strided_accesses_hides_no_race() {
    expect(
        0,
        &[
            WriteEach(0, 8),
            WriteEach(4, 8),
            Read(5, 40),
            Next,
            WriteEach(512, 4),
        ],
    );
    expect(1, &[WriteEach(0, 0)]);
    expect(1, &[WriteEach(0, 4), WriteEach(4, 4)]);
    expect(1, &[WriteEach(0, 4), Read(5, 24)]);
    expect(1, &[WriteEach(0, 4), Next, WriteEach(252, 4)]);
}

#[test]
fn a_barrier_orders_only_the_threads_that_pass_it() {
    expect(0, &[Write(0, 0), Barrier(WHOLE), Read(40, 0)]);
    expect(0, &[Write(0, 0), Barrier(0b01), Read(1, 0)]);
    expect(1, &[Write(0, 0), Barrier(0b01), Read(40, 0)]);
    expect(
        1,
        &[
            Write(0, 0),
            Barrier(WHOLE),
            Next,
            Barrier(WHOLE),
            Read(0, 0),
        ],
    );
}

#[test]
fn atomics_race_with_plain_accesses_and_beyond_their_scope() {
    let (wide, narrow) = (Atomic(0, 0, Scope::Device), Atomic(1, 0, Scope::Block));
    expect(0, &[wide, narrow]);
    expect(0, &[wide, Next, wide]);
    expect(1, &[wide, Next, narrow]);
    expect(1, &[wide, Read(1, 0)]);
}

#[test]
fn a_flag_passes_data_on_with_two_fences_that_reach_far_enough() {
    let handover = |scope, between: &[Step], flag| {
        let release = [Write(0, 0), Fence(0, scope), Atomic(0, FLAG, Scope::Device)];
        let acquire = [
            Atomic(40, flag, Scope::Device),
            Fence(40, scope),
            Read(40, 0),
        ];
        [&release, between, &acquire].concat()
    };
    expect(0, &handover(Scope::Block, &[], FLAG));
    expect(0, &handover(Scope::Device, &[Next], FLAG));
    expect(1, &handover(Scope::Block, &[Next], FLAG));
    expect(1, &handover(Scope::Device, &[], FLAG + 4));
    expect(1, &handover(Scope::Device, &[Next], FLAG + 4));
    for fence in [1, 4] {
        let mut steps = handover(Scope::Device, &[], FLAG);
        steps.remove(fence);
        expect(1, &steps);
    }
}

#[test]
fn a_lock_of_the_runtime_orders_a_team_and_the_runtime_is_blamed_where_it_fails() {
    let guarded = |thread, lock, fences: &[Step]| {
        let release = Atomic(thread, lock, Scope::Device);
        [
            &[Lock(thread, lock)],
            fences,
            &[Write(thread, 0)],
            fences,
            &[release],
        ]
        .concat()
    };
    let culprits = |parts: &[&[Step]]| {
        Vec::from_iter(
            run(&parts.concat())
                .pending
                .iter()
                .map(|fault| fault.culprit),
        )
    };
    let (first, second) = (guarded(0, FLAG, &[]), guarded(40, FLAG, &[]));
    assert_eq!(culprits(&[&first, &second]), [Culprit::Runtime]);
    assert_eq!(culprits(&[&first, &first]), []);
    assert_eq!(culprits(&[&first, &[Barrier(WHOLE)], &second]), []);
    assert_eq!(culprits(&[&first, &[Next], &second]), [Culprit::Program]);
    assert_eq!(
        culprits(&[&first, &guarded(40, FLAG + 4, &[])]),
        [Culprit::Program]
    );
    assert_eq!(culprits(&[&first, &[Write(40, 0)]]), [Culprit::Program]);
    assert_eq!(
        culprits(&[&[Lock(40, FLAG)], &first, &[Write(40, 0)]]),
        [Culprit::Runtime]
    );
    let fenced = |thread| guarded(thread, FLAG, &[Fence(thread, Scope::Block)]);
    assert_eq!(culprits(&[&fenced(0), &fenced(40)]), []);
}

#[test]
fn the_last_block_may_reset_the_counter_that_told_it_so() {
    let (fence, count) = (Fence(0, Scope::Device), Atomic(0, FLAG, Scope::Device));
    expect(
        0,
        &[fence, count, Next, fence, count, fence, Write(0, FLAG)],
    );
    expect(1, &[fence, count, Next, Write(0, FLAG)]);
}

#[test]
fn a_second_writer_of_the_same_value_hides_no_reader() {
    expect(0, &[Write(0, 0), Same(1, 0), Read(1, 0)]);
    expect(2, &[Write(0, 0), Same(1, 0), Read(2, 0)]);
    assert_eq!(run(&[Write(0, 0), Same(1, 0)]).pending.len(), 1);
}

#[test]
fn a_block_that_ran_ahead_into_a_conflict_has_the_launch_repeated() {
    let repeat = |offset| run(&[Write(0, 0), Next, RunAhead, Read(0, offset)]).repeat;
    assert!(repeat(0) == Some(Repeat::Always));
    assert!(repeat(4).is_none());
}
