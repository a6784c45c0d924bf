//! Makes a lit suite of one test, and runs it through the real lit.

use std::{
    collections::BTreeMap,
    fs, iter,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Export, program, test::Test};
use crate::toolchain::{Toolchain, files, process};

const NO_FILE_CHECK: &str = "FileCheck is not on PATH";
/// What lit may take besides the commands of the test.
const START_UP: Duration = Duration::from_secs(60);
/// How many of its last lines an error quotes.
const QUOTED: usize = 25;

/// What lit made of the test.
pub(crate) enum Confirmation {
    /// It fails with the faulty compiler, and passes with this one if there is one.
    Fails { passes_with: Option<Box<Toolchain>> },
    /// The text says what is missing.
    NotRun(&'static str),
}

pub(super) struct Suite<'s> {
    export: &'s Export<'s>,
    test: &'s Test,
    configuration: String,
}

/// What `lit -o` writes.
#[derive(Deserialize)]
struct Results {
    tests: [TestResult; 1],
}

#[derive(Deserialize)]
struct TestResult {
    code: String,
    #[serde(default)]
    output: String,
}

/// One of LLVM's tools: beside the compiler as in a build tree, or on PATH, where Debian's names end
/// in their release.
pub(super) fn find_tool(names: &[&str], compiler: &Toolchain) -> Option<PathBuf> {
    let mut releases = iter::once(compiler.release).chain((11..100).rev());
    let plain = |name: &&str| {
        let beside = which::which(compiler.path.with_file_name(name));
        beside.or_else(|_| which::which(name)).ok()
    };
    let numbered = |release| {
        let mut names = names.iter();
        names.find_map(|name| which::which(format!("{name}-{release}")).ok())
    };
    names
        .iter()
        .find_map(plain)
        .or_else(|| releases.find_map(numbered))
}

/// Strings, and lists and maps of them, are written alike in JSON and in Python.
pub(super) fn python(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("strings can be serialized")
}

impl<'s> Suite<'s> {
    pub(super) fn new(export: &'s Export<'s>, test: &'s Test) -> Result<Self> {
        let mut builds = BTreeMap::new();
        for compiler in test.passes_with.iter().chain([&export.faulty]) {
            let build = match export.target.trial.runs {
                true => program::build_words(export, compiler)?,
                false => Default::default(),
            };
            builds.insert(compiler.path.display().to_string(), build);
        }
        let substitutions = test.substitutions.iter();
        let substitutions =
            substitutions.map(|(name, words)| format!("substitute({}, {words})\n", python(name)));
        let extension = Path::new(&export.name).extension().unwrap_or_default();
        let configuration = format!(
            include_str!("lit.cfg.py.in"),
            suffix = python(&format!(".{}", extension.display())),
            feature = python(test.requires),
            faulty = python(&export.faulty.path.display().to_string()),
            builds = serde_json::to_string_pretty(&builds)?,
            no_file_check = python(NO_FILE_CHECK),
            substitutions = String::from_iter(substitutions),
        );
        Ok(Self {
            export,
            test,
            configuration,
        })
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        files::write_text(
            &folder.join(&self.export.name),
            &self.export.text(self.test),
        )?;
        for (name, text) in &self.test.inputs {
            files::write_text(&folder.join(name), text)?;
        }
        files::write_text(&folder.join("lit.cfg.py"), &self.configuration)
    }

    /// Runs the test with each compiler. A verdict other than the expected one is an error.
    pub(super) fn confirm(&self) -> Result<Confirmation> {
        let faulty = &self.export.faulty;
        let Some(lit) = find_tool(&["lit", "llvm-lit"], faulty) else {
            return Ok(Confirmation::NotRun("lit is not on PATH"));
        };
        let Some(result) = self.run(&lit, faulty)? else {
            return Ok(Confirmation::NotRun(NO_FILE_CHECK));
        };
        ensure!(
            result.code == "FAIL",
            "the test does not fail with {faulty}, so nothing was written: lit says {}",
            result.code
        );
        let telling = self.test.line_of_run(self.test.first_telling_run);
        ensure!(
            result.last_line_run().is_some_and(|line| line >= telling),
            "with {faulty}, the test fails before it reaches the finding, so nothing was written\n{}",
            ending_of(&result.output)
        );
        if let Some(sound) = &self.test.passes_with {
            let result = self.run(&lit, sound)?.context(NO_FILE_CHECK)?;
            ensure!(
                result.code == "PASS",
                "the test does not pass with {sound}, so nothing was written\n{}",
                ending_of(&result.output)
            );
        }
        Ok(Confirmation::Fails {
            passes_with: self.test.passes_with.clone().map(Box::new),
        })
    }

    /// Gives `None` if there is no FileCheck.
    fn run(&self, lit: &Path, compiler: &Toolchain) -> Result<Option<TestResult>> {
        let bench = self.export.bench;
        let folder = bench.folder()?;
        let suite = folder.path().join("suite");
        let results = folder.path().join("results.json");
        self.write(&suite)?;
        let mut command = Command::new(lit);
        command
            .env("TMPDIR", folder.path())
            .args(["-j1", "-o"])
            .args([&results, &suite])
            .arg(format!("-Dcompiler={}", compiler.path.display()));
        let limit = bench.timeout.saturating_mul(self.test.runs.len() as u32);
        let output = process::run(&mut command, limit.saturating_add(START_UP))?;
        let Ok(text) = fs::read_to_string(&results) else {
            if output.stderr.contains(NO_FILE_CHECK) {
                return Ok(None);
            }
            bail!(
                "{} {}, and gave no verdict\n{}",
                lit.display(),
                output.ending,
                ending_of(&output.stderr)
            );
        };
        let Results { tests: [result] } =
            serde_json::from_str(&text).context("cannot read the results of lit")?;
        Ok(Some(result))
    }
}

impl TestResult {
    /// lit names each RUN line as it starts it, and stops at the first that fails.
    fn last_line_run(&self) -> Option<usize> {
        static STARTED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"RUN: at line (\d+)").expect("valid"));
        STARTED.captures_iter(&self.output).last()?[1].parse().ok()
    }
}

fn ending_of(said: &str) -> String {
    let lines = Vec::from_iter(said.trim_end().lines());
    lines[lines.len().saturating_sub(QUOTED)..].join("\n")
}
