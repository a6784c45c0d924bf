//! Borrowed views of instructions and their operands.

use std::{borrow::Cow, collections::HashMap};

use super::text;

/// The block's name, if the line is a label.
pub(crate) fn label(line: &str) -> Option<&str> {
    line.strip_suffix(':')
}

/// A typed value, such as `ptr noundef %x`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand<'a> {
    pub(crate) ty: &'a str,
    pub(crate) attributes: &'a str,
    pub(crate) value: &'a str,
}

impl<'a> Operand<'a> {
    pub(crate) fn parse(operand: &'a str) -> Self {
        let (ty, all) = text::split_type(operand);
        let mut value = all;
        loop {
            value = match text::split_word(value) {
                ("align", rest) => text::split_word(rest).1,
                (word, rest) if is_attribute(word) => rest,
                _ => break,
            };
        }
        Self {
            ty,
            attributes: all[..all.len() - value.len()].trim_end(),
            value,
        }
    }

    pub(crate) fn integer(&self) -> Option<i64> {
        self.value.parse().ok()
    }

    /// The symbol whose own address this is, perhaps cast from another address space.
    pub(crate) fn symbol(&self) -> Option<Cow<'a, str>> {
        let direct = self.value.starts_with('@') || self.value.starts_with("addrspacecast (ptr");
        text::symbols(self.value)
            .next()
            .filter(|_| direct && !self.value.contains(','))
    }
}

/// The words that open a constant expression.
pub(super) const CONSTANT_OPERATORS: [&str; 9] = [
    "getelementptr",
    "addrspacecast",
    "ptrtoint",
    "inttoptr",
    "bitcast",
    "trunc",
    "add",
    "sub",
    "xor",
];

fn is_attribute(word: &str) -> bool {
    const CONSTANTS: [&str; 7] = [
        "null",
        "true",
        "false",
        "undef",
        "poison",
        "zeroinitializer",
        "splat",
    ];
    word.starts_with(|first: char| first.is_ascii_lowercase())
        && !word.starts_with("c\"")
        && !CONSTANTS.contains(&word)
        && !CONSTANT_OPERATORS.contains(&word)
}

/// An instruction, split at its opcode and its metadata.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction<'a> {
    pub(crate) result: Option<&'a str>,
    pub(crate) opcode: &'a str,
    /// The text between the opcode and the metadata.
    pub(crate) rest: &'a str,
    metadata: &'a str,
}

impl<'a> Instruction<'a> {
    pub(crate) fn parse(line: &'a str) -> Self {
        let result = line
            .starts_with('%')
            .then(|| &line[..text::after_name(line, 0)]);
        let line = result.map_or(line, |name| line.get(name.len() + 3..).unwrap_or_default());
        let attached = line
            .contains(", !")
            .then(|| text::find_top_level(line, ", !"))
            .flatten();
        let (line, metadata) = line.split_at(attached.unwrap_or(line.len()));
        let (opcode, rest) = match text::split_word(line) {
            ("tail" | "musttail" | "notail", call) => text::split_word(call),
            split => split,
        };
        Self {
            result,
            opcode,
            rest,
            metadata,
        }
    }

    /// Its `, !dbg !N`, or nothing.
    pub(crate) fn location(&self) -> &'a str {
        let Some(start) = self.metadata.find(", !dbg ") else {
            return "";
        };
        &self.metadata[start..text::after_name(self.metadata, start + ", !dbg ".len())]
    }

    /// Its comma-separated parts.
    pub(crate) fn parts(&self) -> Vec<&'a str> {
        text::list(self.rest)
    }

    /// The address that a `load` reads or a `store` writes.
    pub(crate) fn accessed(&self) -> Option<&'a str> {
        let part = *self
            .parts()
            .get(1)
            .filter(|_| matches!(self.opcode, "load" | "store"))?;
        Some(Operand::parse(part).value)
    }

    /// Whether it loads the address that a C++ reference or a capture holds.
    pub(crate) fn loads_reference(&self) -> bool {
        self.metadata.contains("!nonnull")
    }

    /// The type that an `alloca` makes room for, unless it has a run-time count.
    pub(crate) fn fixed_allocation(&self) -> Option<&'a str> {
        let parts = self.parts();
        let (ty, others) = parts.split_first().filter(|_| self.opcode == "alloca")?;
        others
            .iter()
            .all(|part| part.starts_with("align "))
            .then_some(*ty)
    }

    /// The value that a `store` writes.
    pub(crate) fn stored(&self) -> Option<Operand<'a>> {
        let part = *self.parts().first().filter(|_| self.opcode == "store")?;
        Some(Operand::parse(part.trim_start_matches("volatile ")))
    }

    pub(crate) fn call(&self) -> Option<Call<'a>> {
        if !matches!(self.opcode, "call" | "invoke") {
            return None;
        }
        let rest = self.rest;
        let called =
            |sigil| text::names(rest, sigil).find(|name| rest[name.end..].starts_with('('));
        let callee = called(b'@').or_else(|| called(b'%'))?;
        let (arguments, _) = text::split_bracket(&rest[callee.end..])?;
        let arguments = text::list(arguments)
            .into_iter()
            .map(Operand::parse)
            .collect();
        Some(Call {
            callee: text::decode(&rest[callee.clone()]),
            direct: rest[callee].starts_with('@'),
            arguments,
        })
    }

    /// The tokens of the blocks that it can go to.
    pub(crate) fn successors(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let rest = self.rest;
        let labels =
            text::names(rest, b'%').filter(move |name| rest[..name.start].ends_with("label "));
        labels.map(move |name| &rest[name])
    }
}

/// A call or invoke.
#[derive(Clone, Debug)]
pub(crate) struct Call<'a> {
    pub(crate) callee: Cow<'a, str>,
    direct: bool,
    pub(crate) arguments: Vec<Operand<'a>>,
}

impl<'a> Call<'a> {
    /// The call on this line, if it goes straight to a function whose name has the prefix.
    /// The prefix must be one that IR spells without escapes.
    pub(crate) fn to(prefix: &str, line: &'a str) -> Option<Self> {
        let call = line
            .contains(prefix)
            .then(|| Instruction::parse(line).call())??;
        (call.direct && call.callee.starts_with(prefix)).then_some(call)
    }

    pub(crate) fn value(&self, index: usize) -> Option<&'a str> {
        self.arguments.get(index).map(|argument| argument.value)
    }

    /// Each argument with its type, and without its attributes.
    pub(crate) fn typed_arguments(&self) -> Vec<String> {
        let arguments = self.arguments.iter();
        Vec::from_iter(arguments.map(|own| format!("{} {}", own.ty, own.value)))
    }

    pub(crate) fn integer(&self, index: usize) -> Option<i64> {
        self.arguments.get(index)?.integer()
    }
}

/// The instruction that defines each local value of a function.
pub(crate) struct Definitions<'a>(HashMap<&'a str, &'a str>);

impl<'a> Definitions<'a> {
    pub(crate) fn of(body: &'a [String]) -> Self {
        let results = body.iter().filter(|line| line.starts_with('%'));
        Self(
            results
                .map(|line| (&line[..text::after_name(line, 0)], line.as_str()))
                .collect(),
        )
    }

    pub(crate) fn get(&self, value: &str) -> Option<Instruction<'a>> {
        self.0.get(value).map(|line| Instruction::parse(line))
    }

    /// The source type, base and indexes of an address computation, constant or not.
    pub(crate) fn element_address(
        &self,
        value: &'a str,
    ) -> Option<(&'a str, &'a str, Vec<Operand<'a>>)> {
        let parts = match self.get(value) {
            Some(instruction) if instruction.opcode == "getelementptr" => instruction.parts(),
            _ => {
                let operands = value.strip_prefix("getelementptr")?;
                text::list(text::split_bracket(&operands[operands.find(" (")? + 1..])?.0)
            }
        };
        let [source, base, indexes @ ..] = &parts[..] else {
            return None;
        };
        let source =
            text::words(source).find(|word| !matches!(*word, "inbounds" | "nuw" | "nusw"))?;
        let indexes = indexes.iter().map(|index| Operand::parse(index)).collect();
        Some((source, Operand::parse(base).value, indexes))
    }

    /// The pointer that an address is computed from.
    pub(crate) fn base_address(&self, mut value: &'a str) -> &'a str {
        while let Some((_, base, _)) = self.element_address(value) {
            value = base;
        }
        value
    }
}
