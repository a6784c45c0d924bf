//! What `test` and `diff` share: from paths to trials, and from trials to outcomes.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{
    options::Comparing,
    session::{Session, command_line},
};
use crate::{
    case::{Case, Corpus, RuleLines, Setting},
    check::{Mode, Settings, Trial},
    input::{self, Purpose, Request},
    report::{Outcome, Run, Scope},
    toolchain::{Device, Kind},
};

/// Checks the cases under `paths`.
pub(crate) fn conduct(paths: &[PathBuf], options: &Comparing, mode: Mode) -> Result<Run> {
    let mut run = Run::default();
    let request = Request {
        paths,
        database: None,
        filter: options.running.filter.as_ref(),
        purpose: Purpose::Test,
    };
    let cases = input::load(&request, &mut run)?;
    conduct_cases(cases, run, options, mode)
}

/// Checks those of `cases` that the options select, and adds the outcomes to `run`.
pub(crate) fn conduct_cases(
    mut cases: Vec<Case>,
    mut run: Run,
    options: &Comparing,
    mode: Mode,
) -> Result<Run> {
    let settings = options.settings(mode)?;
    let session = Session::start(
        &options.running,
        options.compiling.timeout(options.sanitize),
    )?;
    run.sanitizer = options.sanitize;
    run.setup.flags.clone_from(&options.compiling.flags);
    if let Some(tag) = options.tag.as_ref().filter(|_| !cases.is_empty()) {
        cases.retain(|case| case.has_tag(tag));
        ensure!(!cases.is_empty(), "no case has the tag `{tag}`");
    }
    let mut ruled = Vec::new();
    for case in session.select(cases, |case| &case.path, &mut run)? {
        let rules = match mode {
            Mode::Test(_) => case.rule_lines(),
            Mode::Diff { .. } => Ok(RuleLines::default()),
        };
        match rules {
            Ok(rules) => ruled.push((case, rules)),
            Err(error) => run.errors.push(format!("{error:#}")),
        }
    }
    let planner = Planner {
        options,
        settings: &settings,
        session: &session,
    };
    let mut trials = Vec::new();
    for (case, rules) in &ruled {
        let own = planner.trials(case, rules)?;
        run.inapplicable += usize::from(own.is_empty());
        trials.extend(own);
    }
    ensure!(
        !trials.is_empty() || !run.errors.is_empty() || run.setup.shard.is_some(),
        "no case applies to these toolchains and devices"
    );
    let outcomes = |trial: &Trial<'_>| {
        let sheets = trial.devices.iter().zip(trial.conduct()?);
        Ok(sheets
            .map(|(device, sheet)| Outcome {
                case: trial.case.path.clone(),
                variant: trial.case.variant.clone(),
                candidate: trial.candidate.name.clone(),
                reference: trial.reference.name.clone(),
                device: Some(*device),
                scope: trial.scope,
                findings: sheet.findings,
                done: sheet.done,
                rerun: rerun(trial, device.name(), options),
            })
            .collect())
    };
    session.conduct(&trials, |trial| &trial.case.path, outcomes, &mut run)?;
    Ok(run)
}

fn rerun(trial: &Trial<'_>, device: &str, options: &Comparing) -> Vec<String> {
    let mode = trial.settings.mode;
    let mut words = command_line(if let Mode::Test(_) = mode {
        "test"
    } else {
        "diff"
    });
    words.extend_from_slice(&trial.case.selector);
    words.extend((mode == Mode::Diff { run: true }).then(|| "--run".to_owned()));
    words.extend(["--reference", &trial.reference.name, "--device", device].map(String::from));
    words.extend(options.repeated());
    words
}

struct Planner<'r> {
    options: &'r Comparing,
    settings: &'r Settings,
    session: &'r Session<'r>,
}

impl<'r> Planner<'r> {
    fn trials(&self, case: &'r Case, rules: &'r RuleLines) -> Result<Vec<Trial<'r>>> {
        let is_test = matches!(self.settings.mode, Mode::Test(_));
        let standard = Corpus::default();
        let corpus = case
            .corpus
            .as_deref()
            .filter(|_| is_test)
            .unwrap_or(&standard);
        let candidate = self
            .session
            .toolchain(self.options.candidate.as_ref().unwrap_or(&corpus.candidate))?;
        let usual = corpus.references(case.language);
        let names = if self.options.references.is_empty() {
            usual
        } else {
            &self.options.references
        };
        let runs_elsewhere = is_test
            && names.iter().chain(usual).any(|name| {
                self.session
                    .toolchain(name)
                    .is_ok_and(|other| other.kind.reads(case.language) && other.builds_programs())
            });
        let described_kind = match &case.corpus {
            Some(corpus) if corpus.candidate.starts_with("offemit") => Kind::Offemit,
            Some(corpus) => self
                .session
                .toolchain(&corpus.candidate)
                .map_or(candidate.kind, |own| own.kind),
            None => candidate.kind,
        };
        let mut trials = Vec::new();
        for name in names {
            let reference = self.session.toolchain(name)?;
            let scope = match (
                candidate.kind.reads(case.language),
                is_test && case.is_for_offemit(),
            ) {
                (_, true) if candidate.kind != Kind::Offemit => continue,
                (false, _) => Scope::ReferenceOnly,
                (true, true) => Scope::CandidateOnly,
                (true, false) => Scope::Both,
            };
            let own = case.devices(&[]);
            let mut devices = if self.options.own_devices_win && own == case.devices(&Device::ALL) {
                own
            } else {
                case.devices(&self.options.compiling.devices)
            };
            devices.retain(|device| case.exists_in(Setting::new(&reference, *device, 0)));
            if devices.is_empty() || !reference.kind.reads(case.language) {
                continue;
            }
            let candidate = if scope == Scope::ReferenceOnly {
                candidate.clone()
            } else {
                candidate.against(&reference)?
            };
            let described = candidate.kind == described_kind && !candidate.is_same_as(&reference);
            trials.push(Trial {
                case,
                rules,
                reference,
                candidate,
                scope,
                devices,
                described,
                runs_elsewhere,
                settings: self.settings,
                bench: &self.session.bench,
            });
        }
        Ok(trials)
    }
}
