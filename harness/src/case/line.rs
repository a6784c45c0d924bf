//! The rules and directives of a case, as lines that a run must account for.

use super::{
    condition::{Condition, Setting},
    definition::{Case, Origin},
    directive::Directive,
};
use crate::{
    model::{Device, Language, RuleInput},
    toolchain::Kind,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LineKind {
    Flags,
    Diagnostic,
    Run,
    Known,
    Audit,
    Rule(RuleInput),
}

pub(crate) struct Line<'c> {
    pub(crate) number: usize,
    pub(crate) kind: LineKind,
    pub(super) condition: &'c Condition,
}

impl Line<'_> {
    pub(crate) fn noun(&self) -> &'static str {
        match self.kind {
            LineKind::Rule(_) => "rule",
            _ => "directive",
        }
    }

    /// Whether its condition tests the reference, rather than each toolchain in turn.
    pub(crate) fn is_about_reference(&self) -> bool {
        matches!(self.kind, LineKind::Run | LineKind::Known)
    }

    /// Whether it applies only where the program runs.
    pub(crate) fn needs_program(&self) -> bool {
        matches!(self.kind, LineKind::Run | LineKind::Rule(RuleInput::Output))
    }

    pub(crate) fn holds(&self, setting: Setting) -> bool {
        match self.kind {
            LineKind::Diagnostic | LineKind::Rule(_) => self.condition.holds_for_one_unit(setting),
            _ => self.condition.holds(setting),
        }
    }
}

impl Case {
    /// Lists every rule and directive, except directives that only select or describe the case.
    pub(crate) fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let written = self
            .directives
            .iter()
            .filter(|_| matches!(self.origin, Origin::File));
        let directives = written.filter_map(|located| {
            let kind = match located.directive {
                Directive::Flags(..) | Directive::OffemitFlags(_) => LineKind::Flags,
                Directive::Error(..) | Directive::Warning(_) => LineKind::Diagnostic,
                Directive::Run(_)
                | Directive::Arguments(_)
                | Directive::IgnoredOutput(_)
                | Directive::Tolerance(_) => LineKind::Run,
                Directive::Known(_) => LineKind::Known,
                Directive::Audit(..) => LineKind::Audit,
                Directive::Devices(_)
                | Directive::Only(_)
                | Directive::Unit(..)
                | Directive::Excuse(_)
                | Directive::Tags(_) => return None,
            };
            Some(Line {
                number: located.line,
                kind,
                condition: &located.condition,
            })
        });
        directives.chain(self.rules.iter().map(|rule| Line {
            number: rule.line,
            kind: LineKind::Rule(rule.input),
            condition: &rule.condition,
        }))
    }

    /// Where the program runs if no device is named. flang's kernels do not link for x86_64, so
    /// Fortran runs on the simulated GPU, unless the case's own lines leave that out.
    pub(crate) fn usual_device(&self) -> Device {
        let gpu = Device::Nvptx64;
        let allows_gpu = |line: Line<'_>| {
            !line.needs_program()
                || Setting::all(vec![gpu], self.units.len()).any(|setting| line.holds(setting))
        };
        if self.language == Language::Fortran
            && self.devices(&[]).contains(&gpu)
            && self.lines().all(allows_gpu)
        {
            gpu
        } else {
            Device::X86_64
        }
    }

    /// Why no run of this case could apply the line, whatever its toolchains.
    pub(crate) fn why_never_applies(&self, line: &Line<'_>) -> Option<&'static str> {
        let settings: Vec<_> = Setting::all(self.devices(&[]), self.units.len())
            .filter(|setting| {
                setting.kind.reads(self.language)
                    && self.exists_in(*setting)
                    && line.holds(*setting)
            })
            .collect();
        let devices = || settings.iter().map(|setting| setting.device);
        if settings.is_empty() {
            Some(
                "its condition never holds for the case's devices, units, language and `only` line",
            )
        } else if line.is_about_reference()
            && settings.iter().all(|setting| setting.kind == Kind::Offemit)
        {
            Some("its condition tests the reference, and offemit is the candidate")
        } else if line.needs_program() && !devices().any(Device::can_execute) {
            Some(
                "programs run only on x86_64, nvptx64 and amdgcn, which its condition or the case's `devices` leave out",
            )
        } else if line.needs_program()
            && self.corpus().is_none()
            && !devices().any(|device| device == self.usual_device())
        {
            Some(
                "outside a corpus, programs run only on the x86_64 device (Fortran on nvptx64), which its condition or the case's `devices` leave out",
            )
        } else {
            None
        }
    }
}
