//! The edits of a run: a few in full, and many as release notes.

use std::io::{self, Write};

use super::{
    BOLD,
    entry::{Entries, abridged, heading},
};
use crate::report::{
    edits::{EditView, Form, Part},
    text::printable,
};

pub(super) fn in_full(
    edits: &[EditView<'_>],
    entries: &Entries<'_>,
    out: &mut dyn Write,
) -> io::Result<()> {
    for edit in edits {
        for (index, part) in edit.parts.iter().enumerate() {
            headline(index, part, out)?;
            entries.body(&part.group, out)?;
        }
    }
    Ok(())
}

/// Prints each edit in a few lines, with one example.
pub(super) fn as_release_notes(edits: &[EditView<'_>], out: &mut dyn Write) -> io::Result<()> {
    for edit in edits {
        for (index, part) in edit.parts.iter().enumerate() {
            headline(index, part, out)?;
            if index == 0
                && let Some(effects) = edit.effects()
            {
                writeln!(out, "  changes: {}", printable(&effects))?;
            }
            example(part, out)?;
        }
        writeln!(out)?;
    }
    let Some(edit) = edits.last() else {
        return Ok(());
    };
    let outcome = edit.lead().shown().example.outcome;
    writeln!(
        out,
        "`-` is {} and `+` is {}; --verbose shows each form, its facts and how to rerun it\n",
        printable(&outcome.reference),
        printable(&outcome.candidate)
    )
}

fn headline(index: usize, part: &Part<'_>, out: &mut dyn Write) -> io::Result<()> {
    match index {
        0 => heading(part.group.first().finding, &part.headline, out),
        _ => writeln!(
            out,
            "  with it: {BOLD}{}{BOLD:#}",
            printable(&part.headline)
        ),
    }
}

fn example(part: &Part<'_>, out: &mut dyn Write) -> io::Result<()> {
    let Form { example, quote, .. } = part.shown();
    if !part.repeats_place {
        writeln!(out, "  --> {}", printable(&example.place()))?;
        if let Some(quote) = quote {
            write!(out, "{}", printable(&quote.to_string()))?;
        }
    }
    for line in Form::signed(abridged(example.values().unwrap_or_default())) {
        writeln!(out, "    {}", printable(&line))?;
    }
    match part.other_forms() {
        Some(forms) => writeln!(out, "    (and {forms})"),
        None => Ok(()),
    }
}
