//! A generated program as a tree. Host code and device code share one grammar.

use std::ops::Range;

use super::{
    variable::{Variable, VariableId},
    work::{Operator, Work},
};
use crate::model::{CommonFlags, Language, Packaging};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Program {
    pub(super) language: Language,
    pub(super) flags: CommonFlags,
    /// The translation units after the first.
    pub(super) units: Vec<Packaging>,
    /// A variable that no statement names is left out of the source.
    pub(super) variables: Vec<Variable>,
    pub(super) main: Vec<Statement>,
}

/// A statement's unique number, which also appears in the names that the statement declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct StatementId(pub(super) usize);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Statement {
    pub(super) id: StatementId,
    pub(super) kind: Kind,
    pub(super) body: Vec<Statement>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// `target = source + constant`, or with `+=`.
    Assign {
        target: Place,
        accumulates: bool,
        source: Option<Operand>,
        constant: u32,
    },
    /// Compares a number on the host with the model's.
    Check(Place),
    /// Like `Check`, for a weighted sum of all the cells of an array.
    Digest(VariableId),
    /// `target = target OPERATOR term`, where the term follows from `source % modulus`.
    Combine {
        target: Place,
        operator: Operator,
        source: Place,
        modulus: u32,
        is_atomic: bool,
    },
    /// A construct in device code that starts threads or shares out work, or a plain loop nest.
    Work(Work),
    Directive(Construct, Clauses),
    Guard(Guard),
    /// Defines a routine with this body, and calls it once with each argument.
    Call(Home, Vec<u32>),
    /// Puts the body's directives on one line.
    Lines(Layout),
}

/// One cell of a variable: a scalar itself, an array element or a struct member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub(super) variable: VariableId,
    pub(super) cell: usize,
    /// A loop's counter, which is added to `cell`.
    pub(super) index: Option<VariableId>,
}

impl Place {
    pub(super) const fn new(variable: VariableId, cell: usize) -> Self {
        Self {
            variable,
            cell,
            index: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operand {
    Place(Place),
    /// The innermost routine's argument: a constant in a template, and `argc` in `main`.
    Argument,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Condition {
    Literal(bool),
    ConstexprCall(bool),
    Exceeds(Operand, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Construct {
    /// `target`, perhaps with `defaultmap(tofrom : scalar)`.
    Region {
        maps_scalars: bool,
    },
    Data,
    /// `enter data` before the body and `exit data` after it.
    EnterExit,
    Update,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Clauses {
    /// `nowait`, with a `depend` that keeps the deferred directives in order.
    pub(super) is_deferred: bool,
    pub(super) condition: Option<Condition>,
    /// At most one for each variable.
    pub(super) maps: Vec<Map>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Map {
    pub(super) variable: VariableId,
    /// Elements or members; `None` names the whole variable.
    pub(super) section: Option<Range<usize>>,
    pub(super) motion: Motion,
    pub(super) always: bool,
    pub(super) present: bool,
    /// Whether the section's bounds are known only at run time.
    pub(super) is_dynamic: bool,
    pub(super) stride: Option<Stride>,
    pub(super) handle: Option<Handle>,
}

/// The section holds `run` cells out of every `step`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stride {
    pub(super) step: usize,
    pub(super) run: usize,
}

/// The map is on a `target data` around the region, which hands over the device's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Handle {
    /// `use_device_ptr` and `is_device_ptr`.
    Pointer,
    /// `use_device_addr` and `has_device_addr`.
    Address,
}

impl Map {
    pub(super) fn new(variable: VariableId, motion: Motion) -> Self {
        Self {
            variable,
            section: None,
            motion,
            always: false,
            present: false,
            is_dynamic: false,
            stride: None,
            handle: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Motion {
    To,
    From,
    ToFrom,
    Alloc,
    /// `to` on entry, and `delete` on exit.
    Delete,
    Firstprivate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Guard {
    If(Condition),
    /// It is written as a plain `if` in device code, and if the condition is not a constant
    /// expression.
    IfConstexpr(Condition),
    Else(Condition),
    Loop(u32),
    /// The body follows a `break`.
    Unreachable,
}

/// The kind of routine that holds a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Home {
    Function(Linkage),
    /// A function template, whose template argument is the routine's argument.
    Template,
    /// A template whose argument is a namespace-scope lambda that returns the number.
    Functor,
    Class(Class),
    Lambda {
        generic: bool,
    },
    GlobalLambda,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Linkage {
    External,
    Static,
    Inline,
    DeclareTarget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Class {
    pub(super) member: Member,
    pub(super) template: bool,
    pub(super) virtual_base: bool,
    pub(super) out_of_line: bool,
    /// The object is of a derived class, which uses the base variants of constructor and destructor.
    pub(super) derived: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Member {
    Method,
    Static,
    Constructor,
    Destructor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    OneLine,
    Macro,
    /// `#line` before each directive, perhaps naming a file that does not exist.
    Renumbered {
        line: u32,
        missing_file: bool,
    },
}

impl Program {
    pub(super) fn new(language: Language) -> Self {
        Self {
            language,
            flags: CommonFlags::default(),
            units: Vec::new(),
            variables: Vec::new(),
            main: Vec::new(),
        }
    }

    pub(super) fn is_fortran(&self) -> bool {
        self.language == Language::Fortran
    }

    pub(super) fn extension(&self) -> &'static str {
        if self.is_fortran() { "f90" } else { "cpp" }
    }

    pub(super) fn comment(&self) -> &'static str {
        self.language.directive_marker().trim_end_matches('@')
    }

    /// The same program with another body of `main`.
    pub(super) fn with_main(&self, main: Vec<Statement>) -> Self {
        Self {
            units: self.units.clone(),
            variables: self.variables.clone(),
            flags: self.flags.clone(),
            main,
            ..*self
        }
    }

    /// Each statement of `main` as a program of its own.
    pub(super) fn tests(&self) -> impl Iterator<Item = Self> {
        self.main
            .iter()
            .map(|test| self.with_main(vec![test.clone()]))
    }

    pub(super) fn variable(&self, id: VariableId) -> &Variable {
        &self.variables[id.0]
    }

    pub(super) fn cells(&self, map: &Map) -> Range<usize> {
        let whole = || self.variable(map.variable).cells();
        map.section.clone().unwrap_or_else(whole)
    }

    /// Replaces a statement by any number of others.
    pub(super) fn replace(&mut self, id: StatementId, others: &[Statement]) {
        fn within(block: &mut Vec<Statement>, id: StatementId, others: &[Statement]) {
            match block.iter().position(|statement| statement.id == id) {
                Some(index) => drop(block.splice(index..=index, others.iter().cloned())),
                None => {
                    for statement in block {
                        within(&mut statement.body, id, others);
                    }
                }
            }
        }
        within(&mut self.main, id, others);
    }
}

/// Every statement of a block, each before those inside it.
pub(super) fn descendants(block: &[Statement]) -> Vec<&Statement> {
    block
        .iter()
        .flat_map(|statement| [statement].into_iter().chain(descendants(&statement.body)))
        .collect()
}

impl Statement {
    /// The construct that this region is combined with, as in `target teams`.
    pub(super) fn combined(&self) -> Option<&Work> {
        match &self.body[..] {
            [
                Self {
                    kind: Kind::Work(work),
                    ..
                },
            ] if self.kind.is_region() && work.is_combined => Some(work),
            _ => None,
        }
    }
}

impl Kind {
    pub(super) fn is_check(&self) -> bool {
        matches!(self, Self::Check(_) | Self::Digest(_))
    }

    pub(super) fn is_deferred(&self) -> bool {
        matches!(self, Self::Directive(_, clauses) if clauses.is_deferred)
    }

    pub(super) fn is_region(&self) -> bool {
        matches!(self, Self::Directive(Construct::Region { .. }, _))
    }

    pub(super) fn maps(&self) -> &[Map] {
        match self {
            Self::Directive(_, clauses) => &clauses.maps,
            _ => &[],
        }
    }

    pub(super) fn condition(&self) -> Option<Condition> {
        match self {
            Self::Directive(_, clauses) => clauses.condition,
            Self::Guard(
                Guard::If(condition) | Guard::IfConstexpr(condition) | Guard::Else(condition),
            ) => Some(*condition),
            _ => None,
        }
    }

    fn operand(&self) -> Option<Operand> {
        match (self, self.condition()) {
            (Self::Assign { source, .. }, _) => *source,
            (_, Some(Condition::Exceeds(operand, _))) => Some(operand),
            _ => None,
        }
    }

    pub(super) fn places_mut(&mut self) -> Vec<&mut Place> {
        let (own, operand) = match self {
            Self::Combine { target, source, .. } => return vec![target, source],
            Self::Assign { target, source, .. } => (Some(target), source.as_mut()),
            Self::Check(place) => (Some(place), None),
            Self::Directive(
                _,
                Clauses {
                    condition: Some(Condition::Exceeds(operand, _)),
                    ..
                },
            )
            | Self::Guard(
                Guard::If(Condition::Exceeds(operand, _))
                | Guard::IfConstexpr(Condition::Exceeds(operand, _))
                | Guard::Else(Condition::Exceeds(operand, _)),
            ) => (None, Some(operand)),
            _ => (None, None),
        };
        own.into_iter()
            .chain(operand.and_then(|operand| match operand {
                Operand::Place(place) => Some(place),
                Operand::Argument => None,
            }))
            .collect()
    }

    /// The variables that the statement itself names.
    pub(super) fn variables(&self) -> Vec<VariableId> {
        let mut places = match self {
            Self::Assign { target: place, .. } | Self::Check(place) => vec![*place],
            Self::Combine { target, source, .. } => vec![*target, *source],
            _ => Vec::new(),
        };
        if let Some(Operand::Place(place)) = self.operand() {
            places.push(place);
        }
        let mut named = match self {
            Self::Directive(_, clauses) => clauses.maps.iter().map(|map| map.variable).collect(),
            Self::Digest(variable) => vec![*variable],
            Self::Work(work) => work.variables(),
            _ => Vec::new(),
        };
        named.extend(
            places
                .iter()
                .flat_map(|place| [Some(place.variable), place.index])
                .flatten(),
        );
        named
    }
}

/// Whether a routine with this body reads its argument.
pub(super) fn reads_argument(body: &[Statement]) -> bool {
    body.iter().any(|statement| {
        statement.kind.operand() == Some(Operand::Argument)
            || !matches!(statement.kind, Kind::Call(..)) && reads_argument(&statement.body)
    })
}

impl Motion {
    pub(super) fn copies_in(self) -> bool {
        matches!(self, Self::To | Self::ToFrom | Self::Delete)
    }

    pub(super) fn copies_out(self) -> bool {
        matches!(self, Self::From | Self::ToFrom)
    }
}

impl Home {
    /// Whether it is defined at namespace scope, and so takes outer variables as parameters.
    pub(super) fn is_hoisted(self) -> bool {
        !matches!(self, Self::Lambda { .. })
    }

    pub(super) fn has_this(self) -> bool {
        matches!(self, Self::Class(class) if class.member != Member::Static)
    }

    pub(super) fn is_destructor(self) -> bool {
        matches!(self, Self::Class(class) if class.member == Member::Destructor)
    }

    pub(super) fn has_constant_argument(self) -> bool {
        matches!(
            self,
            Self::Template | Self::Class(Class { template: true, .. })
        )
    }
}
