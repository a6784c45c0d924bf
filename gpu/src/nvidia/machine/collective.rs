//! Shuffles, votes and `bar.warp.sync`: each waits for the lanes in its mask, wherever they are.

use super::{
    Step,
    block::World,
    compute::Scratch,
    doubt::{Doubt, Origin},
    execute::Runner,
    gang::{Gang, Path, State},
};
use crate::{
    checks::Checks,
    model::{BadBarrier, Event, Problem, Threads, Use},
    nvidia::{
        lanes::{Mask, Row, WARP, first, has, in_warp, part, section, select, warps},
        program::{Collective, Exchange, Op, Shuffle, Source, Target, Vote},
    },
};

/// The lane of its warp that a shuffle reads. It is `WARP` or more if that is out of range.
#[inline(always)]
fn source_lane(shuffle: Shuffle, lane: usize, distance: u64, bounds: u64) -> u64 {
    let lane = lane as i64;
    let distance = (distance & 31) as i64;
    let limit = (bounds & 31) as i64;
    let segment = (bounds >> 8 & 31) as i64;
    let edge = lane & segment | limit & !segment;
    let source = match shuffle {
        Shuffle::Up => lane - distance,
        Shuffle::Down => lane + distance,
        Shuffle::Butterfly => lane ^ distance,
        Shuffle::Index => lane & segment | distance & !segment,
    };
    let is_in_range = match shuffle {
        Shuffle::Up => source >= edge,
        _ => source <= edge,
    };
    if is_in_range { source as u64 } else { u64::MAX }
}

/// What the members have brought to an exchange. Each warp's exchange is its own.
#[derive(Default)]
pub(super) struct Pool {
    members: Mask,
    values: Row,
    doubt: Doubt,
}

impl World<'_, '_> {
    /// Lets go the paths that have all reached their warp-wide instruction.
    pub(super) fn complete_collectives(&mut self, gang: &mut Gang, checks: &mut Checks) {
        let program = self.launch.program;
        // The instruction that a gathering path stands at, and the live lanes that it waits for.
        let gathering = |gang: &Gang, path: &Path| match &program.code[path.frame.pc as usize].op {
            Op::Collective(collective) if path.state == State::Gathering => {
                let lane = first(path.mask);
                let members = gang.lane(path, collective.members, lane) as u32;
                Some((&**collective, in_warp(lane / WARP, members) & gang.live()))
            }
            _ => None,
        };
        for index in 0..gang.paths.len() {
            let Some((wanted, members)) = gathering(gang, &gang.paths[index]) else {
                continue;
            };
            let group = gang.paths.iter().enumerate().filter_map(|(index, path)| {
                let (collective, mask) = gathering(gang, path)?;
                let is_same = collective.exchange == wanted.exchange && mask == members;
                is_same.then(|| (index, collective, path.without_callers()))
            });
            let group = Vec::from_iter(group);
            if group.iter().map(|(.., path)| path.mask).sum::<Mask>() != members {
                continue;
            }
            let mut pool = Pool::default();
            for (_, collective, path) in &group {
                Runner::new(self, checks, gang, path.clone()).contribute(collective, &mut pool);
            }
            for (position, (index, collective, path)) in group.into_iter().enumerate() {
                Runner::new(self, checks, gang, path).receive(collective, &pool, position == 0);
                gang.paths[index].state = State::Ready;
                gang.paths[index].frame.pc += 1;
            }
        }
    }
}

impl Runner<'_, '_, '_> {
    pub(super) fn gather(&mut self, collective: &Collective) -> Step {
        let members = self.agree(collective.members, u32::MAX.into(), Use::Members)? as u32;
        let mask = self.path.mask;
        let members: Mask = warps(mask).map(|(warp, _)| in_warp(warp, members)).sum();
        if mask & !members != 0 {
            let problem = Problem::Barrier(BadBarrier::NotInMask);
            return Err(self.fault_of(first(mask & !members), problem).into());
        }
        let [value, distance, bounds] = collective.sources;
        match collective.exchange {
            Exchange::Nothing => self.announce_held(mask),
            Exchange::Vote(_) | Exchange::MatchAny(_) => self.decide(value, mask, Use::Vote)?,
            Exchange::Shuffle(_) => {
                self.decide(distance, mask, Use::Members)?;
                self.decide(bounds, mask, Use::Members)?;
                if self.slot(value).doubtful & mask != 0 {
                    let mut doubt = self.doubt(value, mask);
                    self.announce_reads(&mut doubt);
                }
            }
        }
        if members & self.gang.live() == mask {
            self.vectorized(
                #[inline(always)]
                |runner| {
                    let mut pool = Pool::default();
                    runner.contribute(collective, &mut pool);
                    runner.receive(collective, &pool, true);
                },
            );
            self.path.frame.pc += 1;
            return Ok(());
        }
        // Each warp waits by itself.
        self.path.state = State::Gathering;
        for (warp, part) in warps(mask).skip(1) {
            let path = self.path.split(in_warp(warp, part));
            self.gang.put(path);
        }
        Ok(())
    }

    #[inline(always)]
    fn contribute(&mut self, collective: &Collective, pool: &mut Pool) {
        let (source, mask) = (collective.sources[0], self.path.mask);
        let base = self.path.frame.base;
        let uniforms = &mut self.world.scratch.uniforms;
        let [values] = self
            .gang
            .registers
            .operands(&[source], base, mask, uniforms);
        for (warp, part) in warps(mask) {
            crate::nvidia::lanes::blend(pool.values.section_mut(warp), part, values.section(warp));
        }
        pool.members |= mask;
        if self.slot(source).doubtful & mask != 0 {
            pool.doubt.absorb(self.doubt(source, mask));
        }
    }

    #[inline(always)]
    fn receive(&mut self, collective: &Collective, pool: &Pool, is_first: bool) {
        let Pool {
            members, values, ..
        } = pool;
        let mask = self.path.mask;
        match (collective.exchange, collective.result) {
            (Exchange::Nothing, _) if is_first => {
                for (warp, members) in warps(*members) {
                    // The lanes that have exited count as present, as at a barrier.
                    let threads = Threads {
                        first: (self.gang.first_thread + WARP * warp) as u32,
                        lanes: (members | !part(self.gang.live(), warp)).into(),
                    };
                    self.checks.announce(&Event::Converge(threads));
                }
            }
            (Exchange::Nothing, _) | (_, None) => {}
            (Exchange::Vote(vote), Some(result)) => {
                let ayes = select(*members, |lane| values[lane] & 1 != 0);
                self.set_for_each_warp(result, mask, |warp| {
                    let (ayes, members) = (part(ayes, warp), part(*members, warp));
                    match vote {
                        Vote::All => u32::from(ayes == members),
                        Vote::Any => u32::from(ayes != 0),
                        Vote::Uniform => u32::from(ayes == 0 || ayes == members),
                        Vote::Count | Vote::Ballot => ayes,
                    }
                });
            }
            (Exchange::MatchAny(of), Some(result)) => self.set_row(result, mask, |lane| {
                let others = members & in_warp(lane / WARP, u32::MAX);
                let alike = select(others, |other| {
                    (values[lane] ^ values[other]) & of.mask() == 0
                });
                part(alike, lane / WARP).into()
            }),
            (Exchange::Shuffle(shuffle), Some(result)) => {
                self.shuffle(shuffle, collective, result, pool);
            }
        }
    }

    #[inline(always)]
    fn shuffle(&mut self, shuffle: Shuffle, collective: &Collective, target: Target, pool: &Pool) {
        let mask = self.path.mask;
        let Scratch { uniforms, result } = &mut *self.world.scratch;
        let controls: [Source; 2] = [collective.sources[1], collective.sources[2]];
        let base = self.path.frame.base;
        let [distances, bounds] = self
            .gang
            .registers
            .operands(&controls, base, mask, uniforms);
        for (warp, _) in warps(mask) {
            let (distances, bounds) = (distances.section(warp), bounds.section(warp));
            *result.section_mut(warp) =
                section(|lane| source_lane(shuffle, lane, distances[lane], bounds[lane]));
        }
        let in_range = select(mask, |lane| result[lane] < WARP as u64);
        // From here on, the row has the lane of the gang that each reads.
        for (warp, _) in warps(mask) {
            let sources = result.section_mut(warp);
            *sources = section(|lane| {
                let source = if sources[lane] < WARP as u64 {
                    sources[lane]
                } else {
                    lane as u64
                };
                (WARP * warp) as u64 + source
            });
        }
        let is_whole = warps(pool.members).all(|(_, members)| members == u32::MAX);
        let absent = match is_whole {
            true => 0,
            false => select(mask, |lane| !has(pool.members, result[lane] as usize)),
        };
        // What a lane gets from one that takes no part is undefined. It keeps its own.
        result.blend(absent, |lane| lane as u64);
        let absent = if self.checks.follows_values() {
            absent
        } else {
            0
        };
        let doubt = (absent | pool.doubt.undefined != 0).then(|| {
            let mut doubt = Doubt::undefined(absent, u32::MAX.into());
            doubt.computed = absent;
            doubt.explain(absent, Origin::AbsentLane(self.path.point()));
            doubt.absorb(
                pool.doubt
                    .shuffled(mask & !absent, |lane| result[lane] as usize),
            );
            doubt
        });
        for (warp, _) in warps(mask) {
            for word in result.section_mut(warp) {
                *word = pool.values[*word as usize % pool.values.len()];
            }
        }
        let index = base as usize + target.register as usize;
        self.gang.registers.take_row(index, mask, result);
        if let Some(target) = collective.in_range {
            self.set_truth(target, mask, in_range);
        }
        if let Some(doubt) = doubt {
            self.pass_on(doubt, target, false);
        }
    }
}
