//! Picks the rules out of a case's comments, with their conditions.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::{
    condition::{Condition, Setting},
    definition::{Case, RuleLine},
};
use crate::{
    model::{Language, RuleInput},
    rules::{self, Options, Rules},
};

const PREFIXES: [(&str, RuleInput); 4] = [
    ("HOST", RuleInput::Host),
    ("DEVICE", RuleInput::Device),
    ("CONTRACT", RuleInput::Contract),
    ("OUTPUT", RuleInput::Output),
];

impl Case {
    /// Reads the rules. A malformed one is an error, and so is a comment that is nearly a rule.
    pub(crate) fn read_rules(&mut self) -> Result<()> {
        static RULE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r"(?:^|[^\w-])((HOST|DEVICE|CONTRACT|OUTPUT)(?:-[\w-]+)?(?:\{[A-Z, ]+\})?:.*)",
            )
            .expect("valid")
        });
        static LEAD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(?://+|!)\s*(?:\[([^\]]*)\]\s*)?$").expect("valid"));
        static CONDITION: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(//+|!)\s*\[[^\]]*\]\s*").expect("valid"));
        let file = self.path.display().to_string();
        let openers: &[_] = if self.language == Language::Fortran {
            &["!"]
        } else {
            &["//", "/*"]
        };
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
            let place = || format!("{file}:{line}");
            // The lint knows nothing of conditions.
            comments.extend([&*CONDITION.replace(comment, "$1 "), "\n"]);
            let Some(found) = RULE.captures(comment) else {
                // A comment such as `#endif // HOST` names a macro.
                if let Some(problem) =
                    near_miss(comment).filter(|_| !content.trim_start().starts_with('#'))
                {
                    bail!("{}: this rule would not run: {problem}", place());
                }
                continue;
            };
            let before = &comment[..comment.len() - found[1].len()];
            if before.contains("COM:") {
                continue;
            }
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
            let (_, input) = PREFIXES
                .into_iter()
                .find(|(prefix, _)| *prefix == &found[2])
                .unwrap_or(PREFIXES[0]);
            ensure!(
                self.runs() || input != RuleInput::Output,
                "{}: an OUTPUT rule needs a `run` directive",
                place()
            );
            lines.push(RuleLine {
                line,
                input,
                condition,
                text: found[1].to_owned(),
            });
        }
        let lints = rules::lint(
            comments.as_bytes(),
            &PREFIXES.map(|(prefix, _)| prefix.to_owned()),
        );
        if let Some(lint) = lints.first() {
            bail!("{file}:{}: {}", lint.line, lint.message);
        }
        self.rules = lines;
        Ok(())
    }

    /// The pattern of the directive on `line`, as a rule.
    pub(crate) fn pattern(&self, line: usize, pattern: &str) -> Result<Rules> {
        parse(
            &self.path.display().to_string(),
            "EXPECTED",
            [(line, format!("EXPECTED: {pattern}").as_str())],
        )
    }

    /// The rules for this input whose conditions hold, if there are any, and their lines.
    pub(crate) fn rules(
        &self,
        input: RuleInput,
        setting: Setting,
    ) -> Result<Option<(Rules, Vec<usize>)>> {
        let selected = self
            .rules
            .iter()
            .filter(|rule| rule.input == input && rule.condition.holds_for_one_unit(setting));
        let lines: Vec<_> = selected
            .map(|rule| (rule.line, rule.text.as_str()))
            .collect();
        let Some((prefix, _)) = PREFIXES
            .into_iter()
            .find(|(_, own)| *own == input && !lines.is_empty())
        else {
            return Ok(None);
        };
        let numbers = lines.iter().map(|(line, _)| *line).collect();
        Ok(Some((
            parse(&self.path.display().to_string(), prefix, lines)?,
            numbers,
        )))
    }
}

/// What keeps a comment that starts like a rule from being one.
fn near_miss(comment: &str) -> Option<String> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?://+|!|/\*+)\s*(?:\[([^\]]*)\]\s*)?([A-Za-z]+)((?:-[\w-]+)?)(:|[ \t;.,=]+[^\s*].*$)(.*)").expect("valid")
    });
    let start = START.captures(comment)?;
    let (word, suffix, has_colon) = (&start[2], &start[3], &start[4] == ":");
    let upper = word.to_ascii_uppercase();
    // A sentence may start with "Output:", but not after a condition or before a fact.
    let is_evident = start
        .get(1)
        .is_some_and(|condition| Condition::parse(condition.as_str()).is_ok())
        || start[5].trim_start().starts_with(['@', '%'])
        || [" host ", " device "]
            .iter()
            .any(|side| start[5].starts_with(side) && start[5].contains(" = "));
    PREFIXES.into_iter().find_map(|(prefix, _)| {
        let is_slip = strsim::osa_distance(&upper, prefix) <= 1 && (is_evident || word == upper && prefix.len() > 4);
        if word == prefix && suffix == suffix.to_ascii_uppercase() {
            Some(format!("a `:` must follow `{word}{suffix}` directly; if this is prose, start it with another word"))
        } else {
            (is_slip && has_colon).then(|| format!("did you mean `{prefix}{}:`?", suffix.to_ascii_uppercase()))
        }
    })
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
