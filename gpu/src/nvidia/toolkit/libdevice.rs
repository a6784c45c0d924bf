//! An LLVM bitcode module in place of libdevice, whose functions the simulator supplies. It has only a
//! variable, by which the link knows that the compiler has added it.
//!
//! It is written here because no one clang writes bitcode that every other release reads.

pub(crate) const MARK: &str = "__libdevice_stand_in";
/// LLVM links a module with this triple without a warning about its data layout.
const TRIPLE: &str = "nvptx64-nvidia-gpulibs";

const END_BLOCK: u32 = 0;
const ENTER_BLOCK: u32 = 1;
const RECORD: u32 = 3;
/// The width of the three codes above.
const CODE_BITS: u32 = 2;

const MODULE_BLOCK: u32 = 8;
const VERSION_RECORD: u32 = 1;
const TRIPLE_RECORD: u32 = 2;
const SECTION_RECORD: u32 = 5;
const VARIABLE_RECORD: u32 = 7;
const CONSTANT_BLOCK: u32 = 11;
const SET_TYPE_RECORD: u32 = 1;
const ZERO_RECORD: u32 = 2;
const AGGREGATE_RECORD: u32 = 7;
const NAME_BLOCK: u32 = 14;
const NAME_RECORD: u32 = 1;
const TYPE_BLOCK: u32 = 17;
const TYPE_COUNT_RECORD: u32 = 1;
const INTEGER_RECORD: u32 = 7;
const POINTER_RECORD: u32 = 8;
const ARRAY_RECORD: u32 = 11;
const APPENDING: u8 = 2;
const INTERNAL: u8 = 3;

#[derive(Default)]
struct Bits(Vec<bool>);

impl Bits {
    fn fixed(&mut self, value: u32, width: u32) {
        self.0.extend((0..width).map(|bit| value >> bit & 1 != 0));
    }

    /// A number in chunks, whose top bit says that another follows.
    fn variable(&mut self, mut value: u32, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed(value | more, width);
            value /= more;
        }
        self.fixed(value, width);
    }

    fn record(&mut self, code: u32, operands: &[u8]) {
        self.fixed(RECORD, CODE_BITS);
        self.variable(code, 6);
        self.variable(operands.len() as u32, 6);
        operands
            .iter()
            .for_each(|operand| self.variable((*operand).into(), 6));
    }

    /// Pads to a whole number of 32-bit words.
    fn align(&mut self) {
        self.0.resize(self.0.len().next_multiple_of(32), false);
    }

    fn block(&mut self, code: u32, fill: impl FnOnce(&mut Self)) {
        let mut inner = Self::default();
        fill(&mut inner);
        inner.fixed(END_BLOCK, CODE_BITS);
        inner.align();
        self.fixed(ENTER_BLOCK, CODE_BITS);
        self.variable(code, 8);
        self.variable(CODE_BITS, 4);
        self.align();
        self.fixed(inner.0.len() as u32 / 32, 32);
        self.0.extend(inner.0);
    }

    fn bytes(&self) -> impl Iterator<Item = u8> {
        let byte = |bits: &[bool]| {
            bits.iter()
                .rev()
                .fold(0, |byte, bit| byte << 1 | u8::from(*bit))
        };
        self.0.chunks(8).map(byte)
    }
}

/// A link takes from a library only what is needed, but always the list `llvm.used`. So this is:
///
/// ```llvm
/// @MARK = internal global i8 0
/// @llvm.used = appending global [1 x i8*] [i8* @MARK], section "llvm.metadata"
/// ```
pub(super) fn stand_in() -> Vec<u8> {
    // Types and values are numbered in the order of their records.
    let [byte, pointer, list] = [0, 1, 2];
    let [mark, used, zero, members] = [0, 1, 2, 3];
    let names_own_type = 2;
    let mut file = Bits::default();
    file.block(MODULE_BLOCK, |module| {
        module.record(VERSION_RECORD, &[1]);
        module.block(TYPE_BLOCK, |types| {
            types.record(TYPE_COUNT_RECORD, &[3]);
            types.record(INTEGER_RECORD, &[8]);
            types.record(POINTER_RECORD, &[byte, 0]);
            types.record(ARRAY_RECORD, &[1, pointer]);
        });
        module.record(TRIPLE_RECORD, TRIPLE.as_bytes());
        module.record(SECTION_RECORD, b"llvm.metadata");
        module.record(
            VARIABLE_RECORD,
            &[byte, names_own_type, zero + 1, INTERNAL, 0, 0],
        );
        module.record(
            VARIABLE_RECORD,
            &[list, names_own_type, members + 1, APPENDING, 0, 1],
        );
        module.block(CONSTANT_BLOCK, |constants| {
            constants.record(SET_TYPE_RECORD, &[byte]);
            constants.record(ZERO_RECORD, &[]);
            constants.record(SET_TYPE_RECORD, &[list]);
            constants.record(AGGREGATE_RECORD, &[mark]);
        });
        module.block(NAME_BLOCK, |names| {
            for (value, name) in [(mark, MARK), (used, "llvm.used")] {
                names.record(NAME_RECORD, &[&[value], name.as_bytes()].concat());
            }
        });
    });
    b"BC\xc0\xde".iter().copied().chain(file.bytes()).collect()
}
