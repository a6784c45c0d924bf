//! A module's top level: symbols, types, attribute groups and metadata.

use std::{ffi::OsString, os::unix::ffi::OsStringExt};

use rustc_hash::FxHashMap;

use super::{
    Error, Result, Type, Value,
    layout::DataLayout,
    lex::{self, Lexer, Token},
};

/// What variables and functions have in common.
#[derive(Debug)]
pub(crate) struct Symbol<'a> {
    pub(crate) name: &'a str,
    /// The keywords between `=` or `define` and the type.
    pub(super) keywords: &'a str,
    /// What follows the initializer or the parameters.
    pub(super) trailer: &'a str,
    /// The line that declares it.
    pub(crate) line: &'a str,
}

/// A global variable or an alias.
#[derive(Debug)]
pub(crate) struct Global<'a> {
    pub(crate) symbol: Symbol<'a>,
    pub(crate) ty: Type<'a>,
    pub(crate) address_space: u32,
    pub(crate) initializer: Option<&'a str>,
}

#[derive(Debug)]
pub(crate) struct Parameter<'a> {
    pub(crate) ty: Type<'a>,
    pub(crate) attributes: &'a str,
    pub(crate) name: Option<&'a str>,
}

#[derive(Debug)]
pub(crate) struct Function<'a> {
    pub(crate) symbol: Symbol<'a>,
    pub(crate) result: Type<'a>,
    pub(crate) parameters: Vec<Parameter<'a>>,
    pub(crate) body: Option<&'a str>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum SymbolIndex {
    Global(usize),
    Function(usize),
}

#[derive(Debug, Default)]
pub(crate) struct Module<'a> {
    pub(super) text: &'a str,
    pub(crate) source_filename: &'a str,
    pub(crate) triple: &'a str,
    pub(super) layout: DataLayout,
    pub(crate) globals: Vec<Global<'a>>,
    pub(crate) functions: Vec<Function<'a>>,
    pub(super) symbols: FxHashMap<&'a str, SymbolIndex>,
    pub(super) types: FxHashMap<&'a str, Type<'a>>,
    /// Size and alignment of the named types that have them.
    pub(super) extents: FxHashMap<&'a str, (u64, u64)>,
    /// Names and lines, in the order of the text.
    pub(super) type_lines: Vec<(&'a str, &'a str)>,
    /// Targets, comdats and module assembly.
    pub(super) other_lines: Vec<&'a str>,
    pub(super) attributes: FxHashMap<&'a str, &'a str>,
    pub(super) nodes: FxHashMap<&'a str, &'a str>,
    pub(super) named_metadata: Vec<(&'a str, &'a str)>,
}

const LINKAGES: [&str; 10] = [
    "private",
    "internal",
    "available_externally",
    "linkonce",
    "weak",
    "common",
    "appending",
    "extern_weak",
    "linkonce_odr",
    "weak_odr",
];

impl<'a> Symbol<'a> {
    pub(crate) fn keywords(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.keywords.split_ascii_whitespace()
    }

    pub(crate) fn has(&self, keyword: &str) -> bool {
        self.keywords().any(|word| word == keyword)
    }

    pub(crate) fn linkage(&self) -> &'a str {
        self.keywords()
            .find(|word| LINKAGES.contains(word))
            .unwrap_or("external")
    }

    pub(crate) fn is_local(&self) -> bool {
        matches!(self.linkage(), "private" | "internal")
    }

    pub(crate) fn visibility(&self) -> &'a str {
        self.keywords()
            .find(|word| matches!(*word, "hidden" | "protected"))
            .unwrap_or("default")
    }

    fn after(&self, key: Token<'_>) -> Option<&'a str> {
        match lex::tokens(self.trailer)
            .skip_while(|token| *token != key)
            .nth(1)?
        {
            Token::Word(text) | Token::Text(text) | Token::Metadata(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn section(&self) -> Option<&'a str> {
        self.after(Token::Word("section"))
    }

    pub(crate) fn alignment(&self) -> Option<&'a str> {
        self.after(Token::Word("align"))
    }

    pub(crate) fn in_comdat(&self) -> bool {
        lex::tokens(self.trailer).any(|token| token == Token::Word("comdat"))
    }

    /// The number of its `!dbg` node.
    pub(crate) fn debug_node(&self) -> Option<&'a str> {
        self.after(Token::Metadata("dbg"))
    }
}

impl<'a> Global<'a> {
    pub(crate) fn is_defined(&self) -> bool {
        self.initializer.is_some()
    }

    /// The symbols that the initializer names.
    pub(crate) fn references(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        lex::globals_in(self.initializer.unwrap_or_default())
    }
}

impl<'a> Module<'a> {
    /// `source_filename` without its escapes.
    pub(crate) fn source_path(&self) -> OsString {
        let mut bytes = Vec::new();
        let mut rest = self.source_filename;
        while let Some((before, after)) = rest.split_once('\\') {
            bytes.extend(before.bytes());
            let byte = after
                .get(..2)
                .and_then(|hex| u8::from_str_radix(hex, 16).ok());
            bytes.push(byte.unwrap_or(b'\\'));
            rest = if byte.is_some() {
                &after[2..]
            } else {
                after.strip_prefix('\\').unwrap_or(after)
            };
        }
        bytes.extend(rest.bytes());
        OsString::from_vec(bytes)
    }

    pub(crate) fn global(&self, name: &str) -> Option<&Global<'a>> {
        match self.symbols.get(name)? {
            SymbolIndex::Global(index) => self.globals.get(*index),
            SymbolIndex::Function(_) => None,
        }
    }

    pub(crate) fn function(&self, name: &str) -> Option<&Function<'a>> {
        match self.symbols.get(name)? {
            SymbolIndex::Function(index) => self.functions.get(*index),
            SymbolIndex::Global(_) => None,
        }
    }

    pub(crate) fn symbol(&self, name: &str) -> Option<&Symbol<'a>> {
        self.global(name)
            .map(|global| &global.symbol)
            .or_else(|| self.function(name).map(|function| &function.symbol))
    }

    pub(crate) fn initializer(&self, global: &Global<'a>) -> Result<Option<Value<'a>>> {
        let parse = |text| {
            Lexer::new(text)
                .value()
                .map_err(|error| self.locate(error, text))
        };
        global.initializer.map(parse).transpose()
    }

    /// Gives an error the line of `part`, a slice of this module's text.
    pub(crate) fn locate(&self, error: Error, part: &str) -> Error {
        error.at(self.text, part)
    }

    /// The tokens of a function's attribute groups, and of its own attributes.
    fn attribute_tokens(&self, function: &Function<'a>) -> impl Iterator<Item = Token<'a>> {
        let trailer = function.symbol.trailer;
        let groups = lex::tokens(trailer).filter_map(|token| match token {
            Token::Attributes(number) => self.attributes.get(number).copied(),
            _ => None,
        });
        groups.chain([trailer]).flat_map(lex::tokens)
    }

    pub(crate) fn has_attribute(&self, function: &Function<'a>, word: &str) -> bool {
        let mut tokens = self.attribute_tokens(function);
        tokens.any(|token| token == Token::Word(word))
    }

    /// A function's string attributes: each key, with its value if it has one.
    pub(crate) fn string_attributes(
        &self,
        function: &Function<'a>,
    ) -> Vec<(&'a str, Option<&'a str>)> {
        let mut found: Vec<(&str, Option<&str>)> = Vec::new();
        let mut previous = Token::End;
        for token in self.attribute_tokens(function) {
            match (previous, token, found.last_mut()) {
                (Token::Punctuation(b'='), Token::Text(value), Some(last)) => last.1 = Some(value),
                (Token::Word("section"), ..) => {}
                (_, Token::Text(key), _) => found.push((key, None)),
                _ => {}
            }
            previous = token;
        }
        found
    }
}
