//! Writes the target directives and their clauses.

use super::{Context, Writer, ZERO, braced, indented};
use crate::fuzz::tree::{Clauses, Construct, Handle, Layout, Map, Motion, Statement};

fn whole(motion: Motion) -> &'static str {
    match motion {
        Motion::To | Motion::Delete => "to",
        Motion::From => "from",
        Motion::ToFrom => "tofrom",
        Motion::Alloc | Motion::Firstprivate => "alloc",
    }
}

fn entry(motion: Motion) -> &'static str {
    if motion.copies_in() { "to" } else { "alloc" }
}

fn exit(motion: Motion) -> &'static str {
    match motion {
        Motion::Delete => "delete",
        Motion::From | Motion::ToFrom => "from",
        _ => "release",
    }
}

impl Writer<'_> {
    pub(super) fn pragma(&self, text: &str) -> String {
        let sentinel = if self.program.is_fortran() {
            "!$omp"
        } else {
            "#pragma omp"
        };
        format!("{sentinel} {text}")
    }

    /// A directive with a structured block.
    pub(super) fn construct(&self, name: &str, start: Vec<String>, body: &[String]) -> Vec<String> {
        let rest = match self.program.is_fortran() {
            true => indented(body)
                .chain([self.pragma(&format!("end {name}"))])
                .collect(),
            false => braced("", body, ""),
        };
        [start, rest].concat()
    }

    pub(super) fn directive(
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
        let text = |motion| self.clauses(statement, construct, clauses, motion, context);
        let [own, entering, leaving] = [whole as fn(_) -> _, entry, exit].map(text);
        let mut lines = if let Some(work) = statement.combined() {
            self.work(&statement.body[0], work, Some(&own), &inner)
        } else {
            let mut body = self.block(&statement.body, &inner);
            let placed =
                |name: &str, clauses: &str| self.placed(&format!("{name}{clauses}"), context);
            match construct {
                Construct::Region { .. } => self.construct("target", placed("target", &own), &body),
                Construct::Data => {
                    self.construct("target data", placed("target data", &own), &body)
                }
                Construct::Update => placed("target update", &own),
                Construct::EnterExit => {
                    if clauses.is_deferred
                        && statement
                            .body
                            .first()
                            .is_some_and(|own| !own.kind.is_deferred())
                    {
                        body.insert(0, self.pragma("taskwait"));
                    }
                    [
                        placed("target enter data", &entering),
                        body,
                        placed("target exit data", &leaving),
                    ]
                    .concat()
                }
            }
        };
        for map in &clauses.maps {
            if let Some(handle) = map.handle {
                let clause = self.clause(Construct::Data, map, whole(map.motion), context);
                let [data, _] = self.handle(map, handle, context);
                lines = self.construct(
                    "target data",
                    vec![self.pragma(&format!("target data{clause}{data}"))],
                    &lines,
                );
            }
        }
        lines
    }

    fn placed(&self, text: &str, context: &Context) -> Vec<String> {
        match context.layout {
            None => vec![self.pragma(text)],
            Some(Layout::OneLine | Layout::Macro) => vec![format!("_Pragma(\"omp {text}\")")],
            Some(Layout::Renumbered { line, missing_file }) => {
                let file = if missing_file { " \"missing.cpp\"" } else { "" };
                vec![format!("#line {line}{file}"), self.pragma(text)]
            }
        }
    }

    fn clauses(
        &self,
        statement: &Statement,
        construct: Construct,
        clauses: &Clauses,
        motion: fn(Motion) -> &'static str,
        context: &Context,
    ) -> String {
        let mut text = String::new();
        if construct == (Construct::Region { maps_scalars: true }) {
            text += " defaultmap(tofrom : scalar)";
        }
        if let Some(condition) = clauses.condition {
            let modifier = statement.combined().map_or("", |_| "target : ");
            text += &format!(" if({modifier}{})", self.condition(condition, context));
        }
        for map in &clauses.maps {
            text += &match map.handle {
                Some(handle) => self.handle(map, handle, context)[1].clone(),
                None => self.clause(construct, map, motion(map.motion), context),
            };
        }
        if clauses.is_deferred {
            text += &format!(" nowait depend(inout : {ZERO})");
        }
        text
    }

    /// The clauses that pass a device address from a `target data` to its region.
    fn handle(&self, map: &Map, handle: Handle, context: &Context) -> [String; 2] {
        let name = self.name(map.variable, context);
        match handle {
            Handle::Pointer => ["use", "is"].map(|verb| format!(" {verb}_device_ptr({name})")),
            Handle::Address => {
                let item = self.spelling(map.variable).item(&name, map);
                ["use", "has"].map(|verb| format!(" {verb}_device_addr({item})"))
            }
        }
    }

    fn clause(&self, construct: Construct, map: &Map, motion: &str, context: &Context) -> String {
        let (name, spelling) = (
            self.name(map.variable, context),
            self.spelling(map.variable),
        );
        let items = spelling.item(&name, map);
        let flags = [(map.always, "always"), (map.present, "present")];
        let flags = flags
            .into_iter()
            .filter(|(is_set, _)| *is_set)
            .map(|(_, word)| word.to_owned());
        let modifiers: String = flags
            .chain(spelling.mapper_modifier())
            .map(|word| word + ", ")
            .collect();
        match (construct, map.motion, modifiers.strip_suffix(", ")) {
            (Construct::Update, _, Some(modifiers)) => format!(" {motion}({modifiers} : {items})"),
            (Construct::Update, ..) => format!(" {motion}({items})"),
            (_, Motion::Firstprivate, _) => format!(" firstprivate({name})"),
            _ => format!(" map({modifiers}{motion} : {items})"),
        }
    }
}
