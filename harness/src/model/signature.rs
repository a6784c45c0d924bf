//! The one definition of "the same failure".
//!
//! It decides whether two toolchains share a known fault, whether `bisect` sees a new failure,
//! whether `reduce` and `fuzz` still have theirs, and how reports group crashes. A signature omits
//! the toolchain, and the lines, addresses and numbers that change as a file shrinks.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Cause, CompileFault, Ending, Finding, ProgramFault, Role, Skip, kernel_name};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub(crate) kind: String,
    /// For a changed fact: the words that only one of its values has, such as `+attach`.
    words: BTreeSet<String>,
}

impl Signature {
    /// A reduced file may show only part of a difference, so a subset of the words also matches.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.words.is_empty() == other.words.is_empty()
            && (self.words.is_subset(&other.words) || other.words.is_subset(&self.words))
    }
}

/// A failure that may recur in another version of a file, or with another toolchain.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Failure {
    /// This is `None` for a difference, and for a toolchain that is checked alone.
    pub(crate) blamed: Option<Role>,
    pub(crate) signature: Signature,
}

impl Failure {
    pub(crate) fn of(finding: &Finding) -> Self {
        Self {
            blamed: finding.role(),
            signature: finding.cause.signature(),
        }
    }

    pub(crate) fn recurs_as(&self, finding: &Finding) -> bool {
        self.blamed == finding.role() && self.signature.is_same_as(&finding.cause.signature())
    }
}

impl Cause {
    pub(crate) fn signature(&self) -> Signature {
        let mut words = BTreeSet::new();
        if let Some(difference) = self.difference() {
            let [old, new] = [&difference.expected, &difference.found]
                .map(|value| stable_words(value.as_deref().unwrap_or_default()));
            words.extend(old.difference(&new).map(|word| format!("-{word}")));
            words.extend(new.difference(&old).map(|word| format!("+{word}")));
        }
        Signature {
            kind: self.kind_of_failure(),
            words,
        }
    }

    pub(crate) fn kind_of_failure(&self) -> String {
        let with = |what: String, gist: &str| {
            if gist.is_empty() {
                what
            } else {
                format!("{what}: {gist}")
            }
        };
        match self {
            Self::Compile {
                side, fault, gist, ..
            } => {
                let pass = super::wording::in_pass(*side);
                match fault {
                    CompileFault::Crashed(_) => with(format!("crashes{pass}"), gist),
                    CompileFault::TimedOut(_) => format!("times out{pass}"),
                    _ => with(fault.describe(*side), gist),
                }
            }
            Self::Diagnostic { line, unmet, .. } => format!("diagnostic of line {line}: {unmet:?}"),
            Self::StrayText { gist, .. } => with("stray text".into(), gist),
            Self::Fact(change) => format!("{}: {}", change.side, change.title()),
            Self::Rule { line, .. } => format!("rule of line {line}"),
            Self::Audit { rule, effect, .. } => with(format!("audit {rule}"), effect),
            Self::Program { fault, gist, .. } => match fault {
                ProgramFault::Ended(Ending::TimedOut(_)) => "program hangs".into(),
                ProgramFault::Launches { .. } => {
                    "program makes the wrong number of launches".into()
                }
                _ => with(format!("program {}", fault.describe()), gist),
            },
            Self::Memory {
                target, headline, ..
            } => format!("memory fault in the {target}: {headline}"),
            Self::Skipped(Skip::Invalid(gist)) => with(self.title(), gist),
            Self::Stored(stored) => stored.signature.clone(),
            _ => self.title(),
        }
    }
}

/// The words of a value, without the numbers and generated names that change as a file shrinks.
fn stable_words(value: &str) -> BTreeSet<&str> {
    value
        .split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|word| word.starts_with(|first: char| !first.is_ascii_digit()))
        .filter(|word| {
            !kernel_name::is_kernel_name(word)
                && !word.ends_with("_decl_tgt_ref_ptr")
                && !word.starts_with("_Z")
        })
        .collect()
}

/// Extracts the part of a tool's output that stays the same when its failure recurs.
pub(crate) mod gist {
    use std::sync::LazyLock;

    use regex::{Captures, Regex};

    /// How many of a crash's innermost frames identify it.
    const FRAMES: usize = 3;

    /// A compiler's first complaint, without its place and the names that it quotes.
    pub(crate) fn of_diagnostics(said: &str) -> String {
        static ERROR: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:[Ee]rror|ERROR|sorry, unimplemented): (.*)").expect("valid")
        });
        static WARNING: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"warning: (.*)").expect("valid"));
        // flang puts one of these before its diagnostics.
        let is_heading = |error: &Captures<'_>| {
            ["Semantic errors in", "Could not parse"]
                .iter()
                .any(|start| error[1].starts_with(start))
        };
        let error = ERROR.captures_iter(said).find(|error| !is_heading(error));
        let message = error.or_else(|| WARNING.captures(said));
        message
            .map(|message| without_names(&message[1]))
            .unwrap_or_default()
    }

    /// Identifies a crash by its failed assertion or fatal error, or else by its innermost
    /// functions. The compiler's first diagnostic is appended.
    pub(crate) fn of_crash(said: &str) -> String {
        static FATAL: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:Assertion |UNREACHABLE |LLVM ERROR|error in backend|internal compiler error|panicked at ).*")
                .expect("valid")
        });
        static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^ *#?\d+ .*?0x[[:xdigit:]]+ (\w+::[\w:]+)").expect("valid")
        });
        let place = match FATAL.find(said).map(|fatal| fatal.as_str()) {
            // A panic's message is on the next line, so its place must identify it.
            Some(panic) if panic.starts_with("panicked") => panic.to_owned(),
            Some(fatal) => without_names(fatal),
            None => {
                let functions = FUNCTION
                    .captures_iter(said)
                    .map(|frame| frame[1].to_owned());
                let own = functions.filter(|name| !name.starts_with("llvm::sys::"));
                own.take(FRAMES).collect::<Vec<_>>().join(" ")
            }
        };
        let diagnostic = of_diagnostics(said);
        if place.contains(&diagnostic) {
            place
        } else {
            format!("{place} after {diagnostic}")
        }
    }

    /// The error message of a linker or a program. Symbol names stay, since they identify the
    /// fault.
    pub(crate) fn of_message(said: &str) -> String {
        static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:undefined |multiple definition|duplicate symbol|relocation |error: ).*")
                .expect("valid")
        });
        static VARYING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\S*(?:/|offloading)\S*|0x[[:xdigit:]]+|-?\d+").expect("valid")
        });
        let line = COMPLAINT.find(said).map(|found| found.as_str());
        let line = line.or_else(|| said.lines().find(|line| !line.trim().is_empty()));
        tidy(&VARYING.replace_all(line.unwrap_or_default(), ""))
    }

    fn without_names(message: &str) -> String {
        static NAME: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#" '[^']*'|"[^"]*"|\S*[\d_%]\S*"#).expect("valid"));
        tidy(&NAME.replace_all(message, ""))
    }

    fn tidy(text: &str) -> String {
        const WORDS: usize = 40;
        text.split_whitespace()
            .take(WORDS)
            .collect::<Vec<_>>()
            .join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::{Cause, Signature, gist};
    use crate::model::{Difference, FactChange, Side};

    fn map_types(symbol: &str, expected: &str, found: &str) -> Signature {
        let difference = Difference {
            kind: "launch".into(),
            name: symbol.to_owned(),
            expected: Some(expected.to_owned()),
            found: Some(found.to_owned()),
        };
        Cause::Fact(FactChange {
            side: Side::Host,
            property: "map-types".into(),
            difference,
        })
        .signature()
    }

    #[test]
    fn a_difference_may_move_but_not_turn_into_another() {
        let original = map_types("f_l9", "to+param, from", "to+param, from, attach");
        assert!(original.is_same_as(&map_types("g_l2", "from", "from, attach")));
        assert!(!original.is_same_as(&map_types("f_l9", "to+param", "literal+param")));
        assert!(!original.is_same_as(&map_types("f_l9", "to, to", "to")));
    }

    #[test]
    fn crashes_differ_by_their_frames() {
        let dump = |function: &str, address: &str| {
            gist::of_crash(&format!(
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

    #[test]
    fn link_errors_differ_by_symbol_and_not_by_temporary_file() {
        let error = |object: &str, symbol: &str| {
            gist::of_message(&format!(
                "/usr/bin/ld: {object}: in function `f':\nx.c:(.text+0x17): undefined reference to `{symbol}'\nclang: error: linker command failed"
            ))
        };
        assert_eq!(error("/tmp/x-a1.o", "gain"), error("/tmp/x-7f.o", "gain"));
        assert_ne!(error("/tmp/x-a1.o", "gain"), error("/tmp/x-a1.o", "loss"));
    }
}
