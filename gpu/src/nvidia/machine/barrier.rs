//! A block's barriers. They count warps: one arrives when all its live lanes have.

use super::{
    Step,
    block::World,
    execute::Runner,
    warp::{Path, State, Warp},
};
use crate::{
    checks::Checks,
    model::{BadBarrier, Event, Problem},
    nvidia::{
        lanes::{ALL, Mask, WARP, lanes},
        program::{Barrier, Op, Program, Vote},
    },
};

pub(super) const BARRIERS: usize = 16;

#[derive(Clone, Copy, Default)]
struct Arrivals {
    warps: Mask,
    /// Those that did not just pass by with `bar.arrive`.
    waiting: Mask,
    needed: u32,
    voters: u32,
    ayes: u32,
    /// The aligned instruction through which the whole block must come.
    instruction: Option<u32>,
}

pub(super) struct Barriers {
    arrivals: [Arrivals; BARRIERS],
    /// The barriers that a warp has arrived at.
    in_use: Mask,
    block: Mask,
    exited: Mask,
}

fn barrier_of<'p>(program: &'p Program, path: &Path) -> Option<&'p Barrier> {
    match &program.code[path.frame.pc as usize].op {
        Op::Barrier(barrier) => Some(barrier),
        _ => None,
    }
}

impl Barriers {
    pub(super) fn new(warps: usize) -> Self {
        Self {
            arrivals: Default::default(),
            in_use: 0,
            block: ALL >> (WARP - warps),
            exited: 0,
        }
    }

    /// Notes where a warp stands after its turn, and opens the barriers that are complete.
    #[inline]
    pub(super) fn settle(
        &mut self,
        world: &mut World<'_, '_>,
        warps: &mut [Warp],
        index: usize,
        checks: &mut Checks,
    ) -> Step {
        let warp = &mut warps[index];
        let is_at = |number: u32, path: &Path| matches!(path.state, State::Waiting(own, _) if own == number);
        match warp.paths.first().map(|path| path.state) {
            None => self.exited |= 1 << index,
            Some(State::Waiting(number, threads))
                if warp.paths[1..].iter().all(|path| is_at(number, path)) =>
            {
                self.in_use |= 1 << number;
                let arrivals = &mut self.arrivals[number as usize];
                arrivals.needed =
                    threads.map_or(self.block.count_ones(), |threads| threads / WARP as u32);
                if !arrivals.add(warp, world.launch.program) {
                    let diverged = |sizes| Problem::Barrier(BadBarrier::Diverged(sizes));
                    let fault = world.describe_paths(warps, |path| is_at(number, path), diverged);
                    return Err(fault.into());
                }
                if arrivals.waiting >> index & 1 == 0 {
                    arrivals.release(world, warp, checks);
                }
            }
            _ => return Ok(()),
        }
        for number in lanes(self.in_use) {
            let arrivals = self.arrivals[number];
            // A barrier for the whole block does not wait for warps that have exited.
            let is_whole = arrivals.needed == self.block.count_ones();
            let present = arrivals.warps | if is_whole { self.exited } else { 0 };
            if present.count_ones() >= arrivals.needed {
                self.arrivals[number] = Arrivals::default();
                self.in_use &= !(1 << number);
                for index in lanes(arrivals.waiting) {
                    arrivals.release(world, &mut warps[index], checks);
                }
                let groups = (arrivals.warps | self.exited).into();
                checks.announce(&Event::Barrier { groups });
            }
        }
        Ok(())
    }
}

impl Arrivals {
    /// Returns false if the warp comes to an aligned barrier through another instruction than the
    /// rest of itself, or of its block.
    #[inline]
    fn add(&mut self, warp: &Warp, program: &Program) -> bool {
        self.warps |= 1 << warp.index;
        for path in &warp.paths {
            let Some(barrier) = barrier_of(program, path) else {
                continue;
            };
            let pc = path.frame.pc;
            if barrier.is_aligned {
                let is_apart = warp.paths.iter().any(|other| other.frame.pc != pc)
                    || barrier.threads.is_none() && *self.instruction.get_or_insert(pc) != pc;
                if is_apart {
                    return false;
                }
            }
            self.waiting |= Mask::from(barrier.waits) << warp.index;
            if let Some((_, predicate, _)) = barrier.reduction {
                let index = (path.frame.base + predicate.register) as usize;
                let truth = warp.registers.slot(index).truth;
                let ayes = if predicate.is_negated { !truth } else { truth };
                self.voters += path.mask.count_ones();
                self.ayes += (ayes & path.mask).count_ones();
            }
        }
        true
    }

    #[inline]
    fn release(&self, world: &mut World<'_, '_>, warp: &mut Warp, checks: &mut Checks) {
        for index in 0..warp.paths.len() {
            let path = &warp.paths[index];
            let barrier = barrier_of(world.launch.program, path);
            if let Some((vote, _, target)) = barrier.and_then(|barrier| barrier.reduction) {
                let outcome = match vote {
                    Vote::All => u32::from(self.ayes == self.voters),
                    Vote::Any => u32::from(self.ayes > 0),
                    _ => self.ayes,
                };
                let (mask, path) = (path.mask, path.without_callers());
                Runner::new(world, checks, warp, path).set_outcome(target, mask, outcome);
            }
            let path = &mut warp.paths[index];
            path.state = State::Ready;
            path.frame.pc += 1;
        }
    }
}
