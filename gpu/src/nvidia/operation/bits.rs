//! The rarer integer operations, most of which rearrange or count bits.

use crate::{
    model::{Space, bits::low},
    nvidia::ptx::Type,
};

/// What becomes of a count of bits that is 32 or more.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Limit {
    Wrap,
    Clamp,
}

impl Limit {
    fn apply(self, count: u64) -> u64 {
        match self {
            Self::Wrap => count & 31,
            Self::Clamp => (count & 0xffff_ffff).min(32),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum BitOperation {
    /// `b` above `a`, shifted by `c`.
    FunnelLeft(Limit),
    FunnelRight(Limit),
    /// The lowest `b` bits of `a`, extended.
    ExtendField(Limit),
    /// `b` ones, from bit `a` up.
    Mask(Limit),
    /// The `c` bits of `a` from bit `b` up, extended.
    ExtractField,
    /// `b` with `a` in the field whose position and length are the two lowest bytes of `c`.
    InsertField,
    /// Each nibble of `c` picks one of the eight bytes of `a` and `b`, or its sign.
    Permute,
    Reverse,
    CountOnes,
    LeadingZeros,
    /// The position of the highest bit that differs from the sign, or its distance from the top.
    HighestBit,
    ShiftToTop,
    /// `c` plus the distance between `a` and `b`.
    AddDistance,
    /// `c` plus the product of the lowest 24 bits of `a` and `b`, from this bit up.
    Multiply24(u32),
    /// Whether `a + b + c` overflows.
    Carry,
    /// These count up to `b` and down from it, and then start over.
    Increment,
    Decrement,
    /// An integer of the first type, as the nearest of this one.
    Saturate(Type),
    IsIn(Space),
}

fn extract_field(of: Type, value: u64, position: u64, length: u64) -> u64 {
    let (position, length) = (position & 0xff, length & 0xff);
    let field = (of.widen(value) >> position.min(127)) as u64 & low(length);
    let is_negative = of.is_signed() && length > 0 && field >> (length.min(64) - 1) & 1 != 0;
    if is_negative {
        field | !low(length)
    } else {
        field
    }
}

fn permute(a: u64, b: u64, selector: u64) -> u64 {
    let bytes = (b << 32 | a & 0xffff_ffff).to_le_bytes();
    (0..4).fold(0, |result, index| {
        let nibble = selector >> (4 * index);
        let byte = bytes[nibble as usize & 7];
        let byte = if nibble & 8 == 0 {
            byte
        } else {
            (byte as i8 >> 7) as u8
        };
        result | u64::from(byte) << (8 * index)
    })
}

impl BitOperation {
    #[inline(never)]
    pub(super) fn apply(self, of: Type, a: u64, b: u64, c: u64) -> u64 {
        let mask = of.mask();
        let spare = 64 - of.bits;
        let highest_bit = || (of.widen(a) ^ of.widen(a) >> 127).checked_ilog2();
        match self {
            Self::FunnelLeft(limit) => (b << 32 | a & mask) << limit.apply(c) >> 32,
            Self::FunnelRight(limit) => (b << 32 | a & mask) >> limit.apply(c),
            Self::ExtendField(limit) => extract_field(of, a, 0, limit.apply(b)),
            Self::Mask(limit) => low(limit.apply(b)) << limit.apply(a),
            Self::ExtractField => extract_field(of, a, b, c),
            Self::InsertField => {
                let position = c as u32 & 0xff;
                let field = low(c >> 8 & 0xff).unbounded_shl(position);
                b & !field | a.unbounded_shl(position) & field
            }
            Self::Permute => permute(a, b, c),
            Self::Reverse => a.reverse_bits() >> spare,
            Self::CountOnes => (a & mask).count_ones().into(),
            Self::LeadingZeros => ((a & mask).leading_zeros() - spare).into(),
            Self::HighestBit => highest_bit().unwrap_or(u32::MAX).into(),
            Self::ShiftToTop => highest_bit()
                .map_or(u32::MAX, |position| of.bits - 1 - position)
                .into(),
            Self::AddDistance => (of.widen(a).abs_diff(of.widen(b)) as u64).wrapping_add(c),
            Self::Multiply24(shift) => {
                let [a, b] = [a, b].map(|factor| extract_field(of, factor, 0, 24));
                (a.wrapping_mul(b) >> shift).wrapping_add(c)
            }
            Self::Carry => {
                let sum = u128::from(a & mask) + u128::from(b & mask) + u128::from(c & 1);
                (sum >> of.bits) as u64
            }
            Self::Increment if a & mask >= b & mask => 0,
            Self::Increment => a.wrapping_add(1),
            Self::Decrement if a & mask == 0 || a & mask > b & mask => b,
            Self::Decrement => a - 1,
            Self::Saturate(to) => {
                let most = to.mask() >> u32::from(to.is_signed());
                of.widen(a).clamp(to.widen(!most), to.widen(most)) as u64
            }
            Self::IsIn(space) => space.holds(a).into(),
        }
    }
}
