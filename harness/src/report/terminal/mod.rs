//! The report for people: each cause once, in a compiler's manner, then a summary.

mod edits;
mod entry;

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Write},
};

use anstyle::{AnsiColor, Style};

pub(super) use entry::describe;

use super::{
    Reporter,
    directives::Directives,
    edits::extract as extract_edits,
    group::{self, Group, Member},
    summary,
    text::{abridge, count, printable, shell},
};
use crate::model::{Check, Class, Run, Status, Verdict};
use entry::{Entries, field, heading};

const ERROR: Style = AnsiColor::Red.on_default().bold();
const NOTICE: Style = AnsiColor::Yellow.on_default().bold();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const BOLD: Style = Style::new().bold();

/// With more parts of edits than this, they are told briefly, as release notes.
const EDITS: usize = 5;

pub(super) struct Terminal {
    pub(super) verbose: bool,
}

impl Reporter for Terminal {
    fn report(&self, run: &Run, out: &mut dyn Write) -> io::Result<()> {
        let directives = Directives::of(run);
        let entries = Entries {
            verbose: self.verbose,
            directives: &directives,
        };
        findings(run, &entries, out)?;
        for (finding, command) in &run.corpus_findings {
            heading(finding, &finding.cause.title(), out)?;
            entries.detail(&finding.detail, out)?;
            field(
                if finding.cause.check() == Check::Golden {
                    "bless"
                } else {
                    "rerun"
                },
                &shell(command),
                out,
            )?;
            writeln!(out)?;
        }
        unusable(run, entries.names(), out)?;
        errors(run, entries.names(), out)?;
        let rows = summary::rows(run);
        let width = rows
            .iter()
            .map(|(setting, _)| setting.chars().count())
            .max()
            .unwrap_or(0);
        for (setting, tally) in rows {
            writeln!(out, "{:width$}  {tally}", printable(&setting))?;
        }
        for note in summary::notes(run) {
            writeln!(out, "{}", printable(&note))?;
        }
        let style = match run.status() {
            Status::Ok => GOOD,
            Status::Incomplete => NOTICE,
            Status::Failed => ERROR,
        };
        writeln!(
            out,
            "{style}{}{style:#}: {}",
            summary::word(run),
            summary::total(run)
        )
    }
}

fn findings(run: &Run, entries: &Entries<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut groups = group::by_cause(&run.outcomes, &run.setup);
    let is_aside = |group: &mut Group<'_>| {
        let Member {
            outcome, finding, ..
        } = group.first();
        let is_note = finding.cause.class() == Class::Note;
        finding.excuse.is_some() || is_note && !outcome.is_only_audited()
    };
    let aside: Vec<_> = groups.extract_if(.., is_aside).collect();
    if entries.verbose {
        aside
            .iter()
            .try_for_each(|group| entries.entry(group, out))?;
        unapplied_lines(run, out)?;
    } else {
        briefly(&aside, out)?;
    }
    let edits = extract_edits(&mut groups, run, entries.directives);
    let parts: usize = edits.iter().map(|edit| edit.parts.len()).sum();
    if parts > EDITS && !entries.verbose {
        // Between releases nearly every module's text differs, which says little.
        let is_text = |group: &mut Group<'_>| {
            let finding = group.first().finding;
            finding.cause.check() == Check::Diff && !finding.diff.is_empty()
        };
        for group in groups.extract_if(.., is_text) {
            heading(group.first().finding, &group.headline(), out)?;
        }
        edits::as_release_notes(&edits, out)?;
    } else {
        edits::in_full(&edits, entries, out)?;
    }
    groups
        .iter()
        .try_for_each(|group| entries.entry(group, out))
}

/// Prints a line for each kind of thing that was not checked. Known findings are only counted, in
/// the summary.
fn briefly(groups: &[Group<'_>], out: &mut dyn Write) -> io::Result<()> {
    let unchecked = groups
        .iter()
        .filter(|group| group.first().finding.verdict() != Verdict::Known);
    let text = |group: &Group<'_>| group.excuse().unwrap_or_else(|| group.title.clone());
    let kinds = group::partition(unchecked, |group| text(group));
    for alike in &kinds {
        let members = alike.iter().flat_map(|group| &group.members);
        let cases: BTreeSet<_> = members
            .map(|member| member.outcome.case.display().to_string())
            .collect();
        let cases = printable(&abridge(cases, 1));
        writeln!(
            out,
            "{NOTICE}{}{NOTICE:#}: {cases}: {}",
            alike[0].first().finding.heading(),
            printable(&text(alike[0]))
        )?;
    }
    if kinds.is_empty() {
        Ok(())
    } else {
        writeln!(out)
    }
}

fn unapplied_lines(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    let places: Vec<_> = summary::unapplied(run)
        .map(|(case, line)| format!("{}:{line}", case.display()))
        .collect();
    if places.is_empty() {
        return Ok(());
    }
    writeln!(
        out,
        "{BOLD}note{BOLD:#}: these rules and directives were not applied\n  --> {}\n",
        printable(&places.join(", "))
    )
}

fn unusable(run: &Run, names: usize, out: &mut dyn Write) -> io::Result<()> {
    let mut reasons: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for input in &run.unusable {
        reasons
            .entry(&input.reason)
            .or_default()
            .push(input.place());
    }
    for (reason, places) in &reasons {
        let number = count(places.len(), "input");
        writeln!(
            out,
            "{NOTICE}not used{NOTICE:#}: {number}: {}",
            printable(reason)
        )?;
        writeln!(out, "  --> {}\n", printable(&abridge(places, names)))?;
    }
    Ok(())
}

/// Prints each error message once, with the cases that it affected.
fn errors(run: &Run, names: usize, out: &mut dyn Write) -> io::Result<()> {
    for errors in group::partition(run.errors.iter(), |error| &error.message) {
        let places: Vec<_> = errors.iter().filter_map(|error| error.place()).collect();
        match places.len() {
            0 | 1 => writeln!(
                out,
                "{ERROR}error{ERROR:#}: {}\n",
                printable(&errors[0].to_string())
            )?,
            _ => {
                let places = printable(&abridge(places, names));
                writeln!(
                    out,
                    "{ERROR}error{ERROR:#}: {}\n  --> {places}\n",
                    printable(&errors[0].message)
                )?;
            }
        }
    }
    Ok(())
}
