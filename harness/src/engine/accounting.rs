//! Accounts for every rule and directive. One that applied to nothing looks like a check that
//! passed, so it is an error.

use super::{Mode, Plan, check::Record};
use crate::{
    case::{Case, Line, LineKind},
    model::{Device, Outcome, Progress, Role, RuleInput, RunError, Step, Verdict},
};

/// The lines that the mode answers for. `diff` needs no directives, but `--run` heeds `launches`.
fn lines(case: &Case, mode: Mode) -> impl Iterator<Item = Line<'_>> {
    case.lines()
        .filter(move |line| mode.is_test() || mode.runs_programs() && line.kind == LineKind::Run)
}

/// Records how each line of the case ended on this device.
pub(super) fn record_lines(plan: &Plan<'_>, device: Device, record: &mut Record) {
    for line in lines(plan.case, plan.settings.mode).filter(|_| plan.heeds_lines()) {
        let step = match line.kind {
            LineKind::Flags | LineKind::Known => Step::Compile,
            LineKind::Diagnostic => Step::Diagnostics,
            LineKind::Run => Step::Run(plan.roles().last().unwrap_or(Role::Candidate)),
            LineKind::Audit => Step::Audit,
            LineKind::Rule(RuleInput::Output) => Step::OutputRules,
            LineKind::Rule(_) => Step::Rules,
        };
        let is_blocked = record
            .coverage
            .steps
            .values()
            .any(|progress| matches!(progress, Progress::Blocked(_)));
        let progress = match (line.kind, record.coverage.steps.get(&step)) {
            _ if record.applied.contains(&line.number) => Progress::Ran,
            _ if !plan.selects(&line, device) => {
                Progress::NotApplicable("its condition does not hold".into())
            }
            (LineKind::Flags, _) => Progress::Ran,
            (LineKind::Known, _) => {
                Progress::NotApplicable("the check that it excuses did not run".into())
            }
            (_, Some(progress)) if *progress != Progress::Ran => progress.clone(),
            _ if is_blocked => Progress::blocked(),
            (LineKind::Run, _) => Progress::NotApplicable(
                "a `launches` line with a larger number overrides it".into(),
            ),
            _ => {
                Progress::NotApplicable("it is for a compile that the case expects to fail".into())
            }
        };
        record.coverage.lines.insert(line.number, progress);
    }
}

/// The errors for one case's lines that applied to nothing. A run is full if no option narrowed its
/// toolchains or devices; otherwise only a line that no run could apply is an error. Such a line is
/// recorded as skipped, so that its case does not pass.
pub(super) fn unapplied(
    plans: &[Plan<'_>],
    outcomes: &mut [Outcome],
    is_full: bool,
) -> Vec<RunError> {
    let Some(Plan { case, settings, .. }) = plans.first() else {
        return Vec::new();
    };
    let error = |line: Line<'_>| {
        let is_selected = |outcome: &Outcome| {
            let mut own = plans
                .iter()
                .filter(|plan| plan.reference.name == outcome.reference);
            own.any(|plan| {
                outcome
                    .device
                    .is_some_and(|device| plan.selects(&line, device))
            })
        };
        let mut reason = None;
        for outcome in outcomes.iter() {
            match outcome.coverage.lines.get(&line.number)? {
                // The skip or the failure is reported, and explains this too.
                Progress::Ran | Progress::Skipped(_) => return None,
                Progress::Blocked(_) if outcome.verdict() > Verdict::Known => return None,
                Progress::Blocked(_) => reason = Some("a known failure leaves it nothing to check"),
                Progress::NotApplicable(why) if is_selected(outcome) => {
                    reason = reason.or(Some(why))
                }
                Progress::NotApplicable(_) => {}
            }
        }
        let is_excused = match line.kind {
            // It may be for a sanitizer, or for a runtime that this machine lacks.
            LineKind::Known => reason.is_some(),
            // It may record the fault of a release that is no reference.
            LineKind::Audit if reason.is_none() => return None,
            _ => false,
        };
        let reason = case.why_never_applies(&line).or_else(|| {
            let in_full_run = is_full && settings.mode.is_test() && !is_excused;
            in_full_run.then(|| {
                reason
                    .unwrap_or("its condition holds for none of the case's toolchains and devices")
            })
        })?;
        let reason = reason.to_owned();
        for outcome in outcomes.iter_mut() {
            outcome
                .coverage
                .lines
                .insert(line.number, Progress::Skipped(reason.clone().into()));
        }
        let (path, noun) = (case.path.display(), line.noun());
        let message = format!(
            "{path}:{}: this {noun} applied to nothing: {reason}",
            line.number
        );
        Some(RunError::new(Some(case.path.clone()), message))
    };
    lines(case, settings.mode).filter_map(error).collect()
}
