//! A unit's source and its own headers, read only when a finding needs them.
//!
//! They give a symbol its line, and tell whether the two passes were meant to differ.

use std::{
    cell::OnceCell,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{LazyLock, Mutex, PoisonError},
};

use regex::{Captures, Regex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{declarations::Declarations, sided::Sidedness};
use crate::{
    model::KernelName,
    model::{FileId, Language},
};

/// A larger file is not read.
const MAX_BYTES: u64 = 256 << 20;

pub(crate) struct Source {
    directory: PathBuf,
    path: PathBuf,
    flags: Vec<String>,
    /// The flags that only one pass gets.
    pass_flags: Vec<String>,
    files: Mutex<Option<Files>>,
}

struct File {
    path: PathBuf,
    id: FileId,
    /// With comments blanked.
    lines: Vec<String>,
}

/// The unit's own file comes first.
struct Files {
    files: Vec<File>,
    sidedness: OnceCell<Sidedness>,
    /// For each word, the file and line that most likely define it.
    words: OnceCell<FxHashMap<String, (usize, usize)>>,
    declarations: OnceCell<Declarations>,
    renumbers: OnceCell<bool>,
}

impl Source {
    /// `path` and the paths in `flags` are relative to `directory`. The file need not exist.
    pub(crate) fn new(
        directory: &Path,
        path: &Path,
        flags: &[String],
        passes: [&[String]; 2],
    ) -> Self {
        let [host, device] = passes;
        let own = |pass: &[String], other: &[String]| -> Vec<_> {
            pass.iter()
                .filter(|flag| !other.contains(flag))
                .cloned()
                .collect()
        };
        Self {
            directory: directory.to_owned(),
            path: path.to_owned(),
            flags: [flags, host, device].concat(),
            pass_flags: [own(host, device), own(device, host)].concat(),
            files: Mutex::default(),
        }
    }

    pub(super) fn name(&self) -> String {
        self.path.display().to_string()
    }

    /// Frees the text. It is read again if needed.
    pub(super) fn forget(&self) {
        *self.files.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    fn with<T>(&self, ask: impl FnOnce(&Files) -> T) -> T {
        ask(self
            .files
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get_or_insert_with(|| self.read()))
    }

    /// The values of an option, joined to it or in the next word.
    fn values<'s>(&'s self, option: &'s str) -> impl Iterator<Item = &'s str> {
        self.flags
            .iter()
            .enumerate()
            .filter_map(move |(index, flag)| match flag.strip_prefix(option)? {
                "" => self.flags.get(index + 1).map(String::as_str),
                joined => Some(joined),
            })
    }

    /// Follows every `#include` that the user's search path resolves, whatever its condition.
    fn read(&self) -> Files {
        static INCLUDE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"^\s*#?\s*include\s*["<']([^">']+)"#).expect("valid"));
        let options = ["-iquote", "-I", "-isystem", "-idirafter"];
        let folders: Vec<_> = options
            .into_iter()
            .flat_map(|option| self.values(option))
            .map(|folder| self.directory.join(folder))
            .collect();
        let find = |beside: &Path, name: &str| {
            [beside]
                .into_iter()
                .chain(folders.iter().map(PathBuf::as_path))
                .map(|folder| folder.join(name))
                .find(|path| path.is_file())
        };
        let mut paths = vec![self.directory.join(&self.path)];
        paths.extend(
            self.values("-include")
                .filter_map(|name| find(&self.directory, name)),
        );
        let mut seen = FxHashSet::default();
        let mut files = Vec::new();
        let mut next = 0;
        while let Some(path) = paths.get(next).cloned() {
            next += 1;
            match File::read(path, &mut seen) {
                Some(file) => {
                    let beside = file.path.parent().unwrap_or(&self.directory);
                    paths.extend(
                        file.lines
                            .iter()
                            .filter_map(|line| find(beside, &INCLUDE.captures(line)?[1])),
                    );
                    files.push(file);
                }
                None if files.is_empty() => break,
                None => {}
            }
        }
        Files {
            files,
            sidedness: OnceCell::new(),
            words: OnceCell::new(),
            declarations: OnceCell::new(),
            renumbers: OnceCell::new(),
        }
    }

    pub(super) fn is_readable(&self) -> bool {
        self.with(|files| !files.files.is_empty())
    }

    /// Whether the region is a directive line, which no other region can share.
    pub(super) fn has_own_line(&self, name: &KernelName<'_>) -> bool {
        static DIRECTIVE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?i)^\s*(?:#\s*pragma\s|!\$omp)").expect("valid"));
        name.is_initializer()
            || self.with(|files| {
                let line = files
                    .of(name)
                    .and_then(|file| files.files[file].lines.get(name.line.checked_sub(1)?));
                line.is_some_and(|line| DIRECTIVE.is_match(line)) && !files.renumbers()
            })
    }

    fn sidedness<'f>(&self, files: &'f Files) -> &'f Sidedness {
        files.sidedness.get_or_init(|| {
            Sidedness::of(
                files.files.iter().map(|file| &file.lines[..]),
                &self.flags,
                &self.pass_flags,
            )
        })
    }

    /// Whether anything in the unit differs between the passes on purpose.
    pub(super) fn is_sided(&self) -> bool {
        self.with(|files| self.sidedness(files).anywhere())
    }

    /// Whether this region's own text does.
    pub(super) fn region_is_sided(&self, name: &KernelName<'_>) -> bool {
        self.with(|files| {
            let sidedness = self.sidedness(files);
            match files.of(name).filter(|_| !files.renumbers()) {
                Some(file) => sidedness.in_statement(file, &files.files[file].lines, name.line),
                None => sidedness.anywhere(),
            }
        })
    }

    /// Asks what the text declares.
    pub(super) fn declares(&self, ask: impl FnOnce(&Declarations) -> bool) -> bool {
        self.with(|files| {
            ask(files
                .declarations
                .get_or_init(|| Declarations::of(files.files.iter().map(|file| &file.lines[..]))))
        })
    }

    /// The header, if it is in one, and the line of a region or of a symbol's definition.
    pub(super) fn locate(&self, symbol: &str) -> (Option<PathBuf>, Option<usize>) {
        if symbol.is_empty() {
            return (None, None);
        }
        self.with(|files| {
            let place = match KernelName::parse(symbol) {
                Some(name) => Some((files.of(&name).unwrap_or(0), name.line)),
                None => files.words().get(&super::mark::identifier(symbol)).copied(),
            };
            place.map_or((None, None), |(file, line)| {
                (
                    (file > 0).then(|| files.files[file].path.clone()),
                    Some(line),
                )
            })
        })
    }
}

impl File {
    fn read(path: PathBuf, seen: &mut FxHashSet<FileId>) -> Option<Self> {
        static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'|//[^\n]*|/\*(?s:.*?)\*/"#)
                .expect("valid")
        });
        let metadata = fs::metadata(&path)
            .ok()
            .filter(|metadata| metadata.is_file() && metadata.len() <= MAX_BYTES)?;
        // Kernel names hold the low 32 bits of each number.
        let id = FileId {
            device: metadata.dev() as u32,
            file: metadata.ino() as u32,
        };
        let bytes = seen.insert(id).then(|| fs::read(&path).ok())??;
        let text = String::from_utf8_lossy(&bytes);
        let blank = |found: &Captures<'_>| {
            if found[0].starts_with('/') {
                found[0].replace(|letter| letter != '\n', " ")
            } else {
                found[0].to_owned()
            }
        };
        let lines = COMMENT
            .replace_all(text.trim_start_matches('\u{feff}'), blank)
            .lines()
            .map(str::to_owned)
            .collect();
        Some(Self { path, id, lines })
    }
}

impl Files {
    /// The file that a region is in. A lone file is that one, even if the IR came from a copy.
    fn of(&self, name: &KernelName<'_>) -> Option<usize> {
        self.files
            .iter()
            .position(|file| file.id == name.file)
            .or((self.files.len() == 1).then_some(0))
    }

    /// Whether a `#line` directive may have given two lines one number.
    fn renumbers(&self) -> bool {
        static LINE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^\s*#\s*(?:line\s|[0-9])").expect("valid"));
        *self.renumbers.get_or_init(|| {
            self.files
                .iter()
                .flat_map(|file| &file.lines)
                .any(|line| LINE.is_match(line))
        })
    }

    /// A word's first line, or its first that reads as a definition outside any function.
    fn words(&self) -> &FxHashMap<String, (usize, usize)> {
        self.words.get_or_init(|| {
            // Fortran ignores letter case, and its symbols are in lower case.
            let is_fortran = self
                .files
                .first()
                .is_some_and(|file| Language::of(&file.path) == Some(Language::Fortran));
            let mut best: FxHashMap<String, (bool, usize, usize)> = FxHashMap::default();
            for (index, file) in self.files.iter().enumerate() {
                for (number, line) in (1..).zip(&file.lines) {
                    let is_mention =
                        line.starts_with([' ', '\t', '#', '!']) || line.starts_with("extern ");
                    for word in super::sided::words(line) {
                        let word = if is_fortran {
                            word.to_lowercase()
                        } else {
                            word.to_owned()
                        };
                        let place = (is_mention, index, number);
                        best.entry(word)
                            .and_modify(|known| *known = place.min(*known))
                            .or_insert(place);
                    }
                }
            }
            best.into_iter()
                .map(|(word, (_, file, line))| (word, (file, line)))
                .collect()
        })
    }
}
