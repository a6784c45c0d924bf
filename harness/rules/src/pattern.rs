//! A rule's pattern: literal text, `{{regular expressions}}` and `[[variables]]`.

use std::{ops::Range, sync::Arc};

use super::{
    format::Format,
    numeric::Expression,
    regex::{Look, Program, Regex},
    variables::{Unevaluable, Values, Variable},
};

/// What a part of a pattern matches.
#[derive(Debug)]
pub(super) enum Content {
    /// The part's own text.
    Literal,
    /// A regular expression. The pattern has `earlier` groups before this one's.
    Regex {
        regex: Arc<Regex>,
        earlier: usize,
    },
    Text(Variable),
    Number(Box<(Expression, Format)>),
    /// What the part with this index matched.
    Repeat(usize),
    /// The definition `[[NAME:]]`.
    Nothing,
}

/// What a match stores from a part.
#[derive(Clone, Copy, Debug)]
pub(super) enum Capture {
    Text(Variable),
    Number(Variable),
}

#[derive(Debug)]
pub(super) struct Part {
    /// Where the part stands in the rule's text.
    pub(super) span: Range<usize>,
    pub(super) content: Content,
    /// FileCheck joins the parts into one expression, and numbers its groups across them.
    pub(super) group: Option<usize>,
    pub(super) capture: Option<Capture>,
}

/// What must surround a match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Frame {
    #[default]
    None,
    Line,
    LineWithSpaces,
    /// Matches the newline before an empty line.
    EmptyLine,
}

#[derive(Debug, Default)]
pub(super) struct Pattern {
    pub(super) parts: Vec<Part>,
    pub(super) frame: Frame,
    pub(super) groups: usize,
    /// A bit for each group that recurs in the pattern.
    pub(super) referenced: u16,
}

impl Pattern {
    /// The variables whose earlier values the pattern needs.
    pub(super) fn uses(&self) -> Vec<Variable> {
        let mut used = Vec::new();
        for part in &self.parts {
            match &part.content {
                Content::Text(variable) => used.push(*variable),
                Content::Number(number) => used.extend(number.0.variables()),
                _ => {}
            }
        }
        used
    }

    /// Whether the pattern has variables that a LABEL rule may not have. It may capture any number.
    pub(super) fn has_variables(&self) -> bool {
        self.parts.iter().any(|part| {
            matches!(part.content, Content::Text(_) | Content::Number(_))
                || matches!(part.capture, Some(Capture::Text(_)))
        })
    }

    /// Compiles the pattern with the variables' current values. `text` is the text of its rule.
    pub(super) fn assemble(
        &self,
        text: &[u8],
        values: &Values,
        ignore_case: bool,
        program: &mut Program,
    ) -> Result<(), Unevaluable> {
        program.begin(self.groups, self.referenced, ignore_case);
        match self.frame {
            Frame::None => {}
            Frame::EmptyLine => program.literal(b"\n"),
            Frame::Line | Frame::LineWithSpaces => program.look(Look::LineStart),
        }
        if self.frame == Frame::LineWithSpaces {
            program.spaces();
        }
        for part in &self.parts {
            if let Some(group) = part.group {
                program.open(group);
            }
            match &part.content {
                Content::Literal => program.literal(&text[part.span.clone()]),
                Content::Regex { regex, earlier } => program.regex(regex, *earlier),
                Content::Text(variable) => program.literal(
                    values
                        .text(*variable)
                        .ok_or(Unevaluable::Undefined(*variable))?,
                ),
                Content::Number(number) => program.literal(written(number, values)?.as_bytes()),
                Content::Repeat(index) => {
                    let Part { content, group, .. } = &self.parts[*index];
                    let definition = match content {
                        Content::Regex { regex, .. } => Some(&**regex),
                        _ => None,
                    };
                    program.back_reference(group.unwrap_or_default(), definition);
                }
                Content::Nothing => {}
            }
            if let Some(group) = part.group {
                program.close(group);
            }
        }
        if self.frame == Frame::LineWithSpaces {
            program.spaces();
        }
        if self.frame != Frame::None {
            program.look(Look::LineEnd);
        }
        // In FileCheck, a pattern that is nothing but empty variables matches nowhere.
        let is_empty = |part: &Part| matches!(part.content, Content::Text(variable) if values.text(variable) == Some(b""));
        if self.frame == Frame::None && self.parts.iter().all(is_empty) {
            program.fail();
        }
        program.finish();
        Ok(())
    }
}

/// The text that a numeric expression stands for.
pub(super) fn written(
    (expression, format): &(Expression, Format),
    values: &Values,
) -> Result<String, Unevaluable> {
    format
        .write(&expression.evaluate(values)?)
        .map_err(Unevaluable::Arithmetic)
}
