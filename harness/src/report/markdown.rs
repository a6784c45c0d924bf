//! The summary in Markdown, for a pull request or release notes.

use std::io::{self, Write};

use super::{
    Reporter,
    directives::Directives,
    edits::{self, Form, Part},
    group::{self, Group},
    summary,
    text::{abridge, code, fenced, prose, shell},
};
use crate::model::{Class, Run};

/// How many lines of a tool's output are quoted.
const DETAIL_LINES: usize = 12;

pub(super) struct Markdown;

impl Reporter for Markdown {
    fn report(&self, run: &Run, out: &mut dyn Write) -> io::Result<()> {
        writeln!(
            out,
            "## offcheck: {}, {}\n",
            summary::word(run),
            summary::total(run)
        )?;
        writeln!(
            out,
            "{}\n",
            code(&format!("offcheck {}", shell(&run.setup.command)))
        )?;
        for (name, build) in &run.setup.toolchains {
            writeln!(out, "- {}: {}", code(name), prose(&build.version))?;
        }
        let mut groups = group::by_cause(&run.outcomes, &run.setup);
        groups.retain(|group| {
            let finding = group.first().finding;
            finding.excuse.is_none() && finding.cause.class() != Class::Note
        });
        let edits = edits::extract(&mut groups, run, &Directives::of(run));
        section("Edits", &edits, out)?;
        for edit in &edits {
            writeln!(out, "\n**{}**", prose(&edit.lead().headline))?;
            if let Some(effects) = edit.effects() {
                writeln!(out, "\nIt changes: {}.", prose(&effects))?;
            }
            example(edit.lead(), out)?;
            for part in &edit.parts[1..] {
                writeln!(out, "\nWith it: {}.", prose(&part.headline))?;
                example(part, out)?;
            }
        }
        section("Other findings", &groups, out)?;
        for group in &groups {
            finding(group, out)?;
        }
        let whole = run
            .corpus_findings
            .iter()
            .map(|(finding, _)| finding.cause.title());
        let whole = Vec::from_iter(whole.chain(run.errors.iter().map(ToString::to_string)));
        section("Errors", &whole, out)?;
        whole
            .iter()
            .try_for_each(|text| writeln!(out, "{}", fenced("text", text)))?;
        writeln!(out, "\n### What was checked\n")?;
        for (setting, tally) in summary::rows(run) {
            writeln!(out, "- {}: {tally}", prose(&setting))?;
        }
        let notes = summary::notes(run);
        notes
            .iter()
            .try_for_each(|note| writeln!(out, "- {}", prose(note)))
    }
}

fn section<T>(title: &str, items: &[T], out: &mut dyn Write) -> io::Result<()> {
    match items.is_empty() {
        true => Ok(()),
        false => writeln!(out, "\n### {title}"),
    }
}

fn example(part: &Part<'_>, out: &mut dyn Write) -> io::Result<()> {
    let Form { example, quote, .. } = part.shown();
    if !part.repeats_place {
        writeln!(out, "\nFor example at {}:", code(&example.place()))?;
        if let Some(quote) = quote {
            write!(out, "\n{}", fenced("text", &quote.to_string()))?;
        }
    }
    let lines = Vec::from_iter(Form::signed(example.values().unwrap_or_default()));
    write!(out, "\n{}", fenced("diff", &lines.join("\n")))?;
    match part.other_forms() {
        Some(forms) => writeln!(out, "\nIt has {forms}."),
        None => Ok(()),
    }
}

fn finding(group: &Group<'_>, out: &mut dyn Write) -> io::Result<()> {
    let first = group.first();
    let title = format!("{}: {}", first.finding.heading(), group.headline());
    writeln!(out, "\n**{}**\n", prose(&title))?;
    let places = group::partition(group.members.iter(), |member| member.place());
    let places = places.iter().map(|members| code(&members[0].place()));
    writeln!(out, "At {}.", abridge(places, 3))?;
    let detail = Vec::from_iter(first.finding.detail.lines().take(DETAIL_LINES));
    match detail.is_empty() {
        true => Ok(()),
        false => write!(out, "\n{}", fenced("text", &detail.join("\n"))),
    }
}
