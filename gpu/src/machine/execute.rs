//! Runs one path of a warp until it has to make way.

use super::{
    MAX_STACK_BYTES, Machine, context,
    warp::{Path, State, Warp},
};
use crate::{
    address,
    check::{Caller, Geometry},
    lanes::{Mask, WARP, all_zero, fill, first, is_single, lanes, select},
    program::{Compute, Guard, Op, Source, Special, Target},
    report::{Check, Report},
};

/// The registers of all the calls that a thread is in.
const MAX_REGISTERS: u32 = 1 << 18;

pub(super) type Step<T = ()> = Result<T, Box<Report>>;

impl Machine<'_> {
    /// Returns whether the other warps should get their turn now.
    pub(super) fn run_path(
        &mut self,
        warp: &mut Warp,
        path: &mut Path,
        deadline: u64,
    ) -> Step<bool> {
        let (program, join) = (self.program, warp.next_join(path.pc));
        let stop = join.unwrap_or(u32::MAX);
        while path.pc != stop {
            let instruction = &program.code[path.pc as usize];
            self.clock += 1;
            let mask = instruction
                .guard
                .map_or(path.mask, |guard| self.guarded(warp, path, guard));
            match &instruction.op {
                _ if mask == 0 => {}
                Op::Compute(compute) => self.compute(warp, path, compute, mask),
                Op::Load(access, target) => self.load(warp, path, access, *target, mask)?,
                Op::Store(access, source) => self.store(warp, path, access, *source, mask)?,
                Op::Atomic(atomic) => self.atomic(warp, path, atomic, mask)?,
                Op::Special(special, target) => self.special(warp, path, *special, *target, mask),
                Op::Fence => self
                    .checks
                    .iter_mut()
                    .for_each(|checks| checks.races.fence(&context!(self, warp, path), mask)),
                Op::Service(service) => self.serve(warp, path, *service, mask)?,
                // All that follows changes the path as a whole, so other lanes must leave it.
                _ if mask != path.mask => {
                    let mut skipping = path.split(!mask & path.mask);
                    skipping.pc += 1;
                    warp.put(skipping);
                    return self.steer(warp, path, &instruction.op).map(|()| true);
                }
                op => {
                    let paths = warp.paths.len();
                    self.steer(warp, path, op)?;
                    let yields = path.state == State::Spinning || warp.paths.len() > paths;
                    if yields
                        || path.mask == 0
                        || path.state != State::Ready
                        || join.is_some()
                        || self.clock >= deadline
                    {
                        return Ok(yields);
                    }
                    continue;
                }
            }
            path.pc += 1;
        }
        Ok(false)
    }

    /// The lanes whose guard holds.
    #[inline]
    fn guarded(&mut self, warp: &Warp, path: &Path, guard: Guard) -> Mask {
        self.require(warp, path, guard.predicate, path.mask, "a branch");
        let row = warp.row(self.program, path, guard.predicate);
        let leader = row[first(path.mask)] & 1;
        match is_single(path.mask) || all_zero(path.mask, |lane| (row[lane] ^ leader) & 1) {
            true if leader == u64::from(guard.expected) => path.mask,
            true => 0,
            false => select(path.mask, |lane| row[lane] & 1 == u64::from(guard.expected)),
        }
    }

    #[inline]
    pub(super) fn require(
        &mut self,
        warp: &Warp,
        path: &Path,
        source: Source,
        mask: Mask,
        what: &str,
    ) {
        if let Some(checks) = &mut self.checks {
            checks.uninitialized.require(
                &context!(self, warp, path),
                source,
                mask,
                what,
                &mut checks.reports,
            );
        }
    }

    #[inline]
    fn compute(&mut self, warp: &mut Warp, path: &Path, compute: &Compute, mask: Mask) {
        let [a, b, c] = &compute.sources;
        let (a, b, c) = (
            warp.row(self.program, path, *a),
            warp.row(self.program, path, *b),
            warp.row(self.program, path, *c),
        );
        if let Some(checks) = &mut self.checks {
            checks
                .uninitialized
                .compute(&context!(self, warp, path), compute, [a, b, c], mask);
        }
        if is_single(mask) {
            let lane = first(mask);
            let value = compute.operation.apply_once(a[lane], b[lane], c[lane]);
            warp.registers[(path.base + compute.target.register) as usize][lane] = value;
        } else {
            compute.operation.apply(&mut self.scratch, a, b, c, mask);
            warp.commit(path, compute.target.register, &mut self.scratch, mask);
        }
    }

    /// Gives a register a defined value.
    #[inline]
    pub(super) fn assign(
        &mut self,
        warp: &mut Warp,
        path: &Path,
        target: Target,
        mask: Mask,
        value: impl Fn(usize) -> u64,
    ) {
        fill(
            &mut warp.registers[(path.base + target.register) as usize],
            mask,
            |lane, _| value(lane),
        );
        if let Some(checks) = &mut self.checks {
            checks
                .uninitialized
                .clear(&context!(self, warp, path), target.register, mask);
        }
    }

    fn special(
        &mut self,
        warp: &mut Warp,
        path: &Path,
        special: Special,
        target: Target,
        mask: Mask,
    ) {
        let (Geometry { grid, block }, start) = (self.launch.geometry, (warp.index * WARP) as u64);
        let (value, step) = match special {
            Special::Thread(0) if block[1..] == [1, 1] => (start, u64::MAX),
            Special::Thread(axis) => {
                return self.assign(warp, path, target, mask, |lane| {
                    Geometry::coordinates(block, start + lane as u64)[axis].into()
                });
            }
            Special::Lane => (0, u64::MAX),
            Special::BlockSize(axis) => (block[axis].into(), 0),
            Special::Block(axis) => (
                Geometry::coordinates(grid, self.block.into())[axis].into(),
                0,
            ),
            Special::GridSize(axis) => (grid[axis].into(), 0),
            Special::Warp => (warp.index as u64, 0),
            Special::ActiveMask => (mask.into(), 0),
            Special::Clock => (self.clock, 0),
            Special::DynamicSharedBytes => (self.launch.dynamic_shared_bytes, 0),
        };
        self.assign(warp, path, target, mask, |lane| {
            value + (lane as u64 & step)
        });
    }

    pub(super) fn fault(
        &self,
        warp: &Warp,
        path: &Path,
        check: Check,
        headline: impl Into<String>,
    ) -> Box<Report> {
        context!(self, warp, path).report(check, headline, "thread", first(path.mask))
    }

    /// The value that the path's first lane has. Lanes with another leave the path, and will execute
    /// the instruction by themselves.
    fn agree(
        &mut self,
        warp: &mut Warp,
        path: &mut Path,
        source: Source,
        width: u64,
        what: &str,
    ) -> u64 {
        self.require(warp, path, source, path.mask, what);
        let row = warp.row(self.program, path, source);
        let leader = row[first(path.mask)];
        if matches!(source, Source::Register(_))
            && !all_zero(path.mask, |lane| (row[lane] ^ leader) & width)
        {
            let others = path.split(select(path.mask, |lane| (row[lane] ^ leader) & width != 0));
            warp.put(others);
        }
        leader & width
    }

    /// Executes an instruction that changes where the path stands, or its state.
    fn steer(&mut self, warp: &mut Warp, path: &mut Path, op: &Op) -> Step {
        const NARROW: u64 = u32::MAX as u64;
        match op {
            Op::Branch(target) => {
                if *target <= path.pc && std::mem::take(&mut path.has_polled) {
                    path.state = State::Spinning;
                }
                path.pc = *target;
            }
            Op::Switch(index, targets) => {
                let index = self.agree(warp, path, *index, NARROW, "a branch");
                let headline = || {
                    format!(
                        "an indexed branch has {} targets, and its index is {index}",
                        targets.len()
                    )
                };
                path.pc = *targets
                    .get(index as usize)
                    .ok_or_else(|| self.fault(warp, path, Check::InvalidCall, headline()))?;
            }
            Op::Call(callee, passed) => {
                let callee = self.agree(warp, path, *callee, u64::MAX, "the target of a call");
                self.call(warp, path, callee, *passed)?;
            }
            Op::Return | Op::Exit => {
                match path.callers.pop().filter(|_| matches!(op, Op::Return)) {
                    Some(caller) => {
                        (path.pc, path.base, path.stack_top) =
                            (caller.pc + 1, caller.base, caller.stack_top)
                    }
                    None => warp.live &= !std::mem::take(&mut path.mask),
                }
            }
            Op::Barrier(barrier) => {
                let number = self.agree(warp, path, barrier.number, NARROW, "a barrier") as u32;
                let threads = barrier
                    .threads
                    .map(|threads| self.agree(warp, path, threads, NARROW, "a barrier") as u32);
                if number >= super::barrier::BARRIERS as u32
                    || threads.is_some_and(|threads| threads == 0 || threads % WARP as u32 != 0)
                {
                    return Err(self.fault(
                        warp,
                        path,
                        Check::Barrier,
                        "a barrier needs a number below 16, and a count of whole warps",
                    ));
                }
                barrier
                    .reduction
                    .iter()
                    .for_each(|(_, vote, _)| self.require(warp, path, *vote, path.mask, "a vote"));
                path.state = State::Waiting(number, threads);
            }
            Op::Collective(collective) => {
                let members = self.agree(
                    warp,
                    path,
                    collective.members,
                    NARROW,
                    "the mask of a warp-wide instruction",
                ) as Mask;
                if path.mask & !members != 0 {
                    return Err(self.fault(
                        warp,
                        path,
                        Check::Barrier,
                        "a thread is not in the mask of its warp-wide instruction",
                    ));
                }
                path.state = State::Gathering;
            }
            Op::Trap => {
                return Err(self.fault(warp, path, Check::Trap, "the kernel executed a trap"));
            }
            _ => {
                self.move_stack(warp, path, op)?;
                path.pc += 1;
            }
        }
        Ok(())
    }

    fn call(&mut self, warp: &mut Warp, path: &mut Path, callee: u64, passed: u32) -> Step {
        let Some(function) = self.program.function_at(callee) else {
            let check = if address::is_host(callee) && callee >= 4096 {
                Check::HostAddress
            } else {
                Check::InvalidCall
            };
            let mut report = self.fault(
                warp,
                path,
                check,
                "call through a pointer that is no device function",
            );
            report.address = Some(self.memory.describe(callee));
            return Err(report);
        };
        if passed < function.passed {
            return Err(self.fault(
                warp,
                path,
                Check::InvalidCall,
                format!("a call passes too few arguments to {}", function.name),
            ));
        }
        let base = path.base + self.program.function_of(path.pc).registers;
        if base + function.extent > MAX_REGISTERS {
            return Err(self.fault(
                warp,
                path,
                Check::StackOverflow,
                format!(
                    "the stack overflows after {} nested calls",
                    path.callers.len()
                ),
            ));
        }
        warp.reserve(base + function.extent);
        path.callers.push(Caller {
            pc: path.pc,
            base: path.base,
            stack_top: path.stack_top,
        });
        (path.pc, path.base) = (function.entry, base);
        if let Some(checks) = &mut self.checks {
            checks
                .uninitialized
                .enter(&context!(self, warp, path), function.passed, path.mask);
        }
        Ok(())
    }

    /// The lanes of a path share one stack pointer, so each gets as much as the greediest.
    fn move_stack(&mut self, warp: &mut Warp, path: &mut Path, op: &Op) -> Step {
        let most = |source, of: fn(u64) -> u64| {
            let row = warp.row(self.program, path, source);
            lanes(if matches!(source, Source::Constant(_)) {
                1
            } else {
                path.mask
            })
            .map(|lane| of(row[lane]))
            .max()
            .unwrap_or(0)
        };
        let (start, top, target) = match *op {
            Op::Allocate(size, align, target) => {
                let start = path.stack_top.next_multiple_of(align.min(MAX_STACK_BYTES));
                (
                    start,
                    start
                        + most(size, |size| size)
                            .min(2 * MAX_STACK_BYTES)
                            .next_multiple_of(8),
                    Some(target),
                )
            }
            Op::SaveStack(target) => (path.stack_top, path.stack_top, Some(target)),
            Op::RestoreStack(saved) => (
                0,
                (most(saved, |at| address::stack_offset(at) as u64) & !7).min(path.stack_top),
                None,
            ),
            _ => return Ok(()),
        };
        if top > MAX_STACK_BYTES {
            return Err(self.fault(
                warp,
                path,
                Check::StackOverflow,
                format!("the stack grows past its limit of {MAX_STACK_BYTES} bytes"),
            ));
        }
        warp.stacks.reserve(top);
        if let Some(checks) = self.checks.as_mut().filter(|_| top > path.stack_top) {
            checks
                .uninitialized
                .allocate_stack(&context!(self, warp, path), top, path.mask);
        }
        path.stack_top = top;
        if let Some(target) = target {
            let start = address::of_stack(self.serial, warp.index * WARP) + start;
            self.assign(warp, path, target, path.mask, |lane| {
                start + lane as u64 * address::STACK_STRIDE
            });
        }
        Ok(())
    }
}
