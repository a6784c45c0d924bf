//! The variables of a generated program.

use std::ops::Range;

/// An index into the program's variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct VariableId(pub(super) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Variable {
    pub(super) element: Element,
    pub(super) shape: Shape,
    /// How many numbers it holds, or how many elements if it is an array of records.
    pub(super) length: usize,
    pub(super) storage: Storage,
    pub(super) initializer: Initializer,
    /// Its cells count up from this number, if the initializer sets them.
    pub(super) first: u32,
    /// The length of a row, if it is an array of rank two.
    pub(super) row: Option<usize>,
    pub(super) holder: Holder,
    /// In C++ it has `alignas(32)`. In Fortran its lower bound is not 1.
    pub(super) is_odd: bool,
    pub(super) mapper: Option<Mapper>,
}

/// How a variable's name leads to its storage. The model treats them all alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Holder {
    Plain,
    /// A reference in C++. In Fortran, routines take it as an array of assumed shape.
    Reference,
    Allocatable,
    FortranPointer,
}

/// A `declare mapper` for a record's type. It maps the record and what its own pointers point to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mapper {
    /// A named mapper is used only where a clause lists a record of its type.
    pub(super) is_named: bool,
    /// Whether it lists each member, and not the record as a whole.
    pub(super) lists_members: bool,
    /// Whether the pointees' map type is `to`, and not `tofrom`.
    pub(super) keeps_pointees: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element {
    Char,
    Short,
    Int,
    Long,
    Double,
    Unsigned,
    Float,
    Bool,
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
    /// A struct or derived type, whose members are variables of their own.
    Record,
    /// An array of records, whose elements are variables of their own.
    Records,
    /// A pointer that is itself storage, and so can be mapped and attached. Its one part is the
    /// pointee.
    Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Storage {
    /// Declared in the innermost routine that holds all its uses.
    Local,
    /// Like a local, but a data member if that routine has a `this`.
    Field,
    Global(Form, Declared),
    /// A member, an element or the pointee of this variable.
    Part(VariableId),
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
    Common,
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
    /// A local `int`.
    pub(super) const PLAIN: Self = Self {
        element: Element::Int,
        shape: Shape::Scalar,
        length: 1,
        storage: Storage::Local,
        initializer: Initializer::Full,
        first: 1,
        row: None,
        holder: Holder::Plain,
        is_odd: false,
        mapper: None,
    };

    pub(super) fn owner(&self) -> Option<VariableId> {
        match self.storage {
            Storage::Part(owner) => Some(owner),
            _ => None,
        }
    }

    /// Whether it holds numbers, and has no parts.
    pub(super) fn is_numeric(&self) -> bool {
        !matches!(self.shape, Shape::Record | Shape::Records | Shape::Address)
    }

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
            && !matches!(self.storage, Storage::Field | Storage::Part(_))
            && !self.has_constructor()
    }

    pub(super) fn element_of(&self, cell: usize) -> Element {
        if self.shape == Shape::Struct && cell == 0 {
            Element::Char
        } else {
            self.element
        }
    }

    pub(super) fn initial_values(&self) -> Vec<u32> {
        let value = |cell| match (self.initializer, cell) {
            (Initializer::Zero, _) | (Initializer::Partial, 1..) => 0,
            _ => self.first + cell as u32,
        };
        self.cells().map(value).collect()
    }

    /// Whether C++ and OpenMP allow this combination.
    pub(super) fn is_well_formed(&self) -> bool {
        let shape = match self.shape {
            Shape::Scalar => self.length == 1 && self.initializer != Initializer::Partial,
            Shape::Array | Shape::Struct | Shape::Record | Shape::Records => true,
            Shape::Address => self.length == 1 && self.storage != Storage::Field,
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
            Storage::Local | Storage::Field | Storage::Part(_) => true,
        };
        let rank = self
            .row
            .is_none_or(|row| self.shape == Shape::Array && self.length.is_multiple_of(row));
        let holder = match self.holder {
            Holder::Plain => true,
            Holder::Reference => self.storage == Storage::Local,
            Holder::Allocatable | Holder::FortranPointer => {
                matches!(self.shape, Shape::Array | Shape::Record | Shape::Records)
            }
        };
        let fits = self
            .initial_values()
            .iter()
            .all(|value| *value <= self.element.limit());
        shape
            && initializer
            && declaration
            && rank
            && holder
            && (fits || self.element != Element::Bool)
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
            Self::Bool => 1,
            Self::Char => 127,
            _ => 30_000,
        }
    }

    pub(super) fn is_real(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }
}
