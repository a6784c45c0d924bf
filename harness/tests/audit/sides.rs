//! `kernel-body` accepts a difference only if the region depends on something that differs by side.

use crate::project::{Project, Ran};

const UNCHECKED: &str = "unchecked: whether a kernel that differs from its fallback is meant to";

/// `WARP` has another value on the GPU.
const WARP: &str = "#ifdef __NVPTX__\n#define WARP 32\n#else\n#define WARP 4\n#endif\n";

fn audit(name: &str, source: &str) -> Ran {
    Project::with(&[(name, &format!("{WARP}{source}"))])
        .run(&format!("audit {name} --device nvptx64 -- -w"))
}

/// Declarations at file scope, declarations in the function, an expression whose value they make
/// differ by side, and the reason that the note gives.
#[rustfmt::skip]
const DEPENDENCES: [(&str, &str, &str, &str); 18] = [
    ("", "", "WARP", "the region has different text"),
    ("constexpr int a = WARP; constexpr int b = a + 1;", "", "b", "`a`, which has"),
    ("enum Lanes { one = WARP, two };", "", "two", "`two`, which has"),
    ("typedef struct { char pad[WARP]; } T; using U = T;", "", "sizeof(U)", "`T`, which has"),
    ("struct B { char pad[WARP]; }; struct D final : B { int x; };", "", "sizeof(D)", "`B`"),
    ("struct C { enum { n = WARP }; static constexpr int f() { return n; } };", "", "E<C::f()>", "`C`"),
    ("namespace n { constexpr int f(int k) { return k * WARP; } }", "", "E<n::f(2)>", "`f`"),
    ("template <class T> struct W { static const int v = 2; };\ntemplate <> struct W<int> { static const int v = WARP; };", "", "W<int>::v", "`W`"),
    ("struct V {}; constexpr int operator+(V, V) { return WARP; }", "", "E<V{} + V{}>", "`V`"),
    ("extern \"C\" { char (*rows)[WARP]; }", "", "sizeof(*rows)", "`rows`"),
    ("", "const int a = WARP; constexpr int b = 2 * a;", "b", "`a`"),
    ("", "char bytes[] = {[WARP] = 1}; typedef decltype(bytes) B;", "sizeof(B)", "`bytes`"),
    ("", "struct L { char pad[WARP]; };", "sizeof(L)", "`L`"),
    ("namespace a { enum { k = 3 }; } namespace b { enum { k = 5 }; }\n#if WARP > 4\nusing namespace a;\n#else\nusing namespace b;\n#endif", "", "k", "`using`"),
    ("#if WARP > 4\n#pragma pack(1)\n#endif\nstruct P { char c; double d; };", "", "sizeof(P)", "a pragma"),
    ("int gpu();\n#pragma omp declare variant(gpu) match(device = {kind(gpu)})\nint cpu();", "", "cpu()", "`cpu`, which uses `declare variant`"),
    ("int f() { return 2; }\n#pragma omp begin declare variant match(device = {kind(gpu)})\nint f() { return 3; }\n#pragma omp end declare variant", "", "f()", "`declare variant`"),
    ("#include <vector>\n#include <limits>\nconstexpr int n = std::numeric_limits<char>::digits * WARP;", "", "n", "`n`"),
];

#[test]
fn a_region_that_depends_on_a_difference_is_unchecked_and_its_neighbour_is_not() {
    for (globals, locals, value, reason) in DEPENDENCES {
        let ran = audit(
            "x.cpp",
            &format!(
                "template <int N> constexpr int E = N;
#define TARGET _Pragma(\"omp target map(r)\")
{globals}
int g(int r) {{
  {locals}
#pragma omp target map(r)
  r *= {value};
  if (0) {{ TARGET r *= 7; }} else {{ TARGET r *= 9; }}
  return r;
}}
"
            ),
        );
        let ran = ran.says(UNCHECKED).says(reason);
        // These two can change the meaning of any code.
        if !matches!(reason, "`using`" | "a pragma") {
            ran.exits(1)
                .says_once("error[kernel-body]")
                .says("only the host's code has `mul 9`; only the kernel has `mul 7`");
        }
    }
}

#[test]
fn differences_that_a_region_does_not_depend_on_hide_nothing() {
    let source = "\
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <limits>
#include <map>
#include <omp.h>
#include <vector>
#define ADD(k) _Pragma(\"omp target map(r)\") { r += std::max<std::int64_t>(k, omp_is_initial_device()) % std::numeric_limits<int>::max(); }
struct Other { long double r; };
template <class F> int launch(F f, std::vector<long double> unused = {}) {
  int r = f() + WARP;
  if (0) { ADD(3) } else { ADD(10) }
  return r;
}
int main() {
  std::cout << WARP << 1.5L;
  return launch([] { return 0; }) != 10;
}
#ifdef __linux__
#endif
";
    audit("x.cpp", source).exits(1).says("error[kernel-body]");
}

#[test]
fn a_template_s_region_depends_on_the_lambda_that_it_is_given() {
    let launch = "template <class F> void launch(F f) {\n#pragma omp target\n  f(1);\n}\n";
    for caller in [
        "void g() { const int k = WARP; launch([](int i) { return i * k; }); }",
        "auto scale = [](int i) { return i * WARP; };\nvoid g() { launch(scale); }",
        "void g() { struct { int operator()(int i) { return i * WARP; } } f; launch(f); }",
    ] {
        audit("x.cpp", &format!("{launch}{caller}\n"))
            .exits(0)
            .says(UNCHECKED);
    }
}

#[test]
fn constructs_that_differ_by_side_in_the_same_text_are_recognized() {
    for (statement, reason) in [
        (
            "\n#pragma omp metadirective when(device = {kind(gpu)} : parallel for num_threads(8)) default()\nfor (int i = 2; i < 9; i += 3) r += i;",
            "the region uses `metadirective`",
        ),
        ("r = sizeof(wide);", "`wide`, which uses `long double`"),
        ("r = sizeof(A);", "`A`, which uses `aligned`"),
    ] {
        let source = format!(
            "#define TARGET _Pragma(\"omp target map(r)\")
typedef long double wide;
struct __attribute__((aligned)) A {{ char c; }};
int g(int r) {{
  if (0) {{ TARGET r *= 7; }} else {{ TARGET {{ {statement}
  }} }}
  return r;
}}
"
        );
        audit("x.cpp", &source).exits(0).says(reason);
    }
}

#[test]
fn a_header_or_a_flag_of_one_pass_can_give_the_reason() {
    let source = "#include <lanes.h>\nint f(int r) {\n#pragma omp target map(r)\n  r = LANES;\n  return r;\n}\n";
    let project = Project::with(&[
        ("x.c", source),
        ("gpu/lanes.h", &format!("{WARP}enum {{ LANES = WARP }};\n")),
        ("flag/lanes.h", "#ifndef LANES\n#define LANES 4\n#endif\n"),
    ]);
    for flags in ["-Igpu", "-isystem gpu", "-Iflag -Xarch_device -DLANES=8"] {
        project
            .run(&format!("audit x.c -- {flags}"))
            .exits(0)
            .says(UNCHECKED);
    }
}

#[test]
fn a_fortran_region_depends_on_the_constants_that_it_names() {
    let source = "\
#ifdef __x86_64__
#undef WARP
#define WARP 8
#endif
subroutine scale(r)
  integer, parameter :: Lanes = WARP, twice = 2 * lanes
  integer :: r
  !$omp target map(r)
  r = r * TWICE
  !$omp end target
end subroutine
";
    audit("x.F90", source)
        .exits(0)
        .says(UNCHECKED)
        .says("has different text");
}

#[test]
fn only_a_kernel_that_differs_needs_the_preprocessor() {
    let project = Project::with(&[]);
    project.patch_clang("case \" $* \" in *' -E '*) echo >> preprocessed; exit 1;; esac");
    let audit = |value| {
        let region = format!("void f(int r) {{\n#pragma omp target map(r)\n  r = {value};\n}}\n");
        project.write("x.c", &format!("{WARP}{region}"));
        project
            .run("audit x.c --device nvptx64 --toolchain ./patched")
            .exits(0)
    };
    audit("5");
    assert!(!project.path("preprocessed").exists());
    audit("WARP")
        .says(UNCHECKED)
        .says("but the preprocessor of");
}
