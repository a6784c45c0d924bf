//! `--host-ir` with `--device-ir`: faults planted in real modules raise the right rule.

use std::process::Command;

use regex::Regex;

use crate::project::{Project, Ran};

const SOURCE: &str = "\
#pragma omp declare target
struct S { static int member; };
int S::member = 7;
int helper(), other();
#pragma omp end declare target
int f(int x) {
#pragma omp target map(tofrom : x)
  x += 12 * helper();
  return x;
}
";

/// The module, a pattern, its replacement, and the finding.
const FAULTS: [(&str, &str, &str, &str); 21] = [
    (
        "device",
        "memberE = global",
        "memberE = hidden global",
        "error[entry-symbol]",
    ),
    (
        "device",
        "memberE = global i32 7",
        "memberE = external global i32",
        "error[entry-symbol]",
    ),
    (
        "device",
        "define weak_odr protected",
        "define internal",
        "error[entry-symbol]",
    ),
    (
        "device",
        "protected ptx_kernel",
        "hidden ptx_kernel",
        "error[entry-symbol]",
    ),
    (
        "host",
        r"@.offloading.entry.__omp\w+ = .*",
        "",
        "error[missing-entry]",
    ),
    (
        "device",
        r"__omp_offloading_\w+?_\w+?_",
        "__omp_offloading_1_2_",
        "name different files",
    ),
    ("host", r#"(!"_Z1fi", i32) 7"#, "$1 8", "error[entry-row]"),
    (
        "host",
        r#"(memberE", i32 0, i32) \d"#,
        "$1 9",
        "have a hole",
    ),
    ("host", r#"(memberE", i32) 0"#, "$1 1", "different flags"),
    ("device", r#"(!"_Z1fi", i32) 7"#, "$1 8", "different rows"),
    (
        "device",
        r"%dyn_ptr, ptr .* %x\)",
        "%dyn_ptr, i64 %x)",
        "error[kernel-parameters]",
    ),
    (
        "device",
        r"\(ptr noalias noundef %dyn_ptr, ",
        "(",
        "error[kernel-parameters]",
    ),
    ("host", r"\[i64 35\]", "[i64 3]", "the launch passes 0"),
    (
        "device",
        "mul nsw i32 12",
        "mul nsw i32 13",
        "error[kernel-body]",
    ),
    ("device", "add nsw", "sub nsw", "error[kernel-body]"),
    (
        "device",
        "_Z6helperv",
        "_Z5otherv",
        "only the kernel has other()",
    ),
    (
        "device",
        "global i32 7",
        "global i64 7",
        "error[variable-size]",
    ),
    (
        "host",
        r"(memberE, ptr \S+) i64 4",
        "$1 i64 2",
        "its entry says 2",
    ),
    (
        "device",
        "memberE = global",
        "memberE = linkonce_odr global",
        "error[discardable-symbol]",
    ),
    (
        "host",
        r"declare (.*@_Z6helperv\(\)).*",
        "define $1 {\n  ret i32 0\n}",
        "error[host-only-symbol]",
    ),
    ("device", r"(?s)define weak_odr.*?\n\}", "", "has no kernel"),
];

pub(crate) fn compiled(flags: &[&str]) -> Project {
    let project = Project::with(&[("x.cpp", SOURCE)]);
    for pass in [
        "-triple x86_64-pc-linux-gnu -emit-llvm-bc -o host.bc",
        "-triple x86_64-pc-linux-gnu -emit-llvm -o host.ll",
        "-triple nvptx64-nvidia-cuda -fopenmp-is-device -fopenmp-host-ir-file-path host.bc -emit-llvm -o device.ll",
    ] {
        let mut clang = Command::new("clang-22");
        clang.current_dir(project.path("")).args([
            "-cc1",
            "-fopenmp",
            "-fopenmp-targets=nvptx64-nvidia-cuda",
            "x.cpp",
        ]);
        assert!(
            clang
                .args(flags)
                .args(pass.split(' '))
                .status()
                .unwrap()
                .success()
        );
    }
    project
}

pub(crate) fn audit(project: &Project) -> Ran {
    project.run("audit --host-ir host.ll --device-ir device.ll")
}

#[test]
fn each_planted_fault_is_an_error() {
    let project = compiled(&[]);
    audit(&project).exits(0);
    for (side, pattern, replacement, finding) in FAULTS {
        let file = format!("{side}.ll");
        let text = project.read(&file);
        let mutant = Regex::new(pattern).unwrap().replace_all(&text, replacement);
        assert_ne!(mutant, text, "`{pattern}` matches nothing");
        project.write(&file, &mutant);
        audit(&project).exits(1).says(finding);
        project.write(&file, &text);
    }
}

#[test]
fn names_and_numbers_change_nothing() {
    let project = compiled(&["-discard-value-names", "-debug-info-kind=limited"]);
    let before = audit(&project).exits(0).text;
    let numbers = Regex::new(r"([%#!])(\d+)").unwrap();
    project.write(
        "device.ll",
        &numbers.replace_all(&project.read("device.ll"), "${1}9$2"),
    );
    assert_eq!(audit(&project).exits(0).text, before);
    assert!(!before.contains("warning"), "{before}");
}

#[test]
fn a_file_of_the_wrong_kind_is_refused() {
    let project = compiled(&[]);
    project
        .run("audit --host-ir device.ll --device-ir host.ll")
        .exits(2)
        .says("device.ll is a device module");
    project
        .run("audit --host-ir x.cpp --device-ir device.ll")
        .exits(2)
        .says("x.cpp");
}
