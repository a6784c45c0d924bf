//! Makes a case of each run of a test from LLVM's offload/test. No RUN line is given to a shell.

use std::{path::Path, sync::LazyLock};

use anyhow::{Context, Result};
use regex::Regex;

use super::{Case, Condition, Directive, Import, Located, Origin, features, run_line::substitute};
use crate::{
    case,
    model::{Device, Language, Run, Unusable},
    rules::{Options, Rules, lit_commands},
    toolchain::Surroundings,
};

pub(super) const MARK: &str = "%libomptarget-";

/// What a test expects of one run of its program.
#[derive(Debug)]
pub(crate) struct Script {
    pub(crate) surroundings: Surroundings,
    pub(crate) must_fail: bool,
    /// The CHECK lines for its output, from each `%fcheck` that it is piped to.
    pub(crate) checks: Option<Rules>,
    /// The devices on which it is marked `XFAIL`.
    pub(crate) failing: Vec<Device>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Step {
    line: usize,
    language: Option<Language>,
    flags: Vec<String>,
    /// `None` until the program is run.
    arguments: Option<Vec<String>>,
    surroundings: Surroundings,
    must_fail: bool,
    /// FileCheck's arguments.
    check: Option<Vec<String>>,
}

/// Follows the RUN lines for one device.
struct Reader<'r> {
    device: Device,
    folder: &'r Path,
    /// The last compile, and whether it has been run.
    compiled: Option<(Step, bool)>,
    steps: Vec<Step>,
}

impl Reader<'_> {
    fn finish_compile(&mut self) {
        self.steps.extend(
            self.compiled
                .take()
                .filter(|(_, has_run)| !has_run)
                .map(|(step, _)| step),
        );
    }

    /// One pipeline: a compile or a run or both, and perhaps `| %fcheck-generic`.
    fn pipeline(&mut self, line: usize, words: &[String]) -> Result<(), &'static str> {
        static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^%libomptarget-(?:(compile)(xx)?(opt)?(-fortran)?-)?(and-run-|run-and-check-|run-fail-|run-)?(\w[\w.-]*)$").expect("valid")
        });
        const UNKNOWN: &str = "the RUN line has a command or a substitution that is not known";
        let mut stages = words.split(|word| word == "|");
        let mut words = stages.next().unwrap_or_default().iter().peekable();
        let mut surroundings = Surroundings::default();
        let mut must_fail = false;
        while let Some(word) = words.next_if(|word| !word.starts_with(MARK)) {
            match word.split_once('=') {
                Some((name, value)) if !value.contains('%') => {
                    surroundings.environment.push((name.into(), value.into()))
                }
                None if word == "env" => {}
                None if ["not", "%not", "--crash"].contains(&&**word) => must_fail = true,
                _ => return Err(UNKNOWN),
            }
        }
        let command = words
            .next()
            .and_then(|word| COMMAND.captures(word))
            .ok_or(UNKNOWN)?;
        let (has, action, target) = (
            |group| command.get(group).is_some(),
            command.get(5).map(|own| own.as_str()),
            &command[6],
        );
        if target != "generic" && !features::has(self.device, target) {
            return Device::of_triple(target)
                .map(drop)
                .or(target.contains("-linux-").then_some(()))
                .ok_or(UNKNOWN);
        }
        surroundings.merges_errors = words.clone().any(|word| word == "2>&1");
        let rest = words
            .filter(|word| *word != "2>&1")
            .map(|word| substitute(word, self.folder).filter(|word| !word.contains(['<', '>'])));
        let mut rest = rest.collect::<Option<Vec<_>>>();
        if has(1) {
            self.finish_compile();
            let mut flags = Vec::from_iter(has(3).then(|| "-O3".to_owned()));
            // After `-and-run`, the words go to the program.
            flags.extend(if action.is_none() {
                rest.take().ok_or(UNKNOWN)?
            } else {
                Vec::new()
            });
            let language = has(2).then_some(Language::Cxx);
            self.compiled = Some((
                Step {
                    line,
                    language,
                    flags,
                    ..Step::default()
                },
                false,
            ));
        }
        let check = match (stages.next(), stages.next()) {
            (None, _) => (action == Some("run-and-check-")).then(Vec::new),
            (Some([tool, arguments @ ..]), None)
                if action.is_some() && (tool.starts_with("%fcheck-") || tool == "FileCheck") =>
            {
                Some(arguments.to_vec())
            }
            _ => return Err(UNKNOWN),
        };
        if action.is_none() {
            return (has(1) && !must_fail).then_some(()).ok_or(UNKNOWN);
        }
        let (compile, has_run) = self
            .compiled
            .as_mut()
            .ok_or("the RUN line runs a program whose compile was not used")?;
        let arguments = Some(rest.ok_or(UNKNOWN)?);
        check
            .as_deref()
            .map_or(Some(()), |words| options(words).map(drop))
            .ok_or("the RUN line has an option of FileCheck that is not known")?;
        *has_run = true;
        must_fail |= action == Some("run-fail-");
        self.steps.push(Step {
            line,
            arguments,
            surroundings,
            must_fail,
            check,
            ..compile.clone()
        });
        Ok(())
    }
}

fn options(words: &[String]) -> Option<Options> {
    let (mut options, mut words) = (Options::default(), words.iter());
    while let Some(word) = words.next() {
        let word = word.trim_start_matches('-');
        if let Some(define) = word.strip_prefix('D') {
            options.defines.push(define.into());
            continue;
        }
        let (name, joined) = word
            .split_once('=')
            .map_or((word, None), |(name, value)| (name, Some(value)));
        let mut value = || joined.or_else(|| words.next().map(String::as_str));
        match name {
            "check-prefix" | "check-prefixes" => options
                .check_prefixes
                .extend(value()?.split(',').map(Into::into)),
            "implicit-check-not" => options.implicit_check_not.push(value()?.into()),
            "match-full-lines" => options.match_full_lines = true,
            "strict-whitespace" => options.strict_whitespace = true,
            "allow-unused-prefixes" => options.allow_unused_prefixes = true,
            "allow-empty" | "%s" => {}
            _ => return None,
        }
    }
    Some(options)
}

pub(super) fn load(path: &Path, text: &str, lines: &[usize], run: &mut Run) -> Result<Vec<Case>> {
    let (language, directory, name) = (
        case::language(path)?,
        case::folder_of(path)?,
        path.display().to_string(),
    );
    let commands = lit_commands(text, &["RUN:"]);
    let (mut variants, mut failing): (Vec<(Step, Vec<Device>)>, _) = (Vec::new(), Vec::new());
    let mut ignored = std::collections::BTreeMap::new();
    for device in Device::DEFAULT {
        let values = |keyword| features::values(text, keyword, device).context(name.clone());
        if values("REQUIRES:")?.contains(&false) || values("UNSUPPORTED:")?.contains(&true) {
            continue;
        }
        failing.extend(values("XFAIL:")?.contains(&true).then_some(device));
        let mut reader = Reader {
            device,
            folder: &directory,
            compiled: None,
            steps: Vec::new(),
        };
        for (line, command) in &commands {
            let words = shlex::split(command).ok_or("a quote is not closed");
            let read = words.and_then(|words| {
                words
                    .split(|word| word == "&&")
                    .try_for_each(|words| reader.pipeline(*line, words))
            });
            if let Err(reason) = read {
                ignored.insert(*line, reason);
                // It may have replaced the program.
                reader
                    .compiled
                    .take_if(|_| command.contains("compile") || command.contains("%clang"));
            }
        }
        reader.finish_compile();
        for step in reader.steps {
            match variants.iter_mut().find(|(own, _)| *own == step) {
                Some((_, devices)) => devices.push(device),
                None => variants.push((step, vec![device])),
            }
        }
    }
    let is_selected = |line: &usize| lines.is_empty() || lines.contains(line);
    for (line, _) in commands.iter().filter(|(line, _)| is_selected(line)) {
        let reason = ignored.get(line).copied().or(variants
            .is_empty()
            .then_some("the test is for no device or feature that is at hand"));
        run.unusable.extend(reason.map(|reason| Unusable {
            path: path.to_owned(),
            line: Some(*line),
            reason: reason.to_owned(),
        }));
    }
    let make = |(step, devices): (Step, Vec<Device>)| {
        let mut case = Case::from(Import {
            path: path.to_owned(),
            variant: Some(format!("RUN line {}", step.line)),
            selector: vec![format!(
                "{}:{}",
                case::as_argument(path).display(),
                step.line
            )],
            origin: Origin::Lit {
                line: step.line,
                front_end: None,
            },
            directory: directory.clone(),
            source: path.file_name().unwrap_or_default().into(),
            language: step
                .language
                .filter(|_| language == Language::C)
                .unwrap_or(language),
            devices,
            flags: step.flags,
            pass_flags: Default::default(),
        });
        if let Some(arguments) = step.arguments {
            let located = |directive| Located {
                line: step.line,
                condition: Condition::default(),
                directive,
            };
            case.directives
                .extend([Directive::Run(None), Directive::Arguments(arguments)].map(located));
            let checks = step
                .check
                .as_deref()
                .and_then(options)
                .map(|options| Rules::parse(&name, text.as_bytes(), &options));
            case.script = Some(Script {
                surroundings: step.surroundings,
                must_fail: step.must_fail,
                checks: checks.transpose()?,
                failing: failing.clone(),
            });
        }
        Ok(case)
    };
    variants
        .into_iter()
        .filter(|(step, _)| is_selected(&step.line))
        .map(make)
        .collect()
}
