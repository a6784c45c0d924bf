//! Audits each toolchain's modules, and holds the findings against the case's `audit` lines.

use anyhow::{Context, Result};

use super::{Role, Sheet, Trial};
use crate::{
    audit::{self, Fault, Texts, Unit},
    case::{Directive, Setting},
    ir::Module,
    model::Severity,
    report::{Check, Class, Finding},
    toolchain::{Device, Pair},
};

/// Applies the rules that need one unit only.
pub(crate) fn unit(pair: &Pair, texts: &dyn Texts) -> Result<Unit> {
    let host = Module::parse(&pair.host).context("the host module is malformed")?;
    let device = pair
        .device
        .as_deref()
        .map(|text| Module::parse(text))
        .transpose();
    let device = device.context("the device module is malformed")?;
    Ok(Unit::examine(&host, device.as_ref(), texts)?)
}

pub(crate) fn finding(fault: Fault) -> Finding {
    let class = match fault.severity {
        Severity::Error => Class::Fault,
        Severity::Warning => Class::Warning,
        Severity::Note => Class::Note,
    };
    let stated = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let here = std::env::current_dir().unwrap_or_default();
    Finding {
        rule: Some(fault.rule.to_string()),
        file: fault
            .file
            .map(|file| file.strip_prefix(here).unwrap_or(&file).to_owned()),
        line: fault.line,
        about: stated(&fault.about),
        effect: stated(fault.effect),
        advice: stated(fault.fix),
        ..Finding::new(Check::Audit, fault.title)
            .class(class)
            .detail(fault.evidence)
    }
}

/// Concludes the audit of the units that the sheet has gathered.
pub(super) fn check(trial: &Trial<'_>, device: Device, sheet: &mut Sheet) {
    for role in [Role::Reference, Role::Candidate] {
        let units = std::mem::take(&mut sheet.audited[role as usize]);
        // A toolchain that did not compile every unit has a finding for that.
        if units.len() < trial.case.units.len() {
            continue;
        }
        let texts: Vec<_> = units
            .iter()
            .map(|(_, job)| super::texts::JobTexts::new(None, trial.bench, job.clone(), device))
            .collect();
        let mut faults = audit::program(
            &units
                .iter()
                .zip(&texts)
                .map(|((unit, _), texts)| (unit, texts as &dyn Texts))
                .collect::<Vec<_>>(),
        );
        faults.retain(|fault| fault.severity > Severity::Note);
        let who = trial.who(role);
        let mut expected = vec![false; faults.len()];
        for (line, directive) in
            trial
                .case
                .directives(Setting::new(trial.toolchain(role), device, 0))
        {
            let Directive::Audit(rule, subject) = directive else {
                continue;
            };
            let mut occurs = false;
            for (fault, expected) in faults.iter().zip(&mut expected) {
                let matches = fault.rule == *rule
                    && subject
                        .as_ref()
                        .is_none_or(|subject| subject.matches(&fault.about));
                *expected |= matches;
                occurs |= matches;
            }
            if !occurs {
                let title = format!("the audit of {who} no longer finds `{rule}`");
                sheet.findings.push(
                    Finding::new(Check::Known, title)
                        .line(line)
                        .detail("delete the line, or give it a condition"),
                );
            }
        }
        for (mut fault, expected) in faults.into_iter().zip(expected) {
            let fact = format!("{role} audit {} {}", fault.rule, fault.about);
            let excuse =
                expected.then(|| format!("the case expects the audit to find `{}`", fault.rule));
            if fault.unit > 0 && fault.file.is_none() {
                fault.file = Some(
                    trial
                        .case
                        .directory
                        .join(&trial.case.units[fault.unit].source),
                );
            }
            sheet.findings.push(Finding {
                title: format!("{}, with {who}", fault.title),
                excuse,
                ..finding(fault).fact(fact.trim_end())
            });
        }
        sheet.done.audited = true;
    }
}
