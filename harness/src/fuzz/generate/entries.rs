//! The grammar of routines and globals, which puts the names of offload entries to the test.

use std::ops::Range;

use super::Builder;
use crate::fuzz::{
    random::Random,
    tree::{
        Class, Clauses, Condition, Construct, Guard, Home, Kind, Layout, Linkage, Map, Member,
        Motion, Operand, Place, Statement, descendants,
    },
    variable::{Declared, Element, Form, Initializer, Shape, Storage, Variable, VariableId},
};

const MAX_DEPTH: usize = 3;
/// Long enough for clang to give a partial initializer a type of its own.
const LONG_ARRAY: usize = 12;

/// One test of the profile `entries` or `units`.
pub(super) fn block(builder: &mut Builder<'_>) -> Vec<Statement> {
    let mut dialect = Dialect::new(builder.random);
    if !builder.program.units.is_empty() {
        dialect.keep_to_headers();
    }
    Generator { builder, dialect }.main()
}

/// A production for a statement of host code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rule {
    Region,
    Assign,
    Update,
    Data,
    EnterExit,
    Guard,
    Call,
    Lines,
}

/// The part of the grammar that one test uses. If every test used all of it, the most common
/// fault would hide the others.
struct Dialect {
    rules: Vec<Rule>,
    homes: Vec<Home>,
    shapes: Vec<Shape>,
    forms: Vec<Form>,
    declarations: Vec<Declared>,
    initializers: Vec<Initializer>,
    has_if_clauses: bool,
    has_virtual_bases: bool,
    has_device_routines: bool,
}

impl Dialect {
    fn new(random: &mut Random) -> Self {
        let class = |member| {
            Home::Class(Class {
                member,
                template: false,
                virtual_base: false,
                out_of_line: false,
                derived: false,
            })
        };
        let rules = [
            (Rule::Region, 100),
            (Rule::Assign, 90),
            (Rule::Update, 60),
            (Rule::Data, 50),
            (Rule::EnterExit, 40),
            (Rule::Guard, 60),
            (Rule::Call, 90),
            (Rule::Call, 50),
            (Rule::Lines, 40),
        ];
        let homes = [
            (Home::Template, 50),
            (Home::Functor, 30),
            (class(Member::Method), 40),
            (class(Member::Static), 20),
            (class(Member::Constructor), 40),
            (class(Member::Destructor), 20),
            (Home::Lambda { generic: false }, 40),
            (Home::Lambda { generic: true }, 25),
            (Home::GlobalLambda, 6),
        ];
        let shapes = [
            (Shape::Array, 70),
            (Shape::Struct, 50),
            (Shape::Vla, 35),
            (Shape::Pointer, 35),
        ];
        let forms = [
            Form::Static,
            Form::Inline,
            Form::Constexpr,
            Form::Namespaced,
            Form::Member,
            Form::InlineMember,
            Form::ConstexprMember,
            Form::Template,
        ];
        let declarations = [
            (Declared::No, 50),
            (Declared::List, 60),
            (Declared::Link, 50),
        ];
        let initializers = [
            (Initializer::Partial, 60),
            (Initializer::Zero, 40),
            (Initializer::Dynamic, 35),
            (Initializer::Constructor, 35),
            (Initializer::Destructor, 35),
        ];
        Self {
            rules: random.subset(Rule::Region, &rules),
            homes: random.subset(Home::Function(Linkage::External), &homes),
            shapes: random.subset(Shape::Scalar, &shapes),
            forms: random.subset(Form::Plain, &forms.map(|form| (form, 25))),
            declarations: random.subset(Declared::Block, &declarations),
            initializers: random.subset(Initializer::Full, &initializers),
            has_if_clauses: random.percent(55),
            has_virtual_bases: random.percent(40),
            has_device_routines: random.percent(50),
        }
    }

    /// Leaves out what several units cannot share, and what only one unit's numbering of entries
    /// depends on.
    fn keep_to_headers(&mut self) {
        self.rules.retain(|rule| *rule != Rule::Lines);
        self.rules.push(Rule::Call);
        self.homes.retain(|home| {
            !matches!(
                home,
                Home::Functor | Home::GlobalLambda | Home::Lambda { .. }
            )
        });
        self.forms
            .retain(|form| !matches!(form, Form::Static | Form::Template));
        (self.has_virtual_bases, self.has_device_routines) = (false, true);
    }
}

/// The variables that a statement may use, each with the cells that are likely to be accessible.
#[derive(Clone)]
struct Context {
    variables: Vec<(VariableId, Range<usize>)>,
    depth: usize,
}

struct Generator<'b, 'r> {
    builder: &'b mut Builder<'r>,
    dialect: Dialect,
}

impl Generator<'_, '_> {
    fn main(mut self) -> Vec<Statement> {
        let mut context = Context {
            variables: Vec::new(),
            depth: 0,
        };
        for _ in 0..self.builder.random.within(1..5) {
            let form = self.builder.random.pick(&self.dialect.forms);
            let declared = Some(self.builder.random.pick(&self.dialect.declarations))
                .filter(|declared| form.admits(*declared))
                .unwrap_or(Declared::Block);
            self.declare(Storage::Global(form, declared), &mut context);
        }
        for _ in 0..self.builder.random.within(1..4) {
            self.declare(Storage::Local, &mut context);
        }
        self.host_block(&context, 3..7)
    }

    fn declare(&mut self, storage: Storage, context: &mut Context) {
        let elements = [
            Element::Char,
            Element::Short,
            Element::Int,
            Element::Int,
            Element::Long,
            Element::Double,
        ];
        let variable = loop {
            let shape = self.builder.random.pick(&self.dialect.shapes);
            let variable = Variable {
                element: self.builder.random.pick(&elements),
                shape,
                length: match shape {
                    Shape::Scalar => 1,
                    Shape::Array if self.builder.random.percent(50) => LONG_ARRAY,
                    _ => self.builder.random.within(2..5),
                },
                storage,
                initializer: self.builder.random.pick(&self.dialect.initializers),
                first: self.builder.next_first(),
                ..Variable::PLAIN
            };
            if variable.is_well_formed() {
                break variable;
            }
        };
        context
            .variables
            .push((self.builder.declare(variable), variable.cells()));
    }

    fn host_block(&mut self, context: &Context, length: Range<usize>) -> Vec<Statement> {
        let mut block = Vec::new();
        for _ in 0..self.builder.random.within(length) {
            let statement = self.host_statement(context);
            let checks = self.checks(&statement, context);
            block.push(statement);
            block.extend(checks);
        }
        block
    }

    /// Makes checks of the host values that a directive may have changed, or must have left alone.
    fn checks(&mut self, statement: &Statement, context: &Context) -> Vec<Statement> {
        let Kind::Directive(_, clauses) = &statement.kind else {
            return Vec::new();
        };
        let mut places = Vec::new();
        for inner in descendants(&statement.body) {
            if let Kind::Assign { target, .. } = inner.kind
                && !places.contains(&target)
                && context
                    .variables
                    .iter()
                    .any(|(id, _)| *id == target.variable)
            {
                places.push(target);
            }
        }
        for map in clauses.maps.iter().filter(|map| map.motion.copies_out()) {
            if places.iter().all(|place| place.variable != map.variable) {
                let (variable, cells) = (
                    map.variable,
                    self.builder.program.variables[map.variable.0].cells(),
                );
                let cell = self.builder.random.within(cells);
                places.push(Place::new(variable, cell));
            }
        }
        let check = |place| self.builder.statement(Kind::Check(place), Vec::new());
        places.into_iter().map(check).collect()
    }

    fn host_statement(&mut self, context: &Context) -> Statement {
        let mut inner = Context {
            depth: context.depth + 1,
            ..context.clone()
        };
        let rule = match self.builder.random.pick(&self.dialect.rules) {
            rule @ (Rule::Assign | Rule::Update) => rule,
            _ if context.depth >= MAX_DEPTH => Rule::Region,
            rule => rule,
        };
        let kind = match rule {
            Rule::Region => {
                let maps_scalars = self.builder.random.percent(20);
                self.directive(Construct::Region { maps_scalars }, &mut inner)
            }
            Rule::Data => self.directive(Construct::Data, &mut inner),
            Rule::EnterExit => self.directive(Construct::EnterExit, &mut inner),
            Rule::Update => self.directive(Construct::Update, &mut inner),
            Rule::Assign => self.assignment(context),
            Rule::Guard => self.guard(context),
            Rule::Call => self.call(&mut inner, false),
            Rule::Lines => {
                let renumbered = Layout::Renumbered {
                    line: self.builder.random.pick(&[7, 100]),
                    missing_file: self.builder.random.percent(25),
                };
                Kind::Lines(
                    self.builder
                        .random
                        .pick(&[Layout::OneLine, Layout::Macro, renumbered]),
                )
            }
        };
        let body = match rule {
            Rule::Assign | Rule::Update => Vec::new(),
            Rule::Region => self.device_block(&Context { depth: 0, ..inner }),
            Rule::Lines | Rule::Data | Rule::EnterExit => self.host_block(&inner, 2..4),
            Rule::Guard | Rule::Call => self.host_block(&inner, 1..3),
        };
        self.builder.statement(kind, body)
    }

    fn device_block(&mut self, context: &Context) -> Vec<Statement> {
        let mut block = Vec::new();
        for _ in 0..self.builder.random.within(1..4 - context.depth) {
            let mut inner = Context {
                depth: context.depth + 1,
                ..context.clone()
            };
            let kind = match self.builder.random.within(0..10) {
                _ if context.depth >= 2 => self.assignment(context),
                0..3 if self.dialect.has_device_routines => self.call(&mut inner, true),
                3 => self.guard(context),
                _ => self.assignment(context),
            };
            let body = match kind {
                Kind::Assign { .. } => Vec::new(),
                _ => self.device_block(&inner),
            };
            block.push(self.builder.statement(kind, body));
        }
        block
    }

    /// Narrows `context` to the sections that it maps.
    fn directive(&mut self, construct: Construct, context: &mut Context) -> Kind {
        use Motion::{Alloc, Delete, Firstprivate, From, To, ToFrom};
        let (motions, chance): (&[_], _) = match construct {
            Construct::Region { .. } => {
                (&[ToFrom, ToFrom, ToFrom, To, From, Alloc, Firstprivate], 35)
            }
            Construct::Data => (&[ToFrom, ToFrom, ToFrom, To, To, From, Alloc], 45),
            Construct::EnterExit => (&[ToFrom, ToFrom, ToFrom, To, From, Alloc, Delete], 45),
            Construct::Update => (&[To, From], 45),
        };
        let condition = (self.dialect.has_if_clauses && self.builder.random.percent(40))
            .then(|| self.condition(context));
        let mut maps = Vec::new();
        for (id, reach) in &mut context.variables {
            let variable = self.builder.program.variables[id.0];
            let is_narrowed = *reach != variable.cells();
            // Without a clause, the implicit rules would mostly leave these variables unmapped.
            let is_needed = matches!(construct, Construct::Region { .. })
                && (is_narrowed || variable.shape == Shape::Pointer);
            if !variable.is_mappable()
                || !self
                    .builder
                    .random
                    .percent(if is_needed { 85 } else { chance })
            {
                continue;
            }
            let motion = match self.builder.random.pick(motions) {
                Firstprivate if !variable.may_be_firstprivate() => ToFrom,
                motion => motion,
            };
            let has_section = variable.shape != Shape::Scalar
                && motion != Firstprivate
                && (is_narrowed || self.builder.random.percent(45));
            if has_section {
                let start = self.builder.random.within(reach.clone());
                *reach = start..self.builder.random.within(start..reach.end) + 1;
            }
            maps.push(Map {
                section: has_section.then(|| reach.clone()),
                always: matches!(motion, To | From | ToFrom)
                    && construct != Construct::Update
                    && self.builder.random.percent(25),
                ..Map::new(*id, motion)
            });
        }
        Kind::Directive(
            construct,
            Clauses {
                condition,
                maps,
                is_deferred: false,
            },
        )
    }

    /// Gives the routine variables of its own in `context`.
    fn call(&mut self, context: &mut Context, on_device: bool) -> Kind {
        let linkages = [
            Linkage::External,
            Linkage::Static,
            Linkage::Inline,
            Linkage::DeclareTarget,
        ];
        let home = match self.builder.random.pick(&self.dialect.homes) {
            Home::Functor | Home::GlobalLambda if on_device => Home::Template,
            Home::Function(_) => Home::Function(
                self.builder
                    .random
                    .pick(&linkages[..3 + usize::from(on_device)]),
            ),
            Home::Class(class) => Home::Class(Class {
                template: self.builder.random.percent(25),
                virtual_base: self.dialect.has_virtual_bases && self.builder.random.percent(60),
                out_of_line: self.builder.random.percent(50),
                derived: self.builder.random.percent(25),
                ..class
            }),
            home => home,
        };
        context.variables.retain(|(id, _)| {
            let variable = &self.builder.program.variables[id.0];
            variable.shape != Shape::Vla && (variable.is_global() || !home.is_destructor())
        });
        if home.has_this() && self.builder.random.percent(70) {
            self.declare(Storage::Field, context);
        }
        if context.variables.is_empty() || self.builder.random.percent(40) {
            self.declare(Storage::Local, context);
        }
        let arguments =
            (0..self.builder.random.within(1..3)).map(|_| self.builder.random.number(0..4));
        Kind::Call(home, arguments.collect())
    }

    fn guard(&mut self, context: &Context) -> Kind {
        let condition = self.condition(context);
        Kind::Guard(match self.builder.random.within(0..8) {
            0..3 => Guard::If(condition),
            3 => Guard::IfConstexpr(condition),
            4 => Guard::Else(condition),
            5 => Guard::Unreachable,
            _ => Guard::Loop(2),
        })
    }

    fn condition(&mut self, context: &Context) -> Condition {
        match self.builder.random.within(0..7) {
            0 | 1 => Condition::Literal(self.builder.random.percent(50)),
            2 => Condition::ConstexprCall(self.builder.random.percent(50)),
            3 | 4 => Condition::Exceeds(Operand::Argument, self.builder.random.number(0..3)),
            _ => Condition::Exceeds(
                Operand::Place(self.place(context)),
                self.builder.random.number(0..8),
            ),
        }
    }

    fn assignment(&mut self, context: &Context) -> Kind {
        let mut writable = context.clone();
        writable
            .variables
            .retain(|(id, _)| !self.builder.program.variables[id.0].is_constant());
        Kind::Assign {
            target: self.place(if writable.variables.is_empty() {
                context
            } else {
                &writable
            }),
            accumulates: self.builder.random.percent(50),
            source: match self.builder.random.within(0..10) {
                0..5 => Some(Operand::Place(self.place(context))),
                5..8 => Some(Operand::Argument),
                _ => None,
            },
            constant: self.builder.random.number(1..20),
        }
    }

    fn place(&mut self, context: &Context) -> Place {
        let (variable, cells) = self.builder.random.pick(&context.variables);
        let cell = self.builder.random.within(cells);
        Place::new(variable, cell)
    }
}
