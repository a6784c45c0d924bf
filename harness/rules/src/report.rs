//! Explains a failed rule in a few lines.

use std::{fmt::Write, ops::Range};

use super::{
    Failure, Rule,
    directive::Kind,
    excerpt::Excerpt,
    matcher::{Matcher, Obstacle},
    nearest::{Alignment, align, nearest},
    outline::{Shape, Token, literals, outline},
    pattern::Frame,
    run::{Cause, Fault},
    text::{LineIndex, line_around},
    variables::Value,
};

/// Later failures get their first line only: a full report searches the whole input.
const FULL_REPORTS: usize = 3;
const MAX_VALUES: usize = 5;

pub(super) struct Reporter<'a> {
    input_name: &'a str,
    lines: Option<LineIndex>,
    pub(super) failures: Vec<Failure>,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(input_name: &'a str) -> Self {
        Self {
            input_name,
            lines: None,
            failures: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, fault: &Fault, matcher: &mut Matcher) {
        let lines = self
            .lines
            .get_or_insert_with(|| LineIndex::of(matcher.input.exact));
        let Fault { rule, range, cause } = fault;
        let summary = format!("{}: {}", rule.directive(), summary(fault, matcher, lines));
        let place = rule.line.map_or("command line".to_owned(), |line| {
            format!("{}:{line}", matcher.rules.name)
        });
        let mut input_line = lines.line(match cause {
            Cause::Taken { at, .. } | Cause::WrongLine { at } | Cause::Forbidden { at } => at.start,
            _ => range.start,
        });
        let mut report = format!("{place}: error: {summary}");
        if self.failures.len() < FULL_REPORTS {
            let mut page = Page {
                input_name: self.input_name,
                lines,
                matcher,
                rule,
                text: report,
            };
            input_line = page.explain(fault).unwrap_or(input_line);
            report = page.text;
        }
        let gave_up = matches!(cause, Cause::Obstacle(Obstacle::GaveUp));
        self.failures.push(Failure {
            line: rule.line.unwrap_or_default(),
            input_line,
            summary,
            gave_up,
            report,
        });
    }
}

fn summary(Fault { rule, range, cause }: &Fault, matcher: &Matcher, lines: &LineIndex) -> String {
    match (cause, rule.kind) {
        (Cause::Missing { found }, Kind::Count(count @ 2..)) => format!("found {found} of {count} matches"),
        (Cause::Missing { .. } | Cause::WrongLine { .. }, Kind::Empty) => "the next line is not empty".to_owned(),
        (Cause::Missing { .. }, _) => "no match".to_owned(),
        (Cause::Taken { .. }, _) => "every match overlaps that of an earlier DAG rule".to_owned(),
        (Cause::WrongLine { at }, kind) => {
            let wanted = lines.line(range.start) + usize::from(kind == Kind::Next);
            match lines.line(at.start) {
                line if line == wanted => "a carriage return in the input breaks the line".to_owned(),
                line => format!("the first match is on input line {line}, not {wanted}"),
            }
        }
        (Cause::Forbidden { .. }, _) => "the forbidden text is present".to_owned(),
        (Cause::Obstacle(Obstacle::Unevaluable(reason)), _) => reason.describe(&matcher.rules.symbols),
        (Cause::Obstacle(Obstacle::GaveUp), _) => {
            "the pattern is too costly to match here; narrow its wildcards, counts or back-references".to_owned()
        }
    }
}

/// One report as it is written.
struct Page<'a, 'm> {
    input_name: &'a str,
    lines: &'a LineIndex,
    matcher: &'a mut Matcher<'m>,
    rule: &'a Rule,
    text: String,
}

impl Page<'_, '_> {
    /// Returns the number of the nearest line, if one is shown.
    fn explain(&mut self, Fault { range, cause, .. }: &Fault) -> Option<usize> {
        let tokens = self.tokens();
        let compared = match cause {
            Cause::Missing { .. } | Cause::WrongLine { .. } => self.compare(&tokens, range, cause),
            _ => Vec::new(),
        };
        let differences = compared
            .iter()
            .flat_map(|(_, alignment)| &alignment.differences);
        let in_rule: Vec<_> = differences
            .map(|difference| source(&tokens, &difference.tokens))
            .collect();
        self.excerpt("rule", &Excerpt::new(&self.rule.text, &in_rule), "");
        self.searched(range);
        for (title, alignment) in &compared {
            self.alignment(title, alignment, &tokens);
        }
        match cause {
            Cause::Missing { found: 0 } => self.elsewhere(range),
            Cause::WrongLine { at } if self.rule.kind != Kind::Empty => self.found("match", at, ""),
            Cause::Forbidden { at } => self.found("found", at, ""),
            Cause::Taken { at, by } => self.found(
                "match",
                at,
                &format!(", taken by the rule on line {}", by.unwrap_or_default()),
            ),
            _ => {}
        }
        self.values();
        compared
            .first()
            .map(|(_, alignment)| self.lines.line(alignment.at))
    }

    fn tokens(&self) -> Vec<Token> {
        let mut tokens = outline(self.rule, &self.matcher.values);
        for token in &mut tokens {
            if let Shape::Byte(byte) = &mut token.shape
                && self.matcher.rules.options.ignore_case
            {
                byte.make_ascii_lowercase();
            }
        }
        tokens
    }

    /// Aligns the pattern with the line that it had to match, and with the nearest line if there
    /// is no such line or it is quite different. Only one of them has its differences marked.
    fn compare(
        &self,
        tokens: &[Token],
        range: &Range<usize>,
        cause: &Cause,
    ) -> Vec<(&'static str, Alignment)> {
        let text = self.matcher.input.text;
        let line_end = line_around(text, range.start).end.min(range.end);
        let mut expected = match self.rule.kind {
            Kind::Same => Some(("same line", align(tokens, text, range.start..line_end))),
            Kind::Next | Kind::Empty if line_end + 1 < range.end => {
                let next = line_around(text, line_end + 1);
                Some((
                    "next line",
                    align(tokens, text, next.start..next.end.min(range.end)),
                ))
            }
            _ => None,
        };
        let is_close = |alignment: &Alignment| alignment.edits * 3 <= tokens.len();
        let better = match &expected {
            Some((_, alignment)) if is_close(alignment) => return Vec::from_iter(expected),
            _ if matches!(cause, Cause::WrongLine { .. }) => None,
            Some(_) => nearest(tokens, text, range.clone()).filter(is_close),
            None => nearest(tokens, text, range.clone()),
        };
        if let Some((_, alignment)) = &mut expected
            && (better.is_some() || matches!(cause, Cause::WrongLine { .. }))
        {
            alignment.differences.clear();
        }
        expected
            .into_iter()
            .chain(better.map(|alignment| ("nearest", alignment)))
            .collect()
    }

    fn row(&mut self, title: &str, text: &str) {
        let _ = write!(self.text, "\n  {title:<9} {text}");
    }

    fn excerpt(&mut self, title: &str, excerpt: &Excerpt, remark: &str) {
        self.row(title, &excerpt.text);
        if !excerpt.marks.is_empty() {
            self.row("", &[&excerpt.marks, remark].concat());
        }
    }

    fn searched(&mut self, range: &Range<usize>) {
        let input = self.matcher.input.exact;
        let first = self.lines.line(range.start);
        let last = self
            .lines
            .line(range.end.saturating_sub(1).max(range.start));
        let start = if range.start == 0 {
            "the start"
        } else {
            "the previous match"
        };
        let end = match self.rule.kind {
            _ if range.end == input.len() => "the end",
            Kind::Not => "the next match",
            _ => "the next label",
        };
        self.row(
            "searched",
            &format!("{}:{first}-{last}, from {start} to {end}", self.input_name),
        );
    }

    /// Shows the input line that holds `at`, with `spans` of the input marked.
    fn input_line(
        &mut self,
        title: &str,
        at: usize,
        aside: &str,
        spans: &[Range<usize>],
        remark: &str,
    ) {
        let input = self.matcher.input.exact;
        let line = line_around(input, at);
        let within =
            |span: &Range<usize>| span.start - line.start..span.end.min(line.end) - line.start;
        let spans: Vec<_> = spans.iter().map(within).collect();
        self.row(
            title,
            &format!("{}:{}{aside}", self.input_name, self.lines.line(at)),
        );
        self.excerpt("", &Excerpt::new(&input[line], &spans), remark);
    }

    fn found(&mut self, title: &str, at: &Range<usize>, aside: &str) {
        self.input_line(title, at.start, aside, std::slice::from_ref(at), "");
    }

    fn alignment(&mut self, title: &str, alignment: &Alignment, tokens: &[Token]) {
        let spans: Vec<_> = alignment
            .differences
            .iter()
            .map(|difference| difference.input.clone())
            .collect();
        let remark = match &alignment.differences[..] {
            [only] if only.tokens.is_empty() => " not in the rule".to_owned(),
            [only] => {
                let wanted = &tokens[only.tokens.clone()];
                let known = literals(wanted)
                    .next()
                    .filter(|known| known.len() == wanted.len());
                let known = known
                    .as_deref()
                    .unwrap_or(&self.rule.text[source(tokens, &only.tokens)]);
                let verb = if only.input.is_empty() {
                    "missing"
                } else {
                    "expected"
                };
                format!(" {verb} `{}`", Excerpt::new(known, &[]).text)
            }
            _ => String::new(),
        };
        let is_framed = matches!(self.rule.pattern.frame, Frame::Line | Frame::LineWithSpaces);
        let aside = if is_framed && alignment.edits == 0 {
            ", but the rule must match the whole line"
        } else {
            ""
        };
        self.input_line(title, alignment.at, aside, &spans, &remark);
    }

    /// A match outside the range usually means that the order has changed.
    fn elsewhere(&mut self, range: &Range<usize>) {
        let sides = [
            ("before", 0..range.start),
            ("after", range.end..self.matcher.input.exact.len()),
        ];
        for (side, outside) in sides {
            if self.rule.kind != Kind::Empty
                && !outside.is_empty()
                && let Ok(Some(at)) = self.matcher.peek(self.rule, outside)
            {
                let line = self.lines.line(at.start);
                return self.row(
                    "note",
                    &format!(
                        "it matches at {}:{line}, {side} the range searched",
                        self.input_name
                    ),
                );
            }
        }
    }

    fn values(&mut self) {
        let symbols = &self.matcher.rules.symbols;
        let mut rows = Vec::new();
        for variable in self.rule.pattern.uses() {
            let Some(binding) = self.matcher.values.get(variable) else {
                continue;
            };
            let value = match &binding.value {
                Value::Text(text) => format!("\"{}\"", Excerpt::new(text, &[]).text),
                Value::Number(number) => {
                    let written = symbols
                        .format(variable)
                        .write(number)
                        .unwrap_or_else(|_| number.to_string());
                    Excerpt::new(written.as_bytes(), &[]).text
                }
            };
            let origin = binding
                .line
                .map_or("-D".to_owned(), |line| format!("line {line}"));
            let row = format!("{} = {value} (from {origin})", symbols.name(variable));
            if !rows.contains(&row) {
                rows.push(row);
            }
        }
        if rows.len() > MAX_VALUES {
            let rest = rows.split_off(MAX_VALUES - 1);
            rows.push(rest.join(", "));
        }
        for (index, row) in rows.iter().enumerate() {
            self.row(if index == 0 { "with" } else { "" }, row);
        }
    }
}

/// Where a range of tokens stands in the rule's text.
fn source(tokens: &[Token], range: &Range<usize>) -> Range<usize> {
    let end = tokens[range.end - 1].span.end;
    if range.is_empty() {
        end..end
    } else {
        tokens[range.start].span.start..end
    }
}
