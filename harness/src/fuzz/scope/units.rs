//! Which translation unit holds each routine and global of a program that has several.
//!
//! Inline functions, templates and classes are seen by every unit, as if from a header.

use super::{Enclosing, Scopes};
use crate::{
    fuzz::{
        tree::{Home, Kind, Linkage, Program, Statement, StatementId},
        variable::{Declared, Form, Storage, VariableId},
    },
    model::Packaging,
};

/// A set of units, with a bit for each.
#[derive(Clone, Copy, Default)]
pub(in crate::fuzz) struct Units(pub(super) u8);

impl Units {
    pub(super) fn around(path: &[Enclosing]) -> Self {
        path.last().map_or(Self(1), |routine| routine.units)
    }
}

impl Program {
    fn has_libraries(&self) -> bool {
        self.units.contains(&Packaging::SharedLibrary)
    }

    /// The unit that defines a routine with external linkage, or that makes one call of any other.
    /// Device code cannot call into another library, so there it stays with its caller.
    pub(in crate::fuzz) fn unit_of(
        &self,
        routine: StatementId,
        argument: u32,
        on_device: bool,
    ) -> Option<usize> {
        let is_spread = !(self.units.is_empty() || on_device && self.has_libraries());
        is_spread.then(|| (routine.0 + argument as usize) % (self.units.len() + 1))
    }

    /// The units that a routine's body is compiled in, if those are not its caller's.
    pub(super) fn units_of(&self, statement: &Statement, on_device: bool) -> Option<Units> {
        let arguments: &[u32] = match &statement.kind {
            Kind::Call(Home::Function(Linkage::External | Linkage::DeclareTarget), _) => &[0],
            Kind::Call(home, arguments) if home.is_hoisted() => arguments,
            _ => return None,
        };
        let bits = arguments.iter().try_fold(0, |bits, argument| {
            Some(bits | 1 << self.unit_of(statement.id, *argument, on_device)?)
        });
        bits.map(Units)
    }

    /// Each shared library has a device image of its own, and the other units have one together.
    fn image(&self, unit: usize) -> usize {
        match unit.checked_sub(1).map(|index| self.units[index]) {
            Some(Packaging::SharedLibrary) => unit,
            _ => 0,
        }
    }
}

impl Scopes<'_> {
    /// The unit that defines a global that is not inline.
    pub(in crate::fuzz) fn defining_unit(&self, id: VariableId) -> usize {
        if self.program.has_libraries() && self.program.variable(id).declared() != Declared::No {
            self.users[&id].0.trailing_zeros() as usize
        } else {
            id.0 % (self.program.units.len() + 1)
        }
    }

    /// Whether all of the code inside `path` sees the same copy of a variable on the device.
    pub(super) fn is_in_image(&self, id: VariableId, path: &[Enclosing]) -> bool {
        let (program, variable) = (self.program, self.program.variable(id));
        match variable.storage {
            _ if program.units.is_empty() || variable.is_constant() => true,
            Storage::Global(Form::Static, _) => false,
            _ if variable.declared() == Declared::No || !program.has_libraries() => true,
            Storage::Global(Form::Inline | Form::InlineMember | Form::Template, _) => false,
            _ => {
                let mut units =
                    (0..=program.units.len()).filter(|unit| Units::around(path).0 & 1 << unit != 0);
                units.all(|unit| program.image(unit) == program.image(self.defining_unit(id)))
            }
        }
    }
}
