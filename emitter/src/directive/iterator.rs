//! Turns a clause with the `iterator` modifier into loops around a data operation of its own.
//!
//! `target update to(iterator(i = 0:n) : a[i])` becomes a loop around `target update to(a[i])`. For a
//! construct with a body, one loop enters the data before it, and another exits the data after it.

use std::ops::Range;

use super::{
    lex::{Edit, Tokens},
    pragma::{Clause, Pragma},
    statement,
};
use crate::error::Result;

/// A clause without its `iterator` modifier.
struct Iterated {
    /// The heads of its loops.
    loops: String,
    modifiers: Vec<String>,
    items: String,
}

impl Iterated {
    fn parse(pragma: &Pragma, clause: &Clause) -> Option<Self> {
        let (tokens, (modifiers, items)) = (
            &pragma.tokens,
            pragma.split_modifiers(clause.arguments.clone()),
        );
        let (mut loops, mut others) = (None, Vec::new());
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
                loops = ranges.map(|own| head(pragma, own)).collect();
            } else {
                others.push(tokens.text(at..end));
            }
        }
        Some(Self {
            loops: loops?,
            modifiers: others,
            items: tokens.text(items),
        })
    }

    /// The loops around `directive`, which gets this clause under `name`, with `modifiers`.
    fn lines(&self, directive: &str, name: &str, modifiers: &[String]) -> [String; 3] {
        let colon = if modifiers.is_empty() { "" } else { " : " };
        let clause = format!("{name}({}{colon}{})", modifiers.join(", "), self.items);
        [
            format!("{} {{", self.loops),
            format!("#pragma omp {directive} {clause}"),
            "}".into(),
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

/// The head of the loop for `[TYPE] NAME = BEGIN : END [: STEP]`.
fn head(pragma: &Pragma, range: Range<usize>) -> Option<String> {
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
    Some(format!(
        "for ({ty} {name} = ({begin}); ({step}) > 0 ? {name} < ({end}) : {name} > ({end}); {name} += ({step}))"
    ))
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
        let shared = pragma.clauses.iter().filter_map(|own| {
            let (modifier, value) = pragma.split_modifiers(own.arguments.clone());
            let applies = own.name == "device"
                || own.name == "if"
                    && (modifier.is_empty() || pragma.tokens.is(modifier.start, "target"));
            applies.then(|| format!(" {}({})", own.name, pragma.tokens.text(value)))
        });
        let shared = String::from_iter(shared);
        let is_standalone = ["update", "enter", "exit"]
            .iter()
            .any(|word| pragma.has(word));
        let (mut before, mut after) = (vec!["{".to_owned()], Vec::new());
        for (clause, own) in &iterated {
            if is_standalone {
                before.extend(own.lines(
                    &format!("{}{shared}", pragma.name),
                    &clause.name,
                    &own.modifiers,
                ));
            } else {
                let [entering, exiting] = own.halves();
                before.extend(own.lines(&format!("target enter data{shared}"), "map", &entering));
                after.extend(own.lines(&format!("target exit data{shared}"), "map", &exiting));
            }
        }
        let has_clauses = moves.count() > iterated.len()
            || pragma
                .clauses
                .iter()
                .any(|own| own.name.starts_with("use_device"));
        if has_clauses || !is_standalone && !pragma.has("data") {
            before.push(
                pragma.rewritten(
                    iterated
                        .iter()
                        .map(|(own, _)| (own.whole.clone(), String::new()))
                        .collect(),
                ),
            );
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
