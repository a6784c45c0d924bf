//! An outline of the declarations outside function bodies.

use std::{collections::HashMap, ops::Range};

use super::{
    lex::{TokenKind, Tokens},
    statement::MOST_NESTING,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Scope {
    pub(super) is_class: bool,
    /// The token that names the innermost named namespace or class.
    name: Option<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Declaration {
    pub(super) tokens: Range<usize>,
    pub(super) scope: Scope,
}

#[derive(Debug, Default)]
pub(super) struct Outline {
    /// In source order of their first tokens.
    pub(super) declarations: Vec<Declaration>,
    /// The scope of each pragma that is outside function bodies.
    pub(super) pragmas: HashMap<usize, Scope>,
}

impl Outline {
    /// Returns `None` if scopes nest too deeply.
    pub(super) fn of(tokens: &Tokens) -> Option<Self> {
        let mut outline = Self::default();
        outline.scan(tokens, 0..tokens.len(), Scope::default(), MOST_NESTING)?;
        outline
            .declarations
            .sort_by_key(|declaration| declaration.tokens.start);
        Some(outline)
    }

    fn scan(
        &mut self,
        tokens: &Tokens,
        range: Range<usize>,
        scope: Scope,
        depth: usize,
    ) -> Option<()> {
        let depth = depth.checked_sub(1)?;
        let mut start = range.start;
        for at in tokens.top_level(range) {
            let declares = match tokens.get(at) {
                _ if tokens.kind(at) == Some(TokenKind::Pragma) => {
                    self.pragmas.insert(at, scope);
                    false
                }
                b":" if at > 0
                    && matches!(tokens.get(at - 1), b"public" | b"private" | b"protected")
                    && at == start + 1 =>
                {
                    false
                }
                b";" => at > start,
                b"{" => match (
                    inner_scope(tokens, start..at, scope),
                    is_function_head(tokens, start..at),
                ) {
                    (Some(inner), _) => {
                        self.scan(tokens, tokens.inside(at), inner, depth)?;
                        if inner.is_class {
                            continue;
                        }
                        false
                    }
                    // In `S() : x{1}, y{2} {}`, only the last brace opens the body.
                    (None, true) if !matches!(tokens.get(tokens.after(at)), b"," | b"{") => true,
                    (None, _) => continue,
                },
                _ => continue,
            };
            let tokens = std::mem::replace(&mut start, tokens.after(at))..tokens.after(at);
            if declares {
                self.declarations.push(Declaration { tokens, scope });
            }
        }
        Some(())
    }

    /// The declarations that start in a run of tokens.
    pub(super) fn within(&self, range: Range<usize>) -> &[Declaration] {
        let before = |index| {
            self.declarations
                .partition_point(|declaration| declaration.tokens.start < index)
        };
        &self.declarations[before(range.start)..before(range.end)]
    }

    /// The first token of the first declaration of each name, by its scope's name and its own.
    pub(super) fn first_declarations(&self, tokens: &Tokens) -> HashMap<(String, String), usize> {
        let mut first = HashMap::new();
        for declaration in &self.declarations {
            let scope = declaration
                .scope
                .name
                .map(|at| tokens.word(at))
                .unwrap_or_default();
            for name in declaration.declared(tokens) {
                first
                    .entry((scope.to_string(), tokens.word(name).into()))
                    .or_insert(declaration.tokens.start);
            }
        }
        first
    }
}

impl Declaration {
    /// The tokens that name what it declares.
    pub(super) fn declared(&self, tokens: &Tokens) -> Vec<usize> {
        let (mut names, mut name, mut settled, mut angles) = (Vec::new(), None, false, 0);
        for at in tokens.top_level(self.tokens.clone()) {
            match tokens.get(at) {
                b"<" if !settled => angles += 1,
                b">" if angles > 0 => angles -= 1,
                _ if angles > 0 => {}
                b"," | b";" => {
                    names.extend(name.take());
                    settled = false;
                }
                _ if settled || is_decoration(tokens, at) => {}
                b"[" if tokens.is(at + 1, "[") => {}
                b"(" if at > 0 && is_decoration(tokens, at - 1) => {}
                b"(" if tokens.is(at + 1, "*") => {
                    (name, settled) = (
                        tokens.inside(at).rfind(|&at| tokens.is_identifier(at)),
                        true,
                    )
                }
                b"(" | b"[" | b"=" => settled = true,
                _ if tokens.is_identifier(at) => name = Some(at),
                _ => {}
            }
        }
        names.extend(name);
        names.retain(|&at| at == 0 || !tokens.is(at - 1, "::"));
        names
    }
}

/// Whether the token is a word such as `__attribute__`, whose parentheses are not a parameter list.
fn is_decoration(tokens: &Tokens, at: usize) -> bool {
    matches!(
        tokens.get(at),
        b"__attribute__"
            | b"__declspec"
            | b"alignas"
            | b"_Alignas"
            | b"decltype"
            | b"typeof"
            | b"__typeof__"
            | b"asm"
            | b"__asm__"
            | b"__asm"
    )
}

/// The top-level tokens of a declaration's head, without those in angle brackets.
fn plain(tokens: &Tokens, head: Range<usize>) -> impl Iterator<Item = usize> {
    let mut angles = 0;
    tokens.top_level(head).filter(move |&at| {
        let operator =
            at > 0 && tokens.is(at - 1, "operator") || at > 1 && tokens.is(at - 2, "operator");
        match tokens.get(at) {
            b"<" if !operator => angles += 1,
            b">" if angles > 0 => angles -= 1,
            b"=" if operator => {}
            _ => return angles == 0,
        }
        false
    })
}

fn is_parameter_list(tokens: &Tokens, at: usize) -> bool {
    tokens.is(at, "(") && at > 0 && !is_decoration(tokens, at - 1)
}

fn is_function_head(tokens: &Tokens, head: Range<usize>) -> bool {
    let first = plain(tokens, head).find(|&at| tokens.is(at, "=") || is_parameter_list(tokens, at));
    first.is_some_and(|at| tokens.is(at, "("))
}

/// The scope that a brace after this head opens, if it holds declarations.
fn inner_scope(tokens: &Tokens, head: Range<usize>, outer: Scope) -> Option<Scope> {
    if head.len() == 2 && tokens.is(head.start, "extern") {
        return Some(outer);
    }
    let (mut is_class, mut name) = (None, outer.name);
    for at in plain(tokens, head) {
        match tokens.get(at) {
            b"namespace" => is_class = Some(false),
            b"class" | b"struct" | b"union" => is_class = Some(true),
            b":" if is_class.is_some() => break,
            b"enum" | b"=" => return None,
            _ if is_parameter_list(tokens, at) => return None,
            b"final" => {}
            _ if is_class.is_some() && tokens.is_identifier(at) && !is_decoration(tokens, at) => {
                name = Some(at)
            }
            _ => {}
        }
    }
    Some(Scope {
        is_class: is_class?,
        name,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn first_declarations_are_found_by_scope() {
        let source = "int f(int x) { int y; return y; }\nnamespace n { extern int x, *y[2]; }\n\
                      struct S : B<int> { S() : a{1} {}\n public: static int x; };\nint S::x = y;\nint y = x, x{2};";
        let tokens = Tokens::new(source.into());
        let first = Outline::of(&tokens).unwrap().first_declarations(&tokens);
        let line = |scope: &str, name: &str| tokens.line(first[&(scope.into(), name.into())]);
        assert_eq!(
            [
                line("", "f"),
                line("n", "y"),
                line("S", "x"),
                line("", "y"),
                line("", "x")
            ],
            [1, 2, 4, 6, 6]
        );
    }
}
