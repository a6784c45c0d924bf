//! For `--run`: finds the toolchain whose program is wrong, while the other's is sound.

use anyhow::Result;

use crate::{
    case::Case,
    engine::{Mode, Plan, Settings},
    model::{
        Cause, Class, Device, Disagreement, Ending, Finding, ProgramFault, Role, Sanitized,
        Sanitizer, Step,
    },
    toolchain::{Toolchain, Workbench},
};

/// How much longer than the program itself its run under a sanitizer may take.
const SLOWDOWN: u32 = 12;

/// One program, built by a toolchain that is thought to be right and by one that is not.
pub(super) struct Trial<'t> {
    pub(super) case: &'t Case,
    pub(super) sound: &'t Toolchain,
    pub(super) faulty: &'t Toolchain,
    pub(super) device: Device,
    pub(super) flags: &'t [String],
    pub(super) bench: &'t Workbench,
}

impl Trial<'_> {
    fn settings(&self) -> Settings {
        let mut settings = Settings::new(Mode::Diff { run: true }, self.flags.to_vec());
        settings.only_runs = true;
        settings
    }

    /// How the faulty toolchain's program goes wrong. It is judged as the candidate.
    pub(super) fn wrong_result(&self) -> Result<Option<Finding>> {
        let settings = self.settings();
        let [sound, faulty] = [(self.sound, self.faulty), (self.faulty, self.sound)]
            .map(|(own, other)| own.against(other));
        let plan = Plan::new(
            self.case,
            &faulty?,
            Some(&sound?),
            &[self.device],
            &settings,
            self.bench,
        )?;
        let is_wrong_result = |finding: &Finding| match &finding.cause {
            Cause::Program { fault, .. } => {
                finding.role() == Some(Role::Candidate) && *fault != ProgramFault::DoesNotLink
            }
            cause => matches!(
                cause,
                Cause::Programs(Disagreement::Status | Disagreement::Output)
            ),
        };
        let judgements = plan.on_each_device().judge()?.into_iter();
        Ok(judgements
            .flat_map(|own| own.outcome.findings)
            .find(is_wrong_result))
    }

    /// Why the sound toolchain's program is not: it must launch a kernel and exit with 0, and no
    /// sanitizer may find a fault. Otherwise the file would shrink into undefined behaviour.
    pub(super) fn doubt(&self, with_valgrind: bool) -> Result<Option<String>> {
        // ASan sees the bounds of variables, and valgrind what was never written.
        let sanitizers: &[_] = match (self.device.is_gpu(), with_valgrind) {
            (true, _) => &[Sanitizer::Gpu],
            (false, true) => &[Sanitizer::Asan, Sanitizer::Valgrind],
            (false, false) => &[Sanitizer::Asan],
        };
        let bench = Workbench::new(self.bench.timeout.saturating_mul(SLOWDOWN))?;
        let sound = self.sound.against(self.faulty)?;
        for &sanitizer in sanitizers {
            let mut settings = self.settings().sanitized(Some(sanitizer), &[])?;
            settings.keeps_runs = sanitizer == sanitizers[0];
            let plan = Plan::new(self.case, &sound, None, &[self.device], &settings, &bench)?;
            for own in plan.on_each_device().judge()? {
                let mut findings = own.outcome.findings.iter().filter(|finding| {
                    !matches!(finding.cause.class(), Class::Note | Class::Warning)
                });
                let ends_well = own
                    .runs
                    .iter()
                    .all(|run| run.output.ending == Ending::SUCCESS && run.launches > 0);
                if let Some(finding) = findings.next() {
                    return Ok(Some(finding.cause.title()));
                } else if !ends_well
                    || !own.outcome.coverage.ran(Step::Sanitize(Sanitized::Program))
                {
                    return Ok(Some(format!(
                        "the program of {sound} does not launch a kernel and exit with 0"
                    )));
                }
            }
        }
        Ok(None)
    }
}
