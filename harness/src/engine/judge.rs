//! Takes plans through the checks, and gives their outcomes.

use anyhow::Result;
use rayon::prelude::*;

use super::{
    Plan, accounting,
    check::{CHECKERS, Conclusion, Member, Record},
    excuse,
    observe::{Observation, RunOfProgram},
};
use crate::{
    model::{
        Cause, Device, Failure, Finding, Outcome, Produced, Role, Sanitized, Scope, Skip, Step,
        Unsanitized,
    },
    toolchain::Execution,
};

/// The result of a plan on one device.
pub(crate) struct Judgement {
    pub(crate) device: Device,
    /// The outcome's `rerun` is left empty, since only a command knows its own arguments.
    pub(crate) outcome: Outcome,
    /// The candidate's contract for each unit that compiled, if `keeps_contracts` is set.
    pub(crate) contracts: Vec<String>,
    /// The runs of the candidate's program, if `keeps_runs` is set. After a hang there is only one.
    pub(crate) runs: Vec<Execution>,
    /// What that program produces if its clocks jump.
    pub(crate) jumped: Option<Produced>,
}

impl Plan<'_> {
    /// Judges a case that is a program of its own.
    pub(crate) fn judge(&self) -> Result<Vec<Judgement>> {
        judge_program(&[self], |_| {})?
            .into_iter()
            .next()
            .unwrap_or(Ok(Vec::new()))
    }

    /// The findings of every device, excused or not.
    pub(crate) fn findings(&self) -> Result<Vec<(Device, Finding)>> {
        let mut findings = Vec::new();
        for Judgement {
            device, outcome, ..
        } in self.judge()?
        {
            findings.extend(
                outcome
                    .findings
                    .into_iter()
                    .map(|finding| (device, finding)),
            );
        }
        Ok(findings)
    }

    /// The findings in which the failure recurs. There are none if the case no longer fails so.
    pub(crate) fn recurrences(&self, failure: &Failure) -> Result<Vec<Finding>> {
        let findings = self.findings()?.into_iter().map(|(_, finding)| finding);
        Ok(findings
            .filter(|finding| failure.recurs_as(finding))
            .collect())
    }

    /// Runs the planned checks, and returns a record for each device.
    fn check(&self) -> Result<Vec<Record>> {
        let compiles = self.compile_units()?;
        let check_device = |index| {
            let seen = Observation::new(self, &compiles, index)?;
            let mut record = Record::default();
            record
                .compiled
                .extend(self.roles().filter(|role| seen.obstacle(*role).is_none()));
            record.coverage.offload = seen.offload()?;
            record.coverage.gpu = seen.gpu();
            for checker in CHECKERS
                .iter()
                .filter(|checker| checker.is_planned(self.settings))
            {
                let is_about_runs = matches!(
                    checker.step(),
                    Step::Run(_) | Step::RunDiff | Step::Sanitize(Sanitized::Program)
                );
                let conclusion = if is_about_runs || !self.only_runs() {
                    checker.check(&seen, &mut record)?
                } else if let (Step::Sanitize(target), Some(sanitizer), Some(_)) =
                    (checker.step(), self.settings.sanitizer, self.case.script())
                {
                    Conclusion::skipped(Skip::Sanitizer(sanitizer, target, Unsanitized::RunByLit))
                } else {
                    Conclusion::NotApplicable("only the programs' runs are checked")
                };
                record.conclude(checker.step(), conclusion);
            }
            if let Some(run) = seen
                .run(Role::Candidate)
                .ok()
                .filter(|_| self.settings.keeps_runs)
            {
                record.runs.push(run.execution.clone());
                while record.runs.len() < RunOfProgram::MOST_RUNS
                    && !run.execution.output.ending.is_timeout()
                {
                    record.runs.push(self.run_again(run)?);
                }
                record.jumped = self.run_with_jumping_clock(run)?;
            }
            let kept = seen
                .modules(Role::Candidate)
                .filter(|_| self.settings.keeps_contracts);
            record
                .contracts
                .extend(kept.map(|(_, decoded)| decoded.contract.facts.to_string()));
            Ok(record)
        };
        (0..self.devices.len()).map(check_device).collect()
    }

    fn conclude(&self, device: Device, mut record: Record) -> Judgement {
        record.findings.extend(
            self.case
                .has_ignored_lines
                .then(|| Finding::new(Cause::IgnoredRunLines)),
        );
        excuse::apply(self, device, &mut record);
        accounting::record_lines(self, device, &mut record);
        let outcome = Outcome {
            case: self.case.path.clone(),
            variant: self.case.variant.clone(),
            candidate: if self.scope == Scope::Alone {
                String::new()
            } else {
                self.candidate.name.clone()
            },
            reference: self.reference.name.clone(),
            device: Some(device),
            scope: self.scope,
            findings: record.findings,
            coverage: record.coverage,
            blessed: record.blessed,
            rerun: Vec::new(),
        };
        Judgement {
            device,
            outcome,
            contracts: record.contracts,
            runs: record.runs,
            jumped: record.jumped,
        }
    }
}

/// Judges cases that are linked together, and calls `checked` as each is done. An error in one case
/// does not discard the others' results.
pub(super) fn judge_program(
    plans: &[&Plan<'_>],
    checked: impl Fn(&Plan<'_>) + Sync,
) -> Result<Vec<Result<Vec<Judgement>>>> {
    let check = |plan: &&Plan<'_>| {
        let records = plan.check();
        checked(plan);
        records
    };
    let mut results: Vec<_> = plans.par_iter().with_max_len(1).map(check).collect();
    let mut members = Vec::new();
    for (plan, records) in plans.iter().zip(&mut results) {
        let own = plan.devices.iter().zip(records.iter_mut().flatten());
        members.extend(own.map(|(&device, record)| Member {
            plan,
            device,
            record,
        }));
    }
    CHECKERS
        .iter()
        .try_for_each(|checker| checker.check_program(&mut members))?;
    let conclude = |(plan, records): (&&Plan<'_>, Result<Vec<Record>>)| {
        Ok(plan
            .devices
            .iter()
            .zip(records?)
            .map(|(device, record)| plan.conclude(*device, record))
            .collect())
    };
    Ok(plans.iter().zip(results).map(conclude).collect())
}
