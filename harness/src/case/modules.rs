//! Finds which Fortran sources need which others' modules.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;

use super::source::read_source;
use crate::model::Language;

/// The modules that each of some files defines and uses, by their names in lower case.
#[derive(Default)]
pub(super) struct ModuleGraph {
    definers: HashMap<String, Vec<PathBuf>>,
    uses: HashMap<PathBuf, Vec<String>>,
}

impl ModuleGraph {
    /// A file that cannot be read defines nothing here. Its own case reports that.
    pub(super) fn of<'f>(files: impl IntoIterator<Item = &'f Path>) -> Self {
        static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r"(?m)(?:^(?:[ \t]*!\$ )?|;)[ \t]*(?:module[ \t]+(\w+)[ \t]*(?:$|[!;])|submodule[ \t]*\([ \t]*(\w+)[ \t]*(?::[ \t]*(\w+)[ \t]*)?\)[ \t]*(\w+)|use(?:[ \t]*,[ \t]*non_intrinsic)?(?:[ \t]*::|[ \t])[ \t]*(\w+))",
            )
            .expect("valid")
        });
        let mut graph = Self::default();
        let sources = files
            .into_iter()
            .filter(|file| Language::of(file) == Some(Language::Fortran));
        for file in sources.filter_map(|file| file.canonicalize().ok()) {
            if graph.uses.contains_key(&file) {
                continue;
            }
            let text = statements(&file).to_lowercase();
            let mut used = Vec::new();
            for found in STATEMENT.captures_iter(&text) {
                let names = |groups: &[usize]| {
                    Vec::from_iter(
                        groups
                            .iter()
                            .filter_map(|group| Some(found.get(*group)?.as_str().to_owned())),
                    )
                };
                used.extend(names(&[2, 3, 5]));
                for name in names(&[1, 4]) {
                    graph.definers.entry(name).or_default().push(file.clone());
                }
            }
            graph.uses.insert(file, used);
        }
        graph
    }

    /// A name that several files define means the file's own module, or else the one in its folder.
    fn definer(&self, name: &str, user: &Path) -> Option<&PathBuf> {
        let all = self.definers.get(name)?;
        let near: Vec<_> = all
            .iter()
            .filter(|file| file.parent() == user.parent())
            .collect();
        match (&all[..], &near[..]) {
            _ if all.iter().any(|file| file == user) => None,
            ([only], _) | (_, &[only]) => Some(only),
            _ => None,
        }
    }

    /// The files whose modules `file` needs, each after those that it needs itself.
    pub(super) fn needed_by(&self, file: &Path) -> Vec<PathBuf> {
        let Ok(file) = file.canonicalize() else {
            return Vec::new();
        };
        let (mut order, mut seen) = (Vec::new(), HashSet::from([&file]));
        let mut pending = vec![(&file, 0)];
        while let Some((user, next)) = pending.pop() {
            let Some(name) = self.uses.get(user).and_then(|names| names.get(next)) else {
                order.push(user.clone());
                continue;
            };
            pending.push((user, next + 1));
            pending.extend(
                self.definer(name, user)
                    .filter(|definer| seen.insert(definer))
                    .map(|definer| (definer, 0)),
            );
        }
        order.pop();
        order
    }
}

/// The text of a source and of the files that it includes from its folder, with continued lines joined.
fn statements(source: &Path) -> String {
    static CONTINUATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"&[ \t]*(?:!.*)?\n(?:[ \t]*(?:!(?:[^$\n].*)?)?\n)*(?:[ \t]*!\$)?(?:[ \t]*&)?")
            .expect("valid")
    });
    static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?im)^[ \t]*(?:#|!\$ )?[ \t]*include[ \t]*['"<]([^'">\n]+)"#).expect("valid")
    });
    let mut all = String::new();
    let mut seen = HashSet::from([source.to_owned()]);
    let mut pending = vec![source.to_owned()];
    while let Some(file) = pending.pop() {
        let text = read_source(&file).unwrap_or_default();
        let text = CONTINUATION.replace_all(&text, "");
        for named in INCLUDE.captures_iter(&text) {
            let found = [&file, source]
                .into_iter()
                .find_map(|beside| beside.with_file_name(&named[1]).canonicalize().ok());
            pending.extend(found.filter(|path| seen.insert(path.clone())));
        }
        all.extend([&text, "\n"]);
    }
    all
}

#[cfg(test)]
mod tests {
    use super::ModuleGraph;

    #[test]
    fn modules_come_in_the_order_of_their_use_even_with_a_cycle() {
        let folder = tempfile::tempdir().unwrap();
        let files = [
            (
                "main.f90",
                "USE :: Upper\r\n use omp_lib\r\n ! use unused\r\nend",
            ),
            (
                "upper.f90",
                "module & ! note\n\n ! more\n up&\n &per\n include 'uses.inc'\n module procedure f\nend",
            ),
            ("lower.F90", "MODULE lower; use upper\nend"),
            ("unused.f90", "module unused\nend"),
            ("uses.inc", "use, non_intrinsic :: &\n lower\ninclude 'uses.inc'"),
        ]
        .map(|(name, text)| {
            let path = folder.path().canonicalize().unwrap().join(name);
            std::fs::write(&path, text).unwrap();
            path
        });
        let graph = ModuleGraph::of(files.iter().map(AsRef::as_ref));
        assert_eq!(
            graph.needed_by(&files[0]),
            [files[2].clone(), files[1].clone()]
        );
    }
}
