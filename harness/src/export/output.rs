//! Turns what the sound program prints into CHECK lines, if it is fit to be expected.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::{Captures, Regex};

use crate::{
    model::Ending,
    reduce::{Runs, Stream},
    rules::{Options, Rules},
    toolchain::Execution,
};

/// How many lines of output a test may expect.
const LINES: usize = 200;
/// No text may stand between the expected lines.
const ANY_TEXT: &str = "{{[^ ]}}";

/// The whole of what a program must print on one stream.
pub(super) struct Expected {
    pub(super) stream: Stream,
    lines: Vec<String>,
}

pub(super) fn ends_wrongly(run: &Execution) -> bool {
    run.output.ending != Ending::SUCCESS || run.first_error().is_some()
}

/// What the test must expect to fail on the `wrong` run. With `None`, the exit status is enough.
pub(super) fn choose(right: &Runs, wrong: &Execution, file: &str) -> Result<Option<Expected>> {
    if ends_wrongly(wrong) {
        let expected = Expected::of(right, Stream::Output, file).ok();
        return Ok(expected.filter(|expected| !expected.lines.is_empty()));
    }
    for stream in Stream::BOTH {
        let expected = Expected::of(right, stream, file)?;
        if !expected.is_met_by(stream.of(&wrong.output))? {
            return Ok(Some(expected));
        }
    }
    bail!(
        "the programs differ only in what a lit test does not check, such as white space or the files that they write; print the wrong value"
    )
}

impl Expected {
    fn of(right: &Runs, stream: Stream, file: &str) -> Result<Self> {
        static FRACTION: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\d\.\d|\d[eEdD][-+]?\d").expect("valid"));
        let unfit = "the right output cannot be written down";
        if let Some(line) = right.varying_line(stream) {
            bail!(
                "{unfit}, since this line varies between runs: {line}\n  if it is a time or an address, name it in an `ignore-output` line"
            );
        }
        let mut texts = right.executions.iter().map(|run| stream.of(&run.output));
        let first = texts.next().unwrap_or_default();
        let lines = Vec::from_iter(first.lines().filter(|line| !line.trim().is_empty()));
        let way_out = "let the program check its result, and fail if it is wrong";
        if lines.len() > LINES {
            bail!("{unfit}, since it has over {LINES} lines; reduce the file, or {way_out}");
        }
        let is_inexact = |line: &&str| !right.is_ignored(line) && FRACTION.is_match(line);
        if right.leeway.tolerance > 0.0 && lines.iter().any(is_inexact) {
            bail!("{unfit}, since FileCheck has no tolerance; {way_out}");
        }
        let pattern_of = |line: &&str| match right.is_ignored(line) {
            true => "{{.+}}".to_owned(),
            false => pattern(line.trim_matches([' ', '\t']), file),
        };
        let expected = Self {
            stream,
            lines: lines.iter().map(pattern_of).collect(),
        };
        for text in texts {
            if !expected.is_met_by(text)? {
                bail!("{unfit}, since its ignored lines come and go; {way_out}");
            }
        }
        Ok(expected)
    }

    pub(super) fn checks(&self) -> Vec<String> {
        if self.lines.is_empty() {
            return vec![format!("CHECK-NOT: {ANY_TEXT}")];
        }
        Vec::from_iter(self.lines.iter().map(|line| format!("CHECK: {line}")))
    }

    /// FileCheck's options for these checks.
    pub(super) fn options(&self) -> String {
        match self.lines.is_empty() {
            true => "--allow-empty".to_owned(),
            false => format!("--match-full-lines --implicit-check-not='{ANY_TEXT}'"),
        }
    }

    fn is_met_by(&self, text: &str) -> Result<bool> {
        if self.lines.is_empty() {
            return Ok(text.trim().is_empty());
        }
        let options = Options {
            match_full_lines: true,
            implicit_check_not: vec![ANY_TEXT.into()],
            ..Options::default()
        };
        match Rules::parse("the test", self.checks().join("\n").as_bytes(), &options) {
            Ok(rules) => Ok(rules.check("the output", text.as_bytes()).is_empty()),
            Err(_) => bail!("the right output cannot be written as CHECK lines"),
        }
    }
}

/// A pattern for exactly this line, in a comment of the source.
fn pattern(line: &str, file: &str) -> String {
    // `{{` and `[[` mean something to FileCheck, and a last `\` to the compiler.
    static SPECIAL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?<brackets>\{+|\[\[+)|\\$|[\p{Cc}&&[^\t]]").expect("valid"));
    let escape = |found: &Captures<'_>| match found.name("brackets") {
        Some(brackets) => {
            let escaped = brackets
                .as_str()
                .chars()
                .flat_map(|bracket| ['\\', bracket]);
            format!("{{{{{}}}}}", String::from_iter(escaped))
        }
        None => "{{.+}}".to_owned(),
    };
    let parts = line
        .split(file)
        .map(|part| SPECIAL.replace_all(part, escape));
    // Under lit, `__FILE__` is an absolute path.
    Vec::from_iter(parts).join(&format!("{{{{.*}}}}{}", SPECIAL.replace_all(file, escape)))
}
