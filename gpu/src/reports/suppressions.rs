//! The file in which a project lists the reports that it accepts.

use std::{env, fmt};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::{
    frames::{Frame, bare_name},
    report::Report,
    wording::CHECKS,
};

const VERSION: u32 = 1;

/// It matches a report if all its fields do.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Suppression {
    check: Option<String>,
    kernel: Option<String>,
    function: Option<String>,
    file: Option<String>,
    variable: Option<String>,
    reason: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    suppress: Vec<Suppression>,
}

pub(crate) fn parse(text: &str) -> Result<Vec<Suppression>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let Versioned { version } = toml::from_str(text)?;
    ensure!(
        version == VERSION,
        "it has version {version}, and this offgpu reads version {VERSION}"
    );
    let Stored { suppress, .. } = toml::from_str(text)?;
    for (number, suppression) in (1..).zip(&suppress) {
        ensure!(
            suppression.fields().next().is_some(),
            "suppression {number} would match everything"
        );
        if let Some(check) = &suppression.check
            && !CHECKS
                .iter()
                .any(|known| WildMatch::new(check).matches(known))
        {
            bail!(
                "suppression {number} names the check `{check}`, which is none of {}",
                CHECKS.join(", ")
            );
        }
    }
    Ok(suppress)
}

pub(super) fn to_text(suppress: Vec<Suppression>) -> Result<String> {
    Ok(toml::to_string(&Stored {
        version: VERSION,
        suppress,
    })?)
}

/// `a` for `a[0:n]`.
fn without_section(variable: &str) -> &str {
    match variable.rfind('[') {
        Some(start) if variable.ends_with(']') && variable[start..].contains(':') => {
            without_section(&variable[..start])
        }
        _ => variable,
    }
}

impl Suppression {
    /// One that stays true when lines move. `None` for a report that cannot be suppressed.
    pub(super) fn of(report: &Report) -> Option<Self> {
        let first = report
            .trails()
            .flat_map(|trail| &trail.frames)
            .find(|frame| frame.library().is_none());
        let (frame, line) = report.own_line().unzip();
        let folder = env::current_dir().unwrap_or_default();
        let file = line.map(|line| match line.relative_to(&folder) {
            absolute if absolute.starts_with('/') => {
                absolute.rsplit('/').next().unwrap_or_default().into()
            }
            relative => relative.into(),
        });
        CHECKS.contains(&report.check).then(|| Self {
            check: Some(report.check.into()),
            function: frame.or(first).map(|frame| bare_name(&frame.owner())),
            file,
            variable: report
                .variable
                .as_deref()
                .map(|variable| without_section(variable).into()),
            ..Self::default()
        })
    }

    fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        let names = ["check", "kernel", "function", "file", "variable"];
        let values = [
            &self.check,
            &self.kernel,
            &self.function,
            &self.file,
            &self.variable,
        ];
        names
            .into_iter()
            .zip(values)
            .filter_map(|(name, value)| Some((name, value.as_deref()?)))
    }

    pub(super) fn matches(&self, report: &Report) -> bool {
        let any = |pattern: &Option<String>, texts: Vec<String>| {
            let pattern = pattern.as_deref().map(WildMatch::new);
            pattern.is_none_or(|pattern| texts.iter().any(|text| pattern.matches(text)))
        };
        let frames = || report.trails().flat_map(|trail| &trail.frames);
        let names = |frame: &Frame| [bare_name(&frame.owner()), frame.owner()];
        let kernels = report.kernel.iter().map(|name| Frame::of_kernel(name));
        let other_kernels = report
            .steps
            .iter()
            .filter(|step| step.role.starts_with("kernel"))
            .flat_map(|step| step.frames.clone());
        let kernel_names = |frame: Frame| {
            let with_line = super::frames::region_of(&frame.function)
                .map(|(function, line)| format!("{}:{line}", bare_name(&function)));
            names(&frame)
                .into_iter()
                .chain(with_line)
                .chain([frame.function])
        };
        let path_ends = |path: &str| {
            let starts = [0]
                .into_iter()
                .chain(path.match_indices('/').map(|(at, _)| at + 1));
            Vec::from_iter(starts.map(|start| path[start..].to_owned()))
        };
        let files = frames()
            .flat_map(|frame| &frame.locations)
            .flat_map(|location| path_ends(&location.file));
        let variables = report
            .variable
            .iter()
            .flat_map(|name| [name.clone(), without_section(name).into()]);
        CHECKS.contains(&report.check)
            && any(&self.check, vec![report.check.into()])
            && any(
                &self.kernel,
                kernels
                    .chain(other_kernels)
                    .flat_map(kernel_names)
                    .collect(),
            )
            && any(&self.function, frames().flat_map(names).collect())
            && any(&self.file, files.collect())
            && any(&self.variable, variables.collect())
    }
}

impl fmt::Display for Suppression {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = Vec::from_iter(
            self.fields()
                .map(|(name, value)| format!("{name} = {value:?}")),
        );
        write!(out, "{{ {} }}", fields.join(", "))
    }
}
