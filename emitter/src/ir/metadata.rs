//! Borrowed views of metadata nodes.

use std::borrow::Cow;

use super::{MetadataId, Module, text};

/// A tuple such as `!{i32 1}`, or a debug node such as `!DIFile(filename: "a.c")`.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    module: &'a Module,
    pub(crate) id: MetadataId,
    pub(crate) text: &'a str,
}

impl Module {
    pub(crate) const FLAGS: &str = "llvm.module.flags";

    /// The operands of named metadata.
    pub(crate) fn nodes(&self, name: &str) -> impl Iterator<Item = Node<'_>> {
        let ids = self.named_metadata.get(name).into_iter().flatten();
        ids.filter_map(|&id| self.node(id))
    }

    /// The compile units that have debug info, if only line tables.
    pub(crate) fn debug_units(&self) -> impl Iterator<Item = Node<'_>> {
        self.nodes("llvm.dbg.cu")
            .filter(|unit| unit.field("emissionKind") != Some("NoDebug"))
    }

    pub(crate) fn node(&self, id: MetadataId) -> Option<Node<'_>> {
        Some(Node {
            module: self,
            id,
            text: self.metadata.get(&id)?,
        })
    }
}

impl<'a> Node<'a> {
    /// The operands of a tuple, or the `name: value` pairs of a debug node.
    pub(crate) fn operands(&self) -> Vec<&'a str> {
        let bracket = self
            .text
            .find(['(', '{'])
            .and_then(|open| text::split_bracket(&self.text[open..]));
        bracket.map_or(Vec::new(), |(inside, _)| text::list(inside))
    }

    /// The nodes in a tuple, with none for `null`.
    pub(crate) fn elements(&self) -> Vec<Option<Node<'a>>> {
        let ids = self.operands().into_iter().map(MetadataId::parse);
        ids.map(|id| self.module.node(id?)).collect()
    }

    pub(crate) fn field(&self, name: &str) -> Option<&'a str> {
        let mut pairs = self.operands().into_iter();
        pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The node that a field refers to.
    pub(crate) fn child(&self, name: &str) -> Option<Node<'a>> {
        self.module.node(MetadataId::parse(self.field(name)?)?)
    }

    pub(crate) fn name(&self) -> Option<Cow<'a, str>> {
        self.field("name")
            .map(|quoted| text::unescape(quoted.trim_matches('"')))
    }

    pub(crate) fn number(&self, name: &str) -> Option<u64> {
        self.field(name)?.parse().ok()
    }

    /// Its text with another value in a field that it has.
    pub(crate) fn with_field(&self, name: &str, value: &str) -> String {
        let old = format!("{name}: {}", self.field(name).unwrap_or_default());
        self.text.replacen(&old, &format!("{name}: {value}"), 1)
    }
}
