//! Writes variables as C++: their declarations, their names and their parts.

use std::ops::Range;

use crate::fuzz::variable::{
    Declared, Element, Form, Initializer, Shape, Storage, Variable, VariableId,
};

#[derive(Clone, Copy)]
pub(super) struct Spelling<'p> {
    pub(super) id: VariableId,
    pub(super) variable: &'p Variable,
}

fn element(element: Element) -> &'static str {
    match element {
        Element::Char => "char",
        Element::Short => "short",
        Element::Int => "int",
        Element::Long => "long",
        Element::Double => "double",
    }
}

pub(super) fn declare_target(lines: Vec<String>) -> Vec<String> {
    let [begin, end] = ["", "end "].map(|end| vec![format!("#pragma omp {end}declare target")]);
    [begin, lines, end].concat()
}

impl Spelling<'_> {
    pub(super) fn name(self) -> String {
        format!("v{}", self.id.0)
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

    pub(super) fn cell(self, name: &str, cell: usize) -> String {
        match self.variable.shape {
            Shape::Scalar => name.to_owned(),
            Shape::Struct => format!("{name}.m{cell}"),
            Shape::Array | Shape::Vla | Shape::Pointer => format!("{name}[{cell}]"),
        }
    }

    /// The items of a clause's list.
    pub(super) fn section(self, name: &str, section: Option<Range<usize>>) -> String {
        let pointee = (self.variable.shape == Shape::Pointer).then(|| self.variable.cells());
        match (section.or(pointee), self.variable.shape) {
            (None, _) => name.to_owned(),
            (Some(cells), Shape::Scalar | Shape::Struct) => {
                let members: Vec<_> = cells.map(|cell| self.cell(name, cell)).collect();
                members.join(", ")
            }
            (Some(cells), _) => format!("{name}[{}:{}]", cells.start, cells.len()),
        }
    }

    fn declarator(self, name: &str) -> String {
        let element = element(self.variable.element);
        match self.variable.shape {
            Shape::Scalar => format!("{element} {name}"),
            Shape::Struct => format!("T{} {name}", self.id.0),
            _ => format!("{element} {name}[{}]", self.variable.length),
        }
    }

    pub(super) fn parameter(self) -> String {
        match self.variable.shape {
            Shape::Pointer => format!("{} *{}", element(self.variable.element), self.name()),
            Shape::Array | Shape::Vla => self.declarator(&format!("(&{})", self.name())),
            Shape::Scalar | Shape::Struct => self.declarator(&format!("&{}", self.name())),
        }
    }

    fn definition(self, name: &str) -> String {
        let values = self.variable.initial_values(self.id);
        let mut values: Vec<_> = values.iter().map(u32::to_string).collect();
        match self.variable.initializer {
            Initializer::Full => {}
            Initializer::Partial => values.truncate(1),
            Initializer::Zero => values.clear(),
            Initializer::Dynamic => values[0] = format!("first{}()", self.id.0),
            Initializer::Constructor | Initializer::Destructor => values.clear(),
        }
        let (declarator, values) = (self.declarator(name), values.join(", "));
        match self.variable.shape {
            _ if self.variable.has_constructor() => format!("{declarator}{{}};"),
            Shape::Scalar if !values.is_empty() => format!("{declarator} = {values};"),
            _ => format!("{declarator} = {{{values}}};"),
        }
    }

    /// Its declaration as a local or a data member.
    pub(super) fn local(self) -> String {
        let (name, number, length) = (self.name(), self.id.0, self.variable.length);
        let element = element(self.variable.element);
        match self.variable.shape {
            Shape::Pointer => {
                let pointee = self.definition(&format!("pointee{number}"));
                format!("{pointee} {element} *{name} = pointee{number};")
            }
            Shape::Vla => format!(
                "int length{number} = {length}; {element} {name}[length{number}]; \
                 for (int i = 0; i < {length}; ++i) {name}[i] = i + {};",
                self.variable.initial_values(self.id)[0]
            ),
            _ => self.definition(&name),
        }
    }

    /// The type and the function that its declaration needs.
    fn support(self) -> Vec<String> {
        let (variable, number) = (self.variable, self.id.0);
        let values = variable.initial_values(self.id);
        let mut lines = Vec::new();
        if variable.shape == Shape::Struct {
            let member = |cell| format!("{} m{cell};", element(variable.element_of(cell)));
            let mut members: Vec<_> = variable.cells().map(member).collect();
            if variable.has_constructor() {
                let start = |cell| format!("m{cell}({})", values[cell]);
                let starts: Vec<_> = variable.cells().map(start).collect();
                members.push(format!("T{number}() : {} {{}}", starts.join(", ")));
            }
            if variable.initializer == Initializer::Destructor {
                members.push(format!("~T{number}() {{ m0 = 0; }}"));
            }
            lines.push(format!("struct T{number} {{ {} }};", members.join(" ")));
        }
        if variable.initializer == Initializer::Dynamic {
            let result = element(variable.element_of(0));
            lines.push(format!(
                "{result} first{number}() {{ return {}; }}",
                values[0]
            ));
        }
        lines
    }

    /// The declarations that it needs at namespace scope.
    pub(super) fn outer_lines(self) -> Vec<String> {
        let mut lines = self.support();
        let Storage::Global(form, declared) = self.variable.storage else {
            return lines;
        };
        let (number, name) = (self.id.0, self.qualified_name());
        let plain = self.definition(&self.name());
        lines.push(match form {
            Form::Plain => plain,
            Form::Static => format!("static {plain}"),
            Form::Inline => format!("inline {plain}"),
            Form::Constexpr => format!("constexpr {plain}"),
            Form::Namespaced => format!("namespace N{number} {{ {plain} }}"),
            Form::Member => format!(
                "struct H{number} {{ static {}; }}; {}",
                self.declarator(&self.name()),
                self.definition(&name)
            ),
            Form::InlineMember => format!("struct H{number} {{ static inline {plain} }};"),
            Form::ConstexprMember => format!("struct H{number} {{ static constexpr {plain} }};"),
            Form::Template => format!("template <int> {plain}"),
        });
        match declared {
            Declared::No => {}
            Declared::Block => lines = declare_target(lines),
            Declared::List => lines.push(format!("#pragma omp declare target to({name})")),
            Declared::Link => lines.push(format!("#pragma omp declare target link({name})")),
        }
        lines
    }
}
