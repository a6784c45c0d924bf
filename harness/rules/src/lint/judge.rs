//! Decides whether a line that is not a running rule was meant to be one, and says what is wrong.

use std::collections::BTreeSet;

use strsim::osa_distance;

use super::suspect::{Suspect, is_upper_case};
use crate::{directive::SUFFIXES, printable};

/// What the rest of the file says about a line.
pub(super) struct Judge<'a> {
    pub(super) enabled: Vec<&'a str>,
    /// Any prefix that begins with one of these may be enabled.
    pub(super) open_ended: &'a BTreeSet<String>,
    /// The lines that hold a rule that runs.
    pub(super) rules: BTreeSet<usize>,
    /// The prefixes of the lines that are clearly rules, whether or not they are enabled.
    pub(super) evident: BTreeSet<&'a str>,
}

impl Judge<'_> {
    pub(super) fn complaint(&self, suspect: &Suspect) -> Option<String> {
        let Suspect {
            word,
            stem,
            has_colon,
            ..
        } = *suspect;
        let reason = if self.enabled.contains(&stem) || self.enabled.contains(&word) {
            match suspect.modifier {
                _ if !has_colon => {
                    lacks_colon(suspect).then_some("a `:` must follow it directly")?
                }
                "" | "{LITERAL}" => "a `-` stands directly before it",
                _ => "the only modifier is `{LITERAL}`",
            }
            .to_owned()
        } else if !has_colon || suspect.is_marker() {
            return None;
        } else if let Some(meant) = self.misspelt_suffix(suspect) {
            format!("did you mean `{meant}:`?")
        } else if self
            .open_ended
            .iter()
            .any(|beginning| stem.starts_with(beginning.as_str()))
        {
            return None;
        } else if let Some(meant) = self.misspelt_prefix(suspect) {
            format!("no RUN line enables the prefix `{stem}`; did you mean `{meant}`?")
        } else {
            self.is_unused_prefix(suspect)
                .then(|| format!("no RUN line enables the prefix `{stem}`"))?
        };
        let colon = if has_colon { ":" } else { "" };
        Some(format!(
            "`{word}{}{colon}` never runs: {reason}",
            printable(suspect.modifier.as_bytes())
        ))
    }

    fn is_among_rules(&self, suspect: &Suspect) -> bool {
        self.rules.contains(&(suspect.line - 1)) || self.rules.contains(&(suspect.line + 1))
    }

    fn misspelt_suffix(&self, suspect: &Suspect) -> Option<String> {
        self.enabled.iter().find_map(|prefix| {
            let (written, suffix) = suspect.word.split_at_checked(prefix.len())?;
            let is_same = written == *prefix
                || written.eq_ignore_ascii_case(prefix)
                    && suspect.in_comment
                    && !suspect.is_prose();
            let meant =
                is_same.then(|| intended_suffix(suffix.trim_start_matches(['-', '_'])))??;
            Some(format!("{prefix}-{meant}"))
        })
    }

    fn misspelt_prefix(&self, suspect: &Suspect) -> Option<&str> {
        let stem = suspect.stem;
        let upper = stem.to_ascii_uppercase();
        // `Check: ...` may open a sentence, and `check:` may be a label.
        let is_rule_like = suspect.has_suffix() || suspect.looks_like_output();
        let is_placed =
            || suspect.in_comment && self.is_among_rules(suspect) && !suspect.is_prose();
        let digitless = |text: &str| text.replace(|digit: char| digit.is_ascii_digit(), "");
        let is_slip = |prefix: &str| {
            prefix.len() >= 4
                && osa_distance(&upper, prefix) == 1
                && digitless(&upper) != digitless(prefix)
        };
        self.enabled.iter().copied().find(|prefix| {
            if stem.eq_ignore_ascii_case(prefix) {
                is_rule_like || is_placed()
            } else {
                (is_rule_like || is_upper_case(stem) && !suspect.is_prose()) && is_slip(prefix)
            }
        })
    }

    fn is_unused_prefix(&self, suspect: &Suspect) -> bool {
        let stem = suspect.stem;
        let is_related = family(stem) == "CHECK"
            || self
                .enabled
                .iter()
                .any(|prefix| family(prefix) == family(stem));
        // A word with a long number, such as `PR1234:`, refers to a bug or a standard.
        let is_name = stem.len() > 1 && stem.bytes().filter(u8::is_ascii_digit).count() < 3;
        let has_pattern =
            suspect.in_comment && !suspect.rest.trim().is_empty() && !suspect.is_prose();
        self.evident.contains(stem)
            || is_upper_case(stem)
                && (is_related || is_name && has_pattern && !self.rules.is_empty())
    }
}

/// The letters that a prefix starts with: `CK` for `CK1-64`.
fn family(prefix: &str) -> &str {
    prefix
        .split(|end: char| !end.is_ascii_alphabetic())
        .next()
        .unwrap_or_default()
}

fn lacks_colon(suspect: &Suspect) -> bool {
    let rest = suspect.rest;
    if suspect.is_prose() {
        return false;
    }
    if rest.get(1..).is_some_and(|rest| rest.starts_with(": ")) && suspect.looks_like_output() {
        return true;
    }
    if suspect.has_suffix() {
        return rest.is_empty() || rest.starts_with([' ', '\t', ';', '.']);
    }
    // A bare prefix is often a macro too, as in `#endif // HOST` or `// HOST && DEVICE`.
    let has_pattern = rest.starts_with([' ', '\t', ';'])
        && !rest.trim_matches([' ', '\t', ';', '*', '/']).is_empty();
    let next = rest.trim_start();
    let is_expression = next.starts_with(['&', '|', '=', '(', '<', '>']) || next.starts_with("!=");
    let is_near_miss = suspect.in_comment && next.starts_with([':', ';']);
    has_pattern
        && !is_expression
        && (suspect.word == "CHECK" || is_near_miss || suspect.looks_like_output())
}

/// The valid suffix that `written` is probably meant to be.
fn intended_suffix(written: &str) -> Option<&'static str> {
    let written = written.to_ascii_uppercase();
    let letters = written.trim_end_matches(|last: char| last.is_ascii_digit() || last == '-');
    if osa_distance(letters, "COUNT") <= 1 {
        return Some("COUNT-<n>");
    }
    let distance = |known: &&str| osa_distance(&written, known);
    let suffixes = SUFFIXES.iter().map(|(known, _)| *known);
    suffixes
        .filter(|known| distance(known) <= if known.len() > 4 { 2 } else { 1 })
        .min_by_key(distance)
}
