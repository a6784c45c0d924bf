//! `offcheck test`.

use std::{collections::BTreeSet, path::PathBuf, process::ExitCode};

use anyhow::Result;

use super::{options::Comparing, session, trials};
use crate::{
    case::Corpora,
    check::{
        Mode,
        golden::{self, Policy},
    },
    report::{Run, Shard},
};

/// Run every check on a corpus: diff, rules, goldens, diagnostics and execution
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  offcheck test
  offcheck test corpus/variables --candidate ./build/bin/clang --reference clang-22
  offcheck test --tag valgrind --sanitize valgrind")]
pub(crate) struct Arguments {
    /// Cases, or folders of them
    #[arg(default_value = "corpus", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write the goldens from the reference, and delete orphaned ones
    #[arg(long)]
    bless: bool,
    #[command(flatten)]
    comparing: Comparing,
}

pub(crate) fn run(
    Arguments {
        paths,
        bless,
        comparing,
    }: Arguments,
) -> Result<ExitCode> {
    let policy = if bless {
        Policy::Bless
    } else {
        Policy::Compare
    };
    session::conclude(conduct(&paths, &comparing, policy)?, &comparing.running)
}

pub(super) fn conduct(paths: &[PathBuf], options: &Comparing, policy: Policy) -> Result<Run> {
    let mut run = trials::conduct(paths, options, Mode::Test(policy))?;
    let running = &options.running;
    // The goldens belong to no shard, so the first looks after them.
    let is_partial = running.filter.is_some() || options.tag.is_some() || running.failed;
    if !is_partial && running.shard.is_none_or(Shard::is_first) {
        settle_orphans(paths, policy, &mut run)?;
    }
    Ok(run)
}

fn settle_orphans(paths: &[PathBuf], policy: Policy, run: &mut Run) -> Result<()> {
    let mut corpora = Corpora::default();
    let mut seen = BTreeSet::new();
    for path in paths.iter().filter(|path| path.is_dir()) {
        let folder = path.canonicalize()?;
        let Some(corpus) = corpora.around(&folder)? else {
            continue;
        };
        for orphan in golden::orphans(&corpus, &folder, &mut corpora)?
            .into_iter()
            .filter(|orphan| seen.insert(orphan.clone()))
        {
            if policy == Policy::Bless {
                golden::remove(&orphan)?;
                run.removed_goldens += 1;
            } else {
                let command = [
                    session::command_line("test"),
                    vec!["--bless".to_owned(), path.display().to_string()],
                ]
                .concat();
                run.corpus_findings.push((golden::orphan(&orphan), command));
            }
        }
    }
    Ok(())
}
