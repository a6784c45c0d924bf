//! An empty LLVM bitcode module in place of libdevice, whose functions the simulator supplies.
//!
//! It is written here because no one clang writes bitcode that every other release reads.

/// LLVM links a module with this triple without a warning about its data layout.
const TRIPLE: &str = "nvptx64-nvidia-gpulibs";

const END_BLOCK: u32 = 0;
const ENTER_BLOCK: u32 = 1;
const RECORD: u32 = 3;
const MODULE_BLOCK: u32 = 8;
const VERSION_RECORD: u32 = 1;
const TRIPLE_RECORD: u32 = 2;
/// The width of the three codes above.
const CODE_BITS: u32 = 2;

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
    fn into_bytes(mut self) -> Vec<u8> {
        self.0.resize(self.0.len().next_multiple_of(32), false);
        self.0
            .chunks(8)
            .map(|bits| {
                bits.iter()
                    .rev()
                    .fold(0, |byte, bit| byte << 1 | u8::from(*bit))
            })
            .collect()
    }
}

pub(super) fn empty() -> Vec<u8> {
    let (mut start, mut module) = (Bits::default(), Bits::default());
    start.fixed(ENTER_BLOCK, CODE_BITS);
    start.variable(MODULE_BLOCK, 8);
    start.variable(CODE_BITS, 4);
    module.record(VERSION_RECORD, &[1]);
    module.record(TRIPLE_RECORD, TRIPLE.as_bytes());
    module.fixed(END_BLOCK, CODE_BITS);
    let module = module.into_bytes();
    [
        b"BC\xc0\xde",
        &start.into_bytes()[..],
        &(module.len() as u32 / 4).to_le_bytes(),
        &module,
    ]
    .concat()
}
