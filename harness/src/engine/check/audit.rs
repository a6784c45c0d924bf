//! Each toolchain's host and device modules must fit together.

use std::{collections::BTreeSet, env};

use anyhow::{Context, Result};

use super::{Checker, Conclusion, Member, Record};
use crate::{
    audit::{self, Fault, Texts},
    case::Origin,
    engine::{Mode, Plan, Settings, observe::Observation, texts::JobTexts},
    model::{Cause, Device, Finding, Party, Role, Severity, Step},
};

pub(super) struct Audit;

impl Checker for Audit {
    fn step(&self) -> Step {
        Step::Audit
    }

    fn is_planned(&self, settings: &Settings) -> bool {
        !matches!(settings.mode, Mode::Diff { .. })
    }

    fn check(&self, seen: &Observation<'_>, record: &mut Record) -> Result<Conclusion> {
        let Observation { plan, device, .. } = *seen;
        for &role in &record.compiled {
            for (unit, decoded) in seen.modules(role) {
                let texts = texts(plan, role, device, unit);
                let examined = decoded.audit(&texts);
                texts.finish()?;
                let unreadable = || {
                    format!(
                        "cannot read the IR of {} for {device}",
                        plan.toolchain(role)
                    )
                };
                record.audited[role as usize].push(examined.with_context(unreadable)?);
            }
        }
        let obstacles = plan.roles().filter_map(|role| seen.obstacle(role));
        Ok(obstacles
            .reduce(Conclusion::and)
            .filter(|_| record.compiled.is_empty())
            .unwrap_or(Conclusion::Ran))
    }

    fn check_program(&self, members: &mut [Member<'_>]) -> Result<()> {
        let devices: BTreeSet<_> = members.iter().map(|member| member.device).collect();
        for (device, role) in devices
            .into_iter()
            .flat_map(|device| Role::BOTH.map(|role| (device, role)))
        {
            // Each unit, with its texts, the index of its member, and its index in that case.
            let mut units = Vec::new();
            for (index, member) in members
                .iter_mut()
                .enumerate()
                .filter(|(_, member)| member.device == device)
            {
                let own = member.record.audited[role as usize].drain(..).enumerate();
                units.extend(own.map(|(unit, audited)| {
                    (audited, texts(member.plan, role, device, unit), index, unit)
                }));
            }
            let faults = audit::program(&Vec::from_iter(
                units
                    .iter()
                    .map(|(unit, texts, ..)| (unit, texts as &dyn Texts)),
            ));
            for mut fault in faults {
                let (.., index, unit) = units[fault.unit];
                let Member { plan, record, .. } = &mut members[index];
                if unit > 0 || matches!(plan.case.origin, Origin::Modules) {
                    fault.file.get_or_insert_with(|| {
                        plan.case.directory.join(&plan.case.units[unit].source)
                    });
                }
                if fault.severity == Severity::Note {
                    // A note is usually the same for both toolchains, so it is reported once and
                    // names neither.
                    record.add_once(finding(
                        fault,
                        Party {
                            role: None,
                            toolchain: String::new(),
                        },
                    ));
                } else {
                    record.findings.push(finding(fault, plan.party(role)));
                }
            }
            units
                .into_iter()
                .try_for_each(|(_, texts, ..)| texts.finish())?;
        }
        Ok(())
    }
}

fn texts<'p>(plan: &'p Plan<'_>, role: Role, device: Device, unit: usize) -> JobTexts<'p> {
    JobTexts::new(
        plan.toolchain(role),
        plan.bench,
        plan.job(role, device, unit),
        device,
    )
}

fn finding(fault: Fault, party: Party) -> Finding {
    let stated = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let here = env::current_dir().unwrap_or_default();
    let Fault {
        rule,
        severity,
        title,
        about,
        evidence,
        effect,
        fix,
        file,
        line,
        ..
    } = fault;
    Finding {
        file: file.map(|file| file.strip_prefix(here).unwrap_or(&file).to_owned()),
        line,
        about: stated(&about),
        advice: stated(fix),
        ..Finding::new(Cause::Audit {
            party,
            rule,
            severity,
            summary: title,
            subject: about,
            effect,
        })
        .detail(evidence)
    }
}
