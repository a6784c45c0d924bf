//! A case's rules must hold for each toolchain's IR, contract and output.

use anyhow::Result;

use super::{Checker, Conclusion, Record, spelling};
use crate::{
    engine::{Settings, observe::Observation},
    model::{Cause, Finding, Role, RuleInput, Side, Step},
};

const NO_RULE: Conclusion = Conclusion::NotApplicable("no rule applies");

/// The `HOST`, `DEVICE` and `CONTRACT` rules.
pub(super) struct ModuleRules;

pub(super) struct OutputRules;

impl Checker for ModuleRules {
    fn step(&self) -> Step {
        Step::Rules
    }

    fn is_planned(&self, settings: &Settings) -> bool {
        settings.mode.is_test()
    }

    fn check(&self, seen: &Observation<'_>, record: &mut Record) -> Result<Conclusion> {
        let mut conclusion = NO_RULE;
        for role in seen.plan.roles() {
            for (unit, by_role) in seen.units.iter().enumerate() {
                for input in [RuleInput::Contract, RuleInput::Host, RuleInput::Device] {
                    let text = || {
                        let Some(decoded) = by_role[role as usize].decoded() else {
                            return Ok(Err(seen.obstacle(role).unwrap_or(Conclusion::Blocked)));
                        };
                        Ok(Ok(match input {
                            RuleInput::Host => decoded.text(Side::Host)?,
                            RuleInput::Device => decoded.text(Side::Device)?,
                            _ => decoded.contract.facts.to_string(),
                        }))
                    };
                    conclusion = either(conclusion, apply(seen, role, unit, input, text, record)?);
                }
            }
        }
        Ok(conclusion)
    }
}

impl Checker for OutputRules {
    fn step(&self) -> Step {
        Step::OutputRules
    }

    fn is_planned(&self, settings: &Settings) -> bool {
        settings.mode.runs_programs()
    }

    fn check(&self, seen: &Observation<'_>, record: &mut Record) -> Result<Conclusion> {
        let mut conclusion = NO_RULE;
        for role in seen.plan.roles() {
            let text = || {
                Ok(seen
                    .sound_run(role)
                    .map(|run| run.execution.output.stdout.clone()))
            };
            conclusion = either(
                conclusion,
                apply(seen, role, 0, RuleInput::Output, text, record)?,
            );
        }
        Ok(conclusion)
    }
}

/// The check ran if the rules ran for either toolchain. The other's failure has its own finding.
fn either(so_far: Conclusion, next: Option<Conclusion>) -> Conclusion {
    match (so_far, next) {
        (Conclusion::Ran, _) | (_, Some(Conclusion::Ran)) => Conclusion::Ran,
        (so_far, Some(next)) => next.and(so_far),
        (so_far, None) => so_far,
    }
}

/// Applies the rules for `input`, and returns `None` without calling `text` if there are none.
fn apply(
    seen: &Observation<'_>,
    role: Role,
    unit: usize,
    input: RuleInput,
    text: impl FnOnce() -> Result<Result<String, Conclusion>>,
    record: &mut Record,
) -> Result<Option<Conclusion>> {
    let setting = seen.plan.setting(role, seen.device, unit);
    let Some((rules, lines)) = &seen.plan.case.rules(input, setting)? else {
        return Ok(None);
    };
    let text = match text()? {
        Ok(text) => text,
        Err(obstacle) => return Ok(Some(obstacle)),
    };
    if input != RuleInput::Output {
        spelling::vacuous_rules(rules, setting)
            .into_iter()
            .for_each(|finding| record.add_once(finding));
    }
    for failure in rules.check(input.noun(), text.as_bytes()) {
        let (party, line) = (seen.plan.party(role), failure.line);
        let cause = if failure.gave_up {
            Cause::CostlyRule { party, input }
        } else {
            Cause::Rule { party, input, line }
        };
        record
            .findings
            .push(Finding::new(cause).line(line).detail(failure.to_string()));
    }
    record.applied.extend(lines);
    Ok(Some(Conclusion::Ran))
}
