//! What the page shows of one edit, above the cases: its parts, and each form with its values.

use std::collections::BTreeSet;

use super::compare::{self, Piece};
use crate::{
    model::Verdict,
    report::{
        edits::{ABSENT, EditView, Form, Part},
        text::printable,
    },
};

const FORMS: usize = 25;

pub(super) struct EditCard {
    pub(super) heading: String,
    pub(super) verdict: Verdict,
    pub(super) effects: Option<String>,
    pub(super) parts: Vec<PartView>,
    /// The CSS classes by which the filters select the cases that have it.
    pub(super) classes: BTreeSet<String>,
}

pub(super) struct PartView {
    pub(super) headline: String,
    pub(super) other_forms: Option<String>,
    /// Whether the part before it shows the place and the directive of its first form.
    pub(super) repeats_place: bool,
    pub(super) forms: Vec<FormView>,
    /// How many forms are left out.
    pub(super) more: usize,
}

pub(super) struct FormView {
    pub(super) place: String,
    pub(super) doubt: Option<String>,
    pub(super) directive: Vec<(usize, String)>,
    /// The toolchains that gave the old and the new value.
    pub(super) sides: [String; 2],
    pub(super) values: [Vec<Piece>; 2],
}

impl EditCard {
    pub(super) fn new(edit: &EditView<'_>) -> Self {
        let finding = edit.lead().group.first().finding;
        Self {
            heading: finding.heading(),
            verdict: finding.verdict(),
            effects: edit.effects(),
            parts: edit.parts.iter().map(PartView::new).collect(),
            classes: BTreeSet::new(),
        }
    }
}

impl PartView {
    fn new(part: &Part<'_>) -> Self {
        let shown = part.forms.iter().take(FORMS);
        Self {
            headline: printable(&part.headline),
            other_forms: part.other_forms(),
            repeats_place: part.repeats_place,
            forms: shown.map(FormView::new).collect(),
            more: part.forms.len().saturating_sub(FORMS),
        }
    }
}

impl FormView {
    fn new(form: &Form<'_>) -> Self {
        let Form { example, quote, .. } = form;
        let [old, new] = example
            .values()
            .unwrap_or_default()
            .map(|value| if value == ABSENT { "" } else { value });
        let lines = quote.iter().flat_map(|quote| &quote.lines);
        Self {
            place: printable(&example.place()),
            doubt: quote.as_ref().and_then(|quote| quote.doubt()),
            directive: Vec::from_iter(lines.map(|(number, text)| (*number, printable(text)))),
            sides: example.outcome.sides(example.finding).map(printable),
            values: compare::marked(old, new),
        }
    }
}
