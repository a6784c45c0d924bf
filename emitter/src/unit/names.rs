//! Builds each region's key, and names its function after that.

use std::collections::{HashMap, HashSet};

use cpp_demangle::{DemangleOptions, Symbol};

use super::{Unit, outlined::is_outlined};
use crate::{
    directive::Kind,
    entries::{Manager, Mode},
    ir::{Module, text},
};

pub(super) fn assign(unit: &mut Unit) {
    let owners = owners(&unit.module);
    let mut manager = Manager::new(unit.config(Mode::Host));
    let mut regions: Vec<_> = unit
        .sites
        .iter_mut()
        .filter(|site| site.kind == Kind::Region)
        .collect();
    // Number regions in the order of their emission. Those with an entry get their names first.
    regions.sort_by_key(|site| {
        (
            site.never_holds(),
            site.region
                .as_ref()
                .and_then(|region| unit.module.functions.get_index_of(&region.function)),
        )
    });
    let (mut parents, mut wanted, mut taken) = (HashMap::new(), HashMap::new(), HashSet::new());
    for site in regions {
        let is_entry = !site.never_holds();
        let Some(region) = &mut site.region else {
            continue;
        };
        let parent = parents
            .entry(site.function.clone())
            .or_insert_with(|| parent(&unit.module, &owners, &site.function));
        let key = unit.program.constructs[site.construct]
            .place
            .key(parent.clone());
        region.key = if is_entry { manager.next_key(key) } else { key };
        let name = claim(&mut taken, region.key.entry_name());
        wanted.insert(std::mem::replace(&mut region.function, name.clone()), name);
    }
    // A function outlined from a region has the region's old name in its own, so rename it too.
    let mut renames = HashMap::new();
    for old in unit
        .module
        .functions
        .keys()
        .filter(|name| is_outlined(name))
    {
        let (region, suffix) = old.split_at(old.find(".omp_outlined").unwrap_or(old.len()));
        let new = match wanted.get(region) {
            Some(new) if suffix.is_empty() => new.clone(),
            Some(new) => claim(&mut taken, format!("{new}{suffix}")),
            None => claim(&mut taken, old.clone()),
        };
        renames.extend((new != *old).then(|| (old.clone(), new)));
    }
    unit.module.rename_functions(&renames);
    for site in &mut unit.sites {
        let stand_in = site
            .region
            .as_mut()
            .filter(|_| site.kind != Kind::Region)
            .map(|region| &mut region.function);
        for name in stand_in.into_iter().chain([&mut site.function]) {
            *name = renames.get(name).unwrap_or(name).clone();
        }
    }
}

/// The name, or `name.N` if that is taken.
pub(super) fn claim(taken: &mut HashSet<String>, name: String) -> String {
    let suffixed = (1..).map(|number| format!("{name}.{number}"));
    let free = std::iter::once(name.clone())
        .chain(suffixed)
        .find(|candidate| !taken.contains(candidate));
    taken.extend(free.clone());
    free.unwrap_or(name)
}

/// The function that each outlined one was taken from.
fn owners(module: &Module) -> HashMap<String, &str> {
    let uses = module.functions.iter().flat_map(|(name, function)| {
        let used = function.body.iter().flat_map(|line| text::symbols(line));
        used.filter(move |used| is_outlined(used) && used != name)
            .map(move |used| (used.into(), name.as_str()))
    });
    uses.collect()
}

/// The source function that holds a region. Outlined functions and lambdas are skipped.
fn parent(module: &Module, owners: &HashMap<String, &str>, function: &str) -> String {
    let outwards = std::iter::successors(Some(function), |&inner| owners.get(inner).copied());
    let function = outwards
        .take(owners.len() + 1)
        .last()
        .unwrap_or(function)
        .to_owned();
    let outwards =
        std::iter::successors(Some(function.clone()), |inner| around_lambda(module, inner));
    let function = outwards.last().unwrap_or(function);
    variant(&function, '2', '1').unwrap_or(function)
}

fn demangle(symbol: &str) -> Option<String> {
    Symbol::new(symbol).ok()?.demangle().ok()
}

/// The function around a lambda's call operator, whose name is `_ZZ<function>EN<closure>...`.
fn around_lambda(module: &Module, symbol: &str) -> Option<String> {
    let local = symbol.strip_prefix("_ZZ")?;
    let mut ends = local.match_indices("EN").filter(|&(at, _)| {
        let closure = local[at + 2..].trim_start_matches(['K', 'V', 'H']);
        closure.starts_with("Ul")
            || closure
                .trim_start_matches(char::is_numeric)
                .starts_with("$_")
    });
    ends.find_map(|(at, _)| {
        let encoding = &local[..at];
        let plain = encoding.trim_start_matches(char::is_numeric);
        if encoding == format!("{}{plain}", plain.len()) {
            return Some(plain.into());
        }
        let mangled = format!("_Z{encoding}");
        let whole = || Symbol::with_tail(mangled.as_bytes()).is_ok_and(|(_, tail)| tail.is_empty());
        (module.has_symbol(&mangled) || whole()).then_some(mangled)
    })
}

/// The name of another variant of a constructor or destructor, such as `C1` for `C2`. The right
/// digit to change is the one that leaves the demangled name as it is.
fn variant(symbol: &str, from: char, to: char) -> Option<String> {
    let places = symbol
        .match_indices(from)
        .filter(|&(at, _)| symbol[..at].ends_with(['C', 'D']));
    let mut variants = places.map(|(at, _)| format!("{}{to}{}", &symbol[..at], &symbol[at + 1..]));
    variants.find(|variant| demangle(variant).is_some_and(|name| Some(name) == demangle(symbol)))
}

/// Whether the symbol is a constructor or a destructor.
pub(crate) fn is_structor(symbol: &str) -> bool {
    ['0', '1', '2']
        .into_iter()
        .any(|kind| variant(symbol, kind, if kind == '1' { '2' } else { '1' }).is_some())
}

/// Whether the symbol of a variable ends in template arguments.
pub(super) fn is_template_instance(symbol: &str) -> bool {
    symbol.starts_with("_Z") && demangle(symbol).is_some_and(|name| name.ends_with('>'))
}

pub(super) fn is_operator(symbol: &str) -> bool {
    let rest = source_name(symbol)
        .1
        .strip_prefix("operator")
        .map(String::from);
    symbol.starts_with("_Z")
        && rest.is_some_and(|rest| {
            !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_')
        })
}

/// The name of the namespace or class that a symbol is in, and its own unqualified name.
pub(crate) fn source_name(symbol: &str) -> (String, String) {
    let options = DemangleOptions::new().no_params().no_return_type();
    let demangled = Symbol::new(symbol)
        .ok()
        .filter(|_| symbol.starts_with("_Z"))
        .and_then(|name| name.demangle_with_options(&options).ok());
    let mut depth = 0;
    let plain: String = demangled
        .as_deref()
        .unwrap_or(symbol)
        .chars()
        .filter(|character| {
            let before = depth;
            depth += i32::from("<([".contains(*character)) - i32::from(">)]".contains(*character));
            before == 0 && depth == 0
        })
        .collect();
    let mut parts = plain
        .rsplit("::")
        .filter(|part| !part.is_empty())
        .map(String::from);
    let name = parts.next().unwrap_or_default();
    (parts.next().unwrap_or_default(), name)
}

/// A variable's unqualified name. In C, the symbol of a static local is `FUNCTION.NAME`.
pub(crate) fn variable_name(symbol: &str) -> String {
    let name = source_name(symbol).1;
    name.split('.').nth(1).map_or(name.clone(), String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parent_is_outside_all_lambdas() {
        for (function, expected) in [
            ("_ZZ4mainENK3$_0clEv", "main"),
            ("_ZZZ4mainENK3$_0clEvENKUliE_clEi", "main"),
            (
                "_ZZ6launchIZ4mainE3$_0EiT_ENKUlvE_clEv",
                "_Z6launchIZ4mainE3$_0EiT_",
            ),
            ("_ZZ4mainEN5Local3runEv", "_ZZ4mainEN5Local3runEv"),
            ("_ZN3AC2C2Ev", "_ZN3AC2C1Ev"),
        ] {
            assert_eq!(
                parent(&Module::default(), &HashMap::new(), function),
                expected
            );
        }
    }

    #[test]
    fn a_source_name_has_no_template_arguments() {
        assert_eq!(
            source_name("_ZN1n3BoxIN1m1TEE4sizeE"),
            ("Box".into(), "size".into())
        );
        assert_eq!(
            source_name("_ZN12_GLOBAL__N_11xE"),
            (String::new(), "x".into())
        );
    }
}
