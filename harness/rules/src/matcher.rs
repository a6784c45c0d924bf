//! Searches for one rule in a range of the input, and keeps the variables that it captures.

use std::{borrow::Cow, ops::Range};

use super::{
    Rule, Rules,
    directive::Kind,
    pattern::Capture,
    regex::{GaveUp, Haystack, Machine, Program},
    variables::{Unevaluable, Value, Values},
};

/// Why a search could not decide whether the rule matches.
#[derive(Debug)]
pub(super) enum Obstacle {
    Unevaluable(Unevaluable),
    GaveUp,
}

pub(super) struct Matcher<'a> {
    pub(super) rules: &'a Rules,
    pub(super) input: Haystack<'a>,
    pub(super) values: Values<'a>,
    program: Program,
    machine: Machine,
}

impl<'a> Matcher<'a> {
    pub(super) fn new(rules: &'a Rules, input: Haystack<'a>) -> Self {
        Self {
            rules,
            input,
            values: rules.defined.clone(),
            program: Program::default(),
            machine: Machine::default(),
        }
    }

    /// Finds the first match in `range`, without changing any variable.
    pub(super) fn peek(
        &mut self,
        rule: &Rule,
        range: Range<usize>,
    ) -> Result<Option<Range<usize>>, Obstacle> {
        let ignore_case = self.rules.options.ignore_case;
        (rule
            .pattern
            .assemble(&rule.text, &self.values, ignore_case, &mut self.program))
        .map_err(Obstacle::Unevaluable)?;
        let found = self
            .machine
            .find(&self.program, self.input.slice(range.clone()))
            .map_err(|GaveUp| Obstacle::GaveUp)?;
        // The newline before an empty line lies between the matches, as it does for NEXT.
        let skipped = usize::from(rule.kind == Kind::Empty);
        Ok(found.map(|found| range.start + found.start + skipped..range.start + found.end))
    }

    /// Stores the captures of the last match, which matched `rule` in a range that starts at
    /// `origin`.
    pub(super) fn bind(&mut self, rule: &Rule, origin: usize) {
        for part in &rule.pattern.parts {
            let Some((capture, group)) = part.capture.zip(part.group) else {
                continue;
            };
            let text = &self.input.exact[origin..][self.machine.group(group)];
            match capture {
                Capture::Text(variable) => {
                    self.values
                        .set(variable, Value::Text(Cow::Borrowed(text)), rule.line)
                }
                Capture::Number(variable) => {
                    if let Some(number) = self.rules.symbols.format(variable).read(text) {
                        self.values.set(variable, Value::Number(number), rule.line);
                    }
                }
            }
        }
    }
}
