//! Writes a program as source that includes no header and checks its own results.
//!
//! Statements and directives are written for both languages here and in `directive` and `work`.
//! `declaration` and `routine` have the rest of C++, and `fortran` has the rest of Fortran.

mod declaration;
mod directive;
mod fortran;
mod routine;
mod spelling;
mod work;

use std::collections::{BTreeMap, BTreeSet};

use super::{
    model::{Answer, DIGEST_MODULUS},
    scope::{Routine, Scopes},
    tree::{
        Condition, Guard, Home, Kind, Layout, Operand, Place, Program, Statement, descendants,
        reads_argument,
    },
    variable::VariableId,
};
use crate::model::Packaging;
use declaration::declare_target;
use spelling::Spelling;

/// A global that holds 0. Adding it hides a number from the compiler.
const ZERO: &str = "zero";
/// The macro that says which unit is being compiled. The first unit has none.
const UNIT: &str = "UNIT";

/// The context in which a statement is written.
#[derive(Clone, Default)]
struct Context {
    /// The kind of the innermost routine, or `None` in `main`.
    home: Option<Home>,
    /// The routine's parameters, which hide the globals of the same name.
    parameters: BTreeSet<VariableId>,
    /// The loop counters that are written as expressions over their loops' variables.
    counters: BTreeMap<VariableId, String>,
    layout: Option<Layout>,
    on_device: bool,
}

struct Writer<'p> {
    program: &'p Program,
    scopes: Scopes<'p>,
    /// The lines at namespace scope so far.
    outer: Vec<String>,
}

pub(super) fn source(program: &Program, answer: &Answer) -> String {
    let writer = Writer {
        program,
        scopes: Scopes::of(program),
        outer: Vec::new(),
    };
    let lines = match program.is_fortran() {
        true => writer.fortran_program(&answer.checks),
        false => writer.cxx_program(&answer.checks),
    };
    let marker = program.language.directive_marker();
    let flags = Vec::from_iter(program.flags.words());
    let flags = (!flags.is_empty()).then(|| format!("{marker} flags: {}", flags.join(" ")));
    lines
        .into_iter()
        .chain(flags)
        .map(|line| line + "\n")
        .collect()
}

/// The directives that make a program of the units in the file `name`.
pub(super) fn unit_directives(program: &Program, name: &str) -> String {
    let line = |(unit, packaging): (usize, &Packaging)| {
        let directive = match packaging {
            Packaging::Object => "unit",
            Packaging::Archive => "archive-unit",
            Packaging::SharedLibrary => "shared-unit",
        };
        format!("//@ {directive}: {name} -D{UNIT}={unit}\n")
    };
    (1..).zip(&program.units).map(line).collect()
}

/// Lines that only one unit compiles, if there are several.
fn in_unit(unit: Option<usize>, lines: Vec<String>) -> Vec<String> {
    match unit {
        Some(unit) => [
            vec![format!("#if {UNIT} == {unit}")],
            lines,
            vec!["#endif".to_owned()],
        ]
        .concat(),
        None => lines,
    }
}

/// A number, or with `is_dynamic` an expression for it that is no constant.
fn number(value: impl std::fmt::Display, is_dynamic: bool) -> String {
    if is_dynamic {
        format!("({ZERO} + {value})")
    } else {
        value.to_string()
    }
}

fn mentions(lines: &[String], word: &str) -> bool {
    lines.iter().any(|line| line.contains(word))
}

fn indented(body: &[String]) -> impl Iterator<Item = String> {
    body.iter().map(|line| match line.starts_with('#') {
        true => line.clone(),
        false => format!("  {line}"),
    })
}

/// `start { body }end`, on one line if that is short.
fn braced(start: &str, body: &[String], end: &str) -> Vec<String> {
    let open = format!("{start} {{").trim_start().to_owned();
    match body {
        [] => vec![format!("{open}}}{end}")],
        // A directive, a `_Pragma` or a macro needs a line of its own.
        [line] if line.len() < 50 && !line.contains(['#', '"', 'M']) => {
            vec![format!("{open} {line} }}{end}")]
        }
        _ => [open]
            .into_iter()
            .chain(indented(body))
            .chain([format!("}}{end}")])
            .collect(),
    }
}

impl<'p> Writer<'p> {
    fn cxx_program(mut self, checks: &[u32]) -> Vec<String> {
        let (program, has_checks, count) = (self.program, self.scopes.has_checks(), checks.len());
        let first_unit = (!program.units.is_empty()).then_some(0);
        if has_checks {
            let values: String = checks.iter().map(|value| format!("{value}, ")).collect();
            self.outer
                .extend(first_unit.map(|_| "void check(long seen);".to_owned()));
            self.outer.extend(in_unit(first_unit, vec![
                format!("long expected[] = {{{values}-1}}, checks, wrong;"),
                format!(
                    "void check(long seen) {{ if (long right = expected[checks < {count} ? checks++ : {count}]; seen != right)"
                ),
                r#"  wrong = __builtin_printf("check %ld saw %ld, not %ld\n", checks, seen, right); }"#.to_owned(),
            ]));
        }
        let statements = descendants(&program.main);
        if statements
            .iter()
            .any(|own| matches!(own.kind, Kind::Digest(_)))
        {
            self.outer.extend([
                "template <class T> void digest(T *cells, int count) { long sum = 0;".to_owned(),
                "  for (int i = 0; i < count; ++i) sum += (i + 1) * (long)cells[i];".to_owned(),
                format!("  check(sum % {DIGEST_MODULUS}); }}"),
            ]);
        }
        if statements
            .iter()
            .any(|own| matches!(own.kind.condition(), Some(Condition::ConstexprCall(_))))
        {
            self.outer
                .push("constexpr bool is(bool value) { return value; }".to_owned());
        }
        let prelude = self.outer.len();
        let declarations = self.scopes.used().flat_map(|id| {
            self.spelling(id)
                .outer_lines(first_unit.map(|_| self.scopes.defining_unit(id)))
        });
        let declarations: Vec<_> = declarations.collect();
        self.outer.extend(declarations);
        let mut body = self.routine(None, &program.main, &Context::default());
        body.extend(has_checks.then(|| format!("return wrong || checks != {count};")));
        let start = if reads_argument(&program.main) {
            "int main(int n, char **)"
        } else {
            "int main()"
        };
        self.outer
            .extend(in_unit(first_unit, braced(start, &body, "")));
        if mentions(&self.outer, ZERO) {
            self.outer.splice(
                prelude..prelude,
                declare_target(vec![format!("int {ZERO};")]),
            );
        }
        self.outer
    }

    fn spelling(&self, id: VariableId) -> Spelling<'p> {
        Spelling::of(self.program, id)
    }

    /// The expression for a variable, or for a part of one.
    fn name(&self, id: VariableId, context: &Context) -> String {
        let root = self.program.root(id);
        let name = match context.counters.get(&root) {
            Some(expression) => expression.clone(),
            None if context.parameters.contains(&root) => self.spelling(root).name(),
            None => self.spelling(root).qualified_name(),
        };
        self.spelling(id).path(root, &name)
    }

    fn place(&self, place: Place, context: &Context) -> String {
        let index = place.index.map(|counter| self.name(counter, context));
        let name = self.name(place.variable, context);
        self.spelling(place.variable).cell(&name, place.cell, index)
    }

    fn operand(&self, operand: Operand, context: &Context) -> String {
        match operand {
            Operand::Place(place) => self.place(place, context),
            Operand::Argument if context.home == Some(Home::Functor) => "n()".to_owned(),
            Operand::Argument if context.home.is_some_and(Home::has_constant_argument) => {
                "N".to_owned()
            }
            Operand::Argument => "n".to_owned(),
        }
    }

    fn condition(&self, condition: Condition, context: &Context) -> String {
        match condition {
            Condition::Literal(value) | Condition::ConstexprCall(value)
                if self.program.is_fortran() =>
            {
                format!(".{value}.")
            }
            Condition::Literal(value) => u8::from(value).to_string(),
            Condition::ConstexprCall(value) => format!("is({value})"),
            Condition::Exceeds(operand, bound) => {
                format!("{} > {bound}", self.operand(operand, context))
            }
        }
    }

    /// A routine's locals, then its statements.
    fn routine(&mut self, routine: Routine, body: &[Statement], context: &Context) -> Vec<String> {
        [
            self.locals(routine, context.on_device),
            self.block(body, context),
        ]
        .concat()
    }

    fn locals(&self, routine: Routine, on_device: bool) -> Vec<String> {
        let mut locals = self.scopes.owned(routine);
        locals.retain(|id| Some(*id) != self.scopes.field(routine) && !self.scopes.is_counter(*id));
        match self.program.is_fortran() {
            true => self.fortran_locals(&locals, on_device),
            false => locals
                .into_iter()
                .map(|id| self.spelling(id).local())
                .collect(),
        }
    }

    fn block(&mut self, block: &[Statement], context: &Context) -> Vec<String> {
        let mut lines = Vec::new();
        for (index, statement) in block.iter().enumerate() {
            lines.extend(self.statement(statement, context));
            let is_followed = block
                .get(index + 1)
                .is_some_and(|next| next.kind.is_deferred());
            if statement.kind.is_deferred() && !is_followed {
                lines.push(self.pragma("taskwait"));
            }
        }
        lines
    }

    fn statement(&mut self, statement: &Statement, context: &Context) -> Vec<String> {
        let is_fortran = self.program.is_fortran();
        match &statement.kind {
            &Kind::Assign {
                target,
                accumulates,
                source,
                constant,
            } => {
                let target = self.place(target, context);
                let source = source.map(|source| self.operand(source, context) + " + ");
                let source = source.unwrap_or_default();
                vec![match (is_fortran, accumulates) {
                    (true, true) => format!("{target} = {target} + {source}{constant}"),
                    (true, false) => format!("{target} = {source}{constant}"),
                    (false, true) => format!("{target} += {source}{constant};"),
                    (false, false) => format!("{target} = {source}{constant};"),
                }]
            }
            Kind::Check(place) if is_fortran => vec![format!(
                "call check(int({}, 8))",
                self.place(*place, context)
            )],
            Kind::Check(place) => vec![format!("check({});", self.place(*place, context))],
            Kind::Digest(id) if is_fortran => vec![format!(
                "call digest([int({}, 8)])",
                self.name(*id, context)
            )],
            Kind::Digest(id) => {
                let (first, count) = (
                    self.place(Place::new(*id, 0), context),
                    self.program.variable(*id).length,
                );
                vec![format!("digest(&{first}, {count});")]
            }
            &Kind::Combine {
                target,
                operator,
                source,
                modulus,
                is_atomic,
            } => {
                let assignment = self.combine(target, operator, source, modulus, context);
                is_atomic
                    .then(|| self.atomic(operator))
                    .into_iter()
                    .chain([assignment])
                    .collect()
            }
            Kind::Work(work) => self.work(statement, work, None, context),
            Kind::Directive(construct, clauses) => {
                self.directive(statement, *construct, clauses, context)
            }
            Kind::Guard(guard) if is_fortran => self.fortran_guard(statement, *guard, context),
            Kind::Guard(guard) => self.guard(statement, *guard, context),
            Kind::Call(_, arguments) if is_fortran => {
                self.fortran_call(statement, arguments, context)
            }
            Kind::Call(home, arguments) => self.call(statement, *home, arguments, context),
            Kind::Lines(layout) => self.lines(statement, *layout, context),
        }
    }

    fn guard(&mut self, statement: &Statement, guard: Guard, context: &Context) -> Vec<String> {
        let body = self.block(&statement.body, context);
        let is_constant = |condition| match condition {
            Condition::Literal(_) | Condition::ConstexprCall(_) => true,
            Condition::Exceeds(operand, _) => {
                operand == Operand::Argument
                    && context.home.is_some_and(Home::has_constant_argument)
            }
        };
        let start = match guard {
            // In a region, a discarded statement would change what is mapped implicitly.
            Guard::IfConstexpr(condition) if is_constant(condition) && !context.on_device => {
                format!("if constexpr ({})", self.condition(condition, context))
            }
            Guard::If(condition) | Guard::IfConstexpr(condition) => {
                format!("if ({})", self.condition(condition, context))
            }
            Guard::Else(condition) => {
                format!("if ({}) {{}} else", self.condition(condition, context))
            }
            Guard::Loop(times) => format!("for (int i = 0; i < {times}; ++i)"),
            Guard::Unreachable => {
                return braced("for (;;)", &[vec!["break;".to_owned()], body].concat(), "");
            }
        };
        braced(&start, &body, "")
    }

    fn lines(&mut self, statement: &Statement, layout: Layout, outer: &Context) -> Vec<String> {
        let mut inner = outer.clone();
        if !matches!(outer.layout, Some(Layout::OneLine | Layout::Macro)) {
            inner.layout = Some(layout);
        }
        let body = self.block(&statement.body, &inner);
        let line = body
            .iter()
            .map(|line| line.trim())
            .collect::<Vec<_>>()
            .join(" ");
        match layout {
            Layout::Renumbered { .. } => body,
            Layout::OneLine => vec![line],
            Layout::Macro => {
                let name = format!("M{}", statement.id.0);
                self.outer.push(format!("#define {name} {line}"));
                vec![name]
            }
        }
    }
}
