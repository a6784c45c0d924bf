//! Reads a fault of version 1, where the profile decided what it meant.

use super::KnownFault;
use crate::fuzz::Profile;

/// In `entries` it excused a failure with its symptom. Elsewhere its cause left tests out.
pub(super) fn upgrade(old: KnownFault) -> impl Iterator<Item = KnownFault> {
    use Profile::{Entries, Fortran, Maps, Parallel, Units};
    let has_symptom = old.symptom.as_ref().is_some_and(|kind| !kind.is_empty());
    let excusing = has_symptom.then(|| KnownFault {
        profiles: vec![Entries],
        ..old.clone()
    });
    let leaving_out = (!old.cause.is_empty()).then(|| KnownFault {
        profiles: vec![Maps, Parallel, Units, Fortran],
        symptom: None,
        ..old
    });
    excusing.into_iter().chain(leaving_out)
}
