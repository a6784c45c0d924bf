//! Reports bits that were never written when they decide something: a branch, an address, what
//! `printf` prints, or a result in global memory.
//!
//! Memory and the machine's values know which of their bits are defined. Merely copying undefined
//! bits is no fault, since every copy of a struct with padding does it.

use super::blame;
use crate::model::{
    Culprit, Event, Fault, Findings, Observer, Owner, Place, Problem, Undefined, View,
};

pub(super) struct Uninitialized;

impl Observer for Uninitialized {
    #[inline(always)]
    fn observe(&mut self, event: &Event<'_>, findings: &mut Findings) {
        if let Event::Undefined(view, undefined) = event {
            report(*view, undefined, findings);
        }
    }
}

fn report(view: View<'_>, undefined: &Undefined, findings: &mut Findings) {
    let kernel = view.block.kernel;
    let owner = undefined.place.as_ref().and_then(Place::owner);
    // One load is one fault, however many uses follow from it.
    let line = blame::line_key(kernel, undefined.origin.pc, owner);
    if !findings.admits(blame::key((
        "uninitialized",
        line,
        blame::label(view, undefined.place.as_ref()),
    ))) {
        return;
    }
    let problem = match undefined.place {
        Some(_) => Problem::Uninitialized(undefined.usage),
        None => Problem::AbsentLane(undefined.usage),
    };
    let sites = [undefined.point, undefined.origin]
        .map(|point| view.site(view.block.position, undefined.thread, point));
    // Memory does not keep where undefined bits came from, and a reduction passes the program's on.
    let is_runtimes = |place| {
        blame::is_in_runtime(kernel, undefined.point.pc, place)
            && !owner.is_some_and(Owner::is_for_reductions)
    };
    findings.pending.push(Fault {
        place: undefined.place.clone(),
        culprit: match undefined.place.as_ref().is_some_and(is_runtimes) {
            true => Culprit::Runtime,
            false => Culprit::Program,
        },
        ..Fault::in_kernel(problem, kernel, sites.into())
    });
}
