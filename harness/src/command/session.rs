//! What `test` and `diff` share: from paths to trials, and from trials to a report.

use std::{
    collections::HashMap,
    env,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use super::options::Comparing;
use crate::{
    case::{self, Case, Corpora, Corpus, RuleLines, Setting},
    check::{Mode, Settings, Trial},
    report::{Outcome, Reporter, Run, Scope, Terminal},
    toolchain::{Kind, Toolchain, Workbench, process},
};

struct Session<'r> {
    options: &'r Comparing,
    settings: &'r Settings,
    bench: &'r Workbench,
    /// By the name that the user or the corpus gave.
    probed: HashMap<String, Toolchain>,
}

/// Checks the cases under `paths`.
pub(crate) fn conduct(paths: &[PathBuf], options: &Comparing, mode: Mode) -> Result<Run> {
    let settings = options.settings(mode)?;
    let bench = Workbench::new(options.compiling.timeout(options.sanitize))?;
    let mut run = Run {
        sanitizer: options.sanitize,
        ..Run::default()
    };
    let cases = load(paths, options, mode, &mut run.errors)?;
    let mut session = Session {
        options,
        settings: &settings,
        bench: &bench,
        probed: HashMap::new(),
    };
    let mut trials = Vec::new();
    for (case, rules) in &cases {
        let own = session.trials(case, rules)?;
        run.inapplicable += usize::from(own.is_empty());
        trials.extend(own);
    }
    ensure!(
        !trials.is_empty() || !run.errors.is_empty(),
        "no case applies to these toolchains and devices"
    );

    let progress = ProgressBar::new(trials.len() as u64).with_style(ProgressStyle::with_template(
        "{bar:30} {pos}/{len} {wide_msg}",
    )?);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(options.jobs.map_or(0, usize::from))
        .stack_size(8 << 20)
        .build()?;
    let conduct = |trial: &Trial<'_>| {
        progress.set_message(
            trial
                .case
                .path
                .display()
                .to_string()
                .escape_debug()
                .to_string(),
        );
        let sheets = trial.conduct();
        progress.inc(1);
        sheets
    };
    let results: Vec<_> = pool.install(|| trials.par_iter().with_max_len(1).map(conduct).collect());
    progress.finish_and_clear();
    process::check_interrupt()?;

    for (trial, result) in trials.iter().zip(results) {
        match result {
            Ok(sheets) => {
                run.outcomes
                    .extend(
                        trial
                            .devices
                            .iter()
                            .zip(sheets)
                            .map(|(device, sheet)| Outcome {
                                case: trial.case.path.clone(),
                                candidate: trial.candidate.name.clone(),
                                reference: trial.reference.name.clone(),
                                device: Some(*device),
                                scope: trial.scope,
                                findings: sheet.findings,
                                done: sheet.done,
                                rerun: rerun(trial, device.name(), options),
                            }),
                    )
            }
            Err(error) => {
                let (path, error) = (trial.case.path.display().to_string(), format!("{error:#}"));
                run.errors.push(if error.contains(&path) {
                    error
                } else {
                    format!("{path}: {error}")
                });
            }
        }
    }
    run.errors.dedup();
    Ok(run)
}

/// Prints the report, and gives the exit status.
pub(crate) fn conclude(run: &Run, verbose: bool) -> Result<ExitCode> {
    let mut out = BufWriter::new(anstream::stdout().lock());
    super::ignoring_closed_pipe(
        Terminal { verbose }
            .report(run, &mut out)
            .and_then(|()| out.flush()),
    )?;
    Ok(run.exit_status().into())
}

/// How this program was called, and a subcommand.
pub(crate) fn command_line(subcommand: &str) -> Vec<String> {
    let program = PathBuf::from(env::args_os().next().unwrap_or("offcheck".into()));
    let nearby = env::current_dir()
        .ok()
        .and_then(|here| Some(Path::new(".").join(program.strip_prefix(here).ok()?)));
    vec![
        nearby.unwrap_or(program).display().to_string(),
        subcommand.to_owned(),
    ]
}

fn rerun(trial: &Trial<'_>, device: &str, options: &Comparing) -> Vec<String> {
    let mode = trial.settings.mode;
    let mut words = command_line(if let Mode::Test(_) = mode {
        "test"
    } else {
        "diff"
    });
    let path = trial.case.path.display().to_string();
    words.push(if path.starts_with('-') {
        format!("./{path}")
    } else {
        path
    });
    words.extend((mode == Mode::Diff { run: true }).then(|| "--run".to_owned()));
    words.extend(["--reference", &trial.reference.name, "--device", device].map(String::from));
    words.extend(options.repeated());
    words
}

/// The selected cases. One that cannot be read goes to `errors`, and the others still run.
fn load(
    paths: &[PathBuf],
    options: &Comparing,
    mode: Mode,
    errors: &mut Vec<String>,
) -> Result<Vec<(Case, RuleLines)>> {
    let files = case::discover(paths)?;
    let places = || {
        paths
            .iter()
            .map(|path| path.display().to_string())
            .collect::<Vec<_>>()
            .join(", ")
    };
    ensure!(
        !files.is_empty(),
        "there is no C, C++ or Fortran file in {}",
        places()
    );
    let mut corpora = Corpora::default();
    let mut cases = Vec::new();
    for file in files.iter().filter(|file| {
        options
            .filter
            .as_ref()
            .is_none_or(|filter| filter.is_match(&file.to_string_lossy()))
    }) {
        let loaded = Case::load(file, &mut corpora).and_then(|case| {
            let rules = if let Mode::Test(_) = mode {
                case.rule_lines()?
            } else {
                RuleLines::default()
            };
            Ok((case, rules))
        });
        match loaded {
            Ok((case, _)) if options.tag.as_ref().is_some_and(|tag| !case.has_tag(tag)) => {}
            Ok(case) => cases.push(case),
            Err(error) => errors.push(format!("{error:#}")),
        }
    }
    errors.dedup();
    match (cases.is_empty(), errors.is_empty()) {
        (true, true) => bail!("no case in {} matches --filter and --tag", places()),
        (true, false) => bail!("{}", errors.join("\n")),
        _ => Ok(cases),
    }
}

impl<'r> Session<'r> {
    fn toolchain(&mut self, name: &str) -> Result<Toolchain> {
        if !self.probed.contains_key(name) {
            self.probed
                .insert(name.to_owned(), Toolchain::probe(name, self.bench)?);
        }
        Ok(self.probed[name].clone())
    }

    fn trials(&mut self, case: &'r Case, rules: &'r RuleLines) -> Result<Vec<Trial<'r>>> {
        let is_test = matches!(self.settings.mode, Mode::Test(_));
        let standard = Corpus::default();
        let corpus = case
            .corpus
            .as_deref()
            .filter(|_| is_test)
            .unwrap_or(&standard);
        let candidate =
            self.toolchain(self.options.candidate.as_ref().unwrap_or(&corpus.candidate))?;
        let usual = corpus.references(case.language);
        let names = if self.options.references.is_empty() {
            usual
        } else {
            &self.options.references
        };
        let runs_elsewhere = is_test
            && names.iter().chain(usual).any(|name| {
                self.toolchain(name)
                    .is_ok_and(|other| other.kind.reads(case.language) && other.builds_programs())
            });
        let described_kind = match &case.corpus {
            Some(corpus) if corpus.candidate.starts_with("offemit") => Kind::Offemit,
            Some(corpus) => self
                .toolchain(&corpus.candidate)
                .map_or(candidate.kind, |own| own.kind),
            None => candidate.kind,
        };
        let mut trials = Vec::new();
        for name in names {
            let reference = self.toolchain(name)?;
            let scope = match (
                candidate.kind.reads(case.language),
                is_test && case.is_for_offemit(),
            ) {
                (_, true) if candidate.kind != Kind::Offemit => continue,
                (false, _) => Scope::ReferenceOnly,
                (true, true) => Scope::CandidateOnly,
                (true, false) => Scope::Both,
            };
            let mut devices = case.devices(&self.options.compiling.devices);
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
                bench: self.bench,
            });
        }
        Ok(trials)
    }
}
