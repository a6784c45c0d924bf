//! Gives the audit the files and the preprocessed text of a job, when it asks for them.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use crate::{
    audit::Texts,
    case,
    model::{Device, FileId, Language, Side},
    toolchain::{Job, Toolchain, Workbench},
};

pub(crate) struct JobTexts<'a> {
    toolchain: &'a Toolchain,
    bench: &'a Workbench,
    job: Job,
    device: Device,
    /// The first failure of the machine, which the audit must not mistake for a finding.
    error: OnceLock<anyhow::Error>,
}

impl<'a> JobTexts<'a> {
    pub(crate) fn new(
        toolchain: &'a Toolchain,
        bench: &'a Workbench,
        job: Job,
        device: Device,
    ) -> Self {
        Self {
            toolchain,
            bench,
            job,
            device,
            error: OnceLock::new(),
        }
    }

    /// Fails if a preprocessor run could not be completed, which invalidates the audit's result.
    pub(crate) fn finish(self) -> anyhow::Result<()> {
        self.error.into_inner().map_or(Ok(()), Err)
    }
}

impl Texts for JobTexts<'_> {
    fn path(&self) -> &Path {
        &self.job.source
    }

    fn language(&self) -> Language {
        self.job.language
    }

    fn own_files(&self) -> Vec<(PathBuf, String)> {
        case::own_files(&self.job)
    }

    fn file_id(&self, path: &Path) -> Option<FileId> {
        let metadata = self.job.directory.join(path).metadata().ok()?;
        Some(FileId::new(metadata.dev(), metadata.ino()))
    }

    fn preprocessed(&self, side: Side) -> Result<String, String> {
        let outcome = self
            .toolchain
            .preprocess(self.bench, &self.job, self.device, side);
        outcome.unwrap_or_else(|error| Err(self.error.get_or_init(|| error).to_string()))
    }

    fn flags_of_one_pass(&self) -> Vec<&str> {
        let (host, device) = (&self.job.host_flags, &self.job.device_flags);
        let unshared = host.iter().chain(device);
        let unshared = unshared.filter(|flag| host.contains(flag) != device.contains(flag));
        let forwarded = self.job.flags.windows(2).filter_map(|pair| {
            let forwards = pair[0].starts_with("-Xarch_") || pair[0].starts_with("-Xopenmp-target");
            forwards.then_some(&pair[1])
        });
        unshared.chain(forwarded).map(String::as_str).collect()
    }
}
