//! Shares out only the outer loops of a non-rectangular nest, and leaves the others sequential.
//!
//! The front end would run over the rectangle around the nest, whose size and last iteration it gets
//! wrong. OpenMP gives such a nest no `schedule`, so any thread may take any iteration.

use std::ops::Range;

use super::{
    lex::{Edit, Tokens},
    pragma::{Clause, Pragma},
    statement::{self, MOST_NESTING},
};
use crate::error::Result;

/// A `for` statement, as indexes of tokens.
struct Loop {
    /// What its parentheses hold.
    head: Range<usize>,
    /// Its initializer, test and step. A loop over a range has none.
    parts: Option<[Range<usize>; 3]>,
    variable: usize,
}

impl Loop {
    fn at(tokens: &Tokens, at: usize) -> Option<Self> {
        let head = tokens.is(at, "for").then(|| tokens.inside(at + 1))?;
        let find = |word| {
            let all = tokens.top_level(head.clone());
            all.filter(move |&at| tokens.is(at, word))
        };
        let parts = match Vec::from_iter(find(";"))[..] {
            [first, second] => Some([head.start..first, first + 1..second, second + 1..head.end]),
            _ => None,
        };
        let first_end = parts.as_ref().map_or(head.end, |[start, ..]| start.end);
        let after_name = ["=", ":", "{", "("]
            .into_iter()
            .find_map(|word| find(word).find(|&at| at < first_end))?;
        Some(Self {
            head,
            parts,
            variable: after_name - 1,
        })
    }

    /// The first loop in its body.
    fn inner(&self, tokens: &Tokens) -> Option<Self> {
        let body = self.head.end + 1;
        let mut blocks = Vec::from_iter(tokens.is(body, "{").then_some(body));
        while let Some(block) = blocks.pop() {
            let mut inside = tokens.top_level(tokens.inside(block));
            if let Some(found) = inside.clone().find_map(|at| Self::at(tokens, at)) {
                return Some(found);
            }
            let is_block = |&at: &usize| {
                tokens.is(at, "{") && matches!(tokens.get(at - 1), b"{" | b";" | b"}")
            };
            blocks.extend(inside.find(is_block));
        }
        Self::at(tokens, body)
    }

    fn depends_on(&self, tokens: &Tokens, outer: &Self) -> bool {
        let name = tokens.get(outer.variable);
        let is_use = |at: usize| {
            tokens.get(at) == name && !matches!(tokens.get(at - 1), b"." | b"->" | b"::")
        };
        tokens.get(self.variable) != name && self.head.clone().any(is_use)
    }

    fn declares_variable(&self) -> bool {
        self.variable > self.head.start
    }
}

pub(super) fn as_rectangles(tokens: &Tokens) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    for pragma in (0..tokens.len()).filter_map(|at| Pragma::at(tokens, at)) {
        if let Some(collapse) = pragma.clause("collapse") {
            edits.extend(split(tokens, &pragma, collapse)?);
        }
    }
    Ok(edits)
}

fn split(tokens: &Tokens, pragma: &Pragma, collapse: &Clause) -> Result<Vec<Edit>> {
    let depth = pragma.tokens.text(collapse.arguments.clone());
    let literal = depth.trim_matches(['(', ')', ' ']).parse().ok();
    let first = Loop::at(tokens, pragma.index + 1);
    let loops = std::iter::successors(first, |outer| outer.inner(tokens));
    let loops = Vec::from_iter(loops.take(literal.unwrap_or(MOST_NESTING)));
    let is_dependent = |&at: &usize| {
        let mut outer = loops[..at].iter();
        outer.any(|outer| loops[at].depends_on(tokens, outer))
    };
    let Some(mut shared) = (0..loops.len()).find(is_dependent) else {
        return Ok(Vec::new());
    };
    let refusal = |what: &str| {
        let what = format!("a non-rectangular loop nest with {what}");
        pragma.location.unsupported(what)
    };
    // These count or order the iterations of the whole nest.
    let mut words = (0..pragma.tokens.len()).map(|at| pragma.tokens.word(at));
    if let Some(word) = words.find(|own| ["linear", "ordered", "inscan"].contains(&&**own)) {
        return Err(refusal(&format!("'{word}'")));
    }
    let is_simd = pragma.has("simd") || pragma.clause("simd").is_some();
    // A `simd` loop hands its variables back, but a region does so only for those that it maps.
    let hands_back = |name: &str| is_simd && (!pragma.has("target") || pragma.lists("map", name));
    let outside = loops[1..].iter().filter(|own| !own.declares_variable());
    let (last, private): (Vec<_>, Vec<_>) = outside
        .map(|own| tokens.word(own.variable))
        .filter(|name| !pragma.lists("private", name) && !pragma.lists("lastprivate", name))
        .partition(|name| hands_back(name));

    let (mut edits, mut changes) = (Vec::new(), Vec::new());
    if pragma.clause("lastprivate").is_some() || !last.is_empty() {
        let is_plain = literal.is_some() && pragma.name != "loop";
        let ending = is_plain.then(|| end_with_last_iteration(tokens, &loops));
        edits = ending.flatten().ok_or_else(|| {
            refusal(
                "'lastprivate', and a lone 'loop', a loop over a range or a computed 'collapse'",
            )
        })?;
        shared = 1;
        changes = without_loop(pragma);
    }
    let mut clauses = match literal {
        Some(_) => format!("collapse({shared})"),
        None => format!("collapse(({depth}) < {shared} ? ({depth}) : {shared})"),
    };
    for (clause, names) in [("lastprivate", last), ("private", private)] {
        clauses.extend(names.iter().map(|name| format!(" {clause}({name})")));
    }
    changes.push((collapse.whole.clone(), clauses));
    // The distance that `safelen` gives is one between iterations of the whole nest.
    if pragma.clause("safelen").is_some() {
        let lengths = ["safelen", "simdlen"].map(|name| pragma.clause(name));
        changes
            .extend((lengths.into_iter().flatten()).map(|own| (own.arguments.clone(), "1".into())));
    }
    edits.push((tokens.bytes(pragma.index), pragma.rewritten(changes)));
    Ok(edits)
}

/// Spells a combined `loop` as the construct that it stands for, since `lastprivate` on `loop` takes
/// only the variables of the loops that are shared out.
fn without_loop(pragma: &Pragma) -> Vec<Edit> {
    let word = (0..pragma.tokens.len()).find(|&at| pragma.tokens.is(at, "loop"));
    let Some(word) = word.filter(|_| pragma.has("loop")) else {
        return Vec::new();
    };
    let construct = if pragma.has("teams") {
        "distribute"
    } else {
        "for"
    };
    let binding = pragma
        .clause("bind")
        .map(|own| (own.whole.clone(), String::new()));
    let mut edits = vec![(word..word + 1, construct.into())];
    edits.extend(binding);
    edits
}

/// Makes the last iteration of the outer loop run the last iteration of the nest, from which
/// `lastprivate` takes its values. The nest's may come earlier, if the inner loops are then empty.
///
/// So an iteration runs only if a later one has work. The last one runs all those that did not.
fn end_with_last_iteration(tokens: &Tokens, loops: &[Loop]) -> Option<Vec<Edit>> {
    let (outer, inner) = loops.split_first()?;
    let parts = |own: &Loop| Some(own.parts.clone()?.map(|part| tokens.on_one_line(part)));
    let [from, is_last, found] = ["from", "is_last", "found"].map(|own| format!("__offemit_{own}"));
    let mut search = String::new();
    for own in inner {
        let [start, test, step] = parts(own)?;
        search += &format!("for ({start}; !{found} && ({test}); {step}) ");
    }
    search += &format!("{found} = 1;");
    let (name, [start, test, step]) = (tokens.word(outer.variable), parts(outer)?);
    let copy = format!("__typeof__({name}) {name} = {from}");
    let opening = format!(
        " {{ __typeof__({name}) {from} = {name}; int {is_last}, {found} = 0; \
         {{ {copy}; {step}; {is_last} = !({test}); for (; !{found} && ({test}); {step}) {search} }} \
         if ({is_last}) {{ {copy}; {found} = 1; \
         for ({start}; {test}; {step}) {{ {search} if ({found}) {from} = {name}; {found} = 0; }} }} \
         if ({is_last} || {found}) for ({copy}; ({test}) && ({is_last} || {name} == {from}); {step}) "
    );
    let start = tokens.bytes(outer.head.end).end;
    let end = tokens
        .bytes(statement::end(tokens, outer.head.end + 1)? - 1)
        .end;
    Some(vec![(start..start, opening), (end..end, " }".into())])
}
