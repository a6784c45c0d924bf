//! Generates programs from grammars. Most statements are valid, and the model deletes the others.

mod entries;
mod maps;
mod parallel;
mod records;

use super::{
    Profile, model,
    random::Random,
    tree::{Home, Kind, Linkage, Place, Program, Statement, StatementId},
    variable::{Element, Shape, Variable, VariableId},
};
use crate::model::{CommonFlags, Language, Packaging};

/// Starting the tools costs more than compiling a test, so a program has several.
fn test_count(profile: Profile, is_optimized: bool, wanted: Option<usize>) -> usize {
    match profile {
        // OpenMPOpt's time grows faster than the number of parallel kernels in a module.
        Profile::Parallel if is_optimized => wanted.map_or(6, |wanted| wanted.min(6)),
        Profile::Fortran if is_optimized => wanted.map_or(8, |wanted| wanted.min(8)),
        Profile::Parallel => wanted.unwrap_or(75),
        // A failure is shrunk from the whole program, and each step runs flang.
        Profile::Fortran => wanted.unwrap_or(20),
        // The tools start again for each unit.
        Profile::Units => wanted.unwrap_or(50),
        _ => wanted.unwrap_or(25),
    }
}

fn flags(profile: Profile, seed: u64, is_optimized: bool) -> CommonFlags {
    // flang lacks several of the others.
    if profile == Profile::Fortran {
        return CommonFlags {
            level: is_optimized.then_some(CommonFlags::USUAL_LEVEL),
            others: Vec::new(),
        };
    }
    let mut random = Random(!seed);
    CommonFlags::drawn(is_optimized, |limit| random.within(0..limit))
}

/// Each statement of the program's `main` calls one test, which shares no variable with the others.
pub(super) fn program(profile: Profile, seed: u64, tests: Option<usize>) -> Program {
    let mut random = Random(seed);
    let profile = profile.of_seed(seed);
    let mut builder = Builder::new(&mut random, profile.language());
    let is_optimized = builder.random.percent(40);
    builder.program.flags = flags(profile, seed, is_optimized);
    if profile == Profile::Units {
        // LLVM's linker wrapper fails if a shared library needs a member of an archive.
        let kind = builder
            .random
            .pick(&[Packaging::Archive, Packaging::SharedLibrary]);
        for _ in 0..builder.random.within(1..3) {
            builder
                .program
                .units
                .push(builder.random.pick(&[Packaging::Object, kind]));
        }
    }
    let tests = test_count(profile, is_optimized, tests);
    while builder.program.main.len() < tests {
        builder.first_variable = builder.program.variables.len();
        let body = match profile {
            Profile::Entries | Profile::Units => entries::block(&mut builder),
            Profile::Parallel => parallel::block(&mut builder),
            // A test of maps has several regions, and a parallel one has one.
            Profile::Fortran if builder.random.percent(71) => parallel::block(&mut builder),
            _ => maps::block(&mut builder),
        };
        let test = builder.statement(Kind::Call(Home::Function(Linkage::External), vec![1]), body);
        let mut alone = builder.program.with_main(vec![test]);
        if is_worth_running(&mut alone) {
            builder.program.main.extend(alone.main);
        } else {
            builder.program.variables.truncate(builder.first_variable);
        }
    }
    builder.program
}

/// Repairs the program, and says whether it still launches a kernel and checks something.
fn is_worth_running(program: &mut Program) -> bool {
    let answer = model::repair(program);
    answer.launches > 0 && !answer.checks.is_empty()
}

/// What the grammars share.
struct Builder<'r> {
    random: &'r mut Random,
    program: Program,
    statements: usize,
    /// The first variable of the test that is being made.
    first_variable: usize,
}

impl<'r> Builder<'r> {
    fn new(random: &'r mut Random, language: Language) -> Self {
        Self {
            random,
            program: Program::new(language),
            statements: 0,
            first_variable: 0,
        }
    }

    fn statement(&mut self, kind: Kind, body: Vec<Statement>) -> Statement {
        self.statements += 1;
        let id = StatementId(self.statements);
        Statement { id, kind, body }
    }

    fn declare(&mut self, variable: Variable) -> VariableId {
        self.program.variables.push(variable);
        VariableId(self.program.variables.len() - 1)
    }

    /// A first value that tells the next variable from the test's others.
    fn next_first(&self) -> u32 {
        (self.program.variables.len() - self.first_variable + 1) as u32
    }

    fn element(&mut self) -> Element {
        use Element::{Char, Double, Float, Int, Long, Short, Unsigned};
        match self
            .random
            .pick(&[Char, Short, Int, Int, Int, Unsigned, Long, Float, Double])
        {
            Unsigned if self.program.is_fortran() => Int,
            element => element,
        }
    }

    /// A check of all the cells of a scalar or an array.
    fn check(&mut self, id: VariableId) -> Statement {
        let kind = match self.program.variable(id).shape {
            Shape::Scalar => Kind::Check(Place::new(id, 0)),
            _ => Kind::Digest(id),
        };
        self.statement(kind, Vec::new())
    }
}
