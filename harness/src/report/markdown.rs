//! The summary in Markdown, for a pull request or release notes.

use std::io::{self, Write};

use super::{
    Reporter,
    edits::EditView,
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
        let mut groups = group::by_cause(&run.outcomes);
        groups.retain(|group| {
            let finding = group.first().finding;
            finding.excuse.is_none() && finding.cause.class() != Class::Note
        });
        let views = groups
            .iter()
            .map(|group| (group, EditView::new(group, run)));
        let (edits, others): (Vec<_>, Vec<_>) = views.partition(|(_, view)| view.is_some());
        section("Edits", &edits, out)?;
        for view in edits.iter().filter_map(|(_, view)| view.as_ref()) {
            edit(view, out)?;
        }
        section("Other findings", &others, out)?;
        for (group, _) in others {
            finding(group, out)?;
        }
        let whole = run.corpus_findings.iter().map(|(own, _)| own.cause.title());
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

fn edit(view: &EditView<'_>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\n**{}**\n", prose(&view.headline))?;
    if let Some(effects) = &view.effects {
        writeln!(out, "It changes: {}.\n", prose(effects))?;
    }
    let example = view.example();
    let others = view.other_forms().map(|forms| format!(" (it has {forms})"));
    writeln!(
        out,
        "For example at {}{}:\n",
        code(&example.place()),
        others.unwrap_or_default()
    )?;
    let [old, new] = example.values().unwrap_or_default();
    write!(out, "{}", fenced("diff", &format!("- {old}\n+ {new}")))
}

fn finding(group: &Group<'_>, out: &mut dyn Write) -> io::Result<()> {
    let first = group.first();
    let title = format!(
        "{}: {}{}",
        first.finding.heading(),
        group.title(),
        group.extent()
    );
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
