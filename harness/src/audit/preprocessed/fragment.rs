//! Reads one declaration or statement of C or C++: where it ends, and which names it declares.
//!
//! This is no parser. It knows no types, so it goes by the tokens around each identifier, and
//! where it is unsure it reports a name rather than miss one.

use std::ops::Range;

use super::tokens::{PRAGMA, SourceTokens, is_identifier};

/// Words that can make up the type of a variable whose initializer has no effect at compile time.
#[rustfmt::skip]
const PLAIN_TYPE: [&str; 14] = [
    "int", "long", "short", "char", "signed", "unsigned", "float", "double", "bool", "_Bool",
    "void", "static", "volatile", "*",
];

/// Words that an expression or a statement may follow.
#[rustfmt::skip]
const CONTROL: [&str; 17] = [
    "if", "else", "for", "while", "do", "switch", "case", "default", "return", "goto", "try",
    "catch", "throw", "new", "delete", "sizeof", "static_assert",
];

#[rustfmt::skip]
const SPECIFIERS: [&str; 18] = [
    "const", "constexpr", "auto", "extern", "inline", "typedef", "using", "namespace", "struct",
    "class", "union", "enum", "template", "typename", "final", "override", "public", "private",
];

/// Words whose parentheses are no parameter list.
#[rustfmt::skip]
const ATTRIBUTES: [&str; 14] = [
    "__attribute__", "__attribute", "__declspec", "alignas", "_Alignas", "_Atomic", "decltype",
    "typeof", "__typeof", "__typeof__", "asm", "__asm__", "explicit", "requires",
];

/// Whether a token is an identifier that a program can declare.
pub(super) fn is_name(token: &str) -> bool {
    is_identifier(token)
        && [&PLAIN_TYPE[..], &CONTROL, &SPECIFIERS, &ATTRIBUTES]
            .iter()
            .all(|keywords| !keywords.contains(&token))
}

/// Where a fragment stands, which decides how it is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Surroundings {
    /// In a file, a namespace or a class, where everything is a declaration.
    Scope,
    /// In a function's body, where a name must follow a type to count as declared.
    Block,
    /// In parentheses, where a comma also ends the fragment.
    List,
}

#[derive(Default)]
pub(super) struct Fragment<'t> {
    pub(super) span: Range<usize>,
    pub(super) names: Vec<&'t str>,
    /// The opening brace of the class, namespace or `extern "C"` block that it defines.
    pub(super) members: Option<usize>,
    /// The initializers that cannot change the code that uses the variable, as in `int n = f()`.
    pub(super) run_time_values: Vec<Range<usize>>,
    pub(super) is_function: bool,
    pub(super) is_operator: bool,
}

impl<'t> Fragment<'t> {
    /// Reads the first fragment of `range`, which must not be empty.
    pub(super) fn read(
        tokens: &SourceTokens<'t>,
        range: Range<usize>,
        surroundings: Surroundings,
    ) -> Self {
        let start = range.start;
        let mut reader = FragmentReader {
            tokens,
            surroundings,
            fragment: Self {
                span: range.clone(),
                ..Self::default()
            },
            position: Position::Declarator,
            candidate: None,
            angles: 0,
            keyword: "",
            is_plain: true,
        };
        let mut previous = "";
        for index in tokens.outermost(range.clone()) {
            if tokens.at(start) == PRAGMA || reader.take(index, previous) {
                reader.fragment.span.end = tokens.after(index).min(range.end);
                break;
            }
            previous = tokens.at(index);
        }
        reader.end_declarator(reader.fragment.span.end);
        reader.fragment
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    /// Before or at a name.
    Declarator,
    /// Between `operator` and its parameters.
    Operator,
    /// After the parameters.
    Trailer,
    /// After a colon: base classes, or a constructor's initializers.
    Bases,
    /// After the `=` at this index.
    Initializer(usize),
}

struct FragmentReader<'r, 't> {
    tokens: &'r SourceTokens<'t>,
    surroundings: Surroundings,
    fragment: Fragment<'t>,
    position: Position,
    /// The last word, if the next token may show it to be a declared name.
    candidate: Option<&'t str>,
    /// How many template argument lists are open.
    angles: usize,
    /// `struct`, `enum`, `namespace` or the like, if the fragment has one.
    keyword: &'t str,
    /// Whether the type consists of [`PLAIN_TYPE`] words.
    is_plain: bool,
}

impl<'t> FragmentReader<'_, 't> {
    /// Takes the next token or bracketed group, and returns whether it ends the fragment.
    fn take(&mut self, index: usize, previous: &'t str) -> bool {
        let text = self.tokens.at(index);
        let start = self.fragment.span.start;
        match (text, self.position) {
            (";", _) => return true,
            ("(", Position::Operator) => {
                (self.position, self.fragment.is_function) = (Position::Trailer, true)
            }
            (_, Position::Operator) => {}
            (",", _) if self.angles == 0 && self.surroundings == Surroundings::List => return true,
            (",", position) if self.angles == 0 && position != Position::Bases => {
                self.end_declarator(index);
                self.position = Position::Declarator;
            }
            (_, Position::Initializer(_)) => {}
            ("<", _) if is_identifier(previous) => self.angles += 1,
            (">", _) if self.angles > 0 => self.angles -= 1,
            ("{", _) if self.angles == 0 || previous == "(" => return self.brace(index, previous),
            _ if self.angles > 0 => {}
            // This is a label or an access specifier.
            (":", _)
                if self.tokens.at(start) == "case"
                    || index == start + 1 && self.keyword.is_empty() =>
            {
                self.candidate = None;
                return true;
            }
            (":", _) => {
                self.end_declarator(index);
                self.position = Position::Bases;
            }
            ("=", _) => {
                self.end_declarator(index);
                self.position = Position::Initializer(index);
            }
            (_, Position::Declarator) => self.declarator(index, previous),
            _ => {}
        }
        false
    }

    fn declarator(&mut self, index: usize, previous: &'t str) {
        let (tokens, text) = (self.tokens, self.tokens.at(index));
        match text {
            "(" if ATTRIBUTES.contains(&previous) => {}
            "(" => {
                self.fragment.names.extend(self.candidate.take());
                let inside = tokens.inside(index);
                // The name of a pointer to a function or to an array is in parentheses.
                let is_grouped = matches!(tokens.at(inside.start), "*" | "&")
                    && matches!(tokens.at(tokens.after(index)), "(" | "[");
                if is_grouped {
                    self.fragment
                        .names
                        .extend(tokens.texts(inside).find(|word| is_name(word)));
                } else {
                    (self.position, self.fragment.is_function) =
                        (Position::Trailer, previous != "(");
                }
            }
            "[" => {
                self.fragment.names.extend(self.candidate.take());
                // The initializer of an array without a bound decides its size.
                self.is_plain &= !tokens.inside(index).is_empty();
                if matches!(previous, "auto" | "&") {
                    let bindings = tokens.texts(tokens.inside(index));
                    self.fragment
                        .names
                        .extend(bindings.filter(|word| is_name(word)));
                }
            }
            "operator" => {
                (self.position, self.fragment.is_operator, self.candidate) =
                    (Position::Operator, true, None);
            }
            "struct" | "class" | "union" | "enum" | "namespace" if self.keyword.is_empty() => {
                (self.keyword, self.is_plain) = (text, false);
            }
            _ if text == "final" || ATTRIBUTES.contains(&text) => {}
            _ => {
                let follows_type = match previous {
                    "," => !self.fragment.names.is_empty(),
                    "*" | "&" => index > self.fragment.span.start + 1,
                    ">" | "{" | "(" => true,
                    _ => is_identifier(previous) && !CONTROL.contains(&previous),
                };
                let is_declared =
                    is_name(text) && (self.surroundings == Surroundings::Scope || follows_type);
                // An earlier candidate turns out to have been a type.
                self.is_plain &=
                    self.candidate.is_none() && (is_declared || PLAIN_TYPE.contains(&text));
                self.candidate = is_declared.then_some(text);
            }
        }
    }

    /// Takes a group in braces, and returns whether it ends the fragment.
    fn brace(&mut self, index: usize, previous: &'t str) -> bool {
        self.fragment.names.extend(self.candidate.take());
        let first = self.tokens.at(self.fragment.span.start);
        if self.fragment.is_function || first == "{" || CONTROL.contains(&first) {
            let initializes_member =
                self.position == Position::Bases && (is_identifier(previous) || previous == ">");
            return !initializes_member;
        }
        self.position = Position::Declarator;
        match self.keyword {
            "enum" => {
                let enumerators = self.tokens.outermost(self.tokens.inside(index));
                let enumerators =
                    enumerators.filter(|at| matches!(self.tokens.at(at - 1), "{" | ","));
                self.fragment
                    .names
                    .extend(enumerators.map(|at| self.tokens.at(at)));
            }
            "" if !previous.starts_with('"') => {}
            "" | "namespace" => {
                self.fragment.names.clear();
                self.fragment.members = Some(index);
                return true;
            }
            _ => self.fragment.members = self.fragment.members.or(Some(index)),
        }
        false
    }

    fn end_declarator(&mut self, end: usize) {
        self.fragment.names.extend(self.candidate.take());
        if let (Position::Initializer(start), true) = (self.position, self.is_plain) {
            self.fragment.run_time_values.push(start..end);
        }
    }
}

/// The index after the statement that starts at `index`, with the pragmas in front of it.
pub(super) fn statement_end(tokens: &SourceTokens<'_>, mut index: usize) -> usize {
    // For each statement that is still open, the keyword that would continue it.
    let mut pending = Vec::new();
    while index < tokens.len() {
        let text = tokens.at(index);
        match text {
            "if" => pending.push("else"),
            "do" => pending.push("while"),
            "try" | "catch" => pending.push("catch"),
            _ => {}
        }
        index = match text {
            "if" | "for" | "while" | "switch" | "catch" => {
                tokens.after(index + 1 + usize::from(tokens.at(index + 1) == "constexpr"))
            }
            "else" | "do" | "try" | "[" | PRAGMA => tokens.after(index),
            _ => {
                let mut ends = tokens.outermost(index..tokens.len());
                let last = ends.find(|at| text == "{" || matches!(tokens.at(*at), ";" | "}"));
                let end = last.map_or(tokens.len(), |last| tokens.after(last));
                let Some(continued) = pending.iter().rposition(|word| *word == tokens.at(end))
                else {
                    return end;
                };
                pending.truncate(continued);
                end
            }
        };
    }
    tokens.len()
}
