//! The map type of one argument slot, as libomptarget reads it.

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct MapFlags: u64 {
        const TO = 0x1;
        const FROM = 0x2;
        const ALWAYS = 0x4;
        const DELETE = 0x8;
        const POINTER_AND_OBJECT = 0x10;
        const PARAMETER = 0x20;
        const RETURN = 0x40;
        const PRIVATE = 0x80;
        const LITERAL = 0x100;
        const IMPLICIT = 0x200;
        const CLOSE = 0x400;
        const PRESENT = 0x1000;
        const HOLD = 0x2000;
        const ATTACH = 0x4000;
        const NON_CONTIGUOUS = 1 << 44;
        const TO_FROM = Self::TO.bits() | Self::FROM.bits();
    }
}

impl MapFlags {
    /// Where the 1-based position of a member's parent slot starts.
    pub(crate) const MEMBER_SHIFT: u32 = 48;
}
