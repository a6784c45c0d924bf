//! Floating-point constants. Release 23 writes them in new ways: `1.0e-01` for any type that rounds
//! to it, `f0x3EAAAAAB` for a type's own bits, and `+inf`, `-qnan` or `+snan(0x5)`.

use rustc_apfloat::{
    Float, FloatConvert,
    ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended},
};

/// The value of a `float` or a `double`, unless it is a NaN.
pub(crate) fn float_value(text: &str) -> Option<f64> {
    let number = match text.strip_prefix("f0x").or(text.strip_prefix("0x")) {
        Some(bits) if bits.len() == 8 => f32::from_bits(u32::from_str_radix(bits, 16).ok()?).into(),
        Some(bits) => f64::from_bits(u64::from_str_radix(bits, 16).ok()?),
        None if text.contains('.') || text.ends_with("inf") => text.parse().ok()?,
        None => return None,
    };
    Some(number).filter(|number| !number.is_nan())
}

/// One spelling for each value of the type with this keyword: the shortest decimal for a `float` or
/// a `double`, and otherwise the bits as release 22 writes them.
pub(crate) fn float_spelling(keyword: &str, text: &str) -> Option<String> {
    let double = |bits: u128| match f64::from_bits(bits as u64) {
        number if number.is_nan() => format!("0x{bits:016X}"),
        number => format!("{number:?}"),
    };
    Some(match keyword {
        _ if text.starts_with("0x") => format!("{:?}", float_value(text)?),
        "double" => double(parse::<Double>(text)?.to_bits()),
        "float" => {
            let wide: Double = parse::<Single>(text)?.convert(&mut false).value;
            // The conversion has made a signalling NaN quiet.
            double(wide.to_bits() & !(u128::from(text.contains("snan")) << 51))
        }
        "half" => format!("0xH{:04X}", parse::<Half>(text)?.to_bits()),
        "bfloat" => format!("0xR{:04X}", parse::<BFloat>(text)?.to_bits()),
        "x86_fp80" => format!("0xK{:020X}", parse::<X87DoubleExtended>(text)?.to_bits()),
        "fp128" => format!("0xL{:032X}", parse::<Quad>(text)?.to_bits().rotate_left(64)),
        _ => return None,
    })
}

fn parse<F: Float>(text: &str) -> Option<F> {
    if let Some(bits) = text.strip_prefix("f0x") {
        return u128::from_str_radix(bits, 16).ok().map(F::from_bits);
    }
    let (name, payload) = match text.split_once("(0x") {
        Some((name, rest)) => (
            name,
            Some(u128::from_str_radix(rest.strip_suffix(')')?, 16).ok()?),
        ),
        None => (text, None),
    };
    let magnitude = match name.trim_start_matches(['+', '-']) {
        "inf" => F::INFINITY,
        "nan" | "qnan" => F::qnan(payload),
        "snan" => F::snan(payload),
        decimal => decimal.parse().ok()?,
    };
    Some(if text.starts_with('-') {
        -magnitude
    } else {
        magnitude
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::float_spelling;

    #[test]
    fn releases_22_and_23_give_one_spelling() {
        for (keyword, old, new) in [
            ("float", "0x3FB99999A0000000", "1.000000e-01"),
            ("float", "0x3FD5555560000000", "f0x3EAAAAAB"),
            ("float", "0x37A16C2000000000", "9.999940e-41"),
            ("float", "0x7FF8000240000000", "+nan(0x12)"),
            ("double", "0xFFF0000000000000", "-inf"),
            ("double", "0xFFF8000000000000", "-qnan"),
            ("double", "0x7FF0000000000005", "+snan(0x5)"),
            ("half", "0xH2E66", "9.997550e-02"),
            ("x86_fp80", "0xK3FFBCCCCCCCCCCCCCCCD", "1.000000e-01"),
            (
                "fp128",
                "0xL999999999999999A3FFB999999999999",
                "1.000000e-01",
            ),
        ] {
            let [old, new] =
                [old, new].map(|text| float_spelling(keyword, text).unwrap_or(text.into()));
            assert_eq!(old, new);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_float_keeps_its_value(bits: u32, noise in "[-+f0x1.e(nasq)]{0,12}") {
            let number = f32::from_bits(bits);
            prop_assume!(!number.is_nan());
            let spelt = float_spelling("float", &format!("f0x{bits:08X}")).unwrap();
            prop_assert_eq!(spelt.parse(), Ok(f64::from(number)));
            let _ = float_spelling("x86_fp80", &noise);
        }
    }
}
