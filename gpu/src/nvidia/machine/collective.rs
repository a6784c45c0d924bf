//! Shuffles, votes and `bar.warp.sync`: each waits for the lanes in its mask, wherever they are.

use super::{
    Step,
    block::World,
    compute::Buffers,
    doubt::{Doubt, Origin},
    execute::Runner,
    gang::{Gang, Path, State},
};
use crate::{
    checks::Checks,
    model::{BadBarrier, Event, Problem, Threads, Use},
    nvidia::{
        lanes::{LANES, Mask, Row, WARP, blend, first, has, in_warp, lanes, part, select, warps},
        program::{Collective, Exchange, Op, Shuffle, Target, Vote},
    },
};

/// The lane of its warp that a shuffle reads. `None` if that is out of range.
#[inline(always)]
fn source_lane(shuffle: Shuffle, lane: usize, [distance, bounds]: [u64; 2]) -> Option<usize> {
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
    is_in_range.then_some(source as usize)
}

/// The lane that each lane of a warp reads, for the last shuffle of each distance.
#[derive(Default)]
pub(super) struct Routes([Route; WARP]);

#[derive(Default)]
struct Route {
    /// The kind of shuffle, and its bounds.
    known: Option<(Shuffle, u64)>,
    sources: [u8; WARP],
}

impl Routes {
    #[inline(always)]
    fn sources(&mut self, shuffle: Shuffle, distance: u64, bounds: u64) -> &[u8; WARP] {
        let Route { known, sources } = &mut self.0[distance as usize % WARP];
        if known.replace((shuffle, bounds)) != Some((shuffle, bounds)) {
            let source =
                |lane| source_lane(shuffle, lane, [distance, bounds]).unwrap_or(lane) as u8;
            *sources = std::array::from_fn(source);
        }
        sources
    }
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
            if !self.shuffle_alike(collective, members) {
                let mut pool = Pool::default();
                self.contribute(collective, &mut pool);
                self.receive(collective, &pool, true);
            }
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

    fn contribute(&mut self, collective: &Collective, pool: &mut Pool) {
        let (source, mask) = (collective.sources[0], self.path.mask);
        let frame = &self.path.frame;
        let uniforms = &mut self.world.buffers.uniforms;
        let [values] = self
            .gang
            .registers
            .operands(&[source], frame, mask, uniforms);
        for (warp, part) in warps(mask) {
            blend(pool.values.section_mut(warp), part, values.section(warp));
        }
        pool.members |= mask;
        if self.slot(source).doubtful & mask != 0 {
            pool.doubt.absorb(self.doubt(source, mask));
        }
    }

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

    /// The shortcut for whole warps that all move their words in the same way, as in a reduction.
    /// Returns false, and does nothing, for any other exchange.
    fn shuffle_alike(&mut self, collective: &Collective, members: Mask) -> bool {
        let mask = self.path.mask;
        let [value, distance, bounds] = &collective.sources;
        let uniform = |source| self.sure_line(source).filter(|line| line.stride == 0);
        let (Exchange::Shuffle(shuffle), Some(target), None, Some(distance), Some(bounds)) = (
            collective.exchange,
            collective.result,
            collective.in_range,
            uniform(distance),
            uniform(bounds),
        ) else {
            return false;
        };
        let is_whole = members == mask && warps(mask).all(|(_, part)| part == u32::MAX);
        if !is_whole || self.slot(*value).doubtful & mask != 0 {
            return false;
        }
        self.vectorized(
            #[inline(always)]
            |runner| {
                let target = runner.index(target.register);
                let Buffers {
                    uniforms,
                    result,
                    routes,
                } = &mut *runner.world.buffers;
                let sources = routes.sources(shuffle, distance.base, bounds.base);
                let registers = &mut runner.gang.registers;
                let [values] = registers.operands(&[*value], &runner.path.frame, mask, uniforms);
                for (warp, _) in warps(mask) {
                    let values = values.section(warp);
                    for (word, source) in result.section_mut(warp).iter_mut().zip(sources) {
                        *word = values[usize::from(*source) % WARP];
                    }
                }
                registers.take_row(target, mask, result);
            },
        );
        true
    }

    fn shuffle(&mut self, shuffle: Shuffle, collective: &Collective, target: Target, pool: &Pool) {
        let mask = self.path.mask;
        let [_, distance, bounds] = collective.sources;
        let mut sources: [usize; LANES] = std::array::from_fn(|lane| lane);
        let (mut in_range, mut absent) = (0, 0);
        for lane in lanes(mask) {
            let controls = [distance, bounds].map(|control| self.lane(control, lane));
            if let Some(source) = source_lane(shuffle, lane % WARP, controls) {
                let source = lane / WARP * WARP + source;
                in_range |= 1 << lane;
                // What a lane gets from one that takes no part is undefined. It keeps its own.
                match has(pool.members, source) {
                    true => sources[lane] = source,
                    false => absent |= 1 << lane,
                }
            }
        }
        self.set_row(target, mask, |lane| pool.values[sources[lane]]);
        if let Some(target) = collective.in_range {
            self.set_truth(target, mask, in_range);
        }
        if self.checks.follows_values() && absent | pool.doubt.undefined != 0 {
            let mut doubt = Doubt::undefined(absent, u32::MAX.into());
            doubt.explain(absent, Origin::AbsentLane(self.path.point()));
            doubt.absorb(pool.doubt.shuffled(mask & !absent, |lane| sources[lane]));
            self.pass_on(doubt, target, false);
        }
    }
}
