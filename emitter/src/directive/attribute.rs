//! Turns directives that are written as C++ attributes into pragmas.
//!
//! `[[omp::directive(target map(x))]]` becomes `#pragma omp target map(x)`.

use std::ops::Range;

use super::lex::{Edit, Tokens};

/// The edits, or none if no attribute concerns offloading. A statement cannot have both forms, so
/// all attributes become pragmas then.
pub(super) fn as_pragmas(tokens: &Tokens) -> Vec<Edit> {
    let lists = (0..tokens.len()).filter(|&at| tokens.is(at, "[") && tokens.is(at + 1, "["));
    let (mut edits, mut offloads) = (Vec::new(), false);
    for open in lists {
        let list = tokens.inside(open + 1);
        let (mut found, mut others) = (Vec::new(), Vec::new());
        let is_using = tokens.is(list.start, "using") && tokens.is(list.start + 1, "omp");
        for attribute in split(tokens, list.start + 3 * usize::from(is_using)..list.end) {
            if !((is_using || tokens.is(attribute.start, "omp"))
                && directives(tokens, attribute.clone(), &mut found))
            {
                others.push(tokens.text(attribute));
            }
        }
        if found.is_empty() {
            continue;
        }
        let words = ["target", "mapper", "requires", "device", "metadirective"];
        offloads |= list
            .clone()
            .any(|at| words.iter().any(|word| tokens.is(at, word)));
        let end = tokens.after(open);
        let pragmas = found
            .into_iter()
            .map(|own| format!("#pragma omp {}", one_line(tokens, own)));
        let mut text = format!("\n{}", tokens.lines_at(open, pragmas));
        text += &tokens.line_marker(end - 1, tokens.marker(open).system);
        text.extend((!others.is_empty()).then(|| format!("[[{}]]", others.join(", "))));
        edits.push((tokens.extent(open..end), text));
    }
    edits.retain(|_| offloads);
    edits
}

/// The tokens without the line breaks and line markers between them.
fn one_line(tokens: &Tokens, range: Range<usize>) -> String {
    let word = |at: usize| {
        let is_apart = at > range.start && tokens.bytes(at - 1).end < tokens.bytes(at).start;
        format!("{}{}", if is_apart { " " } else { "" }, tokens.word(at))
    };
    range.clone().map(word).collect()
}

fn split(tokens: &Tokens, list: Range<usize>) -> Vec<Range<usize>> {
    let commas = tokens
        .top_level(list.clone())
        .filter(|&at| tokens.is(at, ","));
    let mut start = list.start;
    let items = commas
        .chain([list.end])
        .map(|end| std::mem::replace(&mut start, end + 1)..end);
    items.filter(|item| !item.is_empty()).collect()
}

/// Adds the text of each directive in `directive(…)` or `sequence(…)`. Returns whether it is either.
fn directives(tokens: &Tokens, attribute: Range<usize>, found: &mut Vec<Range<usize>>) -> bool {
    let (mut pending, before) = (vec![attribute], found.len());
    while let Some(own) = pending.pop() {
        let name = own.start + 2 * usize::from(tokens.is(own.start, "omp"));
        match tokens.get(name) {
            b"directive" if tokens.is(name + 1, "(") => found.push(tokens.inside(name + 1)),
            b"sequence" if tokens.is(name + 1, "(") => {
                pending.extend(split(tokens, tokens.inside(name + 1)).into_iter().rev())
            }
            _ => {}
        }
    }
    found.len() > before
}
