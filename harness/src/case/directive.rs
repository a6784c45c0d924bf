//! Reads the `//@` and `!@` lines of a case.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::condition::Condition;
use crate::model::{
    AuditRule, Device, Excuse, Glob, Language, Leeway, Packaging, Role, Sanitized, Side, Step,
    is_stale_copy,
};

const NAMES: [&str; 21] = [
    "args",
    "ignore-output",
    "tolerance",
    "flags",
    "host-flags",
    "device-flags",
    "devices",
    "only",
    "unit",
    "archive-unit",
    "shared-unit",
    "host-error",
    "device-error",
    "warning",
    "run",
    "launches",
    "known",
    "because",
    "tags",
    "offemit-flags",
    "audit",
];
const UNCONDITIONAL: [&str; 7] = [
    "devices",
    "only",
    "unit",
    "archive-unit",
    "shared-unit",
    "tags",
    "because",
];

#[derive(Debug)]
pub(crate) enum Directive {
    /// Flags for one pass, or for both if the side is `None`.
    Flags(Option<Side>, Vec<String>),
    Devices(Vec<Device>),
    Only(Condition),
    Unit(PathBuf, Vec<String>, Packaging),
    /// The pass that must fail, and a FileCheck pattern for its diagnostic.
    Error(Side, String),
    Warning(String),
    /// The program must run, with exactly this many launches if the case gives a number.
    Run(Option<usize>),
    /// These three have the meaning of the options of the same names.
    Arguments(Vec<String>),
    IgnoredOutput(Regex),
    Tolerance(f64),
    Known(Known),
    /// An excuse that goes with a `known` line. No case spells it out.
    Excuse(Box<Excuse>),
    Tags(Vec<String>),
    OffemitFlags(Vec<String>),
    /// An audit rule that must have a finding, and a pattern for that finding's subject.
    Audit(AuditRule, Option<Glob>),
}

#[derive(Debug)]
pub(crate) struct Known {
    pub(crate) facts: Glob,
    pub(crate) reason: String,
}

impl Directive {
    /// Whether it says how a program is started, or how its output is compared.
    pub(crate) fn is_about_runs(&self) -> bool {
        matches!(
            self,
            Self::Arguments(_) | Self::IgnoredOutput(_) | Self::Tolerance(_)
        )
    }
}

impl Known {
    /// The role that the pattern starts with.
    pub(crate) fn role(&self) -> Option<Role> {
        let first = self.facts.text.split(' ').next();
        Role::BOTH
            .into_iter()
            .find(|role| first == Some(role.name()))
    }

    /// Whether it says that the source reads a stale copy on purpose, whichever toolchain builds it.
    pub(crate) fn is_about_source(&self) -> bool {
        self.facts
            .text
            .strip_prefix("run memory ")
            .is_some_and(is_stale_copy)
    }

    /// The check that would find what the pattern names.
    pub(crate) fn step(&self) -> Step {
        let words: Vec<_> = self.facts.text.split(' ').collect();
        match (self.role(), &words[..]) {
            (Some(role), [_, "miscomputes"] | [_, "does" | "faults", ..]) => Step::Run(role),
            (Some(_), [_, "breaks", ..]) => Step::Rules,
            (Some(_), [_, "audit", ..]) => Step::Audit,
            (Some(_), [_, "memory", ..]) => Step::Sanitize(Sanitized::Compiler),
            (Some(_), _) => Step::Compile,
            (None, ["run", "memory", ..]) => Step::Sanitize(Sanitized::Program),
            (None, ["run", ..]) => Step::RunDiff,
            (None, ["golden", ..]) => Step::Golden,
            (None, _) => Step::Diff,
        }
    }
}

#[derive(Debug)]
pub(super) struct Located {
    pub(super) line: usize,
    pub(super) condition: Condition,
    pub(super) directive: Directive,
}

pub(super) fn read(path: &Path, text: &str, language: Language) -> Result<Vec<Located>> {
    let mut directives = Vec::new();
    for (line, content) in (1..)
        .zip(text.lines())
        .filter(|(_, content)| content.contains('@'))
    {
        read_line(line, content.trim(), language, &mut directives)
            .with_context(|| format!("{}:{line}", path.display()))?;
    }
    if let Some(known) = directives.iter().find(
        |located| matches!(&located.directive, Directive::Known(known) if known.reason.is_empty()),
    ) {
        bail!(
            "{}:{}: `known` needs a `because` line after it",
            path.display(),
            known.line
        );
    }
    Ok(directives)
}

fn read_line(
    line: usize,
    content: &str,
    language: Language,
    directives: &mut Vec<Located>,
) -> Result<()> {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:\[([^\]]*)\])?\s*([^\s:]*)\s*(:)?\s*(.*)$").expect("valid")
    });
    static MISPLACED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?://|/\*|!)\s*@\s*(?:\[[^\]]*\])?\s*([a-z-]+)\s*(?::|$)").expect("valid")
    });
    let marker = language.directive_marker();
    // Doxygen's `//@{` and `//@param x` are not directives.
    let attempted = |rest: &&str| {
        let word = rest
            .split([' ', '\t', ':'])
            .next()
            .unwrap_or_default()
            .to_lowercase();
        rest.starts_with([' ', '\t', '['])
            || MISPLACED.is_match(content)
            || word != "warning" && NAMES.contains(&&*word)
    };
    let Some(parts) = content
        .strip_prefix(marker)
        .filter(attempted)
        .and_then(|rest| PARTS.captures(rest.trim_start()))
    else {
        if let Some(found) = MISPLACED
            .captures(content)
            .filter(|found| NAMES.contains(&&found[1]))
        {
            bail!(
                "`{}` would be ignored here: a directive's line starts with `{marker}`",
                &found[1]
            );
        }
        return Ok(());
    };
    let (name, value) = (&parts[2], &parts[4]);
    if !NAMES.contains(&name) {
        let nearest = NAMES
            .into_iter()
            .min_by_key(|known| strsim::osa_distance(known, &name.to_lowercase()))
            .unwrap_or_default();
        if strsim::osa_distance(nearest, &name.to_lowercase()) <= 2 {
            bail!("unknown directive `{name}`; did you mean `{nearest}`?");
        }
        bail!(
            "unknown directive `{name}`; the directives are {}",
            NAMES.join(", ")
        );
    }
    if name == "run" {
        ensure!(value.is_empty(), "`run` takes no value");
    } else {
        ensure!(
            parts.get(3).is_some() && !value.is_empty(),
            "`{name}` needs a colon and a value"
        );
    }
    ensure!(
        parts.get(1).is_none() || !UNCONDITIONAL.contains(&name),
        "`{name}` takes no condition"
    );
    let condition = parts
        .get(1)
        .map(|text| Condition::parse(text.as_str()))
        .transpose()?
        .unwrap_or_default();
    if name == "because" {
        let mut explained = 0;
        for located in directives.iter_mut().rev() {
            match &mut located.directive {
                Directive::Known(known) if known.reason.is_empty() => {
                    value.clone_into(&mut known.reason)
                }
                _ => break,
            }
            explained += 1;
        }
        ensure!(
            explained > 0,
            "`because` must follow a `known` line, and be one line"
        );
        return Ok(());
    }
    directives.push(Located {
        line,
        condition,
        directive: directive(name, value)?,
    });
    Ok(())
}

fn directive(name: &str, value: &str) -> Result<Directive> {
    let words = || {
        shlex::split(value)
            .filter(|words| !words.is_empty())
            .context("a quote is not closed, or there is no word")
    };
    let device = |name: &String| {
        Device::named(name).with_context(|| {
            format!(
                "unknown device `{name}`; the devices are {}",
                Device::ALL.map(Device::name).join(", ")
            )
        })
    };
    let unit = |packaging| {
        words().map(|mut words| Directive::Unit(words.remove(0).into(), words, packaging))
    };
    Ok(match name {
        "flags" => Directive::Flags(None, words()?),
        "host-flags" => Directive::Flags(Some(Side::Host), words()?),
        "device-flags" => Directive::Flags(Some(Side::Device), words()?),
        "offemit-flags" => Directive::OffemitFlags(words()?),
        "devices" => Directive::Devices(words()?.iter().map(device).collect::<Result<_>>()?),
        "only" => Directive::Only(Condition::parse(value)?),
        "unit" => unit(Packaging::Object)?,
        "archive-unit" => unit(Packaging::Archive)?,
        "shared-unit" => unit(Packaging::SharedLibrary)?,
        "host-error" => Directive::Error(Side::Host, value.to_owned()),
        "device-error" => Directive::Error(Side::Device, value.to_owned()),
        "warning" => Directive::Warning(value.to_owned()),
        "run" => Directive::Run(None),
        "launches" => {
            Directive::Run(Some(value.parse().ok().with_context(|| {
                format!("`launches` needs a number, not `{value}`")
            })?))
        }
        "known" => {
            ensure!(
                value.split_whitespace().any(|word| !word.contains('*')),
                "`known` must name its facts; `{value}` would cover any"
            );
            Directive::Known(Known {
                facts: Glob::new(value)?,
                reason: String::new(),
            })
        }
        "tags" => Directive::Tags(words()?),
        "args" => Directive::Arguments(words()?),
        "ignore-output" => Directive::IgnoredOutput(Regex::new(value)?),
        "tolerance" => Directive::Tolerance(Leeway::tolerance(value).map_err(anyhow::Error::msg)?),
        _ => {
            let (rule, subject) = value.split_once([' ', '\t']).unzip();
            let rule = rule.unwrap_or(value);
            let rule = AuditRule::named(rule).with_context(|| {
                format!(
                    "unknown audit rule `{rule}`; the rules are {}",
                    Vec::from_iter(AuditRule::all().map(AuditRule::name)).join(", ")
                )
            })?;
            Directive::Audit(rule, subject.map(Glob::new).transpose()?)
        }
    })
}
