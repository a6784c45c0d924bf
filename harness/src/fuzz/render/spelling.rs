//! Writes the names of variables, and the expressions for their parts, cells and sections.

use super::number;
use crate::fuzz::{
    parts::Span,
    tree::{Map, Motion, Program},
    variable::{Form, Shape, Storage, Variable, VariableId},
};

#[derive(Clone, Copy)]
pub(super) struct Spelling<'p> {
    pub(super) program: &'p Program,
    pub(super) id: VariableId,
    pub(super) variable: &'p Variable,
}

impl<'p> Spelling<'p> {
    pub(super) fn of(program: &'p Program, id: VariableId) -> Self {
        Self {
            program,
            id,
            variable: program.variable(id),
        }
    }

    pub(super) fn parts(self) -> Vec<Self> {
        let parts = self.program.parts(self.id).into_iter();
        parts.map(|part| Self::of(self.program, part)).collect()
    }

    /// The records among its parts whose types need a definition, each after those that it uses.
    pub(super) fn record_types(self) -> Vec<Self> {
        let family = self.program.family(self.id).into_iter().rev();
        let own = family
            .filter(|id| self.program.prototype(*id) == *id)
            .map(|id| Self::of(self.program, id));
        own.filter(|part| part.variable.shape == Shape::Record)
            .collect()
    }

    pub(super) fn name(self) -> String {
        match self.variable.owner() {
            Some(_) => format!("m{}", self.program.prototype(self.id).0),
            None => format!("v{}", self.id.0),
        }
    }

    /// The name of a struct's or record's type, or of the type of an array's records.
    pub(super) fn type_name(self) -> String {
        format!(
            "T{}",
            self.program.prototype(self.program.record_of(self.id)).0
        )
    }

    pub(super) fn qualified_name(self) -> String {
        let (name, number) = (self.name(), self.id.0);
        match self.variable.storage {
            Storage::Global(Form::Namespaced, _) => format!("N{number}::{name}"),
            Storage::Global(Form::Member | Form::InlineMember | Form::ConstexprMember, _) => {
                format!("H{number}::{name}")
            }
            Storage::Global(Form::Template, _) => format!("{name}<0>"),
            _ => name,
        }
    }

    /// The first index of its innermost dimension.
    pub(super) fn lower_bound(self) -> isize {
        match (self.program.is_fortran(), self.variable.is_odd) {
            (true, true) => -2,
            (true, false) => 1,
            (false, _) => 0,
        }
    }

    /// The expression for it, if `start` is it or one of its owners, and is written as `name`.
    pub(super) fn path(self, start: VariableId, name: &str) -> String {
        let Some(owner) = self.variable.owner().filter(|_| self.id != start) else {
            return name.to_owned();
        };
        let owner = Self::of(self.program, owner);
        let outer = owner.path(start, name);
        match owner.variable.shape {
            Shape::Records => owner.cell(&outer, self.program.position(self.id), None),
            Shape::Address if self.is_single_pointee() => format!("{outer}[0]"),
            Shape::Address => outer,
            _ if self.program.is_fortran() => format!("{outer}%{}", self.name()),
            _ => match outer
                .strip_suffix("[0]")
                .filter(|_| owner.is_single_pointee())
            {
                Some(pointer) => format!("{pointer}->{}", self.name()),
                None => format!("{outer}.{}", self.name()),
            },
        }
    }

    fn is_single_pointee(self) -> bool {
        !self.program.is_fortran()
            && self.program.is_pointee(self.id)
            && matches!(self.variable.shape, Shape::Record | Shape::Address)
    }

    /// Takes one subscript for each dimension, outermost first.
    fn subscripted(self, name: &str, mut subscripts: Vec<String>) -> String {
        if self.program.is_fortran() {
            subscripts.reverse();
            format!("{name}({})", subscripts.join(", "))
        } else {
            format!("{name}[{}]", subscripts.join("]["))
        }
    }

    pub(super) fn cell(self, name: &str, cell: usize, index: Option<String>) -> String {
        let at = |cell: usize| (cell as isize + self.lower_bound()).to_string();
        let subscripts = match (self.variable.shape, self.variable.row, index) {
            (Shape::Scalar, ..) => return name.to_owned(),
            (Shape::Struct, ..) => return format!("{name}.m{cell}"),
            (_, Some(row), _) => vec![at(cell / row), at(cell % row)],
            (.., Some(index)) if at(cell) == "0" => vec![index],
            (.., Some(index)) => vec![format!("{} + {index}", at(cell))],
            _ => vec![at(cell)],
        };
        self.subscripted(name, subscripts)
    }

    /// What stands for a map in a clause's list.
    pub(super) fn item(self, name: &str, map: &Map) -> String {
        let is_unsized = !self.program.is_fortran()
            && (self.variable.shape == Shape::Pointer || self.program.is_pointee(self.id));
        if let Some(pointer) = name
            .strip_suffix("[0]")
            .filter(|_| self.is_single_pointee())
        {
            return format!("{pointer}[0:1]");
        }
        if map.section.is_none() && !is_unsized {
            return name.to_owned();
        }
        if matches!(self.variable.shape, Shape::Scalar | Shape::Struct) {
            let members: Vec<_> = self
                .program
                .cells(map)
                .map(|cell| self.cell(name, cell, None))
                .collect();
            return members.join(", ");
        }
        let spans = self.program.spans(map).unwrap_or_default();
        let span = |Span { start, count, step }| {
            let start = start as isize + self.lower_bound();
            let second = match self.program.is_fortran() {
                true => start + ((count - 1) * step) as isize,
                false => count as isize,
            };
            let [start, second] = [start, second].map(|bound| match bound {
                ..0 if map.is_dynamic => number(format!("({bound})"), true),
                _ => number(bound, map.is_dynamic),
            });
            if step == 1 {
                format!("{start}:{second}")
            } else {
                format!("{start}:{second}:{step}")
            }
        };
        self.subscripted(name, spans.into_iter().map(span).collect())
    }

    fn mapper_name(self) -> Option<String> {
        let record = self.program.record_of(self.id);
        let is_named = self.program.variable(record).mapper?.is_named;
        is_named.then(|| format!("deep{}", self.program.prototype(record).0))
    }

    pub(super) fn mapper_modifier(self) -> Option<String> {
        self.mapper_name().map(|name| format!("mapper({name})"))
    }

    /// The text of a record's `declare mapper` directive.
    pub(super) fn mapper(self) -> Option<String> {
        self.variable.mapper?;
        let clause = |(id, motion)| {
            let item = Self::of(self.program, id);
            let modifier = item
                .mapper_modifier()
                .filter(|_| id != self.id)
                .map(|own| own + ", ");
            let path = item.path(self.id, "x");
            let text = if id == self.id {
                path
            } else {
                item.item(&path, &Map::new(id, motion))
            };
            let motion = if motion == Motion::To { "to" } else { "tofrom" };
            format!(" map({}{motion} : {text})", modifier.unwrap_or_default())
        };
        let clauses: String = self
            .program
            .mapper_items(self.id)
            .into_iter()
            .map(clause)
            .collect();
        let name = self
            .mapper_name()
            .map(|name| name + " : ")
            .unwrap_or_default();
        let separator = if self.program.is_fortran() {
            " :: "
        } else {
            " "
        };
        Some(format!(
            "declare mapper({name}{}{separator}x){clauses}",
            self.type_name()
        ))
    }
}
