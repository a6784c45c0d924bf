//! The files that a run writes when its command has ended.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::reports::{ProfileFormat, Record};

#[derive(Clone, Copy)]
enum Contents {
    Report,
    Profile(ProfileFormat),
    Suppressions,
}

impl Contents {
    fn cannot_write(self, path: &Path) -> String {
        let name = match self {
            Self::Report => "report",
            Self::Profile(_) => "profile",
            Self::Suppressions => "suppressions",
        };
        format!("cannot write the {name} {}", path.display())
    }
}

pub(super) struct Outputs<'o>(Vec<(&'o Path, Contents)>);

impl<'o> Outputs<'o> {
    /// Finds a bad path early, and leaves no stale report behind.
    pub(super) fn open(
        reports: &'o [PathBuf],
        profiles: &'o [PathBuf],
        suppressions: Option<&'o Path>,
    ) -> Result<Self> {
        let mut files = Vec::from_iter(reports.iter().map(|path| (&**path, Contents::Report)));
        for path in profiles {
            files.push((path, Contents::Profile(ProfileFormat::of(path)?)));
        }
        files.extend(suppressions.map(|path| (path, Contents::Suppressions)));
        for (path, contents) in &files {
            let is_kept = matches!(contents, Contents::Suppressions);
            let opened = File::options()
                .write(true)
                .create(true)
                .truncate(!is_kept)
                .open(path);
            opened.with_context(|| contents.cannot_write(path))?;
        }
        Ok(Self(files))
    }

    pub(super) fn write(&self, record: &Record) -> Result<()> {
        self.0.iter().try_for_each(|(path, contents)| {
            let text = match contents {
                Contents::Report => record.report_for(path),
                Contents::Profile(format) => record.profile_as(*format),
                Contents::Suppressions => record.suppressions_text(),
            };
            fs::write(path, text?).with_context(|| contents.cannot_write(path))
        })
    }
}
