//! Variables as trees: records, their members and elements, and what pointers point to.

use std::{iter, ops::Range};

use super::{
    tree::{Map, Motion, Program},
    variable::{Holder, Shape, Storage, VariableId},
};

/// One dimension of an array section, counted from 0.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) start: usize,
    pub(super) count: usize,
    pub(super) step: usize,
}

impl Program {
    fn declared_parts(&self, id: VariableId) -> impl Iterator<Item = VariableId> {
        let later = if self.variable(id).is_numeric() {
            0..0
        } else {
            id.0 + 1..self.variables.len()
        };
        later
            .map(VariableId)
            .filter(move |part| self.variable(*part).storage == Storage::Part(id))
    }

    pub(super) fn parts(&self, id: VariableId) -> Vec<VariableId> {
        let mut parts: Vec<_> = self.declared_parts(id).collect();
        if self.variable(id).shape == Shape::Records {
            parts.truncate(self.variable(id).length);
        }
        parts
    }

    /// The variable, and then all that is part of it or reached through it.
    pub(super) fn family(&self, id: VariableId) -> Vec<VariableId> {
        let inner = self
            .parts(id)
            .into_iter()
            .flat_map(|part| self.family(part));
        iter::once(id).chain(inner).collect()
    }

    /// The variable, its owner, that one's owner, and so on.
    pub(super) fn lineage(&self, id: VariableId) -> impl Iterator<Item = VariableId> {
        iter::successors(Some(id), |id| self.variable(*id).owner())
    }

    /// The variable that has a name in the source.
    pub(super) fn root(&self, id: VariableId) -> VariableId {
        self.lineage(id).last().unwrap_or(id)
    }

    /// The pointers on the way to a variable, innermost first.
    pub(super) fn pointers_to(&self, id: VariableId) -> impl Iterator<Item = VariableId> {
        self.lineage(id)
            .skip(1)
            .filter(|owner| self.variable(*owner).shape == Shape::Address)
    }

    /// The whole of the storage that a variable lies in: a root or a pointee.
    pub(super) fn object(&self, id: VariableId) -> VariableId {
        let around = self.lineage(id).skip(1);
        around
            .take_while(|owner| self.variable(*owner).shape != Shape::Address)
            .last()
            .unwrap_or(id)
    }

    pub(super) fn is_pointee(&self, id: VariableId) -> bool {
        self.object(id) == id && self.root(id) != id
    }

    /// Its place among its owner's parts.
    pub(super) fn position(&self, id: VariableId) -> usize {
        let siblings = self
            .variable(id)
            .owner()
            .into_iter()
            .flat_map(|owner| self.declared_parts(owner));
        siblings.take_while(|part| *part != id).count()
    }

    /// Whether it is still there, after the shrinker has shortened arrays of records.
    pub(super) fn exists(&self, id: VariableId) -> bool {
        self.lineage(id).all(|own| {
            self.variable(own)
                .owner()
                .is_none_or(|owner| self.parts(owner).contains(&own))
        })
    }

    /// The variable's counterpart in the first element of each array around it. Counterparts have
    /// one declaration.
    pub(super) fn prototype(&self, id: VariableId) -> VariableId {
        let Some(owner) = self.variable(id).owner() else {
            return id;
        };
        let position = match self.variable(owner).shape {
            Shape::Records => 0,
            _ => self.position(id),
        };
        self.declared_parts(self.prototype(owner))
            .nth(position)
            .unwrap_or(id)
    }

    pub(super) fn has_mapper(&self, id: VariableId) -> bool {
        self.family(id)
            .iter()
            .any(|own| self.variable(*own).mapper.is_some())
    }

    /// What a record's mapper lists, each with its map type.
    pub(super) fn mapper_items(&self, id: VariableId) -> Vec<(VariableId, Motion)> {
        let Some(mapper) = self.variable(id).mapper else {
            return Vec::new();
        };
        let parts = self.parts(id);
        let pointers = parts
            .iter()
            .filter(|part| self.variable(**part).shape == Shape::Address);
        let motion = if mapper.keeps_pointees {
            Motion::To
        } else {
            Motion::ToFrom
        };
        let pointees: Vec<_> = pointers
            .flat_map(|part| self.parts(*part))
            .map(|pointee| (pointee, motion))
            .collect();
        let own = if mapper.lists_members {
            parts
        } else {
            vec![id]
        };
        own.into_iter()
            .map(|item| (item, Motion::ToFrom))
            .chain(pointees)
            .collect()
    }

    /// The record whose mapper applies when a clause lists this variable.
    pub(super) fn record_of(&self, id: VariableId) -> VariableId {
        match self.variable(id).shape {
            Shape::Records => self.parts(id)[0],
            _ => id,
        }
    }

    /// The maps of numbers and pointers that a map stands for, after mappers. `is_listed` is false
    /// for an implicit map, to which named mappers do not apply.
    pub(super) fn expand(&self, map: &Map, is_listed: bool) -> Vec<Map> {
        let id = map.variable;
        let of = |variable, motion, is_listed| {
            self.expand(
                &Map {
                    variable,
                    motion,
                    section: None,
                    stride: None,
                    ..*map
                },
                is_listed,
            )
        };
        let members = || {
            self.parts(id)
                .into_iter()
                .flat_map(|part| of(part, map.motion, false))
                .collect()
        };
        let variable = self.variable(id);
        match variable.shape {
            Shape::Records => {
                let parts = self.parts(id);
                let elements = parts.get(self.cells(map)).unwrap_or_default();
                elements
                    .iter()
                    .flat_map(|element| of(*element, map.motion, is_listed))
                    .collect()
            }
            Shape::Record
                if variable
                    .mapper
                    .is_some_and(|mapper| is_listed || !mapper.is_named) =>
            {
                let items = self.mapper_items(id).into_iter();
                items
                    .flat_map(|(item, own)| match (own, map.motion) {
                        _ if item == id => members(),
                        (Motion::To, Motion::From) => of(item, Motion::Alloc, true),
                        (Motion::To, Motion::ToFrom) => of(item, Motion::To, true),
                        _ => of(item, map.motion, true),
                    })
                    .collect()
            }
            Shape::Record => members(),
            _ => vec![map.clone()],
        }
    }

    /// The cells that a map copies.
    pub(super) fn copied_cells(&self, map: &Map) -> impl Iterator<Item = usize> + use<> {
        let (cells, stride) = (self.cells(map), map.stride);
        let start = cells.start;
        cells.filter(move |cell| {
            stride.is_none_or(|stride| (cell - start) % stride.step < stride.run)
        })
    }

    /// The dimensions of a map's section, outermost first, or `None` if no section has its cells.
    pub(super) fn spans(&self, map: &Map) -> Option<Vec<Span>> {
        let variable = self.variable(map.variable);
        let Range { start, end } = self.cells(map);
        if start >= end || end > variable.length {
            return None;
        }
        let span = |start, count, step| Span { start, count, step };
        let length = end - start;
        match (variable.row, map.stride) {
            (None, None) => Some(vec![span(start, length, 1)]),
            (None, Some(stride)) => (stride.run == 1)
                .then(|| vec![span(start, length.div_ceil(stride.step), stride.step)]),
            (Some(row), None) if start % row + length <= row => {
                Some(vec![span(start / row, 1, 1), span(start % row, length, 1)])
            }
            (Some(row), None) => (start % row == 0 && end % row == 0)
                .then(|| vec![span(start / row, length / row, 1), span(0, row, 1)]),
            (Some(row), Some(stride)) => {
                let is_block = stride.step % row == 0
                    && start % row + stride.run <= row
                    && (length - 1) % stride.step + 1 >= stride.run;
                is_block.then(|| {
                    vec![
                        span(start / row, length.div_ceil(stride.step), stride.step / row),
                        span(start % row, stride.run, 1),
                    ]
                })
            }
        }
    }

    /// Whether the language can declare the variable with its parts.
    pub(super) fn is_declarable(&self, id: VariableId) -> bool {
        let (variable, parts) = (self.variable(id), self.parts(id));
        let is_held = !matches!(variable.holder, Holder::Plain | Holder::Reference);
        variable.is_well_formed()
            && variable.is_numeric() == parts.is_empty()
            && (!self.is_pointee(id) || variable.shape != Shape::Scalar && variable.row.is_none() && !is_held)
            // In Fortran, a pointer with a name of its own is a holder.
            && !(self.is_fortran() && variable.shape == Shape::Address && variable.owner().is_none())
            && parts.into_iter().all(|part| self.is_declarable(part))
    }
}
