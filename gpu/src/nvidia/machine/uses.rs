//! Judges a value's doubt where the value is used.

use super::{
    Step,
    doubt::{Doubt, Origin, Read},
    execute::Runner,
    spread::{Pattern, Spread},
};
use crate::{
    model::{Access, Event, Place, Undefined, Use},
    nvidia::{
        lanes::{Mask, first},
        program::{Source, Target},
    },
};

/// A value that more loads than this have gone into counts as using them. LLVM speculates only
/// short computations, and a loop could otherwise gather any number.
const MOST_READS: usize = 8;

impl Runner<'_, '_, '_> {
    pub(super) fn doubt(&mut self, source: Source, mask: Mask) -> Doubt {
        match source {
            Source::Register(register) => {
                let index = self.index(register);
                self.gang.registers.doubt(index, mask)
            }
            Source::Constant(_) => Doubt::default(),
        }
    }

    /// Gives a result, whose value has just been set, its doubt.
    #[inline(never)]
    pub(super) fn pass_on(&mut self, mut doubt: Doubt, target: Target, is_needed: bool) {
        if is_needed || doubt.reads.len() > MOST_READS {
            self.announce_reads(&mut doubt);
        }
        let index = self.index(target.register);
        self.gang.registers.add_doubt(index, doubt);
    }

    /// The value decides something.
    #[inline(always)]
    pub(super) fn decide(&mut self, source: Source, mask: Mask, usage: Use) -> Step {
        match self.slot(source).doubtful & mask {
            0 => Ok(()),
            _ => self.decide_in_doubt(source, mask, usage),
        }
    }

    #[cold]
    #[inline(never)]
    fn decide_in_doubt(&mut self, source: Source, mask: Mask, usage: Use) -> Step {
        let mut doubt = self.doubt(source, mask);
        self.announce_reads(&mut doubt);
        self.reject_invalid(&doubt)?;
        self.report_undefined(&doubt, mask, usage);
        // What follows from it needs no further report.
        if let Some(register) = source.register() {
            let index = self.index(register);
            self.gang.registers.clear_doubt(index, mask);
        }
        Ok(())
    }

    /// Bits that the thread had no right to load may not even be copied to memory.
    pub(super) fn reject_invalid(&mut self, doubt: &Doubt) -> Step {
        let faults = doubt.origins().filter_map(|(origin, mask)| match origin {
            Origin::Invalid(fault) => Some((first(mask), fault)),
            _ => None,
        });
        match faults.min_by_key(|(lane, fault)| (fault.place.as_ref().map(Place::distance), *lane))
        {
            Some((_, fault)) => self.stop_unless_excused(fault.clone()),
            None => Ok(()),
        }
    }

    pub(super) fn report_undefined(&mut self, doubt: &Doubt, mask: Mask, usage: Use) {
        for (origin, lanes) in doubt.origins().filter(|(_, lanes)| lanes & mask != 0) {
            let (origin, place) = match origin {
                Origin::Unwritten(point, place) => (*point, Some(place.clone())),
                Origin::AbsentLane(point) => (*point, None),
                Origin::Invalid(_) => continue,
            };
            let undefined = Undefined {
                usage,
                thread: self.threads(mask).first + first(lanes & mask) as u32,
                point: self.path.point(),
                origin,
                place,
            };
            self.checks
                .announce(&Event::Undefined(self.world.view(), &undefined));
        }
    }

    /// The loads that have gone into a value turn out to be used.
    pub(super) fn announce_reads(&mut self, doubt: &mut Doubt) {
        for (read, lanes) in doubt.reads.drain(..) {
            let unannounced = *read.unannounced.lock().unwrap();
            *read.unannounced.lock().unwrap() &= !lanes;
            match (&read.offsets, unannounced & lanes) {
                (_, 0) => {}
                (Pattern::Linear(line), mask) => self.announce_read(&read, line, mask),
                (Pattern::Listed(row), mask) => self.announce_read(&read, &**row, mask),
            }
        }
    }

    fn announce_read(&mut self, read: &Read, offsets: &impl Spread, mask: Mask) {
        let view = self.world.view();
        let Some(allocation) = view.memory_of(read.base).find(read.base) else {
            return;
        };
        let span = offsets.span(mask);
        let access = Access {
            allocation,
            point: read.point,
            threads: self.threads(mask),
            action: read.action,
            update: None,
            offsets: offsets.offsets(mask),
            hull: span.lowest..span.highest + u64::from(read.action.size),
            unchanged: 0,
        };
        self.checks.announce_access(view, &access);
    }

    /// The thread is about to synchronize, so the loads that it may yet use must count now.
    #[inline(always)]
    pub(super) fn announce_held(&mut self, mask: Mask) {
        self.gang.copied.clear();
        if self.gang.registers.has_doubts {
            self.announce_held_in_doubt(mask);
        }
    }

    #[inline(never)]
    fn announce_held_in_doubt(&mut self, mask: Mask) {
        let held = self.program.held.get(&self.path.frame.pc);
        for register in held.into_iter().flatten() {
            let mut doubt = self.doubt(Source::Register(*register), mask);
            self.announce_reads(&mut doubt);
        }
    }
}
