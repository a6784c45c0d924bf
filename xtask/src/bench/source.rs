//! Generated inputs for the benchmarks, and clang's commands to compile them.

use std::{path::Path, process::Command};

/// A source file, valid as C and as C++, with functions `f0`, `f1`, … that hold one region each.
pub(super) fn regions(count: usize) -> String {
    (0..count)
        .map(|index| {
            format!(
                "void f{index}(int n, double *a, double *b) {{\n\
                 #pragma omp target map(to : a[0:n]) map(tofrom : b[0:n])\n  \
                 for (int i = 0; i < n; i++)\n    \
                 b[i] += a[i] * {index};\n\
                 }}\n"
            )
        })
        .collect()
}

/// The same with one statement in each region, which leaves the compilers the least to do.
pub(super) fn small_regions(count: usize) -> String {
    let pragma = "#pragma omp target map(tofrom : x)";
    (0..count)
        .map(|index| {
            format!("int f{index}(int x) {{\n{pragma}\n  x += {index};\n  return x;\n}}\n")
        })
        .collect()
}

/// `count` regions that all call the first of a chain of `count` functions.
pub(super) fn call_chain(count: usize) -> String {
    let link = |index| format!("int g{index}(int x) {{ return g{}(x) + 1; }}\n", index + 1);
    let pragma = "#pragma omp target map(tofrom : x)";
    let region = |index| format!("void f{index}(int x) {{\n{pragma}\n  x = g0(x);\n}}\n");
    let last = format!("int g{count}(int x) {{ return x; }}\n");
    let links = (0..count).rev().map(link);
    String::from_iter(
        [last]
            .into_iter()
            .chain(links)
            .chain((0..count).map(region)),
    )
}

/// Clang 22's host pass for `source` and the x86_64 device, which writes textual IR to `output`.
pub(super) fn clang_host_ir(source: &Path, output: &Path) -> Command {
    let mut command = clang_offload(source);
    command.args(["--offload-host-only", "-o"]).arg(output);
    command
}

/// Clang 22's driver, set to write textual IR for `source` and the x86_64 device.
pub(super) fn clang_offload(source: &Path) -> Command {
    let mut command = Command::new("clang-22");
    command
        .args(["-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu"])
        .args(["-nogpulib", "-nogpuinc", "-S", "-emit-llvm"])
        .arg(source);
    command
}
