//! Reads a check file and the command line's patterns and variables into rules.

use std::borrow::Cow;

use super::{
    Options, Rule, Rules, SyntaxError,
    cursor::{Cursor, trim_blanks_end},
    directive::{Directive, Kind, Meaning, Scanner},
    excerpt::Excerpt,
    numeric::Block,
    pattern::{Content, Frame, Part, Pattern},
    pattern_syntax::{Flaw, PatternParser},
    text::{canonical, printable},
    variables::{Symbols, Value, Values, take_name},
};

const IMPLICIT_HEAD: &str = "--implicit-check-not=";

pub(super) fn read(name: &str, text: &[u8], options: &Options) -> Result<Rules, SyntaxError> {
    options.validate_prefixes().map_err(SyntaxError::general)?;
    let mut reader = Reader {
        options,
        parser: PatternParser::new(options.ignore_case),
    };
    let mut defined = Values::default();
    for definition in &options.defines {
        define(definition, &mut reader.parser.symbols, &mut defined).map_err(|reason| {
            SyntaxError::general(format!("-D{}: {reason}", printable(definition)))
        })?;
    }
    let (mut implicit, mut warnings) = (Vec::new(), Vec::new());
    for pattern in &options.implicit_check_not {
        implicit.extend(reader.implicit(pattern, &mut warnings)?);
    }

    let text = canonical(text, options.strict_whitespace);
    let checks = options.checks();
    let mut unused = checks.clone();
    let mut rules = Vec::new();
    let mut anchored = false;
    for directive in Scanner::new(&text, &checks, &options.comments()) {
        let rule = match directive.meaning {
            Meaning::Comment => continue,
            Meaning::Malformed(reason) => Err(Flaw::new(0..directive.head, reason)),
            Meaning::Rule { kind, literal } => reader.rule(&directive, kind, literal, anchored),
        };
        let rule =
            rule.map_err(|flaw| located(name, Some(directive.line), directive.text, flaw))?;
        anchored |= !matches!(rule.kind, Kind::Dag | Kind::Not);
        unused.retain(|&prefix| prefix != directive.prefix);
        rules.push(rule);
    }

    let only_implicit = !options.implicit_check_not.is_empty() && options.check_prefixes.is_empty();
    let allowed = if rules.is_empty() {
        options.allow_no_rules
    } else {
        options.allow_unused_prefixes
    };
    if !(unused.is_empty() || allowed || only_implicit) {
        let prefixes = unused.join(":`, `");
        return Err(SyntaxError::general(format!(
            "{name} has no rule with the prefix `{prefixes}:`"
        )));
    }
    Ok(Rules {
        name: name.to_owned(),
        options: options.clone(),
        rules,
        implicit,
        symbols: reader.parser.symbols,
        defined,
        warnings,
    })
}

impl SyntaxError {
    fn general(summary: String) -> Self {
        Self {
            line: None,
            report: format!("error: {summary}"),
            summary,
            exit_status: 2,
        }
    }
}

fn located(name: &str, line: Option<usize>, text: &[u8], flaw: Flaw) -> SyntaxError {
    let place = line.map_or(name.to_owned(), |line| format!("{name}:{line}"));
    let Excerpt { text, marks } = Excerpt::new(text, &[flaw.span]);
    SyntaxError {
        line,
        report: format!("{place}: error: {}\n  {text}\n  {marks}", flaw.message),
        summary: flaw.message,
        exit_status: if flaw.stray_bracket { 1 } else { 2 },
    }
}

fn define(definition: &[u8], symbols: &mut Symbols, values: &mut Values) -> Result<(), String> {
    let mut value = Cursor(definition);
    let mut target = Cursor(value.take_until("=").ok_or("expected NAME=VALUE")?);
    if target.eat("#") {
        let block = Block::parse(&[target.0, b":", value.0].concat(), None, symbols)?;
        let (variable, expression) = block
            .defines
            .zip(block.expression)
            .ok_or("expected #NAME=EXPRESSION")?;
        let number = expression
            .evaluate(values)
            .map_err(|reason| reason.describe(symbols))?;
        values.set(variable, Value::Number(number), None);
        return Ok(());
    }
    let name = take_name(&mut target).filter(|name| name[0] != b'@' && target.is_empty());
    let variable = symbols.define_text(name.ok_or("expected a variable's name before `=`")?)?;
    // Of two string definitions, FileCheck keeps the first.
    if values.get(variable).is_none() {
        values.set(variable, Value::Text(Cow::Owned(value.0.to_vec())), None);
    }
    Ok(())
}

struct Reader<'a> {
    options: &'a Options,
    parser: PatternParser,
}

impl Reader<'_> {
    /// Whether the blanks around a pattern belong to it.
    fn keeps_blanks(&self) -> bool {
        self.options.strict_whitespace && self.options.match_full_lines
    }

    /// Parses one rule. `anchored` says whether an earlier rule gives NEXT, SAME or EMPTY a line to
    /// follow.
    fn rule(
        &mut self,
        directive: &Directive,
        kind: Kind,
        literal: bool,
        anchored: bool,
    ) -> Result<Rule, Flaw> {
        let (mut text, mut start) = (directive.text, directive.head);
        if !self.keeps_blanks() {
            text = trim_blanks_end(text);
            let mut cursor = Cursor(&text[start..]);
            cursor.skip_blanks();
            start = text.len() - cursor.0.len();
        }
        let span = start..text.len();
        let frame = match (
            self.options.match_full_lines && kind != Kind::Not,
            self.options.strict_whitespace,
        ) {
            (false, _) => Frame::None,
            (true, true) => Frame::Line,
            (true, false) => Frame::LineWithSpaces,
        };
        let pattern = match (kind, span.is_empty()) {
            (Kind::Empty, true) => Pattern {
                frame: Frame::EmptyLine,
                ..Pattern::default()
            },
            (Kind::Empty, false) => return Err(Flaw::new(span, "an EMPTY rule takes no pattern")),
            (_, true) => return Err(Flaw::new(0..start, "the rule has no pattern")),
            // As in FileCheck, `--match-full-lines` does not apply to a literal rule.
            _ if literal => {
                let part = Part {
                    span: span.clone(),
                    content: Content::Literal,
                    group: None,
                    capture: None,
                };
                Pattern {
                    parts: vec![part],
                    ..Pattern::default()
                }
            }
            _ => self
                .parser
                .parse(text, start, Some(directive.line), frame)?,
        };
        if kind == Kind::Label && pattern.has_variables() {
            return Err(Flaw::new(
                span,
                "a LABEL rule cannot define or use a variable",
            ));
        }
        if matches!(kind, Kind::Next | Kind::Same | Kind::Empty) && !anchored {
            return Err(Flaw::new(
                0..directive.head,
                "no earlier rule sets the line that this one follows",
            ));
        }
        Ok(Rule {
            kind,
            line: Some(directive.line),
            text: text.into(),
            head: directive.head,
            pattern,
        })
    }

    /// Parses an implicit NOT pattern. If it is malformed, FileCheck keeps the part before an
    /// unclosed block, or else drops the pattern. This does the same, with a warning.
    fn implicit(
        &mut self,
        pattern: &[u8],
        warnings: &mut Vec<String>,
    ) -> Result<Option<Rule>, SyntaxError> {
        let pattern = if self.keeps_blanks() {
            pattern
        } else {
            trim_blanks_end(pattern)
        };
        let whole = [IMPLICIT_HEAD.as_bytes(), pattern].concat();
        let mut text = whole.as_slice();
        let head = IMPLICIT_HEAD.len();
        let mut warn = |problem: &str| warnings.push(format!("{}: {problem}", printable(&whole)));
        while text.len() > head {
            match self.parser.parse(text, head, None, Frame::None) {
                Ok(pattern) => {
                    return Ok(Some(Rule {
                        kind: Kind::Not,
                        line: None,
                        text: text.into(),
                        head,
                        pattern,
                    }));
                }
                Err(flaw) if flaw.stray_bracket => {
                    return Err(located("command line", None, text, flaw));
                }
                Err(flaw) => {
                    warn(&flaw.message);
                    text = &text[..if flaw.unclosed { flaw.span.start } else { head }];
                }
            }
        }
        warn("this pattern forbids nothing");
        Ok(None)
    }
}
