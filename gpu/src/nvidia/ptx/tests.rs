//! Properties of the parser, and of the decoder that reads its result.

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};

use super::{Operand, Statement, Value, parse};
use crate::nvidia::program::Program;

/// Its tokens are separated by blanks.
const SAMPLE: &str = r#".version 7.8 .target sm_70 .address_size 64 .file 1 "a.c"
.extern .func ( .param .b64 result ) malloc ( .param .b64 size ) ;
.global .align 8 .u64 table [ 2 ] = { 1 , generic ( table ) + 8 } ;
.shared .align 4 .b8 tile [ 64 ] ;
.visible .entry kernel ( .param .align 8 .b8 pair [ 16 ] ) .maxntid 128 {
.reg .b64 %rd < 4 > ; .reg .b32 %r < 4 > ; .reg .pred %p , %q ; .local .align 8 .b8 depot [ 8 ] ;
.loc 1 2 3 ld.param.v2.b64 { %rd0 , %rd1 } , [ pair ] ; mov.b64 { %r0 , _ } , %rd1 ;
top : setp.lt.and.f32 %p | %q , %r0 , 0f3F800000 , ! %q ; cvt.rzi.s32.f64 %r1 , -1.5 ;
targets : .branchtargets top , end ; @ ! %p brx.idx %r1 , targets ;
{ .param .b64 a ; .param .b64 r ; st.param.b64 [ a ] , 8 ; call.uni ( r ) , malloc , ( a ) ; }
atom.global.cas.b32 %r2 , [ %rd0 + 4 ] , %r1 , %tid.x ; shfl.sync.down.b32 %r3 , %r2 , 1 , 31 , -1 ;
bfe.s64 %rd2 , %rd1 , 3 , 70 ; alloca.u64 %rd3 , 16 , 8 ; bar.red.popc.u32 %r0 , 0 , %p ;
end : st.shared.u8 [ tile + -1 ] , %r3 ; ret ; }"#;

const ODD_TOKENS: [&str; 12] = [
    "0",
    "18446744073709551615",
    "4294967296",
    ".b8",
    ".pred",
    "é",
    "\"",
    "\"\\",
    "/*",
    "::",
    "mov.pred",
    "cvt.rn.pred.f16x2",
];

fn tokens() -> Vec<&'static str> {
    SAMPLE.split_whitespace().collect()
}

/// The number of the machine's operations, or the message.
fn decode(text: &str) -> Result<usize, String> {
    let unit = parse(text).map_err(|error| error.to_string())?;
    let mut program = Program::link(&[unit], &mut ()).map_err(|error| error.to_string())?;
    program.analyze();
    Ok(program.code.len())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn blanks_and_comments_change_nothing(gaps in vec(select(&[" ", "\t", " /* } */ ", "/**/"][..]), 1..9)) {
        let spaced: String = tokens().iter().zip(gaps.iter().cycle()).flat_map(|(token, gap)| [*token, *gap]).collect();
        let plain = tokens().join(" ");
        prop_assert_eq!(parse(&spaced).unwrap(), parse(&plain).unwrap());
    }

    #[test]
    fn a_number_reads_the_same_in_every_base(number: u64) {
        let text = format!(".version 7.0 .entry k() {{ x {number}, {number:#x}U, 0{number:o}, {number:#b}, -{}; }}", number.wrapping_neg());
        let unit = parse(&text).unwrap();
        let Some([Statement::Instruction(instruction)]) = unit.functions[0].body.as_deref() else { panic!("{unit:?}") };
        prop_assert_eq!(&instruction.operands, &vec![Operand::Value(Value::Bits(number)); 5]);
    }

    #[test]
    fn a_kernel_that_is_cut_short_is_refused(cut in SAMPLE.find(".visible").unwrap() + 1..SAMPLE.len()) {
        prop_assert!(decode(SAMPLE).is_ok());
        prop_assert!(decode(&SAMPLE[..cut]).unwrap_err().starts_with("line "));
    }

    #[test]
    fn a_wrong_token_is_decoded_or_refused_with_a_reason(edits in vec((any::<Index>(), select([tokens(), ODD_TOKENS.repeat(8), vec![""; 30]].concat())), 1..4)) {
        let mut edited = tokens();
        for (place, token) in edits {
            *place.get_mut(&mut edited) = token;
        }
        if let Err(message) = decode(&edited.join(" ")) {
            prop_assert!(message.starts_with("line 1: ") || message.contains('`'), "{message}");
        }
    }
}
