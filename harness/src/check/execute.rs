//! Builds and runs a case with both toolchains, and compares what the programs do.

use anyhow::Result;

use super::{Mode, Role, Sheet, Trial, diagnostics, rules, sanitize, text_diff};
use crate::{
    case::{Directive, Prefix, Setting},
    report::{Check, Class, Finding},
    toolchain::{Device, Execution, Failure, Fault, Job, Program, process::Ending},
};

/// What a program must do, besides agreeing with the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Duty {
    Nothing,
    /// Exit with 0, after this many launches or else at least one.
    Succeed(Option<usize>),
}

struct Ran {
    program: Program,
    execution: Execution,
}

pub(super) fn check(trial: &Trial<'_>, sheet: &mut Sheet) -> Result<()> {
    let setting = Setting::new(&trial.reference, Device::X86_64, 0);
    let asked = trial.case.directives(setting).filter_map(|(_, directive)| {
        if let Directive::Run(launches) = directive {
            Some(*launches)
        } else {
            None
        }
    });
    let duty = match (trial.settings.mode, asked.max()) {
        (Mode::Diff { run: false }, _) | (Mode::Test(_), None) => return Ok(()),
        (_, Some(launches)) => Duty::Succeed(launches),
        (_, None) => Duty::Nothing,
    };
    if trial.is_test() && trial.runs_elsewhere && !trial.reference.builds_programs() {
        return Ok(());
    }
    let roles: Vec<_> = [Role::Reference, Role::Candidate]
        .into_iter()
        .filter(|role| trial.takes_part(*role))
        .collect();
    if let Some(role) = roles
        .iter()
        .find(|role| !trial.toolchain(**role).builds_programs())
    {
        let title = format!(
            "the program was not run: {} has no offload runtime (libomptarget)",
            trial.who(*role)
        );
        sheet
            .findings
            .push(Finding::skipped(Check::Execute, "run", title));
        return Ok(());
    }
    let mut ran = [None, None];
    for role in roles {
        if !sheet.failed.contains(&role) {
            ran[role as usize] = run(trial, role, duty, sheet)?;
        }
    }
    if let [Some(expected), Some(found)] = &ran {
        compare(trial, duty, expected, &found.execution, sheet)?;
    }
    Ok(())
}

pub(super) fn jobs(trial: &Trial<'_>, role: Role) -> Vec<Job> {
    (0..trial.case.units.len())
        .map(|unit| trial.job(role, Device::X86_64, unit))
        .collect()
}

/// `None` if the program is at fault by itself, so that comparing it would add nothing.
fn run(trial: &Trial<'_>, role: Role, duty: Duty, sheet: &mut Sheet) -> Result<Option<Ran>> {
    let toolchain = trial.toolchain(role);
    let miscomputes = |what: &str, said: &str| {
        Finding::new(
            Check::Execute,
            format!("the program of {} {what}", trial.who(role)),
        )
        .fact(format!("{role} miscomputes"))
        .detail(diagnostics::quote(said))
    };
    let built = toolchain.build(trial.bench, &jobs(trial, role), false, None)?;
    if let Err((Fault::Rejected, said)) = &built
        && duty == Duty::Nothing
        && said.contains("undefined reference to `main'")
    {
        sheet.findings.push(Finding::skipped(
            Check::Execute,
            "main",
            "the file has no main function, so nothing was run",
        ));
        return Ok(None);
    }
    match role {
        Role::Reference => sheet.done.ran_reference = true,
        Role::Candidate => sheet.done.ran_candidate = true,
    }
    let program = match built {
        Ok(program) => program,
        Err((fault, said)) => {
            sheet.findings.push(match fault {
                Fault::Rejected => miscomputes("does not build", &said),
                fault => {
                    diagnostics::failure_finding(trial, role, &Failure { side: None, fault }, &said)
                }
            });
            return Ok(None);
        }
    };
    let execution = program.run(trial.bench, None)?;
    let (output, launches) = (&execution.output, execution.launches());
    if role == Role::Candidate && output.ending != Ending::TimedOut {
        sanitize::program(trial, sheet)?;
    }
    let said = if output.stderr.trim().is_empty() {
        &output.stdout
    } else {
        &output.stderr
    };
    let fault = match (output.ending, duty) {
        (Ending::TimedOut, _) => Some(
            miscomputes(
                &format!("timed out after {} s", trial.bench.timeout.as_secs_f64()),
                said,
            )
            .class(Class::Timeout),
        ),
        (Ending::Signalled(_), _) | (Ending::Exited(1..), Duty::Succeed(_)) => {
            Some(miscomputes(&output.ending.to_string(), said))
        }
        (_, Duty::Succeed(None | Some(1..))) if launches == 0 => Some(miscomputes(
            "launched no kernel: it ran on the host",
            &output.stderr,
        )),
        (_, Duty::Succeed(Some(wanted))) if launches != wanted => Some(miscomputes(
            &format!("made {launches} launches instead of {wanted}"),
            &execution.trace.join("\n"),
        )),
        _ => None,
    };
    if let Some(fault) = fault {
        sheet.findings.push(fault);
        return Ok(None);
    }
    rules::check(
        trial,
        role,
        Setting::new(toolchain, Device::X86_64, 0),
        Prefix::Output,
        || Ok(output.stdout.clone()),
        sheet,
    )?;
    Ok(Some(Ran { program, execution }))
}

fn compare(
    trial: &Trial<'_>,
    duty: Duty,
    reference: &Ran,
    found: &Execution,
    sheet: &mut Sheet,
) -> Result<()> {
    let expected = &reference.execution;
    if duty == Duty::Nothing
        && sheet.has_launches
        && expected.launches() == 0
        && found.launches() == 0
    {
        let title = "neither program launched a kernel, so offloading was not checked";
        sheet.findings.push(
            Finding::skipped(Check::Execute, "launch", title)
                .detail(diagnostics::quote(&expected.output.stderr)),
        );
    }
    if expected.output.ending != found.output.ending {
        let detail = format!(
            "{}: {}\n{}: {}\n{}",
            trial.reference,
            expected.output.ending,
            trial.candidate,
            found.output.ending,
            diagnostics::quote(&found.output.stderr)
        );
        sheet.findings.push(
            Finding::new(Check::Execute, "the programs end differently")
                .fact("run status")
                .detail(detail),
        );
    }
    let concurrent = sheet.concurrent;
    let output = |execution: &Execution| execution.output.stdout.clone();
    let trace = |execution: &Execution| {
        execution
            .trace
            .iter()
            .flat_map(|event| [event, "\n"])
            .collect::<String>()
    };
    let sorted = |execution: &Execution| {
        let mut events = execution.trace.clone();
        events.sort();
        events
    };
    let same_trace =
        expected.trace == found.trace || (concurrent && sorted(expected) == sorted(found));
    if expected.output.stdout == found.output.stdout && same_trace {
        return Ok(());
    }
    // A program that prints a time or an address differs even from itself.
    let again = reference.program.run(trial.bench, None)?;
    let legend = format!("--- {}\n+++ {}\n", trial.reference, trial.candidate);
    if output(expected) != output(found) {
        sheet.findings.push(if output(expected) == output(&again) {
            Finding::new(Check::Execute, "the programs print different output")
                .fact("run output")
                .detail(legend.clone() + &text_diff::unified(&output(expected), &output(found)))
        } else {
            Finding::skipped(
                Check::Execute,
                "output",
                "the output was not compared: the reference's own changes from run to run",
            )
        });
    }
    if !same_trace {
        let title = match found.launches() {
            0 if expected.launches() > 0 => {
                "the candidate's program launched no kernel: it ran on the host"
            }
            _ => "the programs launch or transfer differently",
        };
        sheet.findings.push(
            if sorted(expected) == sorted(&again) || found.launches() == 0 {
                Finding::new(Check::Execute, title)
                    .fact("run trace")
                    .detail(legend + &text_diff::unified(&trace(expected), &trace(found)))
            } else {
                Finding::skipped(
                    Check::Execute,
                    "trace",
                    "the trace was not compared: the reference's own changes from run to run",
                )
            },
        );
    }
    Ok(())
}
