//! Writes a routine as a function, template, class member or lambda, and writes the calls to it.

use std::collections::BTreeSet;

use super::{Context, Writer, braced, declaration::declare_target, in_unit};
use crate::fuzz::tree::{Class, Home, Linkage, Member, Statement, reads_argument};

impl Writer<'_> {
    /// Returns the calls to a routine. Its definition goes to namespace scope, unless it is local.
    pub(super) fn call(
        &mut self,
        statement: &Statement,
        home: Home,
        arguments: &[u32],
        outer: &Context,
    ) -> Vec<String> {
        let number = statement.id.0;
        let mut inner = Context {
            home: Some(home),
            ..outer.clone()
        };
        let mut taken = BTreeSet::new();
        if home.is_hoisted() {
            taken = self.scopes.free(statement, outer.on_device);
            inner.parameters.clone_from(&taken);
            inner.counters.clear();
            inner.layout = None;
        }
        let body = self.routine(Some(statement.id), &statement.body, &inner);
        let own = match home {
            Home::Functor => Some("F n"),
            Home::Lambda { generic: true } => Some("auto n"),
            _ if home.has_constant_argument() || !reads_argument(&statement.body) => None,
            _ => Some("int n"),
        };
        let parameter = |id: &_| match self.scopes.is_counter(*id) {
            true => format!("int {}", self.spelling(*id).name()),
            false => self.spelling(*id).parameter(),
        };
        let variables: Vec<_> = taken.iter().map(parameter).collect();
        let parameters = [own.map(String::from).as_slice(), &variables]
            .concat()
            .join(", ");
        let passed = |context| Vec::from_iter(taken.iter().map(|id| self.name(*id, context)));
        let call = |argument: u32, passed: &[String]| {
            let first = own.map(|_| match home {
                Home::Functor => format!("g{number}_{argument}"),
                // An argument of another type makes another instantiation.
                Home::Lambda { generic: true } if argument % 2 == 1 => format!("{argument}L"),
                _ => argument.to_string(),
            });
            let list = [first.as_slice(), passed].concat().join(", ");
            match home {
                Home::Template => format!("f{number}<{argument}>({list});"),
                Home::Class(class) => member_call(class, number, argument, &list),
                _ => format!("f{number}({list});"),
            }
        };
        let unit = |argument| {
            self.program
                .unit_of(statement.id, argument, outer.on_device)
        };
        let for_device = |lines| {
            if outer.on_device {
                declare_target(lines)
            } else {
                lines
            }
        };
        let in_one_unit = |start: &str, body: &[String], unit| {
            for_device(
                [
                    vec![format!("{start};")],
                    in_unit(unit, braced(start, body, "")),
                ]
                .concat(),
            )
        };
        let is_external = matches!(
            home,
            Home::Function(Linkage::External | Linkage::DeclareTarget)
        );
        // Any unit can compile the other routines, so each call is made from a unit of its own.
        let is_relayed = unit(0).is_some() && home.is_hoisted() && !is_external;
        let relay = |&argument: &u32| {
            let start = format!("void call{number}_{argument}({})", variables.join(", "));
            in_one_unit(&start, &[call(argument, &passed(&inner))], unit(argument))
        };
        let relays = BTreeSet::from_iter(arguments)
            .into_iter()
            .filter(|_| is_relayed)
            .flat_map(relay);
        let relays: Vec<_> = relays.collect();
        let calls = arguments.iter().map(|&argument| match is_relayed {
            true => format!("call{number}_{argument}({});", passed(outer).join(", ")),
            false => call(argument, &passed(outer)),
        });
        let calls = vec![calls.collect::<Vec<_>>().join(" ")];
        let has_units = !self.program.units.is_empty();
        let function =
            |start: &str| braced(&format!("{start}void f{number}({parameters})"), &body, "");
        let lambda = |capture: &str| {
            braced(
                &format!("auto f{number} = [{capture}]({parameters})"),
                &body,
                ";",
            )
        };
        let definition = match home {
            Home::Lambda { .. } => return [lambda("&"), calls].concat(),
            Home::GlobalLambda => lambda(""),
            _ if is_external && unit(0).is_some() => {
                in_one_unit(&format!("void f{number}({parameters})"), &body, unit(0))
            }
            _ if is_external && has_units => function("inline "),
            Home::Function(Linkage::External) => function(""),
            Home::Function(Linkage::Static) => function("static "),
            Home::Function(Linkage::Inline) => function("inline "),
            Home::Function(Linkage::DeclareTarget) => declare_target(function("")),
            Home::Template => function("template <int N> "),
            Home::Functor => BTreeSet::from_iter(arguments)
                .into_iter()
                .map(|value| format!("auto g{number}_{value} = [] {{ return {value}; }};"))
                .chain(function("template <class F> "))
                .collect(),
            Home::Class(class) => {
                let field = self.scopes.field(Some(statement.id));
                let field = field.map(|id| self.spelling(id).local() + " ");
                class_lines(
                    Class {
                        out_of_line: class.out_of_line && !has_units,
                        ..class
                    },
                    number,
                    &field.unwrap_or_default(),
                    &parameters,
                    &body,
                )
            }
        };
        self.outer.extend([definition, relays].concat());
        calls
    }
}

fn member_call(class: Class, number: usize, argument: u32, list: &str) -> String {
    let mut name = format!("{}{number}", if class.derived { 'D' } else { 'S' });
    if class.template {
        name += &format!("<{argument}>");
    }
    match class.member {
        Member::Method => format!("{name}().f({list});"),
        Member::Static => format!("{name}::f({list});"),
        Member::Constructor => format!("{name}{{{list}}};"),
        Member::Destructor => format!("{name}();"),
    }
}

fn class_lines(
    class: Class,
    number: usize,
    field: &str,
    parameters: &str,
    body: &[String],
) -> Vec<String> {
    let name = format!("S{number}");
    let (template, instance) = if class.template {
        ("template <int N> ", format!("{name}<N>"))
    } else {
        ("", name.clone())
    };
    let (specifier, result, member) = match class.member {
        Member::Method => ("", "void ", format!("f({parameters})")),
        Member::Static => ("static ", "void ", format!("f({parameters})")),
        Member::Constructor => ("", "", format!("{name}({parameters})")),
        Member::Destructor => ("", "", format!("~{name}()")),
    };
    let mut lines = Vec::new();
    let mut base = String::new();
    if class.virtual_base {
        lines.push(format!("struct B{number} {{ int base = 0; }};"));
        base = format!(" : virtual B{number}");
    }
    let start = format!("{template}struct {name}{base} {{ {field}{specifier}{result}{member}");
    if class.out_of_line {
        lines.push(format!("{start}; }};"));
        lines.extend(braced(
            &format!("{template}{result}{instance}::{member}"),
            body,
            "",
        ));
    } else {
        lines.extend(braced(&start, body, " };"));
    }
    if class.derived {
        lines.push(format!(
            "{template}struct D{number} : {instance} {{ using {instance}::{name}; }};"
        ));
    }
    lines
}
