//! Shuffles, votes and `bar.warp.sync`: each waits for the lanes in its mask, wherever they are.

use super::{
    Machine, context,
    warp::{Path, State, Warp},
};
use crate::{
    lanes::{Mask, Row, WARP, fill, first, select},
    program::{Collective, Exchange, Op, Shuffle, Vote},
};

/// The lane that a shuffle reads, if it is in range.
fn source_lane(shuffle: Shuffle, lane: usize, distance: u64, bounds: u64) -> Option<usize> {
    let (lane, distance) = (lane as i64, (distance & 31) as i64);
    let (limit, segment) = ((bounds & 31) as i64, (bounds >> 8 & 31) as i64);
    let edge = lane & segment | limit & !segment;
    let source = match shuffle {
        Shuffle::Up => return (lane - distance >= edge).then(|| (lane - distance) as usize),
        Shuffle::Down => lane + distance,
        Shuffle::Butterfly => lane ^ distance,
        Shuffle::Index => lane & segment | distance & !segment,
    };
    (source <= edge).then_some(source as usize)
}

impl<'m> Machine<'m> {
    /// The instruction that a gathering path stands at, and the live lanes that it waits for.
    fn gathering(&self, warp: &Warp, path: &Path) -> Option<(&'m Collective, Mask)> {
        match &self.program.code[path.pc as usize].op {
            Op::Collective(collective) if path.state == State::Gathering => Some((
                collective,
                warp.row(self.program, path, collective.members)[first(path.mask)] as Mask
                    & warp.live,
            )),
            _ => None,
        }
    }

    pub(super) fn complete_collectives(&mut self, warp: &mut Warp) {
        let mut paths = std::mem::take(&mut warp.paths);
        for index in 0..paths.len() {
            let Some((wanted, members)) = self.gathering(warp, &paths[index]) else {
                continue;
            };
            let mut group = Vec::new();
            for path in &mut paths {
                let found = self
                    .gathering(warp, path)
                    .filter(|(own, mask)| own.exchange == wanted.exchange && *mask == members);
                group.extend(found.map(|(collective, _)| (collective, path)));
            }
            if group.iter().map(|(_, path)| path.mask).sum::<Mask>() == members {
                self.exchange(warp, &mut group, members);
            }
        }
        warp.paths = paths;
    }

    fn exchange(&mut self, warp: &mut Warp, group: &mut [(&Collective, &mut Path)], members: Mask) {
        let mut operands = [Row::default(); 3];
        for (collective, path) in group.iter() {
            for (operand, source) in operands.iter_mut().zip(collective.sources) {
                let row = warp.row(self.program, path, source);
                fill(operand, path.mask, |lane, _| row[lane]);
            }
        }
        let [values, distances, bounds] = &operands;
        for (collective, path) in group {
            let ([result, predicate], mask) = (collective.targets, path.mask);
            match collective.exchange {
                Exchange::Nothing => {}
                Exchange::Vote(vote) => {
                    self.require(warp, path, collective.sources[0], mask, "a vote");
                    let ayes = select(members, |lane| values[lane] & 1 != 0);
                    let outcome = match vote {
                        Vote::All => Mask::from(ayes == members),
                        Vote::Any => Mask::from(ayes != 0),
                        Vote::Uniform => Mask::from(ayes == 0 || ayes == members),
                        Vote::Count | Vote::Ballot => ayes,
                    };
                    self.assign(warp, path, result, mask, |_| outcome.into());
                }
                Exchange::MatchAny(of) => {
                    self.assign(warp, path, result, mask, |lane| {
                        select(members, |other| {
                            (values[lane] ^ values[other]) & of.mask() == 0
                        })
                        .into()
                    });
                }
                Exchange::Shuffle(shuffle) => {
                    let source = |lane| source_lane(shuffle, lane, distances[lane], bounds[lane]);
                    // What a lane gets from one that takes no part is unpredictable. It keeps its own.
                    let from: Row = std::array::from_fn(|lane| {
                        source(lane)
                            .filter(|other| members >> other & 1 != 0)
                            .unwrap_or(lane) as u64
                    });
                    if let Some(checks) = &mut self.checks {
                        checks.uninitialized.exchange(
                            &context!(self, warp, path),
                            collective.sources[0],
                            result,
                            &from,
                            mask,
                        );
                    }
                    fill(&mut self.scratch, mask, |lane, _| {
                        values[from[lane] as usize % WARP]
                    });
                    warp.commit(path, result.register, &mut self.scratch, mask);
                    self.assign(warp, path, predicate, mask, |lane| {
                        source(lane).is_some().into()
                    });
                }
            }
            (path.state, path.pc) = (State::Ready, path.pc + 1);
        }
        self.checks
            .iter_mut()
            .for_each(|checks| checks.races.converge(warp.index, members, warp.live));
    }
}
