//! Turns conflicts into faults: decides which are worth a report, and whose mistake they are.

use rustc_hash::FxHashSet;

use super::{
    cells::{Conflict, Stamp},
    locks::Locks,
    order::Order,
};
use crate::{
    checks::blame,
    model::{Culprit, Direction, Fault, Findings, Owner, Problem, Race, Space, View},
};

#[derive(Default)]
pub(super) struct Reporter {
    /// The pairs of instructions that have been judged in this launch, with their allocation.
    judged: FxHashSet<([u32; 2], u64, [bool; 2])>,
}

impl Reporter {
    #[inline]
    pub(super) fn report(
        &mut self,
        view: View<'_>,
        order: &Order,
        locks: &Locks,
        conflicts: &[Conflict],
        findings: &mut Findings,
    ) {
        for conflict in conflicts {
            let pcs = [conflict.later.point.pc, conflict.earlier.point.pc];
            let is_locked = locks.cover(conflict);
            if self
                .judged
                .insert((pcs, conflict.base, [conflict.is_same_value, is_locked]))
            {
                report(view, order, conflict, is_locked, findings);
            }
        }
    }
}

#[cold]
fn report(
    view: View<'_>,
    order: &Order,
    conflict: &Conflict,
    is_locked: bool,
    findings: &mut Findings,
) {
    let kernel = view.block.kernel;
    let stamps = [conflict.later, conflict.earlier];
    let place = view.describe(conflict.base + conflict.offset);
    let owner = place.owner();
    let is_in_runtime = is_locked
        || stamps
            .iter()
            .all(|stamp| blame::is_in_runtime(kernel, stamp.point.pc, &place));
    // In an SPMD kernel, every thread may repeat the stores to a team's own variables.
    let is_mapped = Space::Global.holds(conflict.base) && owner != Some(&Owner::Heap);
    if conflict.is_same_value && (is_in_runtime || !is_mapped) {
        return;
    }
    // libgomp orders its own state without fences. The other two swap a byte through its whole word,
    // after a plain load in their caller, so only their races with a write count.
    let libraries = stamps.map(|stamp| blame::gccs_library_at(kernel, stamp.point.pc));
    let swaps = |own: &Option<&str>| matches!(own, Some("libgcc" | "libatomic"));
    let is_libgomps = libraries.contains(&Some("libgomp")) && !libraries.contains(&None);
    let actions = [conflict.later.action, conflict.earlier.action];
    let has_read = actions.iter().any(|own| own.direction == Direction::Read);
    if is_libgomps || has_read && libraries.iter().any(swaps) {
        return;
    }
    let mut lines = stamps.map(|stamp| blame::line_key(kernel, stamp.point.pc, owner));
    lines.sort_unstable();
    let label = blame::label(view, Some(&place));
    let key = |is_same_value: bool| blame::key(("race", lines, label, is_locked, is_same_value));
    if findings.seen.contains(&key(false)) || !findings.admits(key(conflict.is_same_value)) {
        return;
    }

    let is_in_one_block = conflict.later.block == conflict.earlier.block;
    let is_sequential = |stamp: &Stamp| blame::is_sequential(view, stamp.thread());
    let culprit = if is_in_runtime {
        Culprit::Runtime
    } else if is_in_one_block && stamps.iter().all(is_sequential) {
        Culprit::Compiler
    } else {
        Culprit::Program
    };
    let action = conflict.later.action;
    let problem = Problem::Race(Race {
        later: action.direction,
        earlier: conflict.earlier.action.direction,
        size: action.atomic.is_none().then_some(action.size.into()),
        is_same_value: conflict.is_same_value,
        is_locked,
        has_narrow_scope: !is_in_one_block && order.has_narrow_scope,
    });
    let sites = stamps.map(|stamp| view.site(stamp.block, stamp.thread(), stamp.point));
    // An error says all that a warning about the same instruction would.
    findings.pending.retain(|other| {
        !matches!(other.problem, Problem::Race(race) if race.is_same_value)
            || other.sites[0].instructions != sites[0].instructions
    });
    findings.pending.push(Fault {
        culprit,
        ..Fault::in_kernel(problem, kernel, sites.into()).at(place)
    });
}
