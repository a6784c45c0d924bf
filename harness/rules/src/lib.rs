//! Rules in FileCheck's syntax, and a matcher that gives FileCheck 22's verdicts. Does no I/O.
//!
//! ```
//! use offcheck_rules::{Options, Rules};
//!
//! let checks = b"CHECK: [[SLOT:%[a-z]+]] = alloca\nCHECK-NEXT: store i32 0, ptr [[SLOT]]\n";
//! let rules = Rules::parse("case.c", checks, &Options::default())?;
//! assert!(rules.check("host.ll", b"%a = alloca i32\nstore i32 0, ptr %a\n").is_empty());
//! assert_eq!(rules.check("host.ll", b"%a = alloca i32\nstore i32 0, ptr %b\n")[0].line, 2);
//! # Ok::<(), offcheck_rules::SyntaxError>(())
//! ```

#![forbid(unsafe_code)]

mod cursor;
mod directive;
mod excerpt;
mod format;
mod lint;
mod matcher;
mod nearest;
mod numeric;
mod options;
mod outline;
mod pattern;
mod pattern_syntax;
mod read;
mod regex;
mod report;
mod run;
mod text;
mod variables;

use std::fmt;

use directive::Kind;
pub use lint::{Lint, lint, lint_ignoring};
// The hidden items are for offcheck itself, and are no part of the public API.
#[doc(hidden)]
pub use lint::{lit_commands, split_commands};
pub use options::Options;
use pattern::Pattern;
#[doc(hidden)]
pub use text::printable;
use variables::{Symbols, Values};

/// The rules of one check file under one set of options. They can check any number of inputs.
#[derive(Debug)]
pub struct Rules {
    name: String,
    options: Options,
    rules: Vec<Rule>,
    implicit: Vec<Rule>,
    symbols: Symbols,
    defined: Values<'static>,
    warnings: Vec<String>,
}

#[derive(Debug)]
struct Rule {
    kind: Kind,
    /// None for a rule from the command line.
    line: Option<usize>,
    /// The directive, whose length is `head`, and the pattern.
    text: Box<[u8]>,
    head: usize,
    pattern: Pattern,
}

impl Rule {
    fn directive(&self) -> String {
        printable(&self.text[..self.head])
            .trim_end_matches([':', '='])
            .to_owned()
    }
}

impl Rules {
    /// Reads the rules in `text`. Messages call it `name`.
    pub fn parse(name: &str, text: &[u8], options: &Options) -> Result<Self, SyntaxError> {
        read::read(name, text, options)
    }

    /// The number of rules in the check file.
    pub fn len(&self) -> usize {
        self.rules.len()
    }

    /// Whether the check file has no rule.
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// What is wrong with the options' implicit NOT patterns, which FileCheck tolerates.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The rules that `input` fails: at most one for each block between labels. The first three
    /// have a full report, and later ones a single line.
    pub fn check(&self, input_name: &str, input: &[u8]) -> Vec<Failure> {
        run::run(self, input_name, input, false).failures
    }

    /// Like [`Rules::check`], and also says where each rule matched.
    pub fn trace(&self, input_name: &str, input: &[u8]) -> Outcome {
        run::run(self, input_name, input, true)
    }

    /// The check file's NOT rules, so that a caller can find those that could never match.
    pub fn forbidden(&self) -> Vec<Forbidden> {
        let negative = self.rules.iter().filter(|rule| rule.kind == Kind::Not);
        let describe = |rule: &Rule| Forbidden {
            line: rule.line.unwrap_or_default(),
            literals: outline::literals(&outline::outline(rule, &self.defined))
                .map(|literal| String::from_utf8_lossy(&literal).into_owned())
                .collect(),
        };
        negative.map(describe).collect()
    }
}

/// A check file or an option that cannot be used. Displays as a message with its place.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{report}")]
pub struct SyntaxError {
    /// The line of the check file, if one is at fault.
    pub line: Option<usize>,
    /// What is wrong, in one line.
    pub summary: String,
    report: String,
    /// The status that FileCheck exits with.
    pub exit_status: u8,
}

/// A rule that the input does not satisfy. Displays as its report, with no final newline.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The rule's line in the check file; 0 for an implicit NOT rule.
    pub line: usize,
    /// The line of the input that the report points at.
    pub input_line: usize,
    /// The directive and what went wrong, in one line.
    pub summary: String,
    /// The search ran past its budget, so it is unknown whether the rule holds.
    pub gave_up: bool,
    report: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.report)
    }
}

/// Where a rule matched.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Match {
    /// The rule's line in the check file.
    pub line: usize,
    /// Such as `CHECK-NEXT`.
    pub directive: String,
    /// The line of the input on which the match starts.
    pub input_line: usize,
}

/// The result of [`Rules::trace`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// Empty if the input passed.
    pub failures: Vec<Failure>,
    /// In the order of the rules.
    pub matches: Vec<Match>,
}

/// A NOT rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Forbidden {
    /// The rule's line in the check file.
    pub line: usize,
    /// The stretches of text that every match holds, in order, even those inside `{{...}}`.
    pub literals: Vec<String>,
}
