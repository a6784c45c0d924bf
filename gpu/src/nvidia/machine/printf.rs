//! Splits a device `printf` into pieces that the host's own `printf` prints, as NVIDIA's driver does.

use super::Step;
use crate::model::Piece;

/// A width or precision is cut to this, so that a wrong argument cannot print gigabytes.
const MAX_WIDTH: usize = 1 << 16;

pub(super) trait Arguments {
    fn read(&mut self, at: u64, bytes: u64) -> Step<u64>;

    fn string(&mut self, at: u64, limit: usize) -> Step<Vec<u8>> {
        let mut text = Vec::new();
        while text.len() < limit {
            match self.read(at.wrapping_add(text.len() as u64), 1)? {
                0 => break,
                byte => text.push(byte as u8),
            }
        }
        Ok(text)
    }
}

fn take<'f>(rest: &mut &'f [u8], set: &[u8]) -> &'f [u8] {
    let (taken, tail) = rest.split_at(rest.iter().take_while(|byte| set.contains(byte)).count());
    *rest = tail;
    taken
}

/// The pieces and the number of arguments; or a conversion that is not valid.
pub(super) fn format(
    format: u64,
    buffer: u64,
    memory: &mut impl Arguments,
) -> Step<Result<(Vec<Piece>, u64), String>> {
    let format = memory.string(format, usize::MAX)?;
    let (mut rest, mut pieces, mut text) = (&format[..], Vec::new(), Vec::new());
    let (mut offset, mut count) = (0_u64, 0);
    let mut next = |memory: &mut dyn Arguments, bytes: u64| {
        (offset, count) = (offset.next_multiple_of(bytes) + bytes, count + 1);
        memory.read(buffer.wrapping_add(offset - bytes), bytes)
    };
    while let Some(start) = memchr::memchr(b'%', rest) {
        text.extend(&rest[..start]);
        let whole = &rest[start..];
        rest = &whole[1..];
        let mut flags = take(&mut rest, b"-+ #0").to_vec();
        let mut number = |rest: &mut &[u8]| match rest.split_first() {
            Some((b'*', tail)) => {
                next(memory, 4).map(|value| (*rest = tail, i64::from(value as i32)).1)
            }
            _ => Ok(take(rest, b"0123456789").iter().fold(0, |sum, digit| {
                (10 * sum + i64::from(digit - b'0')).min(i32::MAX.into())
            })),
        };
        let width = number(&mut rest)?;
        flags.extend((width < 0).then_some(b'-'));
        let width = (width.unsigned_abs() as usize).min(MAX_WIDTH);
        let precision = match take(&mut rest, b".").len() {
            0 => None,
            _ => usize::try_from(number(&mut rest)?)
                .ok()
                .map(|precision| precision.min(MAX_WIDTH)),
        };
        let (length, conversion) = (take(&mut rest, b"hlzjt"), rest.split_off_first().copied());
        let (length, bytes, is_double) = match (conversion, length) {
            (Some(b'%'), []) => {
                text.extend(b"%%");
                continue;
            }
            (Some(b's'), []) => {
                let string = match next(memory, 8)? {
                    0 => b"(null)".to_vec(),
                    at => memory.string(at, precision.unwrap_or(usize::MAX))?,
                };
                let padding = vec![b' '; width.saturating_sub(string.len())];
                let parts = if flags.contains(&b'-') {
                    [string, padding]
                } else {
                    [padding, string]
                };
                text.extend(
                    parts
                        .concat()
                        .into_iter()
                        .flat_map(|byte| std::iter::repeat_n(byte, 1 + usize::from(byte == b'%'))),
                );
                continue;
            }
            (Some(b'p'), []) => (length, 8, false),
            (Some(b'c'), [])
            | (Some(b'd' | b'i' | b'o' | b'u' | b'x' | b'X'), [] | b"h" | b"hh") => {
                (length, 4, false)
            }
            (Some(b'd' | b'i' | b'o' | b'u' | b'x' | b'X'), [_] | b"ll") => (&b"ll"[..], 8, false),
            (Some(b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G'), [] | b"l") => {
                (length, 8, true)
            }
            _ => {
                return Ok(Err(String::from_utf8_lossy(
                    &whole[..whole.len() - rest.len()],
                )
                .into_owned()));
            }
        };
        text.push(b'%');
        text.extend(flags);
        if width > 0 {
            text.extend(width.to_string().bytes());
        }
        text.extend(
            precision
                .map(|precision| format!(".{precision}"))
                .unwrap_or_default()
                .bytes(),
        );
        text.extend(length.iter().copied().chain(conversion));
        pieces.push(Piece {
            format: std::mem::take(&mut text),
            value: next(memory, bytes)?,
            is_double,
        });
    }
    text.extend(rest);
    pieces.push(Piece {
        format: text,
        value: 0,
        is_double: false,
    });
    Ok(Ok((pieces, count)))
}
