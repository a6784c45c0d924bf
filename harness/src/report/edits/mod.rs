//! An edit as every format tells it: once, with what comes with it, and with an example.

mod together;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::{
    directives::{Directives, Quote},
    extent,
    group::{Group, Member, partition},
    text::count,
};
use crate::model::{Check, Device, FactChange, Outcome, Run};

/// What stands for the value of a fact or a part that one side lacks.
pub(super) const ABSENT: &str = "(absent)";
/// How many findings of a form are tried as its example.
const EXAMPLES: usize = 50;

/// The edits that always come together. Only reports join them: a baseline lists each part.
pub(super) struct EditView<'r> {
    /// The first part leads, and the others occur only with it.
    pub(super) parts: Vec<Part<'r>>,
}

pub(super) struct Part<'r> {
    pub(super) group: Group<'r>,
    /// Such as "an `attach` slot was added, in 31 launches of 20 cases".
    pub(super) headline: String,
    /// The best example comes first.
    pub(super) forms: Vec<Form<'r>>,
    /// Whether its example has the place and the directive of the part before it.
    pub(super) repeats_place: bool,
}

/// The findings of one exact form of an edit.
pub(super) struct Form<'r> {
    pub(super) members: Vec<Member<'r>>,
    pub(super) example: Member<'r>,
    pub(super) quote: Option<Quote<'r>>,
}

/// Takes the changed facts that fail the run out of `groups`.
pub(super) fn extract<'r>(
    groups: &mut Vec<Group<'r>>,
    run: &Run,
    directives: &Directives<'r>,
) -> Vec<EditView<'r>> {
    let is_edit = |group: &mut Group<'_>| {
        let Member { finding, edit, .. } = group.first();
        edit.is_some() && finding.cause.check() == Check::Diff && finding.excuse.is_none()
    };
    let edits = groups.extract_if(.., is_edit).collect();
    together::gather(edits, run)
        .into_iter()
        .map(|groups| EditView::new(groups, run, directives))
        .collect()
}

impl<'r> EditView<'r> {
    fn new(groups: Vec<Group<'r>>, run: &Run, directives: &Directives<'r>) -> Self {
        // The parts share their examples where they can, so that few directives show them all.
        let mut places = BTreeSet::new();
        let mut parts = Vec::new();
        for group in groups {
            let part = Part::new(group, &places, run, directives);
            places.insert(part.shown().example.place());
            parts.push(part);
        }
        let mut ordered = Vec::new();
        for alike in partition(parts.into_iter(), |part| part.shown().example.place()) {
            for (index, mut part) in alike.into_iter().enumerate() {
                let has_same_quote = |last: &Part<'_>| last.shown().quote == part.shown().quote;
                part.repeats_place = index > 0 && ordered.last().is_some_and(has_same_quote);
                ordered.push(part);
            }
        }
        Self { parts: ordered }
    }

    pub(super) fn lead(&self) -> &Part<'r> {
        &self.parts[0]
    }

    /// The facts that it changes, as in "launch map-types, sizes; kernel parameters", if there are
    /// several and no title names them.
    pub(super) fn effects(&self) -> Option<String> {
        let groups = self.parts.iter().map(|part| &part.group);
        let summarized = groups.filter(|group| group.is_summarized());
        let mut effects: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for member in summarized.flat_map(|group| &group.members) {
            let cause = &member.finding.cause;
            let (difference, name) = cause.difference().zip(cause.name())?;
            let property = name.rsplit(' ').next()?.to_owned();
            if property != FactChange::PRESENCE && !property.ends_with(char::is_numeric) {
                effects
                    .entry(difference.noun())
                    .or_default()
                    .insert(property);
            }
        }
        let is_several = effects.values().map(BTreeSet::len).sum::<usize>() > 1;
        let describe = |(noun, properties): (_, BTreeSet<_>)| {
            format!("{noun} {}", Vec::from_iter(properties).join(", "))
        };
        is_several.then(|| Vec::from_iter(effects.into_iter().rev().map(describe)).join("; "))
    }
}

impl<'r> Part<'r> {
    /// `places` are those of the examples that the edit has already.
    fn new(
        group: Group<'r>,
        places: &BTreeSet<String>,
        run: &Run,
        directives: &Directives<'r>,
    ) -> Self {
        let members = group.members.iter().copied();
        let mut forms: Vec<_> = partition(members, |member| member.edit.map(|edit| &edit.pattern))
            .into_iter()
            .map(|members| Form::new(members, places, directives))
            .collect();
        forms.sort_by_cached_key(|form| {
            // A slot or a call says more than the lists that change with it.
            let is_item = form.example.edit.is_some_and(|edit| edit.example.is_some());
            let fitness = fitness(&form.example, form.quote.as_ref(), places);
            Reverse((is_item, fitness, form.members.len()))
        });
        let headline = group.headline() + &only_on(&group, run).unwrap_or_default();
        Self {
            group,
            headline,
            forms,
            repeats_place: false,
        }
    }

    /// The form that stands for the others in a brief report.
    pub(super) fn shown(&self) -> &Form<'r> {
        &self.forms[0]
    }

    /// Says how many forms that leaves out.
    pub(super) fn other_forms(&self) -> Option<String> {
        (self.forms.len() > 1).then(|| count(self.forms.len() - 1, "other form"))
    }
}

impl<'r> Form<'r> {
    fn new(
        members: Vec<Member<'r>>,
        places: &BTreeSet<String>,
        directives: &Directives<'r>,
    ) -> Self {
        let tried = members.iter().take(EXAMPLES);
        let (example, quote) = tried
            .map(|member| (*member, directives.quote(member)))
            .min_by_key(|(member, quote)| Reverse(fitness(member, quote.as_ref(), places)))
            .expect("a form has a finding");
        Self {
            members,
            example,
            quote,
        }
    }

    /// The old value as `- old` and the new one as `+ new`, without the one that is absent.
    pub(super) fn signed<T: AsRef<str>>(values: [T; 2]) -> impl Iterator<Item = String> {
        let signed = ['-', '+'].into_iter().zip(values);
        signed
            .filter(|(_, value)| value.as_ref() != ABSENT)
            .map(|(sign, value)| format!("{sign} {}", value.as_ref()))
    }
}

/// Orders examples: the best has one certain directive, which the edit quotes already.
fn fitness(
    example: &Member<'_>,
    quote: Option<&Quote<'_>>,
    places: &BTreeSet<String>,
) -> impl Ord + use<> {
    (
        quote.map(|quote| Reverse(quote.choices)),
        places.contains(&example.place()),
        example.finding.line.is_some(),
    )
}

/// Names the devices of an edit, unless they are all that its cases were compared on.
fn only_on(group: &Group<'_>, run: &Run) -> Option<String> {
    let name = |outcome: &Outcome| outcome.device.map(Device::name);
    let members = group.members.iter();
    let showing: BTreeSet<_> = members.filter_map(|member| name(member.outcome)).collect();
    let cases = extent::cases(&group.members);
    let compared = run
        .outcomes
        .iter()
        .filter(|outcome| cases.contains(outcome.case.as_path()));
    (showing != compared.filter_map(name).collect())
        .then(|| format!(", on {}", Vec::from_iter(showing).join(", ")))
}
