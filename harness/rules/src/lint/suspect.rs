//! The first word of a comment, and the signs that tell a rule from prose.

use crate::directive::{SUFFIXES, is_word};

/// Words that often precede a colon in tests. They are not prefixes unless a RUN line names them.
const MARKERS: &str = "ALLOW_RETRIES BUG COM DEFINE END ERROR EXAMPLE FIXME HACK IMPORTANT INFO NB \
    NOLINT NOTE OK REDEFINE REQUIRES REQUIRES-ANY SAFETY SEE TBD TODO UNSUPPORTED USAGE UTC_ARGS \
    WARNING XFAIL XXX";

/// Words that are common in English and rare in a compiler's output.
const ENGLISH: &str = "a an are be below but can does has have here how is it lines must of should \
    that the these this we when whether which";

pub(super) struct Suspect<'a> {
    pub(super) line: usize,
    pub(super) column: usize,
    pub(super) word: &'a str,
    /// The word without a valid suffix.
    pub(super) stem: &'a str,
    /// `{...}` after the word, or nothing.
    pub(super) modifier: &'a str,
    pub(super) has_colon: bool,
    pub(super) rest: &'a str,
    pub(super) in_comment: bool,
}

impl<'a> Suspect<'a> {
    pub(super) fn in_line(number: usize, line: &'a str) -> Option<Self> {
        let code = line.trim_start_matches([' ', '\t', '\u{feff}']);
        let is_comment = code.starts_with(['/', '*', ';', '!'])
            || ["# ", "##", "--", "% ", "@ "]
                .iter()
                .any(|leader| code.starts_with(leader));
        let trailing = || {
            ["//", "/*", " ; ", " ! ", " # "]
                .iter()
                .filter_map(|leader| code.find(leader))
                .min()
        };
        let comment = if is_comment { Some(0) } else { trailing() };
        let text = code[comment.unwrap_or(0)..]
            .trim_start_matches(['/', '*', ';', '!', '#', '-', '%', '@', ' ', '\t']);
        let (word, after) = text.split_at(text.bytes().take_while(|&byte| is_word(byte)).count());
        let has_modifier = after.starts_with('{') && !after.starts_with("{{");
        let (modifier, after) = after.split_at(
            after
                .find('}')
                .filter(|_| has_modifier)
                .map_or(0, |at| at + 1),
        );
        let rest = after
            .strip_prefix(':')
            .filter(|rest| !rest.starts_with(':'));
        word.starts_with(|first: char| first.is_ascii_alphanumeric())
            .then(|| Self {
                line: number,
                column: line.len() - text.len() + 1,
                word,
                stem: stem(word),
                modifier,
                has_colon: rest.is_some(),
                rest: rest.unwrap_or(after),
                in_comment: comment.is_some(),
            })
    }

    /// Whether the word is a remark such as `TODO`, or a directive that is visibly switched off.
    pub(super) fn is_marker(&self) -> bool {
        MARKERS.split(' ').any(|marker| marker == self.stem)
            || self
                .word
                .split('-')
                .any(|part| matches!(part, "FIXME" | "TODO"))
            || self.word.contains("RUN") && !self.has_suffix() && self.rest.contains(['%', '|'])
            || self.rest.trim_start().starts_with("expected-")
    }

    pub(super) fn has_suffix(&self) -> bool {
        self.stem.len() < self.word.len() || self.modifier == "{LITERAL}"
    }

    pub(super) fn has_pattern_syntax(&self) -> bool {
        let encloses = |(open, close)| {
            self.rest
                .split_once(open)
                .is_some_and(|(_, rest)| rest.contains(close))
        };
        [("{{", "}}"), ("[[", "]]")].into_iter().any(encloses)
    }

    pub(super) fn is_prose(&self) -> bool {
        let words: Vec<_> = self
            .rest
            .split_whitespace()
            .map(|word| word.trim_end_matches(['.', ',']))
            .collect();
        let is_english = |word: &&str| {
            ENGLISH
                .split(' ')
                .any(|known| known.eq_ignore_ascii_case(word))
        };
        let is_plain = |word: &&str| {
            word.chars()
                .all(|letter| letter.is_alphabetic() || letter == '\'')
        };
        let is_sentence =
            words.len() > 3 && words.iter().all(is_plain) || self.rest.trim_end().ends_with('.');
        !self.has_pattern_syntax()
            && words.len() > 1
            && (is_sentence || words.iter().any(is_english))
    }

    /// Whether the text is a pattern, or holds a name as IR writes them.
    pub(super) fn looks_like_output(&self) -> bool {
        let is_name = |word: &str| word.len() > 1 && word.starts_with(['%', '@']);
        self.has_pattern_syntax() || self.rest.split([' ', '(']).any(is_name) && !self.is_prose()
    }

    /// Whether this is a rule whatever its prefix is.
    pub(super) fn is_evident_rule(&self) -> bool {
        let is_suffixed = self.has_suffix() && !(self.word.ends_with("-NOT") && self.is_prose());
        self.has_colon
            && !self.is_marker()
            && (is_suffixed
                || self.in_comment && is_upper_case(self.word) && self.looks_like_output())
    }
}

pub(super) fn is_upper_case(word: &str) -> bool {
    word.contains(|letter: char| letter.is_ascii_uppercase())
        && !word.contains(|letter: char| letter.is_ascii_lowercase())
}

fn stem(word: &str) -> &str {
    let counted = word
        .rsplit_once("-COUNT-")
        .filter(|(_, count)| count.parse::<u32>().is_ok());
    let suffixed = || {
        word.rsplit_once('-')
            .filter(|(_, suffix)| SUFFIXES.iter().any(|(known, _)| known == suffix))
    };
    counted.or_else(suffixed).map_or(word, |(stem, _)| stem)
}
