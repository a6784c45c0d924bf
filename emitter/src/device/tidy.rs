//! Turns symbols copied from the host's module into those of a device's shared object.

use std::collections::{HashMap, HashSet};

use crate::{
    directive::device_name,
    ir::{Function, Linkage, MetadataId, Module, Visibility, text},
    target::Device,
    unit::Unit,
};

/// Sets each symbol's linkage and visibility, and gives `declare variant` functions their device
/// names.
pub(super) fn bind_symbols(unit: &Unit, module: &mut Module, device: &Device, traded: bool) {
    let exported =
        |linkage: Linkage| !matches!(linkage, Linkage::AvailableExternally | Linkage::Appending);
    for (name, function) in &mut module.functions {
        function.dso_local = false;
        if !function.body.is_empty()
            && exported(function.linkage)
            && function.visibility == Visibility::Default
        {
            let hidden = device.gpu.is_some() || unit.declared.contains_key(name);
            function.visibility = if hidden {
                Visibility::Hidden
            } else {
                Visibility::Protected
            };
        }
    }
    for global in module.globals.values_mut() {
        global.dso_local = false;
        if global.initializer.is_some() && exported(global.linkage) {
            global.visibility = Visibility::Protected;
        }
    }
    module
        .aliases
        .values_mut()
        .for_each(|alias| alias.visibility = Visibility::Hidden);

    let mut renames = HashMap::new();
    for (name, function) in &mut module.functions {
        let is_initial_device = name.contains("omp_is_initial_device$");
        if is_initial_device && !traded {
            function
                .body
                .iter_mut()
                .for_each(|line| *line = line.replace("ret i32 1", "ret i32 0"));
        }
        renames.extend(
            device_name(name, device)
                .filter(|_| traded || is_initial_device)
                .map(|new| (name.clone(), new)),
        );
    }
    module.rename_functions(&renames);
    module.named_metadata.shift_remove("llvm.gcov");
    mark_as_device(module);
}

fn mark_as_device(module: &mut Module) {
    let kept = module.nodes(Module::FLAGS).filter(|flag| {
        !flag.text.contains("\"PIE Level\"") && !flag.text.contains("\"PIC Level\"")
    });
    let (ids, texts): (Vec<_>, Vec<_>) = kept.map(|flag| (flag.id, flag.text)).unzip();
    let device = texts
        .iter()
        .find(|text| text.contains("\"openmp\""))
        .map(|text| text.replace("\"openmp\"", "\"openmp-device\""));
    module.named_metadata.insert(Module::FLAGS.into(), ids);
    for flag in device
        .into_iter()
        .chain(["!{i32 8, !\"PIC Level\", i32 2}".into()])
    {
        module.add_named_metadata(Module::FLAGS, flag);
    }
}

/// Drops the types, comdats and metadata that only the host's code used.
pub(super) fn drop_unused(module: &mut Module) {
    let globals = module.globals.values().flat_map(|global| {
        global
            .properties
            .iter()
            .chain(&global.initializer)
            .chain([&global.ty])
    });
    let aliases = module.aliases.values().map(|alias| &alias.definition);
    let texts: Vec<&String> = module
        .functions
        .values()
        .flat_map(Function::texts)
        .chain(globals)
        .chain(aliases)
        .collect();
    let tokens = |text: &str, sigil| {
        text::names(text, sigil)
            .map(|name| text[name].to_owned())
            .collect::<Vec<_>>()
    };
    let closure = |mut pending: Vec<String>, sigil, definition: &dyn Fn(&str) -> Option<String>| {
        let mut used = HashSet::new();
        while let Some(token) = pending.pop() {
            if !used.contains(&token) {
                pending.extend(
                    definition(&token)
                        .iter()
                        .flat_map(|text| tokens(text, sigil)),
                );
                used.insert(token);
            }
        }
        used
    };
    let roots = |sigil| texts.iter().flat_map(move |text| tokens(text, sigil));
    let types = closure(
        roots(b'%')
            .filter(|token| module.types.contains_key(token))
            .collect(),
        b'%',
        &|token| module.types.get(token).cloned(),
    );
    let named = module
        .named_metadata
        .values()
        .flatten()
        .map(ToString::to_string);
    let nodes = closure(roots(b'!').chain(named).collect(), b'!', &|token| {
        module.metadata.get(&MetadataId::parse(token)?).cloned()
    });
    let own = module
        .functions
        .keys()
        .chain(module.globals.keys())
        .map(|name| text::token('$', name));
    let comdats: HashSet<_> = roots(b'$').chain(own).collect();

    module.types.retain(|token, _| types.contains(token));
    module.comdats.retain(|token, _| comdats.contains(token));
    let mut metadata = std::mem::take(&mut module.metadata);
    metadata.retain(|id, _| nodes.contains(&id.to_string()));
    // Debug info can name a symbol that no code uses, as a template argument.
    for node in metadata.values_mut() {
        text::replace_names(node, b'@', |token| {
            (!module.has_symbol(&text::decode(token))).then(|| "null".into())
        });
    }
    module.metadata = metadata;
}
