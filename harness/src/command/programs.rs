//! The options that say what the programs are, and how their results are compared.

use anyhow::{Result, ensure};
use clap::Args;
use regex::Regex;

use crate::{
    case::Grouping,
    engine::Settings,
    model::{Leeway, Sanitizer},
};

/// What the programs are, and how their results are compared.
#[derive(Args, Clone, Default)]
pub(super) struct Programs {
    /// Make one program of all the files
    #[arg(long, requires = "run", conflicts_with = "app_build")]
    link: bool,
    /// The path is an application: build a copy with this shell command, which must use $CC, $CXX or $FC
    #[arg(
        long,
        value_name = "CMD",
        requires = "app_run",
        conflicts_with = "database"
    )]
    app_build: Option<String>,
    /// The shell command that runs the application, at the root of its copy
    #[arg(
        long,
        value_name = "CMD",
        requires = "app_build",
        conflicts_with = "arguments"
    )]
    app_run: Option<String>,
    #[command(flatten)]
    pub(super) results: Results,
}

/// How programs are started, and how their output is compared.
#[derive(Args, Clone, Default)]
pub(super) struct Results {
    /// An argument for the program; repeatable
    #[arg(
        long = "arg",
        value_name = "WORD",
        allow_hyphen_values = true,
        requires = "run"
    )]
    arguments: Vec<String>,
    /// Leave out the lines of output that match; repeatable
    #[arg(long, value_name = "REGEX")]
    ignore_output: Vec<Regex>,
    /// Let numbers with a fraction or an exponent differ by this much, relative to the larger
    #[arg(long, value_name = "RELATIVE", value_parser = Leeway::tolerance)]
    tolerance: Option<f64>,
}

impl Programs {
    pub(super) fn is_application(&self) -> bool {
        self.app_build.is_some()
    }

    /// `sanitizer` is refused for an application, if it could see only the shell that starts it.
    pub(super) fn grouping(&self, sanitizer: Option<Sanitizer>) -> Result<Grouping> {
        Ok(match self.app_build.clone().zip(self.app_run.clone()) {
            Some((build, run)) => {
                ensure!(
                    sanitizer.is_none_or(|own| own == Sanitizer::Gpu),
                    "an application takes only --sanitize gpu"
                );
                Grouping::Application { build, run }
            }
            None if self.link => Grouping::Linked,
            None => Grouping::Apart,
        })
    }
}

impl Results {
    pub(super) fn apply(&self, settings: &mut Settings, runs: bool) -> Result<()> {
        ensure!(
            runs || self.words().is_empty(),
            "--ignore-output and --tolerance need --run, or an application"
        );
        settings.arguments.clone_from(&self.arguments);
        settings.leeway = Leeway {
            ignored: self.ignore_output.clone(),
            tolerance: self.tolerance.unwrap_or(0.0),
        };
        Ok(())
    }

    /// The same options, for a rerun.
    pub(super) fn words(&self) -> Vec<String> {
        let arguments = self.arguments.iter().map(|word| format!("--arg={word}"));
        let ignored = self
            .ignore_output
            .iter()
            .map(|pattern| format!("--ignore-output={pattern}"));
        arguments
            .chain(ignored)
            .chain(self.tolerance.map(|value| format!("--tolerance={value:e}")))
            .collect()
    }
}
