//! Parses a regular expression into a tree, and refuses what FileCheck refuses.

use super::{ByteSet, bracket};
use crate::cursor::Cursor;

const MAX_NESTING: usize = 100;
const MAX_COUNT: u32 = 255;

/// A condition on a position.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Look {
    LineStart,
    LineEnd,
    WordStart,
    WordEnd,
}

/// A part of a regular expression.
#[derive(Debug)]
pub(crate) enum Node {
    Byte(u8),
    Set(ByteSet),
    Look(Look),
    /// Numbered from 1 within its own expression.
    Group(usize, Box<Node>),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat {
        node: Box<Node>,
        min: u32,
        max: Option<u32>,
    },
    BackReference(usize),
}

impl Node {
    /// The bytes that this node matches, if it always matches exactly one.
    pub(crate) fn as_set(&self) -> Option<ByteSet> {
        match self {
            Self::Byte(byte) => Some(ByteSet::of(*byte)),
            Self::Set(set) => Some(*set),
            _ => None,
        }
    }

    /// Roughly how many instructions the node becomes, with its counts unrolled.
    fn size(&self) -> usize {
        match self {
            Self::Group(_, node) => node.size().saturating_add(1),
            Self::Sequence(nodes) | Self::Choice(nodes) => {
                nodes.iter().map(Self::size).fold(1, usize::saturating_add)
            }
            Self::Repeat { node, min, max } if node.as_set().is_none() => node
                .size()
                .saturating_mul(max.unwrap_or(*min).max(1) as usize),
            _ => 1,
        }
    }
}

/// A parsed regular expression.
#[derive(Debug)]
pub(crate) struct Regex {
    pub(crate) root: Node,
    pub(crate) groups: usize,
    /// Bit `n` is set if the expression holds `\n`.
    pub(crate) referenced: u16,
    pub(crate) has_look: bool,
    pub(crate) size: usize,
}

impl Regex {
    /// With `ignore_case`, the result is meant for text in lower case.
    pub(crate) fn parse(text: &[u8], ignore_case: bool) -> Result<Self, &'static str> {
        let mut parser = Parser {
            cursor: Cursor(text),
            ignore_case,
            groups: 0,
            open: Vec::new(),
            referenced: 0,
            has_look: false,
        };
        let root = parser.choice()?;
        if !parser.cursor.is_empty() {
            return Err("`)` has no opening `(`");
        }
        Ok(Self {
            size: root.size(),
            root,
            groups: parser.groups,
            referenced: parser.referenced,
            has_look: parser.has_look,
        })
    }
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    ignore_case: bool,
    groups: usize,
    open: Vec<usize>,
    referenced: u16,
    has_look: bool,
}

type Parsed = Result<Node, &'static str>;

impl Parser<'_> {
    fn choice(&mut self) -> Parsed {
        let mut branches = vec![self.sequence()?];
        while self.cursor.eat("|") {
            branches.push(self.sequence()?);
        }
        Ok(if branches.len() == 1 {
            branches.remove(0)
        } else {
            Node::Choice(branches)
        })
    }

    fn sequence(&mut self) -> Parsed {
        let mut nodes = Vec::new();
        while !matches!(self.cursor.peek(), None | Some(b'|' | b')')) {
            match self.repeated()? {
                Node::Repeat { max: Some(0), .. } => {}
                node => nodes.push(node),
            }
        }
        if nodes.is_empty() {
            return Err("the expression, or one side of a `|`, is empty");
        }
        Ok(Node::Sequence(nodes))
    }

    fn sees_repetition(&self) -> bool {
        matches!(
            self.cursor.0,
            [b'*' | b'+' | b'?', ..] | [b'{', b'0'..=b'9', ..]
        )
    }

    fn repeated(&mut self) -> Parsed {
        if self.sees_repetition() {
            return Err("`*`, `+`, `?` or a count follows nothing that can be repeated");
        }
        let node = self.atom()?;
        if !self.sees_repetition() || matches!(node, Node::Look(Look::LineStart)) {
            return Ok(node);
        }
        let (min, max) = match self.cursor.bump() {
            Some(b'*') => (0, None),
            Some(b'+') => (1, None),
            Some(b'?') => (0, Some(1)),
            _ => self
                .counts()
                .ok_or("a count must be `{m}`, `{m,}` or `{m,n}` with m <= n <= 255")?,
        };
        Ok(Node::Repeat {
            node: Box::new(node),
            min,
            max,
        })
    }

    fn counts(&mut self) -> Option<(u32, Option<u32>)> {
        let min = self.cursor.number()?;
        let max = if !self.cursor.eat(",") {
            Some(min)
        } else if self.cursor.sees("}") {
            None
        } else {
            Some(self.cursor.number()?)
        };
        let valid = self.cursor.eat("}") && (min..=MAX_COUNT).contains(&max.unwrap_or(min));
        valid.then_some((min, max))
    }

    fn atom(&mut self) -> Parsed {
        for (text, look) in [
            ("^", Look::LineStart),
            ("$", Look::LineEnd),
            ("[[:<:]]", Look::WordStart),
            ("[[:>:]]", Look::WordEnd),
        ] {
            if self.cursor.eat(text) {
                self.has_look = true;
                return Ok(Node::Look(look));
            }
        }
        if self.cursor.eat("(") {
            return self.group();
        }
        if self.cursor.eat(".") {
            return Ok(Node::Set(ByteSet::default().negated()));
        }
        if self.cursor.eat("[") {
            return bracket::parse(&mut self.cursor, self.ignore_case).map(Node::Set);
        }
        let escaped = self.cursor.eat("\\");
        match self.cursor.bump().ok_or("`\\` escapes nothing")? {
            digit @ b'1'..=b'9' if escaped => self.back_reference(usize::from(digit - b'0')),
            byte if self.ignore_case => Ok(Node::Byte(byte.to_ascii_lowercase())),
            byte => Ok(Node::Byte(byte)),
        }
    }

    fn group(&mut self) -> Parsed {
        if self.open.len() == MAX_NESTING {
            return Err("parentheses nest more than 100 deep");
        }
        self.groups += 1;
        let number = self.groups;
        self.open.push(number);
        let is_empty = self.cursor.sees(")") || self.cursor.is_empty();
        let inner = if is_empty {
            Node::Sequence(Vec::new())
        } else {
            self.choice()?
        };
        self.open.pop();
        if !self.cursor.eat(")") {
            return Err("`(` has no closing `)`");
        }
        Ok(Node::Group(number, Box::new(inner)))
    }

    fn back_reference(&mut self, group: usize) -> Parsed {
        if group > self.groups || self.open.contains(&group) {
            return Err("a back-reference names no earlier group");
        }
        self.referenced |= 1 << group;
        Ok(Node::BackReference(group))
    }
}
