//! Parses a pattern into its parts.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    sync::Arc,
};

use memchr::{memchr2_iter, memrchr};

use super::{
    cursor::Cursor,
    numeric::Block,
    pattern::{Capture, Content, Frame, Part, Pattern},
    regex::Regex,
    variables::{Symbols, Variable, take_name},
};

/// The most instructions that one pattern may unroll to.
const MAX_SIZE: usize = 100_000;
const MAX_REFERENCED_GROUP: usize = 9;

/// What is wrong with a pattern, and where in the rule's text.
#[derive(Debug)]
pub(super) struct Flaw {
    pub(super) span: Range<usize>,
    pub(super) message: String,
    /// The error is an extra `]`, the only syntax error for which FileCheck exits with 1.
    pub(super) stray_bracket: bool,
    /// A `{{` or `[[` that never ends.
    pub(super) unclosed: bool,
}

impl Flaw {
    pub(super) fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self {
            span,
            message: message.into(),
            stray_bracket: false,
            unclosed: false,
        }
    }
}

/// Parses the patterns of one check file, which share variables and regular expressions.
#[derive(Default)]
pub(super) struct PatternParser {
    pub(super) symbols: Symbols,
    ignore_case: bool,
    regexes: HashMap<Vec<u8>, Arc<Regex>>,
    /// The pattern being read. Its parts are moved out at their exact size.
    current: Pattern,
    size: usize,
    /// The parts of the current pattern that define string variables.
    definitions: BTreeMap<Variable, usize>,
}

impl PatternParser {
    pub(super) fn new(ignore_case: bool) -> Self {
        Self {
            ignore_case,
            ..Self::default()
        }
    }

    /// Parses `text[start..]`, which stands on `line` of the check file.
    pub(super) fn parse(
        &mut self,
        text: &[u8],
        mut start: usize,
        line: Option<usize>,
        frame: Frame,
    ) -> Result<Pattern, Flaw> {
        self.current.parts.clear();
        self.definitions.clear();
        (self.current.groups, self.current.referenced, self.size) = (0, 0, 0);
        // One past the last `|`, or 0.
        let bar_end = memrchr(b'|', text).map_or(0, |at| at + 1);
        while start < text.len() {
            let rest = &text[start..];
            let span = start
                ..start
                    + part_length(rest).map_err(|flaw| Flaw {
                        span: start..text.len(),
                        ..flaw
                    })?;
            let inner = || &text[span.start + 2..span.end - 2];
            let mut part = Part {
                span: span.clone(),
                content: Content::Literal,
                group: None,
                capture: None,
            };
            let parsed = if rest.starts_with(b"{{") {
                // FileCheck adds a group if a `|` stands anywhere in the rest of the pattern.
                part.group = (start < bar_end).then(|| self.new_group());
                self.regex(inner()).map(|content| part.content = content)
            } else if opens_variable(rest) {
                self.variable(inner(), line, &mut part)
            } else {
                Ok(())
            };
            parsed.map_err(|message| Flaw::new(span.clone(), message))?;
            self.current.parts.push(part);
            start = span.end;
        }
        Ok(Pattern {
            parts: self.current.parts.drain(..).collect(),
            frame,
            ..self.current
        })
    }

    fn new_group(&mut self) -> usize {
        self.current.groups += 1;
        self.current.groups
    }

    fn regex(&mut self, text: &[u8]) -> Result<Content, String> {
        let regex = match self.regexes.get(text) {
            Some(regex) => regex.clone(),
            None => {
                let regex = Regex::parse(text, self.ignore_case)
                    .map_err(|reason| format!("invalid regular expression: {reason}"))?;
                self.regexes
                    .entry(text.to_vec())
                    .or_insert(Arc::new(regex))
                    .clone()
            }
        };
        self.grow(regex.size)?;
        let earlier = self.current.groups;
        self.current.groups += regex.groups;
        self.current.referenced |= regex.referenced;
        Ok(Content::Regex { regex, earlier })
    }

    fn grow(&mut self, size: usize) -> Result<(), String> {
        self.size = self.size.saturating_add(size);
        if self.size > MAX_SIZE {
            return Err(format!(
                "the pattern unrolls to more than {MAX_SIZE} elements; nest fewer counts"
            ));
        }
        Ok(())
    }

    fn variable(
        &mut self,
        text: &[u8],
        line: Option<usize>,
        part: &mut Part,
    ) -> Result<(), String> {
        let mut cursor = Cursor(text);
        if cursor.eat("#") {
            let block = Block::parse(cursor.0, line, &mut self.symbols)?;
            return self.numeric(block, part);
        }
        if cursor.sees("@") {
            let block = Block::parse_line(text, line, &mut self.symbols)?;
            return self.numeric(block, part);
        }
        let name = take_name(&mut cursor).filter(|_| cursor.is_empty() || cursor.sees(":"));
        let name = name
            .ok_or("expected `[[NAME]]` or `[[NAME:regex]]`; `{{\\[\\[}}` matches two brackets")?;
        if cursor.eat(":") {
            let variable = self.symbols.define_text(name)?;
            self.definitions.insert(variable, self.current.parts.len());
            part.capture = Some(Capture::Text(variable));
            part.group = Some(self.new_group());
            part.content = if cursor.is_empty() {
                Content::Nothing
            } else {
                self.regex(cursor.0)?
            };
            return Ok(());
        }
        let variable = self.symbols.variable(name);
        let Some(&index) = self.definitions.get(&variable) else {
            part.content = Content::Text(variable);
            return Ok(());
        };
        let definition = &self.current.parts[index];
        let group = definition
            .group
            .filter(|&group| group <= MAX_REFERENCED_GROUP);
        self.current.referenced |= 1
            << group.ok_or("only the first 9 groups and definitions of a rule can recur in it")?;
        if let Content::Regex { regex, .. } = &definition.content {
            self.grow(regex.size)?;
        }
        part.content = Content::Repeat(index);
        Ok(())
    }

    fn numeric(&mut self, block: Block, part: &mut Part) -> Result<(), String> {
        part.capture = block.defines.map(Capture::Number);
        part.group = block.defines.map(|_| self.new_group());
        part.content = match block.expression {
            Some(expression) => Content::Number(Box::new((expression, block.format))),
            None => self.regex(block.format.wildcard().as_bytes())?,
        };
        Ok(())
    }
}

/// In `[[[`, the first bracket is literal.
fn opens_variable(text: &[u8]) -> bool {
    text.starts_with(b"[[") && !text.starts_with(b"[[[")
}

/// The length of the first part of `text`.
fn part_length(text: &[u8]) -> Result<usize, Flaw> {
    let unclosed = |message| Flaw {
        unclosed: true,
        ..Flaw::new(0..0, message)
    };
    if text.starts_with(b"{{") {
        let inner = Cursor(&text[2..]).take_until("}}");
        return inner
            .map(|inner| inner.len() + 4)
            .ok_or_else(|| unclosed("`{{` has no closing `}}`"));
    }
    if !opens_variable(text) {
        let doubled = |&at: &usize| at > 0 && text.get(at + 1) == Some(&text[at]);
        return Ok(memchr2_iter(b'{', b'[', text)
            .find(doubled)
            .unwrap_or(text.len()));
    }
    let (mut at, mut depth) = (2, 0_usize);
    while at < text.len() {
        match text[at] {
            b']' if depth == 0 && text.get(at + 1) == Some(&b']') => return Ok(at + 2),
            b']' if depth == 0 => {
                return Err(Flaw {
                    stray_bracket: true,
                    ..Flaw::new(0..0, "a `]` inside `[[...]]` has no opening `[`")
                });
            }
            b']' => depth -= 1,
            b'[' => depth += 1,
            b'\\' => at += 1,
            _ => {}
        }
        at += 1;
    }
    Err(unclosed("`[[` has no closing `]]`"))
}
