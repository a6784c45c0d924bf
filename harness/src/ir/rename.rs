//! Stable names for the symbols and types that a compiler numbers as it goes.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Accidents, Global, Module, Type,
    lex::{self, Token},
};

/// A name without its `.N` suffixes.
pub(crate) fn stem(mut name: &str) -> &str {
    while let Some((before, number)) = name.rsplit_once('.')
        && !number.is_empty()
        && number.bytes().all(|byte| byte.is_ascii_digit())
    {
        name = before;
    }
    name
}

/// A C++ or Fortran symbol as the source spells it; any other as it is.
pub(crate) fn demangle(name: &str) -> String {
    let cxx = || cpp_demangle::Symbol::new(name).ok()?.demangle().ok();
    // flang joins lower-case names with upper-case tags, as in `_QMmoduleEvariable`.
    let fortran = |tagged: &str| {
        let parts: Vec<_> = tagged
            .split(char::is_uppercase)
            .filter(|part| !part.is_empty())
            .collect();
        parts.join("::")
    };
    let spelt = match name.strip_prefix("_Q") {
        Some(tagged) => Some(fortran(tagged)).filter(|spelt| !spelt.is_empty()),
        None => name.starts_with("_Z").then(cxx).flatten(),
    };
    spelt.unwrap_or_else(|| name.to_owned())
}

/// Hands out `name`, then `name.1`, `name.2`.
#[derive(Default)]
pub(super) struct Counter(FxHashMap<String, usize>);

impl Counter {
    pub(super) fn unique(&mut self, name: String) -> String {
        let seen = self.0.entry(name.clone()).or_default();
        *seen += 1;
        if *seen == 1 {
            name
        } else {
            format!("{name}.{}", *seen - 1)
        }
    }
}

#[derive(Default)]
pub(super) struct Names<'a> {
    pub(super) symbols: FxHashMap<&'a str, String>,
    pub(super) types: FxHashMap<&'a str, String>,
    /// The strings whose length depends on a file id or a path.
    pub(super) elastic: FxHashSet<&'a str>,
}

impl<'a> Names<'a> {
    pub(super) fn new(module: &Module<'a>, accidents: &Accidents) -> Self {
        let mut names = Self::default();
        let mut counter = Counter::default();
        for (name, _) in &module.type_lines {
            names
                .types
                .insert(name, counter.unique(stem(name).to_owned()));
        }
        let is_content = |global: &&Global<'_>| {
            global.symbol.has("constant")
                && global.symbol.has("unnamed_addr")
                && global.symbol.is_local()
                || global.symbol.name.bytes().all(|byte| byte.is_ascii_digit())
        };
        let variables = module
            .globals
            .iter()
            .filter(|global| !is_content(global))
            .map(|global| &global.symbol);
        let mut counter = Counter::default();
        for symbol in variables.chain(module.functions.iter().map(|function| &function.symbol)) {
            let name = if symbol.is_local() {
                counter.unique(accidents.scrub(stem(symbol.name)).into_owned())
            } else {
                accidents.scrub(symbol.name).into_owned()
            };
            names.symbols.insert(symbol.name, name);
        }
        // An anonymous constant is named after its content, so that adding one renames no other.
        // Those that refer to no symbol are named first, because the others point at them.
        let (leaves, others): (Vec<_>, Vec<_>) = module
            .globals
            .iter()
            .filter(is_content)
            .partition(|global| global.references().next().is_none());
        for global in leaves.into_iter().chain(others) {
            let name = names.content_name(global, accidents);
            names
                .symbols
                .insert(global.symbol.name, counter.unique(name));
        }
        names
    }

    fn content_name(&mut self, global: &Global<'a>, accidents: &Accidents) -> String {
        let name = global.symbol.name;
        let initializer = global.initializer.unwrap_or_default();
        let scrubbed = accidents.scrub(initializer);
        if scrubbed != initializer
            && matches!(global.ty, Type::Array(..))
            && initializer.starts_with("c\"")
        {
            self.elastic.insert(name);
        }
        let prefix = if name.bytes().all(|byte| byte.is_ascii_digit()) {
            "anon".into()
        } else {
            accidents.scrub(stem(name))
        };
        if prefix.ends_with("entry_name")
            && let Some(entry) = scrubbed
                .strip_prefix("c\"")
                .and_then(|text| text.strip_suffix("\\00\""))
        {
            return format!("{prefix}.{entry}");
        }
        let points_at_elastic = global.references().any(|name| self.elastic.contains(name));
        let mut content = String::new();
        for token in lex::tokens(initializer) {
            match token {
                Token::Global(name) => {
                    content.push_str(self.symbols.get(name).map_or("", String::as_str))
                }
                Token::Local(name) => content.push_str(stem(name)),
                Token::Text(text) => content.push_str(&accidents.scrub(text)),
                Token::Word(word) if !points_at_elastic => drop(write!(content, "{word} ")),
                _ => {}
            }
        }
        format!(
            "{prefix}.h{}",
            &blake3::hash(content.as_bytes()).to_hex()[..6]
        )
    }
}
