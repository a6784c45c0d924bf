//! Cuts debug info down to line directives, which is all that `ptxas` takes for optimized code.

use crate::ir::{MetadataId, Module, Node};

/// The fields of a compile unit or a subprogram that lead to types and variables.
const DESCRIPTIVE: [&str; 14] = [
    "enums",
    "retainedTypes",
    "globals",
    "imports",
    "macros",
    "linkageName",
    "containingType",
    "virtualIndex",
    "thisAdjustment",
    "templateParams",
    "declaration",
    "retainedNodes",
    "thrownTypes",
    "annotations",
];

/// The module must have no debug records.
pub(crate) fn keep_only_lines(module: &mut Module) {
    let empty = module.add_metadata("!{}".into());
    let no_types = module.add_metadata(format!("!DISubroutineType(types: {empty})"));
    let units = module
        .debug_units()
        .map(|unit| cut(unit, &[("emissionKind", "DebugDirectivesOnly")]));
    let subprograms = module.functions.values().filter_map(|function| {
        let node = module.node(function.subprogram()?)?;
        let scope = node.field("file")?;
        // Without types there are no call sites to describe.
        let flags = node.field("flags").unwrap_or_default().split(" | ");
        let flags = Vec::from_iter(flags.filter(|own| *own != "DIFlagAllCallsDescribed"));
        let flags = if flags.is_empty() {
            "0".into()
        } else {
            flags.join(" | ")
        };
        Some(cut(
            node,
            &[
                ("scope", scope),
                ("flags", &flags),
                ("type", &no_types.to_string()),
            ],
        ))
    });
    let versions = module
        .nodes(Module::FLAGS)
        .filter(|flag| flag.text.contains("\"Dwarf Version\""))
        .map(|flag| (flag.id, "!{i32 7, !\"Dwarf Version\", i32 2}".to_owned()));
    let nodes = Vec::from_iter(units.chain(subprograms).chain(versions));
    module.metadata.extend(nodes);
    for global in module.globals.values_mut() {
        global.properties.retain(|own| !own.starts_with("!dbg "));
    }
}

fn cut(node: Node<'_>, changed: &[(&str, &str)]) -> (MetadataId, String) {
    let fields = node.operands().into_iter().filter_map(|field| {
        let (name, _) = field.split_once(": ")?;
        match changed.iter().find(|(own, _)| *own == name) {
            Some((_, value)) => Some(format!("{name}: {value}")),
            None => (!DESCRIPTIVE.contains(&name)).then(|| field.to_owned()),
        }
    });
    let kind = node.text.split('(').next().unwrap_or_default();
    let fields = Vec::from_iter(fields).join(", ");
    (node.id, format!("{kind}({fields})"))
}
