//! Writes instructions into a function, and folds integer constants on the way.

use std::{
    collections::HashMap,
    fmt::{self, Display},
};

use super::{Function, Instruction, label, text};

/// A value of type `i64`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Int {
    Constant(i64),
    Dynamic(String),
}

impl Display for Int {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Constant(value) => value.fmt(out),
            Self::Dynamic(name) => name.fmt(out),
        }
    }
}

/// Rebuilds a function's body line by line.
pub(crate) struct Builder {
    lines: Vec<String>,
    prologue: Vec<String>,
    prefix: &'static str,
    named: usize,
    location: String,
    /// The last block that was opened.
    opened: Option<String>,
}

impl Builder {
    /// New values are named `%prefix.N`, so each pass over a function needs its own prefix.
    pub(crate) fn new(prefix: &'static str) -> Self {
        Self {
            lines: Vec::new(),
            prologue: Vec::new(),
            prefix,
            named: 0,
            location: String::new(),
            opened: None,
        }
    }

    /// Passes each line of the function to `visit`, which keeps or replaces it.
    pub(crate) fn rewrite(
        function: &mut Function,
        prefix: &'static str,
        mut visit: impl FnMut(&mut Self, String),
    ) {
        let mut builder = Self::new(prefix);
        // If a block was split, the phis in its successors must name its last part.
        let (mut current, mut last_parts) = (String::new(), HashMap::new());
        for line in std::mem::take(&mut function.body) {
            if let Some(block) = label(&line) {
                current = format!("%{block}");
            }
            visit(&mut builder, line);
            last_parts.extend(builder.opened.take().map(|part| (current.clone(), part)));
        }
        for phi in builder
            .lines
            .iter_mut()
            .filter(|line| !last_parts.is_empty() && line.contains(" = phi "))
        {
            text::replace_names(phi, b'%', |block| last_parts.get(block).cloned());
        }
        function.body = builder.finish();
    }

    pub(crate) fn finish(mut self) -> Vec<String> {
        let start = usize::from(self.lines.first().is_some_and(|line| label(line).is_some()));
        self.lines.splice(start..start, self.prologue);
        self.lines
    }

    /// Whether the name of the block that is being written starts with `prefix`.
    pub(crate) fn is_in(&self, prefix: &str) -> bool {
        let block = self.lines.iter().rev().find_map(|line| label(line));
        block.is_some_and(|own| own.starts_with(prefix))
    }

    /// Gives new instructions the debug location of this one.
    pub(crate) fn locate_at(&mut self, line: &str) {
        self.location = Instruction::parse(line).location().into();
    }

    /// Appends a line as it is.
    pub(crate) fn keep(&mut self, line: String) {
        self.lines.push(line);
    }

    /// Appends an instruction without a result.
    pub(crate) fn run(&mut self, instruction: impl Display) {
        self.lines.push(format!("{instruction}{}", self.location));
    }

    /// Appends an instruction, and returns its result.
    pub(crate) fn value(&mut self, instruction: impl Display) -> String {
        let name = self.fresh("");
        self.run(format_args!("{name} = {instruction}"));
        name
    }

    /// Like [`Self::value`], at the start of the function.
    pub(crate) fn early_value(&mut self, stem: &str, instruction: impl Display) -> String {
        let name = self.fresh(stem);
        self.at_start(format!("{name} = {instruction}"));
        name
    }

    /// Adds a line to the start of the function.
    pub(crate) fn at_start(&mut self, line: String) {
        self.prologue.push(line);
    }

    pub(crate) fn alloca(&mut self, stem: &str, ty: impl Display) -> String {
        self.early_value(stem, format_args!("alloca {ty}, align 8"))
    }

    /// A new token, for a value or a block.
    pub(crate) fn fresh(&mut self, stem: &str) -> String {
        self.named += 1;
        format!("%{}.{stem}{}", self.prefix, self.named)
    }

    /// Opens the block that the token names.
    pub(crate) fn block(&mut self, token: &str) {
        self.lines.push(format!("{}:", &token[1..]));
        self.opened = Some(token.into());
    }

    /// Starts code that runs only where the `i1` holds, and returns the block that follows it.
    pub(crate) fn open_conditional(&mut self, condition: &str) -> String {
        let (taken, after) = (self.fresh("then"), self.fresh("end"));
        self.run(format_args!(
            "br i1 {condition}, label {taken}, label {after}"
        ));
        self.block(&taken);
        after
    }

    /// Ends the code of [`Self::open_conditional`], and starts code for the other case. Returns the
    /// block that follows both.
    pub(crate) fn start_alternative(&mut self, otherwise: &str) -> String {
        let after = self.fresh("end");
        self.run(format_args!("br label {after}"));
        self.block(otherwise);
        after
    }

    pub(crate) fn close_conditional(&mut self, after: &str) {
        self.run(format_args!("br label {after}"));
        self.block(after);
    }

    pub(crate) fn load(&mut self, ty: &str, address: &str) -> String {
        self.value(format_args!("load {ty}, ptr {address}"))
    }

    pub(crate) fn store(&mut self, ty: &str, value: impl Display, address: &str) {
        self.run(format_args!("store {ty} {value}, ptr {address}"));
    }

    /// The address of an element of the array, or a field of the struct, at `base`.
    pub(crate) fn element(&mut self, ty: impl Display, base: &str, index: usize) -> String {
        self.value(format_args!(
            "getelementptr inbounds {ty}, ptr {base}, i32 0, i32 {index}"
        ))
    }

    pub(crate) fn offset(&mut self, base: &str, bytes: &Int) -> String {
        match bytes {
            Int::Constant(0) => base.into(),
            _ => self.value(format_args!("getelementptr i8, ptr {base}, i64 {bytes}")),
        }
    }

    /// The bytes from `start` to `end`.
    pub(crate) fn distance(&mut self, start: &str, end: &str) -> Int {
        let [start, end] =
            [start, end].map(|address| self.value(format_args!("ptrtoint ptr {address} to i64")));
        Int::Dynamic(self.value(format_args!("sub i64 {end}, {start}")))
    }

    /// The first of two values if the comparison holds between them, else the second.
    pub(crate) fn pick(
        &mut self,
        comparison: &str,
        ty: &str,
        a: impl Display,
        b: impl Display,
    ) -> String {
        let holds = self.value(format_args!("icmp {comparison} {ty} {a}, {b}"));
        self.value(format_args!("select i1 {holds}, {ty} {a}, {ty} {b}"))
    }

    pub(crate) fn multiply(&mut self, a: &Int, b: &Int) -> Int {
        match (a, b) {
            (Int::Constant(a), Int::Constant(b)) => Int::Constant(a.wrapping_mul(*b)),
            _ => Int::Dynamic(self.value(format_args!("mul i64 {a}, {b}"))),
        }
    }

    pub(crate) fn subtract(&mut self, a: &Int, b: &Int) -> Int {
        match (a, b) {
            (Int::Constant(a), Int::Constant(b)) => Int::Constant(a.wrapping_sub(*b)),
            _ => Int::Dynamic(self.value(format_args!("sub i64 {a}, {b}"))),
        }
    }

    /// The value as an `i32`.
    pub(crate) fn narrow(&mut self, value: &Int) -> String {
        match value {
            Int::Constant(value) => (*value as i32).to_string(),
            Int::Dynamic(name) => self.value(format_args!("trunc i64 {name} to i32")),
        }
    }
}
