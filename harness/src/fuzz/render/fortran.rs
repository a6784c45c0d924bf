//! Writes what is particular to Fortran: one module with the declarations and routines, and the
//! main program.

use super::{Context, Spelling, Writer, ZERO, indented, mentions, work::loop_variable};
use crate::fuzz::{
    model::DIGEST_MODULUS,
    tree::{Guard, Home, Kind, Linkage, Statement, descendants, reads_argument},
    variable::{Declared, Element, Form, Holder, Initializer, Shape, Storage, VariableId},
    work::Work,
};

pub(super) fn enclosed(start: &str, body: &[String], end: &str) -> Vec<String> {
    [start.to_owned()]
        .into_iter()
        .chain(indented(body))
        .chain([end.to_owned()])
        .collect()
}

fn bytes(element: Element) -> u8 {
    match element {
        Element::Char | Element::Bool => 1,
        Element::Short => 2,
        Element::Int | Element::Unsigned | Element::Float => 4,
        Element::Long | Element::Double => 8,
    }
}

fn intrinsic_type(element: Element) -> String {
    format!(
        "{}({})",
        if element.is_real() { "real" } else { "integer" },
        bytes(element)
    )
}

pub(super) fn converted(value: &str, element: Element) -> String {
    match element {
        Element::Int => format!("({value})"),
        _ => format!(
            "{}({value}, {})",
            if element.is_real() { "real" } else { "int" },
            bytes(element)
        ),
    }
}

/// The declarations of the loop variables in one routine's body.
fn loop_variables(block: &[Statement]) -> Vec<String> {
    let own = |statement: &Statement| match &statement.kind {
        Kind::Guard(Guard::Loop(_)) => {
            vec![format!("integer :: {}", loop_variable(statement.id, 0))]
        }
        Kind::Work(Work {
            nest: Some(nest), ..
        }) => {
            let names: Vec<_> = (0..nest.loops.len())
                .map(|depth| loop_variable(statement.id, depth))
                .collect();
            vec![format!(
                "{} :: {}",
                intrinsic_type(nest.element),
                names.join(", ")
            )]
        }
        _ => Vec::new(),
    };
    let inside = block
        .iter()
        .filter(|statement| !matches!(statement.kind, Kind::Call(..)));
    inside
        .flat_map(|statement| [own(statement), loop_variables(&statement.body)].concat())
        .collect()
}

impl Spelling<'_> {
    /// Its dimensions in parentheses, or nothing if it is no array.
    fn dimensions(self, dimension: impl Fn(isize, usize) -> String) -> String {
        let (variable, low) = (self.variable, self.lower_bound());
        match (variable.shape, variable.row) {
            (Shape::Array, Some(row)) => format!(
                "({}, {})",
                dimension(low, row),
                dimension(low, variable.length / row)
            ),
            (Shape::Array | Shape::Records, _) => format!("({})", dimension(low, variable.length)),
            _ => String::new(),
        }
    }

    fn bounds(self) -> String {
        self.dimensions(|low, count| match low {
            1 => count.to_string(),
            _ => format!("{low}:{}", low + count as isize - 1),
        })
    }

    fn fortran_declaration(self, is_dummy: bool) -> String {
        let (held, holder) = match self.variable.shape {
            Shape::Address => (self.parts()[0], Holder::FortranPointer),
            _ => (self, self.variable.holder),
        };
        let name = match held.variable.is_numeric() {
            true => intrinsic_type(held.variable.element),
            false => format!("type({})", held.type_name()),
        };
        let deferred = || held.dimensions(|_, _| ":".to_owned());
        let (attribute, shape) = match holder {
            Holder::Allocatable => (", allocatable", deferred()),
            Holder::FortranPointer => (", pointer", deferred()),
            Holder::Reference if is_dummy => ("", held.dimensions(|low, _| format!("{low}:"))),
            Holder::Reference | Holder::Plain => ("", held.bounds()),
        };
        format!("{name}{attribute} :: {}{shape}", self.name())
    }

    fn values(self) -> String {
        let values: Vec<_> = self
            .variable
            .initial_values()
            .iter()
            .map(u32::to_string)
            .collect();
        let list = format!("[{}]", values.join(", "));
        match self.variable.row {
            _ if self.variable.shape == Shape::Scalar
                || self.variable.initializer == Initializer::Zero =>
            {
                values[0].clone()
            }
            Some(row) => format!("reshape({list}, [{row}, {}])", self.variable.length / row),
            None => list,
        }
    }

    /// The statements that allocate it and its parts, and give them their first values.
    fn setup(self) -> Vec<String> {
        let mut lines = Vec::new();
        for part in self
            .program
            .family(self.id)
            .into_iter()
            .map(|id| Self::of(self.program, id))
        {
            let path = part.path(self.id, &self.name());
            if matches!(
                part.variable.holder,
                Holder::Allocatable | Holder::FortranPointer
            ) || self.program.is_pointee(part.id)
            {
                lines.push(format!("allocate({path}{})", part.bounds()));
            }
            lines.extend(
                part.variable
                    .is_numeric()
                    .then(|| format!("{path} = {}", part.values())),
            );
        }
        lines
    }

    /// A loop that gives a plain array its first values.
    fn fill(self) -> Vec<String> {
        let value = match self.variable.initializer {
            Initializer::Zero => "0".to_owned(),
            _ => format!("{} + cell", self.variable.first),
        };
        let assignment = format!(
            "{} = {value}",
            self.cell(&self.name(), 0, Some("cell".to_owned()))
        );
        enclosed(
            &format!("do cell = 0, {}", self.variable.length - 1),
            &[assignment],
            "end do",
        )
    }

    /// What the module declares for it.
    fn specifications(self) -> Vec<String> {
        let mut lines = Vec::new();
        for record in self.record_types() {
            let members: Vec<_> = record
                .parts()
                .iter()
                .map(|part| part.fortran_declaration(false))
                .collect();
            lines.extend(enclosed(
                &format!("type {}", record.type_name()),
                &members,
                "end type",
            ));
            lines.extend(record.mapper().map(|text| format!("!$omp {text}")));
        }
        let Storage::Global(form, declared) = self.variable.storage else {
            return lines;
        };
        let (name, declaration) = (self.name(), self.fortran_declaration(false));
        lines.extend(match declared {
            Declared::Block | Declared::List => vec![
                format!("{declaration} = {}", self.values()),
                format!("!$omp declare target({name})"),
            ],
            Declared::Link => vec![declaration, format!("!$omp declare target link({name})")],
            Declared::No if form == Form::Common => {
                vec![
                    declaration,
                    format!("integer(8) :: {name}_before"),
                    format!("common /{name}_block/ {name}_before, {name}"),
                ]
            }
            Declared::No => vec![declaration],
        });
        lines
    }
}

impl Writer<'_> {
    pub(super) fn fortran_program(mut self, checks: &[u32]) -> Vec<String> {
        let (program, count) = (self.program, checks.len());
        let used: Vec<_> = self.scopes.used().map(|id| self.spelling(id)).collect();
        let mut module = vec!["implicit none".to_owned()];
        module.extend(used.iter().flat_map(|own| own.specifications()));
        let has_argument = reads_argument(&program.main);
        let mut main = vec!["use m".to_owned(), "implicit none".to_owned()];
        main.extend(has_argument.then(|| "integer :: n".to_owned()));
        main.extend(loop_variables(&program.main));
        main.extend(self.locals(None, false));
        main.extend(has_argument.then(|| "n = command_argument_count() + 1".to_owned()));
        let globals = used
            .iter()
            .filter(|own| own.variable.is_global() && !own.variable.is_resident());
        main.extend(globals.flat_map(|own| own.setup()));
        main.extend(self.block(&program.main, &Context::default()));
        if self.scopes.has_checks() {
            let values: String = checks.iter().map(|value| format!("{value}, ")).collect();
            module.push(format!(
                "integer :: expected({}) = [{values}-1], checks = 0, wrong = 0",
                count + 1
            ));
            self.outer.extend(enclosed("subroutine check(seen)", &[
                "integer(8) :: seen".to_owned(),
                format!("checks = min(checks + 1, {})", count + 1),
                "if (seen == expected(checks)) return".to_owned(),
                "print '(3(a, i0))', 'check ', checks, ' saw ', seen, ', not ', expected(checks)".to_owned(),
                "wrong = 1".to_owned(),
            ], "end subroutine"));
            main.push(format!(
                "if (wrong /= 0 .or. checks /= {count}) stop 1, quiet=.true."
            ));
        }
        if descendants(&program.main)
            .iter()
            .any(|own| matches!(own.kind, Kind::Digest(_)))
        {
            self.outer.extend(enclosed("subroutine digest(cells)", &[
                "integer(8) :: cells(:), i".to_owned(),
                format!("call check(mod(sum([(i * cells(i), i = 1, size(cells))]), {DIGEST_MODULUS}_8))"),
            ], "end subroutine"));
        }
        if mentions(&main, ZERO) || mentions(&self.outer, ZERO) {
            module.extend([
                format!("integer :: {ZERO} = 0"),
                format!("!$omp declare target({ZERO})"),
            ]);
        }
        let mut lines = enclosed("module m", &module, "contains");
        lines.extend(indented(&self.outer));
        lines.push("end module".to_owned());
        lines.extend(enclosed("program main", &main, "end program"));
        lines
    }

    pub(super) fn fortran_locals(&self, locals: &[VariableId], on_device: bool) -> Vec<String> {
        let mut lines: Vec<_> = locals
            .iter()
            .map(|id| self.spelling(*id).fortran_declaration(false))
            .collect();
        // Assigning to a whole array calls flang's runtime library, which a device may lack.
        let is_filled = |own: &Spelling<'_>| on_device && own.variable.shape == Shape::Array;
        let locals = || locals.iter().map(|id| self.spelling(*id));
        lines.extend(
            locals()
                .any(|own| is_filled(&own))
                .then(|| "integer :: cell".to_owned()),
        );
        for own in locals() {
            lines.extend(if is_filled(&own) {
                own.fill()
            } else {
                own.setup()
            });
        }
        lines
    }

    pub(super) fn fortran_guard(
        &mut self,
        statement: &Statement,
        guard: Guard,
        context: &Context,
    ) -> Vec<String> {
        let condition = statement
            .kind
            .condition()
            .map(|own| self.condition(own, context));
        let condition = condition.unwrap_or(".false.".to_owned());
        let (start, end) = match guard {
            Guard::Loop(times) => (
                format!("do {} = 1, {times}", loop_variable(statement.id, 0)),
                "end do",
            ),
            Guard::Else(_) => (format!("if (.not. ({condition})) then"), "end if"),
            _ => (format!("if ({condition}) then"), "end if"),
        };
        enclosed(&start, &self.block(&statement.body, context), end)
    }

    /// Returns the calls to a subroutine, and adds its definition to the module.
    pub(super) fn fortran_call(
        &mut self,
        statement: &Statement,
        arguments: &[u32],
        outer: &Context,
    ) -> Vec<String> {
        let (name, taken) = (
            format!("f{}", statement.id.0),
            self.scopes.free(statement, outer.on_device),
        );
        let inner = Context {
            parameters: taken.clone(),
            on_device: outer.on_device,
            ..Context::default()
        };
        let has_argument = reads_argument(&statement.body);
        let list = |first: String, context| {
            let others = taken.iter().map(|id| self.name(*id, context));
            Vec::from_iter(has_argument.then_some(first).into_iter().chain(others)).join(", ")
        };
        let start = format!("subroutine {name}({})", list("n".to_owned(), &inner));
        let calls = arguments
            .iter()
            .map(|argument| format!("call {name}({})", list(argument.to_string(), outer)))
            .collect();
        let mut body = Vec::from_iter(has_argument.then(|| "integer, value :: n".to_owned()));
        body.extend(
            taken
                .iter()
                .map(|id| self.spelling(*id).fortran_declaration(true)),
        );
        if matches!(
            statement.kind,
            Kind::Call(Home::Function(Linkage::DeclareTarget), _)
        ) {
            body.push(self.pragma("declare target"));
        }
        body.extend(loop_variables(&statement.body));
        body.extend(self.routine(Some(statement.id), &statement.body, &inner));
        self.outer.extend(enclosed(&start, &body, "end subroutine"));
        calls
    }
}
