//! Writes a program as C++ that includes no header and checks its own results.

mod declaration;
mod routine;

use std::collections::BTreeSet;

use super::{
    model::Answer,
    scope::{Routine, Scopes},
    tree::{
        Clauses, Condition, Construct, Guard, Home, Kind, Layout, Map, Motion, Operand, Place,
        Program, Statement, descendants, reads_argument,
    },
    variable::VariableId,
};
use declaration::Spelling;

/// The context in which a statement is written.
#[derive(Clone, Default)]
struct Context {
    /// The kind of the innermost routine, or `None` in `main`.
    home: Option<Home>,
    /// The routine's parameters, which hide the globals of the same name.
    parameters: BTreeSet<VariableId>,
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
    let mut writer = Writer {
        program,
        scopes: Scopes::of(program),
        outer: Vec::new(),
    };
    let has_checks = writer.scopes.has_checks();
    let count = answer.checks.len();
    if has_checks {
        let values: String = answer
            .checks
            .iter()
            .map(|value| format!("{value}, "))
            .collect();
        writer.outer.extend([
            format!("long expected[] = {{{values}-1}}, checks, wrong;"),
            format!(
                "void check(long seen) {{ if (long right = expected[checks < {count} ? checks++ : {count}]; seen != right)"
            ),
            r#"  wrong = __builtin_printf("check %ld saw %ld, not %ld\n", checks, seen, right); }"#.to_owned(),
        ]);
    }
    let calls_constexpr = |statement: &&Statement| {
        matches!(
            statement.kind.condition(),
            Some(Condition::ConstexprCall(_))
        )
    };
    if descendants(&program.main).iter().any(calls_constexpr) {
        writer
            .outer
            .push("constexpr bool is(bool value) { return value; }".to_owned());
    }
    let declarations = writer
        .scopes
        .used()
        .flat_map(|id| writer.spelling(id).outer_lines());
    let declarations: Vec<_> = declarations.collect();
    writer.outer.extend(declarations);
    let mut body = writer.routine(None, &program.main, &Context::default());
    body.extend(has_checks.then(|| format!("return wrong || checks != {count};")));
    let start = if reads_argument(&program.main) {
        "int main(int n, char **)"
    } else {
        "int main()"
    };
    writer.outer.extend(braced(start, &body, ""));
    writer.outer.join("\n") + "\n"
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
        _ => {
            let indented = body.iter().map(|line| match line.starts_with('#') {
                true => line.clone(),
                false => format!("  {line}"),
            });
            [open]
                .into_iter()
                .chain(indented)
                .chain([format!("}}{end}")])
                .collect()
        }
    }
}

impl<'p> Writer<'p> {
    fn spelling(&self, id: VariableId) -> Spelling<'p> {
        let variable = self.program.variable(id);
        Spelling { id, variable }
    }

    fn name(&self, id: VariableId, context: &Context) -> String {
        if context.parameters.contains(&id) {
            self.spelling(id).name()
        } else {
            self.spelling(id).qualified_name()
        }
    }

    fn operand(&self, operand: Operand, context: &Context) -> String {
        match operand {
            Operand::Place(Place { variable, cell }) => self
                .spelling(variable)
                .cell(&self.name(variable, context), cell),
            Operand::Argument if context.home == Some(Home::Functor) => "n()".to_owned(),
            Operand::Argument if context.home.is_some_and(Home::has_constant_argument) => {
                "N".to_owned()
            }
            Operand::Argument => "n".to_owned(),
        }
    }

    fn condition(&self, condition: Condition, context: &Context) -> String {
        match condition {
            Condition::Literal(value) => u8::from(value).to_string(),
            Condition::ConstexprCall(value) => format!("is({value})"),
            Condition::Exceeds(operand, bound) => {
                format!("{} > {bound}", self.operand(operand, context))
            }
        }
    }

    /// A routine's locals, then its statements.
    fn routine(&mut self, routine: Routine, body: &[Statement], context: &Context) -> Vec<String> {
        let mut locals = self.scopes.owned(routine);
        locals.retain(|id| Some(*id) != self.scopes.field(routine));
        let locals = locals.into_iter().map(|id| self.spelling(id).local());
        [locals.collect(), self.block(body, context)].concat()
    }

    fn block(&mut self, block: &[Statement], context: &Context) -> Vec<String> {
        let lines = block
            .iter()
            .flat_map(|statement| self.statement(statement, context));
        lines.collect()
    }

    fn statement(&mut self, statement: &Statement, context: &Context) -> Vec<String> {
        match &statement.kind {
            &Kind::Assign {
                target,
                accumulates,
                source,
                constant,
            } => {
                let target = self.operand(Operand::Place(target), context);
                let operator = if accumulates { "+=" } else { "=" };
                let source = source.map(|source| self.operand(source, context) + " + ");
                vec![format!(
                    "{target} {operator} {}{constant};",
                    source.unwrap_or_default()
                )]
            }
            Kind::Check(place) => {
                vec![format!(
                    "check({});",
                    self.operand(Operand::Place(*place), context)
                )]
            }
            Kind::Directive(construct, clauses) => {
                self.directive(statement, *construct, clauses, context)
            }
            Kind::Guard(guard) => self.guard(statement, *guard, context),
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

    fn directive(
        &mut self,
        statement: &Statement,
        construct: Construct,
        clauses: &Clauses,
        context: &Context,
    ) -> Vec<String> {
        let inner = Context {
            on_device: statement.kind.is_region(),
            ..context.clone()
        };
        let body = self.block(&statement.body, &inner);
        let pragma = |name: &str, motion: fn(Motion) -> &'static str| {
            let condition = clauses
                .condition
                .map(|own| format!(" if({})", self.condition(own, context)));
            let maps = clauses
                .maps
                .iter()
                .map(|map| self.clause(construct, map, motion(map.motion), context));
            let text: String = [format!("omp {name}")]
                .into_iter()
                .chain(condition)
                .chain(maps)
                .collect();
            match context.layout {
                None => vec![format!("#pragma {text}")],
                Some(Layout::OneLine | Layout::Macro) => vec![format!("_Pragma(\"{text}\")")],
                Some(Layout::Renumbered { line, missing_file }) => {
                    let file = if missing_file { " \"missing.cpp\"" } else { "" };
                    vec![format!("#line {line}{file}"), format!("#pragma {text}")]
                }
            }
        };
        let whole = |motion| match motion {
            Motion::To | Motion::Delete => "to",
            Motion::From => "from",
            Motion::ToFrom => "tofrom",
            Motion::Alloc | Motion::Firstprivate => "alloc",
        };
        let entry = |motion: Motion| if motion.copies_in() { "to" } else { "alloc" };
        let exit = |motion| match motion {
            Motion::Delete => "delete",
            Motion::From | Motion::ToFrom => "from",
            _ => "release",
        };
        let name = match construct {
            Construct::Region { maps_scalars: true } => "target defaultmap(tofrom : scalar)",
            Construct::Region { .. } => "target",
            Construct::Data => "target data",
            Construct::Update => return pragma("target update", whole),
            Construct::EnterExit => {
                return [
                    pragma("target enter data", entry),
                    body,
                    pragma("target exit data", exit),
                ]
                .concat();
            }
        };
        [pragma(name, whole), braced("", &body, "")].concat()
    }

    fn clause(&self, construct: Construct, map: &Map, motion: &str, context: &Context) -> String {
        let name = self.name(map.variable, context);
        let items = self
            .spelling(map.variable)
            .section(&name, map.section.clone());
        match (construct, map.motion) {
            (Construct::Update, _) => format!(" {motion}({items})"),
            (_, Motion::Firstprivate) => format!(" firstprivate({name})"),
            _ if map.always => format!(" map(always, {motion} : {items})"),
            _ => format!(" map({motion} : {items})"),
        }
    }
}
