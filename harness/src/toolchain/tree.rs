//! Copies an application's tree, and finds the files that a run wrote in a folder.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::{MetadataExt, symlink},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use super::process;

/// How objects, programs and shared libraries, archives, and bitcode start.
const COMPILED: [&[u8]; 4] = [b"\x7fELF", b"!<arch>", b"!<thin>", b"BC\xc0\xde"];
/// Older than any source, but not 0, which make and ninja take for a missing file.
const LONG_AGO: Duration = Duration::from_secs(2);

fn start_of(path: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(path)?.take(4096).read_to_end(&mut start)?;
    Ok(start)
}

pub(super) fn is_compiled(path: &Path) -> bool {
    path.is_file()
        && start_of(path).is_ok_and(|start| COMPILED.iter().any(|magic| start.starts_with(magic)))
}

/// Copies a tree so that nothing in it counts as built, since an earlier build used another compiler.
/// A CMake cache would even send the build back into the user's tree.
pub(super) fn copy_unbuilt(tree: &Path, copy: &Path) -> Result<()> {
    let is_source = |entry: &DirEntry| {
        let path = entry.path();
        let is_output = path
            .extension()
            .is_some_and(|end| end == "o" || end == "mod")
            || [".git", "CMakeCache.txt", "CMakeFiles"]
                .iter()
                .any(|name| entry.file_name() == *name)
            || ["CMakeCache.txt", "meson-private"]
                .iter()
                .any(|name| path.join(name).exists());
        entry.depth() == 0 || !is_output && !copy.starts_with(path)
    };
    for entry in WalkDir::new(tree).into_iter().filter_entry(is_source) {
        let entry = entry?;
        let (path, kind) = (entry.path(), entry.file_type());
        let target = copy.join(path.strip_prefix(tree)?);
        let copied = if kind.is_dir() {
            fs::create_dir_all(&target)
        } else if kind.is_symlink() {
            // A link into the tree must lead into the copy, or a build could write through it.
            let destination = path.canonicalize().or_else(|_| fs::read_link(path))?;
            let inside = destination
                .strip_prefix(tree)
                .map(|inside| copy.join(inside));
            symlink(inside.unwrap_or(destination.clone()), &target)
        } else if kind.is_file() {
            // Equal times keep make from regenerating files such as `configure`. A library or a
            // program is made again if the build knows how, and is otherwise still there.
            let time = match is_compiled(path) {
                true => SystemTime::UNIX_EPOCH + LONG_AGO,
                false => entry.metadata()?.modified()?,
            };
            copy_file(path, &target, time)
        } else {
            Ok(())
        };
        copied.with_context(|| path.display().to_string())?;
    }
    Ok(())
}

fn copy_file(path: &Path, target: &Path, time: SystemTime) -> io::Result<()> {
    fs::copy(path, target)?;
    File::open(target)?.set_modified(time)
}

/// What a folder holds before a run: each entry's inode, size and time of change.
pub(super) struct Listing {
    root: PathBuf,
    entries: BTreeMap<PathBuf, (u64, u64, i64, i64)>,
}

impl Listing {
    pub(super) fn of(root: &Path) -> Result<Self> {
        let mut entries = BTreeMap::new();
        for entry in WalkDir::new(root).min_depth(1) {
            let entry = entry?;
            let file = entry.path().symlink_metadata()?;
            let stamp = (file.ino(), file.len(), file.ctime(), file.ctime_nsec());
            entries.insert(entry.path().strip_prefix(root)?.to_owned(), stamp);
        }
        Ok(Self {
            root: root.to_owned(),
            entries,
        })
    }

    /// The text of each file that was written since, by its path within the folder.
    pub(super) fn written(&self) -> Result<BTreeMap<String, String>> {
        let mut texts = BTreeMap::new();
        for (name, stamp) in Self::of(&self.root)?.entries {
            let path = self.root.join(&name);
            // A run command may compile, and two compilers' code is never the same.
            if self.entries.get(&name) == Some(&stamp)
                || !path.is_file()
                || path.is_symlink()
                || is_compiled(&path)
            {
                continue;
            }
            let text = contents(&path)
                .with_context(|| format!("cannot read {}, which the run wrote", name.display()))?;
            texts.insert(name.display().to_string(), text);
        }
        Ok(texts)
    }

    /// Keeps a copy of each file that a run could write, for `restore`.
    pub(super) fn back_up(&self, backup: &Path) -> Result<()> {
        for name in self.entries.keys() {
            let path = self.root.join(name);
            let file = path.symlink_metadata()?;
            if file.is_dir() {
                fs::create_dir_all(backup.join(name))?;
            } else if file.is_file() && !is_compiled(&path) {
                copy_file(&path, &backup.join(name), file.modified()?)?;
            }
        }
        Ok(())
    }

    /// Undoes a run, so that the next does not append to its files, or resume from them.
    pub(super) fn restore(&self, backup: &Path) -> Result<()> {
        let now = Self::of(&self.root)?.entries;
        for name in now
            .keys()
            .rev()
            .filter(|name| !self.entries.contains_key(*name))
        {
            let path = self.root.join(name);
            fs::remove_file(&path).or_else(|_| fs::remove_dir(&path))?;
        }
        for (name, stamp) in self.entries.iter() {
            let (path, saved) = (self.root.join(name), backup.join(name));
            if saved.is_dir() {
                fs::create_dir_all(path)?;
            } else if now.get(name) != Some(stamp) && saved.is_file() {
                let _ = fs::remove_file(&path);
                copy_file(&saved, &path, saved.metadata()?.modified()?)?;
            }
        }
        Ok(())
    }
}

/// A file that is no text stands for itself by one line.
fn contents(path: &Path) -> Result<String> {
    let file = File::open(path)?;
    if !start_of(path)?.contains(&0) {
        return process::captured(file);
    }
    let size = file.metadata()?.len();
    let hash = blake3::Hasher::new().update_reader(file)?.finalize();
    Ok(format!(
        "{size} bytes with hash_{:.32}\n",
        hash.to_hex().as_str()
    ))
}
