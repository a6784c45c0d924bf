//! Programs are right under the flags that people use, and `-g` changes no instruction.

use std::{fs, path::Path};

use offemit::ir::Module;
use rayon::prelude::*;
use regex::Regex;

use crate::{
    cases::check_all,
    support::{Scratch, launches, succeed},
};

const FLAG_SETS: [&str; 5] = [
    "-O0 -g",
    "-O2",
    "-O1 -g -fPIC",
    "-O3 -g -foffload-lto -ffast-math",
    "-Os -flto",
];

/// The programs have no case in the corpus, because clang's do not build or differ in most facts.
/// A file with `LIBRARY` is also a second unit. `sets` takes that many of [`FLAG_SETS`] for each.
fn run_programs(sets: usize) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/emitter/programs");
    let mut paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|own| own.unwrap().path()));
    paths.sort();
    let builds = paths.iter().enumerate().flat_map(|(number, path)| {
        let rounds = (0..sets).flat_map(|round| [(round, true), (round + 1, false)]);
        rounds.map(move |(round, is_gpu)| {
            (path, FLAG_SETS[(number + round) % FLAG_SETS.len()], is_gpu)
        })
    });
    let failures = Vec::from_iter(builds)
        .into_par_iter()
        .filter_map(|(path, flags, is_gpu)| {
            let error = run_program(path, flags, is_gpu).err()?;
            Some(format!("{} {flags}: {error}", path.display()))
        });
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn run_program(path: &Path, flags: &str, is_gpu: bool) -> Result<(), String> {
    let (name, source) = (
        path.file_name().unwrap().to_str().unwrap(),
        fs::read_to_string(path).unwrap(),
    );
    let other = if is_gpu { "CPU" } else { "GPU" };
    if source.contains(&format!("// Only for a {other}")) {
        return Ok(());
    }
    let scratch = Scratch::with(&[(name, &source)]);
    let (prefix, device) = match is_gpu {
        true => ("offgpu run --", "--offload-arch=sm_70"),
        false => ("", ""),
    };
    let compile = format!("{prefix} offemit {name} -w -fopenmp-version=52 {device} {flags}");
    let library = if source.contains("LIBRARY") {
        "library.o"
    } else {
        ""
    };
    if !library.is_empty() {
        succeed(&mut scratch.command(&format!("{compile} -DLIBRARY -c -o {library}")))?;
    }
    succeed(&mut scratch.command(&format!("{compile} {library} -o program")))?;
    match launches(&mut scratch.command(&format!("{prefix} ./program")))? {
        (0, _) => Err("no launch".into()),
        _ => Ok(()),
    }
}

#[test]
fn each_program_runs_under_one_set_of_flags_on_each_device() {
    run_programs(1);
}

#[test]
#[ignore = "takes a minute, so `cargo xtask gate` runs it"]
fn each_program_runs_under_every_set_of_flags() {
    run_programs(FLAG_SETS.len());
}

/// The parameters and instructions of all functions, without what only names or describes things.
fn instructions(module: &str) -> Vec<String> {
    let names = Regex::new(r#"[%@]("[^"]*"|[-\w.$]+)|#\d+|, !.*|^\S+:$"#).unwrap();
    let module: Module = module.parse().unwrap();
    let lines = module.functions.values().flat_map(|function| {
        let parameters = function.parameters.iter().map(|own| own.to_string());
        parameters.chain(
            function
                .body
                .iter()
                .filter(|line| !line.starts_with('#'))
                .cloned(),
        )
    });
    Vec::from_iter(lines.map(|line| names.replace_all(&line, "").into_owned()))
}

#[test]
fn debug_info_changes_no_instruction_of_a_kernel() {
    check_all(25, |case| {
        // The other cases have few outlined functions.
        if !case.devices().contains(&"nvptx64")
            || !case.mentions(&["omp parallel", "teams", "target parallel"])
        {
            return Ok(false);
        }
        let scratch = Scratch::with(&[]);
        let mut modules = Vec::new();
        for flag in ["-g0", "-g"] {
            succeed(case.emit(&scratch, "--device nvptx64").arg(flag))?;
            modules.push(instructions(&scratch.read("nvptx64.ll")));
        }
        let mut extra = modules.pop().unwrap();
        let mut missing = modules.pop().unwrap();
        missing.retain(|line| {
            let same = extra.iter().position(|own| own == line);
            same.map(|at| extra.remove(at)).is_none()
        });
        match missing.is_empty() && extra.is_empty() {
            true => Ok(true),
            false => Err(format!("-g has {extra:?} in place of {missing:?}")),
        }
    });
}

#[test]
fn with_debug_info_the_runtime_names_the_directive_and_the_item() {
    let source = "int main(void) {\n  int absent[2];\n#pragma omp target map(present, to : absent)\n  absent[0] = 1;\n}\n";
    let scratch = Scratch::with(&[("a;b.c", source)]);
    scratch.run("offemit a;b.c -g -o program");
    let mut program = scratch.command("./program");
    let output = program.env("LIBOMPTARGET_INFO", "1").output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains("a_b.c:3:1: omptarget fatal error"), "{said}");
    assert!(said.contains("to(absent)[8]"), "{said}");
}
