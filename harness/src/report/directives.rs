//! Finds the OpenMP directive that shows an edit, in the source lines that a run has kept.

use std::{collections::HashMap, fmt, path::Path, sync::LazyLock};

use regex::Regex;

use super::group::Member;
use crate::model::{Language, Run};

/// How many directives are quoted where the IR does not say which one it is.
const CHOICES: usize = 3;

/// A directive with its continuation lines, each with its number.
pub(super) struct Directive<'t> {
    pub(super) lines: Vec<(usize, &'t str)>,
    /// From the construct's name on, in lower case.
    words: Vec<String>,
}

/// The directives in these numbered lines, which may have gaps.
pub(super) fn scan<'t>(lines: impl Iterator<Item = (usize, &'t str)>) -> Vec<Directive<'t>> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let pragma = r"^\s*#\s*pragma\s+omp\b";
        let sentinel = r"^\s*!\$(?i:omp)\b";
        let operator = r#"_Pragma\s*\(\s*"\s*omp\b"#;
        let attribute = r"\[\[\s*omp::(?:directive|sequence)\b";
        Regex::new(&[pragma, sentinel, operator, attribute].join("|")).expect("valid")
    });
    let mut directives = Vec::new();
    let mut lines = lines.peekable();
    while let Some((number, text)) = lines.next() {
        let Some(start) = START.find(text) else {
            continue;
        };
        let mut directive = Directive {
            lines: vec![(number, text)],
            words: words(&text[start.end()..]).collect(),
        };
        while directive.is_continued()
            && let Some(next) = lines.next_if(|(next, _)| *next == number + directive.lines.len())
        {
            directive.lines.push(next);
            let is_sentinel = |word: &String| word == "omp";
            directive
                .words
                .extend(words(next.1).skip_while(is_sentinel));
        }
        directives.push(directive);
    }
    directives
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

impl Directive<'_> {
    fn is_continued(&self) -> bool {
        let first = self.lines[0].1.trim_start();
        let mut backwards = self.lines.iter().rev().map(|(_, text)| text.trim());
        if first.starts_with('!') {
            // Comments may stand between the lines, and after the `&`.
            let code = backwards.find_map(|text| text.strip_prefix("!$")?.split('!').next());
            return code.is_some_and(|code| code.trim_end().ends_with('&'));
        }
        let is_attribute = !first.starts_with('#') && first.contains("[[");
        backwards
            .next()
            .is_some_and(|last| last.ends_with('\\') || is_attribute && !last.contains("]]"))
    }

    /// Whether its construct starts with one of these names.
    fn is(&self, constructs: &[&str]) -> bool {
        constructs.iter().any(|construct| {
            let mut words = self.words.iter();
            let mut wanted = construct.split(' ');
            wanted.all(|wanted| words.next().is_some_and(|word| word == wanted))
        })
    }
}

/// What a report quotes for a finding.
#[derive(PartialEq)]
pub(super) struct Quote<'r> {
    pub(super) lines: Vec<(usize, &'r str)>,
    /// How many directives fit the finding.
    pub(super) choices: usize,
}

impl Quote<'_> {
    /// Says so if the quote is not one directive.
    pub(super) fn doubt(&self) -> Option<String> {
        match self.choices {
            1 => None,
            2..=CHOICES => Some("one of these directives:".to_owned()),
            choices => Some(format!("one of {choices} directives, such as:")),
        }
    }
}

impl fmt::Display for Quote<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(doubt) = self.doubt() {
            writeln!(out, "    {doubt}")?;
        }
        self.lines
            .iter()
            .try_for_each(|(number, text)| writeln!(out, "{number:>5} | {text}"))
    }
}

/// The directives of the files that a run's findings are in.
pub(super) struct Directives<'r> {
    run: &'r Run,
    by_file: HashMap<&'r Path, Vec<Directive<'r>>>,
}

impl<'r> Directives<'r> {
    pub(super) fn of(run: &'r Run) -> Self {
        let mut by_file = HashMap::new();
        for (path, lines) in &run.sources {
            if Language::of(path).is_some() {
                let lines = lines.iter().map(|(number, text)| (*number, &**text));
                by_file.insert(path.as_path(), scan(lines));
            }
        }
        Self { run, by_file }
    }

    /// Gives `None` for a finding that is no edit, and where no directive of the file fits.
    pub(super) fn quote(&self, member: &Member<'_>) -> Option<Quote<'r>> {
        member.edit?;
        let file = member.file();
        let directives = self.by_file.get(file)?;
        if let Some(line) = member.finding.line {
            let has_line = |directive: &&Directive<'_>| {
                directive.lines.iter().any(|(number, _)| *number == line)
            };
            let lines = match directives.iter().find(has_line) {
                Some(directive) => directive.lines.clone(),
                // A macro stands for the directive.
                None => vec![(line, &**self.run.sources.get(file)?.get(&line)?)],
            };
            return Some(Quote { lines, choices: 1 });
        }
        let choices = fitting(directives, member)?;
        let shown = choices.iter().take(CHOICES);
        (!choices.is_empty()).then(|| Quote {
            lines: shown.flat_map(|choice| choice.lines.clone()).collect(),
            choices: choices.len(),
        })
    }
}

/// Without debug info, the IR has a line for a region only. Any other subject is matched to the
/// directives of its kind, and among those to the ones that name its variables.
fn fitting<'d, 't>(
    directives: &'d [Directive<'t>],
    member: &Member<'_>,
) -> Option<Vec<&'d Directive<'t>>> {
    const DECLARATIONS: &[&str] = &["declare target", "begin declare target"];

    let difference = member.finding.cause.difference()?;
    let about = member.finding.about.as_deref().unwrap_or_default();
    let is_in_another_file = about.starts_with("the target region") || about.contains(" (unit ");
    if is_in_another_file {
        return None;
    }
    let constructs: &[&str] = match (&*difference.kind, difference.name.rsplit('/').nth(1)) {
        ("data", Some("begin")) => &["target data", "target enter data"],
        ("data", Some("end")) => &["target data", "target exit data"],
        ("data", _) => &["target update"],
        ("task", _) => &["task", "target"],
        _ => &["target", "requires", DECLARATIONS[0], DECLARATIONS[1]],
    };
    let names: Vec<_> = if difference.kind == "data" {
        let slots = member.values()?.into_iter();
        let bases = slots.filter_map(|slot| slot.split_once("base = ")?.1.split(',').next());
        let is_name = |word: &String| !word.starts_with(|first: char| first.is_ascii_digit());
        bases.flat_map(words).filter(is_name).collect()
    } else {
        let symbol = about.split(['(', '<']).next()?;
        words(symbol).last().into_iter().collect()
    };
    let mut choices: Vec<_> = directives
        .iter()
        .filter(|directive| directive.is(constructs))
        .collect();
    let mut prefer = |fits: &dyn Fn(&Directive<'_>) -> bool| {
        if choices.iter().any(|directive| fits(directive)) {
            choices.retain(|directive| fits(directive));
        }
    };
    let is_named =
        |directive: &Directive<'_>| names.iter().any(|name| directive.words.contains(name));
    match &*difference.kind {
        // An entry without a name is the record of a `requires` directive.
        "entry" if names.is_empty() || difference.name == ".requires" => {
            prefer(&|directive| directive.is(&["requires"]));
        }
        "entry" | "row" | "variable" | "function" | "routine" => {
            prefer(&|directive| directive.is(DECLARATIONS));
            prefer(&is_named);
        }
        _ => prefer(&is_named),
    }
    Some(choices)
}

#[cfg(test)]
mod tests {
    use super::scan;

    fn line_numbers(source: &str) -> Vec<Vec<usize>> {
        let directives = scan((1..).zip(source.lines())).into_iter();
        directives
            .map(|directive| directive.lines.iter().map(|(number, _)| *number).collect())
            .collect()
    }

    #[test]
    fn a_directive_has_its_continuation_lines_and_no_others() {
        let c = " # pragma omp target \\\n  map(x) \\\n  nowait\nx++;\n#pragma ompx\n// #pragma omp target\n\
                 [[omp::directive(target\n  map(a[0:1]))]]\nx++;\n_Pragma(\"omp target\")\nx++;\n";
        assert_eq!(line_numbers(c), [vec![1, 2, 3], vec![7, 8], vec![10]]);
        let fortran = "!$OMP TARGET & ! why\n! more\n  !$omp& map(x)\nx = 1 + &\n2\n!$omp end target ! &\nend\n";
        assert_eq!(line_numbers(fortran), [vec![1, 2, 3], vec![6]]);
    }
}
