//! The formats of numeric blocks, such as `%u` and `%#.8x`.

use std::fmt;

use num_bigint::{BigInt, Sign};

use super::cursor::Cursor;

const MAX_PRECISION: u32 = 65_536;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Conversion {
    #[default]
    Unsigned,
    Signed,
    LowerHex,
    UpperHex,
}

/// How a number is written in the input. The default is `%u`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Format {
    conversion: Conversion,
    /// The least number of digits.
    precision: u32,
    /// Whether `0x` comes first.
    prefixed: bool,
}

impl Format {
    /// Parses a format, and returns whether it names a conversion such as `x`. A format without one
    /// applies only if no variable in the expression implies another.
    pub(super) fn parse(text: &[u8]) -> Result<(Self, bool), String> {
        let invalid =
            || "a format is `%`, an optional `#` and `.digits`, then u, d, x or X".to_owned();
        let mut cursor = Cursor(text);
        cursor.skip_blanks();
        if !cursor.eat("%") {
            return Err(invalid());
        }
        let prefixed = cursor.eat("#");
        let precision = if cursor.eat(".") {
            cursor.number().ok_or_else(invalid)?
        } else {
            0
        };
        if precision > MAX_PRECISION {
            return Err(format!("the precision is above {MAX_PRECISION} digits"));
        }
        let letter = super::cursor::trim_blanks_end(cursor.0);
        let conversion = match letter {
            b"" | b"u" => Conversion::Unsigned,
            b"d" => Conversion::Signed,
            b"x" => Conversion::LowerHex,
            b"X" => Conversion::UpperHex,
            _ => return Err(invalid()),
        };
        let format = Self {
            conversion,
            precision,
            prefixed,
        };
        if prefixed && format.radix() != 16 {
            return Err("`#` in a format needs x or X".to_owned());
        }
        Ok((format, !letter.is_empty()))
    }

    fn radix(self) -> u32 {
        match self.conversion {
            Conversion::Unsigned | Conversion::Signed => 10,
            Conversion::LowerHex | Conversion::UpperHex => 16,
        }
    }

    fn prefix(self) -> &'static str {
        if self.prefixed { "0x" } else { "" }
    }

    /// A regular expression for any number in this format.
    pub(super) fn wildcard(self) -> String {
        let (lead, letters) = match self.conversion {
            Conversion::Unsigned => ("", ""),
            Conversion::Signed => ("-?", ""),
            Conversion::LowerHex => (self.prefix(), "a-f"),
            Conversion::UpperHex => (self.prefix(), "A-F"),
        };
        match self.precision {
            0 => format!("{lead}[0-9{letters}]+"),
            digits => format!("{lead}([1-9{letters}][0-9{letters}]*)?[0-9{letters}]{{{digits}}}"),
        }
    }

    pub(super) fn write(self, value: &BigInt) -> Result<String, String> {
        let sign = if value.sign() == Sign::Minus { "-" } else { "" };
        if !sign.is_empty() && self.conversion != Conversion::Signed {
            return Err(format!(
                "the value {value} cannot be written as {self}; use %d"
            ));
        }
        let mut digits = value.magnitude().to_str_radix(self.radix());
        if self.conversion == Conversion::UpperHex {
            digits.make_ascii_uppercase();
        }
        let zeros = "0".repeat((self.precision as usize).saturating_sub(digits.len()));
        Ok([sign, self.prefix(), &zeros, &digits].concat())
    }

    /// The value of text that matched this format.
    pub(super) fn read(self, text: &[u8]) -> Option<BigInt> {
        BigInt::parse_bytes(text.get(self.prefix().len()..)?, self.radix())
    }
}

impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if self.prefixed { "%#" } else { "%" })?;
        if self.precision > 0 {
            write!(out, ".{}", self.precision)?;
        }
        out.write_str(match self.conversion {
            Conversion::Unsigned => "u",
            Conversion::Signed => "d",
            Conversion::LowerHex => "x",
            Conversion::UpperHex => "X",
        })
    }
}
