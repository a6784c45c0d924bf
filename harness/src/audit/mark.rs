//! Marks: the symbols, constants and data that source code leaves in the IR of every target.

use std::{fmt, sync::LazyLock};

use regex::Regex;

use super::fault;
use crate::{
    contract::reach,
    ir::{self, Module, Token},
};

/// Something in a function's IR that a reader of the source would recognize.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Mark {
    Symbol(String),
    Constant(String),
    Data(String),
    /// An operation, with its constant operands.
    Operation(String),
}

impl Mark {
    /// Any lowering may add 0 and ±1, or turn a subtraction into the addition of a negative number.
    pub(super) fn of_number(number: f64) -> Option<Self> {
        (number != 0.0 && number.abs() != 1.0).then(|| Self::Constant(number.abs().to_string()))
    }

    /// One target copies a local's initializer from a table, and another stores its elements.
    pub(super) fn elements(self) -> Vec<Self> {
        match &self {
            Self::Data(content) if !content.contains('"') => content
                .split(", ")
                .filter_map(|item| Self::of_number(item.parse().ok()?))
                .collect(),
            _ => vec![self],
        }
    }

    /// The mark for a reference to a global, unless the compiler added that reference.
    pub(super) fn of_global(module: &Module<'_>, name: &str) -> Option<Self> {
        if reach::is_compilers(module, name) {
            let text = module.global(name)?.initializer?;
            let is_data = [".str", "__const.", "constinit"]
                .iter()
                .any(|prefix| name.starts_with(prefix));
            return is_data.then(|| Self::Data(content(text)));
        }
        // Targets differ in which destructors they merge, and exceptions add calls of them.
        let is_destructor = name.starts_with("_Z")
            && ["D0Ev", "D1Ev", "D2Ev"]
                .iter()
                .any(|end| name.ends_with(end));
        let is_generated = name.starts_with("_ZTI") || name.starts_with("_QQ");
        // A GPU turns the locals of an `allocate` directive into globals.
        let is_local = module.global(name).is_some_and(|global| {
            global.symbol.is_local() && matches!(global.initializer, Some("poison" | "undef"))
        });
        if is_local
            || is_destructor
            || is_generated
            || is_numbered(name)
            || is_library(module, name)
        {
            return None;
        }
        // PTX has no dots in its names.
        let name = fault::referent(name).replace("_$_", ".");
        Some(Self::Symbol(ir::demangle(ir::stem(&name))))
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Symbol(name) => out.write_str(name),
            Self::Constant(number) => write!(out, "the constant {number}"),
            Self::Data(content) => write!(out, "the data {content:.40}"),
            Self::Operation(operation) => write!(out, "`{operation}`"),
        }
    }
}

/// A runtime's function or a builtin, also where a system header wraps it or gives it a variant.
pub(super) fn is_library(module: &Module<'_>, name: &str) -> bool {
    reach::is_runtime(module, name)
        || module.function(name).is_some() && (is_provided(name) || is_provided(&identifier(name)))
}

/// Whether an unmangled name is that of an OpenMP routine or of a builtin.
pub(super) fn is_provided(name: &str) -> bool {
    name.starts_with("omp_") || is_builtin(name)
}

/// Whether a mangled name holds the number of a lambda or an unnamed type. Each pass counts
/// those for itself.
pub(super) fn is_numbered(name: &str) -> bool {
    static NUMBERED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^_Z.*(?:\$_[0-9]|Ul.+E[0-9]*_|Ut[0-9]*_)").expect("valid"));
    NUMBERED.is_match(name)
}

/// Library functions that a target may turn into instructions, or into calls of other names.
fn is_builtin(name: &str) -> bool {
    static BUILTIN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(concat!(
            r"^(?:__nv_.*|__ocml_.*|_Fortran.*|__(?:mul|div)[sdxt]c3|__assert.*|.*printf(?:_chk)?|puts|mem(?:cpy|move|set)|l{0,2}abs|",
            r"c?(?:a?(?:sin|cos|tan)h?|atan2|sincos|sqrt|cbrt|pow|exp(?:2|10|m1)?|log(?:2|10|1p|b)?|f?abs|fma|fmax|fmin|fmod|fdim|",
            r"floor|ceil|trunc|l{0,2}(?:round|rint)|roundeven|nearbyint|copysign|ldexp|frexp|modf|scalbn|hypot|is(?:nan|inf|finite)|signbit|erfc?|[lt]gamma)[fl]?)$"
        ))
        .expect("valid")
    });
    BUILTIN.is_match(name)
}

/// Whether a function is a helper that only GPU code has, and that holds none of the user's code.
pub(super) fn is_gpu_helper(name: &str) -> bool {
    name.starts_with("_omp_reduction_")
        || ["omp_shuffle", "omp_gather", "omp_transfer"]
            .iter()
            .any(|job| name.contains(job))
        || name.ends_with("_wrapper")
        || name.ends_with("_worker")
        || name.starts_with("__offemit")
}

pub(super) fn number(word: &str) -> Option<f64> {
    ir::float_value(word).or_else(|| word.parse::<i64>().ok().map(|number| number as f64))
}

/// The strings and numbers of an initializer.
pub(super) fn content(initializer: &str) -> String {
    let tokens: Vec<_> = ir::tokens(initializer).collect();
    let items = tokens
        .iter()
        .enumerate()
        .filter_map(|(index, token)| match token {
            Token::Text(text) => Some(format!("\"{}\"", text.trim_end_matches("\\00"))),
            Token::Word(word)
                if !matches!(
                    tokens.get(index + 1),
                    Some(Token::Word("x") | Token::Punctuation(b')'))
                ) =>
            {
                number(word).map(|number| number.to_string())
            }
            _ => None,
        });
    items.collect::<Vec<_>>().join(", ")
}

/// The unqualified name of a symbol, without parameters and template arguments.
pub(super) fn identifier(symbol: &str) -> String {
    let spelt = ir::demangle(ir::stem(fault::referent(symbol)));
    let spelt = spelt.split("$ompvariant").next().unwrap_or_default();
    let mut depth = 0_usize;
    let outside: String = spelt
        .chars()
        .filter(|letter| {
            depth += usize::from(matches!(letter, '(' | '<' | '['));
            let is_outside = depth == 0;
            depth = depth.saturating_sub(usize::from(matches!(letter, ')' | '>' | ']')));
            is_outside
        })
        .collect();
    super::source::words(&outside)
        .filter(|word| *word != "const")
        .last()
        .unwrap_or_default()
        .to_owned()
}
