//! Checks the tests of one seed, until each has a verdict for each toolchain.
//!
//! A test is left out only for a toolchain that has a fault with its constructs, so the tests fall
//! into batches by the toolchains that are still to check them. Each batch is one program.

use std::sync::Mutex;

use anyhow::Result;

use super::{
    campaign::{Campaign, lock},
    feature::{self, Features},
    generate,
    judge::Judge,
    known::KnownFault,
    symptom::{Fault, Roles},
    tally::{Tally, TestVerdict},
    tree::{Program, Statement, descendants},
};
use crate::model::Role;

pub(super) struct Trial<'t> {
    pub(super) campaign: &'t Campaign<'t>,
    pub(super) judge: &'t Judge<'t>,
    pub(super) tally: &'t Mutex<Tally>,
    pub(super) seed: u64,
}

struct Test {
    /// The statement of `main` that calls it.
    body: Vec<Statement>,
    features: Features,
    /// The toolchains for which it has no verdict yet.
    pending: Option<Roles>,
}

impl Trial<'_> {
    pub(super) fn run(&self) -> Result<()> {
        let mut program = generate::program(self.judge.profile, self.seed, self.campaign.tests);
        for role in self.judge.roles().each() {
            program.flags.suit(self.judge.toolchain(role).release);
        }
        let mut tests: Vec<_> = program
            .tests()
            .map(|test| Test {
                features: feature::of(&test),
                body: test.main,
                pending: Some(self.judge.roles()),
            })
            .collect();
        loop {
            for test in &mut tests {
                self.leave_out(test);
            }
            let Some((roles, batch)) = self.next_batch(&mut tests) else {
                lock(self.tally).finished.insert(self.seed);
                return Ok(());
            };
            self.check(&program, roles, batch)?;
        }
    }

    /// The known faults of a toolchain whose constructs the test has.
    fn known(&self, test: &Test, role: Role) -> impl Iterator<Item = &KnownFault> {
        let compiler = self.judge.toolchain(role).kind;
        let faults = self.campaign.known.iter();
        faults.filter(move |fault| fault.concerns(compiler, self.judge.profile, &test.features))
    }

    fn leave_out(&self, test: &mut Test) {
        for role in test.pending.into_iter().flat_map(Roles::each) {
            let toolchain = self.judge.toolchain(role);
            let known = self.known(test, role).find(|fault| fault.symptom.is_none());
            let case = known.map(|fault| fault.case.clone()).or_else(|| {
                let tally = lock(self.tally);
                let mut groups = tally.groups.iter();
                let found = groups.find(|group| group.foretells(toolchain, &test.features))?;
                Some(found.path.display().to_string())
            });
            if let Some(case) = case {
                self.decide(test, role.into(), &TestVerdict::LeftOut(case));
            }
        }
    }

    fn decide(&self, test: &mut Test, roles: Roles, verdict: &TestVerdict) {
        test.pending = test.pending.and_then(|pending| pending.without(roles));
        for role in roles.each() {
            lock(self.tally).record(self.seed, self.judge.who(role.into()), verdict);
        }
    }

    /// A test that may fail with a known symptom runs alone, so that it excuses no other test.
    fn next_batch<'a>(&self, tests: &'a mut [Test]) -> Option<(Roles, Vec<&'a mut Test>)> {
        let roles = tests.iter().find_map(|test| test.pending)?;
        let is_suspect = |test: &&mut Test| {
            let mut known = roles.each().flat_map(|role| self.known(test, role));
            known.next().is_some()
        };
        let (mut suspects, others): (Vec<_>, Vec<_>) = tests
            .iter_mut()
            .filter(|test| test.pending == Some(roles))
            .partition(is_suspect);
        Some((roles, suspects.pop().map_or(others, |alone| vec![alone])))
    }

    /// Gives at least one test a verdict. After a failure the others stay pending, since it may
    /// have hidden theirs.
    fn check(&self, whole: &Program, roles: Roles, mut batch: Vec<&mut Test>) -> Result<()> {
        let program = whole.with_main(batch.iter().flat_map(|test| test.body.clone()).collect());
        let symptoms = self.judge.symptoms(&program, self.judge.setup(roles))?;
        let Some(fault) = Fault::among(&symptoms, roles).into_iter().next() else {
            let statements = descendants(&program.main).into_iter();
            lock(self.tally).regions += statements.filter(|each| each.kind.is_region()).count();
            for test in batch {
                self.decide(test, roles, &TestVerdict::Passed);
            }
            return Ok(());
        };
        if let [test] = &mut batch[..]
            && let Some(role) = fault.blame.each().find(|role| {
                let mut known = self.known(test, *role);
                known.any(|known| known.has_symptom_of(&fault))
            })
        {
            self.decide(test, role.into(), &TestVerdict::FailedAsKnown);
            return Ok(());
        }
        let (shrunk, blame) = self.investigate(&program, roles, &fault)?;
        let kept = descendants(&shrunk.main);
        let is_kept = |statement: &&Statement| kept.iter().any(|kept| kept.id == statement.id);
        // A toolchain may fail on a program with no test at all.
        batch.retain(|test| kept.is_empty() || descendants(&test.body).iter().any(is_kept));
        for test in batch {
            self.decide(test, blame, &TestVerdict::Failed);
        }
        self.campaign.check_time()
    }
}
