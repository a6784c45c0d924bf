//! Metadata nodes, and the rows of `!omp_offload.info`.

use super::{
    Error, Module, Result,
    lex::{self, Lexer, Token},
};
use crate::model::{FileId, KernelName};

/// A tuple, or a specialized node such as `!DISubprogram(…)`.
#[derive(Debug)]
pub(crate) struct MetadataNode<'a> {
    pub(crate) distinct: bool,
    /// Empty for a tuple.
    pub(crate) kind: &'a str,
    pub(crate) operands: Vec<MetadataOperand<'a>>,
}

/// An operand's text, after the field's name if it has one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MetadataOperand<'a> {
    pub(crate) field: &'a str,
    pub(crate) text: &'a str,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum RowKind<'a> {
    /// Releases before 16 write no count.
    Region {
        parent: &'a str,
        line: u32,
        count: Option<u32>,
        file: FileId,
    },
    Variable {
        name: &'a str,
        flags: u32,
    },
    /// A shape that no known release writes, as text.
    Unknown(&'a str),
}

#[derive(Debug)]
pub(crate) struct Row<'a> {
    pub(crate) kind: RowKind<'a>,
    pub(crate) order: u32,
}

impl<'a> MetadataOperand<'a> {
    pub(crate) fn string(self) -> Option<&'a str> {
        self.text
            .trim_start_matches('!')
            .strip_prefix('"')?
            .strip_suffix('"')
    }

    /// An `i32`, which LLVM prints with a sign.
    pub(crate) fn number(self) -> Option<u32> {
        self.text
            .strip_prefix("i32 ")?
            .trim()
            .parse::<i64>()
            .ok()
            .map(|number| number as u32)
    }

    pub(crate) fn global(self) -> Option<&'a str> {
        lex::globals_in(self.text).next()
    }
}

impl<'a> MetadataNode<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self> {
        let mut lexer = Lexer::new(text);
        let distinct = lexer.eat_word("distinct");
        let (kind, open, close) = match lexer.advance() {
            Token::Metadata(kind) => (kind, b'(', b')'),
            _ => ("", b'{', b'}'),
        };
        lexer.expect(open)?;
        let operands = lexer.list(close, |lexer| {
            let mut ahead = *lexer;
            let field = match ahead.advance() {
                Token::Word(field) if ahead.eat(b':') => {
                    *lexer = ahead;
                    field
                }
                _ => "",
            };
            Ok(MetadataOperand {
                field,
                text: lexer.item()?,
            })
        })?;
        Ok(Self {
            distinct,
            kind,
            operands,
        })
    }

    pub(crate) fn field(&self, name: &str) -> Option<MetadataOperand<'a>> {
        self.operands
            .iter()
            .find(|operand| operand.field == name)
            .copied()
    }
}

impl<'a> Module<'a> {
    /// The node that `reference` names: `!7`, or just `7`. `None` for `null` and the like.
    pub(crate) fn node(&self, reference: &str) -> Result<Option<MetadataNode<'a>>> {
        let parse =
            |text: &&'a str| MetadataNode::parse(text).map_err(|error| self.locate(error, text));
        self.nodes
            .get(reference.trim_start_matches('!'))
            .map(parse)
            .transpose()
    }

    /// The number of each node in a named list such as `!llvm.module.flags`.
    pub(super) fn listed(&self, name: &str) -> impl Iterator<Item = &'a str> {
        let lists = self
            .named_metadata
            .iter()
            .filter(move |(key, _)| *key == name);
        lists
            .flat_map(|(_, list)| lex::tokens(list))
            .filter_map(|token| match token {
                Token::Metadata(number) if self.nodes.contains_key(number) => Some(number),
                _ => None,
            })
    }

    pub(crate) fn named_nodes(&self, name: &str) -> Result<Vec<MetadataNode<'a>>> {
        self.listed(name)
            .map(|number| self.nodes[number])
            .map(|text| MetadataNode::parse(text).map_err(|error| self.locate(error, text)))
            .collect()
    }

    pub(crate) fn rows(&self) -> Result<Vec<Row<'a>>> {
        let row = |text| Row::parse(text).map_err(|error: Error| self.locate(error, text));
        self.listed("omp_offload.info")
            .map(|number| self.nodes[number])
            .map(row)
            .collect()
    }
}

impl<'a> Row<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let operands = MetadataNode::parse(text)?.operands;
        let number = |index: usize| operands.get(index)?.number();
        let known = || match (number(0)?, operands.len()) {
            (0, length @ (6 | 7)) => Some(RowKind::Region {
                file: FileId {
                    device: number(1)?,
                    file: number(2)?,
                },
                parent: operands[3].string()?,
                line: number(4)?,
                count: if length == 7 { Some(number(5)?) } else { None },
            }),
            (1, 4) => Some(RowKind::Variable {
                name: operands[1].string()?,
                flags: number(2)?,
            }),
            _ => None,
        };
        Ok(
            match (known(), operands.last().and_then(|last| last.number())) {
                (Some(kind), Some(order)) => Self { kind, order },
                (_, order) => Self {
                    kind: RowKind::Unknown(text),
                    order: order.unwrap_or(u32::MAX),
                },
            },
        )
    }

    /// The name of the kernel or variable that the row describes.
    pub(crate) fn name(&self) -> String {
        match self.kind {
            // A constructor's or destructor's row holds the whole symbol as its parent.
            RowKind::Region { parent, .. }
                if KernelName::parse(parent).is_some_and(|name| name.is_initializer()) =>
            {
                parent.to_owned()
            }
            RowKind::Region {
                parent,
                line,
                count,
                file,
            } => {
                let count = count
                    .filter(|count| *count > 0)
                    .map(|count| format!("_{count}"))
                    .unwrap_or_default();
                KernelName {
                    file,
                    parent,
                    line: line as usize,
                    suffix: &count,
                }
                .to_string()
            }
            RowKind::Variable { name, .. } => name.to_owned(),
            RowKind::Unknown(_) => "unknown".to_owned(),
        }
    }
}
