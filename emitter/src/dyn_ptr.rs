//! `dyn_ptr`, the parameter through which the runtime gives a kernel its launch environment.

use std::collections::BTreeSet;

use crate::{
    abi::DynPtr,
    ir::{Builder, Layout, MetadataId, Module, Operand, text},
    unit::Records,
};

/// Adds `dyn_ptr` to a kernel or a fallback, and to its debug info.
pub(crate) fn add(module: &mut Module, records: &Records, name: &str, place: DynPtr) {
    let kernel = &mut module.functions[name];
    let index = if place == DynPtr::Last {
        kernel.parameters.len()
    } else {
        0
    };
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
        index,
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
        .and_then(|subprogram| describe(module, records, subprogram, index))
    {
        spill.push(format!(
            "#dbg_declare(ptr {token}.addr, {variable}, !DIExpression(), {location})"
        ));
    }
    module.functions[name].body.splice(1..1, spill);
}

/// Adds `dyn_ptr` to the parameters of the `DISubprogram`, at `index`. Returns its `DILocalVariable` and a
/// `DILocation`, or `None` if the debug info has only line tables.
fn describe(
    module: &mut Module,
    records: &Records,
    subprogram: MetadataId,
    index: usize,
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
    let declared = records
        .of(subprogram)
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
            let position = variable.number("arg").filter(|own| {
                *own as usize > index
                    && variable
                        .child("scope")
                        .is_some_and(|scope| scope.id == subprogram)
            })?;
            Some((id, variable.with_field("arg", &(position + 1).to_string())))
        });
    let shifted: Vec<_> = shifted.collect();
    module.metadata.extend(shifted);

    let ty = pointer_type(module, "null");
    types.insert((index + 1).min(types.len()), ty.to_string());
    set_types(module, subprogram, &types.join(", "))?;
    let variable = format!(
        "!DILocalVariable(name: \"dyn_ptr\", arg: {}, scope: {subprogram}, type: {ty}, flags: DIFlagArtificial)",
        index + 1
    );
    Some((
        module.add_metadata(variable),
        module.add_metadata(format!("!DILocation(line: 0, scope: {subprogram})")),
    ))
}

/// Makes a CPU kernel take one array, of the addresses of its arguments.
pub(crate) fn take_array(module: &mut Module, name: &str) {
    let (kernel, mut out) = (&mut module.functions[name], Builder::new("argument"));
    let array = Operand::parse("ptr noalias noundef %__context");
    let parameters = std::mem::replace(&mut kernel.parameters, vec![array.into()]);
    for (index, parameter) in parameters.iter().enumerate() {
        let slot = out.value(format_args!(
            "getelementptr ptr, ptr %__context, i32 {index}"
        ));
        let address = out.load("ptr", &slot);
        out.keep(format!(
            "{} = load {}, ptr {address}",
            parameter.name, parameter.ty
        ));
    }
    kernel.body.splice(1..1, out.finish());
    let has_types = |id: &MetadataId| {
        let types = module
            .node(*id)
            .and_then(|own| own.child("type")?.child("types"));
        types.is_some_and(|own| !own.operands().is_empty())
    };
    if let Some(subprogram) = module.functions[name].subprogram().filter(has_types) {
        let array = module.add_metadata(
            "!DICompositeType(tag: DW_TAG_structure_type, flags: DIFlagFwdDecl)".into(),
        );
        let ty = pointer_type(module, &array.to_string());
        set_types(module, subprogram, &format!("null, {ty}"));
    }
}

/// The debug type `TARGET *const restrict`.
fn pointer_type(module: &mut Module, target: &str) -> MetadataId {
    let bits = Layout::of(module).pointer_size() * 8;
    let mut ty = module.add_metadata(format!(
        "!DIDerivedType(tag: DW_TAG_pointer_type, baseType: {target}, size: {bits})"
    ));
    for qualifier in ["restrict", "const"] {
        ty = module.add_metadata(format!(
            "!DIDerivedType(tag: DW_TAG_{qualifier}_type, baseType: {ty})"
        ));
    }
    ty
}

fn set_types(module: &mut Module, subprogram: MetadataId, types: &str) -> Option<()> {
    let list = module.add_metadata(format!("!{{{types}}}"));
    let signature = module.add_metadata(format!("!DISubroutineType(types: {list})"));
    let node = module
        .node(subprogram)?
        .with_field("type", &signature.to_string());
    module.metadata.insert(subprogram, node);
    Some(())
}
