//! Runs a program on a model of host and device memory, by the rules of OpenMP 5.1.
//!
//! The model refuses whatever the standard leaves unspecified, so a program that it accepts has
//! exactly one correct result.

use std::{collections::BTreeMap, ops::Range};

use super::{
    scope::{Invalid, Routine, Scopes},
    tree::{
        Clauses, Condition, Construct, Guard, Kind, Map, Motion, Operand, Place, Program, Statement,
    },
    variable::{Declared, Shape, VariableId},
};

/// What a correct program does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Answer {
    /// The number that each check sees, in the order of execution.
    pub(super) checks: Vec<u32>,
    pub(super) launches: usize,
    /// Whether the checks see the same when every region runs on the host.
    pub(super) holds_without_offloading: bool,
}

pub(super) fn answer(program: &Program) -> Result<Answer, Invalid> {
    let scopes = Scopes::of(program);
    scopes.check()?;
    let offloaded = Machine::run(program, &scopes, true)?;
    let shared = Machine::run(program, &scopes, false)?;
    Ok(Answer {
        holds_without_offloading: offloaded.checks == shared.checks,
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

/// A variable's storage on the device.
struct Mapping {
    present: Range<usize>,
    /// The reference count. `None` is infinite.
    references: Option<usize>,
    /// Indexed like the whole variable.
    cells: Cells,
}

/// The data environment of the region that is running.
#[derive(Default)]
struct Region {
    offloaded: bool,
    private: BTreeMap<VariableId, Cells>,
    /// The variables that the region may access only in part, each with that part.
    reach: BTreeMap<VariableId, Range<usize>>,
}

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
    checks: Vec<u32>,
    launches: usize,
}

fn covers(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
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
            checks: Vec::new(),
            launches: 0,
        };
        for id in scopes.used() {
            machine.host.insert(id, machine.initial(id));
            if program.variable(id).is_resident() {
                let mapping = Mapping {
                    present: program.variable(id).cells(),
                    references: None,
                    cells: machine.initial(id),
                };
                machine.device.insert(id, mapping);
            }
        }
        let main = Frame {
            argument: 1,
            field: None,
        };
        machine.block(&program.main, main)?;
        Ok(machine)
    }

    fn initial(&self, id: VariableId) -> Cells {
        let values = self.program.variable(id).initial_values(id);
        values.into_iter().map(Some).collect()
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
                let element = self
                    .program
                    .variable(target.variable)
                    .element_of(target.cell);
                if sum > element.limit() {
                    return Err(invalid);
                }
                *self.cell(target).ok_or(invalid)? = Some(sum);
            }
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
                        let cells = self.initial(id);
                        let region = self.region.as_mut();
                        let memory = region.map_or(&mut self.host, |region| &mut region.private);
                        memory.insert(id, cells);
                    }
                    self.block(&statement.body, Frame { argument, field })?;
                    // If a local died while mapped, the next object at its address would count as
                    // mapped.
                    if owned.iter().any(|id| self.device.contains_key(id)) {
                        return Err(invalid);
                    }
                }
            }
            Kind::Lines(_) => self.block(&statement.body, frame)?,
        }
        Ok(())
    }

    fn directive(
        &mut self,
        statement: &Statement,
        construct: Construct,
        clauses: &Clauses,
        frame: Frame,
    ) -> Result<(), Invalid> {
        let invalid = Invalid(statement.id);
        let mut active = self.holds(clauses.condition, frame).ok_or(invalid)? && self.has_device;
        let mut maps = clauses.maps.clone();
        if let Construct::Region { maps_scalars } = construct {
            maps.extend(self.implicit_maps(statement, clauses, maps_scalars, frame));
            self.region = Some(self.environment(statement, &maps, active).ok_or(invalid)?);
            maps.retain(|map| map.motion != Motion::Firstprivate);
            self.launches += usize::from(active);
        }
        for map in maps.iter().filter(|_| active) {
            match construct {
                Construct::Update => self.transfer(map, Some(map.motion)),
                _ => self.enter(map),
            }
            .ok_or(invalid)?;
        }
        self.block(&statement.body, frame)?;
        self.region = None;
        match construct {
            Construct::Update => return Ok(()),
            Construct::EnterExit => {
                active = self.holds(clauses.condition, frame).ok_or(invalid)? && self.has_device;
            }
            Construct::Region { .. } | Construct::Data => {}
        }
        for map in maps.iter().filter(|_| active) {
            self.exit(map).ok_or(invalid)?;
        }
        Ok(())
    }

    fn implicit_maps(
        &self,
        region: &Statement,
        clauses: &Clauses,
        maps_scalars: bool,
        frame: Frame,
    ) -> Vec<Map> {
        let implicit = |id: VariableId| {
            let variable = self.program.variable(id);
            let is_named = clauses.maps.iter().any(|map| map.variable == id);
            let is_copied = variable.shape == Shape::Scalar
                && !maps_scalars
                && variable.declared() == Declared::No
                && frame.field != Some(id);
            let needs_map =
                !is_named && !variable.is_resident() && variable.shape != Shape::Pointer;
            needs_map.then_some(Map {
                variable: id,
                section: None,
                motion: if is_copied {
                    Motion::Firstprivate
                } else {
                    Motion::ToFrom
                },
                always: false,
            })
        };
        let free = self.scopes.free(region, true);
        free.into_iter().filter_map(implicit).collect()
    }

    fn environment(&self, statement: &Statement, maps: &[Map], offloaded: bool) -> Option<Region> {
        let mut region = Region {
            offloaded,
            ..Region::default()
        };
        // A pointer that no clause names is translated only if it points into mapped storage.
        for id in self.scopes.free(statement, true) {
            let mapping = self.device.get(&id);
            if self.program.variable(id).shape == Shape::Pointer
                && mapping.is_none_or(|mapping| mapping.present.start > 0)
            {
                region.reach.insert(id, 0..0);
            }
        }
        for map in maps {
            if map.motion == Motion::Firstprivate {
                let cells = self.host[&map.variable].clone();
                cells.iter().try_for_each(|cell| cell.map(drop))?;
                region.private.insert(map.variable, cells);
            } else {
                region.reach.insert(map.variable, self.program.cells(map));
            }
        }
        Some(region)
    }

    fn enter(&mut self, map: &Map) -> Option<()> {
        let is_new = !self.device.contains_key(&map.variable);
        let mapping = self.device.entry(map.variable).or_insert_with(|| Mapping {
            present: self.program.cells(map),
            references: Some(0),
            cells: vec![None; self.program.variable(map.variable).length],
        });
        mapping.references = mapping.references.map(|count| count + 1);
        let copies = map.motion.copies_in() && (is_new || map.always);
        self.transfer(map, copies.then_some(Motion::To))
    }

    fn exit(&mut self, map: &Map) -> Option<()> {
        let Some(mapping) = self.device.get_mut(&map.variable) else {
            return Some(());
        };
        mapping.references = mapping.references.map(|count| match map.motion {
            Motion::Delete => 0,
            _ => count - 1,
        });
        let is_last = mapping.references == Some(0);
        let copies = map.motion.copies_out() && (is_last || map.always);
        self.transfer(map, copies.then_some(Motion::From))?;
        if is_last {
            self.device.remove(&map.variable);
        }
        Some(())
    }

    /// Does nothing if the storage is not present, and fails if it is only partly present.
    fn transfer(&mut self, map: &Map, direction: Option<Motion>) -> Option<()> {
        let Some(mapping) = self.device.get_mut(&map.variable) else {
            return Some(());
        };
        let cells = self.program.cells(map);
        if !covers(&mapping.present, &cells) {
            return None;
        }
        let host = &mut self.host.get_mut(&map.variable)?[cells.clone()];
        let device = &mut mapping.cells[cells];
        match direction {
            Some(Motion::To) => device.copy_from_slice(host),
            Some(_) => host.copy_from_slice(device),
            None => {}
        }
        Some(())
    }

    /// The storage of one number, or `None` if the running code may not access it.
    fn cell(&mut self, Place { variable, cell }: Place) -> Option<&mut Option<u32>> {
        if let Some(region) = &mut self.region {
            if let Some(cells) = region.private.get_mut(&variable) {
                return cells.get_mut(cell);
            }
            if region.offloaded {
                let mapping = self.device.get_mut(&variable)?;
                let reach = region.reach.get(&variable).unwrap_or(&mapping.present);
                return reach.contains(&cell).then(|| &mut mapping.cells[cell]);
            }
        }
        self.host.get_mut(&variable)?.get_mut(cell)
    }

    fn read(&mut self, operand: Operand, frame: Frame) -> Option<u32> {
        match operand {
            Operand::Place(place) => *self.cell(place)?,
            Operand::Argument => Some(frame.argument),
        }
    }

    fn holds(&mut self, condition: Option<Condition>, frame: Frame) -> Option<bool> {
        Some(match condition {
            None => true,
            Some(Condition::Literal(value) | Condition::ConstexprCall(value)) => value,
            Some(Condition::Exceeds(operand, bound)) => self.read(operand, frame)? > bound,
        })
    }
}
