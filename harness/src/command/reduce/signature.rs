//! What makes two findings the same, while lines move and names disappear. No I/O.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::report::{Check, Finding};

/// How many of a crash's innermost frames identify it.
const FRAMES: usize = 3;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Signature {
    cause: String,
    /// For a difference: the words that only one side's value has, such as `+attach`.
    words: BTreeSet<String>,
}

impl Signature {
    pub(super) fn of(finding: &Finding) -> Self {
        let side = finding
            .fact
            .as_deref()
            .and_then(|fact| fact.split(' ').next());
        let cause = match (&finding.rule, finding.check) {
            (Some(rule), _) => format!("{rule}: {}", finding.effect.as_deref().unwrap_or_default()),
            (_, Check::Diff) => format!("{}: {}", side.unwrap_or_default(), finding.title),
            _ => {
                let pass = ["host pass", "device pass"]
                    .into_iter()
                    .find(|pass| finding.title.contains(pass));
                let fact = finding.fact.as_deref().unwrap_or(&finding.title);
                format!(
                    "{fact} {}: {}",
                    pass.unwrap_or_default(),
                    first_message(&finding.detail)
                )
            }
        };
        let mut words = BTreeSet::new();
        if let Some(difference) = &finding.difference {
            let [old, new] = [&difference.expected, &difference.found]
                .map(|value| words_of(value.as_deref().unwrap_or_default()));
            words.extend(old.difference(&new).map(|word| format!("-{word}")));
            words.extend(new.difference(&old).map(|word| format!("+{word}")));
        }
        Self { cause, words }
    }

    /// A smaller file may show less of a difference, but nothing else.
    pub(super) fn covers(&self, other: &Self) -> bool {
        self.cause == other.cause
            && other.words.is_subset(&self.words)
            && other.words.is_empty() == self.words.is_empty()
    }
}

/// Without numbers and the names of regions, which change as the file shrinks.
fn words_of(value: &str) -> BTreeSet<&str> {
    value
        .split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|word| word.starts_with(|first: char| !first.is_ascii_digit()))
        .filter(|word| !word.contains("D_F") && !word.starts_with("_Z"))
        .collect()
}

/// A compiler's first complaint, without its place and what it quotes.
fn first_message(said: &str) -> String {
    static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:(?:error|warning|ERROR): |Assertion |UNREACHABLE ).*").expect("valid")
    });
    static VARYING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#" '[^']*'|"[^"]*"|\S*[\d_%]\S*"#).expect("valid"));
    MESSAGE.find(said).map_or_else(String::new, |message| {
        VARYING.replace_all(message.as_str(), "").into_owned()
    })
}

/// Tells crashes apart: by the failed assertion or fatal error, else by the innermost functions.
pub(super) fn crash(stderr: &str) -> String {
    static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^ *#?\d+ .*?0x[[:xdigit:]]+ (\w+::[\w:]+)").expect("valid")
    });
    static FATAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:Assertion |UNREACHABLE |LLVM ERROR|error in backend|panicked at ).*")
            .expect("valid")
    });
    if let Some(fatal) = FATAL.find(stderr) {
        return match first_message(fatal.as_str()) {
            message if message.is_empty() => fatal.as_str().to_owned(),
            message => message,
        };
    }
    let functions = FUNCTION
        .captures_iter(stderr)
        .map(|frame| frame[1].to_owned());
    let functions: Vec<_> = functions
        .filter(|name| !name.starts_with("llvm::sys::"))
        .take(FRAMES)
        .collect();
    functions.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Difference;

    fn map_types(symbol: &str, expected: &str, found: &str) -> Signature {
        Signature::of(&Finding {
            difference: Some(Difference {
                kind: "launch".to_owned(),
                name: symbol.to_owned(),
                expected: Some(expected.to_owned()),
                found: Some(found.to_owned()),
            }),
            ..Finding::new(Check::Diff, "the launch map types changed")
                .fact(format!("host launch {symbol} map-types"))
        })
    }

    #[test]
    fn a_difference_may_move_but_not_turn_into_another() {
        let original = map_types("f_l9", "to+param, from", "to+param, from, attach");
        assert!(original.covers(&map_types("g_l2", "from", "from, attach")));
        assert!(!original.covers(&map_types("f_l9", "to+param", "literal+param")));
        assert!(!original.covers(&map_types("f_l9", "to, to", "to")));
    }

    #[test]
    fn crashes_differ_by_their_frames() {
        let dump = |function: &str, address: &str| {
            crash(&format!(
                "Stack dump:\n #0 0x01 llvm::sys::PrintStackTrace(int)\n #1 0x02 (/lib/libc.so.6+0x3c050)\n #2 {address} {function}(int) (/lib/x.so+0x1)\n"
            ))
        };
        assert_eq!(
            dump("clang::Sema::f", "0x7f01"),
            dump("clang::Sema::f", "0x7e99")
        );
        assert_ne!(
            dump("clang::Sema::f", "0x7f01"),
            dump("clang::Sema::g", "0x7f01")
        );
    }
}
