//! Finds the line that comes nearest to a pattern, and the places where the two differ.

use std::{cmp::Reverse, ops::Range};

use memchr::memchr_iter;

use super::outline::{Shape, Token, literals};

/// Only this many lines, ranked by shared trigrams, are aligned with the pattern.
const CANDIDATES: usize = 24;
/// Only this much of a pattern and of a line is aligned.
const MAX_TOKENS: usize = 1000;
const MAX_BYTES: usize = 2000;

/// A run of the pattern's tokens, and the bytes that the input has instead.
#[derive(Debug)]
pub(super) struct Difference {
    pub(super) tokens: Range<usize>,
    pub(super) input: Range<usize>,
}

pub(super) struct Alignment {
    /// A position in the line.
    pub(super) at: usize,
    pub(super) edits: usize,
    pub(super) differences: Vec<Difference>,
}

/// The earliest of the lines in `range` that need the fewest edits, if any is at all similar.
pub(super) fn nearest(tokens: &[Token], text: &[u8], range: Range<usize>) -> Option<Alignment> {
    let bucket = |trigram: &[u8]| {
        let packed = u32::from_le_bytes([trigram[0], trigram[1], trigram[2], 0]);
        (packed.wrapping_mul(0x9e37_79b1) >> 16) as usize
    };
    // For each trigram of the pattern, the last line that it was counted in.
    let mut counted_in = vec![None; 1 << 16];
    for literal in literals(tokens) {
        literal
            .windows(3)
            .for_each(|trigram| counted_in[bucket(trigram)] = Some(usize::MAX));
    }
    let mut ranked = Vec::new();
    let mut start = range.start;
    for end in memchr_iter(b'\n', &text[range.clone()])
        .map(|at| range.start + at)
        .chain([range.end])
    {
        let mut shared = 0;
        for trigram in text[start..end].windows(3) {
            if let Some(line) = &mut counted_in[bucket(trigram)] {
                shared += usize::from(*line != start);
                *line = start;
            }
        }
        if start < end {
            ranked.push((Reverse(shared), start, end));
        }
        start = end + 1;
    }
    ranked.sort_unstable();
    let aligned = ranked
        .iter()
        .take(CANDIDATES)
        .map(|&(_, start, end)| align(tokens, text, start..end));
    let needed = tokens
        .iter()
        .take(MAX_TOKENS)
        .filter(|token| !matches!(token.shape, Shape::Many(_)))
        .count();
    aligned
        .min_by_key(|alignment| (alignment.edits, alignment.at))
        .filter(|best| best.edits < needed)
}

/// The fewest edits that make the pattern match somewhere in `line`.
pub(super) fn align(tokens: &[Token], text: &[u8], line: Range<usize>) -> Alignment {
    let tokens = &tokens[..tokens.len().min(MAX_TOKENS)];
    let bytes = &text[line.start..line.end.min(line.start + MAX_BYTES)];
    // The ways into a cell, as (tokens taken, bytes taken, edits), the preferred first.
    let moves = |row: usize, column: usize| -> [Option<(usize, usize, u16)>; 3] {
        let byte = column.checked_sub(1).map(|at| bytes[at]);
        let (step, skip) = match tokens[row - 1].shape {
            Shape::Byte(wanted) => (byte.map(|byte| (1, 1, u16::from(byte != wanted))), 1),
            Shape::One(set) => (byte.map(|byte| (1, 1, u16::from(!set.contains(byte)))), 1),
            Shape::Many(set) => (byte.map(|byte| (0, 1, u16::from(!set.contains(byte)))), 0),
        };
        [step, Some((1, 0, skip)), byte.map(|_| (0, 1, 1))]
    };
    let width = bytes.len() + 1;
    let mut edits = vec![0_u16; (tokens.len() + 1) * width];
    let best_move = |edits: &[u16], row: usize, column: usize| {
        let total = |&(up, left, cost): &(usize, usize, u16)| {
            edits[(row - up) * width + column - left] + cost
        };
        let best = moves(row, column)
            .into_iter()
            .flatten()
            .min_by_key(total)
            .unwrap_or_default();
        (best, total(&best))
    };
    for row in 1..=tokens.len() {
        for column in 0..width {
            edits[row * width + column] = best_move(&edits, row, column).1;
        }
    }

    let mut row = tokens.len();
    let mut column = (0..width)
        .rev()
        .min_by_key(|column| edits[row * width + column])
        .unwrap_or_default();
    let total = usize::from(edits[row * width + column]);
    let mut differences: Vec<Difference> = Vec::new();
    while row > 0 {
        let ((up, left, cost), _) = best_move(&edits, row, column);
        let (tokens, input) = (
            row - up..row,
            line.start + column - left..line.start + column,
        );
        match differences.last_mut() {
            _ if cost == 0 => {}
            // Merge differences that only one or two equal bytes separate.
            Some(later) if later.input.start - input.end <= 2 => {
                (later.tokens.start, later.input.start) = (tokens.start, input.start);
            }
            _ => differences.push(Difference { tokens, input }),
        }
        (row, column) = (row - up, column - left);
    }
    differences.reverse();
    Alignment {
        at: line.start,
        edits: total,
        differences,
    }
}
