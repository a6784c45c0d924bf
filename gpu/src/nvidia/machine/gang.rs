//! A gang's registers and stacks, and the paths into which its lanes diverge.
//!
//! The path that is furthest behind in the code runs first, so that the others wait for it where
//! the branches join. A path that spins steps back, since it may be waiting for one of them.

use super::{Launch, quick::all_if, values::Values};
use crate::{
    model::{Calls, Point, Threads},
    nvidia::{
        lanes::{Linear, Mask},
        program::{Predicate, Program, RESULT_REGISTERS, SCRATCH, SCRATCH_REGISTERS, Source},
    },
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Ready,
    /// It runs again when no other path of its gang can.
    Spinning,
    /// It stands at a barrier with this number and this count of threads.
    Waiting(u32, Option<u32>),
    /// It stands at a warp-wide instruction.
    Gathering,
}

/// One call of a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Frame {
    pub(super) pc: u32,
    /// Its first register.
    pub(super) base: u32,
    pub(super) function: u32,
    pub(super) calls: Calls,
    /// The part of each thread's stack that it holds.
    pub(super) stack_start: u32,
    pub(super) stack_top: u32,
}

impl Frame {
    /// A register's index in the gang's, of which the scratch registers are the first.
    #[inline(always)]
    pub(super) fn index(&self, register: u32) -> usize {
        let start = if register < SCRATCH {
            self.base
        } else {
            SCRATCH
        };
        start.wrapping_add(register) as usize
    }
}

/// Lanes that are at the same instruction, through the same calls.
#[derive(Clone)]
pub(super) struct Path {
    pub(super) mask: Mask,
    pub(super) frame: Frame,
    /// Each stands at its call instruction.
    pub(super) callers: Vec<Frame>,
    pub(super) state: State,
    /// Whether it has read an atomic and changed nothing, since it last branched backward.
    pub(super) has_polled: bool,
}

impl Path {
    #[inline(always)]
    pub(super) fn point(&self) -> Point {
        Point {
            pc: self.frame.pc,
            calls: self.frame.calls,
        }
    }

    /// Sorts by progress. A call lies between its own instruction and the next.
    fn progress(&self, program: &Program) -> impl Iterator<Item = u64> {
        let rank = |frame: &Frame| 2 * u64::from(program.code[frame.pc as usize].rank);
        let callers = self.callers.iter().map(move |caller| rank(caller) + 1);
        callers.chain([rank(&self.frame)])
    }

    #[inline(always)]
    fn joins(&self, other: &Self) -> bool {
        self.frame == other.frame
            && self.state == State::Ready
            && other.state == State::Ready
            && self.callers == other.callers
    }

    /// Enough of it to reach its registers.
    pub(super) fn without_callers(&self) -> Self {
        Self {
            callers: Vec::new(),
            ..*self
        }
    }

    /// Takes these lanes out, as a path of their own.
    pub(super) fn split(&mut self, mask: Mask) -> Self {
        self.mask &= !mask;
        Self {
            mask,
            ..self.clone()
        }
    }
}

/// How far the running path may go before another one of its gang is behind it.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    /// The instruction at which one waits.
    pub(super) pc: u32,
    /// The lowest rank at which one is in the same call.
    pub(super) rank: u32,
    pub(super) has_rival: bool,
}

impl Limit {
    pub(super) const NONE: Self = Self {
        pc: u32::MAX,
        rank: u32::MAX,
        has_rival: false,
    };
}

#[derive(Default)]
pub(super) struct Gang {
    /// The thread of lane 0, and the lanes that have a thread.
    pub(super) first_thread: usize,
    pub(super) lanes: Mask,
    /// How many turns have ended with a path still running, and another one waiting to.
    pub(super) unfair_turns: u32,
    /// Each lane uses only its own column, so the frames of different paths may overlap.
    pub(super) registers: Values,
    /// The stacks are interleaved as on hardware: a value holds eight bytes of each.
    pub(super) stacks: Values,
    /// The words that lanes have copied to their stacks since they last synchronized: the instruction,
    /// the address, the length and the lanes. The checks need not hear of them again.
    pub(super) copied: Vec<(u32, u64, u64, Mask)>,
    /// All but the running one.
    pub(super) paths: Vec<Path>,
}

impl Gang {
    pub(super) fn start(&mut self, first_thread: usize, mask: Mask, launch: &Launch<'_>) {
        self.first_thread = first_thread;
        self.lanes = mask;
        self.unfair_turns = 0;
        let kernel = &launch.program.functions[launch.function as usize];
        let base = SCRATCH_REGISTERS;
        self.registers
            .reset(mask, base as usize, (base + kernel.extent) as usize);
        self.stacks.reset(mask, 0, 0);
        for (register, word) in ((base + RESULT_REGISTERS) as usize..).zip(&launch.arguments) {
            self.registers
                .set_line(register, mask, Linear::uniform(*word));
        }
        self.copied.clear();
        self.paths.clear();
        self.paths.push(Path {
            mask,
            frame: Frame {
                pc: kernel.entry,
                base,
                function: launch.function,
                calls: Calls::default(),
                stack_start: 0,
                stack_top: 0,
            },
            callers: Vec::new(),
            state: State::Ready,
            has_polled: false,
        });
    }

    /// The lanes that have not exited.
    pub(super) fn live(&self) -> Mask {
        self.registers.live
    }

    #[inline(always)]
    pub(super) fn lane(&self, path: &Path, source: Source, lane: usize) -> u64 {
        match source {
            Source::Register(register) => self.registers.lane(path.frame.index(register), lane),
            Source::Constant(value) => value,
        }
    }

    #[inline(always)]
    pub(super) fn truth(&self, path: &Path, predicate: Predicate) -> Mask {
        let index = path.frame.index(predicate.register);
        self.registers.slots[index].truth ^ all_if(predicate.is_negated)
    }

    #[inline(always)]
    pub(super) fn threads(&self, mask: Mask) -> Threads {
        Threads {
            first: self.first_thread as u32,
            lanes: mask,
        }
    }

    pub(super) fn exit(&mut self, mask: Mask) {
        self.registers.live &= !mask;
        self.stacks.live &= !mask;
    }

    #[inline]
    pub(super) fn can_run(&self) -> bool {
        self.paths
            .iter()
            .any(|path| matches!(path.state, State::Ready | State::Spinning))
    }

    #[inline(always)]
    pub(super) fn take_next_path(&mut self, program: &Program) -> Option<Path> {
        match &self.paths[..] {
            [only] if only.state == State::Ready => self.paths.pop(),
            _ if self.can_run() => self.choose_path(program),
            _ => None,
        }
    }

    fn choose_path(&mut self, program: &Program) -> Option<Path> {
        if self.paths.iter().all(|path| path.state != State::Ready) {
            let spinning = self
                .paths
                .iter_mut()
                .filter(|path| path.state == State::Spinning);
            spinning.for_each(|path| path.state = State::Ready);
        }
        let rank = |path: &Path| program.code[path.frame.pc as usize].rank;
        let ready = self.paths.iter().enumerate();
        let ready = ready.filter(|(_, path)| path.state == State::Ready);
        let (index, _) =
            ready.min_by(|(_, one), (_, other)| match one.callers == other.callers {
                true => rank(one).cmp(&rank(other)),
                false => one.progress(program).cmp(other.progress(program)),
            })?;
        let mut path = self.paths.swap_remove(index);
        self.paths.retain(|other| {
            let joins = other.joins(&path);
            path.mask |= if joins { other.mask } else { 0 };
            !joins
        });
        Some(path)
    }

    #[inline(always)]
    pub(super) fn put(&mut self, path: Path) {
        match self.paths.iter_mut().find(|other| other.joins(&path)) {
            Some(other) => other.mask |= path.mask,
            None if path.mask != 0 => self.paths.push(path),
            None => {}
        }
    }

    #[inline(always)]
    pub(super) fn limit(&self, running: &Path, program: &Program) -> Limit {
        let mut limit = Limit::NONE;
        let depth = running.callers.len();
        for path in self.paths.iter().filter(|path| path.state == State::Ready) {
            limit.has_rival = true;
            if depth == 0 || path.callers.starts_with(&running.callers) {
                let pc = path.callers.get(depth).unwrap_or(&path.frame).pc;
                let rank = program.code[pc as usize].rank;
                if rank < limit.rank && pc != running.frame.pc {
                    limit.rank = rank;
                    limit.pc = pc;
                }
            }
        }
        limit
    }
}
