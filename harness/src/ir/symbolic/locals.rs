//! Tells a function's variables from its compiler's temporaries, and names the variables.
//!
//! A load from a temporary is replaced with what was stored there. A load from a variable stays as
//! it is, so that an expression reads as it does in the source.

use std::{cell::LazyCell, rc::Rc};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{
    Blocks, Function, Instruction, Type,
    lex::{self, Lexer, Token},
};

pub(super) struct Local<'a> {
    /// What it is printed as, unless it is a temporary.
    pub(super) name: Option<Rc<str>>,
    /// Whether a load gives what was stored.
    pub(super) is_transparent: bool,
    /// Whether a copy gives what was stored.
    pub(super) is_copied: bool,
    /// `None` if its length is known only at run time.
    pub(super) ty: Option<Type<'a>>,
}

impl Local<'_> {
    pub(super) const TEMPORARY: Self = Self {
        name: None,
        is_transparent: true,
        is_copied: true,
        ty: None,
    };
}

/// The stack slots of a function by name. In a helper, the slots of parameters are temporaries.
pub(super) fn of<'a>(
    function: &Function<'a>,
    blocks: &Blocks<'a>,
    is_helper: bool,
) -> FxHashMap<&'a str, Local<'a>> {
    let instructions = || blocks.all.iter().flat_map(|block| &block.instructions);
    let taken = LazyCell::new(|| {
        let parameters = function.parameters.iter().filter_map(|own| own.name);
        FxHashSet::from_iter(
            instructions()
                .filter_map(|own| own.result)
                .chain(parameters),
        )
    });
    // For the bounds of a non-rectangular nest, clang itself stores to a `tmp` several times.
    let has_nest = || taken.contains(".lb_min") || taken.contains(".ub_min");
    let reassigned = LazyCell::new(|| reassigned(instructions()));
    let mut counts: FxHashMap<&str, usize> = FxHashMap::default();
    let mut numbered = |name: &'a str| {
        let count = counts.entry(name).or_default();
        *count += 1;
        match (name, *count) {
            ("", count) => format!("local{count}"),
            (_, 1) => name.to_owned(),
            (_, count) => format!("{name}#{count}"),
        }
    };
    let mut locals = FxHashMap::default();
    for instruction in instructions().filter(|own| own.opcode == "alloca") {
        let Some(slot) = instruction.result else {
            continue;
        };
        let ty = allocated(instruction);
        // LLVM makes a name unique by appending a number, which varies with the code around it.
        let digits = slot.trim_end_matches(|last: char| last.is_ascii_digit());
        let mut prefixes = (digits.len()..slot.len()).map(|length| &slot[..length]);
        let base = match prefixes.find(|prefix| prefix.is_empty() || taken.contains(prefix)) {
            None if slot.contains('.') => digits,
            found => found.unwrap_or(slot),
        };
        let parameter = base.strip_suffix(".addr");
        let variable = Some(parameter.unwrap_or(base)).filter(|name| match *name {
            "" => parameter.is_none(),
            "vla" => parameter.is_none(),
            // clang's name for the value of an expression is also one that people use.
            "tmp" | "_tmp" if parameter.is_none() => reassigned.contains(slot) && !has_nest(),
            name => !name.contains('.') && !name.starts_with("__offemit") && name != "structArg",
        });
        let is_transparent = match variable {
            None => true,
            // flang names nothing. Its descriptors are the structs that have no name either.
            Some("") => match ty {
                Some(Type::Struct { .. }) => true,
                Some(Type::Pointer(_)) => is_helper,
                _ => false,
            },
            Some(_) => is_helper && parameter.is_some(),
        };
        let local = Local {
            name: variable.map(|name| numbered(name).into()),
            is_transparent,
            is_copied: is_transparent || variable == Some(""),
            ty,
        };
        locals.insert(slot, local);
    }
    locals
}

fn allocated<'a>(alloca: &Instruction<'a>) -> Option<Type<'a>> {
    let mut lexer = Lexer::new(alloca.operands);
    let ty = lexer
        .skip_to_type()
        .and_then(|()| lexer.parse_type())
        .ok()?;
    if !(lexer.eat(b',') && lexer.at_type()) {
        return Some(ty);
    }
    match lexer.typed().ok()?.value.integer()? {
        1 => Some(ty),
        count => Some(Type::Array(count.try_into().ok()?, Box::new(ty))),
    }
}

/// The slots with `tmp` in their names that are stored to twice, or whose address is used.
fn reassigned<'i, 'a: 'i>(
    instructions: impl Iterator<Item = &'i Instruction<'a>>,
) -> FxHashSet<&'a str> {
    let (mut stored, mut found) = (FxHashSet::default(), FxHashSet::default());
    for instruction in instructions.filter(|own| own.opcode != "load") {
        let text = instruction.operands;
        if !text.contains("tmp") || text.contains("@llvm.lifetime") || text.contains("@llvm.dbg") {
            continue;
        }
        let mut locals = Vec::from_iter(lex::tokens(text).filter_map(|token| match token {
            Token::Local(name) => Some(name),
            _ => None,
        }));
        locals.pop_if(|target| instruction.opcode == "store" && stored.insert(*target));
        found.extend(locals);
    }
    found
}
