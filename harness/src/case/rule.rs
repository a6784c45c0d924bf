//! Picks the rules out of a case's comments, with their conditions.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::{Case, Directive, Setting, condition::Condition};
use crate::{
    rules::{self, Options, Rules},
    toolchain::Language,
};

/// Which text a rule is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prefix {
    Host,
    Device,
    Contract,
    Output,
}

impl Prefix {
    const ALL: [Self; 4] = [Self::Host, Self::Device, Self::Contract, Self::Output];

    fn word(self) -> &'static str {
        match self {
            Self::Host => "HOST",
            Self::Device => "DEVICE",
            Self::Contract => "CONTRACT",
            Self::Output => "OUTPUT",
        }
    }
}

#[derive(Debug)]
struct RuleLine {
    line: usize,
    prefix: Prefix,
    condition: Condition,
    /// From the prefix on.
    text: String,
}

#[derive(Debug, Default)]
pub(crate) struct RuleLines {
    file: String,
    lines: Vec<RuleLine>,
}

impl Case {
    /// Reads the rules. One that is malformed, or that could never run, is an error.
    pub(crate) fn rule_lines(&self) -> Result<RuleLines> {
        static RULE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r"(?:^|[^\w-])((HOST|DEVICE|CONTRACT|OUTPUT)(?:-[\w-]+)?(?:\{[A-Z, ]+\})?:.*)",
            )
            .expect("valid")
        });
        static LEAD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(?://+|!)\s*(?:\[([^\]]*)\]\s*)?$").expect("valid"));
        let file = self.path.display().to_string();
        let openers: &[_] = if self.language == Language::Fortran {
            &["!"]
        } else {
            &["//", "/*"]
        };
        let runs = self
            .all_directives()
            .any(|directive| matches!(directive, Directive::Run(_)));
        let mut comments = String::new();
        let mut lines = Vec::new();
        for (line, content) in (1..).zip(self.text.lines()) {
            let starts_with_rule = RULE
                .captures(content.trim_start_matches([' ', '\t', '*']))
                .is_some_and(|found| found.get(1).is_some_and(|rule| rule.start() == 0));
            let start = openers
                .iter()
                .filter_map(|opener| content.find(opener))
                .min();
            let comment = if starts_with_rule {
                content
            } else {
                start.map_or("", |start| &content[start..])
            };
            let comment = if comment.starts_with("//@") || comment.starts_with("!@") {
                ""
            } else {
                comment
            };
            comments.extend([comment, "\n"]);
            let Some(found) = RULE.captures(comment) else {
                continue;
            };
            let before = &comment[..comment.len() - found[1].len()];
            if before.contains("COM:") {
                continue;
            }
            let place = || format!("{file}:{line}");
            let Some(lead) = before
                .rfind(openers[0])
                .and_then(|opener| LEAD.captures(&before[opener..]))
                .or_else(|| LEAD.captures(before))
            else {
                bail!(
                    "{}: this rule would not run: it must come first in a `{}` comment",
                    place(),
                    openers[0]
                );
            };
            let condition = lead
                .get(1)
                .map(|text| Condition::parse(text.as_str()))
                .transpose()
                .with_context(place)?
                .unwrap_or_default();
            ensure!(
                self.admits(&condition),
                "{}: this rule would not run: its condition never holds in this case",
                place()
            );
            let prefix = Prefix::ALL
                .into_iter()
                .find(|prefix| prefix.word() == &found[2])
                .unwrap_or(Prefix::Host);
            ensure!(
                runs || prefix != Prefix::Output,
                "{}: an OUTPUT rule needs a `run` directive",
                place()
            );
            lines.push(RuleLine {
                line,
                prefix,
                condition,
                text: found[1].to_owned(),
            });
        }
        let lints = rules::lint(
            comments.as_bytes(),
            &Prefix::ALL.map(|prefix| prefix.word().to_owned()),
        );
        if let Some(lint) = lints.first() {
            bail!("{file}:{}: {}", lint.line, lint.message);
        }
        Ok(RuleLines { file, lines })
    }

    /// The pattern of the directive on `line`, as a rule.
    pub(crate) fn pattern(&self, line: usize, pattern: &str) -> Result<Rules> {
        parse(
            &self.path.display().to_string(),
            "EXPECTED",
            [(line, format!("EXPECTED: {pattern}").as_str())],
        )
    }
}

impl RuleLines {
    /// The rules with this prefix whose conditions hold, if there are any.
    pub(crate) fn select(&self, prefix: Prefix, setting: Setting) -> Result<Option<Rules>> {
        let selected = self
            .lines
            .iter()
            .filter(|rule| rule.prefix == prefix && rule.condition.holds_for_one_unit(setting));
        let lines: Vec<_> = selected
            .map(|rule| (rule.line, rule.text.as_str()))
            .collect();
        (!lines.is_empty())
            .then(|| parse(&self.file, prefix.word(), lines))
            .transpose()
    }
}

/// Each rule stays on its line, for `@LINE` and for messages.
fn parse<'t>(
    file: &str,
    prefix: &str,
    lines: impl IntoIterator<Item = (usize, &'t str)>,
) -> Result<Rules> {
    let mut text = String::new();
    let mut at = 1;
    for (line, rule) in lines {
        text.extend(std::iter::repeat_n('\n', line - at));
        text.push_str(rule);
        at = line;
    }
    Ok(Rules::parse(
        file,
        text.as_bytes(),
        &Options {
            check_prefixes: vec![prefix.to_owned()],
            ..Options::default()
        },
    )?)
}
