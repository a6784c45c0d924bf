//! The restrictions that OpenMP puts on a directive's clauses.

use super::Scopes;
use crate::fuzz::{
    tree::{Clauses, Condition, Construct, Handle, Map, Motion, Statement},
    variable::{Holder, Shape, Storage, VariableId},
    work::{Clause, Leaf, Privacy, Work},
};

impl Scopes<'_> {
    pub(super) fn allows_clauses(
        &self,
        statement: &Statement,
        construct: Construct,
        clauses: &Clauses,
    ) -> bool {
        let maps = &clauses.maps;
        let fits = |(index, map): (usize, &Map)| {
            let mut others = maps.iter().enumerate().filter(|(other, _)| *other != index);
            self.allows_map(construct, clauses, map)
                && others.all(|(_, other)| self.allows_both(construct, map, other))
        };
        // On a combined directive, these clauses exclude a map.
        let is_private = |clause: &Clause| match clause {
            Clause::Private(Privacy::Plain | Privacy::First, id) => {
                maps.iter().any(|map| map.variable == *id)
            }
            _ => maps.iter().any(|map| {
                Some(map.variable) == clause.variable()
                    && (map.motion == Motion::Firstprivate || map.handle.is_some())
            }),
        };
        (statement.kind.is_region() || !maps.is_empty())
            && maps.iter().all(|map| self.program.exists(map.variable))
            && maps.iter().enumerate().all(fits)
            && !statement
                .combined()
                .is_some_and(|work| work.clauses.iter().any(is_private))
            && (!clauses.is_deferred || self.may_be_deferred(statement, construct, clauses))
    }

    fn allows_map(&self, construct: Construct, clauses: &Clauses, map: &Map) -> bool {
        let program = self.program;
        let (variable, root) = (program.variable(map.variable), program.root(map.variable));
        let (is_region, is_update) = (
            matches!(construct, Construct::Region { .. }),
            construct == Construct::Update,
        );
        let motion = match map.motion {
            Motion::To | Motion::From => !is_update || variable.may_be_updated(),
            Motion::ToFrom | Motion::Alloc => !is_update,
            Motion::Delete => construct == Construct::EnterExit,
            Motion::Firstprivate => {
                is_region && variable.may_be_firstprivate() && map.handle.is_none()
            }
        };
        let section = program.spans(map).is_some()
            && (map.section.is_none() || !matches!(variable.shape, Shape::Record | Shape::Address))
            && (map.stride.is_none()
                || is_update && map.section.is_some() && variable.shape == Shape::Array);
        let is_behind_root = variable.shape == Shape::Array
            && variable.owner() == Some(root)
            && program.is_pointee(map.variable);
        let handle = map.handle.is_none_or(|handle| {
            let is_whole =
                root == map.variable && variable.is_numeric() && variable.storage == Storage::Local;
            is_region
                && clauses.condition.is_none()
                && (is_behind_root || handle == Handle::Address && is_whole)
                && !(program.is_fortran() && map.section.is_some())
        });
        // OpenMP 5.1 does not say whether an update reaches a record's allocatable components.
        let is_held = |id: &VariableId| program.variable(*id).holder == Holder::Allocatable;
        let is_deep = is_update && program.family(map.variable)[1..].iter().any(is_held);
        motion && section && handle && !is_deep && variable.is_mappable()
    }

    /// Whether two maps may be on one directive.
    fn allows_both(&self, construct: Construct, map: &Map, other: &Map) -> bool {
        let program = self.program;
        let root = program.root(map.variable);
        if root != program.root(other.variable) {
            return true;
        }
        if map.variable == other.variable || map.handle.is_some() {
            return false;
        }
        // clang's front end holds an update to OpenMP 4.5's rules for items of one variable.
        let is_entangled = |id| {
            let shape = program.variable(id).shape;
            id == map.variable
                || shape == Shape::Records
                || shape == Shape::Address && program.is_pointee(id)
        };
        if construct == Construct::Update && program.lineage(other.variable).any(is_entangled) {
            return false;
        }
        let object = program.object(map.variable);
        let within = |id| {
            program
                .lineage(id)
                .take_while(move |own| program.object(*own) == object)
        };
        // Two elements of one array may not be named apart.
        let is_other_element = |own: VariableId| {
            let owner = program.variable(own).owner();
            owner.is_some_and(|owner| program.variable(owner).shape == Shape::Records)
                && within(other.variable).any(|id| Some(id) == owner)
                && within(other.variable).all(|id| id != own)
        };
        if within(map.variable).any(is_other_element) {
            return false;
        }
        let leaves = program.expand(map, true);
        let is_shared = |own: &Map| leaves.iter().any(|leaf| leaf.variable == own.variable);
        if !program.expand(other, true).iter().any(is_shared) {
            return true;
        }
        // Versions of OpenMP differ on whether a member gets its record's map type as well.
        let is_weaker = map.motion.copies_in() && !other.motion.copies_in()
            || map.motion.copies_out() && !other.motion.copies_out()
            || map.always && !other.always;
        let is_around = within(other.variable).any(|id| id == map.variable);
        construct != Construct::Update
            && map.motion != Motion::Delete
            && !program.has_mapper(root)
            && !(is_around && is_weaker)
    }

    /// A deferred directive must read nothing when it is met, since earlier ones may still run.
    fn may_be_deferred(
        &self,
        statement: &Statement,
        construct: Construct,
        clauses: &Clauses,
    ) -> bool {
        let program = self.program;
        let is_constant = !matches!(clauses.condition, Some(Condition::Exceeds(..)));
        let is_read = |map: &Map| map.motion == Motion::Firstprivate || map.handle.is_some();
        let mut roots = clauses
            .maps
            .iter()
            .map(|map| program.root(map.variable))
            .chain(self.free(statement, true));
        let has_pointers = |root| {
            let is_pointer = |id: &VariableId| {
                program.variable(*id).shape == Shape::Address
                    || program.variable(*id).holder != Holder::Plain
            };
            program.family(root)[1..].iter().any(is_pointer)
                || program.variable(root).shape == Shape::Address
                    && clauses.maps.iter().any(|map| map.variable == root)
        };
        !matches!(
            construct,
            Construct::Data
                | Construct::Region {
                    maps_scalars: false
                }
        ) && is_constant
            && statement.combined().is_none()
            && !clauses.maps.iter().any(is_read)
            && !roots.any(has_pointers)
    }

    pub(super) fn allows_work(&self, statement: &Statement, work: &Work) -> bool {
        let fits = |clause: &Clause| {
            let Some(id) = clause.variable() else {
                return true;
            };
            let variable = self.program.variable(id);
            let is_reducible = match clause {
                Clause::Reduction(operator, _, section) => {
                    let map = Map {
                        section: section.clone(),
                        ..Map::new(id, Motion::ToFrom)
                    };
                    operator.fits(variable.element)
                        && self.program.spans(&map).is_some()
                        && (section.is_none() || variable.shape == Shape::Array)
                }
                _ => true,
            };
            is_reducible
                && variable.storage == Storage::Local
                && variable.may_be_firstprivate()
                && !self.is_counter(id)
        };
        let owns_counter = |counter| self.owned(Some(statement.id)).contains(&counter);
        work.is_well_formed()
            && work.clauses.iter().all(fits)
            && work
                .nest
                .as_ref()
                .is_none_or(|nest| owns_counter(nest.counter))
            && (work.has_scope() || !statement.body.is_empty())
            && (!work.has(Leaf::Barrier) || statement.body.is_empty())
    }
}
