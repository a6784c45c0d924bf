//! A lit test, and its text.

use std::sync::LazyLock;

use regex::Regex;

use super::Export;
use crate::{
    model::Language,
    report::text::shell,
    toolchain::{Execution, Toolchain},
};

/// The prefix with which rules are made. The text has another if the source has this one.
pub(super) const PREFIX: &str = "CHECK";

/// The lines that make a source a lit test, without their comment marks, and what is known of it.
#[derive(Default)]
pub(super) struct Test {
    /// The folder of LLVM's tree that it belongs in.
    pub(super) home: &'static str,
    /// The feature of that folder's lit configuration that it needs.
    pub(super) requires: &'static str,
    pub(super) runs: Vec<String>,
    /// The first of `runs` whose failure shows the finding. An earlier one only prepares.
    pub(super) first_telling_run: usize,
    pub(super) checks: Vec<String>,
    /// Each a name, and an expression for `lit.cfg.py`.
    pub(super) substitutions: Vec<(&'static str, String)>,
    /// The files that it needs beside it, by name.
    pub(super) inputs: Vec<(&'static str, String)>,
    /// The compiler that it must pass with, if one can run it.
    pub(super) passes_with: Option<Toolchain>,
    /// What a reader must know to trust the test, in Markdown.
    pub(super) remarks: Vec<String>,
    /// For a program: the shell commands that show the fault without lit, and what they gave.
    pub(super) commands: Vec<String>,
    pub(super) right_run: Option<Execution>,
    pub(super) wrong_run: Option<Execution>,
}

impl Test {
    /// The line of the text on which one of `runs` stands.
    pub(super) fn line_of_run(&self, index: usize) -> usize {
        index + 2
    }
}

/// The user's words for a RUN line, where `%` would start a substitution.
pub(super) fn literal(words: &[String]) -> String {
    shell(words).replace('%', "%%")
}

impl Export<'_> {
    /// A prefix that FileCheck does not find in the source, even in a string.
    fn prefix(&self) -> String {
        let code = String::from_iter(self.body.split_whitespace());
        let mut prefix = PREFIX.to_owned();
        while [':', '-', '{']
            .iter()
            .any(|next| code.contains(&format!("{prefix}{next}")))
        {
            prefix += "X";
        }
        prefix
    }

    /// `command`, with the option that names the prefix if that is needed.
    pub(super) fn file_check(&self, command: &str) -> String {
        match self.prefix() {
            prefix if prefix == PREFIX => command.to_owned(),
            prefix => format!("{command} --check-prefix={prefix}"),
        }
    }

    /// The rules come last, so that adding them moves no region to another line.
    pub(super) fn text(&self, test: &Test) -> String {
        static LIT_KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:RUN|REQUIRES|UNSUPPORTED|XFAIL|ALLOW_RETRIES|DEFINE):|END\.")
                .expect("valid")
        });
        let mark = match self.job.language {
            Language::Fortran => "!",
            _ => "//",
        };
        let mut rest = format!("{}\n\n", self.body.trim_end().trim_start_matches('\n'));
        let prefix = self.prefix();
        for check in &test.checks {
            rest += &format!("{mark} {}\n", check.replacen(PREFIX, &prefix, 1));
        }
        let mut head = format!("{mark} REQUIRES: {}\n", test.requires);
        for run in &test.runs {
            head += &format!("{mark} RUN: {run}\n");
        }
        // lit finds its keywords anywhere in a file, until this one. It takes the blank line's place.
        if LIT_KEYWORD.is_match(&rest) {
            head += &format!("{mark} END.");
        }
        format!("{head}\n{}\n", rest.trim_end())
    }
}
