//! Reads PTX text into a syntax tree. `program` gives the instructions their meaning.

mod debug;
mod families;
mod lex;
mod parse;
#[cfg(test)]
mod tests;

use std::fmt;

pub(crate) use debug::{Local, Locals};
pub(crate) use parse::parse;

use crate::model;

/// The most bytes of PTX in one unit.
pub(crate) const MAX_BYTES: usize = 256 << 20;

/// The most blocks that a function may have inside each other.
pub(crate) const MAX_NESTING: usize = 64;

/// How the name starts of the one array in which LLVM keeps all of a function's stack.
pub(crate) const DEPOT: &str = "__local_depot";

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub(crate) struct Error {
    pub(crate) line: u32,
    pub(crate) message: String,
}

impl Error {
    pub(crate) fn unsimulated(line: u32, opcode: &str) -> Self {
        let message = format!("offgpu does not simulate the instruction `{opcode:.80}`");
        Self { line, message }
    }

    pub(crate) fn invalid(line: u32, opcode: &str, why: &str) -> Self {
        let message = format!("`{opcode:.80}` is not valid: {why}");
        Self { line, message }
    }
}

/// 78 stands for 7.8.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(pub(crate) u32);

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.0 / 10, self.0 % 10)
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// One PTX file.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Unit<'t> {
    pub(crate) version: Version,
    /// The architecture, and then options such as `debug`.
    pub(crate) target: Vec<&'t str>,
    pub(crate) has_sections: bool,
    /// With those that a function declares in global, constant or shared memory.
    pub(crate) variables: Vec<Variable<'t>>,
    pub(crate) functions: Vec<Function<'t>>,
    /// Each alias with the function that it stands for.
    pub(crate) aliases: Vec<(&'t str, &'t str)>,
    /// The source files that `.loc` names by number.
    pub(crate) files: Vec<(u64, String)>,
    pub(crate) locals: Locals<'t>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Linkage {
    Internal,
    Visible,
    Weak,
    /// Like `Weak`, but its definitions may differ in size.
    Common,
    Extern,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Register,
    Parameter,
    Local,
    Shared,
    Global,
    Constant,
}

impl Space {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "reg" => Self::Register,
            "param" | "param::entry" | "param::func" => Self::Parameter,
            "local" => Self::Local,
            "shared" | "shared::cta" => Self::Shared,
            "global" => Self::Global,
            "const" => Self::Constant,
            _ => return None,
        })
    }

    /// `None` for those that have no addresses.
    pub(crate) fn in_memory(self) -> Option<model::Space> {
        match self {
            Self::Register | Self::Parameter => None,
            Self::Local => Some(model::Space::Local),
            Self::Shared => Some(model::Space::Shared),
            Self::Global => Some(model::Space::Global),
            Self::Constant => Some(model::Space::Constant),
        }
    }
}

/// A fundamental type, such as `.s32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub(crate) kind: Kind,
    pub(crate) bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Predicate,
    Unsigned,
    Signed,
    Float,
    Brain,
    /// Two 16-bit floats in one register: `.f16x2` and `.bf16x2`.
    FloatPair,
    BrainPair,
    /// Two values that the decoder takes apart: `.s16x2`, `.u16x2` and `.f32x2`.
    SignedPair,
    UnsignedPair,
    SinglePair,
}

pub(crate) const S32: Type = Type::signed(32);
pub(crate) const S64: Type = Type::signed(64);
pub(crate) const U32: Type = Type::unsigned(32);
pub(crate) const U64: Type = Type::unsigned(64);
pub(crate) const F32: Type = Type {
    kind: Kind::Float,
    bits: 32,
};
pub(crate) const F64: Type = Type {
    kind: Kind::Float,
    bits: 64,
};

impl Type {
    pub(crate) const WORD: Self = Self::unsigned(64);

    pub(crate) const fn unsigned(bits: u32) -> Self {
        Self {
            kind: Kind::Unsigned,
            bits,
        }
    }

    pub(crate) const fn signed(bits: u32) -> Self {
        Self {
            kind: Kind::Signed,
            bits,
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let (kind, bits) = match name {
            "pred" => (Kind::Predicate, 1),
            "f16x2" => (Kind::FloatPair, 32),
            "bf16x2" => (Kind::BrainPair, 32),
            "s16x2" => (Kind::SignedPair, 32),
            "u16x2" => (Kind::UnsignedPair, 32),
            "f32x2" => (Kind::SinglePair, 64),
            "bf16" => (Kind::Brain, 16),
            _ => match name.split_at_checked(1)? {
                ("b" | "u", bits @ ("8" | "16" | "32" | "64")) => {
                    (Kind::Unsigned, bits.parse().ok()?)
                }
                ("s", bits @ ("8" | "16" | "32" | "64")) => (Kind::Signed, bits.parse().ok()?),
                ("f", bits @ ("16" | "32" | "64")) => (Kind::Float, bits.parse().ok()?),
                _ => return None,
            },
        };
        Some(Self { kind, bits })
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Unsigned | Kind::Signed)
    }

    pub(crate) fn is_float(self) -> bool {
        !self.is_integer() && self.kind != Kind::Predicate
    }

    pub(crate) fn is_pair(self) -> bool {
        matches!(self.kind, Kind::FloatPair | Kind::BrainPair)
    }

    /// The type of each half, if the decoder takes it apart.
    pub(crate) fn half(self) -> Option<Self> {
        match self.kind {
            Kind::SignedPair => Some(Self::signed(16)),
            Kind::UnsignedPair => Some(Self::unsigned(16)),
            Kind::SinglePair => Some(F32),
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    #[inline(always)]
    pub(crate) fn bytes(self) -> u64 {
        self.bits.div_ceil(8).into()
    }

    /// The bits of a word that a value of this type takes up.
    #[inline(always)]
    pub(crate) fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The sign's bit, or 0 if the type has none.
    #[inline(always)]
    pub(crate) fn sign(self) -> u64 {
        u64::from(self.is_signed()) << (self.bits - 1)
    }

    /// A number that sorts as the integer of this type does.
    #[inline(always)]
    pub(crate) fn rank(self, value: u64) -> u64 {
        value & self.mask() ^ self.sign()
    }

    /// Extends a value of this type to a whole word, by its sign or with zeros.
    #[inline(always)]
    pub(crate) fn extend(self, value: u64) -> u64 {
        self.rank(value).wrapping_sub(self.sign())
    }

    /// The number that an integer of this type stands for.
    pub(crate) fn widen(self, value: u64) -> i128 {
        match self.kind {
            Kind::Signed => (self.extend(value) as i64).into(),
            _ => self.extend(value).into(),
        }
    }

    /// The upper half of a product of two integers of this type.
    pub(crate) fn high_product(self, a: u64, b: u64) -> u64 {
        (self.widen(a).wrapping_mul(self.widen(b)) >> self.bits) as u64
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variable<'t> {
    pub(crate) line: u32,
    pub(crate) name: &'t str,
    pub(crate) linkage: Linkage,
    pub(crate) space: Space,
    pub(crate) element: Type,
    /// As it is written, since `element` does not tell `b32` from `u32`.
    pub(crate) type_name: &'t str,
    /// More than 1 for `.v2` and `.v4`.
    pub(crate) length: u32,
    pub(crate) is_array: bool,
    pub(crate) align: u64,
    /// Zero for an array of unknown length.
    pub(crate) bytes: u64,
    /// For `%r<5>`, which declares `%r0` to `%r4`.
    pub(crate) numbered: Option<u64>,
    pub(crate) initializer: Vec<Datum<'t>>,
}

/// One element of an initializer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Datum<'t> {
    pub(crate) value: Value<'t>,
    /// How far to shift the value right. `0xFF00(x)` is the second byte of an address.
    pub(crate) shift: u32,
    pub(crate) is_masked: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Function<'t> {
    pub(crate) line: u32,
    /// How many of the unit's variables are declared before its end.
    pub(crate) variables_before: usize,
    pub(crate) name: &'t str,
    pub(crate) linkage: Linkage,
    pub(crate) is_kernel: bool,
    pub(crate) results: Vec<Variable<'t>>,
    pub(crate) parameters: Vec<Variable<'t>>,
    /// Along x, y and z.
    pub(crate) max_threads: Option<[u64; 3]>,
    pub(crate) required_threads: Option<[u64; 3]>,
    pub(crate) never_returns: bool,
    /// `None` for a declaration.
    pub(crate) body: Option<Vec<Statement<'t>>>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Statement<'t> {
    Open,
    Close,
    Declaration(Variable<'t>),
    Label(&'t str),
    /// The labels that a `brx.idx` chooses from.
    Targets(&'t str, Vec<&'t str>),
    /// What an indirect call expects, under its label.
    Prototype(Box<Function<'t>>),
    /// `.loc`, with the position that it was inlined at.
    /// Before release 23, LLVM says only in a comment where it was inlined. That is the last field.
    Position(Position, Option<Position>, &'t str),
    Instruction(Instruction<'t>),
}

pub(crate) fn instructions<'s, 't>(
    statements: &'s [Statement<'t>],
) -> impl Iterator<Item = &'s Instruction<'t>> {
    statements.iter().filter_map(|statement| match statement {
        Statement::Instruction(instruction) => Some(instruction),
        _ => None,
    })
}

/// A file's number, a line and a column.
pub(crate) type Position = [u64; 3];

/// What comes before each caller in a comment such as `// a.h:1:5 @[ b.c:4:7 @[ b.c:9 ] ]`.
pub(crate) const CALLER: &str = " @[ ";

#[derive(Debug, PartialEq)]
pub(crate) struct Instruction<'t> {
    pub(crate) line: u32,
    pub(crate) guard: Option<Value<'t>>,
    /// With its modifiers, as in `ld.global.u32`.
    pub(crate) opcode: &'t str,
    pub(crate) operands: Vec<Operand<'t>>,
}

impl Instruction<'_> {
    pub(crate) fn name(&self) -> &str {
        self.opcode.split('.').next().unwrap_or_default()
    }

    pub(crate) fn has(&self, modifier: &str) -> bool {
        self.opcode.split('.').skip(1).any(|own| own == modifier)
    }
}

/// The parts of a name such as `%r12`, which `%r<13>` may have declared.
pub(crate) fn split_number(name: &str) -> Option<(&str, u32)> {
    let prefix = name.trim_end_matches(|last: char| last.is_ascii_digit());
    Some((prefix, name[prefix.len()..].parse().ok()?))
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Operand<'t> {
    Value(Value<'t>),
    Address(Value<'t>),
    /// `{a, b}`, `(a, b)` or `a|b`.
    List(Vec<Value<'t>>),
}

impl<'t> Operand<'t> {
    pub(crate) fn values(&self) -> &[Value<'t>] {
        match self {
            Self::Value(value) | Self::Address(value) => std::slice::from_ref(value),
            Self::List(values) => values,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value<'t> {
    /// A register, variable, function or label, plus an offset.
    Name(&'t str, i64),
    /// `!p`.
    Not(&'t str),
    /// `v.y` of a vector register.
    Element(&'t str, u32),
    /// An integer.
    Bits(u64),
    /// The bits of a float, as in `0f3F800000`.
    Single(u32),
    /// A double, which takes the precision of its instruction.
    Double(f64),
}

impl<'t> Value<'t> {
    pub(crate) fn name(self) -> Option<&'t str> {
        match self {
            Self::Name(name, _) | Self::Not(name) | Self::Element(name, _) => Some(name),
            _ => None,
        }
    }

    /// The bits of a number, as a value of this type.
    pub(crate) fn literal(self, of: Type) -> Option<u64> {
        match self {
            Self::Bits(bits) => Some(bits),
            Self::Single(bits) if of == F64 => Some(f64::from(f32::from_bits(bits)).to_bits()),
            Self::Single(bits) => Some(bits.into()),
            Self::Double(value) if of.bits == 32 => Some((value as f32).to_bits().into()),
            Self::Double(value) => Some(value.to_bits()),
            Self::Name(..) | Self::Not(_) | Self::Element(..) => None,
        }
    }
}
