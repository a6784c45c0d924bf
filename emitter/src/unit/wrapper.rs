//! Gives each region one function and one `DISubprogram`.
//!
//! With `-g` the front end moves a region's body into `K_debug__`, and scopes its variables
//! there. This puts both back into `K`.

use std::collections::{HashMap, HashSet};

use super::outlined::REGION;
use crate::ir::{Call, Function, Instruction, MetadataId, Module, text};

pub(super) fn merge_all(module: &mut Module) {
    let wrappers = module
        .functions
        .iter()
        .filter(|(name, _)| name.starts_with(REGION) && !name.contains(".omp_"));
    let pairs: Vec<(String, String)> = wrappers
        .filter_map(|(name, wrapper)| {
            let inner = wrapper
                .body
                .iter()
                .find_map(|line| Call::to(REGION, line))?
                .callee;
            (inner.contains("_debug__") && !inner.contains(".omp_"))
                .then(|| (name.clone(), inner.into()))
        })
        .collect();
    let mut rescoped = HashMap::new();
    for (name, inner_name) in &pairs {
        let inner = std::mem::take(&mut module.functions[inner_name]);
        let wrapper = &mut module.functions[name];
        let scopes = inner.subprogram().zip(wrapper.subprogram());
        merge(wrapper, inner_name, inner);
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
    for node in module
        .metadata
        .values_mut()
        .filter(|_| !rescoped.is_empty())
    {
        text::replace_names(node, b'!', |id| {
            rescoped
                .get(&MetadataId::parse(id)?)
                .map(ToString::to_string)
        });
    }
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

/// Replaces the wrapper's call, and the return after it, by the body that it calls.
fn merge(wrapper: &mut Function, inner_name: &str, inner: Function) {
    let results = wrapper
        .body
        .iter()
        .filter_map(|line| Instruction::parse(line).result);
    let own: HashSet<String> = results.map(String::from).collect();
    let mut body = Vec::new();
    for mut line in std::mem::take(&mut wrapper.body)
        .into_iter()
        .filter(|line| !line.starts_with('#'))
    {
        let renamed = |token: &str| text::token('%', &format!("capture.{}", text::decode(token)));
        text::replace_names(&mut line, b'%', |token| {
            own.contains(token).then(|| renamed(token))
        });
        let Some(call) = Call::to(REGION, &line).filter(|call| call.callee == inner_name) else {
            body.push(line);
            continue;
        };
        let names = inner
            .parameters
            .iter()
            .map(|parameter| parameter.name.as_str());
        let arguments: HashMap<_, _> = names
            .zip(call.arguments.iter().map(|argument| argument.value))
            .collect();
        for mut line in inner.body.into_iter().skip(1) {
            text::replace_names(&mut line, b'%', |token| {
                arguments.get(token).map(|&value| value.into())
            });
            body.push(line);
        }
        break;
    }
    (wrapper.body, wrapper.properties) = (body, inner.properties);
}
