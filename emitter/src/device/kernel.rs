//! What a kernel needs on every device: `dyn_ptr` in ABI 22, and launch bounds in ABI 16.

use std::collections::BTreeSet;

use super::Kernel;
use crate::{
    directive::Teams,
    ir::{Layout, MetadataId, Module, Operand, text},
    unit::Unit,
};

/// Records constant bounds on teams and threads as attributes, for an ABI with no kernel
/// environment.
pub(super) fn add_bounds(unit: &Unit, module: &mut Module, kernel: &Kernel) {
    let construct = &unit.program.constructs[kernel.site.construct];
    let shape = &construct.shape;
    let teams = match shape.teams {
        Teams::Absent | Teams::Chosen => None,
        Teams::One => Some(1),
        Teams::League(count) => kernel.site.least_constant(count.as_slice()),
    };
    let own_bounds = &shape.thread_bounds[..shape.own_bounds];
    let threads = if construct.is_simd_only() {
        Some(1)
    } else {
        kernel.site.least_constant(own_bounds)
    };
    for (name, bound) in [("num_teams", teams), ("thread_limit", threads)] {
        if let Some(bound) = bound {
            module.add_function_attributes(
                &kernel.name,
                &format!("\"omp_target_{name}\"=\"{bound}\""),
            );
        }
    }
}

/// Adds `dyn_ptr` to the kernel and to its debug info.
pub(super) fn add_launch_environment(module: &mut Module, name: &str) {
    let kernel = &mut module.functions[name];
    let taken = |token: &str| {
        kernel
            .parameters
            .iter()
            .any(|parameter| parameter.name == token)
            || kernel.body.iter().any(|line| line.starts_with(token))
    };
    let token = if taken("%dyn_ptr") {
        "%launch.dyn_ptr"
    } else {
        "%dyn_ptr"
    };
    kernel.parameters.insert(
        0,
        Operand {
            ty: "ptr",
            attributes: "noalias noundef",
            value: token,
        }
        .into(),
    );
    let mut spill = vec![
        format!("{token}.addr = alloca ptr"),
        format!("store ptr {token}, ptr {token}.addr"),
    ];
    if let Some((variable, location)) = kernel
        .subprogram()
        .and_then(|subprogram| describe(module, name, subprogram))
    {
        spill.push(format!(
            "#dbg_declare(ptr {token}.addr, {variable}, !DIExpression(), {location})"
        ));
    }
    module.functions[name].body.splice(1..1, spill);
}

/// Adds `dyn_ptr` as the first parameter of the `DISubprogram`. Returns its `DILocalVariable` and a
/// `DILocation`, or `None` if the debug info has only line tables.
fn describe(
    module: &mut Module,
    name: &str,
    subprogram: MetadataId,
) -> Option<(MetadataId, MetadataId)> {
    let node = module.node(subprogram)?;
    let mut types: Vec<String> = node
        .child("type")?
        .child("types")?
        .operands()
        .into_iter()
        .map(String::from)
        .collect();
    types.first()?;
    let lines = module.functions[name]
        .body
        .iter()
        .filter(|line| line.starts_with('#'));
    let declared = lines
        .flat_map(|line| text::names(line, b'!').filter_map(|id| MetadataId::parse(&line[id])));
    let retained = node
        .child("retainedNodes")
        .into_iter()
        .flat_map(|list| list.elements())
        .flatten()
        .map(|node| node.id);
    let shifted = declared
        .chain(retained)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .filter_map(|id| {
            let variable = module.node(id)?;
            let position = variable.number("arg").filter(|_| {
                variable
                    .child("scope")
                    .is_some_and(|scope| scope.id == subprogram)
            })?;
            Some((id, variable.with_field("arg", &(position + 1).to_string())))
        });
    let shifted: Vec<_> = shifted.collect();
    module.metadata.extend(shifted);

    let bits = Layout::of(module).pointer_size() * 8;
    let mut ty = module.add_metadata(format!(
        "!DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, size: {bits})"
    ));
    for qualifier in ["restrict", "const"] {
        ty = module.add_metadata(format!(
            "!DIDerivedType(tag: DW_TAG_{qualifier}_type, baseType: {ty})"
        ));
    }
    types.insert(1, ty.to_string());
    let list = module.add_metadata(format!("!{{{}}}", types.join(", ")));
    let signature = module.add_metadata(format!("!DISubroutineType(types: {list})"));
    let node = module
        .node(subprogram)?
        .with_field("type", &signature.to_string());
    module.metadata.insert(subprogram, node);
    let variable = format!(
        "!DILocalVariable(name: \"dyn_ptr\", arg: 1, scope: {subprogram}, type: {ty}, flags: DIFlagArtificial)"
    );
    Some((
        module.add_metadata(variable),
        module.add_metadata(format!("!DILocation(line: 0, scope: {subprogram})")),
    ))
}
