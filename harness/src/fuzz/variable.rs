//! The variables of a generated program.

use std::ops::Range;

/// An index into the program's variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct VariableId(pub(super) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Variable {
    pub(super) element: Element,
    pub(super) shape: Shape,
    /// How many numbers it holds.
    pub(super) length: usize,
    pub(super) storage: Storage,
    pub(super) initializer: Initializer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element {
    Char,
    Short,
    Int,
    Long,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Scalar,
    Array,
    /// Its first member is a `char`, so that it has padding.
    Struct,
    Vla,
    /// A pointer to an array that is never named.
    Pointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Storage {
    /// Declared in the innermost routine that holds all its uses.
    Local,
    /// Like a local, but a data member if that routine has a `this`.
    Field,
    Global(Form, Declared),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Plain,
    Static,
    Inline,
    Constexpr,
    Namespaced,
    Member,
    InlineMember,
    ConstexprMember,
    Template,
}

/// How a global is named by `declare target`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Declared {
    No,
    Block,
    List,
    Link,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Initializer {
    Full,
    /// Only the first cell has an initializer.
    Partial,
    Zero,
    /// The first number comes from a call.
    Dynamic,
    Constructor,
    /// A constructor and a destructor.
    Destructor,
}

impl Variable {
    pub(super) fn cells(&self) -> Range<usize> {
        0..self.length
    }

    pub(super) fn declared(&self) -> Declared {
        match self.storage {
            Storage::Global(_, declared) => declared,
            _ => Declared::No,
        }
    }

    pub(super) fn is_global(&self) -> bool {
        matches!(self.storage, Storage::Global(..))
    }

    /// Whether the device has its own copy for the whole run.
    pub(super) fn is_resident(&self) -> bool {
        matches!(self.declared(), Declared::Block | Declared::List)
    }

    pub(super) fn is_constant(&self) -> bool {
        matches!(
            self.storage,
            Storage::Global(Form::Constexpr | Form::ConstexprMember, _)
        )
    }

    pub(super) fn has_constructor(&self) -> bool {
        matches!(
            self.initializer,
            Initializer::Constructor | Initializer::Destructor
        )
    }

    /// Whether a clause may name it. A declare-target variable with internal linkage gets no entry,
    /// so the runtime cannot pair its two copies, and a clause's effect on it is unspecified.
    pub(super) fn is_mappable(&self) -> bool {
        let is_static = matches!(self.storage, Storage::Global(Form::Static, _));
        !(self.is_constant() || is_static && self.is_resident())
    }

    /// `target update` needs a declare-target variable to be visible, even one that is linked.
    pub(super) fn may_be_updated(&self) -> bool {
        self.is_mappable() && self.storage != Storage::Global(Form::Static, Declared::Link)
    }

    pub(super) fn may_be_firstprivate(&self) -> bool {
        matches!(self.shape, Shape::Scalar | Shape::Array | Shape::Struct)
            && self.declared() == Declared::No
            && self.storage != Storage::Field
            && !self.has_constructor()
    }

    pub(super) fn element_of(&self, cell: usize) -> Element {
        if self.shape == Shape::Struct && cell == 0 {
            Element::Char
        } else {
            self.element
        }
    }

    pub(super) fn initial_values(&self, id: VariableId) -> Vec<u32> {
        let value = |cell| match (self.initializer, cell) {
            (Initializer::Zero, _) | (Initializer::Partial, 1..) => 0,
            _ => (id.0 + cell + 1) as u32,
        };
        self.cells().map(value).collect()
    }

    /// Whether C++ and OpenMP allow this combination.
    pub(super) fn is_well_formed(&self) -> bool {
        let shape = match self.shape {
            Shape::Scalar => self.length == 1 && self.initializer != Initializer::Partial,
            Shape::Array | Shape::Struct => true,
            Shape::Pointer => self.storage == Storage::Local,
            Shape::Vla => self.storage == Storage::Local && self.initializer == Initializer::Full,
        };
        let initializer = match self.initializer {
            Initializer::Full | Initializer::Partial | Initializer::Zero => true,
            Initializer::Dynamic => self.is_global() && !self.is_constant(),
            Initializer::Constructor | Initializer::Destructor => {
                self.is_global() && !self.is_constant() && self.shape == Shape::Struct
            }
        };
        let declaration = match self.storage {
            // A `declare target` list does not make the variable's destructor a device function.
            Storage::Global(_, Declared::List) if self.initializer == Initializer::Destructor => {
                false
            }
            Storage::Global(form, declared) => form.admits(declared),
            Storage::Local | Storage::Field => true,
        };
        shape && initializer && declaration
    }
}

impl Form {
    pub(super) fn admits(self, declared: Declared) -> bool {
        match self {
            // A list cannot name a specialization.
            Self::Template => matches!(declared, Declared::No | Declared::Block),
            Self::Constexpr | Self::ConstexprMember => {
                matches!(declared, Declared::Block | Declared::List)
            }
            _ => true,
        }
    }
}

impl Element {
    /// The largest number that the model lets it hold, so that no sum overflows or rounds.
    pub(super) fn limit(self) -> u32 {
        match self {
            Self::Char => 127,
            _ => 30_000,
        }
    }
}
