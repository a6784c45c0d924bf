//! A unit's source and its own headers, read only when a rule needs them.
//!
//! They give a symbol its line, and show the directives that leave no trace in the IR.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::{Captures, Regex};
use rustc_hash::FxHashMap;

use super::{Fault, declarations::Declarations};
use crate::model::{AuditRule, FileId, KernelName, Language, Side};

/// The audit's only access to files and compilers. It asks only when the IR leaves a question
/// open, and it preprocesses only if a kernel differs from its fallback.
pub(crate) trait Texts {
    /// The unit's source, as messages should name it.
    fn path(&self) -> &Path;

    fn language(&self) -> Language;

    /// The source and then the user's headers, each with its text. It is empty if the source
    /// cannot be read.
    fn own_files(&self) -> Vec<(PathBuf, String)>;

    /// The id of a file that `own_files` or a line marker names.
    fn file_id(&self, path: &Path) -> Option<FileId>;

    /// The text that one pass compiles, with line markers, or why there is none.
    fn preprocessed(&self, side: Side) -> Result<String, String>;

    /// The flags that one pass gets and the other does not.
    fn flags_of_one_pass(&self) -> Vec<&str>;
}

/// What has been read from one unit's [`Texts`] so far.
pub(super) struct SourceFiles<'t> {
    pub(super) texts: &'t dyn Texts,
    /// The unit's own file comes first.
    files: OnceCell<Vec<SourceFile>>,
    /// For each word, the file and line that most likely define it.
    words: OnceCell<FxHashMap<String, (usize, usize)>>,
    declarations: OnceCell<Declarations>,
    renumbers: OnceCell<bool>,
    /// The rules that needed the source and could not read it.
    unanswered: RefCell<BTreeSet<AuditRule>>,
}

struct SourceFile {
    path: PathBuf,
    id: Option<FileId>,
    /// The lines, with comments replaced by blanks.
    lines: Vec<String>,
}

/// The identifiers in a text.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| word.starts_with(|first: char| !first.is_ascii_digit()))
}

impl<'t> SourceFiles<'t> {
    pub(super) fn new(texts: &'t dyn Texts) -> Self {
        Self {
            texts,
            files: OnceCell::new(),
            words: OnceCell::new(),
            declarations: OnceCell::new(),
            renumbers: OnceCell::new(),
            unanswered: RefCell::default(),
        }
    }

    fn files(&self) -> &[SourceFile] {
        self.files.get_or_init(|| {
            let read = |(path, text): (PathBuf, String)| SourceFile {
                id: self.texts.file_id(&path),
                path,
                lines: without_comments(&text),
            };
            self.texts.own_files().into_iter().map(read).collect()
        })
    }

    /// The lines of each file.
    pub(super) fn lines(&self) -> impl Iterator<Item = &[String]> {
        self.files().iter().map(|file| &file.lines[..])
    }

    pub(super) fn ids(&self) -> Vec<FileId> {
        self.files().iter().filter_map(|file| file.id).collect()
    }

    /// Whether the source can be read. If not, `rule` gets a note from [`Self::notes`].
    pub(super) fn is_readable_for(&self, rule: AuditRule) -> bool {
        let is_readable = !self.files().is_empty();
        self.unanswered
            .borrow_mut()
            .extend((!is_readable).then_some(rule));
        is_readable
    }

    /// A note for each rule that needed the source and could not read it.
    pub(super) fn notes(&self) -> Vec<Fault> {
        let note = |rule| {
            Fault::unchecked(rule, "", "unchecked: what only the source can show")
                .evidence(format!("{} cannot be read", self.texts.path().display()))
                .fix("run the audit in the folder in which the modules were compiled")
        };
        self.unanswered.take().into_iter().map(note).collect()
    }

    /// Whether the region starts with a directive line, which no other region can share.
    pub(super) fn has_own_line(&self, name: &KernelName<'_>) -> bool {
        static DIRECTIVE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?i)^\s*(?:#\s*pragma\s|!\$omp)").expect("valid"));
        let line = || {
            self.files()[self.file_of(name)?]
                .lines
                .get(name.line.checked_sub(1)?)
        };
        name.is_initializer()
            || line().is_some_and(|line| DIRECTIVE.is_match(line)) && !self.renumbers()
    }

    /// What the text declares, unless it cannot be read.
    pub(super) fn declarations(&self, rule: AuditRule) -> Option<&Declarations> {
        let read = || Declarations::of(self.lines());
        self.is_readable_for(rule)
            .then(|| self.declarations.get_or_init(read))
    }

    /// The line of a region or of a symbol's definition, and the header if it is in one.
    pub(super) fn locate(&self, symbol: &str) -> (Option<PathBuf>, Option<usize>) {
        let place = match KernelName::parse(symbol) {
            Some(name) => Some((self.file_of(&name).unwrap_or(0), name.line)),
            None if symbol.is_empty() => None,
            None => self.words().get(&super::mark::identifier(symbol)).copied(),
        };
        place.map_or((None, None), |(file, line)| {
            (
                (file > 0).then(|| self.files()[file].path.clone()),
                Some(line),
            )
        })
    }

    /// The file that a region is in. If there is only one, the IR may have come from a copy of it.
    fn file_of(&self, name: &KernelName<'_>) -> Option<usize> {
        let files = self.files();
        let found = files.iter().position(|file| file.id == Some(name.file));
        found.or((files.len() == 1).then_some(0))
    }

    /// Whether a `#line` directive may have given two lines one number.
    fn renumbers(&self) -> bool {
        static LINE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^\s*#\s*(?:line\s|[0-9])").expect("valid"));
        *self.renumbers.get_or_init(|| {
            self.files()
                .iter()
                .flat_map(|file| &file.lines)
                .any(|line| LINE.is_match(line))
        })
    }

    /// For each word, the first line that looks like a definition at file scope, or else its first.
    fn words(&self) -> &FxHashMap<String, (usize, usize)> {
        self.words.get_or_init(|| {
            // Fortran ignores letter case, and its symbols are in lower case.
            let is_fortran = self.texts.language() == Language::Fortran;
            let mut best: FxHashMap<String, (bool, usize, usize)> = FxHashMap::default();
            for (index, file) in self.files().iter().enumerate() {
                for (number, line) in (1..).zip(&file.lines) {
                    let is_mention =
                        line.starts_with([' ', '\t', '#', '!']) || line.starts_with("extern ");
                    for word in words(line) {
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

fn without_comments(text: &str) -> Vec<String> {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'|//[^\n]*|/\*(?s:.*?)\*/"#)
            .expect("valid")
    });
    let blank = |found: &Captures<'_>| {
        if found[0].starts_with('/') {
            found[0].replace(|letter| letter != '\n', " ")
        } else {
            found[0].to_owned()
        }
    };
    let text = COMMENT.replace_all(text, blank);
    text.lines().map(str::to_owned).collect()
}
