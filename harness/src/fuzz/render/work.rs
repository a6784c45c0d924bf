//! Writes parallel constructs, their loops, and the updates that threads share.

use super::{Context, Writer, braced, declaration::cxx_type, fortran, indented, number};
use crate::fuzz::{
    tree::{Map, Motion, Place, Statement, StatementId},
    variable::Element,
    work::{Bound, Clause, Leaf, Loop, Nest, Operator, Privacy, Schedule, Work},
};

pub(super) fn loop_variable(id: StatementId, depth: usize) -> String {
    format!("{}{}", char::from(b'i' + depth as u8), id.0)
}

impl Writer<'_> {
    /// `target` has the clauses of the `target` directive that this one is combined with.
    pub(super) fn work(
        &mut self,
        statement: &Statement,
        work: &Work,
        target: Option<&str>,
        context: &Context,
    ) -> Vec<String> {
        let is_fortran = self.program.is_fortran();
        let mut body = self.work_body(statement, work, context);
        if let Some(nest) = &work.nest {
            body = self.nest(statement.id, nest, body);
        }
        let leaves = work.leaves.iter().map(|leaf| {
            if is_fortran && *leaf == Leaf::For {
                "do"
            } else {
                leaf.name()
            }
        });
        let name = Vec::from_iter(target.map(|_| "target").into_iter().chain(leaves)).join(" ");
        let mut text = format!("{name}{}", target.unwrap_or_default());
        text.extend(
            work.clauses
                .iter()
                .filter_map(|clause| self.work_clause(clause, context))
                .map(|own| format!(" {own}")),
        );
        if let Some(depth @ 2..) = work.nest.as_ref().map(|nest| nest.loops.len()) {
            text += &format!(" collapse({depth})");
        }
        // Fortran has `nowait` at the construct's end.
        let nowait = if work.clauses.contains(&Clause::Nowait) {
            " nowait"
        } else {
            ""
        };
        let start = vec![self.pragma(&(text + if is_fortran { "" } else { nowait }))];
        match work.leaves {
            [] => body,
            [Leaf::Barrier] => start,
            _ if work.nest.is_none() => self.construct(&(name + nowait), start, &body),
            _ if is_fortran && !nowait.is_empty() => [
                start,
                body,
                vec![self.pragma(&format!("end {name}{nowait}"))],
            ]
            .concat(),
            _ => [start, body].concat(),
        }
    }

    fn work_body(&mut self, statement: &Statement, work: &Work, context: &Context) -> Vec<String> {
        if work.has(Leaf::Sections) {
            let section = |inner| {
                let lines = self.statement(inner, context);
                let lines = if self.program.is_fortran() {
                    lines
                } else {
                    braced("", &lines, "")
                };
                [vec![self.pragma("section")], lines].concat()
            };
            return statement.body.iter().flat_map(section).collect();
        }
        let mut inner = context.clone();
        if let Some(nest) = &work.nest {
            let mut counter = nest.base.map(|base| self.name(base, context));
            for (depth, width) in nest.widths().into_iter().enumerate() {
                let variable = loop_variable(statement.id, depth);
                // In Fortran, a counter must have the kind that routines take.
                let variable = match self.program.is_fortran() && nest.element != Element::Int {
                    true => format!("int({variable})"),
                    false => variable,
                };
                counter = Some(counter.map_or(variable.clone(), |outer| {
                    format!("({outer} * {width} + {variable})")
                }));
            }
            inner
                .counters
                .extend(counter.map(|expression| (nest.counter, expression)));
        }
        let locals = self.locals(Some(statement.id), true);
        let needs_block = self.program.is_fortran() && !locals.is_empty();
        let lines = [locals, self.block(&statement.body, &inner)].concat();
        if needs_block {
            fortran::enclosed("block", &lines, "end block")
        } else {
            lines
        }
    }

    fn nest(&self, id: StatementId, nest: &Nest, mut body: Vec<String>) -> Vec<String> {
        for (depth, own) in nest.loops.iter().enumerate().rev() {
            let Loop {
                step,
                descends,
                is_inclusive,
                ..
            } = *own;
            let bound = |which, value: i64| {
                let value = number(value, own.is_dynamic);
                match own.slope == Some(which) {
                    true => format!("{} + {value}", loop_variable(id, depth - 1)),
                    false => value,
                }
            };
            // Fortran's loops always include their far bound.
            let inset = i64::from(self.program.is_fortran() && !is_inclusive);
            let (low, high) = (i64::from(own.low), i64::from(own.high));
            let (start, end, sign) = match descends {
                true => (
                    bound(Bound::High, high),
                    bound(Bound::Low, low + inset),
                    '-',
                ),
                false => (
                    bound(Bound::Low, low),
                    bound(Bound::High, high - inset),
                    '+',
                ),
            };
            let variable = loop_variable(id, depth);
            body = if self.program.is_fortran() {
                let step = match (descends, step) {
                    (false, 1) => String::new(),
                    (false, _) => format!(", {step}"),
                    (true, _) => format!(", -{step}"),
                };
                fortran::enclosed(
                    &format!("do {variable} = {start}, {end}{step}"),
                    &body,
                    "end do",
                )
            } else {
                let test = format!(
                    "{}{}",
                    if descends { '>' } else { '<' },
                    if is_inclusive { "=" } else { "" }
                );
                let head = format!(
                    "for ({} {variable} = {start}; {variable} {test} {end}; {variable} {sign}= {step})",
                    cxx_type(nest.element)
                );
                match depth + 1 == nest.loops.len() {
                    true => braced(&head, &body, ""),
                    false => [head].into_iter().chain(indented(&body)).collect(),
                }
            };
        }
        body
    }

    fn work_clause(&self, clause: &Clause, context: &Context) -> Option<String> {
        let chunk = |chunk: &Option<u32>| chunk.map(|size| format!(", {size}")).unwrap_or_default();
        Some(match clause {
            Clause::Teams(count) => format!("num_teams({count})"),
            Clause::ThreadLimit(count) => format!("thread_limit({count})"),
            Clause::Threads(count) => format!("num_threads({count})"),
            Clause::If(holds) => format!("if(parallel : {} > 0)", number(u8::from(*holds), true)),
            Clause::Schedule(kind, size) => {
                let kind = match kind {
                    Schedule::Static => "static",
                    Schedule::Dynamic => "dynamic",
                    Schedule::Guided => "guided",
                    Schedule::Auto => "auto",
                    Schedule::Runtime => "runtime",
                };
                format!("schedule({kind}{})", chunk(size))
            }
            Clause::DistSchedule(size) => format!("dist_schedule(static{})", chunk(size)),
            Clause::Nowait => return None,
            Clause::Private(privacy, id) => {
                let prefix = match privacy {
                    Privacy::Plain => "",
                    Privacy::First => "first",
                    Privacy::Last => "last",
                };
                format!("{prefix}private({})", self.name(*id, context))
            }
            Clause::Reduction(operator, id, section) => {
                let map = Map {
                    section: section.clone(),
                    ..Map::new(*id, Motion::ToFrom)
                };
                let item = self.spelling(*id).item(&self.name(*id, context), &map);
                format!("reduction({} : {item})", self.operator(*operator))
            }
        })
    }

    fn operator(&self, operator: Operator) -> &'static str {
        let [cxx, fortran] = match operator {
            Operator::Add => ["+"; 2],
            Operator::Multiply => ["*"; 2],
            Operator::Min => ["min"; 2],
            Operator::Max => ["max"; 2],
            Operator::BitAnd => ["&", "iand"],
            Operator::BitOr => ["|", "ior"],
            Operator::BitXor => ["^", "ieor"],
            Operator::And => ["&&", ".and."],
            Operator::Or => ["||", ".or."],
        };
        if self.program.is_fortran() {
            fortran
        } else {
            cxx
        }
    }

    pub(super) fn atomic(&self, operator: Operator) -> String {
        let compares =
            !self.program.is_fortran() && matches!(operator, Operator::Min | Operator::Max);
        self.pragma(if compares { "atomic compare" } else { "atomic" })
    }

    pub(super) fn combine(
        &self,
        target: Place,
        operator: Operator,
        source: Place,
        modulus: u32,
        context: &Context,
    ) -> String {
        let is_fortran = self.program.is_fortran();
        let (element, sign) = (
            self.program.variable(target.variable).element,
            self.operator(operator),
        );
        let (target, source) = (self.place(target, context), self.place(source, context));
        let remainder = match is_fortran {
            true => format!("mod(int({source}), {modulus})"),
            false => format!("(int){source} % {modulus}"),
        };
        let term = match operator {
            Operator::Add | Operator::Max | Operator::BitOr | Operator::BitXor => {
                format!("{remainder} + 1")
            }
            Operator::Min | Operator::BitAnd => format!("127 - {remainder}"),
            Operator::Multiply if is_fortran => format!("merge(2, 1, {remainder} == 0)"),
            Operator::Multiply => format!("1 + ({remainder} == 0)"),
            Operator::And => format!("{remainder} != 0"),
            Operator::Or => format!("{remainder} == 0"),
        };
        let term = match is_fortran {
            true => fortran::converted(&term, element),
            false => format!("({})({term})", cxx_type(element)),
        };
        match (is_fortran, operator) {
            (true, Operator::Add | Operator::Multiply) => {
                format!("{target} = {target} {sign} {term}")
            }
            (true, _) => format!("{target} = {sign}({target}, {term})"),
            (false, Operator::Min) => format!("if ({target} > {term}) {{ {target} = {term}; }}"),
            (false, Operator::Max) => format!("if ({target} < {term}) {{ {target} = {term}; }}"),
            (false, Operator::And | Operator::Or) => format!("{target} = {target} {sign} {term};"),
            (false, _) => format!("{target} {sign}= {term};"),
        }
    }
}
