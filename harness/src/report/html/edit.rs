//! What the page shows of one edit, above the cases: each of its forms with its values.

use std::collections::BTreeSet;

use super::compare::{self, Piece};
use crate::{
    model::{Run, Verdict},
    report::{
        edits::EditView,
        group::{Group, Member},
        text::{abridge, printable},
    },
};

const FORMS: usize = 25;
const PLACES: usize = 3;

pub(super) struct EditCard {
    pub(super) heading: String,
    pub(super) title: String,
    pub(super) headline: String,
    pub(super) verdict: Verdict,
    pub(super) effects: String,
    /// The toolchains that gave the old and the new values.
    pub(super) sides: [String; 2],
    pub(super) forms: Vec<Form>,
    /// How many forms are left out.
    pub(super) more: usize,
    /// The CSS classes by which the filters select the cases that have it.
    pub(super) classes: BTreeSet<String>,
}

pub(super) struct Form {
    pub(super) places: String,
    pub(super) values: [Vec<Piece>; 2],
}

impl EditCard {
    pub(super) fn new(group: &Group<'_>, run: &Run) -> Option<Self> {
        let view = EditView::new(group, run)?;
        let Member {
            outcome, finding, ..
        } = view.example();
        let form = |members: &Vec<Member<'_>>| {
            let [old, new] = members[0].values().unwrap_or_default();
            let first = members[0].place();
            let mut others = BTreeSet::from_iter(members.iter().map(Member::place));
            others.remove(&first);
            Form {
                places: printable(&abridge([first].into_iter().chain(others), PLACES)),
                values: compare::marked(old, new),
            }
        };
        Some(Self {
            heading: finding.heading(),
            title: printable(&group.title()),
            headline: printable(&view.headline),
            verdict: finding.verdict(),
            effects: view.effects.clone().unwrap_or_default(),
            sides: outcome.sides(finding).map(printable),
            forms: view.forms.iter().take(FORMS).map(form).collect(),
            more: view.forms.len().saturating_sub(FORMS),
            classes: BTreeSet::new(),
        })
    }
}
