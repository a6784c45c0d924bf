//! Turns a clause with the `iterator` modifier into loops around a data operation of its own.
//!
//! `target update to(iterator(i = 0:n) : a[i])` becomes a loop around `target update to(a[i])`. For a
//! construct with a body, one loop enters the data before it, and another exits the data after it.
//! Each expression is evaluated before the construct, and only there.

use std::ops::Range;

use super::{
    construct::Kind,
    lex::{Edit, Tokens},
    pragma::{Clause, Pragma},
    shape, statement,
};
use crate::error::Result;

/// A clause without its `iterator` modifier.
struct Iterated {
    /// Declares the bounds of its loops.
    bounds: String,
    /// The heads of its loops.
    loops: String,
    modifiers: Vec<String>,
    /// Those of a construct with a body read their subscripts from the array [`SAVED`].
    items: String,
    subscripts: Vec<String>,
    /// Makes the names of its variables differ from those of the construct's other clauses.
    stem: String,
}

const SAVED: &str = "__offemit_subscripts";
const HOLDS: &str = "__offemit_if";
const DEVICE: &str = "__offemit_device";

impl Iterated {
    fn parse(pragma: &Pragma, clause: &Clause) -> Option<Self> {
        let (tokens, (modifiers, items)) = (
            &pragma.tokens,
            pragma.split_modifiers(clause.arguments.clone()),
        );
        let stem = format!("__offemit_iterator{}", clause.whole.start);
        let (mut heads, mut others) = (None, Vec::new());
        for at in tokens
            .top_level(modifiers)
            .filter(|&at| tokens.is_identifier(at))
        {
            let end = if tokens.is(at + 1, "(") {
                tokens.after(at + 1)
            } else {
                at + 1
            };
            if tokens.is(at, "iterator") {
                let commas = tokens
                    .top_level(tokens.inside(at + 1))
                    .filter(|&own| tokens.is(own, ","));
                let mut start = at + 2;
                let ranges = commas
                    .chain([end - 1])
                    .map(|end| std::mem::replace(&mut start, end + 1)..end);
                heads = ranges.map(|own| head(pragma, own, &stem)).collect();
            } else {
                others.push(tokens.text(at..end));
            }
        }
        let (bounds, loops) = heads?;
        let (items, subscripts) = match is_standalone(pragma) {
            true => (tokens.text(items), Vec::new()),
            false => with_saved_subscripts(pragma, items),
        };
        Some(Self {
            bounds,
            loops,
            modifiers: others,
            items,
            subscripts,
            stem,
        })
    }

    /// Evaluates the subscripts of all its items into an array on the heap.
    fn evaluate(&self) -> String {
        let Self { loops, stem, .. } = self;
        let count = self.subscripts.len();
        let stores = self.subscripts.iter();
        let stores = String::from_iter(stores.map(|own| format!("*{SAVED}++ = ({own}); ")));
        format!(
            "{{ unsigned long {stem}_count = 1; {loops} {stem}_count += {count}; \
             {stem} = (long long *)__builtin_malloc({stem}_count * sizeof *{stem}); \
             long long *{SAVED} = {stem}; {loops} {{ {stores} }} }}"
        )
    }

    /// The loops around `directive`, which gets this clause under `name`, with `modifiers`.
    fn lines(&self, directive: &str, name: &str, modifiers: &[String]) -> [String; 3] {
        let colon = if modifiers.is_empty() { "" } else { " : " };
        let clause = format!("{name}({}{colon}{})", modifiers.join(", "), self.items);
        [
            format!(
                "if ({HOLDS}) {{ long long *{SAVED} = {}; {} {{",
                self.stem, self.loops
            ),
            format!("#pragma omp {directive} {clause}"),
            format!("{SAVED} += {}; }} }}", self.subscripts.len()),
        ]
    }

    /// The modifiers for entering the data, and for exiting it.
    fn halves(&self) -> [Vec<String>; 2] {
        let is_type =
            |word: &&String| ["to", "from", "tofrom", "alloc", "storage"].contains(&word.as_str());
        let ty = self
            .modifiers
            .iter()
            .find(is_type)
            .map_or("tofrom", String::as_str);
        [("to", "alloc"), ("from", "release")].map(|(copies, keeps)| {
            let own = if ty == "tofrom" || ty == copies {
                copies
            } else {
                keeps
            };
            let others = self.modifiers.iter().filter(|word| !is_type(word)).cloned();
            others.chain([own.into()]).collect()
        })
    }
}

fn is_standalone(pragma: &Pragma) -> bool {
    !matches!(Kind::of(pragma), Some(Kind::Region | Kind::Data))
}

/// The items, in which each subscript that is not a number reads [`SAVED`], and those subscripts.
fn with_saved_subscripts(pragma: &Pragma, items: Range<usize>) -> (String, Vec<String>) {
    let tokens = &pragma.tokens;
    let (mut text, mut subscripts, mut copied) = (String::new(), Vec::new(), items.start);
    let mut at = items.start;
    while let Some(open) = (at..items.end).find(|&at| tokens.is(at, "[")) {
        at = tokens.after(open);
        let parts = pragma.split_colons(tokens.inside(open)).into_iter();
        for part in parts.filter(|part| part.clone().any(|at| tokens.is_identifier(at))) {
            text += &format!(
                "{}{SAVED}[{}]",
                tokens.text(copied..part.start),
                subscripts.len()
            );
            copied = part.end;
            subscripts.push(tokens.text(part));
        }
    }
    (text + &tokens.text(copied..items.end), subscripts)
}

/// For `[TYPE] NAME = BEGIN : END [: STEP]`: the declaration of its bounds, and the head of its loop.
fn head(pragma: &Pragma, range: Range<usize>, stem: &str) -> Option<(String, String)> {
    let tokens = &pragma.tokens;
    let equals = range
        .clone()
        .find(|&at| tokens.is(at, "="))
        .filter(|at| *at > range.start)?;
    let name = tokens.word(equals - 1);
    let ty = if equals - 1 > range.start {
        tokens.text(range.start..equals - 1)
    } else {
        "int".into()
    };
    let bounds = Vec::from_iter(
        pragma
            .split_colons(equals + 1..range.end)
            .into_iter()
            .map(|own| tokens.text(own)),
    );
    let (begin, end, step) = (
        bounds.first()?,
        bounds.get(1)?,
        bounds.get(2).map_or("1", String::as_str),
    );
    let [first, limit, stride] = ["begin", "end", "step"].map(|own| format!("{stem}_{name}_{own}"));
    Some((
        format!(
            "__typeof__({ty}) {first} = ({begin}), {limit} = ({end}); long long {stride} = ({step}); "
        ),
        format!(
            "for ({ty} {name} = {first}; {stride} > 0 ? {name} < {limit} : {name} > {limit}; {name} += {stride}) "
        ),
    ))
}

/// A construct's `if` and `device`, whose values its loops need too.
struct Controls {
    /// Declares [`HOLDS`], and a variable for the device.
    declarations: String,
    /// Makes the construct's own clauses read those.
    changes: Vec<(Range<usize>, String)>,
    /// The `device` clause for a loop's directive, or nothing.
    device: String,
}

impl Controls {
    fn of(pragma: &Pragma) -> Self {
        let own = if Kind::of(pragma) == Some(Kind::Region) {
            "target"
        } else {
            &pragma.name
        };
        let condition = shape::condition(pragma, own);
        let holds = condition
            .clone()
            .map_or("1".into(), |own| pragma.tokens.text(own));
        let mut controls = Self {
            declarations: format!("const int {HOLDS} = ({holds}) ? 1 : 0; "),
            changes: Vec::from_iter(condition.map(|own| (own, HOLDS.into()))),
            device: String::new(),
        };
        if let Some(clause) = pragma.clause("device") {
            let (_, number) = pragma.split_modifiers(clause.arguments.clone());
            let text = pragma.tokens.text(number.clone());
            controls.declarations += &format!("const long long {DEVICE} = ({text}); ");
            controls.changes.push((number, DEVICE.into()));
            controls.device = format!(" device({DEVICE})");
        }
        controls
    }
}

pub(super) fn as_loops(source: &Tokens) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    let pragmas = (0..source.len()).filter_map(|at| Pragma::at(source, at));
    for pragma in pragmas.filter(|own| own.has("target") && !own.has("declare")) {
        let moves = pragma
            .clauses
            .iter()
            .filter(|own| ["map", "to", "from"].contains(&own.name.as_str()));
        let iterated = Vec::from_iter(
            moves
                .clone()
                .filter_map(|own| Some((own, Iterated::parse(&pragma, own)?))),
        );
        if iterated.is_empty() {
            continue;
        }
        if ["nowait", "depend"]
            .iter()
            .any(|name| pragma.clause(name).is_some())
        {
            return Err(pragma
                .location
                .unsupported("the 'iterator' modifier on a construct with 'nowait' or 'depend'"));
        }
        let Controls {
            declarations,
            mut changes,
            device,
        } = Controls::of(&pragma);
        let is_standalone = is_standalone(&pragma);
        let (mut before, mut after) = (vec![format!("{{ {declarations}")], Vec::new());
        for (clause, own) in &iterated {
            let Iterated { bounds, stem, .. } = own;
            before.push(format!("{bounds}long long *{stem} = 0;"));
            changes.push((clause.whole.clone(), String::new()));
            if is_standalone {
                before.extend(own.lines(
                    &format!("{}{device}", pragma.name),
                    &clause.name,
                    &own.modifiers,
                ));
            } else {
                let [entering, exiting] = own.halves();
                before.push(format!("if ({HOLDS}) {}", own.evaluate()));
                before.extend(own.lines(&format!("target enter data{device}"), "map", &entering));
                after.extend(own.lines(&format!("target exit data{device}"), "map", &exiting));
                after.push(format!("__builtin_free({stem});"));
            }
        }
        let has_clauses = moves.count() > iterated.len()
            || pragma
                .clauses
                .iter()
                .any(|own| own.name.starts_with("use_device"));
        if has_clauses || !is_standalone && !pragma.has("data") {
            before.push(pragma.rewritten(changes));
        }
        let at = pragma.index;
        let last = if is_standalone {
            at
        } else {
            statement::end(source, at + 1).unwrap_or(at + 1) - 1
        };
        let resume = |at| source.line_marker(at, source.marker(at).system);
        edits.push((source.bytes(at), source.lines_at(at, before) + &resume(at)));
        after.push("}".into());
        let end = source.bytes(last).end;
        edits.push((
            end..end,
            format!("\n{}{}", source.lines_at(at, after), resume(last)),
        ));
    }
    Ok(edits)
}
