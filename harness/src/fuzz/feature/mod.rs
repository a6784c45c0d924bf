//! Names the constructs that a program uses. Those left in a shrunk program are its failure's
//! cause.
//!
//! A construct also counts as each simpler one that the shrinker would put in its place.

mod items;
mod maps;
pub(super) mod names;
mod routines;
#[cfg(test)]
mod tests;
mod work;

use std::collections::BTreeSet;

use super::{
    scope::Scopes,
    tree::{
        Class, Clauses, Condition, Construct, Guard, Home, Kind, Layout, Linkage, Map, Member,
        Motion, Operand, Program, Statement, descendants,
    },
    variable::{
        Declared, Element, Form, Holder, Initializer, Shape, Storage, Variable, VariableId,
    },
    work::Leaf,
};
use crate::model::Packaging;

/// Clang gives the partial initializer of a longer array a type of its own.
const SHORT_ARRAY: usize = 8;

pub(super) type Features = BTreeSet<&'static str>;

pub(super) fn of(program: &Program) -> Features {
    let scopes = Scopes::of(program);
    let mut features: Features = scopes
        .used()
        .flat_map(|id| program.family(id))
        .flat_map(|id| {
            [
                of_variable(program.variable(id)),
                maps::of_part(program, id),
            ]
            .concat()
        })
        .collect();
    features.extend(program.flags.words());
    features.extend(present(&[
        // Shrinking keeps another level only if the fault does not show with this one.
        (program.flags.level.is_some(), "-O2"),
        (!program.units.is_empty(), "several units"),
        (program.units.contains(&Packaging::Archive), "archive"),
        (
            program.units.contains(&Packaging::SharedLibrary),
            "shared library",
        ),
    ]));
    let all_maps: Vec<_> = descendants(&program.main)
        .into_iter()
        .flat_map(|statement| statement.kind.maps().to_vec())
        .collect();
    let outermost = Context {
        program,
        scopes: &scopes,
        enclosing: None,
        parameters: &BTreeSet::new(),
        homes: &[],
        data_maps: &[],
        all_maps: &all_maps,
    };
    collect(outermost, &program.main, &mut features);
    debug_assert!(
        features.iter().all(|name| names::NAMES.contains(name)),
        "one of these is not in NAMES: {features:?}"
    );
    features
}

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Context<'c> {
    program: &'c Program,
    scopes: &'c Scopes<'c>,
    /// The constructs around it, if it is device code.
    enclosing: Option<&'c [Leaf]>,
    /// The variables that its routine takes by reference.
    parameters: &'c BTreeSet<VariableId>,
    /// The routine at namespace scope that it is written in, and then the lambdas around it.
    homes: &'c [Home],
    /// The items of the directives around it, and of all the program's directives.
    data_maps: &'c [Map],
    all_maps: &'c [Map],
}

impl Context<'_> {
    fn is_reference(self, root: VariableId) -> bool {
        self.parameters.contains(&root) || self.program.variable(root).holder == Holder::Reference
    }

    fn is_data_member(self, root: VariableId) -> bool {
        self.program.variable(root).storage == Storage::Field && !self.parameters.contains(&root)
    }

    /// Whether a region captures a reference by value, and hands a routine the copy's address.
    fn passes_on_reference(self, region: &Statement, clauses: &Clauses) -> bool {
        let is_captured = |id: &VariableId| {
            let is_mapped = |map: &Map| map.variable == *id && map.motion != Motion::Firstprivate;
            self.parameters.contains(id)
                && matches!(
                    self.program.variable(*id).shape,
                    Shape::Scalar | Shape::Pointer
                )
                && !clauses.maps.iter().any(is_mapped)
        };
        let mut calls = descendants(&region.body)
            .into_iter()
            .filter(|own| matches!(own.kind, Kind::Call(..)));
        calls.any(|call| self.scopes.free(call, true).iter().any(is_captured))
    }
}

fn collect(context: Context<'_>, block: &[Statement], features: &mut Features) {
    let Context {
        program,
        scopes,
        enclosing,
        ..
    } = context;
    for statement @ Statement { kind, body, .. } in block {
        let on_device = enclosing.is_some();
        features.extend(match kind {
            Kind::Assign { .. } | Kind::Check(_) | Kind::Digest(_) => Vec::new(),
            &Kind::Combine {
                target,
                operator,
                is_atomic,
                ..
            } => work::of_update(program, target.variable, operator, is_atomic),
            Kind::Work(own) => work::of(context, statement, own),
            Kind::Directive(construct, clauses) => [
                of_directive(*construct, clauses),
                maps::of(program, statement, *construct, clauses),
                items::of(context, statement, *construct, clauses),
                present(&[(
                    context.passes_on_reference(statement, clauses) && kind.is_region(),
                    "captured reference passed on",
                )]),
            ]
            .concat(),
            Kind::Guard(Guard::Loop(_)) => vec!["loop"],
            Kind::Guard(Guard::If(Condition::Literal(true))) => vec!["branch"],
            Kind::Guard(Guard::Unreachable) => vec!["branch", "dead code", "unreachable code"],
            Kind::Guard(_) if may_be_constant(kind.condition()) => vec!["branch", "dead code"],
            Kind::Guard(_) => vec!["branch"],
            Kind::Call(home, _) => of_home(*home),
            Kind::Lines(Layout::OneLine) => vec!["shared line"],
            Kind::Lines(Layout::Macro) => vec!["shared line", "macro"],
            Kind::Lines(Layout::Renumbered { .. }) => vec!["shared line", "#line"],
        });
        features.extend(routines::of(context, statement));
        features.extend((on_device && matches!(kind, Kind::Call(..))).then_some("device routine"));
        let is_sequential = kind.is_region()
            || matches!(kind, Kind::Work(own) if !own.has(Leaf::Parallel) && enclosing.is_some_and(|outer| !outer.contains(&Leaf::Parallel)));
        let is_mixed = is_sequential
            && descendants(body)
                .iter()
                .any(|own| matches!(&own.kind, Kind::Work(work) if work.has(Leaf::Parallel)))
            && has_sequential_code(body);
        features.extend(is_mixed.then_some("sequential code beside a construct"));
        let taken = matches!(kind, Kind::Call(home, _) if home.is_hoisted())
            .then(|| scopes.free(statement, on_device));
        let takes_variables = taken.as_ref().is_some_and(|own| !own.is_empty());
        features.extend((!on_device && takes_variables).then_some("reference parameter"));
        let inner = match kind {
            Kind::Work(own) => enclosing.map(|outer| [outer, own.leaves].concat()),
            _ if kind.is_region() => Some(Vec::new()),
            _ => enclosing.map(Vec::from),
        };
        let homes = match *kind {
            Kind::Call(home, _) if home.is_hoisted() => vec![home],
            Kind::Call(home, _) => [context.homes, &[home]].concat(),
            _ => context.homes.to_vec(),
        };
        let inside = Context {
            homes: &homes,
            data_maps: &[context.data_maps, kind.maps()].concat(),
            enclosing: inner.as_deref(),
            parameters: taken.as_ref().unwrap_or(context.parameters),
            ..context
        };
        collect(inside, body, features);
    }
}

/// Whether the block computes anything outside its parallel regions.
fn has_sequential_code(block: &[Statement]) -> bool {
    block.iter().any(|own| match &own.kind {
        Kind::Work(work) if work.has(Leaf::Parallel) => false,
        Kind::Work(_) | Kind::Call(..) => has_sequential_code(&own.body),
        _ => true,
    })
}

fn may_be_constant(condition: Option<Condition>) -> bool {
    condition.is_some_and(|own| !matches!(own, Condition::Exceeds(Operand::Place(_), _)))
}

fn present(candidates: &[(bool, &'static str)]) -> Vec<&'static str> {
    let held = candidates.iter().filter(|(holds, _)| *holds);
    held.map(|(_, name)| *name).collect()
}

fn of_directive(
    construct: Construct,
    Clauses {
        condition,
        maps,
        is_deferred,
    }: &Clauses,
) -> Vec<&'static str> {
    let has = |motion| maps.iter().any(|map| map.motion == motion);
    let is_true = matches!(
        condition,
        Some(Condition::Literal(true) | Condition::ConstexprCall(true))
    );
    present(&[
        (
            construct == Construct::Region { maps_scalars: true },
            "defaultmap",
        ),
        (
            matches!(construct, Construct::Data | Construct::EnterExit),
            "data region",
        ),
        (construct == Construct::EnterExit, "enter and exit data"),
        (construct == Construct::Update, "update"),
        (condition.is_some(), "if clause"),
        (*is_deferred, "nowait"),
        (may_be_constant(*condition) && !is_true, "false condition"),
        (maps.iter().any(|map| map.always), "always"),
        (maps.iter().any(|map| map.section.is_some()), "section"),
        (has(Motion::Delete), "delete"),
        (has(Motion::Firstprivate), "firstprivate"),
    ])
}

fn of_home(home: Home) -> Vec<&'static str> {
    match home {
        Home::Function(Linkage::External) => Vec::new(),
        Home::Function(Linkage::Static) => vec!["static function"],
        Home::Function(Linkage::Inline) => vec!["inline function"],
        Home::Function(Linkage::DeclareTarget) => vec!["declare-target function"],
        Home::Template => vec!["template"],
        Home::Functor => vec!["template", "lambda as template argument"],
        Home::Lambda { generic: false } => vec!["local lambda"],
        Home::Lambda { generic: true } => vec!["local lambda", "generic lambda"],
        Home::GlobalLambda => vec!["namespace-scope lambda"],
        Home::Class(Class {
            member,
            template,
            virtual_base,
            out_of_line,
            derived,
        }) => present(&[
            (
                matches!(member, Member::Method | Member::Static),
                "member function",
            ),
            (member == Member::Constructor, "constructor"),
            (member == Member::Destructor, "destructor"),
            (template, "template"),
            (virtual_base, "virtual base"),
            (out_of_line || derived, "out-of-line or inherited member"),
        ]),
    }
}

fn of_variable(variable: &Variable) -> Vec<&'static str> {
    let is = |forms: &[Form]| matches!(variable.storage, Storage::Global(form, _) if forms.contains(&form));
    let (shape, initializer, declared) =
        (variable.shape, variable.initializer, variable.declared());
    present(&[
        (
            variable.is_numeric() && variable.element != Element::Int,
            "type other than int",
        ),
        (shape != Shape::Scalar, "aggregate"),
        (matches!(shape, Shape::Struct | Shape::Record), "struct"),
        (shape == Shape::Vla, "VLA"),
        (matches!(shape, Shape::Pointer | Shape::Address), "pointer"),
        (variable.storage == Storage::Field, "data member"),
        (variable.is_global() && declared == Declared::No, "global"),
        (variable.is_resident(), "declare target"),
        (declared == Declared::List, "list"),
        (declared == Declared::Link, "link"),
        (is(&[Form::Static]), "file static"),
        (is(&[Form::Inline, Form::InlineMember]), "inline variable"),
        (variable.is_constant(), "constexpr variable"),
        (is(&[Form::Namespaced]), "namespace"),
        (
            is(&[Form::Member, Form::InlineMember, Form::ConstexprMember]),
            "static member",
        ),
        (is(&[Form::Template]), "variable template"),
        (
            is(&[Form::Template]) && variable.is_resident(),
            "declare-target variable template",
        ),
        (is(&[Form::Common]), "common block"),
        (variable.row.is_some(), "rank two"),
        (
            variable.holder == Holder::Reference,
            "reference or assumed shape",
        ),
        (variable.holder == Holder::Allocatable, "allocatable"),
        (variable.holder == Holder::FortranPointer, "pointer"),
        (initializer == Initializer::Partial, "partial initializer"),
        (
            initializer == Initializer::Zero && variable.is_global(),
            "zero initializer",
        ),
        (
            initializer == Initializer::Dynamic || variable.has_constructor(),
            "dynamic initializer",
        ),
        (
            variable.is_resident()
                && (initializer == Initializer::Dynamic || variable.has_constructor()),
            "dynamic initializer on the device",
        ),
        (
            declared != Declared::No
                && variable.length > SHORT_ARRAY
                && matches!(initializer, Initializer::Partial),
            "long declare-target array with a partial initializer",
        ),
        (variable.has_constructor(), "variable with a constructor"),
        (
            initializer == Initializer::Destructor,
            "variable with a destructor",
        ),
    ])
}
