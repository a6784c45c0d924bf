//! A block's barriers. They count warps: one arrives when all its live lanes have.

use super::{
    Machine,
    warp::{State, Warp},
};
use crate::{
    lanes::{ALL, Mask, WARP, lanes, select},
    program::{Barrier, Op, Vote},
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
}

pub(super) struct Barriers {
    arrivals: [Arrivals; BARRIERS],
    /// The barriers that a warp has arrived at.
    in_use: Mask,
    block: Mask,
    exited: Mask,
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
}

impl<'m> Machine<'m> {
    fn barrier_at(&self, pc: u32) -> Option<&'m Barrier> {
        match &self.program.code[pc as usize].op {
            Op::Barrier(barrier) => Some(barrier),
            _ => None,
        }
    }

    /// Notes where a warp stands after its turn, and opens the barriers that are complete.
    pub(super) fn settle_barriers(
        &mut self,
        barriers: &mut Barriers,
        warps: &mut [Warp],
        index: usize,
    ) {
        let warp = &mut warps[index];
        match warp.paths.first().map(|path| path.state) {
            None => barriers.exited |= 1 << index,
            Some(State::Waiting(number, threads))
                if warp
                    .paths
                    .iter()
                    .all(|path| matches!(path.state, State::Waiting(own, _) if own == number)) =>
            {
                barriers.in_use |= 1 << number;
                let arrivals = &mut barriers.arrivals[number as usize];
                arrivals.needed =
                    threads.map_or(barriers.block.count_ones(), |threads| threads / WARP as u32);
                self.arrive(arrivals, warp);
            }
            _ => return,
        }
        for number in lanes(barriers.in_use) {
            let arrivals = barriers.arrivals[number];
            // A barrier for the whole block does not wait for warps that have exited.
            let is_whole = arrivals.needed == barriers.block.count_ones();
            if (arrivals.warps | if is_whole { barriers.exited } else { 0 }).count_ones()
                >= arrivals.needed
            {
                (barriers.arrivals[number], barriers.in_use) =
                    (Arrivals::default(), barriers.in_use & !(1 << number));
                lanes(arrivals.waiting)
                    .for_each(|index| self.release(&arrivals, &mut warps[index]));
                self.checks.iter_mut().for_each(|checks| {
                    checks
                        .races
                        .barrier(arrivals.warps | barriers.exited, barriers.block)
                });
            }
        }
    }

    fn arrive(&mut self, arrivals: &mut Arrivals, warp: &mut Warp) {
        arrivals.warps |= 1 << warp.index;
        for path in &warp.paths {
            let Some(barrier) = self.barrier_at(path.pc) else {
                continue;
            };
            arrivals.waiting |= Mask::from(barrier.waits) << warp.index;
            if let Some((_, predicate, _)) = barrier.reduction {
                let row = warp.row(self.program, path, predicate);
                arrivals.voters += path.mask.count_ones();
                arrivals.ayes += select(path.mask, |lane| row[lane] & 1 != 0).count_ones();
            }
        }
        if arrivals.waiting >> warp.index & 1 == 0 {
            self.release(arrivals, warp);
        }
    }

    fn release(&mut self, arrivals: &Arrivals, warp: &mut Warp) {
        let mut paths = std::mem::take(&mut warp.paths);
        for path in &mut paths {
            if let Some((vote, _, target)) = self
                .barrier_at(path.pc)
                .and_then(|barrier| barrier.reduction)
            {
                let result = match vote {
                    Vote::All => u32::from(arrivals.ayes == arrivals.voters),
                    Vote::Any => u32::from(arrivals.ayes > 0),
                    _ => arrivals.ayes,
                };
                self.assign(warp, path, target, path.mask, |_| result.into());
            }
            (path.state, path.pc) = (State::Ready, path.pc + 1);
        }
        warp.paths = paths;
    }
}
