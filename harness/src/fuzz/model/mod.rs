//! Runs a program on a model of host and device memory, by the rules of OpenMP 5.1.
//!
//! The model refuses whatever the standard leaves unspecified, so a program that it accepts has
//! exactly one correct result.

mod maps;
mod threads;

use std::collections::BTreeMap;

use super::{
    scope::{Invalid, Routine, Scopes},
    tree::{Condition, Guard, Kind, Operand, Place, Program, Statement},
    variable::VariableId,
    work::Operator,
};
use maps::{Mapping, Region};
use threads::{Access, Threads};

/// A digest is a remainder by this prime.
pub(super) const DIGEST_MODULUS: u32 = 1_000_003;

/// What a correct program does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Answer {
    /// The number that each check sees, in the order of execution.
    pub(super) checks: Vec<u32>,
    pub(super) launches: usize,
    /// What the checks see when every region runs on the host.
    pub(super) without_offloading: Vec<u32>,
}

pub(super) fn answer(program: &Program) -> Result<Answer, Invalid> {
    let scopes = Scopes::of(program);
    scopes.check()?;
    let offloaded = Machine::run(program, &scopes, true)?;
    let shared = Machine::run(program, &scopes, false)?;
    Ok(Answer {
        without_offloading: shared.checks,
        checks: offloaded.checks,
        launches: offloaded.launches,
    })
}

/// Deletes statements until the model accepts the rest.
pub(super) fn repair(program: &mut Program) -> Answer {
    loop {
        match answer(program) {
            Ok(answer) => return answer,
            Err(Invalid(id)) => program.replace(id, &[]),
        }
    }
}

/// The numbers that a variable holds. `None` is an indeterminate value.
type Cells = Vec<Option<u32>>;

#[derive(Clone, Copy)]
struct Frame {
    argument: u32,
    /// The variable that is reached through `this`.
    field: Option<VariableId>,
}

struct Machine<'p> {
    program: &'p Program,
    scopes: &'p Scopes<'p>,
    has_device: bool,
    host: BTreeMap<VariableId, Cells>,
    device: BTreeMap<VariableId, Mapping>,
    region: Option<Region>,
    threads: Threads,
    checks: Vec<u32>,
    launches: usize,
}

impl<'p> Machine<'p> {
    fn run(
        program: &'p Program,
        scopes: &'p Scopes<'p>,
        has_device: bool,
    ) -> Result<Self, Invalid> {
        let mut machine = Self {
            program,
            scopes,
            has_device,
            host: BTreeMap::new(),
            device: BTreeMap::new(),
            region: None,
            threads: Threads::default(),
            checks: Vec::new(),
            launches: 0,
        };
        for id in scopes.used() {
            machine.declare(id);
            if program.variable(id).is_resident() {
                machine
                    .device
                    .insert(id, Mapping::resident(id, machine.initial(id)));
            }
        }
        let main = Frame {
            argument: 1,
            field: None,
        };
        machine.block(&program.main, main)?;
        machine.threads.check_all_ran(&program.main)?;
        Ok(machine)
    }

    fn initial(&self, id: VariableId) -> Cells {
        let values = self.program.variable(id).initial_values();
        values.into_iter().map(Some).collect()
    }

    /// Starts the lifetime of a variable and of its parts.
    fn declare(&mut self, root: VariableId) {
        for id in self.program.family(root) {
            let cells = self.initial(id);
            let region = self.region.as_mut();
            region
                .map_or(&mut self.host, |region| &mut region.private)
                .insert(id, cells);
            self.threads.declare(id);
        }
    }

    fn block(&mut self, block: &[Statement], frame: Frame) -> Result<(), Invalid> {
        block
            .iter()
            .try_for_each(|statement| self.statement(statement, frame))
    }

    fn statement(&mut self, statement: &Statement, frame: Frame) -> Result<(), Invalid> {
        let invalid = Invalid(statement.id);
        match &statement.kind {
            &Kind::Assign {
                target,
                accumulates,
                source,
                constant,
            } => {
                let old = accumulates.then_some(Operand::Place(target));
                let mut sum = constant;
                for operand in [old, source].into_iter().flatten() {
                    sum += self.read(operand, frame).ok_or(invalid)?;
                }
                self.write(target, sum, Access::Write).ok_or(invalid)?;
            }
            &Kind::Combine {
                target,
                operator,
                source,
                modulus,
                is_atomic,
            } => {
                let source = self.read(Operand::Place(source), frame).ok_or(invalid)?;
                let access = self
                    .threads
                    .update(statement.id, operator, is_atomic)
                    .ok_or(invalid)?;
                self.combine(target, operator, operator.term(source % modulus), access)
                    .ok_or(invalid)?;
            }
            Kind::Digest(id) => {
                let mut sum = 0;
                for (weight, cell) in (1..).zip(&self.host[id]) {
                    sum = (sum + weight * cell.ok_or(invalid)?) % DIGEST_MODULUS;
                }
                self.checks.push(sum);
            }
            Kind::Work(work) => self.work(statement, work, frame)?,
            Kind::Check(place) => {
                let seen = self.read(Operand::Place(*place), frame).ok_or(invalid)?;
                self.checks.push(seen);
            }
            Kind::Directive(construct, clauses) => {
                self.directive(statement, *construct, clauses, frame)?;
            }
            Kind::Guard(guard) => {
                let holds = self
                    .holds(statement.kind.condition(), frame)
                    .ok_or(invalid)?;
                let times = match *guard {
                    Guard::If(_) | Guard::IfConstexpr(_) => holds.into(),
                    Guard::Else(_) => (!holds).into(),
                    Guard::Loop(times) => times,
                    Guard::Unreachable => 0,
                };
                (0..times).try_for_each(|_| self.block(&statement.body, frame))?;
            }
            Kind::Call(home, arguments) => {
                let routine: Routine = Some(statement.id);
                let field = if home.is_hoisted() {
                    self.scopes.field(routine)
                } else {
                    frame.field
                };
                let owned = self.scopes.owned(routine);
                for &argument in arguments {
                    for &id in &owned {
                        self.declare(id);
                    }
                    self.block(&statement.body, Frame { argument, field })?;
                    // If a local died while mapped, the next object at its address would count as
                    // mapped.
                    if self
                        .device
                        .keys()
                        .any(|id| owned.contains(&self.program.root(*id)))
                    {
                        return Err(invalid);
                    }
                }
            }
            Kind::Lines(_) => self.block(&statement.body, frame)?,
        }
        Ok(())
    }

    /// The storage of one number, or `None` if the running code may not access it in this way.
    fn cell(&mut self, place: Place, access: Access) -> Option<&mut Option<u32>> {
        let offset = match place.index {
            Some(counter) => (*self.cell(Place::new(counter, 0), Access::Read)?)? as usize,
            None => 0,
        };
        let (variable, cell) = (place.variable, place.cell + offset);
        self.threads.access(variable, cell, access)?;
        match &self.region {
            Some(region) if region.private.contains_key(&variable) => self
                .region
                .as_mut()?
                .private
                .get_mut(&variable)?
                .get_mut(cell),
            Some(region) if region.offloaded => self.device_cell(variable, cell),
            _ => self.host.get_mut(&variable)?.get_mut(cell),
        }
    }

    fn read(&mut self, operand: Operand, frame: Frame) -> Option<u32> {
        match operand {
            Operand::Place(place) => *self.cell(place, Access::Read)?,
            Operand::Argument => Some(frame.argument),
        }
    }

    fn write(&mut self, place: Place, value: u32, access: Access) -> Option<()> {
        let limit = self
            .program
            .variable(place.variable)
            .element_of(place.cell)
            .limit();
        *self.cell(place, access)? = Some(value);
        (value <= limit).then_some(())
    }

    fn combine(
        &mut self,
        place: Place,
        operator: Operator,
        term: u32,
        access: Access,
    ) -> Option<()> {
        let limit = self.program.variable(place.variable).element.limit();
        let cell = self.cell(place, access)?;
        let old = (*cell)?;
        let new = operator.apply(old, term);
        *cell = Some(new);
        // Compilers skip an empty reduction, which would change any other value to 1.
        let is_truth = !operator.is_logical() || old <= 1;
        (is_truth && (new <= limit || new == operator.identity())).then_some(())
    }

    fn holds(&mut self, condition: Option<Condition>, frame: Frame) -> Option<bool> {
        Some(match condition {
            None => true,
            Some(Condition::Literal(value) | Condition::ConstexprCall(value)) => value,
            Some(Condition::Exceeds(operand, bound)) => self.read(operand, frame)? > bound,
        })
    }
}
