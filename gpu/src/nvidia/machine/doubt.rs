//! What may be wrong with a value, should it ever decide something.
//!
//! LLVM loads more than the source does: it moves a load out of a branch, widens one, and copies a
//! struct with its padding. So a load is no fault by itself. Its value carries a doubt instead, which
//! goes wherever the value does, and is judged where the value is used.

use std::sync::{Arc, Mutex};

use smallvec::SmallVec;

use super::spread::Pattern;
use crate::{
    model::{Action, Fault, Place, Point},
    nvidia::{
        lanes::{Mask, Row, first, has, is_single, lanes, those},
        operation::Operation,
    },
};

/// Where undefined bits came from.
pub(super) enum Origin {
    Unwritten(Point, Place),
    /// A shuffle read a lane that took no part.
    AbsentLane(Point),
    /// The load had no right to them. Using them stops the kernel.
    Invalid(Fault),
}

/// A load that has not been announced to the checks, since its value may go unused.
pub(super) struct Read {
    pub(super) point: Point,
    pub(super) action: Action,
    /// The allocation's address, and the offsets from it.
    pub(super) base: u64,
    pub(super) offsets: Pattern,
    pub(super) unannounced: Mutex<Mask>,
}

/// Things that each hold for some lanes.
type ForLanes<T> = SmallVec<[(Arc<T>, Mask); 1]>;

fn add<T>(list: &mut ForLanes<T>, item: &Arc<T>, mask: Mask) {
    match list.iter_mut().find(|(own, _)| Arc::ptr_eq(own, item)) {
        Some((_, lanes)) => *lanes |= mask,
        None if mask != 0 => list.push((item.clone(), mask)),
        None => {}
    }
}

fn lanes_of<T>(list: &ForLanes<T>) -> Mask {
    list.iter().fold(0, |all, (_, mask)| all | mask)
}

#[derive(Clone)]
enum Bits {
    Same(u64),
    Each(Box<Row>),
}

impl Default for Bits {
    fn default() -> Self {
        Self::Same(0)
    }
}

#[derive(Clone, Default)]
pub(super) struct Doubt {
    /// The lanes that have undefined bits.
    pub(super) undefined: Mask,
    bits: Bits,
    /// Those in which the bits cannot be mere padding.
    pub(super) computed: Mask,
    /// Those in which they come from a mapping that nothing had written at all.
    pub(super) unmapped: Mask,
    /// A lane has at most one. It has none for a stack that nothing has read yet.
    origins: ForLanes<Origin>,
    pub(super) reads: ForLanes<Read>,
}

impl Doubt {
    pub(super) fn undefined(mask: Mask, bits: u64) -> Self {
        Self {
            undefined: if bits == 0 { 0 } else { mask },
            bits: Bits::Same(bits),
            ..Self::default()
        }
    }

    pub(super) fn undefined_each(mask: Mask, bits: impl Fn(usize) -> u64) -> Self {
        let mut row = Box::<Row>::default();
        lanes(mask).for_each(|lane| row[lane] = bits(lane));
        let undefined = those(mask, |lane| row[lane] != 0);
        let some = row[first(undefined)];
        match lanes(undefined).all(|lane| row[lane] == some) {
            true => Self::undefined(undefined, some),
            false => Self {
                undefined,
                bits: Bits::Each(row),
                ..Self::default()
            },
        }
    }

    pub(super) fn unannounced(mask: Mask, read: Read) -> Self {
        let mut doubt = Self::default();
        doubt.reads.push((Arc::new(read), mask));
        doubt
    }

    /// The lanes that have undefined bits of no origin.
    pub(super) fn unexplained(&self) -> Mask {
        self.undefined & !lanes_of(&self.origins)
    }

    pub(super) fn explain(&mut self, mask: Mask, origin: Origin) {
        if mask != 0 {
            self.origins.push((Arc::new(origin), mask));
        }
    }

    pub(super) fn lanes(&self) -> Mask {
        self.undefined | lanes_of(&self.reads)
    }

    pub(super) fn bits(&self, lane: usize) -> u64 {
        match &self.bits {
            _ if !has(self.undefined, lane) => 0,
            Bits::Same(bits) => *bits,
            Bits::Each(row) => row[lane],
        }
    }

    /// The undefined bits, if all these lanes have the same.
    #[inline(always)]
    pub(super) fn same_bits(&self, mask: Mask) -> Option<u64> {
        match self.bits {
            _ if self.undefined & mask == 0 => Some(0),
            Bits::Same(bits) if mask & !self.undefined == 0 => Some(bits),
            Bits::Each(ref row) if is_single(mask) => Some(row[first(mask)]),
            _ => None,
        }
    }

    pub(super) fn origins(&self) -> impl Iterator<Item = (&Origin, Mask)> {
        self.origins.iter().map(|(origin, mask)| (&**origin, *mask))
    }

    fn invalid(&self) -> Mask {
        let invalid = self
            .origins()
            .filter(|(origin, _)| matches!(origin, Origin::Invalid(_)));
        invalid.fold(0, |all, (_, mask)| all | mask)
    }

    /// Forgets the other lanes, and the loads that have been announced since.
    pub(super) fn keep(&mut self, mask: Mask) {
        self.undefined &= mask;
        self.computed &= mask;
        self.unmapped &= mask;
        self.origins.retain(|(_, lanes)| {
            *lanes &= mask;
            *lanes != 0
        });
        self.reads.retain(|(read, lanes)| {
            *lanes &= mask & *read.unannounced.lock().unwrap();
            *lanes != 0
        });
    }

    pub(super) fn within(&self, mask: Mask) -> Self {
        let bits = self.same_bits(self.undefined & mask);
        let mut part = Self {
            bits: bits.map_or_else(|| self.bits.clone(), Bits::Same),
            origins: self.origins.clone(),
            reads: self.reads.clone(),
            ..*self
        };
        part.keep(mask);
        part
    }

    /// Keeps the loads of these lanes, but not their undefined bits.
    pub(super) fn without_bits_in(mut self, mask: Mask) -> Self {
        let reads = std::mem::take(&mut self.reads);
        self.keep(!mask);
        Self { reads, ..self }
    }

    /// That of the lowest bits of the value.
    pub(super) fn narrowed(&self, bits: u32, mask: Mask) -> Self {
        let width = crate::model::bits::low(bits.into());
        let narrow = |bits: u64| bits & width;
        let mut result = match self.same_bits(mask) {
            Some(bits) => Self::undefined(mask, narrow(bits)),
            None => Self::undefined_each(mask, |lane| narrow(self.bits(lane))),
        };
        result.inherit(self, mask);
        result
    }

    /// Makes it say only that nothing was ever written to these bits, if that is quick to do.
    #[inline(always)]
    pub(super) fn make_blank(&mut self, mask: Mask, undefined: u64) -> bool {
        let (Bits::Same(bits), []) = (&mut self.bits, &self.origins[..]) else {
            return false;
        };
        *bits = undefined;
        self.undefined = mask;
        self.computed = 0;
        self.unmapped = 0;
        true
    }

    /// The undefined bits, if all these lanes have the same and nothing has read them yet.
    #[inline(always)]
    pub(super) fn blank_bits(&self, mask: Mask) -> Option<u64> {
        self.same_bits(mask)
            .filter(|_| lanes_of(&self.origins) & mask == 0)
    }

    /// Joins a doubt whose undefined bits are in other lanes.
    pub(super) fn absorb(&mut self, other: Self) {
        let undefined = self.undefined | other.undefined;
        if self.undefined == 0 {
            self.bits = other.bits.clone();
        } else if other.undefined != 0
            && !matches!(self.bits, Bits::Same(bits) if other.same_bits(other.undefined) == Some(bits))
        {
            let mut row = match std::mem::take(&mut self.bits) {
                Bits::Same(bits) => Box::new(Row::from_fn(self.undefined, |_| bits)),
                Bits::Each(row) => row,
            };
            for lane in lanes(other.undefined) {
                row[lane] = other.bits(lane)
                    | if has(self.undefined, lane) {
                        row[lane]
                    } else {
                        0
                    };
            }
            self.bits = Bits::Each(row);
        }
        self.undefined = undefined;
        self.inherit(&other, undefined);
    }

    /// Takes on the loads of an operand, and the origin of its undefined bits in these lanes.
    pub(super) fn inherit(&mut self, operand: &Self, mask: Mask) {
        let unexplained = self.unexplained() & mask;
        for (origin, lanes) in &operand.origins {
            add(&mut self.origins, origin, lanes & unexplained);
        }
        for (read, lanes) in &operand.reads {
            add(&mut self.reads, read, *lanes);
        }
        self.computed |= operand.computed & self.undefined;
        self.unmapped |= operand.unmapped & self.undefined;
    }

    /// Of a loop's reads past an array, the first says the most.
    #[cold]
    fn inherit_nearest_invalid(&mut self, operands: [&Self; 3]) {
        let origins = operands.iter().flat_map(|operand| &operand.origins);
        let mut invalid = Vec::from_iter(origins.filter_map(|(origin, lanes)| match &**origin {
            Origin::Invalid(fault) => {
                Some((fault.place.as_ref().map(Place::distance), origin, lanes))
            }
            _ => None,
        }));
        invalid.sort_by_key(|(distance, ..)| *distance);
        for (_, origin, lanes) in invalid {
            let unexplained = self.unexplained();
            add(&mut self.origins, origin, lanes & unexplained);
        }
    }

    /// Gives each lane the undefined bits of another.
    pub(super) fn shuffled(&self, mask: Mask, source: impl Fn(usize) -> usize) -> Self {
        let moved = |lanes: Mask| those(mask, |lane| has(lanes, source(lane)));
        let mut result = Self::undefined_each(mask, |lane| self.bits(source(lane)));
        result.computed = moved(self.computed);
        for (origin, lanes) in &self.origins {
            add(&mut result.origins, origin, moved(*lanes));
        }
        result
    }

    /// The doubt of an operation's result, of which the bits in `width` count.
    pub(super) fn of_result(
        operation: &Operation,
        operands: [&Self; 3],
        values: impl Fn(usize) -> [u64; 3],
        mask: Mask,
        width: u64,
    ) -> Self {
        let undefined = operands.iter().fold(0, |all, own| all | own.undefined);
        let invalid = operands.map(Self::invalid);
        let any_invalid = invalid[0] | invalid[1] | invalid[2];
        // A lane has one origin, and the bits of a harmless one must not pass for invalid ones.
        let counted = invalid.map(|invalid| invalid | !any_invalid);
        let bits = |lane: usize| {
            [0, 1, 2].map(|index| operands[index].bits(lane) * u64::from(has(counted[index], lane)))
        };
        let is_uniform = matches!(
            operation,
            Operation::Copy | Operation::Extract(..) | Operation::Insert(..)
        ) && any_invalid == 0
            && operands.iter().all(|own| own.same_bits(mask).is_some());
        let mut result = if undefined == 0 {
            Self::default()
        } else if is_uniform {
            let lane = first(undefined);
            Self::undefined(mask, operation.undefined_bits([0; 3], bits(lane)) & width)
        } else {
            let mut result = Self::undefined_each(undefined, |lane| {
                operation.undefined_bits(values(lane), bits(lane)) & width
            });
            result.computed = those(result.undefined, |lane| {
                !operation.only_carries(values(lane), bits(lane))
            });
            result
        };
        if any_invalid != 0 {
            result.inherit_nearest_invalid(operands);
        }
        for (operand, counted) in operands.into_iter().zip(counted) {
            result.inherit(operand, counted);
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::Doubt;
    use crate::nvidia::lanes::{Mask, has};

    #[test]
    fn each_lane_keeps_its_own_bits_however_they_are_stored() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut doubt, mut expected) = (Doubt::default(), [0; 4]);
        for _ in 0..5000 {
            let [kept, set]: [Mask; 2] = [random.u128(..16), random.u128(..16)];
            let bits = [(); 4].map(|()| random.u64(..3));
            match random.bool() {
                true => doubt.keep(kept & !set),
                false => doubt = doubt.within(kept & !set),
            }
            doubt.absorb(Doubt::undefined_each(set, |lane| bits[lane]));
            for (lane, own) in expected.iter_mut().enumerate() {
                *own = if has(set, lane) {
                    bits[lane]
                } else {
                    *own * u64::from(has(kept, lane))
                };
                assert_eq!(doubt.bits(lane), *own);
            }
        }
    }
}
