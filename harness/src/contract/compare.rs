//! The differences between two sets of facts.

use std::collections::BTreeSet;

use super::{Facts, Subject};

/// The property that changes when only one side has the subject at all.
pub(crate) const PRESENCE: &str = "presence";

#[derive(Debug)]
pub(crate) struct Change<'f> {
    pub(crate) subject: &'f Subject,
    pub(crate) property: &'f str,
    pub(crate) expected: Option<&'f str>,
    pub(crate) found: Option<&'f str>,
}

pub(crate) fn compare<'f>(expected: &'f Facts, found: &'f Facts) -> Vec<Change<'f>> {
    let mut changes = Vec::new();
    let subjects: BTreeSet<_> = expected
        .subjects
        .keys()
        .chain(found.subjects.keys())
        .collect();
    for subject in subjects {
        match (expected.subjects.get(subject), found.subjects.get(subject)) {
            (Some(old), Some(new)) if old == new => {}
            (Some(old), Some(new)) => {
                let properties: BTreeSet<_> = old
                    .iter()
                    .chain(new)
                    .map(|(property, _)| property)
                    .collect();
                for property in properties {
                    let (expected, found) = (
                        expected.value(subject, property),
                        found.value(subject, property),
                    );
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
                property: PRESENCE,
                expected: old.map(|_| "present"),
                found: new.map(|_| "present"),
            }),
        }
    }
    changes
}
