//! Finds the layer that makes a shrunk program fail, by exchanging one layer at a time.

use anyhow::Result;

use super::{
    judge::{Extent, Judge, Setup},
    model,
    symptom::{Roles, Symptom},
    tree::Program,
};
use crate::{
    model::{Cause, Class, Device, Language, ProgramFault, Skip},
    toolchain::{Kind, OFFEMIT_FRONT_END, Toolchain},
};

/// Debian has this release's own device runtime, and offemit has its ABI.
const OTHER_RUNTIME: &str = "offemit:19";
/// The checks that say that a kernel has an address that no GPU could use.
const BAD_ADDRESSES: [&str; 3] = ["host-address", "foreign-stack", "wrong-space"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Culprit {
    /// clang, flang or offemit, with LLVM's optimizer and back end; or all of GCC.
    Compiler,
    /// libomptarget, or flang's library for the device.
    Runtime,
    /// The device runtime that offgpu supplies where a toolchain has none.
    StandIn,
    Simulator,
    /// No run can tell, or a toolchain that would is missing.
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
    /// The same tree, to be written as C++.
    translation: Program,
    extent: Extent,
    evidence: Vec<String>,
}

pub(super) fn attribute(
    judge: &Judge<'_>,
    program: &Program,
    blame: Roles,
    &Symptom {
        device,
        ref finding,
    }: &Symptom,
) -> Result<Attribution> {
    let mut inquiry = Inquiry {
        judge,
        program,
        translation: Program {
            language: Language::Cxx,
            ..program.clone()
        },
        extent: if finding.cause.class() == Class::Timeout {
            Extent::ShortRun
        } else {
            Extent::Runs
        },
        evidence: Vec::new(),
    };
    let culprit = match (&finding.cause, blame.each().next()) {
        (Cause::Skipped(Skip::Unsimulated(_)), _) => Culprit::Simulator,
        (
            Cause::Program {
                fault: ProgramFault::DoesNotLink,
                gist,
                ..
            },
            _,
        ) => match gist {
            _ if device.is_gpu() && gist.contains("__kmpc_") => Culprit::StandIn,
            _ if gist.contains("_FortranA") => Culprit::Runtime,
            _ => Culprit::Compiler,
        },
        (Cause::Program { fault, .. }, Some(role)) => {
            let culprit = match judge.toolchain(role) {
                gcc if gcc.kind.is_gcc() => inquiry.of_gccs_run()?,
                toolchain => inquiry.of_run(toolchain, device, fault)?,
            };
            inquiry.with_witness(culprit, judge.toolchain(role))?
        }
        _ => Culprit::Compiler,
    };
    Ok(Attribution {
        culprit,
        evidence: inquiry.evidence,
    })
}

impl Inquiry<'_> {
    /// GCC's compiler and its runtime cannot be exchanged apart.
    fn of_gccs_run(&mut self) -> Result<Culprit> {
        let other = format!("offemit:{OFFEMIT_FRONT_END}");
        Ok(match self.passes(&other, Device::Nvptx64)? {
            Some(true) => Culprit::Compiler,
            _ => Culprit::Undecided,
        })
    }

    /// All other runs share LLVM's code, and only they bear out a Fortran program, in translation. If
    /// GCC is installed and fails too, the program or its model may be wrong.
    fn with_witness(&mut self, culprit: Culprit, accused: &Toolchain) -> Result<Culprit> {
        let name = match self.program.language {
            Language::Fortran => Kind::Gfortran.name(),
            _ => Kind::Gcc.name(),
        };
        let witness = self.judge.bench.toolchain(name);
        if accused.kind.is_gcc() || !witness.is_ok_and(|own| own.builds_programs()) {
            return Ok(culprit);
        }
        Ok(match (self.passes(name, Device::Nvptx64)?, culprit) {
            (Some(false), Culprit::Simulator) => Culprit::Undecided,
            _ => culprit,
        })
    }

    fn of_run(
        &mut self,
        toolchain: &Toolchain,
        device: Device,
        fault: &ProgramFault,
    ) -> Result<Culprit> {
        let clang = format!("clang-{OFFEMIT_FRONT_END}");
        let offemit = format!(
            "offemit:{}",
            if toolchain.kind == Kind::Flang {
                OFFEMIT_FRONT_END
            } else {
                toolchain.release
            }
        );
        let on_cpu = if toolchain.kind == Kind::Flang {
            &offemit
        } else {
            &toolchain.name
        };
        let is_gpu_only = device.is_gpu() && self.passes(on_cpu, Device::X86_64)? != Some(false);
        // Another compiler's program uses the same runtime and the same device.
        for (kind, other) in [(Kind::Offemit, &offemit), (Kind::Clang, &clang)] {
            if kind != toolchain.kind {
                match self.passes(other, device)? {
                    None => return Ok(Culprit::Undecided),
                    Some(true) => return Ok(Culprit::Compiler),
                    Some(false) => {}
                }
            }
        }
        // offemit has clang's front end and LLVM's optimizer, so their faults show with both.
        let front_end = self.judge.bench.toolchain(&clang)?;
        let on_host = Extent::HostRun;
        if !self.is_right(&self.translation, &front_end, Device::X86_64, on_host)? {
            self.evidence
                .push(format!("fails with {clang} without offloading"));
            return Ok(Culprit::Compiler);
        }
        // Shrinking keeps a level only if the program passes without it.
        if self.program.flags.level.is_some() {
            self.evidence.push("passes without optimization".to_owned());
            return Ok(Culprit::Compiler);
        }
        let has_bad_address =
            matches!(fault, ProgramFault::OnGpu(check) if BAD_ADDRESSES.contains(&check.as_str()));
        Ok(match self.passes(OTHER_RUNTIME, device)? {
            None => Culprit::Undecided,
            Some(true) if is_gpu_only => Culprit::StandIn,
            Some(false) if is_gpu_only && has_bad_address => Culprit::Compiler,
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
        let (program, how) = match toolchain.kind.reads(self.program.language) {
            true => (self.program, ""),
            false => (&self.translation, ", in C++"),
        };
        if model::answer(program).is_err() {
            self.evidence.push("has no counterpart in C++".to_owned());
            return Ok(None);
        }
        let passes = self.is_right(program, &toolchain, device, self.extent)?;
        self.evidence.push(format!(
            "{} with {name} on {device}{how}",
            if passes { "passes" } else { "fails" }
        ));
        Ok(Some(passes))
    }

    fn is_right(
        &self,
        program: &Program,
        toolchain: &Toolchain,
        device: Device,
        extent: Extent,
    ) -> Result<bool> {
        let setup = Setup {
            candidate: toolchain,
            reference: None,
            devices: &[device],
            extent,
            bench: self.judge.bench,
        };
        Ok(self.judge.symptoms(program, setup)?.is_empty())
    }
}
