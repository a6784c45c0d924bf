//! Shuffles, votes and `bar.warp.sync`: each waits for the lanes in its mask, wherever they are.

use super::{
    block::World,
    doubt::{Doubt, Origin},
    execute::Runner,
    warp::{Path, State, Warp},
};
use crate::{
    checks::Checks,
    model::Event,
    nvidia::{
        lanes::{Mask, Row, WARP, first, has, select},
        program::{Collective, Exchange, Op, Shuffle, Vote},
    },
};

/// The lane that a shuffle reads. It is `WARP` or more if that is out of range.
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

/// What the members have brought to an exchange.
#[derive(Default)]
struct Pool {
    members: Mask,
    values: Row,
    doubt: Doubt,
}

impl World<'_, '_> {
    /// Lets go the paths that have all reached their warp-wide instruction.
    pub(super) fn complete_collectives(&mut self, warp: &mut Warp, checks: &mut Checks) {
        let program = self.launch.program;
        // The instruction that a gathering path stands at, and the live lanes that it waits for.
        let gathering = |warp: &Warp, path: &Path| match &program.code[path.frame.pc as usize].op {
            Op::Collective(collective) if path.state == State::Gathering => {
                let members = warp.lane(path, collective.members, first(path.mask));
                Some((&**collective, members as Mask & warp.live()))
            }
            _ => None,
        };
        for index in 0..warp.paths.len() {
            let Some((wanted, members)) = gathering(warp, &warp.paths[index]) else {
                continue;
            };
            let group = warp.paths.iter().enumerate().filter_map(|(index, path)| {
                let (collective, mask) = gathering(warp, path)?;
                let is_same = collective.exchange == wanted.exchange && mask == members;
                is_same.then(|| (index, collective, path.without_callers()))
            });
            let group = Vec::from_iter(group);
            if group.iter().map(|(.., path)| path.mask).sum::<Mask>() != members {
                continue;
            }
            let mut pool = Pool::default();
            for (_, collective, path) in &group {
                Runner::new(self, checks, warp, path.clone()).contribute(collective, &mut pool);
            }
            for (position, (index, collective, path)) in group.into_iter().enumerate() {
                Runner::new(self, checks, warp, path).receive(collective, &pool, position == 0);
                warp.paths[index].state = State::Ready;
                warp.paths[index].frame.pc += 1;
            }
        }
    }
}

impl Runner<'_, '_, '_> {
    /// All the members are in the running path, so it need not wait.
    pub(super) fn exchange_within_path(&mut self, collective: &Collective) {
        self.vectorized(
            #[inline(always)]
            |runner| {
                let mut pool = Pool::default();
                runner.contribute(collective, &mut pool);
                runner.receive(collective, &pool, true);
            },
        );
        self.path.frame.pc += 1;
    }

    #[inline(always)]
    fn contribute(&mut self, collective: &Collective, pool: &mut Pool) {
        let (source, mask) = (collective.sources[0], self.path.mask);
        let values = self.row(source, mask);
        pool.members |= mask;
        pool.values.blend(mask, |lane| values[lane]);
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
                // The lanes that have exited count as present, as at a barrier.
                let threads = self.threads(members | !self.warp.live());
                self.checks.announce(&Event::Converge(threads));
            }
            (Exchange::Nothing, _) | (_, None) => {}
            (Exchange::Vote(vote), Some(result)) => {
                let ayes = members & select(|lane| values[lane] & 1 != 0);
                let outcome = match vote {
                    Vote::All => Mask::from(ayes == *members),
                    Vote::Any => Mask::from(ayes != 0),
                    Vote::Uniform => Mask::from(ayes == 0 || ayes == *members),
                    Vote::Count | Vote::Ballot => ayes,
                };
                self.set_outcome(result, mask, outcome);
            }
            (Exchange::MatchAny(of), Some(result)) => {
                let alike =
                    |lane: usize| select(|other| (values[lane] ^ values[other]) & of.mask() == 0);
                self.set_row(
                    result,
                    mask,
                    &Row::from_fn(|lane| (members & alike(lane)).into()),
                );
            }
            (Exchange::Shuffle(shuffle), Some(result)) => {
                let distances = self.row(collective.sources[1], mask);
                let bounds = self.row(collective.sources[2], mask);
                let sources =
                    Row::from_fn(|lane| source_lane(shuffle, lane, distances[lane], bounds[lane]));
                let in_range = select(|lane| sources[lane] < WARP as u64);
                let absent =
                    in_range & !select(|lane| has(*members, sources[lane] as usize % WARP));
                // What a lane gets from one that takes no part is undefined. It keeps its own.
                let source = |lane: usize| match has(in_range & !absent, lane) {
                    true => sources[lane] as usize % WARP,
                    false => lane,
                };
                self.set_row(result, mask, &Row::from_fn(|lane| values[source(lane)]));
                if let Some(target) = collective.in_range {
                    self.set_truth(target, mask, in_range);
                }
                let absent = if self.checks.follows_values() {
                    absent & mask
                } else {
                    0
                };
                if absent | pool.doubt.undefined != 0 {
                    let mut doubt = Doubt::undefined(absent, u32::MAX.into());
                    doubt.computed = absent;
                    doubt.explain(absent, Origin::AbsentLane(self.path.point()));
                    doubt.absorb(pool.doubt.shuffled(mask & !absent, source));
                    self.pass_on(doubt, result, false);
                }
            }
        }
    }
}
