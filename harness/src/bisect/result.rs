//! A program's result, and whether it is still that of the old end. No I/O.

use std::fmt::Write;

use similar::TextDiff;

use crate::{
    model::{ExpectedOutput, Leeway, Produced},
    toolchain::Execution,
};

/// How many lines of a changed output are shown, unless all are asked for.
const SHOWN: usize = 40;

/// What one toolchain's program does on one device.
#[derive(Clone, Debug)]
pub(super) struct ProgramResult {
    ending: String,
    /// Its output in each of several runs.
    outputs: Vec<Produced>,
    /// Its output if its clocks jump.
    jumped: Option<Produced>,
    leeway: Leeway,
}

impl ProgramResult {
    /// The error says why the runs show nothing.
    pub(super) fn of(
        runs: &[Execution],
        jumped: Option<Produced>,
        leeway: Leeway,
    ) -> Result<Self, &'static str> {
        let ending = |run: &Execution| match run.first_error() {
            Some(report) => format!("faults on the simulated GPU: {}", report.headline),
            None if run.launches == 0 => {
                format!("{} without launching a kernel", run.output.ending)
            }
            None => run.output.ending.to_string(),
        };
        let first = runs.first().ok_or("its program did not run")?;
        if runs.iter().any(|run| ending(run) != ending(first)) {
            return Err("its program does not always end in the same way");
        }
        let outputs = Vec::from_iter(runs.iter().map(Execution::produced));
        if !ExpectedOutput::of(&outputs, &leeway).unstable().is_empty() {
            return Err("its program's output changes from run to run; see --ignore-output");
        }
        Ok(Self {
            ending: ending(first),
            outputs,
            jumped,
            leeway,
        })
    }

    fn expected(&self) -> ExpectedOutput<'_> {
        ExpectedOutput::with_times(&self.outputs, self.jumped.as_ref(), &self.leeway)
    }

    /// One run that agrees is enough, since a word that varies may have come out the same in all of these.
    pub(super) fn is_kept_by(&self, other: &Self) -> bool {
        let expected = self.expected();
        self.ending == other.ending && other.outputs.iter().any(|output| expected.matches(output))
    }

    pub(super) fn masked_lines(&self) -> Vec<String> {
        self.expected().varying_lines()
    }

    pub(super) fn change_to(
        &self,
        new: &Self,
        verbose: bool,
        out: &mut String,
    ) -> std::fmt::Result {
        writeln!(
            out,
            "old program: {}\nnew program: {}",
            self.ending, new.ending
        )?;
        let [old, new] = self.expected().beside(&new.outputs[0]);
        let diff = TextDiff::configure()
            .timeout(std::time::Duration::from_secs(1))
            .diff_lines(&old, &new);
        let diff = diff.unified_diff().context_radius(1).to_string();
        let shown = if verbose { usize::MAX } else { SHOWN };
        diff.lines()
            .take(shown)
            .try_for_each(|line| writeln!(out, "  {line}"))?;
        match diff.lines().count().saturating_sub(shown) {
            0 => Ok(()),
            more => writeln!(out, "  and {more} more lines; -v shows them"),
        }
    }
}
