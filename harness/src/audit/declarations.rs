//! What a unit's text declares, where a compiler may leave no trace of it in the IR.

use std::{cell::LazyCell, sync::LazyLock};

use regex::Regex;
use rustc_hash::FxHashSet;

use super::source::words;

#[derive(Default)]
pub(super) struct Declarations {
    pub(super) threadprivate: FxHashSet<String>,
    /// The variable templates in `declare target` blocks.
    pub(super) target_templates: FxHashSet<String>,
}

impl Declarations {
    pub(super) fn of<'t>(files: impl Iterator<Item = &'t [String]>) -> Self {
        let mut found = Self::default();
        for lines in files {
            found.read_threadprivate(lines);
            found.read_templates(lines);
        }
        found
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
}

/// The words that may name an automatic variable, in the files that have a `target data` construct
/// with an `if` clause.
pub(super) fn automatic_beside_condition<'t>(
    files: impl Iterator<Item = &'t [String]>,
) -> FxHashSet<String> {
    static DATA_REGION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\btarget[\s_]+data\b.*\bif\s*\(").expect("valid"));
    let texts: Vec<_> = files
        .map(|lines| lines.join("\n").replace("\\\n", " "))
        .collect();
    let statics = LazyCell::new(|| statics(&texts));
    let conditional = texts.iter().filter(|text| DATA_REGION.is_match(text));
    conditional
        .flat_map(|text| words(text))
        .filter(|word| !statics.contains(*word))
        .map(str::to_owned)
        .collect()
}

/// The names that may have static storage: every word of a statement that has such a keyword, or
/// a macro for one.
fn statics(texts: &[String]) -> FxHashSet<String> {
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
    statics.flat_map(words).map(str::to_owned).collect()
}

/// The lines outside all braces and all conditionals.
fn unconditional_top_level(lines: &[String]) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    lines.iter().map(String::as_str).filter(move |line| {
        let directive = line.trim_start().strip_prefix('#');
        depth += match directive.and_then(|directive| words(directive).next()) {
            Some("if" | "ifdef" | "ifndef") => 1,
            Some("endif") => -1,
            _ => line.matches('{').count() as isize - line.matches('}').count() as isize,
        };
        depth == 0
    })
}
