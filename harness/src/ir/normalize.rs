//! Prints a module without the details that vary between compiles, one named part at a time.

use std::{borrow::Cow, collections::VecDeque, fmt::Write, sync::LazyLock};

use regex::Regex;
use rustc_hash::FxHashMap;

use super::{
    FileIds, Function, Module, Result, RowKind,
    lex::{self, Lexer, Token},
    metadata::MetadataNode,
    rename::{Counter, Names},
};

/// The file ids and folders that differ between two checkouts of one source.
#[derive(Debug, Default)]
pub(crate) struct Accidents {
    pub(crate) ids: FileIds,
    /// Folders to drop from paths, each ending in `/`, escaped as IR escapes them.
    folders: Vec<String>,
}

impl Accidents {
    pub(crate) fn new<'f>(ids: FileIds, folders: impl IntoIterator<Item = &'f [u8]>) -> Self {
        let escape = |folder: &[u8]| {
            let mut escaped = String::new();
            for &byte in folder {
                match byte {
                    b'"' | ..b' ' | 0x7f.. => drop(write!(escaped, "\\{byte:02X}")),
                    _ => escaped.push(char::from(byte)),
                }
            }
            escaped + "/"
        };
        let folders = folders
            .into_iter()
            .filter(|folder| folder.len() > 1)
            .map(escape)
            .collect();
        Self { ids, folders }
    }

    pub(crate) fn scrub<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut text = self.ids.scrub(text);
        for folder in &self.folders {
            if text.contains('/') && text.contains(folder.as_str()) {
                text = Cow::Owned(text.replace(folder.as_str(), ""));
            }
        }
        text
    }
}

/// How values and labels are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Locals {
    /// As the compiler named them, for people and rules.
    Named,
    /// By first appearance, for comparing.
    Positional,
}

/// A piece of the module that is compared as one.
#[derive(Clone, Copy)]
pub(crate) enum Part<'m, 'a> {
    Line(&'a str),
    Function(&'m Function<'a>),
    NamedMetadata(&'a str),
}

/// A uniqued tuple up to this many bytes is printed where it is used.
const INLINE_BYTES: usize = 160;
const INLINE_DEPTH: usize = 3;

const STARTS_NAME_OR_COMMENT: [bool; 256] = {
    let mut table = [false; 256];
    let mut index = 0;
    while index < 256 {
        table[index] = matches!(index as u8, b'@' | b'%' | b'!' | b'#' | b'"' | b';' | b'$');
        index += 1;
    }
    table
};

pub(crate) struct Normalizer<'m, 'a> {
    module: &'m Module<'a>,
    accidents: &'m Accidents,
    style: Locals,
    names: Names<'a>,
    locals: FxHashMap<&'a str, usize>,
    labels: FxHashMap<&'a str, String>,
    label_counter: Counter,
    /// Nodes that have a label, and are yet to be printed.
    pending: VecDeque<&'a str>,
}

impl<'m, 'a> Normalizer<'m, 'a> {
    pub(crate) fn new(module: &'m Module<'a>, accidents: &'m Accidents, style: Locals) -> Self {
        Self {
            module,
            accidents,
            style,
            names: Names::new(module, accidents),
            locals: FxHashMap::default(),
            labels: FxHashMap::default(),
            label_counter: Counter::default(),
            pending: VecDeque::new(),
        }
    }

    /// The whole module.
    pub(crate) fn text(mut self) -> Result<String> {
        let mut out = String::with_capacity(self.module.text.len());
        for (_, part) in self.parts() {
            if matches!(part, Part::Function(_)) {
                out.push('\n');
            }
            self.print(part, &mut out)?;
        }
        out.extend(self.take_nodes().into_iter().map(|(_, text)| text));
        Ok(out)
    }

    /// Each part with its name. Types and variables are sorted, since their order varies from run
    /// to run; functions keep theirs.
    pub(crate) fn parts(&self) -> Vec<(String, Part<'m, 'a>)> {
        let module = self.module;
        let symbol = |name: &str| format!("@{}", self.names.symbols[name]);
        let other = |line: &&'a str| {
            (
                self.accidents
                    .scrub(line.split(" = ").next().unwrap_or(line))
                    .into_owned(),
                Part::Line(line),
            )
        };
        let sorted = |mut parts: Vec<(String, Part<'m, 'a>)>| {
            parts.sort_by(|left, right| left.0.cmp(&right.0));
            parts
        };
        let mut parts = sorted(module.other_lines.iter().map(other).collect());
        let types = module
            .type_lines
            .iter()
            .map(|(name, line)| (format!("%{}", self.names.types[name]), Part::Line(line)));
        parts.extend(sorted(types.collect()));
        let globals = module
            .globals
            .iter()
            .map(|global| (symbol(global.symbol.name), Part::Line(global.symbol.line)));
        parts.extend(sorted(globals.collect()));
        parts.extend(
            module
                .functions
                .iter()
                .map(|function| (symbol(function.symbol.name), Part::Function(function))),
        );
        let lists = module
            .named_metadata
            .iter()
            .filter(|(name, _)| *name != "llvm.ident");
        parts.extend(sorted(
            lists
                .map(|(name, _)| (format!("!{name}"), Part::NamedMetadata(name)))
                .collect(),
        ));
        parts
    }

    pub(crate) fn print(&mut self, part: Part<'m, 'a>, out: &mut String) -> Result<()> {
        match part {
            Part::Line(line)
                if line.starts_with("@llvm.used") || line.starts_with("@llvm.compiler.used") =>
            {
                self.print_set(line, out)?
            }
            Part::Line(line) => self.print_line(line, out),
            Part::Function(function) => self.print_function(function, out),
            Part::NamedMetadata("omp_offload.info") => self.print_rows(out)?,
            Part::NamedMetadata(name) => {
                let mut lines = Vec::new();
                for node in self.module.listed(name) {
                    let mut line = format!("!{name} = ");
                    self.print_reference(node, &mut line, 0);
                    line.push('\n');
                    lines.push(line);
                }
                lines.sort_unstable();
                out.extend(lines);
            }
        }
        Ok(())
    }

    /// The metadata nodes that the printed parts lead to: each label and its line.
    pub(crate) fn take_nodes(&mut self) -> Vec<(String, String)> {
        static MACHINE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(directory|producer): "[^"]*""#).expect("valid"));
        let mut nodes = Vec::new();
        while let Some(number) = self.pending.pop_front() {
            let label = format!("!{}", self.labels[number]);
            let mut line = format!("{label} = ");
            self.print_line(self.module.nodes[number], &mut line);
            nodes.push((label, MACHINE.replace_all(&line, "$1: \"\"").into_owned()));
        }
        nodes
    }

    fn print_function(&mut self, function: &Function<'a>, out: &mut String) {
        // Clearing a map takes time for its whole capacity, so a huge one is not reused.
        self.locals.clear();
        self.locals.shrink_to(128);
        self.print_line(function.symbol.line, out);
        let Some(body) = function.body else { return };
        for (index, line) in body.lines().enumerate() {
            let mut lexer = Lexer::new(line);
            match lexer.advance() {
                Token::End | Token::Word("uselistorder") => {}
                Token::Word(label) | Token::Text(label)
                    if self.style == Locals::Positional && lexer.rest().starts_with(':') =>
                {
                    // An entry block without a name has no label line.
                    if index > 0 {
                        let _ = writeln!(out, "{}:", self.position_of(label));
                    }
                }
                _ => self.print_line(line, out),
            }
        }
        out.push_str("}\n");
    }

    /// Prints an array whose order does not matter.
    fn print_set(&mut self, line: &'a str, out: &mut String) -> Result<()> {
        let mut text = String::new();
        self.print_line(line, &mut text);
        let Some(open) = text.find("] [").map(|at| at + 3) else {
            out.push_str(&text);
            return Ok(());
        };
        let mut lexer = Lexer::new(&text[open..]);
        let mut elements = lexer.list(b']', Lexer::item)?;
        elements.sort_unstable();
        let _ = writeln!(
            out,
            "{}{}]{}",
            &text[..open],
            elements.join(", "),
            lexer.rest()
        );
        Ok(())
    }

    fn print_rows(&self, out: &mut String) -> Result<()> {
        let mut variables = Vec::new();
        for row in self.module.rows()? {
            let operands = match row.kind {
                RowKind::Region {
                    parent,
                    line,
                    count,
                    file,
                } => {
                    let count = count
                        .map(|count| format!(", i32 {count}"))
                        .unwrap_or_default();
                    let (file, parent) = (
                        self.accidents.ids.file_token(file),
                        self.accidents.scrub(parent),
                    );
                    format!(
                        "!{{i32 0, i32 D, i32 {file}, !\"{parent}\", i32 {line}{count}, i32 {}}}",
                        row.order
                    )
                }
                RowKind::Variable { name, flags } => {
                    let name = self.accidents.scrub(name);
                    variables.push(format!(
                        "!omp_offload.info = !{{i32 1, !\"{name}\", i32 {flags}, i32 N}}\n"
                    ));
                    continue;
                }
                RowKind::Unknown(text) => text.to_owned(),
            };
            let _ = writeln!(out, "!omp_offload.info = {operands}");
        }
        variables.sort_unstable();
        out.extend(variables);
        Ok(())
    }

    fn print_line(&mut self, line: &'a str, out: &mut String) {
        static LENGTH: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\[\d+ x i8\]").expect("valid"));
        let start = out.len();
        if self.print_tokens(line, out, 0) {
            let printed = out.split_off(start);
            out.push_str(&LENGTH.replace_all(&printed, "[N x i8]"));
        }
        out.push('\n');
    }

    /// Copies `text` with its names replaced and without its comment. Returns whether it names a
    /// string whose length depends on a file id or a path.
    fn print_tokens(&mut self, text: &'a str, out: &mut String, depth: usize) -> bool {
        let mut elastic = false;
        let mut rest = text;
        while let Some(at) = rest
            .bytes()
            .position(|byte| STARTS_NAME_OR_COMMENT[usize::from(byte)])
        {
            if rest.as_bytes()[at] == b';' {
                rest = &rest[..at];
                break;
            }
            out.push_str(&rest[..at]);
            let mut lexer = Lexer::new(&rest[at..]);
            match lexer.advance() {
                Token::Global(name) => {
                    elastic |= self.names.elastic.contains(name);
                    push_name(
                        out,
                        '@',
                        self.names.symbols.get(name).map_or(name, String::as_str),
                    );
                }
                Token::Comdat(name) => push_name(out, '$', &self.accidents.scrub(name)),
                Token::Local(name) => match (self.names.types.get(name), self.style) {
                    (Some(ty), _) => push_name(out, '%', ty),
                    (None, Locals::Named) => push_name(out, '%', name),
                    (None, Locals::Positional) => {
                        out.extend(["%", itoa::Buffer::new().format(self.position_of(name))])
                    }
                },
                Token::Text(string) => out.extend(["\"", &self.accidents.scrub(string), "\""]),
                Token::Attributes(number) if self.module.attributes.contains_key(number) => {
                    out.push_str(self.module.attributes[number])
                }
                Token::Metadata(number) if self.module.nodes.contains_key(number) => {
                    self.print_reference(number, out, depth)
                }
                _ => out.push_str(lexer.since(0)),
            }
            rest = &rest[at + lexer.position()..];
        }
        out.push_str(rest.trim_ascii_end());
        elastic
    }

    fn position_of(&mut self, local: &'a str) -> usize {
        let next = self.locals.len();
        *self.locals.entry(local).or_insert(next)
    }

    fn print_reference(&mut self, number: &'a str, out: &mut String, depth: usize) {
        let text = self.module.nodes[number];
        let plain = text.starts_with("!{") || text.starts_with("!DILocation(");
        if plain && text.len() <= INLINE_BYTES && depth < INLINE_DEPTH {
            self.print_tokens(text, out, depth + 1);
            return;
        }
        if !self.labels.contains_key(number) {
            let node = MetadataNode::parse(text).ok();
            let kind = node
                .as_ref()
                .map(|node| node.kind)
                .filter(|kind| !kind.is_empty())
                .unwrap_or("node");
            let mut label = kind.to_owned();
            if let Some(name) = node.and_then(|node| node.field("name")?.string()) {
                label.push('.');
                label.extend(self.accidents.scrub(name).chars().map(|letter| {
                    if letter.is_ascii_alphanumeric() {
                        letter
                    } else {
                        '_'
                    }
                }));
            }
            self.labels.insert(number, self.label_counter.unique(label));
            self.pending.push_back(number);
        }
        out.push('!');
        out.push_str(&self.labels[number]);
    }
}

fn push_name(out: &mut String, sigil: char, name: &str) {
    out.push(sigil);
    if name
        .bytes()
        .all(|byte| lex::is_name_byte(byte) && !matches!(byte, b'$' | b'\\' | b'+'))
    {
        out.push_str(name);
    } else {
        out.extend(["\"", name, "\""]);
    }
}
