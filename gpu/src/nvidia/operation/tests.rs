//! The shortcuts for linear values and undefined bits agree with each operation's meaning.

use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::Operation::{self, *};
use crate::nvidia::{
    lanes::{ALL, Ends, Linear, has, lanes},
    ptx::Type,
};

/// Each with the bits of its result that count.
fn operations() -> Vec<(Operation, u64)> {
    let mut all = Vec::from([Copy, And, Or, Xor, Add, Subtract, ShiftLeft].map(|own| (own, !0)));
    for bits in [8, 16, 32, 64] {
        for of in [Type::signed(bits), Type::unsigned(bits)] {
            let typed = [
                MultiplyLow,
                MultiplyHigh,
                Divide,
                Remainder,
                Minimum,
                Maximum,
                ShiftRight,
                Equal,
                Less,
            ];
            all.extend(typed.map(|operation| (operation(of), of.mask())));
            all.extend((bits <= 32).then(|| (MultiplyWide(of), Type::unsigned(2 * bits).mask())));
            for shift in [0, 16, 32].into_iter().filter(|shift| shift + bits <= 64) {
                all.extend([(Extract(of, shift), !0), (Insert(of, shift), !0)]);
            }
        }
    }
    all
}

/// Near the places at which some type wraps around.
fn number() -> impl Strategy<Value = u64> {
    let edge = select(vec![
        0,
        1 << 7,
        1 << 8,
        1 << 15,
        1 << 16,
        1 << 31,
        1 << 32,
        1 << 63,
    ]);
    prop_oneof![
        4 => (edge, -40_i64..40).prop_map(|(edge, near): (u64, i64)| edge.wrapping_add_signed(near)),
        2 => 0_u64..5000,
        1 => any::<u64>(),
    ]
}

fn line() -> impl Strategy<Value = Linear> {
    let stride =
        prop_oneof![3 => Just(0), 3 => (-3_i64..9).prop_map(|own| own as u64), 1 => number()];
    (number(), stride).prop_map(|(base, stride)| Linear { base, stride })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_linear_result_is_that_of_each_lane(
        lines in [line(), line(), line()],
        mask in prop_oneof![Just(ALL), 1..=ALL, (0..127).prop_map(|lane| 3_u128 << lane), Just(u32::MAX.into())],
    ) {
        for (operation, counted) in operations() {
            if let Some(truth) = operation.compare_lines([lines[0], lines[1]], Ends::of(mask)) {
                for lane in lanes(mask) {
                    let expected = operation.apply(lines.map(|line| line.at(lane)));
                    prop_assert_eq!(u64::from(has(truth, lane)), expected, "{:?}", operation);
                }
            }
            let Some(result) = operation.apply_to_lines(lines, Ends::of(mask)) else { continue };
            for lane in lanes(mask) {
                let expected = operation.apply(lines.map(|line| line.at(lane)));
                prop_assert_eq!(result.at(lane) & counted, expected & counted, "{:?}", operation);
            }
        }
    }

    #[test]
    fn division_through_doubles_is_exact(a in number(), b in number()) {
        for of in [Type::signed(32), Type::unsigned(32), Type::signed(16)] {
            let [ours, exact] = [super::divide_narrow, super::divide].map(|divide| divide(of, a, b));
            prop_assert_eq!(ours, exact);
        }
    }

    #[test]
    fn a_defined_bit_does_not_depend_on_undefined_ones(
        values in [number(), number(), number()],
        undefined in [number().boxed(), prop_oneof![Just(0), number()].boxed()],
        noise: [u64; 2],
    ) {
        let other = [values[0] ^ undefined[0] & noise[0], values[1] ^ undefined[1] & noise[1], values[2]];
        for (operation, counted) in operations() {
            let defined = !operation.undefined_bits(values, [undefined[0], undefined[1], 0]);
            let change = operation.apply(values) ^ operation.apply(other);
            prop_assert_eq!(change & defined & counted, 0, "{:?}", operation);
        }
    }
}

#[test]
fn the_usual_index_arithmetic_stays_linear() {
    const S32: Type = Type::signed(32);
    let index = Linear {
        base: 992,
        stride: 1,
    };
    for (operation, other, base, stride) in [
        (Extract(S32, 0), 0, 992, 1),
        (MultiplyWide(S32), 8, 7936, 8),
        (Divide(S32), 96, 10, 0),
        (Remainder(S32), 96, 32, 1),
        (And, 31, 0, 1),
        (And, 992, 992, 0),
        (Or, 4096, 5088, 1),
    ] {
        let operands = [index, Linear::uniform(other), Linear::default()];
        let result = operation.apply_to_lines(operands, Ends::of(u32::MAX.into()));
        assert_eq!(result, Some(Linear { base, stride }), "{operation:?}");
    }
}
