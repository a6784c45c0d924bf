//! The report for people: each cause once, in a compiler's manner, then a summary.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Write},
};

use anstyle::{AnsiColor, Style};

use super::{
    Reporter,
    edits::EditView,
    group::{self, Group, Member},
    summary,
    text::{abridge, count, printable, shell},
};
use crate::model::{Check, Class, Finding, Run, Scope, Status, Verdict};

const ERROR: Style = AnsiColor::Red.on_default().bold();
const NOTICE: Style = AnsiColor::Yellow.on_default().bold();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const BOLD: Style = Style::new().bold();

/// Without `--verbose`, these limit a cause's variants, a list's names and the lines of detail.
const VARIANTS: usize = 3;
const NAMES: usize = 3;
const DETAIL_LINES: usize = 40;
/// More edits than this are told briefly, as release notes.
const EDITS: usize = 5;
/// A value longer than this is treated as a list, and only the items that differ are shown.
const VALUE_WIDTH: usize = 160;

pub(super) struct Terminal {
    pub(super) verbose: bool,
}

impl Reporter for Terminal {
    fn report(&self, run: &Run, out: &mut dyn Write) -> io::Result<()> {
        let groups = group::by_cause(&run.outcomes);
        let (aside, open): (Vec<_>, Vec<_>) = groups.iter().partition(|group| {
            let Member {
                outcome, finding, ..
            } = group.first();
            finding.excuse.is_some()
                || finding.cause.class() == Class::Note && outcome.scope != Scope::Alone
        });
        if self.verbose {
            aside.iter().try_for_each(|group| self.group(group, out))?;
            unapplied_lines(run, out)?;
        } else {
            briefly(&aside, out)?;
        }
        let (edits, mut others): (Vec<_>, Vec<_>) = open
            .into_iter()
            .map(|group| (group, EditView::new(group, run)))
            .partition(|(_, view)| view.is_some());
        if edits.len() > EDITS && !self.verbose {
            // Between releases nearly every module's text differs, which says little.
            let is_text = |group: &Group<'_>| {
                let finding = group.first().finding;
                finding.cause.check() == Check::Diff && !finding.diff.is_empty()
            };
            for (group, _) in others.extract_if(.., |(group, _)| is_text(group)) {
                heading(
                    group.first().finding,
                    &(group.title() + &group.extent()),
                    out,
                )?;
            }
            release_notes(edits.into_iter().filter_map(|(_, view)| view), out)?;
        } else {
            edits
                .iter()
                .try_for_each(|(group, _)| self.group(group, out))?;
        }
        others
            .iter()
            .try_for_each(|(group, _)| self.group(group, out))?;
        for (finding, command) in &run.corpus_findings {
            heading(finding, &finding.cause.title(), out)?;
            self.detail(&finding.detail, out)?;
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
        self.unusable(run, out)?;
        self.errors(run, out)?;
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

/// Prints a line for each kind of thing that was not checked. Known findings are only counted, in
/// the summary.
fn briefly(groups: &[&Group<'_>], out: &mut dyn Write) -> io::Result<()> {
    let members = groups.iter().flat_map(|group| &group.members);
    let unchecked = members.filter(|member| member.finding.verdict() != Verdict::Known);
    let text = |finding: &Finding| {
        finding
            .excuse
            .clone()
            .unwrap_or_else(|| finding.cause.title())
    };
    let kinds = group::partition(unchecked, |member| text(member.finding));
    for members in &kinds {
        let cases: BTreeSet<_> = members
            .iter()
            .map(|member| member.outcome.case.display().to_string())
            .collect();
        let (finding, cases) = (members[0].finding, printable(&abridge(cases, 1)));
        writeln!(
            out,
            "{NOTICE}{}{NOTICE:#}: {cases}: {}",
            finding.heading(),
            printable(&text(finding))
        )?;
    }
    if kinds.is_empty() {
        Ok(())
    } else {
        writeln!(out)
    }
}

/// Prints each edit in a few lines, with one example.
fn release_notes<'r>(
    edits: impl Iterator<Item = EditView<'r>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut last = None;
    for view in edits {
        let example = *last.insert(view.example());
        heading(example.finding, &view.headline, out)?;
        if let Some(effects) = &view.effects {
            writeln!(out, "  changes: {}", printable(effects))?;
        }
        let others = view.other_forms().map(|forms| format!(" (and {forms})"));
        writeln!(
            out,
            "  --> {}{}",
            printable(&example.place()),
            others.unwrap_or_default()
        )?;
        let values = abridged(example.values().unwrap_or_default());
        for (sign, value) in ['-', '+'].into_iter().zip(values) {
            if value != "(absent)" {
                writeln!(out, "    {sign} {}", printable(&value))?;
            }
        }
    }
    let Some(Member { outcome, .. }) = last else {
        return Ok(());
    };
    let (old, new) = (printable(&outcome.reference), printable(&outcome.candidate));
    writeln!(
        out,
        "`-` is {old} and `+` is {new}; --verbose shows each form, its facts and how to rerun it\n"
    )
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

/// Renders one cause in full, as plain text.
pub(super) fn describe(group: &Group<'_>) -> String {
    let mut text = Vec::new();
    Terminal { verbose: false }
        .group(group, &mut text)
        .expect("memory takes any write");
    anstream::adapter::strip_str(String::from_utf8_lossy(&text).trim_end()).to_string()
}

impl Terminal {
    fn limit(&self, brief: usize) -> usize {
        if self.verbose { usize::MAX } else { brief }
    }

    fn unusable(&self, run: &Run, out: &mut dyn Write) -> io::Result<()> {
        let mut reasons: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for input in &run.unusable {
            let line = input.line.map(|line| format!(":{line}"));
            let place = format!("{}{}", input.path.display(), line.unwrap_or_default());
            reasons.entry(&input.reason).or_default().push(place);
        }
        for (reason, places) in &reasons {
            let number = count(places.len(), "input");
            writeln!(
                out,
                "{NOTICE}not used{NOTICE:#}: {number}: {}",
                printable(reason)
            )?;
            writeln!(
                out,
                "  --> {}\n",
                printable(&abridge(places, self.limit(NAMES)))
            )?;
        }
        Ok(())
    }

    /// Prints each error message once, with the cases that it affected.
    fn errors(&self, run: &Run, out: &mut dyn Write) -> io::Result<()> {
        for errors in group::partition(run.errors.iter(), |error| &error.message) {
            let places: Vec<_> = errors.iter().filter_map(|error| error.place()).collect();
            match places.len() {
                0 | 1 => writeln!(
                    out,
                    "{ERROR}error{ERROR:#}: {}\n",
                    printable(&errors[0].to_string())
                )?,
                _ => {
                    let places = printable(&abridge(places, self.limit(NAMES)));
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

    fn group(&self, group: &Group<'_>, out: &mut dyn Write) -> io::Result<()> {
        let Member {
            outcome, finding, ..
        } = *group.first();
        heading(finding, &(group.title() + &group.extent()), out)?;
        let mut variants = group.variants(self.verbose);
        let mut shown = self.limit(VARIANTS);
        let has_effects = group.is_summarized();
        if has_effects && !self.verbose {
            // One example shows each fact that the edit changes.
            let mut titles = BTreeSet::new();
            variants.sort_by_cached_key(|own| !titles.insert(own[0].finding.cause.title()));
            shown = titles.len().max(VARIANTS);
        }
        for members in variants.iter().take(shown) {
            if has_effects {
                writeln!(out, "  {}", members[0].finding.cause.title())?;
            }
            self.variant(members, out)?;
            if self.verbose && variants.len() > 1 && finding.cause.difference().is_none() {
                field(
                    "in",
                    &Group {
                        members: members.clone(),
                    }
                    .settings(),
                    out,
                )?;
            }
        }
        if let Some(hidden) = variants
            .len()
            .checked_sub(shown)
            .filter(|hidden| *hidden > 0)
        {
            writeln!(
                out,
                "  and {} of this change; --verbose shows all",
                count(hidden, "other form")
            )?;
        }
        field("with", &group.settings(), out)?;
        if let Some(excuse) = &finding.excuse {
            field("because", excuse, out)?;
        } else if let Some(name) = finding.cause.allowance() {
            field("accept", &shell(&["--allow".to_owned(), name]), out)?;
        }
        if finding.cause.check() == Check::Golden && finding.cause.class() == Class::Fault {
            let mut command = outcome.rerun.clone();
            command.insert(2.min(command.len()), "--bless".to_owned());
            field("bless", &shell(&command), out)?;
        } else {
            field("rerun", &shell(&outcome.rerun), out)?;
        }
        writeln!(out)
    }

    /// Prints findings that report the same change for different subjects.
    fn variant(&self, members: &[Member<'_>], out: &mut dyn Write) -> io::Result<()> {
        let Member {
            outcome, finding, ..
        } = members[0];
        writeln!(out, "  --> {}", printable(&members[0].place()))?;
        if let Some(variant) = &outcome.variant {
            field("variant", variant, out)?;
        }
        if let Some(fact) = finding
            .cause
            .name()
            .filter(|_| finding.cause.allowance().is_none())
        {
            field("fact", &fact, out)?;
        }
        if let Some(difference) = finding.cause.difference() {
            let whole = [&difference.expected, &difference.found]
                .map(|value| value.as_deref().unwrap_or("(absent)"));
            self.values(whole, outcome.sides(finding), out)?;
            // A list of types or sizes does not show all of the slot that changed.
            let is_whole = |part: &[&str; 2]| (0..2).all(|side| part[side].ends_with(whole[side]));
            let part = members[0].values().filter(|part| !is_whole(part));
            for (name, value) in ["part was", "part is"]
                .into_iter()
                .zip(part.into_iter().flatten())
            {
                field(name, value, out)?;
            }
        }
        self.detail(&finding.detail, out)?;
        if self.verbose {
            self.detail(&finding.diff, out)?;
        } else if !finding.diff.is_empty() {
            self.detail("--verbose shows the diff", out)?;
        }
        for (name, text) in [
            ("effect", finding.cause.effect()),
            ("advice", finding.advice.as_deref()),
        ] {
            text.iter().try_for_each(|text| field(name, text, out))?;
        }
        let own = members[0].label(outcome);
        let others: BTreeSet<_> = members
            .iter()
            .map(|member| member.label(outcome))
            .filter(|label| *label != own)
            .collect();
        if others.is_empty() {
            Ok(())
        } else {
            field("also", &abridge(&others, self.limit(NAMES)), out)
        }
    }

    fn values(&self, values: [&str; 2], labels: [&str; 2], out: &mut dyn Write) -> io::Result<()> {
        let values = match self.verbose {
            true => values.map(str::to_owned),
            false => abridged(values),
        };
        let width = values
            .iter()
            .map(|value| value.chars().count())
            .max()
            .unwrap_or(0)
            .min(60);
        for ((role, label), value) in ["expected", "found"].into_iter().zip(labels).zip(values) {
            field(role, &format!("{value:width$}  ({label})"), out)?;
        }
        Ok(())
    }

    fn detail(&self, text: &str, out: &mut dyn Write) -> io::Result<()> {
        let mut lines = text.lines();
        for line in lines.by_ref().take(self.limit(DETAIL_LINES)) {
            writeln!(out, "      {}", printable(line))?;
        }
        match lines.count() {
            0 => Ok(()),
            hidden => writeln!(
                out,
                "      ({}; --verbose shows all)",
                count(hidden, "more line")
            ),
        }
    }
}

fn heading(finding: &Finding, title: &str, out: &mut dyn Write) -> io::Result<()> {
    let style = match finding.cause.class() {
        _ if finding.status() == Status::Failed => ERROR,
        Class::Note => BOLD,
        _ => NOTICE,
    };
    writeln!(
        out,
        "{style}{}{style:#}: {BOLD}{}{BOLD:#}",
        finding.heading(),
        printable(title)
    )
}

fn field(name: &str, value: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{name:>12}: {}", printable(value))
}

/// Abridges two long lists by leaving out their common prefix and suffix.
fn abridged(values: [&str; 2]) -> [String; 2] {
    if values.iter().all(|value| value.len() <= VALUE_WIDTH) {
        return values.map(str::to_owned);
    }
    let has_steps = values.iter().any(|value| value.contains("; "));
    let separator = if has_steps { "; " } else { ", " };
    let [old, new] = values.map(|value| value.split(separator).collect::<Vec<_>>());
    let start = old
        .iter()
        .zip(&new)
        .take_while(|(old, new)| old == new)
        .count();
    let end = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(|(old, new)| old == new)
        .count();
    [old, new].map(|items| {
        let middle = abridge(&items[start..items.len() - end], 8);
        let parts = [
            (start > 0).then(|| format!("({start} alike)")),
            Some(middle).filter(|text| !text.is_empty()),
            (end > 0).then(|| format!("({end} alike)")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    })
}
