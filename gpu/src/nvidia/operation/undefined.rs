//! Which bits of an operation's result are undefined, given those of its operands.

use super::{BitOperation, Operation};

fn all_if(holds: bool) -> u64 {
    if holds { u64::MAX } else { 0 }
}

impl Operation {
    /// How many leading operands it only moves the bits of, as the other operands direct.
    #[inline]
    pub(crate) fn moved_operands(&self) -> usize {
        match self {
            Self::Copy | Self::Extract(..) | Self::ShiftLeft | Self::ShiftRight(_) => 1,
            Self::Insert(..) => 2,
            Self::Bits(operation, _) => match operation {
                BitOperation::ExtendField(_)
                | BitOperation::ExtractField
                | BitOperation::Reverse => 1,
                BitOperation::FunnelLeft(_)
                | BitOperation::FunnelRight(_)
                | BitOperation::InsertField
                | BitOperation::Permute => 2,
                _ => 0,
            },
            _ => 0,
        }
    }

    /// Whether undefined bits only pass through it, as padding and bit-fields do. Otherwise a result
    /// has been computed from them.
    pub(crate) fn only_carries(&self, [a, b, _]: [u64; 3], [x, y, _]: [u64; 3]) -> bool {
        match self {
            Self::And | Self::Or => true,
            // LLVM may add fields that share no bit.
            Self::Add | Self::Xor => (a | x) & (b | y) == 0,
            _ => self.moved_operands() > 0,
        }
    }

    pub(crate) fn undefined_bits(&self, values: [u64; 3], undefined: [u64; 3]) -> u64 {
        let ([a, b, c], [x, y, z]) = (values, undefined);
        let any = x | y | z;
        let moved = self.moved_operands();
        match *self {
            _ if moved > 0 => {
                let mut operands = values;
                operands[..moved].copy_from_slice(&undefined[..moved]);
                let is_misdirected = undefined[moved..].iter().any(|bits| *bits != 0);
                self.apply_rarely(operands) | all_if(is_misdirected)
            }
            Self::And => any & (a | x) & (b | y),
            Self::Or => any & (!a | x) & (!b | y),
            Self::Xor => any,
            // A carry is undefined if the least and the greatest operands give different ones.
            Self::Add => any | (a & !x).wrapping_add(b & !y) ^ (a | x).wrapping_add(b | y),
            Self::Subtract => any | (a & !x).wrapping_sub(b | y) ^ (a | x).wrapping_sub(b & !y),
            Self::MultiplyLow(_) | Self::MultiplyWide(_) => any | any.wrapping_neg(),
            // One defined bit that differs settles it.
            Self::Equal(of) => all_if(any & of.mask() != 0 && (a ^ b) & !any & of.mask() == 0),
            Self::Less(of) => {
                let least = |value: u64, unknown: u64| (value ^ of.sign()) & !unknown ^ of.sign();
                let most = |value: u64, unknown: u64| ((value ^ of.sign()) | unknown) ^ of.sign();
                all_if(
                    self.apply_rarely([least(a, x), most(b, y), c])
                        != self.apply_rarely([most(a, x), least(b, y), c]),
                )
            }
            _ => all_if(any != 0),
        }
    }
}
