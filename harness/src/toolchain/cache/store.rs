//! A folder of entries with a size limit, which any number of runs may share.
//!
//! An entry appears by a rename, so a reader sees all of it or none, and no lock is needed.

use std::{
    fs::{self, File},
    io,
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering},
    time::SystemTime,
};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// While a run lasts, it trims the folder each time it has added this part of the limit.
const TRIM_EVERY: u64 = 8;

pub(super) struct Store {
    folder: PathBuf,
    limit: u64,
    /// Bytes since the last trim.
    added: AtomicU64,
}

impl Store {
    pub(super) fn open(folder: PathBuf, limit: u64) -> Result<Self> {
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self {
            folder,
            limit,
            added: AtomicU64::new(0),
        })
    }

    pub(super) fn get(&self, key: &str) -> Option<File> {
        let file = File::open(self.folder.join(key)).ok()?;
        // The time of last use decides what is trimmed.
        let _ = file.set_modified(SystemTime::now());
        Some(file)
    }

    pub(super) fn put(
        &self,
        key: &str,
        write: impl FnOnce(&File) -> io::Result<()>,
    ) -> io::Result<()> {
        let file = NamedTempFile::new_in(&self.folder)?;
        write(file.as_file())?;
        let size = file.as_file().metadata()?.len();
        if size <= self.limit {
            file.persist(self.folder.join(key))?;
        }
        if self.added.fetch_add(size, Ordering::Relaxed) + size > self.limit / TRIM_EVERY {
            self.trim()?;
        }
        Ok(())
    }

    /// Removes the least recently used files, those left by a killed run among them.
    fn trim(&self) -> io::Result<()> {
        self.added.store(0, Ordering::Relaxed);
        let mut files: Vec<_> = fs::read_dir(&self.folder)?
            .filter_map(|entry| {
                let entry = entry.ok()?;
                let metadata = entry.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len(), entry.path()))
            })
            .collect();
        files.sort();
        let mut kept = 0;
        for (_, size, path) in files.into_iter().rev() {
            kept += size;
            if kept > self.limit {
                // Another run may have been first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if *self.added.get_mut() > 0 {
            let _ = self.trim();
        }
    }
}
