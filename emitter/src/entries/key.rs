//! The key of a region, and the names built from it.

use std::{fs, io, os::unix::fs::MetadataExt, path::Path};

/// A file's identity on its file system. A copy of the file has another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId {
    /// The low 32 bits of the device number.
    pub device: u32,
    /// The low 32 bits of the inode number.
    pub inode: u32,
}

impl FileId {
    /// The identity of the file at `path`.
    pub fn of(path: &Path) -> io::Result<Self> {
        let metadata = fs::metadata(path)?;
        Ok(Self {
            device: metadata.dev() as u32,
            inode: metadata.ino() as u32,
        })
    }
}

/// What identifies a region in every pass. Keys are ordered by their fields, in this order.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegionKey {
    /// The mangled name of the enclosing function. The key owns it.
    pub parent: String,
    /// The directive's presumed file, which `#line` can change.
    pub file: FileId,
    /// Its presumed line.
    pub line: u32,
    /// How many earlier regions share the other fields. See [`super::Manager::next_key`].
    pub count: u32,
}

impl RegionKey {
    /// The key of the first region on a line.
    pub fn new(parent: impl Into<String>, file: FileId, line: u32) -> Self {
        Self {
            parent: parent.into(),
            file,
            line,
            count: 0,
        }
    }

    /// The name of the region's kernel and of its host fallback.
    pub fn entry_name(&self) -> String {
        let Self {
            parent,
            file: FileId { device, inode },
            line,
            count,
        } = self;
        let name = format!("__omp_offloading_{device:x}_{inode:x}_{parent}_l{line}");
        if *count == 0 {
            name
        } else {
            format!("{name}_{count}")
        }
    }

    /// The key of a variable's constructor or destructor entry, whose parent is its own symbol.
    pub(super) fn with_suffix(&self, suffix: &str) -> Self {
        Self {
            parent: self.entry_name() + suffix,
            ..self.clone()
        }
    }
}
