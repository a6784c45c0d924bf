//! The debug subprogram of a region's function.

use super::{Decoder, Summary, list};
use crate::ir::{self, Function, Module};

/// How many qualifiers and pointers of a type are followed.
const MAX_DERIVATIONS: usize = 16;

/// The type list of a function's subprogram, result first. Empty without one.
pub(crate) fn subprogram_types<'a>(
    module: &Module<'a>,
    function: &Function<'a>,
) -> ir::Result<Vec<&'a str>> {
    let mut node = module.node(function.symbol.debug_node().unwrap_or_default())?;
    for field in ["type", "types"] {
        node = module.node(
            node.and_then(|node| node.field(field))
                .map_or("", |operand| operand.text),
        )?;
    }
    Ok(node
        .iter()
        .flat_map(|tuple| &tuple.operands)
        .map(|ty| ty.text)
        .collect())
}

impl<'a> Decoder<'_, 'a> {
    pub(super) fn subprogram(&self, function: &Function<'a>) -> ir::Result<Summary> {
        let Some(node) = self
            .module
            .node(function.symbol.debug_node().unwrap_or_default())?
        else {
            return Ok(Vec::new());
        };
        let field = |name| node.field(name).map(|operand| operand.text);
        let mut identity: Vec<_> = node
            .distinct
            .then(|| "distinct".to_owned())
            .into_iter()
            .collect();
        for name in ["name", "linkageName", "line"] {
            identity.extend(field(name).map(|text| format!("{name} {text}")));
        }
        identity.extend(
            self.module
                .node(field("scope").unwrap_or_default())?
                .map(|scope| format!("in a {}", scope.kind)),
        );
        let flags = ["flags", "spFlags"]
            .into_iter()
            .filter_map(field)
            .flat_map(|flags| flags.split(" | "));
        let types: ir::Result<Vec<_>> = subprogram_types(self.module, function)?
            .into_iter()
            .map(|ty| self.debug_type(ty))
            .collect();
        Ok(vec![
            ("subprogram", list(identity)),
            ("subprogram-flags", list(flags)),
            ("subprogram-types", list(types?)),
        ])
    }

    /// A type from the outside in, such as `const pointer int`.
    fn debug_type(&self, mut reference: &'a str) -> ir::Result<String> {
        let mut words = Vec::new();
        while words.len() < MAX_DERIVATIONS {
            let Some(node) = self.module.node(reference)? else {
                words.push("void");
                break;
            };
            if let Some(name) = node.field("name").and_then(|name| name.string()) {
                words.push(name);
                break;
            }
            let tag = node.field("tag").map_or(node.kind, |tag| tag.text);
            words.push(tag.trim_start_matches("DW_TAG_").trim_end_matches("_type"));
            match node.field("baseType") {
                Some(base) => reference = base.text,
                None => break,
            }
        }
        Ok(words.join(" "))
    }
}
