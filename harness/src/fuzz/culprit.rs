//! Finds the layer that makes a shrunk program fail, by exchanging one layer at a time.

use anyhow::Result;

use super::{
    judge::{Blame, Extent, Judge},
    tree::Program,
};
use crate::{
    model::{Cause, Device, Finding, Language, ProgramFault, Skip},
    toolchain::{Kind, OFFEMIT_FRONT_END, Toolchain},
};

/// Debian has this release's own device runtime, and offemit has its ABI.
const OTHER_RUNTIME: &str = "offemit:19";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Culprit {
    /// clang, flang or offemit, with LLVM's optimizer and back end.
    Compiler,
    /// libomptarget.
    Runtime,
    /// The device runtime that offgpu supplies where a toolchain has none.
    StandIn,
    Simulator,
    /// A toolchain that would tell is missing.
    Undecided,
}

/// A culprit, and the runs that point to it.
#[derive(Clone, Debug)]
pub(super) struct Attribution {
    pub(super) culprit: Culprit,
    pub(super) evidence: Vec<String>,
}

struct Inquiry<'i> {
    judge: &'i Judge<'i>,
    program: &'i Program,
    evidence: Vec<String>,
}

pub(super) fn attribute(
    judge: &Judge<'_>,
    program: &Program,
    blame: Blame,
    device: Device,
    finding: &Finding,
) -> Result<Attribution> {
    let mut inquiry = Inquiry {
        judge,
        program,
        evidence: Vec::new(),
    };
    let culprit = match (&finding.cause, judge.blamed(blame).next()) {
        (Cause::Skipped(Skip::Unsimulated(_)), _) => Culprit::Simulator,
        (
            Cause::Program {
                fault: ProgramFault::DoesNotLink,
                gist,
                ..
            },
            _,
        ) if device.is_gpu() && gist.contains("__kmpc_") => Culprit::StandIn,
        (Cause::Program { fault, .. }, Some(toolchain)) if *fault != ProgramFault::DoesNotLink => {
            inquiry.of_run(toolchain, device)?
        }
        _ => Culprit::Compiler,
    };
    Ok(Attribution {
        culprit,
        evidence: inquiry.evidence,
    })
}

impl Inquiry<'_> {
    fn of_run(&mut self, toolchain: &Toolchain, device: Device) -> Result<Culprit> {
        let clang = format!("clang-{OFFEMIT_FRONT_END}");
        let is_gpu_only = device.is_gpu()
            && (toolchain.kind == Kind::Flang
                || self.passes(&toolchain.name, Device::X86_64)? != Some(false));
        // Another compiler's program uses the same runtime and the same device.
        let other = match toolchain.kind {
            Kind::Clang => format!("offemit:{}", toolchain.release),
            Kind::Flang | Kind::Offemit => clang.clone(),
        };
        let Some(passes) = self.passes(&other, device)? else {
            return Ok(Culprit::Undecided);
        };
        if passes {
            return Ok(Culprit::Compiler);
        }
        // offemit has clang's front end and LLVM's optimizer, so their faults show with both.
        let in_cxx = Program {
            language: Language::Cxx,
            ..self.program.clone()
        };
        if !self
            .judge
            .passes_without_offloading(&in_cxx, &self.judge.bench.toolchain(&clang)?)?
        {
            self.evidence
                .push(format!("fails with {clang} without offloading"));
            return Ok(Culprit::Compiler);
        }
        Ok(match self.passes(OTHER_RUNTIME, device)? {
            None => Culprit::Undecided,
            Some(true) if is_gpu_only => Culprit::StandIn,
            // Shrinking keeps -O2 only if the program passes without it.
            Some(false) if self.program.is_optimized => Culprit::Compiler,
            Some(false) if is_gpu_only => Culprit::Simulator,
            Some(_) => Culprit::Runtime,
        })
    }

    /// Runs the program with a toolchain, in that toolchain's language. Gives `None` if it cannot.
    fn passes(&mut self, name: &str, device: Device) -> Result<Option<bool>> {
        let toolchain = self.judge.bench.toolchain(name).ok();
        let Some(toolchain) = toolchain.filter(|own| own.builds_programs_for(device)) else {
            self.evidence
                .push(format!("could not run with {name} on {device}"));
            return Ok(None);
        };
        let translation = Program {
            language: Language::Cxx,
            ..self.program.clone()
        };
        let (program, how) = match toolchain.kind.reads(self.program.language) {
            true => (self.program, ""),
            false => (&translation, ", in C++"),
        };
        let passes = self
            .judge
            .findings(program, &toolchain, None, &[device], Extent::Runs)?
            .is_empty();
        self.evidence.push(format!(
            "{} with {name} on {device}{how}",
            if passes { "passes" } else { "fails" }
        ));
        Ok(Some(passes))
    }
}
