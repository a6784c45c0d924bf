//! Finds the first toolchain or commit where a case changes.

mod criterion;
mod git;
mod observe;
mod result;
mod search;

use std::{collections::HashMap, fmt::Write, rc::Rc};

use anyhow::{Result, bail, ensure};
use regex::Regex;

pub(crate) use criterion::Watched;
pub(crate) use git::{BuildCommand, History};
pub(crate) use observe::BisectedCase;

use crate::report::console;
use criterion::{Criterion, Standing, State};
use observe::Sample;
use search::Answer;

/// Skipping unusable commits at an end is limited, since each one costs a build.
const MAX_SKIPPED_AT_END: usize = 8;

/// What is searched, from old to new.
pub(crate) enum Series {
    Toolchains(Vec<String>),
    Commits(History),
}

pub(crate) struct Question {
    /// With `None`, the contract is watched if it differs between the ends, or else the verdict.
    pub(crate) watched: Option<Watched>,
    pub(crate) fact: Option<Regex>,
    pub(crate) verbose: bool,
}

pub(crate) struct Explanation {
    pub(crate) text: String,
    /// This is false if nothing changes, or if skips leave a range rather than one member.
    pub(crate) names_change: bool,
}

type Seen = Rc<Result<Sample, String>>;

struct Bisection<'b> {
    subject: &'b BisectedCase,
    series: &'b Series,
    /// Results are kept by toolchain or commit, so that none is built twice.
    seen: HashMap<String, Seen>,
    criterion: Criterion,
}

/// The first and the last usable member of a list, with their states.
struct Ends {
    old: (usize, State),
    new: (usize, State),
}

pub(crate) fn bisect(
    subject: &BisectedCase,
    series: &Series,
    question: &Question,
) -> Result<Explanation> {
    let mut bisection = Bisection {
        subject,
        series,
        seen: HashMap::new(),
        criterion: Criterion {
            watched: question.watched.unwrap_or(Watched::Contract),
            fact: question.fact.clone(),
            programs: true,
            tells_failures_apart: false,
            failures: Default::default(),
            results: Default::default(),
        },
    };
    let members = match series {
        Series::Toolchains(names) => names,
        Series::Commits(history) => &history.commits,
    };
    let ends = bisection.choose_criterion(members, question)?;
    let mut notes = String::new();
    for member in members[..ends.old.0]
        .iter()
        .chain(&members[ends.new.0 + 1..])
    {
        writeln!(notes, "note: {}", bisection.skip_note(member)?)?;
    }
    if !bisection.criterion.programs && bisection.criterion.watched == Watched::Verdict {
        notes += "note: programs do not count, since an end has no offload runtime\n";
    }
    if let Some((_, old)) = bisection.criterion.results.borrow().first() {
        for line in old.masked_lines() {
            writeln!(
                notes,
                "note: this varies between runs, and was not compared: {line}"
            )?;
        }
    }
    let mut conclusion = if ends.old.1 == ends.new.1 {
        bisection.no_change(members, &ends, question)?
    } else {
        bisection.locate(members, &ends, question.verbose)?
    };
    conclusion.text += &notes;
    Ok(conclusion)
}

impl Bisection<'_> {
    fn label(&self, member: &str) -> Result<String> {
        match self.series {
            Series::Toolchains(_) => Ok(member.to_owned()),
            Series::Commits(history) => history.describe(member),
        }
    }

    fn observe(&mut self, member: &str) -> Result<Seen> {
        if let Some(seen) = self.seen.get(member) {
            return Ok(seen.clone());
        }
        console::say(&format!("trying {}", self.label(member)?));
        let toolchain = match self.series {
            Series::Toolchains(_) => Ok(member.to_owned()),
            Series::Commits(history) => history.build(member)?,
        };
        let seen = match toolchain {
            Ok(name) => self.subject.observe(&name)?,
            Err(reason) => Err(reason),
        };
        for line in seen
            .as_ref()
            .err()
            .into_iter()
            .flat_map(|reason| reason.lines())
        {
            console::say(&format!("  {line}"));
        }
        Ok(self
            .seen
            .entry(member.to_owned())
            .or_insert(Rc::new(seen))
            .clone())
    }

    /// Returns the member's state, or the reason why it is skipped.
    fn state(&mut self, member: &str) -> Result<Result<State, String>> {
        Ok(match &*self.observe(member)? {
            Ok(seen) => self.criterion.state(seen),
            Err(reason) => Err(reason.clone()),
        })
    }

    fn skip_note(&mut self, member: &str) -> Result<String> {
        let reason = self.state(member)?.err().unwrap_or_default();
        Ok(format!(
            "skipped {}: {}",
            self.label(member)?,
            reason.lines().next().unwrap_or_default()
        ))
    }

    /// Settles what to watch by looking at both ends.
    fn choose_criterion(&mut self, members: &[String], question: &Question) -> Result<Ends> {
        let outer = [
            self.observe(&members[0])?,
            self.observe(&members[members.len() - 1])?,
        ];
        let outer: Vec<_> = outer
            .iter()
            .filter_map(|seen| (**seen).as_ref().ok())
            .collect();
        self.criterion.programs =
            outer.iter().all(|seen| seen.has_runtime) || !self.subject.case.runs();
        let is_open = question.watched.is_none() && question.fact.is_none();
        let has_commits = matches!(self.series, Series::Commits(_));
        // An old release that rejects the case may only lack a feature, so it is skipped. A crash,
        // or a failure at one end of a commit range, is the change to find.
        let failing = outer
            .iter()
            .filter_map(|seen| seen.contracts.as_ref().err());
        if is_open
            && failing.clone().any(|obstacle| {
                obstacle.is_breakdown || has_commits && failing.clone().count() == 1
            })
        {
            self.criterion.watched = Watched::Verdict;
        }
        let ends = self.ends(members)?;
        if is_open && self.criterion.watched == Watched::Contract && ends.old.1 == ends.new.1 {
            self.criterion.watched = Watched::Verdict;
            let verdicts = [
                self.state(&members[ends.old.0])?,
                self.state(&members[ends.new.0])?,
            ];
            if let [Ok(old), Ok(new)] = verdicts
                && old != new
            {
                return Ok(Ends {
                    old: (ends.old.0, old),
                    new: (ends.new.0, new),
                });
            }
            self.criterion.watched = Watched::Contract;
        }
        // Both ends have findings of the same name, but those may be different failures.
        if matches!(
            self.criterion.watched,
            Watched::Verdict | Watched::Sanitizer
        ) && ends.old.1 == ends.new.1
        {
            self.criterion.tells_failures_apart = true;
            let exact = self.ends(members)?;
            if exact.old.1 != exact.new.1 {
                return Ok(exact);
            }
            self.criterion.tells_failures_apart = false;
        }
        Ok(ends)
    }

    fn ends(&mut self, members: &[String]) -> Result<Ends> {
        let outer = [&members[0], &members[members.len() - 1]];
        // If both ends fail, the build command is the likely cause, so do not try further commits.
        if matches!(self.series, Series::Commits(_))
            && self.state(outer[0])?.is_err()
            && self.state(outer[1])?.is_err()
        {
            bail!(
                "neither end can be checked\n{}\n{}",
                self.skip_note(outer[0])?,
                self.skip_note(outer[1])?
            );
        }
        let old = self.first_usable(members, 0..members.len())?;
        let after = old
            .as_ref()
            .map_or(members.len(), |(position, _)| position + 1);
        match (
            old,
            self.first_usable(members, (after..members.len()).rev())?,
        ) {
            (Some(old), Some(new)) => Ok(Ends { old, new }),
            _ => {
                let mut notes = String::new();
                for member in members {
                    if self.state(member)?.is_err() {
                        write!(notes, "\n{}", self.skip_note(member)?)?;
                    }
                }
                bail!("skips leave fewer than two to compare{notes}")
            }
        }
    }

    fn first_usable(
        &mut self,
        members: &[String],
        positions: impl Iterator<Item = usize>,
    ) -> Result<Option<(usize, State)>> {
        for (skipped, position) in (1..).zip(positions) {
            if let Ok(state) = self.state(&members[position])? {
                return Ok(Some((position, state)));
            }
            if skipped == MAX_SKIPPED_AT_END && matches!(self.series, Series::Commits(_)) {
                bail!(
                    "{skipped} commits at one end cannot be checked; choose another end, or look for a compile that fails with --verdict\n{}",
                    self.skip_note(&members[position])?
                );
            }
        }
        Ok(None)
    }

    fn no_change(
        &mut self,
        members: &[String],
        ends: &Ends,
        question: &Question,
    ) -> Result<Explanation> {
        let old = self.label(&members[ends.old.0])?;
        let new = self.label(&members[ends.new.0])?;
        if let Some(fact) = &question.fact {
            ensure!(
                !ends.old.1.is_empty(),
                "`{fact}` matches nothing at either end ({old}; {new}); `offcheck show` prints the facts"
            );
        }
        let old_standing = self.standing(&members[ends.old.0])?;
        let new_standing = self.standing(&members[ends.new.0])?;
        let both = match (&old_standing, &new_standing) {
            (Standing::Passes, Standing::Passes) => ", and both pass",
            (Standing::Fails(_), Standing::Fails(_)) => ", and both fail",
            _ => "",
        };
        let mut text = format!(
            "no change: {} is the same at both ends{both}\n  old end: {old} {old_standing}\n  new end: {new} {new_standing}\n",
            self.criterion
        );
        text += match self.criterion.watched {
            _ if self.subject.case.runs() => "",
            Watched::Result => "",
            Watched::Sanitizer => "note: no program was run; a `run` line has it checked too\n",
            Watched::Contract | Watched::Verdict => {
                "note: no program was run; --run watches its result\n"
            }
        };
        Ok(Explanation {
            text,
            names_change: false,
        })
    }

    fn standing(&mut self, member: &str) -> Result<Standing> {
        Ok(match &*self.observe(member)? {
            Ok(seen) => self.criterion.standing(seen),
            Err(reason) => Standing::Unchecked(reason.clone()),
        })
    }

    fn narrow(
        &mut self,
        members: &[String],
        old: usize,
        new: usize,
        baseline: &State,
    ) -> Result<(usize, usize)> {
        search::narrow(old, new, |position| {
            Ok(match self.state(&members[position])? {
                Ok(state) if state == *baseline => Answer::Old,
                Ok(_) => Answer::New,
                Err(_) => Answer::Skip,
            })
        })
    }

    /// The last old member, the skipped ones after it, and the first new one.
    fn range(&mut self, members: &[String], ends: &Ends) -> Result<Vec<String>> {
        let baseline = &ends.old.1;
        let (old, new) = self.narrow(members, ends.old.0, ends.new.0, baseline)?;
        let mut range = members[old..=new].to_vec();
        // Search the merged branch too, and blame the merge only if the change is not in there.
        while let (Series::Commits(history), [previous, merge]) = (self.series, &range[..])
            && let Some(branch) = history.merged_branch(previous, merge)?
            && self
                .state(&branch[branch.len() - 1])?
                .is_ok_and(|tip| tip != *baseline)
            && self.state(&branch[0])?.is_ok_and(|fork| fork == *baseline)
        {
            let (old, new) = self.narrow(&branch, 0, branch.len() - 1, baseline)?;
            range = branch[old..=new].to_vec();
        }
        Ok(range)
    }

    fn locate(&mut self, members: &[String], ends: &Ends, verbose: bool) -> Result<Explanation> {
        let range = self.range(members, ends)?;
        let (old, skipped, new) = (
            &range[0],
            &range[1..range.len() - 1],
            &range[range.len() - 1],
        );
        let mut text = if skipped.is_empty() {
            format!("{} changes in {}\n", self.criterion, self.label(new)?)
        } else {
            format!(
                "skips leave a range: {} changes in one of {} after the last old\n",
                self.criterion,
                skipped.len() + 1
            )
        };
        writeln!(text, "  last old:  {}", self.label(old)?)?;
        for member in skipped {
            writeln!(text, "  {}", self.skip_note(member)?)?;
        }
        writeln!(text, "  first new: {}\n", self.label(new)?)?;
        if let (Ok(old), Ok(new)) = (&*self.observe(old)?, &*self.observe(new)?) {
            text += &self.criterion.change(old, new, verbose);
        }
        if self.state(new)?.is_ok_and(|state| state != ends.new.1) {
            writeln!(
                text,
                "note: it changes again by {}",
                self.label(&members[ends.new.0])?
            )?;
        }
        Ok(Explanation {
            text,
            names_change: skipped.is_empty(),
        })
    }
}
