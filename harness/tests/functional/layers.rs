//! The layers of docs/architecture.md: each uses only those before it, and the first do no I/O.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use regex::Regex;
use walkdir::WalkDir;

struct Layers {
    folder: &'static str,
    /// A module may use the earlier ones, in its own layer too.
    modules: &'static [&'static [&'static str]],
    without_io: usize,
}

const OFFCHECK: Layers = Layers {
    folder: "src",
    modules: &[
        // `rules` is a crate of its own, so the compiler keeps it from using any of these.
        &["rules", "model"],
        &["ir"],
        &["contract", "audit"],
        &["toolchain"],
        &["case"],
        &["engine"],
        &["report", "gate", "bisect", "reduce", "export", "fuzz"],
        &["command"],
    ],
    without_io: 3,
};
const OFFGPU: Layers = Layers {
    folder: "../gpu/src",
    modules: &[
        &["model", "protocol"],
        &["checks"],
        &["nvidia"],
        &["host"],
        &["reports"],
        &["command"],
    ],
    without_io: 2,
};

/// The top-level modules that a file's `crate::` paths name.
fn modules_used(code: &str) -> BTreeSet<&str> {
    let (mut used, tokens) = (BTreeSet::new(), Regex::new(r"\w+|\S").unwrap());
    for path in code.split("crate::").skip(1) {
        let (mut depth, mut starts_item) = (0, true);
        for token in tokens.find_iter(path).map(|token| token.as_str()) {
            match token {
                "{" => depth += 1,
                "}" => depth -= 1,
                "," => starts_item = depth == 1,
                name if std::mem::take(&mut starts_item) => drop(used.insert(name)),
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
    }
    used
}

fn io_call(code: &str) -> Option<&str> {
    let io = Regex::new(r"\b(fs|env)::|\bFile::|\bCommand::|\.(is_file|is_dir|exists|canonicalize|read_dir)\(\)|println!").unwrap();
    Some(io.find(code)?.as_str())
}

/// What a file at this path under `src` may not do.
fn violations(layers: &Layers, path: &Path, code: &str) -> Vec<String> {
    let order = layers.modules.concat();
    let module = path.iter().next().unwrap().to_str().unwrap();
    let Some(rank) = order.iter().position(|own| *own == module) else {
        return vec![format!("{module} is in no layer")];
    };
    let later = modules_used(code)
        .into_iter()
        .filter(|used| !order[..=rank].contains(used));
    let mut violations: Vec<_> = later
        .map(|used| format!("{} uses {used}", path.display()))
        .collect();
    // From a module's own root, `super` would be a way around `crate`.
    let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
    let outside_tests = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    if outside_tests.contains(&"super::".repeat(depth)) {
        violations.push(format!(
            "{} leaves its module through `super`",
            path.display()
        ));
    }
    if layers.modules[..layers.without_io]
        .concat()
        .contains(&module)
    {
        violations.extend(
            io_call(outside_tests).map(|call| format!("{} does I/O: {call}", path.display())),
        );
    }
    violations
}

fn all_violations(layers: &Layers) -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(layers.folder);
    let files = WalkDir::new(&root)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let mut found = Vec::new();
    for file in files.filter(|file| file.extension().is_some_and(|end| end == "rs")) {
        if !["lib.rs", "main.rs"]
            .iter()
            .any(|name| file == root.join(name))
        {
            found.extend(violations(
                layers,
                file.strip_prefix(&root).unwrap(),
                &fs::read_to_string(&file).unwrap(),
            ));
        }
    }
    found
}

#[test]
fn each_layer_uses_only_those_before_it() {
    let mut found = [OFFCHECK, OFFGPU].each_ref().map(all_violations).concat();
    for entry in WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/rules/src")) {
        let code = fs::read_to_string(entry.unwrap().path()).unwrap_or_default();
        found.extend(io_call(&code).map(|call| format!("the matcher does I/O: {call}")));
    }
    assert_eq!(found, [""; 0]);
}

#[test]
fn a_violation_is_noticed() {
    for (path, code, violation) in [
        (
            "case/x.rs",
            "use crate::{model::{Run, Side}, engine::Plan};",
            "case/x.rs uses engine",
        ),
        (
            "ir/x.rs",
            "fn f() { crate::audit::program(); }",
            "ir/x.rs uses audit",
        ),
        (
            "ir/mod.rs",
            "use super::engine;",
            "ir/mod.rs leaves its module through `super`",
        ),
        ("audit/x.rs", "fs::read(path)", "audit/x.rs does I/O: fs::"),
        ("extra/x.rs", "", "extra is in no layer"),
    ] {
        assert_eq!(violations(&OFFCHECK, Path::new(path), code), [violation]);
    }
}

#[test]
fn no_two_files_of_the_cases_use_each_other() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/case");
    let mut uses = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let code = fs::read_to_string(&path).unwrap();
        let code = code.split("#[cfg(test)]").next().unwrap();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let siblings = code.replace("crate::", "").replace("super::", "crate::");
        assert!(
            !modules_used(code).contains("case"),
            "{name} uses `crate::case`"
        );
        uses.insert(
            name,
            Vec::from_iter(modules_used(&siblings).into_iter().map(str::to_owned)),
        );
    }
    // A name that mod.rs exports is no file, so a use of it stays here too.
    while let Some(leaf) = uses
        .iter()
        .find(|(_, used)| used.is_empty())
        .map(|(name, _)| name.clone())
    {
        uses.remove(&leaf);
        uses.values_mut()
            .for_each(|used| used.retain(|name| *name != leaf));
    }
    assert_eq!(uses, BTreeMap::new());
}
