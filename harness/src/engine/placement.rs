//! Decides on which of a plan's devices its programs run.

use anyhow::Result;

use super::{Plan, check::Conclusion};
use crate::{
    case::Directive,
    model::{Device, Finding, Skip},
    toolchain::Target,
};

/// The devices on which programs are asked to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Placement {
    /// The case's usual device only: `diff --run` without `--device`.
    Usual,
    /// Each device that can execute: `run` in a corpus.
    Capable,
    /// Each device, so that one that cannot execute is a skip: `diff --run` with `--device`.
    Named,
}

impl Plan<'_> {
    /// Whether the program is to run on this device, if the machine has what that takes.
    pub(super) fn runs_on(&self, device: Device) -> bool {
        let is_placed = match self.placement {
            Placement::Usual if !self.has_ir() => device == Device::Nvptx64,
            Placement::Usual => device == self.case.usual_device(),
            Placement::Capable => self.bench.executor(device, self.settings.gpu).is_some(),
            Placement::Named => true,
        };
        is_placed && self.devices.contains(&device)
    }

    /// Like `runs_on`, and the command or one of the case's lines asks for a run there.
    pub(super) fn runs_program_on(&self, device: Device) -> bool {
        let is_asked = !self.settings.mode.is_test()
            || self
                .run_directives(device)
                .any(|(_, directive)| matches!(directive, Directive::Run(_)));
        is_asked && self.wants_programs() && self.runs_on(device)
    }

    pub(super) fn runs_on_any(&self) -> bool {
        self.devices.iter().any(|device| self.runs_on(*device))
    }

    /// Whether this plan runs the program wherever `other` would, with each of its expectations.
    pub(super) fn runs_programs_of(&self, other: &Self) -> bool {
        let mut devices = other.devices.iter().filter(|own| other.runs_on(**own));
        devices.all(|&device| {
            let mut expectations = self
                .case
                .lines()
                .filter(|line| line.needs_program() && other.selects(line, device));
            self.runs_on(device)
                && self.reference.builds_programs_for(device)
                && expectations.all(|line| self.selects(&line, device))
        })
    }

    /// What the device's programs are built for, or why they do not run.
    pub(super) fn target(&self, device: Device) -> Result<Result<Target, Conclusion>> {
        if !self.runs_on(device) {
            // `diff --run` asks to run every file, so a file that cannot run is skipped, not passed.
            let is_left_out = !self.settings.mode.is_test()
                && !self.runs_on_any()
                && !self.leaves_programs_to_another;
            return Ok(Err(match self.placement {
                _ if is_left_out => Conclusion::skipped(Skip::NotForUsualDevice),
                Placement::Usual => Conclusion::NotApplicable(
                    "programs run only on the x86_64 device (Fortran on nvptx64)",
                ),
                _ if device.can_execute() => {
                    Conclusion::NotApplicable("this device's programs need --gpu real")
                }
                _ => Conclusion::NotApplicable("nothing runs programs on this device"),
            }));
        }
        let Some(executor) = self.bench.executor(device, self.settings.gpu) else {
            return Ok(Err(Conclusion::skipped(Skip::NoExecutor(device))));
        };
        Ok(match executor.target(self.bench)? {
            Ok(target) => Ok(target),
            // A case for both vendors is not expected to find both in one machine.
            Err(_) if self.placement == Placement::Capable && self.has_gpu()? => Err(
                Conclusion::NotApplicable("the machine's GPU is of the other vendor"),
            ),
            Err(said) => Err(Conclusion::Skipped(
                Finding::from(Skip::NoGpu(device)).detail(said).into(),
            )),
        })
    }

    /// Whether the machine has a GPU for one of the plan's devices.
    fn has_gpu(&self) -> Result<bool> {
        for &device in self.devices.iter().filter(|device| device.is_gpu()) {
            if let Some(executor) = self.bench.executor(device, self.settings.gpu)
                && executor.target(self.bench)?.is_ok()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
