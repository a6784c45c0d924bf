//! FileCheck's command line. Long options take one dash or two, which `clap` cannot parse.

use std::{
    ffi::OsString,
    fs,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::PathBuf,
};

use anyhow::{Context, Result, anyhow, bail};

use super::dump::{Dump, Filter};
use crate::rules::Options;

const MAX_RESPONSE_FILES: usize = 100;

/// What the command is asked to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Task {
    #[default]
    Check,
    LintAndCheck,
    Lint,
    Version,
    Help,
}

#[derive(Debug, Default)]
pub(super) struct Arguments {
    pub(super) task: Task,
    pub(super) check_files: Vec<PathBuf>,
    pub(super) input_file: Option<PathBuf>,
    pub(super) options: Options,
    pub(super) allow_empty: bool,
    pub(super) verbose: bool,
    pub(super) dump: Dump,
    pub(super) dump_filter: Option<Filter>,
    pub(super) dump_context: Option<usize>,
}

/// Splits text into words as a shell would, without expanding anything.
pub(super) fn split(text: &[u8]) -> Result<Vec<OsString>> {
    let words = shlex::bytes::split(text).context("a quote is not closed")?;
    Ok(words.into_iter().map(OsString::from_vec).collect())
}

/// Replaces each `@FILE` by the words in that file, if there is one.
fn expand(mut words: Vec<OsString>) -> Result<Vec<OsString>> {
    let (mut index, mut expanded) = (0, 0);
    while index < words.len() {
        let path = words[index]
            .as_bytes()
            .strip_prefix(b"@")
            .map(|path| PathBuf::from(OsString::from_vec(path.to_vec())));
        let Some(path) = path.filter(|path| path.exists()) else {
            index += 1;
            continue;
        };
        expanded += 1;
        if expanded > MAX_RESPONSE_FILES {
            bail!(
                "more than {MAX_RESPONSE_FILES} response files: does {} include itself?",
                path.display()
            );
        }
        let inner = fs::read(&path)
            .map_err(anyhow::Error::from)
            .and_then(|text| split(&text));
        words.splice(
            index..=index,
            inner.with_context(|| format!("cannot read the response file {}", path.display()))?,
        );
    }
    Ok(words)
}

impl Arguments {
    pub(super) fn parse(words: Vec<OsString>) -> Result<Self> {
        let mut arguments = Self::default();
        let mut words = expand(words)?.into_iter();
        while let Some(word) = words.next() {
            match word.as_bytes() {
                b"--" => arguments
                    .check_files
                    .extend(words.by_ref().map(PathBuf::from)),
                [b'-', b'-', option @ ..] | [b'-', option @ ..] if !option.is_empty() => {
                    arguments
                        .option(option, &mut words)
                        .with_context(|| word.display().to_string())?;
                }
                _ => arguments.check_files.push(word.into()),
            }
        }
        if let [first, second, ..] = &arguments.check_files[..]
            && arguments.task < Task::Lint
        {
            bail!(
                "two check files, {} and {}; name the input with --input-file",
                first.display(),
                second.display()
            );
        }
        Ok(arguments)
    }

    fn option(&mut self, option: &[u8], rest: &mut impl Iterator<Item = OsString>) -> Result<()> {
        if let Some(definition) = option.strip_prefix(b"D") {
            if definition.is_empty() {
                bail!("write the definition directly after it, as in -DNAME=VALUE");
            }
            self.options.defines.push(definition.to_vec());
            return Ok(());
        }
        let mut halves = option.splitn(2, |&byte| byte == b'=');
        let (name, attached) = (halves.next().unwrap_or_default(), halves.next());
        let mut bytes = || {
            attached
                .map(<[u8]>::to_vec)
                .or_else(|| rest.next().map(OsString::into_vec))
                .context("a value must follow")
        };
        let mut text = || bytes().map(|value| String::from_utf8_lossy(&value).into_owned());
        let switch = || match attached {
            None | Some(b"" | b"true" | b"TRUE" | b"True" | b"1") => Ok(true),
            Some(b"false" | b"FALSE" | b"False" | b"0") => Ok(false),
            Some(_) => Err(anyhow!("expected true or false")),
        };
        let options = &mut self.options;
        match name {
            b"check-prefix" | b"check-prefixes" => options
                .check_prefixes
                .extend(text()?.split(',').map(str::to_owned)),
            b"comment-prefixes" => options
                .comment_prefixes
                .extend(text()?.split(',').map(str::to_owned)),
            b"implicit-check-not" => options.implicit_check_not.push(bytes()?),
            b"input-file" => self.input_file = Some(OsString::from_vec(bytes()?).into()),
            b"match-full-lines" => options.match_full_lines = switch()?,
            b"strict-whitespace" => options.strict_whitespace = switch()?,
            b"ignore-case" => options.ignore_case = switch()?,
            b"enable-var-scope" => options.enable_var_scope = switch()?,
            b"allow-unused-prefixes" => options.allow_unused_prefixes = switch()?,
            b"allow-deprecated-dag-overlap" => options.allow_deprecated_dag_overlap = switch()?,
            b"allow-empty" => self.allow_empty = switch()?,
            b"v" | b"vv" => self.verbose = switch()?,
            b"color" => _ = switch()?,
            // If the option is repeated, the value that shows the most wins.
            b"dump-input" => self.dump = self.dump.max(text()?.parse()?),
            b"dump-input-filter" => self.dump_filter = self.dump_filter.max(Some(text()?.parse()?)),
            b"dump-input-context" => {
                self.dump_context = self
                    .dump_context
                    .max(Some(text()?.parse().context("expected a number of lines")?));
            }
            b"lint" | b"lint-only" if !switch()? => {}
            b"lint" => self.task = self.task.max(Task::LintAndCheck),
            b"lint-only" => self.task = self.task.max(Task::Lint),
            b"version" => self.task = self.task.max(Task::Version),
            b"h" | b"help" | b"help-hidden" | b"help-list" => self.task = Task::Help,
            _ => bail!("unknown option; see --help"),
        }
        Ok(())
    }
}
