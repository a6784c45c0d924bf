//! The emitter names each construct or option that it refuses.

use crate::support::{Scratch, text};

#[test]
fn a_construct_is_refused_by_name_with_its_line() {
    for (statement, options, name) in [
        (
            "#pragma omp target ompx_dyn_cgroup_mem(8)\n;",
            "",
            "the 'ompx_dyn_cgroup_mem' clause",
        ),
        (
            "#pragma omp target map(iterator(i = 0:2), to : p[i]) nowait\n;",
            "-fopenmp-version=52",
            "the 'iterator' modifier on a construct with 'nowait'",
        ),
        (
            "#pragma omp target map(n)\n{ long double wide = n; n = wide * 2; }",
            "--device nvptx64",
            "'long double' arithmetic",
        ),
        (
            "#pragma omp target\ng({});",
            "--device amdgcn",
            "an aggregate passed by value",
        ),
        (
            "struct S : virtual Pair {} s; _Pragma(\"omp target map(s.a)\") s.a++;",
            "--device nvptx64",
            "'s.a' on a GPU, since only the host's vtable",
        ),
        (
            "#pragma omp target\nasm(\"nop\");",
            "--device nvptx64",
            "inline assembly",
        ),
        (
            "#pragma omp simd collapse(2) linear(n)\nfor (int i = 0; i < 4; i++) for (int j = i; j < 4; j++) n++;",
            "",
            "a non-rectangular loop nest with 'linear'",
        ),
        (
            "#pragma omp loop bind(thread) collapse(2) lastprivate(n)\nfor (int i = 0; i < 4; i++) for (n = i; n < 4; n++);",
            "",
            "a non-rectangular loop nest with 'lastprivate'",
        ),
        (
            "#pragma omp target map(total)\nn = read_total();",
            "",
            "'total', which is not declare target",
        ),
        (
            "#pragma omp target\n{\n#ifdef __NVPTX__\np[0] = n;\n#endif\n}",
            "--device nvptx64",
            "a region that captures 'p' only on the device",
        ),
        (
            "#pragma omp target\n#ifndef __NVPTX__\n#pragma omp teams\n#endif\n;",
            "--device nvptx64",
            "a region that has 'teams' only on the host",
        ),
    ] {
        let source = format!(
            "struct Pair {{ int a, b; }}; int g(Pair), total; int read_total() {{ return total; }} void f(int *p, int n) {{\n{statement}\n}}\n"
        );
        let scratch = Scratch::with(&[("x.cpp", &source)]);
        let message = scratch.fail(
            3,
            &format!("offemit x.cpp --emit device-ir -o out.ll {options}"),
        );
        assert!(
            message.starts_with(&format!("x.cpp:2: error: unsupported: {name}")),
            "{message}"
        );
        assert!(!scratch.path("out.ll").exists());
    }
}

#[test]
fn a_reference_in_an_orphaned_construct_is_refused_where_it_cannot_be_served() {
    for (body, name) in [
        (
            "#pragma omp single copyprivate(n)\nn = 1;",
            "'copyprivate' of a reference",
        ),
        (
            "#pragma omp single firstprivate(n)\n#pragma omp task\nn++;",
            "a task in an orphaned construct",
        ),
    ] {
        let source = format!(
            "#pragma omp declare target\nvoid f(int &n) {{\n{body}\n}}\n#pragma omp end declare target\n"
        );
        let message = Scratch::with(&[("x.cpp", &source)])
            .fail(3, "offemit x.cpp --emit device-ir --device nvptx64");
        assert!(message.contains(name), "{message}");
    }
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let source = format!(
        "void f(int n) {{\n#pragma omp target\n{}n++;\n}}\n",
        "if (n) ".repeat(300)
    );
    let message = Scratch::with(&[("x.c", &source)]).fail(3, "offemit x.c --emit host-ir");
    assert!(
        message.contains("x.c:2: error: unsupported: statements nested more than 256 deep"),
        "{message}"
    );
}

#[test]
fn bad_usage_names_its_cause() {
    let scratch = Scratch::with(&[("x.c", ""), ("bad.ll", "\nnonsense\n"), ("loop", "@loop")]);
    for (arguments, cause) in [
        ("", "no input files"),
        ("x.c --emit", "--emit needs a value"),
        (
            "x.c --emit host-ir --abi 18",
            "--abi takes 22, 16, 19, 23, not '18'",
        ),
        ("x.c --emit pair", "--emit pair needs -o DIR"),
        (
            "x.c --emit pair --device nvptx --device x86_64 -o out",
            "different hosts",
        ),
        ("x.c --device amdgcn", "use --emit for the others"),
        ("x.c --offload-arch=native", "such as sm_70, not 'native'"),
        (
            "x.c --offload-arch=sm_70 --offload-arch=sm_80",
            "takes one architecture",
        ),
        (
            "x.c --offload-arch=sm_70 -fopenmp-targets=x86_64",
            "more than one --device",
        ),
        (
            "x.c --emit device-ir --host-ir bad.ll",
            "bad.ll: line 2 is not LLVM IR",
        ),
        (
            "x.c --emit device-ir --host-ir none.ll",
            "cannot read none.ll",
        ),
        ("x.f90 --emit host-ir", "x.f90 is not a C or C++ source"),
        ("@loop", "does loop include itself?"),
    ] {
        let message = scratch.fail(2, &format!("offemit {arguments}"));
        assert!(message.contains(cause), "{arguments}: {message}");
    }
    assert!(
        scratch
            .fail(3, "offemit x.c --offload-arch=gfx90a")
            .contains("unsupported: a program for an AMD GPU")
    );
    assert!(
        scratch
            .fail(1, "offemit none.c")
            .contains("no such file or directory: 'none.c'")
    );
    let missing = scratch
        .command("offemit x.c --emit host-ir")
        .env("OFFEMIT_CLANG", "no-clang")
        .output()
        .unwrap();
    assert!(text(&missing.stderr).contains("cannot run no-clang"));
}

#[test]
fn a_fault_of_its_own_rewriting_is_no_refusal() {
    // The name is one that offemit's markers declare.
    let source = "int __offemit_ready;\nvoid f(int n) {\n#pragma omp target map(n)\nn++;\n}\n";
    let message = Scratch::with(&[("x.c", source)]).fail(70, "offemit x.c --emit host-ir");
    assert!(
        message.contains("internal error: offemit rewrote"),
        "{message}"
    );
}

#[test]
fn a_capture_that_the_source_lacks_is_an_error() {
    let source = "int main() {\n int v = 0;\n struct Local { int get() { return v; } };\n#pragma omp target\n;\n}\n";
    let message = Scratch::with(&[("x.cpp", source)]).fail(1, "offemit x.cpp --emit host-ir");
    assert!(
        message.contains("reference to local variable 'v'"),
        "{message}"
    );
}

#[test]
fn a_region_in_a_namespace_scope_lambda_is_refused_before_cxx14() {
    let source = "auto f = [] {\n#pragma omp target\n;\n};\nint main() { f(); }\n";
    let scratch = Scratch::with(&[("x.cpp", source)]);
    let said = scratch.fail(3, "offemit x.cpp -std=c++11 -c");
    assert!(said.contains("unsupported: a source on which"), "{said}");
}
