//! One cause in full: what it is, where, the expected and found values, and how to rerun it.

use std::{
    collections::BTreeSet,
    io::{self, Write},
};

use super::{BOLD, ERROR, NOTICE};
use crate::{
    model::{Check, Class, Finding, Status},
    report::{
        directives::Directives,
        edits::ABSENT,
        extent,
        group::{self, Group, Member},
        text::{abridge, count, printable, shell},
    },
};

/// Without `--verbose`, these limit a cause's variants, a list's names and the lines of detail.
const VARIANTS: usize = 3;
const NAMES: usize = 3;
const DETAIL_LINES: usize = 40;
/// A value longer than this is treated as a list, and only the items that differ are shown.
const VALUE_WIDTH: usize = 160;

pub(super) struct Entries<'r> {
    pub(super) verbose: bool,
    pub(super) directives: &'r Directives<'r>,
}

/// Renders one cause in full, as plain text.
pub(in crate::report) fn describe(group: &Group<'_>, directives: &Directives<'_>) -> String {
    let entries = Entries {
        verbose: false,
        directives,
    };
    let mut text = Vec::new();
    entries
        .entry(group, &mut text)
        .expect("memory takes any write");
    anstream::adapter::strip_str(String::from_utf8_lossy(&text).trim_end()).to_string()
}

impl Entries<'_> {
    fn limit(&self, brief: usize) -> usize {
        if self.verbose { usize::MAX } else { brief }
    }

    /// How many names a list shows.
    pub(super) fn names(&self) -> usize {
        self.limit(NAMES)
    }

    pub(super) fn entry(&self, group: &Group<'_>, out: &mut dyn Write) -> io::Result<()> {
        heading(group.first().finding, &group.headline(), out)?;
        self.body(group, out)
    }

    /// What follows the heading.
    pub(super) fn body(&self, group: &Group<'_>, out: &mut dyn Write) -> io::Result<()> {
        let Member {
            outcome, finding, ..
        } = *group.first();
        let mut variants = group.variants(self.verbose);
        let mut shown = self.limit(VARIANTS);
        let has_effects = group.is_summarized();
        if has_effects && !self.verbose {
            // One example shows each fact that the edit changes.
            let mut titles = BTreeSet::new();
            variants.sort_by_cached_key(|members| !titles.insert(members[0].finding.cause.title()));
            shown = titles.len().max(VARIANTS);
        }
        for members in variants.iter().take(shown) {
            if has_effects {
                writeln!(out, "  {}", members[0].finding.cause.title())?;
            }
            self.variant(members, out)?;
            if self.verbose && variants.len() > 1 && finding.cause.difference().is_none() {
                field("in", &extent::settings(members), out)?;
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
        let parties = group::parties(&group.members);
        if parties.len() > 1 {
            let names = Vec::from_iter(parties.iter().map(ToString::to_string));
            field("as", &names.join(" and "), out)?;
        }
        field("with", &extent::settings(&group.members), out)?;
        if let Some(excuse) = group.excuse() {
            field("because", &excuse, out)?;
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
        if let Some(quote) = self.directives.quote(&members[0]) {
            write!(out, "{}", printable(&quote.to_string()))?;
        }
        if let Some(variant) = &outcome.variant {
            field("variant", variant, out)?;
        }
        if finding.cause.allowance().is_none() {
            for fact in group::facts(members) {
                field("fact", &fact, out)?;
            }
        }
        if let Some(difference) = finding.cause.difference() {
            let whole = [&difference.expected, &difference.found]
                .map(|value| value.as_deref().unwrap_or(ABSENT));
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
        let shown = members[0].label(outcome);
        let others: BTreeSet<_> = members
            .iter()
            .map(|member| member.label(outcome))
            .filter(|label| *label != shown)
            .collect();
        if others.is_empty() {
            Ok(())
        } else {
            field("also", &abridge(&others, self.names()), out)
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

    pub(super) fn detail(&self, text: &str, out: &mut dyn Write) -> io::Result<()> {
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

pub(super) fn heading(finding: &Finding, title: &str, out: &mut dyn Write) -> io::Result<()> {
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

pub(super) fn field(name: &str, value: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{name:>12}: {}", printable(value))
}

/// Abridges two long lists by leaving out their common prefix and suffix.
pub(super) fn abridged(values: [&str; 2]) -> [String; 2] {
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
