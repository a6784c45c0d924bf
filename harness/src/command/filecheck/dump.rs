//! `--dump-input`: the input, with a note under each line where a rule matched or failed.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    str::FromStr,
};

use anyhow::bail;

use crate::rules::{Outcome, printable};

pub(super) const HELP: &str = "\
--dump-input=fail prints the input after a failure, and --dump-input=always after every run.
Each line has its number. Under it, `!! N` is the failure of the rule on line N of the check
file, and with -v, `ok N` is that rule's match. `...` stands for lines that were left out:
--dump-input-filter=all|annotation|error chooses the lines, and --dump-input-context=N how many
are kept around each (default 5).
";

/// When to print the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Dump {
    #[default]
    Never,
    Fail,
    Always,
    Help,
}

impl FromStr for Dump {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        Ok(match text {
            "never" => Self::Never,
            "fail" => Self::Fail,
            "always" => Self::Always,
            "help" => Self::Help,
            _ => bail!("expected never, fail, always or help"),
        })
    }
}

/// Which lines to print, with their context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Filter {
    Error,
    Annotation,
    All,
}

impl FromStr for Filter {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        Ok(match text {
            "error" => Self::Error,
            "annotation" | "annotation-full" => Self::Annotation,
            "all" => Self::All,
            _ => bail!("expected error, annotation, annotation-full or all"),
        })
    }
}

pub(super) fn write(
    out: &mut impl Write,
    input: &[u8],
    outcome: &Outcome,
    filter: Filter,
    context: usize,
) -> io::Result<()> {
    let lines: Vec<_> = input
        .strip_suffix(b"\n")
        .unwrap_or(input)
        .split(|&byte| byte == b'\n')
        .collect();
    let matches = outcome.matches.iter().map(|found| {
        (
            found.input_line,
            format!("ok {} {}", found.line, found.directive),
            filter >= Filter::Annotation,
        )
    });
    let failures = outcome.failures.iter().map(|failure| {
        (
            failure.input_line,
            format!("!! {} {}", failure.line, failure.summary),
            true,
        )
    });
    let (mut notes, mut selected) = (
        BTreeMap::<_, Vec<_>>::new(),
        std::collections::BTreeSet::new(),
    );
    for (line, note, selects) in matches.chain(failures) {
        let line = line.min(lines.len());
        notes.entry(line).or_default().push(note);
        selected.extend(selects.then_some(line));
    }

    writeln!(out, "input:")?;
    let mut in_gap = false;
    for (number, line) in (1_usize..).zip(lines) {
        let nearby = number.saturating_sub(context)..=number.saturating_add(context);
        let shown = filter == Filter::All || selected.range(nearby).next().is_some();
        if shown {
            writeln!(
                out,
                "{number:>7} | {}",
                printable(line.strip_suffix(b"\r").unwrap_or(line))
            )?;
            for note in notes.get(&number).into_iter().flatten() {
                writeln!(out, "{:>7} {note}", "")?;
            }
        } else if !in_gap {
            writeln!(out, "{:>7}", "...")?;
        }
        in_gap = !shown;
    }
    Ok(())
}
