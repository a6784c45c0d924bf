//! Reduces a pattern to known bytes and wildcards, to compare it with lines that it does not match.

use std::ops::Range;

use super::{
    Rule,
    pattern::{Content, written},
    regex::{ByteSet, Node},
    variables::Values,
};

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Byte(u8),
    One(ByteSet),
    /// Zero or more bytes of this set.
    Many(ByteSet),
}

pub(super) struct Token {
    pub(super) shape: Shape,
    /// Where it comes from in the rule's text.
    pub(super) span: Range<usize>,
}

const ANYTHING: Shape = Shape::Many(ByteSet::ALL);

/// What tokens cannot express, such as an alternation or a variable with no value, becomes a
/// wildcard.
pub(super) fn outline(rule: &Rule, values: &Values) -> Vec<Token> {
    let mut tokens = Vec::new();
    for part in &rule.pattern.parts {
        let mut shapes = Vec::new();
        let mut known = |text: Option<&[u8]>| match text {
            Some(text) => shapes.extend(text.iter().copied().map(Shape::Byte)),
            None => shapes.push(ANYTHING),
        };
        match &part.content {
            Content::Literal => {
                tokens.extend(part.span.clone().map(|at| Token {
                    shape: Shape::Byte(rule.text[at]),
                    span: at..at + 1,
                }));
            }
            Content::Text(variable) => known(values.text(*variable)),
            Content::Number(number) => {
                known(written(number, values).ok().as_deref().map(str::as_bytes))
            }
            Content::Regex { regex, .. } => flatten(&regex.root, &mut shapes),
            Content::Repeat(_) => shapes.push(ANYTHING),
            Content::Nothing => {}
        }
        tokens.extend(shapes.into_iter().map(|shape| Token {
            shape,
            span: part.span.clone(),
        }));
    }
    tokens
}

fn flatten(node: &Node, shapes: &mut Vec<Shape>) {
    match node {
        Node::Byte(byte) => shapes.push(Shape::Byte(*byte)),
        Node::Set(set) => shapes.push(Shape::One(*set)),
        Node::Look(_) => {}
        Node::Group(_, inner) => flatten(inner, shapes),
        Node::Sequence(nodes) => nodes.iter().for_each(|node| flatten(node, shapes)),
        Node::Repeat { node, min, max } => match node.as_set() {
            Some(set) => {
                shapes.extend((0..*min).map(|_| Shape::One(set)));
                shapes.extend((*max != Some(*min)).then_some(Shape::Many(set)));
            }
            None => shapes.push(ANYTHING),
        },
        Node::Choice(_) | Node::BackReference(_) => shapes.push(ANYTHING),
    }
}

/// The runs of known bytes between the wildcards.
pub(super) fn literals(tokens: &[Token]) -> impl Iterator<Item = Vec<u8>> {
    let byte = |token: &Token| match token.shape {
        Shape::Byte(byte) => Some(byte),
        _ => None,
    };
    let stretches = tokens.split(move |token| byte(token).is_none());
    stretches
        .filter(|stretch| !stretch.is_empty())
        .map(move |stretch| stretch.iter().filter_map(byte).collect())
}
