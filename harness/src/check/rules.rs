//! Checks a case's rules against one toolchain's IR, contract and output.

use anyhow::Result;

use super::{Decoded, Role, Sheet, Trial};
use crate::{
    case::{Prefix, Setting},
    contract::Side,
    report::{Check, Finding},
};

pub(super) fn check_ir(
    trial: &Trial<'_>,
    role: Role,
    setting: Setting,
    decoded: &Decoded<'_>,
    sheet: &mut Sheet,
) -> Result<()> {
    check(
        trial,
        role,
        setting,
        Prefix::Contract,
        || Ok(decoded.contract.facts.to_string()),
        sheet,
    )?;
    check(
        trial,
        role,
        setting,
        Prefix::Host,
        || decoded.text(Side::Host),
        sheet,
    )?;
    check(
        trial,
        role,
        setting,
        Prefix::Device,
        || decoded.text(Side::Device),
        sheet,
    )
}

/// `text` is made only if some rule needs it.
pub(super) fn check(
    trial: &Trial<'_>,
    role: Role,
    setting: Setting,
    prefix: Prefix,
    text: impl FnOnce() -> Result<String>,
    sheet: &mut Sheet,
) -> Result<()> {
    let Some(rules) = trial.rules.select(prefix, setting)? else {
        return Ok(());
    };
    let input = match prefix {
        Prefix::Host => "host IR",
        Prefix::Device => "device IR",
        Prefix::Contract => "contract",
        Prefix::Output => "output",
    };
    if prefix != Prefix::Output {
        sheet
            .findings
            .extend(super::spelling::stale(&rules, setting));
    }
    for failure in rules.check(input, text()?.as_bytes()) {
        let title = format!("a rule fails on the {input} of {}", trial.who(role));
        if failure.gave_up {
            let title = format!(
                "a rule was too costly to decide on the {input} of {}",
                trial.who(role)
            );
            sheet.findings.push(
                Finding::new(Check::Rules, title)
                    .line(failure.line)
                    .detail(failure.to_string()),
            );
            continue;
        }
        sheet.findings.push(
            Finding::new(Check::Rules, title)
                .line(failure.line)
                .fact(format!("{role} breaks rules"))
                .detail(failure.to_string()),
        );
    }
    sheet.done.checked_rules = true;
    Ok(())
}
