//! The differences between two sets of facts.

use std::collections::BTreeSet;

use super::{Facts, Subject};

use crate::model::FactChange;

#[derive(Debug)]
pub(crate) struct Change<'f> {
    pub(crate) subject: &'f Subject,
    pub(crate) property: &'f str,
    pub(crate) expected: Option<&'f str>,
    pub(crate) found: Option<&'f str>,
}

pub(crate) fn compare<'f>(expected: &'f Facts, found: &'f Facts) -> Vec<Change<'f>> {
    let mut changes = Vec::new();
    let mut olds = expected.subjects.iter().peekable();
    let mut news = found.subjects.iter().peekable();
    loop {
        let heads = [olds.peek(), news.peek()];
        let Some(subject) = heads.into_iter().flatten().map(|head| head.0).min() else {
            return changes;
        };
        let [old, new] = [&mut olds, &mut news]
            .map(|side| side.next_if(|head| head.0 == subject).map(|head| head.1));
        match (old, new) {
            (Some(old), Some(new)) if old == new => {}
            (Some(old), Some(new)) => {
                let properties: BTreeSet<_> = old
                    .iter()
                    .chain(new)
                    .map(|(property, _)| property)
                    .collect();
                for property in properties {
                    let [expected, found] =
                        [expected, found].map(|facts| facts.value(subject, property));
                    if expected != found {
                        changes.push(Change {
                            subject,
                            property,
                            expected,
                            found,
                        });
                    }
                }
            }
            (old, new) => changes.push(Change {
                subject,
                property: FactChange::PRESENCE,
                expected: old.map(|_| "present"),
                found: new.map(|_| "present"),
            }),
        }
    }
}
