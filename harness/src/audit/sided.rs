//! Finds the source lines that mean one thing to the host pass and another to the device pass.
//!
//! The text is not preprocessed, so this errs towards "differs": that can only silence
//! `kernel-body`, never raise it.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

/// Predefined macros and builtins whose value depends on the target.
static TARGET_WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"^(?:_+(?i:nvptx|ptx|cuda|amdg|amd_|gfx|hip|spir|openmp_|x86|amd64|i386|sse|ssse|avx|fma|f16c|bmi|mmx|popcnt|powerpc|ppc|arch_|vsx|altivec|aarch64|arm|",
        r"linux|gnu_linux|unix|elf|lp64|ilp32|biggest_|bigg|sizeof_|ldbl|flt_eval|flt16|float128|fp_fast|gcc_atomic|gcc_have|gcc_destr|gcc_constr|exceptions|cpp_exceptions|pic_|pie_|stdcpp_default_new|no_math_errno|has_builtin|is_target_).*",
        r"|LDBL_.*|FP_FAST_.*|max_align_t|va_list|hardware_\w+_interference_size|is_always_lock_free|math_errhandling)$"
    ))
    .expect("valid")
});

/// Constructs that resolve differently for each target.
static TARGET_CONSTRUCT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i)\bmetadirective\b|\bdeclare\s+variant\b|\blong\s+double\b|\(\(\s*aligned\s*\)\)",
    )
    .expect("valid")
});

pub(super) fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| word.starts_with(|first: char| !first.is_ascii_digit()))
}

/// A preprocessor line's keyword, and the rest.
fn directive(line: &str) -> Option<(&str, &str)> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start();
    Some(
        rest.split_at(
            rest.find(|letter: char| !letter.is_ascii_alphabetic())
                .unwrap_or(rest.len()),
        ),
    )
}

fn brace_balance(line: &str) -> isize {
    line.matches('{').count() as isize - line.matches('}').count() as isize
}

/// The lines outside all braces and all conditionals.
pub(super) fn unconditional_top_level(lines: &[String]) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    lines.iter().map(String::as_str).filter(move |line| {
        depth += match directive(line) {
            Some(("if" | "ifdef" | "ifndef", _)) => 1,
            Some(("endif", _)) => -1,
            _ => brace_balance(line),
        };
        depth == 0
    })
}

/// What depends on what: words, lines and conditional groups.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node<'t> {
    Target,
    Word(&'t str),
    Line(usize, usize),
    /// The `#if` of this file and line, up to its `#endif`.
    Group(usize, usize),
}

pub(super) struct Sidedness {
    /// By file and index.
    lines: FxHashSet<(usize, usize)>,
    /// Whether a flag that may change any line reaches one pass only.
    everywhere: bool,
}

impl Sidedness {
    pub(super) fn of<'t>(
        files: impl Iterator<Item = &'t [String]>,
        flags: &'t [String],
        pass_flags: &'t [String],
    ) -> Self {
        let mut graph = Graph::default();
        // `-Xarch_device -DNAME` and `-Xopenmp-target -DNAME` also reach one pass only.
        let forwarded = flags
            .windows(2)
            .filter(|pair| pair[0].starts_with("-Xarch_") || pair[0].starts_with("-Xopenmp-target"))
            .map(|pair| &pair[1]);
        let mut everywhere = false;
        for flag in pass_flags.iter().chain(forwarded) {
            match flag
                .strip_prefix("-D")
                .or(flag.strip_prefix("-U"))
                .and_then(|text| words(text).next())
            {
                Some(name) => graph.link(Node::Target, Node::Word(name)),
                None => {
                    everywhere |= [
                        "-D",
                        "-U",
                        "-I",
                        "-i",
                        "-std",
                        "-O",
                        "-ffast-math",
                        "-fopenmp-version",
                    ]
                    .iter()
                    .any(|option| flag.starts_with(option))
                }
            }
        }
        for definition in flags.iter().filter_map(|flag| flag.strip_prefix("-D")) {
            if let Some((name, value)) = definition.split_once('=') {
                graph.depend(value, Node::Word(name));
            }
        }
        for (file, lines) in files.enumerate() {
            graph.file(file, lines);
        }
        let mut lines = FxHashSet::default();
        let mut pending = vec![Node::Target];
        while let Some(node) = pending.pop() {
            if let Node::Line(file, index) = node {
                lines.insert((file, index));
            }
            pending.extend(graph.0.remove(&node).unwrap_or_default());
        }
        Self { lines, everywhere }
    }

    pub(super) fn anywhere(&self) -> bool {
        self.everywhere || !self.lines.is_empty()
    }

    /// Whether the statement that starts on `line` differs.
    pub(super) fn in_statement(&self, file: usize, lines: &[String], line: usize) -> bool {
        let mut depth = 0;
        for (index, text) in lines.iter().enumerate().skip(line.saturating_sub(1)) {
            if self.lines.contains(&(file, index)) {
                return true;
            }
            depth += brace_balance(text);
            if depth <= 0 && text.trim_end().ends_with([';', '}']) {
                break;
            }
        }
        self.everywhere
    }
}

/// For each node, those that differ if it does.
#[derive(Default)]
struct Graph<'t>(FxHashMap<Node<'t>, Vec<Node<'t>>>);

impl<'t> Graph<'t> {
    fn link(&mut self, cause: Node<'t>, effect: Node<'t>) {
        self.0.entry(cause).or_default().push(effect);
    }

    fn depend(&mut self, text: &'t str, effect: Node<'t>) {
        for word in words(text) {
            self.link(
                if TARGET_WORD.is_match(word) {
                    Node::Target
                } else {
                    Node::Word(word)
                },
                effect,
            );
        }
    }

    fn file(&mut self, file: usize, lines: &'t [String]) {
        /// A name that a line gives to a constant, a type or a function.
        static DECLARED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\b(?:const|constexpr|enum|using|typedef)\b[^=;(]*?(\w+)\s*[=;(\[]|\b(?:struct|class|union)\s+(\w+)|^\w[^=;(]*?(\w+)\s*\(").expect("valid")
        });
        let mut groups = Vec::new();
        // The macro or condition that a continued line belongs to.
        let mut continued = None;
        let mut after_variant = false;
        for (index, text) in lines.iter().enumerate() {
            let line = Node::Line(file, index);
            self.depend(text, line);
            let is_variant = text.contains("variant");
            if TARGET_CONSTRUCT.is_match(text) || after_variant {
                self.link(Node::Target, line);
                // The function on the next line is the one that has the variant.
                after_variant = (is_variant || after_variant && text.trim().is_empty())
                    && !text.contains("end ")
                    || after_variant && lines[index - 1].ends_with('\\');
            }
            let mut target = continued.take();
            match directive(text) {
                Some(("if" | "ifdef" | "ifndef", _)) => {
                    let group = Node::Group(file, index);
                    if let Some(outer) = groups.last() {
                        self.link(*outer, group);
                    }
                    groups.push(group);
                    target = Some(group);
                }
                Some(("elif" | "elifdef" | "elifndef", _)) => target = groups.last().copied(),
                Some(("endif", _)) => drop(groups.pop()),
                Some(("define", rest)) => target = words(rest).next().map(Node::Word),
                Some(("pragma", rest)) if is_variant && rest.contains("begin") => {
                    groups.push(Node::Target);
                }
                Some(("pragma", rest)) if is_variant && rest.contains("end ") => drop(groups.pop()),
                Some(_) => {}
                None => {
                    for name in DECLARED
                        .captures_iter(text)
                        .filter_map(|found| found.iter().skip(1).flatten().next())
                    {
                        self.link(line, Node::Word(name.as_str()));
                    }
                }
            }
            if let Some(target) = target {
                self.link(line, target);
            }
            if let Some(group) = groups.last() {
                self.link(*group, line);
            }
            continued = target.filter(|_| text.ends_with('\\'));
        }
    }
}
