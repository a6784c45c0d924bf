//! The toolchains that show a finding, and the checks that they are put through.

use anyhow::Result;

use crate::{
    case::Case,
    engine::{Mode, Plan, Settings},
    model::{Device, Failure, Finding},
    toolchain::{Toolchain, Workbench},
};

pub(crate) struct Trial {
    pub(crate) candidate: Toolchain,
    /// This is `None` for a finding about one toolchain.
    pub(crate) reference: Option<Toolchain>,
    /// Whether the programs are judged, in place of the modules.
    pub(crate) runs: bool,
}

impl Trial {
    pub(super) fn findings(
        &self,
        case: &Case,
        devices: &[Device],
        flags: &[String],
        bench: &Workbench,
    ) -> Result<Vec<(Device, Finding)>> {
        self.plan(case, devices, &self.settings(case, flags), bench)?
            .findings()
    }

    /// Where the failure recurs in a copy that names its device and flags in directives.
    pub(crate) fn recurrences(
        &self,
        failure: &Failure,
        copy: &Case,
        bench: &Workbench,
    ) -> Result<Vec<Finding>> {
        self.plan(copy, &copy.devices(&[]), &self.settings(copy, &[]), bench)?
            .recurrences(failure)
    }

    fn settings(&self, case: &Case, flags: &[String]) -> Settings {
        let mode = match self.reference {
            None if self.candidate.writes_ir() || case.runs() => Mode::TEST,
            _ => Mode::Diff { run: self.runs },
        };
        let mut settings = Settings::new(mode, flags.to_vec());
        settings.only_runs = self.runs;
        settings
    }

    fn plan<'p>(
        &self,
        case: &'p Case,
        devices: &[Device],
        settings: &'p Settings,
        bench: &'p Workbench,
    ) -> Result<Plan<'p>> {
        let reference = self.reference.as_ref();
        let plan = Plan::new(case, &self.candidate, reference, devices, settings, bench)?;
        Ok(match self.runs {
            true => plan.on_each_device(),
            false => plan,
        })
    }
}
