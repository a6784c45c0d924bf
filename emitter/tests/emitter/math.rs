//! Each function of the system's math headers that clang builds for a GPU gives clang's result.

use std::collections::{BTreeSet, HashSet};

use offemit::ir::Module;
use regex::Regex;

use crate::support::Scratch;

const CLANG: &str = "clang-22 -fopenmp -Wl,-rpath,/usr/lib/llvm-22/lib";

/// A call of one function, which gives a complex number. `x`, `y` and `n` are its inputs, and it may
/// store in `out` and `whole`.
struct Probe {
    name: String,
    call: String,
}

impl Probe {
    /// Both compilers call libdevice for a real function. Each has its own code for a complex one.
    fn tolerance(&self) -> f64 {
        match (self.call.contains("complex"), self.call.contains("float")) {
            (false, _) => 0.0,
            (true, false) => 1e-12,
            (true, true) => 1e-4,
        }
    }
}

/// What `probe_N` has to work with, and a `main` that prints each one's results on some inputs.
fn program(head: &str, probes: &[(usize, &Probe)]) -> String {
    let mut source = format!("{head}\n#include <stdio.h>\n");
    let mut calls = String::new();
    for (row, (number, Probe { call, .. })) in probes.iter().enumerate() {
        source += &format!(
            "#pragma omp declare target\nPROBE(probe_{number}, {call})\n#pragma omp end declare target\n"
        );
        calls += &format!("probe_{number}(xs[i], xs[(i + 3) % 6], i - 2, results[{row}][i]);\n");
    }
    let rows = probes.len();
    source
        + &format!(
            "int main(void) {{
           static double results[{rows}][6][5], xs[6] = {{0.3, -0.7, 1.5, -2.5, 11.25, 0.9}};
           #pragma omp target map(from : results)
           for (int i = 0; i < 6; i++) {{ {calls} }}
           for (int i = 0; i < {rows} * 30; i++) printf(\"%.17g\\n\", ((double *)results)[i]);
         }}\n"
        )
}

/// The probes that reach nothing that clang's module leaves undefined, apart from libdevice.
fn built_by_clang<'p>(
    scratch: &Scratch,
    file: &str,
    head: &str,
    probes: &'p [Probe],
) -> Vec<(usize, &'p Probe)> {
    let all = Vec::from_iter(probes.iter().enumerate());
    scratch.write(file, program(head, &all));
    let text = scratch.run(&format!(
        "offgpu run -- {CLANG} -w {file} --offload-arch=sm_70 --offload-device-only -S -emit-llvm -o -"
    ));
    let module: Module = text.parse().unwrap();
    let symbol = Regex::new(r#"@("[^"]*"|[\w.$]+)\("#).unwrap();
    let is_built = |(number, _): &(usize, &Probe)| {
        let (mut seen, mut pending) = (HashSet::new(), vec![format!("probe_{number}")]);
        while let Some(name) = pending.pop() {
            let Some(function) = module
                .functions
                .get(&name)
                .filter(|_| seen.insert(name.clone()))
            else {
                continue;
            };
            let is_supplied = ["__nv_", "llvm.", "__kmpc_"]
                .iter()
                .any(|own| name.starts_with(own));
            if function.body.is_empty() && !is_supplied {
                return false;
            }
            let callees = function
                .body
                .iter()
                .flat_map(|line| symbol.captures_iter(line));
            pending.extend(callees.map(|own| own[1].trim_matches('"').to_owned()));
        }
        true
    };
    all.into_iter().filter(is_built).collect()
}

/// Returns the names of the functions that were compared.
fn compare(file: &str, head: &str, probes: &[Probe]) -> BTreeSet<String> {
    let scratch = Scratch::with(&[]);
    let built = built_by_clang(&scratch, file, head, probes);
    scratch.write(file, program(head, &built));
    let results = |compiler: &str| {
        scratch.run(&format!(
            "offgpu run -- {compiler} {file} -w --offload-arch=sm_70 -lm -lstdc++ -o program"
        ));
        let output = scratch.run("offgpu run -- ./program");
        Vec::from_iter(output.lines().map(|line| line.parse::<f64>().unwrap()))
    };
    let expected = results(CLANG);
    assert_eq!(expected.len(), built.len() * 30);
    // Without `errno`, the front end writes intrinsics in place of many calls.
    for flags in ["-O0 -g", "-O2 -fno-math-errno"] {
        let found = results(&format!("offemit {flags}"));
        assert_eq!(found.len(), expected.len());
        let pairs = expected.iter().zip(&found).enumerate();
        let differing = pairs.filter_map(|(at, (expected, found))| {
            let probe = built[at / 30].1;
            let is_near = (expected - found).abs() <= probe.tolerance() * expected.abs().max(1.0);
            let is_same = is_near || expected == found || expected.is_nan() && found.is_nan();
            (!is_same).then(|| format!("{}: {found}, not {expected}\n", probe.call))
        });
        assert_eq!(String::from_iter(differing), "", "with {flags}");
    }
    built.iter().map(|(_, probe)| probe.name.clone()).collect()
}

fn preprocessed(file: &str, head: &str) -> String {
    Scratch::with(&[(file, head)]).run(&format!("clang-22 -E -P {file}"))
}

#[track_caller]
fn assert_covers(compared: &BTreeSet<String>, least: usize, names: &str) {
    let missing = Vec::from_iter(names.split(' ').filter(|own| !compared.contains(*own)));
    assert!(
        missing.is_empty() && compared.len() >= least,
        "{missing:?} not in {compared:?}"
    );
}

const C: &str = "#define _GNU_SOURCE
#include <complex.h>
#include <math.h>
#define PROBE(name, call) void name(double x, double y, int n, double *all) { \\
  double out[2] = {0}; float outf[2] = {0}; int whole = 0; _Complex double value = call; \\
  all[0] = __real__ value, all[1] = __imag__ value, all[2] = out[0] + outf[0], all[3] = out[1] + outf[1], all[4] = whole; }";

/// An argument of this type, for the parameter at `index`.
fn argument(ty: &str, index: usize) -> Option<String> {
    let [own, other] = if index == 1 { ["y", "x"] } else { ["x", "y"] };
    Some(match ty {
        "double" | "float" => format!("({ty}){own}"),
        "int" | "long" | "long int" | "unsigned int" => format!("({ty})(n + 2)"),
        "double *" => format!("out + {}", index.checked_sub(1)?),
        "float *" => format!("outf + {}", index.checked_sub(1)?),
        "int *" => "&whole".into(),
        "const char *" => "\"\"".into(),
        "double _Complex" | "float _Complex" => format!("__builtin_complex({own}, {other})"),
        "complex<double>" | "complex<float>" => format!("std::{ty}({own}, {other})"),
        _ => return None,
    })
}

#[test]
fn the_functions_of_c() {
    let prototype = Regex::new(r"extern (void|int|long int|long long int|(?:double|float)(?: _Complex)?) ([a-z]\w*) \(([^)]*)\)").unwrap();
    let text = preprocessed("x.c", C);
    let mut probes = Vec::from_iter(prototype.captures_iter(&text).filter_map(|found| {
        let (_, [result, name, parameters]) = found.extract();
        let types = parameters
            .split(',')
            .map(|own| own.split("__").next().unwrap().trim());
        let arguments: Option<Vec<_>> = types
            .zip(0..)
            .map(|(ty, index)| argument(ty, index))
            .collect();
        let call = format!("{name}({})", arguments?.join(", "));
        let call = if result == "void" {
            format!("({call}, 0)")
        } else {
            call
        };
        Some(Probe {
            name: name.into(),
            call,
        })
    }));
    for ty in ["double", "float"] {
        let [left, right] =
            ["x, y", "y, x + n"].map(|own| format!("(_Complex {ty})__builtin_complex({own})"));
        probes.extend(["*", "/"].map(|name| Probe {
            name: name.into(),
            call: format!("{left} {name} {right}"),
        }));
    }
    assert_covers(
        &compare("x.c", C, &probes),
        120,
        "modf sincosf frexp lround remquo scalbln jn /",
    );
}

const CXX: &str = "#include <cmath>
#include <complex>
#define PROBE(name, call) extern \"C\" void name(double x, double y, int n, double *all) { \\
  double out[2] = {0}; float outf[2] = {0}; int whole = 0; std::complex<double> value(call); \\
  all[0] = value.real(), all[1] = value.imag(), all[2] = out[0], all[3] = outf[0], all[4] = whole; }";

#[test]
fn the_functions_of_cxx() {
    // libstdc++ starts a line with each function's name. It has `float` overloads and templates.
    let prototype =
        Regex::new(r"\n {2,4}([a-z]\w*)\(((?:float|const (?:std::)?(?:complex<_Tp>|_Tp)&)[^)]*)\)")
            .unwrap();
    let text = preprocessed("x.cpp", CXX);
    let in_std = text
        .split("\nnamespace ")
        .filter(|own| own.starts_with("std "));
    let mut calls = BTreeSet::new();
    for found in in_std.flat_map(|own| prototype.captures_iter(own)) {
        let (_, [name, parameters]) = found.extract();
        if !parameters.starts_with("float") && !parameters.contains("complex") && name != "polar" {
            continue;
        }
        for real in ["double", "float"] {
            let types = parameters.split(',').map(|own| {
                let ty = own.split("__").next().unwrap().replace("float", real);
                let ty = ty
                    .replace("_Tp", real)
                    .replace("std::", "")
                    .replace("const ", "");
                ty.replace('&', "").replace('*', " *").trim().to_owned()
            });
            let arguments: Option<Vec<_>> = types
                .zip(0..)
                .map(|(ty, index)| argument(&ty, index))
                .collect();
            calls.extend(arguments.map(|own| (name, format!("std::{name}({})", own.join(", ")))));
        }
    }
    let probes = Vec::from_iter(calls.into_iter().map(|(name, call)| {
        Probe {
            name: name.into(),
            // A magnitude must not be negative.
            call: call
                .replace("polar((", "polar(x * (")
                .replace("x * (float)", "(float)x * (float)"),
        }
    }));
    let compared = compare("x.cpp", CXX, &probes);
    assert_covers(
        &compared,
        60,
        "modf frexp lround remquo isnan polar sqrt atanh pow arg",
    );
}
