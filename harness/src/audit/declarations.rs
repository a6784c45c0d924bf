//! What a unit's text declares, where a compiler may leave no trace of it in the IR.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::sided::{unconditional_top_level, words};

#[derive(Default)]
pub(super) struct Declarations {
    pub(super) threadprivate: FxHashSet<String>,
    /// The variable templates in `declare target` blocks.
    pub(super) target_templates: FxHashSet<String>,
    /// The words of the files that have a `target data` construct with an `if` clause.
    beside_conditions: FxHashSet<String>,
    /// The names that a statement may declare with static storage.
    statics: FxHashSet<String>,
}

impl Declarations {
    pub(super) fn of<'t>(files: impl Iterator<Item = &'t [String]>) -> Self {
        static DATA_REGION: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\btarget[\s_]+data\b.*\bif\s*\(").expect("valid"));
        let mut found = Self::default();
        let mut texts = Vec::new();
        for lines in files {
            found.read_threadprivate(lines);
            found.read_templates(lines);
            let text = lines.join("\n").replace("\\\n", " ");
            if DATA_REGION.is_match(&text) {
                found
                    .beside_conditions
                    .extend(words(&text).map(str::to_owned));
            }
            texts.push(text);
        }
        found.read_statics(&texts);
        found
    }

    pub(super) fn is_automatic_beside_condition(&self, variable: &str) -> bool {
        self.beside_conditions.contains(variable) && !self.statics.contains(variable)
    }

    fn read_threadprivate(&mut self, lines: &[String]) {
        static LIST: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^\s*#\s*pragma\s+omp\s+threadprivate\s*\(([^)]*)").expect("valid")
        });
        let lists = unconditional_top_level(lines)
            .filter_map(|line| Some(LIST.captures(line)?.get(1)?.as_str()));
        let names = lists.flat_map(|list| list.split(','));
        self.threadprivate
            .extend(names.map(|name| name.trim().to_owned()));
    }

    fn read_templates(&mut self, lines: &[String]) {
        /// A block with a `device_type` is left out: it may be meant for the host alone.
        static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^\s*#\s*pragma\s+omp\s+(?:begin\s+|(end)\s+)?declare[\s_]+target\s*$")
                .expect("valid")
        });
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\btemplate\s*<[^;{}]*?>[^;{}()=]*?(\w+)\s*(?:\[[^;]*?\]\s*)*[=;{]")
                .expect("valid")
        });
        let mut is_open = false;
        let mut inside = String::new();
        for line in lines {
            if let Some(found) = BLOCK.captures(line) {
                is_open = found.get(1).is_none();
            } else if is_open {
                inside.extend([line, "\n"]);
            }
        }
        let names = VARIABLE
            .captures_iter(&inside)
            .map(|found| found[1].to_owned());
        self.target_templates.extend(names);
    }

    /// Takes every word of a statement with such a keyword, or with a macro for one.
    fn read_statics(&mut self, texts: &[String]) {
        let mut keywords = FxHashSet::from_iter(["static", "thread_local", "__thread"]);
        let definitions = texts.iter().flat_map(|text| text.lines());
        for line in definitions.filter(|line| line.trim_start().starts_with('#')) {
            if let ["define", name, body @ ..] = &words(line).collect::<Vec<_>>()[..]
                && body.iter().any(|word| keywords.contains(word))
            {
                keywords.insert(name);
            }
        }
        // A directive, or a function's head, is no part of the declaration after it.
        static ENDS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^[ \t]*#.*|\)\s*\{").expect("valid"));
        let texts: Vec<_> = texts
            .iter()
            .map(|text| ENDS.replace_all(text, ";$0;"))
            .collect();
        let statements = texts.iter().flat_map(|text| text.split(';'));
        let statics = statements.filter(|text| words(text).any(|word| keywords.contains(word)));
        self.statics
            .extend(statics.flat_map(words).map(str::to_owned));
    }
}
