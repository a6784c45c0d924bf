//! Which part of a sample is watched, and how its change is described. No I/O.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    fmt::{self, Write},
};

use regex::Regex;

use super::{observe::Sample, result::ProgramResult};
use crate::model::{
    Cause, Check, Class, CompileFault, Device, Failure, Finding, Skip, Unsanitized, Verdict,
};

/// How many facts of each cause are shown, unless all are asked for.
const SHOWN: usize = 2;
/// If `--fact` has a capture group of this name, only the text that it captures is compared.
const COMPARED: &str = "only";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Watched {
    Contract,
    Verdict,
    Sanitizer,
    /// The exit status and the output of the program.
    Result,
}

#[derive(Clone, Debug)]
pub(super) struct Criterion {
    pub(super) watched: Watched,
    /// Selects the contract's lines, or the findings by name.
    pub(super) fact: Option<Regex>,
    /// Whether the programs' results count. They do not if either end has no offload runtime.
    pub(super) programs: bool,
    /// Whether two findings with the same name must also be the same failure.
    pub(super) tells_failures_apart: bool,
    /// The distinct failures so far. Each is known by its place in this list.
    pub(super) failures: RefCell<Vec<Failure>>,
    /// The distinct results so far, by device. A state is a place in this list.
    pub(super) results: RefCell<Vec<(Device, ProgramResult)>>,
}

/// All that must stay the same for a toolchain to count as old.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct State(BTreeSet<(Device, usize, String)>);

impl State {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// How one toolchain fares by itself, with the first fault or the reason for a skip.
pub(super) enum Standing {
    Passes,
    Fails(String),
    Unchecked(String),
}

impl fmt::Display for Standing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, reason) = match self {
            Self::Passes => return out.write_str("passes"),
            Self::Fails(fault) => ("fails", fault),
            Self::Unchecked(reason) => ("was not checked in full", reason),
        };
        write!(out, "{verb}: {}", reason.lines().next().unwrap_or_default())
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.watched, &self.fact) {
            (Watched::Result, _) => out.write_str("the result"),
            (Watched::Contract, None) => out.write_str("the contract"),
            (Watched::Contract, Some(fact)) => write!(out, "the fact `{fact}`"),
            (Watched::Verdict, None) if self.tells_failures_apart => out.write_str("the failure"),
            (Watched::Verdict, None) => out.write_str("the verdict"),
            (Watched::Sanitizer, None) => out.write_str("the sanitizer's report"),
            (_, Some(fact)) => write!(out, "the finding `{fact}`"),
        }
    }
}

impl Criterion {
    /// Returns the sample's state, or the reason why its toolchain must be skipped.
    pub(super) fn state(&self, seen: &Sample) -> Result<State, String> {
        if self.watched == Watched::Result {
            let mut known = self.results.borrow_mut();
            let state = |(&device, result): (&Device, &Result<ProgramResult, String>)| {
                let result = result.as_ref().map_err(Clone::clone)?;
                let place = known
                    .iter()
                    .position(|(known_on, old)| *known_on == device && old.is_kept_by(result));
                let place = place.unwrap_or_else(|| {
                    known.push((device, result.clone()));
                    known.len() - 1
                });
                Ok((device, place, String::new()))
            };
            return seen
                .results
                .iter()
                .map(state)
                .collect::<Result<_, _>>()
                .map(State);
        }
        if self.watched == Watched::Contract {
            let compared = self.facts(seen)?.into_iter().map(|(device, unit, line)| {
                let part = self
                    .fact
                    .as_ref()
                    .and_then(|fact| fact.captures(line)?.name(COMPARED));
                (
                    device,
                    unit,
                    part.map_or(line, |part| part.as_str()).to_owned(),
                )
            });
            return Ok(State(compared.collect()));
        }
        let faults: Vec<_> = self.faults(seen).collect();
        let unchecked = seen
            .findings
            .iter()
            .map(|(_, finding)| finding)
            .find(|finding| {
                matches!(finding.cause.class(), Class::Skipped | Class::Unsupported)
                    && self.concerns(finding)
            });
        // A check that did not run has not passed. With ASan, it is enough to check the program
        // when the compiler is not instrumented.
        let partly = self.watched == Watched::Sanitizer && seen.sanitized;
        match (unchecked, &seen.contracts) {
            _ if !faults.is_empty() => {}
            (Some(finding), _)
                if !partly
                    || !matches!(
                        finding.cause,
                        Cause::Skipped(Skip::Sanitizer(.., Unsanitized::NotInstrumented(_)))
                    ) =>
            {
                return Err(finding.cause.title());
            }
            (_, Err(obstacle))
                if self.fact.is_some()
                    && self
                        .faults_of_any_name(seen)
                        .any(|(_, fault)| fault.cause.check() == Check::Compile) =>
            {
                return Err(obstacle.reason.clone());
            }
            _ if self.watched == Watched::Sanitizer && !seen.sanitized => {
                return Err("the sanitizer checked nothing; a program needs a `run` line".into());
            }
            _ => {}
        }
        let states = faults.into_iter().map(|(device, fault)| {
            let state = match (self.watched, &self.fact) {
                (Watched::Verdict, None) if !self.tells_failures_apart => {
                    gravity(fault).name().to_owned()
                }
                _ => self.identity(fault),
            };
            (*device, 0, state)
        });
        Ok(State(states.collect()))
    }

    fn facts<'o>(&self, seen: &'o Sample) -> Result<BTreeSet<(Device, usize, &'o str)>, String> {
        let contracts = seen
            .contracts
            .as_ref()
            .map_err(|obstacle| obstacle.reason.clone())?;
        let lines = contracts
            .iter()
            .flat_map(|(&(device, unit), text)| text.lines().map(move |line| (device, unit, line)));
        Ok(lines
            .filter(|(.., line)| self.fact.as_ref().is_none_or(|fact| fact.is_match(line)))
            .collect())
    }

    fn identity(&self, fault: &Finding) -> String {
        if !self.tells_failures_apart {
            return name(fault);
        }
        let mut known = self.failures.borrow_mut();
        let place = known.iter().position(|failure| failure.recurs_as(fault));
        let place = place.unwrap_or_else(|| {
            known.push(Failure::of(fault));
            known.len() - 1
        });
        place.to_string()
    }

    /// Whether the sample passes. A contract is neither right nor wrong, so there the verdict tells.
    pub(super) fn standing(&self, seen: &Sample) -> Standing {
        if self.watched == Watched::Contract {
            let verdict = Self {
                watched: Watched::Verdict,
                fact: None,
                ..self.clone()
            };
            return verdict.standing(seen);
        }
        let failure = match self.watched {
            Watched::Result => seen.failed_run.clone(),
            _ => self
                .faults(seen)
                .next()
                .map(|(_, fault)| fault.cause.title()),
        };
        match (failure, self.state(seen)) {
            (Some(failure), _) => Standing::Fails(failure),
            (None, Err(reason)) => Standing::Unchecked(reason),
            (None, Ok(_)) => Standing::Passes,
        }
    }

    fn concerns(&self, finding: &Finding) -> bool {
        match self.watched {
            Watched::Sanitizer => finding.cause.check() == Check::Sanitize,
            _ => self.programs || finding.cause.check() != Check::Run,
        }
    }

    fn faults_of_any_name<'o>(
        &self,
        seen: &'o Sample,
    ) -> impl Iterator<Item = &'o (Device, Finding)> {
        seen.findings
            .iter()
            .filter(|(_, finding)| gravity(finding) >= Verdict::Failed && self.concerns(finding))
    }

    fn faults<'o>(&self, seen: &'o Sample) -> impl Iterator<Item = &'o (Device, Finding)> {
        self.faults_of_any_name(seen).filter(|(_, finding)| {
            self.fact
                .as_ref()
                .is_none_or(|fact| finding.is_selected_by(fact))
        })
    }

    /// Describes the change from `old` to `new`.
    pub(super) fn change(&self, old: &Sample, new: &Sample, verbose: bool) -> String {
        let mut text = String::new();
        let written =
            match self.watched {
                Watched::Contract => self.changed_facts(old, new, verbose, &mut text),
                Watched::Result => old.results.iter().zip(new.results.values()).try_for_each(
                    |((device, old), new)| match (old, new) {
                        (Ok(old), Ok(new)) if !old.is_kept_by(new) => {
                            writeln!(text, "on {device}:")
                                .and_then(|()| old.change_to(new, verbose, &mut text))
                        }
                        _ => Ok(()),
                    },
                ),
                _ => self.changed_findings(old, new, &mut text),
            };
        written.map(|()| text).unwrap_or_default()
    }

    fn changed_findings(&self, old: &Sample, new: &Sample, out: &mut String) -> fmt::Result {
        let verdict = |seen| {
            self.faults(seen)
                .map(|(_, fault)| gravity(fault))
                .max()
                .unwrap_or(Verdict::Passed)
                .name()
        };
        if self.fact.is_none() {
            writeln!(
                out,
                "old verdict: {}\nnew verdict: {}",
                verdict(old),
                verdict(new)
            )?;
        }
        for (sign, seen, other) in [('-', old, new), ('+', new, old)] {
            let others: BTreeSet<_> = self
                .faults(other)
                .map(|(device, fault)| (device, self.identity(fault)))
                .collect();
            let mut listed = BTreeSet::new();
            for (device, fault) in self.faults(seen) {
                if !others.contains(&(device, self.identity(fault)))
                    && listed.insert(self.identity(fault))
                {
                    writeln!(
                        out,
                        "{sign} {} ({device})\n    name: {}",
                        fault.cause.title(),
                        name(fault)
                    )?;
                    for line in fault.detail.lines() {
                        writeln!(out, "    {line}")?;
                    }
                }
            }
        }
        Ok(())
    }

    fn changed_facts(
        &self,
        old: &Sample,
        new: &Sample,
        verbose: bool,
        out: &mut String,
    ) -> fmt::Result {
        let [old, new] = [old, new].map(|seen| self.facts(seen).unwrap_or_default());
        let mut values: BTreeMap<_, [Option<&str>; 2]> = BTreeMap::new();
        for (age, facts, other) in [(0, &old, &new), (1, &new, &old)] {
            for &(device, unit, line) in facts.difference(other) {
                let (name, _) = line.split_once(" = ").unwrap_or((line, ""));
                values.entry((name, unit, device)).or_default()[age] = Some(line);
            }
        }
        let mut causes: BTreeMap<_, BTreeMap<_, BTreeSet<_>>> = BTreeMap::new();
        for ((name, _, device), lines) in values {
            let words: Vec<_> = name.split(' ').collect();
            let kind = words.get(1).copied().unwrap_or_default();
            let cause = match lines {
                [Some(_), Some(_)] => format!("the {kind} {} changed", words[words.len() - 1]),
                [Some(_), None] => format!("{kind} facts are gone"),
                [None, _] => format!("{kind} facts are new"),
            };
            causes
                .entry(cause)
                .or_default()
                .entry(lines)
                .or_default()
                .insert(device.name());
        }
        for (cause, changes) in causes {
            writeln!(out, "{cause}")?;
            let shown = if verbose { changes.len() } else { SHOWN };
            for (lines, devices) in changes.iter().take(shown) {
                let devices = Vec::from_iter(devices.iter().copied()).join(", ");
                for (sign, line) in ['-', '+'].into_iter().zip(lines) {
                    if let Some(line) = line {
                        writeln!(out, "  {sign} {line}  ({devices})")?;
                    }
                }
            }
            if changes.len() > shown {
                writeln!(out, "  and {} more; -v shows them", changes.len() - shown)?;
            }
        }
        Ok(())
    }
}

/// flang's "not yet implemented" counts as a failure here, since a later release may fix it.
fn gravity(finding: &Finding) -> Verdict {
    match finding.cause {
        Cause::Compile {
            fault: CompileFault::Unimplemented(_),
            ..
        } => Verdict::Failed,
        _ => finding.gravity(),
    }
}

/// The first of the texts that `--fact` may match.
fn name(finding: &Finding) -> String {
    finding.labels().swap_remove(0)
}
