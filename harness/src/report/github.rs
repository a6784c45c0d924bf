//! The terminal's report for a GitHub Actions log, followed by an annotation for each cause.

use std::{
    cmp::Reverse,
    env,
    io::{self, Write},
    path::{self, Path, PathBuf},
};

use super::{
    Reporter,
    directives::Directives,
    group,
    terminal::{self, Terminal},
    text::printable,
};
use crate::model::{Class, Run, Status};

pub(super) struct Annotations {
    pub(super) log: Terminal,
}

impl Reporter for Annotations {
    fn report(&self, run: &Run, out: &mut dyn Write) -> io::Result<()> {
        let mut log = Vec::new();
        self.log.report(run, &mut log)?;
        // The runner would obey a line of compiler output that starts with `::`. The token is the
        // log's hash, which the log cannot contain, so it cannot turn commands back on.
        let token = blake3::hash(&log);
        writeln!(out, "::stop-commands::{token}")?;
        out.write_all(&log)?;
        writeln!(out, "::{token}::")?;

        // GitHub shows only the first ten annotations. What kept the run from its job comes first.
        let findings = run
            .corpus_findings
            .iter()
            .map(|(finding, _)| format!("{}\n{}", finding.cause.title(), finding.detail));
        for text in run.errors.iter().map(ToString::to_string).chain(findings) {
            writeln!(out, "::error::{}", message(text.trim_end()))?;
        }
        let directives = Directives::of(run);
        let mut groups = group::by_cause(&run.outcomes, &run.setup);
        groups.sort_by_key(|group| Reverse(group.first().finding.verdict()));
        for group in groups {
            let finding = group.first().finding;
            let level = match finding.cause.class() {
                _ if finding.status() != Status::Ok => "error",
                Class::Warning if finding.excuse.is_none() => "warning",
                _ => continue,
            };
            let file = in_workspace(group.first().file());
            let line = finding
                .line
                .map(|line| format!(",line={line}"))
                .unwrap_or_default();
            let file = property(&file.to_string_lossy());
            let title = property(&group.title);
            writeln!(
                out,
                "::{level} file={file}{line},title={title}::{}",
                message(&terminal::describe(&group, &directives))
            )?;
        }
        Ok(())
    }
}

/// GitHub finds a file by its path in the checkout.
fn in_workspace(file: &Path) -> PathBuf {
    let inside = || {
        Some(
            path::absolute(file)
                .ok()?
                .strip_prefix(env::var_os("GITHUB_WORKSPACE")?)
                .ok()?
                .to_owned(),
        )
    };
    inside().unwrap_or_else(|| file.to_owned())
}

fn message(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    message(text).replace(':', "%3A").replace(',', "%2C")
}
