//! An edit as every format tells it: once, with its effects and an example.

use std::collections::BTreeSet;

use super::{
    group::{Group, Member, partition},
    text::count,
};
use crate::model::{Check, Device, Run};

pub(super) struct EditView<'r> {
    /// Such as "an `attach` slot was added, in 31 launches of 20 cases".
    pub(super) headline: String,
    pub(super) effects: Option<String>,
    /// The findings of each exact form, the commonest first.
    pub(super) forms: Vec<Vec<Member<'r>>>,
}

impl<'r> EditView<'r> {
    /// Gives `None` for a group that is not about changed facts.
    pub(super) fn new(group: &Group<'r>, run: &Run) -> Option<Self> {
        let first = group.first();
        first
            .edit
            .filter(|_| first.finding.cause.check() == Check::Diff)?;
        let devices = |outcomes: &mut dyn Iterator<Item = Option<Device>>| {
            BTreeSet::from_iter(outcomes.flatten().map(Device::name))
        };
        let own = devices(&mut group.members.iter().map(|own| own.outcome.device));
        let cases = BTreeSet::from_iter(group.members.iter().map(|own| &own.outcome.case));
        let outcomes = run.outcomes.iter().filter(|own| cases.contains(&own.case));
        let all = devices(&mut outcomes.map(|own| own.device));
        let only = (own != all).then(|| format!(", on {}", Vec::from_iter(own).join(", ")));
        let members = || group.members.iter().copied();
        let mut forms = partition(members(), |own| own.edit.map(|edit| &edit.pattern));
        // A slot or a call says more than the lists that change with it.
        forms.sort_by_key(|form| {
            let is_part = form[0].edit.is_some_and(|edit| edit.example.is_some());
            std::cmp::Reverse((is_part, form.len()))
        });
        Some(Self {
            headline: group.title() + &group.extent() + &only.unwrap_or_default(),
            effects: group.effects(),
            forms,
        })
    }

    pub(super) fn example(&self) -> Member<'r> {
        self.forms[0][0]
    }

    /// Says how many forms an example leaves out.
    pub(super) fn other_forms(&self) -> Option<String> {
        (self.forms.len() > 1).then(|| count(self.forms.len() - 1, "other form"))
    }
}

impl<'r> Member<'r> {
    /// The file and line, and what the finding is about there.
    pub(super) fn place(&self) -> String {
        let Self {
            outcome, finding, ..
        } = self;
        let file = finding.file.as_ref().unwrap_or(&outcome.case).display();
        let line = finding.line.map(|line| format!(":{line}"));
        let about = finding.about.as_ref().map(|about| format!(": {about}"));
        format!(
            "{file}{}{}",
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
        Some(values.map(|value| value.as_deref().unwrap_or("(absent)")))
    }
}
