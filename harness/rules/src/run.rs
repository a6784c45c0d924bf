//! Applies the rules to an input in FileCheck's order: labels first, then each block between them.

use std::{mem, ops::Range};

use super::{
    Match, Outcome, Rule, Rules,
    directive::Kind,
    matcher::{Matcher, Obstacle},
    regex::Haystack,
    report::Reporter,
    text::{LineIndex, canonical, line_breaks},
};

/// How a rule failed.
#[derive(Debug)]
pub(super) enum Cause {
    /// Fewer matches than the rule asks for.
    Missing {
        found: u32,
    },
    /// The last match of a DAG rule overlaps that of the rule on this line.
    Taken {
        at: Range<usize>,
        by: Option<usize>,
    },
    WrongLine {
        at: Range<usize>,
    },
    Forbidden {
        at: Range<usize>,
    },
    Obstacle(Obstacle),
}

pub(super) struct Fault<'a> {
    pub(super) rule: &'a Rule,
    pub(super) range: Range<usize>,
    pub(super) cause: Cause,
}

pub(super) fn run(rules: &Rules, input_name: &str, input: &[u8], trace: bool) -> Outcome {
    let exact = canonical(input, rules.options.strict_whitespace);
    let lowered = rules
        .options
        .ignore_case
        .then(|| exact.to_ascii_lowercase());
    let input = Haystack {
        text: lowered.as_deref().unwrap_or(&exact),
        exact: &exact,
    };
    let mut run = Run {
        rules,
        matcher: Matcher::new(rules, input),
        matches: Vec::new(),
        trace,
    };
    let mut reporter = Reporter::new(input_name);

    let mut start = 0;
    let mut blocks = rules.rules.split_inclusive(|rule| rule.kind == Kind::Label);
    // Implicit NOT rules also cover what follows a final label, or an input with no other rule.
    let has_tail = rules
        .rules
        .last()
        .is_none_or(|rule| rule.kind == Kind::Label);
    for (index, block) in blocks
        .by_ref()
        .chain(has_tail.then_some(&[][..]))
        .enumerate()
    {
        let label = block.last().filter(|rule| rule.kind == Kind::Label);
        let end = match label.map(|label| run.require(label, start..exact.len(), 0)) {
            Some(Ok(found)) => found.end,
            Some(Err(fault)) => {
                reporter.add(&fault, &mut run.matcher);
                break;
            }
            None => exact.len(),
        };
        if index > 0 && rules.options.enable_var_scope {
            run.matcher.values.end_scope(&rules.symbols);
        }
        if let Err(fault) = run.block(block, start..end) {
            reporter.add(&fault, &mut run.matcher);
            if matches!(fault.cause, Cause::Obstacle(Obstacle::GaveUp)) {
                break;
            }
        }
        start = end;
    }

    let lines = LineIndex::of(if trace { &exact } else { &[] });
    let matches = run.matches.iter().map(|(rule, at)| Match {
        line: rule.line.unwrap_or_default(),
        directive: rule.directive(),
        input_line: lines.line(*at),
    });
    Outcome {
        failures: reporter.failures,
        matches: matches.collect(),
    }
}

struct Run<'a> {
    rules: &'a Rules,
    matcher: Matcher<'a>,
    /// Where each rule matched, if `trace`.
    matches: Vec<(&'a Rule, usize)>,
    trace: bool,
}

type Checked<'a, T> = Result<T, Fault<'a>>;

/// The matches of a group of DAG rules, in the order of the input, with the lines of their rules.
type DagGroup = Vec<(Range<usize>, Option<usize>)>;

impl<'a> Run<'a> {
    fn peek(&mut self, rule: &'a Rule, range: Range<usize>) -> Checked<'a, Option<Range<usize>>> {
        self.matcher
            .peek(rule, range.clone())
            .map_err(|obstacle| Fault {
                rule,
                range,
                cause: Cause::Obstacle(obstacle),
            })
    }

    /// Finds the match that follows `found` others of the same rule, and stores its captures.
    fn require(
        &mut self,
        rule: &'a Rule,
        range: Range<usize>,
        found: u32,
    ) -> Checked<'a, Range<usize>> {
        let Some(at) = self.peek(rule, range.clone())? else {
            return Err(Fault {
                rule,
                range,
                cause: Cause::Missing { found },
            });
        };
        self.matcher.bind(rule, range.start);
        Ok(at)
    }

    fn record(&mut self, rule: &'a Rule, at: usize) {
        if self.trace {
            self.matches.push((rule, at));
        }
    }

    fn block(&mut self, block: &'a [Rule], mut range: Range<usize>) -> Checked<'a, ()> {
        let implicit = &self.rules.implicit;
        let mut forbidden: Vec<_> = implicit.iter().collect();
        let mut group = DagGroup::new();
        for (index, rule) in block.iter().enumerate() {
            match rule.kind {
                Kind::Not => forbidden.push(rule),
                Kind::Dag => {
                    self.dag(rule, range.clone(), &mut group)?;
                    if block
                        .get(index + 1)
                        .is_none_or(|next| next.kind != Kind::Dag)
                    {
                        let group = mem::take(&mut group);
                        self.exclude(&mut forbidden, range.start..group[0].0.start)?;
                        range.start = group[group.len() - 1].0.end;
                    }
                }
                _ => {
                    let at = self.ordered(rule, range.clone())?;
                    self.exclude(&mut forbidden, range.start..at.start)?;
                    range.start = at.end;
                    if rule.kind != Kind::Label {
                        forbidden.extend(implicit);
                    }
                }
            }
        }
        self.exclude(&mut forbidden, range)
    }

    /// Matches a rule that is neither NOT nor DAG.
    fn ordered(&mut self, rule: &'a Rule, range: Range<usize>) -> Checked<'a, Range<usize>> {
        let mut at = self.require(rule, range.clone(), 0)?;
        let gap = &self.matcher.input.exact[range.start..at.start];
        let misplaced = match rule.kind {
            Kind::Next | Kind::Empty => line_breaks(gap) != 1,
            Kind::Same => line_breaks(gap) != 0,
            _ => false,
        };
        if misplaced {
            return Err(Fault {
                rule,
                range,
                cause: Cause::WrongLine { at },
            });
        }
        self.record(rule, at.start);
        let count = if let Kind::Count(count) = rule.kind {
            count
        } else {
            1
        };
        let mut stalled = false;
        for found in 1..count {
            let next = self.require(rule, at.end..range.end, found)?;
            // After two empty matches at one place nothing can change, however large the count.
            let stalls = next.end == at.end;
            if stalls && stalled {
                break;
            }
            stalled = stalls;
            at.end = next.end;
            self.record(rule, next.start);
        }
        Ok(at)
    }

    /// Adds to `group` the first match of `rule` that overlaps none of its members.
    fn dag(
        &mut self,
        rule: &'a Rule,
        range: Range<usize>,
        group: &mut DagGroup,
    ) -> Checked<'a, ()> {
        let mut at = self.require(rule, range.clone(), 0)?;
        if self.rules.options.allow_deprecated_dag_overlap
            && let Some((all, _)) = group.first_mut()
        {
            *all = all.start.min(at.start)..all.end.max(at.end);
            self.record(rule, at.start);
            return Ok(());
        }
        let mut index = 0;
        loop {
            index += group[index..].partition_point(|(other, _)| other.end <= at.start);
            let Some((other, by)) = group.get(index).filter(|(other, _)| other.start < at.end)
            else {
                break;
            };
            at = self
                .require(rule, other.end..range.end, 0)
                .map_err(|fault| match fault.cause {
                    Cause::Missing { .. } => Fault {
                        rule,
                        range: range.clone(),
                        cause: Cause::Taken { at, by: *by },
                    },
                    _ => fault,
                })?;
            index += 1;
        }
        self.record(rule, at.start);
        group.insert(index, (at, rule.line));
        Ok(())
    }

    /// Checks the pending NOT rules against `range`, and clears the list.
    fn exclude(&mut self, forbidden: &mut Vec<&'a Rule>, range: Range<usize>) -> Checked<'a, ()> {
        for rule in forbidden.drain(..) {
            if let Some(at) = self.peek(rule, range.clone())? {
                return Err(Fault {
                    rule,
                    range,
                    cause: Cause::Forbidden { at },
                });
            }
        }
        Ok(())
    }
}
