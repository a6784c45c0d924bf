//! `kernel-body` finds a kernel that is another region, and ignores how a target lowers it.

use crate::project::{Project, Ran};

fn audit(source: &str, options: &str) -> Ran {
    Project::with(&[("x.cpp", source)]).run(&format!("audit x.cpp {options}"))
}

/// clang's kernel is the dead region.
fn on_one_line(prelude: &str, construct: &str, dead: &str, live: &str) -> String {
    format!(
        "{prelude}
#define T _Pragma(\"omp target {construct} map(tofrom : r, s)\")
struct S {{ int a, b; }};
int f(int r, S s) {{
  if (0) {{ T {dead} }} else {{ T {live} }}
  return r;
}}
"
    )
}

#[test]
fn any_difference_between_regions_on_a_line_is_found() {
    for (construct, dead, live) in [
        ("", "r += s.a;", "r += s.b;"),
        ("", "r = s.a - r;", "r = r - s.a;"),
        ("", "{}", "r++;"),
        (
            "",
            "switch (r) { case 7: r = s.a; }",
            "switch (r) { case 8: r = s.a; }",
        ),
        (
            "parallel for",
            "for (int i = 0; i < 1; i++) r++;",
            "for (int i = 0; i < 2; i++) r++;",
        ),
    ] {
        audit(&on_one_line("", construct, dead, live), "--device x86_64")
            .exits(1)
            .says("error[kernel-body]")
            .says("x.cpp:5");
    }
    audit(&on_one_line("", "", "r *= 2;", "r *= 2;"), "").exits(0);
}

#[test]
fn lowering_is_no_difference() {
    let source = "\
#include <omp.h>
extern \"C\" int printf(const char *, ...);
int table[2] = {3, 4};
#pragma omp declare target link(table)
template <class F> void for_all(int n, F f) {
#pragma omp target teams distribute parallel for map(table)
  for (int i = 0; i < n; i++)
    f(i);
}
void f(double *p) {
  auto unused = [] {};
  for_all(100, [=](int i) {
    int weights[] = {5, 3, 7};
    p[i] = __builtin_sqrt(2.5 * i) + weights[i % 3] + table[1];
    if (omp_is_initial_device())
      printf(\"%d\\n\", 9);
#pragma omp atomic
    p[0] += 1.5;
  });
}
";
    let ran = audit(source, "--device x86_64 --device nvptx64 --device amdgcn").exits(0);
    assert!(!ran.text.contains("kernel-body"), "{}", ran.text);
}
