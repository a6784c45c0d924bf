//! Gives each outlined function the one body and the parameters that it has without `-g`.
//!
//! With `-g` the front end moves the body of `F` into `F_debug__`, whose parameters have the types
//! of the source, and scopes its variables there. This puts both back into `F`.

use std::collections::{HashMap, HashSet};

use crate::{
    ir::{Definitions, Function, Instruction, MetadataId, Module, text},
    unit::{names::claim, outlined::is_outlined},
};

const INNER: &str = "_debug__";

/// Whether it is the name of an inner function. LLVM adds `.N` to a name that is taken.
fn is_inner(name: &str) -> bool {
    let stem = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
    is_outlined(name) && stem.ends_with(INNER)
}

pub(super) fn merge_all(module: &mut Module) {
    let outlined = module.functions.iter().filter(|own| is_outlined(own.0));
    let pairs = Vec::from_iter(outlined.filter_map(|(name, wrapper)| {
        let mut used = wrapper.body.iter().flat_map(|line| text::symbols(line));
        Some((name.clone(), used.find(|own| is_inner(own))?.into_owned()))
    }));
    if pairs.is_empty() {
        return;
    }
    let mut rescoped = HashMap::new();
    for (name, inner_name) in &pairs {
        let mut inner = std::mem::take(&mut module.functions[inner_name]);
        let wrapper = &mut module.functions[name];
        let scopes = inner.subprogram().zip(wrapper.subprogram());
        take_parameters(&mut inner, wrapper);
        *wrapper = inner;
        if let Some((old, new)) = scopes {
            text::replace_names(&mut wrapper.properties, b'!', |id| {
                (id == old.to_string()).then(|| new.to_string())
            });
            keep_variables(module, old, new);
            rescoped.insert(old, new);
        }
    }
    let merged: HashSet<_> = pairs.iter().map(|(_, inner)| inner).collect();
    module.functions.retain(|name, _| !merged.contains(name));
    for node in module.metadata.values_mut() {
        text::replace_names(node, b'!', |id| {
            rescoped
                .get(&MetadataId::parse(id)?)
                .map(ToString::to_string)
        });
    }
    drop_inner_from_names(module);
}

/// A function that is outlined from an inner one has that one's name in its own.
fn drop_inner_from_names(module: &mut Module) {
    let mut taken: HashSet<_> = module.functions.keys().cloned().collect();
    let derived = module
        .functions
        .keys()
        .filter(|name| is_outlined(name) && name.contains(&format!("{INNER}.")));
    let renames = derived.map(|name| {
        let plain = name.replace(&format!("{INNER}."), ".");
        (name.clone(), claim(&mut taken, plain))
    });
    let renames = renames.collect();
    module.rename_functions(&renames);
}

/// Moves the list of variables that optimization must not lose to the subprogram that stays.
fn keep_variables(module: &mut Module, old: MetadataId, new: MetadataId) {
    let retained = module
        .node(old)
        .and_then(|node| node.field("retainedNodes"));
    if let Some(node) = module
        .node(new)
        .zip(retained)
        .map(|(node, list)| node.with_field("retainedNodes", list))
    {
        module.metadata.insert(new, node);
    }
    module.metadata.remove(&old);
}

/// Makes the inner function take what its wrapper does. They differ in each scalar that is captured
/// by value, which the wrapper takes in an integer as wide as a pointer.
fn take_parameters(inner: &mut Function, wrapper: &Function) {
    let mut parameters = std::mem::take(&mut inner.parameters);
    // Some hosts pass the two halves of a complex number apart.
    for half in parameters.extract_if(.., |own| own.name.ends_with(".coerce1")) {
        take_spill(&mut inner.body, &half.name);
    }
    for (own, wanted) in parameters.iter_mut().zip(&wrapper.parameters) {
        if own.ty != wanted.ty || own.name.contains(".coerce") {
            own.name = respill(&mut inner.body, &own.name, &wanted.ty);
        }
        own.ty.clone_from(&wanted.ty);
        own.attributes.clone_from(&wanted.attributes);
    }
    inner.parameters = parameters;
}

/// Removes the instructions that store a parameter in its stack slot, and returns that slot. A
/// parameter that is passed in memory has none.
fn take_spill(body: &mut Vec<String>, parameter: &str) -> Option<String> {
    let mut value = parameter.to_owned();
    loop {
        let uses_value = |line: &String| text::names(line, b'%').any(|own| line[own] == value);
        let at = body.iter().position(uses_value)?;
        let instruction = Instruction::parse(&body[at]);
        match (instruction.opcode, instruction.result) {
            ("store", _) => {
                let address = instruction.accessed()?;
                let slot = Definitions::of(&body[..at])
                    .base_address(address)
                    .to_owned();
                body.remove(at);
                return Some(slot);
            }
            ("load" | "trunc" | "zext" | "sext", Some(result)) => value = result.into(),
            _ => return None,
        }
        body.remove(at);
    }
}

/// Gives a parameter and its stack slot this integer type, and returns the parameter's new token.
fn respill(body: &mut Vec<String>, parameter: &str, ty: &str) -> String {
    let variable = text::decode(parameter);
    let variable = variable.split(".coerce").next().unwrap_or_default();
    let name = text::token('%', variable);
    let usual_slot = text::token('%', &format!("{variable}.addr"));
    let defines = |line: &String, token: &str| Instruction::parse(line).result == Some(token);
    let mut old_slot = take_spill(body, parameter).unwrap_or(parameter.into());
    // A `_BitInt` passes through a slot of the variable's own name, and a complex number stays there.
    if old_slot == name && body.iter().any(|line| defines(line, &usual_slot)) {
        body.retain(|line| !defines(line, &name));
        old_slot = take_spill(body, &name).unwrap_or(old_slot);
    }
    body.retain(|line| !defines(line, &old_slot));
    let slot = if old_slot == name {
        usual_slot
    } else {
        old_slot.clone()
    };
    for line in body.iter_mut().filter(|_| slot != old_slot) {
        text::replace_names(line, b'%', |token| {
            (token == old_slot).then(|| slot.clone())
        });
    }
    let alignment = if ty == "i32" { 4 } else { 8 };
    let spill = [
        format!("{slot} = alloca {ty}, align {alignment}"),
        format!("store {ty} {name}, ptr {slot}, align {alignment}"),
    ];
    body.splice(1..1, spill);
    name
}
