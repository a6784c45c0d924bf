//! The reference's contract must match its golden. `--bless` rewrites the golden instead.

use std::{io::ErrorKind, path::Path};

use anyhow::{Context, Result, bail};

use super::{Checker, Conclusion, Record, diff};
use crate::{
    case::upgrade,
    contract::{self, Contract, Facts, ParseError},
    engine::{
        Mode, Settings, goldens,
        observe::{Compiled, Observation},
    },
    model::{Cause, Finding, GoldenFault, Role, Step},
    toolchain::files,
};

pub(super) struct Golden;

impl Checker for Golden {
    fn step(&self) -> Step {
        Step::Golden
    }

    fn is_planned(&self, settings: &Settings) -> bool {
        settings.mode.is_test()
    }

    fn check(&self, seen: &Observation<'_>, record: &mut Record) -> Result<Conclusion> {
        let plan = seen.plan;
        let blesses = plan.settings.mode == Mode::Test { bless: true };
        let has_goldens = || goldens::exist_for(plan.case, &plan.reference);
        let role = match plan.lone_role {
            Some(Role::Reference) if has_goldens() => Role::Candidate,
            _ => Role::Reference,
        };
        for (unit, by_role) in seen.units.iter().enumerate() {
            let Some(path) = goldens::path(plan.case, &plan.reference, seen.device, unit) else {
                return Ok(Conclusion::NotApplicable("the case is in no corpus"));
            };
            match &by_role[role as usize] {
                Compiled::Modules { decoded, .. } => {
                    compare(&path, &decoded.contract, blesses, record)?
                }
                Compiled::Failed {
                    is_expected: true, ..
                } if path.exists() && blesses => goldens::remove(&path)?,
                Compiled::Failed {
                    is_expected: true, ..
                } if path.exists() => record.findings.push(goldens::orphan(&path)),
                // An unexpected failure of the reference has its own finding, and must not delete
                // the golden.
                _ => {}
            }
        }
        Ok(seen.obstacle(role).unwrap_or(Conclusion::Ran))
    }
}

fn compare(path: &Path, contract: &Contract, blesses: bool, record: &mut Record) -> Result<()> {
    let stored = match files::read_text(path) {
        // An older golden counts as damaged here, and so is written anew.
        Ok(text) if blesses => Some(Facts::parse_stored(&text)),
        Ok(text) => Some(Facts::parse_stored(&upgrade::golden(text, &contract.facts))),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error).with_context(|| format!("cannot read {}", path.display())),
    };
    let faulty = |fault, detail: String| Finding::new(Cause::Golden(fault)).detail(detail);
    let facts = &contract.facts;
    match stored {
        Some(Err(error @ ParseError::Newer(_))) => bail!("cannot use {}: {error}", path.display()),
        Some(Ok(golden)) if contract::compare(&golden, facts).is_empty() => {}
        _ if blesses => {
            files::write_text(path, &contract.facts.stored())?;
            record.blessed += 1;
        }
        None => record
            .findings
            .push(faulty(GoldenFault::Missing, path.display().to_string())),
        Some(Err(error)) => record.findings.push(faulty(
            GoldenFault::Damaged,
            format!("{}: {error}", path.display()),
        )),
        Some(Ok(golden)) => {
            let changes = contract::compare(&golden, facts);
            record.findings.extend(
                changes
                    .into_iter()
                    .map(|change| diff::finding(Cause::StaleGolden, change, &[contract])),
            );
        }
    }
    Ok(())
}
