//! Splits a line of output into words, and reads the numbers among them.

use std::sync::LazyLock;

use regex::{Match, Regex};
use rustc_apfloat::{Float, ieee::Double};

/// A number with its sign and exponent, a name, or one other character. So `t=0.5,sum=7` has seven.
pub(super) fn words(line: &str) -> Vec<Match<'_>> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"[-+]?0[xX][[:xdigit:]]+(?:\.[[:xdigit:]]*)?[pP][-+]?[0-9]+",
            r"0[xX][[:xdigit:]]+",
            // The shell's `time` prints minutes and seconds.
            r"[0-9]+m[0-9]+\.[0-9]+",
            // Only after a blank do commas group thousands, and not separate fields.
            r"[ \t][0-9]{1,3}(?:,[0-9]{3})+\b",
            // Fortran drops the letter from an exponent of three digits.
            r"[-+]?(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eEdDqQ][-+]?[0-9]+|[-+][0-9]{3}\b)?",
            // Without a point, an exponent needs its sign. `0e123456` is a hash.
            r"[-+]?[0-9]+[eEdDqQ][-+][0-9]+",
            r"[0-9]+[a-fA-F][[:xdigit:]]+\b",
            r"[-+]?[0-9]+",
            r"\w+|\S",
        ];
        Regex::new(&forms.join("|")).expect("valid")
    });
    WORD.find_iter(line).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Spelling {
    Integer,
    /// It has a fraction or an exponent.
    Real,
    /// A hexadecimal integer, as `%p` prints it.
    Address,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Number {
    pub(super) value: f64,
    pub(super) spelling: Spelling,
}

impl Number {
    /// `None` for any other word, and for a value that an `f64` cannot hold.
    pub(super) fn read(word: &str) -> Option<Self> {
        if word.starts_with([' ', '\t']) {
            return Self::read(&word.trim_start().replace(',', ""));
        }
        if let Some((minutes, seconds)) = word.split_once('m') {
            let minutes = f64::from(minutes.parse::<u32>().ok()?);
            let value = 60.0 * minutes + seconds.parse::<f64>().ok()?;
            let spelling = Spelling::Real;
            return value.is_finite().then_some(Self { value, spelling });
        }
        let unsigned = word.strip_prefix(['-', '+']).unwrap_or(word);
        let is_decimal = |text: &str| text.bytes().all(|byte| b"0123456789.".contains(&byte));
        let hexadecimal = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X"));
        let (value, spelling) = match hexadecimal {
            Some(digits) if digits.contains(['p', 'P']) => {
                let bits = word.parse::<Double>().ok()?.to_bits();
                (f64::from_bits(bits as u64), Spelling::Real)
            }
            Some(digits) => (
                u64::from_str_radix(digits, 16).ok()? as f64,
                Spelling::Address,
            ),
            None if is_decimal(unsigned) && !unsigned.contains('.') => {
                (word.parse().ok()?, Spelling::Integer)
            }
            None if unsigned.contains(['.', '-', '+']) => {
                let exponent_start =
                    unsigned.find(|letter: char| !letter.is_ascii_digit() && letter != '.');
                let (digits, exponent) =
                    unsigned.split_at(exponent_start.unwrap_or(unsigned.len()));
                let exponent = exponent.trim_start_matches(['e', 'E', 'd', 'D', 'q', 'Q']);
                let sign = &word[..word.len() - unsigned.len()];
                let value: f64 = format!("{sign}{digits}e{exponent:0>1}").parse().ok()?;
                let has_underflowed =
                    value == 0.0 && digits.contains(|digit| ('1'..='9').contains(&digit));
                (!has_underflowed).then_some((value, Spelling::Real))?
            }
            None => return None,
        };
        value.is_finite().then_some(Self { value, spelling })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{Number, words};

    fn values(line: &str) -> Vec<Option<f64>> {
        let value = |word: regex::Match<'_>| Some(Number::read(word.as_str())?.value);
        words(line).into_iter().map(value).collect()
    }

    #[test]
    fn each_spelling_gives_its_value() {
        for (word, value) in [
            ("-0x1.8p+1", Some(-3.0)),
            ("0.25+101", Some(0.25e101)),
            (".5-100", Some(0.5e-100)),
            ("1.5D-3", Some(1.5e-3)),
            ("2.", Some(2.0)),
            ("2m1.500", Some(121.5)),
            ("m1", None),
            (" 1,024,000", Some(1_024_000.0)),
            ("1e-05", Some(1e-5)),
            ("0x1f", Some(31.0)),
            ("0e123456", None),
            ("1.0e-400", None),
            ("nan", None),
            (".", None),
        ] {
            assert_eq!(values(word), [value], "{word}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_printed_number_is_read_back(value in prop::num::f64::NORMAL, noise in "[-+.0-9a-fxpé ]{0,16}") {
            prop_assert_eq!(values(&format!("{value:.17e}")), [Some(value)]);
            let joined: String = words(&noise).iter().map(|word| word.as_str()).collect();
            prop_assert_eq!(joined, noise.replace(' ', ""));
            values(&noise);
        }
    }
}
