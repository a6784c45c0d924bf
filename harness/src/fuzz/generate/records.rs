//! The variables of the profile `maps`: arrays, records, arrays of records, and pointers to each.

use super::Builder;
use crate::fuzz::variable::{Declared, Form, Holder, Mapper, Shape, Storage, Variable, VariableId};

const MAX_DEPTH: usize = 3;

/// The kinds of variable that one test uses.
pub(super) struct Palette {
    shapes: Vec<Shape>,
    has_mappers: bool,
    has_holders: bool,
    has_odd_layouts: bool,
    has_globals: bool,
}

impl Palette {
    pub(super) fn new(builder: &mut Builder<'_>) -> Self {
        let random = &mut *builder.random;
        let shapes = [
            (Shape::Scalar, 80),
            (Shape::Record, 70),
            (Shape::Record, 40),
            (Shape::Address, 70),
            (Shape::Records, 30),
        ];
        Self {
            shapes: random.subset(Shape::Array, &shapes),
            has_mappers: random.percent(30),
            has_holders: random.percent(if builder.program.is_fortran() { 65 } else { 30 }),
            has_odd_layouts: random.percent(30),
            has_globals: random.percent(25),
        }
    }

    pub(super) fn root(&self, builder: &mut Builder<'_>) -> VariableId {
        let is_fortran = builder.program.is_fortran();
        let shape = match builder.random.pick(&self.shapes) {
            Shape::Address if is_fortran => Shape::Record,
            shape => shape,
        };
        let global = Storage::Global;
        let storage = match builder.random.within(0..6) {
            _ if !self.has_globals => Storage::Local,
            0 if matches!(shape, Shape::Scalar | Shape::Array) => {
                global(Form::Plain, Declared::List)
            }
            1 if matches!(shape, Shape::Scalar | Shape::Array) => {
                global(Form::Plain, Declared::Link)
            }
            2 | 3 if is_fortran && matches!(shape, Shape::Scalar | Shape::Array) => {
                global(Form::Common, Declared::No)
            }
            2 | 3 if !is_fortran && shape != Shape::Address => Storage::Field,
            _ => global(Form::Plain, Declared::No),
        };
        self.variable(builder, shape, storage, 0)
    }

    fn variable(
        &self,
        builder: &mut Builder<'_>,
        shape: Shape,
        storage: Storage,
        depth: usize,
    ) -> VariableId {
        let owner = match storage {
            Storage::Part(owner) => Some(builder.program.variable(owner).shape),
            _ => None,
        };
        let mut variable = Variable {
            element: builder.element(),
            shape,
            storage,
            first: builder.next_first() % 90,
            ..Variable::PLAIN
        };
        let (is_fortran, random) = (builder.program.is_fortran(), &mut *builder.random);
        match shape {
            Shape::Array if owner != Some(Shape::Address) && random.percent(25) => {
                let row = random.within(2..5);
                (variable.row, variable.length) = (Some(row), row * random.within(2..5));
            }
            Shape::Array => variable.length = random.within(2..10),
            Shape::Records => variable.length = random.within(2..4),
            Shape::Record if self.has_mappers && random.percent(70) => {
                variable.mapper = Some(Mapper {
                    is_named: random.percent(30),
                    lists_members: random.percent(35),
                    keeps_pointees: random.percent(20),
                });
            }
            _ => {}
        }
        let may_be_odd = match is_fortran {
            true => matches!(shape, Shape::Array | Shape::Records),
            // LLVM may load all of an aligned array's last word, which offgpu takes for an overrun.
            false => owner == Some(Shape::Record) || owner.is_none() && shape != Shape::Array,
        };
        variable.is_odd = may_be_odd && self.has_odd_layouts && random.percent(40);
        let holders: &[_] = match (storage, owner) {
            (Storage::Local, _) if is_fortran => &[
                Holder::Reference,
                Holder::Allocatable,
                Holder::FortranPointer,
            ],
            (Storage::Global(Form::Plain, Declared::No), _) if is_fortran => {
                &[Holder::Allocatable, Holder::FortranPointer]
            }
            (_, Some(Shape::Record)) if is_fortran => &[Holder::Allocatable],
            (Storage::Local, _) => &[Holder::Reference],
            _ => &[Holder::Plain],
        };
        let held = Variable {
            holder: random.pick(holders),
            ..variable
        };
        if self.has_holders && random.percent(60) && held.is_well_formed() {
            variable = held;
        }
        let id = builder.declare(variable);
        self.parts(builder, id, depth + 1);
        id
    }

    fn parts(&self, builder: &mut Builder<'_>, id: VariableId, depth: usize) {
        let Variable { shape, length, .. } = *builder.program.variable(id);
        let part = |builder: &mut Builder<'_>, shape| {
            self.variable(builder, shape, Storage::Part(id), depth)
        };
        match shape {
            Shape::Record => {
                for _ in 0..builder.random.within(2..5 - usize::from(depth > 1)) {
                    let shape = match builder.random.pick(&self.shapes) {
                        Shape::Record | Shape::Records if depth >= MAX_DEPTH - 1 => Shape::Scalar,
                        shape => shape,
                    };
                    part(builder, shape);
                }
            }
            Shape::Address => {
                let shape = match builder.random.pick(&self.shapes) {
                    Shape::Address
                        if builder.program.is_fortran() || builder.random.percent(60) =>
                    {
                        Shape::Array
                    }
                    shape if shape == Shape::Scalar || depth >= MAX_DEPTH => Shape::Array,
                    shape => shape,
                };
                part(builder, shape);
            }
            Shape::Records => {
                let first = self.variable(builder, Shape::Record, Storage::Part(id), depth - 1);
                for _ in 1..length {
                    copy(builder, first, id);
                }
            }
            _ => {}
        }
    }
}

/// Gives `owner` a part of the same type as `original`, with other values.
fn copy(builder: &mut Builder<'_>, original: VariableId, owner: VariableId) {
    let variable = Variable {
        storage: Storage::Part(owner),
        first: builder.next_first() % 90,
        ..*builder.program.variable(original)
    };
    let id = builder.declare(variable);
    for part in builder.program.parts(original) {
        copy(builder, part, id);
    }
}
