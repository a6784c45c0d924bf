//! Renders a cause as a title for people, and as the names that excuses match.

use super::{
    Cause, Check, CompileFault, Difference, Disagreement, ExcuseSource, FactChange, Glob,
    GoldenFault, Party, ProgramFault, Role, RuleInput, Sanitized, Severity, Side, UnmetDiagnostic,
    Violation,
};

impl Cause {
    /// The cause in one line.
    pub(crate) fn title(&self) -> String {
        match self {
            Self::Compile {
                party, side, fault, ..
            } => format!("{party} {}", fault.describe(*side)),
            Self::Diagnostic { party, unmet, .. } => match unmet {
                UnmetDiagnostic::Accepted(side) => {
                    format!("{party} accepts the file, but its {side} pass must fail")
                }
                UnmetDiagnostic::OtherPass(side) => {
                    format!("{party} fails, but not in the {side} pass")
                }
                UnmetDiagnostic::NotPrinted => {
                    format!("{party} does not print the expected diagnostic")
                }
            },
            Self::StrayText { party, .. } => {
                format!("{party} prints text that the reference does not")
            }
            Self::Fact(change) => change.title(),
            Self::Text(side) => format!("the normalized {side} IR differs"),
            Self::Rule { party, input, .. } => {
                format!("a rule fails on the {} of {party}", input.noun())
            }
            Self::CostlyRule { party, input } => {
                format!(
                    "a rule was too costly to decide on the {} of {party}",
                    input.noun()
                )
            }
            Self::VacuousRule { release, spelling } => {
                format!("a NOT rule cannot fail: release {release} never writes `{spelling}`")
            }
            Self::StaleGolden(change) => format!("the golden is stale: {}", change.title()),
            Self::Golden(GoldenFault::Missing) => "the golden is missing".into(),
            Self::Golden(GoldenFault::Damaged) => "the golden is damaged".into(),
            Self::Golden(GoldenFault::Orphaned) => {
                "a golden is orphaned: no case produces it".into()
            }
            Self::Audit { party, summary, .. } if party.role.is_none() => (*summary).into(),
            Self::Audit { party, summary, .. } => format!("{summary}, with {party}"),
            Self::Program { party, fault, .. } => {
                format!("the program of {party} {}", fault.describe())
            }
            Self::Programs(Disagreement::Status) => "the programs end differently".into(),
            Self::Programs(Disagreement::Output) => "the programs print different output".into(),
            Self::Programs(Disagreement::Trace) => {
                "the programs launch or transfer differently".into()
            }
            Self::Programs(Disagreement::Fallback) => {
                "the candidate's program launched no kernel: it ran on the host".into()
            }
            Self::Memory {
                party,
                sanitizer,
                target,
                severity,
                headline,
            } => {
                let finds = match (target, severity) {
                    (Sanitized::Compiler, _) => "finds a fault in",
                    (_, Severity::Error) => "finds a fault in the program of",
                    (_, Severity::Warning) => "warns about the program of",
                    (_, Severity::Note) => "finds a fault in the device runtime of",
                };
                format!("{} {finds} {party}: {headline}", sanitizer.tool())
            }
            Self::NotChecked(what) => format!("unchecked by offgpu: {what}"),
            Self::Undecoded => "unchecked: values that could not be decoded on either side".into(),
            Self::UntracedCopies(party) => format!(
                "the program of {party} timed out inside a `target update`, so it ran again with its transfers neither traced nor compared"
            ),
            Self::MaskedOutput => {
                "these words vary between the reference's own runs, so they need not be equal"
                    .into()
            }
            Self::IgnoredRunLines => {
                "only part of the test was checked, since some of its RUN lines were ignored".into()
            }
            Self::Skipped(skip) => skip.to_string(),
            Self::StaleExcuse(source) => match source {
                ExcuseSource::KnownLine { pattern, .. } => {
                    format!("the known divergence `{pattern}` no longer occurs")
                }
                ExcuseSource::AuditLine { party, rule, .. } => {
                    format!("the audit of {party} no longer finds `{rule}`")
                }
                ExcuseSource::ExpectedFailure(party) => {
                    format!("the test is marked XFAIL, and passes with {party}")
                }
                ExcuseSource::Exception { covers, .. } => {
                    format!("the exception for {covers} is stale: it covers no finding")
                }
                _ => "an excuse covers no finding".into(),
            },
            Self::Gate(Violation::MissingShards(sentence)) => sentence.clone(),
            Self::Gate(Violation::Unchecked { reference, device }) => {
                format!("no case was checked against {reference} on {device}")
            }
            Self::Gate(Violation::CandidateUnchecked) => "no case checked the candidate".into(),
            Self::Required(cause) => format!("a required check did not run: {}", cause.title()),
            Self::Stored(stored) => stored.title.clone(),
        }
    }

    /// What a `known` line or a gate's exception calls it. Without a name, nothing excuses it.
    pub(crate) fn name(&self) -> Option<String> {
        match self.party() {
            // A `known` line speaks of a role, and a toolchain that is checked alone has none.
            Some(Party { role: None, .. }) => None,
            party => {
                let role = party
                    .and_then(|party| party.role)
                    .unwrap_or(Role::Candidate);
                self.names(role.name()).into_iter().next()
            }
        }
    }

    /// The name that the cause has if `role` is to blame, then any broader name that covers it too.
    pub(crate) fn names(&self, role: &str) -> Vec<String> {
        let of_role = |texts: &[&str]| texts.iter().map(|text| format!("{role} {text}")).collect();
        match self {
            Self::Compile { fault, .. } => match fault {
                CompileFault::Rejected => of_role(&["rejects"]),
                CompileFault::Refused(name) => of_role(&[&format!("refuses {name}")]),
                CompileFault::Unimplemented(name) => {
                    of_role(&[&format!("refuses {name}"), "crashes"])
                }
                CompileFault::Crashed(_) | CompileFault::BrokenModule => of_role(&["crashes"]),
                CompileFault::TimedOut(_) => of_role(&["times out"]),
            },
            Self::Diagnostic { .. } => of_role(&["diagnostics"]),
            Self::StrayText { .. } => vec!["candidate stderr".into()],
            Self::Fact(change) => vec![change.name()],
            Self::Text(side) => vec![format!("{side} ir text")],
            Self::Rule { .. } => of_role(&["breaks rules"]),
            Self::StaleGolden(change) => vec![format!("golden {}", change.name())],
            Self::Audit { rule, subject, .. } => {
                of_role(&[format!("audit {rule} {subject}").trim_end()])
            }
            Self::Program {
                fault: ProgramFault::DoesNotLink,
                ..
            } => of_role(&["does not link", "miscomputes"]),
            Self::Program {
                fault: ProgramFault::OnGpu(check),
                ..
            } => of_role(&[&format!("faults {check}"), "miscomputes"]),
            Self::Program { .. } => of_role(&["miscomputes"]),
            Self::Programs(Disagreement::Status) => vec!["run status".into()],
            Self::Programs(Disagreement::Output) => vec!["run output".into()],
            Self::Programs(_) => vec!["run trace".into()],
            Self::Memory {
                target: Sanitized::Compiler,
                headline,
                ..
            } => vec![format!("candidate memory {headline}")],
            Self::Memory { headline, .. } => vec![format!("run memory {headline}")],
            Self::Skipped(skip) => vec![format!("skipped {}", skip.name())],
            Self::Required(cause) => cause.name().into_iter().collect(),
            Self::Stored(stored) => stored.name.iter().cloned().collect(),
            Self::MaskedOutput
            | Self::UntracedCopies(_)
            | Self::Undecoded
            | Self::NotChecked(_)
            | Self::IgnoredRunLines
            | Self::CostlyRule { .. }
            | Self::VacuousRule { .. }
            | Self::Golden(_)
            | Self::StaleExcuse(_)
            | Self::Gate(_) => Vec::new(),
        }
    }

    /// Whether `pattern` names this cause, taking the blame to be `role`'s.
    ///
    /// A candidate that gives no module or no program escapes every later check. So the pattern
    /// must spell out such a failure, as in `candidate crashes`: a `*` does not stand for it.
    pub(crate) fn is_named_by(&self, pattern: &Glob, role: Role) -> bool {
        let stops_checks = role == Role::Candidate
            && matches!(
                self,
                Self::Compile { .. }
                    | Self::Program {
                        fault: ProgramFault::DoesNotLink,
                        ..
                    }
            );
        self.names(role.name()).iter().any(|name| {
            let verb = name.split(' ').nth(1).unwrap_or_default();
            // Four letters tell the verbs apart, and allow `crash*`.
            let is_spelt_out = || {
                let mut words = pattern.text.split([' ', '*']);
                words.any(|word| word.len() >= 4 && verb.starts_with(word))
            };
            pattern.matches(name) && (!stops_checks || is_spelt_out())
        })
    }

    /// The name under which `--allow` accepts a skip or a refusal.
    pub(crate) fn allowance(&self) -> Option<String> {
        match self {
            Self::Skipped(skip) => Some(skip.name()),
            Self::Compile {
                fault: CompileFault::Refused(name) | CompileFault::Unimplemented(name),
                ..
            } => Some(name.clone()),
            Self::Stored(stored) => stored.allowance.clone(),
            _ => None,
        }
    }
}

pub(super) fn in_pass(side: Option<Side>) -> String {
    side.map(|side| format!(" in the {side} pass"))
        .unwrap_or_default()
}

impl CompileFault {
    /// What follows the compiler's name in a sentence.
    pub(crate) fn describe(&self, side: Option<Side>) -> String {
        let pass = in_pass(side);
        match self {
            Self::Rejected => format!("rejects the file{pass}"),
            Self::Refused(name) => format!("does not support {name}"),
            Self::Unimplemented(name) => format!("has not yet implemented {name}"),
            Self::Crashed(ending) => format!("crashed{pass}: it {ending}"),
            Self::BrokenModule => format!("emits an invalid module{pass}"),
            Self::TimedOut(limit) => format!("timed out{pass}, after {} s", limit.as_secs_f64()),
        }
    }
}

impl ProgramFault {
    /// What follows "the program" in a sentence.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::DoesNotLink => "does not link".into(),
            Self::FailsTest => "fails its lit test".into(),
            Self::Ended(ending) => ending.to_string(),
            Self::OnGpu(check) => format!("faults on the simulated GPU: {check}"),
            Self::NoLaunch => "launched no kernel: it ran on the host".into(),
            Self::Launches { made, wanted } => format!("made {made} launches instead of {wanted}"),
        }
    }
}

impl RuleInput {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Host => "host IR",
            Self::Device => "device IR",
            Self::Contract => "contract",
            Self::Output => "output",
        }
    }
}

impl Difference {
    /// What its subject is called in a sentence.
    pub(crate) fn noun(&self) -> &str {
        match &*self.kind {
            "ir" => "symbol",
            "data" => "data operation",
            "constructors" => "constructor list",
            "destructors" => "destructor list",
            "interface" => "part of the runtime interface",
            "routine" => "device routine",
            kind => kind,
        }
    }
}

impl FactChange {
    pub(super) fn title(&self) -> String {
        let noun = self.difference.noun();
        let article = if noun == "entry" { "an" } else { "a" };
        let property = self
            .property
            .strip_suffix("-value")
            .unwrap_or(&self.property);
        match (property, &self.difference.found) {
            (Self::PRESENCE, None) => format!("{article} {noun} is missing"),
            (Self::PRESENCE, Some(_)) => format!("there is an extra {noun}"),
            ("reaches", _) => format!("what the {noun} reaches changed"),
            ("writes-directly", _) => format!("whether the {noun} itself writes memory changed"),
            ("called", _) => format!("whether the {noun} is called changed"),
            ("align", _) => format!("the {noun} alignment changed"),
            ("layout", _) => "the entry record layout changed".to_owned(),
            ("when", _) => format!("the condition of the {noun} changed"),
            ("fallback-when", _) => "the condition of the fallback changed".to_owned(),
            ("after", _) => format!("what comes before the {noun} changed"),
            ("task", _) => format!("how the task of the {noun} is started changed"),
            ("depend", _) => format!("the dependences of the {noun} changed"),
            ("calls", _) => format!("the runtime calls of the {noun} changed"),
            ("signature", _) if self.difference.kind == "interface" => {
                "the signature of an entry point changed".to_owned()
            }
            ("fields", _) => "the layout of a structure changed".to_owned(),
            (slot, _) if slot.starts_with("slot") => format!("a slot of the {noun} changed"),
            (mapper, _) if mapper.starts_with("mapper-") => {
                "what a mapper pushes changed".to_owned()
            }
            (property, _) => format!("the {noun} {} changed", property.replace('-', " ")),
        }
    }

    /// The left side of the fact's line in a contract.
    fn name(&self) -> String {
        let Difference { kind, name, .. } = &self.difference;
        let space = if name.is_empty() { "" } else { " " };
        format!("{} {kind}{space}{name} {}", self.side, self.property)
    }
}

impl Check {
    pub(crate) const ALL: [Self; 10] = [
        Self::Compile,
        Self::Diagnostics,
        Self::Diff,
        Self::Rules,
        Self::Golden,
        Self::Audit,
        Self::Run,
        Self::Sanitize,
        Self::Known,
        Self::Gate,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Compile => "compile",
            Self::Diagnostics => "diagnostics",
            Self::Diff => "diff",
            Self::Rules => "rules",
            Self::Golden => "golden",
            Self::Audit => "audit",
            Self::Run => "run",
            Self::Sanitize => "sanitize",
            Self::Known => "known",
            Self::Gate => "gate",
        }
    }
}
