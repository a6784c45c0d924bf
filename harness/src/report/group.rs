//! Gathers the findings that share a cause, across subjects, devices and cases.

use std::{collections::HashMap, hash::Hash, path::Path};

use super::{edits::ABSENT, extent};
use crate::model::{AuditRule, Check, Class, Edit, Finding, Outcome, Party, Role, Setup};

#[derive(Clone, Copy)]
pub(super) struct Member<'r> {
    pub(super) outcome: &'r Outcome,
    pub(super) finding: &'r Finding,
    /// A finding is a member once for each of its distinct edits.
    pub(super) edit: Option<&'r Edit>,
}

/// The findings that share a cause. A group is never empty.
pub(super) struct Group<'r> {
    pub(super) title: String,
    pub(super) members: Vec<Member<'r>>,
}

/// Groups the members by key, in the order of first appearance.
pub(super) fn partition<T, K: Hash + Eq>(
    members: impl Iterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut indices = HashMap::new();
    let mut groups: Vec<Vec<_>> = Vec::new();
    for member in members {
        let index = *indices.entry(key(&member)).or_insert(groups.len());
        if index == groups.len() {
            groups.push(Vec::new());
        }
        groups[index].push(member);
    }
    groups
}

/// One failure of one compiler is one group, whatever its devices, references and roles.
pub(super) fn by_cause<'r>(
    outcomes: impl IntoIterator<Item = &'r Outcome>,
    setup: &Setup,
) -> Vec<Group<'r>> {
    let members = outcomes.into_iter().flat_map(|outcome| {
        outcome.findings.iter().flat_map(move |finding| {
            let edits = partition(finding.edits.iter(), |edit| (&edit.summary, &edit.pattern));
            let whole = edits.is_empty().then_some(None);
            let edits = edits.into_iter().map(|alike| Some(alike[0])).chain(whole);
            edits.map(move |edit| Member {
                outcome,
                finding,
                edit,
            })
        })
    });
    let is_general = |finding: &Finding| {
        matches!(finding.cause.check(), Check::Diff | Check::Golden)
            || matches!(finding.cause.class(), Class::Skipped | Class::Unsupported)
            || finding
                .cause
                .rule()
                .and_then(AuditRule::named)
                .is_some_and(AuditRule::is_unmendable)
    };
    // One fault at one place may read a little differently on each device.
    let by_place = partition(members, |member| {
        let Member {
            outcome, finding, ..
        } = *member;
        let place = (!is_general(finding)).then_some((&outcome.case, &finding.file, finding.line));
        let about = finding
            .about
            .as_ref()
            .filter(|_| finding.cause.check() == Check::Audit && !is_general(finding));
        // A compiler or a program may fail for another reason on each device.
        let may_vary = matches!(finding.cause.check(), Check::Compile | Check::Run);
        let reason = may_vary.then(|| finding.cause.kind_of_failure());
        (member.without_role(setup), place, about, reason)
    });
    let by_message = partition(by_place.into_iter(), |members| {
        let finding = members[0].finding;
        let message = (!is_general(finding)).then(|| message(finding));
        (members[0].without_role(setup), message)
    });
    let group = |places: Vec<Vec<Member<'r>>>| {
        let members: Vec<_> = places.into_iter().flatten().collect();
        let title = match parties(&members).len() {
            0 | 1 => members[0].title(),
            _ => members[0].without_role(setup).0,
        };
        Group { title, members }
    };
    by_message.into_iter().map(group).collect()
}

/// The first of the names under which the run used this compiler.
fn first_name<'s>(name: &'s str, setup: &'s Setup) -> &'s str {
    // offemit's ABIs share their files, and differ in what follows the colon.
    let build = |name: &'s str| {
        let record = setup.toolchains.get(name)?;
        Some((&record.hash, name.rsplit_once(':').map(|(_, abi)| abi)))
    };
    let mut names = setup.toolchains.keys().map(String::as_str);
    names
        .find(|other| build(other) == build(name))
        .unwrap_or(name)
}

/// The toolchains that these findings blame, each once in each of its roles.
pub(super) fn parties(members: &[Member<'_>]) -> Vec<Party> {
    let blamed = partition(members.iter().filter_map(Member::party), Party::clone);
    blamed.into_iter().map(|alike| alike[0].clone()).collect()
}

/// The names that excuses would use for the first of these findings: one for each role.
pub(super) fn facts(members: &[Member<'_>]) -> Vec<String> {
    let role = |member: &&Member<'_>| member.party().and_then(|party| party.role);
    let by_role = partition(members.iter(), role);
    let firsts = by_role.iter().map(|alike| alike[0].finding);
    let mut names = Vec::from_iter(firsts.filter_map(|finding| finding.cause.name()));
    names.dedup();
    names
}

/// What a finding says besides its title. A crash uses its gist, since stack dumps hold addresses.
pub(super) fn message(finding: &Finding) -> (Option<&str>, String) {
    match finding.cause.class() {
        Class::Crash | Class::Timeout => (None, finding.cause.kind_of_failure()),
        _ => (finding.about.as_deref(), finding.detail.clone()),
    }
}

impl<'r> Member<'r> {
    pub(super) fn file(&self) -> &'r Path {
        self.finding.file.as_ref().unwrap_or(&self.outcome.case)
    }

    /// The file and line, and what the finding is about there.
    pub(super) fn place(&self) -> String {
        let line = self.finding.line.map(|line| format!(":{line}"));
        let about = self
            .finding
            .about
            .as_ref()
            .map(|about| format!(": {about}"));
        format!(
            "{}{}{}",
            self.file().display(),
            line.unwrap_or_default(),
            about.unwrap_or_default()
        )
    }

    /// The old and the new value: of the part that was edited, or else of the whole fact.
    pub(super) fn values(&self) -> Option<[&'r str; 2]> {
        let difference = self.finding.cause.difference()?;
        let values = match self.edit.and_then(|edit| edit.example.as_ref()) {
            Some([old, new]) => [old, new],
            None => [&difference.expected, &difference.found],
        };
        Some(values.map(|value| value.as_deref().unwrap_or(ABSENT)))
    }

    /// The one of the outcome's two toolchains that the title names. A finding that was read from a
    /// report has nothing else to tell it by.
    fn party(&self) -> Option<Party> {
        if self.edit.is_some() {
            return None;
        }
        let title = self.finding.cause.title();
        let names = [&self.outcome.reference, &self.outcome.candidate];
        let mut parties = Role::BOTH.into_iter().zip(names).map(|(role, name)| Party {
            role: Some(role),
            toolchain: name.clone(),
        });
        parties.find(|party| !party.toolchain.is_empty() && title.contains(&party.to_string()))
    }

    /// Its title and its excuse, as they would read if the compiler had been checked alone.
    fn without_role(&self, setup: &Setup) -> (String, Option<String>) {
        let party = self.party();
        let reword = |text: &str| match &party {
            Some(party) => text.replace(&party.to_string(), first_name(&party.toolchain, setup)),
            None => text.to_owned(),
        };
        (
            reword(&self.title()),
            self.finding.excuse.as_deref().map(reword),
        )
    }

    /// The summary of its edit, unless it is a golden that differs.
    fn summary(&self) -> Option<&String> {
        let edit = self
            .edit
            .filter(|_| self.finding.cause.check() == Check::Diff);
        edit?.summary.as_ref()
    }

    fn title(&self) -> String {
        self.summary()
            .cloned()
            .unwrap_or_else(|| self.finding.cause.title())
    }

    /// How this finding is named in the "also" list under a finding of `first`.
    pub(super) fn label(&self, first: &Outcome) -> String {
        let case = self.outcome.case.display();
        let file = self.file().display();
        match (self.finding.cause.difference(), self.finding.line) {
            (_, Some(line)) => format!("{file}:{line}"),
            (Some(difference), None) if !difference.name.is_empty() => {
                let name = self.finding.about.as_ref().unwrap_or(&difference.name);
                if self.outcome.case == first.case {
                    name.clone()
                } else {
                    format!("{name} in {case}")
                }
            }
            _ => case.to_string(),
        }
    }
}

impl<'r> Group<'r> {
    pub(super) fn first(&self) -> &Member<'r> {
        &self.members[0]
    }

    /// The title, and how far the group reaches.
    pub(super) fn headline(&self) -> String {
        let extent = extent::describe(&self.members).map(|extent| format!(", in {extent}"));
        self.title.clone() + &extent.unwrap_or_default()
    }

    /// Why it does not fail the run. An allowed skip's excuse repeats the title.
    pub(super) fn excuse(&self) -> Option<String> {
        let first = self.first();
        let excuse = first.finding.excuse.as_ref()?;
        Some(excuse.replace(&first.title(), &self.title))
    }

    /// Whether it is an edit with a summary of its own, which may span several facts.
    pub(super) fn is_summarized(&self) -> bool {
        self.first().summary().is_some()
    }

    /// Splits the members by their values, ignoring the subject's own name in them. With `verbose`,
    /// a difference in the tool's output also splits them.
    pub(super) fn variants(&self, verbose: bool) -> Vec<Vec<Member<'r>>> {
        partition(self.members.iter().copied(), |member| {
            let finding = member.finding;
            let values = finding.cause.difference().map(|difference| {
                let general = |value: &String| match value.rsplit_once(&difference.name) {
                    Some((before, after)) if before.ends_with(['.', '@', '"']) => {
                        format!("{before}*{after}")
                    }
                    _ => value.clone(),
                };
                [&difference.expected, &difference.found].map(|value| value.as_ref().map(general))
            });
            let class = finding.cause.class();
            let shows_detail = class == Class::Skipped
                || !finding.diff.is_empty()
                || verbose && class != Class::Crash;
            (
                values,
                shows_detail.then_some(&finding.detail),
                verbose.then_some(&finding.diff),
            )
        })
    }
}
