//! Faults on which both passes agree are found, and the sound programs that resemble them pass.

use crate::project::{Project, Ran};

fn audit(source: &str, release: u32) -> Ran {
    let command = format!("audit x.cpp --device x86_64 --toolchain clang-{release}");
    Project::with(&[("x.cpp", source)]).run(&command)
}

#[test]
fn a_lambda_loses_its_captures_but_not_static_locals() {
    let program = |storage: &str, condition: &str| {
        format!(
            "#define LASTING static
int f(int *data) {{
  {storage} int total = 0;
  [&](int *p) {{
#pragma omp target data map(p[0:2]) {condition}
    total += p[0];
  }}(data);
  return 0;
}}
"
        )
    };
    for condition in ["", "if(0)"] {
        audit(&program("", condition), 22)
            .exits(1)
            .says("error[lost-capture]")
            .says("x.cpp:3");
        for storage in ["static", "LASTING"] {
            audit(&program(storage, condition), 22).exits(0);
        }
    }
}

#[test]
fn members_of_a_link_struct_are_lost_only_in_twos_and_without_always() {
    let program = |prelude: &str, directive: &str| {
        format!(
            "{prelude}
struct {{ int a, b; }} typedef Pair;
Pair pair;
#pragma omp declare target link(pair)
void f() {{
#pragma omp target {directive}
  pair.a++;
}}
"
        )
    };
    for directive in ["map(pair.a, pair.b)", "enter data map(to : pair.a, pair.b)"] {
        audit(&program("", directive), 22)
            .exits(1)
            .says("error[uncopied-member]");
    }
    for directive in [
        "map(pair)",
        "map(pair.a)",
        "map(always, tofrom : pair.a, pair.b)",
        "update to(pair.a, pair.b)",
    ] {
        audit(&program("", directive), 22).exits(0);
    }
    let shared = "#pragma omp requires unified_shared_memory";
    for release in [16, 22] {
        audit(&program(shared, "map(pair.a, pair.b)"), release).exits(0);
    }
}

#[test]
fn only_a_writable_template_inside_a_block_is_ignored() {
    let program = |inside: &str, outside: &str| {
        format!(
            "#pragma omp declare target
{inside}
#pragma omp end declare target
{outside}
int f(int r) {{
#pragma omp target map(r)
  r = table<int>[r];
  return r;
}}
"
        )
    };
    let writable = "template <class T = int>\nT table[2] = {1, 2};";
    audit(&program(writable, ""), 22)
        .exits(1)
        .says("error[ignored-declare-target]")
        .says("x.cpp:3: table<int>");
    audit(&program("", writable), 22).exits(0);
    let constant = "template <class T> constexpr T table[2] = {1, 2};";
    audit(&program(constant, ""), 22).exits(0);
}
