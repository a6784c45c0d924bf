//! Turns what a command line names into cases: sources, lit tests and compilation databases.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};

use super::{
    corpus::Corpora,
    database,
    definition::{Case, Origin},
    discover::discover,
    inputs::{Grouping, Inputs, Purpose},
    lit,
    modules::ModuleGraph,
    offload_test,
    source::read_source,
};
use crate::{
    model::{Device, Run, RunError, Unusable},
    rules::lit_commands,
};

/// How many reasons the error quotes when nothing can be used.
const QUOTED: usize = 10;

/// Makes lit tests compile through the driver, with their macros and language flags, instead of
/// replaying their `-cc1` lines. offemit and linked programs need that. Neither supports i386, so
/// those cases are dropped.
pub(crate) fn through_driver(cases: &mut Vec<Case>, run: &mut Run) {
    cases.retain_mut(|case| {
        let usable = case.devices(&[]) != [Device::I386];
        let Origin::Lit { line, front_end } = &mut case.origin else {
            return true;
        };
        *front_end = None;
        if !usable {
            run.unusable.push(Unusable {
                path: case.path.clone(),
                line: Some(*line),
                reason: "the i386 device has neither offemit nor a runtime".to_owned(),
            });
        }
        usable
    });
}

fn load_files(request: &Inputs, purpose: Purpose, run: &mut Run) -> Result<Vec<Case>> {
    let mut lines: HashMap<_, Vec<_>> = HashMap::new();
    let mut paths = Vec::new();
    for path in &request.paths {
        match split_line(path).filter(|_| purpose != Purpose::Test) {
            Some((file, line)) => {
                lines.entry(file).or_default().push(line);
                paths.push(file.to_owned());
            }
            None => paths.push(path.clone()),
        }
    }
    let files = discover(&paths, run)?;
    ensure!(
        !files.is_empty() || !run.errors.is_empty(),
        "there is no C, C++ or Fortran file in {}",
        request.places()
    );
    let is_linked = matches!(request.grouping, Grouping::Linked);
    let mut corpora = Corpora::default();
    let mut cases = Vec::new();
    for file in files.iter().filter(|file| request.selects(file)) {
        let lines = lines.get(file.as_path()).map_or(&[][..], Vec::as_slice);
        let loaded = read_source(file).and_then(|text| {
            let unused = run.unusable.len();
            let variants = match lit_calls(&text).filter(|_| !is_linked) {
                Some(offload_test::MARK) if matches!(purpose, Purpose::Test | Purpose::Run) => {
                    Some(vec![offload_test::for_lit(file)?])
                }
                Some(offload_test::MARK) => Some(offload_test::compiles(file, &text, lines, run)?),
                Some(_) if purpose != Purpose::Test => {
                    Some(lit::load(file, &text, lines, purpose, run)?)
                }
                _ => None,
            };
            if let Some(mut variants) = variants {
                variants
                    .iter_mut()
                    .for_each(|case| case.has_ignored_lines = run.unusable.len() > unused);
                return Ok(variants);
            }
            ensure!(
                lines.is_empty(),
                "{} is no lit test, so it takes no line",
                file.display()
            );
            Ok(vec![Case::parse(file, text, &mut corpora)?])
        });
        match loaded {
            Ok(loaded) => cases.extend(loaded),
            // Without one of its units, the rest are no program.
            Err(error) if is_linked => return Err(error),
            Err(error) => run.errors.push(RunError::new(Some(file.clone()), error)),
        }
    }
    if is_linked && cases.len() > 1 {
        let others = cases.split_off(1);
        cases[0].link_with(others);
    }
    let units: Vec<_> = cases.iter().flat_map(Case::sources).collect();
    let graph = ModuleGraph::of(files.iter().chain(&units).map(PathBuf::as_path));
    cases.iter_mut().for_each(|case| case.find_modules(&graph));
    Ok(cases)
}

/// The substitution by which the file's RUN lines compile, if it is a lit test and no case of ours.
fn lit_calls(text: &str) -> Option<&'static str> {
    let is_case = text
        .lines()
        .any(|line| line.starts_with("//@ ") || line.starts_with("!@ "));
    let commands = (!is_case && text.contains("RUN:")).then(|| lit_commands(text, &["RUN:"]))?;
    [offload_test::MARK, "%clang", "%flang"]
        .into_iter()
        .find(|name| commands.iter().any(|(_, command)| command.contains(name)))
}

/// Reads `TEST:LINE`, unless a file has that very name.
fn split_line(path: &Path) -> Option<(&Path, usize)> {
    let (file, line) = path.to_str()?.rsplit_once(':')?;
    let file = Path::new(file);
    (file.is_file() && !path.exists()).then_some((file, line.parse().ok()?))
}

impl Inputs {
    /// Returns at least one case, or an error that says why there is none. What cannot be read or
    /// used is noted in `run`.
    pub(crate) fn load(&self, purpose: Purpose, run: &mut Run) -> Result<Vec<Case>> {
        let cases = match (&self.database, &self.grouping) {
            (Some(path), _) => database::load(path, self, purpose, run)?,
            (None, Grouping::Application { build, run }) => {
                let trees = self.paths.iter().filter(|path| self.selects(path));
                trees
                    .map(|path| Case::of_application(path, build, run))
                    .collect::<Result<_>>()?
            }
            (None, _) => load_files(self, purpose, run)?,
        };
        if !cases.is_empty() {
            return Ok(cases);
        }
        let mut errors: Vec<_> = run
            .errors
            .iter()
            .map(|error| error.message.as_str())
            .collect();
        errors.dedup();
        ensure!(errors.is_empty(), "{}", errors.join("\n"));
        let places = self.places();
        ensure!(
            !run.unusable.is_empty(),
            "no case matches {} in {places}",
            if self.filter.is_some() {
                "--filter"
            } else {
                "what is named"
            }
        );
        let reasons = run.unusable.iter().take(QUOTED).map(|input| {
            let line = input
                .line
                .map(|line| format!(":{line}"))
                .unwrap_or_default();
            format!("\n  {}{line}: {}", input.path.display(), input.reason)
        });
        let more = match run.unusable.len().saturating_sub(QUOTED) {
            0 => String::new(),
            more => format!("\n  and {more} more"),
        };
        bail!(
            "nothing in {places} can be used:{}{more}",
            reasons.collect::<String>()
        )
    }

    /// Loads the one case that a file, or `TEST:LINE`, names. `remark` gets a note if the first of
    /// several variants was chosen.
    pub(crate) fn only_case(&self, purpose: Purpose, remark: impl FnOnce(&str)) -> Result<Case> {
        let (file, database) = (&self.paths[0], &self.database);
        match self.grouping {
            Grouping::Apart => {
                ensure!(
                    !file.is_dir(),
                    "{} is a folder; name one file",
                    file.display()
                );
                ensure!(
                    self.paths.len() == 1,
                    "name one file, or make one program of them with --link"
                );
            }
            Grouping::Application { .. } => ensure!(self.paths.len() == 1, "name one application"),
            Grouping::Linked => {}
        }
        let mut cases = self.load(purpose, &mut Run::default())?;
        if let [first, .., last] = &cases[..] {
            let choices: Vec<_> = cases.iter().map(|case| case.selector.join(" ")).collect();
            ensure!(
                database.is_some() || first.selector == last.selector,
                "{} has several variants; name one of {}",
                file.display(),
                choices.join(", ")
            );
            let variant = first.variant.as_deref().unwrap_or_default();
            remark(&format!(
                "using the first of {} variants: {variant}",
                cases.len()
            ));
        }
        Ok(cases.swap_remove(0))
    }
}
