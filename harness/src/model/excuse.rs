//! The one way to keep a finding from failing a run, and to notice when that is no longer needed.

use std::collections::BTreeSet;

use super::{
    AuditRule, Cause, Check, Class, Device, Edit, Finding, Glob, Outcome, Party, Role, Severity,
    Signature, Status,
};

#[derive(Clone, Debug)]
pub(crate) struct Excuse {
    pub(crate) source: ExcuseSource,
    pub(crate) matcher: Matcher,
    pub(crate) scope: ExcuseScope,
    pub(crate) reason: String,
}

/// Where an excuse comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ExcuseSource {
    KnownLine {
        line: usize,
        pattern: String,
    },
    AuditLine {
        line: usize,
        party: Party,
        rule: AuditRule,
    },
    /// A lit test's `XFAIL` line, for this toolchain.
    ExpectedFailure(Party),
    /// An `[[accept]]` table of a gate's policy.
    Exception {
        policy: String,
        covers: String,
    },
    Allow,
    Baseline,
    /// A difference that offcheck itself knows to be harmless, or to follow from another excuse.
    BuiltIn,
}

/// Which findings an excuse is for.
#[derive(Clone, Debug)]
pub(crate) enum Matcher {
    /// Failures with this name. A toolchain that is checked alone is named as if it had the role.
    Name(Glob, Role),
    /// The candidate's failures that the reference has too, under this name.
    Shared(Glob, Vec<Signature>),
    /// A broken rule of the audit, with a pattern for its subject.
    Audit(Party, AuditRule, Option<Glob>),
    /// Skips and refusals with this name.
    Allowance(Glob),
    /// Failures whose forms are all listed.
    Forms(BTreeSet<Form>),
    Exactly(Box<Finding>),
    Test(fn(&Finding) -> bool),
}

/// Which outcomes an excuse is for. What is `None` does not narrow it.
#[derive(Clone, Debug, Default)]
pub(crate) struct ExcuseScope {
    pub(crate) case: Option<Glob>,
    pub(crate) variant: Option<String>,
    pub(crate) reference: Option<String>,
    pub(crate) device: Option<Device>,
}

/// One thing that a failure consists of, as a baseline lists it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Form {
    pub(crate) summary: String,
    pub(crate) text: String,
}

impl Excuse {
    /// Makes an excuse for whatever findings it is applied to.
    pub(crate) fn new(source: ExcuseSource, matcher: Matcher, reason: impl Into<String>) -> Self {
        Self {
            source,
            matcher,
            scope: ExcuseScope::default(),
            reason: reason.into(),
        }
    }

    /// The excuses of `--allow`.
    pub(crate) fn allowing(patterns: &[Glob]) -> impl Iterator<Item = Self> {
        let allow = |pattern: &Glob| {
            Self::new(
                ExcuseSource::Allow,
                Matcher::Allowance(pattern.clone()),
                "allowed",
            )
        };
        patterns.iter().map(allow)
    }

    /// Excuses the findings that are not excused yet, and returns how many each excuse covers. The
    /// first excuse to cover a finding gives its reason.
    pub(crate) fn apply(excuses: &[&Self], findings: &mut [Finding]) -> Vec<usize> {
        let mut uses = vec![0; excuses.len()];
        for finding in findings
            .iter_mut()
            .filter(|finding| finding.excuse.is_none())
        {
            let mut reason = None;
            for (excuse, uses) in excuses.iter().zip(&mut uses) {
                if excuse.matcher.covers(finding) {
                    *uses += 1;
                    reason.get_or_insert_with(|| excuse.reason_for(finding));
                } else if let Matcher::Forms(listed) = &excuse.matcher {
                    // The report then shows only what is not accepted.
                    let mut forms = Form::all_of(finding).into_iter();
                    finding
                        .edits
                        .retain(|_| forms.next().is_none_or(|form| !form.is_in(listed)));
                }
            }
            finding.excuse = reason;
        }
        uses
    }

    /// Like `apply`, for each outcome in an excuse's scope. `name_of` gives a case's name.
    pub(crate) fn apply_in_scope(
        excuses: &[Self],
        outcomes: &mut [Outcome],
        name_of: impl Fn(&Outcome) -> String,
    ) -> Vec<usize> {
        let mut uses = vec![0; excuses.len()];
        for outcome in outcomes
            .iter_mut()
            .filter(|outcome| !outcome.findings.is_empty())
        {
            let name = name_of(outcome);
            let in_scope = excuses
                .iter()
                .enumerate()
                .filter(|(_, excuse)| excuse.scope.includes(outcome, &name));
            let (indices, in_scope): (Vec<_>, Vec<_>) = in_scope.unzip();
            for (index, count) in indices
                .into_iter()
                .zip(Self::apply(&in_scope, &mut outcome.findings))
            {
                uses[index] += count;
            }
        }
        uses
    }

    fn reason_for(&self, finding: &Finding) -> String {
        match self.source {
            ExcuseSource::Allow => format!("{} ({})", finding.cause.title(), self.reason),
            _ => self.reason.clone(),
        }
    }
}

impl ExcuseSource {
    /// A finding for each excuse that claims a failure, and covered none. Each comes with its uses.
    pub(crate) fn stale(excuses: impl IntoIterator<Item = (Self, usize)>) -> Vec<Finding> {
        let unused = excuses.into_iter().filter(|(_, uses)| *uses == 0);
        let finding = |(source, _): (Self, usize)| {
            let advice = match &source {
                Self::Exception { policy, .. } => format!("delete it from {policy}"),
                Self::KnownLine { .. } | Self::AuditLine { .. } | Self::ExpectedFailure(_) => {
                    "delete the line, or give it a condition".to_owned()
                }
                Self::Allow | Self::Baseline | Self::BuiltIn => return None,
            };
            Some(Finding {
                line: source.line(),
                ..Finding::new(Cause::StaleExcuse(source)).detail(advice)
            })
        };
        unused.filter_map(finding).collect()
    }

    /// Its line in the case.
    pub(crate) fn line(&self) -> Option<usize> {
        match self {
            Self::KnownLine { line, .. } | Self::AuditLine { line, .. } => Some(*line),
            _ => None,
        }
    }
}

impl Matcher {
    pub(crate) fn covers(&self, finding: &Finding) -> bool {
        let cause = &finding.cause;
        let is_failure = !matches!(cause.class(), Class::Skipped | Class::Warning | Class::Note);
        match self {
            Self::Name(pattern, lone_role) => {
                is_failure && cause.is_named_by(pattern, finding.role().unwrap_or(*lone_role))
            }
            Self::Shared(pattern, of_reference) => {
                finding.role() == Some(Role::Candidate)
                    && cause.is_named_by(pattern, Role::Reference)
                    && of_reference
                        .iter()
                        .any(|signature| signature.is_same_as(&cause.signature()))
            }
            Self::Audit(audited, expected, pattern) => matches!(
                cause,
                Cause::Audit { party, rule, severity, subject, .. }
                    if (party, rule) == (audited, expected)
                        && *severity > Severity::Note
                        && pattern.as_ref().is_none_or(|pattern| pattern.matches(subject))
            ),
            Self::Allowance(pattern) => {
                cause.allowance().is_some_and(|name| pattern.matches(&name))
            }
            Self::Forms(listed) => {
                let forms = Form::all_of(finding);
                !forms.is_empty() && forms.iter().all(|form| form.is_in(listed))
            }
            Self::Exactly(excused) => **excused == *finding,
            Self::Test(holds) => holds(finding),
        }
    }
}

impl ExcuseScope {
    fn includes(&self, outcome: &Outcome, name: &str) -> bool {
        self.device
            .is_none_or(|device| Some(device) == outcome.device)
            && (self.variant.is_none() || self.variant == outcome.variant)
            && self
                .reference
                .as_ref()
                .is_none_or(|reference| *reference == outcome.reference)
            && self.case.as_ref().is_none_or(|case| case.matches(name))
    }
}

impl Form {
    /// The text that stands for every form of its summary.
    pub(crate) const ANY: &str = "*";

    /// A form for each of a finding's edits, or none if no baseline may accept it.
    pub(crate) fn all_of(finding: &Finding) -> Vec<Self> {
        let cause = &finding.cause;
        match cause {
            _ if finding.status() != Status::Failed || cause.check() == Check::Golden => Vec::new(),
            Cause::Required(_) | Cause::StaleExcuse(_) => Vec::new(),
            Cause::Fact(change) => {
                let form = |edit: &Edit| {
                    let (side, kind) = (change.side, &change.difference.kind);
                    let fact = match (&edit.example, &edit.summary) {
                        (Some(_), _) => String::new(),
                        (_, Some(_)) => format!("{side} {kind} {}: ", change.property),
                        (None, None) => format!("{side}: "),
                    };
                    Self {
                        summary: edit.summary.clone().unwrap_or_else(|| cause.title()),
                        text: fact + &edit.pattern,
                    }
                };
                finding.edits.iter().map(form).collect()
            }
            Cause::Text(_) => Vec::from_iter(finding.digest.as_ref().map(|digest| Self {
                summary: cause.title(),
                text: format!("{}, as in {digest}", finding.detail),
            })),
            _ => {
                let summary = cause.name().filter(|_| cause.check() != Check::Audit);
                let mut text = cause.kind_of_failure();
                text.extend(
                    finding
                        .role()
                        .map(|role| format!(" of the {}", role.name())),
                );
                if let Cause::Programs(_) = cause {
                    let both = format!("{}{}", finding.detail, finding.diff);
                    text += &format!(", as in {}", &blake3::hash(both.as_bytes()).to_hex()[..8]);
                }
                vec![Self {
                    summary: summary.unwrap_or_else(|| cause.check().name().to_owned()),
                    text,
                }]
            }
        }
    }

    fn is_in(&self, listed: &BTreeSet<Self>) -> bool {
        listed.contains(self)
            || listed.contains(&Self {
                summary: self.summary.clone(),
                text: Self::ANY.to_owned(),
            })
    }
}
