//! The grammar of the profile `maps`: nested data regions over records and pointers.

use std::ops::Range;

use super::{Builder, records::Palette};
use crate::fuzz::{
    tree::{
        Class, Clauses, Construct, Handle, Home, Kind, Linkage, Map, Member, Motion, Operand,
        Place, Statement, Stride, descendants,
    },
    variable::{Shape, Storage, VariableId},
};

const MAX_DEPTH: usize = 2;

/// The modifiers that one test uses.
struct Dialect {
    has_modifiers: bool,
    has_dynamic_bounds: bool,
    has_strides: bool,
    has_handles: bool,
    has_overlaps: bool,
    is_deferred: bool,
}

struct Generator<'b, 'r> {
    builder: &'b mut Builder<'r>,
    dialect: Dialect,
    roots: Vec<VariableId>,
}

pub(super) fn block(builder: &mut Builder<'_>) -> Vec<Statement> {
    let palette = Palette::new(builder);
    let roots: Vec<_> = (0..builder.random.within(1..4))
        .map(|_| palette.root(builder))
        .collect();
    let random = &mut *builder.random;
    let dialect = Dialect {
        has_modifiers: random.percent(50),
        has_dynamic_bounds: random.percent(40),
        has_strides: random.percent(25),
        has_handles: random.percent(25),
        has_overlaps: random.percent(25),
        is_deferred: random.percent(20),
    };
    let has_field = roots
        .iter()
        .any(|id| builder.program.variable(*id).storage == Storage::Field);
    let mut generator = Generator {
        builder,
        dialect,
        roots,
    };
    let body = generator.host_block(&[], 0);
    if !has_field {
        return body;
    }
    let method = Class {
        member: Member::Method,
        template: false,
        virtual_base: false,
        out_of_line: false,
        derived: false,
    };
    vec![builder.statement(Kind::Call(Home::Class(method), vec![1]), body)]
}

impl Generator<'_, '_> {
    fn percent(&mut self, chance: usize) -> bool {
        self.builder.random.percent(chance)
    }

    /// `present` has the items of the data regions around the block.
    fn host_block(&mut self, present: &[Map], depth: usize) -> Vec<Statement> {
        let mut block = Vec::new();
        for _ in 0..self.builder.random.within(2..4 + usize::from(depth == 1)) {
            let statement = self.host_statement(present, depth);
            let targets = descendants(std::slice::from_ref(&statement))
                .into_iter()
                .filter_map(|own| match own.kind {
                    Kind::Assign { target, .. } if !statement.body.is_empty() => {
                        Some(target.variable)
                    }
                    _ => None,
                });
            let mut changed: Vec<_> = targets.collect();
            if let Kind::Directive(Construct::Update, clauses) = &statement.kind {
                changed.extend(
                    self.numbers(&clauses.maps)
                        .iter()
                        .take(2)
                        .map(|map| map.variable),
                );
            }
            changed.sort_unstable();
            changed.dedup();
            // A check would end a chain of deferred directives.
            changed.retain(|_| depth == 0 || !statement.kind.is_deferred());
            block.push(statement);
            block.extend(changed.into_iter().map(|id| self.builder.check(id)));
        }
        block
    }

    fn host_statement(&mut self, present: &[Map], depth: usize) -> Statement {
        let construct = match self.builder.random.within(0..10) {
            0..5 if depth == 0 => self
                .builder
                .random
                .pick(&[Construct::Data, Construct::EnterExit]),
            0 if depth < MAX_DEPTH => self
                .builder
                .random
                .pick(&[Construct::Data, Construct::EnterExit]),
            1 | 2 if !present.is_empty() => Construct::Update,
            3 if !self.numbers(present).is_empty() => {
                return self.assignment(&self.numbers(present));
            }
            5 if depth < MAX_DEPTH => {
                let body = self.host_block(present, depth + 1);
                return self
                    .builder
                    .statement(Kind::Call(Home::Function(Linkage::External), vec![1]), body);
            }
            _ => Construct::Region {
                maps_scalars: self.dialect.is_deferred,
            },
        };
        let (maps, implicit) = self.maps(construct, present);
        let all = [present, &maps, &implicit].concat();
        let body = match construct {
            Construct::Update => Vec::new(),
            Construct::Region { .. } => {
                // A region reaches no more of a variable than its own clauses name.
                let mut numbers = self.numbers(&[&maps[..], &implicit].concat());
                let named: Vec<_> = numbers.iter().map(|map| map.variable).collect();
                numbers.extend(
                    self.numbers(present)
                        .into_iter()
                        .filter(|map| !named.contains(&map.variable)),
                );
                let count = if numbers.is_empty() {
                    0
                } else {
                    self.builder.random.within(1..5)
                };
                (0..count).map(|_| self.assignment(&numbers)).collect()
            }
            _ => self.host_block(&all, depth + 1),
        };
        let program = &self.builder.program;
        let is_plain = |root: &VariableId| {
            program.family(*root)[1..]
                .iter()
                .all(|id| program.variable(*id).shape != Shape::Address)
        };
        let is_deferred = self.dialect.is_deferred
            && construct != Construct::Data
            && self.roots.iter().all(is_plain);
        self.builder.statement(
            Kind::Directive(
                construct,
                Clauses {
                    is_deferred,
                    condition: None,
                    maps,
                },
            ),
            body,
        )
    }

    /// The scalars and arrays that some maps stand for.
    fn numbers(&self, maps: &[Map]) -> Vec<Map> {
        let program = &self.builder.program;
        let leaves = maps.iter().flat_map(|map| program.expand(map, true));
        leaves
            .filter(|map| program.variable(map.variable).is_numeric())
            .collect()
    }

    fn assignment(&mut self, numbers: &[Map]) -> Statement {
        let [target, source] = [(); 2].map(|()| {
            let map = self.builder.random.pick(numbers);
            Place::new(
                map.variable,
                self.builder.random.within(self.builder.program.cells(&map)),
            )
        });
        let kind = Kind::Assign {
            target,
            accumulates: self.percent(50),
            source: self.percent(50).then_some(Operand::Place(source)),
            constant: self.builder.random.number(1..20),
        };
        self.builder.statement(kind, Vec::new())
    }

    /// A directive's maps, and those that it is expected to make implicitly.
    fn maps(&mut self, construct: Construct, present: &[Map]) -> (Vec<Map>, Vec<Map>) {
        use Motion::{Alloc, Delete, From, To, ToFrom};
        let (is_region, is_update) = (
            matches!(construct, Construct::Region { .. }),
            construct == Construct::Update,
        );
        let (mut maps, mut implicit) = (Vec::new(), Vec::new());
        for root in self.roots.clone() {
            let outer = present
                .iter()
                .filter(|map| self.builder.program.root(map.variable) == root);
            let outer: Vec<_> = outer.cloned().collect();
            let mut own = Vec::new();
            if !outer.is_empty() {
                own = self.again(&outer, is_update);
            } else if is_region && self.percent(20) {
                implicit.push(Map::new(root, ToFrom));
            } else if !is_update && self.percent(80) {
                self.cover(root, is_region, &mut own);
            }
            let motions: &[_] = match construct {
                Construct::Update => &[To, From],
                Construct::EnterExit if outer.is_empty() => &[ToFrom, ToFrom, ToFrom, To, Delete],
                _ => &[ToFrom, ToFrom, ToFrom, ToFrom, ToFrom, To, To, From, Alloc],
            };
            let (usual, is_alone) = (self.builder.random.pick(motions), own.len() == 1);
            for mut map in own {
                let program = &self.builder.program;
                let has_pointers = program
                    .expand(&map, true)
                    .iter()
                    .any(|own| program.variable(own.variable).shape == Shape::Address);
                map.motion = match self.builder.random.pick(motions) {
                    own if own != Delete && usual != Delete && self.percent(25) => own,
                    _ => usual,
                };
                if map.motion == From && has_pointers && !is_update {
                    map.motion = ToFrom;
                }
                let has_modifiers = self.dialect.has_modifiers;
                map.always = has_modifiers
                    && !is_update
                    && matches!(map.motion, To | From | ToFrom)
                    && self.percent(30);
                map.present = has_modifiers && map.present && self.percent(30);
                map.is_dynamic = self.dialect.has_dynamic_bounds && self.percent(60);
                if is_region && is_alone && self.dialect.has_handles && !self.dialect.is_deferred {
                    map.handle = self.handle(&map);
                }
                maps.push(map);
            }
        }
        for index in 1..maps.len() {
            if self.percent(40) {
                maps.swap(index, self.builder.random.within(0..index));
            }
        }
        (maps, implicit)
    }

    fn handle(&mut self, map: &Map) -> Option<Handle> {
        let program = &self.builder.program;
        let (variable, root) = (program.variable(map.variable), program.root(map.variable));
        let is_whole =
            variable.storage == Storage::Local && !(program.is_fortran() && map.section.is_some());
        match variable.is_numeric() {
            true if variable.owner() == Some(root) && program.is_pointee(map.variable) => Some(
                self.builder
                    .random
                    .pick(&[Handle::Pointer, Handle::Pointer, Handle::Address]),
            ),
            true if is_whole => Some(Handle::Address),
            _ => None,
        }
    }

    /// Maps some of what is present again, and perhaps a pointee that is not present yet.
    fn again(&mut self, outer: &[Map], is_update: bool) -> Vec<Map> {
        let program = &self.builder.program;
        let leaves: Vec<_> = outer
            .iter()
            .flat_map(|map| program.expand(map, true))
            .collect();
        let is_pointer = |map: &&Map| program.variable(map.variable).shape == Shape::Address;
        let mut absent: Vec<_> = leaves
            .iter()
            .filter(is_pointer)
            .map(|map| program.parts(map.variable)[0])
            .collect();
        absent.retain(|pointee| {
            leaves
                .iter()
                .all(|map| program.object(map.variable) != *pointee)
        });
        let choices = if self.percent(50) {
            outer.to_vec()
        } else {
            self.numbers(outer)
        };
        let mut maps: Vec<Map> = Vec::new();
        for _ in 0..self
            .builder
            .random
            .within(usize::from(is_update)..3)
            .min(choices.len())
        {
            let chosen = self.builder.random.pick(&choices);
            let mut map = Map {
                section: chosen.section,
                present: true,
                ..Map::new(chosen.variable, Motion::ToFrom)
            };
            if self.percent(50) {
                self.narrow(&mut map, is_update);
            }
            if maps.iter().all(|own| own.variable != map.variable) {
                maps.push(map);
            }
        }
        if !is_update && !absent.is_empty() && self.percent(60) {
            let pointee = self.builder.random.pick(&absent);
            self.cover(pointee, false, &mut maps);
        }
        maps
    }

    /// Adds maps for some or all of a variable and of what it points to.
    fn cover(&mut self, id: VariableId, is_region: bool, maps: &mut Vec<Map>) {
        let program = &self.builder.program;
        let (shape, parts, is_fortran) = (
            program.variable(id).shape,
            program.parts(id),
            program.is_fortran(),
        );
        let (is_root, is_in_root) = (
            program.root(id) == id,
            program.object(id) == program.root(id),
        );
        let mut whole = Map::new(id, Motion::ToFrom);
        match shape {
            Shape::Address => {
                let is_implied = is_root || is_in_root && (is_region || is_fortran);
                if !is_implied || !is_fortran && self.percent(30) {
                    maps.extend((!is_fortran).then_some(whole));
                }
                self.cover(parts[0], is_region, maps);
            }
            Shape::Record if self.percent(45) => {
                let first = self.builder.random.pick(&parts);
                for part in parts {
                    if part == first || self.percent(60) {
                        self.cover(part, is_region, maps);
                    }
                }
            }
            Shape::Records if self.percent(25) => {
                let element = self.builder.random.pick(&parts);
                self.cover(element, is_region, maps);
            }
            _ => {
                if self.percent(50) {
                    self.narrow(&mut whole, false);
                }
                self.follow(&whole, maps);
            }
        }
    }

    /// Adds a map, and maps for some pointees of the pointers that it brings.
    fn follow(&mut self, whole: &Map, maps: &mut Vec<Map>) {
        maps.push(whole.clone());
        let leaves = self.builder.program.expand(whole, true);
        for leaf in &leaves {
            let program = &self.builder.program;
            let is_left = |pointee: &VariableId| {
                leaves
                    .iter()
                    .all(|own| program.object(own.variable) != *pointee)
            };
            let may_overlap = program.variable(whole.variable).shape == Shape::Record
                && !program.has_mapper(program.root(whole.variable));
            match program.parts(leaf.variable).into_iter().find(is_left) {
                Some(pointee) if self.percent(65) => self.cover(pointee, false, maps),
                None if may_overlap && self.dialect.has_overlaps && self.percent(30) => {
                    let mut member = Map::new(leaf.variable, Motion::ToFrom);
                    if self.percent(50) {
                        self.narrow(&mut member, false);
                    }
                    maps.push(member);
                }
                _ => {}
            }
        }
    }

    /// Makes a map of an array name a section within its cells.
    fn narrow(&mut self, map: &mut Map, may_stride: bool) {
        let program = &self.builder.program;
        let (variable, Range { start, end }) =
            (*program.variable(map.variable), program.cells(map));
        if !matches!(variable.shape, Shape::Array | Shape::Records) {
            return;
        }
        for _ in 0..20 {
            let random = &mut *self.builder.random;
            let first = random.within(start..end);
            let stride = match variable.row {
                Some(row) => Stride {
                    step: row * random.within(1..3),
                    run: random.within(1..row),
                },
                None => Stride {
                    step: random.within(2..4),
                    run: 1,
                },
            };
            let is_strided =
                may_stride && self.dialect.has_strides && variable.shape == Shape::Array;
            let narrowed = Map {
                section: Some(first..random.within(first..end) + 1),
                stride: is_strided.then_some(stride),
                ..map.clone()
            };
            if self.builder.program.spans(&narrowed).is_some() {
                *map = narrowed;
                return;
            }
        }
    }
}
