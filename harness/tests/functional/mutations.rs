//! Faults planted in real IR must change the contract, not just the text.

use std::process::Command;

use regex::Regex;

use crate::project::Project;

const SOURCE: &str = "\
#pragma omp declare target
struct S { static int member; S(); ~S(); };
int S::member = 7;
S object;
int helper();
int exported() { return 1; }
#pragma omp end declare target
int f(int x) {
#pragma omp target map(tofrom : x)
  x += helper();
  return x;
}
void never() {
#pragma omp target if(0)
  ;
}
";

/// A pattern, its replacement, and the fact that must change.
type Mutation = (&'static str, &'static str, &'static str);

fn plant(release: u32, host: &[Mutation], device: &[Mutation]) {
    let project = Project::with(&[("x.cpp", SOURCE)]);
    for pass in [
        "-triple x86_64-pc-linux-gnu -emit-llvm-bc -o host.bc",
        "-triple x86_64-pc-linux-gnu -emit-llvm -o host.ll -debug-info-kind=limited",
        "-triple nvptx64-nvidia-cuda -fopenmp-is-device -fopenmp-host-ir-file-path host.bc -emit-llvm -o device.ll",
    ] {
        let mut clang = Command::new(format!("clang-{release}"));
        clang.current_dir(project.path("")).args([
            "-cc1",
            "-fopenmp",
            "-fopenmp-targets=nvptx64-nvidia-cuda",
            "x.cpp",
        ]);
        assert!(clang.args(pass.split(' ')).status().unwrap().success());
    }
    let numbers = Regex::new(r"([%#!])(\d+)").unwrap();
    for (file, mutations) in [("host.ll", host), ("device.ll", device)] {
        let text = project.read(file);
        for (pattern, replacement, fact) in mutations {
            let mutant = Regex::new(pattern)
                .unwrap()
                .replace_all(&text, *replacement);
            assert_ne!(mutant, text, "`{pattern}` matches nothing");
            project.write("mutant.ll", &mutant);
            project
                .run(&format!("diff --ir {file} mutant.ll"))
                .exits(1)
                .says(fact);
        }
        project.write("renumbered.ll", &numbers.replace_all(&text, "${1}9$2"));
        project
            .run(&format!("diff --ir {file} renumbered.ll"))
            .exits(0);
    }
}

#[test]
fn in_release_22() {
    let host = [
        (
            r"@.offloading.entry.object = .*",
            "",
            "host entry object presence",
        ),
        (
            r"i32 0, ptr @object,",
            "i32 1, ptr @object,",
            "host entry object flags",
        ),
        (
            r"(ptr @object, ptr \S+) i64 1",
            "$1 i64 2",
            "host entry object size",
        ),
        (r"i16 1, i16 1", "i16 2, i16 1", "layout"),
        // An entry for the `if(0)` region.
        (
            r#"(?s)\n(define internal void @(\w+_l14)\()"#,
            "\n@name = internal constant [1 x i8] c\"$2\\00\"\n@.offloading.entry.$2 = weak constant %struct.__tgt_offload_entry { i64 0, i16 1, i16 1, i32 0, ptr @$2, ptr @name, i64 0, i64 0, ptr null }, section \"llvm_offload_entries\"\n$1",
            "host entry __omp_offloading_D_F__Z5neverv_l14 presence",
        ),
        ("llvm_offload_entries", "other", "section"),
        ("region_id = weak", "region_id = internal", "_l9 id"),
        (r#"(!"object", i32) 0"#, "$1 1", "host row object operands"),
        (
            r#"(!"object", i32 0, i32) \d"#,
            "$1 9",
            "host module row-order",
        ),
        (
            r"(@.offloading.entry.object = .*\n)((?:.*\n){2})",
            "$2$1",
            "host module entry-order",
        ),
        (r"\[i64 35\]", "[i64 33]", "_l9 map-types"),
        (r"\[i64 4\]", "[i64 8]", "_l9 sizes"),
        (
            r"i64 -1, i32 -1, i32 0",
            "i64 -1, i32 -1, i32 8",
            "_l9 threads",
        ),
        (r"call void @__omp_offloading\w+_l9\(.*", "", "_l9 called"),
        (
            r"DIFlagArtificial \| DIFlagPrototyped",
            "DIFlagPrototyped",
            "_l9 subprogram-flags",
        ),
    ];
    let device = [
        (
            "memberE = global",
            "memberE = hidden global",
            "device variable _ZN1S6memberE visibility",
        ),
        ("global i32 7", "global i32 8", "_ZN1S6memberE initializer"),
        ("define weak_odr", "define internal", "_l9 linkage"),
        (
            "protected ptx_kernel",
            "hidden ptx_kernel",
            "_l9 visibility",
        ),
        (
            "define hidden",
            "define protected",
            "device function _Z8exportedv visibility",
        ),
        (" ptx_kernel", "", "_l9 marking"),
        ("i8 1, i8 1, i8 1,", "i8 1, i8 1, i8 2,", "_l9 mode"),
        (
            "%dyn_ptr, ptr noundef",
            "%dyn_ptr, i64 noundef",
            "_l9 parameters",
        ),
        (r"call .*@_Z6helperv\(\).*", "add i32 0, 0", "_l9 reaches"),
        (r"store i32 %add.*", "", "_l9 writes-directly"),
        (r"call void @__kmpc_target_deinit.*", "", "_l9 protocol"),
        (
            r"@llvm.global_ctors = .*",
            "",
            "device constructors 65535 presence",
        ),
        (
            r"@llvm.global_dtors = .*",
            "",
            "device destructors 65535 presence",
        ),
    ];
    plant(22, &host, &device);
}

#[test]
fn in_release_16() {
    let host = [
        (
            r"@.omp_offloading.entry.\w+_ctor = .*",
            "",
            "_ctor presence",
        ),
        (
            r"@.omp_offloading.entry.\w+_dtor = .*",
            "",
            "_dtor presence",
        ),
        (
            r"__omp_offloading_(\w+_ctor)",
            "__omp_offloading__$1",
            "__omp_offloading__D_F_object_l4_ctor presence",
        ),
        (
            r"(entry.\w+_ctor = .*), i32 2,",
            "$1, i32 4,",
            "_ctor flags",
        ),
        (
            r"__tgt_register_requires\(i64 1\)",
            "__tgt_register_requires(i64 8)",
            "host module requires",
        ),
    ];
    let device = [
        (
            "_exec_mode = weak protected constant i8 1",
            "_exec_mode = weak protected constant i8 2",
            "_l9 mode",
        ),
        (r#"!"kernel", i32 1"#, r#"!"kernel", i32 0"#, "marking"),
        (
            r"(__kmpc_target_init\(ptr @\d+, i8) 1",
            "$1 2",
            "_l9 init-arguments",
        ),
    ];
    plant(16, &host, &device);
}
