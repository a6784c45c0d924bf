//! Writes the declarations of variables in C++.

use super::{Spelling, in_unit};
use crate::fuzz::variable::{Declared, Element, Form, Holder, Initializer, Shape, Storage};

pub(super) fn cxx_type(element: Element) -> &'static str {
    match element {
        Element::Unsigned => "unsigned",
        Element::Float => "float",
        Element::Bool => "bool",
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
    /// Its type, or that of its elements.
    fn base_type(self) -> String {
        match self.variable.shape {
            Shape::Struct | Shape::Record | Shape::Records => self.type_name(),
            Shape::Address => self.parts()[0].base_type() + "*",
            _ => cxx_type(self.variable.element).to_owned(),
        }
    }

    fn extents(self) -> String {
        let length = self.variable.length;
        match (self.variable.shape, self.variable.row) {
            (Shape::Scalar | Shape::Struct | Shape::Record | Shape::Address, _) => String::new(),
            (_, Some(row)) => format!("[{}][{row}]", length / row),
            (_, None) => format!("[{length}]"),
        }
    }

    fn declarator(self, name: &str) -> String {
        format!("{} {name}{}", self.base_type(), self.extents())
    }

    /// Like `declarator`, with the variable's alignment.
    fn aligned(self, name: &str) -> String {
        let alignment = if self.variable.is_odd {
            " alignas(32)"
        } else {
            ""
        };
        self.declarator(&format!("{name}{alignment}"))
    }

    pub(super) fn parameter(self) -> String {
        match self.variable.shape {
            Shape::Pointer => format!("{} *{}", self.base_type(), self.name()),
            _ if self.extents().is_empty() => self.declarator(&format!("&{}", self.name())),
            _ => self.declarator(&format!("(&{})", self.name())),
        }
    }

    fn value(self) -> String {
        let mut values: Vec<_> = self
            .variable
            .initial_values()
            .iter()
            .map(u32::to_string)
            .collect();
        match self.variable.initializer {
            _ if !self.variable.is_numeric() => {
                values = self.parts().into_iter().map(Self::value).collect()
            }
            Initializer::Full => {}
            Initializer::Partial => values.truncate(1),
            Initializer::Dynamic => values[0] = format!("first{}()", self.id.0),
            Initializer::Zero | Initializer::Constructor | Initializer::Destructor => {
                values.clear()
            }
        }
        let values = values.join(", ");
        match self.variable.shape {
            Shape::Address => {
                let pointee = self.parts()[0];
                let values = if pointee.variable.shape == Shape::Address {
                    format!("{{{values}}}")
                } else {
                    values
                };
                format!("new {}{}{values}", pointee.base_type(), pointee.extents())
            }
            Shape::Scalar if !values.is_empty() => values,
            _ => format!("{{{values}}}"),
        }
    }

    fn definition(self, name: &str) -> String {
        let equals = if self.variable.has_constructor() {
            ""
        } else {
            " = "
        };
        format!("{}{equals}{};", self.aligned(name), self.value())
    }

    /// Its declaration as a local or a data member.
    pub(super) fn local(self) -> String {
        let (name, number, length) = (self.name(), self.id.0, self.variable.length);
        let element = cxx_type(self.variable.element);
        match self.variable.shape {
            Shape::Pointer => {
                let pointee = self.definition(&format!("pointee{number}"));
                format!("{pointee} {element} *{name} = pointee{number};")
            }
            Shape::Vla => format!(
                "int length{number} = {length}; {element} {name}[length{number}]; \
                 for (int i = 0; i < {length}; ++i) {name}[i] = i + {};",
                self.variable.first
            ),
            _ if self.variable.holder == Holder::Reference => {
                format!(
                    "{} auto &{name} = referent{number};",
                    self.definition(&format!("referent{number}"))
                )
            }
            _ => self.definition(&name),
        }
    }

    /// The types and the function that its declaration needs.
    fn support(self) -> Vec<String> {
        let (variable, number) = (self.variable, self.id.0);
        let values = variable.initial_values();
        let mut lines = Vec::new();
        for record in self.record_types() {
            let members: String = record
                .parts()
                .iter()
                .map(|part| part.aligned(&part.name()) + "; ")
                .collect();
            lines.push(format!("struct {} {{ {members}}};", record.type_name()));
            lines.extend(record.mapper().map(|text| format!("#pragma omp {text}")));
        }
        if variable.shape == Shape::Struct {
            let member = |cell| format!("{} m{cell};", cxx_type(variable.element_of(cell)));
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
            let result = cxx_type(variable.element_of(0));
            let linkage = if self.program.units.is_empty() {
                ""
            } else {
                "inline "
            };
            lines.push(format!(
                "{linkage}{result} first{number}() {{ return {}; }}",
                values[0]
            ));
        }
        lines
    }

    /// The declarations that it needs at namespace scope. `unit` defines it, if there are several.
    pub(super) fn outer_lines(self, unit: Option<usize>) -> Vec<String> {
        let mut lines = self.support();
        let Storage::Global(form, declared) = self.variable.storage else {
            return lines;
        };
        let (number, name) = (self.id.0, self.qualified_name());
        let (plain, declarator) = (self.definition(&self.name()), self.aligned(&self.name()));
        let apart = |declaration: String| {
            [
                vec![declaration],
                in_unit(unit, vec![self.definition(&name)]),
            ]
            .concat()
        };
        lines.extend(match (form, unit) {
            (Form::Plain | Form::Common, Some(_)) => apart(format!("extern {declarator};")),
            (Form::Plain | Form::Common, None) => vec![plain],
            (Form::Static, _) => vec![format!("static {plain}")],
            (Form::Inline, _) => vec![format!("inline {plain}")],
            (Form::Constexpr, _) => vec![format!("constexpr {plain}")],
            (Form::Namespaced, Some(_)) => {
                apart(format!("namespace N{number} {{ extern {declarator}; }}"))
            }
            (Form::Namespaced, None) => vec![format!("namespace N{number} {{ {plain} }}")],
            (Form::Member, _) => {
                let both = apart(format!("struct H{number} {{ static {declarator}; }};"));
                if unit.is_some() {
                    both
                } else {
                    vec![both.join(" ")]
                }
            }
            (Form::InlineMember, _) => {
                vec![format!("struct H{number} {{ static inline {plain} }};")]
            }
            (Form::ConstexprMember, _) => {
                vec![format!("struct H{number} {{ static constexpr {plain} }};")]
            }
            (Form::Template, _) => vec![format!("template <int> {plain}")],
        });
        match declared {
            Declared::No => {}
            Declared::Block => lines = declare_target(lines),
            Declared::List if self.program.flags.is_after_openmp_51() => {
                lines.push(format!("#pragma omp declare target enter({name})"));
            }
            Declared::List => lines.push(format!("#pragma omp declare target to({name})")),
            Declared::Link => lines.push(format!("#pragma omp declare target link({name})")),
        }
        lines
    }
}
