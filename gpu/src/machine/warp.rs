//! A warp's registers, and the paths into which its lanes diverge.
//!
//! The path that is furthest behind in the code runs first, so that the others wait for it where
//! the branches join. A path that spins steps back, since it may be waiting for one of them.

use crate::{
    check::Caller,
    lanes::{Mask, Row, WARP, fill},
    memory::Stacks,
    program::{Function, Program, Source},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Ready,
    /// It runs again when no other path of its warp can.
    Spinning,
    /// It stands at a barrier with this number and this count of threads.
    Waiting(u32, Option<u32>),
    /// It stands at a warp-wide instruction.
    Gathering,
}

/// Lanes that are at the same instruction, through the same calls.
#[derive(Clone)]
pub(super) struct Path {
    pub(super) mask: Mask,
    pub(super) pc: u32,
    /// The running function's first register.
    pub(super) base: u32,
    pub(super) stack_top: u64,
    pub(super) callers: Vec<Caller>,
    pub(super) state: State,
    /// Whether it has read an atomic and changed nothing, since it last branched backward.
    pub(super) has_polled: bool,
}

impl Path {
    /// Sorts by progress. A call lies between its own instruction and the next.
    fn progress(&self) -> impl Iterator<Item = u64> {
        self.callers
            .iter()
            .map(|caller| 2 * u64::from(caller.pc) + 1)
            .chain([2 * u64::from(self.pc)])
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

pub(super) struct Warp {
    pub(super) index: usize,
    /// The lanes that have not exited.
    pub(super) live: Mask,
    /// Each lane uses only its own column, so the frames of different paths may overlap. A result
    /// replaces its register by a swap of boxes, which saves a copy.
    #[expect(clippy::vec_box)]
    pub(super) registers: Vec<Box<Row>>,
    pub(super) stacks: Stacks,
    /// All but the running one.
    pub(super) paths: Vec<Path>,
}

impl Warp {
    pub(super) fn new(index: usize) -> Self {
        Self {
            index,
            live: 0,
            registers: Vec::new(),
            stacks: Stacks::default(),
            paths: Vec::new(),
        }
    }

    pub(super) fn start(&mut self, mask: Mask, kernel: &Function) {
        self.live = mask;
        self.reserve(kernel.extent);
        self.paths.clear();
        self.paths.push(Path {
            mask,
            pc: kernel.entry,
            base: 0,
            stack_top: 0,
            callers: Vec::new(),
            state: State::Ready,
            has_polled: false,
        });
    }

    pub(super) fn reserve(&mut self, registers: u32) {
        if self.registers.len() < registers as usize {
            self.registers
                .resize(registers as usize, Box::new([0; WARP]));
        }
    }

    #[inline]
    pub(super) fn row<'r>(&'r self, program: &'r Program, path: &Path, source: Source) -> &'r Row {
        match source {
            Source::Register(register) => &self.registers[(path.base + register) as usize],
            Source::Constant(index) => &program.constants[index as usize],
        }
    }

    /// Moves the lanes in `mask` from `result` to a register.
    #[inline(always)]
    pub(super) fn commit(&mut self, path: &Path, register: u32, result: &mut Box<Row>, mask: Mask) {
        let register = &mut self.registers[(path.base + register) as usize];
        if mask == self.live {
            std::mem::swap(register, result);
        } else {
            fill(register, mask, |lane, _| result[lane]);
        }
    }

    pub(super) fn can_run(&self) -> bool {
        self.paths
            .iter()
            .any(|path| matches!(path.state, State::Ready | State::Spinning))
    }

    pub(super) fn take_next_path(&mut self) -> Option<Path> {
        if self.paths.iter().all(|path| path.state != State::Ready) {
            let spinning = self
                .paths
                .iter_mut()
                .filter(|path| path.state == State::Spinning);
            spinning.for_each(|path| path.state = State::Ready);
        }
        let ready = self
            .paths
            .iter()
            .enumerate()
            .filter(|(_, path)| path.state == State::Ready);
        let (index, _) =
            ready.min_by(|(_, one), (_, other)| one.progress().cmp(other.progress()))?;
        let mut path = self.paths.swap_remove(index);
        self.paths.retain(|other| {
            let joins = other.state == State::Ready
                && (other.pc, other.stack_top) == (path.pc, path.stack_top)
                && other.callers == path.callers;
            path.mask |= if joins { other.mask } else { 0 };
            !joins
        });
        Some(path)
    }

    pub(super) fn put(&mut self, path: Path) {
        if path.mask != 0 {
            self.paths.push(path);
        }
    }

    /// The next instruction after `pc` at which another path is ready. `None` if none is ready.
    pub(super) fn next_join(&self, pc: u32) -> Option<u32> {
        let ready = self.paths.iter().filter(|path| path.state == State::Ready);
        ready
            .map(|path| if path.pc > pc { path.pc } else { u32::MAX })
            .min()
    }
}
