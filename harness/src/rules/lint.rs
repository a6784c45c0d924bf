//! Finds lines that look like rules but never run: misspelt directives and unused prefixes.

use std::collections::BTreeSet;

use strsim::osa_distance;

use super::{
    cursor::Cursor,
    directive::{Meaning, SUFFIXES, Scanner, is_word, meaning},
    run_lines::RunPrefixes,
};

/// Words that are followed by a colon in tests, and are no prefixes unless a RUN line says so.
const MARKERS: [&str; 28] = [
    "ALLOW_RETRIES",
    "BUG",
    "COM",
    "DEFINE",
    "END",
    "ERROR",
    "EXAMPLE",
    "FIXME",
    "HACK",
    "IMPORTANT",
    "INFO",
    "NB",
    "NOLINT",
    "NOTE",
    "OK",
    "REDEFINE",
    "REQUIRES",
    "RUN",
    "SAFETY",
    "SEE",
    "TBD",
    "TODO",
    "UNSUPPORTED",
    "USAGE",
    "UTC_ARGS",
    "WARNING",
    "XFAIL",
    "XXX",
];

/// Words that are common in English and rare in a compiler's output.
const ENGLISH: [&str; 26] = [
    "a", "an", "are", "be", "below", "but", "can", "does", "has", "have", "here", "how", "is",
    "it", "lines", "must", "of", "should", "that", "the", "these", "this", "we", "when", "whether",
    "which",
];

/// A line that silently never runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lint {
    /// Counted from 1.
    pub line: usize,
    /// In bytes, counted from 1.
    pub column: usize,
    /// What is wrong, and what was probably meant.
    pub message: String,
}

/// Lints a check file. A prefix is in use if it is in `enabled` or a RUN line enables it.
pub fn lint(text: &[u8], enabled: &[String]) -> Vec<Lint> {
    lint_ignoring(text, enabled, &[])
}

/// Like [`lint`]. The words of `comments` hide the rest of their line, as `COM:` and `RUN:` do.
pub fn lint_ignoring(text: &[u8], enabled: &[String], comments: &[&str]) -> Vec<Lint> {
    let text = String::from_utf8_lossy(text);
    let run = RunPrefixes::read(&text);
    let mut enabled: Vec<&str> = enabled
        .iter()
        .chain(&run.checks)
        .map(String::as_str)
        .collect();
    let mut comments: Vec<&str> = run
        .comments
        .iter()
        .map(String::as_str)
        .chain(["COM", "RUN"])
        .chain(comments.iter().copied())
        .collect();
    for prefixes in [&mut enabled, &mut comments] {
        prefixes.retain(|prefix| !prefix.is_empty() && prefix.bytes().all(is_word));
        prefixes.sort_unstable();
        prefixes.dedup();
    }

    // Each RUN line sees only its own prefixes, so one prefix must not hide another.
    let (mut rules, mut taken) = (BTreeSet::new(), BTreeSet::new());
    for prefix in enabled.iter().map(std::slice::from_ref).chain([&[][..]]) {
        for directive in Scanner::new(text.as_bytes(), prefix, &comments) {
            taken.insert(directive.line);
            if !matches!(directive.meaning, Meaning::Comment) {
                rules.insert(directive.line);
            }
        }
    }
    let lines = (1..)
        .zip(text.lines())
        .filter(|(number, _)| !taken.contains(number));
    let suspects: Vec<_> = lines
        .filter_map(|(number, line)| Suspect::in_line(number, line))
        .collect();
    let evident = suspects
        .iter()
        .filter(|suspect| suspect.is_evident_rule())
        .map(|suspect| suspect.stem)
        .collect();
    let context = Context {
        enabled,
        open_ended: run.open_ended,
        rules,
        evident,
    };
    let judge = |suspect: &Suspect| {
        let message = context.judge(suspect)?;
        Some(Lint {
            line: suspect.line,
            column: suspect.column,
            message,
        })
    };
    suspects.iter().filter_map(judge).collect()
}

/// The first word of a line or of its comment.
struct Suspect<'a> {
    line: usize,
    column: usize,
    word: &'a str,
    /// The word without a valid suffix.
    stem: &'a str,
    /// `{...}` after the word, or nothing.
    modifier: &'a str,
    has_colon: bool,
    rest: &'a str,
    in_comment: bool,
}

impl<'a> Suspect<'a> {
    fn in_line(number: usize, line: &'a str) -> Option<Self> {
        let code = line.trim_start_matches([' ', '\t', '\u{feff}']);
        let is_comment = code.starts_with(['/', '*', ';', '!'])
            || ["# ", "##", "-- ", "% ", "@ "]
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
        let modifier = after
            .find('}')
            .filter(|_| after.starts_with('{') && !after.starts_with("{{"))
            .map_or(0, |at| at + 1);
        let (modifier, after) = after.split_at(modifier);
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

    fn has_suffix(&self) -> bool {
        self.stem.len() < self.word.len() || self.modifier == "{LITERAL}"
    }

    fn has_pattern_syntax(&self) -> bool {
        [("{{", "}}"), ("[[", "]]")].iter().any(|(open, close)| {
            self.rest
                .split_once(open)
                .is_some_and(|(_, rest)| rest.contains(close))
        })
    }

    fn is_prose(&self) -> bool {
        let is_english = |word: &str| {
            ENGLISH
                .iter()
                .any(|known| known.eq_ignore_ascii_case(word.trim_end_matches(['.', ','])))
        };
        !self.has_pattern_syntax()
            && self.rest.split(' ').filter(|word| !word.is_empty()).count() > 1
            && self.rest.split(' ').any(is_english)
    }

    /// Whether the text holds a name or an assignment as IR and assembly write them.
    fn looks_like_output(&self) -> bool {
        let is_name = |word: &str| word.len() > 1 && word.starts_with(['%', '@']);
        self.has_pattern_syntax() || !self.is_prose() && self.rest.split([' ', '(']).any(is_name)
    }

    /// Whether this is a rule whatever its prefix is.
    fn is_evident_rule(&self) -> bool {
        self.has_colon
            && !MARKERS.contains(&self.stem)
            && (self.has_suffix() && !(self.word.ends_with("-NOT") && self.is_prose())
                || self.in_comment && is_upper_case(self.word) && self.looks_like_output())
    }
}

fn is_upper_case(word: &str) -> bool {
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

/// The valid suffix that `written` is probably meant to be.
fn intended_suffix(written: &str) -> Option<&'static str> {
    let written = written.to_ascii_uppercase();
    let letters = written.trim_end_matches(|last: char| last.is_ascii_digit() || last == '-');
    if osa_distance(letters, "COUNT") <= 1 {
        return Some("COUNT-<n>");
    }
    let near = |known: &&str| osa_distance(&written, known) <= if known.len() > 4 { 2 } else { 1 };
    SUFFIXES
        .iter()
        .map(|(known, _)| *known)
        .filter(near)
        .min_by_key(|known| osa_distance(&written, known))
}

struct Context<'a> {
    enabled: Vec<&'a str>,
    open_ended: BTreeSet<String>,
    /// The lines that hold a rule that runs.
    rules: BTreeSet<usize>,
    /// Prefixes that some line evidently uses for a rule.
    evident: BTreeSet<&'a str>,
}

impl Context<'_> {
    fn judge(&self, suspect: &Suspect) -> Option<String> {
        let Suspect {
            word,
            stem,
            modifier,
            ..
        } = suspect;
        let is_enabled = self.enabled.contains(stem) || self.enabled.contains(word);
        if is_enabled && !matches!(*modifier, "" | "{LITERAL}") && suspect.has_colon {
            return Some(format!(
                "`{word}{modifier}:` never runs: the only modifier is `{{LITERAL}}`"
            ));
        }
        if is_enabled && self.lacks_colon(suspect) {
            return Some(format!(
                "`{word}{modifier}` never runs: a `:` must follow it directly"
            ));
        }
        if is_enabled || !suspect.has_colon || MARKERS.contains(stem) {
            return None;
        }
        if let Some(meant) = self.misspelt(suspect) {
            return Some(format!("`{word}:` never runs: did you mean `{meant}:`?"));
        }
        let may_be_enabled = self
            .open_ended
            .iter()
            .any(|beginning| stem.starts_with(beginning.as_str()));
        (self.is_unused_prefix(suspect) && !may_be_enabled)
            .then(|| format!("`{word}:` never runs: no RUN line enables the prefix `{stem}`"))
    }

    fn is_among_rules(&self, suspect: &Suspect) -> bool {
        self.rules.contains(&(suspect.line - 1)) || self.rules.contains(&(suspect.line + 1))
    }

    fn lacks_colon(&self, suspect: &Suspect) -> bool {
        let rest = suspect.rest;
        if suspect.has_colon || suspect.is_prose() {
            return false;
        }
        if suspect.has_suffix() {
            return rest.is_empty() || rest.starts_with([' ', '\t', ';', '.']);
        }
        // A bare prefix is often a macro too, as in `#endif // HOST` or `#if HOST == 1`.
        let follows = rest.starts_with([' ', '\t', ';'])
            && !rest.trim_matches([' ', '\t', ';', '*', '/']).is_empty();
        let is_expression = ["&&", "||", "=", "(", "<", ">", "!="]
            .iter()
            .any(|operator| rest.trim_start().starts_with(operator));
        follows
            && !is_expression
            && (suspect.word == "CHECK"
                || suspect.looks_like_output()
                || suspect.in_comment && rest.trim_start().starts_with([':', ';']))
    }

    /// The directive that was probably meant.
    fn misspelt(&self, suspect: &Suspect) -> Option<String> {
        let Suspect { word, stem, .. } = *suspect;
        let is_rule_like = suspect.has_suffix() || suspect.looks_like_output();
        // `Check: ...` opens a sentence, and `check:` is a label.
        let in_capitals = |text: &str| is_upper_case(text) || is_rule_like;
        let with_suffix = self.enabled.iter().filter_map(|prefix| {
            let (written, suffix) = word.split_at_checked(prefix.len())?;
            let same = written == *prefix
                || written.eq_ignore_ascii_case(prefix)
                    && !suspect.is_prose()
                    && suspect.in_comment;
            let suffix = suffix.trim_start_matches(['-', '_']);
            let meant = intended_suffix(suffix).filter(|_| same)?;
            Some(format!("{prefix}-{meant}"))
        });
        let with_prefix = self.enabled.iter().filter(|prefix| {
            let digitless = |text: &str| text.replace(|digit: char| digit.is_ascii_digit(), "");
            let upper = stem.to_ascii_uppercase();
            let slip = prefix.len() >= 4
                && digitless(&upper) != digitless(prefix)
                && osa_distance(&upper, prefix) == 1;
            let is_placed =
                suspect.in_comment && self.is_among_rules(suspect) && !suspect.is_prose();
            stem.eq_ignore_ascii_case(prefix) && (is_rule_like || is_placed)
                || slip && in_capitals(stem) && (is_rule_like || stem != "CHECKS")
        });
        let with_prefix = with_prefix.map(|prefix| format!("{prefix}{}", &word[stem.len()..]));
        with_suffix.chain(with_prefix).next()
    }

    fn is_unused_prefix(&self, suspect: &Suspect) -> bool {
        let stem = suspect.stem;
        let family = |prefix: &str| {
            prefix
                .split(|end: char| !end.is_ascii_alphabetic())
                .next()
                .unwrap_or_default()
                .to_owned()
        };
        let is_related = stem.starts_with("CHECK") && stem != "CHECKS"
            || self
                .enabled
                .iter()
                .any(|prefix| family(prefix) == family(stem));
        let is_placed =
            suspect.in_comment && self.is_among_rules(suspect) && !suspect.rest.trim().is_empty();
        let is_directive =
            meaning(&mut Cursor(format!("{}:", suspect.modifier).as_bytes())).is_some();
        is_directive
            && (self.evident.contains(stem)
                || is_upper_case(stem) && (is_related || is_placed && !suspect.is_prose()))
    }
}
