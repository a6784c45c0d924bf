//! The bits of a map type.

use std::fmt;

#[derive(Clone, Copy, Debug)]
pub(crate) struct MapType(pub(crate) u64);

const BITS: [(u64, &str); 16] = [
    (0x1, "to"),
    (0x2, "from"),
    (0x4, "always"),
    (0x8, "delete"),
    (0x10, "ptr-and-obj"),
    (0x20, "param"),
    (0x40, "return"),
    (0x80, "private"),
    (0x100, "literal"),
    (0x200, "implicit"),
    (0x400, "close"),
    (0x1000, "present"),
    (0x2000, "hold"),
    (0x4000, "attach"),
    (0x8000, "fb-nullify"),
    (1 << 44, "non-contiguous"),
];
const MEMBER_SHIFT: u32 = 48;

impl MapType {
    /// Whether the bit of this name is set.
    pub(crate) fn has(self, name: &str) -> bool {
        BITS.iter()
            .any(|(bit, known)| *known == name && self.0 & bit != 0)
    }

    /// The index of the slot that it is a member of.
    pub(crate) fn parent(self) -> Option<usize> {
        ((self.0 >> MEMBER_SHIFT) as usize).checked_sub(1)
    }

    pub(crate) fn is_member(self) -> bool {
        self.0 >> MEMBER_SHIFT != 0
    }
}

impl fmt::Display for MapType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut unnamed = self.0 & ((1 << MEMBER_SHIFT) - 1);
        let mut words = Vec::new();
        for (bit, name) in BITS.into_iter().filter(|(bit, _)| self.0 & bit != 0) {
            unnamed &= !bit;
            words.push(name.to_owned());
        }
        words.extend((unnamed != 0).then(|| format!("{unnamed:#x}")));
        words.extend(
            self.is_member()
                .then(|| format!("member-of-{}", self.0 >> MEMBER_SHIFT)),
        );
        out.write_str(&if words.is_empty() {
            "alloc".to_owned()
        } else {
            words.join("+")
        })
    }
}
