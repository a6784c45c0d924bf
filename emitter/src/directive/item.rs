//! A list item such as `s.p[0:n]`: a variable, then the accesses that lead to the storage.

use std::ops::Range;

use super::{lex::Tokens, pragma::Pragma};
use crate::error::Result;

const MOST_PARENTHESES: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// `.name`, or `->name` through a pointer.
    Member { name: String, arrow: bool },
    /// `[index]`, which is also what `*` means.
    Element(String),
    /// `[lower:length:stride]`.
    Section {
        lower: String,
        length: Option<String>,
        stride: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Item {
    /// The variable as it is written, or `(*this)`.
    pub(crate) root: String,
    /// Its unqualified name, or `this`.
    pub(crate) name: String,
    pub(crate) accesses: Vec<Access>,
}

impl Item {
    /// Whether `use_device_ptr` of this item declares a local copy of it in the data region.
    pub(crate) fn is_private_pointer(&self, usage: DeviceUse) -> bool {
        usage == DeviceUse::Pointer && self.root == self.name && self.accesses.is_empty()
    }

    pub(super) fn parse(pragma: &Pragma, range: Range<usize>) -> Result<Self> {
        let refusal = || {
            pragma.location.unsupported(format!(
                "the list item '{}'",
                pragma.tokens.text(range.clone())
            ))
        };
        let mut item = expression(pragma, range.clone(), MOST_PARENTHESES).ok_or_else(refusal)?;
        if item.name == "this" {
            // `this[:1]` and `*this` are the object itself, as the root already is.
            match item.accesses.first_mut() {
                Some(Access::Member { arrow, .. }) => *arrow = false,
                Some(_) => _ = item.accesses.remove(0),
                None => return Err(refusal()),
            }
            item.root = "(*this)".into();
        }
        Ok(item)
    }
}

fn expression(pragma: &Pragma, range: Range<usize>, depth: usize) -> Option<Item> {
    let (tokens, depth) = (&pragma.tokens, depth.checked_sub(1)?);
    let start = range.start;
    if tokens.is(start, "*") {
        return dereference(pragma, start + 1..range.end, depth);
    }
    if tokens.is(start, "(") && tokens.is(start + 1, "[") {
        // Array shaping, `([n][m])p`, is a section of n * m elements.
        let extents = tokens
            .top_level(tokens.inside(start))
            .map(|open| format!("({})", tokens.text(tokens.inside(open))));
        let length = Some(extents.collect::<Vec<_>>().join(" * "));
        let mut item = expression(pragma, tokens.after(start)..range.end, depth)?;
        item.accesses.push(Access::Section {
            lower: "0".into(),
            length,
            stride: None,
        });
        return Some(item);
    }
    let (mut item, mut at) = if tokens.is(start, "(") {
        (
            expression(pragma, tokens.inside(start), depth)?,
            tokens.after(start),
        )
    } else {
        let (name, end) = qualified_name(tokens, start..range.end)?;
        (
            Item {
                root: tokens.text(start..end),
                name,
                accesses: Vec::new(),
            },
            end,
        )
    };
    while at < range.end {
        if tokens.is(at, "[") {
            item.accesses.push(subscript(pragma, tokens.inside(at))?);
            at = tokens.after(at);
        } else {
            let arrow = tokens.is(at, "->");
            let (_, end) = qualified_name(tokens, at + 1..range.end)
                .filter(|_| arrow || tokens.is(at, "."))?;
            item.accesses.push(Access::Member {
                name: tokens.text(at + 1..end),
                arrow,
            });
            at = end;
        }
    }
    Some(item)
}

/// What follows a `*`: a pointer, or `(pointer + offset)`.
fn dereference(pragma: &Pragma, range: Range<usize>, depth: usize) -> Option<Item> {
    let tokens = &pragma.tokens;
    let enclosed = tokens.is(range.start, "(") && tokens.after(range.start) == range.end;
    let inside = tokens.inside(range.start);
    let sign = tokens
        .top_level(inside.clone())
        .find(|&at| enclosed && matches!(tokens.get(at), b"+" | b"-"));
    let (pointer, offset) = match sign {
        Some(sign) => (inside.start..sign, tokens.text(sign..inside.end)),
        None => (range, "0".into()),
    };
    let mut item = expression(pragma, pointer, depth)?;
    item.accesses.push(Access::Element(offset));
    Some(item)
}

fn subscript(pragma: &Pragma, range: Range<usize>) -> Option<Access> {
    let parts = pragma.split_colons(range);
    let part = |index: usize| {
        parts
            .get(index)
            .filter(|part| !part.is_empty())
            .map(|part| pragma.tokens.text(part.clone()))
    };
    Some(match parts.len() {
        1 => Access::Element(part(0)?),
        _ => Access::Section {
            lower: part(0).unwrap_or("0".into()),
            length: part(1),
            stride: part(2),
        },
    })
}

/// The last identifier of a name such as `::a::b<int>::c`, and the index after the name.
pub(super) fn qualified_name(tokens: &Tokens, range: Range<usize>) -> Option<(String, usize)> {
    let mut at = range.start + usize::from(tokens.is(range.start, "::"));
    loop {
        let name = Some(tokens.word(at)).filter(|_| at < range.end && tokens.is_identifier(at))?;
        at += 1;
        let mut angles = 0;
        while at < range.end && (angles > 0 || tokens.is(at, "<")) {
            angles += i32::from(tokens.is(at, "<")) - i32::from(tokens.is(at, ">"));
            at = tokens.after(at);
        }
        if at >= range.end || !tokens.is(at, "::") {
            return Some((name.into(), at));
        }
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(text: &str) -> Result<Item> {
        let pragma = Pragma::at(
            &Tokens::new(format!("#pragma omp target map({text})").into()),
            0,
        )
        .unwrap();
        Item::parse(&pragma, pragma.clauses[0].arguments.clone())
    }

    #[test]
    fn colons_of_scopes_and_conditionals_do_not_split_a_section() {
        let item = parse("n::t<1, 2>::a[c ? 1 : 2:n::size]").unwrap();
        let section = Access::Section {
            lower: "c ? 1 : 2".into(),
            length: Some("n::size".into()),
            stride: None,
        };
        assert_eq!((item.name.as_str(), item.accesses), ("a", vec![section]));
    }

    #[test]
    fn spellings_of_one_item_agree() {
        assert_eq!(
            parse("(*this).p[:n]").unwrap(),
            parse("this->p[0:n]").unwrap()
        );
        assert_eq!(parse("*(s.p)").unwrap(), parse("s.p[0]").unwrap());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_is_an_item_or_refused(text in r"[ab0*+.:?<>\[\]() -]{0,14}") {
            match parse(&text) {
                Ok(item) => prop_assert!(text.contains(&item.name)),
                Err(error) => prop_assert_eq!(error.exit_status(), 3),
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DeviceUse {
    Pointer,
    Address,
}
